// The variants of `session::Request`, each with its own variants. The order is Rust's.
#pragma once

namespace primrose {

enum class OfUnit { begin, end, body, surveyed, declarations };
enum class OfClone {
  emitted,
  nest,
  describe,
  select,
  rows,
  scalar_loops,
  finished_loops,
  vectorised,
  optimised,
  movable,
  outline,
  guards,
  signs,
  sources
};
enum class OfDeclared {
  baseline,
  is_processor,
  read,
  misplaced,
  supersedes,
  is_other_version,
  version_set,
  call,
  needs_stub,
  clones,
  caller
};
enum class OfCover { files, function, templates, is_conditional, conditional, flag, computed, arithmetic };
enum class OfLto { compile, generate, origin, function };

} // namespace primrose
