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

struct Family {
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

std::vector<Family> families;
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
  Request request(OfDeclared::family);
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

void apply_roles(Family &family, Reply &plan) {
  tree first = family.members[0], symbol = DECL_ASSEMBLER_NAME(first), unused = NULL_TREE;
  const std::string stem = symbol_of(first);
  for (tree decl : family.members)
    inherit(decl, first);
  const uint64_t assignments = plan.number();
  gcc_assert(assignments == family.members.size());
  for (tree decl : family.members) {
    const std::string suffix = plan.text();
    const bool traps = plan.flag(), is_unused = plan.flag();
    if (!suffix.empty()) {
      rename(decl, get_identifier((stem + suffix).c_str()));
      unused = is_unused ? decl : unused;
      // The stub jumps straight to it, so no other module may take its place.
      if (has_body(decl) && TREE_PUBLIC(decl) && DECL_VISIBILITY(decl) == VISIBILITY_DEFAULT)
        DECL_VISIBILITY(decl) = VISIBILITY_PROTECTED;
    } else {
      family.entry = decl;
      if (traps)
        DECL_SAVED_TREE(decl) = build_call_expr(builtin_decl_explicit(BUILT_IN_TRAP), 0);
    }
  }
  if (family.entry)
    rename(family.entry, symbol);
  else
    family.entry = declare_entry(first, symbol);
  if (unused) {
    give_linkage(family.entry, unused);
    forget_body(unused);
  }
}

void make_family(const std::vector<tree> &members) {
  tree first = members[0];
  Reply plan = ask_for_plan(members);
  if (!plan.flag())
    return;
  Family family{plan.number(), members, NULL_TREE, false, plan.flag(), {}};
  apply_roles(family, plan);
  family.dispatches = has_body(family.entry) && !DECL_EXTERNAL(family.entry);
  hide_body_from_callers(family.entry);
  if (first != family.entry)
    add_attribute(first, "noipa");
  for (tree decl : members) {
    add_attribute(decl, "no_icf");
    cgraph_node *node = cgraph_node::get(decl);
    const bool may_be_chosen = family.dispatches || family.only_direct;
    if (may_be_chosen && has_body(decl) && !DECL_EXTERNAL(decl) && !node->force_output) {
      node->force_output = true;
      family.held.push_back(decl);
    }
  }
  families.push_back(family);
}

// The link-time compiler might be the plain one, which knows nothing of our versions.
void generate_code_now() {
  flag_lto = nullptr;
  flag_generate_lto = 0;
}

// Until the first version is declared, and instantiated if need be, we have not looked for the others.
bool is_complete(const std::vector<tree> &members) {
  tree first = members[0];
  return Member::of(first).is_first() &&
         (!class_of(first) || !DECL_TEMPLATE_INSTANTIATION(first) || has_body(first));
}

// `baseline` describes the unit's own flags.
void gather_families(Request &baseline) {
  // One family of a class template has members in each instantiation.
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
        numbers.emplace(std::make_pair(member.family(), class_of(decl)), groups.size()).first->second;
    groups.resize(numbers.size());
    std::vector<tree> &group = groups[number];
    // A declaration inside a function is a second tree for one version.
    auto same =
        std::find_if(group.begin(), group.end(), [&](tree other) { return Member::of(other).is(member); });
    if (same == group.end())
      group.insert(member.is_first() ? group.begin() : group.end(), decl);
    else if (has_body(decl))
      *same = decl;
  }
  for (const std::vector<tree> &group : groups)
    if (is_complete(group))
      make_family(group);
}

void redirect(cgraph_edge *call, tree callee) {
  gimple_call_set_fndecl(call->call_stmt, callee);
  call->redirect_callee(cgraph_node::get_create(callee));
}

tree replace_address(tree *operand, int *, void *data) {
  const Family &family = *static_cast<const Family *>(data);
  if (TREE_CODE(*operand) == ADDR_EXPR && TREE_OPERAND(*operand, 0) == family.members[0])
    *operand = build_fold_addr_expr_with_type(family.entry, TREE_TYPE(*operand));
  return NULL_TREE;
}

