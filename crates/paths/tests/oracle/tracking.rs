//! Plans are run by a model of the runtime on random walks, which may stop wherever a real run could.

use std::collections::{BTreeSet, HashMap};

use fastrand::Rng;
use primrose_paths::track::*;
use primrose_paths::{Budget, Exit, ExitKind, Family, Flow, Model, Segment, SegmentData, Vertex};

use crate::definition::prime_paths;

fn model(segments: impl IntoIterator<Item = SegmentData>) -> Option<Model> {
    Flow::try_from(segments.into_iter().collect::<Vec<_>>()).ok().map(Model::new)
}

fn random_model(random: &mut Rng) -> Model {
    loop {
        let count = random.u32(2..=13);
        let unusual: &[ExitKind] = match random.u32(..4) {
            0 => &[ExitKind::Unwind],
            1 => &[ExitKind::Throw, ExitKind::Throw, ExitKind::Bypass],
            _ => &[ExitKind::Normal],
        };
        let segment = |index: u32| {
            let exits = if index == 0 { 1 } else { [0, 1, 1, 1, 1, 2, 2, 2, 3][random.usize(..9)] };
            let mut target =
                || if index + 1 < count && random.bool() { index + 1 } else { random.u32(1..count) };
            let targets: BTreeSet<u32> = (0..exits).map(|_| target()).collect();
            let exit = |to| Exit {
                to: Segment::from_u32(to),
                kind: if index > 0 && random.u32(..5) == 0 {
                    unusual[random.usize(..unusual.len())]
                } else {
                    ExitKind::Normal
                },
            };
            let exits = targets.into_iter().map(exit).collect();
            SegmentData {
                exits,
                may_stop: index > 0 && random.bool(),
                has_statement: unusual != [ExitKind::Unwind] && random.bool(),
            }
        };
        if let Some(model) = model((0..count).map(segment)) {
            return model;
        }
    }
}

/// `None` for a walk that got into a cycle where it cannot stop.
fn random_walk(flow: &Flow, random: &mut Rng) -> Option<Vec<Segment>> {
    let mut walk = vec![random.choice(flow.starts().collect::<Vec<_>>())?];
    while walk.len() < 200 {
        let segment = walk[walk.len() - 1];
        match random.choice(flow.exits(segment)) {
            Some(exit) if !(flow.may_stop(segment) && random.u32(..12) == 0) => walk.push(exit.to),
            _ => return Some(walk),
        }
    }
    None
}

fn expected(model: &Model, walks: &[Vec<Segment>]) -> Coverage {
    let mut coverage = Coverage::default();
    let flow = &model.flow;
    let exit = |pair: &[Segment]| flow.exit_to(pair[0], pair[1]).unwrap();
    let mut usual: BTreeSet<Segment> = flow.starts().collect();
    for _ in flow.segments() {
        let exits =
            usual.iter().flat_map(|&segment| flow.exits(segment)).filter(|exit| !exit.is_exceptional());
        usual.extend(exits.map(|exit| exit.to).collect::<Vec<_>>());
    }
    for family in Family::ALL {
        let blocks = &model.blocks[family];
        // Whether a walk that is at the first segment of the path goes along it, to the last statement.
        let follows = |mut walk: &[Segment], path: &[Vertex]| {
            let (&last, others) = path.split_last().unwrap();
            for &vertex in others {
                let inside =
                    walk.iter().zip(blocks.segments(vertex)).take_while(|(one, other)| one == other).count();
                if inside == 0
                    || inside == walk.len()
                    || !family.allows(&flow.exits(walk[inside - 1])[exit(&walk[inside - 1..])])
                {
                    return false;
                }
                walk = &walk[inside..];
            }
            let segments = blocks.segments(last);
            walk.starts_with(
                &segments[..=segments.iter().rposition(|&segment| flow.has_statement(segment)).unwrap_or(0)],
            )
        };
        for path in prime_paths(&blocks.graph) {
            let of_family = family == Family::Ordinary
                || path.iter().any(|&vertex| !usual.contains(&blocks.segments(vertex)[0]));
            if of_family
                && walks.iter().any(|walk| (0..walk.len()).any(|start| follows(&walk[start..], &path)))
            {
                coverage.paths[family].insert(path.into());
            }
        }
    }
    coverage.entered = walks.iter().flatten().copied().collect();
    let branches = walks.iter().flat_map(|walk| walk.windows(2)).filter(|pair| flow.exits(pair[0]).len() > 1);
    coverage.branches = branches.map(|pair| (pair[0], exit(pair))).collect();
    coverage
}

