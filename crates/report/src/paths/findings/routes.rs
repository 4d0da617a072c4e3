//! Routes to test, as decisions in the source.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use primrose_coverage::record::Choice;
use primrose_coverage::report::Stop;
use primrose_paths::feasibility::{Guide, Prover};
use primrose_paths::routes::{Edge, Merit, Route, Task, plan};
use primrose_paths::{BigUint, Family, Graph, PrimePaths, Vertex};
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::Xxh3;

use super::proving::Bodies;
use super::{Findings, Judged};
use crate::paths::progress;
use crate::paths::scope::exclusion::excluded_edges;
use crate::wording::counted;

/// Taking the infeasible paths out of a larger DAG costs more than it saves the search.
const LARGEST_SIFTED: usize = 20_000;
/// The report's functions share the search for hard routes, so naming one function finds more of its own.
const SHARED_EFFORT: usize = 400_000;
/// How many functions the solver plans for, before it is asked whether any other may have a better route.
const FIRST_BATCH: usize = 32;
/// The most decisions in a loop's trip that is shown once, with a count.
const LONGEST_REPEAT: usize = 32;

/// Names a route, for as long as its function's name and graph stay the same.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct RouteId(u32);

impl RouteId {
    fn of(function: &Judged, walk: &[Vertex]) -> Self {
        let mut hasher = Xxh3::new();
        hasher.update(function.file().file_name().unwrap_or_default().as_encoded_bytes());
        hasher.update(function.record().name.as_bytes());
        walk.iter().for_each(|vertex| hasher.update(&vertex.as_u32().to_le_bytes()));
        Self(hasher.digest() as u32)
    }
}

impl fmt::Display for RouteId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:08x}", self.0)
    }
}

impl FromStr for RouteId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = u32::from_str_radix(text, 16).ok().filter(|_| text.len() == 8);
        number.map(Self).ok_or("give the eight hexadecimal digits that `--next` prints after a route's gain")
    }
}

pub struct Suggestion<'a> {
    pub id: RouteId,
    pub route: Route,
    /// What the arguments must be, as C conditions that all hold.
    pub arguments: Vec<String>,
    /// Where the arguments decide the route, values that take it, such as `n = 3`.
    pub values: Vec<String>,
    pub repeats: Vec<Repeat<'a>>,
    /// Whether it goes as far as an exit.
    pub is_complete: bool,
}

/// Decisions that are made `times` times over.
pub struct Repeat<'a> {
    pub times: usize,
    pub decisions: Vec<Decision<'a>>,
}

#[derive(Clone)]
pub struct Decision<'a> {
    pub edge: Edge,
    pub stop: Stop<'a>,
    pub choice: &'a Choice,
    /// What holds when the branch takes this edge.
    pub condition: Option<String>,
}

impl Suggestion<'_> {
    pub fn gain(&self) -> String {
        counted(&self.route.gain, "more path")
    }

    /// What to say after the last decision.
    pub fn ending(&self) -> Option<&'static str> {
        match self.is_complete {
            true => self.repeats.is_empty().then_some("Any call will do."),
            false => Some("Then go on by any way: the route stops short of an exit."),
        }
    }
}

/// Does `work` for each function that is wanted, in parallel, with its prover if it has an
/// uncovered path. Each unit's bodies are in memory only while its functions are worked on.
pub fn for_each_function<'a, T: Send>(
    findings: &'a Findings<'a>,
    is_wanted: impl Fn(usize, &Judged) -> bool,
    work: impl Fn(usize, &'a Judged<'a>, Option<&mut Prover>) -> T + Sync,
) -> Vec<T> {
    let mut units = BTreeMap::<_, Vec<_>>::new();
    for (index, function) in findings.functions.iter().enumerate() {
        if !is_wanted(index, function) {
            continue;
        }
        let is_done = function.total(Family::Ordinary) == BigUint::from(function.covered(Family::Ordinary));
        let unit = (!is_done).then(|| function.instances[0].unit.file.id());
        units.entry(unit).or_default().push((index, function));
    }
    let results = units.into_par_iter().flat_map_iter(|(id, mut functions)| {
        // Proving has warned of a unit whose bodies cannot be read.
        let unit = id.and(functions.first()).map(|(_, function)| function.instances[0].unit);
        let bodies = unit.and_then(|unit| Bodies::of(unit, findings.options.lower).ok());
        let analysis = bodies.as_ref().map(Bodies::analysis);
        // The largest first, so that no thread is left alone with it at the end.
        functions.sort_by_key(|(_, function)| Reverse(function.model.flow.segment_count()));
        let each = |(index, function): (usize, &'a Judged<'a>)| {
            let mut prover = bodies
                .as_ref()
                .zip(analysis.as_ref())
                .map(|(bodies, analysis)| bodies.narrator(analysis, function, Family::Ordinary));
            let result = work(index, function, prover.as_mut());
            progress::advance();
            (index, result)
        };
        functions.into_par_iter().with_max_len(1).map(each).collect::<Vec<_>>()
    });
    results.collect::<BTreeMap<_, _>>().into_values().collect()
}

