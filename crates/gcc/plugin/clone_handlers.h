// Carries a function's exception handlers over to its copy.
//
// GCC copies functions only before it has numbered the types that they catch, and we copy them after. So for
// the length of the copying, each region that names types poses as a plain one that holds only a tag.
#pragma once

#include "gcc.h"

#include <except.h>

namespace primrose {
namespace cloning {

class HiddenHandlers {
public:
  explicit HiddenHandlers(function *original) : original_(original) {
    for (eh_region region : original->eh->region_array)
      if (region && (region->type == ERT_TRY || region->type == ERT_ALLOWED_EXCEPTIONS)) {
        tree tag = build_tree_list(NULL_TREE, size_int(hidden_.size()));
        hidden_.push_back(*region);
        region->type = ERT_ALLOWED_EXCEPTIONS;
        region->u.allowed = {tag, NULL_TREE, 0};
      }
  }

  // The two functions then share their lists of types, which no later pass changes.
  void restore_with_copy(function *copy) {
    for (function *fn : {original_, copy})
      for (eh_region region : fn->eh->region_array)
        if (region && region->type == ERT_ALLOWED_EXCEPTIONS) {
          const eh_region_d &real = hidden_[tree_to_uhwi(TREE_VALUE(region->u.allowed.type_list))];
          region->type = real.type;
          region->u = real.u;
        }
    copy->eh->ttype_data = original_->eh->ttype_data;
    copy->eh->ehspec_data = original_->eh->ehspec_data;
  }

private:
  function *original_;
  std::vector<eh_region_d> hidden_;
};

} // namespace cloning
} // namespace primrose
