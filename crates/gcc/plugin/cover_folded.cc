// Where the front ends fold a `?:` away before its test can be hidden, or make one of arithmetic.
#include "cover_wrappers.h"

#include <gimplify.h>

namespace primrose::cover::trees {

void write_position(Request &request, location_t where) {
  const expanded_location place = expand_location_to_spelling_point(where);
  request.text(place.file).number(place.line).number(place.column);
}

// Appends where the text from the start of an operator's range to its caret, or to its end, is spelled: one span, or in
// a macro's expansion one for each token.
void write_spans(Request &request, location_t where, bool to_end) {
  const location_t caret = get_pure_location(where);
  const line_map *map = linemap_lookup(line_table, caret);
  const auto beside_caret = [&](location_t token) {
    token = get_pure_location(token);
    const line_map *own = linemap_lookup(line_table, token);
    return own == map || !linemap_macro_expansion_map_p(own)
               ? token
               : get_pure_location(linemap_resolve_location(line_table, token, LRK_MACRO_EXPANSION_POINT, nullptr));
  };
  location_t start = beside_caret(get_start(where)), end = to_end ? beside_caret(get_finish(where)) : caret;
  if (!linemap_macro_expansion_map_p(map)) {
    request.number(1);
    write_position(request, start);
    return write_position(request, end);
  }
  start = linemap_lookup(line_table, start) == map && start < caret ? start : MAP_START_LOCATION(map);
  end = linemap_lookup(line_table, end) == map && end >= caret
            ? end
            : MAP_START_LOCATION(map) + linemap_check_macro(map)->n_tokens - 1;
  request.number(end - start + 1);
  for (location_t token = start; token <= end; token++) {
    const location_t spelled = linemap_resolve_location(line_table, token, LRK_SPELLING_LOCATION, nullptr);
    write_position(request, get_start(spelled));
    write_position(request, get_finish(spelled));
  }
}

// Whether a test comes from the expansion of a macro that the text at `where` only names.
bool is_in_other_macro(tree test, location_t where) {
  const line_map *map = linemap_lookup(line_table, caret_of(test));
  return linemap_macro_expansion_map_p(map) && map != linemap_lookup(line_table, get_pure_location(where));
}

bool is_conditional(location_t where) {
  if (!is_operator(where))
    return false;
  Request request(OfCover::is_conditional);
  write_spans(request, get_pure_location(where), false);
  return request.ask().flag();
}

void write_operand(Request &request, tree operand) {
  std::vector<const char *> names;
  each_node(operand, [&](tree node) {
    if (DECL_P(node) && DECL_NAME(node))
      names.push_back(name_of(node));
  });
  request.number(names.size());
  for (const char *name : names)
    request.text(name);
  request.flag(tree_fits_shwi_p(operand));
  if (tree_fits_shwi_p(operand))
    request.integer(tree_to_shwi(operand));
}

// Makes a minimum, a maximum or an absolute value the `?:` that it was.
tree unfolded(tree folded) {
  const tree_code code = TREE_CODE(folded);
  const bool is_absolute = code == ABS_EXPR || code == ABSU_EXPR;
  const location_t where = EXPR_LOCATION(folded);
  tree type = TREE_TYPE(folded), first = TREE_OPERAND(folded, 0);
  if (!is_operator(where) || !(INTEGRAL_TYPE_P(type) || POINTER_TYPE_P(type) || SCALAR_FLOAT_TYPE_P(type)))
    return folded;
  tree second = is_absolute ? build_zero_cst(TREE_TYPE(first)) : TREE_OPERAND(folded, 1);
  // `cover::conditionals::Folded`
  Request request(OfCover::conditional);
  request.number(is_absolute ? 2 : code == MAX_EXPR).flag(FLOAT_TYPE_P(type));
  write_operand(request, first);
  write_operand(request, second);
  write_spans(request, where, false);
  Reply reply = request.ask();
  if (!reply.flag())
    return folded;
  const tree_code comparisons[] = {LT_EXPR, LE_EXPR, GT_EXPR, GE_EXPR};
  const tree_code comparison = comparisons[reply.number()];
  first = save_expr(first);
  second = save_expr(second);
  tree if_less = first, if_greater = second;
  if (is_absolute) {
    if_greater = fold_convert(type, first);
    if_less = build1_loc(where, NEGATE_EXPR, type, if_greater);
    // The two zeros of a float are equal, and its absolute value is only one of them.
    if (FLOAT_TYPE_P(type))
      if_less = if_greater = build1(ABS_EXPR, type, first);
  } else if (code == MAX_EXPR) {
    std::swap(if_less, if_greater);
  }
  if (comparison == GT_EXPR || comparison == GE_EXPR)
    std::swap(if_less, if_greater);
  return build3_loc(where, COND_EXPR, type, build2_loc(where, comparison, boolean_type_node, first, second), if_less,
                    if_greater);
}

bool is_one_bit_wide(tree node) {
  return INTEGRAL_TYPE_P(TREE_TYPE(node)) && TYPE_PRECISION(TREE_TYPE(node)) == 1 && TYPE_UNSIGNED(TREE_TYPE(node));
}

bool is_located_apart(tree node, location_t where) {
  return EXPR_HAS_LOCATION(node) && caret_of(node) != get_pure_location(where);
}

// The value besides zero of a comparison, a truth value or a test of one bit. Null for any other node.
tree value_when_set(tree node) {
  const tree_code code = TREE_CODE(node);
  if (!(BINARY_CLASS_P(node) || COMPARISON_CLASS_P(node) || CONVERT_EXPR_P(node) || code == TRUTH_NOT_EXPR) ||
      !INTEGRAL_TYPE_P(TREE_TYPE(node)))
    return NULL_TREE;
  tree type = TREE_TYPE(node), last = TREE_OPERAND(node, TREE_OPERAND_LENGTH(node) - 1);
  if (code == BIT_AND_EXPR)
    return integer_pow2p(last) ? last : NULL_TREE;
  const bool is_sign = code == RSHIFT_EXPR && TYPE_UNSIGNED(type) && TREE_CODE(last) == INTEGER_CST &&
                       compare_tree_int(last, TYPE_PRECISION(type) - 1) == 0;
  const bool is_widened = CONVERT_EXPR_P(node) && is_one_bit_wide(last) && is_located_apart(last, EXPR_LOCATION(node));
  return COMPARISON_CLASS_P(node) || code == TRUTH_NOT_EXPR || is_sign || is_widened ? build_one_cst(type) : NULL_TREE;
}

// The test of a function's last conditional, and what that compares. They need no other branch. GCC may have
// collected those of another function, so they are only ever compared.
struct Tested {
  unsigned function;
  tree test, operand;
} tested;

void note_test(tree choice) {
  tree test = COND_EXPR_COND(choice);
  // An arm that was converted to `bool` is a comparison with the range of the whole conditional.
  const auto has_whole_range = [&](tree arm) {
    return !is_located_apart(arm, EXPR_LOCATION(choice)) ||
           (EXPR_HAS_LOCATION(test) &&
            linemap_location_before_p(line_table, get_start(EXPR_LOCATION(arm)), caret_of(test)) &&
            is_conditional(EXPR_LOCATION(arm)));
  };
  for (tree arm : {value_of(choice, 1), value_of(choice, 2)}) {
    if (arm && CONVERT_EXPR_P(arm) && value_when_set(TREE_OPERAND(arm, 0)))
      arm = TREE_OPERAND(arm, 0);
    if (arm && value_when_set(arm) && has_whole_range(arm))
      SET_EXPR_LOCATION(arm, UNKNOWN_LOCATION);
  }
  tested = {DECL_UID(cfun->decl), test, COMPARISON_CLASS_P(test) ? TREE_OPERAND(test, 0) : NULL_TREE};
}

// Makes a node that has a `value_when_set` the `?:` of two constants that it was, as `failed ? 0 : 1`.
tree unfolded_flag(tree folded) {
  const location_t where = EXPR_LOCATION(folded);
  tree type = TREE_TYPE(folded), set = value_when_set(folded);
  if ((tested.function == DECL_UID(cfun->decl) && (folded == tested.test || folded == tested.operand)) ||
      !is_operator(where))
    return folded;
  // `cover::conditionals::Flag`
  Request request(OfCover::flag);
  write_operand(request, folded);
  write_spans(request, where, false);
  write_spans(request, where, true);
  Reply reply = request.ask();
  if (!reply.flag())
    return folded;
  // It may be the conversion to `bool` of a `?:` that is still there.
  const auto is_the_choice = [&](tree node) {
    const tree_code code = TREE_CODE(node);
    return (code == COND_EXPR || code == MIN_EXPR || code == MAX_EXPR) && EXPR_HAS_LOCATION(node) &&
           !is_located_apart(node, where);
  };
  if (find_node(folded, is_the_choice))
    return folded;
  const bool is_negated = reply.flag();
  tree value = copy_node(folded), zero = build_zero_cst(type);
  SET_EXPR_LOCATION(value, UNKNOWN_LOCATION);
  tree test = build2_loc(where, is_negated ? EQ_EXPR : NE_EXPR, boolean_type_node, value, zero);
  return build3_loc(where, COND_EXPR, type, test, is_negated ? zero : set, is_negated ? set : zero);
}

// Makes `folded` the `?:` that it was, if `test` was the test of that. `is_plain_if_set` says which of the arms was a
// mere constant or variable.
tree unfolded_on(tree folded, tree test, tree if_set, tree if_clear, bool is_plain_if_set) {
  const location_t where = EXPR_LOCATION(folded), own = caret_of(test);
  if (is_in_other_macro(test, where) || !is_conditional(where))
    return folded;
  // `cover::conditionals::Computed`
  Request request(OfCover::computed);
  write_operand(request, test);
  request.flag(EXPR_HAS_LOCATION(test));
  if (EXPR_HAS_LOCATION(test))
    write_spans(request, make_location(own, where, own), false);
  write_spans(request, where, true);
  Reply reply = request.ask();
  if (!reply.flag())
    return folded;
  if (reply.flag() != is_plain_if_set) {
    test = invert_truthvalue_loc(own, test);
    std::swap(if_set, if_clear);
  }
  return build3_loc(where, COND_EXPR, TREE_TYPE(folded), test, if_set, if_clear);
}

// `x ? y > 0 : 0` becomes `x && y > 0`, which also branches on `y`.
tree unfolded_short_circuit(tree folded) {
  tree type = TREE_TYPE(folded), test = TREE_OPERAND(folded, 0), rest = TREE_OPERAND(folded, 1);
  if (!is_short_circuit(folded) || !useless_type_conversion_p(type, TREE_TYPE(rest)))
    return folded;
  return TREE_CODE(folded) == TRUTH_ANDIF_EXPR ? unfolded_on(folded, test, rest, build_zero_cst(type), false)
                                               : unfolded_on(folded, test, build_one_cst(type), rest, true);
}

// The truth value or the lowest bit of which a term is a multiple, if any.
tree flag_in(tree term) {
  if (is_one_bit_wide(term))
    return term;
  if (CONVERT_EXPR_P(term) || TREE_CODE(term) == NEGATE_EXPR)
    return flag_in(TREE_OPERAND(term, 0));
  if (TREE_CODE(term) == MULT_EXPR) {
    tree first = flag_in(TREE_OPERAND(term, 0));
    return first ? first : flag_in(TREE_OPERAND(term, 1));
  }
  tree set = value_when_set(term);
  return set && integer_onep(set) ? term : NULL_TREE;
}

// `n ? n - 1 : 0` becomes `n - (n != 0)`, and `x & 1 ? x | 2 : x` becomes `(x & 1) * 2 | x`. That serves as both arms.
tree unfolded_arithmetic(tree folded) {
  const location_t where = EXPR_LOCATION(folded);
  for (int i = 0; i < 2 && INTEGRAL_TYPE_P(TREE_TYPE(folded)) && !TREE_SIDE_EFFECTS(folded); i++) {
    tree flag = flag_in(TREE_OPERAND(folded, i));
    if (!flag || !is_conditional(where))
      continue;
    tree value = unshare_expr(folded), zero = build_zero_cst(TREE_TYPE(flag));
    SET_EXPR_LOCATION(value, UNKNOWN_LOCATION);
    tree written = find_node(flag, [&](tree node) { return is_located_apart(node, where); });
    tree test = build2_loc(written ? EXPR_LOCATION(written) : UNKNOWN_LOCATION, NE_EXPR, boolean_type_node, flag, zero);
    tree choice = unfolded_on(folded, test, value, unshare_expr(value), false);
    if (choice != folded)
      return choice;
  }
  return folded;
}

// GCC makes `a < b ? 8 : 7` of `7 + (a < b)`, and of `7 + (a < b ? 1 : 0)`. Only the text tells them apart.
void note_arithmetic(tree choice) {
  tree test = COND_EXPR_COND(choice), then = value_of(choice, 1), otherwise = value_of(choice, 2);
  if (!then || !otherwise || !TREE_CONSTANT(then) || !TREE_CONSTANT(otherwise) || VOID_TYPE_P(TREE_TYPE(then)) ||
      !COMPARISON_CLASS_P(test))
    return;
  // A comparison that is converted to a float becomes `a < b ? 1.0 : 0.0`, which may have no location.
  const bool is_conversion = real_onep(then) && real_zerop(otherwise);
  tree compared = TREE_OPERAND(test, 0);
  if (is_conversion && CONVERT_EXPR_P(compared) && is_one_bit_wide(TREE_OPERAND(compared, 0)))
    return mark_added(choice);
  if (!EXPR_HAS_LOCATION(test))
    return;
  const location_t where = is_conversion && !EXPR_HAS_LOCATION(choice) ? EXPR_LOCATION(test) : EXPR_LOCATION(choice);
  // A `?` could be in a macro that the text only names.
  if (!is_operator(where) || is_in_other_macro(test, where))
    return;
  Request request(OfCover::arithmetic);
  request.flag(get_pure_location(where) == caret_of(test));
  write_spans(request, where, true);
  // Beside a hidden test, a `?` in the text is not this one's.
  if (find_node(test, is_hidden) || request.ask().flag())
    mark_added(choice, where);
}

} // namespace primrose::cover::trees
