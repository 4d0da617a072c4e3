//! The promise that a clone computes its default version's bits, NaN payloads aside. Flags that give up NaNs,
//! infinities or the sign of zero give them up here too.
//!
//! Under IEEE rules vectorising changes no result. What does is a freedom that the compiler uses differently
//! for each target: fusing, regrouping, estimating, or calling a vector maths routine. Where a function has
//! such a freedom, its clone stays only if the code leaves no room to use it in two ways.

use std::collections::BTreeSet;

use primrose_ir::graph::Loops;
use primrose_ir::{
    BinaryOp, Block, Callee, Effects, Function, Module, Op, Semantics, SymbolKind, Type, UnaryOp, User, Uses,
    Value,
};

use crate::target::Architecture;

/// What one of the host's opaque operations does with floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Loads, stores, shuffles, picks or converts them.
    Moves,
    /// Gives a result that no flag lets a compiler change, as rounding to an integer does.
    Exact,
    Compares,
    /// It may be regrouped as a product may.
    Divides,
    Adds,
    Multiplies,
    Fuses,
    /// Fuses neighbouring lanes as a complex product, which hosts do whatever the flags say.
    FusesPairs,
    /// Gives each lane of a loop its own partial result.
    SplitsByLane,
    Unknown,
}

/// Why two versions might not compute the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Hazard {
    #[error("its floats have excess precision, so it could round differently")]
    ExcessPrecision,
    #[error("the fast-math flags let it reassociate floats differently")]
    Reassociation,
    #[error("the fast-math flags let it estimate or simplify floats differently")]
    Shortcuts,
    #[error("its SIMD loop would reassociate floats differently, by vector width")]
    LaneReduction,
    #[error("it would call vector maths routines, which round differently")]
    VectorRoutine,
    #[error("it would fuse multiply and add differently")]
    Fusion,
}

/// How far the user lets the versions of a function differ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Licence {
    #[default]
    None,
    /// As far as the fast-math flags allow. Whoever declares a clone under them has given up those bits.
    Flags,
    All,
}

/// How one version uses floats.
#[derive(Clone, Debug, Default)]
pub struct FloatUse {
    semantics: Semantics,
    licence: Licence,
    operations: Operations,
    /// Those of each block that has any.
    blocks: Vec<(Block, Operations)>,
    /// The functions that it calls with vectors of floats.
    vector_callees: BTreeSet<String>,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    struct Operations: u16 {
        const TOUCHES = 1;
        const ADDS = 1 << 1;
        const MULTIPLIES = 1 << 2;
        const FUSES = 1 << 3;
        const FUSES_PAIRS = 1 << 4;
        /// A fused operation adds a product, so the other product could have been the fused one.
        const CHOSE_WHAT_TO_FUSE = 1 << 5;
        /// A sum has three terms, a product has three factors, or two terms could share a factor.
        const REGROUPABLE = 1 << 6;
        /// Fast-math may estimate or rewrite it, as it does a quotient of floats.
        const INEXACT = 1 << 7;
        const SPLITS_BY_LANE = 1 << 8;
        /// It calls a function that only computes a float, and so may have a vector form.
        const CALLS_ROUTINE = 1 << 9;
        /// It takes one of two values, which may be zeros of either sign.
        const PICKS = 1 << 10;
        const ARITHMETIC = Self::ADDS.bits() | Self::MULTIPLIES.bits() | Self::FUSES.bits();
    }
}

