#include "export_tables.h"

namespace primrose {
namespace exporting {
namespace {

enum TypeTag { void_tag, integer_tag, pointer_tag, float_tag, vector_tag, other_tag };
enum OverflowTag { wraps_tag, undefined_tag, traps_tag };
enum NodeTag {
  name_tag,
  register_tag,
  local_tag,
  global_tag,
  int_tag,
  real_tag,
  memory_tag,
  address_tag,
  expression_tag
};

bool is_narrow_integer(tree type) {
  // Truth is -1 in a signed boolean, which only the lanes of vectors have.
  return (INTEGRAL_TYPE_P(type) || TREE_CODE(type) == OFFSET_TYPE) && TYPE_PRECISION(type) - 1u < 128 &&
         (TREE_CODE(type) != BOOLEAN_TYPE || TYPE_UNSIGNED(type));
}

// True for a part of a value that is not in memory, such as a lane of a vector.
bool is_part_of_value(tree reference) {
  while (handled_component_p(reference))
    reference = TREE_OPERAND(reference, 0);
  return is_gimple_reg(reference) || TREE_CODE(reference) == ADDR_EXPR ||
         (CONSTANT_CLASS_P(reference) && TREE_CODE(reference) != STRING_CST);
}

// The length of the array that `element` indexes, or 0 if the program may run past its declared end.
uint64_t array_length(tree element) {
#if GCCPLUGIN_VERSION_MAJOR >= 13
  const bool flexible = array_ref_flexible_size_p(element);
#else
  const bool flexible = array_at_struct_end_p(element);
#endif
  tree last = array_ref_up_bound(element);
  const bool known = !flexible && last && tree_fits_uhwi_p(last) && tree_to_uhwi(last) < INT32_MAX;
  return known && TREE_CODE(element) == ARRAY_REF && integer_zerop(array_ref_low_bound(element))
             ? tree_to_uhwi(last) + 1
             : 0;
}

} // namespace

struct Tables::Reference {
  tree base = NULL_TREE;
  bool through_pointer = false;
  bool exact = true;
  offset_int bits = 0;
  List indices;
  std::string spelling;

