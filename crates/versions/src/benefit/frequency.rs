//! How often each block runs in one call.
//!
//! Two versions must be measured on the same work, although one handles an element in each iteration and the other
//! eight. So a loop that walks through memory is taken to cover a fixed number of bytes, whatever its stride. The
//! checks before a vector loop are taken to pass, and the loops after it to handle only the remainder.

use std::collections::VecDeque;

use cranelift_entity::SecondaryMap;
use primrose_ir::graph::Loop;
use primrose_machine::{Block, Class, Costs, Flow, Graph, Induction, Inductions, Work};

/// The most branches between a vector loop and the loop for its remainder.
const BRANCHES_BEFORE_REMAINDER: u32 = 3;

/// The most blocks that are searched for the vector loop that a check guards.
const BLOCKS_OF_CHECKS: u32 = 24;
/// A loop of a fixed length that covers no more bytes than this may be unrolled in another version.
const LONGEST_UNROLLED: u64 = 512;

/// How many iterations a loop has, each time that it is entered.
#[derive(Clone, Copy, Debug, Default)]
enum Length {
    Fixed(f64),
    /// It advances by `stride` bytes, and the code may bound its iterations.
    Walk {
        stride: f64,
        most: f64,
    },
    #[default]
    Unknown,
}

/// The best that only one side of a branch leads to.
#[derive(Clone, Copy)]
enum Prospect {
    Cold,
    /// It leaves a loop just before a vector loop, as a check for aliasing that fails may.
    Bypass,
    Plain,
    Loop,
    VectorLoop,
}

/// A loop's own blocks, without those of its inner loops.
#[derive(Clone, Copy, Default)]
struct Body {
    induction: Induction,
    /// The width of its widest vector operation.
    vector_bytes: u64,
    exits: u32,
    /// Some loop inside it is not short.
    is_outer: bool,
    /// It or a loop inside it is a vector loop.
    holds_vectors: bool,
    calls: bool,
    /// Whether it stores to an array, and whether it computes with floats.
    effects: [bool; 2],
}

impl Body {
    /// Whether it handles several elements in each iteration.
    fn is_vector(&self) -> bool {
        !self.is_outer && self.vector_bytes > 0 && self.induction.stride.is_none_or(|stride| stride >= 4)
    }

    fn fixed_trips(&self) -> Option<u64> {
        self.induction.trips.filter(|_| self.exits == 1)
    }

    fn is_short(&self) -> bool {
        let bytes = |trips: u64| trips.saturating_mul(self.induction.stride.unwrap_or(LONGEST_UNROLLED / 16));
        self.fixed_trips().is_some_and(|trips| bytes(trips) <= LONGEST_UNROLLED)
    }
}

type Bodies = SecondaryMap<Loop, Body>;

#[derive(Clone, Copy)]
struct Edge {
    to: Block,
    /// It shares its block's frequency with the other edges that leave no loop. One that leaves a loop shares the
    /// loop's entries with its other exits.
    leaves: Option<Loop>,
    prospect: Prospect,
}

/// What the code says of how often its blocks run, whatever the guesses.
pub(super) struct Frequencies<'a> {
    pub graph: Graph<'a>,
    bodies: Bodies,
    lengths: SecondaryMap<Loop, Length>,
    edges: SecondaryMap<Block, Vec<Edge>>,
}

impl<'a> Frequencies<'a> {
    pub fn new(graph: Graph<'a>, inductions: &Inductions) -> Self {
        let bodies = bodies(&graph, inductions);
        Self { lengths: lengths(&graph, &bodies), edges: edges(&graph, &bodies), graph, bodies }
    }

    /// The iterations of a loop, each time that it is entered.
    pub fn trips(&self, own: Loop, probabilities: &SecondaryMap<Block, f64>, costs: &Costs) -> f64 {
        match self.lengths[own] {
            Length::Fixed(trips) => trips,
            Length::Walk { stride, most } => (costs.bytes_walked / stride).max(1.0).min(most),
            // Duplicating a latch makes two loops of one, and the outer of them may be closed only by a rare path.
            Length::Unknown => {
                let header = self.graph.loops[own].header;
                let latches = self.graph.edges.predecessors(header).iter().filter(|&&from| from >= header);
                let repeats = latches.map(|&latch| probabilities[latch]).sum::<f64>() / probabilities[header];
                1.0 + (costs.trips - 1.0) * repeats.min(1.0)
            }
        }
    }

