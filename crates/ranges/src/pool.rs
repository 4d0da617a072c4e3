//! Interned ranges. Real code has few distinct ones, so each is stored once and named by a number, and each
//! intersection, union, fold and solution is worked out once for a whole module.

use std::ops::{Deref, DerefMut, Index};
use std::sync::Mutex;

use indexmap::IndexSet;
use primrose_ir::{Func, IntType, Module, Type};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::memory::{Location, table};
use crate::ops::{Operation, Operator, Rules, Step};
use crate::{Assumptions, IntRange, Range, Relation, Values};

/// A pool with more ranges and results than this is not used again, so that memory stays bounded.
const MAX_KEPT: usize = 1 << 18;

/// A set of values in the pool. Its low bits say whether it is full, empty or one value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Set(u32);

impl Set {
    const PARTIAL: u32 = 1;
    const EMPTY: u32 = 2;
    const SINGLE: u32 = 4;
    const FLAG_BITS: u32 = 3;
}

/// A [`Range`] in the pool. The default is that of a type that is not modelled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Known {
    pub set: Set,
    pub assumes: Assumptions,
}

/// The ranges of an operation's operands. Those that it lacks are the default.
pub(crate) type Inputs = [Known; 3];

pub(crate) fn assumed_by(inputs: &Inputs) -> Assumptions {
    inputs[0].assumes | inputs[1].assumes | inputs[2].assumes
}

impl Known {
    pub fn is_full(self) -> bool {
        self.set.0 & Set::PARTIAL == 0
    }

    pub fn is_empty(self) -> bool {
        self.set.0 & Set::EMPTY != 0
    }

    /// Whether it is one integer.
    pub fn is_single(self) -> bool {
        self.set.0 & Set::SINGLE != 0
    }

    pub fn assuming(self, more: Assumptions) -> Self {
        Self { assumes: self.assumes | more.when(!self.is_full()), ..self }
    }
}

/// An operation or a callee, the rules, which operand is wanted, and the sets that go in.
#[derive(PartialEq, Eq, Hash)]
struct Question(u64, u128);

impl Question {
    fn new(subject: u64, rules: &Rules, which: usize, inputs: &Inputs, result: Known) -> Self {
        let sets =
            inputs.iter().fold(u128::from(result.set.0), |all, input| all << 32 | u128::from(input.set.0));
        Self(subject << 16 | rules.code() << 3 | which as u64, sets)
    }
}

/// The positions in a table that an index can reach, and what it assumes that it reaches no others.
type Reach = (Known, Assumptions);

#[derive(Default)]
pub(crate) struct Pool {
    sets: IndexSet<Range, FxBuildHasher>,
    /// By width and sign: the full, the empty and the nonzero set, once they have been needed.
    extremes: Vec<Option<[Set; 3]>>,
    pub booleans: [Known; 2],
    meets: FxHashMap<(Set, Set), Set>,
    joins: FxHashMap<(Set, Set), Set>,
    answers: FxHashMap<Question, Known>,
    steps: FxHashMap<Question, Option<Step>>,
    constants: FxHashMap<(u8, bool, u128), Known>,
    reaches: FxHashMap<(Location<()>, Set), Option<Reach>>,
    entries: FxHashMap<(Location<()>, Set, Type), Option<Known>>,
}

impl Index<Known> for Pool {
    type Output = Range;

    /// The range without its assumptions.
    fn index(&self, known: Known) -> &Range {
        &self.sets[(known.set.0 >> Set::FLAG_BITS) as usize]
    }
}

impl Pool {
    fn new() -> Self {
        let mut pool = Self { extremes: vec![None; 258], ..Self::default() };
        pool.intern(Range::UNKNOWN);
        pool.booleans = [false, true].map(|value| pool.intern(Range::boolean(value)));
        pool
    }

    pub fn intern(&mut self, range: impl Into<Range>) -> Known {
        let (range, assumes) = range.into().into_bare();
        let is_single = range.as_int().is_some_and(|int| int.as_constant().is_some());
        let flags =
            [(!range.is_full(), Set::PARTIAL), (range.is_empty(), Set::EMPTY), (is_single, Set::SINGLE)];
        let flags: u32 = flags.into_iter().map(|(is_so, flag)| u32::from(is_so) * flag).sum();
        Known { set: Set((self.sets.insert_full(range).0 as u32) << Set::FLAG_BITS | flags), assumes }
    }

    #[inline]
    pub fn range(&self, known: Known) -> Range {
        self[known].with_assumptions(known.assumes)
    }

    /// The first `count` inputs, without their assumptions.
    pub fn operands(&self, inputs: &Inputs, count: usize) -> SmallVec<[&Range; 3]> {
        SmallVec::from_buf_and_len(inputs.map(|input| &self[input]), count)
    }

