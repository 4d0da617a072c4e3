//! Cython kernels, whose loops sit among kilobytes of argument parsing, built as Python builds an extension.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use primrose_testkit::{Run, Toolchain};

use super::compilers::{Compilers, Level, Variant};
use super::report::{self, Speed};
use super::trial::ByVariant;
use crate::{catalogue, measure};

/// The one that Debian's Cython and headers belong to.
const PYTHON: &str = "/usr/bin/python3";
const EXTENSION_FLAGS: &str =
    "import sysconfig as s; print(*s.get_config_vars('CFLAGS', 'CCSHARED'), '-I' + s.get_path('include'))";

/// Build Cython kernels plain, for one CPU level and multiversioned, with Python's flags, and compare them
#[derive(clap::Args)]
pub struct Arguments {
    /// The -O level of the plain build and of ours. Debian's Python uses 2, and one built from source 3
    #[arg(long, default_value = "2")]
    level: Level,
    #[command(flatten)]
    compilers: Compilers,
    /// Each figure is a median over this many runs
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u64).range(1..))]
    runs: u64,
}

pub fn run(mut arguments: Arguments) -> Result<()> {
    arguments.compilers.prepare()?;
    let Arguments { level, compilers, runs } = arguments;
    let scratch = tempfile::tempdir()?;
    let (plain, ours) = (Variant::Plain(level), Variant::Ours(level));
    let variants = [plain, Variant::Peer, ours];
    build(scratch.path(), &variants, &compilers)?;

    let folder = |variant: Variant| scratch.path().join(variant.to_string());
    let driver = |variant| {
        let mut python = Command::new(PYTHON);
        python.arg(catalogue::drivers().join("cython/driver.py")).env("PYTHONPATH", folder(variant));
        python
    };
    let mut speeds = Vec::new();
    for kernel in driver(plain).succeeds().lines() {
        let expected = parse(&driver(plain).args([kernel, "1"]).succeeds())?.0;
        for target in compilers.targets.iter().map(String::as_str).chain(["default"]) {
            let output = driver(ours).args([kernel, "1"]).env("PRIMROSE_MAX_TARGET", target).succeeds();
            ensure!(parse(&output)?.0 == expected, "{kernel} gives other output at {target}");
        }
        let time = |_| -> Result<ByVariant<f64>> {
            let mut commands = Vec::new();
            for variant in variants {
                let mut command = driver(variant);
                command.args([kernel, "100"]).stdout(File::create(folder(variant).join("output"))?);
                commands.push(command);
            }
            measure::side_by_side(commands)?;
            let seconds =
                |variant| Ok((variant, parse(&fs::read_to_string(folder(variant).join("output"))?)?.1));
            variants.into_iter().map(seconds).collect()
        };
        speeds.push(Speed::new(kernel.to_owned(), &(0..runs).map(time).collect::<Result<Vec<_>>>()?, level));
    }
    report::print_speeds(&speeds, &format!("Cython kernels: speed with {}", compilers.describe(level)));
    report::print_summary(&[("Cython", speeds)], level);
    println!("\nEach output equals the plain build's under each PRIMROSE_MAX_TARGET.");
    Ok(())
}

/// Leaves each variant's module in a folder of its name.
fn build(scratch: &Path, variants: &[Variant], compilers: &Compilers) -> Result<()> {
    let source = scratch.join("kernels.c");
    Command::new("cython3")
        .arg(catalogue::drivers().join("cython/kernels.pyx"))
        .arg("-o")
        .arg(&source)
        .succeeds();
    let flags = Command::new(PYTHON).args(["-c", EXTENSION_FLAGS]).succeeds();
    for &variant in variants {
        let folder = scratch.join(variant.to_string());
        fs::create_dir(&folder)?;
        let mut compiler = compilers.command(variant, None);
        compiler.args(flags.split_whitespace().filter(|flag| !flag.starts_with("-O")));
        // Debian's `pyconfig.h` includes a header from there, where a compiler with its own sysroot does not look.
        compiler.words("-idirafter /usr/include -w -c").arg(&source).current_dir(&folder).succeeds();
        let mut linker = Command::new(Toolchain::Gcc12.cc());
        linker.current_dir(&folder).words("-shared -Wl,--no-relax kernels.o -lm -o kernels.so").succeeds();
    }
    Ok(())
}

/// The driver prints a checksum, and the CPU time of the calls alone, without Python's start.
fn parse(output: &str) -> Result<(String, f64)> {
    let (checksum, seconds) = output.trim().split_once(' ').context("the driver printed no time")?;
    Ok((checksum.to_owned(), seconds.parse()?))
}
