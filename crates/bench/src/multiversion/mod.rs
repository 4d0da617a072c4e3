//! Multiversioning against a plain build and a whole `-march` build: speed, size, compile cost and output.

mod build;
mod compilers;
pub mod cython;
mod report;
mod store;
mod trial;

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::Mutex;
use std::thread;

use anyhow::{Context, Result, ensure};
use primrose_testkit::external;
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use self::compilers::{Compilers, Level};
use self::trial::Figures;
use crate::catalogue::{self, Program, Role};

/// Build real programs plain, for one CPU level and multiversioned, and compare them
#[derive(clap::Args)]
pub struct Arguments {
    /// [default: those for tuning, and those set aside]
    programs: Vec<String>,
    /// Leave out the programs that are set aside
    #[arg(long, conflicts_with = "programs")]
    tuning: bool,
    /// The -O levels of the plain build and of ours. The peer is always -O3
    #[arg(long = "level", value_name = "LEVEL", value_delimiter = ',', default_value = "2")]
    levels: Vec<Level>,
    #[command(flatten)]
    compilers: Compilers,
    /// Speed moves by several percent with code placement, so each figure is a median over link orders
    /// [default: 7, or 3 with --quick]
    #[arg(long, value_parser = clap::value_parser!(u64).range(1..))]
    link_orders: Option<u64>,
    /// Pick the clones by a profile, taken on other input than the timed runs get
    #[arg(long)]
    profile: bool,
    /// Reuse the plain and peer objects of earlier runs, and skip the emulated CPUs and the compile times
    #[arg(long)]
    quick: bool,
    /// Where to build. Two runs at once need a folder each [default: .external/builds/multiversion]
    #[arg(long, value_name = "FOLDER")]
    builds: Option<PathBuf>,
    /// How many programs to measure at once, each on a core of its own [default: one for each core]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..))]
    jobs: Option<u16>,
}

pub fn run(mut arguments: Arguments) -> Result<()> {
    arguments.levels.sort();
    arguments.levels.dedup();
    let programs = arguments.chosen_programs()?;
    let folder = arguments.builds.clone().unwrap_or_else(|| external().join("builds/multiversion"));
    fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let folder = folder.canonicalize()?;
    let lock = File::create(folder.join("lock"))?;
    ensure!(lock.try_lock().is_ok(), "another run builds in {}; give this one --builds", folder.display());
    arguments.compilers.prepare()?;
    // Two threads must not fetch one package.
    for program in &programs {
        program.sources()?;
        program.flags()?;
    }

    let outcomes = on_each_core(&programs, arguments.jobs, |program| {
        let outcome = trial::run(program, &folder.join(program.name), &arguments);
        match &outcome {
            Ok(figures) => report::progress(figures, &arguments.levels),
            Err(error) => eprintln!("{}: {error:#}", program.name),
        }
        outcome.map_err(|_| program.name)
    })?;
    let failed: Vec<_> = outcomes.iter().filter_map(|outcome| outcome.as_ref().err().copied()).collect();
    ensure!(failed.is_empty(), "{} failed, so there are no totals", failed.join(", "));
    let figures: Vec<Figures> = outcomes.into_iter().flatten().collect();
    for &level in &arguments.levels {
        report::print(&figures, level, &arguments.compilers.describe(level));
    }
    let emulated =
        if arguments.quick { String::new() } else { format!(", and on {}", trial::EMULATED_CPUS.join(", ")) };
    println!("\nEach output equals the plain build's under each PRIMROSE_MAX_TARGET{emulated}.");
    Ok(())
}

impl Arguments {
    fn chosen_programs(&self) -> Result<Vec<&'static Program>> {
        if self.programs.is_empty() {
            let set_aside = catalogue::programs(Role::SetAside).filter(|_| !self.tuning);
            return Ok(catalogue::programs(Role::Tuning).chain(set_aside).collect());
        }
        for (index, name) in self.programs.iter().enumerate() {
            ensure!(!self.programs[..index].contains(name), "`{name}` is named twice");
        }
        self.programs.iter().map(|name| catalogue::program(name)).collect()
    }
}

/// Does `work` for each item, in threads that keep to a core each, as does all that they start. The results
/// are in the items' order.
fn on_each_core<T: Sync, R: Send>(
    items: &[T],
    most_cores: Option<u16>,
    work: impl Fn(&T) -> R + Sync,
) -> Result<Vec<R>> {
    let allowed = sched_getaffinity(None)?;
    let cores = (0..CpuSet::MAX_CPU).rev().filter(|&core| allowed.is_set(core));
    let queue = Mutex::new(items.iter().enumerate());
    let next = || queue.lock().expect("taking an item cannot panic").next();
    let worker = |core| -> Result<Vec<(usize, R)>> {
        let mut own = CpuSet::new();
        own.set(core);
        sched_setaffinity(None, &own)?;
        Ok(std::iter::from_fn(next).map(|(index, item)| (index, work(item))).collect())
    };
    let mut results = Vec::new();
    thread::scope(|scope| -> Result<()> {
        let cores = cores.take(most_cores.map_or(usize::MAX, usize::from));
        let threads: Vec<_> = cores.map(|core| scope.spawn(move || worker(core))).collect();
        for thread in threads {
            results.extend(thread.join().ok().context("a command failed, as shown above")??);
        }
        Ok(())
    })?;
    results.sort_by_key(|(index, _)| *index);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}