void redirect_to_entry(Family &family) {
  cgraph_node *first = cgraph_node::get(family.members[0]);
  while (first && first->callers)
    redirect(first->callers, family.entry);
  for (ipa_ref *use; first && first->iterate_referring(0, use);) {
    symtab_node *user = use->referring;
    gimple *statement = use->stmt;
    const ipa_ref_use kind = use->use;
    for (unsigned i = 0; statement && i < gimple_num_ops(statement); i++)
      walk_tree(gimple_op_ptr(statement, i), replace_address, &family, nullptr);
    if (VAR_P(user->decl))
      walk_tree(&DECL_INITIAL(user->decl), replace_address, &family, nullptr);
    use->remove_reference();
    cgraph_node *entry = cgraph_node::get_create(family.entry);
    user->create_reference(entry, kind, statement);
    TREE_ADDRESSABLE(family.entry) = 1;
    entry->mark_address_taken();
  }
  drop_attribute(family.members[0], "noipa");
}

void release(Family &family, tree only = NULL_TREE) {
  for (tree decl : family.held)
    if (cgraph_node *node = !only || decl == only ? cgraph_node::get(decl) : nullptr)
      node->force_output = false;
}

// Makes each call direct if it can be, and says whether any use still needs a dispatcher.
bool settle_calls(Family &family, cgraph_node *entry) {
  bool unsettled = entry->ref_list.first_referring();
  for (cgraph_edge *call = entry->callers, *next; call; call = next) {
    next = call->next_caller;
    tree caller = call->caller->decl;
    Request request(OfDeclared::call);
    request.number(family.number).text(symbol_of(caller)).text(arguments_of(attribute_of(caller, "target")));
    Reply reply = request.ask();
    if (reply.flag() && !call->caller->thunk)
      redirect(call, family.members[reply.number()]);
    else
      unsettled = true;
  }
  return unsettled;
}

void bypass_stub(Family &family) {
  release(family, family.entry);
  cgraph_node *entry = cgraph_node::get(family.entry);
  // Another definition may take this one's place, with other versions.
  if (decl_replaceable_p(family.entry, entry->semantic_interposition))
    return;
  if (settle_calls(family, entry) || TREE_PUBLIC(family.entry) || entry->force_output ||
      DECL_STATIC_CONSTRUCTOR(family.entry) || DECL_STATIC_DESTRUCTOR(family.entry))
    return;
  Request(OfDeclared::unreachable).number(family.number).tell();
  family.dispatches = false;
  release(family);
}

void do_without_stub(Family &family) {
  if (settle_calls(family, cgraph_node::get_create(family.entry)))
    Request(OfDeclared::needs_default).number(family.number).ask();
  release(family);
}

void before_inlining(void *, void *) {
  for (Family &family : families)
    if (family.members[0] != family.entry)
      redirect_to_entry(family);
  for (Family &family : families)
    if (family.dispatches)
      bypass_stub(family);
    else if (family.only_direct)
      do_without_stub(family);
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
    for (Family &family : families)
      if (family.dispatches && !has_body(family.entry)) {
        family.dispatches = false;
        release(family);
        changed = true;
      }
    if (changed)
      symtab->remove_unreachable_nodes(nullptr);
  }
}

// Callers of an entry may not rely on the stack alignment that the default body happens to need.
void function_ends(void *, void *) {
  cgraph_node *node =
      cfun && attribute_of(cfun->decl, "noipa") && !families.empty() ? cgraph_node::get(cfun->decl) : nullptr;
  if (node && node->rtl)
    node->rtl->preferred_incoming_stack_boundary = 0;
}

void mark_trees(void *, void *) {
  for (const Family &family : families) {
    gt_ggc_m_9tree_node(family.entry);
    for (tree member : family.members)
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
      gather_families(baseline);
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
