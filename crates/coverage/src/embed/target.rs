//! What a unit's machine, system and options ask of the code that goes into it.

use primrose_base::Architecture;

use super::Thumb;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// Linux, with sites in assembly.
    Tuned(Tuning),
    /// Linux, with sites in ordinary code.
    Portable { pointer_size: usize },
    /// No operating system, with sites in ordinary code or in Thumb's assembly. The states have `memory` bytes.
    Bare { pointer_size: usize, memory: u32, thumb: Option<Thumb> },
}

impl Target {
    pub(super) fn thumb(self) -> Option<Thumb> {
        if let Self::Bare { thumb, .. } = self { thumb } else { None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tuning {
    pub architecture: Architecture,
    /// The large code model: a function may be at any distance from the unit's data, and from other code.
    pub far: bool,
    /// On x86-64, no `ret` may be predicted.
    pub return_thunks: bool,
}
