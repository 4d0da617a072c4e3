//! littlefs, under the tests in `workloads/littlefs.c`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use primrose_coverage::{Data, Report};
use primrose_paths::Family;
use primrose_paths::track::Coverage;
use primrose_testkit::Run;
use primrose_testkit::cross::Cross;

use super::{import, primrose_in};
use crate::table::Table;
use crate::{catalogue, programs};

const OPTIONS: &str = "-Os -w -ffunction-sections -fdata-sections -DLFS_NO_MALLOC -DLFS_NO_ASSERT -DLFS_NO_DEBUG \
    -DLFS_NO_WARN -DLFS_NO_ERROR";
const ENOUGH: &str = "cover --memory 1M";

/// Compiles `lfs.c` with `launcher` and `more`, and the rest plain. With no target it is for this machine. Gives the output.
fn build_and_run(folder: &Path, target: Option<Cross>, launcher: &str, more: &str) -> Result<String> {
    let (source, hosted) = (programs::source("littlefs")?, target.map(Cross::hosted).unwrap_or_default());
    let compiler = target.map_or(vec![OsString::from("gcc")], |target| target.compiler("gcc"));
    let start = |launcher: &str| {
        let mut command =
            if launcher.is_empty() { Command::new("env") } else { primrose_in(folder, launcher) };
        command.current_dir(folder).args(&compiler).words(OPTIONS).arg("-I").arg(&source);
        command
    };
    let headers = hosted.iter().filter(|word| word.as_encoded_bytes().starts_with(b"--specs"));
    start(launcher).args(headers).words(more).arg("-c").arg(source.join("lfs.c")).succeeds();
    let rest = [source.join("lfs_util.c"), catalogue::drivers().join("littlefs.c")];
    start("")
        .args(rest)
        .arg("lfs.o")
        .args(&hosted)
        .args(more.contains("--coverage").then_some("-lgcov"))
        .succeeds();
    let mut run = target.map_or(Command::new("./a.out"), |target| target.program("./a.out"));
    let output = run.current_dir(folder).env_remove("PRIMROSE_DATA").succeeds();
    if !launcher.is_empty() && target.is_some_and(Cross::is_bare) {
        import(folder, &output)?;
    }
    Ok(output)
}

fn coverage(folder: &Path) -> Result<BTreeMap<String, Coverage>> {
    let data = Data::read(&[folder.join(".primrose")])?;
    let functions = Report::new(&data, |_| true).functions.into_iter();
    Ok(functions.map(|function| (function.record().name.clone(), function.coverage)).collect())
}

fn covered(target: Option<Cross>, launcher: &str) -> Result<(BTreeMap<String, Coverage>, String)> {
    let scratch = tempfile::tempdir()?;
    build_and_run(scratch.path(), target, launcher, "")?;
    Ok((coverage(scratch.path())?, primrose_in(scratch.path(), "paths --effort 0").succeeds()))
}

fn path_count(functions: &BTreeMap<String, Coverage>) -> usize {
    functions.values().map(|own| own.paths[Family::Ordinary].len()).sum()
}

pub fn paths() -> Result<()> {
    let mut table =
        Table::new(&["Target", "Functions", "Covered paths", "Functions that differ from x86-64"]);
    let (reference, _) = covered(None, "cover")?;
    for target in [None].into_iter().chain(Cross::all().map(Some)) {
        let (own, _) = covered(target, ENOUGH)?;
        let differs = |name: &&String| {
            let [one, other] = [&own, &reference].map(|side| side.get(*name).map(|own| &own.paths));
            one != other
        };
        let different = Vec::from_iter(reference.keys().filter(differs).map(String::as_str));
        let name = target.map_or("x86-64".into(), |target| format!("{target:?}"));
        table.row([name, own.len().to_string(), path_count(&own).to_string(), different.join(", ")]);
    }
    table.print("littlefs");

    let mut table = Table::new(&["--memory", "Covered paths", "The report's advice"]);
    let (whole, _) = covered(Some(Cross::CortexM3), ENOUGH)?;
    for memory in ["1K", "8K", "32K", "64K", "128K", "256K"] {
        let (own, report) = covered(Some(Cross::CortexM3), &format!("cover --memory {memory}"))?;
        let is_true = |(name, own): (&String, &Coverage)| {
            let all = &whole[name];
            (&own.entered, &own.branches) == (&all.entered, &all.branches)
                && own.paths[Family::Ordinary].is_subset(&all.paths[Family::Ordinary])
                && own.effects.is_subset(&all.effects)
        };
        ensure!(
            own.iter().all(is_true),
            "with {memory}, a line or a branch was lost, or a path was invented"
        );
        let advice = report.split_once("--memory ").and_then(|(_, rest)| rest.split(',').next());
        table.row([memory.into(), path_count(&own).to_string(), advice.unwrap_or_default().replace('`', "")]);
    }
    table.print("On Cortex-M3, where lines and branches were the same with each");
    Ok(())
}

pub fn cost() -> Result<()> {
    let mut table = Table::new(&["Build", "Flash", "Added", "RAM", "Instructions", "Added"]);
    let mut plain = None;
    for (name, launcher, more) in [
        ("Plain", "", ""),
        ("gcc --coverage", "", "--coverage"),
        ("Ours", "cover", ""),
        ("Ours, with room for all", ENOUGH, ""),
    ] {
        let scratch = tempfile::tempdir()?;
        let output = build_and_run(scratch.path(), Some(Cross::CortexM3), launcher, more)?;
        let counted = output.lines().find_map(|line| line.strip_suffix(" instructions")?.parse::<u64>().ok());
        let instructions = counted.context("the program counted no instructions")?;
        let sizes = Command::new(Cross::CortexM3.tool("size")).arg(scratch.path().join("lfs.o")).succeeds();
        let sizes = Vec::from_iter(sizes.split_whitespace().filter_map(|word| word.parse::<u64>().ok()));
        let (flash, ram) = (sizes[0] + sizes[1], sizes[1] + sizes[2]);
        let (least_flash, fewest) = *plain.get_or_insert((flash, instructions));
        let figures = [flash, flash - least_flash, ram, instructions, instructions - fewest];
        table.row([name.to_owned()].into_iter().chain(figures.map(|figure| figure.to_string())));
    }
    table.print("lfs.o on Cortex-M3 at -Os, in bytes. Ours has the runtime, and gcov's lacks its library");
    Ok(())
}
