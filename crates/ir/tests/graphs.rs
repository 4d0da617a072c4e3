//! The graph algorithms and the SSA builder against their definitions, on seeded random graphs.

use fastrand::Rng;
use primrose_ir::graph::{Dominators, Loops, Sccs, Visit, depth_first};
use primrose_ir::*;

/// Blocks with any edges between them, irreducible loops and unreachable blocks included.
fn random_graph(rng: &mut Rng) -> Function {
    let mut function = Function::new(Symbol::new(0), Type::Void);
    let count = rng.usize(2..14);
    (1..count).for_each(|_| _ = function.add_block());
    for block in function.blocks.keys() {
        function.blocks[block].terminator = Terminator::Opaque;
        for _ in 0..rng.usize(1..4) {
            function.add_edge(block, Block::new(rng.usize(1..count)), EdgeKind::Jump);
        }
    }
    function
}

/// Whether a path leads from `from` to `to` and does not touch `avoided`.
fn reaches(function: &Function, from: Block, to: Block, avoided: Option<Block>) -> bool {
    let (mut seen, mut pending) = (EntitySet::new(), vec![from]);
    while let Some(block) = pending.pop() {
        if Some(block) != avoided && seen.insert(block) {
            pending.extend(function.successors(block));
        }
    }
    seen.contains(to)
}

#[test]
fn dominators_components_and_loops_match_their_definitions() {
    for seed in 0..2000 {
        let function = &random_graph(&mut Rng::with_seed(seed));
        let (dominators, sccs) = (Dominators::new(function), Sccs::new(function));
        let loops = Loops::new(function, &dominators);
        let live = |block| reaches(function, function.entry(), block, None);
        let dominates = |a, b| live(b) && !reaches(function, function.entry(), b, Some(a));
        assert_eq!(dominators.postorder().len(), function.blocks.keys().filter(|&block| live(block)).count());
        for a in function.blocks.keys() {
            let latches: Vec<_> = function.predecessors(a).filter(|&pred| dominates(a, pred)).collect();
            let headed = loops.loops.keys().find(|&natural| loops[natural].header == a);
            assert_eq!(headed.is_some(), !latches.is_empty(), "seed {seed}");
            for b in function.blocks.keys() {
                assert_eq!(dominators.dominates(a, b), dominates(a, b), "seed {seed}");
                assert_eq!(dominators.children(a).any(|child| child == b), dominators.idom(b) == Some(a));
                let (there, back) = (reaches(function, a, b, None), reaches(function, b, a, None));
                assert_eq!(sccs.component_of(a) == sccs.component_of(b), there && back, "seed {seed}");
                assert!(!there || sccs.component_of(a) <= sccs.component_of(b), "seed {seed}");
                if let Some(natural) = headed {
                    let inside = a == b
                        || live(b) && latches.iter().any(|&latch| reaches(function, b, latch, Some(a)));
                    assert_eq!(loops.contains(natural, b), inside, "seed {seed}");
                }
            }
            let around = loops.loops.keys().filter(|&natural| loops.contains(natural, a)).count();
            assert_eq!(loops.depth(a) as usize, around, "seed {seed}");
        }
    }
}

#[test]
fn the_loops_of_a_depth_first_tree_match_their_definition() {
    let mut irreducible = 0;
    for seed in 0..2000 {
        let function = &random_graph(&mut Rng::with_seed(seed));
        let (mut parents, mut postorder) = (SecondaryMap::new(), Vec::new());
        let successors = |block| function.successors(block);
        depth_first(
            function.entry(),
            &mut vec![false; function.blocks.len()],
            successors,
            |visit| match visit {
                Visit::Enter { vertex, parent } => {
                    parents[vertex] = Some(parent).filter(|&parent| parent != vertex)
                }
                Visit::Leave(block) => postorder.push(block),
            },
        );
        let is_ancestor =
            |a, b| std::iter::successors(Some(b), |&block| parents[block]).any(|block| block == a);
        let loops = Loops::of_tree(function, postorder.iter().copied(), is_ancestor);
        let mut bodies = Vec::<(Block, EntitySet<Block>)>::new();
        for &header in &postorder {
            let (mut body, mut pending) = (EntitySet::new(), Vec::from_iter(function.predecessors(header)));
            while let Some(block) = pending.pop() {
                if is_ancestor(header, block) && body.insert(block) {
                    match bodies.iter().rfind(|(_, inner)| inner.contains(block)) {
                        Some((entry, inner)) => {
                            body.extend(inner.iter());
                            pending.extend(function.predecessors(*entry));
                        }
                        None => pending.extend(function.predecessors(block)),
                    }
                }
            }
            for block in function.blocks.keys() {
                let inside = loops.headed_by(header).is_some_and(|own| loops.contains(own, block));
                assert_eq!(inside, body.contains(block), "seed {seed}");
            }
            bodies.push((header, body));
        }
        for own in loops.iter() {
            assert_eq!(loops[own].is_innermost, loops.iter().all(|other| loops[other].parent != Some(own)));
        }
        irreducible +=
            usize::from(loops.iter().len() > Loops::new(function, &Dominators::new(function)).iter().len());
    }
    assert!(irreducible > 50, "{irreducible}");
}

