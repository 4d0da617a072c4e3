// Just after gimplification a function still has its clean-ups apart, and none of the branches that lowering adds.
// Each statement's origin is noted then, under its uid, which copies of the statement inherit.
#include "cover_origin.h"

#include "cover_decisions.h"
#include "cover_wrappers.h"

#include <gimple-walk.h>

namespace primrose::cover {
namespace origins {

// By uid. Statements that are made later have uid 0.
std::vector<Origin> noted(1);
// Where each coroutine's body ends, which GCC 12 does not record as the end of its function.
std::map<unsigned, location_t> closing_braces;

const char *callee_name(gimple *statement) {
  return is_gimple_call(statement) ? name_of(gimple_call_fndecl(statement)) : "";
}

// Whether it reports that a check of GCC's own has failed.
bool reports_failure(gimple *statement) {
  return starts_with_any(callee_name(statement),
                         {"__cxa_bad_", "__cxa_throw_bad_array", "__builtin___ubsan_handle_", "__ubsan_handle_",
                          "_gfortran_runtime_error", "_gfortran_runtime_warning", "_gfortran_os_error"});
}

// GCC may give this call the location of another variable's.
bool registers_destructor(gimple *statement) {
  if (!starts_with_any(callee_name(statement), {"__cxa_atexit", "__cxa_thread_atexit"}) ||
      gimple_call_num_args(statement) != 3)
    return false;
  tree module = gimple_call_arg(statement, 2);
  return TREE_CODE(module) == ADDR_EXPR && DECL_P(TREE_OPERAND(module, 0)) && DECL_ARTIFICIAL(TREE_OPERAND(module, 0));
}

// The OpenMP clauses that have an `iterator`, and the variables of those. GCC's loops and checks for them are there.
std::set<location_t> iterators;

bool is_of_iterator(gimple *statement) { return iterators.count(caret_of(statement)); }

void note_iterator(tree clause) {
  tree list = omp_clause_num_ops[OMP_CLAUSE_CODE(clause)] ? OMP_CLAUSE_OPERAND(clause, 0) : NULL_TREE;
  if (!list || TREE_CODE(list) != TREE_LIST || !TREE_PURPOSE(list) || TREE_CODE(TREE_PURPOSE(list)) != TREE_VEC ||
      LOCATION_COLUMN(OMP_CLAUSE_LOCATION(clause)) == 0)
    return;
  iterators.insert(get_pure_location(OMP_CLAUSE_LOCATION(clause)));
  for (tree range = TREE_PURPOSE(list); range; range = TREE_CHAIN(range)) {
    const location_t variable = get_pure_location(DECL_SOURCE_LOCATION(TREE_VEC_ELT(range, 0)));
    iterators.insert(variable);
    // C puts a `?:` that is a bound at the variable too, where it could not be told from GCC's tests.
    trees::each_node(range, [&](tree node) {
      if (TREE_CODE(node) == COND_EXPR && caret_of(node) == variable)
        SET_EXPR_LOCATION(node, EXPR_LOCATION(trees::wrapper_outermost(COND_EXPR_COND(node))));
    });
  }
}

// Before it is gimplified, which drops some clauses.
void note_iterators(tree directive) {
  for (int i = 0; i < TREE_OPERAND_LENGTH(directive); i++)
    for (tree clause = TREE_OPERAND(directive, i); clause && TREE_CODE(clause) == OMP_CLAUSE;
         clause = OMP_CLAUSE_CHAIN(clause))
      note_iterator(clause);
}

bool has_failure(basic_block block) {
  gimple *last = gsi_stmt(gsi_last_nondebug_bb(block));
  return last && (reports_failure(last) || (gimple_call_builtin_p(last, BUILT_IN_TRAP) && is_of_iterator(last)));
}

// `= default`, or implicit. Only the initialisers of members in it are the user's.
bool is_defaulted(tree decl) { return lang_GNU_CXX() && DECL_LANG_SPECIFIC(decl) && DECL_DEFAULTED_FN(decl); }

bool is_same_place(location_t one, location_t other) {
  return get_pure_location(one) == get_pure_location(other) && LOCATION_COLUMN(one) != 0;
}

// What a temporary was computed from, where that is one of GCC's own variables.
enum Source { users, guard, counter, member_pointer, resume_index };

// What controls a Fortran `do concurrent` has the location of the last statement of its body.
class ConcurrentLoops {
public:
  // Takes a function's statements in order.
  void correct(gimple *statement, Origin &origin) {
    const location_t where = caret_of(statement);
    const auto loop = loops_.find(where);
    tree result = is_gimple_assign(statement) ? gimple_assign_lhs(statement) : NULL_TREE;
    const bool is_mask = loop != loops_.end() && where == masked_;
    if (gcond *test = dyn_cast<gcond *>(statement)) {
      if (is_annotated_ || is_mask)
        origin = {take_back(where), Branch::source, false};
      if (is_annotated_)
        loops_[where] = gimple_cond_true_label(test);
      else if (is_mask)
        masked_ = UNKNOWN_LOCATION;
    } else if (result && VAR_P(result) && startswith(name_of(result), "mi.") &&
               integer_zerop(gimple_assign_rhs1(statement))) {
      masked_ = where;
    } else if (loop != loops_.end()) {
      if (is_a<glabel *>(statement) && gimple_label_label(as_a<glabel *>(statement)) == loop->second)
        loop->second = NULL_TREE;
      const bool steps = result && is_temporary(result) && result == gimple_assign_rhs1(statement);
      if (!loop->second || steps || is_a<glabel *>(statement))
        origin.location = UNKNOWN_LOCATION;
    }
    is_annotated_ = gimple_call_internal_p(statement, IFN_ANNOTATE);
  }

private:
  // Makes the last statements at `where` GCC's own, and gives the location before them.
  location_t take_back(location_t where) const {
    for (size_t uid = noted.size(); uid-- > first_uid_; noted[uid].location = UNKNOWN_LOCATION)
      if (noted[uid].location != UNKNOWN_LOCATION && !is_same_place(noted[uid].location, where))
        return noted[uid].location;
    return DECL_SOURCE_LOCATION(cfun->decl);
  }

