//! Dead code, justifications and exclusions: listed on the overview, and among the choices of a function's page.

use std::collections::BTreeSet;

use maud::{Markup, html};
use primrose_paths::feasibility::Prover;

use super::choices::choice;
use super::reasons::{Reasons, in_words};
use super::{PAGES, Site};
use crate::paths::findings::Dead;
use crate::paths::findings::justified::Target;
use crate::paths::formats::justified::{Decided, Described, Exclusion, Stopped, exclusions};
use crate::wording::{abridged, compact, counted, line_list, printable};

/// Of one dead branch. `--dead-code` has them all.
const MOST_PROOFS: usize = 4;
const LONGEST_SOURCE: usize = 120;

/// The reasons for each dead branch of a function.
pub fn reasons(site: &Site, index: usize, mut prover: Option<&mut Prover>) -> Vec<Vec<String>> {
    let of = |dead: &Dead| {
        let all = dead.proofs.iter().take(MOST_PROOFS).map(|proof| in_words(prover.as_deref_mut(), proof));
        Vec::from_iter(all.collect::<BTreeSet<_>>())
    };
    site.dead[index].iter().map(of).collect()
}

fn dead_branch(site: &Site, dead: &Dead) -> Markup {
    let Stopped { position, decision, condition, .. } =
        Stopped::at_edge(site.findings, dead.function, dead.edge);
    html! {
        @if decision.is_empty() { "No run goes on from " (position) }
        @else if let Some(condition) = condition { code { (abridged(&condition, LONGEST_SOURCE)) } " is never " (decision) " at " (position) }
        @else { "No run takes " code { (abridged(&decision, LONGEST_SOURCE)) } " at " (position) }
        @if dead.is_justified { " " small { "(justified)" } }
    }
}

fn dead_details(dead: &Dead, reasons: &[String], renderer: &Reasons) -> Markup {
    let own = dead.lines.iter().filter(|line| line.source == dead.function.record().line.source);
    html! {
        @for reason in reasons { p { small { "Proof: " } (renderer.render(reason)) } }
        @if dead.proofs.len() > MOST_PROOFS { p { small { "For all its proofs, give " code { "--dead-code" } } } }
        @if own.clone().next().is_some() { p { small { "Dead: " } (line_list(own.map(|line| line.number))) } }
    }
}

fn state(justification: &Described) -> Markup {
    html! { @if justification.fault.is_some() { mark { (justification.state) } " " } }
}

fn justified_details(justification: &Described) -> Markup {
    html! {
        @if let Some(fault) = &justification.fault { p { "It does not count: " (fault) "." } }
        @for decided in &justification.decisions {
            @let (position, decision, source) = match decided {
                Decided::Found(own) => (own.position.to_string(), &own.decision, own.subject()),
                Decided::Stale { decision, source } => (String::new(), decision, source.as_str()),
            };
            p { small { (position) } " " (printable(decision)) " " code { (printable(&abridged(source, LONGEST_SOURCE))) } }
        }
        p { small {
            (justification.entry)
            @if justification.paths != "0" { " excuses " (counted(&justification.paths, "path")) }
        } }
    }
}

/// For a function's page.
pub fn choices(site: &Site, index: usize, reasons: &[Vec<String>]) -> Markup {
    let (findings, dead) = (site.findings, &site.dead[index]);
    let (function, renderer) = (&findings.functions[index], Reasons::within(site, index));
    let entries = (1..).zip(findings.justifications.iter().zip(&site.justifications));
    let own = entries.filter(|(_, (own, _))| {
        own.entry.function == function.record().name && own.entry.file == function.file()
    });
    let justified = html! {
        @for (number, (justification, described)) in own {
            @let found = justification.found().iter().find(|found| found.function == index);
            @let vertices = found.map_or(Vec::new(), |found| match found.target {
                Target::Condition(segment, _) => Vec::from_iter(function.model.blocks[primrose_paths::Family::Ordinary].vertex_of(segment)),
                _ => found.runs.first().map(|run| run.vertices.clone()).unwrap_or_default(),
            });
            (choice(&format!("justification-{number}"), &vertices, html! { (state(described)) (printable(described.reason)) }))
            div.directions { (justified_details(described)) }
        }
    };
    html! {
        @if !dead.is_empty() {
            fieldset data-kind="Dead code" {
                legend { "Dead code " small { (compact(&dead.len())) } }
                @for (number, (dead, reasons)) in (1..).zip(dead.iter().zip(reasons)) {
                    @let edge = [dead.edge.0, dead.edge.1];
                    (choice(&format!("dead-{number}"), dead.proofs.first().map_or(&edge, |proof| &proof.vertices), dead_branch(site, dead)))
                    div.directions { (dead_details(dead, reasons, &renderer)) }
                }
            }
        }
        @if !justified.0.is_empty() { fieldset data-kind="Justifications" { legend { "Justifications" } (justified) } }
    }
}

/// For the overview. `reasons` has those of each function.
pub fn sections<'r>(site: &Site, reasons: impl Iterator<Item = &'r [Vec<String>]>) -> Markup {
    let findings = site.findings;
    let link = |index: usize, fragment: String| {
        let function = &findings.functions[index];
        html! {
            a href={ (PAGES) "/" (site.functions[index].1) "#" (fragment) } { (abridged(&function.title(), 80)) }
            " " small { (findings.name(function.file())) } " "
        }
    };
    let dead = html! {
        @for (index, (all, reasons)) in site.dead.iter().zip(reasons).enumerate() {
            @for (number, (dead, reasons)) in (1..).zip(all.iter().zip(reasons)) {
                li {
                    (link(index, format!("dead-{number}"))) (dead_branch(site, dead))
                    (dead_details(dead, reasons, &Reasons::for_overview(site, index)))
                }
            }
        }
    };
    let mut entries: Vec<_> = (1..).zip(findings.justifications.iter().zip(&site.justifications)).collect();
    entries.sort_by_key(|(_, (justification, _))| justification.holds());
    let justified = html! {
        @for (number, (justification, described)) in &entries {
            li {
                (state(described))
                @match justification.found().first() {
                    Some(found) => (link(found.function, format!("justification-{number}"))),
                    None => { code { (printable(described.function)) } " " small { (described.file) } " " },
                }
                q { (printable(described.reason)) }
                (justified_details(described))
            }
        }
    };
    let exclusions = exclusions(findings);
    let excluded = html! {
        @for Exclusion { file, line, last_line, excludes } in &exclusions {
            li { code { (file) ":" (line) @if last_line != line { "–" (last_line) } } " " (excludes) }
        }
    };
    let section = |title: &str, count: usize, items: Markup| {
        html! {
            @if count > 0 {
                section id=(super::tables::id(title)) {
                    h2 { (title) " " small { (compact(&count)) } }
                    ul.items.long tabindex="0" aria-label=(title) { (items) }
                }
            }
        }
    };
    html! {
        (section("Dead code", site.dead.iter().map(Vec::len).sum(), dead))
        (section("Justifications", entries.len(), justified))
        (section("Exclusions", exclusions.len(), excluded))
    }
}
