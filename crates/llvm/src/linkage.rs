//! Which definitions the linker or the loader may replace. The C interface does not show LLVM's own `dso_local`.

use crate::api::{Linkage, Value};
use crate::clang::Words;

pub fn is_for_shared_library(words: &Words) -> bool {
    words.value("-pic-level").is_some_and(|level| level != "0") && !words.has("-pic-is-pie")
}

/// Whether every reference to a global value is sure to reach this module's definition.
pub fn binds_locally(global: Value, is_shared_library: bool) -> bool {
    !global.is_declaration()
        && match global.linkage() {
            Linkage::EXTERNAL => !is_shared_library || global.is_hidden_or_protected(),
            linkage => linkage.is_private_to_module(),
        }
}
