//! A function's page: its routes and paths to choose from, and its source and graph to draw them on.

use std::collections::BTreeSet;

use maud::{Markup, html};
use primrose_paths::feasibility::{Proof, Prover};
use primrose_paths::{BigUint, Family, PrimePaths, Vertex};

use super::listing::{self, Listing};
use super::{Site, frame, graph, tables};
use crate::paths::findings::routes::{Repeat, Suggestion, candidates, suggest};
use crate::paths::findings::{Findings, Judged, reason};
use crate::paths::formats::names::Position;
use crate::wording::{abridged, caveat, compact};

const ROUTES: usize = 3;
/// Of each kind. `primrose paths --list` has them all.
const MOST_PATHS: usize = 12;
/// How many uncovered paths are looked through for untested ones, where the infeasible are still among them.
const MOST_SEARCHED: usize = 200;
const MOST_LINES: u32 = 10_000;
const LONGEST_LABEL: usize = 7;

/// The page, and the function's best route.
pub fn page<'a>(
    site: &Site<'a>,
    index: usize,
    mut prover: Option<&mut Prover>,
) -> (Markup, Option<Suggestion<'a>>) {
    let (findings, table) = (site.findings, &site.lines.functions[index]);
    let (function, file) = (&findings.functions[index], &site.files[site.functions[index].0]);
    let (record, alone) = (function.record(), std::slice::from_ref(function));
    let (title, candidates) = (function.title(), candidates(function));
    let routes = suggest(findings, function, &candidates, prover.as_deref_mut(), ROUTES);
    let first = record.line.number;
    let last = table.0.keys().copied().fold(record.last_line.max(first), u32::max);
    let lines = first..=last.min(first.saturating_add(MOST_LINES));
    let listing = Listing { file, table, lines, links: Vec::new(), is_function: true };
    let body = html! {
        header.title {
            h1 { (abridged(&title, 300)) (tables::flags(function)) }
            (tables::cards(findings, alone, table.line_ratio(), table.branch_ratio()))
        }
        div.panes {
            form.choices autocomplete="off" aria-label="Routes and paths" {
                (refutations(function))
                @if !routes.is_empty() {
                    fieldset {
                        legend { "What to test next" }
                        @for (rank, suggestion) in (1..).zip(&routes) {
                            (choice(&suggestion.route.vertices, html! { b { "Route " (rank) } " covers " (suggestion.gain()) }))
                            (directions(findings, function, suggestion))
                        }
                    }
                }
                (paths(findings, function, &candidates, prover))
            }
            div.panel tabindex="0" role="region" aria-label="Source" {
                (listing.render(site))
                @if last > *listing.lines.end() { p.note { "The rest of the function is on its file's pages." } }
            }
            div.panel.graph tabindex="0" role="region" aria-label="Graph" { (graph::draw(findings, function)) }
        }
        footer {
            (listing::legend())
            p.legend { span { b.step { "1" } "a step of the chosen path" } span { "Dashed: never taken" } span { "↑ ↓ choose a path" } }
        }
    };
    let trail =
        html! { a href={ (file.page(first)) "#L" (first) } { (file.name) } span { (abridged(&title, 80)) } };
    (frame(&abridged(&title, 80), Some(trail), "function", body), routes.into_iter().next())
}

/// All are in one group, so the arrow keys go through them.
fn choice(vertices: &[Vertex], label: Markup) -> Markup {
    html! {
        label {
            input type="radio" name="path" value={ @for vertex in vertices { (vertex.as_u32()) " " } };
            span { (label) }
        }
    }
}

pub fn arguments(suggestion: &Suggestion) -> Markup {
    html! {
        @if !suggestion.arguments.is_empty() {
            p.arguments { "Arguments: " @for condition in &suggestion.arguments { code { (condition) } " " } }
        }
    }
}

fn directions(findings: &Findings, function: &Judged, suggestion: &Suggestion) -> Markup {
    html! {
        div.directions {
            (arguments(suggestion))
            @for Repeat { times, decisions } in &suggestion.repeats {
                @if *times > 1 { p { (times) " times:" } }
                ol.repeated[*times > 1] {
                    @for decision in decisions {
                        li {
                            small { (Position { column: None, ..findings.position(function, &decision.stop) }) }
                            @match &decision.condition {
                                Some(condition) => code { (abridged(condition, 120)) },
                                None => span { (abridged(&decision.choice.to_string(), 120)) },
                            }
                        }
                    }
                }
            }
            @if let Some(ending) = suggestion.ending() { p { (ending) } }
        }
    }
}

