// Where each statement came from: the user's source, or GCC. The graph no longer shows that, so it is noted earlier.
#pragma once

#include "gcc.h"

namespace primrose::cover {

// `description::Branch`
enum class Branch : unsigned char { source, added, skips, shared, flag, dispatch, unknown };

struct Origin {
  // In the source, or UNKNOWN_LOCATION for a statement that is GCC's own.
  location_t location;
  Branch branch;
  // Lowering put it in the place of a `goto`, `break` or `return` that has clean-ups to run.
  bool is_jump;
  // The number of the operand that it tests, or 0.
  unsigned operand = 0;
};

Origin origin_of(gimple *statement);
// Of a position on an edge.
location_t origin_of(location_t where);

// Of the current function.
location_t closing_brace();

// An SSA name, or a variable that the source cannot name.
bool is_temporary(tree operand);

// Whether it is the field of a coroutine's frame that says where the coroutine goes on.
bool is_resume_index(tree operand);
// The variable of a coroutine that has the value of a condition with a `co_await` in it.
bool is_awaited_condition(tree operand);

void note_origins();

// What the front ends' trees show, and GIMPLE does not.
void watch_front_end();
// Whether the front end made this test to check a pointer that it converts or deletes, or to expand an operator.
bool is_front_ends_test(const gcond *test);
// Whether code at this location is marked as the front end's own.
bool is_added(location_t where);
// Whether the statement is an arm of the tests that the front end made for `<=>`.
bool stores_ordering(const gimple *statement);
// Where code at this location counts: that of a `?:` itself counts for its condition's line.
location_t counted_location(location_t where);
// Gives a statement of a member's initialiser the location that it has without us, and returns the initialiser's.
location_t settle_location(gimple *statement);
// Tells primrose of the function templates that the unit defines.
void send_templates();

} // namespace primrose::cover
