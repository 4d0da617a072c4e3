// The plugin moves GCC's data to the primrose process, and applies the edits that come back.
// It decides nothing. It is one translation unit, because reading GCC's headers is most of its build time.
#include "gcc.h"
#include "hooks.h"

#include <plugin-version.h>

#include "assembly.cc"
#include "clone.cc"
#include "declared.cc"
#include "emitted.cc"
#include "cover.cc"
#include "export.cc"
#include "lto.cc"
#include "survey.cc"
#include "whole.cc"
#include "wire.cc"

int plugin_is_GPL_compatible;

namespace primrose {
namespace {

const char *optional_argument(const plugin_name_args *plugin, const char *key) {
  for (int i = 0; i < plugin->argc; i++)
    if (strcmp(plugin->argv[i].key, key) == 0 && plugin->argv[i].value)
      return plugin->argv[i].value;
  return nullptr;
}

const char *argument(const plugin_name_args *plugin, const char *key) {
  if (const char *value = optional_argument(plugin, key))
    return value;
  fatal_error(UNKNOWN_LOCATION, "primrose: the plugin needs %qs; load it through %<primrose%>", key);
}

// GCC copies its options into the debug information, where ours would put paths of this machine.
void forget_own_options() {
  for (unsigned i = 1; i < save_decoded_options_count; i++) {
    cl_decoded_option &option = save_decoded_options[i];
    if ((option.opt_index == OPT_fplugin_ || option.opt_index == OPT_fplugin_arg_) &&
        startswith(option.opt_index == OPT_fplugin_ ? lbasename(option.arg) : option.arg, plugin_name))
      option.opt_index = OPT_SPECIAL_ignore;
  }
}

} // namespace
} // namespace primrose

int plugin_init(plugin_name_args *plugin, plugin_gcc_version *running) {
  using namespace primrose;
  // GCC's own check also compares the configure line, which relocated compilers rewrite.
  if (strcmp(running->basever, gcc_version.basever) != 0 || strcmp(running->datestamp, gcc_version.datestamp) != 0)
    fatal_error(UNKNOWN_LOCATION,
                "primrose: the plugin headers are those of GCC %s (%s), but this is GCC %s (%s); "
                "install the headers of this compiler",
                gcc_version.basever, gcc_version.datestamp, running->basever, running->datestamp);
  // Partitions are temporary, and `-flto-incremental` must not take them for those of a plain link.
  if (!flag_wpa)
    forget_own_options();
  configure_server(argument(plugin, "server"), argument(plugin, "job"), argument(plugin, "machine"));
  assembly::install();
  const std::string mode = argument(plugin, "mode");
  if (whole::is_supervised(mode))
    become_supervisor(argument(plugin, "server"));
  // Whatever else follows parsing must find the versions already made into ordinary functions.
  declared::install();
  emitted::install();
  if (mode == "multiversion" || mode == "whole") {
    cloning::install();
    lto::install();
  }
  cover::install(mode, {argument(plugin, "server"), optional_argument(plugin, "run"),
                        optional_argument(plugin, "messages"), optional_argument(plugin, "exemptions")});
  survey::install(mode);
  whole::install(mode);
  // GCC calls the last callback first, and all the others must see calls as they finally are.
  declared::install_redirection();
  return 0;
}
