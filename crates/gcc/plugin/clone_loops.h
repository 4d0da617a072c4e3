// Keeps GCC's loop passes away from the loops of a clone that primrose names.
#pragma once

#include "export.h"

#include <cfgloop.h>

namespace primrose {
namespace cloning {

// A request that starts with the current function.
inline Request show(OfClone kind) {
  Request request(kind);
  write_function(request);
  return request;
}

// Asks about a `multiversion::Steerable`.
inline Reply show_loops(OfClone kind) {
  List with_pragma;
  for (class loop *own : loops_list(cfun, 0))
    if (own->header && (own->unroll || own->force_vectorize))
      with_pragma.add().number(own->header->index);
  Request request = show(kind);
  with_pragma.write_to(request);
  return request.ask();
}

// The reply names each loop by its header's index.
inline std::vector<class loop *> read_loops(Reply &reply) {
  std::vector<class loop *> loops;
  for (uint64_t left = reply.number(); left > 0; left--) {
    basic_block header = BASIC_BLOCK_FOR_FN(cfun, reply.number());
    if (header->loop_father && header->loop_father->header == header)
      loops.push_back(header->loop_father);
  }
  return loops;
}

// No other function can have a row, so this only spares their export.
inline bool has_nested_loops() {
  if (current_loops)
    for (class loop *outer = current_loops->tree_root->inner; outer; outer = outer->next)
      if (outer->inner)
        return true;
  return false;
}

// Loops that are set apart for the length of some passes, which may delete them.
class Suspended {
public:
  void add(class loop *named) { saved_.emplace_back(named->num, named->header->count); }

  // Calls `restore` with each loop that is left, and the count that its header had.
  template <typename Restore> void resume(Restore restore) {
    for (const auto &entry : saved_)
      if (class loop *named = get_loop(cfun, entry.first))
        if (named->header)
          restore(named, entry.second);
    saved_.clear();
  }

private:
  std::vector<std::pair<int, profile_count>> saved_;
};

Suspended rows, finished_loops;

inline void keep_rows_rolled() {
  Reply reply = show_loops(OfClone::rows);
  for (class loop *row : read_loops(reply)) {
    rows.add(row);
    row->unroll = 1;
  }
}

inline void release_rows() {
  rows.resume([](class loop *row, profile_count) { row->unroll = 0; });
}

inline void keep_loops_scalar() {
  Reply reply = show_loops(OfClone::scalar_loops);
  for (class loop *scalar : read_loops(reply))
    scalar->dont_vectorize = true;
}

// Predictive commoning has no switch for one loop, but passes over any that never runs.
inline void keep_loops_rolled() {
  Reply reply = show_loops(OfClone::finished_loops);
  for (class loop *finished : read_loops(reply)) {
    finished_loops.add(finished);
    finished->header->count = profile_count::zero();
    finished->unroll = 1;
  }
}

inline void release_finished_loops() {
  finished_loops.resume([](class loop *finished, profile_count count) { finished->header->count = count; });
}

} // namespace cloning
} // namespace primrose
