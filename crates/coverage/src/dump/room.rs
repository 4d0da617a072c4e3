//! How much memory to give a program that filled what it had.

use primrose_paths::track::Move;

use super::image::{Header, Image};
use super::walk::{STATE, Taken};
use crate::bound::weigh_windows;

/// Counting stops at this many words.
const MOST_WORDS: usize = 1 << 22;
/// Runs take few of the windows that their branches allow. So the guess for a function that was short of memory is this
/// many times what it has, and this many states for each move that has none.
const GROWTH: usize = 3;
const STATES_PER_MOVE: usize = 8;

/// In bytes, for `--memory`. Both are zero if no run was short of memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Room {
    pub likely: u32,
    /// No runs that take the same branches need more. It is all ones if it is not known.
    pub enough: u32,
}

impl Room {
    pub fn max(self, other: Self) -> Self {
        Self { likely: self.likely.max(other.likely), enough: self.enough.max(other.enough) }
    }
}

/// Over the functions of one dump.
#[derive(Default)]
pub(super) struct Needs {
    likely: usize,
    enough: usize,
}

impl Needs {
    /// Adds a function whose states take `words`.
    pub fn add(&mut self, moves: &[Move], taken: &[Taken], words: usize, is_capped: bool) {
        let size = |at: usize| if moves[at].next.is_empty() { 0 } else { STATE + moves[at].next.len() };
        let (mut enough, mut likely) = (words, words);
        if is_capped {
            enough = 0;
            let most = MOST_WORDS.saturating_sub(self.enough);
            weigh_windows(&mut enough, most, moves, |at| (taken[at] != Taken::No).then(|| size(at)));
            let missing: usize =
                (0..moves.len()).filter(|&at| taken[at] == Taken::WithNoState).map(size).sum();
            likely = (GROWTH * words + STATES_PER_MOVE * missing).min(enough);
        }
        self.likely += likely;
        self.enough += enough;
    }

    pub fn room(&self, image: &Image, header: &Header) -> Room {
        // Start-up code and races waste a little.
        let bytes = |words: usize| {
            let bytes = image
                .bytes_with_header((words + words / 8) as u64)
                .max(image.bytes_with_header(header.size) + 1);
            u32::try_from(bytes.next_multiple_of(1 << 10)).unwrap_or(u32::MAX)
        };
        Room {
            likely: bytes(self.likely),
            enough: if self.enough < MOST_WORDS { bytes(self.enough) } else { u32::MAX },
        }
    }
}
