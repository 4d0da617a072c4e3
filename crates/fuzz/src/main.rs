//! Makes the seeds, runs each target in a process of its own, and reports what that did or found.

mod seeds;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Output, Stdio};

use anyhow::{Context, Result, ensure};
use clap::{Parser, Subcommand, ValueEnum};
use nix::sys::resource::{Resource, UsageWho, getrusage, setrlimit};
use nix::sys::time::TimeValLike;
use primrose::commands::internal::{self, Command as Internal};
use primrose_fuzz::mutate::mutate;
use primrose_fuzz::{LONGEST_INPUT, Target, isolate, set_variable};
use primrose_testkit::root;
use xxhash_rust::xxh3::xxh3_64;

/// An input that takes the engine longer, in seconds, is replayed.
const TIMEOUT: u32 = 20;
/// The CPU seconds after which a replay counts as a hang. With no counters, it is several times as fast.
const REPLAY_LIMIT: u64 = 2;
/// The engine starts afresh from its corpus this often, in seconds, so that its CPU time can be counted.
const SLICE: f64 = 60.0;
/// The CPU seconds after which a quick run counts as a hang.
const QUICK_LIMIT: u64 = 120;

#[derive(Parser)]
enum Arguments {
    /// Fuzz with libFuzzer, from the corpus that earlier runs left
    Run {
        /// [default: all]
        targets: Vec<Target>,
        /// The CPU time for each target
        #[arg(long, default_value_t = 10.0)]
        minutes: f64,
        /// The program that `scripts/fuzz` builds
        #[arg(long)]
        engine: PathBuf,
        /// Use the seeds that an earlier run made
        #[arg(long)]
        keep_seeds: bool,
    },
    /// Run every seed and some seeded changes of each, with no guidance and no special build
    Quick {
        /// Changed inputs for each target
        #[arg(long, default_value_t = 500)]
        count: u64,
    },
    /// Run one input, and show all that it prints
    Replay { target: Target, input: PathBuf },
    #[command(flatten)]
    Own(Own),
}

/// What this program starts itself for.
#[derive(Subcommand)]
enum Own {
    #[command(hide = true)]
    Mutate { target: Target, count: u64, scratch: PathBuf },
    #[command(flatten)]
    Internal(Internal),
}

fn main() -> Result<ExitCode> {
    set_variable("PRIMROSE_CACHE", root().join("target/primrose-cache"));
    let mut findings = 0;
    match Arguments::parse() {
        Arguments::Run { targets, minutes, engine, keep_seeds } => {
            if !keep_seeds {
                store_seeds()?;
            }
            println!("| Target | CPU seconds | Executions | Edges | Corpus |\n|---|---|---|---|---|");
            for &target in if targets.is_empty() { Target::value_variants() } else { &targets } {
                findings += usize::from(!guided(target, &engine, 60.0 * minutes)?);
            }
        }
        Arguments::Quick { count } => {
            store_seeds()?;
            for &target in Target::value_variants() {
                findings += usize::from(!quick(target, count)?);
            }
        }
        Arguments::Replay { target, input } => {
            let (input, scratch) = (fs::read(input)?, scratch()?);
            isolate(scratch.path());
            setrlimit(Resource::RLIMIT_CPU, REPLAY_LIMIT, REPLAY_LIMIT)?;
            target.run(&input);
        }
        Arguments::Own(Own::Mutate { target, count, scratch }) => mutate_seeds(target, count, &scratch)?,
        Arguments::Own(Own::Internal(Internal::Serve { host, job })) => seeds::serve(host, &job)?,
        Arguments::Own(Own::Internal(command)) => return internal::run(command),
    }
    Ok(ExitCode::from(u8::from(findings > 0)))
}

/// A target's `seeds`, `corpus` or `findings`.
fn folder(target: Target, kind: &str) -> Result<PathBuf> {
    let folder = root().join("target/fuzz").join(target.name()).join(kind);
    fs::create_dir_all(&folder)?;
    Ok(folder)
}

/// In memory, since each input becomes files.
fn scratch() -> Result<tempfile::TempDir> {
    tempfile::tempdir_in("/dev/shm").context("cannot make a folder in /dev/shm")
}

fn store_seeds() -> Result<()> {
    let seeds = seeds::Seeds::make()?;
    for &target in Target::value_variants() {
        fs::remove_dir_all(folder(target, "seeds")?)?;
    }
    for (number, (target, input)) in seeds.found.iter().enumerate() {
        fs::write(folder(*target, "seeds")?.join(format!("{number:04}")), input)?;
    }
    Ok(())
}

/// Of all the processes that have ended under this one.
fn cpu_seconds() -> Result<f64> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    Ok((usage.user_time() + usage.system_time()).num_milliseconds() as f64 / 1e3)
}

