// Edits to a clone's RTL that take from GCC what it could assume there, but not in the default version.
#pragma once

#include "wire.h"

#include <insn-config.h>
#include <recog.h>
#include <regs.h>
#include <rtl-iter.h>
#include <varasm.h>

namespace primrose {
namespace cloning {

// The registers to add to the clobbers of each `asm`, by its template.
using Clobbers = std::map<std::string, std::vector<std::string>>;

inline Clobbers read_clobbers(Reply &reply) {
  Clobbers clobbers;
  for (uint64_t templates = reply.number(); templates > 0; templates--) {
    std::vector<std::string> &names = clobbers[reply.text()];
    for (uint64_t left = reply.number(); left > 0; left--)
      names.push_back(reply.text());
  }
  return clobbers;
}

// Null unless the pattern is an `asm`.
inline const char *asm_template(rtx pattern) {
  if (rtx operands = extract_asm_operands(pattern))
    return ASM_OPERANDS_TEMPLATE(operands);
  rtx first = GET_CODE(pattern) == PARALLEL ? XVECEXP(pattern, 0, 0) : pattern;
  return GET_CODE(first) == ASM_INPUT ? XSTR(first, 0) : nullptr;
}

inline void add_clobbers(rtx_insn *insn, const std::vector<std::string> &names) {
  rtx pattern = PATTERN(insn);
  std::vector<rtx> parts{pattern};
  if (GET_CODE(pattern) == PARALLEL)
    parts.assign(XVEC(pattern, 0)->elem, XVEC(pattern, 0)->elem + XVECLEN(pattern, 0));
  for (const std::string &name : names) {
    // A register that is reserved, or that the statement already names, holds nothing of the compiler's.
    const int number = decode_reg_name(name.c_str());
    if (number >= 0 && !fixed_regs[number] && !reg_mentioned_p(regno_reg_rtx[number], pattern))
      parts.push_back(gen_rtx_CLOBBER(VOIDmode, regno_reg_rtx[number]));
  }
  if (parts.size() > 1)
    PATTERN(insn) = gen_rtx_PARALLEL(VOIDmode, gen_rtvec_v(parts.size(), parts.data()));
}

// The compiler lays these out itself, and so knows their alignment for sure.
inline bool is_own_static_data(rtx memory) {
  tree base = MEM_EXPR(memory) ? get_base_address(MEM_EXPR(memory)) : NULL_TREE;
  if (base)
    return VAR_P(base) && TREE_STATIC(base) && !DECL_EXTERNAL(base);
  return MEM_READONLY_P(memory);
}

// A memory operand that must be aligned becomes a register, which an unaligned move loads.
inline void forget_vector_alignment(rtx_insn *insn) {
  std::vector<rtx *> operands;
  subrtx_ptr_iterator::array_type array;
  FOR_EACH_SUBRTX_PTR(part, array, &PATTERN(insn), NONCONST)
    if (MEM_P(**part) && known_ge(GET_MODE_SIZE(GET_MODE(**part)), 16) && !is_own_static_data(**part))
      operands.push_back(*part);
  for (rtx *operand : operands) {
    rtx aligned = *operand, unaligned = *operand = shallow_copy_rtx(aligned);
    set_mem_align(unaligned, BITS_PER_UNIT);
    INSN_CODE(insn) = -1;
    if (recog_memoized(insn) >= 0)
      continue;
    rtx loaded = gen_reg_rtx(GET_MODE(unaligned));
    if (!reg_set_p(unaligned, insn) && validate_change(insn, operand, loaded, false))
      emit_insn_before(gen_rtx_SET(loaded, unaligned), insn);
    else
      *operand = aligned;
  }
}

inline void edit_rtl(const Clobbers &clobbers, bool forgets_alignment) {
  for (rtx_insn *insn = get_insns(); insn; insn = NEXT_INSN(insn)) {
    if (!NONDEBUG_INSN_P(insn) || CALL_P(insn))
      continue;
    if (const char *text = asm_template(PATTERN(insn))) {
      auto found = clobbers.find(text);
      if (found != clobbers.end())
        add_clobbers(insn, found->second);
    } else if (forgets_alignment) {
      forget_vector_alignment(insn);
    }
  }
}

} // namespace cloning
} // namespace primrose