/// The `count` best routes of all the report's functions.
pub fn best<'a>(findings: &'a Findings<'a>, count: usize) -> Vec<(&'a Judged<'a>, Suggestion<'a>)> {
    best_except(findings, count, &[])
}

/// As [`best`], without the routes that the user has turned down.
pub fn best_except<'a>(
    findings: &'a Findings<'a>,
    count: usize,
    rejected: &[RouteId],
) -> Vec<(&'a Judged<'a>, Suggestion<'a>)> {
    let (hopes, mut all) = (hopes(findings), Vec::<(usize, Suggestion)>::new());
    let (mut rest, mut size) = (&hopes[..], FIRST_BATCH);
    while let Some(&(Reverse(hope), _)) = rest.first()
        && all.get(count.saturating_sub(1)).is_none_or(|(_, last)| last.route.merit < hope)
    {
        let batch;
        (batch, rest) = rest.split_at(size.min(rest.len()));
        size *= 2;
        let chosen: FxHashSet<_> = batch.iter().map(|&(_, index)| index).collect();
        let check = |index, function, prover: Option<&mut Prover>| {
            let guide = &mut Guide::new(prover).with_solver(batch.len());
            let found = suggest_except(findings, function, &candidates(function), guide, count, rejected);
            found.into_iter().map(|suggestion| (index, suggestion)).collect::<Vec<_>>()
        };
        let each = || for_each_function(findings, |index, _| chosen.contains(&index), check);
        all.extend(progress::stage("Checking routes", Some(batch.len()), each).into_iter().flatten());
        all.sort_by_key(|(index, suggestion)| (Reverse(suggestion.route.merit), *index));
        all.truncate(count);
    }
    all.into_iter().map(|(index, suggestion)| (&findings.functions[index], suggestion)).collect()
}

/// The functions that have a route, the most hopeful first. The solver is too slow to ask about them all, so this
/// has the merit of each one's best route by intervals alone.
fn hopes(findings: &Findings) -> Vec<(Reverse<Merit>, usize)> {
    let hope = |index, function: &Judged, prover: Option<&mut Prover>| {
        let best = routes(findings, function, &candidates(function), &mut Guide::new(prover), 1, &[]);
        best.first().map(|route| (Reverse(route.merit), index))
    };
    let each = || for_each_function(findings, |_, _| true, hope);
    let each = progress::stage("Planning routes", Some(findings.functions.len()), each);
    let mut hopes: Vec<_> = each.into_iter().flatten().collect();
    hopes.sort();
    hopes
}

/// A function's paths, less those that a proof of either kind rules out, where that is cheap to do.
pub fn candidates<'f>(function: &'f Judged) -> Cow<'f, PrimePaths> {
    let (paths, proofs) =
        (&function.paths[Family::Ordinary], function.feasibility[Family::Ordinary].ruled_out());
    if proofs.list().is_empty() || paths.nodes().len() > LARGEST_SIFTED {
        Cow::Borrowed(paths)
    } else {
        Cow::Owned(proofs.survivors(paths, true))
    }
}

/// Up to `count` routes through one function, the best first, and whether any was withheld because it could not be checked.
pub fn suggest<'a>(
    findings: &Findings,
    function: &Judged<'a>,
    paths: &PrimePaths,
    prover: Option<&mut Prover>,
    count: usize,
) -> (Vec<Suggestion<'a>>, bool) {
    let guide = &mut Guide::new(prover).with_rationed_solver(findings.functions.len());
    (suggest_except(findings, function, paths, guide, count, &[]), guide.has_withheld())
}

