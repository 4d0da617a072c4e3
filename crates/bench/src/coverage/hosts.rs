//! Every function's total and covered paths under Clang, against those under GCC, at `-O0`.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use primrose_coverage::report::Function;
use primrose_coverage::{Data, Report, folder};
use primrose_paths::Family::Ordinary;
use primrose_testkit::{Run, Toolchain};

use super::agreement::OPTIONS;
use super::{Build, OURS};
use crate::table::Table;
use crate::{catalogue, programs};

/// Builds and runs, and gives the data.
fn measure(name: &str, toolchain: Toolchain) -> Result<Data> {
    let build = Build::with(toolchain, &format!("{name}-{toolchain:?}"), OURS)?;
    if name == "tinyxml2" {
        let source = programs::source(name)?;
        build.command("cp").arg("-r").arg(source.join("resources")).arg(".").succeeds();
        std::fs::create_dir_all(build.folder.join("resources/out"))?;
        build.compiler("-O0 -w -c").arg(source.join("tinyxml2.cpp")).succeeds();
        build
            .command(toolchain.cxx())
            .words("-w tinyxml2.o -static")
            .arg(source.join("xmltest.cpp"))
            .succeeds();
        build.command("./a.out").succeeds();
    } else {
        let program = catalogue::program(name)?;
        program.compile(build.compiler(OPTIONS), &build.folder)?.succeeds();
        build.link(program)?;
        program.workloads.iter().for_each(|workload| _ = build.workload(workload, 5).succeeds());
    }
    Data::read(&[build.folder.join(folder::DEFAULT_NAME)])
}

fn compare(gcc: &Function, clang: &Function) -> &'static str {
    let branches = |function: &Function| {
        function.record().segments.iter().map(|own| own.choices.len().saturating_sub(1)).sum::<usize>()
    };
    let covered = |function: &Function| function.coverage.paths[Ordinary].len();
    match (gcc.total(Ordinary) == clang.total(Ordinary), branches(gcc).cmp(&branches(clang))) {
        (true, _) if covered(gcc) == covered(clang) => "The same",
        (true, _) => "The same total, but not as many covered",
        (false, std::cmp::Ordering::Less) => "Clang has more branches",
        (false, std::cmp::Ordering::Greater) => "GCC has more branches",
        (false, std::cmp::Ordering::Equal) => "As many branches, in other blocks",
    }
}

pub fn run(name: &str) -> Result<()> {
    let data = [measure(name, Toolchain::Gcc16)?, measure(name, Toolchain::Clang22)?];
    let reports = data.each_ref().map(|data| Report::new(data, |_| true));
    let [gcc, clang] = reports.each_ref().map(|report| {
        BTreeMap::from_iter(
            report.functions.iter().map(|own| ((own.file(), own.record().name.as_str()), own)),
        )
    });
    let mut verdicts = BTreeMap::<_, Vec<&str>>::new();
    for (key, function) in &gcc {
        let verdict = clang.get(key).map_or("Only under GCC", |other| compare(function, other));
        verdicts.entry(verdict).or_default().push(key.1);
    }
    for key in clang.keys().filter(|key| !gcc.contains_key(key)) {
        verdicts.entry("Only under Clang").or_default().push(key.1);
    }
    let mut table = Table::new(&["Verdict", "Functions", "The first"]);
    for (verdict, names) in &verdicts {
        let first = Vec::from_iter(names.iter().copied().take(if *verdict == "The same" { 0 } else { 12 }));
        table.row([verdict.to_string(), names.len().to_string(), first.join(" ")]);
    }
    table.print(&format!("{name} under Clang, against GCC"));
    let same = verdicts.get("The same").context("no function agrees")?.len();
    println!("{:.1}% agree", 100.0 * same as f64 / verdicts.values().map(Vec::len).sum::<usize>() as f64);
    ensure!(reports.iter().all(|report| report.problems.is_empty()), "some data does not fit its unit");
    Ok(())
}
