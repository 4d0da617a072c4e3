// Versions that the source declares, from the end of parsing on.
//
// Each hand-written body becomes an ordinary function. The default has the function's own symbol and will get
// the stub, so nothing may be concluded from its body. Before inlining, every use of the function is sent to
// that entry, or straight to a version where the caller's own target settles the choice.
#include "declared_intel.cc"
#include "declared_parse.cc"
#include "features.h"

#include <gimple-walk.h>
#include <varasm.h>

namespace primrose {
namespace declared {

struct VersionSet {
  // Its number in primrose. The first member is the one that the source refers to.
  uint64_t number;
  std::vector<tree> members;
  tree entry;
  // Whether the stub is in this unit.
  bool dispatches;
  // It has no default, which is allowed if every call is settled.
  bool only_direct;
  // The members that only we keep in the program: nothing in GCC refers to them.
  std::vector<tree> held;
};

std::vector<VersionSet> version_sets;
bool declares_versions;

bool has_body(tree decl) {
  cgraph_node *node = cgraph_node::get(decl);
  return node && node->definition;
}

void rename(tree decl, tree symbol) {
  if (DECL_ASSEMBLER_NAME(decl) == symbol)
    return;
  SET_DECL_RTL(decl, nullptr);
  symtab->change_decl_assembler_name(decl, symbol);
  cgraph_node *node = cgraph_node::get_create(decl);
  if (node->get_comdat_group())
    node->set_comdat_group(symbol);
}

void give_linkage(tree to, tree from) {
  TREE_PUBLIC(to) = TREE_PUBLIC(from);
  DECL_COMDAT(to) = DECL_COMDAT(from);
  DECL_WEAK(to) = DECL_WEAK(from);
  cgraph_node::get(to)->set_comdat_group(DECL_ONE_ONLY(from) ? DECL_ASSEMBLER_NAME(to) : NULL_TREE);
}

// The front end saw unrelated functions, so what was said of the first declaration has reached no other.
void inherit(tree decl, tree first) {
  if (!TREE_PUBLIC(first))
    give_linkage(decl, first);
  if (has_body(decl) && has_body(first) && !DECL_EXTERNAL(first))
    DECL_EXTERNAL(decl) = 0;
  if (!DECL_VISIBILITY_SPECIFIED(decl)) {
    DECL_VISIBILITY(decl) = DECL_VISIBILITY(first);
    DECL_VISIBILITY_SPECIFIED(decl) = DECL_VISIBILITY_SPECIFIED(first);
  }
  DECL_WEAK(decl) |= Member::of(decl).is_default() && DECL_WEAK(first);
}

void forget_body(tree decl) {
  cgraph_node *node = cgraph_node::get(decl);
  node->reset();
  node->release_body();
  node->force_output = node->forced_by_abi = false;
  node->set_comdat_group(NULL_TREE);
  DECL_SAVED_TREE(decl) = DECL_INITIAL(decl) = NULL_TREE;
  DECL_EXTERNAL(decl) = TREE_PUBLIC(decl) = 1;
  DECL_COMDAT(decl) = DECL_DECLARED_INLINE_P(decl) = TREE_STATIC(decl) = 0;
}

void hide_body_from_callers(tree decl) {
  for (const char *name : {"noipa", "noinline", "noclone"})
    add_attribute(decl, name);
  drop_attribute(decl, "always_inline");
  DECL_UNINLINABLE(decl) = 1;
  DECL_DISREGARD_INLINE_LIMITS(decl) = 0;
}

// For `cpu_specific` bodies whose stub is in another file.
tree declare_entry(tree first, tree symbol) {
  tree entry = build_decl(DECL_SOURCE_LOCATION(first), FUNCTION_DECL, DECL_NAME(first), TREE_TYPE(first));
  TREE_PUBLIC(entry) = DECL_EXTERNAL(entry) = DECL_ARTIFICIAL(entry) = DECL_IGNORED_P(entry) = 1;
  SET_DECL_ASSEMBLER_NAME(entry, symbol);
  return entry;
}

Reply ask_for_plan(const std::vector<tree> &members) {
  tree first = members[0];
  Request request(OfDeclared::version_set);
  request.text(lang_hooks.decl_printable_name(first, 1)).text(symbol_of(first));
  request.flag(!TREE_PUBLIC(first)).flag(is_cxx() ? DECL_ODR_USED(first) : TREE_USED(first));
  request.flag(DECL_VIRTUAL_P(first)).number(members.size());
  for (tree decl : members) {
    Member member = Member::of(decl);
    const Written written = member.written();
    request.number(written.syntax).text(written.text).location(DECL_SOURCE_LOCATION(decl));
    request.flag(has_body(decl)).flag(member.has_prototype());
    request.flag(lang_hooks.types_compatible_p(TREE_TYPE(decl), TREE_TYPE(first)) &&
                 TREE_PUBLIC(decl) >= TREE_PUBLIC(first));
    request.flag(decl != first && Member::of(first).used_as_nothrow() && !TREE_NOTHROW(decl));
  }
  return request.ask();
}

void apply_roles(VersionSet &set, Reply &plan) {
  tree first = set.members[0], symbol = DECL_ASSEMBLER_NAME(first), unused = NULL_TREE;
  const std::string stem = symbol_of(first);
  for (tree decl : set.members)
    inherit(decl, first);
  const uint64_t assignments = plan.number();
  gcc_assert(assignments == set.members.size());
  for (tree decl : set.members) {
    const std::string suffix = plan.text();
    const bool traps = plan.flag(), is_unused = plan.flag();
    if (!suffix.empty()) {
      rename(decl, get_identifier((stem + suffix).c_str()));
      unused = is_unused ? decl : unused;
      // The stub jumps straight to it, so no other module may take its place.
      if (has_body(decl) && TREE_PUBLIC(decl) && DECL_VISIBILITY(decl) == VISIBILITY_DEFAULT)
        DECL_VISIBILITY(decl) = VISIBILITY_PROTECTED;
    } else {
      set.entry = decl;
      if (traps)
        DECL_SAVED_TREE(decl) = build_call_expr(builtin_decl_explicit(BUILT_IN_TRAP), 0);
    }
  }
  if (set.entry)
    rename(set.entry, symbol);
  else
    set.entry = declare_entry(first, symbol);
  if (unused) {
    give_linkage(set.entry, unused);
    forget_body(unused);
  }
}

void make_version_set(const std::vector<tree> &members) {
  tree first = members[0];
  Reply plan = ask_for_plan(members);
  if (!plan.flag())
    return;
  VersionSet set{plan.number(), members, NULL_TREE, false, plan.flag(), {}};
  apply_roles(set, plan);
  set.dispatches = has_body(set.entry) && !DECL_EXTERNAL(set.entry);
  hide_body_from_callers(set.entry);
  if (first != set.entry)
    add_attribute(first, "noipa");
  for (tree decl : members) {
    add_attribute(decl, "no_icf");
    cgraph_node *node = cgraph_node::get(decl);
    const bool may_be_chosen = set.dispatches || set.only_direct;
    if (may_be_chosen && has_body(decl) && !DECL_EXTERNAL(decl) && !node->force_output) {
      node->force_output = true;
      set.held.push_back(decl);
    }
  }
  version_sets.push_back(set);
}

// The link-time compiler might be the plain one, which knows nothing of our versions.
void generate_code_now() {
  flag_lto = nullptr;
  flag_generate_lto = 0;
}

// Until the first version is declared, and instantiated if need be, we have not looked for the others.
bool is_complete(const std::vector<tree> &members) {
  tree first = members[0];
  return Member::of(first).is_first() && (!class_of(first) || !DECL_TEMPLATE_INSTANTIATION(first) || has_body(first));
}

// `baseline` describes the unit's own flags.
void gather_version_sets(Request &baseline) {
  // One version set of a class template has members in each instantiation.
  std::map<std::pair<tree, tree>, size_t> numbers;
  std::vector<std::vector<tree>> groups;
  std::vector<cgraph_node *> nodes;
  cgraph_node *node;
  FOR_EACH_FUNCTION(node)
    nodes.push_back(node);
  for (auto oldest = nodes.rbegin(); oldest != nodes.rend(); ++oldest) {
    tree decl = (*oldest)->decl;
    Member member = (*oldest)->thunk || (*oldest)->alias ? Member() : Member::of(decl);
    if (!member && !attribute_of(decl, clones_attribute))
      continue;
    if (!declares_versions)
      baseline.tell();
    declares_versions = true;
    if (has_body(decl))
      generate_code_now();
    if (!member)
      continue;
    const size_t number =
        numbers.emplace(std::make_pair(member.version_set(), class_of(decl)), groups.size()).first->second;
    groups.resize(numbers.size());
    std::vector<tree> &group = groups[number];
    // A declaration inside a function is a second tree for one version.
    auto same = std::find_if(group.begin(), group.end(), [&](tree other) { return Member::of(other).is(member); });
    if (same == group.end())
      group.insert(member.is_first() ? group.begin() : group.end(), decl);
    else if (has_body(decl))
      *same = decl;
  }
  for (const std::vector<tree> &group : groups)
    if (is_complete(group))
      make_version_set(group);
}

void redirect(cgraph_edge *call, tree callee) {
  gimple_call_set_fndecl(call->call_stmt, callee);
  call->redirect_callee(cgraph_node::get_create(callee));
}

tree replace_address(tree *operand, int *, void *data) {
  const VersionSet &set = *static_cast<const VersionSet *>(data);
  if (TREE_CODE(*operand) == ADDR_EXPR && TREE_OPERAND(*operand, 0) == set.members[0])
    *operand = build_fold_addr_expr_with_type(set.entry, TREE_TYPE(*operand));
  return NULL_TREE;
}

void redirect_to_entry(VersionSet &set) {
  cgraph_node *first = cgraph_node::get(set.members[0]);
  while (first && first->callers)
    redirect(first->callers, set.entry);
  for (ipa_ref *use; first && first->iterate_referring(0, use);) {
    symtab_node *user = use->referring;
    gimple *statement = use->stmt;
    const ipa_ref_use kind = use->use;
    for (unsigned i = 0; statement && i < gimple_num_ops(statement); i++)
      walk_tree(gimple_op_ptr(statement, i), replace_address, &set, nullptr);
    if (VAR_P(user->decl))
      walk_tree(&DECL_INITIAL(user->decl), replace_address, &set, nullptr);
    use->remove_reference();
    cgraph_node *entry = cgraph_node::get_create(set.entry);
    user->create_reference(entry, kind, statement);
    TREE_ADDRESSABLE(set.entry) = 1;
    entry->mark_address_taken();
  }
  drop_attribute(set.members[0], "noipa");
}

void release(VersionSet &set, tree only = NULL_TREE) {
  for (tree decl : set.held)
    if (cgraph_node *node = !only || decl == only ? cgraph_node::get(decl) : nullptr)
      node->force_output = false;
}

// Makes each call direct if it can be, and says whether any use still needs a dispatcher.
bool settle_calls(VersionSet &set, cgraph_node *entry) {
  bool unsettled = entry->ref_list.first_referring();
  for (cgraph_edge *call = entry->callers, *next; call; call = next) {
    next = call->next_caller;
    tree caller = call->caller->decl;
    Request request(OfDeclared::call);
    request.number(set.number).text(symbol_of(caller)).text(arguments_of(attribute_of(caller, "target")));
    Reply reply = request.ask();
    if (reply.flag() && !call->caller->thunk)
      redirect(call, set.members[reply.number()]);
    else
      unsettled = true;
  }
  return unsettled;
}

void bypass_stub(VersionSet &set) {
  release(set, set.entry);
  cgraph_node *entry = cgraph_node::get(set.entry);
  // Another definition may take this one's place, with other versions.
  if (decl_replaceable_p(set.entry, entry->semantic_interposition))
    return;
  if (settle_calls(set, entry) || TREE_PUBLIC(set.entry) || entry->force_output || DECL_STATIC_CONSTRUCTOR(set.entry) ||
      DECL_STATIC_DESTRUCTOR(set.entry))
    return;
  Request(OfDeclared::needs_stub).number(set.number).flag(false).tell();
  set.dispatches = false;
  release(set);
}

void do_without_stub(VersionSet &set) {
  if (settle_calls(set, cgraph_node::get_create(set.entry)))
    Request(OfDeclared::needs_stub).number(set.number).flag(true).ask();
  release(set);
}

void before_inlining(void *, void *) {
  for (VersionSet &set : version_sets)
    if (set.members[0] != set.entry)
      redirect_to_entry(set);
  for (VersionSet &set : version_sets)
    if (set.dispatches)
      bypass_stub(set);
    else if (set.only_direct)
      do_without_stub(set);
  cgraph_node *node;
  FOR_EACH_FUNCTION(node) {
    tree target = declares_versions ? attribute_of(node->decl, "target") : NULL_TREE;
    if (target && node->has_gimple_body_p() && !attribute_of(node->decl, member_attribute))
      Request(OfDeclared::caller).text(symbol_of(node->decl)).text(arguments_of(target)).tell();
    tree clones = attribute_of(node->decl, clones_attribute);
    if (clones && node->has_gimple_body_p())
      Request(OfDeclared::clones).text(symbol_of(node->decl)).text(arguments_of(clones)).tell();
    for (const char *ours : {member_attribute, spelling_attribute})
      if (attribute_of(node->decl, ours))
        drop_attribute(node->decl, ours);
  }
}

// Versions that only a dead entry would have reached can go too, and so may other entries then.
void after_inlining(void *, void *) {
  for (bool changed = true; changed;) {
    changed = false;
    for (VersionSet &set : version_sets)
      if (set.dispatches && !has_body(set.entry)) {
        set.dispatches = false;
        release(set);
        changed = true;
      }
    if (changed)
      symtab->remove_unreachable_nodes(nullptr);
  }
}

// Callers of an entry may not rely on the stack alignment that the default body happens to need.
void function_ends(void *, void *) {
  cgraph_node *node =
      cfun && attribute_of(cfun->decl, "noipa") && !version_sets.empty() ? cgraph_node::get(cfun->decl) : nullptr;
  if (node && node->rtl)
    node->rtl->preferred_incoming_stack_boundary = 0;
}

void mark_trees(void *, void *) {
  for (const VersionSet &set : version_sets) {
    gt_ggc_m_9tree_node(set.entry);
    for (tree member : set.members)
      gt_ggc_m_9tree_node(member);
  }
}

void (*gcc_parse_file)();

void install() {
  if (!lang_GNU_C() && !lang_GNU_CXX())
    return;
  intel::install();
  parsing::install();
  gcc_parse_file = lang_hooks.parse_file;
  lang_hooks.parse_file = [] {
    // Pragmas and attributes will change the options.
    Request baseline(OfDeclared::baseline);
    write_features(baseline);
    gcc_parse_file();
    // A precompiled header is only half a unit.
    if (!seen_error() && !pch_file)
      gather_version_sets(baseline);
  };
  on_event(PLUGIN_ALL_IPA_PASSES_END, after_inlining);
  on_event(PLUGIN_ALL_PASSES_END, function_ends);
  on_event(PLUGIN_GGC_MARKING, mark_trees);
}

void install_redirection() {
  if (gcc_parse_file)
    on_event(PLUGIN_ALL_IPA_PASSES_START, before_inlining);
}

} // namespace declared
} // namespace primrose
