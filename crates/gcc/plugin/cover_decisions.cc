// Which tests form one decision. The gimplifier makes a conditional of each operand of `&&` and `||`, and then
// `if (a && b)` looks like `if (a) if (b)`. So each operand is noted before that, with where its two values lead.
#include "cover_decisions.h"
#include "cover_awaits.h"
#include "cover_wrappers.h"

#include <builtins.h>
#include <gimple-walk.h>
#include <gimplify.h>
#include <tree-iterator.h>

namespace primrose::cover {
namespace decisions {

// The first two stand for the outcomes.
std::vector<Operand> operands(2);
// The operands that are yet to be the test of a conditional.
std::map<tree, unsigned> pending;
// For an operand that is a `?:`, the end of the operands that it has if GCC branches on its arms.
std::map<unsigned, unsigned> parts_end;
// The places of each decision's operators.
std::set<std::pair<unsigned, location_t>> operators;

unsigned add(Operand operand) {
  const unsigned index = operands.size();
  operand.root = operand.root ? operand.root : index;
  operands.push_back(operand);
  operands[operand.root].last = index;
  return index;
}

// A variable may be several operands, so each gets a node of its own.
void expect(tree &test, unsigned index) {
  if (!EXPR_P(test) || TREE_CODE(test) == SAVE_EXPR || TREE_CODE(test) == TARGET_EXPR) {
    test = build1(NOP_EXPR, TREE_TYPE(test), test);
    operands[index].is_wrapped = true;
  }
  pending[test] = index;
}

Operand part_of(unsigned whole, Role role, location_t anchor) {
  Operand part{{operands[whole].next[0], operands[whole].next[1]}, role, anchor};
  part.root = operands[whole].root;
  part.assumed = operands[whole].assumed;
  return part;
}

void split(unsigned index, tree test);

unsigned add_operand(tree &test, Operand operand) {
  const unsigned index = add(operand);
  if (trees::is_short_circuit(test))
    return split(index, test), index;
  if (TREE_CODE(test) == COND_EXPR && !VOID_TYPE_P(TREE_TYPE(COND_EXPR_THEN(test))) &&
      !VOID_TYPE_P(TREE_TYPE(COND_EXPR_ELSE(test)))) {
    Operand choice = part_of(index, Role::test, UNKNOWN_LOCATION);
    const Operand arm = choice;
    choice.next[1] = add_operand(COND_EXPR_THEN(test), arm);
    choice.next[0] = add_operand(COND_EXPR_ELSE(test), arm);
    choice.whole = index;
    expect(COND_EXPR_COND(test), add(choice));
    parts_end[index] = operands.size();
  }
  expect(test, index);
  return index;
}

// What has the same truth as `node`, or the opposite, if that is directly inside it.
tree *truth_within(tree node, bool &is_negated) {
  switch (TREE_CODE(node)) {
  case EQ_EXPR:
  case NE_EXPR:
    is_negated ^= TREE_CODE(node) == EQ_EXPR;
    return integer_zerop(TREE_OPERAND(node, 1)) ? &TREE_OPERAND(node, 0) : nullptr;
  case TRUTH_NOT_EXPR:
    is_negated ^= true;
    return &TREE_OPERAND(node, 0);
  CASE_CONVERT:
  case NON_LVALUE_EXPR:
  case CLEANUP_POINT_EXPR:
  case SAVE_EXPR:
  case ANNOTATE_EXPR:
    return &TREE_OPERAND(node, 0);
  case COMPOUND_EXPR:
  case TARGET_EXPR:
  case BIND_EXPR:
    return &TREE_OPERAND(node, 1);
  case STATEMENT_LIST:
    return STATEMENT_LIST_TAIL(node) ? &STATEMENT_LIST_TAIL(node)->stmt : nullptr;
  case MODIFY_EXPR:
  case INIT_EXPR:
    return is_temporary(TREE_OPERAND(node, 0)) ? &TREE_OPERAND(node, 1) : nullptr;
  default:
    return trees::is_hint(node) ? &CALL_EXPR_ARG(node, 0) : nullptr;
  }
}

// A token of an operand: its innermost that is not where folding has put all of a negation or a hint.
location_t token_of(tree operand, location_t outside) {
  location_t found = UNKNOWN_LOCATION;
  bool is_negated = false;
  for (tree *node = &operand; node && *node; node = truth_within(*node, is_negated)) {
    if (trees::is_hint(*node))
      outside = caret_of(*node), found = UNKNOWN_LOCATION;
    else if (EXPR_HAS_LOCATION(*node) && !CONVERT_EXPR_P(*node) && caret_of(*node) != outside)
      found = caret_of(*node);
  }
  return found;
}

bool is_before(location_t one, location_t other) {
  return one > BUILTINS_LOCATION && other > BUILTINS_LOCATION && linemap_compare_locations(line_table, one, other) > 0;
}

void split(unsigned index, tree test) {
  const bool is_and = TREE_CODE(test) == TRUTH_ANDIF_EXPR;
  tree &left = TREE_OPERAND(test, 0), &right = TREE_OPERAND(test, 1);
  // Folding gives an operator the location of what it removes around it, such as `!` or `&& 1`.
  const location_t where = caret_of(test);
  // One that it has made anew, as inside a hint, may have that of an operator around it.
  const bool is_taken = !operators.emplace(operands[index].root, where).second;
  const bool is_late = is_taken || is_before(caret_of(right), where);
  const bool is_early = is_before(where, caret_of(left)) && !is_before(caret_of(right), caret_of(left));
  const bool is_moved = is_late || is_early || !trees::is_operator(EXPR_LOCATION(test));
  Operand operand = part_of(index, is_and ? Role::right_of_and : Role::right_of_or, is_late ? UNKNOWN_LOCATION : where);
  operand.assumed = is_and;
  operand.is_anchor_outside = is_early;
  operand.token = is_moved ? token_of(right, where) : UNKNOWN_LOCATION;
  operand.next[is_and] = add_operand(right, operand);
  operand.role = is_and ? Role::left_of_and : Role::left_of_or;
  operand.token = is_moved ? token_of(left, where) : UNKNOWN_LOCATION;
  const unsigned first = add_operand(left, operand);
  operands[index].first = first;
}

// Goes inward to what gives a node its truth.
tree &core_of(tree &node, bool &is_negated) {
  // The gimplifier is about to give each operand of `&&` and `||` a hint of its own.
  if (tree folded = trees::is_hint(node) ? fold_call_expr(EXPR_LOCATION(node), node, false) : NULL_TREE)
    node = folded;
  bool is_inner_negated = is_negated;
  tree *inner = trees::is_hidden(node) ? nullptr : truth_within(node, is_inner_negated);
  return inner && *inner ? core_of(*inner, is_negated = is_inner_negated) : node;
}

// Whether branches alone give a node its truth, as in `a || b` or `a ? (f(), 1) : 0`.
bool is_flag(tree &node) {
  bool is_negated = false;
  tree core = core_of(node, is_negated);
  if (TREE_CODE(core) == COND_EXPR)
    return COND_EXPR_THEN(core) && COND_EXPR_ELSE(core) && is_flag(COND_EXPR_THEN(core)) &&
           is_flag(COND_EXPR_ELSE(core));
  return integer_zerop(core) || integer_onep(core) || trees::is_short_circuit(core) || trees::is_hidden(core);
}

constexpr char mark_name[] = "primrose_mark";

tree mark(unsigned number) {
  tree variable = create_tmp_var(unsigned_type_node, mark_name);
  tree store = build2(MODIFY_EXPR, void_type_node, variable, build_int_cst(unsigned_type_node, number));
  trees::mark_added(store, get_pure_location(input_location));
  return store;
}

// No branch will show that a run got past the side effects before a constant, as in `a && (f(), 1)`.
void mark_end(tree &constant, unsigned index) {
  constant = build2(COMPOUND_EXPR, TREE_TYPE(constant), mark(index), constant);
  operands[index].is_marked = true;
}

bool is_idle(tree arm) {
  return !trees::find_node(arm, [](tree node) {
    const tree_code code = TREE_CODE(node);
    if (code == DECL_EXPR)
      return VAR_P(DECL_EXPR_DECL(node)) && DECL_INITIAL(DECL_EXPR_DECL(node));
    const bool only_holds = code == BIND_EXPR || code == CLEANUP_POINT_EXPR || code == COND_EXPR || code == LABEL_EXPR;
    return EXPR_P(node) && TREE_SIDE_EFFECTS(node) && !only_holds && !CONVERT_EXPR_P(node);
  });
}

// GCC drops the last branches of `if (a && b);` and keeps the first, which they would mask. This keeps all.
void keep_branches(tree choice) {
  tree &then = COND_EXPR_THEN(choice);
  if (is_idle(then) && is_idle(COND_EXPR_ELSE(choice)))
    then = then ? build2(COMPOUND_EXPR, void_type_node, mark(0), then) : mark(0);
}

// Where the evaluation of a flag begins, which is the value of the operand `whole` or its opposite.
unsigned add_flag(unsigned whole, tree &node, bool is_negated, bool is_arm) {
  tree &core = core_of(node, is_negated);
  Operand flag = part_of(whole, Role::test, UNKNOWN_LOCATION);
  flag.whole = is_arm ? 0 : whole;
  if (TREE_CODE(core) == INTEGER_CST) {
    flag.assumed = integer_zerop(core) == is_negated;
    if (!TREE_SIDE_EFFECTS(node))
      return flag.next[flag.assumed];
    const unsigned index = is_arm ? add(flag) : whole;
    operands[index].assumed = flag.assumed;
    return mark_end(core, index), index;
  }
  const bool is_choice = TREE_CODE(core) == COND_EXPR;
  if (is_choice) {
    flag.next[1] = add_flag(whole, COND_EXPR_THEN(core), is_negated, true);
    flag.next[0] = add_flag(whole, COND_EXPR_ELSE(core), is_negated, true);
  } else if (is_negated) {
    std::swap(flag.next[0], flag.next[1]);
  }
  const unsigned index = add(flag);
  expect(is_choice ? COND_EXPR_COND(core) : core, index);
  return index;
}

// By each temporary of a coroutine that has the result of a decision, that decision.
std::map<tree, unsigned> results;
// By a decision, those that have become parts of it.
std::multimap<unsigned, unsigned> joined;
// The operand that each `Split` is, if it is the right operand of another.
std::map<tree, unsigned> inner_splits;

// Makes a value the test of a conditional, which is this operand.
void branch_on(tree &value, unsigned index) {
  tree type = TREE_TYPE(value);
  value = build3_loc(caret_of(value), COND_EXPR, type, value, build_one_cst(type), build_zero_cst(type));
  expect(COND_EXPR_COND(value), index);
}

// Gives the operand that the statement's test is.
unsigned add_split(tree statement, const awaits::Split &split) {
  const auto outer = inner_splits.extract(statement);
  const unsigned whole = outer ? outer.mapped() : add({{0, 1}, Role::test, UNKNOWN_LOCATION});
  if (!outer && split.result)
    results[split.result] = whole;
  const location_t where = EXPR_LOCATION(statement);
  Operand operand = part_of(whole, split.is_and ? Role::right_of_and : Role::right_of_or, where);
  operand.assumed = split.is_and;
  operand.token = split.right ? token_of(*split.right, where) : UNKNOWN_LOCATION;
  const unsigned right = operand.next[split.is_and] = add(operand);
  if (split.inner)
    inner_splits[split.inner] = right;
  else if (split.right)
    branch_on(*split.right, right);
  operand.role = split.is_and ? Role::left_of_and : Role::left_of_or;
  operand.token = token_of(COND_EXPR_COND(statement), where);
  operand.whole = whole;
  if (!split.is_and)
    operand.negate();
  return add(operand);
}

void redirect(unsigned root, const unsigned (&outcomes)[2]) {
  for (unsigned index = root; index <= operands[root].last; index++)
    for (unsigned &next : operands[index].next)
      next = operands[index].root == root && next < 2 ? outcomes[next] : next;
  for (auto [part, end] = joined.equal_range(root); part != end; ++part)
    redirect(part->second, outcomes);
}

// If the operand only tests the result of a decision, makes that its parts.
void join_result(unsigned index, tree &test) {
  bool is_negated = false;
  const auto result = results.extract(awaits::flag_of(core_of(test, is_negated)));
  if (!result)
    return;
  Operand &whole = operands[index];
  redirect(result.mapped(), {whole.next[is_negated], whole.next[!is_negated]});
  joined.emplace(whole.root, result.mapped());
  whole.first = result.mapped();
  operands[result.mapped()].is_joined = true;
}

// Whether the test is that a `bool` has this value.
bool tests_for(bool value, const gcond *test) {
  const tree_code code = gimple_cond_code(test);
  tree constant = gimple_cond_rhs(test), type = TREE_TYPE(gimple_cond_lhs(test));
  const bool is_bool = TREE_CODE(type) == BOOLEAN_TYPE || (INTEGRAL_TYPE_P(type) && TYPE_PRECISION(type) == 1);
  return is_bool && TREE_CODE(constant) == INTEGER_CST &&
         code == (integer_zerop(constant) == value ? NE_EXPR : EQ_EXPR);
}

// The operands that have begun, innermost last, each with whether it has had only plain assignments so far.
using Markers = std::vector<std::pair<unsigned, bool>>;

// Each marker is followed by its operand's test, after the markers and tests of what is inside that operand.
tree pair_with_marker(gimple_stmt_iterator *at, bool *, walk_stmt_info *walk) {
  auto &markers = *static_cast<Markers *>(walk->info);
  gimple *statement = gsi_stmt(*at);
  if (gimple_nop_p(statement) && gimple_uid(statement)) {
    if (!markers.empty())
      markers.back().second = false;
    markers.emplace_back(gimple_uid(statement), true);
    gsi_remove(at, true);
    walk->removed_stmt = true;
  } else if (is_a<gcond *>(statement) && !markers.empty()) {
    tree left = gimple_cond_lhs(statement), right = gimple_cond_rhs(statement);
    tree value = is_gimple_min_invariant(left) && is_gimple_min_invariant(right)
                     ? fold_binary(gimple_cond_code(statement), boolean_type_node, left, right)
                     : NULL_TREE;
    Operand &operand = operands[markers.back().first];
    if (value && TREE_CODE(value) == INTEGER_CST)
      operand.assumed = !integer_zerop(value), operand.is_immediate = markers.back().second && !operand.is_marked;
    operand.tests_for_false = tests_for(false, as_a<gcond *>(statement));
    gimple_set_uid(statement, markers.back().first);
    markers.pop_back();
  } else if (!markers.empty() && !is_gimple_debug(statement)) {
    markers.back().second &= is_gimple_assign(statement) && !gimple_could_trap_p(statement);
  }
  return NULL_TREE;
}

} // namespace decisions

Conditional::Conditional(tree &node) {
  using namespace decisions;
  const bool is_choice = TREE_CODE(node) == COND_EXPR;
  if (!is_choice && !trees::is_hidden(node))
    return;
  then_ = is_choice ? COND_EXPR_THEN(node) : NULL_TREE;
  tree &test = is_choice ? COND_EXPR_COND(node) : node;
  const auto found = pending.find(test);
  const bool is_wrapped = found != pending.end() && std::exchange(operands[found->second].is_wrapped, false);
  test = is_wrapped ? TREE_OPERAND(test, 0) : test;
  choice_ = trees::is_hidden(test) && !trees::may_be_negated(test) ? EXPR_LOCATION(test) : UNKNOWN_LOCATION;
  if (found == pending.end())
    return;
  operand_ = found->second;
  pending.erase(found);
  if (operands[operand_].is_withdrawn)
    operand_ = 0;
}

void Conditional::note(tree node, gimple_seq *before) {
  using namespace decisions;
  if (TREE_CODE(node) != COND_EXPR)
    return;
  if (const auto split = operand_ ? std::nullopt : awaits::split_of(node, inner_splits.count(node)))
    operand_ = add_split(node, *split);
  if (!operand_) {
    const auto jumps = [](tree arm) { return arm && TREE_CODE(arm) == GOTO_EXPR; };
    const bool may_loop = jumps(COND_EXPR_THEN(node)) || jumps(COND_EXPR_ELSE(node));
    operand_ = add({{0, 1}, may_loop ? Role::loop_test : Role::test, EXPR_LOCATION(node)});
  }
  Operand &own = operands[operand_];
  if (choice_ && own.role <= Role::choice)
    own.role = Role::choice, own.anchor = choice_;
  if (then_ && then_ != COND_EXPR_THEN(node) && then_ == COND_EXPR_ELSE(node))
    own.negate();
  if (own.whole)
    operands[own.whole].first = operand_;
  // GCC is testing the value of this `?:`, and not its arms.
  if (const auto end = parts_end.extract(operand_))
    for (unsigned part = operand_ + 1; part < end.mapped(); part++)
      operands[part].is_withdrawn = true;
  tree &test = COND_EXPR_COND(node);
  // One with a value comes back without.
  if (!VOID_TYPE_P(TREE_TYPE(node)))
    return void(pending[test] = operand_);
  // GCC branches on the operands of what follows a comma, too.
  tree last = test;
  STRIP_TYPE_NOPS(last);
  while (TREE_CODE(last) == COMPOUND_EXPR)
    last = TREE_OPERAND(last, 1);
  if (trees::is_short_circuit(last))
    return keep_branches(node), split(operand_, gimple_boolify(last));
  // In `a && (f(), b || c)` GCC computes `b || c` and then tests the result. The conditions are still `b` and `c`.
  if (is_flag(test))
    add_flag(operand_, test, false, false);
  else if (!results.empty())
    join_result(operand_, test);
  gimple *marker = gimple_build_nop();
  gimple_set_uid(marker, operand_);
  gimple_seq_add_stmt_without_update(before, marker);
}

void note_result(tree store) {
  using namespace decisions;
  tree result = awaits::flag_of(TREE_OPERAND(store, 0)), &value = TREE_OPERAND(store, 1);
  const bool is_noted = TREE_CODE(value) == COND_EXPR && pending.count(COND_EXPR_COND(value));
  if (result && !is_noted && !TREE_CONSTANT(value) && is_flag(value))
    branch_on(value, results[result] = add({{0, 1}, Role::test, UNKNOWN_LOCATION}));
}

void number_tests(tree decl) {
  decisions::Markers markers;
  walk_stmt_info walk{};
  walk.info = &markers;
  gimple_seq body = gimple_body(decl);
  walk_gimple_seq_mod(&body, decisions::pair_with_marker, nullptr, &walk);
  gimple_set_body(decl, body);
  decisions::pending.clear();
  decisions::parts_end.clear();
  decisions::operators.clear();
  decisions::results.clear();
  decisions::joined.clear();
  decisions::inner_splits.clear();
}

void follow_test(unsigned number, const gcond *test) {
  Operand &operand = decisions::operands[number];
  if (decisions::tests_for(true, test) && std::exchange(operand.tests_for_false, false))
    operand.negate();
}

bool is_mark(const gimple *statement) {
  tree result = is_gimple_assign(statement) ? gimple_assign_lhs(statement) : NULL_TREE;
  return result && VAR_P(result) && DECL_ARTIFICIAL(result) && startswith(name_of(result), decisions::mark_name);
}

const Operand &operand_numbered(unsigned number) { return decisions::operands[number]; }

} // namespace primrose::cover