/// Prints the target's row, and says whether it found nothing.
fn guided(target: Target, engine: &Path, seconds: f64) -> Result<bool> {
    let (mut spent, mut executions) = (0.0, 0);
    loop {
        let (start, scratch) = (cpu_seconds()?, scratch()?);
        let mut command = Command::new(engine);
        command
            .arg(format!("--target={}", target.name()))
            .arg(format!("--scratch={}", scratch.path().display()));
        command.arg(format!("-max_total_time={}", (seconds - spent).clamp(10.0, SLICE).ceil()));
        command.arg(format!("-max_len={LONGEST_INPUT}")).arg(format!("-timeout={TIMEOUT}"));
        command.args([
            "-rss_limit_mb=1024",
            "-close_fd_mask=3",
            "-entropic_scale_per_exec_time=1",
            "-reload=0",
        ]);
        command.arg(format!("-artifact_prefix={}/", folder(target, "findings")?.display()));
        command.arg(folder(target, "corpus")?).arg(folder(target, "seeds")?);
        let output = command.output().with_context(|| format!("cannot run {}", engine.display()))?;
        let log = String::from_utf8_lossy(&output.stderr);
        if !output.status.success() {
            let written = log.rsplit("Test unit written to ").next().and_then(|rest| rest.lines().next());
            let input = written.map(Path::new).filter(|input| input.is_file());
            let input = input.with_context(|| format!("the engine failed:\n{log}"))?;
            // libFuzzer's timeout is by the clock, which runs on while a busy machine serves others.
            if log.contains("libFuzzer: timeout") && replay(target, input)?.status.success() {
                fs::remove_file(input)?;
                continue;
            }
            return show_finding(target, input);
        }
        // Such as `#5210 DONE cov: 812 ft: 2711 corp: 240/31Kb`.
        let last = log.lines().rfind(|line| line.contains("DONE")).context("the engine gave no totals")?;
        let words: Vec<_> = last.split(['#', '/', ' ', '\t']).filter(|word| !word.is_empty()).collect();
        let [count, _, "cov:", edges, _, _, "corp:", corpus, ..] = words[..] else {
            anyhow::bail!("the engine saw no edges; build it with scripts/fuzz");
        };
        (spent, executions) = (spent + cpu_seconds()? - start, executions + count.parse::<u64>()?);
        let row = format!("| {} | {spent:.0} | {executions} | {edges} | {corpus} |", target.name());
        fs::write(folder(target, "")?.join("progress"), &row)?;
        if spent >= seconds {
            println!("{row}");
            return Ok(true);
        }
    }
}

fn quick(target: Target, count: u64) -> Result<bool> {
    let scratch = scratch()?;
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["mutate", &target.name(), &count.to_string()]).arg(scratch.path());
    if command.stdout(Stdio::null()).stderr(Stdio::null()).status()?.success() {
        println!("{}: the seeds and {count} changes of them pass", target.name());
        return Ok(true);
    }
    let input = fs::read(scratch.path().join("current")).context("the target did not start")?;
    let kept = folder(target, "findings")?.join(format!("quick-{:016x}", xxh3_64(&input)));
    fs::write(&kept, input)?;
    show_finding(target, &kept)
}

/// Leaves each input in `scratch` before it runs, for the parent to find however this process ends.
fn mutate_seeds(target: Target, count: u64, scratch: &Path) -> Result<()> {
    let mut paths: Vec<_> =
        fs::read_dir(folder(target, "seeds")?)?.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    let seeds = paths.iter().map(fs::read).collect::<Result<Vec<_>, _>>()?;
    ensure!(!seeds.is_empty(), "there are no seeds");
    isolate(scratch);
    setrlimit(Resource::RLIMIT_CPU, QUICK_LIMIT, QUICK_LIMIT)?;
    let changed = (0..count).zip(seeds.iter().cycle()).map(|(number, seed)| {
        let mut random = fastrand::Rng::with_seed(number);
        let (place, byte) = (random.usize(..), random.u8(..));
        mutate(target, seed, &mut random, |part| match place.checked_rem(part.len()) {
            Some(place) if byte < 16 => part.truncate(place),
            Some(place) => part[place] = byte,
            None => part.push(byte),
        })
    });
    for input in seeds.iter().cloned().chain(changed) {
        fs::write("current", &input)?;
        target.run(&input);
    }
    Ok(())
}

fn show_finding(target: Target, input: &Path) -> Result<bool> {
    println!(
        "{0}: FOUND a fault; see it with `cargo run -p primrose-fuzz replay {0} {1}`",
        target.name(),
        input.display()
    );
    let outcome = replay(target, input)?;
    println!("{}{}", String::from_utf8_lossy(&outcome.stderr), outcome.status);
    Ok(false)
}

fn replay(target: Target, input: &Path) -> Result<Output> {
    Ok(Command::new(std::env::current_exe()?).args(["replay", &target.name()]).arg(input).output()?)
}
