// Writes a function's blocks and statements. `src/export/mod.rs` describes each record.
#include "export.h"

#include "export_symbols.cc"
#include "export_tables.cc"

#include <internal-fn.h>
#include <sreal.h>
#include <tree-cfg.h>

namespace primrose {
namespace exporting {
namespace {

enum StatementTag {
  assign_tag,
  clobber_tag,
  phi_tag,
  call_tag,
  asm_tag,
  branch_tag,
  switch_tag,
  return_tag,
  transfer_tag,
  unknown_tag
};
enum CalleeTag { direct_tag, builtin_tag, internal_tag, indirect_tag };
enum EdgeTag { plain_tag, true_tag, false_tag, exception_tag, abnormal_tag };

constexpr int frequency_fraction_bits = 16;

EdgeTag tag_of(edge way) {
  if (way->flags & (EDGE_EH | EDGE_ABNORMAL))
    return way->flags & EDGE_EH ? exception_tag : abnormal_tag;
  const int truth = way->flags & (EDGE_TRUE_VALUE | EDGE_FALSE_VALUE);
  return truth == EDGE_TRUE_VALUE ? true_tag : truth == EDGE_FALSE_VALUE ? false_tag : plain_tag;
}

class Exporter {
public:
  explicit Exporter(function *fn) : fn_(fn), position_of_(last_basic_block_for_fn(fn)) {
    for (basic_block block = ENTRY_BLOCK_PTR_FOR_FN(fn); block != EXIT_BLOCK_PTR_FOR_FN(fn); block = block->next_bb) {
      position_of_[block->index] = blocks_.size();
      blocks_.push_back(block);
    }
  }

  void write(Request &out) {
    tree decl = fn_->decl;
    out.number(tables_.symbol(decl));
    tables_.write_position(out, DECL_SOURCE_LOCATION(decl));
    out.flag(DECL_IN_SYSTEM_HEADER(decl));
    write_semantics(out);
    out.number(list_length(DECL_ARGUMENTS(decl)));
    for (tree parameter = DECL_ARGUMENTS(decl); parameter; parameter = DECL_CHAIN(parameter))
      out.number(tables_.node(parameter));
    out.flag(stdarg_p(TREE_TYPE(decl))).number(tables_.type(TREE_TYPE(DECL_RESULT(decl)))).number(blocks_.size());
    for (basic_block block : blocks_)
      write_block(out, block);
    tables_.write_to(out);
  }

private:
  // In the order of the fields of `primrose_ir::Semantics`.
  static void write_semantics(Request &out) {
    const flt_eval_method precision = targetm.c.excess_precision(EXCESS_PRECISION_TYPE_IMPLICIT);
    out.flag(!flag_delete_null_pointer_checks).flag(flag_wrapv_pointer).flag(cfun->can_throw_non_call_exceptions);
    out.flag(flag_finite_math_only).flag(!flag_signed_zeros).flag(flag_rounding_math);
    out.flag(flag_associative_math || flag_reciprocal_math || flag_unsafe_math_optimizations);
    out.flag(flag_fp_contract_mode == FP_CONTRACT_FAST);
    out.flag(precision != FLT_EVAL_METHOD_PROMOTE_TO_FLOAT && precision != FLT_EVAL_METHOD_PROMOTE_TO_FLOAT16);
  }

  void write_block(Request &out, basic_block block) {
    const profile_count calls = ENTRY_BLOCK_PTR_FOR_FN(fn_)->count;
    const bool estimated =
        profile_status_for_fn(fn_) != PROFILE_ABSENT && block->count.initialized_p() && calls.initialized_p();
    out.number(block->index).flag(estimated);
    if (estimated)
      out.number((block->count.to_sreal_scale(calls) << frequency_fraction_bits).to_int());

    List edges, statements;
    bool leaves = false;
    for (edge successor : block->succs) {

      if (successor->dest == EXIT_BLOCK_PTR_FOR_FN(fn_))
        leaves = true;
      else
        edges.add().number(position_of_[successor->dest->index]).number(tag_of(successor));
    }
    out.flag(leaves);
    edges.write_to(out);
    if (block != ENTRY_BLOCK_PTR_FOR_FN(fn_)) {
      for (gphi_iterator at = gsi_start_nonvirtual_phis(block); !gsi_end_p(at); gsi_next_nonvirtual_phi(&at))
        write_statement(statements, at.phi());
      for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at))
        write_statement(statements, gsi_stmt(at));
    }
    statements.write_to(out);
  }

