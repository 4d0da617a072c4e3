// The front ends copy an operand that has no side effects wherever they need its value twice: in `a[x ? 1 : 0] += 2`,
// in `(x ? a : b)->virtual_function()`, or to convert a pointer that may be null. Only one copy is the source's.
#include "cover_wrappers.h"

#include <tree-iterator.h>

namespace primrose::cover::trees {

// Whether it has a decision, or may be what folding has left of one.
bool may_decide(tree node) {
  const tree_code code = TREE_CODE(node);
  const bool may_be_folded = code == MIN_EXPR || code == MAX_EXPR || code == ABS_EXPR || code == ABSU_EXPR ||
                             (lang_GNU_CXX() && (BINARY_CLASS_P(node) || value_when_set(node)));
  return code == COND_EXPR || is_short_circuit(node) || is_hidden(node) || may_be_folded;
}

// Folding moves the location of a choice, but not that of its test.
location_t place_of(tree node) {
  tree test = TREE_CODE(node) == COND_EXPR ? wrapper_outermost(COND_EXPR_COND(node)) : node;
  for (tree own : {is_hidden(test) ? TREE_OPERAND(test, 0) : test, test})
    if (EXPR_HAS_LOCATION(own))
      return caret_of(own);
  // An operator that was folded out of a hint has none, but the hints that it has given its operands do.
  tree hint = is_short_circuit(node) ? find_node(node, is_hint) : NULL_TREE;
  return caret_of(hint ? hint : node);
}

// Copies share these, and the gimplifier evaluates each once.
bool is_evaluated_once(tree node) { return TREE_CODE(node) == SAVE_EXPR || TREE_CODE(node) == TARGET_EXPR; }

// Visits the operations of one copy.
template <typename Visit> void each_operation(tree node, const Visit &visit) {
  if (!node || !EXPR_P(node) || is_evaluated_once(node))
    return;
  visit(node);
  for (int i = 0; i < TREE_OPERAND_LENGTH(node); i++)
    each_operation(TREE_OPERAND(node, i), visit);
}

// Apart from its operands'. The flag does not say, since wrappers pretend to have one.
bool has_own_effect(tree node) {
  if (TREE_CODE(node) == CALL_EXPR)
    return !(call_expr_flags(node) & (ECF_CONST | ECF_PURE));
  const tree_code code = TREE_CODE(node);
  const bool only_computes = UNARY_CLASS_P(node) || BINARY_CLASS_P(node) || REFERENCE_CLASS_P(node) ||
                             truth_value_p(code) || code == COND_EXPR || code == ADDR_EXPR || code == ANNOTATE_EXPR;
  return only_computes ? REFERENCE_CLASS_P(node) && TREE_THIS_VOLATILE(node) : TREE_SIDE_EFFECTS(node);
}

bool is_same_value(tree one, tree other) {
  for (tree *own : {&one, &other})
    while (*own && TREE_CODE(*own) == ANNOTATE_EXPR)
      *own = TREE_OPERAND(*own, 0);
  if (!one || !other)
    return one == other;
  if (!EXPR_P(one) || is_evaluated_once(one))
    return one == other ? !DECL_P(one) || !TREE_THIS_VOLATILE(one) : operand_equal_p(one, other, OEP_ONLY_CONST);
  if (TREE_CODE(one) != TREE_CODE(other) || TREE_OPERAND_LENGTH(one) != TREE_OPERAND_LENGTH(other))
    return false;
  for (int i = 0; i < TREE_OPERAND_LENGTH(one); i++)
    if (!is_same_value(TREE_OPERAND(one, i), TREE_OPERAND(other, i)))
      return false;
  return true;
}

// What it decides by, each test once. Folding may have moved other operations into a copy's arms.
std::vector<tree> tests_in(tree root) {
  std::vector<tree> tests;
  each_operation(root, [&](tree node) {
    const bool is_choice = TREE_CODE(node) == COND_EXPR;
    tree test = is_choice ? COND_EXPR_COND(node) : node;
    if ((is_choice || is_short_circuit(node) || node == root) &&
        std::none_of(tests.begin(), tests.end(), [&](tree own) { return is_same_value(own, test); }))
      tests.push_back(test);
  });
  return tests;
}

// They have the same place, or one has lost its own.
bool is_copy(tree copy, tree original) {
  if (copy == original || TREE_CODE(copy) != TREE_CODE(original))
    return false;
  bool has_effect = false, is_inside = false;
  for (tree root : {copy, original})
    each_operation(root, [&](tree node) {
      has_effect |= has_own_effect(node);
      is_inside |= root == original && node == copy;
    });
  if (has_effect)
    return false;
  // The elements of a parameter pack share their places, and have other tests.
  if (place_of(original) != UNKNOWN_LOCATION) {
    const std::vector<tree> own = tests_in(copy), others = tests_in(original);
    return std::equal(own.begin(), own.end(), others.begin(), others.end(), is_same_value);
  }
  return is_inside ? is_same_value(COND_EXPR_COND(copy), COND_EXPR_COND(original))
                   : place_of(copy) == UNKNOWN_LOCATION && is_same_value(copy, original);
}

// Those of the current function.
std::map<tree, location_t> repeats;

// Goes through a body by regions, each of which is evaluated whole. A copy is a repeat if its own region has another,
// or a region around it in the same expression.
class Repeats {
public:
  void mark(tree body) {
    for (statements_.push_back(body); !statements_.empty();) {
      tree statement = statements_.back();
      statements_.pop_back();
      go_through(statement);
    }
  }

private:
  using Evaluated = std::multimap<location_t, tree>;

