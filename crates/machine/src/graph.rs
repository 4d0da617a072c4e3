//! A function's blocks and loops. The loops are those of the depth-first tree, so an irreducible one counts too.

use std::ops::Range;

use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap, entity_impl};
use primrose_ir::graph::{Digraph, Loops, Visit, depth_first};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::function::Function;
use crate::instruction::{Flow, Instruction, Position};

/// Blocks are numbered in reverse postorder, so only an edge that closes a loop goes to a number that is not higher.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "b");

/// The code that can run without an exception.
pub struct Graph<'a> {
    pub function: &'a Function<'a>,
    positions: PrimaryMap<Block, Range<usize>>,
    /// It has each edge once.
    pub edges: Digraph<Block>,
    pub loops: Loops<Block>,
}

/// A block before it is known to be reachable, numbered by its position.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Run(u32);
entity_impl!(Run);

type Successors = SmallVec<[Run; 2]>;

impl<'a> Graph<'a> {
    pub fn new(function: &'a Function<'a>) -> Self {
        Self::from(function, function.entry())
    }

    /// What can run from the block at an address on.
    pub fn from(function: &'a Function<'a>, address: u64) -> Self {
        Self::build(function, address, |_, _| true)
    }

    /// The same code if it never took these edges. Its blocks are numbered afresh.
    pub fn without(&self, edges: &[(Block, Block)]) -> Self {
        let start = |block: Block| self.positions[block].start;
        let cut: FxHashSet<_> = edges.iter().map(|&(from, to)| (start(from), start(to))).collect();
        Self::build(self.function, self.instructions(Block(0))[0].address, |from, to| {
            !cut.contains(&(from, to))
        })
    }

    /// `is_taken` gets the positions at which two runs start.
    fn build(function: &'a Function<'a>, address: u64, is_taken: impl Fn(usize, usize) -> bool) -> Self {
        let (runs, mut successors) = runs(function);
        for (from, next) in successors.iter_mut() {
            next.retain(|to| is_taken(runs[from].start, runs[*to].start));
        }
        let entry = runs.keys().find(|&run| function.instructions()[runs[run].start].address == address);
        let entry = entry.unwrap_or(Run(0));
        let (mut preorder, mut order, mut entered) = (vec![0; runs.len()], Vec::new(), 0);
        let next = |run: Run| successors[run].iter().copied();
        depth_first(entry, &mut vec![false; runs.len()], next, |visit| match visit {
            Visit::Enter { vertex, .. } => (preorder[vertex.index()], entered) = (entered, entered + 1),
            Visit::Leave(run) => order.push(run),
        });
        order.reverse();
        let mut block_of = vec![Block(0); runs.len()];
        order.iter().zip(0..).for_each(|(run, number)| block_of[run.index()] = Block(number));
        let edges = order.iter().flat_map(|&from| next(from).map(move |to| (from, to)));
        let edges = edges.map(|(from, to)| (block_of[from.index()], block_of[to.index()]));
        let edges = Digraph::in_order(order.len(), edges);
        // An ancestor comes first both in reverse postorder and in preorder.
        let entered = |block: Block| preorder[order[block.index()].index()];
        let loops = Loops::of_tree(&edges, edges.vertices().rev(), |a, b| a <= b && entered(a) <= entered(b));
        Self { function, positions: order.iter().map(|&run| runs[run].clone()).collect(), edges, loops }
    }

    /// The blocks in reverse postorder, the entry first.
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Block> + Clone + use<> {
        self.edges.vertices()
    }

    pub fn instructions(&self, block: Block) -> &'a [Instruction<'a>] {
        &self.function.instructions()[self.positions[block].clone()]
    }

    /// Whether the compiler set the block aside as unlikely, or the block ends the program or throws.
    pub fn is_cold(&self, block: Block) -> bool {
        self.function.is_cold(Position::new(self.positions[block].start))
            || self.instructions(block).last().is_some_and(|last| last.flow == Flow::Trap || !last.returns)
    }
}

/// Cuts the code into straight runs, and gives each run's successors.
fn runs(function: &Function) -> (PrimaryMap<Run, Range<usize>>, PrimaryMap<Run, Successors>) {
    let goes_straight = |instruction: &Instruction| {
        matches!(instruction.flow, Flow::Next | Flow::Call) && instruction.returns
    };
    let mut leaders = EntitySet::new();
    leaders.insert(Position::ENTRY);
    for (position, instruction) in function.instructions.iter() {
        if !goes_straight(instruction) {
            leaders.extend(function.successors(position).chain([position.next()]));
        }
    }
    let mut runs: Vec<Range<usize>> = Vec::new();
    let mut run_of = SecondaryMap::<Position, usize>::new();
    for position in function.instructions.keys() {
        match runs.last_mut() {
            Some(run) if !leaders.contains(position) => run.end += 1,
            _ => runs.push(position.index()..position.index() + 1),
        }
        run_of[position] = runs.len() - 1;
    }
    let successors = runs.iter().map(|run| {
        let last = Position::new(run.end - 1);
        let is_call = function.instructions[last].flow == Flow::Call;
        let normal = function.successors(last).filter(|&next| !is_call || next == last.next());
        let mut successors: SmallVec<_> = normal.map(|next| Run::new(run_of[next])).collect();
        successors.sort_unstable();
        successors.dedup();
        successors
    });
    let successors = successors.collect();
    (runs.into(), successors)
}
