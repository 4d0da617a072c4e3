//! Builds many programs plain and under both launchers, and demands that they behave the same.

mod cross;
mod logged;
mod loops;
mod machine;
mod suites;
mod trial;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use primrose_testkit::Toolchain;
use rayon::prelude::*;

use self::trial::{Launchers, Outcome, Trial};
use crate::programs::write_csmith;
use crate::table::Table;

/// Writes the program for a seed into a folder.
type Generator = fn(usize, &Path, Host) -> Result<Trial>;

/// Whose compilers the programs take turns on.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Host {
    Gcc,
    Clang,
}

impl Host {
    pub fn native(self, seed: usize) -> Toolchain {
        match self {
            Self::Gcc => Toolchain::NATIVE[seed % 3],
            Self::Clang => Toolchain::NATIVE_CLANG[seed % 3 % 2],
        }
    }

    /// One in four is for AArch64.
    fn any(self, seed: usize) -> Toolchain {
        match self {
            Self::Gcc => Toolchain::ALL[seed % 4],
            Self::Clang => {
                [Toolchain::Clang19, Toolchain::Clang22, Toolchain::Clang22, Toolchain::ClangAarch64]
                    [seed % 4]
            }
        }
    }
}

const GENERATORS: &[(&str, Generator)] = &[
    ("csmith", csmith),
    ("loops", generated_loops),
    ("machine", generated_machine),
    ("logged", logged_program),
];

/// Test the launchers as a compiler is tested
#[derive(clap::Args)]
pub struct Arguments {
    /// `csmith`, `loops`, `machine`, `logged`, or one of GCC's suites: `torture`, `vect`, `versions`, `c++`, `fortran`
    #[arg(default_values = ["csmith", "loops", "machine", "logged", "torture", "vect", "versions", "c++", "fortran"])]
    suites: Vec<String>,
    /// The first seed, or the number of a suite's first test
    #[arg(long, default_value_t = 0)]
    first: usize,
    /// The most programs to take from each suite
    #[arg(long, default_value_t = 2000)]
    count: usize,
    /// The compiler to test
    #[arg(long, value_enum, default_value = "gcc", conflicts_with = "on")]
    host: Host,
    /// Test only `primrose cover`
    #[arg(long, conflicts_with = "without_cover")]
    without_clones: bool,
    /// Leave out `primrose multiversion --whole`
    #[arg(long)]
    without_whole: bool,
    /// Test only `primrose multiversion`
    #[arg(long)]
    without_cover: bool,
    /// Only cover, on these targets in turn. It takes `csmith` and `logged`
    #[arg(long, value_enum, conflicts_with = "without_cover")]
    on: Option<cross::Targets>,
    /// Name each program that is left out
    #[arg(long)]
    verbose: bool,
    /// Keep the folder of each program that shows a fault
    #[arg(long)]
    keep: bool,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let mut table =
        Table::new(&["Suite", "Programs", "Same behaviour", "With a clone", "Faults", "Left out"]);
    let mut all_faults = 0;
    let launchers = Launchers {
        clones: !arguments.without_clones,
        whole: !arguments.without_clones && !arguments.without_whole,
        cover: !arguments.without_cover,
    };
    for suite in &arguments.suites {
        let generator = GENERATORS.iter().find(|(name, _)| name == suite).map(|&(_, generator)| generator);
        let tests = if generator.is_some() { Vec::new() } else { suites::tests(suite)? };
        let end = (arguments.first + arguments.count).min(generator.map_or(tests.len(), |_| usize::MAX));
        let attempt = |number: usize| -> Result<Outcome> {
            let scratch = tempfile::tempdir()?;
            let trial = match generator {
                Some(generator) => generator(number, scratch.path(), arguments.host)?,
                None => suites::trial(&tests[number], number, arguments.host)?,
            };
            let outcome = match arguments.on {
                Some(targets) => cross::run(&trial, targets.for_seed(number), scratch.path())?,
                None => trial.run(scratch.path(), launchers)?,
            };
            match &outcome {
                Outcome::Fault(fault) => {
                    let kept = arguments.keep.then(|| format!(", kept in {}", scratch.keep().display()));
                    println!("FAULT in {suite} {number} ({trial}{}): {fault}", kept.unwrap_or_default())
                }
                Outcome::LeftOut(reason) if arguments.verbose => {
                    println!("{suite} {number} ({trial}): {reason}")
                }
                _ => {}
            }
            Ok(outcome)
        };
        let outcomes = (arguments.first..end).into_par_iter().map(attempt).collect::<Result<Vec<_>>>()?;
        let count = |wanted: fn(&Outcome) -> bool| outcomes.iter().filter(|outcome| wanted(outcome)).count();
        let (same, faults) = (
            count(|found| matches!(found, Outcome::Same { .. })),
            count(|found| matches!(found, Outcome::Fault(_))),
        );
        let mut left_out = BTreeMap::<&str, usize>::new();
        for outcome in &outcomes {
            if let Outcome::LeftOut(reason) = outcome {
                *left_out.entry(reason).or_default() += 1;
            }
        }
        let reasons: Vec<_> = left_out.iter().map(|(reason, count)| format!("{count} {reason}")).collect();
        let counts =
            [outcomes.len(), same, count(|found| matches!(found, Outcome::Same { has_clone: true })), faults];
        table.row(
            [suite.clone()]
                .into_iter()
                .chain(counts.map(|count| count.to_string()))
                .chain([reasons.join("; ")]),
        );
        ensure!(same + faults > 0, "every program of {suite} was left out, so nothing was checked");
        all_faults += faults;
    }
    table.print(match arguments.on {
        Some(_) => "Programs built plain and covered",
        None => "Programs built plain, multiversioned with every differing clone kept, and covered",
    });
    ensure!(all_faults == 0, "{all_faults} programs showed a fault");
    Ok(())
}

