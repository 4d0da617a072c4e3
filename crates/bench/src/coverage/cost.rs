//! What covering a real program costs.

use std::fs::{self, File};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use primrose_testkit::{Run, Toolchain};

use super::{Build, OURS, Variant};
use crate::catalogue::{self, Program};
use crate::measure::{self, Usage};
use crate::programs;
use crate::table::Table;

#[derive(clap::Args)]
pub struct Arguments {
    /// Each is a program and an -O level
    #[arg(default_values = ["bzip2:0", "bzip2:2", "zlib:0", "zlib:2", "lua:0", "sqlite:0"])]
    builds: Vec<String>,
    /// Leave out the peer, whose builds take minutes
    #[arg(long)]
    without_peer: bool,
    /// Use Clang 22, which has no peer
    #[arg(long)]
    clang: bool,
    /// Each run time is a median of this many
    #[arg(long, default_value_t = 3)]
    runs: usize,
    /// Of each workload's full run. The peer takes over a minute for a full run of zlib's inflate
    #[arg(long, default_value_t = 100)]
    percent: u32,
}

fn parse(build: &str) -> Result<(&'static Program, String)> {
    let (name, level) = build.split_once(':').context("give a program and a level, as in `zlib:2`")?;
    Ok((catalogue::program(name)?, format!("-O{level}")))
}

/// Compiles and links side by side.
fn build(
    program: &Program,
    level: &str,
    variants: &[Variant],
    arguments: &Arguments,
) -> Result<(Vec<Build>, Vec<Usage>)> {
    let name = format!("{}{level}", program.name);
    let toolchain = if arguments.clang { Toolchain::Clang22 } else { Toolchain::Gcc16 };
    let builds =
        variants.iter().map(|&variant| Build::with(toolchain, &name, variant)).collect::<Result<Vec<_>>>()?;
    let compile = |build: &Build| program.compile(build.compiler(level), &build.folder);
    let usage = measure::side_by_side(builds.iter().map(compile).collect::<Result<Vec<_>>>()?)?;
    builds.iter().try_for_each(|build| build.link(program))?;
    Ok((builds, usage))
}

/// Each build's median time. Every run starts with no data, and must print what the first build does.
fn time(builds: &[Build], workload: &str, arguments: &Arguments) -> Result<Vec<f64>> {
    let mut seconds = vec![Vec::new(); builds.len()];
    for _ in 0..arguments.runs {
        let full_run = |build: &Build| -> Result<Command> {
            build.command(programs::primrose()).words("paths --reset").succeeds();
            let mut command = build.workload(workload, arguments.percent);
            command.stdout(File::create(build.folder.join("checksum"))?);
            Ok(command)
        };
        let usage = measure::side_by_side(builds.iter().map(full_run).collect::<Result<Vec<_>>>()?)?;
        seconds.iter_mut().zip(usage).for_each(|(samples, usage)| samples.push(usage.seconds));
        let checksum = |build: &Build| fs::read(build.folder.join("checksum"));
        for build in builds {
            ensure!(
                checksum(build)? == checksum(&builds[0])?,
                "{} prints another result",
                build.folder.display()
            );
        }
    }
    Ok(seconds.into_iter().map(measure::median).collect())
}

/// A row of the figures for the plain build, ours, that with the compiler's own MC/DC, and perhaps the peer's.
pub(super) fn row(work: String, figures: &[f64]) -> [String; 7] {
    let (plain, ours, conditions, peer) = (figures[0], figures[1], figures[2], figures.get(3));
    let number = |figure: f64| if figure.is_nan() { String::new() } else { format!("{figure:.2}") };
    let of_peer = |scale: f64| peer.map_or(String::new(), |peer| number(peer / scale));
    [
        work,
        number(plain),
        number(ours),
        of_peer(1.0),
        number(ours / plain),
        number(conditions / plain),
        of_peer(ours),
    ]
}

pub(super) fn table() -> Table {
    Table::new(&["Work", "Plain", "Ours", "Peer", "Ours / plain", "Its own MC/DC / plain", "Peer / ours"])
}

