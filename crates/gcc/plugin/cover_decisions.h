// The operands of the source's Boolean expressions, numbered through the unit.
#pragma once

#include "gcc.h"

namespace primrose::cover {

// `coverage::record::Role`
enum class Role : unsigned char { test, loop_test, choice, left_of_and, right_of_and, left_of_or, right_of_or };

// `description::Operand`. Numbers 0 and 1 are the outcomes of its decision.
struct Operand {
  unsigned next[2];
  Role role;
  location_t anchor;
  // One of its own, where the anchor may not serve.
  location_t token = UNKNOWN_LOCATION;
  // The whole decision, and in that the last of its operands.
  unsigned root = 0, last = 0;
  // The part that it begins with, once GCC has taken it apart; and the operand that it would be that part of.
  unsigned first = 0, whole = 0;
  bool assumed = false, is_negated = false, is_anchor_outside = false;
  bool is_wrapped = false, is_withdrawn = false;
  // It was a decision, until another tested its result.
  bool is_joined = false;
  // It is a constant: one that no run can stop or leave in, or one that has a mark after its side effects.
  bool is_immediate = false, is_marked = false;
  // Its test is true when a `bool` is false.
  bool tests_for_false = false;

  // Its test has become the opposite.
  void negate() {
    std::swap(next[0], next[1]);
    is_negated ^= true;
    assumed ^= true;
  }
};

// Follows an expression that is about to be gimplified through our changes to it, in case it is a conditional.
class Conditional {
public:
  explicit Conditional(tree &node);
  void note(tree node, gimple_seq *before);

private:
  unsigned operand_ = 0;
  tree then_ = NULL_TREE;
  // Of the operator, if it is a `?:` whose test was hidden in time. Folding may have negated any other.
  location_t choice_ = UNKNOWN_LOCATION;
};

// Takes an assignment that is about to be gimplified, in case a coroutine keeps a part of a decision by it.
void note_result(tree store);
// Gives each test of a function that has just been gimplified its operand's number as its uid.
void number_tests(tree decl);
// GCC 16 makes `b != 0` of `b == 0` as it builds the graph, and swaps the edges. This has the operand follow.
void follow_test(unsigned number, const gcond *test);
// Whether we added the statement to keep a place in sight. If that is the end of an operand, it assigns its number.
bool is_mark(const gimple *statement);
const Operand &operand_numbered(unsigned number);

} // namespace primrose::cover
