// The variants of `session::Request`, each with its own variants. The order is Rust's.
#pragma once

namespace primrose {

enum class OfUnit { begin, end, body, surveyed };
enum class OfClone { emitted, nest, consider, nominate, rows, scalar_loops, loops_vectorised, vectorised, optimised };
enum class OfDeclared {
  baseline,
  is_processor,
  read,
  supersedes,
  is_other_version,
  family,
  call,
  unreachable,
  needs_default,
  clones,
  caller
};
enum class OfCover { files, function, templates, is_conditional, conditional, flag, computed, arithmetic };

} // namespace primrose
