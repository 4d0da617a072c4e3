// The compiler that the driver started can become `primrose supervise`, which runs it again as often as a unit needs.
#pragma once

#include "wire.h"

namespace primrose {

inline std::vector<std::string> read_parts(int file, char separator) {
  std::vector<std::string> parts(1);
  char buffer[4096];
  for (ssize_t count; (count = read(file, buffer, sizeof buffer)) > 0;)
    for (ssize_t i = 0; i < count; i++)
      if (buffer[i] == separator)
        parts.emplace_back();
      else
        parts.back() += buffer[i];
  parts.pop_back();
  return parts;
}

[[noreturn]] inline void become_supervisor(const char *program) {
  const std::vector<std::string> words = read_parts(open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC), '\0');
  if (words.empty())
    fatal_error(UNKNOWN_LOCATION, "primrose: cannot read its command line: %m; mount %</proc%>");
  std::vector<const char *> arguments{program, "supervise", host_number, "--"};
  for (const std::string &word : words)
    arguments.push_back(word.c_str());
  const std::string source = std::string("-fplugin-arg-primrose-source=") + main_input_filename;
  arguments.push_back(source.c_str());
  arguments.push_back(nullptr);
  execv(program, const_cast<char **>(arguments.data()));
  fatal_error(UNKNOWN_LOCATION, "primrose: cannot start %qs: %m", program);
}

inline bool only_preprocesses() {
  for (unsigned i = 1; i < save_decoded_options_count; i++)
    if (save_decoded_options[i].opt_index == OPT_E)
      return true;
  return false;
}

} // namespace primrose
