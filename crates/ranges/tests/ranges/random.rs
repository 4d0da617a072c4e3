//! Whatever the engine says of a random module, no run of it may contradict, unless the run has undefined
//! behaviour of a kind that the answer names. `PRIMROSE_SEEDS=FROM..TO` runs other seeds.

use fastrand::Rng;
use primrose_ir::graph::Dominators;
use primrose_ir::{Block, Edge, Func, Function, Module, Op, SecondaryMap, Value, alike};
use primrose_ranges::{
    Assumptions, At, Options, Oracles, Paths, Query, Range, Solver, Strength, Unit, World,
};

use crate::generate;
use crate::interpret::{Event, Machine, Trace, Word, float, order};

fn seeds(count: u64) -> std::ops::Range<u64> {
    let Ok(text) = std::env::var("PRIMROSE_SEEDS") else { return 0..count };
    let (from, to) = text.split_once("..").expect("PRIMROSE_SEEDS is FROM..TO");
    from.parse().unwrap()..to.parse().unwrap()
}

fn any_options(rng: &mut Rng) -> Options {
    let full = Options::default();
    match rng.u8(..12) {
        0 => Options { strength: Strength::Cheap, ..full },
        1 => Options { budget: rng.u64(..200), ..full },
        2 | 3 => Options { oracles: Oracles::from_bits_truncate(rng.u16(..)), ..full },
        4 => Options { assume: Assumptions::from_bits_truncate(rng.u16(..)), ..full },
        _ => full,
    }
}

/// How often each kind of answer said something, to show that the checks are not empty.
#[derive(Debug, Default)]
struct Tally {
    ranges: u64,
    relations: u64,
    sources: u64,
    trips: u64,
    refuted_detours: u64,
    arguments: u64,
}

struct Judge<'j, 'u> {
    module: &'j Module,
    function: &'j Function,
    dominators: &'j Dominators,
    query: &'j mut Query<'u>,
    rng: &'j mut Rng,
    tally: &'j mut Tally,
    seed: u64,
    words: SecondaryMap<Value, Option<Word>>,
    /// The values that have been set, newest last.
    recent: Vec<Value>,
    broken: Assumptions,
}

fn holds(range: &Range, word: Word) -> bool {
    range.as_int().is_none_or(|int| int.contains(word))
        && range.as_float().is_none_or(|set| set.contains(float(word)))
}

impl Judge<'_, '_> {
    fn require(&self, is_true: bool, assumes: Assumptions, claim: impl FnOnce() -> String) {
        let name = &self.module[self.function.symbol].name;
        let excused = assumes.intersects(self.broken);
        assert!(
            is_true || excused,
            "{}\nseed {}, in {name}: {}, assuming {assumes:?}",
            self.module,
            self.seed,
            claim()
        );
    }

    fn member(&mut self, range: Range, word: Word, what: impl FnOnce() -> String) {
        self.tally.ranges += u64::from(!range.is_full() && !range.assumes().intersects(self.broken));
        self.require(holds(&range, word), range.assumes(), || {
            format!("{} is {word}, outside {range:?}", what())
        });
    }

    /// A value that has been set, and whose definition dominates the present place in `block`.
    fn visible(&mut self, block: Block, at: At) -> Option<(Value, Word)> {
        let back = self.rng.usize(..self.recent.len()).min(self.rng.usize(..40));
        let value = self.recent[self.recent.len() - 1 - back];
        let place = |inst| self.function[block].insts.iter().position(|&other| other == inst);
        let is_visible = match (self.function[value].block, at) {
            (Some(home), At::Before(inst)) if home == block => place(value) < place(inst),
            // The last instruction has no result on an exception edge.
            (Some(home), At::Edge(edge)) if home == block && !self.function[edge].kind.is_normal() => false,
            (home, _) => home.is_none_or(|home| self.dominators.dominates(home, block)),
        };
        is_visible.then_some((value, self.words[value]?))
    }

