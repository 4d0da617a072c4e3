//! Tables to sort and filter.

use maud::{Markup, html};

use super::ladder::{self, Of};
use super::{Site, SiteFile};
use crate::paths::findings::Judged;
use crate::wording::{abridged, compact};

/// A table has only this many functions, those with the most untested paths.
const MOST_ROWS: usize = 3000;
const LONGEST_NAME: usize = 160;
/// A longer one takes two columns of a narrow screen.
const LONGEST_NARROW_COUNT: usize = 9;

/// What an address calls the thing with this title.
pub fn id(title: &str) -> String {
    title.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-")
}

/// `title` is its column's, which a narrow screen shows in each cell.
pub fn count(title: &str, count: &impl ToString) -> Markup {
    let text = compact(count);
    html! { td.count.long[text.len() > LONGEST_NARROW_COUNT] data-title=(title) data-key=(count.to_string()) { (text) } }
}

/// Its columns are some of `names` and then some of `numbers`.
pub fn table(
    title: &str,
    (names, numbers): (&[&str], &[&str]),
    remark: Option<String>,
    rows: Markup,
) -> Markup {
    html! {
        section.table id=(id(title)) {
            header {
                h2 { (title) }
                @if let Some(remark) = remark { small { (remark) } }
                input type="search" autocomplete="off" placeholder="Filter" aria-label={ "Filter " (title) };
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
        html! { tr {
            th scope="row" { a href={ (super::PAGES) "/" (file.page(1)) } { (file.name) } }
            (ladder::cells(site.findings, file.coverage.functions, Of::Files))
        } }
    };
    table(
        "Files",
        (&["File"], &ladder::headings(site.findings, Of::Files)),
        None,
        html! { @for file in &site.files { (row(file)) } },
    )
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
        @for (index, _) in &rows {
            @let (record, (home, page)) = (all[*index].record(), &site.functions[*index]);
            tr {
                th scope="row" {
                    a href={ @if file.is_none() { (super::PAGES) "/" } (page) } { (abridged(&all[*index].title(), LONGEST_NAME)) }
                    (flags(&all[*index]))
                }
                @match file {
                    Some(file) => td.place data-key=(record.line.number) {
                        // The first page's own name would load it again without its query.
                        a href={ @if SiteFile::part(record.line.number) != 1 { (file.page(record.line.number)) } "#L" (record.line.number) } { (record.line.number) }
                    },
                    None => td.place { (site.files[*home].name) ":" (record.line.number) },
                }
                (ladder::cells(site.findings, &all[*index..=*index], Of::Functions))
            }
        }
    };
    table(
        "Functions",
        (
            &["Function", if file.is_some() { "Line" } else { "Where" }],
            &ladder::headings(site.findings, Of::Functions),
        ),
        remark,
        rows,
    )
}

pub fn flags(function: &Judged) -> Markup {
    html! {
        @if function.has_refuted_proof() { " " mark { "took an infeasible path" } }
        @if function.capped { " " mark { "capped" } }
    }
}
