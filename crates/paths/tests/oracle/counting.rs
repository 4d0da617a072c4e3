use primrose_paths::{BigUint, Budget, Graph, PrimePaths};

use crate::definition::prime_paths;

/// Any graph at all: irreducible, with self-loops, in several parts.
fn random_graph(seed: u64) -> Graph {
    let mut random = fastrand::Rng::with_seed(seed);
    let count = random.usize(1..=10);
    let edges = random.usize(0..=count * 5 / 2);
    Graph::new(count, (0..edges).map(|_| (random.usize(..count), random.usize(..count))))
}

/// The entry, then `count` times a test and the block that it guards, then a last block.
fn ifs(count: usize) -> impl Iterator<Item = (usize, usize)> {
    let one = |index| [(0, 1), (0, 2), (1, 2)].map(|(from, to)| (1 + 2 * index + from, 1 + 2 * index + to));
    (0..count).flat_map(one).chain([(0, 1)])
}

#[test]
fn counts_and_numbers_agree_with_the_definition() {
    for seed in 0..5000 {
        let graph = random_graph(seed);
        let expected = prime_paths(&graph);
        let paths = PrimePaths::of(&graph, Budget::DEFAULT);
        assert!(paths.is_exact());
        assert_eq!(*paths.total(), expected.len().into(), "seed {seed}");
        assert_eq!(paths.iter().collect::<Vec<_>>(), expected, "seed {seed}");
        for (rank, path) in expected.iter().enumerate() {
            assert_eq!(paths.rank(path), Some(rank.into()));
            assert_eq!(paths.rank(&path[1..]), None);
            assert_eq!(paths.rank(&path[..path.len() - 1]), None);
        }
    }
}

#[test]
fn paths_through_wanted_vertices_are_those_of_the_definition() {
    for seed in 0..2000 {
        let graph = random_graph(seed);
        let wanted = |vertex: primrose_paths::Vertex| (u64::from(vertex.as_u32()) + seed).is_multiple_of(4);
        let mut expected = prime_paths(&graph);
        expected.retain(|path| path.iter().copied().any(wanted));
        let paths = PrimePaths::through(&graph, wanted, Budget::DEFAULT);
        assert_eq!(paths.iter().collect::<Vec<_>>(), expected, "seed {seed}");
    }
}

#[test]
fn a_spent_budget_gives_some_of_the_paths_and_says_so() {
    let mut partial = 0;
    for seed in 0..2000 {
        let graph = random_graph(seed);
        let expected = prime_paths(&graph);
        let paths = PrimePaths::of(&graph, Budget(seed * 3));
        assert!(paths.iter().all(|path| expected.contains(&path)), "seed {seed}");
        assert!(!paths.is_exact() || *paths.total() == expected.len().into(), "seed {seed}");
        partial += usize::from(!paths.is_exact() && paths.iter().next().is_some());
    }
    assert!(partial > 100);
}

#[test]
fn seventy_ifs_have_two_to_the_seventy_paths() {
    let paths = PrimePaths::of(&Graph::new(142, ifs(70)), Budget::DEFAULT);
    assert_eq!(*paths.total(), BigUint::from(1_u128 << 70));
    let rank = BigUint::from((1_u128 << 69) + 12345);
    assert_eq!(paths.rank(&paths.nth(&rank).unwrap()), Some(rank));
}

#[test]
fn a_component_wider_than_a_word_is_counted() {
    // A ring has only its rotations, and the entry's one path round it.
    let ring = (0..200).map(|index| (1 + index, 1 + (index + 1) % 200)).chain([(0, 1)]);
    assert_eq!(*PrimePaths::of(&Graph::new(201, ring), Budget::DEFAULT).total(), 201_u32.into());
}

#[test]
fn a_loop_round_four_hundred_ifs_is_counted_exactly() {
    assert!(PrimePaths::of(&Graph::new(802, ifs(400).chain([(801, 1)])), Budget::DEFAULT).is_exact());
}

#[test]
fn a_loop_round_a_wide_switch_is_counted_exactly() {
    let cases = (2..400).flat_map(|case| [(1, case), (case, 1)]);
    assert!(PrimePaths::of(&Graph::new(400, cases.chain([(0, 1)])), Budget(100_000_000)).is_exact());
}

/// The order of the vertices steers the search for what is still ahead, and must not change what it finds.
#[test]
fn a_wide_component_has_the_same_total_in_any_order() {
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        let jumps = [0; 2].map(|_| (random.usize(1..82), random.usize(1..82)));
        let total = |names: &[usize]| {
            let edges = ifs(40).chain([(81, 1)]).chain(jumps).map(|(from, to)| (names[from], names[to]));
            let paths = PrimePaths::of(&Graph::new(82, edges), Budget::DEFAULT);
            assert!(paths.is_exact());
            paths.total().clone()
        };
        let mut names: Vec<_> = (0..82).collect();
        let in_order = total(&names);
        random.shuffle(&mut names);
        assert_eq!(total(&names), in_order, "seed {seed}");
    }
}

#[test]
fn depth_costs_no_stack() {
    let paths = PrimePaths::of(&Graph::new(40_002, ifs(20_000)), Budget::DEFAULT);
    assert!(paths.is_exact());
    assert_eq!(*paths.total(), BigUint::from(1_u32) << 20_000);
}