  void write_statement(List &statements, gimple *statement) {
    const auto code = gimple_code(statement);
    if (code == GIMPLE_DEBUG || code == GIMPLE_LABEL || code == GIMPLE_NOP || code == GIMPLE_PREDICT)
      return;
    Request &out = statements.add();
    tables_.write_position(out, gimple_location(statement));
    switch (code) {
    case GIMPLE_ASSIGN:
      return write_assignment(out, as_a<gassign *>(statement));
    case GIMPLE_PHI:
      return write_phi(out, as_a<gphi *>(statement));
    case GIMPLE_CALL:
      return write_call(out, as_a<gcall *>(statement));
    case GIMPLE_ASM:
      return write_asm(out, as_a<gasm *>(statement));
    case GIMPLE_SWITCH:
      return write_switch(out, as_a<gswitch *>(statement));
    case GIMPLE_COND:
      out.number(branch_tag)
          .number(
              tables_.expression(gimple_cond_code(statement), boolean_type_node,
                                 {tables_.node(gimple_cond_lhs(statement)), tables_.node(gimple_cond_rhs(statement))}));
      return;
    case GIMPLE_RETURN:
      return write_optional(out.number(return_tag), gimple_return_retval(as_a<greturn *>(statement)));
    case GIMPLE_GOTO:
    case GIMPLE_RESX:
    case GIMPLE_EH_DISPATCH:
      out.number(transfer_tag).number(tables_.text(gimple_code_name[code]));
      return;
    default:
      out.number(unknown_tag).number(tables_.text(gimple_code_name[code]));
    }
  }

  void write_optional(Request &out, tree operand) {
    out.flag(operand);
    if (operand)
      out.number(tables_.node(operand));
  }

  void write_assignment(Request &out, gassign *assignment) {
    tree target = gimple_assign_lhs(assignment);
    const bool clobber = gimple_clobber_p(assignment);
    out.number(clobber ? clobber_tag : assign_tag).number(tables_.node(target));
    if (clobber)
      return;
    if (gimple_assign_single_p(assignment)) {
      out.number(tables_.node(gimple_assign_rhs1(assignment)));
      return;
    }
    std::vector<unsigned> operands;
    for (unsigned i = 1; i < gimple_num_ops(assignment); i++)
      operands.push_back(tables_.node(gimple_op(assignment, i)));
    out.number(tables_.expression(gimple_assign_rhs_code(assignment), TREE_TYPE(target), operands));
  }

  void write_phi(Request &out, gphi *phi) {
    out.number(phi_tag).number(tables_.node(gimple_phi_result(phi))).number(gimple_phi_num_args(phi));
    for (unsigned i = 0; i < gimple_phi_num_args(phi); i++)
      out.number(position_of_[gimple_phi_arg_edge(phi, i)->src->index])
          .number(tables_.node(gimple_phi_arg_def(phi, i)));
  }

  void write_call(Request &out, gcall *call) {
    write_optional(out.number(call_tag), gimple_call_lhs(call));
    tree callee = gimple_call_fndecl(call);
    if (gimple_call_internal_p(call)) {
      out.number(internal_tag).number(tables_.text(internal_fn_name(gimple_call_internal_fn(call))));
      out.number(effects_of(gimple_call_flags(call)));
    } else if (!callee) {
      out.number(indirect_tag).number(tables_.node(gimple_call_fn(call)));
    } else if (gimple_call_builtin_p(call, BUILT_IN_NORMAL) && built_in_names[DECL_FUNCTION_CODE(callee)]) {
      out.number(builtin_tag)
          .number(tables_.symbol(callee))
          .number(tables_.text(built_in_names[DECL_FUNCTION_CODE(callee)]));
    } else {
      out.number(direct_tag).number(tables_.symbol(callee));
    }
    out.number(gimple_call_num_args(call));
    for (unsigned i = 0; i < gimple_call_num_args(call); i++)
      out.number(tables_.node(gimple_call_arg(call, i)));
  }

  void write_asm(Request &out, gasm *statement) {
    out.number(asm_tag).number(tables_.text(gimple_asm_string(statement))).number(gimple_asm_noutputs(statement));
    for (unsigned i = 0; i < gimple_asm_noutputs(statement); i++)
      out.number(tables_.node(TREE_VALUE(gimple_asm_output_op(statement, i))));
    out.number(gimple_asm_ninputs(statement));
    for (unsigned i = 0; i < gimple_asm_ninputs(statement); i++)
      out.number(tables_.node(TREE_VALUE(gimple_asm_input_op(statement, i))));
  }

  void write_switch(Request &out, gswitch *statement) {
    auto target = [&](unsigned i) { return position_of_[gimple_switch_label_bb(fn_, statement, i)->index]; };
    out.number(switch_tag).number(tables_.node(gimple_switch_index(statement))).number(target(0));
    out.number(gimple_switch_num_labels(statement) - 1);
    for (unsigned i = 1; i < gimple_switch_num_labels(statement); i++) {
      tree label = gimple_switch_label(statement, i);
      out.number(tables_.node(CASE_LOW(label)))
          .number(tables_.node(CASE_HIGH(label) ? CASE_HIGH(label) : CASE_LOW(label)));
      out.number(target(i));
    }
  }

  function *fn_;
  std::vector<basic_block> blocks_;
  std::vector<unsigned> position_of_;
  Tables tables_;
};

} // namespace
} // namespace exporting

void write_function(Request &request) { exporting::Exporter(cfun).write(request); }

} // namespace primrose