    /// The kernel that a loop is part of: itself, or the nearest loop around it, that any version would have too.
    pub fn kernel(&self, own: Loop) -> Option<Loop> {
        let mut around = std::iter::successors(Some(own), |&inner| self.graph.loops[inner].parent);
        around.find(|&own| !self.bodies[own].is_short())
    }

    /// Whether it holds a loop that is not short.
    pub fn is_outer(&self, own: Loop) -> bool {
        self.bodies[own].is_outer
    }

    /// How far an iteration gets, in bytes if it walks through memory.
    pub fn stride(&self, own: Loop) -> Option<u64> {
        self.bodies[own].induction.stride.filter(|_| !self.bodies[own].is_outer && !self.bodies[own].calls)
    }

    /// Whether the code leaves a loop's length to be guessed.
    pub fn is_guessed(&self, own: Loop) -> bool {
        self.bodies[own].fixed_trips().is_none()
    }

    /// The probability that each block runs in one pass through the loops around it.
    pub fn probabilities(&self, costs: &Costs) -> SecondaryMap<Block, f64> {
        let odds = |edge: &Edge| match edge.prospect {
            Prospect::Cold => f64::EPSILON,
            Prospect::Bypass => 1.0 / costs.vector_odds,
            Prospect::Plain => 1.0,
            Prospect::Loop => costs.loop_odds,
            Prospect::VectorLoop => costs.loop_odds * costs.vector_odds,
        };
        let mut exits = SecondaryMap::<Loop, f64>::new();
        for (block, edges) in self.edges.iter() {
            for edge in edges.iter().filter(|edge| edge.leaves.is_some()) {
                loops_left(&self.graph, block, edge.to).for_each(|left| exits[left] += odds(edge));
            }
        }
        let mut probabilities = SecondaryMap::<Block, f64>::with_capacity(self.graph.edges.vertex_count());
        probabilities[Block::from_u32(0)] = 1.0;
        for (block, edges) in self.edges.iter() {
            let staying: f64 = edges.iter().filter(|edge| edge.leaves.is_none()).map(odds).sum();
            for edge in edges.iter().filter(|edge| edge.to > block) {
                let (from, total) =
                    edge.leaves.map_or((block, staying), |left| (self.graph.loops[left].header, exits[left]));
                probabilities[edge.to] += probabilities[from] * odds(edge) / total;
            }
        }
        probabilities
    }

    /// The likeliest way from an innermost loop's header to a latch.
    pub fn usual_path(&self, own: Loop, probabilities: &SecondaryMap<Block, f64>) -> Vec<Block> {
        let onward = |&block: &Block| {
            let inside = self.edges[block].iter().filter(|edge| edge.to > block && edge.leaves.is_none());
            inside
                .map(|edge| edge.to)
                .max_by(|&one, &other| probabilities[one].total_cmp(&probabilities[other]))
        };
        std::iter::successors(Some(self.graph.loops[own].header), onward).collect()
    }
}

/// From the inside out.
fn loops_left(graph: &Graph, from: Block, to: Block) -> impl Iterator<Item = Loop> {
    graph.loops.around(from).take_while(move |&own| !graph.loops.contains(own, to))
}

/// The outermost loop that an edge leaves.
fn loop_left(graph: &Graph, from: Block, to: Block) -> Option<Loop> {
    loops_left(graph, from, to).last()
}

fn calls(graph: &Graph, block: Block) -> bool {
    graph.instructions(block).iter().any(|instruction| instruction.flow == Flow::Call)
}

fn has_floats(graph: &Graph, block: Block) -> bool {
    graph.instructions(block).iter().any(|instruction| instruction.work.float)
}

fn widest_vector(graph: &Graph, block: Block) -> u64 {
    graph
        .instructions(block)
        .iter()
        .map(|instruction| instruction.work.vector_bytes)
        .max()
        .unwrap_or(0)
        .into()
}

/// Whether a block loads, computes and stores vectors, as an iteration of a vector loop does.
fn is_vector_pass(graph: &Graph, block: Block) -> bool {
    let works = graph.instructions(block).iter().map(|instruction| instruction.work);
    let has = |test: fn(Work) -> bool| works.clone().any(|work| work.vector_bytes > 0 && test(work));
    has(|work| work.loads > 0) && has(|work| work.stores > 0) && has(|work| work.class != Class::Move)
}

