// Carries over to an outlined nest what its parent knows of which accesses never overlap.
//
// Points-to sets mean nothing in another function. So the accesses are put in classes that cannot alias one another,
// and each class becomes a base of one dependence clique, as if it went through a `restrict` pointer of its own.
#pragma once

#include "clone_nest.h"

namespace primrose {
namespace cloning {

inline tree *base_slot(tree *reference) {
  while (handled_component_p(*reference))
    reference = &TREE_OPERAND(*reference, 0);
  return reference;
}

// The variable as an access through `address`.
inline tree as_memory(tree variable, tree address) {
  tree type = TREE_TYPE(variable);
  tree memory = build2(MEM_REF, type, address, build_int_cst(build_pointer_type(type), 0));
  TREE_THIS_VOLATILE(memory) = TREE_THIS_VOLATILE(variable);
  TREE_SIDE_EFFECTS(memory) = TREE_SIDE_EFFECTS(variable);
  return memory;
}

class AliasClasses {
public:
  // GCC keeps clique 1 for each function's own `restrict` pointers, and takes 0 for none.
  const unsigned short clique = std::max<unsigned>(cfun->last_clique, 1) + 1;

  explicit AliasClasses(const Nest &nest) {
    std::vector<Origin> origins;
    for (basic_block block : nest.blocks)
      for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at))
        for_each_access(gsi_stmt(at), [&](tree *, const Origin &origin) {
          if (classes_.emplace(origin, 0).second)
            origins.push_back(origin);
        });
    unsigned short count = 0;
    for (const Origin &first : origins) {
      if (classes_[first])
        continue;
      classes_[first] = ++count;
      for (std::vector<Origin> pending{first}; !pending.empty();) {
        const Origin next = pending.back();
        pending.pop_back();
        for (const Origin &other : origins)
          if (!classes_[other] && may_alias(next, other)) {
            classes_[other] = count;
            pending.push_back(other);
          }
      }
    }
  }

  // The copy of a statement must still have its original's operands.
  void mark(gimple *copy) const {
    for_each_access(copy, [&](tree *base, const Origin &origin) {
      if (DECL_P(*base))
        *base = as_memory(*base, build_fold_addr_expr(*base));
      MR_DEPENDENCE_CLIQUE(*base) = clique;
      MR_DEPENDENCE_BASE(*base) = clique ? classes_.at(origin) : 0;
    });
  }

private:
  // A pointer or a variable, and its base in clique 1, or -1.
  using Origin = std::pair<tree, int>;

  template <typename Visit> static void for_each_access(gimple *statement, Visit visit) {
    if (!gimple_assign_single_p(statement) || gimple_clobber_p(statement))
      return;
    for (unsigned i : {0, 1}) {
      tree *base = base_slot(gimple_op_ptr(statement, i));
      if (VAR_P(*base) || TREE_CODE(*base) == PARM_DECL) {
        if (DECL_ALIGN(*base) >= TYPE_ALIGN(TREE_TYPE(*base)))
          visit(base, Origin(*base, -1));
      } else if (TREE_CODE(*base) == MEM_REF && MR_DEPENDENCE_CLIQUE(*base) <= 1) {
        tree address = TREE_OPERAND(*base, 0);
        tree holder = TREE_CODE(address) == ADDR_EXPR ? TREE_OPERAND(address, 0) : address;
        if (VAR_P(holder) || TREE_CODE(holder) == PARM_DECL || TREE_CODE(holder) == SSA_NAME)
          visit(base, Origin(holder, MR_DEPENDENCE_CLIQUE(*base) ? MR_DEPENDENCE_BASE(*base) : -1));
      }
    }
  }

  static bool may_alias(const Origin &one, const Origin &other) {
    if (one.first == other.first)
      return true;
    if (one.second >= 0 && other.second >= 0 && one.second != other.second)
      return false;
    const auto address = [](tree holder) { return DECL_P(holder) ? build_fold_addr_expr(holder) : holder; };
    return ptr_derefs_may_alias_p(address(one.first), address(other.first));
  }

  std::map<Origin, unsigned short> classes_;
};

} // namespace cloning
} // namespace primrose
