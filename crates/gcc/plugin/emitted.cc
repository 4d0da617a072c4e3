// Tells primrose where each function's text lies in the assembly, and how its name binds.
#include "features.h"
#include "hooks.h"

#include <varasm.h>

namespace primrose {
namespace emitted {

long start;

unsigned before_final(function *) {
  start = ftell(asm_out_file);
  return 0;
}

bool add_if_local(cgraph_node *node, void *names) {
  if (decl_binds_to_current_def_p(node->decl))
    static_cast<std::vector<const char *> *>(names)->push_back(symbol_of(node->decl));
  return false;
}

bool signs_return_addresses() {
#if defined(aarch_ra_sign_scope)
  return int(aarch_ra_sign_scope) != 0;
#elif defined(aarch64_ra_sign_scope)
  return int(aarch64_ra_sign_scope) != 0;
#else
  return false;
#endif
}

unsigned after_final(function *fn) {
  if (!server_is_running())
    return 0;
  cgraph_node *node = cgraph_node::get(fn->decl);
  tree group = node->get_comdat_group();
  std::vector<const char *> local_names;
  node->call_for_symbol_and_aliases(add_if_local, &local_names, true);
  Request request(OfClone::emitted);
  request.text(symbol_of(fn->decl)).number(start).number(ftell(asm_out_file));
  request.flag(signs_return_addresses()).text(group ? IDENTIFIER_POINTER(group) : "");
  write_names(request, local_names);
  request.defer();
  return 0;
}

void install() {
  insert_pass(new RtlPass("*primrose_before_final", before_final), PASS_POS_INSERT_BEFORE, "final");
  insert_pass(new RtlPass("*primrose_after_final", after_final), PASS_POS_INSERT_AFTER, "final");
}

} // namespace emitted
} // namespace primrose
