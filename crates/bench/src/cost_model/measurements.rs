//! Builds a program with every clone and samples both versions, or finds what an earlier run left.
//!
//! `primrose profile` runs the versions in turn, and a busy machine makes that too noisy to fit to. Here they run at
//! the same time on one core, and the kernel samples them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use primrose_testkit::{Run, Toolchain, external};

use super::subjects::{Build, CLONE_SUFFIX};
use crate::catalogue::{self, Program};
use crate::measure;

const TARGETS: [&str; 2] = ["default", "x86-64-v3"];
const NANOSECONDS_BETWEEN_SAMPLES: &str = "200000";
/// Of a workload's full run. The seed differs from that of the timed benchmarks.
const PERCENT: u32 = 200;
const SEED: u32 = 7;

pub fn folder(program: &Program, level: &str) -> PathBuf {
    external().join("builds/cost-model").join(level).join(program.name)
}

pub fn take(program: &Program, level: &'static str, primrose: &Path) -> Result<Build> {
    let folder = folder(program, level);
    let driver = folder.join("driver");
    if !driver.exists() {
        eprintln!("Building {} at -{level}", program.name);
        let mut compiler = Command::new(primrose);
        compiler.words("multiversion --keep-all").arg(Toolchain::Gcc16.cc()).arg(format!("-{level}"));
        program.compile(compiler, &folder)?.succeeds();
        let mut linker = Command::new(Toolchain::Gcc12.cc());
        // Its linker takes the newer assembler's relaxable `push` for a call.
        linker.arg("-Wl,--no-relax");
        program.link(linker, &program.objects(&folder)?, &driver)?;
    }
    let mut workloads = Vec::new();
    for name in program.workloads {
        let path = folder.join(format!("{name}.samples"));
        if !path.exists() {
            fs::write(&path, sample(&folder, name)?)?;
        }
        workloads.push((name.to_string(), fs::read_to_string(path)?));
    }
    Ok(Build { program: program.name.to_owned(), level, file: fs::read(driver)?, workloads })
}

/// A line for each function: its symbol, and its samples under each target.
fn sample(folder: &Path, workload: &str) -> Result<String> {
    let data = |target: &str| folder.join(format!("{target}.perf"));
    let record = |target| {
        let mut perf = Command::new("perf");
        perf.words("record -q -N -e cpu-clock:u -c")
            .args([NANOSECONDS_BETWEEN_SAMPLES, "-o"])
            .arg(data(target));
        perf.arg("./driver").env("PRIMROSE_MAX_TARGET", target).stdout(Stdio::null());
        catalogue::workload(perf, folder, workload, PERCENT, SEED)
    };
    measure::side_by_side(TARGETS.map(record))
        .context("sampling needs `perf`, and kernel.perf_event_paranoid at 2 or less")?;
    let mut counts = BTreeMap::<String, [u32; 2]>::new();
    for (index, target) in TARGETS.into_iter().enumerate() {
        let samples =
            Command::new("perf").words("script --no-demangle -F ip,sym -i").arg(data(target)).succeeds();
        for symbol in samples.lines().filter_map(|line| line.split_whitespace().nth(1)) {
            counts.entry(symbol.replace(CLONE_SUFFIX, "").replace(".cold", "")).or_default()[index] += 1;
        }
        fs::remove_file(data(target))?;
    }
    Ok(counts.iter().map(|(symbol, [default, clone])| format!("{symbol} {default} {clone}\n")).collect())
}