fn routes(
    findings: &Findings,
    function: &Judged,
    paths: &PrimePaths,
    guide: &mut Guide,
    count: usize,
    rejected: &[RouteId],
) -> Vec<Route> {
    let whole = &function.model.blocks[Family::Ordinary].graph;
    let excluded = excluded_edges(function, Family::Ordinary, &findings.sources);
    let allowed = edges(whole).filter(|edge| !excluded.contains(edge));
    let numbered = allowed.map(|(from, to)| (from.as_u32() as usize, to.as_u32() as usize));
    let graph = Graph::new(whole.vertex_count(), numbered);
    let covered: Vec<&[Vertex]> =
        function.coverage.paths[Family::Ordinary].iter().map(|path| &path[..]).collect();
    let task = Task {
        graph: &graph,
        paths,
        covered: &covered,
        proofs: function.feasibility[Family::Ordinary].ruled_out(),
        effort: SHARED_EFFORT / findings.functions.len(),
        is_private: is_private(findings, function),
        is_rejected: &|walk| rejected.contains(&RouteId::of(function, walk)),
    };
    plan(task, guide, count)
}

fn suggest_except<'a>(
    findings: &Findings,
    function: &Judged<'a>,
    paths: &PrimePaths,
    guide: &mut Guide,
    count: usize,
    rejected: &[RouteId],
) -> Vec<Suggestion<'a>> {
    let whole = &function.model.blocks[Family::Ordinary].graph;
    let routes = routes(findings, function, paths, guide, count, rejected);
    let describe = |route: Route| {
        let conditions = guide.conditions(&route.vertices);
        Suggestion {
            id: RouteId::of(function, &route.vertices),
            arguments: conditions.arguments,
            values: guide.values(&route.vertices).unwrap_or_default(),
            repeats: folded(&decisions(function, &route.vertices, conditions.steps)),
            is_complete: route.vertices.last().is_some_and(|&last| whole.successors(last).is_empty()),
            route,
        }
    };
    routes.into_iter().map(describe).collect()
}

/// Whether it seems that only its own file can call a function. Builds do not record linkage, so this reads the source.
fn is_private(findings: &Findings, function: &Judged) -> bool {
    let (instance, record) = (function.instances[0], function.record());
    let text = findings.sources.file(instance.home()).text();
    let (above, own) = (text.excerpt(record.line.number.saturating_sub(1)), text.excerpt(record.line.number));
    let says_static = |line: &str| line.split_whitespace().next() == Some("static");
    let is_local = match record.symbol.starts_with(b"_Z") {
        true => record.symbol.starts_with(b"_ZL") || record.name.contains("(anonymous namespace)"),
        false => says_static(own) || says_static(above) && !above.ends_with([';', '}']),
    };
    is_local && instance.file() == instance.unit.main_file()
}

/// The branches of a walk. `tests` has what holds at each of its first steps.
pub fn decisions<'a>(
    function: &Judged<'a>,
    walk: &[Vertex],
    tests: Vec<Option<String>>,
) -> Vec<Decision<'a>> {
    let graph = &function.model.blocks[Family::Ordinary].graph;
    let tests = tests.into_iter().chain(std::iter::repeat(None));
    let steps = walk.windows(2).zip(tests).filter(|(edge, _)| graph.successors(edge[0]).len() > 1);
    let decisions = steps.filter_map(|(edge, condition)| {
        function.stops(Family::Ordinary, edge).into_iter().find_map(|stop| {
            let (_, choice) = stop.decision?;
            Some(Decision { edge: (edge[0], edge[1]), stop, choice, condition: condition.clone() })
        })
    });
    decisions.collect()
}

pub fn edges(graph: &Graph) -> impl Iterator<Item = Edge> {
    graph.vertices().flat_map(|from| graph.successors(from).iter().map(move |&to| (from, to)))
}

/// Gathers repeats, so that a hundred trips round a loop take no more room than one.
fn folded<'a>(mut rest: &[Decision<'a>]) -> Vec<Repeat<'a>> {
    let mut repeats = Vec::<Repeat>::new();
    while let Some(first) = rest.first() {
        let periods = (1..=LONGEST_REPEAT.min(rest.len() / 2)).map(|length| {
            let is_same =
                |trip: &&[Decision]| trip.iter().zip(rest).all(|(one, other)| one.edge == other.edge);
            (length, rest.chunks_exact(length).take_while(is_same).count())
        });
        let best =
            periods.filter(|&(_, times)| times > 1).min_by_key(|&(length, times)| Reverse(length * times));
        let (length, times) = best.unwrap_or((1, 1));
        match repeats.last_mut() {
            Some(last) if last.times == 1 && times == 1 => last.decisions.push(first.clone()),
            _ => repeats.push(Repeat { times, decisions: rest[..length].to_vec() }),
        }
        rest = &rest[length * times..];
    }
    repeats
}