  const size_t first_uid_ = noted.size();
  // By its location, the label after each loop, until that is passed.
  std::map<location_t, tree> loops_;
  // Where the index of a mask was last set to zero, until the mask is tested.
  location_t masked_ = UNKNOWN_LOCATION;
  // The last statement says that iterations are independent.
  bool is_annotated_ = false;
};

// A Fortran run-time check has the location of the expression that it checks, which the code around it does not. In a
// `forall` or a `where`, that is on another line.
class RunTimeChecks {
public:
  // Takes a function's statements in order, once each is noted.
  void correct(gimple *statement) {
    statements_.push_back(statement);
    tree result = is_gimple_assign(statement) ? gimple_assign_lhs(statement) : NULL_TREE;
    if (result && VAR_P(result) && starts_with_any(name_of(result), {"is_recursive.", "print_warning."}))
      noted[gimple_uid(statement)].location = UNKNOWN_LOCATION;
    if (reports_failure(statement))
      disown_check(gimple_location(statement));
  }

private:
  // Makes the test at `where` GCC's own, with what follows it and the temporaries that it reads.
  void disown_check(location_t where) const {
    const auto end = statements_.rend();
    const auto is_test = [](gimple *own) { return is_a<gcond *>(own); };
    const auto is_there = [&](gimple *own) { return is_same_place(gimple_location(own), where); };
    const auto is_read = [&](gimple *own) {
      return is_gimple_assign(own) && is_temporary(gimple_assign_lhs(own)) && is_there(own);
    };
    auto test = std::find_if(statements_.rbegin(), end, is_test);
    // Of a check with two tests, as of a substring, only the first is there.
    if (test != end && !is_there(*test))
      test = std::find_if(test + 1, end, is_test);
    if (test == end || !is_there(*test))
      return;
    std::for_each(statements_.rbegin(), std::find_if_not(test + 1, end, is_read), [](gimple *own) {
      noted[gimple_uid(own)] = {UNKNOWN_LOCATION, is_a<gcond *>(own) ? Branch::added : Branch::source, false};
    });
  }

