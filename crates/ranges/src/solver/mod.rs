//! A bit-precise solver for paths: slower than [`Paths`](crate::Paths), and stronger.
//!
//! A path is executed symbolically ([`execute`], [`operators`], [`memory`]) over bit-vector [`terms`]. Small callees
//! and all the ways from the entry to its start are executed too ([`regions`]). Its [`constraints`] keep a [`model`],
//! and what local search cannot settle goes to a SAT solver ([`blast`]). Whatever is not followed, such as a float, is
//! a free variable, so a contradiction is a proof, and a model is only a hint unless the arguments decide it.

mod blast;
mod constraints;
mod execute;
mod memory;
mod model;
mod operators;
mod regions;
mod terms;

use indexmap::IndexSet;
use primrose_ir::{Block, Edge, Func, Function, Op, Terminator, Value};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use self::constraints::Constraints;
use self::memory::{Cell, Memory, Reach, State};
pub(crate) use self::regions::Shape;
use self::terms::{Binary, Leaf, Node, Term, Terms};
use crate::{Assumptions, Oracles, Query, Unit};

/// The most work that goes into settling the conditions of one path.
const MAX_PATH_WORK: u64 = 2_000_000;
/// The most instructions that one call brings in, with its own calls.
const MAX_INLINED: usize = 400;
/// A solver with little work for each path brings in fewer.
const WORK_PER_INLINED: u64 = 200;

/// The runs that a [`Solver`] considers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct World {
    /// The undefined behaviour that they do not have.
    pub assume: Assumptions,
    /// Only those that a test is likely to make: different pointers point to different objects, the linker replaces
    /// no function, and a callee writes only by way of its arguments and of globals. A contradiction is then no proof.
    pub is_typical: bool,
}

impl World {
    /// Every run that has none of this undefined behaviour.
    pub const fn assuming(assume: Assumptions) -> Self {
        Self { assume, is_typical: false }
    }
}

/// A fact of a function that a contradiction may rest on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Premise {
    /// What the end of a block tests.
    Test(Block),
    /// The same, on the way from the entry to the path's start.
    EarlierTest(Block),
    /// What an assignment, a store or a call does.
    Statement(Value),
    /// The value that a callee's `return` gives.
    Result(Value),
    /// That an instruction has no undefined behaviour.
    Defined(Value),
    /// The engine's range for a value.
    Range(Value),
}

/// A premise, with the callee that it is in, if any.
type Placed = (Option<Func>, Premise);

/// What it takes to make a run follow a path from the entry.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Witness {
    /// If the arguments alone decide the path, bit patterns that take it. Any value does for a parameter that is left
    /// out, and any pointer but null for one that is not zero.
    pub arguments: Option<Vec<(Value, u64)>>,
    /// How many of its tests depend on more than the arguments and the memory on entry.
    pub doubts: usize,
    /// False if it ends in a call such as `abort()`.
    pub returns: bool,
}

/// One call of a function.
struct Frame<'u> {
    func: Func,
    function: &'u Function,
    shape: &'u Shape,
    /// Tells its locals from those of other calls.
    id: Term,
    depth: u32,
    values: Vec<Option<Term>>,
}

/// A state to go back to.
#[derive(Clone, Copy)]
struct Mark {
    values: usize,
    unknowns: usize,
    constraints: usize,
    memory: Memory,
}

/// The state on entry to one block of the path, and at its end, which all normal ways out of it share.
struct Stage {
    block: Block,
    entered: Mark,
    executed: Option<Mark>,
}

type Read = (Memory, (Cell, Option<u32>), u8, World);

/// A path through one function, grown and shrunk an edge at a time.
pub struct Solver<'u> {
    unit: &'u Unit<'u>,
    query: Query<'u>,
    oracles: Oracles,
    world: World,
    terms: Terms,
    constraints: Constraints,
    states: IndexSet<State, FxBuildHasher>,
    joined_reads: FxHashMap<Read, (Term, Assumptions)>,
    stages: Vec<Stage>,

    frame: Frame<'u>,
    memory: Memory,
    /// The condition under which the present block runs.
    reached: Term,
    /// The number of the present instruction, and how many unknowns each has made.
    site: u32,
    unknowns: FxHashMap<(Func, u32), u32>,
    /// How many more instructions the present call may bring in.
    room: usize,
    most_inlined: usize,

    trail: Vec<(Value, Option<Term>)>,
    unknown_trail: Vec<(Func, u32)>,
    /// The assumptions that the path has drawn on, and perhaps more.
    assumed: Assumptions,
    /// While a contradiction is cut down: the premises that have been met, and then the only ones that count.
    met: Option<IndexSet<Placed, FxBuildHasher>>,
    kept: Option<FxHashSet<Placed>>,
    work: u64,
}