#[test]
fn each_read_sees_the_last_assignment_of_a_random_walk() {
    for seed in 0..2000 {
        let mut rng = Rng::with_seed(seed);
        let mut builder = Builder::new(random_graph(&mut rng));
        let variables = [(); 3].map(|()| builder.variable(Type::I32, None));
        // An assignment's line is its variable, and a read is a negation with that line.
        let file = builder.name("");
        let mut order: Vec<_> = builder.function.blocks.keys().collect();
        rng.shuffle(&mut order);
        for block in order {
            builder.block = block;
            for _ in 0..rng.usize(0..4) {
                let which = rng.usize(0..3);
                builder.loc = Some(Loc { file, line: which as u32, column: 0 });
                if rng.bool() {
                    let value = builder
                        .push(Op::Opaque { name: file, args: [].into(), effects: Effects::Reads }, Type::I32);
                    builder.assign(variables[which], value);
                } else {
                    let value = builder.read(variables[which]);
                    builder.push(Op::Unary(UnaryOp::Neg, value), Type::I32);
                }
            }
        }
        let mut module = Module::default();
        module.declare(SymbolData::new("f", SymbolKind::Function(Facts::default())));
        let func = module.define(builder.finish());
        verify(&module).unwrap_or_else(|error| panic!("seed {seed}: {error}\n{module}"));
        assert_eq!(text::parse(&module.to_string()).unwrap().to_string(), module.to_string());

        let function = &module[func];
        let (mut block, mut latest, mut holds) = (function.entry(), [None; 3], SecondaryMap::new());
        for _ in 0..40 {
            for &inst in &function[block].insts {
                match (&function[inst].op, function[inst].loc) {
                    (Op::Opaque { .. }, Some(loc)) => {
                        (latest[loc.line as usize], holds[inst]) = (Some(inst), Some(inst))
                    }
                    (&Op::Unary(_, read), Some(loc)) => {
                        assert_eq!(holds[read], latest[loc.line as usize], "seed {seed}")
                    }
                    _ => {}
                }
            }
            let edge = *rng.choice(&function[block].succs).unwrap();
            block = function[edge].to;
            let before = holds.clone();
            function
                .phis(block)
                .for_each(|phi| holds[phi] = before[function[phi].op.operands()[function.pred_index(edge)]]);
        }
    }
}

#[test]
fn deep_graphs_need_no_stack() {
    const DEPTH: usize = 100_000;
    let mut function = Function::new(Symbol::new(0), Type::Void);
    for index in 1..=2 * DEPTH {
        let block = function.add_block();
        function.add_edge(Block::new(index - 1), block, EdgeKind::Jump);
        if index > DEPTH {
            function.add_edge(block, Block::new(2 * DEPTH + 1 - index), EdgeKind::Jump);
        }
    }
    let dominators = Dominators::new(&function);
    assert_eq!(
        std::iter::successors(Some(Block::new(2 * DEPTH)), |&block| dominators.idom(block)).count(),
        2 * DEPTH + 1
    );
    assert_eq!(Loops::new(&function, &dominators).depth(Block::new(DEPTH)) as usize, DEPTH);
    assert_eq!(Sccs::new(&function).count(), 2);
}
