// Copies a loop nest into a function of its own, and leaves the current function as it is.
//
// The function takes the nest's inputs, those in the frame by address. It returns a record of the outputs, and then
// the number of the exit that was taken if there are several.
#pragma once

#include "clone_aliases.h"

#include <cfgloopmanip.h>
#include <gimplify.h>
#include <predict.h>
#include <stor-layout.h>
#include <tree-cfg.h>
#include <tree-into-ssa.h>

namespace primrose {
namespace cloning {

// A qualifier or a reference type would promise things that hold only in the parent.
inline tree passed_type(tree value) {
  tree type = TREE_TYPE(value);
  if (DECL_P(value) || (POINTER_TYPE_P(type) && !FUNC_OR_METHOD_TYPE_P(TREE_TYPE(type))))
    return ptr_type_node;
  return POINTER_TYPE_P(type) ? build_pointer_type(TREE_TYPE(type)) : TYPE_MAIN_VARIANT(type);
}

inline tree field_of(tree record, unsigned number) {
  tree field = chain_index(number, TYPE_FIELDS(TREE_TYPE(record)));
  return build3(COMPONENT_REF, TREE_TYPE(field), record, field, NULL_TREE);
}

inline void append(basic_block block, gimple *statement, location_t where) {
  gimple_set_location(statement, where);
  gimple_stmt_iterator last = gsi_last_bb(block);
  gsi_insert_after(&last, statement, GSI_NEW_STMT);
}

inline basic_block new_block(basic_block after, profile_count count) {
  basic_block block = create_empty_bb(after);
  block->count = count;
  add_bb_to_loop(block, after->loop_father);
  return block;
}

inline profile_count entry_count(const Nest &nest) {
  profile_count count = profile_count::zero();
  for (edge entry : nest.entries)
    count += entry->count();
  return count;
}

// That of its first exit's test, which is mostly the loop's own line.
inline location_t location_of(const Nest &nest) {
  const location_t test = gimple_location(gsi_stmt(gsi_last_nondebug_bb(nest.exits[0]->src)));
  return LOCATION_LOCUS(test) ? test : DECL_SOURCE_LOCATION(current_function_decl);
}

class Outliner {
public:
  explicit Outliner(const Nest &nest) : nest_(nest), parent_(cfun), aliases_(nest), where_(location_of(nest)) {}

  cgraph_node *outline(const std::string &symbol, const std::vector<std::string> &inherited_attributes) {
    const std::vector<edge> conditions = conditions_on_inputs();
    tree decl = declare(symbol, inherited_attributes);
    push_cfun(nullptr);
    start(decl);
    basic_block entry = prologue_;
    for (edge condition : conditions)
      entry = assume(entry, condition);
    basic_block last = entry;
    for (basic_block block : nest_.blocks)
      last = blocks_[block] = new_block(last, block->count);
    for (unsigned i = 0; i < nest_.exits.size(); i++)
      last = exits_[nest_.exits[i]] = leave(last, i);
    make_single_succ_edge(entry, blocks_[nest_.root->header], EDGE_FALLTHRU);
    for (basic_block block : nest_.blocks)
      for (edge way : block->succs)
        make_edge(blocks_[block], destination(way), way->flags & ~EDGE_LOOP_EXIT)->probability = way->probability;
    for (basic_block block : nest_.blocks)
      copy_block(block, entry);
    finish();
    pop_cfun();
    return add_to_call_graph(decl);
  }

private:
  tree declare(const std::string &symbol, const std::vector<std::string> &inherited_attributes) {
    std::vector<tree> types;
    for (tree input : nest_.inputs)
      types.push_back(passed_type(input));
    tree parent = parent_->decl, result = result_type();
    tree decl = build_decl(LOCATION_LOCUS(where_), FUNCTION_DECL, get_identifier(symbol.c_str()),
                           build_function_type_array(result, types.size(), types.data()));
    SET_DECL_ASSEMBLER_NAME(decl, DECL_NAME(decl));
    TREE_STATIC(decl) = TREE_USED(decl) = TREE_NOTHROW(decl) = DECL_ARTIFICIAL(decl) = DECL_UNINLINABLE(decl) = 1;
    // To a debugger it is a part of its parent.
    DECL_ABSTRACT_ORIGIN(decl) = DECL_ORIGIN(parent);
    DECL_IGNORED_P(decl) = DECL_IGNORED_P(parent);
    DECL_NO_INSTRUMENT_FUNCTION_ENTRY_EXIT(decl) = 1;
    DECL_NO_LIMIT_STACK(decl) = DECL_NO_LIMIT_STACK(parent);
    DECL_FUNCTION_SPECIFIC_TARGET(decl) = DECL_FUNCTION_SPECIFIC_TARGET(parent);
    DECL_FUNCTION_SPECIFIC_OPTIMIZATION(decl) = DECL_FUNCTION_SPECIFIC_OPTIMIZATION(parent);
    for (const std::string &name : inherited_attributes)
      if (tree found = lookup_attribute(name.c_str(), DECL_ATTRIBUTES(parent)))
        DECL_ATTRIBUTES(decl) = tree_cons(TREE_PURPOSE(found), TREE_VALUE(found), DECL_ATTRIBUTES(decl));
    DECL_RESULT(decl) = unnamed(RESULT_DECL, result, decl);
    tree *link = &DECL_ARGUMENTS(decl);
    for (tree type : types) {
      *link = unnamed(PARM_DECL, type, decl);
      DECL_ARG_TYPE(*link) = type;
      link = &DECL_CHAIN(*link);
    }
    return decl;
  }

