//! A few paths that stand for many. Paths with neighbouring numbers differ only at their ends, and where there are
//! 10^16 of them most hold a contradiction that no search had time for. So each is built with the prover at hand.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::Guide;
use crate::numbering::Node;
use crate::{PrimePaths, Vertex};

/// The steps that the prover is asked about, for one path and for all.
const STEPS_FOR_ONE: usize = 500;
const STEPS_FOR_ALL: usize = 5000;
/// What a whole path counts for if the bit-precise solver then refutes it.
const STEPS_FOR_REFUTED: usize = 100;

struct Sampler<'s, 'g, 'p> {
    paths: &'s PrimePaths,
    guide: &'s mut Guide<'g, 'p>,
    /// The fewest vertices from each node to the end of a path.
    lengths: SecondaryMap<Node, usize>,
    /// How many of the chosen paths take each edge.
    uses: FxHashMap<(Vertex, Vertex), usize>,
    chosen: Vec<Vec<Vertex>>,
    steps: usize,
}

impl Guide<'_, '_> {
    /// Up to `count` wanted paths in which the prover finds no contradiction, in the order of their numbers. Their
    /// starts are spread over the function, and each is short and takes the edges that the others take least.
    pub fn sample(
        &mut self,
        paths: &PrimePaths,
        is_wanted: impl Fn(&[Vertex]) -> bool,
        count: usize,
    ) -> Vec<Vec<Vertex>> {
        let mut lengths = SecondaryMap::new();
        for node in paths.nodes() {
            lengths[node] = 1 + paths.children(node).iter().map(|&child| lengths[child]).min().unwrap_or(0);
        }
        let mut roots: Vec<_> = (0_usize..).zip(paths.roots()).collect();
        // Every prefix of this order is evenly spaced.
        roots.sort_by_key(|(place, _)| place.reverse_bits());
        let mut sampler =
            Sampler { paths, guide: self, lengths, uses: FxHashMap::default(), chosen: Vec::new(), steps: 0 };
        while !roots.is_empty() {
            roots.retain(|&(_, &root)| {
                let may_go_on = sampler.steps < STEPS_FOR_ALL && !sampler.guide.is_spent();
                sampler.chosen.len() < count && may_go_on && sampler.add(root, &is_wanted)
            });
        }
        sampler.chosen.sort();
        sampler.chosen
    }
}

impl Sampler<'_, '_, '_> {
    /// The best last.
    fn ways(&self, node: Node) -> Vec<Node> {
        let mut ways = self.paths.children(node).to_vec();
        let uses = |child| self.uses.get(&(self.paths.vertex(node), self.paths.vertex(child))).copied();
        ways.sort_by_key(|&child| (uses(child), self.lengths[child]));
        ways.reverse();
        ways
    }

    fn is_new_and_possible(&mut self, path: &[Vertex]) -> bool {
        if self.chosen.iter().any(|chosen| chosen == path) {
            return false;
        }
        let passes = self.guide.passes(path);
        self.steps += if passes { 0 } else { STEPS_FOR_REFUTED };
        passes
    }

    /// Chooses one more path from a root, if a depth-first search finds one.
    fn add(&mut self, root: Node, is_wanted: impl Fn(&[Vertex]) -> bool) -> bool {
        let limit = self.steps + STEPS_FOR_ONE + 2 * self.lengths[root];
        let (mut path, mut pending) = (vec![self.paths.vertex(root)], vec![self.ways(root)]);
        let mut is_whole = self.paths.children(root).is_empty();
        self.guide.start(path[0]);
        while !(is_whole && is_wanted(&path) && self.is_new_and_possible(&path)) {
            is_whole = false;
            match pending.last_mut().and_then(Vec::pop) {
                None if path.len() == 1 => return false,
                None => {
                    self.guide.retreat();
                    path.pop();
                    pending.pop();
                }
                Some(_) if self.steps >= limit => return false,
                Some(node) => {
                    self.steps += 1;
                    if self.guide.advance(self.paths.vertex(node)) {
                        path.push(self.paths.vertex(node));
                        pending.push(self.ways(node));
                        is_whole = self.paths.children(node).is_empty();
                    }
                }
            }
        }
        path.windows(2).for_each(|edge| *self.uses.entry((edge[0], edge[1])).or_default() += 1);
        self.chosen.push(path);
        true
    }
}
