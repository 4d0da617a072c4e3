// Facts about callees, and unmeasured copies of a call and of all that follows it, for the planner's `tail_calls`.
#include "cover.h"

#include <calls.h>
#include <cfghooks.h>
#include <cfgloop.h>
#include <gimple-predict.h>
#include <gimple-walk.h>
#include <tree-cfg.h>
#include <tree-eh.h>

namespace primrose::cover {
namespace callees {

// The defaults hold for a function that is met again while its own callees are being looked at.
struct Facts {
  // It leads to a cycle of calls, or to code that we cannot see.
  bool may_recurse = true;
  // It has no effect and always returns.
  bool is_empty = false;
  // The parameter that it then returns, if any.
  int returned = -1;
};

const Facts &facts_of(tree decl);

// The argument that a call of an empty function gives back.
tree returned_argument(gimple *call) {
  const int index = facts_of(gimple_call_fndecl(call)).returned;
  return index >= 0 && unsigned(index) < gimple_call_num_args(call) ? gimple_call_arg(call, index) : NULL_TREE;
}

bool is_empty_call(gimple *statement) {
  tree decl = is_gimple_call(statement) ? gimple_call_fndecl(statement) : NULL_TREE;
  if (!decl || !facts_of(decl).is_empty || gimple_has_volatile_ops(statement))
    return false;
  tree result = gimple_call_lhs(statement), argument = returned_argument(statement);
  return !result || (argument && useless_type_conversion_p(TREE_TYPE(result), TREE_TYPE(argument)));
}

void look_for_effects(function *body, Facts &facts) {
  std::map<tree, int> parameters;
  int count = 0;
  for (tree parameter = DECL_ARGUMENTS(body->decl); parameter; parameter = DECL_CHAIN(parameter), count++)
    if (is_gimple_reg(parameter))
      parameters[parameter] = count;
  const auto parameter_in = [&](tree value) { return parameters.count(value) ? parameters[value] : -1; };
  basic_block block = ENTRY_BLOCK_PTR_FOR_FN(body);
  for (int left = n_basic_blocks_for_fn(body); left > 0 && single_succ_p(block); left--) {
    block = single_succ(block);
    for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at)) {
      gimple *statement = gsi_stmt(at);
      if (greturn *end = dyn_cast<greturn *>(statement)) {
        facts.is_empty = !gimple_has_volatile_ops(end);
        facts.returned = parameter_in(gimple_return_retval(end));
        return;
      }
      if (is_gimple_debug(statement) || gimple_clobber_p(statement) || gimple_nop_p(statement) ||
          is_a<glabel *>(statement) || gimple_code(statement) == GIMPLE_PREDICT)
        continue;
      tree result = gimple_get_lhs(statement), source = NULL_TREE;
      if (result && !is_gimple_reg(result))
        return;
      if (is_empty_call(statement))
        source = returned_argument(statement);
      else if (!is_gimple_assign(statement) || gimple_could_trap_p(statement) ||
               TREE_THIS_VOLATILE(gimple_assign_rhs1(statement)))
        return;
      else if (gimple_assign_single_p(statement))
        source = gimple_assign_rhs1(statement);
      if (result) {
        const int parameter = parameter_in(source);
        parameters[result] = parameter;
      }
    }
  }
}

const Facts &facts_of(tree decl) {
  static std::map<unsigned, Facts> known;
  availability available = AVAIL_NOT_AVAILABLE;
  cgraph_node *node = cgraph_node::get(decl);
  node = node ? node->ultimate_alias_target(&available) : nullptr;
  // An alias that the linker may replace is known by its own name.
  const bool is_certain = available > AVAIL_INTERPOSABLE;
  const auto entry = known.emplace(DECL_UID(is_certain ? node->decl : decl), Facts());
  Facts &facts = entry.first->second;
  if (!entry.second)
    return facts;
  function *body = node ? DECL_STRUCT_FUNCTION(node->decl) : nullptr;
  if (flags_from_decl_or_type(decl) & ECF_NORETURN) {
    facts.may_recurse = false;
  } else if (!body || !body->cfg) {
    facts.may_recurse = !fndecl_built_in_p(decl) && !(flags_from_decl_or_type(decl) & ECF_LEAF);
  } else {
    bool may_recurse = node->indirect_calls;
    for (cgraph_edge *call = node->callees; call && !may_recurse; call = call->next_callee)
      may_recurse = facts_of(call->callee->decl).may_recurse;
    facts.may_recurse = may_recurse;
    if (is_certain && !may_recurse && !DECL_UNINLINABLE(node->decl))
      look_for_effects(body, facts);
  }
  return facts;
}

