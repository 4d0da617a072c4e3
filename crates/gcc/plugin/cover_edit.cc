// Puts primrose's code into a function.
#include "cover.h"

#include <cfgloop.h>
#include <gimple-expr.h>
#include <tree-cfg.h>

namespace primrose::cover {
namespace editing {

// `description::Position` and `edits::Operation`.
enum Position { head, before, after, on_exit, on_arrival };
enum Operation { site, assign, bit_and, bit_or, save, restore, frame, store, load, add, multiply };

tree new_variable(tree type) {
  tree variable = create_tmp_var(type, "primrose");
  // A register is saved at `setjmp` even where nothing has set it, and nothing will read it.
  suppress_warning(variable, OPT_Wuninitialized);
  return variable;
}

template <typename... Operands> gimple *emit(gimple_seq *code, Operands... operands) {
  gimple *assignment = gimple_build_assign(operands...);
  return gimple_seq_add_stmt(code, assignment), assignment;
}

// Code cannot go on an abnormal edge. So its target's labels get a block that the other edges go round.
void insert_on_abnormal_edge(edge arc, gimple_seq code) {
  basic_block labels = arc->dest;
  edge onward = split_block_after_labels(labels);
  std::vector<edge> others;
  for (edge other : labels->preds)
    if (!(other->flags & EDGE_ABNORMAL))
      others.push_back(other);
  for (edge other : others)
    redirect_edge_and_branch_force(other, onward->dest);
  gimple_stmt_iterator end = gsi_last_bb(labels);
  gsi_insert_seq_after(&end, code, GSI_NEW_STMT);
}

// A call that returns twice must begin the block that the abnormal edges lead to.
void lead_block_with(gimple *call) {
  basic_block block = gimple_bb(call);
  gimple_stmt_iterator previous = gsi_for_stmt(call);
  gsi_prev(&previous);
  std::vector<edge> returns;
  for (edge arc : block->preds)
    if (arc->flags & EDGE_ABNORMAL && !description::is_computed_jump(arc))
      returns.push_back(arc);
  basic_block rest = split_block(block, gsi_stmt(previous))->dest;
  for (edge arc : returns)
    redirect_edge_succ(arc, rest);
}

class Editor {
public:
  explicit Editor(Reply &reply) : reply_(reply) {
    registers_.resize(reply.number());
    const bool outside_ssa = reply.flag();
    for (tree &variable : registers_)
      variable = new_variable(pointer_sized_int_node);
    if (outside_ssa)
      DECL_NOT_GIMPLE_REG_P(registers_[0]) = true;
  }

  void apply(const std::vector<Described> &blocks) {
    std::vector<std::pair<edge, gimple_seq>> abnormal;
    std::vector<gimple *> returning_twice;
    std::vector<std::pair<UnmeasuredCopy, tree>> copies;
    std::map<tree, tree> variables;
    for (uint64_t left = reply_.number(); left > 0; left--) {
      const UnmeasuredCopy copy(reply_, blocks, variables);
      copies.emplace_back(copy, registers_[reply_.number()]);
    }
    if (!variables.empty())
      replace_names(variables);
    for (uint64_t left = reply_.number(); left > 0; left--) {
      const Described &described = blocks[reply_.number()];
      const uint64_t position = reply_.number();
      const uint64_t index = position == head || position == on_arrival ? 0 : reply_.number();
      gimple_seq code = read_code();
      edge arc = nullptr;
      if (position == head) {
        gimple_stmt_iterator at = gsi_after_labels(described.block);
        gsi_insert_seq_before(&at, code, GSI_SAME_STMT);
      } else if (position == before) {
        gimple_stmt_iterator at = gsi_for_stmt(described.statements[index]);
        gsi_insert_seq_before(&at, code, GSI_SAME_STMT);
        if (description::kind_of(described.statements[index]) == description::returns_twice)
          returning_twice.push_back(described.statements[index]);
      } else if (position == after && !stmt_ends_bb_p(described.statements[index])) {
        gimple_stmt_iterator at = gsi_for_stmt(described.statements[index]);
        gsi_insert_seq_after(&at, code, GSI_SAME_STMT);
      } else if (position == after) {
        arc = find_fallthru_edge(described.block->succs);
      } else if (position == on_exit) {
        arc = described.exits[index];
      } else {
        for (edge arrival : described.block->preds)
          arc = arrival->flags & EDGE_ABNORMAL ? arrival : arc;
      }
      if (arc && arc->flags & EDGE_ABNORMAL)
        abnormal.emplace_back(arc, code);
      else if (arc)
        gsi_insert_seq_on_edge(arc, code);
    }
    // Without the record of case labels, splitting a switch's edges takes quadratic time.
    start_recording_case_labels();
    gsi_commit_edge_inserts();
    for (const auto &insertion : abnormal)
      insert_on_abnormal_edge(insertion.first, insertion.second);
    end_recording_case_labels();
    for (gimple *call : returning_twice)
      lead_block_with(call);
    for (const auto &copy : copies)
      copy.first.enter_if(copy.second);
    if (!copies.empty())
      cgraph_edge::rebuild_edges();
    if (current_loops)
      loops_state_set(LOOPS_NEED_FIXUP);
  }

private:
  gimple_seq read_code() {
    gimple_seq code = nullptr;
    for (uint64_t left = reply_.number(); left > 0; left--) {
      const uint64_t operation = reply_.number();
      if (operation == site) {
        gimple_seq_add_stmt(&code, read_site());
        continue;
      }
      const uint64_t which = reply_.number(), operand = reply_.number();
      tree variable = registers_[which], bits = build_int_cstu(pointer_sized_int_node, operand);
      if (operation == save)
        copy(&code, saved(which, operand), variable);
      else if (operation == restore)
        copy(&code, variable, saved(which, operand));
      else if (operation == store)
        copy(&code, word_at(&code, registers_[operand]), variable);
      else if (operation == load)
        copy(&code, variable, word_at(&code, registers_[operand]));
      else if (operation == assign)
        emit(&code, variable, bits);
      else if (operation == frame)
        emit(&code, variable, BIT_AND_EXPR, converted(&code, pointer_sized_int_node, DECL_ARGUMENTS(cfun->decl)), bits);
      else if (operation == add)
        emit(&code, variable, PLUS_EXPR, variable, registers_[operand]);
      else if (operation == multiply)
        emit(&code, variable, MULT_EXPR, variable, bits);
      else
        emit(&code, variable, operation == bit_and ? BIT_AND_EXPR : BIT_IOR_EXPR, variable, bits);
    }
    return code;
  }

