// A function as coverage needs it: each statement's origin, hazard and variables, and each edge's meaning.
#include "cover.h"
#include "cover_decisions.h"
#include "cover_origin.h"

#include <gimple-walk.h>
#include <tree-cfg.h>
#include <tree-inline.h>

namespace primrose::cover {
namespace description {

// `description::Kind`, `description::Value`, `description::Author` and `coverage::record::Choice`.
enum Kind {
  plain,
  move,
  accumulate,
  may_fault,
  call,
  recursive_call,
  returns_twice,
  tail_call,
  jump_away,
  leave,
  suspend,
  unwind
};
enum Value { unknown, constant, copy, equals, differs, mark };
enum Author { user, members, globals, compiler };
enum Choice { next, if_true, if_false, switch_case, jump, throws, caught, unwinds };

// A frame may reach past the end of the stack, and a constant's page cannot be written.
bool touches_doubtful_memory(gimple *statement) {
  for (unsigned i = 0; is_gimple_assign(statement) && i < 2; i++) {
    tree base = get_base_address(gimple_op(statement, i));
    const bool is_large = base && VAR_P(base) && !is_global_var(base) && int_size_in_bytes(TREE_TYPE(base)) > 4096;
    const bool is_constant =
        base && (TREE_CODE(base) == STRING_CST || (VAR_P(base) && is_global_var(base) && TREE_READONLY(base)));
    if (is_large || (i == 0 && is_constant))
      return true;
  }
  return false;
}

// A variable that lives in a register, a local record, or the temporary or the result that a call fills in.
bool is_variable(tree operand) {
  const bool is_record = VAR_P(operand) && RECORD_OR_UNION_TYPE_P(TREE_TYPE(operand)) && !is_global_var(operand) &&
                         !TREE_THIS_VOLATILE(operand);
  return is_temporary(operand) || TREE_CODE(operand) == RESULT_DECL || is_record ||
         (DECL_P(operand) && is_gimple_reg(operand));
}

Kind kind_of(gimple *statement) {
  if (gcall *called = dyn_cast<gcall *>(statement)) {
    const int flags = gimple_call_flags(called);
    if (flags & ECF_RETURNS_TWICE)
      return returns_twice;
    if (gimple_call_must_tail_p(called))
      return tail_call;
    if (gimple_call_internal_p(called) ||
        (gimple_call_builtin_p(called) && flags & (ECF_CONST | ECF_PURE) && !(flags & ECF_NORETURN)))
      return flags & ECF_CONST ? plain : may_fault;
    return gimple_call_fndecl(called) == cfun->decl ? recursive_call : call;
  }
  if (is_a<greturn *>(statement))
    return leave;
  if (is_a<gresx *>(statement))
    return unwind;
  if (gimple_code(statement) == GIMPLE_PREDICT)
    return jump_away;
  if (is_a<glabel *>(statement) || gimple_nop_p(statement))
    return move;
  if (is_gimple_assign(statement) && is_resume_index(gimple_assign_lhs(statement)))
    return suspend;
  if (gimple_could_trap_p(statement) || gimple_has_volatile_ops(statement) || touches_doubtful_memory(statement))
    return may_fault;
  if (!is_gimple_assign(statement) || !is_variable(gimple_assign_lhs(statement)))
    return plain;
  tree operand = gimple_assign_rhs1(statement);
  const tree_code code = gimple_assign_rhs_code(statement);
  if (!is_variable(operand) && !is_gimple_min_invariant(operand))
    return plain;
  if (gimple_assign_single_p(statement) || gimple_assign_cast_p(statement))
    return move;
  return code == PLUS_EXPR || code == MINUS_EXPR || code == MULT_EXPR || code == NEGATE_EXPR ||
                 code == POINTER_PLUS_EXPR
             ? accumulate
             : plain;
}

Author author_of(tree decl) {
  if (is_initialiser_of_globals(decl))
    return globals;
  if (!DECL_ARTIFICIAL(decl) || DECL_LAMBDA_FUNCTION_P(decl))
    return user;
  return DECL_CXX_CONSTRUCTOR_P(decl) ? members : compiler;
}

// `description::Variable`, or 0.
uint64_t variable_number(tree operand) {
  if (!operand || !is_variable(operand))
    return 0;
  if (TREE_CODE(operand) == SSA_NAME)
    return 4 * uint64_t(SSA_NAME_VERSION(operand)) + 1;
  tree decl = TREE_CODE(operand) == COMPONENT_REF ? TREE_OPERAND(operand, 1) : operand;
  return 4 * uint64_t(DECL_UID(decl)) + (is_temporary(operand) ? 3 : 2);
}

// What a statement assigns to a temporary, if that is all that GCC does with its flags.
void write_value(Request &request, gimple *statement) {
  const bool is_hint = gimple_call_builtin_p(statement, BUILT_IN_EXPECT) ||
                       gimple_call_builtin_p(statement, BUILT_IN_EXPECT_WITH_PROBABILITY);
  if (is_hint && gimple_call_lhs(statement) && is_temporary(gimple_call_lhs(statement)) &&
      is_temporary(gimple_call_arg(statement, 0)))
    return (void)request.number(copy).number(variable_number(gimple_call_arg(statement, 0)));
  if (!is_gimple_assign(statement) || !(is_temporary(gimple_assign_lhs(statement)) || kind_of(statement) == suspend))
    return (void)request.number(unknown);
  const tree_code code = gimple_assign_rhs_code(statement);
  tree operand = gimple_assign_rhs1(statement);
  if (is_mark(statement))
    return (void)request.number(mark).number(TREE_INT_CST_LOW(operand));
  if (code == INTEGER_CST && tree_fits_shwi_p(operand))
    return (void)request.number(constant).integer(tree_to_shwi(operand));
  if (!is_temporary(operand) || !INTEGRAL_TYPE_P(TREE_TYPE(operand)))
    return (void)request.number(unknown);
  const bool is_truth = TREE_CODE(TREE_TYPE(operand)) == BOOLEAN_TYPE && TYPE_PRECISION(TREE_TYPE(operand)) == 1;
  tree from = TREE_TYPE(operand), to = TREE_TYPE(gimple_assign_lhs(statement));
  const bool is_widened = INTEGRAL_TYPE_P(to) && TYPE_PRECISION(to) > TYPE_PRECISION(from) && !TYPE_UNSIGNED(to);
  if (gimple_assign_single_p(statement) || ((is_truth || is_widened) && gimple_assign_cast_p(statement)))
    request.number(copy).number(variable_number(operand));
  else if (gimple_assign_cast_p(statement) && TREE_CODE(to) == BOOLEAN_TYPE)
    // A front end converts only a truth value so.
    request.number(differs).number(variable_number(operand)).integer(0);
  else if (is_truth && code == BIT_NOT_EXPR)
    request.number(equals).number(variable_number(operand)).integer(0);
  else if ((code == EQ_EXPR || code == NE_EXPR) && tree_fits_shwi_p(gimple_assign_rhs2(statement)))
    request.number(code == EQ_EXPR ? equals : differs)
        .number(variable_number(operand))
        .integer(tree_to_shwi(gimple_assign_rhs2(statement)));
  else
    request.number(unknown);
}

// An `Option<description::Test>`: which exit each value of a temporary, or of a switch's index, takes.
void write_test(Request &request, gimple *last, const std::vector<edge> &exits) {
  gcond *test = safe_dyn_cast<gcond *>(last);
  gswitch *choice = safe_dyn_cast<gswitch *>(last);
  if (test && is_temporary(gimple_cond_lhs(test)) && tree_fits_shwi_p(gimple_cond_rhs(test)) && exits.size() == 2 &&
      (gimple_cond_code(test) == EQ_EXPR || gimple_cond_code(test) == NE_EXPR)) {
    const bool first_if_equal = bool(exits[0]->flags & EDGE_TRUE_VALUE) == (gimple_cond_code(test) == EQ_EXPR);
    const int64_t value = tree_to_shwi(gimple_cond_rhs(test));
    request.flag(true).number(variable_number(gimple_cond_lhs(test))).flag(false);
    request.number(1).integer(value).integer(value).number(!first_if_equal).number(first_if_equal);
  } else if (choice) {
    std::map<basic_block, size_t> exit_to;
    for (size_t i = 0; i < exits.size(); i++)
      exit_to[exits[i]->dest] = i;
    const unsigned cases = gimple_switch_num_labels(choice) - 1;
    request.flag(true).number(variable_number(gimple_switch_index(choice)));
    request.flag(cases && TYPE_UNSIGNED(TREE_TYPE(CASE_LOW(gimple_switch_label(choice, 1))))).number(cases);
    for (unsigned i = 1; i <= cases; i++) {
      tree label = gimple_switch_label(choice, i), greatest = CASE_HIGH(label) ? CASE_HIGH(label) : CASE_LOW(label);
      request.integer(TREE_INT_CST_LOW(CASE_LOW(label))).integer(TREE_INT_CST_LOW(greatest));
      request.number(exit_to.at(gimple_switch_label_bb(cfun, choice, i)));
    }
    request.number(exit_to.at(gimple_switch_default_bb(cfun, choice)));
  } else {
    request.flag(false);
  }
}

bool is_computed_jump(edge arc) {
  gimple *last = gsi_stmt(gsi_last_nondebug_bb(arc->src));
  return last && computed_goto_p(last);
}

// Whether a nonlocal goto or `__builtin_longjmp` lands here. `longjmp` does not: it comes out of `setjmp`.
bool is_entered_from_outside(basic_block block) {
  gimple *first = gsi_stmt(gsi_start_nondebug_after_labels_bb(block));
  if (first && (kind_of(first) == returns_twice || gimple_call_internal_p(first, IFN_ABNORMAL_DISPATCHER)))
    return false;
  for (edge arc : block->preds)
    if (arc->flags & EDGE_ABNORMAL && !is_computed_jump(arc))
      return true;
  return false;
}

const char *label_name(basic_block block) {
  for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at))
    if (glabel *label = dyn_cast<glabel *>(gsi_stmt(at)))
      if (tree name = DECL_NAME(gimple_label_label(label)))
        return IDENTIFIER_POINTER(name);
  return "";
}

