// What a fully optimised version needs of the compiler and the linker, which only optimising may have provided.
#pragma once

#include "clone_facts.h"

namespace primrose {
namespace cloning {

// Whether nothing shows that a call of this function will link, or even compile.
inline bool may_be_missing(tree callee) {
  if (lookup_attribute("error", DECL_ATTRIBUTES(callee)))
    return true;
  cgraph_node *node = cgraph_node::get(callee);
  if (!DECL_EXTERNAL(callee) || DECL_ARTIFICIAL(callee) || DECL_IN_SYSTEM_HEADER(callee) || fndecl_built_in_p(callee) ||
      (node && (node->in_other_partition || node->simdclone)))
    return false;
  tree name = maybe_get_identifier(symbol_of(callee));
  return !name || !TREE_SYMBOL_REFERENCED(name);
}

// Writes `clones::Needs`.
inline void write_needs(Request &request, function *fn) {
  std::vector<const char *> callees;
  List operands;
  const auto add = [&](const char *user, unsigned position, tree operand) {
    operands.add().text(user).number(position).flag(is_gimple_min_invariant(operand));
  };
  for_each_statement(fn, [&](gimple *statement) {
    if (gasm *assembly = dyn_cast<gasm *>(statement))
      for (unsigned i = 0; i < gimple_asm_ninputs(assembly); i++)
        add(gimple_asm_string(assembly), i, TREE_VALUE(gimple_asm_input_op(assembly, i)));
    tree callee = is_gimple_call(statement) ? gimple_call_fndecl(statement) : NULL_TREE;
    if (callee && fndecl_built_in_p(callee, BUILT_IN_MD))
      for (unsigned i = 0; i < gimple_call_num_args(statement); i++)
        add(IDENTIFIER_POINTER(DECL_NAME(callee)), i, gimple_call_arg(statement, i));
    else if (callee && may_be_missing(callee))
      callees.push_back(symbol_of(callee));
  });
  write_names(request, callees);
  operands.write_to(request);
}

} // namespace cloning
} // namespace primrose
