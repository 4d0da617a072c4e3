// The hooks that show the trees of the C and C++ front ends to the files that need them.
#include "cover_awaits.h"
#include "cover_decisions.h"
#include "cover_wrappers.h"

#include <gimplify.h>

namespace primrose::cover {
namespace trees {

int (*gcc_gimplify_expr)(tree *, gimple_seq *, gimple_seq *);

bool is_covered() { return cfun && !(cfun->curr_properties & PROP_gimple_any) && is_in_scope(cfun->decl); }

// The tests that were hidden, which are the source's. The gimplifier may show a choice again, or a copy with its test.
std::set<tree> written;

// By now the front end has folded all that it will, in coroutines and in precompiled headers too.
int gimplify_expr(tree *expression, gimple_seq *before, gimple_seq *after) {
  static unsigned last_function = -1;
  if (cfun && !(cfun->curr_properties & PROP_gimple_any) &&
      std::exchange(last_function, DECL_UID(cfun->decl)) != DECL_UID(cfun->decl)) {
    written.clear();
    if (cfun->coroutine_component && is_covered())
      awaits::restore_operators(DECL_SAVED_TREE(cfun->decl));
    mark_repeats();
  }
  mark_again(*expression);
  reveal_arm(*expression);
  Conditional conditional(*expression);
  const bool is_written =
      is_hidden(TREE_CODE(*expression) == COND_EXPR ? wrapper_outermost(COND_EXPR_COND(*expression)) : *expression);
  reveal(*expression);
  tree node = *expression;
  const tree_code code = TREE_CODE(node);
  if ((code == INIT_EXPR || code == MODIFY_EXPR) && cfun && cfun->coroutine_component && is_covered())
    note_result(node);
  // C hides every test, unless the function would not compile so.
  const auto may_be_folded = [&] {
    return (lang_GNU_CXX() || (cfun && is_exempt(hiding, cfun->decl))) && is_covered();
  };
  if ((code == MIN_EXPR || code == MAX_EXPR || code == ABS_EXPR || code == ABSU_EXPR) && may_be_folded()) {
    *expression = unfolded(node);
  } else if (value_when_set(node) && may_be_folded()) {
    *expression = unfolded_flag(node);
  } else if ((code == PLUS_EXPR || code == MINUS_EXPR || code == BIT_IOR_EXPR || code == BIT_XOR_EXPR) &&
             may_be_folded()) {
    *expression = unfolded_arithmetic(node);
  } else if (code == INIT_EXPR && lang_GNU_CXX() && is_covered()) {
    branch_on_condition(node);
    relocate_default(node);
    locate_element(node);
  } else if (is_short_circuit(node) && is_covered()) {
    join_parts(node);
    if (may_be_folded())
      *expression = unfolded_short_circuit(node);
  } else if (code == COND_EXPR && is_covered()) {
    note_test(node);
    note_conditional(node);
    if (is_written)
      written.insert(COND_EXPR_COND(node));
    if (converts_member_pointer(node))
      mark_added(node);
    if (!written.count(COND_EXPR_COND(node))) {
      note_classification(node);
      note_arithmetic(node);
    }
    join_parts(COND_EXPR_COND(node));
    if (lang_GNU_CXX()) {
      mark_null_check(node);
      note_ordering(node);
    }
    conditional.note(node, before);
  } else if ((flag_openmp || flag_openmp_simd) && STATEMENT_CLASS_P(node) && is_covered()) {
    origins::note_iterators(node);
  }
  return *expression == node ? gcc_gimplify_expr(expression, before, after) : GS_OK;
}

} // namespace trees

void watch_front_end() {
  using namespace trees;
  if (lang_GNU_Fortran())
    return;
  gcc_gimplify_expr = std::exchange(lang_hooks.gimplify_expr, gimplify_expr);
  on_event(PLUGIN_PRE_GENERICIZE, relocate_initialisers);
  hide_tests();
  watch_parser();
  on_event(PLUGIN_FINISH_PARSE_FUNCTION, note_template);
}

} // namespace primrose::cover