  gimple *read_site() {
    const std::string text = reply_.text();
    AsmOperands inputs, outputs;
    if (reply_.flag())
      outputs.emplace_back("=r", registers_[reply_.number()]);
    if (reply_.flag())
      inputs.emplace_back(outputs.empty() ? "r" : "0", registers_[reply_.number()]);
    for (uint64_t left = reply_.number(); left > 0; left--)
      outputs.emplace_back("=&r", new_variable(pointer_sized_int_node));
    if (reply_.flag())
      note_plain_code(text, reply_);
    gasm *statement = volatile_asm(text, outputs, inputs, {"cc"});
    gimple_asm_set_inline(statement, true);
    return statement;
  }

  // Only memory keeps its value across `longjmp`.
  tree saved(uint64_t which, uint64_t slot) {
    tree &variable = saved_[{which, slot}];
    if (!variable) {
      variable = new_variable(build_qualified_type(pointer_sized_int_node, TYPE_QUAL_VOLATILE));
      TREE_THIS_VOLATILE(variable) = TREE_SIDE_EFFECTS(variable) = true;
    }
    return variable;
  }

  static tree converted(gimple_seq *code, tree type, tree from) {
    tree value = new_variable(TREE_TYPE(from)), result = new_variable(type);
    emit(code, value, from);
    emit(code, result, NOP_EXPR, value);
    return result;
  }

  // It is the runtime's memory, which the compiler is to know nothing of.
  static tree word_at(gimple_seq *code, tree address) {
    tree type = build_qualified_type(pointer_sized_int_node, TYPE_QUAL_VOLATILE);
    tree word = build_simple_mem_ref(converted(code, build_pointer_type(type), address));
    TREE_THIS_VOLATILE(word) = TREE_THIS_NOTRAP(word) = true;
    return word;
  }

  static void copy(gimple_seq *code, tree to, tree from) {
    tree value = new_variable(pointer_sized_int_node);
    suppress_warning(emit(code, value, from), OPT_Wuninitialized);
    suppress_warning(emit(code, to, value), OPT_Wuninitialized);
  }

  Reply &reply_;
  std::vector<tree> registers_;
  std::map<std::pair<uint64_t, uint64_t>, tree> saved_;
};

} // namespace editing

gasm *volatile_asm(const std::string &text, const AsmOperands &outputs, const AsmOperands &inputs,
                   const std::vector<std::string> &clobbers) {
  const auto named = [](const std::string &name) {
    return build_tree_list(NULL_TREE, build_string(name.size() + 1, name.c_str()));
  };
  vec<tree, va_gc> *written = nullptr, *read = nullptr, *changed = nullptr;
  for (const auto &operand : outputs)
    vec_safe_push(written, build_tree_list(named(operand.first), operand.second));
  for (const auto &operand : inputs)
    vec_safe_push(read, build_tree_list(named(operand.first), operand.second));
  for (const std::string &name : clobbers)
    vec_safe_push(changed, named(name));
  gasm *statement = gimple_build_asm_vec(text.c_str(), read, written, changed, nullptr);
  gimple_asm_set_volatile(statement, true);
  vec_free(written);
  vec_free(read);
  vec_free(changed);
  return statement;
}

void apply(Reply &reply, const std::vector<Described> &blocks) {
  if (reply.flag())
    DECL_DISREGARD_INLINE_LIMITS(cfun->decl) = true;
  free_dominance_info(CDI_DOMINATORS);
  editing::Editor(reply).apply(blocks);
}

} // namespace primrose::cover
