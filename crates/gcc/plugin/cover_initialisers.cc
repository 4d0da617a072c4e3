// Where the initialisers of members and elements were written, which GCC forgets when it copies them.
#include "cover_trees.h"

namespace primrose::cover {
namespace trees {

// GCC copies an initialiser into each constructor, with one location for all of it. The copy gets the initialiser's
// own locations until it is GIMPLE. This has GCC's, by the constructor and the initialiser's location.
std::map<std::pair<unsigned, location_t>, location_t> displaced;

// Those that GCC gives the one location. Names and constants keep their own.
std::vector<tree> located_nodes(tree root) {
  std::vector<tree> nodes;
  each_node(root, [&](tree node) {
    if (EXPR_HAS_LOCATION(node) && !location_wrapper_p(node) && TREE_CODE(node) != ADDR_EXPR)
      nodes.push_back(node);
  });
  return nodes;
}

// As it was written, which for a class template's member is in the template.
tree written_initialiser(tree field) {
  while (DECL_LANG_SPECIFIC(field) && DECL_TEMPLATE_INFO(field) && DECL_TI_TEMPLATE(field) != field)
    field = DECL_TI_TEMPLATE(field);
  return DECL_INITIAL(field);
}

void relocate_initialiser(tree constructor, tree statement) {
  tree member = find_node(statement, [](tree node) {
    return TREE_CODE(node) == COMPONENT_REF && !DECL_ARTIFICIAL(TREE_OPERAND(node, 1)) &&
           DECL_NAME(TREE_OPERAND(node, 1));
  });
  tree field = member ? TREE_OPERAND(member, 1) : NULL_TREE;
  if (!field || TREE_CODE(field) != FIELD_DECL || !DECL_INITIAL(field) || !is_in_scope(field))
    return;
  // What the constructor itself spells out has a range; what GCC fills in is at one token.
  const std::vector<tree> copies = located_nodes(statement);
  const location_t given = copies.empty() ? UNKNOWN_LOCATION : EXPR_LOCATION(copies[0]);
  const bool is_token = get_start(given) == get_finish(given) || given == DECL_SOURCE_LOCATION(constructor);
  if (!is_token || LOCATION_COLUMN(given) == 0 ||
      std::any_of(copies.begin(), copies.end(), [&](tree node) { return EXPR_LOCATION(node) != given; }))
    return;
  const std::vector<tree> originals = located_nodes(written_initialiser(field));
  auto next = originals.begin();
  for (tree copy : copies) {
    const auto original = std::find_if(
        next, originals.end(), [&](tree node) { return TREE_CODE(node) == TREE_CODE(copy) && !CONVERT_EXPR_P(node); });
    const location_t where = original == originals.end() ? DECL_SOURCE_LOCATION(field) : EXPR_LOCATION(*original);
    next = original == originals.end() ? next : original + 1;
    SET_EXPR_LOCATION(copy, where);
    displaced[{DECL_UID(constructor), get_pure_location(where)}] = given;
  }
}

// An aggregate has no constructor, so its defaults are copied to where a braced list leaves them out.
void relocate_default(tree store) {
  tree member = TREE_OPERAND(store, 0), value = TREE_OPERAND(store, 1);
  if (TREE_CODE(member) != COMPONENT_REF || !DECL_INITIAL(TREE_OPERAND(member, 1)))
    return;
  tree constructor = DECL_ORIGIN(cfun->decl), written = written_initialiser(TREE_OPERAND(member, 1));
  const std::vector<tree> copies = located_nodes(value);
  // A call or a `?:` that the list spells out has a range. One at a token is a default, or a conversion.
  const auto is_copied = [&](tree original) {
    const auto is_same = [&](tree copy) {
      return TREE_CODE(copy) == TREE_CODE(original) &&
             (TREE_CODE(copy) == COND_EXPR || get_callee_fndecl(copy) == get_callee_fndecl(original));
    };
    return (TREE_CODE(original) == COND_EXPR || TREE_CODE(original) == CALL_EXPR) &&
           std::any_of(copies.begin(), copies.end(), is_same);
  };
  if (!copies.empty() && !displaced.count({DECL_UID(constructor), caret_of(copies[0])}) &&
      find_node(written, is_copied)) {
    if (!EXPR_HAS_LOCATION(store))
      SET_EXPR_LOCATION(store, EXPR_LOCATION(copies[0]));
    relocate_initialiser(constructor, store);
    input_location = EXPR_LOCATION(store);
  }
}

void relocate_initialisers(void *data, void *) {
  tree decl = static_cast<tree>(data);
  if (!lang_GNU_CXX() || !DECL_CONSTRUCTOR_P(decl) || DECL_CLONED_FUNCTION_P(decl) || !is_in_scope(decl))
    return;
  // A copy or a move that GCC writes sets each member from another object.
  if (DECL_DEFAULTED_FN(decl) && !DECL_INHERITED_CTOR(decl) && TYPE_REF_P(TREE_TYPE(tree_last(DECL_ARGUMENTS(decl)))))
    return;
  each_node(DECL_SAVED_TREE(decl), [&](tree node) {
    if (TREE_CODE(node) == EXPR_STMT)
      relocate_initialiser(decl, node);
  });
}

// GCC constructs each element of a braced list at the list's end.
void locate_element(tree store) {
  tree value = TREE_OPERAND(store, 1);
  if (!DECL_P(TREE_OPERAND(store, 0)) && TREE_CODE(value) == TARGET_EXPR && EXPR_HAS_LOCATION(value) &&
      is_in_scope(EXPR_LOCATION(value)))
    input_location = EXPR_LOCATION(value);
}

} // namespace trees

location_t settle_location(gimple *statement) {
  using namespace trees;
  const location_t where = gimple_location(statement);
  if (displaced.empty())
    return where;
  const auto given = displaced.find({DECL_UID(DECL_ORIGIN(cfun->decl)), get_pure_location(where)});
  if (given != displaced.end())
    gimple_set_location(statement, set_block(given->second, gimple_block(statement)));
  return where;
}

} // namespace primrose::cover