fn bodies(graph: &Graph, inductions: &Inductions) -> Bodies {
    let mut bodies = Bodies::new();
    for block in graph.blocks() {
        let Some(own) = graph.loops.innermost(block) else { continue };
        bodies[own].vector_bytes = bodies[own].vector_bytes.max(widest_vector(graph, block));
        bodies[own].effects[0] |=
            inductions.accesses[block].iter().any(|access| access.is_store && access.step != Some(0));
        bodies[own].effects[1] |= has_floats(graph, block);
        bodies[own].calls |= calls(graph, block) && !graph.is_cold(block);
        bodies[own].induction = inductions.loops[own];
        let warm = graph.edges.successors(block).iter().filter(|&&next| !graph.is_cold(next));
        warm.flat_map(|&next| loops_left(graph, block, next)).for_each(|left| bodies[left].exits += 1);
    }
    for inner in graph.loops.iter() {
        bodies[inner].holds_vectors |= bodies[inner].is_vector();
        if let Some(outer) = graph.loops[inner].parent {
            bodies[outer].holds_vectors |= bodies[inner].holds_vectors;
            bodies[outer].is_outer |= bodies[inner].is_outer || !bodies[inner].is_short();
        }
    }
    bodies
}

/// The edges by which failed checks lead to the scalar twin of a vector loop, where the two seem to lie in different
/// loops. Duplicating the code after them leaves a tangle of loops that are not in the source, and that guesses at
/// lengths would multiply.
pub(super) fn tangling_edges(graph: &Graph, inductions: &Inductions) -> Vec<(Block, Block)> {
    let (bodies, loops) = (bodies(graph, inductions), &graph.loops);
    let mut found = Vec::new();
    for twin in loops.iter().filter(|&own| loops[own].is_innermost && !bodies[own].is_vector()) {
        let is_original = |own: Loop| {
            let (body, strides) =
                (&bodies[own], bodies[twin].induction.stride.zip(bodies[own].induction.stride));
            body.is_vector()
                && body.effects == bodies[twin].effects
                && strides.is_some_and(|(narrow, wide)| narrow < wide)
                && loops[own].parent != loops[twin].parent
        };
        let leads_to_original = |first: Block| {
            let mut pending = VecDeque::from([first]);
            (0..BLOCKS_OF_CHECKS).any(|_| {
                let Some(block) = pending.pop_front() else { return false };
                match loops.innermost(block).filter(|&own| loops[own].is_innermost) {
                    Some(own) => is_original(own),
                    None => {
                        pending.extend(graph.edges.successors(block).iter().take(2));
                        false
                    }
                }
            })
        };
        let header = loops[twin].header;
        let mut entries: Vec<_> =
            graph.edges.predecessors(header).iter().map(|&from| (from, header)).collect();
        while let Some((from, to)) = entries.pop() {
            match *graph.edges.successors(from) {
                _ if loops.innermost(from).is_some_and(|own| loops[own].is_innermost) => {}
                [_] => entries.extend(graph.edges.predecessors(from).iter().map(|&before| (before, from))),
                [one, other] if leads_to_original(if one == to { other } else { one }) => {
                    found.push((from, to))
                }
                _ => {}
            }
        }
    }
    found
}

/// The vector code that control has come from, whose remainder a loop may handle.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Trail {
    source: Block,
    /// The most that control has passed since it last met a vector.
    branches: u32,
    stride: u64,
    /// Whether it stores, and whether it computes with floats.
    effects: [bool; 2],
}

fn lengths(graph: &Graph, bodies: &Bodies) -> SecondaryMap<Loop, Length> {
    let mut lengths = SecondaryMap::new();
    let mut trails = SecondaryMap::<Block, Option<Trail>>::new();
    for block in graph.blocks() {
        let trail = trails[block];
        if let Some(own) = graph.loops.headed_by(block) {
            let body = &bodies[own];
            lengths[own] = match (body.fixed_trips(), body.induction.stride, trail) {
                (Some(trips), ..) => Length::Fixed(trips as f64),
                _ if body.is_outer || body.calls => Length::Unknown,
                (_, Some(stride), Some(trail)) if trail.stride > stride && trail.effects == body.effects => {
                    Length::Fixed(trail.stride as f64 / stride as f64 / 2.0)
                }
                (_, Some(stride), _) => {
                    let most = body.induction.trips.map_or(f64::MAX, |most| most as f64);
                    Length::Walk { stride: stride as f64, most }
                }
                (_, None, _) => Length::Unknown,
            };
        }
        let start = |source, stride, effects| Trail { source, branches: 0, stride, effects };
        let onward = match (graph.loops.innermost(block).filter(|&own| !bodies[own].is_outer), trail) {
            (Some(own), _) => {
                let stride = bodies[own].induction.stride.filter(|_| bodies[own].is_vector());
                stride.map(|stride| start(graph.loops[own].header, stride, bodies[own].effects))
            }
            _ if calls(graph, block) => None,
            // A narrower vector pass over the remainder needs no loop, and the scalar loop comes after that.
            (None, Some(trail)) if widest_vector(graph, block) > 0 => Some(Trail { branches: 0, ..trail }),
            (None, Some(trail)) => {
                let branches = trail.branches + u32::from(graph.edges.successors(block).len() > 1);
                Some(Trail { branches, ..trail }).filter(|_| branches <= BRANCHES_BEFORE_REMAINDER)
            }
            (None, None) => is_vector_pass(graph, block)
                .then(|| start(block, widest_vector(graph, block), [true, has_floats(graph, block)])),
        };
        for &next in graph.edges.successors(block).iter().filter(|&&next| next > block) {
            trails[next] = trails[next].max(onward);
        }
    }
    lengths
}

