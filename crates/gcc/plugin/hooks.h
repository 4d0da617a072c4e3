// Short ways to run a function at one of GCC's events, or as a pass.
#pragma once

#include "gcc.h"

namespace primrose {

constexpr const char *plugin_name = "primrose";

inline void on_event(plugin_event event, plugin_callback_func callback) {
  register_callback(plugin_name, event, callback, nullptr);
}

// A pass whose work is one function, which returns GCC's TODO flags. It gets null in an IPA pass.
template <typename Base, opt_pass_type type> class CallbackPass : public Base {
public:
  using Work = unsigned (*)(function *);

  CallbackPass(const char *name, Work work)
      : Base(pass_data{type, name, OPTGROUP_NONE, TV_NONE, 0, 0, 0, 0, 0}, g), work_(work) {}
  unsigned execute(function *fn) override { return work_(fn); }

private:
  Work work_;
};

using GimplePass = CallbackPass<gimple_opt_pass, GIMPLE_PASS>;
using RtlPass = CallbackPass<rtl_opt_pass, RTL_PASS>;
using IpaPass = CallbackPass<simple_ipa_opt_pass, SIMPLE_IPA_PASS>;

// Puts `pass` before or after the first instance of the pass named `anchor`.
inline void insert_pass(opt_pass *pass, pass_positioning_ops where, const char *anchor) {
  register_pass_info info{pass, anchor, 1, where};
  register_callback(plugin_name, PLUGIN_PASS_MANAGER_SETUP, nullptr, &info);
}

} // namespace primrose
