//! Both ways of installing, each tried away from the checkout and with an empty cache.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use primrose_testkit::{Run, Sandbox, root};

use crate::table::Table;

/// Install the last commit from a git URL and from packaged crates, and run both launchers
#[derive(clap::Args)]
pub struct Arguments {
    /// The optimisation level of the builds. It is low to save time
    #[arg(long, default_value = "0")]
    opt_level: String,
}

const PROGRAM: &str =
    "__attribute__((noipa)) void scale(int *a, int n) { for (int i = 0; i < n; i++) a[i] *= 77; }
int main(void) { static int a[99] = {1}; scale(a, 99); return a[0] != 77; }\n";

pub fn run(arguments: Arguments) -> Result<()> {
    let mut table = Table::new(&["From", "multiversion", "cover"]);
    for (way, source) in [("a git URL", git_url as fn(&Path) -> _), ("packaged crates", packaged_crates)] {
        let (installed, scratch) = (tempfile::tempdir()?, tempfile::tempdir()?);
        let mut install = cargo(scratch.path());
        install.words("install --locked --root").arg(installed.path()).args(source(scratch.path())?);
        install.env("CARGO_PROFILE_RELEASE_OPT_LEVEL", &arguments.opt_level).succeeds();
        // The binary must need nothing that it was built from.
        scratch.close()?;
        let [clones, coverage] = try_launchers(&installed.path().join("bin/primrose"))?;
        table.row([way.to_owned(), clones, coverage]);
    }
    table.print("`cargo install --locked`");
    Ok(())
}

/// Both ways share the compiled dependencies.
fn cargo(folder: &Path) -> Command {
    let mut command = Command::new("cargo");
    command.current_dir(folder).env("CARGO_TARGET_DIR", root().join("target/install"));
    command
}

fn git_url(scratch: &Path) -> Result<Vec<OsString>> {
    let repository = scratch.join("primrose.git");
    Command::new("git").words("clone --quiet --bare").arg(root()).arg(&repository).succeeds();
    Ok(["--git", &format!("file://{}", repository.display()), "primrose"].map(OsString::from).into())
}

/// Until they are published, the crates come from a local registry: a folder that stands in for crates.io.
fn packaged_crates(scratch: &Path) -> Result<Vec<OsString>> {
    let (checkout, registry) = (scratch.join("checkout"), scratch.join("registry"));
    Command::new("git").words("clone --quiet").arg(root()).arg(&checkout).succeeds();
    cargo(&checkout).words("vendor --locked --versioned-dirs").arg(&registry).succeeds();
    let mut package = cargo(&checkout);
    package.words(
        "package --locked --no-verify --workspace --exclude primrose-bench --exclude primrose-testkit",
    );
    package.arg("--target-dir").arg(scratch).succeeds();
    fs::remove_dir_all(checkout)?;
    for archive in fs::read_dir(scratch.join("package"))? {
        let archive = archive?.path();
        if archive.extension().is_some_and(|extension| extension == "crate") {
            Command::new("tar").arg("-xf").arg(&archive).arg("-C").arg(&registry).succeeds();
            let digest = Command::new("sha256sum").arg(&archive).succeeds();
            let checksums = serde_json::json!({"files": {}, "package": digest.split(' ').next()});
            let unpacked = registry.join(archive.file_stem().context("an archive has a name")?);
            fs::write(unpacked.join(".cargo-checksum.json"), checksums.to_string())?;
        }
    }
    let folder = format!("source.packaged.directory='{}'", registry.display());
    Ok(["--config", "source.crates-io.replace-with='packaged'", "--config", &folder, "primrose"]
        .map(OsString::from)
        .into())
}

fn try_launchers(primrose: &Path) -> Result<[String; 2]> {
    let sandbox = Sandbox::new(primrose);
    sandbox.write("scale.c", PROGRAM);
    let line_of = |launcher: &str, report: &str, wanted: &str| {
        let script = format!("primrose {launcher} gcc -O3 scale.c; ./a.out; primrose {report}");
        let report = sandbox.shell(&script).env("PRIMROSE_CACHE", sandbox.path(launcher)).succeeds_silently();
        let line = report
            .lines()
            .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
            .find(|line| line.contains("scale") && line.starts_with(wanted));
        line.with_context(|| format!("after `primrose {launcher}`, the report is\n{report}"))
    };
    Ok([line_of("multiversion", "clones a.out", "NOPRUNE")?, line_of("cover", "paths --effort 0", "4 5")?])
}
