// Turns sites into the ordinary code that `embed::PlainCode` describes, after the last optimisation of GIMPLE.
#include "cover.h"

#include <cfghooks.h>
#include <regs.h>
#include <function-abi.h>
#include <tree-cfg.h>
#include <tree-into-ssa.h>
#include <varasm.h>

namespace primrose::cover {
namespace plain {

// `embed::PlainKind`.
enum Kind { operand, call, load, stamped_load };

struct Code {
  uint64_t kind;
  std::string symbol;
  int64_t offset;
  std::string callee, description;
  // `PlainCode::assembly`, if there is any, with the constraint of its operands.
  std::string assembly, registers;
  std::vector<std::string> clobbers;
};

std::map<std::string, Code> codes;

template <typename... Operands> tree compute(gimple_seq *code, tree type, Operands... operands) {
  tree result = make_ssa_name(type);
  return gimple_seq_add_stmt(code, gimple_build_assign(result, operands...)), result;
}

// Of a label that primrose will add to the unit's assembly.
tree address_of(gimple_seq *code, const std::string &label) {
  tree type = build_array_type(pointer_sized_int_node, NULL_TREE);
  tree decl = build_decl(UNKNOWN_LOCATION, VAR_DECL, get_identifier(label.c_str()), type);
  SET_DECL_ASSEMBLER_NAME(decl, get_identifier(("*" + label).c_str()));
  DECL_EXTERNAL(decl) = DECL_ARTIFICIAL(decl) = DECL_IGNORED_P(decl) = TREE_ADDRESSABLE(decl) = true;
  SET_DECL_ALIGN(decl, 32);
  return compute(code, pointer_sized_int_node, NOP_EXPR, build_fold_addr_expr(decl));
}

tree runtime_function(const std::string &name) {
  tree word = pointer_sized_int_node;
  tree decl = build_fn_decl(name.c_str(), build_function_type_list(word, word, word, NULL_TREE));
  SET_DECL_ASSEMBLER_NAME(decl, DECL_NAME(decl));
  DECL_VISIBILITY(decl) = VISIBILITY_HIDDEN;
  DECL_VISIBILITY_SPECIFIED(decl) = DECL_IGNORED_P(decl) = true;
  DECL_ATTRIBUTES(decl) = tree_cons(get_identifier("leaf"), NULL_TREE, NULL_TREE);
  return decl;
}

tree plus(gimple_seq *code, tree base, int64_t offset) {
  return offset ? compute(code, TREE_TYPE(base), PLUS_EXPR, base, build_int_cst(TREE_TYPE(base), offset)) : base;
}

tree word_at(gimple_seq *code, tree base, int64_t offset) {
  tree pointer = build_pointer_type(build_qualified_type(pointer_sized_int_node, TYPE_QUAL_VOLATILE));
  tree word = build2(MEM_REF, TREE_TYPE(pointer), compute(code, pointer, NOP_EXPR, base), build_int_cst(pointer, offset));
  TREE_THIS_VOLATILE(word) = TREE_THIS_NOTRAP(word) = true;
  return compute(code, pointer_sized_int_node, word);
}

// The source has no call here, so it may count on a register variable that a call would change.
std::vector<tree> clobbered_variables() {
  std::vector<tree> found;
  unsigned index;
  tree variable;
  FOR_EACH_LOCAL_DECL(cfun, index, variable) {
    if (!VAR_P(variable) || !DECL_HARD_REGISTER(variable) || !is_gimple_reg_type(TREE_TYPE(variable)))
      continue;
    const int number = decode_reg_name(IDENTIFIER_POINTER(DECL_ASSEMBLER_NAME(variable)) + 1);
    if (number >= 0 && !fixed_regs[number] && default_function_abi.clobbers_reg_p(DECL_MODE(variable), number))
      found.push_back(variable);
  }
  return found;
}

tree call_runtime(gimple_seq *code, const Code &site, tree base, tree description, const std::vector<tree> &clobbered) {
  std::vector<tree> saved;
  for (tree variable : clobbered) {
    saved.push_back(compute(code, TYPE_MAIN_VARIANT(TREE_TYPE(variable)), variable));
    suppress_warning(gimple_seq_last_stmt(*code), OPT_Wuninitialized);
  }
  if (!description)
    description = site.description.empty() ? base : address_of(code, site.description);
  gcall *statement = gimple_build_call(runtime_function(site.callee), 2, plus(code, base, site.offset), description);
  gimple_call_set_lhs(statement, make_ssa_name(pointer_sized_int_node, statement));
  gimple_seq_add_stmt(code, statement);
  for (size_t at = 0; at < saved.size(); at++)
    gimple_seq_add_stmt(code, gimple_build_assign(clobbered[at], saved[at]));
  return gimple_call_lhs(statement);
}

// `expected` may be null.
tree load_in_assembly(gimple_seq *code, const Code &site, tree base, tree expected) {
  AsmOperands inputs{{site.registers, base}};
  if (expected)
    inputs.emplace_back(site.registers, expected);
  tree result = make_ssa_name(pointer_sized_int_node);
  gasm *statement = volatile_asm(site.assembly, {{"=&" + site.registers, result}}, inputs, site.clobbers);
  SSA_NAME_DEF_STMT(result) = statement;
  return gimple_seq_add_stmt(code, statement), result;
}

void lower(gasm *statement, const Code &site, const std::vector<tree> &clobbered) {
  tree word = pointer_sized_int_node, result;
  tree output = gimple_asm_noutputs(statement) ? TREE_VALUE(gimple_asm_output_op(statement, 0)) : NULL_TREE;
  gimple_seq code = nullptr, seldom = nullptr;
  tree base = gimple_asm_ninputs(statement) ? compute(&code, word, TREE_VALUE(gimple_asm_input_op(statement, 0)))
              : site.symbol.empty()         ? compute(&code, word, build_zero_cst(word))
                                            : address_of(&code, site.symbol);
  gcond *test = nullptr;
  tree description = NULL_TREE;
  if (site.kind == operand) {
    result = plus(&code, base, site.offset);
  } else if (site.kind == call) {
    result = call_runtime(&code, site, base, NULL_TREE, clobbered);
  } else {
    tree expected = NULL_TREE;
    if (site.kind == stamped_load) {
      tree stamp = word_at(&code, base, site.offset + int_size_in_bytes(word));
      description = address_of(&code, site.description);
      expected = compute(&code, word, MINUS_EXPR, description, stamp);
    }
    if (!site.assembly.empty() && clobbered.empty()) {
      result = load_in_assembly(&code, site, base, expected);
    } else {
      result = word_at(&code, base, site.offset);
      test = expected ? gimple_build_cond(NE_EXPR, result, expected, NULL_TREE, NULL_TREE)
                      : gimple_build_cond(EQ_EXPR, result, build_zero_cst(word), NULL_TREE, NULL_TREE);
    }
  }
  gimple *last = gimple_seq_last_stmt(code);
  gimple_stmt_iterator at = gsi_for_stmt(statement);
  gsi_insert_seq_before(&at, code, GSI_SAME_STMT);
  if (test) {
    tree found = call_runtime(&seldom, site, base, description, clobbered);
    basic_block before = gimple_bb(last), slow = insert_cond_bb(before, last, test, profile_probability::very_unlikely());
    gimple_stmt_iterator inside = gsi_start_bb(slow);
    gsi_insert_seq_after(&inside, seldom, GSI_NEW_STMT);
    gphi *join = create_phi_node(make_ssa_name(word), single_succ(slow));
    add_phi_arg(join, result, find_edge(before, single_succ(slow)), UNKNOWN_LOCATION);
    add_phi_arg(join, found, single_succ_edge(slow), UNKNOWN_LOCATION);
    result = gimple_phi_result(join);
  }
  at = gsi_for_stmt(statement);
  unlink_stmt_vdef(statement);
  gimple *replacement = output ? gimple_build_assign(output, result) : gimple_build_nop();
  gsi_replace(&at, replacement, false);
}

unsigned lower_all(function *body) {
  std::vector<gasm *> sites;
  basic_block block;
  if (!codes.empty())
    FOR_EACH_BB_FN(block, body)
      for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at))
        if (is_site(gsi_stmt(at)))
          sites.push_back(as_a<gasm *>(gsi_stmt(at)));
  if (sites.empty())
    return 0;
  free_dominance_info(CDI_DOMINATORS);
  const std::vector<tree> clobbered = clobbered_variables();
  // From the end, so that splitting a block moves each statement once.
  for (auto site = sites.rbegin(); site != sites.rend(); ++site)
    lower(*site, codes.at(gimple_asm_string(*site)), clobbered);
  mark_virtual_operands_for_renaming(body);
  return TODO_update_ssa_only_virtuals;
}

} // namespace plain

void note_plain_code(const std::string &site, Reply &reply) {
  plain::Code &code = plain::codes[site];
  code.kind = reply.number();
  code.symbol = reply.flag() ? reply.text() : "";
  code.offset = reply.integer();
  code.callee = reply.text();
  code.description = reply.flag() ? reply.text() : "";
  if (reply.flag()) {
    code.assembly = reply.text();
    code.registers = reply.text();
    code.clobbers.resize(reply.number());
    for (std::string &name : code.clobbers)
      name = reply.text();
  }
}

void lower_plain_sites() { insert_pass(new GimplePass("*primrose_sites", plain::lower_all), PASS_POS_INSERT_BEFORE, "optimized"); }

} // namespace primrose::cover