    #[inline]
    fn extremes(&mut self, ty: Type) -> [Set; 3] {
        let slot = ty
            .as_int()
            .map_or(usize::from(ty.is_float()), |int| usize::from(int.bits) * 2 + usize::from(int.signed));
        self.extremes[slot].unwrap_or_else(|| self.add_extremes(ty, slot))
    }

    #[cold]
    fn add_extremes(&mut self, ty: Type, slot: usize) -> [Set; 3] {
        let nonzero = ty.as_int().map_or(Range::full(ty), |int| IntRange::nonzero(int).into());
        let sets = [Range::full(ty), Range::empty(ty), nonzero].map(|range| self.intern(range).set);
        *self.extremes[slot].insert(sets)
    }

    pub fn full(&mut self, ty: Type) -> Known {
        Known { set: self.extremes(ty)[0], assumes: Assumptions::empty() }
    }

    /// No value, given `assumes`.
    pub fn empty(&mut self, ty: Type, assumes: Assumptions) -> Known {
        Known { set: self.extremes(ty)[1], assumes: Assumptions::empty() }.assuming(assumes)
    }

    pub fn nonzero(&mut self, ty: Type) -> Known {
        Known { set: self.extremes(ty)[2], assumes: Assumptions::empty() }
    }

    pub fn constant(&mut self, ty: IntType, pattern: u128) -> Known {
        let key = (ty.bits, ty.signed, pattern);
        self.constants.get(&key).copied().unwrap_or_else(|| {
            let known = self.intern(IntRange::constant(ty, pattern));
            *self.constants.entry(key).or_insert(known)
        })
    }

    /// As [`Range::narrow`], giving the new range if there is one.
    #[inline]
    pub fn narrowed(&mut self, old: Known, by: Known) -> Option<Known> {
        if by.is_full() || old.set == by.set {
            return None;
        }
        let set = if old.is_full() { by.set } else { self.combine(old, by, true) };
        (set != old.set).then(|| Known { set, assumes: by.assumes | old.assumes.when(set != by.set) })
    }

    pub fn meet(&mut self, old: Known, by: Known) -> Known {
        self.narrowed(old, by).unwrap_or(old)
    }

    #[inline]
    pub fn join(&mut self, a: Known, b: Known) -> Known {
        let set = match (a.is_full() || b.is_empty() || a.set == b.set, b.is_full() || a.is_empty()) {
            (true, _) => a.set,
            (_, true) => b.set,
            _ => self.combine(a, b, false),
        };
        Known { set, assumes: Assumptions::empty() }.assuming(a.assumes | b.assumes)
    }

    fn combine(&mut self, a: Known, b: Known, is_meet: bool) -> Set {
        let key = (a.set, b.set);
        if let Some(&set) = if is_meet { self.meets.get(&key) } else { self.joins.get(&key) } {
            return set;
        }
        let range = if is_meet { self[a].intersection(&self[b]) } else { self[a].union(&self[b]) };
        let set = self.intern(range).set;
        if is_meet { &mut self.meets } else { &mut self.joins }.insert(key, set);
        set
    }

    fn answer(&mut self, question: Question, work: impl FnOnce(&Self) -> Range) -> Known {
        if let Some(&known) = self.answers.get(&question) {
            return known;
        }
        let known = self.intern(work(self));
        self.answers.insert(question, known);
        known
    }

    /// As [`Rules::fold`].
    pub fn fold(&mut self, rules: &Rules, operation: Operation, inputs: &Inputs) -> Known {
        if operation.operator == Operator::Unary(primrose_ir::UnaryOp::Copy) && !operation.ty.is_float() {
            return inputs[0];
        }
        let question = Question::new(operation.code(), rules, 0, inputs, Known::default());
        let fold = |pool: &Self| rules.fold(operation, &pool.operands(inputs, operation.arity()));
        self.answer(question, fold).assuming(assumed_by(inputs))
    }

    /// As [`Rules::solve`].
    pub fn solve(
        &mut self,
        rules: &Rules,
        operation: Operation,
        result: Known,
        inputs: &Inputs,
        which: usize,
    ) -> Known {
        let mut inputs = *inputs;
        // A comparison solves for one operand from the other alone.
        if matches!(operation.operator, Operator::Compare(_)) {
            inputs[which] = self.full(operation.from);
        }
        let question = Question::new(operation.code(), rules, which + 1, &inputs, result);
        let solve = |pool: &Self| {
            rules.solve(operation, &pool[result], &pool.operands(&inputs, operation.arity()), which)
        };
        self.answer(question, solve).assuming(result.assumes | assumed_by(&inputs))
    }

