// A loop nest of the current function, with all that crosses its boundary.
#pragma once

#include "wire.h"

#include <cfgloop.h>
#include <gimple-walk.h>
#include <tree-dfa.h>
#include <tree-eh.h>

namespace primrose {
namespace cloning {

inline bool is_local(tree operand) {
  return DECL_P(operand) && (TREE_CODE(operand) == PARM_DECL || TREE_CODE(operand) == RESULT_DECL ||
                             (VAR_P(operand) && !is_global_var(operand)));
}

struct Nest {
  class loop *root;
  // Each after its dominator.
  std::vector<basic_block> blocks;
  // If there are several, they give the header's phis the same values.
  std::vector<edge> entries, exits;
  // The SSA names that it only reads, and the variables in the frame that it names.
  std::vector<tree> inputs;
  // The SSA names that it sets for later code.
  std::vector<tree> outputs;
  // For each exit, which outputs are set when it is taken.
  std::vector<std::vector<bool>> is_set;
  std::vector<gcall *> calls;
  // Whether a copy in a function of its own would mean the same, if its calls would.
  bool can_move = true;

  // It needs dominators.
  explicit Nest(class loop *outermost) : root(outermost) {
    can_move = root->latch && !cfun->calls_setjmp && !cfun->has_nonlocal_label;
    if (!can_move)
      return;
    basic_block *body = get_loop_body_in_dom_order(root);
    blocks.assign(body, body + root->num_nodes);
    free(body);
    for (edge way : root->header->preds)
      if (!holds(way->src))
        entries.push_back(way);
    for (basic_block block : blocks)
      if (can_move)
        scan(block);
    can_move &= !exits.empty();
    for (unsigned i = 0; can_move && i < exits.size(); i++) {
      is_set.emplace_back();
      for (tree output : outputs)
        is_set[i].push_back(dominated_by_p(CDI_DOMINATORS, exits[i]->src, gimple_bb(SSA_NAME_DEF_STMT(output))));
    }
  }

  bool holds(basic_block block) const { return block && flow_bb_inside_loop_p(root, block); }
  bool takes(tree value) const { return taken_.count(value); }

private:
  void scan(basic_block block) {
    for (edge way : block->preds)
      can_move &= !(way->flags & EDGE_COMPLEX);
    for (edge way : block->succs) {
      can_move &= !(way->flags & EDGE_COMPLEX);
      if (!holds(way->dest))
        exits.push_back(way);
    }
    for (gphi_iterator at = gsi_start_nonvirtual_phis(block); !gsi_end_p(at); gsi_next_nonvirtual_phi(&at)) {
      for (edge way : block->preds) {
        tree *argument = gimple_phi_arg_def_ptr(at.phi(), way->dest_idx);
        walk_tree(argument, note_operand, this, nullptr);
        can_move &= holds(way->src) || operand_equal_p(*argument, PHI_ARG_DEF_FROM_EDGE(at.phi(), entries[0]));
      }
      note_result(gimple_phi_result(at.phi()));
    }
    for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at))
      scan(gsi_stmt(at));
  }

  void scan(gimple *statement) {
    switch (gimple_code(statement)) {
    case GIMPLE_DEBUG:
    case GIMPLE_NOP:
    case GIMPLE_PREDICT:
      return;
    case GIMPLE_LABEL:
      can_move &= !FORCED_LABEL(gimple_label_label(as_a<glabel *>(statement)));
      return;
    case GIMPLE_SWITCH:
      walk_tree(gimple_op_ptr(statement, 0), note_operand, this, nullptr);
      return;
    case GIMPLE_CALL:
      calls.push_back(as_a<gcall *>(statement));
      break;
    case GIMPLE_ASSIGN:
    case GIMPLE_COND:
      break;
    default:
      can_move = false;
      return;
    }
    can_move &= !stmt_could_throw_p(cfun, statement);
    for (unsigned i = 0; i < gimple_num_ops(statement); i++)
      walk_tree(gimple_op_ptr(statement, i), note_operand, this, nullptr);
    tree result = gimple_get_lhs(statement);
    if (result && TREE_CODE(result) == SSA_NAME)
      note_result(result);
  }

  // How a vector is passed depends on the target.
  static bool can_pass(tree name) {
    tree type = TREE_TYPE(name);
    return !SSA_NAME_OCCURS_IN_ABNORMAL_PHI(name) && TYPE_MODE(type) != BLKmode &&
           (INTEGRAL_TYPE_P(type) || SCALAR_FLOAT_TYPE_P(type) ||
            (POINTER_TYPE_P(type) && ADDR_SPACE_GENERIC_P(TYPE_ADDR_SPACE(TREE_TYPE(type)))));
  }

  static tree note_operand(tree *slot, int *descends, void *data) {
    Nest &nest = *static_cast<Nest *>(data);
    tree operand = *slot;
    *descends = !IS_TYPE_OR_DECL_P(operand);
    nest.can_move &= TREE_CODE(operand) != LABEL_DECL && !(VAR_P(operand) && DECL_HARD_REGISTER(operand));
    if (is_local(operand))
      nest.can_move &= TREE_CODE(operand) != RESULT_DECL && DECL_ALIGN(operand) >= TYPE_ALIGN(TREE_TYPE(operand));
    else if (TREE_CODE(operand) == SSA_NAME && !nest.holds(gimple_bb(SSA_NAME_DEF_STMT(operand))))
      nest.can_move &= can_pass(operand);
    else
      return NULL_TREE;
    if (nest.taken_.insert(operand).second)
      nest.inputs.push_back(operand);
    return NULL_TREE;
  }

  void note_result(tree name) {
    imm_use_iterator uses;
    use_operand_p use;
    bool is_read_later = false;
    FOR_EACH_IMM_USE_FAST(use, uses, name)
      is_read_later |= !is_gimple_debug(USE_STMT(use)) && !holds(gimple_bb(USE_STMT(use)));
    if (is_read_later) {
      can_move &= can_pass(name);
      outputs.push_back(name);
    }
  }

  std::set<tree> taken_;
};

// Writes `gcc::multiversion::outlining::Nest`.
inline void write_nest(Request &request, const Nest &nest) {
  request.number(nest.root->header->index).number(nest.calls.size());
  for (gcall *call : nest.calls) {
    const int flags = gimple_call_flags(call);
    tree callee = gimple_call_fndecl(call);
    request.text(callee ? symbol_of(callee) : "").flag(gimple_call_internal_p(call));
    request.flag(flags & ECF_CONST).flag(flags & ECF_RETURNS_TWICE).flag(flags & ECF_MAY_BE_ALLOCA);
  }
}

} // namespace cloning
} // namespace primrose
