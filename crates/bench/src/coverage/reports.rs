//! The reports on real programs: zlib's lines against gcov's, and what SQLite's HTML costs.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use primrose_testkit::browser::Browser;
use primrose_testkit::{Run, Toolchain};
use serde::Deserialize;

use super::{Build, OURS, Variant};
use crate::catalogue::{Program, program};
use crate::table::Table;
use crate::{measure, programs};

/// Whether each line with code ran, by file and number.
type Lines = BTreeMap<(PathBuf, usize), bool>;

fn tested(program: &Program, build: &Build, options: &str, percent: u32) -> Result<()> {
    program.compile(build.compiler(options), &build.folder)?.succeeds();
    let mut linker = build.command(Toolchain::Gcc16.cc());
    linker.words(options);
    program.link(linker, &program.objects(&build.folder)?, &build.folder.join("driver"))?;
    program.workloads.iter().for_each(|workload| drop(build.workload(workload, percent).succeeds()));
    Ok(())
}

fn paths(build: &Build, options: &str) -> Command {
    let mut command = build.command(programs::primrose());
    command
        .arg("paths")
        .words(options)
        .env("PRIMROSE_CACHE", build.folder.join("cache"))
        .stdout(Stdio::null());
    command
}

pub fn lines() -> Result<()> {
    let zlib = program("zlib")?;
    let (build, peer) = (Build::new("zlib-lines", OURS)?, Build::new("zlib-lines", Variant::Plain)?);
    tested(zlib, &build, "-O0", 2)?;
    tested(zlib, &peer, "-O0 --coverage", 2)?;
    paths(&build, "--lcov zlib.info --cobertura zlib.xml").succeeds_silently();

    let summary =
        build.command("genhtml").words("--branch-coverage -o genhtml zlib.info").succeeds_silently();
    println!(
        "genhtml reads the tracefile. {}",
        &summary[summary.find("Overall").context("genhtml gave no summary")?..]
    );
    let dtd = programs::source("cobertura")?.join("cobertura/src/test/resources/dtds/coverage-04.dtd");
    build.command("xmllint").words("--nonet --noout --dtdvalid").arg(dtd).arg("zlib.xml").succeeds_silently();
    println!("The Cobertura file fits coverage-04.dtd.");

    let (ours, theirs) =
        (tracefile(&fs::read_to_string(build.folder.join("zlib.info"))?)?, gcov(zlib, &peer)?);
    let (mut kinds, mut texts) = (BTreeMap::<_, usize>::new(), BTreeMap::new());
    for key @ (file, number) in ours.keys().chain(theirs.keys()).collect::<BTreeSet<_>>() {
        if !texts.contains_key(file) {
            texts.insert(file, fs::read_to_string(file)?.lines().map(str::to_owned).collect::<Vec<_>>());
        }
        let (text, both) =
            (texts[file][number - 1].trim(), (ours.get(key).copied(), theirs.get(key).copied()));
        let kind = kind(both, text);
        if kind.is_none() {
            println!("{}:{number}: {both:?}: {text}", file.display());
        }
        *kinds.entry(kind).or_default() += 1;
    }
    let mut table = Table::new(&["Kind", "Lines"]);
    kinds
        .iter()
        .for_each(|(kind, count)| table.row([kind.unwrap_or("Unexplained").into(), count.to_string()]));
    table.print("zlib's lines, against GCC 16's gcov");
    ensure!(!kinds.contains_key(&None), "some differences are of no known kind");
    Ok(())
}

/// `both` is our word on a line, and gcov's.
fn kind(both: (Option<bool>, Option<bool>), text: &str) -> Option<&'static str> {
    Some(match both {
        (Some(true), Some(true)) => "Both: ran",
        (Some(false), Some(false)) => "Both: never ran",
        (None, Some(_)) if text == "}" => "Only gcov counts it: a closing brace",
        (None, Some(_)) if text.contains(" :") => "Only gcov counts it: the test of a ?:, at its colon",
        _ => return None,
    })
}

