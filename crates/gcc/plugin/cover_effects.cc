// What the optimiser may make of a statement or a callee, for the planner's `tail_calls`. These are guesses on which
// no result rests: they only say where an unmeasured copy is worth trying.
#include "cover.h"

#include <calls.h>
#include <tree-inline.h>

namespace primrose::cover {
namespace effects {

// The most statements, with those of its callees, in a function that may come to nothing.
constexpr unsigned largest_idle_function = 48;

// The defaults hold for a function that is met again while its own callees are being looked at.
struct Facts {
  // It leads to a cycle of calls, or to code that we cannot see.
  bool may_recurse = true;
  bool returns_constants = false;
  Effect effect = Effect::kept;
  unsigned size = 0;
};

const Facts &facts_of(tree decl);

tree callee_in(gimple *statement) { return is_gimple_call(statement) ? gimple_call_fndecl(statement) : NULL_TREE; }

template <typename Visit> void each_statement(basic_block block, Visit visit) {
  for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at))
    if (!is_gimple_debug(gsi_stmt(at)))
      visit(gsi_stmt(at));
}

// Whether code that stays in the program may use a global variable in this way. A load beside a store may do no
// more than give the value of the assignment.
bool may_be_used(tree variable, ipa_ref_use use, gimple *access) {
  varpool_node *node = varpool_node::get(variable);
  if (!node || TREE_PUBLIC(variable) || DECL_EXTERNAL(variable))
    return true;
  ipa_ref *reference;
  for (unsigned i = 0; node->iterate_referring(i, reference); i++) {
    cgraph_node *user = dyn_cast<cgraph_node *>(reference->referring);
    const bool is_dropped = user && !user->callers && !user->address_taken && !TREE_PUBLIC(user->decl);
    const bool is_beside = reference->use == IPA_REF_LOAD && reference->stmt &&
                           gimple_bb(reference->stmt) == gimple_bb(access);
    if (!is_dropped && !is_beside && (reference->use == use || reference->use == IPA_REF_ADDR))
      return true;
  }
  return false;
}

Effect effect_of_access(tree owner, gimple *access, tree operand, bool is_store) {
  const Effect otherwise = is_store ? Effect::kept : Effect::reads;
  tree base = operand ? get_base_address(operand) : NULL_TREE;
  if (base && TREE_CODE(base) == MEM_REF)
    // What a destructor works on is as a rule a variable of its caller's.
    return DECL_CXX_DESTRUCTOR_P(owner) && TREE_OPERAND(base, 0) == DECL_ARGUMENTS(owner) ? Effect::none : otherwise;
  const bool is_shared = base && VAR_P(base) && is_global_var(base) && !TREE_READONLY(base);
  return is_shared && may_be_used(base, is_store ? IPA_REF_LOAD : IPA_REF_STORE, access) ? otherwise : Effect::none;
}

Effect effect_of_call(gcall *call) {
  const int flags = gimple_call_flags(call);
  if (gimple_call_builtin_p(call, BUILT_IN_UNREACHABLE))
    return Effect::unreachable;
  if (gimple_call_internal_p(call) && gimple_call_internal_unique_p(call))
    return Effect::unique;
  const Effect declared = flags & ECF_CONST ? Effect::none : flags & ECF_PURE ? Effect::reads : Effect::kept;
  return callee_in(call) ? std::min(declared, facts_of(callee_in(call)).effect) : declared;
}

Effect effect_in(tree owner, gimple *statement) {
  if (is_a<gasm *>(statement))
    return Effect::unique;
  if (gimple_clobber_p(statement))
    return Effect::none;
  if (gimple_has_volatile_ops(statement))
    return Effect::kept;
  const Effect store = effect_of_access(owner, statement, gimple_get_lhs(statement), true);
  if (gcall *call = dyn_cast<gcall *>(statement))
    return std::max(store, effect_of_call(call));
  tree source = gimple_assign_single_p(statement) ? gimple_assign_rhs1(statement) : NULL_TREE;
  return std::max(store, effect_of_access(owner, statement, source, false));
}

// A function may come to nothing if it can get round all its effects, by tests of nothing that it reads from memory.
void look_for_effects(function *body, Facts &facts) {
  std::map<basic_block, Effect> effects;
  basic_block block;
  FOR_EACH_BB_FN(block, body)
    each_statement(block, [&](gimple *statement) {
      if (facts.size > largest_idle_function)
        return;
      effects[block] = std::max(effects[block], effect_in(body->decl, statement));
      facts.size += 1 + (callee_in(statement) ? facts_of(callee_in(statement)).size : 0);
    });
  if (facts.size > largest_idle_function) {
    facts.size = 0;
    return;
  }
  bool reads = false, has_effect = false;
  const std::set<basic_block> reached = blocks_from(ENTRY_BLOCK_PTR_FOR_FN(body), [&](edge arc) {
    const Effect effect = effects[arc->dest];
    if (arc->flags & EDGE_EH || effect == Effect::unreachable)
      return false;
    reads |= effect == Effect::reads;
    has_effect |= effect > Effect::reads;
    return effect <= Effect::reads;
  });
  if (reached.count(EXIT_BLOCK_PTR_FOR_FN(body)) && !(reads && has_effect))
    facts.effect = reads ? Effect::reads : Effect::none;
  else
    facts.size = 0;
}

