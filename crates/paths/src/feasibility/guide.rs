//! Follows a walk from a function's entry: vetoes contradictory steps, and says what the walk needs.

use primrose_ir::{Spelling, Type, Value};
use primrose_ranges::{Assumptions, FloatRange, Int, IntRange, Range, Relation, Solver, Witness, World};
use rustc_hash::FxHashMap;

use super::Prover;
use super::checker::Checker;
use crate::Vertex;

/// A route that needs undefined behaviour is no test to suggest.
const DEFINED: World = World::assuming(Assumptions::all());
const TYPICAL: World = World { is_typical: true, ..DEFINED };
/// What it counts for that a walk needs pointers to alias, or that the solver cannot follow it.
const GRAVE_DOUBT: usize = 4;
/// The bit-precise solver's work in steering a function's walks: what a report's functions
/// share, and what each gets however many they are.
const SHARED_WORK: u64 = 16_000_000;
const LEAST_WORK: u64 = 12_000;
/// The same for checking, where that is rationed.
const SHARED_CHECKING: u64 = 400_000_000;
const LEAST_CHECKING: u64 = 60_000;

/// The provers' view of a growing walk. Without a prover it allows anything.
pub struct Guide<'g, 'p> {
    prover: Option<&'g mut Prover<'p>>,
    /// The steps since the walk left what the IR can follow.
    unseen: usize,
    /// The bit-precise solver that steers, if it is used, and the runs that it considers.
    bits: Option<Solver<'p>>,
    world: World,
    /// Its share of the work, and what it may yet do in steering.
    share: u64,
    budget: u64,
    checker: Option<Checker<'p>>,
    /// Values for the arguments of each walk that has passed, if they decide it.
    arguments: FxHashMap<Vec<Vertex>, Vec<(Value, u64)>>,
}

/// What a walk needs, in the source's terms.
#[derive(Debug, Default)]
pub struct Conditions {
    /// For each step, the test that holds, if it leaves a branch.
    pub steps: Vec<Option<String>>,
    /// What the arguments must be on entry. This is necessary, and need not be enough.
    pub arguments: Vec<String>,
}

impl<'g, 'p> Guide<'g, 'p> {
    /// One that goes by intervals alone.
    pub fn new(prover: Option<&'g mut Prover<'p>>) -> Self {
        let arguments = FxHashMap::default();
        Self { prover, unseen: 0, bits: None, world: TYPICAL, share: 0, budget: 0, checker: None, arguments }
    }

    /// Adds the bit-precise solver. It steers with the share of work that one of so many functions gets, and checks
    /// every walk.
    pub fn with_solver(self, functions: usize) -> Self {
        self.with_allowance(functions, u64::MAX)
    }

    /// As [`Self::with_solver`], but checking is shared too, and what it does not reach is withheld.
    pub fn with_rationed_solver(self, functions: usize) -> Self {
        self.with_allowance(functions, LEAST_CHECKING.max(SHARED_CHECKING / functions.max(1) as u64))
    }

    fn with_allowance(mut self, functions: usize, allowance: u64) -> Self {
        self.share = LEAST_WORK.max(SHARED_WORK / functions.max(1) as u64);
        let solver = || self.prover.as_ref().and_then(|prover| prover.unit.solver(prover.func));
        self.bits = solver().map(|solver| solver.limited_to(self.share));
        self.checker = solver().map(|solver| Checker::new(solver, allowance));
        self
    }

    /// Whether some walk or path was turned down only because it could not be checked.
    pub fn has_withheld(&self) -> bool {
        self.checker.as_ref().is_some_and(|checker| checker.has_withheld)
    }

    /// Whether no further one can pass, so that a search for more may as well end.
    pub(crate) fn is_spent(&self) -> bool {
        self.has_withheld() && self.checker.as_ref().is_some_and(Checker::is_spent)
    }

    /// Has the bit-precise solver veto steps too, until it has done its share of work.
    pub(crate) fn steer(&mut self) {
        self.budget = self.share;
    }

    /// Lets walks need pointers that alias, or callees that write far afield. False if they already may.
    pub(crate) fn widen(&mut self) -> bool {
        std::mem::replace(&mut self.world, DEFINED) != DEFINED && self.bits.is_some() && self.budget > 0
    }

