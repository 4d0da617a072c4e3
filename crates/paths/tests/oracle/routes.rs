use std::collections::BTreeSet;

use primrose_paths::feasibility::{Guide, Proof, Proofs};
use primrose_paths::routes::{Need, Route, Task, detours, plan};
use primrose_paths::{Budget, Graph, PrimePaths, Vertex};
use primrose_ranges::Assumptions;

use crate::definition::prime_paths;

/// The entry leads to every block, and every block to the last, with loops of any shape between.
fn random_function(random: &mut fastrand::Rng) -> Graph {
    let count = random.usize(3..=9);
    let extra: Vec<_> =
        (0..random.usize(..count)).map(|_| (random.usize(1..count - 1), random.usize(1..count))).collect();
    Graph::new(count, (1..count).map(|to| (to - 1, to)).chain(extra))
}

fn contains(walk: &[Vertex], path: &[Vertex]) -> bool {
    walk.windows(path.len()).any(|window| window == path)
}

fn routes(graph: &Graph, covered: &[&[Vertex]], proofs: &Proofs, count: usize) -> Vec<Route> {
    let paths = proofs.survivors(&PrimePaths::of(graph, Budget::DEFAULT), true);
    plan(
        Task {
            graph,
            paths: &paths,
            covered,
            proofs,
            effort: 1000,
            is_private: false,
            is_rejected: &|_| false,
        },
        &mut Guide::new(None),
        count,
    )
}

#[test]
fn routes_cover_what_they_promise_and_hold_no_proof() {
    for seed in 0..3000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let graph = random_function(&mut random);
        let all = prime_paths(&graph);
        let contradictions = all.iter().filter_map(|path| {
            let vertices = path.get(1..4).filter(|_| seed % 2 == 1 && random.u8(..8) == 0)?.to_vec();
            Some(Proof { vertices, assumes: Assumptions::empty() })
        });
        let proofs = Proofs::new(contradictions.collect());
        let (covered, mut left): (Vec<&[Vertex]>, Vec<_>) =
            all.iter().map(Vec::as_slice).partition(|_| random.u8(..4) == 0);
        let routes = routes(&graph, &covered, &proofs, usize::MAX);
        assert!(routes.is_sorted_by(|one, next| one.merit >= next.merit), "seed {seed}");
        for Route { vertices, gain, .. } in routes {
            assert_eq!(vertices[0].as_u32(), 0);
            assert!(vertices.windows(2).all(|way| graph.successors(way[0]).contains(&way[1])), "seed {seed}");
            assert!(!proofs.list().iter().any(|proof| contains(&vertices, &proof.vertices)), "seed {seed}");
            assert!(
                seed % 2 == 1 || graph.successors(vertices[vertices.len() - 1]).is_empty(),
                "seed {seed}"
            );
            let before = left.len();
            left.retain(|path| !contains(&vertices, path));
            assert_eq!(gain, before - left.len(), "seed {seed}");
        }
        assert!(left.is_empty() || !proofs.list().is_empty(), "seed {seed} leaves {left:?}");
    }
}

#[test]
fn one_route_covers_a_whole_loop_but_for_the_path_that_skips_it() {
    let graph = Graph::new(7, [(0, 1), (1, 2), (2, 3), (2, 4), (3, 5), (4, 5), (5, 1), (1, 6)]);
    let mut gains: Vec<_> =
        routes(&graph, &[], &Proofs::default(), 9).iter().map(|route| route.gain).collect();
    gains.sort_unstable();
    // Two paths from the entry into the loop and two out of it: each route has room for one of each.
    assert_eq!((gains.len(), gains[0], gains.iter().sum()), (3, 1, prime_paths(&graph).len()), "{gains:?}");
}

#[test]
fn detours_leave_every_block_that_matters_on_a_way_from_entry_to_exit() {
    let mut left_out = 0;
    for seed in 0..3000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let graph = random_function(&mut random);
        let exit = Vertex::from_u32(graph.vertex_count() as u32 - 1);
        let excluded: BTreeSet<_> =
            graph.vertices().filter(|&vertex| vertex != exit && random.bool()).collect();
        let need = |(from, to): (Vertex, Vertex)| match (excluded.contains(&from), excluded.contains(&to)) {
            (true, _) => Need::Excused { taken: to.as_u32() % 2 == 0 },
            (false, true) => Need::WithTarget,
            (false, false) => Need::Always,
        };
        let barred = detours(&graph, |vertex| !excluded.contains(&vertex), need);
        let reached = |start: Vertex| {
            let (mut seen, mut pending) = (BTreeSet::new(), vec![start]);
            while let Some(from) = pending.pop() {
                if seen.insert(from) {
                    pending
                        .extend(graph.successors(from).iter().filter(|&&to| !barred.contains(&(from, to))));
                }
            }
            seen
        };
        for vertex in graph.vertices().filter(|vertex| !excluded.contains(vertex)) {
            assert!(
                reached(Vertex::from_u32(0)).contains(&vertex) && reached(vertex).contains(&exit),
                "seed {seed}"
            );
        }
        assert!(barred.iter().all(|&way| need(way) != Need::Always), "seed {seed}");
        left_out += barred.len();
    }
    assert!(left_out > 1000);
}