  tree unnamed(tree_code code, tree type, tree context) const {
    tree decl = build_decl(LOCATION_LOCUS(where_), code, NULL_TREE, type);
    DECL_ARTIFICIAL(decl) = DECL_IGNORED_P(decl) = 1;
    DECL_CONTEXT(decl) = context;
    return decl;
  }

  tree result_type() const {
    std::vector<tree> types;
    for (tree output : nest_.outputs)
      types.push_back(passed_type(output));
    if (nest_.exits.size() > 1)
      types.push_back(unsigned_type_node);
    if (types.empty())
      return void_type_node;
    tree record = make_node(RECORD_TYPE);
    tree *link = &TYPE_FIELDS(record);
    for (tree type : types) {
      *link = unnamed(FIELD_DECL, type, record);
      link = &DECL_CHAIN(*link);
    }
    layout_type(record);
    return record;
  }

  // The branches that every way to the nest takes, and that test only its inputs. They bound its trip counts.
  std::vector<edge> conditions_on_inputs() const {
    const auto is_known = [&](tree operand) {
      return TREE_CODE(operand) == INTEGER_CST || (TREE_CODE(operand) == SSA_NAME && nest_.takes(operand));
    };
    std::vector<edge> conditions;
    for (basic_block block = nest_.root->header; block; block = get_immediate_dominator(CDI_DOMINATORS, block)) {
      const bool is_header = block == nest_.root->header;
      if (is_header ? nest_.entries.size() > 1 : !single_pred_p(block))
        continue;
      edge way = is_header ? nest_.entries[0] : single_pred_edge(block);
      if (gcond *test = way->flags & (EDGE_TRUE_VALUE | EDGE_FALSE_VALUE) ? test_before(way) : nullptr)
        if (is_known(gimple_cond_lhs(test)) && is_known(gimple_cond_rhs(test)))
          conditions.push_back(way);
    }
    return conditions;
  }

  static gcond *test_before(edge way) { return dyn_cast<gcond *>(gsi_stmt(gsi_last_bb(way->src))); }

  void start(tree decl) {
    prologue_ = init_lowered_empty_function(decl, true, entry_count(nest_));
    remove_edge(single_succ_edge(prologue_));
    cfun->curr_properties = parent_->curr_properties;
    cfun->after_inlining = cfun->always_inline_functions_inlined = true;
    cfun->has_unroll = parent_->has_unroll;
    cfun->has_force_vectorize_loops = parent_->has_force_vectorize_loops;
    cfun->last_clique = aliases_.clique ? aliases_.clique : parent_->last_clique;
    cfun->function_start_locus = cfun->function_end_locus = LOCATION_LOCUS(where_);
    profile_status_for_fn(cfun) = profile_status_for_fn(parent_);
    where_ = moved(where_);
    // GCC wants a result in memory to be built in place, and one in registers to be built elsewhere.
    tree result = DECL_RESULT(decl);
    if (!VOID_TYPE_P(TREE_TYPE(result)))
      results_ = aggregate_value_p(result, decl) ? result : create_tmp_var(TREE_TYPE(result));
    tree parameter = DECL_ARGUMENTS(decl);
    for (tree input : nest_.inputs) {
      tree name = DECL_P(input) ? make_ssa_name(ptr_type_node) : name_for(input);
      TREE_TYPE(name) = TREE_TYPE(parameter);
      SET_SSA_NAME_VAR_OR_IDENTIFIER(name, parameter);
      SSA_NAME_DEF_STMT(name) = gimple_build_nop();
      set_ssa_default_def(cfun, parameter, name);
      if (DECL_P(input))
        set_ptr_info_alignment(get_ptr_info(name), TYPE_ALIGN_UNIT(TREE_TYPE(input)), 0);
      values_[input] = name;
      parameter = DECL_CHAIN(parameter);
    }
  }

