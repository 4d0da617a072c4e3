// When optimising, the front ends merge `a && b` into one test, fold constant variables and copy cleanups.
// All of that goes by `optimize`, so it is held at 0 while a covered function is the current one, until the
// functions are instrumented. Outside them it is the user's: attributes and pragmas save it there.
#include "cover_trees.h"

#include <tree-nested.h>

namespace primrose::cover {
namespace level {

void (*gcc_set_current_function)(tree);
const char *(*gcc_check_argument)(const_tree, const_tree, const_tree);
bool (*gcc_post_options)(const char **);
void (*gcc_parse_file)();

constexpr char measure[] = "level";

// The function for which the level is held, and the number of errors before that.
tree held;
int earlier_errors;
// Functions that use `__builtin_constant_p`, which at level 0 would give another answer than the plain build's.
std::set<unsigned> exempt;

void release() {
  if (held) {
    optimize = TREE_OPTIMIZATION(optimization_current_node)->x_optimize;
    flag_no_inline = TREE_OPTIMIZATION(optimization_current_node)->x_flag_no_inline;
    // Some C is valid only once constant variables are folded, such as one in a `case` label.
    if (errorcount > earlier_errors)
      suspect(measure, held);
    held = NULL_TREE;
  }
}

// At level 0 every nested function gets a static chain, and so perhaps a trampoline, which the plain build lacks
// and which the inliner does not expect. So they are moved out of their parent at the user's level.
bool is_being_unnested(tree decl) {
  cgraph_node *node = cgraph_node::get(decl);
  return node && first_nested_function(node) && gimple_body(decl);
}

void hold(tree decl) {
  if (decl && optimize && symtab->state <= CONSTRUCTION && is_in_scope(decl) && !exempt.count(DECL_UID(decl)) &&
      !is_being_unnested(decl) && !is_exempt(measure, decl)) {
    optimize = 0;
    flag_no_inline = true;
    held = decl;
    earlier_errors = errorcount;
  }
}

void set_current_function(tree decl) {
  release();
  gcc_set_current_function(decl);
  hold(decl);
}

void note_call(tree caller, const_tree callee, const_tree argument) {
  if (asks_if_constant(callee) && !TREE_CONSTANT(argument)) {
    exempt.insert(DECL_UID(caller));
    release();
  }
}

// C folds a call as soon as it has checked the arguments.
const char *check_argument(const_tree types, const_tree callee, const_tree argument) {
  if (cfun && asks_if_constant(callee))
    check_hidden_constant(const_cast<tree>(argument));
  if (held)
    note_call(cfun->decl, callee, argument);
  return gcc_check_argument(types, callee, argument);
}

void note_calls_in(tree decl) {
  trees::each_node(DECL_SAVED_TREE(decl), [&](tree node) {
    if (TREE_CODE(node) == CALL_EXPR && CALL_EXPR_FN(node) && call_expr_nargs(node) == 1)
      note_call(decl, get_callee_fndecl(node), CALL_EXPR_ARG(node, 0));
  });
}

// C++ folds when it has the whole body.
void check_body(void *decl, void *) {
  if (held)
    note_calls_in(static_cast<tree>(decl));
}

// Some bodies were never parsed here: those from a precompiled header or a module, and the copies of a constructor.
void parse_file() {
  gcc_parse_file();
  cgraph_node *node;
  FOR_EACH_FUNCTION_WITH_GIMPLE_BODY(node)
    if (opt_for_fn(node->decl, optimize) && is_in_scope(node->decl))
      note_calls_in(node->decl);
}

// Fortran derives its own switches from the level, once.
bool post_options(const char **file) {
  const int level = optimize;
  optimize = 0;
  const bool result = gcc_post_options(file);
  optimize = level;
  return result;
}

} // namespace level

void fix_front_end_level() {
  using namespace level;
  gcc_set_current_function = std::exchange(targetm.set_current_function, set_current_function);
  gcc_check_argument = std::exchange(targetm.calls.invalid_arg_for_unprototyped_fn, check_argument);
  on_event(PLUGIN_PRE_GENERICIZE, check_body);
  on_event(PLUGIN_PASS_EXECUTION, [](void *, void *) { hold(current_function_decl); });
  gcc_parse_file = std::exchange(lang_hooks.parse_file, parse_file);
  if (lang_GNU_Fortran())
    gcc_post_options = std::exchange(lang_hooks.post_options, post_options);
}

} // namespace primrose::cover
