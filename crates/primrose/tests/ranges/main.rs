//! The exporter, `primrose ranges` and path feasibility, through real compilers.

mod export;

use std::path::{Path, PathBuf};

fn case(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/ranges/cases").join(name)
}
