// Walks over the trees of the C and C++ front ends.
#pragma once

#include "cover.h"
#include "cover_origin.h"
#include "declared_language.h"

namespace primrose::cover::trees {

template <typename Test> tree find_node(tree root, Test test) {
  auto step = [](tree *node, int *, void *data) { return (*static_cast<Test *>(data))(*node) ? *node : NULL_TREE; };
  return walk_tree_without_duplicates(&root, step, &test);
}

template <typename Visit> void each_node(tree root, Visit visit) {
  find_node(root, [&](tree node) { return visit(node), false; });
}

// Whether two expressions are the same but for their locations and wrappers.
bool is_same_value(tree one, tree other);

inline bool is_hint(tree node) {
  tree callee = TREE_CODE(node) == CALL_EXPR && CALL_EXPR_FN(node) ? get_callee_fndecl(node) : NULL_TREE;
  return callee && call_expr_nargs(node) &&
         (fndecl_built_in_p(callee, BUILT_IN_EXPECT) || fndecl_built_in_p(callee, BUILT_IN_EXPECT_WITH_PROBABILITY));
}

// A binary or conditional operator has its caret inside its range. A call in C, a cast and a token do not.
inline bool is_operator(location_t where) { return get_pure_location(where) != get_pure_location(get_start(where)); }

} // namespace primrose::cover::trees
