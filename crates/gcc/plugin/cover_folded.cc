// Where the front ends fold a `?:` away, or make one of arithmetic.
#include "cover_trees.h"

namespace primrose {
namespace cover {
namespace trees {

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

void write_operand(Request &request, tree operand) {
  std::vector<const char *> names;
  each_node(operand, [&](tree node) {
    if (DECL_P(node) && DECL_NAME(node))
      names.push_back(IDENTIFIER_POINTER(DECL_NAME(node)));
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
  Request request("cover.conditional");
  request.number(is_absolute ? 2 : code == MAX_EXPR).flag(lang_GNU_CXX() && (is_absolute || FLOAT_TYPE_P(type)));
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

// The test of a function's last conditional, and what that compares. They need no other branch. GCC may have
// collected those of another function, so they are only ever compared.
struct Tested {
  unsigned function;
  tree test, operand;
} tested;

void note_test(tree test) {
  tested = {DECL_UID(cfun->decl), test, COMPARISON_CLASS_P(test) ? TREE_OPERAND(test, 0) : NULL_TREE};
}

// Makes a comparison or a test of one bit the `?:` of two constants that it was, as `failed ? 0 : 1`.
tree unfolded_flag(tree folded) {
  const location_t where = EXPR_LOCATION(folded);
  tree type = TREE_TYPE(folded), bit = TREE_OPERAND(folded, 1);
  if ((tested.function == DECL_UID(cfun->decl) && (folded == tested.test || folded == tested.operand)) ||
      !is_operator(where) || !INTEGRAL_TYPE_P(type) || !(COMPARISON_CLASS_P(folded) || integer_pow2p(bit)))
    return folded;
  // `cover::conditionals::Flag`
  Request request("cover.flag");
  write_operand(request, folded);
  write_spans(request, where, false);
  write_spans(request, where, true);
  Reply reply = request.ask();
  if (!reply.flag())
    return folded;
  const bool is_negated = reply.flag();
  tree value = copy_node(folded), zero = build_zero_cst(type);
  SET_EXPR_LOCATION(value, UNKNOWN_LOCATION);
  tree set = COMPARISON_CLASS_P(folded) ? build_one_cst(type) : bit;
  tree test = build2_loc(where, is_negated ? EQ_EXPR : NE_EXPR, boolean_type_node, value, zero);
  return build3_loc(where, COND_EXPR, type, test, is_negated ? zero : set, is_negated ? set : zero);
}

// GCC makes `a < b ? 8 : 7` of `7 + (a < b)`, and of `7 + (a < b ? 1 : 0)`. Only the text tells them apart.
void note_arithmetic(tree choice) {
  tree test = COND_EXPR_COND(choice), then = value_of(choice, 1), otherwise = value_of(choice, 2);
  if (!then || !otherwise || !TREE_CONSTANT(then) || !TREE_CONSTANT(otherwise) || VOID_TYPE_P(TREE_TYPE(then)) ||
      !COMPARISON_CLASS_P(test) || !EXPR_HAS_LOCATION(test))
    return;
  // A comparison that is converted to a float becomes `a < b ? 1.0 : 0.0`, which may have no location.
  const bool is_conversion = real_onep(then) && real_zerop(otherwise);
  const location_t where = is_conversion && !EXPR_HAS_LOCATION(choice) ? EXPR_LOCATION(test) : EXPR_LOCATION(choice);
  // A `?` could be in a macro that the text only names.
  const line_map *tests = linemap_lookup(line_table, get_pure_location(EXPR_LOCATION(test)));
  if (!is_operator(where) ||
      (linemap_macro_expansion_map_p(tests) && tests != linemap_lookup(line_table, get_pure_location(where))))
    return;
  Request request("cover.arithmetic");
  request.flag(get_pure_location(where) == get_pure_location(EXPR_LOCATION(test)));
  write_spans(request, where, true);
  if (request.ask().flag()) {
    SET_EXPR_LOCATION(choice, where);
    expansions.insert(get_pure_location(where));
  }
}

} // namespace trees
} // namespace cover
} // namespace primrose
