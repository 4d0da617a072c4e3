// The tables that an exported function's statements refer to by position: texts, types, symbols and nodes.
// Each record is described in `src/export/mod.rs`.
#pragma once

#include "wire.h"

#include <builtins.h>
#include <calls.h>
#include <real.h>
#include <varasm.h>

namespace primrose {
namespace exporting {

enum Effects { no_effects, reads_memory, writes_memory };

inline Effects effects_of(int call_flags) {
  return call_flags & ECF_CONST ? no_effects : call_flags & ECF_PURE ? reads_memory : writes_memory;
}

class Tables {
public:
  Tables() { text(""); }

  // `string` must outlive the tables: equal pointers are taken for equal texts.
  unsigned text(const char *string);
  unsigned type(tree type);
  unsigned symbol(tree decl);
  unsigned node(tree operand);
  unsigned expression(tree_code code, tree type, const std::vector<unsigned> &operands);
  void write_position(Request &out, location_t where);
  void write_to(Request &out);

private:
  struct Reference;

  unsigned source_name(tree decl);
  void add_node(tree operand);
  void add_variable(tree decl);
  void add_reference(tree reference, tree address_type);
  void walk_reference(tree reference, Reference &parts);
  void add_operation(tree operation);

  List texts_, types_, nodes_;
  int last_line_ = 0, last_version_ = 0;
  std::vector<tree> symbols_;
  hash_set<tree> accessed_;
  hash_map<const void *, unsigned> text_index_, type_index_, symbol_index_, node_index_;
  std::set<std::string> spellings_;
};

void write_symbol(Request &out, tree decl, bool accessed);

} // namespace exporting
} // namespace primrose