  void add(tree count, const offset_int &unit) {
    if (count && TREE_CODE(count) == INTEGER_CST)
      bits += wi::sext(wi::to_offset(count), POINTER_SIZE) * unit;
    else
      exact = false;
  }
};

unsigned Tables::text(const char *string) {
  bool known;
  unsigned &index = text_index_.get_or_insert(string, &known);
  if (!known) {
    index = texts_.length;
    texts_.add().text(string);
  }
  return index;
}

unsigned Tables::source_name(tree decl) {
  return decl && DECL_NAME(decl) && !DECL_IGNORED_P(decl) ? text(IDENTIFIER_POINTER(DECL_NAME(decl))) : 0;
}

unsigned Tables::type(tree type) {
  type = POINTER_TYPE_P(type) && TYPE_PRECISION(type) == POINTER_SIZE ? ptr_type_node : TYPE_MAIN_VARIANT(type);
  if (unsigned *known = type_index_.get(type))
    return *known;
  if (VOID_TYPE_P(type)) {
    types_.add().number(void_tag);
  } else if (is_narrow_integer(type)) {
    types_.add().number(integer_tag).number(TYPE_PRECISION(type)).flag(!TYPE_UNSIGNED(type));
    const bool integral = INTEGRAL_TYPE_P(type);
    types_.items.number(!integral || TYPE_OVERFLOW_WRAPS(type) ? wraps_tag
                        : TYPE_OVERFLOW_UNDEFINED(type)        ? undefined_tag
                                                               : traps_tag);
  } else if (POINTER_TYPE_P(type)) {
    types_.add().number(pointer_tag).number(TYPE_PRECISION(type));
  } else if (SCALAR_FLOAT_TYPE_P(type) && !DECIMAL_FLOAT_TYPE_P(type)) {
    types_.add().number(float_tag).number(REAL_MODE_FORMAT(TYPE_MODE(type))->p);
  } else if (VECTOR_TYPE_P(type)) {
    const unsigned lane = this->type(VECTOR_BOOLEAN_TYPE_P(type) ? boolean_type_node : TREE_TYPE(type));
    const poly_uint64 lanes = TYPE_VECTOR_SUBPARTS(type);
    types_.add().number(vector_tag).number(lane).number(constant_lower_bound(lanes)).flag(!lanes.is_constant());
  } else {
    types_.add().number(other_tag);
  }
  type_index_.put(type, types_.last());
  return types_.last();
}

unsigned Tables::symbol(tree decl) {
  bool known;
  unsigned &index = symbol_index_.get_or_insert(decl, &known);
  if (!known) {
    index = symbols_.size();
    symbols_.push_back(decl);
  }
  return index;
}

unsigned Tables::node(tree operand) {
  if (unsigned *known = node_index_.get(operand))
    return *known;
  add_node(operand);
  node_index_.put(operand, nodes_.last());
  return nodes_.last();
}

unsigned Tables::expression(tree_code code, tree type, const std::vector<unsigned> &operands) {
  nodes_.add()
      .number(expression_tag)
      .number(text(get_tree_code_name(code)))
      .number(this->type(type))
      .number(operands.size());
  for (unsigned operand : operands)
    nodes_.items.number(operand);
  return nodes_.last();
}

void Tables::add_node(tree operand) {
  tree type = TREE_TYPE(operand);
  switch (TREE_CODE(operand)) {
  case SSA_NAME: {
    const bool initial = SSA_NAME_IS_DEFAULT_DEF(operand);
    const unsigned variable = initial ? node(SSA_NAME_VAR(operand)) : 0;
    nodes_.add().number(name_tag).number(this->type(type)).number(source_name(SSA_NAME_VAR(operand)));
    nodes_.items.integer(int(SSA_NAME_VERSION(operand)) - last_version_).flag(initial);
    last_version_ = SSA_NAME_VERSION(operand);
    if (initial)
      nodes_.items.number(variable);
    return;
  }
  case VAR_DECL:
  case PARM_DECL:
  case RESULT_DECL:
  case CONST_DECL:
  case FUNCTION_DECL:
  case STRING_CST:
    return add_variable(operand);
  case INTEGER_CST: {
    const auto value = wi::to_widest(operand);
    nodes_.add().number(int_tag).number(this->type(type)).integer(value.elt(0)).integer(value.elt(1));
    return;
  }
  case REAL_CST: {
    REAL_VALUE_TYPE narrowed;
    real_convert(&narrowed, &ieee_double_format, TREE_REAL_CST_PTR(operand));
    if (!real_identical(&narrowed, TREE_REAL_CST_PTR(operand)))
      break;
    long words[2];
    real_to_target(words, &narrowed, &ieee_double_format);
    nodes_.add().number(real_tag).number(this->type(type));
    nodes_.items.number(uint32_t(words[FLOAT_WORDS_BIG_ENDIAN])).number(uint32_t(words[!FLOAT_WORDS_BIG_ENDIAN]));
    return;
  }
  case ADDR_EXPR:
    return add_reference(TREE_OPERAND(operand, 0), type);
  case WITH_SIZE_EXPR:
    return add_reference(TREE_OPERAND(operand, 0), NULL_TREE);
  case MEM_REF:
  case TARGET_MEM_REF:
    return add_reference(operand, NULL_TREE);
  default:
    if (handled_component_p(operand) && !is_part_of_value(operand))
      return add_reference(operand, NULL_TREE);
  }
  add_operation(operand);
}

void Tables::add_operation(tree operation) {
  std::vector<unsigned> operands;
  if (TREE_CODE(operation) == CONSTRUCTOR) {
    for (unsigned i = 0; i < CONSTRUCTOR_NELTS(operation); i++)
      operands.push_back(node(CONSTRUCTOR_ELT(operation, i)->value));
  } else if (COMPARISON_CLASS_P(operation)) {
    operands = {node(TREE_OPERAND(operation, 0)), node(TREE_OPERAND(operation, 1))};
  } else if (handled_component_p(operation) || TREE_CODE(operation) == OBJ_TYPE_REF) {
    operands = {node(TREE_OPERAND(operation, 0))};
  }
  expression(TREE_CODE(operation), TREE_TYPE(operation), operands);
}

void write_size(Request &out, tree bits) { out.number(bits && tree_fits_uhwi_p(bits) ? tree_to_uhwi(bits) : 0); }

void Tables::add_variable(tree decl) {
  const bool named = DECL_P(decl);
  const bool global =
      !named || TREE_CODE(decl) == CONST_DECL || TREE_CODE(decl) == FUNCTION_DECL || is_global_var(decl);
  const NodeTag tag = global ? global_tag : is_gimple_reg(decl) ? register_tag : local_tag;
  Request &out = nodes_.add().number(tag).number(type(TREE_TYPE(decl))).number(named ? source_name(decl) : 0);
  if (tag == register_tag)
    return;
  write_size(out, TYPE_SIZE(TREE_TYPE(decl)));
  out.flag(TREE_THIS_VOLATILE(decl) || (VAR_P(decl) && DECL_HARD_REGISTER(decl)));
  if (global)
    out.number(symbol(decl));
  else
    out.flag(TREE_ADDRESSABLE(decl) || TREE_CODE(decl) == RESULT_DECL || DECL_NONLOCAL(decl));
}

void Tables::walk_reference(tree part, Reference &parts) {
  auto index = [&](tree value, tree stride, uint64_t length) {
    if (!tree_fits_uhwi_p(stride))
      parts.exact = false;
    else if (TREE_CODE(value) == INTEGER_CST)
      parts.add(value, wi::to_offset(stride) * BITS_PER_UNIT);
    else
      parts.indices.add().number(node(value)).number(tree_to_uhwi(stride)).number(length);
  };
  for (;; part = TREE_OPERAND(part, 0)) {
    switch (TREE_CODE(part)) {
    case COMPONENT_REF: {
      tree field = TREE_OPERAND(part, 1);
      parts.add(component_ref_field_offset(part), BITS_PER_UNIT);
      parts.add(DECL_FIELD_BIT_OFFSET(field), 1);
      if (DECL_NAME(field))
        parts.spelling.insert(0, std::string(".") + IDENTIFIER_POINTER(DECL_NAME(field)));
      break;
    }
    case ARRAY_REF:
    case ARRAY_RANGE_REF: {
      tree position = TREE_OPERAND(part, 1), stride = array_ref_element_size(part);
      index(position, stride, TREE_CODE(position) == INTEGER_CST ? 0 : array_length(part));
      if (parts.exact)
        parts.add(array_ref_low_bound(part), wi::to_offset(stride) * -BITS_PER_UNIT);
      parts.spelling.insert(0, "[" + (tree_fits_shwi_p(position) ? std::to_string(tree_to_shwi(position)) : "") + "]");
      break;
    }
    case BIT_FIELD_REF:
      parts.add(TREE_OPERAND(part, 2), 1);
      break;
    case IMAGPART_EXPR:
      parts.add(TYPE_SIZE(TREE_TYPE(part)), 1);
      break;
    case REALPART_EXPR:
    case VIEW_CONVERT_EXPR:
      break;
    case TARGET_MEM_REF:
      if (TMR_INDEX(part))
        index(TMR_INDEX(part), TMR_STEP(part) ? TMR_STEP(part) : size_one_node, 0);
      if (TMR_INDEX2(part))
        index(TMR_INDEX2(part), size_one_node, 0);
      // Its base and offset are a MEM_REF's.
      [[fallthrough]];
    case MEM_REF:
      parts.add(TREE_OPERAND(part, 1), BITS_PER_UNIT);
      part = TREE_OPERAND(part, 0);
      if (TREE_CODE(part) == ADDR_EXPR)
        break;
      parts.through_pointer = true;
      [[fallthrough]];
    default:
      parts.base = part;
      return;
    }
  }
}

// An access of `reference`, or with `address_type` its address.
void Tables::add_reference(tree reference, tree address_type) {
  Reference parts;
  walk_reference(reference, parts);
  parts.exact &= wi::fits_shwi_p(parts.bits) && !reverse_storage_order_for_component_p(reference) &&
                 !(TREE_CODE(reference) == MEM_REF && REF_REVERSE_STORAGE_ORDER(reference));
  // In another address space the same number is another place, and zero may be a valid one.
  const bool elsewhere = !ADDR_SPACE_GENERIC_P(TYPE_ADDR_SPACE(TREE_TYPE(reference)));
  if (address_type && (elsewhere || !parts.exact || TREE_CODE(parts.base) == LABEL_DECL)) {
    expression(ADDR_EXPR, address_type, {});
    return;
  }
  if (!address_type)
    accessed_.add(parts.base);
  const unsigned base =
      elsewhere && parts.through_pointer ? expression(ADDR_EXPR, ptr_type_node, {}) : node(parts.base);

  Request &out = nodes_.add().number(address_type ? address_tag : memory_tag);
  out.number(type(address_type ? address_type : TREE_TYPE(reference))).number(base).flag(parts.through_pointer);
  out.integer(parts.exact ? parts.bits.to_shwi() : 0);
  parts.indices.write_to(out);
  if (address_type)
    return;
  tree bits = TREE_CODE(reference) == COMPONENT_REF   ? DECL_SIZE(TREE_OPERAND(reference, 1))
              : TREE_CODE(reference) == BIT_FIELD_REF ? TREE_OPERAND(reference, 1)
                                                      : TYPE_SIZE(TREE_TYPE(reference));
  write_size(out, parts.exact ? bits : NULL_TREE);
  out.flag(TREE_THIS_VOLATILE(reference))
      .number(parts.spelling.empty() ? 0 : text(spellings_.insert(parts.spelling).first->c_str()));
}

void Tables::write_position(Request &out, location_t where) {
  const expanded_location place = expand_location(where);
  const bool known = place.file && place.line > 0;
  const int line = known ? place.line : last_line_;
  out.number(known ? text(place.file) : 0).integer(line - last_line_).number(known ? place.column : 0);
  last_line_ = line;
}

void Tables::write_to(Request &out) {
  texts_.write_to(out);
  types_.write_to(out);
  out.number(symbols_.size());
  for (tree decl : symbols_)
    write_symbol(out, decl, accessed_.contains(decl));
  nodes_.write_to(out);
}

} // namespace exporting
} // namespace primrose
