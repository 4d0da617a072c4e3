//! The overview, and the pages of files.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use maud::{Markup, html};

use super::function::Summary;
use super::listing::{self, Listing};
use super::{LINES_ON_A_PAGE, PAGES, Site, SiteFile, choices, decisions, evidence, frame, ladder, tables};
use crate::paths::findings::File;
use crate::paths::formats::notes;
use crate::wording::{abridged, compact};

const MOST_ROUTES: usize = 5;

/// There is a summary for each function.
pub fn index(site: &Site, summaries: &[Summary]) -> Markup {
    let findings = site.findings;
    let mut routes: Vec<_> =
        summaries.iter().enumerate().filter_map(|(index, own)| Some((index, own.best.as_ref()?))).collect();
    routes.sort_by_key(|(_, suggestion)| Reverse(suggestion.route.merit));
    routes.truncate(MOST_ROUTES);
    let body = html! {
        header.title {
            h1 { "Coverage" }
            (ladder::cards(findings, &findings.functions, &format!("{PAGES}/")))
        }
        @for note in notes::of(findings) { p.note tabindex="0" { (note) } }
        @if !routes.is_empty() {
            section {
                h2 { "What to test next" }
                ol.next {
                    @for (index, suggestion) in routes {
                        @let (function, (_, page)) = (&findings.functions[index], &site.functions[index]);
                        li {
                            b { (suggestion.gain()) }
                            a href={ (PAGES) "/" (page) } { (abridged(&function.title(), 80)) }
                            small { (findings.definition(function)) }
                            (choices::arguments(suggestion))
                        }
                    }
                }
            }
        }
        @if site.files.is_empty() {
            p { "There is no function to report on." }
        } @else {
            (tables::files(site))
            (tables::functions(site, None))
        }
        (evidence::sections(site, summaries.iter().map(|own| &own.dead[..])))
    };
    frame(site, "Coverage", None, "overview", body)
}

/// The first line of each of a file's pages. Without its text, only the parts with code have one.
pub fn parts(file: &File, length: u32) -> BTreeSet<u32> {
    let starts = file.functions.iter().map(|function| function.record().line.number);
    let with_code = file.lines.0.keys().copied().chain(starts);
    let with_text = (1..=length.max(1)).step_by(LINES_ON_A_PAGE as usize);
    with_text.chain(with_code.map(SiteFile::part)).collect()
}

pub fn file_page(site: &Site, file: &SiteFile, first: u32) -> Markup {
    let (coverage, parts) = (file.coverage, &file.parts);
    let lines = first..=first.saturating_add(LINES_ON_A_PAGE - 1);
    let links = coverage.indices.clone().zip(coverage.functions).filter_map(|(index, function)| {
        let (line, page) = (function.record().line.number, &site.functions[index].1);
        let link = || html! { a.open href=(page) title=(abridged(&function.title(), 160)) { "paths" } };
        lines.contains(&line).then(|| (line, link()))
    });
    let decisions = coverage.indices.clone().flat_map(|index| decisions::links(site, index));
    let mut appended: Vec<_> = links.chain(decisions.filter(|(line, _)| lines.contains(line))).collect();
    appended.sort_by_key(|&(line, _)| line);
    let listing = Listing {
        file,
        table: &coverage.lines,
        appended,
        lines,
        functions: coverage.indices.clone(),
        is_function: false,
    };
    let body = html! {
        header.title {
            h1 { (file.name) }
            (file.cards)
        }
        @if first == 1 && !coverage.functions.is_empty() { (tables::functions(site, Some(file))) }
        section {
            header { h2 { "Source" } (listing::legend()) }
            @if parts.len() > 1 {
                nav.parts aria-label="Parts of the file" {
                    "From line "
                    @for &part in parts {
                        a href=(file.page(part)) aria-current=[(part == first).then_some("page")] { (compact(&part)) } " "
                    }
                }
            }
            div.panel {
                @if let Some(&part) = parts.range(..first).next_back() {
                    a.onward rel="prev" href=(file.page(part)) { "↑ Back to line " (compact(&part)) }
                }
                (listing.render(site))
                @if let Some(&part) = parts.iter().find(|&&part| part > first) {
                    a.onward rel="next" href=(file.page(part)) { "↓ On to line " (compact(&part)) }
                }
            }
        }
    };
    frame(site, &file.name, Some(html! { span { (file.name) } }), "file", body)
}
