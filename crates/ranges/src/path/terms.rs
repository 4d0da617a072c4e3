//! Terms: the run-time values of one path. Equal computations share a term, and all changes can be undone.

use cranelift_entity::{EntityRef, entity_impl};
use indexmap::IndexSet;
use primrose_ir::{BinaryOp, Func, IntType, Type};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::reasons::{Reasons, Why};
use crate::difference::Link;
use crate::memory::{Location, Root, Shape};
use crate::ops::{Operation, Operator, Rules};
use crate::pool::{Known, Pool, Set};

/// How many users of a term are searched for an equal computation.
const MAX_USERS: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Term(u32);
entity_impl!(Term, "term");

impl Term {
    /// Stands for a value that is not followed. It has no range, and no fact is recorded of it.
    pub const NAMELESS: Self = Self(u32::MAX - 1);
}

/// Unused operands are [`Term::NAMELESS`]. A location is given by its place in [`Terms::locations`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    /// Equal to no other term, as far as is known.
    Opaque,
    Argument(u32),
    /// An integer, and its value as an index or an offset, if that is small and the same signed or unsigned.
    Constant(Set, Option<i32>),
    Float(Type, Set),
    Operation(Operation, [Term; 3]),
    Address(Type, u32),
    /// A load from a constant table, and its index.
    Entry(Type, u32, Term),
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

    pub fn all_operands(self) -> [Term; 3] {
        match self {
            Self::Operation(_, all) | Self::Call(_, all) => all,
            Self::Entry(_, _, index) => [index, Term::NAMELESS, Term::NAMELESS],
            _ => [Term::NAMELESS; 3],
        }
    }

    /// The terms whose ranges its own is folded from.
    pub fn operands(self) -> impl Iterator<Item = Term> {
        self.all_operands().into_iter().take_while(|&operand| operand != Term::NAMELESS)
    }
}

/// What is known of a term at present.
#[derive(Clone, Copy)]
pub(super) struct Knowledge {
    pub range: Known,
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
    locations: usize,
}

pub(super) struct Terms {
    pub rules: Rules,
    pub reasons: Reasons,
    /// What the path's tests say of pairs of terms.
    pub links: Vec<Link<Term, Why>>,
    /// The terms that have narrowed and not yet told their neighbours, and whether their operands need telling.
    pub news: Vec<(Term, bool)>,
    pub locations: IndexSet<Location<Term>, FxBuildHasher>,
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
    pub fn new(rules: Rules) -> Self {
        let (reasons, links, news, locations, data, shared, uses, trail) = Default::default();
        Self { rules, reasons, links, news, locations, data, shared, uses, trail }
    }

    pub fn mark(&self) -> Mark {
        Mark {
            terms: self.data.len(),
            uses: self.uses.len(),
            trail: self.trail.len(),
            links: self.links.len(),
            causes: self.reasons.causes.len(),
            locations: self.locations.len(),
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
        self.locations.truncate(mark.locations);
        self.links.truncate(mark.links);
        self.reasons.causes.truncate(mark.causes);
        self.news.clear();
    }

    /// The first term of this kind. An operation is found among the users of its newest operand, which are few.
    pub fn find(&self, kind: &Kind) -> Option<Term> {
        match self.newest_operand(kind).filter(|_| kind.is_shared()) {
            Some(operand) => {
                let mut cursor = self.first_use(operand);
                std::iter::from_fn(|| self.next_user(&mut cursor))
                    .take(MAX_USERS)
                    .filter(|&user| self[user].kind == *kind)
                    .last()
            }
            None => self.shared.get(kind).copied(),
        }
    }

    fn newest_operand(&self, kind: &Kind) -> Option<Term> {
        kind.operands().filter(|&operand| !self.is_constant(operand)).max()
    }

    pub fn add(&mut self, kind: Kind, range: Known, why: Why, born: Why) -> Term {
        let term = Term::new(self.data.len());
        let mut is_listed = kind.is_shared();
        for operand in kind.operands() {
            if !self.is_constant(operand) {
                let previous = self.data[operand.index()].last_use.replace(self.uses.len() as u32);
                self.uses.push(Use { operand, user: term, previous });
                is_listed = false;
            }
        }
        is_listed = is_listed && *self.shared.entry(kind).or_insert(term) == term;
        let known = Knowledge { range, why, is_constrained: false };
        self.data.push(TermData { kind, known, born, is_listed, last_use: None });
        term
    }

    /// The term of this kind, which has `range` if it is new.
    pub fn leaf(&mut self, kind: Kind, range: Known) -> Term {
        self.find(&kind).unwrap_or_else(|| self.add(kind, range, Why::NONE, Why::NONE))
    }

    /// The term for the one integer in `range`.
    pub fn constant(&mut self, pool: &Pool, range: Known) -> Term {
        let small = || {
            let int = pool[range].as_int()?;
            let (ty, number) = (int.ty(), int.as_constant()?);
            let wrapped = IntType::signed(ty.bits).sign_extend(number.pattern() & ty.mask());
            (ty.bits == 64 || number == wrapped.into()).then(|| wrapped.try_into().ok())?
        };
        self.leaf(Kind::Constant(range.set, small()), range)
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

    pub fn name(&mut self, location: Location<Term>) -> u32 {
        self.locations.insert_full(location).0 as u32
    }

    /// A location with the path's pointer arithmetic and constant indices folded in.
    pub fn resolve(&self, location: Location<Term>) -> Location<Term> {
        self.without_constant_index(location).resolved(|pointer| self.shape(pointer))
    }

    fn without_constant_index(&self, location: Location<Term>) -> Location<Term> {
        let folded = || {
            let index = location.index?;
            let Kind::Constant(_, Some(number)) = self.data.get(index.value.index())?.kind else {
                return None;
            };
            let bits = i64::from(number).checked_mul(i64::from(index.stride) * 8)?;
            Some(Location { index: None, offset: location.offset.checked_add(bits)?, ..location })
        };
        folded().unwrap_or(location)
    }

    fn shape(&self, pointer: Term) -> Shape<Term> {
        match self.data.get(pointer.index())?.kind {
            Kind::Argument(position) => Some(Location::at(Root::Argument(position))),
            Kind::Address(_, location) => Some(self.locations[location as usize]),
            Kind::Operation(
                Operation { operator: Operator::Binary(BinaryOp::PtrAdd), .. },
                [base, bytes, _],
            ) => Some(self.without_constant_index(Location::indexed(base, bytes))),
            _ => None,
        }
    }
}
