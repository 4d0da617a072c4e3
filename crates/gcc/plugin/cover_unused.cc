// Functions that nothing needs are counted all the same. GCC drops them as it would without us, so its warnings and
// its output do not change. We take their bodies as it does, and lend them back just long enough to be described.
#include "cover.h"

#include <omp-offload.h>
#include <tree-nested.h>

namespace primrose::cover {
namespace unused {

constexpr char measure[] = "unused";

// A list from each dropped function to a copy of its declaration, which has the body.
tree dropped;
const ggc_root_tab roots[] = {{&dropped, 1, sizeof dropped, gt_ggc_mx_tree_node, gt_pch_nx_tree_node},
                              LAST_GGC_ROOT_TAB};

void move_body(tree from, tree to) {
  DECL_ARGUMENTS(to) = DECL_ARGUMENTS(from);
  DECL_RESULT(to) = DECL_RESULT(from);
  DECL_INITIAL(to) = DECL_INITIAL(from);
  DECL_SAVED_TREE(to) = DECL_SAVED_TREE(from);
  DECL_STRUCT_FUNCTION(to) = DECL_STRUCT_FUNCTION(from);
  DECL_STRUCT_FUNCTION(from) = nullptr;
}

void take_body(cgraph_node *node, void *) {
  tree decl = node->decl;
  const bool is_nested = DECL_CONTEXT(decl) && TREE_CODE(DECL_CONTEXT(decl)) == FUNCTION_DECL;
  if (symtab->state != CONSTRUCTION || node->analyzed || !(node->has_gimple_body_p() || is_nested) ||
      !DECL_STRUCT_FUNCTION(decl) || !is_in_scope(decl) || is_exempt(measure, decl))
    return;
  tree holder = build_decl(UNKNOWN_LOCATION, FUNCTION_DECL, NULL_TREE, TREE_TYPE(decl));
  move_body(decl, holder);
  dropped = tree_cons(decl, holder, dropped);
}

bool &warnings_are_inhibited() {
#if GCCPLUGIN_VERSION_MAJOR >= 14
  return global_dc->m_inhibit_warnings;
#else
  return global_dc->dc_inhibit_warnings;
#endif
}

class Loan {
public:
  Loan() : had_offload_(g->have_offload), offloaded_(vec_safe_length(offload_funcs)) {
    symtab_node *node;
    FOR_EACH_SYMBOL(node)
      needed_.insert(node);
    for (tree entry = dropped; entry; entry = TREE_CHAIN(entry)) {
      holders_[TREE_PURPOSE(entry)] = TREE_VALUE(entry);
      nested_.emplace(DECL_CONTEXT(TREE_PURPOSE(entry)), TREE_PURPOSE(entry));
    }
  }

  // Leaves the symbol table as it was found.
  ~Loan() {
    for (symtab_node *node : added())
      node->remove();
    nested_function_info::release();
    vec_safe_truncate(offload_funcs, offloaded_);
    g->have_offload = had_offload_;
  }

  // Gives a graph to the functions that are wanted, and to those that only they use.
  void lower(bool (*is_wanted)(tree)) {
    const symtab_state state = symtab->state;
    const bool were_inhibited = warnings_are_inhibited();
    symtab->state = CONSTRUCTION;
    warnings_are_inhibited() = true;
    for (tree entry = dropped; entry; entry = TREE_CHAIN(entry))
      if (is_wanted(TREE_PURPOSE(entry)))
        cgraph_node::get_create(TREE_PURPOSE(entry));
    while (lower_known())
      symtab->process_new_functions();
    warnings_are_inhibited() = were_inhibited;
    symtab->state = state;
  }

private:
  std::vector<symtab_node *> added() const {
    std::vector<symtab_node *> nodes;
    symtab_node *node;
    FOR_EACH_SYMBOL(node)
      if (!needed_.count(node))
        nodes.push_back(node);
    return nodes;
  }

  // A nested function is defined by the lowering of its parent, so its body must be there by then.
  void restore(tree decl) {
    move_body(holders_.at(decl), decl);
    holders_.erase(decl);
    cgraph_node::get_create(decl);
    const auto children = nested_.equal_range(decl);
    for (auto child = children.first; child != children.second; ++child)
      restore(child->second);
  }

  bool lower_known() {
    bool any = false;
    for (symtab_node *symbol : added()) {
      if (holders_.count(symbol->decl) && !holders_.count(DECL_CONTEXT(symbol->decl))) {
        restore(symbol->decl);
        symbol->definition = true;
      }
      cgraph_node *node = dyn_cast<cgraph_node *>(symbol);
      if (node && node->definition && !node->analyzed) {
        // An error that only lowering finds does not stop the plain build.
        const int earlier_errors = errorcount + sorrycount;
        node->analyze();
        if (errorcount + sorrycount > earlier_errors)
          suspect(measure, node->decl);
        any = true;
      }
    }
    return any;
  }

  std::set<symtab_node *> needed_;
  std::map<tree, tree> holders_;
  std::multimap<tree, tree> nested_;
  bool had_offload_;
  unsigned offloaded_;
};

} // namespace unused

void collect_unused_functions() {
  register_callback(plugin_name, PLUGIN_REGISTER_GGC_ROOTS, nullptr, const_cast<ggc_root_tab *>(unused::roots));
  // Reading a precompiled header replaces the symbol table, so the hook waits for the end of the source.
  static void (*gcc_parse_file)() = lang_hooks.parse_file;
  lang_hooks.parse_file = [] {
    gcc_parse_file();
    symtab->add_cgraph_removal_hook(unused::take_body, nullptr);
  };
}

void with_unused_functions(bool (*is_wanted)(tree), void (*work)()) {
  {
    unused::Loan loan;
    loan.lower(is_wanted);
    if (!seen_error())
      work();
  }
  unused::dropped = NULL_TREE;
}

} // namespace primrose::cover
