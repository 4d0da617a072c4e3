//! The figures: as cards at the head of a page, and as sortable tables.

use maud::{Markup, html};
use primrose_paths::{BigUint, Family};

use super::{Site, SiteFile};
use crate::paths::findings::{Counts, Findings, Judged, Ratio, Tally};
use crate::wording::{abridged, compact};

/// A table has only this many functions, those with the most untested paths.
const MOST_ROWS: usize = 3000;
const LONGEST_NAME: usize = 160;

/// So much covered out of so much.
struct Share {
    percentage: String,
    fraction: String,
    /// From 0 to 1, or `None` if there is nothing to cover.
    rate: Option<f64>,
}

impl From<Ratio> for Share {
    fn from(ratio: Ratio) -> Self {
        Self {
            percentage: ratio.to_string(),
            fraction: format!("{} / {}", compact(&ratio.hit), compact(&ratio.total)),
            rate: (ratio.total > 0).then(|| ratio.rate()),
        }
    }
}

impl From<&Tally> for Share {
    fn from(tally: &Tally) -> Self {
        let feasible: f64 = tally.feasible.to_string().parse().unwrap_or(f64::INFINITY);
        Self {
            percentage: tally.percentage(&tally.feasible),
            fraction: format!("{} / {}", compact(&tally.covered), tally.compact(&tally.feasible)),
            rate: (feasible > 0.0).then(|| tally.covered as f64 / feasible),
        }
    }
}

impl Share {
    fn bar(&self) -> Markup {
        html! { span.bar style={ "--fill:" (format!("{:.1}", 100.0 * self.rate.unwrap_or(0.0))) "%" } {} }
    }

    fn cell(&self) -> Markup {
        html! {
            td.share data-key=(format!("{:.4e}", self.rate.unwrap_or(2.0))) {
                @if self.rate.is_some() { small { (self.fraction) } b { (self.percentage) } (self.bar()) } @else { small { "none" } }
            }
        }
    }

    fn card(&self, title: &str, remark: Markup) -> Markup {
        html! { div { dt { (title) } dd { b { (self.percentage) } " " (self.fraction) (self.bar()) (remark) } } }
    }
}

pub fn cards(findings: &Findings, functions: &[Judged], lines: Ratio, branches: Ratio) -> Markup {
    let tally = findings.tally(functions);
    let thrown = findings.family_tally(functions, Family::Exceptional);
    let remark = html! {
        @if tally.feasible != tally.total || tally.infeasible_if_defined != BigUint::ZERO {
            small {
                "Raw: " (tally.percentage(&tally.total)) " of " (compact(&tally.total)) ". Infeasible: " (compact(&tally.infeasible))
                @if tally.infeasible_if_defined != BigUint::ZERO {
                    ", and " (compact(&tally.infeasible_if_defined)) " if defined"
                    @if !findings.options.assume_defined { ", which still count" }
                }
                "."
            }
        }
    };
    html! {
        dl.cards {
            (Share::from(&tally).card("Prime paths", remark))
            @if thrown.total != BigUint::ZERO { (Share::from(&thrown).card("Exception paths", html! {})) }
            (Share::from(branches).card("Branches", html! {}))
            (Share::from(lines).card("Lines", html! {}))
            @if functions.len() > 1 { (Share::from(functions.iter().map(Judged::ran).collect::<Ratio>()).card("Functions", html! {})) }
        }
    }
}

fn figures(tally: &Tally, lines: Ratio, branches: Ratio) -> Markup {
    let count = |count: &BigUint| html! { td.count data-key=(count) { (compact(count)) } };
    html! {
        (Share::from(tally).cell())
        (count(&tally.untested()))
        (count(&(&tally.total + tally.stranded - &tally.feasible)))
        (Share::from(branches).cell())
        (Share::from(lines).cell())
    }
}

fn table(title: &str, names: &[&str], remark: Option<String>, rows: Markup) -> Markup {
    let numbers = ["Prime paths", "Untested", "Infeasible", "Branches", "Lines"];
    html! {
        section.table {
            header {
                h2 { (title) }
                @if let Some(remark) = remark { small { (remark) } }
                input type="search" placeholder="Filter" aria-label={ "Filter " (title) };
            }
            div.rows tabindex="0" role="region" aria-label=(title) {
                table {
                    thead { tr {
                        @for name in names { th scope="col" { button { (name) } } }
                        @for name in numbers { th.number scope="col" { button { (name) } } }
                    } }
                    tbody { (rows) }
                }
            }
        }
    }
}

/// For the overview.
pub fn files(site: &Site) -> Markup {
    let row = |file: &SiteFile| {
        let counts = Counts::of([file.coverage]);
        html! { tr {
            th scope="row" { a href={ (super::PAGES) "/" (file.page(1)) } { (file.name) } }
            (figures(&site.findings.tally(file.coverage.functions), counts.lines, counts.branches))
        } }
    };
    table("Files", &["File"], None, html! { @for file in &site.files { (row(file)) } })
}

/// For a file's page, or for the overview if there is no file.
pub fn functions(site: &Site, file: Option<&SiteFile>) -> Markup {
    let all = &site.findings.functions;
    let indices = file.map_or(0..all.len(), |file| file.coverage.indices.clone());
    let mut rows: Vec<_> = indices.map(|index| (index, site.findings.tally(&all[index..=index]))).collect();
    // A file's own page is the way to each of its functions, so it leaves none out.
    let remark = (file.is_none() && rows.len() > MOST_ROWS).then(|| {
        format!("The {} with the most untested paths. Each file's page has all its own.", compact(&MOST_ROWS))
    });
    if file.is_none() {
        rows.sort_by_cached_key(|(_, tally)| std::cmp::Reverse(tally.untested()));
        rows.truncate(MOST_ROWS);
    }
    let rows = html! {
        @for (index, tally) in &rows {
            @let (record, (home, page), table) = (all[*index].record(), &site.functions[*index], &site.lines.functions[*index]);
            tr {
                th scope="row" {
                    a href={ @if file.is_none() { (super::PAGES) "/" } (page) } { (abridged(&all[*index].title(), LONGEST_NAME)) }
                    (flags(&all[*index]))
                }
                @match file {
                    Some(file) => td.place data-key=(record.line.number) {
                        a href={ (file.page(record.line.number)) "#L" (record.line.number) } { (record.line.number) }
                    },
                    None => td.place { (site.files[*home].name) ":" (record.line.number) },
                }
                (figures(tally, table.line_ratio(), table.branch_ratio()))
            }
        }
    };
    table("Functions", &["Function", if file.is_some() { "Line" } else { "Where" }], remark, rows)
}

pub fn flags(function: &Judged) -> Markup {
    html! {
        @if function.has_refuted_proof() { " " mark { "took an infeasible path" } }
        @if function.capped { " " mark { "capped" } }
    }
}
