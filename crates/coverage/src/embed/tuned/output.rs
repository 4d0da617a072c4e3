//! A unit's assembly, while its sites are being expanded among the compiler's text.

use std::collections::BTreeSet;

/// A slow call is out of line, since even a `nop` that hid it would slow the fast path. Where it may, it waits for
/// the next place that control does not fall into, so that the jumps there and back are short ones.
#[derive(Default)]
pub struct Output {
    pub text: Vec<u8>,
    is_intel_syntax: bool,
    pub(super) waiting: Vec<u8>,
    /// The registers that have held a state.
    pub(super) states: BTreeSet<String>,
    pub(super) sites_written: usize,
}

impl Output {
    pub fn new(capacity: usize, is_intel_syntax: bool) -> Self {
        Self { text: Vec::with_capacity(capacity), is_intel_syntax, ..Self::default() }
    }

    /// If so, they must be placed or set aside before the text leaves the section.
    pub fn has_waiting_calls(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// Puts the waiting calls here, where control does not fall into them.
    pub fn place_calls(&mut self) {
        let calls = std::mem::take(&mut self.waiting);
        self.write_att(&calls);
    }

    /// Puts the waiting calls at the end of the section.
    pub fn set_calls_aside(&mut self) {
        let calls = [b".subsection 1\n", &std::mem::take(&mut self.waiting)[..], b".previous\n"].concat();
        self.write_att(&calls);
    }

    pub(super) fn write_att(&mut self, code: &[u8]) {
        self.text.extend(if self.is_intel_syntax { ".att_syntax prefix\n" } else { "" }.bytes());
        self.text.extend(code);
        self.text.extend(if self.is_intel_syntax { ".intel_syntax noprefix\n" } else { "" }.bytes());
    }
}
