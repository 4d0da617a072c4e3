// What an exported function says of the functions, globals and literals that it mentions.
#include "export_tables.h"

namespace primrose {
namespace exporting {
namespace {

enum SymbolTag { function_tag, variable_tag };

// Each function carries the tables that it reads, so large ones would swell the stored data.
constexpr HOST_WIDE_INT largest_table = 16384;

struct Table {
  std::vector<unsigned char> bytes;
  std::set<std::pair<HOST_WIDE_INT, HOST_WIDE_INT>> unknown;

  void encode(tree value, HOST_WIDE_INT start, HOST_WIDE_INT size) {
    if (size == 0 || native_encode_initializer(value, &bytes[start], size) == size)
      return;
    std::fill_n(&bytes[start], size, 0);
    if (TREE_CODE(value) != CONSTRUCTOR || !encode_elements(value, start, size)) {
      unknown.erase(unknown.lower_bound({start, 0}), unknown.lower_bound({start + size, 0}));
      unknown.insert({start, start + size});
    }
  }

  // GCC gives up on a whole initialiser for one address in it; the numbers beside the address still count.
  bool encode_elements(tree constructor, HOST_WIDE_INT start, HOST_WIDE_INT size) {
    tree type = TREE_TYPE(constructor), key, value;
    const bool is_array = TREE_CODE(type) == ARRAY_TYPE;
    if (is_array ? !TYPE_DOMAIN(type) || !integer_zerop(TYPE_MIN_VALUE(TYPE_DOMAIN(type)))
                 : TREE_CODE(type) != RECORD_TYPE)
      return false;
    unsigned i;
    HOST_WIDE_INT next = 0;
    FOR_EACH_CONSTRUCTOR_ELT(CONSTRUCTOR_ELTS(constructor), i, key, value) {
      if (!value || (is_array ? key && !tree_fits_shwi_p(key) : !key || DECL_BIT_FIELD(key)))
        return false;
      HOST_WIDE_INT length = int_size_in_bytes(TREE_TYPE(is_array ? type : key));
      HOST_WIDE_INT offset = !is_array ? int_byte_position(key) : key ? tree_to_shwi(key) * length : next;
      if (length < 0 || offset < next || offset + length > size)
        return false;
      next = offset + length;
      encode(value, start + offset, length);
    }
    return true;
  }
};

bool has_attribute(tree decl, const char *name) { return lookup_attribute(name, DECL_ATTRIBUTES(decl)); }

bool is_interposable(tree decl) {
  return DECL_EXTERNAL(decl) || DECL_WEAK(decl) || DECL_COMDAT(decl) || DECL_ONE_ONLY(decl) ||
         (TREE_PUBLIC(decl) && !targetm.binds_local_p(decl));
}

// Early on, GCC has not yet tied aliases to their targets, so one alias puts every variable in doubt.
bool unit_has_variable_alias() {
  static const bool found = [] {
    varpool_node *variable;
    FOR_EACH_VARIABLE(variable)
      if (variable->alias)
        return true;
    return false;
  }();
  return found;
}

// Asking GCC for a private variable's symbol would number it now, and so change the assembly.
const std::string &private_name(tree decl) {
  static std::map<unsigned, std::string> names;
  static std::map<std::string, unsigned> namesakes;
  std::string &name = names[DECL_UID(decl)];
  if (name.empty()) {
    name = DECL_NAME(decl) ? IDENTIFIER_POINTER(DECL_NAME(decl)) : "";
    name += "." + std::to_string(namesakes[name]++);
  }
  return name;
}

void write_table(Request &out, tree decl, bool wanted) {
  const HOST_WIDE_INT size = int_size_in_bytes(TREE_TYPE(decl));
  wanted = wanted && VAR_P(decl) && TREE_READONLY(decl) && !TREE_THIS_VOLATILE(decl) && !is_interposable(decl) &&
           !BYTES_BIG_ENDIAN && size > 0 && size <= largest_table;
  tree value = wanted ? ctor_for_folding(decl) : error_mark_node;
  out.flag(value != error_mark_node);
  if (value == error_mark_node)
    return;
  Table table{std::vector<unsigned char>(size), {}};
  if (value)
    table.encode(value, 0, size);
  out.text(reinterpret_cast<const char *>(table.bytes.data()), size).number(table.unknown.size());
  for (const auto &span : table.unknown)
    out.number(span.first).number(span.second);
}

void write_variable(Request &out, tree decl, bool accessed) {
  const bool is_variable = VAR_P(decl);
  const bool renamed =
      is_variable && DECL_ASSEMBLER_NAME_SET_P(decl) && *IDENTIFIER_POINTER(DECL_ASSEMBLER_NAME(decl)) == '*';
  const bool is_public = is_variable && (TREE_PUBLIC(decl) || DECL_EXTERNAL(decl));
  const bool aliased = !is_variable || DECL_WEAK(decl) || unit_has_variable_alias();
  if (is_public)
    out.text(symbol_of(decl));
  else
    out.text(private_name(decl));
  out.flag(is_variable && is_interposable(decl)).flag(is_variable && DECL_WEAK(decl)).number(variable_tag);
  const bool sized = DECL_SIZE_UNIT(decl) && tree_fits_uhwi_p(DECL_SIZE_UNIT(decl)) && !DECL_EXTERNAL(decl);
  out.flag(sized);
  if (sized)
    out.number(tree_to_uhwi(DECL_SIZE_UNIT(decl)));
  out.flag(aliased || is_public || renamed || TREE_ADDRESSABLE(decl) || DECL_PRESERVE_P(decl) ||
           DECL_SECTION_NAME(decl));
  out.flag(aliased);
  write_table(out, decl, accessed);
}

void write_nonnull_arguments(Request &out, tree type) {
  bitmap listed = get_nonnull_args(type);
  List positions;
  unsigned position = 0;
  for (tree parameter = TYPE_ARG_TYPES(type); parameter; parameter = TREE_CHAIN(parameter), position++) {
    const bool promised = listed && (bitmap_empty_p(listed) || bitmap_bit_p(listed, position));
    // Fortran passes an absent argument as a null reference.
    const bool is_reference = TREE_CODE(TREE_VALUE(parameter)) == REFERENCE_TYPE && lang_GNU_CXX();
    if (is_reference || (promised && POINTER_TYPE_P(TREE_VALUE(parameter))))
      positions.add().number(position);
  }
  BITMAP_FREE(listed);
  positions.write_to(out);
}

void write_callable(Request &out, tree decl) {
  const int flags = flags_from_decl_or_type(decl);
  const bool chosen_later = DECL_FUNCTION_VERSIONED(decl) || has_attribute(decl, "noipa") ||
                            has_attribute(decl, "ifunc") || has_attribute(decl, "naked");
  out.text(symbol_of(decl)).flag(chosen_later || is_interposable(decl)).flag(DECL_WEAK(decl)).number(function_tag);
  out.number(effects_of(flags)).flag(flags & ECF_NORETURN).flag(flags & ECF_RETURNS_TWICE);
  out.flag(lookup_attribute("returns_nonnull", TYPE_ATTRIBUTES(TREE_TYPE(decl))));
  write_nonnull_arguments(out, TREE_TYPE(decl));
}

// A string is known by a hash of its contents. The linker may overlap it with any other.
void write_literal(Request &out, tree string) {
  const size_t hash = std::hash<std::string>()({TREE_STRING_POINTER(string), size_t(TREE_STRING_LENGTH(string))});
  char name[32];
  snprintf(name, sizeof name, ".s%zx", hash);
  const bool interposable = false, weak = false, sized = false, escaped = true, aliased = true, tabled = false;
  out.text(name).flag(interposable).flag(weak).number(variable_tag);
  out.flag(sized).flag(escaped).flag(aliased).flag(tabled);
}

} // namespace

void write_symbol(Request &out, tree decl, bool accessed) {
  if (TREE_CODE(decl) == FUNCTION_DECL)
    write_callable(out, decl);
  else if (TREE_CODE(decl) == STRING_CST)
    write_literal(out, decl);
  else
    write_variable(out, decl, accessed);
}

} // namespace exporting
} // namespace primrose
