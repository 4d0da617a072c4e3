// GCC cannot fold a `?:` away without seeing its test. So wherever a front end shows one that it has yet to fold, the
// test goes into a wrapper that folding does not look into, until the function is gimplified.
#include "cover_trees.h"

PRIMROSE_WEAK tree c_fully_fold(tree, bool, bool *, bool);
PRIMROSE_WEAK tree default_conversion(tree);
PRIMROSE_WEAK void clear_fold_cache();
PRIMROSE_WEAK tree convert(tree, tree);

namespace primrose::cover {
namespace trees {

constexpr char hiding[] = "hiding";

tree (*gcc_promoted_type)(const_tree);
tree (*gcc_convert_to_type)(tree, tree);

bool can_hide() { return cfun && is_in_scope(cfun->decl) && !is_exempt(hiding, cfun->decl); }

// The wrapper is a loop's annotation, with a count that no pragma gives.
bool is_hidden(tree test) { return TREE_CODE(test) == ANNOTATE_EXPR && integer_minus_onep(TREE_OPERAND(test, 2)); }

bool is_scalar(const_tree type) {
  return type && (INTEGRAL_TYPE_P(type) || POINTER_TYPE_P(type) || TYPE_MAIN_VARIANT(type) == float_type_node ||
                  TYPE_MAIN_VARIANT(type) == double_type_node);
}

void hide_test(tree choice) {
  if (TREE_CODE(choice) != COND_EXPR || !is_scalar(TREE_TYPE(choice)) || is_hidden(COND_EXPR_COND(choice)) ||
      !is_conditional(EXPR_LOCATION(choice)))
    return;
  // A test that is constant, if only in a static initialiser, must still be folded.
  tree test = COND_EXPR_COND(choice), folded = c_fully_fold(test, false, nullptr, false);
  if (TREE_CONSTANT(c_fully_fold(folded, true, nullptr, false)))
    return;
  // C++ goes on to fold every part of a body, and C only the parts of the nodes that it knows.
  COND_EXPR_COND(choice) =
      build3_loc(EXPR_LOCATION(choice), ANNOTATE_EXPR, TREE_TYPE(test), lang_GNU_CXX() ? test : folded,
                 build_int_cst(integer_type_node, annot_expr_no_vector_kind), integer_minus_one_node);
}

void reveal_test(tree choice) {
  if (!is_hidden(COND_EXPR_COND(choice)))
    return;
  while (is_hidden(COND_EXPR_COND(choice)))
    COND_EXPR_COND(choice) = TREE_OPERAND(COND_EXPR_COND(choice), 0);
  tree then = COND_EXPR_THEN(choice), otherwise = COND_EXPR_ELSE(choice);
  if (!is_scalar(TREE_TYPE(choice)))
    return;
  // Where folding only swaps the arms, gcov has its branches in that order.
  tree folded = fold(choice);
  if (TREE_CODE(folded) == COND_EXPR && COND_EXPR_THEN(folded) == otherwise && COND_EXPR_ELSE(folded) == then)
    for (int i = 0; i < 3; i++)
      TREE_OPERAND(choice, i) = TREE_OPERAND(folded, i);
}

void reveal(tree &node) {
  // All that is left of `test ? 1 : 0` is the wrapper.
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
    if ((code >= OMP_ATOMIC && code <= OMP_ATOMIC_CAPTURE_NEW) || asks_if_constant(callee))
      *descend = false;
    else if (code == COND_EXPR)
      static_cast<std::vector<tree> *>(found)->push_back(*node);
    return NULL_TREE;
  };
  walk_tree_without_duplicates(&DECL_SAVED_TREE(static_cast<tree>(decl)), visit, &choices);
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
  return !is_promoting && cfun && is_scalar(type) ? sbitsizetype : gcc_promoted_type(type);
}

tree convert_to_type(tree type, tree operand) {
  // The conversion to `bool` would lose the location by which a folded `?:` is known.
  const bool may_be_flag = TREE_CODE(type) == BOOLEAN_TYPE && value_when_set(operand);
  tree choice = may_be_flag && can_hide() ? unfolded_flag(operand) : operand;
  if (TREE_CODE(choice) == COND_EXPR && can_hide())
    hide_test(choice);
  if (choice != operand)
    return convert(type, choice);
  if (type != sbitsizetype)
    return gcc_convert_to_type(type, operand);
  is_promoting = true;
  tree promoted = default_conversion(operand);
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