impl FloatUse {
    /// `role_of` is asked about opaque operations, and about the callees that stand for an instruction.
    pub fn of(
        architecture: Architecture,
        module: &Module,
        function: &Function,
        is_intrinsic: impl Fn(&str) -> bool,
        role_of: impl Fn(&str) -> Role,
    ) -> Self {
        let uses = Uses::new(function);
        // x86 has estimates only for single precision.
        let is_never_estimated = |value: Value| {
            architecture == Architecture::X86_64
                && matches!(function[value].ty.lane(), Type::Float(float) if float.bits() > 32)
        };
        // A divisor that serves more than once may be inverted.
        let divides_once = |value: Value, divisor: Value| {
            function[divisor].block == function[value].block && uses.of(divisor).len() == 1
        };
        let role = |value: Value| match function[value].op {
            Op::Call { callee: Callee::Direct(symbol), .. } if is_intrinsic(&module[symbol].name) => {
                role_of(&module[symbol].name)
            }
            Op::Binary(BinaryOp::Add | BinaryOp::Sub, ..) => Role::Adds,
            Op::Binary(BinaryOp::Mul, ..) => Role::Multiplies,
            Op::Binary(BinaryOp::Div, _, by) if is_never_estimated(value) && divides_once(value, by) => {
                Role::Divides
            }
            Op::Unary(UnaryOp::Sqrt, _) if is_never_estimated(value) => Role::Divides,
            Op::Fma(..) => Role::Fuses,
            Op::Opaque { ref args, .. } if args.is_empty() => Role::Moves,
            Op::Opaque { name, .. } => role_of(&function[name]),
            Op::Unary(
                UnaryOp::Floor | UnaryOp::Ceil | UnaryOp::Trunc | UnaryOp::Round | UnaryOp::Rint,
                _,
            ) => Role::Exact,
            Op::Unary(
                UnaryOp::Copy | UnaryOp::Convert | UnaryOp::Bitcast | UnaryOp::Neg | UnaryOp::Abs,
                _,
            )
            | Op::Binary(BinaryOp::Min | BinaryOp::Max, ..) => Role::Moves,
            Op::Compare(..) => Role::Compares,
            Op::Unary(..) | Op::Binary(..) => Role::Unknown,
            _ => Role::Moves,
        };
        let is_float = |value: Value| function[value].ty.lane().is_float();
        let origins = Origins::new(function, &uses, &role, &is_float);
        let mut found = Self { semantics: function.semantics, ..Self::default() };
        for (block, data) in function.blocks.iter() {
            let mut own = Operations::empty();
            for &value in &data.insts {
                let (role, operands) = (role(value), function[value].op.operands());
                if role == Role::SplitsByLane {
                    own |= Operations::SPLITS_BY_LANE;
                }
                if !is_float(value) && !operands.iter().any(|&operand| is_float(operand)) {
                    continue;
                }
                own |= Operations::TOUCHES | origins.operations(function, value, role);
                let is_vector = |value: &Value| matches!(function[*value].ty, Type::Vector(_));
                let Op::Call { callee: Callee::Direct(symbol), .. } = function[value].op else { continue };
                let callee = &module[symbol];
                if is_intrinsic(&callee.name) {
                    continue;
                } else if is_vector(&value) || operands.iter().any(is_vector) {
                    found.vector_callees.insert(callee.name.to_string());
                } else if matches!(&callee.kind, SymbolKind::Function(facts) if facts.effects == Effects::None)
                {
                    own |= Operations::CALLS_ROUTINE;
                }
            }
            found.operations |= own;
            found.blocks.extend((!own.is_empty()).then_some((block, own)));
        }
        found
    }

    /// The same, unless there is nothing left to promise. A function with no float gains none in any version.
    pub fn under(self, licence: Licence) -> Option<Self> {
        let is_free = licence == Licence::All || licence == Licence::Flags && self.semantics.reassociate;
        (self.has(Operations::TOUCHES) && !is_free).then_some(Self { licence, ..self })
    }

    /// Before the compiler fuses anything, whether the source asks for `fma`.
    pub fn fuses(&self) -> bool {
        self.has(Operations::FUSES)
    }

    /// What shows in one version alone, at any stage.
    pub fn hazard(&self) -> Option<Hazard> {
        self.hazard_under(self.licence)
    }

    /// The blocks that a clone must leave out to be free of [`FloatUse::hazard`], and of the vector routines that
    /// fast-math brings.
    pub fn block_hazards(&self, loops: &Loops) -> Vec<(Block, Hazard)> {
        // The lanes of a SIMD loop are set up and summed outside it.
        let lanes = self.operations & Operations::SPLITS_BY_LANE;
        let hazard = |&(block, own): &(Block, Operations)| {
            let calls = self.semantics.reassociate && own.contains(Operations::CALLS_ROUTINE);
            let routine = (calls && loops.innermost(block).is_some()).then_some(Hazard::VectorRoutine);
            Some((block, self.hazard_of(own | lanes, self.licence).or(routine)?))
        };
        self.blocks.iter().filter_map(hazard).collect()
    }

    fn has(&self, any: Operations) -> bool {
        self.operations.intersects(any)
    }

    fn hazard_under(&self, licence: Licence) -> Option<Hazard> {
        self.hazard_of(self.operations, licence)
    }

    fn hazard_of(&self, operations: Operations, licence: Licence) -> Option<Hazard> {
        let Semantics { excess_precision, reassociate, .. } = self.semantics;
        let has = |any| operations.intersects(any);
        if excess_precision && has(Operations::TOUCHES) {
            Some(Hazard::ExcessPrecision)
        } else if reassociate && has(Operations::REGROUPABLE) {
            Some(Hazard::Reassociation)
        } else if reassociate && has(Operations::INEXACT) && licence == Licence::None {
            Some(Hazard::Shortcuts)
        } else if has(Operations::SPLITS_BY_LANE)
            && has(Operations::ARITHMETIC | Operations::REGROUPABLE | Operations::INEXACT | Operations::PICKS)
        {
            Some(Hazard::LaneReduction)
        } else {
            None
        }
    }