fn observed(model: &Model, plan: &Plan, walks: &[Vec<Segment>]) -> Coverage {
    let mut at = HashMap::<Place, Vec<Action>>::new();
    plan.actions.iter().for_each(|&(place, action)| at.entry(place).or_default().push(action));
    let mut words = vec![0_u64; plan.words.len()];
    let mut windows = BTreeSet::<Vec<u32>>::new();
    let after = |made: u32| plan.moves[made as usize].next.clone();
    for walk in walks {
        // Registers start as rubbish.
        let mut registers = vec![u64::MAX; plan.registers as usize];
        let (mut state, mut shift) = (Vec::new(), 0);
        let exit = |pair: &[Segment]| Place::Exit(pair[0], model.flow.exit_to(pair[0], pair[1]).unwrap());
        let places = walk.windows(2).flat_map(|pair| [exit(pair), Place::Entry(pair[1])]);
        for action in
            [Place::Entry(walk[0])].into_iter().chain(places).filter_map(|place| at.get(&place)).flatten()
        {
            match *action {
                Action::Begin(step) => state = vec![step.as_u32()],
                Action::Advance(slot) => {
                    let slot = slot.checked_add_signed(std::mem::take(&mut shift)).unwrap();
                    state.push(after(state[state.len() - 1]).nth_back(slot).unwrap());
                }
                Action::Shift(slots) => shift += slots,
                Action::Mark(bit) => words[bit as usize / 64] |= 1 << (bit % 64),
                Action::Record(register, word) => {
                    words[word as usize] |= registers[register as usize] & plan.words[word as usize];
                }
                Action::Assign(register, bits) => registers[register as usize] = bits,
                Action::And(register, bits) => registers[register as usize] &= bits,
                Action::Or(register, bits) => registers[register as usize] |= bits,
            }
            if let (Action::Begin(_) | Action::Advance(_), Some((&last, others))) =
                (action, state.split_last())
            {
                let steps = state.iter().flat_map(|&made| &plan.moves[made as usize].steps);
                let window: Vec<u32> = steps.map(|step| step.as_u32()).collect();
                windows.extend((1..=window.len()).map(|length| window[..length].to_vec()));
                let repeated = others.iter().position(|&made| after(made) == after(last));
                state.drain(..repeated.map_or(0, |position| position + 1));
            }
        }
    }
    let mut replay = Replay::new(model);
    match &plan.layout {
        Layout::Bitsets(layout) => replay.words(layout, &words).unwrap(),
        Layout::Automaton => {
            windows
                .iter()
                .for_each(|window| replay.window(window.len() - 1, window[window.len() - 1]).unwrap());
        }
    }
    replay.finish()
}

fn bitsets(model: &Model, steps: &Steps, reductions: Reductions) -> Plan {
    let blocks = &model.blocks[Family::Ordinary];
    let walks: Vec<_> = blocks.paths(Budget::DEFAULT).iter().map(|path| blocks.walk(&path)).collect();
    plan_bitsets(&model.flow, steps, &walks, reductions)
}

#[test]
fn both_methods_see_what_the_definition_does() {
    let (mut covered, mut exceptional, mut wide, mut passing) = (0, 0, 0, 0);
    for seed in 0..8000 {
        let mut random = Rng::with_seed(seed);
        let model = random_model(&mut random);
        let walks: Vec<_> =
            (0..random.usize(1..5)).filter_map(|_| random_walk(&model.flow, &mut random)).collect();
        let expected = expected(&model, &walks);
        let steps = Steps::new(&model.flow);
        let some = Reductions {
            skip_buckets: random.bool(),
            drop_masks: random.bool(),
            mask_chains_once: random.bool(),
            fold_constants: random.bool(),
        };
        let mut plans = vec![
            choose(&model, &steps, Method::Automaton, false),
            choose(&model, &steps, Method::Bitsets, false),
        ];
        plans.extend((plans[1].layout != Layout::Automaton).then(|| bitsets(&model, &steps, some)));
        for plan in &plans {
            assert_eq!(observed(&model, plan, &walks), expected, "seed {seed}: {plan:?}");
        }
        covered += expected.paths[Family::Ordinary].len();
        exceptional += expected.paths[Family::Exceptional].len();
        passing += usize::from(plans[0].moves.iter().any(|made| made.steps.len() > 1));
        wide += usize::from(plans[1].registers > 1);
    }
    assert!(
        covered > 5000 && exceptional > 200 && wide > 20 && passing > 200,
        "{covered} {exceptional} {wide} {passing}"
    );
}

