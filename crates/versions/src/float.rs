//! The promise that a clone computes its default version's bits, NaN payloads aside.
//!
//! Under IEEE rules vectorising changes no result. What does is a freedom that the compiler uses differently
//! for each target: fusing, regrouping, estimating, or calling a vector maths routine. Where a function has
//! such a freedom, its clone stays only if the code leaves no room to use it in two ways.

use std::collections::BTreeSet;

use primrose_ir::{BinaryOp, Callee, Function, Module, Op, Semantics, Type, UnaryOp, User, Uses, Value};

/// What one of the host's opaque operations does with floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Loads, stores, shuffles or converts them.
    Moves,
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
    #[error("the fast-math flags let it estimate floats, or treat NaNs and signed zeros, differently")]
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
    touches: bool,
    adds: bool,
    multiplies: bool,
    fuses: bool,
    fuses_pairs: bool,
    /// A fused operation adds a product, so the other product could have been the fused one.
    chose_what_to_fuse: bool,
    /// It does more than `a * b + c` on values that come straight from memory or the caller.
    is_regroupable: bool,
    /// It does something besides arithmetic and moves: it divides, rounds or compares, say.
    has_other_operations: bool,
    splits_by_lane: bool,
    /// The functions that it calls with vectors of floats.
    vector_callees: BTreeSet<String>,
}

impl FloatUse {
    /// `role_of` is asked about opaque operations, and about the callees that stand for an instruction.
    pub fn of(
        module: &Module,
        function: &Function,
        is_intrinsic: impl Fn(&str) -> bool,
        role_of: impl Fn(&str) -> Role,
    ) -> Self {
        let role = |value: Value| match &function[value].op {
            Op::Call { callee: Callee::Direct(symbol), .. } if is_intrinsic(&module[*symbol].name) => {
                role_of(&module[*symbol].name)
            }
            Op::Binary(BinaryOp::Add | BinaryOp::Sub, ..) => Role::Adds,
            Op::Binary(BinaryOp::Mul, ..) => Role::Multiplies,
            Op::Fma(..) => Role::Fuses,
            Op::Opaque { args, .. } if args.is_empty() => Role::Moves,
            Op::Opaque { name, .. } => role_of(&function[*name]),
            Op::Unary(
                UnaryOp::Copy | UnaryOp::Convert | UnaryOp::Bitcast | UnaryOp::Neg | UnaryOp::Abs,
                _,
            ) => Role::Moves,
            Op::Unary(..) | Op::Binary(..) | Op::Compare(..) | Op::Select(..) => Role::Unknown,
            _ => Role::Moves,
        };
        let is_float = |value: Value| function[value].ty.lane().is_float();
        let origins = Origins::new(function, &role, &is_float);
        let mut found = Self { semantics: function.semantics, ..Self::default() };
        for value in function.blocks.values().flat_map(|block| block.insts.iter().copied()) {
            let (role, operands) = (role(value), function[value].op.operands());
            found.splits_by_lane |= role == Role::SplitsByLane;
            if !is_float(value) && !operands.iter().any(|&operand| is_float(operand)) {
                continue;
            }
            let from = operands.iter().fold(0, |all, &operand| all | origins.of(operand));
            found.touches = true;
            found.adds |= role == Role::Adds;
            found.multiplies |= role == Role::Multiplies;
            found.fuses |= role == Role::Fuses;
            found.fuses_pairs |= role == Role::FusesPairs;
            let addends =
                if let Op::Fma(_, _, addend) = function[value].op { origins.of(addend) } else { from };
            found.chose_what_to_fuse |= role == Role::Fuses && addends & Origins::PRODUCT != 0;
            found.is_regroupable |= match role {
                Role::Moves | Role::Unknown => false,
                Role::Adds => {
                    from & Origins::SUM != 0 || operands.iter().all(|&operand| origins.of(operand) != 0)
                }
                Role::Multiplies | Role::Fuses => from != 0,
                Role::FusesPairs | Role::SplitsByLane => true,
            };
            found.has_other_operations |= role == Role::Unknown;
            let is_vector = |value: &Value| matches!(function[*value].ty, Type::Vector(_));
            if let Op::Call { callee: Callee::Direct(symbol), .. } = function[value].op
                && (is_vector(&value) || operands.iter().any(is_vector))
                && !is_intrinsic(&module[symbol].name)
            {
                found.vector_callees.insert(module[symbol].name.to_string());
            }
        }
        found
    }

    /// The same, unless there is nothing left to promise. A function with no float gains none in any version.
    pub fn under(self, licence: Licence) -> Option<Self> {
        let is_free = licence == Licence::All || licence == Licence::Flags && self.semantics.reassociate;
        (self.touches && !is_free).then_some(Self { licence, ..self })
    }

    /// Before the compiler fuses anything, whether the source asks for `fma`.
    pub fn fuses(&self) -> bool {
        self.fuses
    }

    /// What shows in one version alone, at any stage.
    pub fn hazard(&self) -> Option<Hazard> {
        self.hazard_under(self.licence)
    }

    fn hazard_under(&self, licence: Licence) -> Option<Hazard> {
        let Semantics { excess_precision, reassociate, finite_math, no_signed_zeros, .. } = self.semantics;
        let is_open = self.is_regroupable || self.has_other_operations;
        let computes = self.adds || self.multiplies || self.fuses || is_open;
        let takes_shortcuts = (reassociate || finite_math || no_signed_zeros) && licence == Licence::None;
        if excess_precision && self.touches {
            Some(Hazard::ExcessPrecision)
        } else if self.is_regroupable && reassociate {
            Some(Hazard::Reassociation)
        } else if is_open && takes_shortcuts {
            Some(Hazard::Shortcuts)
        } else if computes && self.splits_by_lane {
            Some(Hazard::LaneReduction)
        } else {
            None
        }
    }

    /// Compares two fully optimised versions of `source`. `both_contract` is whether both were free to fuse.
    pub fn hazard_against(&self, default: &Self, source: &Self, both_contract: bool) -> Option<Hazard> {
        let either = |fact: fn(&Self) -> bool| fact(self) || fact(default);
        let kinds = |version: &Self| (version.adds, version.multiplies, version.fuses);
        // With no lone addition left, or no lone product, every pair that could be fused was.
        let may_fuse_differently = either(|version| version.fuses)
            && (kinds(self) != kinds(default)
                || either(|version| version.chose_what_to_fuse || version.adds && version.multiplies));
        if either(|version| version.fuses_pairs) || both_contract && may_fuse_differently {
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

    fn new(function: &Function, role: &impl Fn(Value) -> Role, is_float: &impl Fn(Value) -> bool) -> Self {
        let uses = Uses::new(function);
        let users = |value| {
            uses.of(value)
                .iter()
                .filter_map(|user| if let User::Inst(user) = *user { Some(user) } else { None })
        };
        let mut origins = vec![0; function.values.len()];
        let mut pending: Vec<(Value, u8)> = (function.values.keys().filter(|&value| is_float(value)))
            .filter_map(|value| match role(value) {
                Role::Multiplies => Some((value, Self::PRODUCT)),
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

    fn of(&self, value: Value) -> u8 {
        self.0[value.as_u32() as usize]
    }
}
