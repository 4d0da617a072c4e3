// Unmeasured copies of a call and of all that follows it, for the planner's `tail_calls`. Where the optimiser has
// not made the call a jump after all, the copy and the sites that lead to it are taken out again.
#include "cover.h"

#include <cfghooks.h>
#include <cfgloop.h>
#include <except.h>
#include <gimple-predict.h>
#include <gimple-walk.h>
#include <tree-cfg.h>
#include <tree-eh.h>
#include <tree-ssa-dce.h>

namespace primrose::cover {
namespace copies {

// A copy of a loop is not unrolled as the loop is, and a built-in function in it may need a constant.
constexpr char measure[] = "copies";

// The text of each site that chooses between a call and its copy.
std::set<std::string> choosers;
// The calls in copies that are to go to twins, each with its function.
std::vector<std::pair<tree, gcall *>> idle_calls;

bool calls_idle_function(gimple *statement) {
  return is_gimple_call(statement) && gimple_call_fndecl(statement) && may_be_idle(gimple_call_fndecl(statement));
}

tree twin_of(tree decl);

void call_twin(gimple *call) { gimple_call_set_fndecl(call, twin_of(gimple_call_fndecl(call))); }

// The function without our sites, which would keep the optimiser from removing a call of it.
tree twin_of(tree decl) {
  static std::map<cgraph_node *, tree> twins;
  cgraph_node *node = cgraph_node::get(decl)->ultimate_alias_target();
  tree &twin = twins[node];
  if (twin)
    return twin;
  twin = node->create_version_clone_with_body(vNULL, nullptr, nullptr, nullptr, nullptr, "unmeasured")->decl;
  DECL_DISREGARD_INLINE_LIMITS(twin) = !DECL_UNINLINABLE(twin);
  push_cfun(DECL_STRUCT_FUNCTION(twin));
  basic_block block;
  FOR_EACH_BB_FN(block, cfun)
    for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at)) {
      gimple *statement = gsi_stmt(at);
      if (calls_idle_function(statement))
        call_twin(statement);
      if (!is_site(statement))
        continue;
      gasm *site = as_a<gasm *>(statement);
      tree output = gimple_asm_noutputs(site) ? TREE_VALUE(gimple_asm_output_op(site, 0)) : NULL_TREE;
      gimple *zero = output ? gimple_build_assign(output, build_zero_cst(TREE_TYPE(output))) : gimple_build_nop();
      gsi_replace(&at, zero, false);
    }
  cgraph_edge::rebuild_edges();
  pop_cfun();
  return twin;
}

tree rename(tree *operand, int *, void *data) {
  const auto &names = *static_cast<std::map<tree, tree> *>(static_cast<walk_stmt_info *>(data)->info);
  const auto found = names.find(*operand);
  if (found != names.end())
    *operand = found->second;
  return NULL_TREE;
}

// Gives a copied block's last statement the labels and the landing pad of the copies.
void redirect(gimple *last, gimple *original, const std::map<basic_block, basic_block> &copies) {
  if (gswitch *choice = dyn_cast<gswitch *>(last))
    for (unsigned i = 0; i < gimple_switch_num_labels(choice); i++) {
      tree label = copy_node(gimple_switch_label(choice, i));
      CASE_LABEL(label) = gimple_block_label(copies.at(label_to_block(cfun, CASE_LABEL(label))));
      gimple_switch_set_label(choice, i, label);
    }
  for (edge arc : gimple_bb(original)->succs)
    if (arc->flags & EDGE_EH) {
      tree label = gimple_block_label(copies.at(arc->dest));
      if (!EH_LANDING_PAD_NR(label)) {
        eh_landing_pad pad = gen_eh_landing_pad(get_eh_region_from_lp_number(lookup_stmt_eh_lp(original)));
        pad->post_landing_pad = label;
        EH_LANDING_PAD_NR(label) = pad->index;
      }
      add_stmt_to_eh_lp(last, EH_LANDING_PAD_NR(label));
    }
}

// A site that chooses, and the edge that it takes to the copy.
struct Choice {
  gasm *site;
  edge deep;
  tree token() const { return TREE_VALUE(gimple_asm_output_op(site, 0)); }
};