  basic_block assume(basic_block after, edge condition) {
    basic_block test = new_block(after, after->count), never = new_block(test, profile_count::zero());
    basic_block holds = new_block(never, after->count);
    make_single_succ_edge(after, test, EDGE_FALLTHRU);
    copy_statement(test_before(condition), test);
    const int truth = condition->flags & (EDGE_TRUE_VALUE | EDGE_FALSE_VALUE);
    make_edge(test, holds, truth)->probability = profile_probability::always();
    make_edge(test, never, truth ^ (EDGE_TRUE_VALUE | EDGE_FALSE_VALUE))->probability = profile_probability::never();
    gcall *call = gimple_build_call(builtin_decl_explicit(BUILT_IN_UNREACHABLE), 0);
    gimple_call_set_ctrl_altering(call, true);
    append(never, call, where_);
    return holds;
  }

  basic_block leave(basic_block after, unsigned number) {
    const std::vector<bool> &is_set = nest_.is_set[number];
    basic_block block = new_block(after, nest_.exits[number]->count());
    for (unsigned i = 0; i < is_set.size(); i++)
      if (is_set[i])
        append(block, gimple_build_assign(field_of(results_, i), name_for(nest_.outputs[i])), where_);
    if (nest_.exits.size() > 1)
      append(block, gimple_build_assign(field_of(results_, is_set.size()), build_int_cst(unsigned_type_node, number)),
             where_);
    append(block, gimple_build_return(results_), where_);
    make_single_succ_edge(block, EXIT_BLOCK_PTR_FOR_FN(cfun), 0);
    return block;
  }

  basic_block destination(edge way) { return exits_.count(way) ? exits_[way] : blocks_[way->dest]; }

  void copy_block(basic_block block, basic_block entry) {
    basic_block own = blocks_[block];
    for (gphi_iterator at = gsi_start_nonvirtual_phis(block); !gsi_end_p(at); gsi_next_nonvirtual_phi(&at)) {
      gphi *phi = create_phi_node(name_for(gimple_phi_result(at.phi())), own);
      for (edge way : block->preds) {
        tree argument = unshare_expr(PHI_ARG_DEF_FROM_EDGE(at.phi(), way));
        walk_tree(&argument, remap, this, nullptr);
        if (nest_.holds(way->src) || way == nest_.entries[0])
          add_phi_arg(phi, argument, find_edge(nest_.holds(way->src) ? blocks_[way->src] : entry, own),
                      UNKNOWN_LOCATION);
      }
    }
    // The end of a variable's life is the parent's business.
    for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at))
      switch (gimple_code(gsi_stmt(at))) {
      case GIMPLE_ASSIGN:
      case GIMPLE_CALL:
      case GIMPLE_COND:
      case GIMPLE_SWITCH:
        if (!gimple_clobber_p(gsi_stmt(at)))
          copy_statement(gsi_stmt(at), own);
      default:;
      }
  }

