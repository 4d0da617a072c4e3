// The CPU features that the compiler may use in the current function, and those that the user forbade.
#pragma once

#include "wire.h"

namespace primrose {

inline void write_names(Request &request, const std::vector<const char *> &names) {
  request.number(names.size());
  for (const char *name : names)
    request.text(name);
}

// Writes `gcc::features::Switches`.
inline void write_features(Request &request) {
  std::vector<const char *> on, forbidden;
  bool general_registers_only = false;
#if defined(TARGET_AVX2)
  static std::vector<size_t> switches;
  if (switches.empty())
    for (size_t i = 0; i < cl_options_count; i++) {
      void *word = option_flag_var(i, &global_options);
      if ((word == &ix86_isa_flags || word == &ix86_isa_flags2) && cl_options[i].var_type == CLVC_BIT_SET)
        switches.push_back(i);
    }
  for (size_t i : switches) {
    bool first = option_flag_var(i, &global_options) == &ix86_isa_flags;
    const char *name = cl_options[i].opt_text + strlen("-m");
    if ((first ? ix86_isa_flags : ix86_isa_flags2) & cl_options[i].var_value)
      on.push_back(name);
    else if ((first ? ix86_isa_flags_explicit : ix86_isa_flags2_explicit) & cl_options[i].var_value)
      forbidden.push_back(name);
  }
  general_registers_only = TARGET_GENERAL_REGS_ONLY;
#elif defined(TARGET_SVE)
#define AARCH64_OPT_EXTENSION(NAME, IDENT, ...)                                                                        \
  if (aarch64_isa_flags & AARCH64_FL_##IDENT)                                                                          \
    on.push_back(NAME);
#include <config/aarch64/aarch64-option-extensions.def>
  general_registers_only = TARGET_GENERAL_REGS_ONLY;
#endif
  write_names(request, on);
  write_names(request, forbidden);
  request.flag(general_registers_only);
}

} // namespace primrose
