//! A summary for a pull request, short enough for a comment. Every name and line of the user's is in a code
//! span or block, where nothing is markup, a link or a mention.

use std::io::Write;

use anyhow::Result;
use primrose_paths::BigUint;

use super::next::directions;
use super::notes;
use crate::paths::findings::routes::best;
use crate::paths::findings::{Counts, Findings, Lines, Ratio};
use crate::wording::{abridged, compact, printable};

const MOST_FUNCTIONS: usize = 20;
const MOST_ROUTES: usize = 3;
const LONGEST_NAME: usize = 120;
const LONGEST_BLOCK: usize = 5000;

pub fn render(findings: &Findings, lines: &Lines) -> Result<Vec<u8>> {
    let (mut output, functions) = (Vec::new(), &findings.functions);
    writeln!(output, "## Prime path coverage\n")?;
    if functions.is_empty() {
        writeln!(output, "There is no function to report on.")?;
    } else {
        write_totals(&mut output, findings, lines)?;
        write_functions(&mut output, findings, lines)?;
    }
    let notes = notes::of(findings);
    if !notes.is_empty() {
        writeln!(output, "\n### Notes\n\n{}", block(&notes.join("\n\n")))?;
    }
    for (rank, (function, suggestion)) in best(findings, MOST_ROUTES).iter().enumerate() {
        if rank == 0 {
            writeln!(output, "\n### What to test next")?;
        }
        let (name, route) =
            (span(&function.title()), block(&directions(findings, function, suggestion).join("\n")));
        writeln!(output, "\nThis route through {name} covers {}:\n", suggestion.gain())?;
        writeln!(output, "<details><summary>Route {}</summary>\n\n{route}\n\n</details>", rank + 1)?;
    }
    super::provenance::write_markdown(&mut output, findings)?;
    Ok(output)
}

fn write_totals(output: &mut Vec<u8>, findings: &Findings, lines: &Lines) -> Result<()> {
    let (tally, counts) = (findings.tally(&findings.functions), Counts::of(&lines.files));
    writeln!(output, "| | Covered | Total | |\n|---|--:|--:|--:|")?;
    let mut row = |name: &str, covered: usize, total: String, percentage: String| {
        writeln!(output, "| {name} | {} | {total} | {} |", compact(&covered), percentage.replace('<', "&lt;"))
    };
    let mut paths = |name, total| row(name, tally.covered, tally.compact(total), tally.percentage(total));
    if tally.feasible != tally.total {
        paths("Prime paths, less the infeasible", &tally.feasible)?;
    }
    paths("Prime paths", &tally.total)?;
    for (name, ratio) in
        [("Lines", counts.lines), ("Branches", counts.branches), ("Functions", counts.functions)]
    {
        row(name, ratio.hit, compact(&ratio.total), ratio.to_string())?;
    }
    Ok(())
}

/// The functions with the most untested paths.
fn write_functions(output: &mut Vec<u8>, findings: &Findings, lines: &Lines) -> Result<()> {
    let rows = findings.functions.iter().zip(&lines.functions).map(|(function, table)| {
        let tally = findings.tally([function]);
        (tally.untested(), tally, function, table)
    });
    let mut rows: Vec<_> =
        rows.filter(|(untested, tally, ..)| *untested != BigUint::ZERO || !tally.exact).collect();
    if rows.is_empty() {
        return Ok(writeln!(output, "\nEvery feasible path is covered.")?);
    }
    rows.sort_by(|one, other| other.0.cmp(&one.0));
    writeln!(output, "\n### Functions with untested paths\n")?;
    writeln!(output, "| Function | Where | Feasible paths | Branches | Lines |\n|---|---|--:|--:|--:|")?;
    let cell = |text: &str| span(text).replace('|', "\\|");
    let fraction = |Ratio { hit, total }| format!("{hit} / {total}");
    for (_, tally, function, table) in rows.iter().take(MOST_FUNCTIONS) {
        writeln!(
            output,
            "| {} | {} | {} / {} | {} | {} |",
            cell(&function.title()),
            cell(&findings.definition(function)),
            compact(&tally.covered),
            tally.compact(&tally.feasible),
            fraction(table.branch_ratio()),
            fraction(table.line_ratio()),
        )?;
    }
    if rows.len() > MOST_FUNCTIONS {
        writeln!(output, "\nThese have the most, of {} such functions.", compact(&rows.len()))?;
    }
    Ok(())
}

/// More backticks than `text` has in a row, and at least `least`.
fn fence(text: &str, least: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(|run| run.len() + 1).fold(least, usize::max))
}

pub(super) fn span(text: &str) -> String {
    let text = printable(&abridged(text, LONGEST_NAME));
    let (fence, padding) = (fence(&text, 1), if text.contains('`') { " " } else { "" });
    format!("{fence}{padding}{text}{padding}{fence}")
}

pub(super) fn block(text: &str) -> String {
    let fence = fence(text, 3);
    format!("{fence}text\n{}\n{fence}", abridged(text, LONGEST_BLOCK))
}
