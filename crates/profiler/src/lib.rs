//! Runs a workload under each `PRIMROSE_MAX_TARGET` in turn, and measures each version of each function.

mod sampler;
mod symboliser;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, bail, ensure};
use primrose_base::files::write_atomically;
use primrose_versions::profile::{self, Clones, Profile, Time};
use rustc_hash::FxHashMap;

use self::symboliser::Symboliser;

const DEFAULT: &str = "default";
/// Unless told otherwise, a workload runs until each version has had this much CPU time, within these bounds.
const ENOUGH_MILLISECONDS: f64 = 5000.0;
const ROUNDS: std::ops::RangeInclusive<usize> = 3..=20;
/// One run of the workload, in milliseconds.
#[derive(Default)]
struct Run {
    total: f64,
    samples: u32,
    /// By symbol: the time in any of its versions, and whether the version for the run's own target ran.
    functions: FxHashMap<String, (f64, bool)>,
}

/// Gives the profile, and the number of rounds that it took.
pub fn profile(workload: &[OsString], rounds: Option<u16>) -> Result<(Profile, usize)> {
    let mut symboliser = Symboliser::default();
    let mut runs: FxHashMap<String, Vec<Run>> = FxHashMap::default();
    let progress = indicatif::ProgressBar::no_length();
    // Targets take turns, so that a machine which slows down slows them alike.
    for round in 1.. {
        let first = measure(workload, DEFAULT, &mut symboliser)?;
        if let Some(path) = symboliser.stripped.as_deref().map(Path::display) {
            bail!(
                "{path} is stripped of its symbols or debugging sections, so its functions cannot be found; profile it before stripping"
            );
        }
        ensure!(
            !symboliser.functions.is_empty(),
            "the workload spent no time in a program optimised through `primrose multiversion`; \
             build it that way, with records, do not strip it, and give it at least a few milliseconds of work"
        );
        let enough = (ENOUGH_MILLISECONDS / first.total).ceil() as usize;
        let rounds = rounds.map_or(enough.clamp(*ROUNDS.start(), *ROUNDS.end()), usize::from);
        runs.entry(DEFAULT.to_owned()).or_default().push(first);
        let targets: BTreeSet<_> =
            symboliser.functions.values().flat_map(|function| function.targets.clone()).collect();
        for target in targets {
            let run = measure(workload, &target, &mut symboliser)?;
            runs.entry(target).or_default().push(run);
        }
        progress.set_length(rounds as u64);
        progress.inc(1);
        if round >= rounds {
            break;
        }
    }
    progress.finish_and_clear();
    Ok((summarise(&symboliser, &runs), runs[DEFAULT].len()))
}

/// Replaces the file in one step, since part of a profile is a valid one in which the other functions are new.
pub fn save(profile: &Profile, path: &Path) -> std::io::Result<()> {
    let found = path.metadata().ok();
    if found.as_ref().is_some_and(|found| !found.is_file()) {
        return std::fs::write(path, profile.to_string());
    }
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    write_atomically(&path, found.map_or(0o666, |found| found.mode()), profile.to_string().as_bytes())
}

fn measure(workload: &[OsString], ceiling: &str, symboliser: &mut Symboliser) -> Result<Run> {
    let mut command = Command::new(&workload[0]);
    command.args(&workload[1..]).env("PRIMROSE_MAX_TARGET", ceiling);
    command.stdin(Stdio::null()).stdout(Stdio::null());
    let mut run = Run::default();
    let status = sampler::run(&mut command, |sample| {
        let milliseconds = sample.nanoseconds as f64 / 1e6;
        run.total += milliseconds;
        run.samples += 1;
        if let Some(version) = symboliser.find(sample.process, sample.address) {
            let (time, own_version_ran) = run.functions.entry(version.symbol.clone()).or_default();
            *time += milliseconds;
            *own_version_ran |= version.target == ceiling;
        }
    })?;
    ensure!(
        status.success(),
        "the workload failed with PRIMROSE_MAX_TARGET={ceiling} ({status}), so no profile was written"
    );
    Ok(run)
}

fn summarise(symboliser: &Symboliser, runs: &FxHashMap<String, Vec<Run>>) -> Profile {
    let defaults = &runs[DEFAULT];
    let total: f64 = defaults.iter().map(|run| run.total).sum();
    let resolution = total / defaults.iter().map(|run| f64::from(run.samples)).sum::<f64>();
    let mut profile = Profile::default();
    for (symbol, function) in &symboliser.functions {
        let time = |target: &str| {
            let in_run = |run: &Run| run.functions.get(symbol).copied().unwrap_or_default();
            let found: Vec<_> = runs.get(target)?.iter().map(in_run).collect();
            let times: Vec<f64> = found.iter().map(|&(time, _)| time).collect();
            (times.len() > 1 && found.iter().any(|&(_, ran)| ran))
                .then(|| (target.to_owned(), Time::of(&times, resolution)))
        };
        let share = time(DEFAULT).map_or(0.0, |(_, time)| 100.0 * time.mean * defaults.len() as f64 / total);
        let mut measured =
            profile::Function { fingerprint: 0, share, times: Vec::new(), clones: Clones::NotMade };
        if measured.matters() {
            let targets = [DEFAULT].into_iter().chain(function.targets.iter().map(String::as_str));
            measured.times = targets.filter_map(time).collect();
        }
        // A cold function with a clone is listed too, so that a build can tell it from a new one.
        if measured.matters() || function.clones.values().any(|&clones| clones != Clones::NotMade) {
            for (&fingerprint, &clones) in &function.clones {
                profile.add(symbol, profile::Function { fingerprint, clones, ..measured.clone() });
            }
        }
    }
    profile
}