  std::vector<gimple *> statements_;
};

class Walker {
public:
  void note(gimple_seq body) {
    each(body, false, [this](gimple *statement, bool) { survey(statement); });
    each(body, false, [this](gimple *statement, bool is_cleanup) { note(statement, is_cleanup); });
  }

private:
  template <typename Visit> static void each(gimple_seq body, bool is_cleanup, const Visit &visit) {
    for (gimple_stmt_iterator at = gsi_start(body); !gsi_end_p(at); gsi_next(&at)) {
      gimple *statement = gsi_stmt(at);
      visit(statement, is_cleanup);
      if (gbind *scope = dyn_cast<gbind *>(statement)) {
        each(gimple_bind_body(scope), is_cleanup, visit);
      } else if (gtry *attempt = dyn_cast<gtry *>(statement)) {
        gimple_seq cleanup = gimple_try_cleanup(attempt);
        each(gimple_try_eval(attempt), is_cleanup, visit);
        each(cleanup, is_cleanup || !cleanup || !is_a<gcatch *>(gimple_seq_first_stmt(cleanup)), visit);
      } else if (gcatch *handler = dyn_cast<gcatch *>(statement)) {
        each(gimple_catch_handler(handler), is_cleanup, visit);
      } else if (geh_filter *filter = dyn_cast<geh_filter *>(statement)) {
        each(gimple_eh_filter_failure(filter), true, visit);
      } else if (geh_else *choice = dyn_cast<geh_else *>(statement)) {
        each(gimple_eh_else_n_body(choice), true, visit);
        each(gimple_eh_else_e_body(choice), true, visit);
      } else if (gtransaction *transaction = dyn_cast<gtransaction *>(statement)) {
        each(gimple_transaction_body(transaction), is_cleanup, visit);
      } else if (is_gimple_omp(statement) && gimple_has_substatements(statement)) {
        if (is_a<gomp_for *>(statement))
          each(gimple_omp_for_pre_body(statement), is_cleanup, visit);
        each(gimple_omp_body(statement), is_cleanup, visit);
      }
    }
  }

  // A loop over an array tests its counter before it steps it.
  void survey(gimple *statement) {
    if (gcall *call = dyn_cast<gcall *>(statement)) {
      tree callee = gimple_call_fndecl(call);
      if (callee && DECL_IS_OPERATOR_NEW_P(callee) && gimple_call_from_new_or_delete(call))
        allocations_.insert(caret_of(call));
    } else if (is_gimple_assign(statement) && gimple_num_ops(statement) == 3) {
      tree stepped = gimple_assign_lhs(statement);
      if (stepped == gimple_assign_rhs1(statement) && VAR_P(stepped) && is_temporary(stepped) && !DECL_NAME(stepped))
        sources_[stepped] = counter;
    }
  }

  Source source_of(tree operand) const {
    const auto known = sources_.find(operand);
    if (known != sources_.end())
      return known->second;
    if (is_resume_index(operand))
      return resume_index;
    if (TREE_CODE(operand) == ADDR_EXPR || TREE_CODE(operand) == MEM_REF)
      return source_of(TREE_OPERAND(operand, 0)) == guard ? guard : users;
    tree decl = TREE_CODE(operand) == COMPONENT_REF ? TREE_OPERAND(operand, 1) : operand;
    const char *name = DECL_P(decl) ? name_of(decl) : "";
    if (!strcmp(name, "__pfn") || !strcmp(name, "__delta"))
      return member_pointer;
    if (!strcmp(name, "_Coro_promise"))
      return users;
    // A coroutine keeps the pointer that steps through an array in its frame, under a name made of digits.
    if (cfun->coroutine_component && startswith(name, "_D") && ISDIGIT(name[2]) && POINTER_TYPE_P(TREE_TYPE(decl)))
      return guard;
    const bool is_parameter = TREE_CODE(decl) == PARM_DECL && DECL_ARTIFICIAL(decl) && startswith(name, "__in_chrg");
    const bool selects_globals = TREE_CODE(decl) == PARM_DECL && is_initialiser_of_globals(cfun->decl);
    return is_parameter || selects_globals || starts_with_any(name, {"_ZGV", "__tls_guard", "_Coro_"}) ? guard : users;
  }

  Source source_of_result(gimple *statement) const {
    if (is_gimple_assign(statement)) {
      const Source source = source_of(gimple_assign_rhs1(statement));
      // One bit says whether a member function is virtual, and whether a coroutine is being destroyed.
      if ((source == member_pointer || source == resume_index) && gimple_assign_rhs_code(statement) == BIT_AND_EXPR &&
          CONSTANT_CLASS_P(gimple_assign_rhs2(statement)))
        return guard;
      return source == counter ? users : source;
    }
    const char *callee = callee_name(statement);
    const bool awaits =
        cfun->coroutine_component && (!strcmp(callee, "await_ready") || !strcmp(callee, "await_suspend"));
    const bool reads_guard = starts_with_any(callee, {"__atomic_load", "__cxa_guard_acquire"}) &&
                             gimple_call_num_args(statement) > 0 && source_of(gimple_call_arg(statement, 0)) == guard;
    // `*=` on an atomic variable tries again until it succeeds.
    tree expected = startswith(callee, "__atomic_compare_exchange_") ? gimple_call_arg(statement, 1) : NULL_TREE;
    const bool retries = expected && TREE_CODE(expected) == ADDR_EXPR && is_temporary(TREE_OPERAND(expected, 0));
    return awaits || reads_guard || retries || gimple_call_internal_p(statement, IFN_CO_YIELD) ? guard : users;
  }

