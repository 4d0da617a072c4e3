// Coverage: each function's blocks go to primrose, and the edits that come back are applied.
#pragma once

#include "hooks.h"
#include "wire.h"

namespace primrose::cover {

inline const char *name_of(const_tree decl) {
  return decl && DECL_NAME(decl) ? IDENTIFIER_POINTER(DECL_NAME(decl)) : "";
}

inline bool starts_with_any(const char *name, std::initializer_list<const char *> prefixes) {
  return std::any_of(prefixes.begin(), prefixes.end(), [&](const char *prefix) { return startswith(name, prefix); });
}

// A location without its range and its block.
inline location_t caret_of(const_tree node) { return get_pure_location(EXPR_LOCATION(node)); }
inline location_t caret_of(const gimple *statement) { return get_pure_location(gimple_location(statement)); }

// Empty if it is no C++ name, or too long.
std::string demangled(const char *symbol);

// The things in one block that an edit can name, in the order that they were described.
struct Described {
  basic_block block;
  std::vector<gimple *> statements;
  std::vector<edge> exits;
};

// Appends the current function as a `cover::Request::Function`.
std::vector<Described> describe(Request &request);

// Applies what `cover::write_edits` wrote to the current function.
void apply(Reply &reply, const std::vector<Described> &blocks);

// Each is a constraint and a value.
using AsmOperands = std::vector<std::pair<std::string, tree>>;
gasm *volatile_asm(const std::string &text, const AsmOperands &outputs, const AsmOperands &inputs,
                   const std::vector<std::string> &clobbers);
// Reads the `embed::PlainCode` that is to replace the site with this text, once its function is optimised.
void note_plain_code(const std::string &site, Reply &reply);
void lower_plain_sites();

inline bool is_site(gimple *statement) {
  gasm *assembly = dyn_cast<gasm *>(statement);
  return assembly && startswith(gimple_asm_string(assembly), "primrose_site ");
}

// The block, and those that it reaches by edges that `follows`.
template <typename Follows> std::set<basic_block> blocks_from(basic_block start, Follows follows) {
  std::set<basic_block> reached{start};
  for (std::vector<basic_block> pending{start}; !pending.empty();) {
    basic_block block = pending.back();
    pending.pop_back();
    for (edge arc : block->succs)
      if (follows(arc) && reached.insert(arc->dest).second)
        pending.push_back(arc->dest);
  }
  return reached;
}

// `description::Callee` and `description::Effect`.
enum class Callee { other, may_recurse, may_recurse_for_constant };
enum class Effect { none, reads, kept, unreachable, unique };

Callee callee_of(gimple *statement);
Effect effect_of(gimple *statement);

// Whether a call of the function may come to nothing.
bool may_be_idle(tree decl);

// Whether a caller that inlines the function may have no need of its result. This must be asked before the function
// has any of our code, and what it finds out about the body is kept.
bool is_result_dispensable(tree decl);

// Reads a `tail_calls::HiddenTailCall` and copies its code, which must have none of ours yet.
class UnmeasuredCopy {
public:
  // GCC's temporaries already have SSA names, which can be set only once. Each that is copied gets one of `variables`.
  UnmeasuredCopy(Reply &reply, const std::vector<Described> &blocks, std::map<tree, tree> &variables);

  // Has the copy run in place of the call if `condition` is not zero.
  void enter_if(tree condition) const;

private:
  gimple *call_;
  basic_block start_;
};

// Puts those variables in place of the names, throughout the current function.
void replace_names(const std::map<tree, tree> &variables);

// Has the copies call unmeasured twins of the functions that may be idle.
void call_twins();

// Has each copy taken out again if the optimiser makes no jump of its call.
void withdraw_needless_copies();

// Whether the function is of the files that are being covered.
bool is_in_scope(tree decl);
bool is_in_scope(location_t where);

// Whether it is the function into which GCC gathers the initialisers of a unit's global or thread-local variables.
bool is_initialiser_of_globals(tree decl);

// Has GCC read and lower those functions as at -O0, so that their paths do not move with the level.
void fix_front_end_level();

inline bool asks_if_constant(const_tree callee) { return callee && fndecl_built_in_p(callee, BUILT_IN_CONSTANT_P); }

// Fails this run, for the next to fold the function as usual, if an argument of `__builtin_constant_p` has a `?:`
// that was kept from folding.
void check_hidden_constant(tree argument);

// Has the text read in place of a header that was not precompiled in this mode.
void tell_precompiled_headers_apart(const std::string &mode);

// Keeps our code out of the graphs that --coverage records.
void hide_from_gcov();

// The plugin's arguments. All but the first are null until the supervisor gives them.
struct RunArguments {
  const char *server, *run, *messages, *exemptions;
};

// Hands the unit to the supervisor, or else says whether this run is to cover it.
bool begin_run(const RunArguments &arguments);

// A measure that we take, for one function or for the unit, may keep it from compiling. If this run fails, the next
// is exempt from the measures that it suspected.
void suspect(const char *measure, tree function = NULL_TREE);
bool is_exempt(const char *measure, tree function = NULL_TREE);

// Saves the bodies of the functions in scope that GCC drops because nothing needs them.
void collect_unused_functions();

// While `work` runs, the wanted ones of those, and the ones that they use, are in the call graph, lowered.
// They give no warning and leave nothing behind.
void with_unused_functions(bool (*is_wanted)(tree decl), void (*work)());

} // namespace primrose::cover
