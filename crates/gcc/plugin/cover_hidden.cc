// GCC cannot fold a `?:` away without seeing its test. So wherever a front end shows one that it has yet to fold, the
// test goes into a wrapper that folding does not look into, until the function is gimplified.
#include "cover_wrappers.h"

PRIMROSE_WEAK tree default_conversion(tree);
PRIMROSE_WEAK void clear_fold_cache();
PRIMROSE_WEAK tree coro_get_actor_function(tree);

namespace primrose::cover {
namespace trees {

constexpr char hiding[] = "hiding";

tree (*gcc_promoted_type)(const_tree);
tree (*gcc_convert_to_type)(tree, tree);

bool can_hide() { return cfun && is_in_scope(cfun->decl) && !is_exempt(hiding, cfun->decl); }

bool is_scalar(const_tree type) {
  return type && (INTEGRAL_TYPE_P(type) || POINTER_TYPE_P(type) || TYPE_MAIN_VARIANT(type) == float_type_node ||
                  TYPE_MAIN_VARIANT(type) == double_type_node);
}

// The places of the conditionals that were hidden too late.
std::set<location_t> negatable;

bool may_be_negated(tree wrapper) { return negatable.count(caret_of(wrapper)); }

// C++ gives each name and constant a node for its location, which folding removes.
bool has_written_order(tree choice) {
  if (find_node(choice, [](tree node) { return location_wrapper_p(node); }))
    return true;
  tree then = COND_EXPR_THEN(choice), otherwise = COND_EXPR_ELSE(choice);
  return then && otherwise && EXPR_HAS_LOCATION(then) && EXPR_HAS_LOCATION(otherwise) &&
         linemap_compare_locations(line_table, caret_of(then), caret_of(otherwise)) > 0;
}

void hide_test(tree choice) {
  tree test = COND_EXPR_COND(choice);
  if (!TREE_TYPE(choice) || VOID_TYPE_P(TREE_TYPE(choice)) || is_hidden(test) ||
      !is_conditional(EXPR_LOCATION(choice)) || is_constant_test(test))
    return;
  if (!has_written_order(choice))
    negatable.insert(caret_of(choice));
  COND_EXPR_COND(choice) = hidden(test, EXPR_LOCATION(choice), TREE_TYPE(test));
  hide_comparisons(choice);
}

void reveal_test(tree choice) {
  if (!is_hidden(wrapper_outermost(COND_EXPR_COND(choice))))
    return;
  for (tree test; is_hidden(test = wrapper_outermost(COND_EXPR_COND(choice)));)
    COND_EXPR_COND(choice) = TREE_OPERAND(test, 0);
  tree then = COND_EXPR_THEN(choice), otherwise = COND_EXPR_ELSE(choice);
  if (!then || !otherwise || !is_operator(EXPR_LOCATION(choice)))
    return;
  // Where folding only swaps the arms, gcov has its branches in that order.
  tree folded = fold(choice);
  if (TREE_CODE(folded) == COND_EXPR && COND_EXPR_THEN(folded) == otherwise && COND_EXPR_ELSE(folded) == then)
    for (int i = 0; i < 3; i++)
      TREE_OPERAND(choice, i) = TREE_OPERAND(folded, i);
}

void reveal(tree &node) {
  reveal_arm(node);
  // All that is left of `test ? 1 : 0` or `test ? y : y` is the wrapper.
  if (is_hidden(node)) {
    tree type = TREE_TYPE(node);
    node = build3_loc(EXPR_LOCATION(node), COND_EXPR, type, node, build_one_cst(type), build_zero_cst(type));
  }
  if (TREE_CODE(node) == COND_EXPR)
    reveal_test(node);
}

// The plain compiler may read a precompiled header or a module, and would warn of the annotations.
void reveal_stored_body(void *data, void *) {
  tree decl = static_cast<tree>(data);
  auto visit = [](tree *node, int *, void *) -> tree { return reveal(*node), NULL_TREE; };
  if ((pch_file || flag_modules) && TREE_CODE(decl) == FUNCTION_DECL && !declared::in_template())
    walk_tree(&DECL_SAVED_TREE(decl), visit, nullptr, nullptr);
}

// C++ has folded nothing but the initialisers of variables when it has the whole body.
void hide_tests_in_body(void *decl, void *) {
  if (!can_hide())
    return;
  std::vector<tree> choices;
  auto visit = [](tree *node, int *descend, void *found) -> tree {
    const tree_code code = TREE_CODE(*node);
    tree callee = code == CALL_EXPR && CALL_EXPR_FN(*node) ? get_callee_fndecl(*node) : NULL_TREE;
    // OpenMP matches the form of an atomic update.
    if ((code >= OMP_ATOMIC && code <= OMP_ATOMIC_CAPTURE_NEW) || asks_if_constant(callee) || asks_for_size(callee))
      *descend = false;
    else if (code == COND_EXPR)
      static_cast<std::vector<tree> *>(found)->push_back(*node);
    return NULL_TREE;
  };
  walk_tree_without_duplicates(&DECL_SAVED_TREE(static_cast<tree>(decl)), visit, &choices);
  // A coroutine's body has already moved to another function.
  if (tree actor = DECL_COROUTINE_P(cfun->decl) ? coro_get_actor_function(cfun->decl) : NULL_TREE)
    walk_tree_without_duplicates(&DECL_SAVED_TREE(actor), visit, &choices);
  if (choices.empty())
    return;
  // The inner ones go first, since they may be all that keeps an outer test from being constant.
  clear_fold_cache();
  std::for_each(choices.rbegin(), choices.rend(), hide_test);
  clear_fold_cache();
}

// C shows an operand only to convert it. So each is promoted to a type that no program has, and then as usual.
bool is_promoting;

tree promoted_type(const_tree type) {
  const bool is_wanted = !is_promoting && (is_promoting_test(type) || (is_scalar(type) && has_hidden_tests()));
  return is_wanted ? sbitsizetype : gcc_promoted_type(type);
}

tree convert_to_type(tree type, tree operand) {
  const bool is_choice = TREE_CODE(operand) == COND_EXPR && find_node(COND_EXPR_COND(operand), is_hidden);
  if (is_choice)
    hide_comparisons(operand);
  if (tree converted = is_choice && type != sbitsizetype ? converted_choice(type, operand) : NULL_TREE)
    return converted;
  if (type != sbitsizetype)
    return gcc_convert_to_type(type, operand);
  is_promoting = true;
  tree promoted = hidden_if_test(default_conversion(operand));
  is_promoting = false;
  return promoted;
}

} // namespace trees

void check_hidden_constant(tree argument) {
  using namespace trees;
  if (find_node(argument, is_hidden)) {
    suspect(hiding, cfun->decl);
    error("covering a conditional could change whether this is a constant");
  }
}

void hide_tests() {
  using namespace trees;
  on_event(PLUGIN_FINISH_PARSE_FUNCTION, reveal_stored_body);
  if (lang_GNU_CXX())
    return on_event(PLUGIN_PRE_GENERICIZE, hide_tests_in_body);
  gcc_promoted_type = std::exchange(targetm.promoted_type, promoted_type);
  gcc_convert_to_type = std::exchange(targetm.convert_to_type, convert_to_type);
}

} // namespace primrose::cover
