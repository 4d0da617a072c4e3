// What the IR does not say about a function, but primrose needs to know before it clones it.
#pragma once

#include "features.h"

#include <predict.h>
#include <tree-inline.h>

namespace primrose {
namespace cloning {

template <typename Visit> void for_each_statement(function *fn, Visit visit) {
  basic_block block;
  FOR_EACH_BB_FN(block, fn)
    for (gimple_stmt_iterator i = gsi_start_bb(block); !gsi_end_p(i); gsi_next(&i))
      visit(gsi_stmt(i));
}

// The size of the widest vector in a value of this type.
inline uint64_t widest_vector(tree type) {
  uint64_t widest = 0;
  std::vector<tree> pending{type};
  hash_set<tree> seen;
  while (!pending.empty()) {
    tree next = pending.back();
    pending.pop_back();
    if (VECTOR_TYPE_P(next))
      widest = std::max<uint64_t>(widest, int_size_in_bytes(next));
    else if (TREE_CODE(next) == ARRAY_TYPE)
      pending.push_back(TREE_TYPE(next));
    else if (RECORD_OR_UNION_TYPE_P(next) && !seen.add(next))
      for (tree field = TYPE_FIELDS(next); field; field = DECL_CHAIN(field))
        if (TREE_CODE(field) == FIELD_DECL)
          pending.push_back(TREE_TYPE(field));
  }
  return widest;
}

struct BodyFacts {
  // In the function's own arguments and result, and in those of its calls.
  uint64_t widest_vector_passed = 0;
  bool takes_label_address = false;
  bool forwards_registers = false;
  std::vector<gasm *> assembly;

  void passes(tree type) {
    if (VECTOR_TYPE_P(type) || AGGREGATE_TYPE_P(type))
      widest_vector_passed = std::max(widest_vector_passed, widest_vector(type));
  }

  void note(gimple *statement) {
    if (glabel *label = dyn_cast<glabel *>(statement))
      takes_label_address |= FORCED_LABEL(gimple_label_label(label));
    if (gasm *found = dyn_cast<gasm *>(statement))
      assembly.push_back(found);
    gcall *call = dyn_cast<gcall *>(statement);
    for (built_in_function builtin : {BUILT_IN_APPLY_ARGS, BUILT_IN_APPLY, BUILT_IN_RETURN})
      forwards_registers |= call && gimple_call_builtin_p(call, builtin);
    if (call && gimple_call_internal_p(call, IFN_VA_ARG) && gimple_call_lhs(call))
      passes(TREE_TYPE(gimple_call_lhs(call)));
    if (!call || gimple_call_internal_p(call) || gimple_call_builtin_p(call, BUILT_IN_MD))
      return;
    passes(TREE_TYPE(gimple_call_fntype(call)));
    for (unsigned i = 0; i < gimple_call_num_args(call); i++)
      passes(TREE_TYPE(gimple_call_arg(call, i)));
  }

  explicit BodyFacts(function *fn) {
    passes(TREE_TYPE(TREE_TYPE(fn->decl)));
    for (tree parameter = DECL_ARGUMENTS(fn->decl); parameter; parameter = DECL_CHAIN(parameter))
      passes(TREE_TYPE(parameter));
    for_each_statement(fn, [this](gimple *statement) { note(statement); });
  }
};

// Writes `gcc::multiversion::inline_assembly::Statement`.
inline void write_assembly(Request &request, gasm *statement) {
  const unsigned outputs = gimple_asm_noutputs(statement), operands = outputs + gimple_asm_ninputs(statement);
  request.text(gimple_asm_string(statement)).number(operands);
  for (unsigned i = 0; i < operands; i++) {
    tree operand = i < outputs ? gimple_asm_output_op(statement, i) : gimple_asm_input_op(statement, i - outputs);
    tree value = TREE_VALUE(operand);
    request.text(TREE_STRING_POINTER(TREE_VALUE(TREE_PURPOSE(operand))));
    request.text(VAR_P(value) && DECL_HARD_REGISTER(value) ? symbol_of(value) : "");
  }
  request.number(gimple_asm_nclobbers(statement));
  for (unsigned i = 0; i < gimple_asm_nclobbers(statement); i++)
    request.text(TREE_STRING_POINTER(TREE_VALUE(gimple_asm_clobber_op(statement, i))));
}

// The general registers that the compiler may not allocate, as with `-ffixed-` or a global register variable.
inline std::vector<const char *> reserved_registers() {
  std::vector<const char *> names;
  for (unsigned i = 0; i < FIRST_PSEUDO_REGISTER; i++)
    if (fixed_regs[i] && TEST_HARD_REG_BIT(reg_class_contents[GENERAL_REGS], i))
      names.push_back(reg_names[i]);
  return names;
}

inline bool is_resolver(cgraph_node *node) {
  ipa_ref *alias;
  FOR_EACH_ALIAS(node, alias)
    if (alias->referring->ifunc_resolver)
      return true;
  return false;
}

// Writes `gcc::multiversion::Facts`.
inline void write_facts(Request &request, function *fn) {
  std::vector<const char *> attributes;
  for (tree list : {DECL_ATTRIBUTES(fn->decl), TYPE_ATTRIBUTES(TREE_TYPE(fn->decl))})
    for (; list; list = TREE_CHAIN(list))
      attributes.push_back(IDENTIFIER_POINTER(get_attribute_name(list)));
  BodyFacts body(fn);
  request.text(symbol_of(fn->decl)).location(DECL_SOURCE_LOCATION(fn->decl));
  write_names(request, attributes);
  write_features(request);
  request.number(body.widest_vector_passed).flag(body.takes_label_address).flag(body.forwards_registers);
  request.flag(copy_forbidden(fn)).flag(is_resolver(cgraph_node::get(fn->decl)));
  request.flag(symtab->state == FINISHED);
  write_names(request, reserved_registers());
  request.number(body.assembly.size());
  for (gasm *statement : body.assembly)
    write_assembly(request, statement);
  request.number(optimize_debug ? 0 : optimize).flag(optimize_size);
  request.flag(optimize_function_for_size_p(fn));
  request.flag(flag_tree_loop_vectorize).flag(flag_vect_cost_model == VECT_COST_MODEL_VERY_CHEAP);
  request.flag(global_options_set.x_flag_vect_cost_model);
}

} // namespace cloning
} // namespace primrose