  Branch branch_of(gimple *statement) const {
    if (is_of_iterator(statement))
      return Branch::added;
    if (lang_GNU_Fortran())
      return Branch::unknown;
    if (gswitch *choice = dyn_cast<gswitch *>(statement)) {
      const Source source = source_of(gimple_switch_index(choice));
      return source == resume_index ? Branch::dispatch : source == guard ? Branch::added : Branch::source;
    }
    gcond *test = as_a<gcond *>(statement);
    for (tree operand : {gimple_cond_lhs(test), gimple_cond_rhs(test)})
      if (source_of(operand) == guard || source_of(operand) == counter)
        return Branch::added;
    tree bound = gimple_cond_rhs(test);
    if (TREE_CODE(bound) == INTEGER_CST && POINTER_TYPE_P(TREE_TYPE(bound)) && is_temporary(gimple_cond_lhs(test)) &&
        allocations_.count(caret_of(test)) && LOCATION_COLUMN(gimple_location(test)) != 0)
      return Branch::skips;
    // `new[]` checks its size, in a type that the source cannot name.
    if (TREE_CODE(bound) == INTEGER_CST && TREE_TYPE(bound) == sizetype &&
        tree_floor_log2(bound) >= TYPE_PRECISION(sizetype) / 2 - 1)
      return Branch::added;
    return is_front_ends_test(test) ? Branch::added : Branch::source;
  }

  void note(gimple *statement, bool is_cleanup) {
    const location_t location = settle_location(statement);
    const bool is_initialiser = location != gimple_location(statement);
    Origin origin{is_initialiser ? counted_location(location) : origin_of(location), Branch::source, false};
    if (is_a<gcond *>(statement) || is_a<gswitch *>(statement))
      origin.branch =
          is_cleanup || (is_defaulted(cfun->decl) && !is_initialiser) ? Branch::added : branch_of(statement);
    else if (tree result = gimple_get_lhs(statement))
      if (is_temporary(result) && !sources_.count(result) && source_of_result(statement) != users)
        sources_[result] = source_of_result(statement);
    if (lang_GNU_Fortran())
      concurrent_loops_.correct(statement, origin);
    if (is_cleanup || registers_destructor(statement))
      origin.location = UNKNOWN_LOCATION;
    origin.operand = is_a<gcond *>(statement) ? gimple_uid(statement) : 0;
    gimple_set_uid(statement, noted.size());
    noted.push_back(origin);
    if (lang_GNU_Fortran())
      checks_.correct(statement);
  }

