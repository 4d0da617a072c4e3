//! Runs real and random programs under `primrose cover`. No path that they take may have been proved infeasible.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use primrose_paths::BigUint;
use primrose_testkit::{Run, Toolchain};
use rayon::prelude::*;
use serde_json::Value;

use crate::campaign::Host;
use crate::catalogue::{self, workload};
use crate::programs::primrose;
use crate::table::Table;

/// Check that no run takes a path that was proved infeasible
#[derive(clap::Args)]
pub struct Arguments {
    /// Programs whose workloads to run; `csmith` stands for the random ones
    #[arg(default_values = ["zlib", "lua", "sqlite", "csmith"])]
    programs: Vec<String>,
    /// The first seed for Csmith
    #[arg(long, default_value_t = 1)]
    first: u32,
    /// How many Csmith programs to run
    #[arg(long, default_value_t = 500)]
    count: u32,
    /// The compiler to test
    #[arg(long, value_enum, default_value = "gcc")]
    host: Host,
}

const COLUMNS: [&str; 4] = ["covered", "infeasible", "infeasible_if_defined", "refuted"];

/// The figures under [`COLUMNS`], over the functions that ran.
type Figures = [BigUint; 4];

fn covering(toolchain: Toolchain, level: &str, folder: &Path) -> Command {
    let mut command = Command::new(primrose());
    command.env("PRIMROSE_DATA", folder.join("data")).arg("cover").arg(toolchain.cc()).arg(level);
    command
}

/// Prints each refuted proof.
fn examine(subject: &str, folder: &Path) -> Result<Figures> {
    let mut command = Command::new(primrose());
    let report = command
        .env("PRIMROSE_CACHE", folder.join("cache"))
        .words("paths --solver --json --data")
        .arg(folder.join("data"))
        .json();
    let mut figures = Figures::default();
    for function in
        report["functions"].as_array().into_iter().flatten().filter(|function| function["covered"] != "0")
    {
        for (sum, key) in figures.iter_mut().zip(COLUMNS) {
            *sum += function[key].as_str().context("the report lacks a figure")?.parse::<BigUint>()?;
        }
        let mut proofs: Vec<&Value> =
            function["refuted_paths"].as_array().into_iter().flatten().map(|path| &path["proof"]).collect();
        proofs.dedup();
        proofs.iter().for_each(|proof| println!("{subject}: {} refutes {proof}", function["name"]));
    }
    Ok(figures)
}

/// Whether the data in `folder` has a covered path that was proved infeasible.
pub fn refutations(subject: &str, folder: &Path) -> Result<bool> {
    Ok(examine(subject, folder)?[3] != BigUint::ZERO)
}

fn real(name: &str, host: Host) -> Result<Figures> {
    let toolchain = if host == Host::Gcc { Toolchain::Gcc16 } else { Toolchain::Clang22 };
    let (program, scratch) = (catalogue::program(name)?, tempfile::tempdir()?);
    let (folder, driver) = (scratch.path(), scratch.path().join("driver"));
    program.compile(covering(toolchain, "-O0", folder), folder)?.succeeds();
    program.link(Command::new(toolchain.cc()), &program.objects(folder)?, &driver)?;
    for seed in 1..=3 {
        for name in program.workloads {
            workload(Command::new(&driver), folder, name, 10, seed)
                .env("PRIMROSE_DATA", folder.join("data"))
                .succeeds();
        }
    }
    examine(name, folder)
}

/// Some programs run for ever. What they cover until they are stopped counts all the same.
fn random(seed: u32, host: Host) -> Result<Figures> {
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path();
    let flags = crate::programs::write_csmith(seed as usize, folder);
    let mut compiler = covering(host.native(seed as usize), "-O0", folder);
    compiler.current_dir(folder).words(flags).words("random.c -lm").succeeds();
    let ran = Command::new("timeout")
        .current_dir(folder)
        .env("PRIMROSE_DATA", folder.join("data"))
        .words("0.5 ./a.out")
        .outcome();
    ensure!(matches!(ran.status.code(), Some(0 | 124)), "Csmith's program {seed} ended with {}", ran.status);
    examine(&format!("Csmith seed {seed}"), folder)
}

pub fn run(arguments: Arguments) -> Result<()> {
    let mut table = Table::new(&[
        "Program",
        "Covered paths",
        "Infeasible",
        "Infeasible if defined",
        "Covered and proved infeasible",
    ]);
    let mut sound = true;
    for name in &arguments.programs {
        let (label, figures) = if name == "csmith" {
            let each = (arguments.first..arguments.first + arguments.count)
                .into_par_iter()
                .map(|seed| random(seed, arguments.host));
            let add =
                |sum: Figures, more: Figures| Ok(std::array::from_fn(|column| &sum[column] + &more[column]));
            (format!("{} Csmith programs", arguments.count), each.try_reduce(Figures::default, add)?)
        } else {
            (name.clone(), real(name, arguments.host)?)
        };
        ensure!(figures[0] != BigUint::ZERO, "{label} covered nothing, so nothing was checked");
        sound &= figures[3] == BigUint::ZERO;
        table.row([label].into_iter().chain(figures.map(|figure| figure.to_string())));
    }
    table.print("Proofs against runs, in the functions that ran");
    ensure!(sound, "a run took a path that was proved infeasible");
    Ok(())
}
