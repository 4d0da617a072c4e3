//! The routes, paths and proofs that a function's page lists. The script draws the chosen one.

use std::collections::{BTreeMap, BTreeSet};

use maud::{Markup, html};
use primrose_paths::feasibility::{Guide, Proof, Prover};
use primrose_paths::routes::Edge;
use primrose_paths::{BigUint, Family, PrimePaths, Vertex};
use xxhash_rust::xxh3::xxh3_64;

use super::reasons::Reasons;
use super::{Site, about, graph, listing};
use crate::paths::findings::Judged;
use crate::paths::findings::routes::{Decision, Repeat, Suggestion, decisions};
use crate::paths::formats::names::Position;
use crate::paths::formats::tests;
use crate::wording::{abridged, compact};

/// Of each kind. `primrose paths --list` has them all.
const MOST_PATHS: usize = 12;
const LONGEST_CONDITION: usize = 120;

pub struct Choices<'c, 'a, 'p> {
    pub site: &'c Site<'a>,
    pub index: usize,
    pub function: &'a Judged<'a>,
    pub prover: Option<&'c mut Prover<'p>>,
}

/// All are in one group, so the arrow keys go through them. `name` is what the address says of it.
pub fn choice(name: &str, vertices: &[Vertex], label: Markup) -> Markup {
    html! {
        label {
            input type="radio" name="path" data-name=(name) value={ @for vertex in vertices { (vertex.as_u32()) " " } };
            span { (label) }
        }
    }
}

pub fn arguments(suggestion: &Suggestion) -> Markup {
    html! {
        @if !suggestion.arguments.is_empty() {
            p.arguments { "Arguments: " @for condition in &suggestion.arguments { code { (condition) } " " } }
        }
        @if !suggestion.values.is_empty() {
            p.arguments { "For example: " @for value in &suggestion.values { code { (value) } " " } }
        }
    }
}

/// Nothing if it has no path. `list` is what lists them all, where only some are `shown`.
fn group(title: &str, count: &BigUint, (shown, list): (usize, &str), body: Markup) -> Markup {
    html! {
        @if *count != BigUint::ZERO {
            fieldset data-kind=(title) {
                legend { (title) " " small { (compact(count)) } }
                (body)
                @if *count > BigUint::from(shown) { p.more { "For all of them, give " code { "--list " (list) } } }
            }
        }
    }
}

fn withheld(kind: &str, option: &str) -> Markup {
    html! {
        p.more {
            (kind) " that this report had no time to check are left out. For more, give "
            code { "--function NAME " (option) }
        }
    }
}

impl<'a> Choices<'_, 'a, '_> {
    pub fn routes(&self, routes: &[Suggestion], has_withheld: bool) -> Markup {
        html! {
            @if !routes.is_empty() || has_withheld {
                fieldset data-kind="Routes" {
                    legend { "What to test next" }
                    @for (rank, suggestion) in (1..).zip(routes) {
                        (choice(&format!("route-{rank}"), &suggestion.route.vertices, html! { b { "Route " (rank) } " covers " (suggestion.gain()) }))
                        div.directions {
                            (arguments(suggestion))
                            @for Repeat { times, decisions } in &suggestion.repeats {
                                @if *times > 1 { p { (times) " times:" } }
                                ol.repeated[*times > 1] { @for decision in decisions { (self.direction(decision)) } }
                            }
                            @if let Some(ending) = suggestion.ending() { p { (ending) } }
                        }
                    }
                    @if has_withheld { (withheld("Routes", "--next")) }
                }
            }
        }
    }

    pub fn refuted(&self) -> Markup {
        let refuted = &self.function.feasibility[Family::Ordinary].refuted;
        let paths: Vec<_> = refuted.iter().take(MOST_PATHS).map(|(path, _)| path.to_vec()).collect();
        let body = html! {
            p.note { "Either the program has undefined behaviour or a data race, or primrose has a fault." }
            (self.listed("refuted", &paths))
        };
        group("Taken, though proved infeasible", &refuted.len().into(), (MOST_PATHS, "covered"), body)
    }

