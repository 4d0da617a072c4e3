// A function as coverage needs it: blocks, the line and the hazard of each statement, and each edge's meaning.
#include "cover.h"
#include "demangle.h"

#include <gimple-walk.h>
#include <tree-cfg.h>

namespace primrose {
namespace cover {
namespace description {

// `cover::blocks::Kind` and `coverage::record::Choice`.
enum Kind { plain, may_fault, call, returns_twice, tail_call, leave };
enum Choice { next, if_true, if_false, switch_case, jump, throws, caught, unwinds };

Kind kind_of(gimple *statement) {
  if (gcall *called = dyn_cast<gcall *>(statement)) {
    const int flags = gimple_call_flags(called);
    if (flags & ECF_RETURNS_TWICE)
      return returns_twice;
    if (gimple_call_must_tail_p(called))
      return tail_call;
    const bool always_returns = flags & (ECF_CONST | ECF_PURE) && !(flags & ECF_LOOPING_CONST_OR_PURE);
    if (!always_returns && !gimple_call_internal_p(called))
      return call;
    return flags & ECF_CONST ? plain : may_fault;
  }
  if (is_a<greturn *>(statement))
    return leave;
  return gimple_could_trap_p(statement) || gimple_has_volatile_ops(statement) ? may_fault : plain;
}

bool is_computed_jump(edge way) {
  gimple *last = gsi_stmt(gsi_last_nondebug_bb(way->src));
  return last && computed_goto_p(last);
}

// Whether a nonlocal goto or `__builtin_longjmp` lands here. `longjmp` does not: it comes out of `setjmp`.
bool is_entered_from_outside(basic_block block) {
  gimple *first = gsi_stmt(gsi_start_nondebug_after_labels_bb(block));
  if (first && (kind_of(first) == returns_twice || gimple_call_internal_p(first, IFN_ABNORMAL_DISPATCHER)))
    return false;
  for (edge way : block->preds)
    if (way->flags & EDGE_ABNORMAL && !is_computed_jump(way))
      return true;
  return false;
}

std::string decimal(tree constant) {
  return TYPE_UNSIGNED(TREE_TYPE(constant)) ? std::to_string(TREE_INT_CST_LOW(constant))
                                            : std::to_string(HOST_WIDE_INT(TREE_INT_CST_LOW(constant)));
}

std::map<basic_block, std::string> case_labels(gswitch *statement) {
  std::map<basic_block, std::string> labels;
  for (unsigned i = 1; i < gimple_switch_num_labels(statement); i++) {
    tree label = gimple_switch_label(statement, i);
    std::string &text = labels[gimple_switch_label_bb(cfun, statement, i)];
    text += (text.empty() ? "case " : ", ") + decimal(CASE_LOW(label));
    if (CASE_HIGH(label))
      text += ".." + decimal(CASE_HIGH(label));
  }
  std::string &text = labels[gimple_switch_default_bb(cfun, statement)];
  text += text.empty() ? "default" : ", default";
  return labels;
}

const char *label_name(basic_block block) {
  for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at))
    if (glabel *label = dyn_cast<glabel *>(gsi_stmt(at)))
      if (tree name = DECL_NAME(gimple_label_label(label)))
        return IDENTIFIER_POINTER(name);
  return "";
}

// Mixes in an operand's codes, constants and names, but nothing that depends on its position.
tree hash_operand(tree *operand, int *, void *data) {
  inchash::hash &hash = *static_cast<inchash::hash *>(static_cast<walk_stmt_info *>(data)->info);
  tree node = *operand;
  hash.add_int(TREE_CODE(node));
  if (CONSTANT_CLASS_P(node))
    inchash::add_expr(node, hash);
  else if (DECL_P(node) && DECL_NAME(node) && !DECL_ARTIFICIAL(node))
    hash.add_int(IDENTIFIER_HASH_VALUE(DECL_NAME(node)));
  return NULL_TREE;
}

class Writer {
public:
  explicit Writer(Request &request) : request_(request), position_(last_basic_block_for_fn(cfun)) {}