fn edges(graph: &Graph, bodies: &Bodies) -> SecondaryMap<Block, Vec<Edge>> {
    let ahead = ahead(graph, bodies);
    let mut edges = SecondaryMap::<Block, Vec<_>>::new();
    for block in graph.blocks() {
        let successors = graph.edges.successors(block);
        let beyond = |next: Block| if next > block { ahead[next] } else { Ahead::default() };
        let staying = || {
            successors.iter().filter(|&&next| loop_left(graph, block, next).is_none() && !graph.is_cold(next))
        };
        let common = staying().map(|&next| beyond(next)).reduce(Ahead::and).unwrap_or_default();
        // A check for aliasing has a scalar loop on its other side.
        let has_scalar_twin = staying().any(|&next| {
            beyond(next).loops != common.loops && beyond(next).vector_code == common.vector_code
        });
        let edge = |&to: &Block| {
            let (leaves, side) = (loop_left(graph, block, to), beyond(to));
            let prospect = match leaves {
                _ if graph.is_cold(to) && !graph.is_cold(block) => Prospect::Cold,
                Some(_) if common.vector_loops != 0 => Prospect::Bypass,
                Some(_) => Prospect::Plain,
                None if side.vector_loops != common.vector_loops => Prospect::VectorLoop,
                None if side.vector_code != common.vector_code && (has_scalar_twin || common.loops != 0) => {
                    Prospect::VectorLoop
                }
                None if side.loops != common.loops => Prospect::Loop,
                None => Prospect::Plain,
            };
            Edge { to, leaves, prospect }
        };
        edges[block] = successors.iter().map(edge).collect();
    }
    edges
}

/// What a block can reach in one iteration of the loop around it. These are sets of blocks, in which those that are
/// far apart may share a bit.
#[derive(Clone, Copy, Default)]
struct Ahead {
    loops: u128,
    vector_loops: u128,
    /// Vector loops, and the passes that are left of those that were unrolled.
    vector_code: u128,
}

impl Ahead {
    fn combined(self, other: Self, by: fn(u128, u128) -> u128) -> Self {
        Self {
            loops: by(self.loops, other.loops),
            vector_loops: by(self.vector_loops, other.vector_loops),
            vector_code: by(self.vector_code, other.vector_code),
        }
    }

    fn and(self, other: Self) -> Self {
        self.combined(other, |first, second| first & second)
    }

    fn or(self, other: Self) -> Self {
        self.combined(other, |first, second| first | second)
    }
}

fn ahead(graph: &Graph, bodies: &Bodies) -> SecondaryMap<Block, Ahead> {
    let mut ahead = SecondaryMap::<Block, Ahead>::new();
    let mut after = SecondaryMap::<Loop, Ahead>::new();
    let mut bit = 1_u128;
    for block in graph.blocks().rev() {
        for &next in graph.edges.successors(block).iter().filter(|&&next| next > block) {
            match loop_left(graph, block, next) {
                Some(left) => after[left] = after[left].or(ahead[next]),
                None => ahead[block] = ahead[block].or(ahead[next]),
            }
        }
        if let Some(own) = graph.loops.headed_by(block) {
            bit = bit.rotate_left(1);
            let vector = if bodies[own].holds_vectors { bit } else { 0 };
            ahead[block] = after[own].or(Ahead { loops: bit, vector_loops: vector, vector_code: vector });
        } else if is_vector_pass(graph, block) {
            bit = bit.rotate_left(1);
            ahead[block].vector_code |= bit;
        }
    }
    ahead
}
