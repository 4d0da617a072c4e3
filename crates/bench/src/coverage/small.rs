//! Single files: `tree.c`, two threads, a program that exits at once, and an empty file.

use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use primrose_testkit::{Run, text};

use super::{Build, OURS, Variant, cost};
use crate::table::Table;
use crate::{measure, programs};

const THREADS: &str = include_str!("../../workloads/threads.c");

fn builds(name: &str, variants: &[Variant]) -> Result<Vec<Build>> {
    variants.iter().map(|&variant| Build::new(name, variant)).collect()
}

pub fn tree() -> Result<()> {
    let source = programs::source("tree")?.join("tree.c");
    let builds = builds("tree", &[Variant::Plain, OURS, Variant::Conditions, Variant::Peer])?;
    let compile = |build: &Build| -> Result<Command> {
        let mut compiler = build.compiler("-O0 -std=gnu11 -c");
        compiler.arg(&source).stderr(std::fs::File::create(build.folder.join("messages"))?);
        Ok(compiler)
    };
    let usage = measure::side_by_side(builds.iter().map(compile).collect::<Result<Vec<_>>>()?)?;
    let mut table = cost::table();
    cost::build_rows(&mut table, "tree.c -O0", &builds, &usage)?;
    table.print("tree.c, with the peer at its default path limit");
    let given_up = text(&std::fs::read(builds[3].folder.join("messages"))?).matches("giving up").count();
    println!("\nOurs: {}. The peer gave up on {given_up}.", cost::count_functions(&builds[1])?);
    Ok(())
}

pub fn overheads() -> Result<()> {
    let variants = [Variant::Plain, Variant::Ours("automaton"), Variant::Ours("bitset")];
    let mut table = Table::new(&["Hot function", "One thread, s", "Each of two, s", "Two / one"]);
    for (build, name) in builds("threads", &variants)?.iter().zip(["plain", "automaton", "bitset"]) {
        std::fs::write(build.folder.join("threads.c"), THREADS)?;
        build.compiler("-O2 -pthread threads.c -o threads").succeeds();
        let seconds =
            |count| build.command(build.folder.join("threads")).arg(count).succeeds().trim().parse::<f64>();
        let runs = (0..5).map(|_| Ok([seconds("1")?, seconds("2")?])).collect::<Result<Vec<_>>>()?;
        let [one, two] = [0, 1].map(|column| measure::median(runs.iter().map(|run| run[column]).collect()));
        table.row([name.into(), format!("{one:.3}"), format!("{two:.3}"), format!("{:.3}", two / one)]);
    }
    table.print("Threads");

    let builds = builds("start", &[Variant::Plain, Variant::Ours("automaton")])?;
    for build in &builds {
        std::fs::write(build.folder.join("empty.c"), "")?;
        std::fs::write(
            build.folder.join("exit.c"),
            "int main(int count, char **words) { return !words[count - 1]; }\n",
        )?;
        build.compiler("exit.c -o dynamic").succeeds();
        build.compiler("exit.c -static -o static").succeeds();
    }
    let mut table = Table::new(&["Work", "Plain, ms", "Ours, ms", "Added, ms", "Ours / plain"]);
    let mut row = |work: &str, runs: usize, command: &dyn Fn(&Build) -> Command| -> Result<()> {
        let mut samples = [Vec::new(), Vec::new()];
        for _ in 0..runs {
            for (build, samples) in builds.iter().zip(&mut samples) {
                let (mut command, start) = (command(build), Instant::now());
                ensure!(command.status()?.success(), "{command:?} failed");
                samples.push(1e3 * start.elapsed().as_secs_f64());
            }
        }
        let [plain, ours] = samples.map(measure::median);
        table.row(
            [work.into()]
                .into_iter()
                .chain([plain, ours, ours - plain, ours / plain].map(|figure| format!("{figure:.3}"))),
        );
        Ok(())
    };
    row("Start and exit", 500, &|build| build.command(build.folder.join("dynamic")))?;
    row("Start and exit, static", 500, &|build| build.command(build.folder.join("static")))?;
    row("Start and exit, with no data folder yet", 200, &|build| {
        let mut command = build.command(build.folder.join("dynamic"));
        command.env("PRIMROSE_DATA", format!("data-{}", fastrand::u64(..)));
        command
    })?;
    for (what, file) in [("an empty file", "empty.c"), ("one function", "exit.c")] {
        row(&format!("`cover` on {what}"), 100, &|build| build.compiler(&format!("-c {file}")))?;
        row(&format!("`multiversion` on {what}"), 100, &|build| {
            let mut command = build.launched(&["multiversion"]);
            command.args(["-O3", "-c", file]);
            command
        })?;
    }
    table.print("Fixed costs, in elapsed time");
    Ok(())
}
