// What is known of one version while the source is being read.
//
// It lives in an attribute of the version's declaration, so it survives redeclarations, template
// instantiation and precompiled headers as any attribute does.
#pragma once

#include "declared_language.h"
#include "wire.h"

namespace primrose {
namespace declared {

// `versions::declared::Syntax`
enum Syntax { plain_syntax, overload_syntax, version_syntax, specific_syntax, dispatch_syntax, clones_syntax };

// The spaces keep users from writing these attributes.
constexpr const char *member_attribute = "primrose version";
constexpr const char *clones_attribute = "primrose clones";
// What the user wrote in a `target` attribute that GCC would not have understood.
constexpr const char *spelling_attribute = "primrose spelling";

// Elsewhere GCC keeps its own meaning of these attributes.
inline bool machine_has_versions() {
  return strcmp(architecture(), "x86_64") == 0 || strcmp(architecture(), "aarch64") == 0;
}

inline tree string_of(const std::string &text) { return build_string(text.size() + 1, text.c_str()); }

inline tree attribute_of(tree decl, const char *name) { return lookup_attribute(name, DECL_ATTRIBUTES(decl)); }

inline tree make_list(const char *name, tree argument, tree rest) {
  return tree_cons(get_identifier(name), argument ? build_tree_list(NULL_TREE, argument) : NULL_TREE, rest);
}

inline void add_attribute(tree decl, const char *name, tree argument = NULL_TREE) {
  DECL_ATTRIBUTES(decl) = make_list(name, argument, DECL_ATTRIBUTES(decl));
}

// Declarations share the tails of their lists.
inline void drop_attribute(tree decl, const char *name) {
  DECL_ATTRIBUTES(decl) = remove_attribute(name, copy_list(DECL_ATTRIBUTES(decl)));
}

// The arguments of an attribute with commas between them. Anything but a name or a string is a question mark.
inline std::string arguments_of(tree attribute) {
  std::string text;
  for (tree list = attribute ? TREE_VALUE(attribute) : NULL_TREE; list; list = TREE_CHAIN(list)) {
    tree value = tree_strip_any_location_wrapper(TREE_VALUE(list));
    text += TREE_CODE(value) == STRING_CST        ? TREE_STRING_POINTER(value)
            : TREE_CODE(value) == IDENTIFIER_NODE ? IDENTIFIER_POINTER(value)
                                                  : "?";
    text += TREE_CHAIN(list) ? "," : "";
  }
  return text;
}

// An attribute and its arguments.
struct Written {
  Syntax syntax;
  std::string text;
};

// An attribute, and what primrose makes of it.
struct Annotation {
  Written written;
  // Declarations with one key declare one version. It is empty if primrose cannot dispatch on `text`.
  std::string key;
  // The argument of the `target` attribute to compile the body with.
  std::string options;

  // With `must_be_valid`, any fault is an error at `where`.
  static Annotation read(const Written &written, location_t where, bool must_be_valid) {
    Request request(OfDeclared::read);
    Reply reply = request.number(written.syntax).text(written.text).location(where).flag(must_be_valid).ask();
    return {written, reply.text(), reply.text()};
  }
};

class Member {
public:
  static Member of(tree decl) {
    tree attribute = attribute_of(decl, member_attribute);
    return Member(attribute ? TREE_VALUE(TREE_VALUE(attribute)) : NULL_TREE);
  }

  // Adds a version to the version set of `relative`, or starts one if that is empty.
  Member(Member relative, const Annotation &annotation, tree name) : fields_(make_tree_vec(field_count)) {
    field(first_field) = relative ? relative.version_set() : fields_;
    if (relative) {
      field(next_field) = Member(version_set()).field(next_field);
      Member(version_set()).field(next_field) = fields_;
    }
    field(key_field) = get_identifier(annotation.key.c_str());
    field(name_field) = name;
    field(options_field) = string_of(annotation.options);
    set_attribute(annotation);
  }

  explicit Member(tree fields = NULL_TREE) : fields_(fields) {}
  explicit operator bool() const { return fields_; }

  // The same tree for all members of a version set.
  tree version_set() const { return field(first_field); }
  // The first member keeps the function's name, so all uses of the function refer to its declaration.
  bool is_first() const { return version_set() == fields_; }
  bool is_default() const { return id_equal(field(key_field), "default"); }
  bool is(Member other) const { return fields_ == other.fields_; }
  Written written() const {
    return {Syntax(tree_to_shwi(field(syntax_field))), TREE_STRING_POINTER(field(text_field))};
  }
  const char *options() const { return TREE_STRING_POINTER(field(options_field)); }
  tree name() const { return field(name_field); }
  bool has_prototype() const { return field(prototype_field); }
  // Whether a caller was compiled, before there were versions, on the strength of a body that cannot throw.
  bool used_as_nothrow() const { return field(nothrow_field); }

  void set_used_as_nothrow() { field(nothrow_field) = boolean_true_node; }
  void set_has_prototype() { field(prototype_field) = boolean_true_node; }
  void set_attribute(const Annotation &annotation) {
    field(syntax_field) = build_int_cst(integer_type_node, annotation.written.syntax);
    field(text_field) = string_of(annotation.written.text);
  }
  void mark(tree decl) const { add_attribute(decl, member_attribute, fields_); }

  Member relative_with(const std::string &key) const {
    Member member(version_set());
    while (member && !id_equal(member.field(key_field), key.c_str()))
      member = Member(member.field(next_field));
    return member;
  }

private:
  enum Field {
    first_field,
    next_field,
    key_field,
    name_field,
    syntax_field,
    text_field,
    options_field,
    prototype_field,
    nothrow_field,
    field_count
  };
  tree &field(Field which) const { return TREE_VEC_ELT(fields_, which); }

  tree fields_;
};

} // namespace declared
} // namespace primrose
