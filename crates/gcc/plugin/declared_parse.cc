// Lets the front ends accept several bodies of one function.
//
// GCC shows us each declaration and its attributes just before it looks for an earlier one. The first version
// keeps the function's name. Each other gets a twin of that name: an identifier that is spelled the same, but
// is not the one in GCC's table. Lookup compares addresses, so to the front end they are unrelated functions,
// while `__func__`, diagnostics and debuggers all show the name that the user wrote.
#include "declared_member.h"
#include "hooks.h"

namespace primrose {
namespace declared {
namespace parsing {

// The C function whose definition has begun. C++ marks that on the declaration.
tree being_defined;

bool is_definition(tree decl) { return is_cxx() ? DECL_INITIAL(decl) != NULL_TREE : decl == being_defined; }

// Warnings that are off until the current definition ends, with their old values.
std::vector<std::pair<int *, int>> silenced;

void silence(tree decl, std::initializer_list<int *> warnings) {
  if (is_definition(decl) && !is_in_class_body(decl))
    for (int *warning : warnings) {
      silenced.emplace_back(warning, *warning);
      *warning = 0;
    }
}

tree twin_of(tree name) {
  tree twin = make_node(IDENTIFIER_NODE);
  twin->base = name->base;
  twin->identifier.id = name->identifier.id;
  return twin;
}

void set_target(tree *attributes, const std::string &options) {
  if (options.empty())
    return;
  tree own = lookup_attribute("target", *attributes);
  tree text = string_of(own ? arguments_of(own) + "," + options : options);
  *attributes = make_list("target", text, remove_attribute("target", *attributes));
}

// The targets that `decl` was declared with, as the user wrote them.
std::string written_target(tree decl) {
  tree spelling = attribute_of(decl, spelling_attribute);
  return arguments_of(spelling ? spelling : attribute_of(decl, "target"));
}

Written by_target(const std::string &text) { return {text.empty() ? plain_syntax : overload_syntax, text}; }

void keep_declaration(tree decl) {
  TREE_USED(decl) |= DECL_INITIAL(decl) != NULL_TREE;
  if (!in_template())
    cgraph_node::get_create(decl);
}

// C++ lets callers rely on what a body computes and on whether it throws, but they may run another version.
void withdraw_promises(tree decl) {
  if (!is_cxx())
    return;
  if (!TYPE_RAISES_EXCEPTIONS(TREE_TYPE(decl)) && !attribute_of(decl, "nothrow") && flag_exceptions)
    TREE_NOTHROW(decl) = 0;
  if (DECL_INITIAL(decl))
    DECL_DECLARED_CONSTEXPR_P(decl) = 0;
}

// Makes a function that has so far been ordinary the first version of a version set.
Member start_version_set(tree first, bool target_counts) {
  const Annotation annotation =
      Annotation::read(by_target(target_counts ? written_target(first) : ""), DECL_SOURCE_LOCATION(first), true);
  Member member(Member(), annotation, DECL_NAME(first));
  member.mark(first);
  if (!DECL_INITIAL(first))
    member.set_has_prototype();
  const bool called_as_nothrow = TREE_USED(first) && TREE_NOTHROW(first);
  keep_declaration(first);
  withdraw_promises(first);
  if (called_as_nothrow && !TREE_NOTHROW(first))
    member.set_used_as_nothrow();
  return member;
}

void give_twin_name(tree decl, Member member, std::string key) {
  DECL_NAME(decl) = member.name();
  silence(decl, {&warn_missing_declarations, &warn_missing_prototypes});
  if (!is_cxx())
    return;
  // The tag keeps apart the symbols of the versions' static variables and lambdas.
  std::replace_if(key.begin(), key.end(), [](char letter) { return !ISALNUM(letter); }, '_');
  add_attribute(decl, "abi_tag", string_of("for_" + key));
  SET_DECL_LANGUAGE(decl, lang_cplusplus);
}

void excuse_empty_stub(tree decl) {
  silence(decl, {&warn_return_type, &warn_unused_parameter});
  suppress_warning(decl, OPT_Wreturn_type);
  for (tree parameter = DECL_ARGUMENTS(decl); parameter; parameter = DECL_CHAIN(parameter))
    TREE_USED(parameter) = DECL_READ_P(parameter) = 1;
}

// Asks a question of `versions::declared::Redeclaration`. `first` is null if only its attribute is known.
bool judge_redeclaration(OfDeclared kind, tree decl, const Written &own, tree first, const Written &earlier) {
  Request request(kind);
  request.number(own.syntax).text(own.text).number(earlier.syntax).text(earlier.text);
  request.flag(is_definition(decl)).flag(first && DECL_INITIAL(first)).flag(is_in_class_body(decl));
  return request.flag(can_be_overloaded(decl)).flag(current_target_pragma).ask().flag();
}

bool supersedes(tree decl, const Annotation &later, Member member) {
  return judge_redeclaration(OfDeclared::supersedes, decl, later.written, NULL_TREE, member.written());
}

// Whether `decl`, with this `target` or with none, is another version of the ordinary function `first`.
bool is_other_version(tree decl, const Written &own, tree first) {
  return judge_redeclaration(OfDeclared::is_other_version, decl, own, first, by_target(written_target(first)));
}

// Declares `decl` as a version. `relative` is any member of its version set, or empty if it is the first.
void join(tree decl, tree *attributes, Member relative, const Annotation &annotation) {
  Member member = relative ? relative.relative_with(annotation.key) : relative;
  if (!member)
    member = Member(relative, annotation, relative ? twin_of(DECL_NAME(decl)) : DECL_NAME(decl));
  else if (supersedes(decl, annotation, member))
    member.set_attribute(annotation);
  member.mark(decl);
  set_target(attributes, member.options());
  if (!member.is_first())
    give_twin_name(decl, member, annotation.key);
  if (annotation.written.syntax == dispatch_syntax)
    excuse_empty_stub(decl);
}

// Takes an attribute out of the list. It gives the attribute, or null.
tree take(tree *attributes, const char *name) {
  tree attribute = lookup_attribute(name, *attributes);
  if (attribute) {
    // The list may also be that of other declarators.
    *attributes = remove_attribute(name, copy_list(*attributes));
  }
  return attribute;
}

void declare_clones(tree decl, tree *attributes, const std::string &text) {
  Annotation::read({clones_syntax, text}, DECL_SOURCE_LOCATION(decl), true);
  add_attribute(decl, clones_attribute, string_of(text));
  // Inlined into a caller, the function would run that caller's target.
  if (!lookup_attribute("always_inline", *attributes) && !attribute_of(decl, "always_inline")) {
    add_attribute(decl, "noclone");
    DECL_UNINLINABLE(decl) = 1;
  }
}

Request misplaced(tree decl, Misplaced how) {
  return Request(OfDeclared::misplaced).location(DECL_SOURCE_LOCATION(decl)).number(how);
}

void declare_version(tree decl, tree *attributes, Syntax syntax, const std::string &text) {
  const Annotation annotation = Annotation::read({syntax, text}, DECL_SOURCE_LOCATION(decl), true);
  if (placement(decl) != well_placed) {
    misplaced(decl, placement(decl)).ask();
    return;
  }
  tree first = earlier_declaration(decl, [](tree) { return true; });
  Member relative = first ? Member::of(first) : Member();
  if (first && !relative)
    relative = start_version_set(first, is_cxx() && !current_target_pragma);
  join(decl, attributes, relative, annotation);
}

// In C++, a function with a `target` attribute is an ordinary one until another version of it appears.
void declare_target(tree decl, tree *attributes, const std::string &text) {
  const location_t where = DECL_SOURCE_LOCATION(decl);
  tree first = earlier_declaration(decl, [](tree) { return true; });
  Member relative = first ? Member::of(first) : Member();
  if (relative || (first ? is_other_version(decl, {overload_syntax, text}, first) : text == "default")) {
    const Annotation annotation = Annotation::read({overload_syntax, text}, where, true);
    take(attributes, "target");
    if (first && !relative)
      relative = start_version_set(first, true);
    join(decl, attributes, relative, annotation);
  } else if (!current_target_pragma) {
    const Annotation annotation = Annotation::read({overload_syntax, text}, where, false);
    if (!annotation.key.empty() && annotation.options != text) {
      take(attributes, "target");
      set_target(attributes, annotation.options);
      add_attribute(decl, spelling_attribute, string_of(text));
    }
  }
}

// A body with no attribute, beside versioned ones, is the default.
void declare_plain(tree decl, tree *attributes) {
  tree first = earlier_declaration(
      decl, [](tree other) { return Member::of(other) || (is_cxx() && !written_target(other).empty()); });
  if (first && (Member::of(first) || is_other_version(decl, {plain_syntax, ""}, first)))
    join(decl, attributes, Member::of(first) ? Member::of(first) : start_version_set(first, true),
         Annotation{{plain_syntax, ""}, "default", ""});
}

void (*gcc_insert_attributes)(tree, tree *);

void see_declaration(tree decl, tree *attributes) {
  if (tree clones = take(attributes, "target_clones"))
    declare_clones(decl, attributes, arguments_of(clones));
  const std::pair<const char *, Syntax> kinds[] = {
      {"target_version", version_syntax}, {"cpu_specific", specific_syntax}, {"cpu_dispatch", dispatch_syntax}};
  // Older GCCs show us a friend only after taking it for the first version, whose target it must not change.
  if (Member::of(decl)) {
    for (const auto &kind : kinds)
      take(attributes, kind.first);
    if (!current_target_pragma && is_cxx())
      take(attributes, "target");
  }
  for (const auto &kind : kinds)
    if (tree attribute = take(attributes, kind.first)) {
      if (Member::of(decl))
        misplaced(decl, repeated).text(kind.first).ask();
      else
        declare_version(decl, attributes, kind.second, arguments_of(attribute));
    }
  // GCC comes here more than once for one declaration.
  if (Member::of(decl) || !written_target(decl).empty() || placement(decl) != well_placed)
    return;
  tree target = is_cxx() ? lookup_attribute("target", *attributes) : NULL_TREE;
  if (target)
    declare_target(decl, attributes, arguments_of(target));
  else if (is_definition(decl) || is_in_class_body(decl))
    declare_plain(decl, attributes);
}

void insert_attributes(tree decl, tree *attributes) {
  if (TREE_CODE(decl) == FUNCTION_DECL && DECL_NAME(decl) && !DECL_ARTIFICIAL(decl) &&
      !DECL_IS_UNDECLARED_BUILTIN(decl) && machine_has_versions())
    see_declaration(decl, attributes);
  gcc_insert_attributes(decl, attributes);
}

Member member_of_event(void *data) {
  tree decl = static_cast<tree>(data);
  return decl && TREE_CODE(decl) == FUNCTION_DECL ? Member::of(decl) : Member();
}

void declaration_ends(void *data, void *) {
  Member member = member_of_event(data);
  if (!member)
    return;
  tree decl = static_cast<tree>(data);
  if (!DECL_INITIAL(decl))
    member.set_has_prototype();
  // Only the first version has a place in the virtual table.
  if (is_cxx() && !member.is_first())
    DECL_VIRTUAL_P(decl) = DECL_OVERRIDE_P(decl) = DECL_FINAL_P(decl) = 0;
  keep_declaration(decl);
}

// Nothing names the other versions of a class template's member, so nothing else would instantiate them.
void instantiate_relatives(tree decl, Member member) {
  for (tree other = TYPE_FIELDS(class_of(decl)); other; other = DECL_CHAIN(other))
    if (other != decl && member_of_event(other) && Member::of(other).version_set() == member.version_set()) {
      mark_used(other, tf_warning_or_error);
      cgraph_node::get_create(other);
    }
}

void definition_ends(void *data, void *) {
  being_defined = NULL_TREE;
  for (; !silenced.empty(); silenced.pop_back())
    *silenced.back().first = silenced.back().second;
  Member member = member_of_event(data);
  if (!member || in_template())
    return;
  tree decl = static_cast<tree>(data);
  keep_declaration(decl);
  if (!member.is_first())
    return;
  withdraw_promises(decl);
  if (class_of(decl) && DECL_TEMPLATE_INSTANTIATION(decl))
    instantiate_relatives(decl, member);
}

// Attributes on functions never get this far.
tree ignore_attribute(tree *, tree name, tree, int, bool *no_add) {
  warning(OPT_Wattributes, "%qE attribute applies only to functions", name);
  *no_add = true;
  return NULL_TREE;
}

void register_attributes(void *, void *) {
  static const attribute_spec specs[] = {{"target_version", 1, 1, true, false, false, false, ignore_attribute, nullptr},
                                         {"cpu_specific", 1, -1, true, false, false, false, ignore_attribute, nullptr},
                                         {"cpu_dispatch", 1, -1, true, false, false, false, ignore_attribute, nullptr}};
  for (const attribute_spec &spec : specs)
    if (!lookup_attribute_spec(get_identifier(spec.name)))
      register_attribute(&spec);
}

void install() {
  gcc_insert_attributes = targetm.insert_attributes;
  targetm.insert_attributes = insert_attributes;
  on_event(PLUGIN_ATTRIBUTES, register_attributes);
  on_event(PLUGIN_START_PARSE_FUNCTION, [](void *decl, void *) { being_defined = static_cast<tree>(decl); });
  on_event(PLUGIN_FINISH_DECL, declaration_ends);
  on_event(PLUGIN_FINISH_PARSE_FUNCTION, definition_ends);
}

} // namespace parsing
} // namespace declared
} // namespace primrose
