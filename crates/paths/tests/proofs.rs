//! Counting the paths that contain a proof, against listing them.

use std::collections::BTreeSet;

use fastrand::Rng;
use primrose_paths::feasibility::{Proof, Proofs};
use primrose_paths::{Budget, Graph, PrimePaths, Vertex};
use primrose_ranges::Assumptions;

fn contains(path: &[Vertex], proof: &Proof) -> bool {
    path.windows(proof.vertices.len()).any(|part| part == proof.vertices)
}

fn random_proofs(rng: &mut Rng, paths: &[Vec<Vertex>]) -> Vec<Proof> {
    let proof = |_| {
        let path = rng.choice(paths).filter(|path| path.len() > 1)?;
        let start = rng.usize(..path.len() - 1);
        let vertices = path[start..=rng.usize(start + 1..path.len())].to_vec();
        Some(Proof { vertices, assumes: if rng.bool() { Assumptions::RACE } else { Assumptions::empty() } })
    };
    (0..6).filter_map(proof).collect()
}

#[test]
fn counts_lists_and_withdrawals_agree_with_brute_force() {
    for seed in 0..1500 {
        let rng = &mut Rng::with_seed(seed);
        let size = rng.usize(2..9);
        let graph = Graph::new(size, (0..2 * size).map(|_| (rng.usize(..size), rng.usize(1..size))));
        let paths = PrimePaths::of(&graph, Budget::DEFAULT);
        let all: Vec<_> = paths.iter().collect();
        let (list, other) = (random_proofs(rng, &all), random_proofs(rng, &all));
        let proofs = Proofs::new(list.clone());
        let hit = |path: &[Vertex], any| {
            list.iter().any(|proof| (any || proof.is_outright()) && contains(path, proof))
        };
        let such = |keep: &dyn Fn(&[Vertex]) -> bool| {
            all.iter().filter(|path| keep(path)).cloned().collect::<Vec<_>>()
        };

        for any in [false, true] {
            assert_eq!(
                proofs.survivors(&paths, any).iter().collect::<Vec<_>>(),
                such(&|path| !hit(path, any)),
                "seed {seed}"
            );
        }
        assert_eq!(
            proofs.casualties(&paths).iter().collect::<Vec<_>>(),
            such(&|path| hit(path, true)),
            "seed {seed}"
        );
        let counted = proofs.count(&paths);
        assert_eq!(counted.outright, such(&|path| hit(path, false)).len().into(), "seed {seed}");
        assert_eq!(
            counted.if_defined,
            such(&|path| hit(path, true) && !hit(path, false)).len().into(),
            "seed {seed}"
        );

        let key = |proof: &Proof| (!proof.is_outright(), proof.vertices.len());
        let common = Proofs::common(&[proofs.clone(), Proofs::new(other.clone())]);
        for path in &all {
            let best = list.iter().filter(|proof| contains(path, proof)).map(key).min();
            assert_eq!(proofs.against(path).map(key), best, "seed {seed}");
            if let Some(shared) = common.against(path) {
                let holds = |list: &[Proof]| {
                    list.iter().any(|proof| contains(path, proof) && shared.assumes.contains(proof.assumes))
                };
                assert!(holds(&list) && holds(&other), "seed {seed}");
            }
        }
        let taken = rng.choice(&all).unwrap();
        let kept: Vec<_> = proofs.list().iter().filter(|proof| !contains(taken, proof)).cloned().collect();
        assert_eq!(proofs.unrefuted([&taken[..]].into_iter()).list(), kept, "seed {seed}");
    }
}

/// Adds the edges of the walks that go on from `walk` and are needed, and says whether there is one.
fn needed(
    graph: &Graph,
    [proofs, excused]: [&[Proof]; 2],
    walk: &[Vertex],
    edges: &mut BTreeSet<(Vertex, Vertex)>,
) -> bool {
    let here = walk[walk.len() - 1];
    let (mut is_stopped_by_proofs, mut goes_on) = (true, false);
    for &next in graph.successors(here) {
        let longer = [walk, &[next]].concat();
        let holds_one = |list: &[Proof]| list.iter().any(|proof| contains(&longer, proof));
        is_stopped_by_proofs &= holds_one(proofs) && !holds_one(excused);
        if !holds_one(proofs) && !holds_one(excused) && needed(graph, [proofs, excused], &longer, edges) {
            goes_on = true;
            edges.insert((here, next));
        }
    }
    goes_on || is_stopped_by_proofs
}

#[test]
fn needed_edges_agree_with_brute_force() {
    for seed in 0..1500 {
        let rng = &mut Rng::with_seed(seed);
        let size = rng.usize(2..9);
        let forward = |_| rng.usize(..size - 1);
        let starts: Vec<_> = (0..2 * size).map(forward).collect();
        let graph = Graph::new(size, starts.into_iter().map(|from| (from, rng.usize(from + 1..size))));
        let all: Vec<_> = PrimePaths::of(&graph, Budget::DEFAULT).iter().collect();
        let [proofs, excused] =
            [2, 3].map(|most| Vec::from_iter(random_proofs(rng, &all).into_iter().take(most)));
        let mut expected = BTreeSet::new();
        for start in graph.vertices().filter(|&vertex| graph.predecessors(vertex).is_empty()) {
            needed(&graph, [&proofs, &excused], &[start], &mut expected);
        }
        assert_eq!(
            Proofs::new(proofs).needed_edges(&Proofs::new(excused), &graph, true),
            expected,
            "seed {seed}"
        );
    }
}
