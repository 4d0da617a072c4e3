//! Why a version stays or goes, in the words of the record.

use primrose_versions::classes;
use primrose_versions::float::Hazard;
use primrose_versions::profile::Evidence;
use primrose_versions::profitability::Shortfall;
use primrose_versions::record::Basis;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Reason {
    #[error(transparent)]
    Obstacle(#[from] Obstacle),
    #[error("the baseline includes {0}")]
    InBaseline(String),
    #[error("the flags leave nothing of {0} to use")]
    AllForbidden(String),
    #[error("--keep-all keeps each clone whose code differs")]
    KeepAll,
    #[error("--clone asks for it")]
    Forced,
    #[error(transparent)]
    Profile(Evidence),
    #[error(transparent)]
    Unprofitable(#[from] Shortfall),
    #[error("little of it gains but some loops, which are cloned and judged apart")]
    Outlined,
    #[error("{0} (--relaxed-float allows that)")]
    Float(#[from] Hazard),
    #[error("its floats could not be compared with the default's")]
    FloatsUnseen,
    #[error("its loops were moved to functions that run in threads, which have their own clones")]
    Parallelised,
    #[error("it would call `{0}`, which is optimised out of the default and may not exist")]
    NeedsCallee(String),
    #[error("an operand of inline assembly or of an intrinsic is a constant only in the default")]
    NeedsConstant,
    #[error("its analysis failed: {0}")]
    AnalysisFailed(String),
    #[error("the compiler made no code for it")]
    NoCode,
    #[error("the assembler refuses this file's clones for the target: {0}")]
    AssemblerRefuses(String),
    #[error("the compiler fails on this file's clones: {0}")]
    CompilerFails(String),
    #[error("the unit does not assemble")]
    DoesNotAssemble,
    #[error("hand-written, and defined in another file")]
    DefinedElsewhere,
    #[error(transparent)]
    Code(classes::Reason),
}

impl Reason {
    pub(super) fn basis(&self) -> Basis {
        match self {
            Self::Unprofitable(_) | Self::Outlined | Self::Code(classes::Reason::Weighed(_)) => {
                Basis::Estimate
            }
            Self::Float(_) | Self::FloatsUnseen => Basis::FloatBits,
            _ => Basis::Fact,
        }
    }
}

/// Something in a function or its flags that would make a clone wrong, unwelcome or futile.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Obstacle {
    #[error("--no-clone names it")]
    Forbidden,
    #[error("it is an interrupt handler, or saves every register as one does")]
    Interrupt,
    #[error("it uses SME's streaming mode or state, which the system calls of dispatch would end")]
    Streaming,
    #[error("it is naked")]
    Naked,
    #[error("it is an ifunc resolver")]
    Resolver,
    #[error("it is marked noclone")]
    NoClone,
    #[error("it is marked noclone, and has inline assembly")]
    UniqueAssembly,
    #[error("it has a target of its own")]
    OwnTarget,
    #[error("it is placed in a section of its own, which may be copied or run apart")]
    OwnSection,
    #[error("it uses __builtin_apply, whose block of registers depends on the target")]
    ForwardsRegisters,
    #[error("the compiler adds it after all other functions")]
    Late,
    #[error("a copy would lose its instrumentation for -fgnu-tm")]
    Transactional,
    #[error("a copy would lose its instrumentation for {0}")]
    Instrumented(&'static str),
    #[error("it has or uses a calling convention whose registers may depend on the target")]
    Convention,
    #[error("it takes the address of a label")]
    LabelAddress,
    #[error("it is the target of a non-local goto, so the compiler cannot copy it")]
    NonLocalGoto,
    #[error("its entry is laid out for patching, which leaves no place for a stub")]
    Patchable,
    #[error("the linker rewrites its entry for -fsplit-stack, which leaves no place for a stub")]
    SplitStack,
    #[error("it is not optimised")]
    Unoptimised,
    #[error("it is optimised for size")]
    ForSize,
    #[error("it hardly ever runs")]
    Cold,
    #[error("it passes wide vector arguments, whose ABI depends on the target")]
    VectorAbi,
    #[error("a register is reserved that aligning the stack for wider vectors needs")]
    ReservedRegister,
    #[error("-msve-vector-bits would tie it to one vector length, and the default runs with any")]
    FixedVectorLength,
    #[error("its inline assembly defines a label")]
    AsmLabel,
    #[error("its inline assembly has directives that must appear once")]
    AsmDirective,
    #[error("its inline assembly takes the registers that aligning the stack for wider vectors needs")]
    AsmTakesFramePointer,
    #[error("its inline assembly names vector registers that the compiler is not told of")]
    AsmHidesRegisters,
    #[error("its inline assembly has vector operands, and may change the rest of the vector registers")]
    AsmVectorOperands,
    #[error("its inline assembly may use a macro, whose effects are unknown")]
    AsmMacro,
}

impl Obstacle {
    pub(super) fn rules_out_gain(self) -> bool {
        matches!(self, Self::Unoptimised | Self::ForSize | Self::Cold)
    }

    /// Whether it is only against a copy of the whole function, and leaves its loop nests free to be cloned.
    pub(super) fn spares_nests(self) -> bool {
        use Obstacle::*;
        matches!(
            self,
            UniqueAssembly | ForwardsRegisters | LabelAddress | NonLocalGoto | AsmLabel | AsmDirective
        )
    }

    /// Clones that the source declares are made unless they would be wrong.
    pub(super) fn stops(self, is_declared: bool) -> bool {
        !is_declared
            || !(self.rules_out_gain()
                || matches!(self, Self::NoClone | Self::UniqueAssembly | Self::OwnTarget | Self::OwnSection))
    }
}

/// What to tell a user whose flags keep loops from gaining.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Hint {
    #[error("nothing is vectorised at {levels}; build with -O2 or -O3")]
    NoVectoriser { levels: &'static str },
    #[error("-O2 hardly vectorises, and --keep-level holds the clones to it")]
    LevelKept,
    #[error("the flags turn vectorising off; add {flags}")]
    TurnedOff { flags: &'static str },
}
