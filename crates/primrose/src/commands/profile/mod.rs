//! `primrose profile`: runs a workload under each `PRIMROSE_MAX_TARGET` in turn, and writes what it measured.

mod places;
mod sampler;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, bail, ensure};
use primrose_base::files::write_atomically;
use primrose_versions::profile::{self, Clones, Profile, Time};
use rustc_hash::FxHashMap;
use rustix::fs::{Access, access};

use self::places::Places;

const DEFAULT: &str = "default";
/// Without `--rounds`, a workload runs until each version has had this much CPU time, within these bounds.
const ENOUGH_MILLISECONDS: f64 = 5000.0;
const ROUNDS: std::ops::RangeInclusive<usize> = 3..=20;
/// The functions shown on the terminal.
const SHOWN: usize = 10;

/// Run a workload several times, and write a profile for `multiversion --profile`
#[derive(clap::Args)]
#[command(after_help = "Examples:
  make CC=\"primrose multiversion --keep-all gcc\" CFLAGS=-O3
  primrose profile -o encoder.profile ./encoder sample.wav
  make -B CC=\"primrose multiversion --profile $PWD/encoder.profile gcc\" CFLAGS=-O3")]
pub struct Arguments {
    /// Where to write the profile
    #[arg(short, long, value_name = "FILE", default_value = "primrose.profile")]
    output: PathBuf,
    /// How often to run the workload for each target [default: 3 to 20, for about 5 s]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(2..))]
    rounds: Option<u16>,
    /// A command that runs programs built by `primrose multiversion`. It must do the same work each time.
    /// It gets no standard input, and its standard output is dropped
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    workload: Vec<OsString>,
}

/// One run of the workload, in milliseconds.
#[derive(Default)]
struct Run {
    total: f64,
    samples: u32,
    /// By symbol: the time in any of its versions, and whether the version for the run's own target ran.
    functions: FxHashMap<String, (f64, bool)>,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let path = arguments.output.display();
    let folder = Path::new(".").join(arguments.output.parent().unwrap_or(Path::new("")));
    access(&folder, Access::EXISTS).with_context(|| format!("cannot write {path}"))?;
    let mut places = Places::default();
    let mut runs: FxHashMap<String, Vec<Run>> = FxHashMap::default();
    let progress = indicatif::ProgressBar::no_length();
    // Targets take turns, so that a machine which slows down slows them alike.
    for round in 1.. {
        let first = measure(&arguments.workload, DEFAULT, &mut places)?;
        if let Some(path) = places.stripped.first() {
            bail!(
                "{} is stripped, so its functions cannot be found; profile it before stripping",
                path.display()
            );
        }
        ensure!(
            !places.functions.is_empty(),
            "the workload spent no time in a program optimised through `primrose multiversion`; \
             build it that way, and give it at least a few milliseconds of work"
        );
        let enough = (ENOUGH_MILLISECONDS / first.total).ceil() as usize;
        let rounds = arguments.rounds.map_or(enough.clamp(*ROUNDS.start(), *ROUNDS.end()), usize::from);
        runs.entry(DEFAULT.to_owned()).or_default().push(first);
        let targets: BTreeSet<_> =
            places.functions.values().flat_map(|function| function.targets.clone()).collect();
        for target in targets {
            let run = measure(&arguments.workload, &target, &mut places)?;
            runs.entry(target).or_default().push(run);
        }
        progress.set_length(rounds as u64);
        progress.inc(1);
        if round >= rounds {
            break;
        }
    }
    progress.finish_and_clear();
    let profile = summarise(&places, &runs);
    save(&profile, &arguments.output).with_context(|| format!("cannot write {path}"))?;
    show(&profile, &mut std::io::stdout().lock())?;
    writeln!(std::io::stdout(), "Wrote {path}, from {} rounds.", runs[DEFAULT].len())?;
    Ok(ExitCode::SUCCESS)
}

/// Replaces the file in one step, since part of a profile is a valid one in which the other functions are new.
fn save(profile: &Profile, path: &Path) -> std::io::Result<()> {
    let found = path.metadata().ok();
    if found.as_ref().is_some_and(|found| !found.is_file()) {
        return std::fs::write(path, profile.to_string());
    }
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    write_atomically(&path, found.map_or(0o666, |found| found.mode()), profile.to_string().as_bytes())
}

fn measure(workload: &[OsString], ceiling: &str, places: &mut Places) -> Result<Run> {
    let mut command = Command::new(&workload[0]);
    command
        .args(&workload[1..])
        .env("PRIMROSE_MAX_TARGET", ceiling)
        .stdin(Stdio::null())
        .stdout(Stdio::null());
    let mut run = Run::default();
    let status = sampler::run(&mut command, |sample| {
        let milliseconds = sample.nanoseconds as f64 / 1e6;
        run.total += milliseconds;
        run.samples += 1;
        if let Some(place) = places.find(sample.process, sample.address) {
            let (time, own_version_ran) = run.functions.entry(place.symbol.clone()).or_default();
            *time += milliseconds;
            *own_version_ran |= place.target == ceiling;
        }
    })?;
    ensure!(
        status.success(),
        "the workload failed with PRIMROSE_MAX_TARGET={ceiling} ({status}), so no profile was written"
    );
    Ok(run)
}

fn summarise(places: &Places, runs: &FxHashMap<String, Vec<Run>>) -> Profile {
    let defaults = &runs[DEFAULT];
    let total: f64 = defaults.iter().map(|run| run.total).sum();
    let resolution = total / defaults.iter().map(|run| f64::from(run.samples)).sum::<f64>();
    let mut profile = Profile::default();
    for (symbol, function) in &places.functions {
        let time = |target: &str| {
            let found: Vec<_> = runs
                .get(target)?
                .iter()
                .map(|run| run.functions.get(symbol).copied().unwrap_or_default())
                .collect();
            let times: Vec<f64> = found.iter().map(|&(time, _)| time).collect();
            (times.len() > 1 && found.iter().any(|&(_, ran)| ran))
                .then(|| (target.to_owned(), Time::of(&times, resolution)))
        };
        let share = time(DEFAULT).map_or(0.0, |(_, time)| 100.0 * time.mean * defaults.len() as f64 / total);
        let mut measured =
            profile::Function { fingerprint: 0, share, times: Vec::new(), clones: Clones::NotMade };
        if measured.matters() {
            measured.times = [DEFAULT]
                .into_iter()
                .chain(function.targets.iter().map(String::as_str))
                .filter_map(time)
                .collect();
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

fn show(profile: &Profile, out: &mut impl Write) -> Result<()> {
    for (symbol, function) in
        profile.functions().into_iter().filter(|(_, function)| function.matters()).take(SHOWN)
    {
        write!(out, "{:5.1}%  {}", function.share, primrose_ir::demangle(symbol))?;
        let Some(((_, default), clones)) = function.times.split_first() else { continue };
        for (target, time) in clones {
            write!(out, "  {target} {:.2}x", default.mean / time.mean)?;
        }
        writeln!(out)?;
    }
    Ok(())
}
