//! A progress bar for the stage of reporting that is under way. It is drawn only on a terminal, and only once
//! the stage has taken long enough to wait for.

use std::io::IsTerminal;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{PoisonError, RwLock};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const QUIET_START: Duration = Duration::from_millis(300);
const TICK: Duration = Duration::from_millis(100);

/// Stages come one after another, and their work is spread over threads and modules.
static CURRENT: RwLock<Option<ProgressBar>> = RwLock::new(None);

/// Does `work` under a bar of `length` calls of [`advance`], or under a spinner if the length is not known.
pub fn stage<T>(name: &'static str, length: Option<usize>, work: impl FnOnce() -> T) -> T {
    if !std::io::stderr().is_terminal() {
        return work();
    }
    let template = if length.is_some() { "{msg} [{bar:30}] {pos}/{len}" } else { "{msg} {spinner}" };
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    let bar = ProgressBar::with_draw_target(length.map(|length| length as u64), ProgressDrawTarget::hidden())
        .with_style(style.progress_chars("=> ").tick_chars("-\\|/ "))
        .with_message(name);
    *CURRENT.write().unwrap_or_else(PoisonError::into_inner) = Some(bar.clone());
    std::thread::scope(|threads| {
        // Drawing ends when the sender is dropped, also by a panic.
        let (_working, receiver) = channel::<()>();
        threads.spawn(move || {
            let goes_on_for = |time| receiver.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
            if goes_on_for(QUIET_START) {
                bar.set_draw_target(ProgressDrawTarget::stderr());
                while goes_on_for(TICK) {
                    bar.tick();
                }
            }
            bar.finish_and_clear();
        });
        work()
    })
}

pub fn advance() {
    if let Ok(Some(bar)) = CURRENT.read().as_deref()
        && !bar.is_finished()
    {
        bar.inc(1);
    }
}
