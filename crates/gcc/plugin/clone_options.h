// Gives a clone the options that primrose has picked for it.
#pragma once

#include "wire.h"

namespace primrose {
namespace cloning {

inline std::vector<std::string> read_names(Reply &reply) {
  std::vector<std::string> names(reply.number());
  for (std::string &name : names)
    name = reply.text();
  return names;
}

// Reads `options::Optimisation`, and gives the current function's optimisation options with those changes.
inline tree read_optimization(Reply &reply) {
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
inline void add_features(tree decl, const std::string &features) {
  tree own = DECL_FUNCTION_SPECIFIC_TARGET(decl);
  tree command_line = target_option_default_node;
  target_option_default_node = own ? own : command_line;
  tree arguments = build_tree_list(NULL_TREE, build_string(features.size() + 1, features.c_str()));
  targetm.target_option.valid_attribute_p(decl, get_identifier("target"), arguments, 0);
  target_option_default_node = command_line;
}

inline void give_up_red_zone(tree decl ATTRIBUTE_UNUSED) {
#ifdef MASK_NO_RED_ZONE
  // Functions with equal options share the node.
  tree own = DECL_FUNCTION_SPECIFIC_TARGET(decl) = copy_node(DECL_FUNCTION_SPECIFIC_TARGET(decl));
  TREE_TARGET_OPTION(own)->x_target_flags |= MASK_NO_RED_ZONE;
#endif
}

} // namespace cloning
} // namespace primrose
