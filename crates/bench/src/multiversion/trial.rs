//! Builds one program in every variant, checks its output and times it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use primrose_testkit::Run;

use super::Arguments;
use super::build::Build;
use super::compilers::{Compilers, Level, Variant};
use super::store::Entry;
use crate::catalogue::Program;
use crate::measure::{self, Usage};

pub const EMULATED_CPUS: [&str; 4] = ["qemu64", "Nehalem", "Haswell", "Haswell,-xsave"];

pub type ByVariant<T> = BTreeMap<Variant, T>;

pub struct Figures {
    pub program: &'static Program,
    pub text_bytes: ByVariant<u64>,
    /// Known only if all variants were compiled side by side.
    pub compiling: Option<ByVariant<Usage>>,
    /// For each workload and link order.
    pub seconds: Vec<Vec<ByVariant<f64>>>,
}

pub fn run(program: &'static Program, folder: &Path, arguments: &Arguments) -> Result<Figures> {
    let levels = &arguments.levels;
    let mut variants: Vec<_> =
        levels.iter().flat_map(|&level| [Variant::Plain(level), Variant::Ours(level)]).collect();
    variants.push(Variant::Peer);
    let timed = variants.len();
    // It is the yardstick for size at every level.
    if !levels.contains(&Level::O3) {
        variants.push(Variant::Plain(Level::O3));
    }
    let builds = Build::prepare(program, &variants, folder)?;
    let compiling = compile(&builds, arguments)?;
    let text_bytes = builds.iter().map(|build| Ok((build.variant, build.text_bytes()?)));
    let text_bytes = text_bytes.collect::<Result<_>>()?;

    let (builds, (pairs, _)) = (&builds[..timed], builds[..timed].as_chunks());
    let mut seconds = vec![Vec::new(); program.workloads.len()];
    for order in 0..arguments.link_orders.unwrap_or(if arguments.quick { 3 } else { 7 }) {
        builds.iter().try_for_each(|build| build.link(order))?;
        if order == 0 {
            pairs.iter().try_for_each(|[plain, ours]| check_output(plain, ours, arguments))?;
        }
        for (name, runs) in program.workloads.iter().zip(&mut seconds) {
            runs.push(time(builds, name)?);
            for [plain, ours] in pairs {
                let same = fs::read(checksum_file(plain))? == fs::read(checksum_file(ours))?;
                ensure!(same, "{name} gives other output in a full run of {}", ours.variant);
            }
        }
    }
    Ok(Figures { program, text_bytes, compiling, seconds })
}

fn compile(builds: &[Build], arguments: &Arguments) -> Result<Option<ByVariant<Usage>>> {
    let compilers = &arguments.compilers;
    let (mut commands, mut to_save) = (Vec::new(), Vec::new());
    for build in builds {
        if let Some(entry) = Entry::of(build, compilers)? {
            if arguments.quick && entry.restore(build)? {
                continue;
            }
            to_save.push((entry, build));
        }
        let profile = match build.variant {
            Variant::Ours(level) if arguments.profile => Some(take_profile(build, level, compilers)?),
            _ => None,
        };
        let compiler = compilers.command(build.variant, profile.as_deref());
        commands.push(build.program.compile(compiler, &build.folder)?);
    }
    let usage = measure::side_by_side(commands)?;
    to_save.iter().try_for_each(|(entry, build)| entry.save(build))?;
    Ok((!arguments.quick).then(|| builds.iter().map(|build| build.variant).zip(usage).collect()))
}

/// Builds with every clone, and profiles all the workloads in one command.
fn take_profile(build: &Build, level: Level, compilers: &Compilers) -> Result<PathBuf> {
    let mut compiler = compilers.launcher();
    compiler.arg("--keep-all").arg(compilers.cc()).arg(level.to_string());
    build.program.compile(compiler, &build.folder)?.succeeds();
    build.link(0)?;
    let runs: Vec<_> = build.program.workloads.iter().map(|name| format!("./driver {name} 100 7")).collect();
    compilers
        .primrose()
        .current_dir(&build.folder)
        .args(["profile", "sh", "-c", &runs.join(" && ")])
        .succeeds();
    Ok(build.folder.join("primrose.profile"))
}

fn check_output(plain: &Build, ours: &Build, arguments: &Arguments) -> Result<()> {
    let variant = ours.variant;
    for name in plain.program.workloads {
        let expected = plain.workload(name, 1, 1, None).succeeds();
        for target in arguments.compilers.targets.iter().map(String::as_str).chain(["default"]) {
            let output = ours.workload(name, 1, 1, None).env("PRIMROSE_MAX_TARGET", target).succeeds();
            ensure!(output == expected, "{name} of {variant} gives other output at {target}");
        }
        // The C library picks its own maths routines by CPU, so the plain build runs on the same one.
        for cpu in EMULATED_CPUS.into_iter().filter(|_| !arguments.quick) {
            let emulated = |build: &Build| build.workload(name, 1, 1, Some(cpu)).succeeds();
            ensure!(emulated(ours) == emulated(plain), "{name} of {variant} gives other output on {cpu}");
        }
    }
    Ok(())
}

/// The seconds of a full run. Each build leaves its checksum in a file.
fn time(builds: &[Build], workload: &str) -> Result<ByVariant<f64>> {
    let full_run = |build: &Build| -> Result<Command> {
        let mut command = build.workload(workload, 100, 2, None);
        command.stdout(File::create(checksum_file(build))?);
        Ok(command)
    };
    let usage = measure::side_by_side(builds.iter().map(full_run).collect::<Result<Vec<_>>>()?)?;
    Ok(builds.iter().zip(usage).map(|(build, usage)| (build.variant, usage.seconds)).collect())
}

fn checksum_file(build: &Build) -> PathBuf {
    build.folder.join("checksum")
}
