// Makes the current function call a clone of a loop nest, in place of the nest, on the CPUs that can run it.
//
//     if (clone.runs > 0) { results = clone(inputs); outputs = results; goto the exit that it took; }
//     the nest, as it was
#pragma once

#include "clone_outline.h"

#include <gimple-expr.h>

namespace primrose {
namespace cloning {

struct Guard {
  tree clone;
  // The symbol of a byte that is positive if the clone is to run.
  std::string flag;
};

class GuardedNest {
public:
  // It needs dominators. The best clone comes first.
  GuardedNest(const Nest &nest, std::vector<Guard> guards)
      : nest_(nest), guards_(std::move(guards)), where_(location_of(nest)), count_(entry_count(nest)) {}

  // SSA form is left to be updated. The nest keeps its counts, so that it is optimised as it would have been.
  void insert() {
    forget_in_debug_statements();
    if (nest_.entries.size() > 1)
      create_preheader(nest_.root, CP_SIMPLE_PREHEADERS);
    edge entry = nullptr;
    for (edge way : nest_.root->header->preds)
      if (!nest_.holds(way->src))
        entry = way;
    tree type = TREE_TYPE(TREE_TYPE(guards_[0].clone));
    tree results = VOID_TYPE_P(type) ? NULL_TREE : create_tmp_var(type);
    basic_block returned = nullptr;
    for (const Guard &guard : guards_) {
      basic_block test = split_edge(entry), calls = new_block(test, count_);
      entry = single_succ_edge(test);
      branch(test, GT_EXPR, load(test, flag_named(guard.flag)), 0, calls, entry);
      append(calls, call_of(guard.clone, results), where_);
      returned = returned ? returned : new_block(calls, count_);
      make_single_succ_edge(calls, returned, EDGE_FALLTHRU);
    }
    const unsigned last = nest_.exits.size() - 1;
    tree taken = last > 0 ? load(returned, field_of(results, nest_.outputs.size())) : NULL_TREE;
    for (unsigned i = 0; i < last; i++) {
      basic_block resumes = new_block(returned, nest_.exits[i]->count()), next = new_block(resumes, count_);
      branch(returned, EQ_EXPR, taken, i, resumes, make_edge(returned, next, 0));
      resume(resumes, i, results);
      returned = next;
    }
    resume(returned, last, results);
  }

private:
  // The nest no longer runs before them on every way.
  void forget_in_debug_statements() const {
    const auto forget = [&](tree name) {
      if (!name || TREE_CODE(name) != SSA_NAME || std::count(nest_.outputs.begin(), nest_.outputs.end(), name))
        return;
      imm_use_iterator uses;
      gimple *user;
      FOR_EACH_IMM_USE_STMT(user, uses, name)
        if (gimple_debug_bind_p(user) && !nest_.holds(gimple_bb(user))) {
          gimple_debug_bind_reset_value(user);
          update_stmt(user);
        }
    };
    for (basic_block block : nest_.blocks) {
      for (gphi_iterator at = gsi_start_nonvirtual_phis(block); !gsi_end_p(at); gsi_next_nonvirtual_phi(&at))
        forget(gimple_phi_result(at.phi()));
      for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at))
        forget(gimple_get_lhs(gsi_stmt(at)));
    }
  }

  // It is volatile, or an outer loop might be unswitched on it. It is neither public nor defined, so it binds locally.
  tree flag_named(const std::string &symbol) const {
    tree flag = build_decl(UNKNOWN_LOCATION, VAR_DECL, get_identifier(symbol.c_str()), signed_char_type_node);
    SET_DECL_ASSEMBLER_NAME(flag, DECL_NAME(flag));
    DECL_EXTERNAL(flag) = DECL_ARTIFICIAL(flag) = DECL_IGNORED_P(flag) = 1;
    TREE_THIS_VOLATILE(flag) = TREE_SIDE_EFFECTS(flag) = 1;
    varpool_node::get_create(flag);
    return flag;
  }

  tree load(basic_block block, tree memory) const {
    tree value = make_ssa_name(TREE_TYPE(memory));
    append(block, gimple_build_assign(value, memory), where_);
    return value;
  }

  void branch(basic_block block, tree_code code, tree value, unsigned number, basic_block to, edge otherwise) const {
    append(block, gimple_build_cond(code, value, build_int_cst(TREE_TYPE(value), number), NULL_TREE, NULL_TREE),
           where_);
    otherwise->flags = (otherwise->flags & ~EDGE_FALLTHRU) | EDGE_FALSE_VALUE;
    otherwise->probability = make_edge(block, to, EDGE_TRUE_VALUE)->probability = profile_probability::even();
  }

  gcall *call_of(tree clone, tree results) const {
    auto_vec<tree> arguments;
    for (tree input : nest_.inputs) {
      if (DECL_P(input))
        TREE_ADDRESSABLE(input) = 1;
      arguments.safe_push(DECL_P(input) ? build_fold_addr_expr(input) : input);
    }
    gcall *call = gimple_build_call_vec(clone, arguments);
    gimple_call_set_lhs(call, results);
    // What its arguments could be warned of, the parent's own nest shows.
    gimple_set_location(call, where_);
    suppress_warning(call);
    return call;
  }

  void resume(basic_block block, unsigned exit, tree results) const {
    for (unsigned i = 0; i < nest_.outputs.size(); i++)
      if (nest_.is_set[exit][i]) {
        gassign *load = gimple_build_assign(NULL_TREE, field_of(results, i));
        create_new_def_for(nest_.outputs[i], load, nullptr);
        append(block, load, where_);
      }
    make_single_succ_edge(block, split_edge(nest_.exits[exit]), EDGE_FALLTHRU);
  }

  const Nest nest_;
  const std::vector<Guard> guards_;
  const location_t where_;
  const profile_count count_;
};

// GCC looks at one use of a value that may be unset, and if that is a guard's call, the warning is lost. So the calls
// have no such arguments for the length of that pass.
class HiddenArguments {
public:
  void hide(gcall *call) {
    for (unsigned i = 0; i < gimple_call_num_args(call); i++) {
      tree value = gimple_call_arg(call, i);
      if (TREE_CODE(value) == SSA_NAME) {
        hidden_.push_back({call, i, value});
        gimple_call_set_arg(call, i, build_zero_cst(TREE_TYPE(value)));
      }
    }
    update_stmt(call);
  }

  void restore() {
    for (const Argument &argument : hidden_) {
      gimple_call_set_arg(argument.call, argument.position, argument.value);
      update_stmt(argument.call);
    }
    hidden_.clear();
  }

private:
  struct Argument {
    gcall *call;
    unsigned position;
    tree value;
  };

  std::vector<Argument> hidden_;
};

} // namespace cloning
} // namespace primrose