    fn place(&mut self, block: Block, at: At) {
        let visible: Vec<_> = (0..4).filter_map(|_| self.visible(block, at)).collect();
        for (index, &(a, x)) in visible.iter().enumerate() {
            let range = self.query.at(a, at);
            self.member(range, x, || format!("{a} at {at:?}"));
            let ty = self.function[a].ty;
            for &(b, y) in visible[..index].iter().filter(|(b, _)| alike(self.function[*b].ty, ty) && *b != a)
            {
                if ty.as_int().is_some() || ty.is_float() {
                    let (relation, assumes) = self.query.relation(a, b, at);
                    self.tally.relations += u64::from(relation.bits() & 7 != 7);
                    let is_true = relation.bits() & order(ty, x, y) != 0;
                    self.require(is_true, assumes, || {
                        format!("{a} = {x} and {b} = {y} at {at:?} are not {relation:?}")
                    });
                }
            }
        }
    }

    fn values(&mut self, trace: &Trace) {
        let function = self.function;
        let mut trips = SecondaryMap::<Block, u128>::new();
        for &(event, broken) in &trace.events {
            self.broken = broken;
            match event {
                Event::Set(value, word) => {
                    if let Some(block) =
                        function[value].block.filter(|_| !matches!(function[value].op, Op::Phi(_)))
                    {
                        self.place(block, At::Before(value));
                    }
                    if let Some((source, assumes)) = self.query.source(value) {
                        self.tally.sources += 1;
                        let earlier = function.constant(source).or(self.words[source]);
                        self.require(earlier == Some(word), assumes, || {
                            format!("{value} does not repeat {source}")
                        });
                    }
                    let range = self.query.of(value);
                    self.member(range, word, || value.to_string());
                    self.words[value] = Some(word);
                    self.recent.push(value);
                }
                Event::Take(edge) => {
                    let (from, to) = (function[edge].from, function[edge].to);
                    if !function[edge].kind.is_normal() {
                        self.words[*function[from].insts.last().unwrap()] = None;
                    }
                    self.place(from, At::Edge(edge));
                    if let Some(assumes) = self.query.rules_out(edge) {
                        self.require(false, assumes, || format!("{edge} was taken"));
                    }
                    trips[to] = if self.dominators.dominates(to, from) { trips[to] + 1 } else { 0 };
                    let bound = self.query.trips(to);
                    self.tally.trips += u64::from(!bound.is_full());
                    self.member(bound, trips[to], || format!("the trip count of {to}"));
                }
                Event::Return(word) => {
                    let range = self.query.returns();
                    self.member(range, word, || "the result".into());
                }
            }
        }
    }

    /// Checks the ranges along the path, which ends once the run has taken `count` edges.
    fn end_of_path(&mut self, trace: &Trace, mut count: usize, paths: &mut Paths) {
        let function = self.function;
        let (end, mut words) =
            (function[*paths.edges().last().unwrap()].to, SecondaryMap::<Value, Option<Word>>::new());
        let is_phi = |value: Value| matches!(function[value].op, Op::Phi(_));
        for &(event, _) in &trace.events {
            match event {
                Event::Set(value, word) if count > 0 || is_phi(value) => words[value] = Some(word),
                Event::Take(edge) if count > 0 => {
                    count -= 1;
                    if !function[edge].kind.is_normal() {
                        words[*function[function[edge].from].insts.last().unwrap()] = None;
                    }
                }
                _ => break,
            }
        }
        for (value, word) in words.iter().filter_map(|(value, &word)| Some((value, word?))) {
            let is_visible =
                |home| if home == end { is_phi(value) } else { self.dominators.dominates(home, end) };
            if function[value].block.is_none_or(is_visible) {
                self.member(paths.range(value), word, || format!("{value} after {:?}", paths.edges()));
            }
        }
    }

