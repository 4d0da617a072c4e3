//! Samples where a command's CPU time goes, with no privileges and nothing added to the program.
//!
//! At each tick we attach to every running thread below us just long enough to read its program counter. Between
//! ticks nothing is traced, so signals, forks and execs need no following. A sample weighs what its thread has
//! run since its last one, by the scheduler's count, so neither our own jitter nor a busy machine skews it.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use nix::errno::Errno;
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::sys::{prctl, ptrace};
use nix::unistd::Pid;
use rustc_hash::FxHashMap;

const TICK: Duration = Duration::from_micros(200);
/// The most that one sample weighs, so that a thread which ran unseen does not charge it all to one place.
const HEAVIEST_SAMPLE: u64 = 20_000_000;

pub struct Sample {
    pub process: Pid,
    pub address: u64,
    pub nanoseconds: u64,
}

struct Sampler {
    root: Pid,
    outcome: Option<ExitStatus>,
    /// The time that each thread had run at its last sample.
    clocks: FxHashMap<Pid, u64>,
    refused: bool,
}

/// Runs the command to its end. `take` gets each sample while its thread is stopped.
pub fn run(command: &mut Command, mut take: impl FnMut(Sample)) -> Result<ExitStatus> {
    // Daemons then stay below us.
    prctl::set_child_subreaper(true)?;
    let name = command.get_program().display().to_string();
    let child = command.spawn().with_context(|| format!("cannot run `{name}`"))?;
    let root = Pid::from_raw(child.id() as i32);
    let mut sampler = Sampler { root, outcome: None, clocks: FxHashMap::default(), refused: false };
    loop {
        while let Ok(status) = waitpid(None, Some(WaitPidFlag::WNOHANG | WaitPidFlag::__WALL))
            && status != WaitStatus::StillAlive
        {
            sampler.note(status);
        }
        if let Some(outcome) = sampler.outcome {
            if sampler.refused && sampler.clocks.is_empty() {
                bail!(
                    "this system does not let a program trace its children; set kernel.yama.ptrace_scope to 1 or 0"
                );
            }
            return Ok(outcome);
        }
        for (process, thread) in running_threads() {
            sampler.sample(process, thread, &mut take);
        }
        std::thread::sleep(TICK);
    }
}

impl Sampler {
    /// A thread may end at any moment, and then there is no sample.
    fn sample(&mut self, process: Pid, thread: Pid, take: &mut impl FnMut(Sample)) {
        if let Err(error) = ptrace::seize(thread, ptrace::Options::empty()) {
            self.refused |= error == Errno::EPERM;
            return;
        }
        _ = ptrace::interrupt(thread);
        // Waiting for this thread alone would hang if it led a process that exits, until its others were reaped.
        let signal = loop {
            match waitpid(None, Some(WaitPidFlag::__WALL)) {
                Ok(WaitStatus::PtraceEvent(stopped, ..)) if stopped == thread => break None,
                Ok(WaitStatus::Stopped(stopped, signal)) if stopped == thread => break Some(signal),
                Ok(status) => {
                    self.note(status);
                    if status.pid() == Some(thread) || status.pid() == Some(process) {
                        return;
                    }
                }
                Err(Errno::EINTR) => {}
                Err(_) => return,
            }
        };
        if let (Some(address), Some(clock)) = (program_counter(thread), nanoseconds_run(process, thread)) {
            let nanoseconds = clock.saturating_sub(self.clocks.insert(thread, clock).unwrap_or(0));
            take(Sample { process, address, nanoseconds: nanoseconds.min(HEAVIEST_SAMPLE) });
        }
        _ = ptrace::detach(thread, signal);
    }

    fn note(&mut self, status: WaitStatus) {
        match status {
            WaitStatus::Exited(ended, code) if ended == self.root => {
                self.outcome = Some(ExitStatus::from_raw(code << 8))
            }
            WaitStatus::Signaled(ended, signal, _) if ended == self.root => {
                self.outcome = Some(ExitStatus::from_raw(signal as i32))
            }
            // A thread that ran `exec` as we attached stops under its process's number.
            WaitStatus::PtraceEvent(stopped, ..) => _ = ptrace::detach(stopped, None),
            WaitStatus::Stopped(stopped, signal) => _ = ptrace::detach(stopped, signal),
            _ => {}
        }
    }
}

/// The process and thread of each descendant that is running or ready to.
fn running_threads() -> Vec<(Pid, Pid)> {
    let mut running = Vec::new();
    let mut pending = vec![Pid::this()];
    while let Some(process) = pending.pop() {
        for task in fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten() {
            let read = |name| {
                fs::read(task.path().join(name)).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
            };
            let pid = |word: &str| word.parse().ok().map(Pid::from_raw);
            pending.extend(read("children").unwrap_or_default().split_whitespace().filter_map(pid));
            let is_running = || {
                read("stat")
                    .is_ok_and(|stat| stat.rsplit(')').next().is_some_and(|rest| rest.starts_with(" R")))
            };
            if process != Pid::this() && is_running() {
                running.extend(task.file_name().to_str().and_then(pid).map(|thread| (process, thread)));
            }
        }
    }
    running
}

fn nanoseconds_run(process: Pid, thread: Pid) -> Option<u64> {
    let statistics = fs::read_to_string(format!("/proc/{process}/task/{thread}/schedstat")).ok()?;
    statistics.split(' ').next()?.parse().ok()
}

fn program_counter(thread: Pid) -> Option<u64> {
    let registers = ptrace::getregs(thread).ok()?;
    #[cfg(target_arch = "aarch64")]
    return Some(registers.pc);
    #[cfg(not(target_arch = "aarch64"))]
    Some(registers.rip)
}