/// Seeds go round every pair of a compiler and a level.
fn csmith(seed: usize, folder: &Path, host: Host) -> Result<Trial> {
    let flags = format!("{} -O{}", write_csmith(seed, folder), seed % 4);
    Ok(Trial::new(folder.join("random.c"), host.native(seed), &flags))
}

/// Clones are compiled otherwise at each of the two. Its period shares no factor with those of the other choices.
fn level(seed: usize) -> &'static str {
    if (seed % 7).is_multiple_of(2) { "-O2" } else { "-O3" }
}

fn generated_loops(seed: usize, folder: &Path, host: Host) -> Result<Trial> {
    let source = folder.join("loops.c");
    fs::write(&source, loops::program(seed as u64))?;
    let toolchain = host.any(seed);
    let fusing = if toolchain.is_aarch64() { "" } else { "-mfma" };
    let floats =
        ["-ffp-contract=off", "", fusing, "-ffast-math", "-fno-trapping-math -fno-math-errno"][seed % 5];
    let mut trial = Trial::new(source, toolchain, &format!("{} -fwrapv {floats}", level(seed)));
    trial.floats_follow_code_shape |=
        floats == "-mfma" || toolchain.is_aarch64() && !floats.contains("contract");
    Ok(trial)
}

fn generated_machine(seed: usize, folder: &Path, host: Host) -> Result<Trial> {
    let (source, toolchain) = (folder.join("machine.c"), host.any(seed));
    fs::write(&source, machine::program(seed as u64, toolchain))?;
    let options = match toolchain {
        _ if toolchain.is_aarch64() => {
            ["", "-mbranch-protection=standard", "-msve-vector-bits=256", "-g", ""]
        }
        _ if toolchain.is_clang() => ["", "-fcf-protection", "-fPIC", "-g", "-fno-unroll-loops"],
        _ => ["", "-fcf-protection", "-fprefetch-loop-arrays", "-g", "-fno-vect-cost-model"],
    };
    let system_calls = toolchain.system_calls();
    let flags = format!(
        "{} -w -Wno-psabi -fwrapv -fno-strict-aliasing -ffp-contract=off {} {system_calls}",
        level(seed),
        options[seed % 5]
    );
    let mut trial = Trial::new(source, toolchain, &flags);
    trial.level = ["x86-64-v3", "x86-64-v3", "x86-64-v2"][seed % 3];
    Ok(trial)
}

fn logged_program(seed: usize, folder: &Path, host: Host) -> Result<Trial> {
    let is_cxx = !seed.is_multiple_of(3);
    let source = folder.join(if is_cxx { "logged.C" } else { "logged.c" });
    let (text, functions) = logged::program(seed as u64, is_cxx);
    fs::write(&source, text)?;
    let flags = format!(
        "-w {} {}",
        ["-O0", "-O2", "-O0 -g", "-O1", "-O3 -g"][seed % 5],
        if is_cxx { "-std=c++20" } else { "" }
    );
    let toolchain = host.any(seed);
    let linking = if toolchain.is_aarch64() { " -static" } else { "" };
    let mut trial = Trial::new(source, toolchain, &(flags + linking));
    trial.logged = functions;
    Ok(trial)
}
