//! MC/DC on a function's source: each decision unfolds to its conditions' outcomes.

use std::ops::RangeInclusive;

use maud::{Markup, html};
use primrose_paths::feasibility::Prover;

use super::Site;
use super::reasons::{Reasons, in_words};
use crate::paths::findings::{Decision, Outcome};
use crate::wording::abridged;

const LONGEST_CONDITION: usize = 120;

/// What goes at the ends of the `shown` lines, in order, and what goes below them for the decisions on other lines.
pub fn of(
    site: &Site,
    index: usize,
    shown: &RangeInclusive<u32>,
    mut prover: Option<&mut Prover>,
) -> (Vec<(u32, Markup)>, Markup) {
    let (function, reasons) = (&site.findings.functions[index], Reasons::within(site, index));
    let (mut appended, mut elsewhere) = (Vec::new(), Vec::new());
    for decision in function.decisions.iter().flatten().filter(|decision| says_more(decision)) {
        let (line, table) = (decision.line(), render(decision, &reasons, prover.as_deref_mut()));
        if line.source == function.record().line.source && shown.contains(&line.number) {
            appended.push((line.number, table));
        } else {
            let file = site.findings.name(function.instances[0].source(line).path());
            elsewhere.push(html! { div.elsewhere { code { (file) ":" (line.number) } (table) } });
        }
    }
    appended.sort_by_key(|&(line, _)| line);
    (appended, html! { @for decision in elsewhere { (decision) } })
}

/// For a file's page: each line with a decision of this function, and a link to that on the function's page.
pub fn links<'s>(site: &'s Site, index: usize) -> impl Iterator<Item = (u32, Markup)> + 's {
    let (function, page) = (&site.findings.functions[index], &site.functions[index].1);
    let decisions = function.decisions.iter().flatten().filter(|decision| says_more(decision));
    decisions.filter(|decision| decision.line().source == function.record().line.source).map(
        move |decision| {
            let (line, (class, score)) = (decision.line().number, badge(decision));
            (line, html! { a class={ "outcomes " (class) } href={ (page) "#L" (line) } { (score) } })
        },
    )
}

/// A class, and such as `MC/DC 3/6`.
fn badge(decision: &Decision) -> (&'static str, String) {
    let count = |wanted: Outcome| outcomes(decision).filter(|&outcome| *outcome == wanted).count();
    let (covered, missing) = (count(Outcome::Covered), count(Outcome::Missing));
    (if missing > 0 { "untaken" } else { "taken" }, format!("MC/DC {covered}/{}", covered + missing))
}

fn outcomes(decision: &Decision) -> impl Iterator<Item = &Outcome> {
    decision.conditions.iter().flat_map(|condition| &condition.outcomes)
}

/// Than the signs of its branch do.
fn says_more(decision: &Decision) -> bool {
    let mut counted = outcomes(decision).filter(|&outcome| *outcome != Outcome::Excluded);
    let is_compound = decision.conditions.len() > 1;
    counted.any(|outcome| is_compound || !matches!(outcome, Outcome::Covered | Outcome::Missing))
}

fn render(decision: &Decision, reasons: &Reasons, mut prover: Option<&mut Prover>) -> Markup {
    let (class, score) = badge(decision);
    let is_compound = decision.conditions.len() > 1;
    let mut cell = |index: usize, value: bool, outcome: &Outcome| match outcome {
        Outcome::Covered => html! { td.taken { "✓ covered" } },
        Outcome::Missing => html! {
            td.untaken { "✗ missing" @if is_compound { ", try " code.vector { (vector(decision, index, value)) } } }
        },
        Outcome::Infeasible(proofs) => html! {
            td.excluded {
                "∅ infeasible"
                @if let Some(proof) = proofs.first() { ": " (reasons.render(&in_words(prover.as_deref_mut(), proof))) }
                @if proofs.len() > 1 { ", among other contradictions" }
            }
        },
        Outcome::Justified => html! { td.excluded { "§ justified" } },
        Outcome::Excluded => html! { td.excluded { "– excluded" } },
    };
    html! {
        details.decision {
            summary class=(class) { (score) }
            table {
                tr { th scope="col" { "Condition" } th scope="col" { "True" } th scope="col" { "False" } }
                @for (index, condition) in decision.conditions.iter().enumerate() {
                    tr {
                        th scope="row" {
                            @if is_compound { small { (index + 1) } " " }
                            @if condition.text.is_empty() { "at " (condition.line.number) ":" (condition.column) }
                            @else { code { (abridged(&condition.text, LONGEST_CONDITION)) } }
                        }
                        @for (value, outcome) in condition.each_outcome() { (cell(index, value, outcome)) }
                    }
                }
            }
            @if is_compound && outcomes(decision).any(|outcome| *outcome == Outcome::Missing) { small { "A vector has a value for each condition in turn; – is not evaluated." } }
        }
    }
}

/// Such as `T F –`.
fn vector(decision: &Decision, condition: usize, value: bool) -> String {
    let mut signs = vec!["–"; decision.conditions.len()];
    for (index, value) in decision.vector(condition, value) {
        signs[index] = if value { "T" } else { "F" };
    }
    signs.join(" ")
}
