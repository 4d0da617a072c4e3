// A coroutine must not await in an operand that is not evaluated. So GCC makes a `?:` of each `&&` or `||` that has a
// `co_await` on its right, and often an `if` of that.
#include "cover_awaits.h"
#include "cover_wrappers.h"

#include <tree-iterator.h>

namespace primrose::cover::awaits {

bool is_bool(tree node) { return TREE_TYPE(node) && TREE_CODE(TREE_TYPE(node)) == BOOLEAN_TYPE; }

// Whether it is 0 or 1.
bool is_truth(tree value) {
  if (TREE_CODE(value) == COND_EXPR && !VOID_TYPE_P(TREE_TYPE(value)))
    return is_truth(COND_EXPR_THEN(value)) && is_truth(COND_EXPR_ELSE(value));
  return is_bool(value) || truth_value_p(TREE_CODE(value)) || integer_zerop(value) || integer_onep(value) ||
         (CONVERT_EXPR_P(value) && is_truth(TREE_OPERAND(value, 0)));
}

// The statement that comes last but for clean-ups.
tree &last_in(tree &node) {
  switch (TREE_CODE(node)) {
  case STATEMENT_LIST:
    return STATEMENT_LIST_TAIL(node) ? last_in(STATEMENT_LIST_TAIL(node)->stmt) : node;
  case BIND_EXPR:
    return last_in(BIND_EXPR_BODY(node));
  CASE_CONVERT:
    return VOID_TYPE_P(TREE_TYPE(node)) ? last_in(TREE_OPERAND(node, 0)) : node;
  case CLEANUP_POINT_EXPR:
  case TRY_FINALLY_EXPR:
  case TRY_CATCH_EXPR:
    return last_in(TREE_OPERAND(node, 0));
  default:
    return !strcmp(get_tree_code_name(TREE_CODE(node)), "expr_stmt") ? last_in(TREE_OPERAND(node, 0)) : node;
  }
}

std::optional<Split> split_of(tree statement, bool is_inner) {
  if (!cfun->coroutine_component || TREE_CODE(statement) != COND_EXPR || !VOID_TYPE_P(TREE_TYPE(statement)) ||
      !COND_EXPR_THEN(statement) || !COND_EXPR_ELSE(statement))
    return {};
  tree &last = last_in(COND_EXPR_THEN(statement)), otherwise = last_in(COND_EXPR_ELSE(statement));
  const bool has_inner = split_of(last, true).has_value();
  // Where the value is not used, nothing tells the two operators apart. No result of the right operand then counts.
  if (TREE_CODE(otherwise) == VOID_CST && (is_inner || !EXPR_HAS_LOCATION(statement)) && (has_inner || is_truth(last)))
    return Split{true, NULL_TREE, has_inner ? last : NULL_TREE};
  if (TREE_CODE(otherwise) != INIT_EXPR)
    return {};
  tree result = TREE_OPERAND(otherwise, 0), constant = TREE_OPERAND(otherwise, 1);
  const bool has_value = TREE_CODE(last) == INIT_EXPR && operand_equal_p(TREE_OPERAND(last, 0), result);
  if (!is_bool(result) || TREE_CODE(constant) != INTEGER_CST || !(has_inner || has_value))
    return {};
  return Split{integer_zerop(constant), flag_of(result), has_inner ? last : NULL_TREE,
               has_value ? &TREE_OPERAND(last, 1) : nullptr};
}

tree flag_of(tree node) {
  node = VAR_P(node) && DECL_HAS_VALUE_EXPR_P(node) ? DECL_VALUE_EXPR(node) : node;
  // One that outlives no suspension stays out of the frame.
  if (VAR_P(node))
    return is_bool(node) && DECL_ARTIFICIAL(node) && !DECL_NAME(node) ? node : NULL_TREE;
  tree field = TREE_CODE(node) == COMPONENT_REF && is_bool(node) ? TREE_OPERAND(node, 1) : NULL_TREE;
  const char *name = field ? name_of(field) : "";
  return is_awaited_condition(node) || (startswith(name, "_D") && ISDIGIT(name[2])) ? field : NULL_TREE;
}

tree restore_operator(tree *node, int *, void *) {
  tree choice = *node;
  if (TREE_CODE(choice) != COND_EXPR || !INTEGRAL_TYPE_P(TREE_TYPE(choice)) || !is_truth(choice))
    return NULL_TREE;
  tree test = COND_EXPR_COND(choice), right = COND_EXPR_THEN(choice), constant = COND_EXPR_ELSE(choice);
  const bool is_swapped = TREE_CODE(right) == INTEGER_CST;
  if (is_swapped)
    std::swap(right, constant);
  const location_t where = EXPR_LOCATION(choice);
  if (TREE_CODE(constant) != INTEGER_CST || !TREE_SIDE_EFFECTS(right) || VOID_TYPE_P(TREE_TYPE(right)) ||
      trees::is_hidden(trees::wrapper_outermost(test)) || trees::is_conditional(where))
    return NULL_TREE;
  const bool is_and = integer_zerop(constant);
  test = fold_convert(boolean_type_node, test);
  test = is_and == is_swapped ? invert_truthvalue_loc(EXPR_LOCATION(test), test) : test;
  right = fold_convert(boolean_type_node, right);
  tree restored = build2_loc(where, is_and ? TRUTH_ANDIF_EXPR : TRUTH_ORIF_EXPR, boolean_type_node, test, right);
  *node = is_bool(choice) ? restored : build1(NOP_EXPR, TREE_TYPE(choice), restored);
  return NULL_TREE;
}

void restore_operators(tree &body) { walk_tree_without_duplicates(&body, restore_operator, nullptr); }

} // namespace primrose::cover::awaits