bool returns_constants(function *body) {
  std::multimap<tree, gimple *> definitions;
  std::vector<tree> pending;
  basic_block block;
  FOR_EACH_BB_FN(block, body)
    each_statement(block, [&](gimple *statement) {
      if (greturn *end = dyn_cast<greturn *>(statement))
        pending.push_back(gimple_return_retval(end));
      else if (gimple_get_lhs(statement))
        definitions.emplace(gimple_get_lhs(statement), statement);
    });
  for (std::set<tree> seen; !pending.empty();) {
    tree value = pending.back();
    pending.pop_back();
    if (!value || is_gimple_min_invariant(value) || !seen.insert(value).second)
      continue;
    const auto range = definitions.equal_range(value);
    if (range.first == range.second || !is_gimple_reg(value) || TREE_CODE(value) == PARM_DECL)
      return false;
    for (auto definition = range.first; definition != range.second; ++definition) {
      gimple *statement = definition->second;
      if (gimple_assign_single_p(statement) || gimple_assign_cast_p(statement))
        pending.push_back(gimple_assign_rhs1(statement));
      else if (!callee_in(statement) || !facts_of(callee_in(statement)).returns_constants)
        return false;
    }
  }
  return true;
}

bool can_have_twin(tree decl) {
  return tree_versionable_function_p(decl) && !DECL_STRUCT_FUNCTION(decl)->coroutine_component &&
         !DECL_FUNCTION_VERSIONED(decl) && !lookup_attribute("target_clones", DECL_ATTRIBUTES(decl));
}

const Facts &facts_of(tree decl) {
  static std::map<unsigned, Facts> known;
  availability available = AVAIL_NOT_AVAILABLE;
  cgraph_node *node = cgraph_node::get(decl);
  node = node ? node->ultimate_alias_target(&available) : nullptr;
  // An alias that the linker may replace is known by its own name.
  const bool is_certain = available > AVAIL_INTERPOSABLE;
  const auto entry = known.emplace(DECL_UID(is_certain ? node->decl : decl), Facts());
  Facts &facts = entry.first->second;
  if (!entry.second)
    return facts;
  function *body = node ? DECL_STRUCT_FUNCTION(node->decl) : nullptr;
  if (flags_from_decl_or_type(decl) & ECF_NORETURN) {
    facts.may_recurse = false;
  } else if (!body || !body->cfg) {
    facts.may_recurse = !fndecl_built_in_p(decl) && !(flags_from_decl_or_type(decl) & ECF_LEAF);
  } else {
    facts.returns_constants = is_certain && !VOID_TYPE_P(TREE_TYPE(TREE_TYPE(decl))) && returns_constants(body);
    bool may_recurse = node->indirect_calls;
    for (cgraph_edge *call = node->callees; call && !may_recurse; call = call->next_callee)
      may_recurse = facts_of(call->callee->decl).may_recurse;
    facts.may_recurse = may_recurse;
    if (is_certain && can_have_twin(node->decl))
      look_for_effects(body, facts);
  }
  return facts;
}

} // namespace effects

Callee callee_of(gimple *statement) {
  if (!is_gimple_call(statement) || gimple_call_internal_p(statement))
    return Callee::other;
  tree decl = gimple_call_fndecl(statement);
  if (decl && !effects::facts_of(decl).may_recurse)
    return Callee::other;
  return decl && effects::facts_of(decl).returns_constants ? Callee::may_recurse_for_constant : Callee::may_recurse;
}

Effect effect_of(gimple *statement) { return effects::effect_in(cfun->decl, statement); }

bool may_be_idle(tree decl) { return effects::facts_of(decl).effect <= Effect::reads; }

bool is_result_dispensable(tree decl) {
  const bool is_constant = effects::facts_of(decl).returns_constants;
  for (cgraph_edge *call = cgraph_node::get(decl)->callers; call; call = call->next_caller)
    if (!DECL_UNINLINABLE(decl) && (is_constant || (call->call_stmt && !gimple_call_lhs(call->call_stmt))))
      return true;
  return false;
}

} // namespace primrose::cover
