// Optimises a new function in the midst of the current one's passes, so that the outcome can decide what becomes of
// that.
#pragma once

#include "gcc.h"

#include <pass_manager.h>

namespace primrose {
namespace cloning {

// The member's name depends on GCC's version.
template <typename Context> auto warnings_off(Context *context) -> decltype((context->m_inhibit_warnings)) {
  return context->m_inhibit_warnings;
}
template <typename Context> auto warnings_off(Context *context) -> decltype((context->dc_inhibit_warnings)) {
  return context->dc_inhibit_warnings;
}

// A clone would only repeat its original's warnings, and the notes of `-Wpsabi`.
// It gives the state before.
inline bool set_quiet(bool quiet) {
  static bool is_quiet, were_off, noted_abi;
  if (quiet == is_quiet)
    return quiet;
  is_quiet = quiet;
  if (quiet) {
    were_off = warnings_off(global_dc);
    noted_abi = warn_psabi;
  }
  warnings_off(global_dc) = quiet || were_off;
  warn_psabi = !quiet && noted_abi;
  return !quiet;
}

constexpr const char *optimiser = "*all_optimizations";

// The optimiser makes RTL to learn costs, and what that leaves behind must not reach another function's code.
inline void restart_rtl() {
  free(crtl->emit.regno_pointer_align);
  memset(static_cast<void *>(crtl), 0, sizeof *crtl);
  regno_reg_rtx = nullptr;
  init_function_start(current_function_decl);
}

// Runs the GIMPLE optimiser on a function. If one of our passes discards it, it is removed and this gives false.
inline bool try_out(cgraph_node *node) {
  opt_pass *const own = current_pass, *passes = g->get_passes()->all_passes;
  while (strcmp(passes->name, optimiser) != 0)
    passes = passes->next;
  const bool was_quiet = set_quiet(true);
  // Discarding a function pops it, and GCC then expects there to be no other.
  push_cfun(nullptr);
  push_cfun(DECL_STRUCT_FUNCTION(node->decl));
  restart_rtl();
  execute_pass_list(cfun, passes->sub);
  const bool survives = cfun;
  if (survives) {
    // GCC analyses each new function's calls before it compiles it.
    cgraph_edge::rebuild_edges();
    pop_cfun();
  } else {
    node->remove();
  }
  pop_cfun();
  restart_rtl();
  set_quiet(was_quiet);
  current_pass = own;
  return survives;
}

} // namespace cloning
} // namespace primrose