    pub(crate) fn start(&mut self, entry: Vertex) {
        if let Some(prover) = &mut self.prover {
            prover.start(entry);
            let block = prover.first_block(entry).unwrap_or(prover.spelling.function.entry());
            if self.budget > 0
                && let Some(bits) = &mut self.bits
            {
                bits.start(block, self.world);
            }
        }
        self.unseen = 0;
    }

    /// Takes a step, unless it is contradictory.
    pub(crate) fn advance(&mut self, next: Vertex) -> bool {
        let prover = self.prover.as_mut().filter(|_| self.unseen == 0);
        let Some((route, prover)) = prover.and_then(|prover| Some((prover.route(next)?, prover))) else {
            self.unseen += 1;
            return true;
        };
        let depth = prover.solver.edges().len();
        let mut is_possible = prover.extend(&route, next).is_none();
        if is_possible
            && self.budget > 0
            && let Some(bits) = &mut self.bits
        {
            let before = bits.work();
            bits.truncate(depth);
            is_possible = route.iter().all(|&edge| bits.push(edge).is_ok());
            self.budget = self.budget.saturating_sub(bits.work() - before);
        }
        if !is_possible {
            prover.retreat();
        }
        is_possible
    }

    /// What it takes to follow a walk from the entry, or `None` if it does not pass the [`Checker`].
    pub(crate) fn witness(&mut self, walk: &[Vertex]) -> Option<Witness> {
        let doubtful = Witness { arguments: None, doubts: GRAVE_DOUBT, returns: true };
        let Some((prover, checker)) = self.prover.as_ref().zip(self.checker.as_mut()) else {
            // With no solver asked for, the best is assumed.
            return Some(Witness { doubts: if self.share == 0 { 0 } else { GRAVE_DOUBT }, ..doubtful });
        };
        let seen = 1 + walk.windows(2).take_while(|pair| prover.step(pair[0], pair[1]).is_some()).count();
        let Some((_, mut edges)) = prover.edges_of(&walk[..seen]) else { return Some(doubtful) };
        let is_whole = seen == walk.len();
        if is_whole && prover.graph.successors(walk[seen - 1]).is_empty() {
            edges.extend(prover.edges_within(walk[seen - 1]));
        }
        let witness = checker.pass(|bits| {
            is_whole.then(|| bits.witness(&edges, TYPICAL)).flatten().or_else(|| {
                let witness = bits.witness(&edges, DEFINED)?;
                Some(Witness { arguments: None, doubts: GRAVE_DOUBT + witness.doubts, ..witness })
            })
        })?;
        self.arguments.extend(witness.arguments.clone().map(|arguments| (walk.to_vec(), arguments)));
        Some(witness)
    }

    pub(crate) fn retreat(&mut self) {
        match &mut self.prover {
            Some(prover) if self.unseen == 0 => prover.retreat(),
            _ => self.unseen -= 1,
        }
    }

    /// The conditions of a walk from the entry, as far as the IR can follow it.
    pub fn conditions(&mut self, walk: &[Vertex]) -> Conditions {
        let Some((prover, (&entry, rest))) = self.prover.as_mut().zip(walk.split_first()) else {
            return Conditions::default();
        };
        let spelling = prover.spelling;
        prover.start(entry);
        let steps = walk.iter().zip(rest).map_while(|(&from, &next)| {
            prover.extend(&prover.route(next)?, next);
            Some(prover.test(from, next))
        });
        let steps = steps.collect();
        let needs = prover.solver.arguments();
        let is_named = |value: Value| spelling.function[value].name.is_some();
        let ranges = needs.ranges.iter().filter(|(value, _)| is_named(*value));
        let ranges = ranges.flat_map(|(value, range)| bounds(spelling, *value, range));
        let relations = needs.relations.iter().filter(|&&(left, _, right)| is_named(left) && is_named(right));
        let relations = relations.filter_map(|&(left, relation, right)| {
            Some(format!("{} {} {}", spelling.value(left), sign(relation)?, spelling.value(right)))
        });
        Conditions { steps, arguments: ranges.chain(relations).collect() }
    }

    /// Where the arguments decide a planned route, values that take it, such as `n = 3`.
    pub fn values(&self, walk: &[Vertex]) -> Option<Vec<String>> {
        let arguments = self.arguments.get(walk)?;
        let spelling = self.prover.as_ref()?.spelling;
        let function = spelling.function;
        // What it needs of pointers alone is among the conditions already.
        arguments.iter().find(|&&(param, _)| !function[param].ty.is_pointer())?;
        let spell = |(param, pattern): (Value, u64)| {
            let name = &function[function[param].name?];
            Some(match function[param].ty {
                Type::Ptr(_) => format!("{name} {} NULL", if pattern == 0 { "=" } else { "!=" }),
                Type::Bool => format!("{name} = {}", pattern != 0),
                ty => format!("{name} = {}", spelling.number(param, ty.as_int()?.decimal(pattern.into()))),
            })
        };
        arguments.iter().copied().map(spell).collect()
    }