  std::vector<Described> write() {
    tree decl = cfun->decl;
    request_.text(symbol_of(decl)).text(demangled(symbol_of(decl))).text(DECL_NAME(decl) ? IDENTIFIER_POINTER(DECL_NAME(decl)) : "");
    request_.flag(DECL_ARTIFICIAL(decl) && !DECL_LAMBDA_FUNCTION_P(decl)).flag(opt_for_fn(decl, optimize));
    write_line(DECL_SOURCE_LOCATION(decl));
    write_line(cfun->function_end_locus);

    std::vector<Described> blocks;
    basic_block block;
    FOR_BB_BETWEEN(block, ENTRY_BLOCK_PTR_FOR_FN(cfun), EXIT_BLOCK_PTR_FOR_FN(cfun), next_bb) {
      position_[block->index] = blocks.size();
      blocks.push_back(gather(block));
    }
    request_.number(blocks.size());
    for (const Described &described : blocks)
      write_block(described);
    request_.number(code_.end()).number(files_.size());
    for (const char *file : files_)
      request_.text(file);
    return blocks;
  }

private:
  static Described gather(basic_block block) {
    Described described{block, {}, {}};
    for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at))
      if (!is_gimple_debug(gsi_stmt(at)) && !gimple_clobber_p(gsi_stmt(at)))
        described.statements.push_back(gsi_stmt(at));
    for (edge way : block->succs)
      if (way->dest != EXIT_BLOCK_PTR_FOR_FN(cfun) && (!(way->flags & EDGE_ABNORMAL) || is_computed_jump(way)))
        described.exits.push_back(way);
    return described;
  }

  void write_line(location_t where) {
    const expanded_location place = expand_location(where);
    const auto known = file_numbers_.emplace(place.file, files_.size());
    if (known.second)
      files_.push_back(place.file);
    request_.number(known.first->second).number(place.file ? place.line : 0);
  }

  void write_block(const Described &described) {
    basic_block block = described.block;
    gimple *last = described.statements.empty() ? nullptr : described.statements.back();
    request_.number(block->index).flag(is_entered_from_outside(block));
    request_.number(last ? expand_location(gimple_location(last)).column : 0);
    request_.number(described.statements.size());
    for (gimple *statement : described.statements) {
      write_line(gimple_location(statement));
      request_.number(kind_of(statement));
      code_.add_int(gimple_code(statement));
      if (is_a<gassign *>(statement) || is_a<gcond *>(statement))
        code_.add_int(gimple_expr_code(statement));
      walk_stmt_info walk{};
      walk.info = &code_;
      walk_gimple_op(statement, hash_operand, &walk);
    }
    // A `break` or a `return` is often no more than a position on an edge.
    write_line(single_succ_p(block) && !(last && stmt_ends_bb_p(last)) ? single_succ_edge(block)->goto_locus
                                                                       : UNKNOWN_LOCATION);
    gswitch *choice = safe_dyn_cast<gswitch *>(last);
    const auto labels = choice ? case_labels(choice) : std::map<basic_block, std::string>();
    request_.number(described.exits.size());
    for (edge way : described.exits) {
      request_.number(position_[way->dest->index]).flag(way->flags & EDGE_EH);
      if (choice)
        request_.number(switch_case).text(labels.at(way->dest));
      else
        write_choice(way, last ? gimple_code(last) : GIMPLE_NOP);
    }
  }

  void write_choice(edge way, enum gimple_code last) {
    if (way->flags & EDGE_EH)
      request_.number(last == GIMPLE_RESX ? next : throws);
    else if (last == GIMPLE_COND)
      request_.number(way->flags & EDGE_TRUE_VALUE ? if_true : if_false);
    else if (last == GIMPLE_EH_DISPATCH)
      request_.number(way->flags & EDGE_FALLTHRU ? unwinds : caught);
    else if ((last == GIMPLE_GOTO || last == GIMPLE_ASM) && !(way->flags & EDGE_FALLTHRU))
      request_.number(jump).text(label_name(way->dest));
    else
      request_.number(next);
  }

  Request &request_;
  std::vector<unsigned> position_;
  std::vector<const char *> files_;
  std::map<const char *, unsigned> file_numbers_;
  inchash::hash code_;
};

} // namespace description

std::vector<Described> describe(Request &request) { return description::Writer(request).write(); }

} // namespace cover
} // namespace primrose
