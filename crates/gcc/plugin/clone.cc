// Makes the clones that primrose asks for.
//
// A function is copied just before the loop optimiser: after inlining and the passes that do not depend on
// the CPU, which so run once. The copies wait until every default version is compiled, then skip to where
// they were made. Primrose sees each version after the vectorisers, and may stop a clone there. It may also
// have the copies taken earlier, before short inner loops are unrolled.
//
// Or it has the copies tried out at once, and may then have some of the function's loop nests cloned instead.
// Each of those is outlined, and the new function is cloned like any other.
#include "clone_facts.h"
#include "clone_guard.h"
#include "clone_handlers.h"
#include "clone_loops.h"
#include "clone_needs.h"
#include "clone_options.h"
#include "clone_rtl.h"
#include "clone_summaries.h"
#include "clone_trial.h"
#include "hooks.h"

namespace primrose {
namespace cloning {

// `clones::Next`
enum Next { stop, go_on, show_final_form };

// `clones::Trial`
enum Trial { no_trial, trial_of_nest, trial_before_outlining };

// Which passes a version goes through.
enum Progress {
  running,
  // A copy skips those that its original had been through.
  catching_up,
  // The same, but for those that it is to go through again.
  replaying,
  // It has been through the optimiser, and skips to its end.
  tried_out
};

struct Version {
  bool is_clone;
  Progress progress;
  bool is_early;
  std::vector<std::string> replayed_passes;
  bool has_scalar_loops;
  bool shows_final_form;
  bool forgets_alignment;
  Clobbers clobbers;
  // An outlined nest's, until they are queued.
  std::vector<cgraph_node *> clones;
};

// The functions that have clones, and the clones, by DECL_UID.
std::map<unsigned, Version> versions;
// Copies of the current function from before the unrolling, which are not yet clones.
std::vector<cgraph_node *> early_copies;

Version *version_of(tree decl) {
  auto found = decl ? versions.find(DECL_UID(decl)) : versions.end();
  return found == versions.end() ? nullptr : &found->second;
}

Version *clone_of(tree decl) {
  Version *version = version_of(decl);
  return version && version->is_clone ? version : nullptr;
}

cgraph_node *copy_with_body(cgraph_node *node) {
  // `noipa` implies `noclone`, but is about callers, who never see a clone.
  tree attributes = DECL_ATTRIBUTES(node->decl);
  DECL_ATTRIBUTES(node->decl) = remove_attribute("noclone", copy_list(attributes));
  HiddenHandlers handlers(cfun);
  cgraph_node *clone = node->create_version_clone_with_body(vNULL, nullptr, nullptr, nullptr, nullptr, "clone");
  handlers.restore_with_copy(DECL_STRUCT_FUNCTION(clone->decl));
  DECL_ATTRIBUTES(node->decl) = attributes;
  return clone;
}

std::vector<cgraph_node *> copies_of(cgraph_node *node, uint64_t count) {
  std::vector<cgraph_node *> copies;
  if (count == 0)
    return copies;
  // Copying needs the call graph's edges, which GCC has dropped by now.
  cgraph_edge::rebuild_edges();
  // It also folds statements, which can warn.
  const bool was_quiet = set_quiet(true);
  while (copies.size() < count)
    copies.push_back(copy_with_body(node));
  set_quiet(was_quiet);
  node->remove_callees();
  node->remove_all_references();
  return copies;
}

// Reads `options::Settings`.
void make_clone(cgraph_node *clone, cgraph_node *node, Version &version, Reply &reply) {
  symtab->change_decl_assembler_name(clone->decl, get_identifier(reply.text().c_str()));
  add_features(clone->decl, reply.text());
  DECL_FUNCTION_SPECIFIC_OPTIMIZATION(clone->decl) = read_optimization(reply);
  version.is_clone = true;
  version.progress = catching_up;
  version.forgets_alignment = reply.flag();
  version.clobbers = read_clobbers(reply);
  // GCC gives it no options if it does not know a feature.
  if (reply.flag() && DECL_FUNCTION_SPECIFIC_TARGET(clone->decl))
    give_up_red_zone(clone->decl);
  clone->local = false;
  clone->force_output = true;
  if (node->get_comdat_group())
    clone->add_to_same_comdat_group(node);
  withhold_summaries(clone->decl);
}

// A vector's mode depends on the target, and variables remember the original's.
void update_vector_modes(function *fn) {
  unsigned i;
  tree variable;
  FOR_EACH_LOCAL_DECL(fn, i, variable)
    if (VAR_P(variable) && !is_global_var(variable) && VECTOR_TYPE_P(TREE_TYPE(variable)))
      SET_DECL_MODE(variable, TYPE_MODE(TREE_TYPE(variable)));
}

void catch_up(Version *clone, function *fn) {
  clone->progress = running;
  update_vector_modes(fn);
}

unsigned fork_early(function *fn) {
  if (Version *clone = version_of(fn->decl)) {
    clone->progress = replaying;
    if (clone->is_early)
      catch_up(clone, fn);
    keep_rows_rolled();
  } else if (has_nested_loops()) {
    Request request = show(OfClone::nest);
    write_facts(request, fn);
    early_copies = copies_of(cgraph_node::get(fn->decl), request.ask().number());
  }
  return 0;
}

void queue(const std::vector<cgraph_node *> &nodes) {
  // GCC analyses a new function's calls between two functions, with bitmaps from an obstack that it has freed by then.
  static bool holds_obstack;
  for (cgraph_node *node : nodes) {
    if (!holds_obstack)
      bitmap_obstack_initialize(nullptr);
    holds_obstack = true;
    cgraph_new_nodes.safe_push(node);
  }
}

bool survives_trial(cgraph_node *node) {
  const unsigned uid = DECL_UID(node->decl);
  if (!try_out(node))
    return false;
  versions[uid].progress = tried_out;
  return true;
}

void tell_movable_nests() {
  calculate_dominance_info(CDI_DOMINATORS);
  List nests;
  if (!loops_state_satisfies_p(LOOPS_NEED_FIXUP))
    for (class loop *own : loops_list(cfun, 0)) {
      const Nest nest(own);
      if (nest.can_move)
        write_nest(nests.add(), nest);
    }
  Request request(OfClone::movable);
  nests.write_to(request.text(symbol_of(cfun->decl)));
  request.tell();
}

// Gives whether the function has changed, and so needs its SSA form updated.
bool clone_nests() {
  Reply reply = Request(OfClone::outline).text(symbol_of(cfun->decl)).ask();
  const std::vector<std::string> attributes = read_names(reply);
  std::vector<GuardedNest> guarded;
  for (uint64_t left = reply.number(); left > 0; left--) {
    const Nest nest(BASIC_BLOCK_FOR_FN(cfun, reply.number())->loop_father);
    const std::string symbol = reply.text();
    cgraph_node *node = Outliner(nest).outline(symbol, attributes);
    Version &outlined = versions[DECL_UID(node->decl)];
    outlined.progress = catching_up;
    if (!survives_trial(node)) {
      for (cgraph_node *orphan : outlined.clones)
        orphan->remove();
      continue;
    }
    queue({node});
    queue(outlined.clones);
    std::vector<Guard> guards;
    Reply order = Request(OfClone::guards).text(symbol).ask();
    for (uint64_t clones = order.number(); clones > 0; clones--) {
      const std::string clone = order.text(), flag = order.text();
      for (cgraph_node *own : outlined.clones)
        if (clone == symbol_of(own->decl))
          guards.push_back({own->decl, flag});
    }
    if (!guards.empty())
      guarded.emplace_back(nest, guards);
  }
  if (guarded.empty())
    return false;
  free_dominance_info(CDI_DOMINATORS);
  for (GuardedNest &nest : guarded)
    nest.insert();
  calculate_dominance_info(CDI_DOMINATORS);
  fix_loop_structure(nullptr);
  mark_virtual_operands_for_renaming(cfun);
  return true;
}

unsigned make_clones(function *fn, std::vector<cgraph_node *> &early) {
  Request facts(OfClone::describe);
  write_facts(facts, fn);
  if (!facts.ask().flag())
    return 0;
  const bool is_early = !early.empty();
  Reply reply = show(OfClone::select).flag(is_early).ask();
  if (reply.flag())
    withhold_summaries(fn->decl);
  const bool has_scalar_loops = reply.flag();
  const std::vector<std::string> replayed_passes = read_names(reply);
  const uint64_t trial = reply.number(), count = reply.number();
  if (count == 0 && trial == no_trial)
    return 0;
  cgraph_node *node = cgraph_node::get(fn->decl);
  std::vector<cgraph_node *> copies = copies_of(node, is_early ? 0 : count), clones;
  for (; copies.size() < count; early.pop_back())
    copies.push_back(early.back());
  if (trial == trial_before_outlining)
    tell_movable_nests();
  for (cgraph_node *copy : copies) {
    Version &version = versions[DECL_UID(copy->decl)];
    version.is_early = is_early;
    version.replayed_passes = replayed_passes;
    version.has_scalar_loops = has_scalar_loops;
    make_clone(copy, node, version, reply);
    if (trial == no_trial || survives_trial(copy))
      clones.push_back(copy);
  }
  // A nest's clones come after it, as any function's do.
  if (trial == trial_of_nest)
    versions[DECL_UID(fn->decl)].clones = clones;
  else
    queue(clones);
  const bool has_guards = trial == trial_before_outlining && clone_nests();
  // Otherwise it is the plain function, to its callers too.
  if (has_guards || !clones.empty()) {
    versions.emplace(DECL_UID(fn->decl), Version());
    withhold_summaries(fn->decl);
  }
  return has_guards ? TODO_update_ssa : 0;
}

unsigned fork_versions(function *fn) {
  if (Version *copy = version_of(fn->decl)) {
    catch_up(copy, fn);
    release_rows();
    if (copy->is_clone)
      return 0;
  }
  std::vector<cgraph_node *> early;
  early.swap(early_copies);
  const unsigned todo = make_clones(fn, early);
  for (cgraph_node *unused : early)
    unused->remove();
  return todo;
}

unsigned before_loop_vectoriser(function *fn) {
  if (clone_of(fn->decl) && clone_of(fn->decl)->has_scalar_loops)
    keep_loops_scalar();
  return 0;
}

unsigned discard(function *fn) {
  TREE_ASM_WRITTEN(fn->decl) = 1;
  return TODO_discard_function;
}

unsigned after_loop_vectoriser(function *fn) {
  if (clone_of(fn->decl))
    keep_loops_rolled();
  return 0;
}

unsigned after_commoning(function *) {
  release_finished_loops();
  return 0;
}

unsigned after_vectorisers(function *fn) {
  Version *version = version_of(fn->decl);
  if (!version)
    return 0;
  // A clone would only repeat its original's errors.
  if (version->is_clone && seen_error())
    return discard(fn);
  const uint64_t next = show(OfClone::vectorised).ask().number();
  version->shows_final_form = next == show_final_form;
  return next == stop ? discard(fn) : 0;
}

HiddenArguments hidden_arguments;

// Only a guard calls a clone before the assembly is rewritten.
unsigned before_unset_warnings(function *fn) {
  if (version_of(fn->decl))
    for_each_statement(fn, [](gimple *statement) {
      if (is_gimple_call(statement) && clone_of(gimple_call_fndecl(statement)))
        hidden_arguments.hide(as_a<gcall *>(statement));
    });
  return 0;
}

unsigned after_unset_warnings(function *) {
  hidden_arguments.restore();
  return 0;
}

unsigned before_expansion(function *fn) {
  Version *version = version_of(fn->decl);
  if (!version)
    return 0;
  Request request(OfClone::optimised);
  write_needs(request.text(symbol_of(fn->decl)), fn);
  request.flag(version->shows_final_form);
  if (version->shows_final_form)
    write_function(request);
  if (request.ask().number() == stop)
    return discard(fn);
  // The stores that the prefetching pass makes non-temporal have no unaligned form.
  if (version->is_clone)
    for_each_statement(fn, [](gimple *statement) {
      if (is_gimple_assign(statement))
        gimple_assign_set_nontemporal_move(statement, false);
    });
  return 0;
}

unsigned after_expansion(function *fn) {
  if (Version *clone = clone_of(fn->decl))
    edit_rtl(clone->clobbers, clone->forgets_alignment);
  return 0;
}

// Stands in for both passes above where GCC runs no loop optimiser.
unsigned without_loop_optimiser(function *fn) {
  if (optimize > 0 && !optimize_debug)
    return 0;
  fork_versions(fn);
  return after_vectorisers(fn);
}

bool current_pass_is_among(std::initializer_list<const char *> names) {
  return std::any_of(names.begin(), names.end(),
                     [](const char *name) { return strcmp(current_pass->name, name) == 0; });
}

void override_gate(void *gate, void *) {
  Version *version = version_of(current_function_decl);
  if (!version || version->progress == running)
    return;
  if (version->progress == tried_out) {
    if (current_pass_is_among({optimiser}))
      version->progress = running;
    *static_cast<bool *>(gate) = false;
    return;
  }
  const std::vector<std::string> &replayed = version->replayed_passes;
  if ((version->is_early || !replayed.empty()) && current_pass_is_among({"primrose_fork_early"}))
    return;
  if (version->progress == replaying && std::count(replayed.begin(), replayed.end(), current_pass->name))
    return;
  // A copy has no points-to sets, and has call graph edges again.
  if (!current_pass_is_among(
          {optimiser, "*remove_cgraph_callee_edges", "alias", "primrose_fork", "primrose_fork_unoptimised"}))
    *static_cast<bool *>(gate) = false;
}

// GCC collects no garbage in a small unit, so the clones' would pile on top of the default versions'.
void reuse_memory() {
  static const size_t before_clones = timevar_ggc_mem_total;
  const size_t slack = 4 << 20;
  size_t threshold = (before_clones / 2 + slack) * 100 / (100 + param_ggc_min_expand);
  param_ggc_min_heapsize = std::min<size_t>(param_ggc_min_heapsize, threshold / 1024);
}

unsigned compiling;

void function_starts(void *, void *) {
  compiling = DECL_UID(current_function_decl);
  // No function that the user wrote is known before its passes start.
  if (version_of(current_function_decl)) {
    set_quiet(true);
    reuse_memory();
  }
}

void function_ends(void *, void *) {
  set_quiet(false);
  // Callers may not rely on the registers or the stack alignment that one version happens to use.
  cgraph_node *node = versions.count(compiling) && cfun ? cgraph_node::get(cfun->decl) : nullptr;
  if (node && node->rtl) {
    SET_HARD_REG_SET(node->rtl->function_used_regs);
    node->rtl->preferred_incoming_stack_boundary = 0;
  }
}

void install() {
  insert_pass(new GimplePass("primrose_fork_early", fork_early), PASS_POS_INSERT_BEFORE, "cunrolli");
  insert_pass(new GimplePass("primrose_fork", fork_versions), PASS_POS_INSERT_BEFORE, "fix_loops");
  insert_pass(new GimplePass("primrose_fork_unoptimised", without_loop_optimiser), PASS_POS_INSERT_AFTER,
              "adjust_alignment");
  insert_pass(new GimplePass("primrose_scalar_loops", before_loop_vectoriser), PASS_POS_INSERT_BEFORE, "ifcvt");
  insert_pass(new GimplePass("primrose_loops_vectorised", after_loop_vectoriser), PASS_POS_INSERT_BEFORE, "pcom");
  insert_pass(new GimplePass("primrose_commoned", after_commoning), PASS_POS_INSERT_AFTER, "pcom");
  insert_pass(new GimplePass("primrose_vectorised", after_vectorisers), PASS_POS_INSERT_AFTER, "no_loop");
  insert_pass(new GimplePass("primrose_hide_arguments", before_unset_warnings), PASS_POS_INSERT_BEFORE, "uninit");
  insert_pass(new GimplePass("primrose_restore_arguments", after_unset_warnings), PASS_POS_INSERT_AFTER, "uninit");
  insert_pass(new GimplePass("primrose_optimised", before_expansion), PASS_POS_INSERT_AFTER, "optimized");
  insert_pass(new RtlPass("primrose_expanded", after_expansion), PASS_POS_INSERT_AFTER, "vregs");
  on_event(PLUGIN_OVERRIDE_GATE, override_gate);
  on_event(PLUGIN_OVERRIDE_GATE, gate_summaries);
  on_event(PLUGIN_ALL_PASSES_START, function_starts);
  on_event(PLUGIN_ALL_PASSES_END, function_ends);
}

} // namespace cloning
} // namespace primrose
