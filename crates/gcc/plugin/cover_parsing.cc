// C folds each expression as soon as it is parsed, and C++ each variable's initialiser. So the test of a `?:` in C is
// hidden while the parser is at it, and C++ is made to leave an initialiser until it has the whole body.
#include "cover_parsers.h"
#include "cover_wrappers.h"

PRIMROSE_WEAK tree c_common_truthvalue_conversion(location_t, tree);
PRIMROSE_WEAK tree convert(tree, tree);
PRIMROSE_WEAK tree c_wrap_maybe_const(tree, bool);

namespace primrose::cover {
namespace trees {

const char *(*gcc_invalid_conversion)(const_tree, const_tree);
void (*gcc_insert_attributes)(tree, tree *);

// By function, the number of errors before the first of these measures in it.
std::map<unsigned, int> earlier_errors;

void note_measure() { earlier_errors.emplace(DECL_UID(cfun->decl), errorcount); }

bool has_hidden_tests() { return cfun && earlier_errors.count(DECL_UID(cfun->decl)); }

// Some code compiles only with its `?:` in sight, as under `#pragma omp atomic compare`.
void suspect_measures(void *data, void *) {
  tree decl = static_cast<tree>(data);
  const auto earlier = earlier_errors.find(DECL_UID(decl));
  if (earlier != earlier_errors.end() && errorcount > earlier->second)
    suspect(hiding, decl);
}

// C converts a condition to a value when the `?` is next, takes that token, and then promotes the condition.
location_t question_mark;
// The first operand of `x ?: y`. It is promoted again to be tested.
tree saved_operand;

const char *invalid_conversion(const_tree from, const_tree to) {
  const parsers::Token *next = parsers::next_in_c();
  if (next && next->type == CPP_QUERY)
    question_mark = next->location;
  return gcc_invalid_conversion(from, to);
}

bool is_promoting_test(const_tree type) {
  if (!question_mark || parsers::next_in_c()->type == CPP_QUERY)
    return false;
  if ((INTEGRAL_TYPE_P(type) || POINTER_TYPE_P(type) || SCALAR_FLOAT_TYPE_P(type)) && can_hide())
    return true;
  question_mark = UNKNOWN_LOCATION;
  return false;
}

// An object's size is unknown if its address has a side effect. C marks these as used before it reads the argument.
const built_in_function size_functions[] = {BUILT_IN_OBJECT_SIZE, BUILT_IN_DYNAMIC_OBJECT_SIZE};

bool asks_for_size(const_tree callee) {
  return callee && std::any_of(std::begin(size_functions), std::end(size_functions),
                               [&](built_in_function own) { return fndecl_built_in_p(callee, own); });
}

bool may_ask_for_size() {
  return std::any_of(std::begin(size_functions), std::end(size_functions),
                     [](built_in_function own) { return TREE_USED(builtin_decl_explicit(own)); });
}

void forget_size_functions(void *, void *) {
  for (built_in_function own : size_functions)
    TREE_USED(builtin_decl_explicit(own)) = false;
}

tree hidden_if_test(tree promoted) {
  if (promoted == error_mark_node || !is_promoting_test(TREE_TYPE(promoted)))
    return promoted;
  const location_t where = std::exchange(question_mark, UNKNOWN_LOCATION);
  const bool is_saved = std::exchange(saved_operand, NULL_TREE);
  if (CONSTANT_CLASS_P(promoted) || EXPR_INT_CONST_OPERANDS(promoted))
    return promoted;
  tree test = c_fully_fold(c_common_truthvalue_conversion(where, promoted), false, nullptr, false);
  if (test == error_mark_node || is_constant_test(test))
    return promoted;
  if (!is_saved && parsers::next_in_c()->type == CPP_COLON) {
    question_mark = where;
    saved_operand = build1_loc(EXPR_LOCATION(promoted), SAVE_EXPR, TREE_TYPE(promoted), promoted);
    TREE_SIDE_EFFECTS(saved_operand) = true;
    return saved_operand;
  }
  note_measure();
  tree wrapper = hidden(test, EXPR_LOC_OR_LOC(test, where), integer_type_node);
  TREE_SIDE_EFFECTS(wrapper) = TREE_SIDE_EFFECTS(test) || !may_ask_for_size();
  // Only folding finds that side effect. The parser would order the operands of `+=` by it.
  tree value = c_wrap_maybe_const(wrapper, true);
  TREE_SIDE_EFFECTS(value) = TREE_SIDE_EFFECTS(test);
  // This folds to the bare wrapper. Any other value would be compared with zero, and folding knows comparisons.
  return build3_loc(where, COND_EXPR, integer_type_node, value, integer_one_node, integer_zero_node);
}

// A conversion folds a `?:` and those in its arms, but not their tests. So the side effect shows in all but the result.
tree converted_choice(tree type, tree choice) {
  static tree current;
  if (choice == current)
    return NULL_TREE;
  const auto has_effect = [](tree node) { return is_hidden(node) && TREE_SIDE_EFFECTS(node); };
  each_node(choice, [&](tree node) {
    if (node != choice && EXPR_P(node) && !TREE_SIDE_EFFECTS(node) && find_node(node, has_effect))
      TREE_SIDE_EFFECTS(node) = true;
  });
  const bool had_effects = TREE_SIDE_EFFECTS(choice);
  tree outer = std::exchange(current, choice), converted = convert(type, choice);
  current = outer;
  if (EXPR_P(converted) && !had_effects)
    TREE_SIDE_EFFECTS(converted) = false;
  return converted;
}

// C++ does not fold the initialiser of an automatic variable in a `constexpr` function. So the function is one from
// the start of each of these declarations to its end.
std::vector<std::pair<tree, tree>> declarations;

// Marks such a variable in a template, since an instance has no tokens.
constexpr char has_choice[] = "primrose choice";

// Whether the parser is at an initialiser that has a `?:`, and no statement expression.
bool is_at_choice() {
  auto [token, end] = parsers::rest_in_cxx();
  if (token == end || (token->type != CPP_EQ && token->type != CPP_OPEN_PAREN && token->type != CPP_OPEN_BRACE))
    return false;
  bool found = false;
  for (int depth = 0; token < end && depth >= 0; token++) {
    const cpp_ttype type = token->type;
    if (depth == 0 && (type == CPP_SEMICOLON || type == CPP_COMMA) && (found || type == CPP_SEMICOLON))
      break;
    if (type == CPP_OPEN_PAREN && token[1].type == CPP_OPEN_BRACE)
      return false;
    found |= type == CPP_QUERY;
    depth += (type == CPP_OPEN_PAREN || type == CPP_OPEN_BRACE) - (type == CPP_CLOSE_PAREN || type == CPP_CLOSE_BRACE);
  }
  return found;
}

void begin_declaration(tree decl, tree *attributes) {
  const bool is_marked = VAR_P(decl) && lookup_attribute(has_choice, *attributes);
  if (is_marked)
    *attributes = remove_attribute(has_choice, *attributes);
  gcc_insert_attributes(decl, attributes);
  if (!VAR_P(decl) || is_global_var(decl) || !can_hide() || cfun->decl != current_function_decl ||
      DECL_DECLARED_CONSTEXPR_P(cfun->decl) || (DECL_CONTEXT(decl) && DECL_CONTEXT(decl) != cfun->decl) ||
      !(is_marked || (!DECL_CONTEXT(decl) && is_at_choice())))
    return;
  if (!declared::in_template()) {
    // GCC folds an aggregate all the same, and `auto` may be a type that no `constexpr` function can have.
    if (!SCALAR_TYPE_P(TREE_TYPE(decl)) && !TYPE_REF_P(TREE_TYPE(decl)))
      return;
    note_measure();
    declarations.emplace_back(decl, cfun->decl);
    // OpenMP keeps the initialiser of a loop's variable apart.
    DECL_DECLARED_CONSTEXPR_P(cfun->decl) = DECL_NONTRIVIALLY_INITIALIZED_P(decl) = true;
  } else if (!pch_file && !flag_modules) {
    // The plain compiler may read those, and would warn of the attribute.
    DECL_ATTRIBUTES(decl) = tree_cons(get_identifier(has_choice), NULL_TREE, DECL_ATTRIBUTES(decl));
    ATTR_IS_DEPENDENT(DECL_ATTRIBUTES(decl)) = true;
  }
}

void end_declaration(void *decl, void *) {
  if (!declarations.empty() && declarations.back().first == decl) {
    DECL_DECLARED_CONSTEXPR_P(declarations.back().second) = false;
    declarations.pop_back();
  }
}

void check_declarations_ended(void *decl, void *) {
  if (!declarations.empty() && declarations.back().second == decl) {
    end_declaration(declarations.back().first, nullptr);
    error("covering a conditional would make this function %<constexpr%>");
  }
}

} // namespace trees

void watch_parser() {
  using namespace trees;
  on_event(PLUGIN_FINISH_PARSE_FUNCTION, suspect_measures);
  if (lang_GNU_CXX()) {
    gcc_insert_attributes = std::exchange(targetm.insert_attributes, begin_declaration);
    on_event(PLUGIN_FINISH_DECL, end_declaration);
    on_event(PLUGIN_PRE_GENERICIZE, check_declarations_ended);
  } else {
    gcc_invalid_conversion = std::exchange(targetm.invalid_conversion, invalid_conversion);
    on_event(PLUGIN_START_PARSE_FUNCTION, forget_size_functions);
  }
}

} // namespace primrose::cover