pub(super) fn build_rows(table: &mut Table, name: &str, builds: &[Build], usage: &[Usage]) -> Result<()> {
    let each = |figure: fn(&Usage) -> f64| usage.iter().map(figure).collect::<Vec<_>>();
    table.row(row(format!("Build {name}, s"), &each(|usage| usage.seconds)));
    table.row(row(format!("Build {name}, peak MB"), &each(|usage| usage.peak_megabytes)));
    let sizes = builds.iter().map(Build::object_megabytes).collect::<Result<Vec<_>>>()?;
    table.row(row(format!("Objects of {name}, MB"), &sizes));
    Ok(())
}

/// How many functions there are, and how many have no exact total.
pub(super) fn count_functions(build: &Build) -> Result<String> {
    let report = build.command(programs::primrose()).words("paths --json --effort 0").json();
    let functions = report["functions"].as_array().context("the report has no functions")?;
    let flagged =
        |flag: &str, value: bool| functions.iter().filter(|function| function[flag] == value).count();
    let paths = report["total"].as_str().unwrap_or_default();
    let (inexact, capped) = (flagged("exact", false), flagged("capped", true));
    Ok(format!("{} functions, {paths} paths; {inexact} inexact, {capped} capped", functions.len()))
}

/// gcov proves nothing, so our summary is timed without proofs, with them, and with them from the cache.
fn summary_rows(table: &mut Table, name: &str, program: &Program, builds: &[Build]) -> Result<()> {
    let seconds = |command: &mut Command| {
        Ok(measure::alone(command.stdout(Stdio::null()).stderr(Stdio::null()))?.seconds)
    };
    let gcov = |peer: &Build| -> Result<f64> {
        seconds(
            peer.command(Toolchain::Gcc16.tool("gcov")).words("-e -n").args(program.objects(&peer.folder)?),
        )
    };
    let peer = builds.get(3).map(gcov).transpose()?;
    for (how, options) in [("no proofs", "--effort 0"), ("first proofs", ""), ("cached proofs", "")] {
        let mut command = builds[1].command(programs::primrose());
        let ours = seconds(
            command.arg("paths").words(options).env("PRIMROSE_CACHE", builds[1].folder.join("cache")),
        )?;
        let figures: Vec<_> = [f64::NAN, ours, f64::NAN].into_iter().chain(peer).collect();
        table.row(row(format!("Summarise {name}, {how}, s"), &figures));
    }
    Ok(())
}

pub fn against_peer(arguments: &Arguments) -> Result<()> {
    let mut variants = vec![Variant::Plain, OURS, Variant::Conditions];
    variants.extend((!arguments.without_peer && !arguments.clang).then_some(Variant::Peer));
    let (mut table, mut notes) = (table(), Vec::new());
    for (program, level) in arguments.builds.iter().map(|build| parse(build)).collect::<Result<Vec<_>>>()? {
        let name = format!("{} {level}", program.name);
        let (builds, usage) = build(program, &level, &variants, arguments)?;
        build_rows(&mut table, &name, &builds, &usage)?;
        for workload in program.workloads {
            table.row(row(format!("Run {name} {workload}, s"), &time(&builds, workload, arguments)?));
        }
        summary_rows(&mut table, &name, program, &builds)?;
        notes.push(format!("{name}: {}", count_functions(&builds[1])?));
    }
    table.print("Coverage, in CPU time");
    println!("\n{}", notes.join("\n"));
    Ok(())
}

pub fn methods(arguments: &Arguments) -> Result<()> {
    let variants = [Variant::Plain, OURS, Variant::Ours("automaton"), Variant::Ours("bitset")];
    let mut table = Table::new(&["Workload", "Plain, s", "auto", "automaton", "bitset"]);
    for (program, level) in arguments.builds.iter().map(|build| parse(build)).collect::<Result<Vec<_>>>()? {
        let (builds, _) = build(program, &level, &variants, arguments)?;
        for workload in program.workloads {
            let seconds = time(&builds, workload, arguments)?;
            let ratios = seconds[1..].iter().map(|own| format!("{:.3}", own / seconds[0]));
            let head = [format!("{} {level} {workload}", program.name), format!("{:.2}", seconds[0])];
            table.row(head.into_iter().chain(ratios));
        }
    }
    table.print("Run time with each method, against the plain build");
    Ok(())
}
