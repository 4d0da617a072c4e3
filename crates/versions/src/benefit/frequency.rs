//! How often each block runs in one call.
//!
//! Two versions must be measured on the same work, although one handles an element in each iteration and the other
//! eight. So a loop that walks through memory is taken to cover a fixed number of bytes, whatever its stride. The
//! checks before a vector loop are taken to pass, and the loop after it to handle only the remainder.

use cranelift_entity::SecondaryMap;
use primrose_ir::graph::{Digraph, Dominators, Loop};
use primrose_machine::{Block, Flow, Graph, Induction, inductions};

/// A guess at how long loops run, where the code does not say.
#[derive(Clone, Copy)]
pub(super) struct Guess {
    /// The bytes that an innermost loop walks through.
    pub bytes_walked: f64,
    /// The iterations of a loop that holds other loops, or walks through no memory.
    pub other_trips: f64,
}

/// The stride of a scalar loop whose own is not known.
const USUAL_STRIDE: u64 = 8;
/// A longer stride steps over rows or records, and says nothing of the elements that an iteration handles.
const LONGEST_STRIDE: u64 = 256;
/// The odds of a branch's side against a plain one, by what lies there.
const ODDS_OF_COLD: f64 = 0.001;
const ODDS_OF_LOOP: f64 = 16.0;
const ODDS_OF_VECTOR_LOOP: f64 = 256.0;
/// The most branches between a vector loop and the loop for its remainder.
const BRANCHES_BEFORE_REMAINDER: u32 = 2;

/// A loop's own blocks, without those of its inner loops.
#[derive(Clone, Copy, Default)]
struct Body {
    induction: Induction,
    /// The width of its widest vector operation.
    vector_bytes: u64,
    exits: u32,
}

impl Body {
    fn stride(&self) -> u64 {
        let known = self.induction.stride.filter(|&stride| stride <= LONGEST_STRIDE);
        known.unwrap_or(self.vector_bytes.max(USUAL_STRIDE))
    }

    /// Whether it handles several elements in each iteration.
    fn is_vector(&self) -> bool {
        self.vector_bytes > 0 && self.induction.stride.is_none_or(|stride| stride >= 4)
    }
}

type Bodies = SecondaryMap<Loop, Body>;

/// What the code says of how often its blocks run, whatever the guess.
pub(super) struct Frequencies<'a> {
    pub graph: Graph<'a>,
    bodies: Bodies,
    probabilities: SecondaryMap<Block, f64>,
}

impl<'a> Frequencies<'a> {
    pub fn new(graph: Graph<'a>) -> Self {
        let bodies = bodies(&graph);
        Self { probabilities: probabilities(&graph, &bodies), graph, bodies }
    }

    pub fn given(&self, guess: Guess) -> impl Iterator<Item = (Block, f64)> {
        let loops = &self.graph.loops;
        let mut iterations = trips(&self.graph, &self.bodies, guess);
        for own in loops.iter().rev() {
            iterations[own] *= loops[own].parent.map_or(1.0, |outer| iterations[outer]);
        }
        let repeats = move |block| loops.innermost(block).map_or(1.0, |own| iterations[own]);
        self.graph.blocks().map(move |block| (block, self.probabilities[block] * repeats(block)))
    }
}

/// The outermost loop that an edge leaves.
fn loop_left(graph: &Graph, from: Block, to: Block) -> Option<Loop> {
    graph.loops.around(from).take_while(|&own| !graph.loops.contains(own, to)).last()
}

fn bodies(graph: &Graph) -> Bodies {
    let inductions = inductions(graph);
    let mut bodies = Bodies::new();
    for block in graph.blocks() {
        let Some(own) = graph.loops.innermost(block) else { continue };
        let widest = graph.instructions(block).iter().map(|instruction| instruction.work.vector_bytes).max();
        bodies[own].vector_bytes = bodies[own].vector_bytes.max(widest.unwrap_or(0).into());
        bodies[own].induction = inductions[own];
        let warm = graph.edges.successors(block).iter().filter(|&&next| !graph.is_cold(next));
        warm.filter_map(|&next| loop_left(graph, block, next)).for_each(|left| bodies[left].exits += 1);
    }
    bodies
}