    /// Whether a path passes the [`Checker`], or is one that it cannot follow.
    pub(super) fn passes(&mut self, path: &[Vertex]) -> bool {
        let Some(prover) = &self.prover else { return true };
        prover.edges_of(path).zip(self.checker.as_mut()).is_none_or(|((start, edges), checker)| {
            checker.pass(|bits| (!bits.refutes(start, &edges, DEFINED)).then_some(())).is_some()
        })
    }
}

/// Nothing where a NaN would do as well as the comparison.
fn sign(relation: Relation) -> Option<&'static str> {
    let signs = [
        (Relation::LESS, "<"),
        (Relation::AT_MOST, "<="),
        (Relation::EQUAL, "=="),
        (Relation::AT_LEAST, ">="),
        (Relation::GREATER, ">"),
        (Relation::LESS | Relation::GREATER, "!="),
        (!Relation::EQUAL, "!="),
    ];
    signs.into_iter().find(|&(outcomes, _)| outcomes == relation).map(|(_, sign)| sign)
}

/// C conditions that all hold when `param` is in `range`.
fn bounds(spelling: Spelling, param: Value, range: &Range) -> Vec<String> {
    let (name, ty) = (&spelling.value(param), spelling.function[param].ty);
    match (range.as_int(), range.as_float()) {
        (Some(int), _) if ty.is_pointer() && !int.contains(0) => vec![format!("{name} != NULL")],
        (Some(int), _) if ty.is_pointer() => {
            Vec::from_iter(int.as_constant().map(|_| format!("{name} == NULL")))
        }
        (Some(int), _) if ty == Type::Bool => {
            vec![format!("{}{name}", if int.contains(0) { "!" } else { "" })]
        }
        (Some(int), _) => integer_bounds(name, int, |number| spelling.number(param, number.to_string())),
        (_, Some(float)) => Vec::from_iter(float_bounds(name, float)),
        _ => Vec::new(),
    }
}

fn integer_bounds(name: &str, range: &IntRange, spell: impl Fn(Int) -> String) -> Vec<String> {
    if let Some(only) = range.as_constant() {
        return vec![format!("{name} == {}", spell(only))];
    }
    let Some(((low, high), (least, most))) = range.bounds().zip(IntRange::full(range.ty()).bounds()) else {
        return Vec::new();
    };
    let mut conditions = Vec::new();
    conditions.extend((low != least).then(|| format!("{name} >= {low}")));
    conditions.extend((high != most).then(|| format!("{name} <= {high}")));
    let gaps = IntRange::outside(range.ty(), range.intervals());
    conditions.extend(gaps.intervals().filter(|&(from, to)| from != least && to != most).map(
        |(from, to)| {
            if from == to {
                format!("{name} != {}", spell(from))
            } else {
                format!("{name} < {from} || {name} > {to}")
            }
        },
    ));
    let (known, implied) =
        (range.known_bits(), IntRange::from_intervals(range.ty(), range.intervals()).known_bits());
    let mask = (known.zeros | known.ones) & !(implied.zeros | implied.ones);
    conditions.extend((mask != 0).then(|| format!("({name} & {mask:#x}) == {:#x}", known.ones & mask)));
    conditions
}

fn float_bounds(name: &str, range: FloatRange) -> Option<String> {
    let numbers = match range.bounds() {
        None => return Some(format!("isnan({name})")),
        Some((f64::NEG_INFINITY, f64::INFINITY)) => {
            return (!range.may_be_nan()).then(|| format!("!isnan({name})"));
        }
        Some((low, high)) if low == high => format!("{name} == {high:?}"),
        Some((low, f64::INFINITY)) => format!("{name} >= {low:?}"),
        Some((f64::NEG_INFINITY, high)) => format!("{name} <= {high:?}"),
        Some((low, high)) => format!("{name} >= {low:?} && {name} <= {high:?}"),
    };
    Some(if range.may_be_nan() { format!("{numbers} || isnan({name})") } else { numbers })
}
