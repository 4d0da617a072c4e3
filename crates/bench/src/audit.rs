//! The audit's time, beside that of `objdump -d` on the same file.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use primrose_testkit::{Run, root};

use crate::measure::alone;
use crate::programs::{fetched, primrose};
use crate::table::Table;

/// The file of nothing but clones is the six test functions, doubled this many times.
const DOUBLINGS: u32 = 11;
const AUDIT_RUNS: usize = 3;

/// Time `primrose clones` against `objdump -d`
#[derive(clap::Args)]
pub struct Arguments {
    /// Files to audit instead of the usual three
    files: Vec<PathBuf>,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let files = match arguments.files {
        files if files.is_empty() => vec![debian_library()?, large_library()?, only_clones(scratch.path())?],
        files => files,
    };
    let headings =
        ["File", "MB", "Clones", "Redundant", "Bytes to save", "Audit, s", "objdump -d, s", "Ratio"];
    let mut table = Table::new(&headings);
    for file in files {
        let totals = &Command::new(primrose()).args(["clones", "--json"]).arg(&file).json()["totals"];
        let total =
            |name: &str| totals[name].as_u64().with_context(|| format!("the report has no total `{name}`"));
        let seconds = |program: &Path, option| {
            alone(Command::new(program).arg(option).arg(&file).stdout(Stdio::null()))
        };
        let audits = (0..AUDIT_RUNS).map(|_| Ok(seconds(&primrose(), "clones")?.seconds));
        let audit = crate::measure::median(audits.collect::<Result<_>>()?);
        let peer = seconds("objdump".as_ref(), "-d")?.seconds;
        table.row([
            file.file_name().unwrap_or_default().display().to_string(),
            format!("{:.1}", fs::metadata(&file)?.len() as f64 / 1e6),
            (total("kept")? + total("pruned")?).to_string(),
            total("redundant")?.to_string(),
            total("redundant_bytes")?.to_string(),
            format!("{audit:.3}"),
            format!("{peer:.2}"),
            format!("{:.0}x", peer / audit),
        ]);
    }
    table.print("The audit's CPU time");
    Ok(())
}

/// darktable's library, which is stripped and has ten versions of some functions.
fn debian_library() -> Result<PathBuf> {
    let folder = fetched("darktable-binary", |scratch| {
        Command::new("apt-get").current_dir(scratch).args(["download", "darktable"]).succeeds();
        let package = fs::read_dir(scratch)?.next().context("apt-get downloaded nothing")??.path();
        Command::new("dpkg-deb").arg("-x").arg(package).arg(scratch.join("files")).succeeds();
        Ok(scratch.join("files/usr/lib/x86_64-linux-gnu/darktable"))
    })?;
    Ok(folder.join("libdarktable.so"))
}

/// The LLVM library that Clang runs on.
fn large_library() -> Result<PathBuf> {
    let needed = Command::new("ldd").arg("/usr/bin/clang").succeeds();
    let path = needed.split_whitespace().find(|word| word.starts_with('/') && word.contains("libLLVM"));
    path.map(PathBuf::from).context("Clang uses no LLVM library; name a large file to audit")
}

/// The audit's worst case, where it must decode and compare all of the code.
fn only_clones(folder: &Path) -> Result<PathBuf> {
    let run = |program: &str, arguments: &str| {
        Command::new(program).current_dir(folder).words(arguments).succeeds()
    };
    fs::copy(root().join("crates/primrose/tests/clones/cases/six.c"), folder.join("six.c"))?;
    run("gcc", "-O3 -fPIC -c six.c -o all.o");
    // The resolvers are in groups, which the linker would fold.
    run("objcopy", "--remove-section .group --keep-global-symbol none all.o");
    for round in 0..DOUBLINGS {
        fs::write(folder.join("names"), renamings(&run("nm", "--defined-only --just-symbols all.o"), round))?;
        run("objcopy", "--redefine-syms names all.o copy.o");
        run("ld", "-r all.o copy.o -o both.o");
        fs::rename(folder.join("both.o"), folder.join("all.o"))?;
    }
    run("gcc", "-shared all.o -o only-clones.so");
    Ok(folder.join("only-clones.so"))
}

fn renamings(symbols: &str, round: u32) -> String {
    symbols
        .lines()
        .filter(|name| !name.starts_with('.'))
        .map(|name| format!("{name} r{round}_{name}\n"))
        .collect()
}
