// Keeps from callers what GCC's last passes find out about a function with versions. Those passes say what memory
// it leaves alone, which from the fork on is true of one version only.
#pragma once

#include "gcc.h"

namespace primrose {
namespace cloning {

// By DECL_UID.
std::set<unsigned> without_summaries;

inline void withhold_summaries(tree decl) { without_summaries.insert(DECL_UID(decl)); }

inline bool wants_suggestions() {
  return warn_suggest_attribute_const || warn_suggest_attribute_pure || warn_suggest_attribute_noreturn ||
         warn_suggest_attribute_malloc;
}

// The first of the two passes also suggests attributes. If it must run for that, its findings are taken back.
inline void gate_summaries(void *gate, void *) {
  static bool was_const, was_pure, was_looping;
  tree decl = current_function_decl;
  if (!decl || !without_summaries.count(DECL_UID(decl)))
    return;
  bool &runs = *static_cast<bool *>(gate);
  if (strcmp(current_pass->name, "local-pure-const") == 0) {
    runs &= wants_suggestions();
    was_const = TREE_READONLY(decl);
    was_pure = DECL_PURE_P(decl);
    was_looping = DECL_LOOPING_CONST_OR_PURE_P(decl);
  } else if (strcmp(current_pass->name, "modref") == 0) {
    runs = false;
    if (!was_const && (TREE_READONLY(decl) || DECL_PURE_P(decl) != was_pure)) {
      cgraph_node::get(decl)->set_const_flag(false, false);
      cgraph_node::get(decl)->set_pure_flag(was_pure, was_looping);
    }
  }
}

} // namespace cloning
} // namespace primrose
