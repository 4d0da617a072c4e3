// The function templates that a unit defines, and which of them it instantiates.
#include "cover_trees.h"

namespace primrose::cover {
namespace trees {

// Each by where it is defined, with its name, and whether the unit instantiates it.
std::map<location_t, std::pair<std::string, bool>> templates;

bool is_from_template(tree decl) { return decl && DECL_LANG_SPECIFIC(decl) && DECL_TEMPLATE_INFO(decl); }

void note_template(void *data, void *) {
  tree decl = static_cast<tree>(data);
  if (!lang_GNU_CXX() || TREE_CODE(decl) != FUNCTION_DECL || !is_from_template(decl) || !is_in_scope(decl) ||
      DECL_TEMPLATE_SPECIALIZATION(decl) || DECL_DEFAULTED_FN(decl) ||
      (DECL_ARTIFICIAL(decl) && !DECL_LAMBDA_FUNCTION_P(decl)) || is_from_template(decl_function_context(decl)))
    return;
  auto &known = templates[DECL_SOURCE_LOCATION(decl)];
  // A friend in a class template is no instance by its flags, and neither is a generic lambda itself.
  if (!processing_template_decl && (DECL_TEMPLATE_INSTANTIATION(decl) || !DECL_LAMBDA_FUNCTION_P(decl)))
    known.second = true;
  else if (known.first.empty())
    known.first = lang_hooks.decl_printable_name(decl, 1);
}

} // namespace trees

void send_templates() {
  if (trees::templates.empty())
    return;
  // `cover::Template`
  Request request(OfCover::templates);
  request.number(trees::templates.size());
  for (const auto &known : trees::templates) {
    const expanded_location place = expand_location(known.first);
    request.text(known.second.first).text(place.file).number(place.line).number(place.column).flag(known.second.second);
  }
  request.tell();
}

} // namespace primrose::cover
