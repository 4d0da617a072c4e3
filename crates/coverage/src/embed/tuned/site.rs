//! What the architectures' sites have in common.

use crate::embed::Nesting;

/// What a site does.
#[derive(Clone, Copy, Debug)]
pub(super) enum Code {
    /// Loads the state at this offset in the unit.
    Enter(usize),
    /// Has the runtime resolve this start.
    Start(u64),
    /// Has the runtime resolve the request in the register.
    Resolve,
    /// Loads the state at this offset from the current one.
    Advance(usize),
    /// Adds this to the current state's address.
    Shift(isize),
    Mark {
        offset: usize,
        bit: usize,
        event: usize,
    },
    Record {
        offset: usize,
        event: usize,
    },
    Nesting(Nesting),
}

/// One copy of a site in the compiler's text.
pub(super) struct Placed<'a> {
    pub code: Code,
    /// It is empty for a mark.
    pub register: &'a str,
    pub scratch: &'a [&'a str],
    /// What makes its labels its own.
    pub serial: usize,
}