  std::map<tree, Source> sources_;
  std::set<location_t> allocations_;
  ConcurrentLoops concurrent_loops_;
  RunTimeChecks checks_;
};

unsigned note_function(function *fn) {
  if (!is_in_scope(fn->decl))
    return 0;
  if (fn->coroutine_component)
    closing_braces[DECL_UID(fn->decl)] = gimple_location(gimple_seq_first_stmt(gimple_body(fn->decl)));
  number_tests(fn->decl);
  Walker().note(gimple_body(fn->decl));
  return 0;
}

// The branches that lowering makes: after a clean-up that several jumps share, and for OpenMP.
Branch lowered_branch(gimple *statement) {
  if (!is_a<gcond *>(statement) && !is_a<gswitch *>(statement))
    return Branch::source;
  tree tested = is_a<gcond *>(statement) ? gimple_cond_lhs(statement) : gimple_switch_index(as_a<gswitch *>(statement));
  if (DECL_P(tested) && startswith(name_of(tested), "finally_tmp"))
    return Branch::flag;
  gimple_stmt_iterator last_call = gsi_for_stmt(statement);
  while (!gsi_end_p(last_call) && !is_gimple_call(gsi_stmt(last_call)))
    gsi_prev(&last_call);
  gimple *call = gsi_stmt(last_call);
  // An atomic update tries again until it succeeds.
  if (call && gimple_uid(call) == 0 &&
      (gimple_call_internal_p(call, IFN_ATOMIC_COMPARE_EXCHANGE) ||
       startswith(callee_name(call), "__sync_val_compare_and_swap")))
    return Branch::added;
  // `lastprivate` asks whether the counter has reached the loop's end.
  gcond *test = dyn_cast<gcond *>(statement);
  if (test && !call && gimple_cond_code(test) == EQ_EXPR && !gimple_has_location(test))
    return Branch::added;
  const bool is_single = call && startswith(callee_name(call), "__builtin_GOMP_single_");
  return is_single || is_a<gswitch *>(statement) ? Branch::shared : Branch::skips;
}

} // namespace origins

bool is_temporary(tree operand) {
  if (TREE_CODE(operand) == SSA_NAME || is_awaited_condition(operand))
    return true;
  return VAR_P(operand) && DECL_ARTIFICIAL(operand) && DECL_IGNORED_P(operand) && !is_global_var(operand) &&
         (!DECL_NAME(operand) || strchr(name_of(operand), '.'));
}

bool is_awaited_condition(tree operand) {
  tree decl = TREE_CODE(operand) == COMPONENT_REF ? TREE_OPERAND(operand, 1) : operand;
  return cfun->coroutine_component && DECL_P(decl) && startswith(name_of(decl), "__ifcd");
}

bool is_resume_index(tree operand) {
  return cfun->coroutine_component && TREE_CODE(operand) == COMPONENT_REF &&
         !strcmp(name_of(TREE_OPERAND(operand, 1)), "_Coro_resume_index");
}

location_t closing_brace() {
  const auto known = origins::closing_braces.find(DECL_UID(cfun->decl));
  const bool is_other = known != origins::closing_braces.end() &&
                        !origins::is_same_place(known->second, DECL_SOURCE_LOCATION(cfun->decl));
  return is_other ? known->second : cfun->function_end_locus;
}

location_t origin_of(location_t where) {
  using namespace origins;
  tree decl = cfun->decl;
  if (LOCATION_LOCUS(where) <= BUILTINS_LOCATION || is_defaulted(decl) || is_added(where))
    return UNKNOWN_LOCATION;
  // What GCC does for a function as a whole is at its closing brace, or at its name.
  const bool is_made_around = cfun->coroutine_component || is_initialiser_of_globals(decl);
  if (is_same_place(where, DECL_SOURCE_LOCATION(decl)))
    return is_made_around ? UNKNOWN_LOCATION : where;
  if (is_same_place(where, closing_brace()))
    return UNKNOWN_LOCATION;
  return is_initialiser_of_globals(decl) && !is_in_scope(where) ? UNKNOWN_LOCATION : counted_location(where);
}

Origin origin_of(gimple *statement) {
  using namespace origins;
  const unsigned uid = gimple_uid(statement);
  Origin origin = uid != 0 && uid < noted.size()
                      ? noted[uid]
                      : Origin{origin_of(gimple_location(statement)), lowered_branch(statement), false};
  basic_block block = gimple_bb(statement);
  if (has_failure(block) || is_a<gresx *>(statement))
    origin.location = UNKNOWN_LOCATION;
  for (unsigned i = 0; is_a<gcond *>(statement) && i < EDGE_COUNT(block->succs); i++) {
    basic_block arm = EDGE_SUCC(block, i)->dest;
    gimple *first = gsi_stmt(gsi_start_nondebug_after_labels_bb(arm));
    const bool orders =
        first && stores_ordering(first) && is_same_place(gimple_location(first), gimple_location(statement));
    if (has_failure(arm) || orders)
      origin.branch = Branch::added;
  }
  if (uid == 0 && is_gimple_assign(statement)) {
    // The flag that says where to go after a clean-up; or a copy, of the result of a call that can throw or of an
    // annotated test.
    tree value = gimple_assign_single_p(statement) ? gimple_assign_rhs1(statement) : NULL_TREE;
    tree result = gimple_assign_lhs(statement);
    origin.is_jump = DECL_P(result) && startswith(name_of(result), "finally_tmp");
    if (value && (VAR_P(value) || lang_GNU_Fortran()) && is_temporary(value) && is_temporary(result))
      origin.location = UNKNOWN_LOCATION;
  }
  return origin;
}

void note_origins() {
  insert_pass(new GimplePass("*primrose_origins", origins::note_function), PASS_POS_INSERT_BEFORE, "omplower");
}

} // namespace primrose::cover
