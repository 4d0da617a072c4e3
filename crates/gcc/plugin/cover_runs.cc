// The compiler that the driver started becomes `primrose supervise`, which runs it again: once to cover the unit,
// and perhaps once plainly, for the diagnostics. `src/cover/supervisor.rs` is the other end.
#include "cover.h"
#include "supervisor.h"

#include <debug.h>

namespace primrose::cover {
namespace runs {

// Lines that earlier runs of this unit wrote, and the file to which this run adds.
std::set<std::string> exemptions;
int exemptions_file = -1;

// Nearly half of a compile is in the RTL passes, which have only these warnings. Declared versions need their code.
void skip_code_generation(void *gate, void *) {
  if (strcmp(current_pass->name, "*rest_of_compilation") == 0 && !server_is_running() && !cfun->calls_setjmp &&
      warn_stack_usage == HOST_WIDE_INT_MAX && warn_frame_larger_than_size == HOST_WIDE_INT_MAX &&
      !warn_disabled_optimization)
    *static_cast<bool *>(gate) = false;
}

// The debugging information would describe that code.
void skip_debug_output(void *, void *) {
  static gcc_debug_hooks hooks = *debug_hooks;
  hooks.finish = [](const char *) {};
  if (!server_is_running())
    debug_hooks = &hooks;
}

std::string key_of(const char *measure, tree function) {
  if (!function)
    return measure;
  const expanded_location place = expand_location(DECL_SOURCE_LOCATION(function));
  return std::string(measure) + " " + (place.file ? lbasename(place.file) : "") + ":" + std::to_string(place.line) +
         ":" + std::to_string(place.column);
}

} // namespace runs

bool begin_run(const RunArguments &arguments) {
  using namespace runs;
  if (only_preprocesses())
    return false;
  if (!arguments.run)
    become_supervisor(arguments.server);
  // What came before was about the options, and the first compiler has said it.
  dup2(open(arguments.messages, O_WRONLY | O_APPEND | O_CLOEXEC), STDERR_FILENO);
  if (strcmp(arguments.run, "plain") == 0) {
    // GCC's checks of itself would miss the passes that are skipped.
    flag_checking = 0;
    on_event(PLUGIN_OVERRIDE_GATE, skip_code_generation);
    on_event(PLUGIN_ALL_IPA_PASSES_END, skip_debug_output);
    return false;
  }
  exemptions_file = open(arguments.exemptions, O_RDWR | O_APPEND | O_CLOEXEC);
  for (const std::string &line : read_parts(exemptions_file, '\n'))
    exemptions.insert(line);
  return true;
}

bool is_exempt(const char *measure, tree function) {
  return !runs::exemptions.empty() && runs::exemptions.count(runs::key_of(measure, function));
}

void suspect(const char *measure, tree function) {
  if (!is_exempt(measure, function))
    dprintf(runs::exemptions_file, "%s\n", runs::key_of(measure, function).c_str());
}

} // namespace primrose::cover