impl Unit<'_> {
    /// A solver for the paths of one function, unless the engine is off or the function calls `setjmp`.
    pub fn solver(&self, func: Func) -> Option<Solver<'_>> {
        let (query, function, shape) = (self.query(func), &self.module[func], self.shape(func));
        let values = vec![None; function.values.len()];
        (self.options.active().contains(Oracles::EDGES) && !shape.returns_twice).then(|| Solver {
            unit: self,
            query,
            oracles: self.options.active(),
            world: World::assuming(Assumptions::empty()),
            terms: Terms::new(),
            constraints: Constraints::new(MAX_PATH_WORK),
            states: [State::OnEntry].into_iter().collect(),
            joined_reads: FxHashMap::default(),
            stages: Vec::new(),
            frame: Frame { func, function, shape, id: Term::FALSE, depth: 0, values },
            memory: Memory::ON_ENTRY,
            reached: Term::TRUE,
            site: 0,
            unknowns: FxHashMap::default(),
            room: 0,
            most_inlined: MAX_INLINED,
            trail: Vec::new(),
            unknown_trail: Vec::new(),
            assumed: Assumptions::empty(),
            met: None,
            kept: None,
            work: 0,
        })
    }
}

impl Solver<'_> {
    /// Has a new solver give up sooner on a path's conditions and on callees, and so find fewer contradictions.
    pub fn limited_to(self, work: u64) -> Self {
        let most_inlined = MAX_INLINED.min((work / WORK_PER_INLINED) as usize);
        Self { constraints: Constraints::new(work.min(MAX_PATH_WORK)), most_inlined, ..self }
    }

    /// Has it give up on the conditions of later paths after this much work. It follows as many callees as before.
    pub fn ration(&mut self, work: u64) {
        self.constraints.limit = self.constraints.limit.min(work);
    }

    /// Whether it gave up on a condition of the present path for want of a full ration. If it did not, and found no
    /// contradiction, then more work would find none.
    pub fn was_cut_short(&self) -> bool {
        self.constraints.limit < MAX_PATH_WORK && self.constraints.has_dropped()
    }

    /// A count of all that it has done, which is the same on every machine.
    pub fn work(&self) -> u64 {
        self.work + self.constraints.work()
    }

    /// Begins a new path at `block`, which a run may have come to by any way from the entry.
    pub fn start(&mut self, block: Block, world: World) {
        self.undo(Mark { values: 0, unknowns: 0, constraints: 0, memory: Memory::ON_ENTRY });
        self.stages.clear();
        self.world = World { assume: world.assume & self.unit.options.assume, ..world };
        (self.assumed, self.site) = (Assumptions::empty(), u32::MAX);
        let function = self.frame.function;
        for (position, &param) in (0..).zip(&function.params) {
            let width = execute::width(function[param].ty);
            let argument = width.map(|width| self.terms.variable(Leaf::Argument(position), width));
            self.bind(param, argument);
        }
        self.approach(block);
        self.stages.push(Stage { block, entered: self.mark(), executed: None });
    }

    /// Runs the last block and leaves it by `edge`. If the path is then contradictory, gives the position of the
    /// first edge whose test plays a part. Earlier statements may too.
    ///
    /// If the edge leaves some other block, the path goes there first by any way, of which nothing is known.
    pub fn push(&mut self, edge: Edge) -> Result<(), usize> {
        let (data, step) = (&self.frame.function[edge], self.stages.len() - 1);
        let is_usual = data.kind.is_normal() && data.from == self.stages[step].block;
        if let Some(executed) = self.stages[step].executed.take().filter(|_| is_usual) {
            self.undo(executed);
        } else {
            self.undo(self.stages[step].entered);
            if data.from != self.stages[step].block {
                self.leap();
            }
            self.run(data.from, data.kind.is_normal());
        }
        self.stages[step].executed = is_usual.then(|| self.mark());
        let tested = data.kind.is_normal().then(|| self.tested(data.from)).flatten();
        let condition = self.condition(edge, tested);
        self.constraints.add(condition, step, true);
        let arrival = self.arrival(edge, Term::TRUE);
        self.enter(data.to, vec![arrival]);
        self.stages.push(Stage { block: data.to, entered: self.mark(), executed: None });
        self.constraints.check(&self.terms)
    }

    /// Keeps only the first `length` edges.
    pub fn truncate(&mut self, length: usize) {
        self.stages.truncate(length + 1);
    }

    /// How many edges the path has.
    pub fn length(&self) -> usize {
        self.stages.len() - 1
    }

    /// Follows a whole path, and tells whether it is contradictory.
    pub fn refutes(&mut self, start: Block, edges: &[Edge], world: World) -> bool {
        self.start(start, world);
        edges.iter().any(|&edge| self.push(edge).is_err())
    }

    /// If a path is contradictory, a least set of assumptions under which it is.
    pub fn prove(&mut self, start: Block, edges: &[Edge]) -> Option<Assumptions> {
        self.refutes(start, edges, World::assuming(Assumptions::all())).then_some(())?;
        let mut needed = self.world.assume;
        let drawn_on = self.assumed;
        for fewer in [Assumptions::empty(), drawn_on & Assumptions::RACE] {
            if self.refutes(start, edges, World::assuming(fewer)) {
                return Some(fewer);
            }
        }
        for spare in [!drawn_on].into_iter().chain(drawn_on.iter()) {
            if self.refutes(start, edges, World::assuming(needed - spare)) {
                needed -= spare;
            }
        }
        Some(needed)
    }

    /// The premises that a contradiction cannot do without, in the order that a run meets them, each with the callee
    /// that it is in. This follows the path many times, so it is for the proofs that are shown.
    pub fn premises(&mut self, start: Block, edges: &[Edge], assume: Assumptions) -> Option<Vec<Placed>> {
        self.met = Some(IndexSet::default());
        let is_refuted = self.refutes(start, edges, World::assuming(assume));
        let mut needed: Vec<_> = self.met.take().filter(|_| is_refuted)?.into_iter().collect();
        let mut pending = vec![needed.clone()];
        while let Some(mut group) = pending.pop() {
            let mut fewer: FxHashSet<_> = needed.iter().copied().collect();
            group.iter().for_each(|premise| _ = fewer.remove(premise));
            self.kept = Some(fewer);
            let can_do_without = self.refutes(start, edges, World::assuming(assume));
            if let Some(fewer) = self.kept.take().filter(|_| can_do_without) {
                needed.retain(|premise| fewer.contains(premise));
            } else if group.len() > 1 {
                let later = group.split_off(group.len() / 2);
                pending.extend([later, group]);
            }
        }
        Some(needed)
    }

    /// What it takes to follow a path from the entry, and then run its last block but for a final call. `None` if
    /// that is contradictory.
    pub fn witness(&mut self, edges: &[Edge], world: World) -> Option<Witness> {
        let function = self.frame.function;
        (!self.refutes(function.entry(), edges, world)).then_some(())?;
        let last = self.stages[self.length()].block;
        let is_call = |&inst: &Value| matches!(function[inst].op, Op::Call { .. });
        self.run(last, !function[last].insts.last().is_some_and(is_call));
        self.constraints.check(&self.terms).ok()?;
        let is_solved = self.constraints.is_solved();
        let tests = self.constraints.list.iter().filter(|constraint| constraint.is_test);
        let doubts = tests.filter(|test| !self.terms[test.condition].is_input).count();
        Some(Witness {
            arguments: self.deciding_arguments().filter(|_| is_solved),
            doubts: doubts + usize::from(!is_solved),
            returns: function[last].terminator != Terminator::Unreachable,
        })
    }

    fn deciding_arguments(&mut self) -> Option<Vec<(Value, u64)>> {
        let function = self.frame.function;
        let param = |term| match self.terms.leaf(term) {
            Some(&Leaf::Argument(position)) => Some(function.params[position as usize]),
            _ => None,
        };
        let is_pointer = |term| param(term).is_some_and(|param| function[param].ty.is_pointer());
        let tests = self.constraints.list.iter().filter(|constraint| constraint.is_test);
        let (mut pending, mut seen): (Vec<_>, FxHashSet<_>) =
            tests.map(|test| (test.condition, test.condition)).unzip();
        while let Some(term) = pending.pop() {
            match self.terms[term].node {
                Node::Binary(Binary::Equal, a, b)
                    if is_pointer(a) && self.terms.as_constant(b) == Some(0) => {}
                Node::Variable(_) if param(term).is_none() || is_pointer(term) => return None,
                node => pending.extend(node.operands().filter(|&operand| seen.insert(operand))),
            }
        }
        let used: std::collections::BTreeMap<_, _> = self
            .constraints
            .variables(&self.terms)
            .into_iter()
            .filter_map(|term| Some((param(term)?, term)))
            .collect();
        Some(
            used.into_iter()
                .map(|(param, term)| (param, self.constraints.model.value(&self.terms, term)))
                .collect(),
        )
    }

    /// Whether a premise counts.
    fn heeds(&mut self, premise: Premise) -> bool {
        let premise = match (self.frame.depth, premise) {
            (0, Premise::Test(block)) if self.stages.is_empty() => (None, Premise::EarlierTest(block)),
            (depth, _) => ((depth > 0).then_some(self.frame.func), premise),
        };
        self.met.iter_mut().for_each(|met| _ = met.insert(premise));
        self.kept.as_ref().is_none_or(|kept| kept.contains(&premise))
    }

    /// Forgets every value, and all of memory.
    fn leap(&mut self) {
        self.work += self.frame.values.len() as u64 / 16;
        for value in self.frame.function.values.keys() {
            if self.frame.values[value.as_u32() as usize].is_some() {
                self.bind(value, None);
            }
        }
        self.clobber(Reach::Everything);
    }

    fn mark(&self) -> Mark {
        let (values, unknowns) = (self.trail.len(), self.unknown_trail.len());
        Mark { values, unknowns, constraints: self.constraints.list.len(), memory: self.memory }
    }

    fn undo(&mut self, mark: Mark) {
        for (value, old) in self.trail.drain(mark.values..).rev() {
            self.frame.values[value.as_u32() as usize] = old;
        }
        for site in self.unknown_trail.drain(mark.unknowns..) {
            self.unknowns.entry(site).and_modify(|count| *count -= 1);
        }
        self.constraints.truncate(mark.constraints);
        (self.memory, self.reached) = (mark.memory, Term::TRUE);
    }
}
