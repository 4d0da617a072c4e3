// Gets Intel's syntax past GCC's parsers, which know no `__declspec`, and take only an attribute's first
// argument for a bare name.
//
// The three words are macros that expand only where the tokens after them show that they are meant so.
// A program's own function named `cpu_dispatch` is left alone.
#include "declared_member.h"
#include "hooks.h"

namespace primrose {
namespace declared {
namespace intel {

constexpr const char *words[] = {"__declspec", "cpu_specific", "cpu_dispatch", "__cpu_specific__", "__cpu_dispatch__"};

const char *name_of(const cpp_token *token) {
  return token && token->type == CPP_NAME ? reinterpret_cast<const char *>(NODE_NAME(token->val.node.node)) : "";
}

cpp_hashnode *word(const std::string &name) {
  return cpp_lookup(parse_in, reinterpret_cast<const unsigned char *>(name.data()), name.size());
}

bool is_attribute_name(const char *name) {
  return is_attribute_p("cpu_specific", canonicalize_attr_name(get_identifier(name))) ||
         is_attribute_p("cpu_dispatch", canonicalize_attr_name(get_identifier(name)));
}

// Null unless `node` is a macro that always expands, and to something.
const cpp_token *first_token_of(const cpp_hashnode *node) {
  const bool expands = cpp_user_macro_p(node) && !(node->flags & NODE_CONDITIONAL) && node->value.macro;
  return expands && node->value.macro->count > 0 ? &node->value.macro->exp.tokens[0] : nullptr;
}

// The name that `token` starts with once macros are expanded, as far as their first tokens tell.
const char *leading_name(const cpp_token *token) {
  constexpr int deepest = 16;
  for (int depth = 0; depth < deepest && token->type == CPP_NAME && first_token_of(token->val.node.node); depth++)
    token = first_token_of(token->val.node.node);
  return name_of(token);
}

class Lookahead {
public:
  const cpp_token *next() {
    const cpp_token *token;
    do
      token = cpp_peek_token(parse_in, distance_++);
    while (token->type == CPP_PADDING);
    return token;
  }

private:
  int distance_ = 0;
};

// Whether what follows is `NAME, NAME...)`, with a processor among the names, and then the rest of a list.
bool processors_follow(Lookahead &ahead) {
  std::vector<const char *> names;
  const cpp_token *token;
  do {
    token = ahead.next();
    if (token->type != CPP_NAME)
      return false;
    names.push_back(leading_name(token));
    token = ahead.next();
  } while (token->type == CPP_COMMA);
  if (token->type != CPP_CLOSE_PAREN)
    return false;
  const cpp_ttype after = ahead.next()->type;
  return (after == CPP_CLOSE_PAREN || after == CPP_COMMA || after == CPP_CLOSE_SQUARE) &&
         std::any_of(names.begin(), names.end(),
                     [](const char *name) { return Request(OfDeclared::is_processor).text(name).ask().flag(); });
}

cpp_hashnode *macro_to_expand(cpp_reader *, const cpp_token *token) {
  const std::string name = name_of(token);
  Lookahead ahead;
  if (ahead.next()->type != CPP_OPEN_PAREN)
    return nullptr;
  const bool meant = name == "__declspec" ? is_attribute_name(leading_name(ahead.next())) : processors_follow(ahead);
  return meant ? word("__primrose_" + name) : nullptr;
}

void define_macros() {
  cpp_options *options = cpp_get_options(parse_in);
  cpp_callbacks *callbacks = cpp_get_callbacks(parse_in);
  // Older standards have no variadic macros, and these are not the user's to be warned of.
  const cpp_options users = *options;
  options->cpp_pedantic = options->warn_variadic_macros = options->cpp_warn_c90_c99_compat = 0;
  options->cpp_warn_traditional = 0;
  // Nor do they belong in the debugging information.
  const auto record_macro = callbacks->define;
  callbacks->define = nullptr;
  cpp_define_unused(parse_in, "__primrose_quote(names...)=#names");
  for (const std::string name : words) {
    const std::string expansion = name == "__declspec" ? "__attribute__((names))" : name + "(__primrose_quote(names))";
    cpp_define_unused(parse_in, ("__primrose_" + name + "(names...)=" + expansion).c_str());
    cpp_define_unused(parse_in, (name + "=" + name).c_str());
    word(name)->flags |= NODE_CONDITIONAL;
  }
  *options = users;
  callbacks->define = record_macro;
  callbacks->macro_to_expand = macro_to_expand;
}

void (*gcc_read_pch)(cpp_reader *, const char *, int, const char *);

int (*gcc_valid_pch)(cpp_reader *, const char *, int);

// The plain compiler's header is valid only where each name that it mentions is as undefined as it was there.
int is_valid_pch(cpp_reader *reader, const char *name, int file) {
  constexpr int valid = 1;
  std::vector<cpp_hashnode *> hidden;
  for (const char *ours : words)
    if (cpp_user_macro_p(word(ours)) && word(ours)->flags & NODE_CONDITIONAL)
      hidden.push_back(word(ours));
  cpp_options *options = cpp_get_options(reader);
  const bool warns = options->warn_invalid_pch;
  options->warn_invalid_pch = false;
  for (cpp_hashnode *node : hidden)
    node->type = NT_VOID;
  const int as_plain = gcc_valid_pch(reader, name, file);
  for (cpp_hashnode *node : hidden)
    node->type = NT_USER_MACRO;
  options->warn_invalid_pch = warns;
  return as_plain == valid || lseek(file, 0, SEEK_SET) != 0 ? as_plain : gcc_valid_pch(reader, name, file);
}

void before_preprocessing(void *, void *) {
  const cpp_options *options = cpp_get_options(parse_in);
  if (options->preprocessed || options->traditional || options->lang == CLK_ASM || !machine_has_versions())
    return;
  define_macros();
  gcc_valid_pch = cpp_get_callbacks(parse_in)->valid_pch;
  if (gcc_valid_pch)
    cpp_get_callbacks(parse_in)->valid_pch = is_valid_pch;
  // A header that the plain compiler precompiled keeps the definitions, but not their conditions.
  gcc_read_pch = cpp_get_callbacks(parse_in)->read_pch;
  cpp_get_callbacks(parse_in)->read_pch = [](cpp_reader *reader, const char *name, int file, const char *header) {
    gcc_read_pch(reader, name, file, header);
    for (const char *ours : words)
      if (strcmp(name_of(first_token_of(word(ours))), ours) == 0)
        word(ours)->flags |= NODE_CONDITIONAL;
  };
}

bool (*gcc_takes_identifier)(const_tree);

void install() {
  on_event(PLUGIN_PRAGMAS, before_preprocessing);
  gcc_takes_identifier = targetm.attribute_takes_identifier_p;
  targetm.attribute_takes_identifier_p = [](const_tree name) {
    return is_attribute_name(IDENTIFIER_POINTER(name)) || gcc_takes_identifier(name);
  };
}

} // namespace intel
} // namespace declared
} // namespace primrose
