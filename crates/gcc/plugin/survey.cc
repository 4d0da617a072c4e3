// Sends every function of the unit at one stage of its compilation, and then stops the compiler.
#include "export.h"
#include "hooks.h"

namespace primrose {
namespace survey {

unsigned send_function(function *) {
  send_body();
  return 0;
}

unsigned stop(function *) {
  if (seen_error() || werrorcount)
    return 0;
  Request(OfUnit::surveyed).ask();
  exit(SUCCESS_EXIT_CODE);
}

void install(const std::string &mode) {
  if (!startswith(mode.c_str(), "survey:"))
    return;
  // The driver was told to check the syntax only, so that it runs no assembler and no linker.
  flag_syntax_only = false;
  // Each of these would empty a file that the real build made.
  flag_test_coverage = flag_stack_usage = false;
  flag_callgraph_info = NO_CALLGRAPH_INFO;
  const char *anchor = strchr(mode.c_str(), ':') + 1;
  insert_pass(new GimplePass("primrose-survey", send_function), PASS_POS_INSERT_AFTER, anchor);
  if (strcmp(anchor, "optimized") == 0)
    on_event(PLUGIN_FINISH_UNIT, [](void *, void *) { stop(nullptr); });
  else
    insert_pass(new IpaPass("primrose-stop", stop), PASS_POS_INSERT_AFTER, "build_ssa_passes");
}

} // namespace survey
} // namespace primrose
