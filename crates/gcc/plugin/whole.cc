// Whole builds. `src/whole` runs the compiler once for each target, and each run says what its source defines.
#include "features.h"
#include "hooks.h"
#include "sources.h"
#include "supervisor.h"

#include <varasm.h>

namespace primrose {
namespace whole {

// Adds an operand, but for the name of any symbol in it.
tree add_operand(tree *operand, int *, void *state) {
  inchash::hash &hash = *static_cast<inchash::hash *>(state);
  const tree node = *operand, type = CODE_CONTAINS_STRUCT(TREE_CODE(node), TS_TYPED) ? TREE_TYPE(node) : NULL_TREE;
  hash.add_int(TREE_CODE(node));
  if (type && TYPE_P(type)) {
    hash.add_int(TREE_CODE(type));
    hash.add_int(TYPE_UNSIGNED(type));
    hash.add_int(COMPLETE_TYPE_P(type) ? TYPE_ALIGN(type) : 0);
    hash.add_hwi(int_size_in_bytes(type));
  }
  if (CONSTANT_CLASS_P(node) && TREE_CODE(node) != PTRMEM_CST)
    inchash::add_expr(node, hash);
  else if (TREE_CODE(node) == FIELD_DECL && TREE_CODE(bit_position(node)) == INTEGER_CST)
    hash.add_hwi(int_bit_position(node));
  else if ((TREE_CODE(node) == PARM_DECL || (VAR_P(node) && !is_global_var(node))) && DECL_NAME(node) &&
           !DECL_ARTIFICIAL(node))
    hash.add_int(IDENTIFIER_HASH_VALUE(DECL_NAME(node)));
  return NULL_TREE;
}

void add_statement(gimple *statement, inchash::hash &hash) {
  hash.add_int(gimple_code(statement));
  if (is_gimple_assign(statement) || is_a<gcond *>(statement))
    hash.add_int(statement->subcode);
  else if (is_gimple_call(statement) && gimple_call_internal_p(statement))
    hash.add_int(gimple_call_internal_fn(statement));
  else if (const gasm *assembly = dyn_cast<gasm *>(statement))
    hash.add(gimple_asm_string(assembly), strlen(gimple_asm_string(assembly)));
  for (unsigned i = 0; i < gimple_num_ops(statement); i++)
    walk_tree(gimple_op_ptr(statement, i), add_operand, &hash, nullptr);
}

// GCC folds a copy of memory or a count of zeros to suit the target, before it has a graph. So a function that has one
// is taken as it was parsed. These are by the UID of the function.
std::map<unsigned, uint64_t> parsed_fingerprints;

tree find_folded_call(tree *operand, int *, void *) {
  const tree callee =
      TREE_CODE(*operand) == CALL_EXPR && CALL_EXPR_FN(*operand) ? get_callee_fndecl(*operand) : NULL_TREE;
  const char *name = callee && fndecl_built_in_p(callee) ? IDENTIFIER_POINTER(DECL_NAME(callee)) : "";
  return strstr(name, "mem") || strstr(name, "clz") || strstr(name, "ctz") ? callee : NULL_TREE;
}

tree add_parsed_operand(tree *operand, int *descend, void *state) {
  const tree node = *operand;
  const bool has_value = TREE_CODE(node) == CONST_DECL || (VAR_P(node) && TREE_READONLY(node));
  if (has_value && DECL_INITIAL(node) && CONSTANT_CLASS_P(DECL_INITIAL(node)))
    add_operand(&DECL_INITIAL(node), descend, state);
  return add_operand(operand, descend, state);
}

void note_parsed(void *data, void *) {
  const tree decl = static_cast<tree>(data);
  if (seen_error() || !walk_tree_without_duplicates(&DECL_SAVED_TREE(decl), find_folded_call, nullptr))
    return;
  inchash::hash hash;
  walk_tree_without_duplicates(&DECL_SAVED_TREE(decl), add_parsed_operand, &hash);
  parsed_fingerprints[DECL_UID(decl)] = hash.end();
}

uint64_t fingerprint(symtab_node *node) {
  if (const auto parsed = parsed_fingerprints.find(DECL_UID(DECL_ORIGIN(node->decl)));
      parsed != parsed_fingerprints.end())
    return parsed->second;
  inchash::hash hash;
  if (VAR_P(node->decl)) {
    walk_tree(&node->decl, add_operand, &hash, nullptr);
    walk_tree(&DECL_INITIAL(node->decl), add_operand, &hash, nullptr);
  } else if (function *fn = DECL_STRUCT_FUNCTION(node->decl); fn && fn->cfg) {
    basic_block block;
    FOR_EACH_BB_FN(block, fn) {
      hash.add_int(EDGE_COUNT(block->succs));
      for (auto at = gsi_start_nondebug_bb(block); !gsi_end_p(at); gsi_next_nondebug(&at))
        add_statement(gsi_stmt(at), hash);
    }
  }
  return hash.end();
}

// A value's mode says which registers can hold it. An argument on the stack lies there at its alignment.
std::string passing(tree type, bool is_argument) {
  if (TREE_ADDRESSABLE(type) || !COMPLETE_TYPE_P(type))
    return "-";
  const std::string size = std::to_string(int_size_in_bytes(type));
  return GET_MODE_NAME(TYPE_MODE(type)) + size + (is_argument ? "@" + std::to_string(TYPE_ALIGN(type)) : "");
}

std::string convention(symtab_node *node) {
  if (!is_a<cgraph_node *>(node) || !node->definition)
    return "";
  // The modes of vectors follow the function's own target.
  function *fn = DECL_FUNCTION_SPECIFIC_TARGET(node->decl) && !DECL_EXTERNAL(node->decl) && !DECL_COMDAT(node->decl)
                     ? DECL_STRUCT_FUNCTION(node->decl)
                     : nullptr;
  push_cfun(fn);
  std::string text = passing(TREE_TYPE(TREE_TYPE(node->decl)), false);
  for (tree types = TYPE_ARG_TYPES(TREE_TYPE(node->decl)); types; types = TREE_CHAIN(types))
    text += " " + passing(TREE_VALUE(types), true);
  pop_cfun();
  return text;
}

std::string identity(tree decl) {
  const tree owner = VAR_P(decl) && DECL_NAME(decl) ? decl_function_context(decl) : NULL_TREE;
  if (!owner || !DECL_NAME(owner))
    return "";
  const expanded_location place = expand_location(DECL_SOURCE_LOCATION(decl));
  // Only a language with plain names numbers its static variables.
  return startswith(symbol_of(decl), "_Z") ? ""
                                           : std::string(IDENTIFIER_POINTER(DECL_NAME(owner))) + " " +
                                                 IDENTIFIER_POINTER(DECL_NAME(decl)) + " " + std::to_string(place.line);
}

bool is_virtual(symtab_node *node) {
  const cgraph_node *function = dyn_cast<cgraph_node *>(node);
  return DECL_VIRTUAL_P(node->decl) || (function && function->thunk);
}

// Writes `whole::Declaration`.
void write_declaration(Request &out, symtab_node *node, const std::map<symtab_node *, size_t> &positions) {
  const tree decl = node->decl;
  const bool is_repeated = node->definition && (!TREE_PUBLIC(decl) || DECL_COMDAT(decl) || DECL_EXTERNAL(decl));
  out.text(symbol_of(decl)).text(identity(decl)).flag(is_repeated).flag(DECL_ARTIFICIAL(decl));
  out.flag(node->forced_by_abi).flag(is_virtual(node)).flag(targetm.binds_local_p(decl) && !DECL_WEAK(decl));
  out.flag(VAR_P(decl) && TYPE_READONLY(strip_array_types(TREE_TYPE(decl))));
  out.text(convention(node)).number(is_repeated ? fingerprint(node) : 0);
  List uses;
  ipa_ref *reference;
  for (unsigned i = 0; is_repeated && node->iterate_reference(i, reference); i++)
    uses.add().number(positions.at(reference->referred));
  if (cgraph_node *caller = dyn_cast<cgraph_node *>(node); caller && is_repeated)
    for (cgraph_edge *call = caller->callees; call; call = call->next_callee)
      if (!fndecl_built_in_p(call->callee->decl, BUILT_IN_NORMAL) ||
          !parsed_fingerprints.count(DECL_UID(DECL_ORIGIN(decl))))
        uses.add().number(positions.at(call->callee));
  uses.write_to(out);
}

void send_declarations(void *, void *) {
  std::map<symtab_node *, size_t> positions;
  symtab_node *node;
  FOR_EACH_SYMBOL(node)
    positions.emplace(node, positions.size());
  Request request(OfUnit::declarations);
  write_features(request);
  request.number(positions.size());
  FOR_EACH_SYMBOL(node)
    write_declaration(request, node, positions);
  request.tell();
}

// For a unit that is not built whole: whether it should be. Files are read only if the preprocessor has met a sign.
void send_sources(void *, void *) {
  if (!server_is_running() || in_lto_p || seen_error())
    return;
  Request question(OfClone::signs);
  write_features(question);
  Reply signs = question.ask();
  List seen;
  for (uint64_t left = signs.number(); left > 0; left--)
    if (const std::string sign = signs.text(); maybe_get_identifier(sign.c_str()))
      seen.add().text(sign);
  Request request(OfClone::sources);
  seen.write_to(request);
  write_included_files(request, true);
  if (seen.length > 0)
    request.tell();
}

// Whether this compile is the supervisor's to run.
bool is_supervised(const std::string &mode) {
  return mode == "whole" && strcmp(lang_hooks.name, "GNU GIMPLE") != 0 && !only_preprocesses();
}

void install(const std::string &mode) {
  if (mode == "build") {
    on_event(PLUGIN_PRE_GENERICIZE, note_parsed);
    on_event(PLUGIN_ALL_IPA_PASSES_START, send_declarations);
  } else if (mode == "multiversion") {
    on_event(PLUGIN_FINISH_UNIT, send_sources);
  }
}

} // namespace whole
} // namespace primrose