    pub fn paths(&mut self, candidates: &PrimePaths) -> Markup {
        let (function, findings) = (self.function, self.site.findings);
        let (covered, proofs) =
            (&function.coverage.paths[Family::Ordinary], &function.feasibility[Family::Ordinary].proofs);
        let ruled_out = function.feasibility[Family::Ordinary].ruled_out();
        let tally = findings.tally([function]);
        let is_untested = |path: &[Vertex]| !covered.contains(path) && ruled_out.against(path).is_none();
        let (untested, has_withheld) = if tally.untested() == BigUint::ZERO {
            (Vec::new(), false)
        } else {
            let mut guide =
                Guide::new(self.prover.as_deref_mut()).with_rationed_solver(findings.functions.len());
            let untested = guide.sample(candidates, is_untested, MOST_PATHS);
            let has_withheld = guide.has_withheld() && untested.len() < MOST_PATHS;
            (untested, has_withheld)
        };
        let spacing = covered.len().div_ceil(MOST_PATHS).max(1);
        let covered: Vec<_> = covered.iter().step_by(spacing).map(|path| path.to_vec()).collect();
        let (outright, assuming) = proofs.list().split_at(proofs.list().partition_point(Proof::is_outright));
        html! {
            (group("Untested", &tally.untested(), (untested.len(), "untested"), html! {
                @if untested.is_empty() && !has_withheld { p.more { "None was found that a test with defined behaviour can take." } }
                (self.listed("path", &untested))
                @if has_withheld { (withheld("Paths", "--html FOLDER")) }
            }))
            (group("Infeasible", &tally.infeasible, (0, "infeasible"), html! {
                p.more { "No input takes these. Each holds a contradiction, such as:" }
                (self.proofs("proof", outright))
            }))
            (group("Infeasible if defined", &tally.infeasible_if_defined, (0, "infeasible"), html! {
                p.more {
                    "Only undefined behaviour or a data race takes these. "
                    @if findings.options.assume_defined { "They are left out, as " code { "--assume-defined" } " asks." }
                    @else { "They count as untested too, unless you give " code { "--assume-defined" } "." }
                }
                (self.proofs("proof-if-defined", assuming))
            }))
            (group("Covered", &tally.covered.into(), (covered.len(), "covered"), self.listed("path", &covered)))
        }
    }

    pub fn reasons(&self) -> Reasons<'_, 'a> {
        Reasons::within(self.site, self.index)
    }

    fn proofs(&mut self, kind: &str, proofs: &[Proof]) -> Markup {
        let mut said = BTreeSet::new();
        html! {
            @for proof in proofs.iter().take(MOST_PATHS) {
                @let reason = super::reasons::in_words(self.prover.as_deref_mut(), proof);
                @if said.insert(reason.clone()) {
                    (choice(&format!("{kind}-{}", said.len()), &proof.vertices, self.reasons().render(&reason)))
                }
            }
        }
    }

    /// Paths, each with its conditions and its tests.
    fn listed(&self, kind: &str, paths: &[Vec<Vertex>]) -> Markup {
        let (function, all_tests) = (self.function, &self.site.tests);
        let prover = self.prover.as_deref();
        // A test reads the same on every path, so each edge is put into words once.
        let mut known = BTreeMap::<Edge, Vec<Decision>>::new();
        let mut decisions_of = |path: &Vec<Vertex>| -> Vec<Decision> {
            let mut of_edge = |edge: &[Vertex]| {
                let describe = || {
                    decisions(function, edge, vec![prover.and_then(|prover| prover.test(edge[0], edge[1]))])
                };
                known.entry((edge[0], edge[1])).or_insert_with(describe).clone()
            };
            path.windows(2).flat_map(&mut of_edge).collect()
        };
        let each: Vec<_> = paths.iter().map(&mut decisions_of).collect();
        let labels = labels(function, paths, &each);
        html! {
            @for ((path, decisions), label) in paths.iter().zip(&each).zip(labels) {
                @let number = function.paths[Family::Ordinary].rank(path);
                @let name = number.as_ref().map_or_else(|| format!("x{:x}", xxh3_64(format!("{path:?}").as_bytes())), BigUint::to_string);
                (choice(&format!("{kind}-{name}"), path, html! { span.lines { (label) } }))
                div.directions {
                    @if let Some(number) = number { p { small { "Path " (number) } } }
                    @if let Some(names) = tests::named(all_tests, all_tests.covering(self.index, Family::Ordinary, path)) {
                        p.tests { a href=(about::TESTS) { "Tests" } ": " (abridged(&names, 2000)) }
                    }
                    ol { @for decision in decisions { (self.direction(decision)) } }
                }
            }
        }
    }

