//! A function's blocks and loops.
//!
//! An edge to an ancestor in the depth-first tree closes a loop, whose body is every descendant of the header that
//! reaches that edge. Headers are taken deepest first and each finished loop is collapsed into its header, as in
//! Tarjan's "Testing flow graph reducibility". A second entry into a loop is left as a forward edge.

use std::ops::Range;

use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap, entity_impl};
use smallvec::SmallVec;

use crate::function::Function;
use crate::instruction::{Flow, Instruction, Position};

/// Blocks are numbered in reverse postorder, so only an edge that closes a loop goes to a number that is not higher.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "b");

/// An inner loop has a lower number than the loops around it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

struct BlockData {
    positions: Range<usize>,
    successors: SmallVec<[Block; 2]>,
    predecessors: SmallVec<[Block; 2]>,
    innermost: Option<Loop>,
}

struct LoopData {
    header: Block,
    parent: Option<Loop>,
    has_inner: bool,
}

/// The code that can run without an exception.
pub struct Graph<'a> {
    pub(crate) function: &'a Function<'a>,
    blocks: PrimaryMap<Block, BlockData>,
    loops: PrimaryMap<Loop, LoopData>,
}

impl<'a> Graph<'a> {
    pub fn new(function: &'a Function<'a>) -> Self {
        let (runs, successors) = runs(function);
        // Depth first, with each run's interval of preorder numbers.
        let mut entered = vec![None; runs.len()];
        let mut finished = Vec::new();
        let mut stack = vec![(0, 0)];
        let mut clock = 1;
        entered[0] = Some(0);
        while let Some((run, next)) = stack.last_mut() {
            match successors[*run].get(*next) {
                Some(&successor) => {
                    *next += 1;
                    if entered[successor].is_none() {
                        entered[successor] = Some(clock);
                        clock += 1;
                        stack.push((successor, 0));
                    }
                }
                None => {
                    finished.push((*run, entered[*run].unwrap_or_default()..clock));
                    stack.pop();
                }
            }
        }
        finished.reverse();
        let mut block_of = vec![Block(0); runs.len()];
        finished.iter().zip(0..).for_each(|((run, _), number)| block_of[*run] = Block(number));
        let blocks = finished.iter().map(|(run, _)| BlockData {
            positions: runs[*run].clone(),
            successors: successors[*run].iter().map(|&successor| block_of[successor]).collect(),
            predecessors: SmallVec::new(),
            innermost: None,
        });
        let mut graph = Self { function, blocks: blocks.collect(), loops: PrimaryMap::new() };
        for block in graph.blocks.keys() {
            for successor in graph.blocks[block].successors.clone() {
                graph.blocks[successor].predecessors.push(block);
            }
        }
        graph.find_loops(&finished.into_iter().map(|(_, descendants)| descendants).collect());
        graph
    }

    fn find_loops(&mut self, descendants: &PrimaryMap<Block, Range<u32>>) {
        let mut collapsed_into: PrimaryMap<Block, Block> = self.blocks.keys().collect();
        for header in self.blocks.keys().rev() {
            let is_descendant = |block: &Block| descendants[header].contains(&descendants[*block].start);
            let mut pending: Vec<_> =
                self.blocks[header].predecessors.iter().copied().filter(is_descendant).collect();
            if pending.is_empty() {
                continue;
            }
            let own = self.loops.push(LoopData { header, parent: None, has_inner: false });
            self.blocks[header].innermost = Some(own);
            while let Some(mut block) = pending.pop() {
                while collapsed_into[block] != block {
                    collapsed_into[block] = collapsed_into[collapsed_into[block]];
                    block = collapsed_into[block];
                }
                if block == header {
                    continue;
                }
                collapsed_into[block] = header;
                match self.blocks[block].innermost {
                    Some(inner) => (self.loops[inner].parent, self.loops[own].has_inner) = (Some(own), true),
                    None => self.blocks[block].innermost = Some(own),
                }
                pending.extend(self.blocks[block].predecessors.iter().copied().filter(is_descendant));
            }
        }
    }

    /// The blocks in reverse postorder, the entry first.
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Block> + use<> {
        self.blocks.keys()
    }

    pub fn instructions(&self, block: Block) -> &'a [Instruction<'a>] {
        &self.function.instructions()[self.blocks[block].positions.clone()]
    }

    /// Each successor once.
    pub fn successors(&self, block: Block) -> &[Block] {
        &self.blocks[block].successors
    }

    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.blocks[block].predecessors
    }

    /// Whether the compiler set the block aside as unlikely, or the block ends the program or throws.
    pub fn is_cold(&self, block: Block) -> bool {
        self.function.is_cold(Position::new(self.blocks[block].positions.start))
            || self.instructions(block).last().is_some_and(|last| last.flow == Flow::Trap || !last.returns)
    }

    /// The loops, inner ones first.
    pub fn loops(&self) -> impl DoubleEndedIterator<Item = Loop> + use<> {
        self.loops.keys()
    }

    /// The innermost loop around a block.
    pub fn loop_of(&self, block: Block) -> Option<Loop> {
        self.blocks[block].innermost
    }

    /// The loops around a block, from the inside out.
    pub fn loops_around(&self, block: Block) -> impl Iterator<Item = Loop> + '_ {
        std::iter::successors(self.loop_of(block), |&inner| self.parent(inner))
    }

    pub fn contains(&self, outer: Loop, block: Block) -> bool {
        self.loops_around(block).find(|&around| around >= outer) == Some(outer)
    }

    pub fn header(&self, own: Loop) -> Block {
        self.loops[own].header
    }

    pub fn parent(&self, own: Loop) -> Option<Loop> {
        self.loops[own].parent
    }

    pub fn is_innermost(&self, own: Loop) -> bool {
        !self.loops[own].has_inner
    }
}

/// Cuts the code into straight runs, and gives each run's successors.
fn runs(function: &Function) -> (Vec<Range<usize>>, Vec<SmallVec<[usize; 2]>>) {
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
        let mut successors: SmallVec<_> = normal.map(|next| run_of[next]).collect();
        successors.sort_unstable();
        successors.dedup();
        successors
    });
    let successors = successors.collect();
    (runs, successors)
}
