// What the IR does not say about a function, but primrose needs to know before it clones it.
#pragma once

#include "features.h"

#include <predict.h>
#include <tree-inline.h>

namespace primrose {
namespace cloning {

// The size of the widest vector in a value of this type.
inline uint64_t widest_vector(tree type) {
  uint64_t widest = 0;
  std::vector<tree> pending{type};
  hash_set<tree> seen;
  while (!pending.empty()) {
    tree next = pending.back();
    pending.pop_back();
    if (VECTOR_TYPE_P(next))
      widest = std::max<uint64_t>(widest, int_size_in_bytes(next));
    else if (TREE_CODE(next) == ARRAY_TYPE)
      pending.push_back(TREE_TYPE(next));
    else if (RECORD_OR_UNION_TYPE_P(next) && !seen.add(next))
      for (tree field = TYPE_FIELDS(next); field; field = DECL_CHAIN(field))
        if (TREE_CODE(field) == FIELD_DECL)
          pending.push_back(TREE_TYPE(field));
  }
  return widest;
}

struct BodyFacts {
  // In the function's own arguments and result, and in those of its calls.
  uint64_t widest_vector_passed = 0;
  bool takes_label_address = false;

  void passes(tree type) {
    if (VECTOR_TYPE_P(type) || AGGREGATE_TYPE_P(type))
      widest_vector_passed = std::max(widest_vector_passed, widest_vector(type));
  }

  void note(gimple *statement) {
    if (glabel *label = dyn_cast<glabel *>(statement))
      takes_label_address |= FORCED_LABEL(gimple_label_label(label));
    gcall *call = dyn_cast<gcall *>(statement);
    if (!call || gimple_call_internal_p(call) || gimple_call_builtin_p(call, BUILT_IN_MD))
      return;
    passes(TREE_TYPE(gimple_call_fntype(call)));
    for (unsigned i = 0; i < gimple_call_num_args(call); i++)
      passes(TREE_TYPE(gimple_call_arg(call, i)));
  }

  explicit BodyFacts(function *fn) {
    passes(TREE_TYPE(TREE_TYPE(fn->decl)));
    for (tree parameter = DECL_ARGUMENTS(fn->decl); parameter; parameter = DECL_CHAIN(parameter))
      passes(TREE_TYPE(parameter));
    basic_block block;
    FOR_EACH_BB_FN(block, fn)
      for (gimple_stmt_iterator i = gsi_start_bb(block); !gsi_end_p(i); gsi_next(&i))
        note(gsi_stmt(i));
  }
};

inline bool is_resolver(cgraph_node *node) {
  ipa_ref *alias;
  FOR_EACH_ALIAS(node, alias)
    if (alias->referring->ifunc_resolver)
      return true;
  return false;
}

// Writes `gcc::multiversion::Facts`.
inline void write_facts(Request &request, function *fn) {
  std::vector<const char *> attributes;
  for (tree list : {DECL_ATTRIBUTES(fn->decl), TYPE_ATTRIBUTES(TREE_TYPE(fn->decl))})
    for (; list; list = TREE_CHAIN(list))
      attributes.push_back(IDENTIFIER_POINTER(get_attribute_name(list)));
  BodyFacts body(fn);
  request.text(symbol_of(fn->decl)).location(DECL_SOURCE_LOCATION(fn->decl));
  write_names(request, attributes);
  write_features(request);
  request.number(body.widest_vector_passed).flag(body.takes_label_address);
  request.flag(copy_forbidden(fn)).flag(is_resolver(cgraph_node::get(fn->decl)));
  request.number(optimize_debug ? 0 : optimize).flag(optimize_size);
  request.flag(optimize_function_for_size_p(fn));
  request.flag(flag_tree_loop_vectorize && flag_vect_cost_model != VECT_COST_MODEL_VERY_CHEAP);
}

} // namespace cloning
} // namespace primrose
