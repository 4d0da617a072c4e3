//! A site: one step of tracking that the compiler must neither drop nor look into.

use primrose_paths::track::Register;

use super::portable::PlainCode;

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
    /// What the host is to make of it once the function is optimised. Without that, [`super::Embedder::expand`] does.
    pub plain: Option<PlainCode>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nesting {
    /// Turns the key in the register into a token: the slot's number, and below that what it held.
    /// Unless that is deep, it counts the call.
    Enter,
    /// Puts back what the token says.
    Leave,
}

/// A site that turns a request into the address of a frame's state.
pub struct FrameLookup {
    pub site: Site,
    /// A request has these bits of the frame's address, and those of one of the other two.
    pub address: u64,
    pub suspends: u64,
    pub resumes: u64,
}
