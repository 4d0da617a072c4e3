//! The exporter, `primrose ranges` and path feasibility, through real compilers.

mod export;
mod feasibility;
mod report;

use std::path::{Path, PathBuf};

fn case(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/ranges/cases").join(name)
}

/// A function's entry in a JSON report.
#[track_caller]
fn function<'a>(report: &'a serde_json::Value, name: &str) -> &'a serde_json::Value {
    let found = report["functions"].as_array().unwrap().iter().find(|function| function["name"] == name);
    found.unwrap_or_else(|| panic!("there is no `{name}` in {report}"))
}