    fn direction(&self, Decision { edge: (from, to), stop, choice, condition, .. }: &Decision) -> Markup {
        let position = Position { column: None, ..self.site.findings.position(self.function, stop) };
        html! {
            li data-edge={ (from.as_u32()) "-" (to.as_u32()) } {
                small { (position) }
                @match condition {
                    Some(condition) => code { (abridged(condition, LONGEST_CONDITION)) },
                    None => span { (abridged(&choice.to_string(), LONGEST_CONDITION)) },
                }
            }
        }
    }
}

/// Such as `63 → 130 by 76 T, 90 F`: a path's first and last lines, and a few decisions that tell it from the others
/// with those ends. No two are alike.
fn labels(function: &Judged, paths: &[Vec<Vertex>], each: &[Vec<Decision>]) -> Vec<String> {
    let ends = |path: &Vec<Vertex>| {
        let mut lines = path.iter().flat_map(|&vertex| graph::lines(function, vertex));
        let first = lines.next().unwrap_or(function.record().line.number);
        match path.len() > 1 && path.first() == path.last() {
            true => format!("Loop from {first}"),
            false => format!("{first} → {}", lines.last().unwrap_or(first)),
        }
    };
    let ends: Vec<_> = paths.iter().map(ends).collect();
    let edges: Vec<BTreeSet<_>> = each.iter().map(|all| all.iter().map(|one| one.edge).collect()).collect();
    let branches: BTreeSet<_> = each.iter().flatten().map(|one| (one.stop.line, one.edge.0)).collect();
    let words = |Decision { stop, choice, .. }: &Decision| {
        let shares_line = branches.iter().filter(|(line, _)| *line == stop.line).count() > 1;
        let column = stop.decision.filter(|_| shares_line).map(|(column, _)| format!(":{column}"));
        format!("{}{}\u{a0}{}", stop.line, column.unwrap_or_default(), listing::label(choice))
    };
    let label = |own: usize| {
        let mut rivals: Vec<_> =
            (0..paths.len()).filter(|&other| other != own && ends[other] == ends[own]).collect();
        let mut telling = BTreeSet::new();
        loop {
            let sharing = |place: usize| {
                rivals.iter().filter(|&&other| edges[other].contains(&each[own][place].edge)).count()
            };
            let best = (0..each[own].len()).min_by_key(|&place| sharing(place));
            let Some(best) = best.filter(|&best| sharing(best) < rivals.len()) else { break };
            rivals.retain(|&other| edges[other].contains(&each[own][best].edge));
            telling.insert(best);
        }
        let by: Vec<_> = telling.into_iter().map(|place| words(&each[own][place])).collect();
        if by.is_empty() { ends[own].clone() } else { format!("{} by {}", ends[own], by.join(", ")) }
    };
    // The tests of one macro have one position.
    let mut seen = BTreeMap::<_, usize>::new();
    let numbered =
        |label: String| match *seen.entry(label.clone()).and_modify(|count| *count += 1).or_insert(1) {
            1 => label,
            count => format!("{label} ({count})"),
        };
    (0..paths.len()).map(label).map(numbered).collect()
}