    /// Follows the run from several of its blocks, trying the ways not taken as a search would.
    fn paths(&mut self, trace: &Trace, paths: &mut Paths) {
        let function = self.function;
        let taken =
            |&(event, broken)| if let Event::Take(edge) = event { Some((edge, broken)) } else { None };
        let edges: Vec<(Edge, Assumptions)> = trace.events.iter().filter_map(taken).collect();
        for first in (0..edges.len()).filter(|&first| first == 0 || self.rng.u8(..4) == 0).collect::<Vec<_>>()
        {
            paths.start(function[edges[first].0].from);
            for &(edge, broken) in edges[first..].iter().take(24) {
                self.broken = broken;
                for &other in function[function[edge].from].succs.iter().filter(|&&other| other != edge) {
                    self.tally.refuted_detours += u64::from(paths.push(other).is_some());
                    paths.pop();
                }
                if let Some(found) = paths.push(edge).cloned() {
                    self.require(false, found.assumes, || {
                        format!("{:?} was taken: {found:?}", paths.edges())
                    });
                    let shortest = paths.shortest().unwrap();
                    self.require(false, shortest.assumes, || {
                        format!("{:?} was taken: {shortest:?}", paths.edges())
                    });
                }
            }
            self.end_of_path(trace, first + paths.edges().len(), paths);
            for (param, range) in paths.arguments().ranges {
                self.tally.arguments += 1;
                self.member(range, self.words[param].unwrap(), || format!("{param} on {:?}", paths.edges()));
            }
        }
    }
}

#[test]
fn no_run_contradicts_an_answer() {
    let mut tally = Tally::default();
    for seed in seeds(2500) {
        let (module, mut rng) = (generate::module(seed), Rng::with_seed(seed));
        primrose_ir::verify(&module).unwrap_or_else(|error| panic!("{module}\nseed {seed}: {error}"));
        let unit = Unit::new(&module, any_options(&mut rng));
        let runs = module.functions.keys().flat_map(|func| [func; 6]);
        let traces: Vec<_> = runs.flat_map(|func| Machine::run(&module, func, rng.u64(..))).collect();
        for (func, function) in &module.functions {
            let (dominators, mut query, mut paths) =
                (Dominators::new(function), unit.query(func), unit.paths(func));
            for trace in traces.iter().filter(|trace| trace.func == func).take(12) {
                let (words, recent, broken) = Default::default();
                let (module, dominators, query, rng, tally) =
                    (&module, &dominators, &mut query, &mut rng, &mut tally);
                let mut judge =
                    Judge { module, function, dominators, query, rng, tally, seed, words, recent, broken };
                judge.values(trace);
                judge.paths(trace, &mut paths);
            }
        }
    }
    println!("{tally:?}");
    let Tally { ranges, relations, sources, trips, refuted_detours, arguments } = tally;
    let least = [ranges, relations, sources, trips, refuted_detours, arguments].into_iter().min().unwrap();
    assert!(least >= seeds(2500).count() as u64, "{tally:?}");
}

/// Follows a run from several of its blocks, assuming away only what it has not done. Gives how many of the ways not
/// taken are refuted.
fn follow_precisely(
    function: &Function,
    trace: &Trace,
    solver: &mut Solver,
    rng: &mut Rng,
) -> Result<u64, String> {
    let taken = |&(event, broken)| if let Event::Take(edge) = event { Some((edge, broken)) } else { None };
    let edges: Vec<(Edge, Assumptions)> = trace.events.iter().filter_map(taken).collect();
    let mut refuted = 0;
    for first in (0..edges.len()).filter(|&first| first == 0 || rng.u8(..4) == 0) {
        let path = &edges[first..edges.len().min(first + 12)];
        let world = World::assuming(!path[path.len() - 1].1);
        solver.start(function[path[0].0].from, world);
        for (length, &(edge, _)) in path.iter().enumerate() {
            for &other in function[function[edge].from].succs.iter().filter(|&&other| other != edge) {
                refuted += u64::from(solver.push(other).is_err());
                solver.truncate(length);
            }
            solver.push(edge).map_err(|_| format!("{:?} was taken in {world:?}", &path[..=length]))?;
        }
    }
    Ok(refuted)
}

