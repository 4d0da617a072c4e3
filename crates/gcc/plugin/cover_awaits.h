// What a coroutine has made of `&&` and `||` whose right operands await.
#pragma once

#include "gcc.h"

#include <optional>

namespace primrose::cover::awaits {

// `if (a) { ...; result = b; } else result = false;` for `a && b`, or with `!a` and `true` for `a || b`.
struct Split {
  bool is_and;
  // As `flag_of` has it.
  tree result;
  // The right operand is another such statement, or else a value. It is neither if GCC has dropped that value.
  tree inner = NULL_TREE, *right = nullptr;
};

// An inner one is the right operand of another.
std::optional<Split> split_of(tree statement, bool is_inner);
// The declaration of a `bool` that GCC has made for a part of an expression, if the node is that.
tree flag_of(tree node);
// Makes each `a ? b : false` that is still an expression the `a && b` that it was, and likewise for `||`.
void restore_operators(tree &body);

} // namespace primrose::cover::awaits
