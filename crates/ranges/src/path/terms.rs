//! Terms: the run-time values of one path. Equal computations share a term, and all changes can be undone.

use cranelift_entity::{EntityRef, entity_impl};
use primrose_ir::{BinaryOp, Func, IntType, Module, Type};
use rustc_hash::FxHashMap;

use super::reasons::{Reasons, Why};
use crate::difference::Link;
use crate::memory::{Location, Root, Shape};
use crate::ops::{Operation, Operator, Rules};
use crate::{IntRange, Oracles, Range};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Term(u32);
entity_impl!(Term, "term");

impl Term {
    /// Stands for a value that is not followed. It has no range, and no fact is recorded of it.
    pub const NAMELESS: Self = Self(u32::MAX - 1);
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    /// Equal to no other term, as far as is known.
    Opaque,
    Argument(u32),
    /// A width, a sign and a bit pattern.
    Constant(u8, bool, u128),
    /// The bits of an `f64`.
    Float(Type, u64),
    /// Unused operands are [`Term::NAMELESS`].
    Operation(Operation, [Term; 3]),
    Address(Type, Location<Term>),
    /// A load from a constant table.
    Entry(Type, Location<Term>),
    /// The result of one call, with the arguments that decide how the callee returns.
    Call(Func, [Term; 3]),
}

impl Kind {
    /// Whether all terms of this kind are equal.
    fn is_shared(&self) -> bool {
        match self {
            Self::Opaque | Self::Call(..) => false,
            Self::Operation(operation, _) => operation.is_repeatable(),
            _ => true,
        }
    }

    /// The terms whose ranges its own is folded from.
    pub fn operands(self) -> impl Iterator<Item = Term> + Clone {
        let mut operands = [Term::NAMELESS; 3];
        match self {
            Self::Operation(_, all) | Self::Call(_, all) => operands = all,
            Self::Entry(_, Location { index: Some(index), .. }) => operands[0] = index.value,
            _ => {}
        }
        operands.into_iter().take_while(|&operand| operand != Term::NAMELESS)
    }
}

/// What is known of a term at present.
#[derive(Clone)]
pub(super) struct Knowledge {
    pub range: Range,
    pub why: Why,
    /// Whether more is known than its operands imply, so that it can tell of one when another narrows.
    pub is_constrained: bool,
}

pub(super) struct TermData {
    pub kind: Kind,
    pub known: Knowledge,
    /// Why the path computes it, which matters where computing it could have been undefined.
    pub born: Why,
    is_listed: bool,
    last_use: Option<u32>,
}

struct Use {
    operand: Term,
    user: Term,
    previous: Option<u32>,
}

/// A state to go back to.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    terms: usize,
    uses: usize,
    trail: usize,
    links: usize,
    causes: usize,
}

pub(super) struct Terms {
    pub rules: Rules,
    pub oracles: Oracles,
    pub reasons: Reasons,
    /// What the path's tests say of pairs of terms.
    pub links: Vec<Link<Term, Why>>,
    /// The terms that have narrowed and not yet told their neighbours, and whether their operands need telling.
    pub news: Vec<(Term, bool)>,
    data: Vec<TermData>,
    shared: FxHashMap<Kind, Term>,
    uses: Vec<Use>,
    trail: Vec<(Term, Knowledge)>,
}

impl std::ops::Index<Term> for Terms {
    type Output = TermData;

    fn index(&self, term: Term) -> &TermData {
        &self.data[term.index()]
    }
}

impl Terms {
    pub fn new(rules: Rules, oracles: Oracles) -> Self {
        let (reasons, links, news, data, shared, uses, trail) = Default::default();
        Self { rules, oracles, reasons, links, news, data, shared, uses, trail }
    }

    pub fn mark(&self) -> Mark {
        Mark {
            terms: self.data.len(),
            uses: self.uses.len(),
            trail: self.trail.len(),
            links: self.links.len(),
            causes: self.reasons.causes.len(),
        }
    }