#[test]
fn no_run_contradicts_the_solver() {
    let mut refuted = 0;
    for seed in seeds(500) {
        let (module, mut rng) = (generate::module(seed), Rng::with_seed(seed));
        let unit = Unit::new(&module, any_options(&mut rng));
        let runs = module.functions.keys().flat_map(|func| [func; 4]);
        let traces: Vec<_> = runs.flat_map(|func| Machine::run(&module, func, rng.u64(..))).collect();
        for (func, function) in &module.functions {
            let Some(mut solver) = unit.solver(func) else { continue };
            for trace in traces.iter().filter(|trace| trace.func == func).take(6) {
                refuted += follow_precisely(function, trace, &mut solver, &mut rng)
                    .unwrap_or_else(|error| panic!("{module}\nseed {seed}, in {func}: {error}"));
            }
        }
    }
    println!("{refuted} ways not taken were refuted");
    assert!(refuted >= seeds(500).count() as u64);
}

#[derive(Clone, Copy, Debug)]
enum Question {
    Of(Value),
    Before(Value, Value),
    Trips(Block),
    Returns,
}

fn questions(module: &Module) -> Vec<(Func, Question)> {
    let mut all = Vec::new();
    for (func, function) in &module.functions {
        all.push((func, Question::Returns));
        all.extend(function.blocks.keys().map(|block| (func, Question::Trips(block))));
        for (value, data) in &function.values {
            all.push((func, Question::Of(value)));
            let operands = data.op.operands().into_iter().filter(|_| !matches!(data.op, Op::Phi(_)));
            all.extend(operands.map(|operand| (func, Question::Before(operand, value))));
        }
    }
    all
}

fn answer(query: &mut Query, question: Question) -> Range {
    match question {
        Question::Of(value) => query.of(value),
        Question::Before(value, inst) => query.before(value, inst),
        Question::Trips(header) => query.trips(header),
        Question::Returns => query.returns(),
    }
}

/// The answers to `all`, asked in a random order of a new unit.
fn answers(module: &Module, options: Options, all: &[(Func, Question)], rng: &mut Rng) -> Vec<Range> {
    let unit = Unit::new(module, options);
    let mut queries: primrose_ir::PrimaryMap<Func, _> =
        module.functions.keys().map(|func| unit.query(func)).collect();
    let (mut turns, mut found): (Vec<_>, _) = ((0..all.len()).collect(), vec![Range::UNKNOWN; all.len()]);
    rng.shuffle(&mut turns);
    turns.into_iter().for_each(|turn| found[turn] = answer(&mut queries[all[turn].0], all[turn].1));
    found
}

#[test]
fn no_answer_depends_on_the_order_of_the_questions() {
    for seed in seeds(600) {
        let (module, mut rng) = (generate::module(seed), Rng::with_seed(seed));
        let all = questions(&module);
        let [first, second] = [(); 2].map(|()| answers(&module, Options::default(), &all, &mut rng));
        for ((question, a), b) in all.iter().zip(first).zip(second) {
            assert_eq!(a, b, "{module}\nseed {seed}: {question:?}");
        }
    }
}

#[test]
fn no_verdict_depends_on_the_paths_tried_before() {
    for seed in seeds(300) {
        let (module, mut rng) = (generate::module(seed), Rng::with_seed(seed));
        let unit = Unit::new(&module, Options::default());
        for (func, function) in &module.functions {
            let (mut paths, mut start) = (unit.paths(func), function.entry());
            for _ in 0..40 {
                let end = paths.edges().last().map_or(start, |&edge| function[edge].to);
                match (rng.u8(..16), rng.choice(&function[end].succs)) {
                    (0, _) => {
                        start = rng.choice(function.blocks.keys().collect::<Vec<_>>()).unwrap();
                        paths.start(start);
                    }
                    (1..5, _) | (_, None) => paths.pop(),
                    (_, Some(&edge)) => {
                        let found = paths.push(edge).cloned();
                        let mut fresh = unit.paths(func);
                        fresh.start(start);
                        let expected = paths
                            .edges()
                            .iter()
                            .map(|&edge| fresh.push(edge).cloned())
                            .collect::<Vec<_>>()
                            .pop();
                        assert_eq!(Some(found), expected, "{module}\nseed {seed}: {:?}", paths.edges());
                    }
                }
            }
        }
    }
}
