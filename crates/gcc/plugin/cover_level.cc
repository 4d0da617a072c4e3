// When optimising, the front ends merge `a && b` into one test, fold constant variables and copy cleanups.
// All of that goes by `optimize`, so it is held at 0 while a covered function is the current one, until the
// functions are instrumented. Outside them it is the user's: attributes and pragmas save it there.
#include "cover.h"
#include "hooks.h"

#include <tree-nested.h>

namespace primrose {
namespace cover {
namespace level {

void (*gcc_set_current_function)(tree);
const char *(*gcc_check_argument)(const_tree, const_tree, const_tree);
bool (*gcc_post_options)(const char **);
void (*gcc_parse_file)();

bool held;
// Functions that use `__builtin_constant_p`, which at level 0 would give another answer than the plain build's.
std::set<unsigned> exempt;

void release() {
  if (held) {
    optimize = TREE_OPTIMIZATION(optimization_current_node)->x_optimize;
    flag_no_inline = TREE_OPTIMIZATION(optimization_current_node)->x_flag_no_inline;
    held = false;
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
      !is_being_unnested(decl)) {
    optimize = 0;
    flag_no_inline = true;
    held = true;
  }
}

void set_current_function(tree decl) {
  release();
  gcc_set_current_function(decl);
  hold(decl);
}

void note_call(const_tree callee, const_tree argument) {
  if (held && callee && fndecl_built_in_p(callee, BUILT_IN_CONSTANT_P) && !TREE_CONSTANT(argument)) {
    exempt.insert(DECL_UID(cfun->decl));
    release();
  }
}

// C folds a call as soon as it has checked the arguments.
const char *check_argument(const_tree types, const_tree callee, const_tree argument) {
  note_call(callee, argument);
  return gcc_check_argument(types, callee, argument);
}

// C++ folds when it has the whole body.
void check_body(void *decl, void *) {
  auto visit = [](tree *node, int *, void *) -> tree {
    if (TREE_CODE(*node) == CALL_EXPR && CALL_EXPR_FN(*node) && call_expr_nargs(*node) == 1)
      note_call(get_callee_fndecl(*node), CALL_EXPR_ARG(*node, 0));
    return NULL_TREE;
  };
  if (held)
    walk_tree_without_duplicates(&DECL_SAVED_TREE(static_cast<tree>(decl)), visit, nullptr);
}

// Static functions that nothing calls are lowered only at level 0. They are kept just long enough to be counted.
std::vector<cgraph_node *> unneeded;

void parse_file() {
  gcc_parse_file();
  cgraph_node *node;
  FOR_EACH_FUNCTION_WITH_GIMPLE_BODY(node) {
    tree decl = node->decl;
    if (!node->force_output && !TREE_PUBLIC(decl) && !DECL_EXTERNAL(decl) && !DECL_DECLARED_INLINE_P(decl) &&
        !DECL_DISREGARD_INLINE_LIMITS(decl) && !decl_function_context(decl) && is_in_scope(decl)) {
      node->force_output = true;
      unneeded.push_back(node);
    }
  }
}

void let_go_of_unneeded(void *, void *) {
  for (cgraph_node *node : unneeded)
    node->force_output = false;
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
  gcc_set_current_function = targetm.set_current_function;
  targetm.set_current_function = set_current_function;
  gcc_check_argument = targetm.calls.invalid_arg_for_unprototyped_fn;
  targetm.calls.invalid_arg_for_unprototyped_fn = check_argument;
  on_event(PLUGIN_PRE_GENERICIZE, check_body);
  on_event(PLUGIN_PASS_EXECUTION, [](void *, void *) { hold(current_function_decl); });
  gcc_parse_file = lang_hooks.parse_file;
  lang_hooks.parse_file = parse_file;
  on_event(PLUGIN_ALL_IPA_PASSES_START, let_go_of_unneeded);
  if (lang_GNU_Fortran()) {
    gcc_post_options = lang_hooks.post_options;
    lang_hooks.post_options = post_options;
  }
}

} // namespace cover
} // namespace primrose