// Null if the optimiser has given the test a form of its own.
edge deep_edge(tree token) {
  imm_use_iterator uses;
  use_operand_p use, tested;
  FOR_EACH_IMM_USE_FAST(use, uses, token) {
    gimple *mask = USE_STMT(use), *user;
    if (!is_gimple_assign(mask) || gimple_assign_rhs_code(mask) != BIT_AND_EXPR ||
        !single_imm_use(gimple_assign_lhs(mask), &tested, &user) || !is_a<gcond *>(user) ||
        !integer_zerop(gimple_cond_rhs(user)))
      continue;
    edge if_true, if_false;
    extract_true_false_edges_from_block(gimple_bb(user), &if_true, &if_false);
    return gimple_cond_code(user) == NE_EXPR ? if_true : gimple_cond_code(user) == EQ_EXPR ? if_false : nullptr;
  }
  return nullptr;
}

// The copied call is known by its location. If it is gone, it was inlined, or has become a loop.
bool makes_jump(const Choice &choice, const std::set<basic_block> &measured) {
  bool is_left = false, has_jump = false;
  for (basic_block block : blocks_from(choice.deep->dest, [&](edge arc) { return !measured.count(arc->dest); }))
    for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at))
      if (gcall *call = dyn_cast<gcall *>(gsi_stmt(at))) {
        const bool is_own = caret_of(call) == caret_of(choice.site) && gimple_block(call) == gimple_block(choice.site);
        if (is_own && gimple_call_tail_p(call))
          return true;
        is_left |= is_own && !measured.count(block);
        has_jump |= gimple_call_tail_p(call);
      }
  return !is_left && (has_jump || blocks_from(choice.deep->dest, [](edge) { return true; }).count(choice.deep->src));
}

void remove(gimple *statement) {
  gimple_stmt_iterator at = gsi_for_stmt(statement);
  gsi_remove(&at, true);
  release_defs(statement);
}

void withdraw(const Choice &choice, bitmap unused) {
  gcond *test = as_a<gcond *>(gsi_stmt(gsi_last_bb(choice.deep->src)));
  bitmap_set_bit(unused, SSA_NAME_VERSION(gimple_cond_lhs(test)));
  (choice.deep->flags & EDGE_TRUE_VALUE ? gimple_cond_make_false : gimple_cond_make_true)(test);
  update_stmt(test);
  imm_use_iterator uses;
  gimple *user;
  FOR_EACH_IMM_USE_STMT(user, uses, choice.token())
    if (is_site(user))
      remove(user);
  replace_uses_by(choice.token(), build_zero_cst(TREE_TYPE(choice.token())));
  tree key = TREE_VALUE(gimple_asm_input_op(choice.site, 0));
  if (TREE_CODE(key) == SSA_NAME)
    bitmap_set_bit(unused, SSA_NAME_VERSION(key));
  remove(choice.site);
}

unsigned withdraw_needless(function *body) {
  if (choosers.empty())
    return 0;
  std::vector<Choice> choices;
  std::set<edge> deep_edges;
  basic_block block;
  FOR_EACH_BB_FN(block, body)
    for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at)) {
      Choice choice{dyn_cast<gasm *>(gsi_stmt(at)), nullptr};
      if (choice.site && choosers.count(gimple_asm_string(choice.site)) && (choice.deep = deep_edge(choice.token()))) {
        choices.push_back(choice);
        deep_edges.insert(choice.deep);
      }
    }
  if (choices.empty())
    return 0;
  const auto measured = blocks_from(ENTRY_BLOCK_PTR_FOR_FN(body), [&](edge arc) { return !deep_edges.count(arc); });
  const auto is_needed = [&](const Choice &choice) { return makes_jump(choice, measured); };
  choices.erase(std::remove_if(choices.begin(), choices.end(), is_needed), choices.end());
  auto_bitmap unused;
  for (const Choice &choice : choices)
    withdraw(choice, unused);
  simple_dce_from_worklist(unused);
  return choices.empty() ? 0 : TODO_cleanup_cfg | TODO_update_ssa;
}

} // namespace copies