  void copy_statement(gimple *statement, basic_block into) {
    gimple *copy = gimple_copy(statement);
    if (gimple_has_mem_ops(copy)) {
      gimple_set_vdef(copy, NULL_TREE);
      gimple_set_vuse(copy, NULL_TREE);
    }
    aliases_.mark(copy);
    gswitch *choice = dyn_cast<gswitch *>(copy);
    for (unsigned i = 0; i < (choice ? 1 : gimple_num_ops(copy)); i++)
      walk_tree(gimple_op_ptr(copy, i), remap, this, nullptr);
    for (unsigned i = 0; choice && i < gimple_switch_num_labels(choice); i++) {
      edge way = gimple_switch_edge(parent_, as_a<gswitch *>(statement), i);
      tree label = copy_node(gimple_switch_label(choice, i));
      CASE_LABEL(label) = gimple_block_label(destination(way));
      SET_EXPR_LOCATION(label, moved(EXPR_LOCATION(label)));
      gimple_switch_set_label(choice, i, label);
    }
    if (gimple_assign_single_p(copy))
      gimple_assign_set_rhs_code(copy, TREE_CODE(gimple_assign_rhs1(copy)));
    if (gcall *call = dyn_cast<gcall *>(copy))
      gimple_call_reset_alias_info(call);
    if (tree result = gimple_get_lhs(copy))
      gimple_set_lhs(copy, result);
    append(into, copy, moved(gimple_location(statement)));
  }

  // The parent's lexical blocks stay behind.
  static location_t moved(location_t where) {
    return LOCATION_LOCUS(where) ? set_block(LOCATION_LOCUS(where), DECL_INITIAL(cfun->decl)) : UNKNOWN_LOCATION;
  }

  // It has the range and the alignment of the parent's name.
  tree name_for(tree name) {
    tree &own = values_[name];
    if (!own) {
      own = duplicate_ssa_name(name, nullptr);
      SET_SSA_NAME_VAR_OR_IDENTIFIER(own, SSA_NAME_IDENTIFIER(name));
      if (POINTER_TYPE_P(TREE_TYPE(own)) && SSA_NAME_PTR_INFO(own))
        pt_solution_reset(&SSA_NAME_PTR_INFO(own)->pt);
    }
    return own;
  }

  tree address_in(tree variable, poly_int64 offset) {
    if (known_eq(offset, 0))
      return values_[variable];
    tree address = make_ssa_name(ptr_type_node);
    append(prologue_, gimple_build_assign(address, POINTER_PLUS_EXPR, values_[variable], size_int(offset)), where_);
    return address;
  }

  static tree remap(tree *slot, int *descends, void *data) {
    Outliner &self = *static_cast<Outliner *>(data);
    tree operand = *slot;
    poly_int64 offset;
    tree base =
        TREE_CODE(operand) == ADDR_EXPR ? get_addr_base_and_unit_offset(TREE_OPERAND(operand, 0), &offset) : NULL_TREE;
    if (TREE_CODE(operand) == SSA_NAME)
      *slot = self.name_for(operand);
    else if (base && is_local(base))
      *slot = self.address_in(base, offset);
    else if (is_local(operand))
      *slot = as_memory(operand, self.values_[operand]);
    else if (EXPR_P(operand))
      SET_EXPR_LOCATION(operand, LOCATION_LOCUS(EXPR_LOCATION(operand)));
    *descends = *slot == operand && !IS_TYPE_OR_DECL_P(operand);
    return NULL_TREE;
  }

  void finish() {
    calculate_dominance_info(CDI_DOMINATORS);
    fix_loop_structure(nullptr);
    for (basic_block block : nest_.blocks) {
      class loop *original = block->loop_father, *own = blocks_[block]->loop_father;
      if (original->header != block || own->header != blocks_[block])
        continue;
      copy_loop_info(original, own);
      // The clique holds over all iterations.
      own->owned_clique = original->owned_clique > 1 ? original->owned_clique : aliases_.clique;
    }
    update_max_bb_count();
    mark_virtual_operands_for_renaming(cfun);
    update_ssa(TODO_update_ssa);
    free_dominance_info(CDI_DOMINATORS);
  }

  cgraph_node *add_to_call_graph(tree decl) const {
    cgraph_node *node = cgraph_node::get_create(decl), *parent = cgraph_node::get(parent_->decl);
    node->definition = node->analyzed = node->lowered = node->force_output = true;
    node->count = entry_count(nest_).ipa();
    if (parent->get_comdat_group())
      node->add_to_same_comdat_group(parent);
    return node;
  }

  const Nest &nest_;
  function *parent_;
  const AliasClasses aliases_;
  location_t where_;
  basic_block prologue_ = nullptr;
  tree results_ = NULL_TREE;
  std::map<basic_block, basic_block> blocks_;
  std::map<edge, basic_block> exits_;
  std::map<tree, tree> values_;
};

} // namespace cloning
} // namespace primrose
