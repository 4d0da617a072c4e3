// What only the front ends' trees show: which tests GCC made for an operator, which `?:` it folded away, where a
// member's initialiser was written, and which templates there are.
#include "cover.h"
#include "cover_origin.h"
#include "declared_language.h"
#include "hooks.h"

#include <gimplify.h>

namespace primrose {
namespace cover {
namespace trees {

template <typename Visit> void each_node(tree root, Visit visit) {
  auto step = [](tree *node, int *, void *data) -> tree { return (*static_cast<Visit *>(data))(*node), NULL_TREE; };
  walk_tree_without_duplicates(&root, step, &visit);
}

template <typename Test> tree find_node(tree root, Test test) {
  auto step = [](tree *node, int *, void *data) { return (*static_cast<Test *>(data))(*node) ? *node : NULL_TREE; };
  return walk_tree_without_duplicates(&root, step, &test);
}

// A binary or conditional operator has its caret inside its range. A call in C, a cast and a token do not.
bool is_operator(location_t where) { return get_pure_location(where) != get_pure_location(get_start(where)); }

// Tests that GCC adds

// Where GCC makes tests of a built-in function or of arithmetic; and where of `<=>`, with the variable that gets its result.
std::set<location_t> expansions;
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
  const bool is_unwritten = !EXPR_HAS_LOCATION(test) || !EXPR_HAS_LOCATION(choice) ||
                            get_pure_location(where) == get_pure_location(EXPR_LOCATION(choice));
  const bool deletes = then && VOID_TYPE_P(TREE_TYPE(choice)) && is_silenced && is_unwritten && (!otherwise || !TREE_SIDE_EFFECTS(otherwise));
  const bool converts = then && otherwise && POINTER_TYPE_P(TREE_TYPE(then)) && (is_unwritten || !is_operator(where)) &&
                        integer_zerop(otherwise) && is_conversion(then, TREE_OPERAND(test, 0), is_silenced);
  if (deletes || converts) {
    tree type = build_variant_type_copy(TREE_TYPE(TREE_OPERAND(test, 1)));
    TYPE_NAME(type) = get_identifier(added_null);
    TREE_OPERAND(test, 1) = copy_node(TREE_OPERAND(test, 1));
    TREE_TYPE(TREE_OPERAND(test, 1)) = type;
  }
}

// Of the value that a conditional tests.
location_t test_location(tree choice) {
  tree test = COND_EXPR_COND(choice);
  while (TREE_CODE(test) == TRUTH_NOT_EXPR || TREE_CODE(test) == SAVE_EXPR || COMPARISON_CLASS_P(test))
    test = TREE_OPERAND(test, 0);
  return get_pure_location(EXPR_LOCATION(test));
}

// `isinf` and `fpclassify` become tests of a magnitude, one inside another, all at the call.
void note_classification(tree choice) {
  const location_t where = test_location(choice);
  const auto is_magnitude = [](tree node) { return TREE_CODE(node) == ABS_EXPR && SCALAR_FLOAT_TYPE_P(TREE_TYPE(node)); };
  const auto is_inner = [&](tree arm) {
    STRIP_NOPS(arm);
    return TREE_CODE(arm) == COND_EXPR && test_location(arm) == where;
  };
  tree then = value_of(choice, 1), otherwise = value_of(choice, 2);
  if (!then || !otherwise || VOID_TYPE_P(TREE_TYPE(then)) || LOCATION_COLUMN(where) == 0)
    return;
  if ((is_inner(then) || is_inner(otherwise)) && find_node(COND_EXPR_COND(choice), is_magnitude))
    expansions.insert(where);
  // Folding an operation on the result into the arms has changed the conditional's location.
  if (expansions.count(where))
    SET_EXPR_LOCATION(choice, where);
}

// `<=>` on numbers becomes conditionals with no location, whose arms store a constant ordering.
void note_ordering(tree choice) {
  tree arm = COND_EXPR_THEN(choice);
  if (EXPR_HAS_LOCATION(choice) || !arm || (TREE_CODE(arm) != MODIFY_EXPR && TREE_CODE(arm) != INIT_EXPR))
    return;
  tree result = get_base_address(TREE_OPERAND(arm, 0)), name = TYPE_IDENTIFIER(TYPE_MAIN_VARIANT(TREE_TYPE(TREE_OPERAND(arm, 0))));
  if (result && DECL_P(result) && name && (id_equal(name, "strong_ordering") || id_equal(name, "partial_ordering")))
    orderings.insert({DECL_UID(result), get_pure_location(input_location)});
}

// The test and the result of a `?:` are at its operator or its last token, on a line that may belong to an arm. By
// each of those that is on a later line than the condition, this has the start of the condition.
std::map<location_t, location_t> conditions;

void note_conditional(tree choice) {
  const location_t where = EXPR_LOCATION(choice), start = get_start(where);
  const auto is_jump = [](tree arm) { return !arm || TREE_CODE(arm) == GOTO_EXPR; };
  // GCC makes conditionals of `&&` and `||` too, and of a loop's test.
  const bool is_logical = get_pure_location(EXPR_LOCATION(COND_EXPR_COND(choice))) == get_pure_location(where) &&
                          truth_value_p(TREE_CODE(COND_EXPR_COND(choice))) && !COMPARISON_CLASS_P(COND_EXPR_COND(choice));
  if (!is_operator(where) || is_logical || is_jump(COND_EXPR_THEN(choice)) || is_jump(COND_EXPR_ELSE(choice)))
    return;
  for (location_t own : {where, get_finish(where)})
    if (expand_location(start).line < expand_location(own).line)
      conditions.emplace(get_pure_location(own), start);
}

// Conditionals that GCC folds

void write_position(Request &request, location_t where) {
  const expanded_location place = expand_location_to_spelling_point(where);
  request.text(place.file).number(place.line).number(place.column);
}

// Appends where the text from the start of an operator's range to its caret, or to its end, is spelled: one span, or in a macro's
// expansion one for each token.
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
  end = linemap_lookup(line_table, end) == map && end >= caret ? end : MAP_START_LOCATION(map) + linemap_check_macro(map)->n_tokens - 1;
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

// GCC makes `a < b ? 8 : 7` of `7 + (a < b)`, and of `7 + (a < b ? 1 : 0)`. Only the text tells them apart.
void note_arithmetic(tree choice) {
  tree test = COND_EXPR_COND(choice), then = value_of(choice, 1), otherwise = value_of(choice, 2);
  const location_t where = EXPR_LOCATION(choice);
  if (!then || !otherwise || !CONSTANT_CLASS_P(then) || !CONSTANT_CLASS_P(otherwise) || VOID_TYPE_P(TREE_TYPE(then)) ||
      !COMPARISON_CLASS_P(test) || !EXPR_HAS_LOCATION(test) || !is_operator(where))
    return;
  // A `?` could be in a macro that the text only names.
  const line_map *tests = linemap_lookup(line_table, get_pure_location(EXPR_LOCATION(test)));
  if (linemap_macro_expansion_map_p(tests) && tests != linemap_lookup(line_table, get_pure_location(where)))
    return;
  Request request("cover.arithmetic");
  write_spans(request, where, true);
  if (request.ask().flag())
    expansions.insert(get_pure_location(where));
}

int (*gcc_gimplify_expr)(tree *, gimple_seq *, gimple_seq *);

// By now the front end has folded all that it will, in coroutines and in precompiled headers too.
int gimplify_expr(tree *expression, gimple_seq *before, gimple_seq *after) {
  const tree_code code = TREE_CODE(*expression);
  const bool is_folded = code == MIN_EXPR || code == MAX_EXPR || code == ABS_EXPR || code == ABSU_EXPR;
  if ((is_folded || code == COND_EXPR) && cfun && !(cfun->curr_properties & PROP_gimple_any) && is_in_scope(cfun->decl)) {
    if (is_folded) {
      tree folded = *expression;
      if ((*expression = unfolded(folded)) != folded)
        return GS_OK;
    } else {
      note_classification(*expression);
      note_conditional(*expression);
      note_arithmetic(*expression);
      if (lang_GNU_CXX()) {
        mark_null_check(*expression);
        note_ordering(*expression);
      }
    }
  }
  return gcc_gimplify_expr(expression, before, after);
}

// Initialisers of members

// GCC copies an initialiser into each constructor, with one location for all of it. The copy gets the initialiser's
// own locations until it is GIMPLE. This has GCC's, by the constructor and the initialiser's location.
std::map<std::pair<unsigned, location_t>, location_t> displaced;

// Those that GCC gives the one location. Names and constants keep their own.
std::vector<tree> located_nodes(tree root) {
  std::vector<tree> nodes;
  each_node(root, [&](tree node) {
    if (EXPR_HAS_LOCATION(node) && !location_wrapper_p(node) && TREE_CODE(node) != ADDR_EXPR)
      nodes.push_back(node);
  });
  return nodes;
}

// As it was written, which for a class template's member is in the template.
tree written_initialiser(tree field) {
  while (DECL_LANG_SPECIFIC(field) && DECL_TEMPLATE_INFO(field) && DECL_TI_TEMPLATE(field) != field)
    field = DECL_TI_TEMPLATE(field);
  return DECL_INITIAL(field);
}

void relocate_initialiser(tree constructor, tree statement) {
  tree member = find_node(statement, [](tree node) {
    return TREE_CODE(node) == COMPONENT_REF && !DECL_ARTIFICIAL(TREE_OPERAND(node, 1)) && DECL_NAME(TREE_OPERAND(node, 1));
  });
  tree field = member ? TREE_OPERAND(member, 1) : NULL_TREE;
  if (!field || TREE_CODE(field) != FIELD_DECL || !DECL_INITIAL(field) || !is_in_scope(field))
    return;
  // What the constructor itself spells out has a range; what GCC fills in is at one token.
  const std::vector<tree> copies = located_nodes(statement);
  const location_t given = copies.empty() ? UNKNOWN_LOCATION : EXPR_LOCATION(copies[0]);
  const bool is_token = get_start(given) == get_finish(given) || given == DECL_SOURCE_LOCATION(constructor);
  if (!is_token || LOCATION_COLUMN(given) == 0 ||
      std::any_of(copies.begin(), copies.end(), [&](tree node) { return EXPR_LOCATION(node) != given; }))
    return;
  const std::vector<tree> originals = located_nodes(written_initialiser(field));
  auto next = originals.begin();
  for (tree copy : copies) {
    const auto original = std::find_if(next, originals.end(), [&](tree node) {
      return TREE_CODE(node) == TREE_CODE(copy) && !CONVERT_EXPR_P(node);
    });
    const location_t where = original == originals.end() ? DECL_SOURCE_LOCATION(field) : EXPR_LOCATION(*original);
    next = original == originals.end() ? next : original + 1;
    SET_EXPR_LOCATION(copy, where);
    displaced[{DECL_UID(constructor), get_pure_location(where)}] = given;
  }
}

void relocate_initialisers(void *data, void *) {
  tree decl = static_cast<tree>(data);
  if (!lang_GNU_CXX() || !DECL_CONSTRUCTOR_P(decl) || DECL_CLONED_FUNCTION_P(decl) || !is_in_scope(decl))
    return;
  // A copy or a move that GCC writes sets each member from another object.
  if (DECL_DEFAULTED_FN(decl) && !DECL_INHERITED_CTOR(decl) && TYPE_REF_P(TREE_TYPE(tree_last(DECL_ARGUMENTS(decl)))))
    return;
  each_node(DECL_SAVED_TREE(decl), [&](tree node) {
    if (TREE_CODE(node) == EXPR_STMT)
      relocate_initialiser(decl, node);
  });
}

// Templates

// Each by where it is defined, with its name, and whether the unit instantiates it.
std::map<location_t, std::pair<std::string, bool>> templates;

bool is_from_template(tree decl) { return decl && DECL_LANG_SPECIFIC(decl) && DECL_TEMPLATE_INFO(decl); }

void note_template(void *data, void *) {
  tree decl = static_cast<tree>(data);
  if (!lang_GNU_CXX() || TREE_CODE(decl) != FUNCTION_DECL || !is_from_template(decl) || !is_in_scope(decl) ||
      DECL_TEMPLATE_SPECIALIZATION(decl) || DECL_DEFAULTED_FN(decl) ||
      (DECL_ARTIFICIAL(decl) && !DECL_LAMBDA_FUNCTION_P(decl)) || is_from_template(decl_function_context(decl)))
    return;
  auto &known = templates[DECL_SOURCE_LOCATION(decl)];
  // A friend in a class template is no instance by its flags, and neither is a generic lambda itself.
  if (!processing_template_decl && (DECL_TEMPLATE_INSTANTIATION(decl) || !DECL_LAMBDA_FUNCTION_P(decl)))
    known.second = true;
  else if (known.first.empty())
    known.first = lang_hooks.decl_printable_name(decl, 1);
}

} // namespace trees

bool is_front_ends_test(const gcond *test) {
  using namespace trees;
  tree constant = gimple_cond_rhs(test);
  tree name = TREE_CODE(constant) == INTEGER_CST ? TYPE_NAME(TREE_TYPE(constant)) : NULL_TREE;
  return (name && TREE_CODE(name) == IDENTIFIER_NODE && id_equal(name, added_null)) ||
         expansions.count(get_pure_location(gimple_location(test)));
}

bool stores_ordering(const gimple *statement) {
  tree result = is_gimple_assign(statement) ? get_base_address(gimple_assign_lhs(statement)) : NULL_TREE;
  return result && DECL_P(result) && trees::orderings.count({DECL_UID(result), get_pure_location(gimple_location(statement))});
}

location_t counted_location(location_t where) {
  const auto condition = trees::conditions.empty() ? trees::conditions.end() : trees::conditions.find(get_pure_location(where));
  return condition == trees::conditions.end() ? where : condition->second;
}

location_t settle_location(gimple *statement) {
  using namespace trees;
  const location_t where = gimple_location(statement);
  if (displaced.empty())
    return where;
  const auto given = displaced.find({DECL_UID(DECL_ORIGIN(cfun->decl)), get_pure_location(where)});
  if (given != displaced.end())
    gimple_set_location(statement, set_block(given->second, gimple_block(statement)));
  return where;
}

void send_templates() {
  if (trees::templates.empty())
    return;
  // `cover::Template`
  Request request("cover.templates");
  request.number(trees::templates.size());
  for (const auto &known : trees::templates) {
    const expanded_location place = expand_location(known.first);
    request.text(known.second.first).text(place.file).number(place.line).number(place.column).flag(known.second.second);
  }
  request.tell();
}

void watch_front_end() {
  using namespace trees;
  if (lang_GNU_Fortran())
    return;
  gcc_gimplify_expr = lang_hooks.gimplify_expr;
  lang_hooks.gimplify_expr = gimplify_expr;
  on_event(PLUGIN_PRE_GENERICIZE, relocate_initialisers);
  on_event(PLUGIN_FINISH_PARSE_FUNCTION, note_template);
}

} // namespace cover
} // namespace primrose