    /// As [`Rules::fold_related`].
    pub fn fold_related(
        &mut self,
        rules: &Rules,
        operation: Operation,
        inputs: &Inputs,
        relation: Relation,
    ) -> Option<Known> {
        let related = rules.fold_related(operation, &self.operands(inputs, 2), relation)?;
        Some(self.intern(related).assuming(assumed_by(inputs)))
    }

    /// As [`Rules::step`].
    pub fn step(
        &mut self,
        rules: &Rules,
        operation: Operation,
        inputs: &Inputs,
        which: usize,
    ) -> Option<Step> {
        let question = Question::new(operation.code(), rules, which, inputs, Known::default());
        let step = self.steps.get(&question).copied().unwrap_or_else(|| {
            let step = rules.step(operation, &self.operands(inputs, operation.arity()), which);
            *self.steps.entry(question).or_insert(step)
        })?;
        Some(Step { assumes: step.assumes | assumed_by(inputs), ..step })
    }

    /// What `work` makes of a call's result (`which` is 0) or argument, from the ranges of all of them.
    pub fn through_call(
        &mut self,
        rules: &Rules,
        (callee, which): (Func, usize),
        result: Known,
        inputs: &Inputs,
        work: impl FnOnce(&[&Range]) -> Range,
    ) -> Known {
        let question =
            Question::new(Operation::CODES + u64::from(callee.as_u32()), rules, which, inputs, result);
        let all = [result, inputs[0], inputs[1], inputs[2]];
        self.answer(question, |pool| work(&all.map(|known| &pool[known])))
            .assuming(result.assumes | assumed_by(inputs))
    }

    /// What a load of type `ty` gives, if it is from a constant table and any index is in `index`.
    pub fn table_entry<K: Copy + Eq>(
        &mut self,
        (module, rules): (&Module, &Rules),
        at: Location<K>,
        index: Known,
        ty: Type,
    ) -> Option<Known> {
        let (contents, at) = (table::containing(module, &at)?, at.map(|_| ()));
        let (positions, needs) = self.reaches.get(&(at, index.set)).copied().unwrap_or_else(|| {
            let reach = table::reach(contents, &at, self[index].as_int());
            let reach = reach.map(|(positions, needs)| (self.intern(positions), needs));
            *self.reaches.entry((at, index.set)).or_insert(reach)
        })?;
        let (key, ty) = ((at, positions.set, ty), ty.as_int().filter(|_| rules.allowed.contains(needs))?);
        let entries = self.entries.get(&key).copied().unwrap_or_else(|| {
            let entries =
                self[positions].as_int().and_then(|positions| table::entries(contents, &at, positions, ty));
            let entries = entries.map(|entries| self.intern(entries));
            *self.entries.entry(key).or_insert(entries)
        })?;
        Some(entries.assuming(needs | index.assumes))
    }

    pub fn is_float(&self, known: Known) -> bool {
        matches!(self[known].values(), Values::Float(_))
    }
}

/// The pools that no query is using. Each thread that works on a module ends up with one.
#[derive(Default)]
pub(crate) struct Shelf(
    #[expect(clippy::vec_box, reason = "a pool changes hands for every function")] Mutex<Vec<Box<Pool>>>,
);

/// A pool that goes back to its shelf.
pub(crate) struct Loan<'s> {
    shelf: &'s Shelf,
    pool: Option<Box<Pool>>,
}

impl Shelf {
    pub fn borrow(&self) -> Loan<'_> {
        let spare = self.0.lock().ok().and_then(|mut pools| pools.pop());
        Loan { shelf: self, pool: Some(spare.unwrap_or_else(|| Box::new(Pool::new()))) }
    }
}

impl Loan<'_> {
    /// Moves the pool to a new loan. This one is unusable until it is given the pool back.
    pub fn pass_on(&mut self) -> Self {
        Self { shelf: self.shelf, pool: self.pool.take() }
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let is_small = |pool: &Pool| pool.sets.len() + pool.answers.len() + pool.meets.len() < MAX_KEPT;
        if let Some(pool) = self.pool.take().filter(|pool| is_small(pool))
            && let Ok(mut pools) = self.shelf.0.lock()
        {
            pools.push(pool);
        }
    }
}

impl Deref for Loan<'_> {
    type Target = Pool;

    fn deref(&self) -> &Pool {
        self.pool.as_ref().expect("the pool has been passed on")
    }
}

impl DerefMut for Loan<'_> {
    fn deref_mut(&mut self) -> &mut Pool {
        self.pool.as_mut().expect("the pool has been passed on")
    }
}