fn refutations(function: &Judged) -> Markup {
    let refuted = &function.feasibility[Family::Ordinary].refuted;
    html! {
        @if !refuted.is_empty() {
            fieldset {
                legend { "Taken, though proved infeasible" }
                p.note { "Either the program has undefined behaviour or a data race, or primrose has a fault." }
                @for (path, _) in refuted.iter().take(MOST_PATHS) { (choice(path, lines_of(function, path))) }
            }
        }
    }
}

fn paths(
    findings: &Findings,
    function: &Judged,
    candidates: &PrimePaths,
    mut prover: Option<&mut Prover>,
) -> Markup {
    let (covered, proofs) =
        (&function.coverage.paths[Family::Ordinary], &function.feasibility[Family::Ordinary].proofs);
    let tally = findings.tally([function]);
    let ruled_out = &tally.infeasible + &tally.infeasible_if_defined;
    let if_defined = &tally.infeasible_if_defined;
    let uncovered = candidates.iter().filter(|path| !covered.contains(&path[..])).take(MOST_SEARCHED);
    let untested: Vec<_> = uncovered.filter(|path| proofs.against(path).is_none()).take(MOST_PATHS).collect();

    // Those that assume something come last in the list, and must not be crowded out.
    let (outright, assuming) = proofs.list().split_at(proofs.list().partition_point(Proof::is_outright));
    let room = MOST_PATHS - assuming.len().min(MOST_PATHS / 3);
    let shown = outright.iter().take(room).chain(assuming).take(MOST_PATHS);
    let mut said = BTreeSet::new();
    let reasons = shown.filter_map(|proof| {
        let reason = reason(prover.as_deref_mut(), proof) + &caveat(proof.assumes);
        let label = html! {
            @if !proof.is_outright() { b { "If defined: " } }
            @for (index, part) in reason.split('`').enumerate() { @if index % 2 == 1 { code { (part) } } @else { (part) } }
        };
        said.insert(reason).then(|| choice(&proof.vertices, label))
    });
    let group = |title: &str, count: BigUint, shown: usize, choices: Markup| {
        html! {
            @if count != BigUint::ZERO {
                fieldset {
                    legend { (title) " " small { (compact(&count)) } }
                    (choices)
                    @if count > BigUint::from(shown) {
                        p.more { "For all of them, give " code { "--list " (title.to_lowercase()) } }
                    }
                }
            }
        }
    };
    let listed = |path: &[Vertex]| choice(path, lines_of(function, path));
    html! {
        (group("Untested", tally.untested(), untested.len(), html! { @for path in &untested { (listed(path)) } }))
        (group("Infeasible", ruled_out, 0, html! {
            p.more {
                @if *if_defined != BigUint::ZERO {
                    "Of these, " (compact(if_defined)) " only if behaviour is defined"
                    @if findings.options.assume_defined { ". " } @else { ", and those count as untested too. " }
                }
                "Each contains a contradiction, such as:"
            }
            @for reason in reasons { (reason) }
        }))
        (group("Covered", tally.covered.into(), MOST_PATHS, html! { @for path in covered.iter().take(MOST_PATHS) { (listed(path)) } }))
    }
}

/// A path as its number and the lines of its blocks, without the middle if it is long.
fn lines_of(function: &Judged, path: &[Vertex]) -> Markup {
    let last_line = |&vertex: &Vertex| graph::lines(function, vertex).last().map(u32::to_string);
    let mut lines: Vec<_> = path.iter().filter_map(last_line).collect();
    lines.dedup();
    if lines.len() > LONGEST_LABEL {
        lines.splice(LONGEST_LABEL / 2..lines.len() - LONGEST_LABEL / 2, ["…".to_owned()]);
    }
    let number = function.paths[Family::Ordinary].rank(path);
    html! { @if let Some(number) = number { small { "#" (number) } " " } span.lines { (lines.join(" › ")) } }
}