/// The iterations of each loop, each time that it is entered.
fn trips(graph: &Graph, bodies: &Bodies, guess: Guess) -> SecondaryMap<Loop, f64> {
    let mut trips = SecondaryMap::new();
    // The stride of the vector loop that control has come from, and the most branches that it has passed since.
    let mut after_vector = SecondaryMap::<Block, Option<(u32, u64)>>::new();
    for block in graph.blocks() {
        let innermost = graph.loops.innermost(block).filter(|&own| graph.loops[own].is_innermost);
        if let Some(own) = graph.loops.headed_by(block) {
            let body = &bodies[own];
            let stride = body.stride() as f64;
            trips[own] = match (body.induction.trips, after_vector[block]) {
                (Some(trips), _) if body.exits == 1 => trips as f64,
                _ if body.induction.resumes_inner => 1.0,
                _ if innermost.is_none()
                    && body.is_vector()
                    && body.induction.stride >= Some(body.vector_bytes) =>
                {
                    guess.other_trips * (16.0 / body.vector_bytes as f64).min(1.0)
                }
                _ if innermost.is_none() => guess.other_trips,
                (_, Some((branches, wider)))
                    if wider as f64 > stride
                        && (branches <= BRANCHES_BEFORE_REMAINDER || body.is_vector()) =>
                {
                    wider as f64 / stride / 2.0
                }
                _ if body.induction.stride.is_none() && !body.is_vector() => guess.other_trips,
                (most, _) => (guess.bytes_walked / stride).min(most.map_or(f64::MAX, |most| most as f64)),
            };
        }
        let calls = graph.instructions(block).iter().any(|instruction| instruction.flow == Flow::Call);
        // A narrower vector pass over the remainder needs no loop, and the scalar loop comes after that.
        let has_vectors =
            graph.instructions(block).iter().any(|instruction| instruction.work.vector_bytes > 0);
        let onward = match innermost {
            Some(own) => bodies[own].is_vector().then(|| (0, bodies[own].stride())),
            None => after_vector[block].filter(|_| !calls).map(|(branches, stride)| {
                (
                    if has_vectors { 0 } else { branches }
                        + u32::from(graph.edges.successors(block).len() > 1),
                    stride,
                )
            }),
        };
        for &next in graph.edges.successors(block).iter().filter(|&&next| next > block) {
            // Far from the vector loop, nothing is its remainder, and a later vector loop must not be hidden.
            let near = onward.filter(|&(branches, _)| branches <= 4 * BRANCHES_BEFORE_REMAINDER);
            after_vector[next] =
                if innermost.is_some() && near.is_some() { near } else { after_vector[next].max(near) };
        }
    }
    trips
}

/// The probability that each block runs in one pass through the loops around it.
fn probabilities(graph: &Graph, bodies: &Bodies) -> SecondaryMap<Block, f64> {
    let edges =
        graph.blocks().flat_map(|from| graph.edges.successors(from).iter().map(move |&to| (from, to)));
    let forward = Digraph::in_order(graph.edges.vertex_count(), edges.filter(|(from, to)| from < to));
    let loop_odds = loop_odds(graph, &forward, bodies);
    let mut probabilities = SecondaryMap::<Block, f64>::new();
    probabilities[Block::from_u32(0)] = 1.0;
    for block in graph.blocks() {
        let odds = |next: Block| match () {
            () if graph.is_cold(next) && !graph.is_cold(block) => ODDS_OF_COLD,
            () if next > block && forward.predecessors(next).len() == 1 => loop_odds[next].max(1.0),
            () => 1.0,
        };
        let stays = |next: &&Block| loop_left(graph, block, **next).is_none();
        let total: f64 = graph.edges.successors(block).iter().filter(stays).map(|&next| odds(next)).sum();
        for &next in forward.successors(block) {
            probabilities[next] += match loop_left(graph, block, next) {
                None => probabilities[block] * odds(next) / total,
                Some(_) if graph.is_cold(next) => 0.0,
                Some(left) => probabilities[graph.loops[left].header] / f64::from(bodies[left].exits),
            };
        }
    }
    probabilities
}

/// For each block, the odds that the best loop which it dominates gives it.
fn loop_odds(graph: &Graph, forward: &Digraph<Block>, bodies: &Bodies) -> SecondaryMap<Block, f64> {
    let dominators = Dominators::new(forward);
    let mut odds = SecondaryMap::<Block, f64>::new();
    for own in graph.loops.iter() {
        let is_vector = graph.loops[own].is_innermost && bodies[own].is_vector();
        odds[graph.loops[own].header] = if is_vector { ODDS_OF_VECTOR_LOOP } else { ODDS_OF_LOOP };
    }
    for block in graph.blocks().rev() {
        if let Some(dominator) = dominators.idom(block) {
            odds[dominator] = odds[dominator].max(odds[block]);
        }
    }
    odds
}
