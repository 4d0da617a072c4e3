//! The exporter, `primrose ranges` and path feasibility, through real compilers.

mod export;
mod feasibility;
mod report;

use std::path::{Path, PathBuf};

use primrose_testkit::Toolchain;

fn every_toolchain() -> impl Iterator<Item = Toolchain> {
    Toolchain::ALL.into_iter().chain(Toolchain::CLANG)
}

fn native_toolchains() -> impl Iterator<Item = Toolchain> {
    Toolchain::NATIVE.into_iter().chain(Toolchain::NATIVE_CLANG)
}

/// For a case where the version of GCC makes no difference.
const EACH_HOST: [Toolchain; 3] = [Toolchain::Gcc12, Toolchain::Clang19, Toolchain::Clang22];

fn case(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/ranges/cases").join(name)
}

/// A function's entry in a JSON report.
#[track_caller]
fn function<'a>(report: &'a serde_json::Value, name: &str) -> &'a serde_json::Value {
    let found = report["functions"].as_array().unwrap().iter().find(|function| function["name"] == name);
    found.unwrap_or_else(|| panic!("there is no `{name}` in {report}"))
}
