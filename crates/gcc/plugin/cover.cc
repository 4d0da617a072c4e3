// Functions are instrumented together, when all have a graph and OpenMP has outlined its regions, and before
// anything is inlined or optimised.
#include "cover.h"
#include "sources.h"
#include "export.h"

#include "cover_added.cc"
#include "cover_awaits.cc"
#include "cover_decisions.cc"
#include "cover_demangle.cc"
#include "cover_describe.cc"
#include "cover_edit.cc"
#include "cover_effects.cc"
#include "cover_folded.cc"
#include "cover_gcov.cc"
#include "cover_hidden.cc"
#include "cover_initialisers.cc"
#include "cover_level.cc"
#include "cover_origin.cc"
#include "cover_parsing.cc"
#include "cover_pch.cc"
#include "cover_plain.cc"
#include "cover_repeats.cc"
#include "cover_runs.cc"
#include "cover_tail_calls.cc"
#include "cover_templates.cc"
#include "cover_trees.cc"
#include "cover_unused.cc"

namespace primrose::cover {

bool with_system_headers;

// The place of expansion counts, since a library's macro may define a function with the user's body.
bool is_in_scope(location_t where) { return with_system_headers || !expand_location(where).sysp; }

bool is_in_scope(tree decl) { return is_in_scope(DECL_SOURCE_LOCATION(decl)) || is_initialiser_of_globals(decl); }

bool is_initialiser_of_globals(tree decl) {
  return TREE_CODE(decl) == FUNCTION_DECL && DECL_ARTIFICIAL(decl) &&
         starts_with_any(name_of(decl), {"__static_initialization_and_destruction", "__tls_init"});
}

bool can_instrument(cgraph_node *node) {
  tree attributes = DECL_ATTRIBUTES(node->decl);
  return node->get_fun() && node->get_fun()->cfg && !(node->offloadable && g->have_offload) &&
         !lookup_attribute("naked", attributes) && !lookup_attribute("no_profile_instrument_function", attributes);
}

void send_included_files() {
  Request request(OfCover::files);
  write_included_files(request, false);
  request.tell();
}

// Those that the user wrote and a test could call. An instance of a template may have served only the compiler.
bool counts_though_unused(tree decl) {
  if (!lang_GNU_CXX() || !DECL_LANG_SPECIFIC(decl))
    return !DECL_ARTIFICIAL(decl) && !decl_function_context(decl);
  if (DECL_MAYBE_IN_CHARGE_CDTOR_P(decl) || DECL_IMMEDIATE_FUNCTION_P(decl) || DECL_DEFAULTED_FN(decl))
    return false;
  // With virtual bases a constructor or a destructor has two bodies, and a run of either is a run of it.
  if (DECL_CLONED_FUNCTION_P(decl) && CLASSTYPE_VBASECLASSES(DECL_CONTEXT(decl)) &&
      (TREE_USED(DECL_CLONED_FUNCTION(decl)) || DECL_BASE_CONSTRUCTOR_P(decl) || DECL_BASE_DESTRUCTOR_P(decl)))
    return false;
  return (!DECL_ARTIFICIAL(decl) || DECL_LAMBDA_FUNCTION_P(decl)) && !DECL_TEMPLOID_INSTANTIATION(decl);
}

void instrument_unit() {
  cgraph_node *node;
  bool any = false;
  FOR_EACH_FUNCTION_WITH_GIMPLE_BODY(node) {
    if (!is_in_scope(node->decl) || !can_instrument(node))
      continue;
    // The files come first, since their `#line` directives say where a function's lines are.
    if (!any)
      send_included_files();
    any = true;
    push_cfun(node->get_fun());
    Request request(OfCover::function);
    const std::vector<Described> blocks = describe(request);
    Reply reply = request.ask();
    if (reply.flag()) {
      send_body();
      apply(reply, blocks);
    }
    pop_cfun();
  }
  send_templates();
}

void install(const std::string &mode, const RunArguments &arguments) {
  if (!startswith(mode.c_str(), "cover") || strcmp(lang_hooks.name, "GNU GIMPLE") == 0 || !begin_run(arguments))
    return;
  with_system_headers = mode == "cover-system-headers";
  // An object must hold its own code and runtime, to link with the plain compiler.
  flag_lto = nullptr;
  flag_generate_lto = false;
  fix_front_end_level();
  tell_precompiled_headers_apart(mode);
  hide_from_gcov();
  watch_front_end();
  note_origins();
  collect_unused_functions();
  withdraw_needless_copies();
  lower_plain_sites();
  on_event(PLUGIN_ALL_IPA_PASSES_START, [](void *, void *) {
    with_unused_functions(counts_though_unused, instrument_unit);
    call_twins();
  });
}

} // namespace primrose::cover