UnmeasuredCopy::UnmeasuredCopy(Reply &reply, const std::vector<Described> &blocks, std::map<tree, tree> &variables) {
  const Described &first = blocks[reply.number()];
  call_ = first.statements[reply.number()];
  struct Copied {
    basic_block original, copy;
    edge known_exit;
  };
  // The first has only the end of the call's block, and no edge leads to it.
  std::vector<Copied> copied;
  std::map<basic_block, basic_block> copies{{EXIT_BLOCK_PTR_FOR_FN(cfun), EXIT_BLOCK_PTR_FOR_FN(cfun)}};
  for (uint64_t left = reply.number(); left > 0; left--) {
    const Described &described = blocks[reply.number()];
    basic_block copy = create_empty_bb(EXIT_BLOCK_PTR_FOR_FN(cfun)->prev_bb);
    if (current_loops)
      add_bb_to_loop(copy, current_loops->tree_root);
    if (!copied.empty())
      copies[described.block] = copy;
    copied.push_back({described.block, copy, reply.flag() ? described.exits[reply.number()] : nullptr});
  }
  start_ = copied[0].copy;
  if (copies.count(first.block))
    suspect(copies::measure);

  for (const Copied &block : copied) {
    gimple_stmt_iterator at = block.copy == start_ ? gsi_for_stmt(call_) : gsi_start_bb(block.original);
    for (; !gsi_end_p(at); gsi_next(&at)) {
      gimple *statement = gsi_stmt(at);
      if (is_gimple_debug(statement) || is_a<glabel *>(statement) || (block.known_exit && is_ctrl_stmt(statement)))
        continue;
      gimple *copy = gimple_copy(statement);
      gimple_stmt_iterator end = gsi_last_bb(block.copy);
      gsi_insert_after(&end, copy, GSI_NEW_STMT);
      tree result = gimple_get_lhs(copy);
      if (result && TREE_CODE(result) == SSA_NAME && !variables.count(result))
        variables[result] = create_tmp_reg(TREE_TYPE(result));
      if (statement != call_ && copies::calls_idle_function(copy))
        copies::idle_calls.emplace_back(cfun->decl, as_a<gcall *>(copy));
      if (lookup_stmt_eh_lp(statement) < 0)
        add_stmt_to_eh_lp(copy, lookup_stmt_eh_lp(statement));
      if (gsi_one_before_end_p(at))
        copies::redirect(copy, statement, copies);
    }
    for (edge arc : block.original->succs)
      if (!block.known_exit || arc == block.known_exit)
        make_edge(block.copy, copies.at(arc->dest), block.known_exit ? EDGE_FALLTHRU : arc->flags);
  }
  // Little is inlined into cold code.
  gimple_stmt_iterator start = gsi_start_bb(start_);
  gsi_insert_before(&start, gimple_build_predict(PRED_COLD_LABEL, NOT_TAKEN), GSI_SAME_STMT);
}

void UnmeasuredCopy::enter_if(tree condition) const {
  gimple_stmt_iterator at = gsi_for_stmt(call_), site = at;
  while (!is_site(gsi_stmt(site)))
    gsi_prev(&site);
  gimple_set_location(gsi_stmt(site), gimple_location(call_));
  copies::choosers.insert(gimple_asm_string(as_a<gasm *>(gsi_stmt(site))));
  tree zero = build_zero_cst(TREE_TYPE(condition));
  gimple *test = gimple_build_cond(NE_EXPR, is_exempt(copies::measure) ? zero : condition, zero, NULL_TREE, NULL_TREE);
  gsi_insert_before(&at, test, GSI_SAME_STMT);
  edge measured = split_block(gimple_bb(test), test);
  measured->flags = EDGE_FALSE_VALUE;
  make_edge(measured->src, start_, EDGE_TRUE_VALUE);
}

void replace_names(const std::map<tree, tree> &variables) {
  basic_block block;
  FOR_EACH_BB_FN(block, cfun)
    for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at)) {
      walk_stmt_info walk{};
      walk.info = const_cast<std::map<tree, tree> *>(&variables);
      walk_gimple_op(gsi_stmt(at), copies::rename, &walk);
    }
  // In the order of their numbers, which GCC will use again.
  unsigned number;
  tree name;
  FOR_EACH_SSA_NAME(number, name, cfun)
    if (variables.count(name))
      release_ssa_name(name);
}

void call_twins() {
  for (const auto &call : std::exchange(copies::idle_calls, {}))
    if (cgraph_node *caller = cgraph_node::get(call.first)) {
      cgraph_edge *arc = caller->get_edge(call.second);
      copies::call_twin(call.second);
      arc->redirect_callee(cgraph_node::get(gimple_call_fndecl(call.second)));
    }
}

void withdraw_needless_copies() {
  // gcov's counters keep every call from being a jump, but those that are loops by then. It is to see no other copy.
  insert_pass(new GimplePass("*primrose_copies", copies::withdraw_needless), PASS_POS_INSERT_AFTER,
              profile_arc_flag ? "tailr" : "tailc");
}

} // namespace primrose::cover