    /// Compares two fully optimised versions of `source`. `both_contract` is whether both were free to fuse.
    pub fn hazard_against(&self, default: &Self, source: &Self, both_contract: bool) -> Option<Hazard> {
        let either = |all| self.operations.contains(all) || default.operations.contains(all);
        let kinds = |version: &Self| version.operations & Operations::ARITHMETIC;
        // With no lone addition left, or no lone product, every pair that could be fused was.
        let may_fuse_differently = either(Operations::FUSES)
            && (kinds(self) != kinds(default)
                || either(Operations::CHOSE_WHAT_TO_FUSE)
                || either(Operations::ADDS | Operations::MULTIPLIES));
        if either(Operations::FUSES_PAIRS) || both_contract && may_fuse_differently {
            Some(Hazard::Fusion)
        } else if [self, default]
            .iter()
            .any(|version| !version.vector_callees.is_subset(&source.vector_callees))
        {
            // The source's own calls are the same in every version.
            Some(Hazard::VectorRoutine)
        } else {
            self.hazard_under(source.licence).or(default.hazard_under(source.licence))
        }
    }
}

/// For each float, the kinds of arithmetic whose result it may be, looking through phis and moves.
struct Origins(Vec<u8>);

impl Origins {
    const SUM: u8 = 1;
    const PRODUCT: u8 = 2;

    fn new(
        function: &Function,
        uses: &Uses,
        role: &impl Fn(Value) -> Role,
        is_float: &impl Fn(Value) -> bool,
    ) -> Self {
        let users = |value| {
            uses.of(value)
                .iter()
                .filter_map(|user| if let User::Inst(user) = *user { Some(user) } else { None })
        };
        let mut origins = vec![0; function.values.len()];
        let mut pending: Vec<(Value, u8)> = (function.values.keys().filter(|&value| is_float(value)))
            .filter_map(|value| match role(value) {
                Role::Multiplies | Role::Divides => Some((value, Self::PRODUCT)),
                Role::Adds | Role::Fuses => Some((value, Self::SUM)),
                _ => None,
            })
            .collect();
        while let Some((value, kind)) = pending.pop() {
            let known = &mut origins[value.as_u32() as usize];
            if *known & kind == 0 {
                *known |= kind;
                let passes_on = |&user: &Value| {
                    role(user) == Role::Moves && !matches!(function[user].op, Op::Call { .. })
                };
                pending.extend(users(value).filter(passes_on).map(|user| (user, kind)));
            }
        }
        Self(origins)
    }

    /// What one instruction on floats does.
    fn operations(&self, function: &Function, value: Value, role: Role) -> Operations {
        let (op, when) =
            (&function[value].op, |holds: bool, then| if holds { then } else { Operations::empty() });
        let operands = op.operands();
        let from = operands.iter().fold(0, |all, &operand| all | self.of(operand));
        let regroups = |holds| when(holds, Operations::REGROUPABLE);
        let is_factor = |of: &Value| {
            self.of(*of) != 0 && function[*of].op.operands().iter().any(|factor| operands.contains(factor))
        };
        match role {
            Role::Adds => {
                let could_factor =
                    operands.iter().all(|&term| self.of(term) != 0) || operands.iter().any(is_factor);
                Operations::ADDS | regroups(from & Self::SUM != 0 || could_factor)
            }
            Role::Multiplies => Operations::MULTIPLIES | regroups(from & Self::PRODUCT != 0),
            Role::Divides => regroups(from & Self::PRODUCT != 0),
            Role::Fuses => {
                let addends = if let Op::Fma(_, _, addend) = *op { self.of(addend) } else { from };
                let chose = when(addends & Self::PRODUCT != 0, Operations::CHOSE_WHAT_TO_FUSE);
                Operations::FUSES | chose | regroups(addends != 0 || from & Self::PRODUCT != 0)
            }
            Role::FusesPairs => Operations::FUSES_PAIRS | Operations::REGROUPABLE,
            Role::SplitsByLane => Operations::REGROUPABLE,
            // `x + 1 < y` may become `x < y - 1`.
            Role::Compares => Operations::PICKS | when(from != 0, Operations::INEXACT),
            Role::Unknown => Operations::INEXACT,
            Role::Moves => when(matches!(op, Op::Binary(..) | Op::Select(..)), Operations::PICKS),
            Role::Exact => Operations::empty(),
        }
    }

    fn of(&self, value: Value) -> u8 {
        self.0[value.as_u32() as usize]
    }
}
