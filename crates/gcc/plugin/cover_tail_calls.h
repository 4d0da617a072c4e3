// What `cover::tail_calls` needs: facts about callees, and unmeasured copies of a call and of all that follows it.
#pragma once

#include "cover.h"

namespace primrose {
namespace cover {

// `description::Callee`.
enum class Callee { other, may_recurse, empty };

Callee callee_of(gimple *statement);

// Looks at the function's body while it has none of our code.
void note_callee(tree decl);

// Reads a `cover::tail_calls::HiddenTailCall` and copies its code, which must have none of ours yet.
class UnmeasuredCopy {
public:
  UnmeasuredCopy(Reply &reply, const std::vector<Described> &blocks);

  // Has the copy run in place of the call if `condition` is not zero.
  void enter_if(tree condition) const;

private:
  gimple *call_;
  basic_block start_;
};

} // namespace cover
} // namespace primrose
