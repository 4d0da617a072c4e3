// The tests that the front ends make for an operator or a built-in function, and not for a decision of the source.
#include "cover_wrappers.h"

namespace primrose::cover {
namespace trees {

// The node keeps its caret, for debuggers and sanitizers, or takes that of `otherwise`. It gets a range that no source
// has.
void mark_added(tree node, location_t otherwise = UNKNOWN_LOCATION) {
  const location_t caret =
      EXPR_HAS_LOCATION(node) ? caret_of(node) : std::max<location_t>(otherwise, BUILTINS_LOCATION);
  SET_EXPR_LOCATION(node, make_location(caret, caret, BUILTINS_LOCATION));
}

// Where GCC makes the tests of a `<=>`, with the variable that gets its result.
std::set<std::pair<unsigned, location_t>> orderings;

// A test for null is marked by its constant, which has a type of this name and reaches GIMPLE as it is.
const char *const added_null = "primrose.null";

// Of an arm. GCC may have moved the store of a conditional's value into both.
tree value_of(tree choice, int arm) {
  const auto stores = [](tree own) { return own && (TREE_CODE(own) == INIT_EXPR || TREE_CODE(own) == MODIFY_EXPR); };
  tree then = COND_EXPR_THEN(choice), otherwise = COND_EXPR_ELSE(choice);
  const bool is_moved = stores(then) && stores(otherwise) && TREE_OPERAND(then, 0) == TREE_OPERAND(otherwise, 0);
  return is_moved ? TREE_OPERAND(TREE_OPERAND(choice, arm), 1) : TREE_OPERAND(choice, arm);
}

// Whether `arm` converts `pointer` to another class. A user could write the same offset, but would not be silenced.
bool is_conversion(tree arm, tree pointer, bool is_silenced) {
  const auto is_call = [](tree node) {
    tree callee = TREE_CODE(node) == CALL_EXPR ? get_callee_fndecl(node) : NULL_TREE;
    return callee && id_equal(DECL_NAME(callee), "__dynamic_cast");
  };
  tree from = TYPE_MAIN_VARIANT(TREE_TYPE(TREE_TYPE(pointer))), to = TYPE_MAIN_VARIANT(TREE_TYPE(TREE_TYPE(arm)));
  STRIP_NOPS(arm);
  const bool is_base = TREE_CODE(arm) == ADDR_EXPR && TREE_CODE(TREE_OPERAND(arm, 0)) == COMPONENT_REF &&
                       DECL_ARTIFICIAL(TREE_OPERAND(TREE_OPERAND(arm, 0), 1));
  // A `void *` comes from `dynamic_cast`, and a base or a derived class from an offset.
  return is_base || is_call(arm) || (is_silenced && TREE_CODE(arm) == POINTER_PLUS_EXPR && from != to);
}

// GCC silences the warnings about the tests that it makes for `delete`, and for conversions between classes.
void mark_null_check(tree choice) {
  tree test = COND_EXPR_COND(choice), then = value_of(choice, 1), otherwise = value_of(choice, 2);
  if ((TREE_CODE(test) != NE_EXPR && TREE_CODE(test) != EQ_EXPR) || !integer_zerop(TREE_OPERAND(test, 1)) ||
      !POINTER_TYPE_P(TREE_TYPE(TREE_OPERAND(test, 0))) || !then)
    return;
  if (TREE_CODE(test) == EQ_EXPR)
    std::swap(then, otherwise);
  const location_t where = EXPR_LOCATION(test);
  const bool is_silenced = warning_suppressed_p(test, OPT_Waddress) || warning_suppressed_p(test, OPT_Wnonnull_compare);
  const bool is_unwritten =
      !EXPR_HAS_LOCATION(test) || !EXPR_HAS_LOCATION(choice) || get_pure_location(where) == caret_of(choice);
  const bool deletes = then && VOID_TYPE_P(TREE_TYPE(choice)) && is_silenced && is_unwritten &&
                       (!otherwise || !TREE_SIDE_EFFECTS(otherwise));
  const bool converts = then && otherwise && POINTER_TYPE_P(TREE_TYPE(then)) && (is_unwritten || !is_operator(where)) &&
                        integer_zerop(otherwise) && is_conversion(then, TREE_OPERAND(test, 0), is_silenced);
  if (deletes || converts) {
    tree type = build_variant_type_copy(TREE_TYPE(TREE_OPERAND(test, 1)));
    TYPE_NAME(type) = get_identifier(added_null);
    TREE_OPERAND(test, 1) = copy_node(TREE_OPERAND(test, 1));
    TREE_TYPE(TREE_OPERAND(test, 1)) = type;
  }
}

// A pointer to a data member is converted to another class only if it is not null, which is -1.
bool converts_member_pointer(tree choice) {
  tree test = wrapper_outermost(COND_EXPR_COND(choice));
  test = is_hidden(test) ? TREE_OPERAND(test, 0) : test;
  if (!COMPARISON_CLASS_P(test) || TREE_CODE(TREE_TYPE(TREE_OPERAND(test, 0))) != OFFSET_TYPE)
    return false;
  const auto is_converted = [&](tree arm) {
    while (arm && (CONVERT_EXPR_P(arm) || (TREE_CODE(arm) == PLUS_EXPR && CONSTANT_CLASS_P(TREE_OPERAND(arm, 1)))))
      arm = TREE_OPERAND(arm, 0);
    return is_same_value(arm, TREE_OPERAND(test, 0));
  };
  return is_converted(value_of(choice, 1)) && is_converted(value_of(choice, 2));
}

// Of the value that a conditional tests.
location_t test_location(tree choice) {
  tree test = COND_EXPR_COND(choice);
  while (TREE_CODE(test) == TRUTH_NOT_EXPR || TREE_CODE(test) == SAVE_EXPR || COMPARISON_CLASS_P(test))
    test = TREE_OPERAND(test, 0);
  return caret_of(test);
}

// `isinf` and `fpclassify` become tests of a magnitude, one inside another, all at the call.
void note_classification(tree choice) {
  const location_t where = test_location(choice);
  const auto is_magnitude = [](tree node) {
    return TREE_CODE(node) == ABS_EXPR && SCALAR_FLOAT_TYPE_P(TREE_TYPE(node));
  };
  const auto is_inner = [&](tree arm) {
    STRIP_NOPS(arm);
    return TREE_CODE(arm) == COND_EXPR && test_location(arm) == where && !is_hidden(COND_EXPR_COND(arm));
  };
  tree then = value_of(choice, 1), otherwise = value_of(choice, 2);
  if (!then || !otherwise || VOID_TYPE_P(TREE_TYPE(then)) || LOCATION_COLUMN(where) == 0)
    return;
  if ((is_inner(then) || is_inner(otherwise)) && find_node(COND_EXPR_COND(choice), is_magnitude))
    each_node(choice, [&](tree node) {
      if (TREE_CODE(node) == COND_EXPR && is_inner(node))
        mark_added(node, where);
    });
}

// `<=>` on numbers becomes conditionals with no location, whose arms store a constant ordering.
void note_ordering(tree choice) {
  tree arm = COND_EXPR_THEN(choice);
  if (EXPR_HAS_LOCATION(choice) || !arm || (TREE_CODE(arm) != MODIFY_EXPR && TREE_CODE(arm) != INIT_EXPR))
    return;
  tree result = get_base_address(TREE_OPERAND(arm, 0)),
       name = TYPE_IDENTIFIER(TYPE_MAIN_VARIANT(TREE_TYPE(TREE_OPERAND(arm, 0))));
  if (result && DECL_P(result) && name && (id_equal(name, "strong_ordering") || id_equal(name, "partial_ordering")))
    orderings.insert({DECL_UID(result), get_pure_location(input_location)});
}

bool is_short_circuit(tree node) { return TREE_CODE(node) == TRUTH_ANDIF_EXPR || TREE_CODE(node) == TRUTH_ORIF_EXPR; }

bool is_logical(tree node) { return truth_value_p(TREE_CODE(node)) && !COMPARISON_CLASS_P(node); }

// Visits the operators of a condition, and its comparisons.
template <typename Visit> void each_test(tree test, const Visit &visit) {
  visit(test);
  for (int i = 0; is_logical(test) && i < TREE_OPERAND_LENGTH(test); i++)
    each_test(TREE_OPERAND(test, i), visit);
}

// 1 or 2 if the test is of that part of a complex number or of a pointer to a member function, and otherwise 0.
int part_compared(tree test) {
  tree part = COMPARISON_CLASS_P(test) ? TREE_OPERAND(test, 0) : test;
  while (TREE_CODE(part) == BIT_AND_EXPR || CONVERT_EXPR_P(part))
    part = TREE_OPERAND(part, 0);
  tree member = TREE_CODE(part) == COMPONENT_REF ? DECL_NAME(TREE_OPERAND(part, 1)) : NULL_TREE;
  if (TREE_CODE(part) == REALPART_EXPR || (member && id_equal(member, "__pfn")))
    return 1;
  return TREE_CODE(part) == IMAGPART_EXPR || (member && id_equal(member, "__delta")) ? 2 : 0;
}

// GCC compares those part by part, all at one location. This makes it compare all parts at once.
void join_parts(tree condition) {
  std::set<int> parts;
  std::set<location_t> locations;
  if (!is_logical(condition))
    return;
  each_test(condition, [&](tree test) {
    if (!is_logical(test))
      parts.insert(part_compared(test));
    if (EXPR_HAS_LOCATION(test))
      locations.insert(caret_of(test));
  });
  if (!parts.count(2))
    return;
  if (is_short_circuit(condition) && !parts.count(0) && locations.size() < 2)
    TREE_SET_CODE(condition, TREE_CODE(condition) == TRUTH_ANDIF_EXPR ? TRUTH_AND_EXPR : TRUTH_OR_EXPR);
  for (int i = 0; i < TREE_OPERAND_LENGTH(condition); i++)
    join_parts(TREE_OPERAND(condition, i));
}

// The test and the result of a `?:` are at its operator or its last token, on a line that may belong to an arm. By
// each of those that is on a later line than the condition, this has the start of the condition.
std::map<location_t, location_t> conditions;

void note_conditional(tree choice) {
  const location_t where = EXPR_LOCATION(choice), start = get_start(where);
  const auto is_jump = [](tree arm) { return !arm || TREE_CODE(arm) == GOTO_EXPR; };
  // GCC makes conditionals of `&&` and `||` too, and of a loop's test.
  const bool is_made =
      caret_of(COND_EXPR_COND(choice)) == get_pure_location(where) && is_logical(COND_EXPR_COND(choice));
  if (!is_operator(where) || is_made || is_jump(COND_EXPR_THEN(choice)) || is_jump(COND_EXPR_ELSE(choice)))
    return;
  for (location_t own : {where, get_finish(where)})
    if (expand_location(start).line < expand_location(own).line)
      conditions.emplace(get_pure_location(own), start);
}

// A coroutine keeps the value of a condition that awaits in a variable. With a constant on each edge, that is a flag.
void branch_on_condition(tree store) {
  tree value = TREE_OPERAND(store, 1), type = TREE_TYPE(value);
  if (is_awaited_condition(TREE_OPERAND(store, 0)) && !CONSTANT_CLASS_P(value) && TREE_CODE(value) != COND_EXPR)
    TREE_OPERAND(store, 1) =
        build3_loc(EXPR_LOCATION(value), COND_EXPR, type, value, build_one_cst(type), build_zero_cst(type));
}

} // namespace trees

bool is_front_ends_test(const gcond *test) {
  using namespace trees;
  tree constant = gimple_cond_rhs(test);
  tree name = TREE_CODE(constant) == INTEGER_CST ? TYPE_NAME(TREE_TYPE(constant)) : NULL_TREE;
  return (name && TREE_CODE(name) == IDENTIFIER_NODE && id_equal(name, added_null)) || is_added(gimple_location(test));
}

bool is_added(location_t where) { return where != UNKNOWN_LOCATION && get_finish(where) == BUILTINS_LOCATION; }

bool stores_ordering(const gimple *statement) {
  tree result = is_gimple_assign(statement) ? get_base_address(gimple_assign_lhs(statement)) : NULL_TREE;
  return result && DECL_P(result) && trees::orderings.count({DECL_UID(result), caret_of(statement)});
}

location_t counted_location(location_t where) {
  const auto condition =
      trees::conditions.empty() ? trees::conditions.end() : trees::conditions.find(get_pure_location(where));
  return condition == trees::conditions.end() ? where : condition->second;
}

} // namespace primrose::cover
