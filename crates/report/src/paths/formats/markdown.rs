//! A summary for a pull request, short enough for a comment. Every name and line of the user's is in a code
//! span or block, where nothing is markup, a link or a mention.

use std::cmp::Reverse;
use std::io::Write;

use anyhow::Result;
use primrose_paths::BigUint;

use super::next::directions;
use super::{dead, justified, ladder, notes};
use crate::paths::findings::routes::best;
use crate::paths::findings::{Findings, Lines, Rung};
use crate::wording::{abridged, compact, counted, line_list, printable};

const MOST_FUNCTIONS: usize = 20;
const MOST_DEAD: usize = 10;
const MOST_ROUTES: usize = 3;
const LONGEST_NAME: usize = 120;
const LONGEST_BLOCK: usize = 5000;

pub fn render(findings: &Findings, _: &Lines) -> Result<Vec<u8>> {
    let (mut output, functions) = (Vec::new(), &findings.functions);
    writeln!(output, "## Coverage\n")?;
    if functions.is_empty() {
        writeln!(output, "There is no function to report on.")?;
    } else {
        write_ladder(&mut output, findings)?;
        write_functions(&mut output, findings)?;
    }
    write_dead_code(&mut output, findings)?;
    write_excuses(&mut output, findings)?;
    let notes = notes::of(findings);
    if !notes.is_empty() {
        writeln!(
            output,
            "\n### Notes\n\n{}",
            Vec::from_iter(notes.iter().map(|note| block(note))).join("\n\n")
        )?;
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

fn write_ladder(output: &mut Vec<u8>, findings: &Findings) -> Result<()> {
    let (headings, rows) =
        ladder::rows(&findings.ladder(&findings.functions), findings.options.assume_defined);
    writeln!(output, "| | | {} |\n|---|--:|{}", headings.join(" | "), "--:|".repeat(headings.len()))?;
    for mut row in rows {
        let remark = if row.remark.is_empty() { String::new() } else { format!(" ({})", row.remark) };
        row.counts.resize(headings.len(), String::new());
        let line = format!("| {}{remark} | {} | {} |", row.name, row.percentage, row.counts.join(" | "));
        writeln!(output, "{}", line.replace('<', "&lt;"))?;
    }
    Ok(())
}

/// The functions with the most untested paths.
fn write_functions(output: &mut Vec<u8>, findings: &Findings) -> Result<()> {
    let rows = findings.functions.chunks(1).map(|own| (findings.tally(own), own));
    let mut rows: Vec<_> =
        rows.filter(|(tally, _)| tally.untested() != BigUint::ZERO || !tally.exact).collect();
    if rows.is_empty() {
        return Ok(writeln!(output, "\nNo path is left to test.")?);
    }
    rows.sort_by_cached_key(|(tally, _)| Reverse(tally.untested()));
    writeln!(output, "\n### Functions with untested paths\n")?;
    writeln!(
        output,
        "| Function | Where | Feasible paths | MC/DC | Branches | Lines |\n|---|---|--:|--:|--:|--:|"
    )?;
    let cell = |text: &str| span(text).replace('|', "\\|");
    let fraction = |rung: Rung| format!("{} / {}", rung.covered, rung.needed());
    for (tally, own) in rows.iter().take(MOST_FUNCTIONS) {
        let ladder = findings.ladder(own);
        writeln!(
            output,
            "| {} | {} | {} / {} | {} | {} | {} |",
            cell(&own[0].title()),
            cell(&findings.definition(&own[0])),
            compact(&tally.covered),
            tally.compact(&tally.feasible),
            if ladder.unmeasured > 0 { ladder.mcdc_text() } else { fraction(ladder.mcdc) },
            fraction(ladder.branches),
            fraction(ladder.lines),
        )?;
    }
    if rows.len() > MOST_FUNCTIONS {
        writeln!(output, "\nThese have the most, of {} such functions.", compact(&rows.len()))?;
    }
    Ok(())
}

fn write_dead_code(output: &mut Vec<u8>, findings: &Findings) -> Result<()> {
    let all = findings.dead_code();
    if all.is_empty() {
        return Ok(());
    }
    let shown = dead::described(findings, &all[..all.len().min(MOST_DEAD)]);
    let text = shown.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n\n");
    writeln!(output, "\n### Dead code\n\n{}", block(&text))?;
    if all.len() > MOST_DEAD {
        writeln!(
            output,
            "\nThese are the first of {} places; `--dead-code` lists all.",
            compact(&all.len())
        )?;
    }
    Ok(())
}

/// Every justification and exclusion, in full.
fn write_excuses(output: &mut Vec<u8>, findings: &Findings) -> Result<()> {
    let justifications =
        justified::described(findings).into_iter().zip(&findings.justifications).map(|(one, own)| {
            let verdict = one.fault.map_or(String::new(), |fault| format!(" ({}: {fault})", one.state));
            let head = printable(&format!(
                "{}, {} of {} in {}{verdict}",
                one.entry, one.kind, one.function, one.file
            ));
            let decisions: String = one.decisions.iter().map(|decided| format!("\n  {decided}")).collect();
            format!("{head}{decisions}\n  reason: {}\n", own.entry.plain_reason())
        });
    let exclusions = justified::exclusions(findings)
        .into_iter()
        .map(|one| format!("{}, {}: {}", one.file, line_list(one.line..=one.last_line), one.excludes));
    for (noun, items) in
        [("justification", Vec::from_iter(justifications)), ("exclusion", exclusions.collect())]
    {
        if !items.is_empty() {
            let (summary, text) = (counted(&items.len(), noun), whole_block(items.join("\n").trim_end()));
            writeln!(output, "\n<details><summary>{summary}</summary>\n\n{text}\n\n</details>")?;
        }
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
    whole_block(&abridged(text, LONGEST_BLOCK))
}

fn whole_block(text: &str) -> String {
    let fence = fence(text, 3);
    format!("{fence}text\n{text}\n{fence}")
}