fn tracefile(text: &str) -> Result<Lines> {
    let (mut lines, mut file) = (Lines::new(), "");
    for line in text.lines() {
        file = line.strip_prefix("SF:").unwrap_or(file);
        if let Some((number, count)) = line.strip_prefix("DA:").and_then(|rest| rest.split_once(',')) {
            lines.insert((file.into(), number.parse()?), count != "0");
        }
    }
    Ok(lines)
}

fn gcov(program: &Program, build: &Build) -> Result<Lines> {
    #[derive(Deserialize)]
    struct Document {
        files: Vec<File>,
    }
    #[derive(Deserialize)]
    struct File {
        file: PathBuf,
        lines: Vec<Line>,
    }
    #[derive(Deserialize)]
    struct Line {
        line_number: usize,
        count: u64,
    }
    let mut all = Lines::new();
    for object in program.objects(&build.folder)? {
        let json = build.command(Toolchain::Gcc16.tool("gcov")).words("-j -t").arg(object).succeeds();
        for File { file, lines } in serde_json::from_str::<Document>(&json)?.files {
            let file = file.canonicalize()?;
            for Line { line_number, count } in lines {
                *all.entry((file.clone(), line_number)).or_default() |= count > 0;
            }
        }
    }
    Ok(all)
}

const ROUNDS: usize = 3;
const PAGES_OPENED: usize = 5;

pub fn html() -> Result<()> {
    let build = Build::new("sqlite-html", OURS)?;
    tested(program("sqlite")?, &build, "-O0", 20)?;
    let mut table = Table::new(&["Proofs", "Summary, s", "With HTML, s", "Ratio", "Ratio of CPU time"]);
    for (proofs, is_cached) in [("made afresh", false), ("from the cache", true)] {
        let mut samples: [Vec<f64>; 4] = Default::default();
        for (which, options) in ["", "--html report"].into_iter().enumerate().cycle().take(2 * ROUNDS) {
            if !is_cached {
                fs::remove_dir_all(build.folder.join("cache")).ok();
            }
            let start = Instant::now();
            samples[2 + which].push(measure::alone(&mut paths(&build, options))?.seconds);
            samples[which].push(start.elapsed().as_secs_f64());
        }
        let [summary, report, summary_cpu, report_cpu] = samples.map(measure::median);
        let figures = [summary, report, report / summary, report_cpu / summary_cpu];
        table.row([proofs.to_owned()].into_iter().chain(figures.map(|figure| format!("{figure:.2}"))));
    }
    table.print("SQLite's report");

    let mut pages = Vec::new();
    for entry in fs::read_dir(build.folder.join("report/pages"))? {
        let entry = entry?;
        pages.push((entry.metadata()?.len(), entry.path()));
    }
    println!(
        "\n{} pages, {} MB",
        pages.len() + 1,
        pages.iter().map(|(size, _)| size).sum::<u64>() / 1_000_000
    );
    pages.sort();
    let largest = pages.into_iter().rev().take(PAGES_OPENED).map(|(_, page)| page);
    let (mut browser, mut table) =
        (Browser::start(), Table::new(&["Page", "MB", "Open, s", "Sort, or draw a path, s"]));
    for page in [build.folder.join("report/index.html")].into_iter().chain(largest) {
        let start = Instant::now();
        browser.open(&page);
        let opened = start.elapsed();
        browser.evaluate("document.querySelector('th button, [type=radio]:not(:checked)')?.click()");
        browser.settle();
        let figures = [
            page.metadata()?.len() as f64 / 1e6,
            opened.as_secs_f64(),
            (start.elapsed() - opened).as_secs_f64(),
        ];
        let name = page.file_name().unwrap_or_default().display().to_string();
        table.row([name].into_iter().chain(figures.map(|figure| format!("{figure:.2}"))));
    }
    table.print("The largest pages, in headless Chromium");
    ensure!(browser.complaints().is_empty(), "the console shows {:#?}", browser.complaints());
    Ok(())
}
