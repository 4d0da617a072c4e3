//! Whether two functions are the same code.
//!
//! Each pair is compared on the assumption that the functions which they call in the same places are alike. Those
//! pairs are then compared in turn, and the worst answer flows back to the callers. So recursion, mutual or not,
//! comes out alike unless something in it differs.

mod equivalent;
mod values;

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::function::{DecodeError, Function};
use crate::image::{Image, Place};
use crate::instruction::{Field, Flow, Instruction, Reference, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    /// Not shown to be the same.
    Different,
    /// Only registers, encoding, scheduling, block order, commuted operands or mirrored comparisons differ.
    Equivalent,
    /// The same instructions in the same order.
    Identical,
}

/// What is known of two functions besides their code. Machine code does not say which registers hold arguments and
/// results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Premise {
    /// Nothing, so every register that could be an argument or a result must agree.
    None,
    /// They were compiled from one source. A register that both have read since they wrote it held a temporary.
    OneSource,
}

/// The entries of two functions.
type Pair = (u64, u64, Premise);

/// Says whether two different callees may stand for each other if their code is alike, and on what premise.
type CalleeRule<'a> = dyn Fn(Place, Place) -> Option<Premise> + 'a;

/// Compares the functions of one image, decoding each only once.
pub struct Comparer<'a, 'data> {
    image: &'a Image<'data>,
    callee_rule: Box<CalleeRule<'a>>,
    functions: FxHashMap<u64, Result<Rc<Function<'data>>, DecodeError>>,
    settled: FxHashMap<Pair, Likeness>,
}

impl<'a, 'data> Comparer<'a, 'data> {
    pub fn new(image: &'a Image<'data>, callee_rule: impl Fn(Place, Place) -> Option<Premise> + 'a) -> Self {
        Self {
            image,
            callee_rule: Box::new(callee_rule),
            functions: FxHashMap::default(),
            settled: FxHashMap::default(),
        }
    }

    pub fn function(&mut self, entry: u64) -> Result<Rc<Function<'data>>, DecodeError> {
        self.functions
            .entry(entry)
            .or_insert_with(|| Function::decode(self.image, entry).map(Rc::new))
            .clone()
    }

    /// Frees the decoded functions, which take far more room than their code. The comparisons stay known.
    pub fn forget_code(&mut self) {
        self.functions.clear();
    }

    /// The function that does the work of the one at `entry`. A compiler that finds two functions alike leaves of one
    /// only a jump to the other.
    pub fn body(&mut self, entry: u64) -> Result<Rc<Function<'data>>, DecodeError> {
        let function = self.function(entry)?;
        if let [only] = function.instructions()
            && let (Flow::Jump, Some(Target::Place(Place::At(other)))) = (only.flow, only.destination())
            && let Ok(other) = self.function(other)
        {
            return Ok(other);
        }
        Ok(function)
    }

    /// Compares the functions at two addresses. One that cannot be decoded is different from every other.
    pub fn compare(&mut self, first: u64, second: u64, premise: Premise) -> Likeness {
        let root = (first, second, premise);
        let mut callers = FxHashMap::<Pair, Vec<Pair>>::default();
        let mut pending = vec![root];
        let mut lowered = Vec::new();
        while let Some(pair) = pending.pop() {
            if !self.settled.contains_key(&pair) {
                let (likeness, callees) =
                    self.compare_bodies(pair).unwrap_or((Likeness::Different, Vec::new()));
                self.settled.insert(pair, likeness);
                callees.iter().for_each(|&callee| callers.entry(callee).or_default().push(pair));
                pending.extend(callees);
            }
            lowered.push(pair);
        }
        while let Some(callee) = lowered.pop() {
            for &caller in callers.get(&callee).into_iter().flatten() {
                if self.settled[&callee] < self.settled[&caller] {
                    self.settled.insert(caller, self.settled[&callee]);
                    lowered.push(caller);
                }
            }
        }
        self.settled[&root]
    }

    /// How alike two bodies are, if the pairs of callees that are returned are as alike.
    fn compare_bodies(&mut self, (first, second, premise): Pair) -> Option<(Likeness, Vec<Pair>)> {
        if first == second {
            return Some((Likeness::Identical, Vec::new()));
        }
        let mut functions = [self.function(first).ok()?, self.function(second).ok()?];
        let bodies = [self.body(first).ok()?, self.body(second).ok()?];
        // If both only jump, their callees are compared as any others are.
        if (0..2).any(|side| Rc::ptr_eq(&functions[side], &bodies[side])) {
            functions = bodies;
        }
        let functions = functions.each_ref().map(|function| &**function);
        if let [Some(one), Some(other)] = functions.map(|function| function.personality)
            && one != other
        {
            return None;
        }
        let (likeness, callees) = match identical(functions) {
            Some(callees) => (Likeness::Identical, callees),
            None => (Likeness::Equivalent, equivalent::prove(self.image, functions, premise)?),
        };
        let pair = |(one, other)| {
            let premise = (self.callee_rule)(one, other)?;
            Some((self.image.address_of(one)?, self.image.address_of(other)?, premise))
        };
        Some((likeness, callees.into_iter().map(pair).collect::<Option<_>>()?))
    }
}

/// Pairs of different functions that are called in the same places.
type Callees = Vec<(Place, Place)>;

fn identical([first, second]: [&Function; 2]) -> Option<Callees> {
    let mut callees = Callees::new();
    let same_tables =
        first.tables.iter().map(|table| &table.entries).eq(second.tables.iter().map(|table| &table.entries));
    let same_handlers = (first.handlers.iter().map(|handler| (handler.landing_pad, &handler.actions)))
        .eq(second.handlers.iter().map(|handler| (handler.landing_pad, &handler.actions)));
    let same = same_tables
        && same_handlers
        && first.instructions().len() == second.instructions().len()
        && first.instructions().iter().zip(second.instructions()).all(|(one, other)| {
            (one.bytes, one.flow, one.unwind) == (other.bytes, other.flow, other.unwind)
                && same_references(one, other, &mut callees)
        });
    same.then_some(callees)
}

fn same_references(first: &Instruction, second: &Instruction, callees: &mut Callees) -> bool {
    first.references.len() == second.references.len()
        && first
            .references
            .iter()
            .zip(&second.references)
            .all(|(one, other)| same_reference(one, other, callees))
}

fn same_reference(first: &Reference, second: &Reference, callees: &mut Callees) -> bool {
    (first.field, first.form) == (second.field, second.form)
        && match (first.field, first.target, second.target) {
            (Field::Destination, Target::Place(one), Target::Place(other)) if one != other => {
                callees.push((one, other));
                true
            }
            (_, one, other) => one == other,
        }
}
