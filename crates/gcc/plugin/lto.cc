// Carries a unit's options to the link-time compiler, in an attribute of each function, which a plain GCC ignores.
// `src/multiversion/lto.rs` is the other end.
#include "features.h"
#include "hooks.h"

namespace primrose {
namespace lto {

// No source can spell a name with a space.
constexpr const char *attribute = "primrose origin";

// At link time: for each function, by DECL_UID, the origins of itself and of all that is inlined in it.
std::map<unsigned, std::vector<unsigned>> origins;

// GCC keeps some options with each function, and takes the others from the link.
void write_options(Request &request, bool of_each_function) {
  std::vector<const char *> words;
  for (unsigned i = 1; i < save_decoded_options_count; i++) {
    const cl_decoded_option &option = save_decoded_options[i];
    if (option.opt_index < cl_options_count &&
        bool(cl_options[option.opt_index].flags & (CL_TARGET | CL_OPTIMIZATION)) == of_each_function)
      words.insert(words.end(), option.canonical_option,
                   option.canonical_option + option.canonical_option_num_elements);
  }
  write_names(request, words);
}

// This comes before any pass copies a function, so that the copies have the attribute too.
void mark_functions(void *, void *) {
  if (in_lto_p || !flag_generate_lto || seen_error())
    return;
  bool has_functions = false, any_for_speed = false;
  cgraph_node *node;
  FOR_EACH_FUNCTION_WITH_GIMPLE_BODY(node) {
    has_functions = true;
    any_for_speed |= opt_for_fn(node->decl, optimize) && !opt_for_fn(node->decl, optimize_debug) &&
                     !opt_for_fn(node->decl, optimize_size);
  }
  if (!has_functions)
    return;
  Request request(OfLto::compile);
  write_options(request, true);
  Reply reply = request.flag(any_for_speed).ask();
  const std::string origin = reply.text(), notice = reply.text();
  tree value = build_tree_list(NULL_TREE, build_string(origin.size() + 1, origin.c_str()));
  FOR_EACH_FUNCTION_WITH_GIMPLE_BODY(node)
    DECL_ATTRIBUTES(node->decl) = tree_cons(get_identifier(attribute), value, DECL_ATTRIBUTES(node->decl));
  if (!notice.empty())
    symtab->finalize_toplevel_asm(build_string(notice.size() + 1, notice.c_str()));
}

// Numbers the origins from 1 as it tells primrose of them. A function of a plain compile has 0.
unsigned origin_of(tree decl) {
  static std::map<const char *, unsigned> numbers;
  tree found = lookup_attribute(attribute, DECL_ATTRIBUTES(decl));
  if (!found)
    return 0;
  const char *text = TREE_STRING_POINTER(TREE_VALUE(TREE_VALUE(found)));
  auto added = numbers.emplace(text, numbers.size() + 1);
  if (added.second)
    Request(OfLto::origin).text(text).tell();
  return added.first->second;
}

// Inlining is decided by now, and the call graph shows it only until it is done.
void note_origins() {
  cgraph_node *node;
  FOR_EACH_FUNCTION(node) {
    if (!node->definition || node->inlined_to)
      continue;
    std::vector<unsigned> &found = origins[DECL_UID(node->decl)];
    for (std::vector<cgraph_node *> pending{node}; !pending.empty();) {
      cgraph_node *next = pending.back();
      pending.pop_back();
      const unsigned origin = origin_of(next->decl);
      if (std::find(found.begin(), found.end(), origin) == found.end())
        found.push_back(origin);
      for (cgraph_edge *call = next->callees; call; call = call->next_callee)
        if (!call->inline_failed)
          pending.push_back(call->callee);
    }
  }
}

// The IR has been written by now, if it is to be, and only machine code follows.
void before_code(void *, void *) {
  if (seen_error() || !asm_out_file || flag_wpa || (!in_lto_p && !flag_generate_lto))
    return;
  Request request(OfLto::generate);
  write_options(request, false);
  fputs(request.ask().text().c_str(), asm_out_file);
  if (in_lto_p)
    note_origins();
}

void function_starts(void *, void *) {
  tree decl = current_function_decl;
  if (!in_lto_p || cloning::clone_of(decl))
    return;
  auto noted = origins.find(DECL_UID(decl));
  // A function that a pass has just made may hold anyone's code.
  const auto found = noted != origins.end() ? noted->second : std::vector<unsigned>{0};
  Request request(OfLto::function);
  request.number(found.size());
  for (unsigned origin : found)
    request.number(origin);
  request.tell();
}

void install() {
  on_event(PLUGIN_ALL_IPA_PASSES_START, mark_functions);
  on_event(PLUGIN_ALL_IPA_PASSES_END, before_code);
  on_event(PLUGIN_ALL_PASSES_START, function_starts);
}

} // namespace lto
} // namespace primrose
