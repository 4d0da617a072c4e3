// Under --coverage, gcov is to see a function's graph as it would without us. It takes a volatile `asm` for a call
// that may not return, and a block that we put on an edge for a jump off the line and back.
#include "cover.h"

#include <cfghooks.h>
#include <cfgloop.h>
#include <tree-ssa.h>

namespace primrose::cover {
namespace gcov {

int (*gcc_add_call_edges)(sbitmap);

bool is_tracking(gimple *statement) {
  tree target = is_gimple_assign(statement) ? gimple_assign_lhs(statement) : NULL_TREE;
  tree name = target && TREE_CODE(target) == SSA_NAME ? SSA_NAME_IDENTIFIER(target) : NULL_TREE;
  return is_site(statement) || (name && startswith(IDENTIFIER_POINTER(name), "primrose."));
}

// Whether GCC would have no such block but for our code. It keeps an empty one that stands for a `break`.
bool is_ours(basic_block block) {
  if (!single_pred_p(block) || !single_succ_p(block) || !gimple_seq_empty_p(phi_nodes(block)))
    return false;
  edge in = single_pred_edge(block), out = single_succ_edge(block);
  if ((in->flags | out->flags) & EDGE_ABNORMAL || !RESERVED_LOCATION_P(out->goto_locus) ||
      out->dest == EXIT_BLOCK_PTR_FOR_FN(cfun) || find_edge(in->src, out->dest) || gsi_end_p(gsi_after_labels(block)))
    return false;
  for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at)) {
    glabel *label = dyn_cast<glabel *>(gsi_stmt(at));
    if (label ? !DECL_ARTIFICIAL(gimple_label_label(label)) || FORCED_LABEL(gimple_label_label(label))
              : !is_tracking(gsi_stmt(at)))
      return false;
  }
  return true;
}

// Deletes the block, and gives its code and the edge that takes its place.
std::pair<edge, gimple_seq> lift(basic_block block) {
  gimple_seq code = nullptr;
  for (gimple_stmt_iterator at = gsi_after_labels(block); !gsi_end_p(at);) {
    gimple *statement = gsi_stmt(at);
    gsi_remove(&at, false);
    gimple_seq_add_stmt_without_update(&code, statement);
  }
  edge out = single_succ_edge(block), arc = redirect_edge_and_branch(single_pred_edge(block), out->dest);
  for (gphi_iterator at = gsi_start_phis(out->dest); !gsi_end_p(at); gsi_next(&at))
    add_phi_arg(at.phi(), PHI_ARG_DEF_FROM_EDGE(at.phi(), out), arc, gimple_phi_arg_location_from_edge(at.phi(), out));
  if (block->loop_father && block->loop_father->latch == block)
    block->loop_father->latch = arc->src;
  delete_basic_block(block);
  return {arc, code};
}

// This is the first thing that gcov does to a function. The last is to commit the code that waits on its edges.
int add_call_edges(sbitmap blocks) {
  std::vector<gasm *> sites;
  std::vector<std::pair<edge, gimple_seq>> lifted;
  std::set<edge> taken;
  basic_block block, next;
  free_dominance_info(CDI_DOMINATORS);
  for (block = ENTRY_BLOCK_PTR_FOR_FN(cfun)->next_bb; block != EXIT_BLOCK_PTR_FOR_FN(cfun); block = next) {
    next = block->next_bb;
    for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at))
      if (is_site(gsi_stmt(at)))
        sites.push_back(as_a<gasm *>(gsi_stmt(at)));
    if (profile_arc_flag && is_ours(block) && !taken.count(single_pred_edge(block)) &&
        !taken.count(single_succ_edge(block))) {
      lifted.push_back(lift(block));
      taken.insert(lifted.back().first);
    }
  }
  for (gasm *site : sites)
    gimple_asm_set_volatile(site, false);
  const int result = gcc_add_call_edges(blocks);
  for (gasm *site : sites)
    gimple_asm_set_volatile(site, true);
  for (const auto &waiting : lifted)
    gsi_insert_seq_on_edge(waiting.first, waiting.second);
  return result;
}

} // namespace gcov

void hide_from_gcov() {
  if (flag_test_coverage)
    gcov::gcc_add_call_edges = std::exchange(gimple_cfg_hooks.flow_call_edges_add, gcov::add_call_edges);
}

} // namespace primrose::cover
