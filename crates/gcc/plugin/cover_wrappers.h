// Wrappers that folding does not look into. Each is a loop's annotation, with a count that no pragma gives.
//
// One round the test of a `?:` stands for its decision. It counts as a side effect, so folding can neither drop it nor
// copy it, whatever becomes of the arms. One round an arm keeps the operators outside from merging with it.
#pragma once

#include "cover_trees.h"

PRIMROSE_WEAK tree c_fully_fold(tree, bool, bool *, bool);

namespace primrose::cover::trees {

enum class Wrapper { test = -1, arm = -2 };

inline tree wrapped(Wrapper kind, tree operand, location_t where, tree type) {
  return build3_loc(where, ANNOTATE_EXPR, type, operand, build_int_cst(integer_type_node, annot_expr_no_vector_kind),
                    build_int_cst(integer_type_node, int(kind)));
}

inline bool is_wrapper(Wrapper kind, tree node) {
  return TREE_CODE(node) == ANNOTATE_EXPR && tree_fits_shwi_p(TREE_OPERAND(node, 2)) &&
         tree_to_shwi(TREE_OPERAND(node, 2)) == int(kind);
}

inline tree hidden(tree test, location_t where, tree type) {
  tree wrapper = wrapped(Wrapper::test, test, where, type);
  TREE_SIDE_EFFECTS(wrapper) = true;
  return wrapper;
}

inline bool is_hidden(tree test) { return is_wrapper(Wrapper::test, test); }

// Of a test that is folded. One that is constant, if only in a static initialiser, must stay in sight.
inline bool is_constant_test(tree test) { return TREE_CONSTANT(c_fully_fold(test, true, nullptr, false)); }

// Whether folding could make a branch of the value, as `y > 0 ? 4 : 3` of `(y > 0) + 3`, or already has.
inline bool has_comparison(tree value) {
  if (TREE_CODE(value) == COND_EXPR)
    return lang_GNU_C() && !find_node(COND_EXPR_COND(value), is_hidden);
  if (UNARY_CLASS_P(value) || BINARY_CLASS_P(value))
    return has_comparison(TREE_OPERAND(value, 0)) || (BINARY_CLASS_P(value) && has_comparison(TREE_OPERAND(value, 1)));
  return COMPARISON_CLASS_P(value) || TREE_CODE(value) == TRUTH_NOT_EXPR;
}

inline void hide_comparisons(tree choice) {
  for (tree *arm : {&COND_EXPR_THEN(choice), &COND_EXPR_ELSE(choice)})
    if (has_comparison(*arm) && !TREE_CONSTANT(*arm))
      // C++ goes on to fold every part of a body, and C only the parts of the nodes that it knows.
      *arm = wrapped(Wrapper::arm, lang_GNU_CXX() ? *arm : c_fully_fold(*arm, false, nullptr, false),
                     EXPR_LOCATION(*arm), TREE_TYPE(*arm));
}

inline void reveal_arm(tree &node) {
  while (is_wrapper(Wrapper::arm, node))
    node = TREE_OPERAND(node, 0);
}

// Folding may have converted a test's wrapper, compared it with zero or negated it. This moves that inside.
inline tree wrapper_outermost(tree test) {
  tree node = test;
  bool is_negated = false;
  for (;; node = TREE_OPERAND(node, 0)) {
    const tree_code code = TREE_CODE(node);
    const bool is_comparison = (code == EQ_EXPR || code == NE_EXPR) && integer_zerop(TREE_OPERAND(node, 1));
    if (!is_comparison && code != TRUTH_NOT_EXPR && !CONVERT_EXPR_P(node) && code != NON_LVALUE_EXPR)
      break;
    is_negated ^= code == EQ_EXPR || code == TRUTH_NOT_EXPR;
  }
  if (!is_hidden(node))
    return test;
  tree inner = TREE_OPERAND(node, 0);
  return is_negated ? hidden(invert_truthvalue_loc(EXPR_LOCATION(inner), inner), EXPR_LOCATION(node), TREE_TYPE(node))
                    : node;
}

// In `cover_hidden.cc`. Whether folding may have negated a test, and swapped the arms, before it was hidden.
bool may_be_negated(tree wrapper);

// In `cover_folded.cc`. Whether the source has the operator of a `?:` there.
bool is_conditional(location_t where);

// In `cover_parsing.cc`. Whether C is about to promote the condition of a `?:`, and what it gets for an operand.
bool is_promoting_test(const_tree type);
tree hidden_if_test(tree promoted);
// Converts a `?:` whose test has a side effect that only folding finds. Null if GCC is to do it.
tree converted_choice(tree type, tree choice);
// Whether it has hidden any in the current function.
bool has_hidden_tests();
bool asks_for_size(const_tree callee);

} // namespace primrose::cover::trees
