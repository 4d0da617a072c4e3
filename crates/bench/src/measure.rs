//! CPU time and peak memory of commands, and the size of code.
//!
//! On a shared machine, back-to-back runs vary by a fifth. Variants that run at the same time on one core
//! see the same conditions, and their CPU times then compare within about 1%.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};

use anyhow::{Context, Result, ensure};
use object::{Object, ObjectSection};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

/// What a command used, with all that it started.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    /// User and system time.
    pub seconds: f64,
    /// The resident size of the largest process.
    pub peak_megabytes: f64,
}

impl std::iter::Sum for Usage {
    /// Of commands run one after another.
    fn sum<I: Iterator<Item = Self>>(runs: I) -> Self {
        runs.fold(Self::default(), |sum, run| Self {
            seconds: sum.seconds + run.seconds,
            peak_megabytes: sum.peak_megabytes.max(run.peak_megabytes),
        })
    }
}

/// Runs one command, which must succeed.
pub fn alone(command: &mut Command) -> Result<Usage> {
    let child = command.spawn().with_context(|| format!("cannot run {command:?}"))?;
    wait(child, command)
}

/// Runs the commands at the same time, on one core.
pub fn side_by_side(commands: impl IntoIterator<Item = Command>) -> Result<Vec<Usage>> {
    let allowed = sched_getaffinity(None)?;
    let mut core = CpuSet::new();
    core.set((0..CpuSet::MAX_CPU).rev().find(|&cpu| allowed.is_set(cpu)).context("no core to run on")?);
    let mut running = Vec::new();
    for mut command in commands {
        // SAFETY: the closure makes one system call, and neither allocates nor locks.
        unsafe { command.pre_exec(move || Ok(sched_setaffinity(None, &core)?)) };
        running.push((command.spawn().with_context(|| format!("cannot run {command:?}"))?, command));
    }
    running.into_iter().map(|(child, command)| wait(child, &command)).collect()
}

pub fn text_bytes(file: &Path) -> Result<u64> {
    let bytes = std::fs::read(file)?;
    Ok(object::File::parse(&*bytes)?.section_by_name(".text").map_or(0, |section| section.size()))
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    (samples[samples.len() / 2] + samples[(samples.len() - 1) / 2]) / 2.0
}

pub fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

fn wait(child: Child, command: &Command) -> Result<Usage> {
    let mut status = 0;
    // SAFETY: `rusage` is plain numbers, for which zero is a value.
    let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
    // SAFETY: both pointers are to live locals, and nothing else waits for this child.
    let waited = unsafe { libc::wait4(child.id() as i32, &mut status, 0, &mut usage) };
    ensure!(waited > 0 && status == 0, "{command:?} failed with status {status:#x}");
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    Ok(Usage {
        seconds: seconds(usage.ru_utime) + seconds(usage.ru_stime),
        peak_megabytes: usage.ru_maxrss as f64 / 1024.0,
    })
}
