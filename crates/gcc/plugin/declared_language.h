// What declared versions need from the C and C++ front ends. Each symbol is weak, because the plugin also
// loads into compilers that have neither.
#pragma once

#include "gcc.h"

#include <c-family/c-pragma.h>

#define PRIMROSE_WEAK __attribute__((weak))
extern PRIMROSE_WEAK cpp_reader *parse_in;
extern PRIMROSE_WEAK const char *pch_file;
extern PRIMROSE_WEAK tree cp_global_trees[CPTI_MAX];
extern PRIMROSE_WEAK saved_scope *scope_chain;
PRIMROSE_WEAK tree lookup_name(tree);
PRIMROSE_WEAK tree lookup_qualified_name(tree, tree, LOOK_want, bool);
PRIMROSE_WEAK tree get_class_binding_direct(tree, tree, bool);
PRIMROSE_WEAK bool compparms(const_tree, const_tree);
PRIMROSE_WEAK int template_class_depth(tree);
PRIMROSE_WEAK bool mark_used(tree, tsubst_flags_t);
PRIMROSE_WEAK void cpp_define_unused(cpp_reader *, const char *);
PRIMROSE_WEAK const cpp_token *cpp_peek_token(cpp_reader *, int);
PRIMROSE_WEAK cpp_callbacks *cpp_get_callbacks(cpp_reader *);
PRIMROSE_WEAK cpp_options *cpp_get_options(cpp_reader *);
PRIMROSE_WEAK cpp_hashnode *cpp_lookup(cpp_reader *, const unsigned char *, unsigned);

namespace primrose {
namespace declared {

inline bool is_cxx() {
  static const bool answer = lang_GNU_CXX();
  return answer;
}

// The class that a function is a member of, or null.
inline tree class_of(tree decl) {
  return is_cxx() && DECL_CONTEXT(decl) && TYPE_P(DECL_CONTEXT(decl)) ? DECL_CONTEXT(decl) : NULL_TREE;
}

// Inside its class, a second declaration of a member cannot be a redeclaration.
inline bool is_in_class_body(tree decl) { return class_of(decl) && TYPE_BEING_DEFINED(class_of(decl)); }

inline bool can_be_overloaded(tree decl) { return is_cxx() && DECL_LANG_SPECIFIC(decl) && !DECL_EXTERN_C_P(decl); }

inline bool in_template() { return is_cxx() && processing_template_decl; }

// `declared::Misplaced`, and one more.
enum Misplaced { special_member, template_function, repeated, well_placed };

// Some kinds of function can have only one body.
inline Misplaced placement(tree decl) {
  if (!is_cxx())
    return well_placed;
  if (DECL_CONSTRUCTOR_P(decl) || DECL_DESTRUCTOR_P(decl) || DECL_CONV_FN_P(decl))
    return special_member;
  const int class_depth = class_of(decl) ? template_class_depth(class_of(decl)) : 0;
  return processing_template_decl > class_depth || processing_specialization ? template_function : well_placed;
}

inline tree parameters_after_this(tree type) {
  return TREE_CODE(type) == METHOD_TYPE ? TREE_CHAIN(TYPE_ARG_TYPES(type)) : TYPE_ARG_TYPES(type);
}

// Whether two C++ functions of one name are one overload. Outside its class, a static member is first given a
// `this`.
inline bool same_overload(tree a, tree b) {
  if (!can_be_overloaded(a) && !can_be_overloaded(b))
    return true;
  tree first = TREE_TYPE(a), second = TREE_TYPE(b);
  if (TREE_CODE(first) != TREE_CODE(second))
    return compparms(parameters_after_this(first), parameters_after_this(second));
  return compparms(TYPE_ARG_TYPES(first), TYPE_ARG_TYPES(second)) &&
         FUNCTION_REF_QUALIFIED(first) == FUNCTION_REF_QUALIFIED(second) &&
         FUNCTION_RVALUE_QUALIFIED(first) == FUNCTION_RVALUE_QUALIFIED(second);
}

// The function that the new `decl` would redeclare, if there is one and `wanted` accepts it.
template <typename Filter> tree earlier_declaration(tree decl, Filter wanted) {
  const auto fits = [&](tree other) {
    return other && other != decl && TREE_CODE(other) == FUNCTION_DECL && !DECL_IS_UNDECLARED_BUILTIN(other) &&
           wanted(other);
  };
  if (!is_cxx()) {
    tree visible = lookup_name(DECL_NAME(decl));
    return fits(visible) ? visible : NULL_TREE;
  }
  tree scope = DECL_CONTEXT(decl);
  tree overloads = NULL_TREE;
  if (class_of(decl) && CLASS_TYPE_P(scope))
    overloads = get_class_binding_direct(scope, DECL_NAME(decl), false);
  else if (scope && (TREE_CODE(scope) == NAMESPACE_DECL || TREE_CODE(scope) == TRANSLATION_UNIT_DECL))
    overloads = lookup_qualified_name(CP_DECL_CONTEXT(decl), DECL_NAME(decl), LOOK_want::HIDDEN_FRIEND, false);
  for (lkp_iterator i(overloads); i; ++i)
    if (fits(*i) && DECL_CONTEXT(*i) == scope && same_overload(*i, decl))
      return *i;
  return NULL_TREE;
}

} // namespace declared
} // namespace primrose