    pub fn undo(&mut self, mark: Mark) {
        for (term, known) in self.trail.drain(mark.trail..).rev() {
            self.data[term.index()].known = known;
        }
        for Use { operand, previous, .. } in self.uses.drain(mark.uses..).rev() {
            self.data[operand.index()].last_use = previous;
        }
        for data in self.data.drain(mark.terms..).filter(|data| data.is_listed) {
            self.shared.remove(&data.kind);
        }
        self.links.truncate(mark.links);
        self.reasons.causes.truncate(mark.causes);
        self.news.clear();
    }

    pub fn find(&self, kind: &Kind) -> Option<Term> {
        self.shared.get(kind).copied()
    }

    /// Adds a term. [`Self::find`] goes on finding the first of its kind.
    pub fn add(&mut self, kind: Kind, range: Range, why: Why, born: Why) -> Term {
        let term = Term::new(self.data.len());
        let known = Knowledge { range, why, is_constrained: false };
        let is_listed = kind.is_shared() && *self.shared.entry(kind).or_insert(term) == term;
        self.data.push(TermData { kind, known, born, is_listed, last_use: None });
        for operand in kind.operands() {
            if !self.is_constant(operand) {
                let previous = self.data[operand.index()].last_use.replace(self.uses.len() as u32);
                self.uses.push(Use { operand, user: term, previous });
            }
        }
        term
    }

    /// The term of this kind, which has `range` if it is new.
    pub fn leaf(&mut self, kind: Kind, range: impl FnOnce() -> Range) -> Term {
        self.find(&kind).unwrap_or_else(|| self.add(kind, range(), Why::NONE, Why::NONE))
    }

    pub fn constant(&mut self, ty: IntType, pattern: u128) -> Term {
        self.leaf(Kind::Constant(ty.bits, ty.signed, pattern & ty.mask()), || {
            IntRange::constant(ty, pattern).into()
        })
    }

    pub fn is_constant(&self, term: Term) -> bool {
        matches!(self[term].kind, Kind::Constant(..))
    }

    pub fn replace(&mut self, term: Term, known: Knowledge) {
        let old = std::mem::replace(&mut self.data[term.index()].known, known);
        self.trail.push((term, old));
    }

    /// A cursor over the users of a term, newest first.
    pub fn first_use(&self, term: Term) -> Option<u32> {
        self[term].last_use
    }

    pub fn next_user(&self, cursor: &mut Option<u32>) -> Option<Term> {
        let Use { user, previous, .. } = self.uses[(*cursor)? as usize];
        *cursor = previous;
        Some(user)
    }

    /// A location with the path's pointer arithmetic and constant indices folded in.
    pub fn resolve(&self, location: Location<Term>) -> Location<Term> {
        self.without_constant_index(location).resolved(|pointer| self.shape(pointer))
    }

    fn without_constant_index(&self, location: Location<Term>) -> Location<Term> {
        let folded = || {
            let index = location.index?;
            let bits = self.small_constant(index.value)?.checked_mul(i128::from(index.stride) * 8)?;
            Some(Location {
                index: None,
                offset: location.offset.checked_add(bits.try_into().ok()?)?,
                ..location
            })
        };
        folded().unwrap_or(location)
    }

    /// A constant that means the same signed or unsigned.
    fn small_constant(&self, term: Term) -> Option<i128> {
        match self.data.get(term.index())?.kind {
            Kind::Constant(bits, signed, pattern) if signed || bits == 64 || pattern >> (bits - 1) == 0 => {
                Some(IntType::signed(bits).sign_extend(pattern))
                    .filter(|number| number.unsigned_abs() < 1 << 31)
            }
            _ => None,
        }
    }

    fn shape(&self, pointer: Term) -> Shape<Term> {
        match self.data.get(pointer.index())?.kind {
            Kind::Argument(position) => Some(Location::at(Root::Argument(position))),
            Kind::Address(_, location) => Some(location),
            Kind::Operation(
                Operation { operator: Operator::Binary(BinaryOp::PtrAdd), .. },
                [base, bytes, _],
            ) => Some(self.without_constant_index(Location::indexed(base, bytes))),
            _ => None,
        }
    }

    /// The range of a table entry, for what is known of its index.
    pub fn entry_range(&self, module: &Module, ty: Type, at: &Location<Term>) -> Option<Range> {
        let index = at.index.map(|index| &self[index.value].known.range);
        crate::memory::table::load(&self.rules, crate::memory::table::containing(module, at)?, at, index, ty)
    }
}
