//! A progress bar for the stage of reporting that is under way. It is drawn only on a terminal, and only once
//! the stage has taken long enough to wait for.

use std::io::IsTerminal;
use std::sync::RwLock;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const QUIET_START: Duration = Duration::from_millis(300);
const TICK: Duration = Duration::from_millis(100);

/// Stages come one after another, and their work is spread over threads and modules.
static CURRENT: RwLock<Option<ProgressBar>> = RwLock::new(None);

/// Does `work` under a bar of `length` calls of [`advance`], or under a spinner if the length is not known.
pub fn stage<T>(name: &'static str, length: Option<usize>, work: impl FnOnce() -> T) -> T {
    let _shown = std::io::stderr().is_terminal().then(|| Shown::new(name, length));
    work()
}

pub fn advance() {
    if let Ok(Some(bar)) = CURRENT.read().as_deref() {
        bar.inc(1);
    }
}

/// The thread that draws, which ends when the sender is dropped.
struct Shown(Option<(Sender<()>, JoinHandle<()>)>);

impl Shown {
    fn new(name: &'static str, length: Option<usize>) -> Self {
        let template = if length.is_some() { "{msg} [{bar:30}] {pos}/{len}" } else { "{msg} {spinner}" };
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        let bar =
            ProgressBar::with_draw_target(length.map(|length| length as u64), ProgressDrawTarget::hidden())
                .with_style(style.progress_chars("=> ").tick_chars("-\\|/ "))
                .with_message(name);
        set_current(Some(bar.clone()));
        let (sender, receiver) = channel();
        let thread = std::thread::spawn(move || {
            let goes_on_for = |time| receiver.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
            if goes_on_for(QUIET_START) {
                bar.set_draw_target(ProgressDrawTarget::stderr());
                while goes_on_for(TICK) {
                    bar.tick();
                }
                bar.finish_and_clear();
            }
        });
        Self(Some((sender, thread)))
    }
}

impl Drop for Shown {
    fn drop(&mut self) {
        set_current(None);
        if let Some((sender, thread)) = self.0.take() {
            drop(sender);
            thread.join().ok();
        }
    }
}

fn set_current(bar: Option<ProgressBar>) {
    if let Ok(mut current) = CURRENT.write() {
        *current = bar;
    }
}
