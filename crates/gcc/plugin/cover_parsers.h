// The next tokens of the C and C++ parsers. GCC's headers for plugins have neither parser, so this has the first
// members of each.
#pragma once

#include "declared_language.h"

extern PRIMROSE_WEAK const ggc_root_tab gt_ggc_r_gt_c_c_parser_h[], gt_ggc_r_gt_cp_parser_h[];
PRIMROSE_WEAK void gt_ggc_mx_c_parser(void *);
PRIMROSE_WEAK void gt_ggc_mx_cp_parser(void *);

namespace primrose::cover::parsers {

// All of a C++ token, and the start of a C one.
struct Token {
  cpp_ttype type : 8;
  unsigned : 24;
  location_t location;
  void *value;
};

struct CParser {
  const Token *next;
};

struct CxxParser {
  struct Lexer {
    void *buffer;
    const Token *last, *next;
  } const *lexer;
};

// The variable for a parser is private, but the garbage collector lists it with the function that marks its type.
template <typename Parser> const Parser *running(const ggc_root_tab *roots, gt_pointer_walker mark) {
  for (; roots && roots->base; roots++)
    if (roots->cb == mark)
      return *static_cast<Parser **>(roots->base);
  return nullptr;
}

// C reads one token at a time. Until it looks at the next, this is the one that it has taken.
inline const Token *next_in_c() {
  const CParser *parser = running<CParser>(gt_ggc_r_gt_c_c_parser_h, gt_ggc_mx_c_parser);
  return parser ? parser->next : nullptr;
}

// C++ has read all of the unit's tokens, with macros expanded. Gives those that are left.
inline std::pair<const Token *, const Token *> rest_in_cxx() {
  const CxxParser *parser = running<CxxParser>(gt_ggc_r_gt_cp_parser_h, gt_ggc_mx_cp_parser);
  if (!parser || !parser->lexer)
    return {};
  return {parser->lexer->next, parser->lexer->last};
}

} // namespace primrose::cover::parsers