  struct Region {
    std::vector<Evaluated::iterator> evaluated;
    std::vector<tree> inner;
  };

  void go_through(tree root) {
    Region region;
    visit(root, region);
    for (tree inner : region.inner)
      go_through(inner);
    for (auto own : region.evaluated)
      evaluated_.erase(own);
  }

  void visit(tree node, Region &region) {
    if (!node || (is_evaluated_once(node) && shared_.add(node)))
      return;
    if (TREE_CODE(node) == STATEMENT_LIST)
      for (tree statement : tsi_range(node))
        region.inner.push_back(statement);
    else if (TREE_CODE(node) == CONSTRUCTOR)
      for (const constructor_elt &element : CONSTRUCTOR_ELTS(node))
        visit(element.value, region);
    else if (TREE_CODE(node) == DECL_EXPR && VAR_P(DECL_EXPR_DECL(node)) && !TREE_STATIC(DECL_EXPR_DECL(node)))
      visit(DECL_INITIAL(DECL_EXPR_DECL(node)), region);
    else if (EXPR_P(node) && !(may_decide(node) && is_repeated(node, region)))
      visit_operands(node, region);
  }

  void visit_operands(tree node, Region &region) {
    const bool is_choice = TREE_CODE(node) == COND_EXPR;
    // GCC silences the test that it makes for `delete`. Any other choice with no value is an `if`.
    const bool is_if =
        is_choice && VOID_TYPE_P(TREE_TYPE(node)) && !warning_suppressed_p(COND_EXPR_COND(node), OPT_Wnonnull_compare);
    for (int i = 0; i < TREE_OPERAND_LENGTH(node); i++) {
      tree operand = TREE_OPERAND(node, i);
      if (is_if && i > 0)
        statements_.push_back(operand);
      else if (STATEMENT_CLASS_P(node) || ((is_choice || is_short_circuit(node)) && i > 0))
        region.inner.push_back(operand);
      else
        visit(operand, region);
    }
  }

  bool has_original(tree node, location_t place) const {
    const auto is_original = [&](const auto &own) { return is_copy(node, own.second); };
    if (place == UNKNOWN_LOCATION)
      return std::any_of(evaluated_.begin(), evaluated_.end(), is_original);
    for (auto [first, last] : {evaluated_.equal_range(place), evaluated_.equal_range(UNKNOWN_LOCATION)})
      if (std::any_of(first, last, is_original))
        return true;
    return false;
  }

  bool is_repeated(tree node, Region &region) {
    const location_t place = place_of(node);
    if (place == UNKNOWN_LOCATION && TREE_CODE(node) != COND_EXPR)
      return false;
    if (!has_original(node, place)) {
      region.evaluated.push_back(evaluated_.emplace(place, node));
      return false;
    }
    each_operation(node, [&](tree own) { mark_added(own, place); });
    repeats.emplace(node, EXPR_LOCATION(node));
    return true;
  }

  std::vector<tree> statements_;
  Evaluated evaluated_;
  hash_set<tree> shared_;
};

// Once the gimplifier has unshared the current function's body.
void mark_repeats() {
  repeats.clear();
  if (is_in_scope(cfun->decl))
    Repeats().mark(DECL_SAVED_TREE(cfun->decl));
}

// The gimplifier gives an argument the location of its call.
void mark_again(tree node) {
  if (const auto repeat = repeats.find(node); repeat != repeats.end())
    SET_EXPR_LOCATION(node, repeat->second);
}

} // namespace primrose::cover::trees