// Null for a statement that the copy does without. An empty function has our code in it, so its call is left out.
gimple *copy_of(gimple *statement) {
  if (is_gimple_debug(statement) || is_a<glabel *>(statement))
    return nullptr;
  gimple *copy = gimple_copy(statement);
  if (!is_empty_call(statement))
    return copy;
  tree result = gimple_call_lhs(copy);
  if (!result)
    return nullptr;
  gimple *move = gimple_build_assign(result, returned_argument(copy));
  if (TREE_CODE(result) == SSA_NAME)
    SSA_NAME_DEF_STMT(result) = statement;
  return move;
}

tree rename(tree *operand, int *, void *data) {
  const auto &names = *static_cast<std::map<tree, tree> *>(static_cast<walk_stmt_info *>(data)->info);
  const auto found = names.find(*operand);
  if (found != names.end())
    *operand = found->second;
  return NULL_TREE;
}

} // namespace callees

Callee callee_of(gimple *statement) {
  if (!is_gimple_call(statement) || gimple_call_internal_p(statement))
    return Callee::other;
  tree decl = gimple_call_fndecl(statement);
  if (!decl || callees::facts_of(decl).may_recurse)
    return Callee::may_recurse;
  return callees::is_empty_call(statement) ? Callee::empty : Callee::other;
}

void note_callee(tree decl) { callees::facts_of(decl); }

UnmeasuredCopy::UnmeasuredCopy(Reply &reply, const std::vector<Described> &blocks) {
  const Described &first = blocks[reply.number()];
  call_ = first.statements[reply.number()];
  std::vector<basic_block> originals;
  std::map<basic_block, edge> known_exits;
  for (uint64_t left = reply.number(); left > 0; left--) {
    const Described &described = blocks[reply.number()];
    originals.push_back(described.block);
    if (reply.flag())
      known_exits[described.block] = described.exits[reply.number()];
  }
  const int handler = lookup_stmt_eh_lp(reply.flag() ? blocks[reply.number()].statements.back() : call_);

  // GCC's temporaries already have SSA names, which can be set only once.
  std::map<tree, tree> names;
  std::map<basic_block, basic_block> copies;
  std::vector<std::pair<basic_block, gimple *>> statements;
  for (basic_block original : originals) {
    basic_block block = copies[original] = create_empty_bb(EXIT_BLOCK_PTR_FOR_FN(cfun)->prev_bb);
    if (current_loops)
      add_bb_to_loop(block, current_loops->tree_root);
    gimple_stmt_iterator at = original == first.block ? gsi_for_stmt(call_) : gsi_start_bb(original);
    for (; !gsi_end_p(at); gsi_next(&at)) {
      gimple *copy = callees::copy_of(gsi_stmt(at));
      if (!copy || (known_exits.count(original) && is_ctrl_stmt(copy)))
        continue;
      statements.emplace_back(block, copy);
      tree result = gimple_get_lhs(copy);
      if (result && TREE_CODE(result) == SSA_NAME)
        names[result] = create_tmp_reg(TREE_TYPE(result));
    }
  }
  for (const auto &placed : statements) {
    walk_stmt_info walk{};
    walk.info = &names;
    walk_gimple_op(placed.second, callees::rename, &walk);
    gimple_stmt_iterator end = gsi_last_bb(placed.first);
    gsi_insert_after(&end, placed.second, GSI_NEW_STMT);
  }
  if (handler < 0)
    add_stmt_to_eh_lp(statements[0].second, handler);
  copies[EXIT_BLOCK_PTR_FOR_FN(cfun)] = EXIT_BLOCK_PTR_FOR_FN(cfun);
  for (basic_block original : originals) {
    const auto known = known_exits.find(original);
    for (edge arc : original->succs)
      if (known == known_exits.end() ? !(arc->flags & EDGE_EH) : arc == known->second)
        make_edge(copies[original], copies.at(arc->dest), known == known_exits.end() ? arc->flags : EDGE_FALLTHRU);
  }
  start_ = copies[first.block];
  // Little is inlined into cold code.
  gimple_stmt_iterator start = gsi_start_bb(start_);
  gsi_insert_before(&start, gimple_build_predict(PRED_COLD_LABEL, NOT_TAKEN), GSI_SAME_STMT);
}

void UnmeasuredCopy::enter_if(tree condition) const {
  gimple *test = gimple_build_cond(NE_EXPR, condition, build_zero_cst(TREE_TYPE(condition)), NULL_TREE, NULL_TREE);
  gimple_stmt_iterator at = gsi_for_stmt(call_);
  gsi_insert_before(&at, test, GSI_SAME_STMT);
  edge measured = split_block(gimple_bb(test), test);
  measured->flags = EDGE_FALSE_VALUE;
  make_edge(measured->src, start_, EDGE_TRUE_VALUE);
}

} // namespace primrose::cover