struct Operands {
  inchash::hash &hash;
  tree *result;
  std::vector<uint64_t> variables;
};

// Notes a variable that is read. Mixes in codes, constants and names, but nothing that depends on a position.
tree visit_operand(tree *operand, int *, void *data) {
  Operands &operands = *static_cast<Operands *>(static_cast<walk_stmt_info *>(data)->info);
  tree node = *operand;
  operands.hash.add_int(TREE_CODE(node));
  if (CONSTANT_CLASS_P(node))
    inchash::add_expr(node, operands.hash);
  else if (DECL_P(node) && DECL_NAME(node) && !DECL_ARTIFICIAL(node))
    operands.hash.add_int(IDENTIFIER_HASH_VALUE(DECL_NAME(node)));
  if (operand != operands.result && is_variable(node))
    operands.variables.push_back(variable_number(node));
  return NULL_TREE;
}

class Writer {
public:
  explicit Writer(Request &request) : request_(request), position_(last_basic_block_for_fn(cfun)) {}

  std::vector<Described> write() {
    tree decl = cfun->decl;
    request_.text(symbol_of(decl)).text(name_of(decl));
    request_.number(author_of(decl)).flag(opt_for_fn(decl, optimize));
    request_.flag(makes_tail_calls_).flag(makes_tail_calls_ && is_result_dispensable(decl));
    write_position(DECL_SOURCE_LOCATION(decl));
    write_position(closing_brace());

    std::vector<Described> blocks;
    basic_block block;
    FOR_BB_BETWEEN(block, ENTRY_BLOCK_PTR_FOR_FN(cfun), EXIT_BLOCK_PTR_FOR_FN(cfun), next_bb) {
      position_[block->index] = blocks.size();
      blocks.push_back(gather(block));
    }
    request_.number(blocks.size());
    for (const Described &described : blocks)
      write_block(described);
    write_operands();
    request_.number(code_.end()).number(files_.size());
    for (const char *file : files_)
      request_.text(file);
    const bool may_lack_definition =
        lang_GNU_C() && DECL_EXTERNAL(decl) && !DECL_UNINLINABLE(decl) && !opt_for_fn(decl, flag_no_inline);
    request_.text(demangled(symbol_of(decl))).flag(may_lack_definition);
    if (may_lack_definition)
      request_.number(estimate_num_insns_fn(decl, &eni_size_weights))
          .number(opt_for_fn(decl, param_max_inline_insns_single));
    return blocks;
  }

private:
  static Described gather(basic_block block) {
    Described described{block, {}, {}};
    for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at))
      if (!is_gimple_debug(gsi_stmt(at)) && !gimple_clobber_p(gsi_stmt(at)))
        described.statements.push_back(gsi_stmt(at));
    for (edge arc : block->succs)
      if (arc->dest != EXIT_BLOCK_PTR_FOR_FN(cfun) && (!(arc->flags & EDGE_ABNORMAL) || is_computed_jump(arc)))
        described.exits.push_back(arc);
    return described;
  }

  void write_position(location_t where) {
    const expanded_location place = expand_location(where);
    const auto known = file_numbers_.emplace(place.file, files_.size());
    if (known.second)
      files_.push_back(place.file);
    request_.number(known.first->second).number(place.file ? place.line : 0).number(place.column);
    request_.location(get_pure_location(where));
  }

  void write_statement(gimple *statement) {
    const Origin origin = origin_of(statement);
    write_position(origin.location);
    request_.number(origin.is_jump ? jump_away : kind_of(statement));
    code_.add_int(gimple_code(statement));
    if (is_a<gassign *>(statement) || is_a<gcond *>(statement))
      code_.add_int(gimple_expr_code(statement));
    const bool has_result = is_gimple_assign(statement) || is_gimple_call(statement);
    Operands operands{code_, has_result ? gimple_op_ptr(statement, 0) : nullptr, {}};
    walk_stmt_info walk{};
    walk.info = &operands;
    // A mark's number depends on the rest of the unit.
    if (!is_mark(statement))
      walk_gimple_op(statement, visit_operand, &walk);
    request_.number(variable_number(has_result ? *operands.result : NULL_TREE)).number(operands.variables.size());
    for (uint64_t variable : operands.variables)
      request_.number(variable);
    write_value(request_, statement);
    request_.number(unsigned(makes_tail_calls_ ? callee_of(statement) : Callee::other));
    request_.number(unsigned(makes_tail_calls_ ? effect_of(statement) : Effect::kept));
  }

  void write_block(const Described &described) {
    basic_block block = described.block;
    gimple *last = described.statements.empty() ? nullptr : described.statements.back();
    request_.number(block->index).flag(is_entered_from_outside(block));
    request_.number(described.statements.size());
    for (gimple *statement : described.statements)
      write_statement(statement);
    // A `break` or a `return` is often no more than a position on an edge.
    const bool jumps = single_succ_p(block) && !(last && stmt_ends_bb_p(last));
    write_position(jumps ? origin_of(single_succ_edge(block)->goto_locus) : UNKNOWN_LOCATION);
    const Origin origin = last ? origin_of(last) : Origin{};
    request_.number(unsigned(origin.branch));
    if (origin.operand && is_a<gcond *>(last)) {
      follow_test(origin.operand, as_a<gcond *>(last));
      tests_.emplace(origin.operand, position_[block->index]);
    }
    write_test(request_, last, described.exits);
    request_.number(described.exits.size());
    for (edge arc : described.exits) {
      request_.number(position_[arc->dest->index]);
      write_choice(arc, last ? gimple_code(last) : GIMPLE_NOP);
    }
  }

  // Those of the decisions that have a test here, and any between them.
  void write_operands() {
    unsigned begin = UINT_MAX, end = 0;
    for (const auto &test : tests_) {
      const unsigned root = operand_numbered(test.first).root;
      begin = std::min(begin, root);
      end = std::max(end, operand_numbered(root).last + 1);
    }
    const auto own = [&](unsigned number) {
      return number < 2 ? number : number < begin || number >= end ? 0 : number - begin + 2;
    };
    request_.number(tests_.empty() ? 0 : end - begin);
    for (unsigned number = begin; number < end; number++) {
      const Operand &operand = operand_numbered(number);
      request_.flag(operand.root == number && !operand.is_joined);
      request_.number(own(operand.next[0])).number(own(operand.next[1]));
      request_.number(own(operand.first)).flag(operand.assumed);
      request_.flag(operand.is_immediate).number(operand.is_marked ? number : 0);
      const auto test = tests_.find(number);
      request_.flag(test != tests_.end());
      if (test == tests_.end())
        continue;
      request_.number(test->second);
      for (location_t token : {operand.anchor, operand.token}) {
        const location_t spelled = linemap_resolve_location(line_table, token, LRK_SPELLING_LOCATION, nullptr);
        write_position(is_in_scope(spelled) ? spelled : UNKNOWN_LOCATION);
      }
      request_.number(unsigned(operand.role)).flag(operand.is_negated).flag(operand.is_anchor_outside);
    }
  }

  void write_choice(edge arc, enum gimple_code last) {
    if (last == GIMPLE_SWITCH)
      request_.number(switch_case).text("");
    else if (arc->flags & EDGE_EH)
      request_.number(last == GIMPLE_RESX ? next : throws);
    else if (last == GIMPLE_COND)
      request_.number(arc->flags & EDGE_TRUE_VALUE ? if_true : if_false);
    else if (last == GIMPLE_EH_DISPATCH)
      request_.number(arc->flags & EDGE_FALLTHRU ? unwinds : caught);
    else if ((last == GIMPLE_GOTO || last == GIMPLE_ASM) && !(arc->flags & EDGE_FALLTHRU))
      request_.number(jump).text(label_name(arc->dest));
    else
      request_.number(next);
  }

  Request &request_;
  const bool makes_tail_calls_ =
      opt_for_fn(cfun->decl, optimize) && opt_for_fn(cfun->decl, flag_optimize_sibling_calls);
  std::vector<unsigned> position_;
  // By the number of each operand that is tested, the position of its block.
  std::map<unsigned, unsigned> tests_;
  std::vector<const char *> files_;
  std::map<const char *, unsigned> file_numbers_;
  inchash::hash code_;
};

} // namespace description

std::vector<Described> describe(Request &request) { return description::Writer(request).write(); }

} // namespace primrose::cover
