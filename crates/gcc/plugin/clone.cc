// Makes the clones that primrose asks for.
//
// A function is copied just before the loop optimiser: after inlining and the passes that do not depend on
// the CPU, which so run once. The copies wait until every default version is compiled, then skip to where
// they were made. Primrose sees each version after the vectorisers, and may stop a clone there. It may also
// have the copies taken earlier, before short inner loops are unrolled.
#include "clone_facts.h"
#include "clone_handlers.h"
#include "clone_loops.h"
#include "clone_needs.h"
#include "clone_rtl.h"
#include "clone_summaries.h"
#include "hooks.h"

#include <tree-scalar-evolution.h>
#include <tree-ssa-loop.h>
#include <tree-ssa-loop-niter.h>

namespace primrose {
namespace cloning {

// `clones::Next`
enum Next { stop, go_on, show_final_form };

struct Version {
  bool is_clone;
  // Set while a clone skips the passes that its original had been through.
  bool catching_up;
  bool is_early;
  // It goes through the early unroller and the passes that tidy up after that once more.
  bool replays, is_replaying;
  bool has_scalar_loops;
  bool shows_final_form;
  bool forgets_alignment;
  Clobbers clobbers;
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

// The member's name depends on GCC's version.
template <typename Context> auto warnings_off(Context *context) -> decltype((context->m_inhibit_warnings)) {
  return context->m_inhibit_warnings;
}
template <typename Context> auto warnings_off(Context *context) -> decltype((context->dc_inhibit_warnings)) {
  return context->dc_inhibit_warnings;
}

// A clone would only repeat its original's warnings, and the notes of `-Wpsabi`.
void set_quiet(bool quiet) {
  static bool is_quiet, were_off, noted_abi;
  if (quiet == is_quiet)
    return;
  is_quiet = quiet;
  if (quiet) {
    were_off = warnings_off(global_dc);
    noted_abi = warn_psabi;
  }
  warnings_off(global_dc) = quiet || were_off;
  warn_psabi = !quiet && noted_abi;
}

// Reads `options::Optimisation`, and gives the current function's optimisation options with those changes.
tree read_optimization(Reply &reply) {
  cl_optimization saved;
  cl_optimization_save(&saved, &global_options, &global_options_set);
  if (reply.flag())
    optimize = reply.number();
  for (uint64_t left = reply.number(); left > 0; left--) {
    const size_t option = find_opt(reply.text().c_str(), CL_COMMON);
    const std::string text = reply.text();
    gcc_assert(option < cl_options_count);
    void *variable = option_flag_var(option, &global_options), *is_set = option_flag_var(option, &global_options_set);
    const bool is_text = cl_options[option].var_type == CLVC_STRING, yields_to_user = reply.flag();
    if (yields_to_user && (is_text ? !!*static_cast<const char **>(is_set) : !!*static_cast<int *>(is_set)))
      continue;
    if (is_text)
      *static_cast<const char **>(variable) = nullptr;
    else if (cl_options[option].var_type == CLVC_ENUM)
      opt_enum_arg_to_value(option, text.c_str(), static_cast<int *>(variable), CL_COMMON);
    else
      *static_cast<int *>(variable) = atoi(text.c_str());
  }
  tree changed = build_optimization_node(&global_options, &global_options_set);
  cl_optimization_restore(&global_options, &global_options_set, &saved);
  return changed;
}

// Adds features to the function's own target options, which at link time are not the command line's.
void add_features(tree decl, const std::string &features) {
  tree own = DECL_FUNCTION_SPECIFIC_TARGET(decl);
  tree command_line = target_option_default_node;
  target_option_default_node = own ? own : command_line;
  tree arguments = build_tree_list(NULL_TREE, build_string(features.size() + 1, features.c_str()));
  targetm.target_option.valid_attribute_p(decl, get_identifier("target"), arguments, 0);
  target_option_default_node = command_line;
}

void give_up_red_zone(tree decl ATTRIBUTE_UNUSED) {
#ifdef MASK_NO_RED_ZONE
  // Functions with equal options share the node.
  tree own = DECL_FUNCTION_SPECIFIC_TARGET(decl) = copy_node(DECL_FUNCTION_SPECIFIC_TARGET(decl));
  TREE_TARGET_OPTION(own)->x_target_flags |= MASK_NO_RED_ZONE;
#endif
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
  set_quiet(true);
  while (copies.size() < count)
    copies.push_back(copy_with_body(node));
  set_quiet(false);
  node->remove_callees();
  node->remove_all_references();
  return copies;
}

// Reads `options::Settings`.
void make_clone(cgraph_node *clone, cgraph_node *node, Version &version, Reply &reply) {
  symtab->change_decl_assembler_name(clone->decl, get_identifier(reply.text().c_str()));
  add_features(clone->decl, reply.text());
  DECL_FUNCTION_SPECIFIC_OPTIMIZATION(clone->decl) = read_optimization(reply);
  version.is_clone = version.catching_up = true;
  version.forgets_alignment = reply.flag();
  version.clobbers = read_clobbers(reply);
  // GCC gives it no options if it does not know a feature.
  if (reply.flag() && DECL_FUNCTION_SPECIFIC_TARGET(clone->decl))
    give_up_red_zone(clone->decl);
  clone->local = false;
  clone->force_output = true;
  if (node->get_comdat_group())
    clone->add_to_same_comdat_group(node);
  cgraph_new_nodes.safe_push(clone);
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
  clone->catching_up = false;
  update_vector_modes(fn);
}

unsigned fork_early(function *fn) {
  if (Version *clone = version_of(fn->decl)) {
    clone->is_replaying = !clone->is_early;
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

void make_clones(function *fn) {
  Request facts(OfClone::describe);
  write_facts(facts, fn);
  if (!facts.ask().flag())
    return;
  const bool is_early = !early_copies.empty();
  Reply reply = show(OfClone::select).flag(is_early).ask();
  if (reply.flag())
    withhold_summaries(fn->decl);
  const bool has_scalar_loops = reply.flag(), replays = reply.flag();
  const uint64_t count = reply.number();
  if (count == 0)
    return;
  cgraph_node *node = cgraph_node::get(fn->decl);
  std::vector<cgraph_node *> copies = copies_of(node, is_early ? 0 : count);
  for (; copies.size() < count; early_copies.pop_back())
    copies.push_back(early_copies.back());
  for (cgraph_node *copy : copies) {
    Version &version = versions[DECL_UID(copy->decl)];
    version.is_early = is_early;
    version.replays = replays;
    version.has_scalar_loops = has_scalar_loops;
    make_clone(copy, node, version, reply);
    withhold_summaries(copy->decl);
  }
  versions[DECL_UID(fn->decl)] = {};
}

unsigned fork_versions(function *fn) {
  if (Version *clone = version_of(fn->decl)) {
    catch_up(clone, fn);
    release_rows();
    return 0;
  }
  make_clones(fn);
  for (; !early_copies.empty(); early_copies.pop_back())
    early_copies.back()->remove();
  return 0;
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

// The loop optimiser's state is global, and its last pass would have freed it.
unsigned discard_in_loop_optimiser(function *fn) {
  free_numbers_of_iterations_estimates(fn);
  scev_finalize();
  loop_optimizer_finalize(fn);
  return discard(fn);
}

unsigned after_loop_vectoriser(function *fn) {
  if (!clone_of(fn->decl))
    return 0;
  Reply reply = show_loops(OfClone::loop_vectorised);
  if (reply.number() == stop)
    return discard_in_loop_optimiser(fn);
  keep_loops_rolled(reply);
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
  const uint64_t next = show(OfClone::slp_vectorised).ask().number();
  version->shows_final_form = next == show_final_form;
  return next == stop ? discard(fn) : 0;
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

void override_gate(void *gate, void *) {
  Version *version = version_of(current_function_decl);
  if (!version || !version->catching_up)
    return;
  if ((version->is_early || version->replays) && strcmp(current_pass->name, "primrose_fork_early") == 0)
    return;
  for (const char *repeatable :
       {"cunrolli", "forwprop", "fre", "dse", "dce", "cselim", "copyprop", "phiopt", "sra", "ccp", "lim"})
    if (version->is_replaying && strcmp(current_pass->name, repeatable) == 0)
      return;
  // A copy has no points-to sets, and has call graph edges again.
  for (const char *needed :
       {"*all_optimizations", "*remove_cgraph_callee_edges", "alias", "primrose_fork", "primrose_fork_unoptimised"})
    if (strcmp(current_pass->name, needed) == 0)
      return;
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
  if (clone_of(current_function_decl)) {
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
  insert_pass(new GimplePass("primrose_optimised", before_expansion), PASS_POS_INSERT_AFTER, "optimized");
  insert_pass(new RtlPass("primrose_expanded", after_expansion), PASS_POS_INSERT_AFTER, "vregs");
  on_event(PLUGIN_OVERRIDE_GATE, override_gate);
  on_event(PLUGIN_OVERRIDE_GATE, gate_summaries);
  on_event(PLUGIN_ALL_PASSES_START, function_starts);
  on_event(PLUGIN_ALL_PASSES_END, function_ends);
}

} // namespace cloning
} // namespace primrose