fn from_successors(successors: &[&[u32]]) -> Model {
    let exit = |&to: &u32| Exit { to: Segment::from_u32(to), kind: ExitKind::Normal };
    model(successors.iter().map(|targets| SegmentData {
        exits: targets.iter().map(exit).collect(),
        may_stop: true,
        has_statement: false,
    }))
    .unwrap()
}

/// The number of actions other than marks.
fn size(model: &Model, reductions: Reductions) -> usize {
    let plan = bitsets(model, &Steps::new(&model.flow), reductions);
    plan.actions.iter().filter(|(_, action)| !matches!(action, Action::Mark(_))).count()
}

#[test]
fn each_reduction_saves_code() {
    // A branch between six `if`s in a row, and a loop around an `if` whose body has three calls.
    let model = from_successors(&[
        &[1],
        &[2, 15],
        &[3, 4],
        &[4],
        &[5, 6],
        &[6],
        &[7, 8],
        &[8],
        &[9, 10],
        &[10],
        &[11, 12],
        &[12],
        &[13, 14],
        &[14],
        &[],
        &[16, 21],
        &[17, 20],
        &[18],
        &[19],
        &[20],
        &[15],
        &[],
    ]);
    let none = Reductions::NONE;
    let sizes = [
        none,
        Reductions { skip_buckets: true, ..none },
        Reductions { drop_masks: true, ..none },
        Reductions { mask_chains_once: true, ..none },
        Reductions { fold_constants: true, ..none },
        Reductions::ALL,
    ];
    assert_eq!(sizes.map(|reductions| size(&model, reductions)), [72, 44, 34, 68, 36, 29]);
}

#[test]
fn a_function_with_no_join_needs_no_register() {
    assert_eq!(size(&from_successors(&[&[1], &[2, 3], &[], &[4, 5], &[], &[]]), Reductions::ALL), 0);
}

#[test]
fn the_automaton_has_at_most_one_transition_for_each_edge_and_start() {
    for seed in 0..500 {
        let model = random_model(&mut Rng::with_seed(seed));
        let edges: usize = model.flow.segments().map(|segment| model.flow.exits(segment).len()).sum();
        let plan = plan_automaton(&model.flow, &Steps::new(&model.flow));
        let sites = plan.actions.iter().filter(|(_, action)| !matches!(action, Action::Shift(_)));
        assert!(sites.count() <= edges + model.flow.starts().count());
    }
}

#[test]
fn the_ways_into_a_join_share_one_transition() {
    // `if (a && b) f();`
    let model = from_successors(&[&[1], &[2, 4], &[3, 4], &[4], &[]]);
    let segment = Segment::from_u32;
    let actions = plan_automaton(&model.flow, &Steps::new(&model.flow)).actions;
    let expected = [
        (Place::Exit(segment(1), 0), Action::Advance(1)),
        (Place::Exit(segment(2), 0), Action::Advance(1)),
        (Place::Entry(segment(4)), Action::Advance(0)),
    ];
    assert_eq!(actions[actions.len() - 3..], expected);
}

#[test]
fn a_step_that_is_sure_to_lead_to_another_branch_has_no_code() {
    // `if (*p) { if (local) return 1; return 2; } return 3;`
    let successors: [&[u32]; 6] = [&[1], &[2, 5], &[3, 4], &[], &[], &[]];
    let exit = |&to: &u32| Exit { to: Segment::from_u32(to), kind: ExitKind::Normal };
    let segment = |at: usize| SegmentData {
        exits: successors[at].iter().map(exit).collect(),
        may_stop: at == 1,
        has_statement: false,
    };
    let flow = model((0..6).map(segment)).unwrap().flow;
    let way = |from, index, slot| (Place::Exit(Segment::from_u32(from), index), Action::Advance(slot));
    assert_eq!(
        plan_automaton(&flow, &Steps::new(&flow)).actions[1..],
        [way(2, 0, 2), way(2, 1, 1), way(1, 1, 0)]
    );
}

#[test]
fn a_window_that_no_run_could_make_is_refused() {
    let model = from_successors(&[&[1], &[2, 3], &[], &[]]);
    let mut replay = Replay::new(&model);
    assert!(replay.window(0, 99).is_err());
    assert!(replay.window(1, 0).is_err());
    assert!(replay.window(0, 0).is_ok() && replay.window(1, 0).is_err());
}
