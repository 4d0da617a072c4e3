//! `--list`: a page of each function's paths, as source lines.

use std::collections::BTreeSet;
use std::io::Write;

use anyhow::{Result, ensure};
use primrose_paths::BigUint;

use super::notes;
use crate::paths::View;
use crate::paths::findings::Judged;
use crate::paths::findings::page::{ListedPath, Page};
use crate::paths::findings::proving::Explainer;
use crate::terminal;
use crate::wording::{caveat, column_width};

/// Overloads and builds with other macros share a name, and each gets its page.
const MOST_FUNCTIONS: usize = 20;
const WIDEST_PLACE: usize = 48;
const WIDEST_CHOICE: usize = 16;

pub fn write(output: &mut impl Write, view: View, page: &Page) -> Result<()> {
    let (functions, which) = (&view.report.functions, page.which);
    let count = functions.len();
    ensure!(count <= MOST_FUNCTIONS, "{count} functions match; name one with `--function NAME`");
    let (mut explainer, mut missing) = (Explainer::new(view.report.lower), BTreeSet::new());
    for (index, function) in functions.iter().enumerate() {
        let tally = view.tally_of(std::slice::from_ref(function), page.family);
        let (gap, name) = (if index > 0 { "\n" } else { "" }, function.title());
        writeln!(output, "{gap}{name} at {}: covered {tally}", view.definition(function))?;
        let (paths, pages) = page.paths(function, view.report.assume_defined, &mut explainer);
        for path in &paths {
            let number = path.number.as_ref().map_or("with no number".into(), BigUint::to_string);
            writeln!(output, "\npath {number}, {which}:")?;
            write_path(output, view, function, path)?;
            let sources = path.stops.iter().map(|stop| stop.source);
            missing.extend(
                sources.filter(|&source| view.sources.file(source).is_missing()).map(|source| source.path()),
            );
        }
        match pages {
            pages if pages == BigUint::ZERO => writeln!(output, "\nNo path is {which}."),
            pages if pages < page.number => writeln!(output, "\nThe last page is {pages}."),
            pages => writeln!(output, "\nPage {} of {pages}.", page.number),
        }?;
    }
    for file in missing {
        terminal::note(format_args!(
            "{} is missing or has changed, so its lines are not shown",
            file.display()
        ));
    }
    Ok(notes::write(output, view)?)
}

fn write_path<'a>(
    output: &mut impl Write,
    view: View<'_, 'a>,
    function: &Judged,
    path: &ListedPath<'a>,
) -> Result<()> {
    if let Some((reason, assumes)) = &path.proof {
        let kind = if assumes.is_empty() { "infeasible" } else { "infeasible if defined" };
        writeln!(output, "  {kind}: {reason}{}", caveat(*assumes))?;
    }
    let rows = path.stops.iter().map(|stop| {
        let choice = stop.decision.map(|(_, choice)| choice.to_string());
        (view.position(function, stop).to_string(), choice.unwrap_or_default(), view.excerpt(stop))
    });
    let rows: Vec<_> = rows.collect();
    let place_width = column_width(rows.iter().map(|(place, ..)| place), WIDEST_PLACE);
    let choice_width = column_width(rows.iter().map(|(_, choice, _)| choice), WIDEST_CHOICE);
    for (place, choice, excerpt) in rows {
        writeln!(
            output,
            "{}",
            format!("  {place:place_width$}  {choice:choice_width$}  {excerpt}").trim_end()
        )?;
    }
    Ok(())
}
