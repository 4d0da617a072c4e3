//! A site: one step of tracking that the compiler must neither drop nor look into.

use primrose_base::Architecture;
use primrose_paths::track::Register;

/// What the unit's options ask of any code in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub architecture: Architecture,
    /// The large code model: a function may be at any distance from the unit's data, and from other code.
    pub far: bool,
    /// On x86-64, no `ret` may be predicted.
    pub return_thunks: bool,
}

/// All that the compiler is told of a site.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site {
    /// Among the unit's.
    pub number: usize,
    pub writes: Option<Register>,
    pub reads: Option<Register>,
    /// How many more registers it changes, besides the flags. The compiler picks them, since any that we named
    /// might hold a register variable.
    pub scratch: usize,
    /// The most instructions that it has, where the compiler must know that to lay out its branches. Otherwise 1.
    pub length: usize,
}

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nesting {
    /// Turns the key in the register into a token: the slot's number, and in the lower half what it held.
    /// Unless that is deep, it counts the call.
    Enter,
    /// Puts back what the token says.
    Leave,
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

/// The label of the unit's data.
pub(super) const UNIT: &str = ".Lprimrose_unit";
