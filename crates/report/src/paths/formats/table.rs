//! The ladder, and below it the table of files or of functions.

use std::io::{Result, Write};

use primrose_paths::{BigUint, Family};

use super::{dead, ladder, notes};
use crate::paths::findings::{Findings, Judged, Ladder};
use crate::paths::scope::Scope;
use crate::wording::{column_width, compact};

/// Of each list below the table of files, which should fit a screen.
const MOST_ITEMS: usize = 5;
/// A lone file with more gets one row, unless it was asked for.
const MOST_FUNCTIONS: usize = 20;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Rows {
    File,
    Function,
}

impl Rows {
    pub fn to_suit(findings: &Findings, scope: &Scope) -> Self {
        let is_small = scope.names_files() || findings.functions.len() <= MOST_FUNCTIONS;
        if scope.names_functions() || findings.files().count() <= 1 && is_small {
            Self::Function
        } else {
            Self::File
        }
    }
}

type Column = (&'static str, fn(&Ladder) -> String);

const COVERED: Column = ("covered", |ladder| compact(&ladder.paths.covered));
const JUSTIFIED: Column = ("justified", |ladder| compact(&ladder.paths.justified));
const LOWER_RUNGS: [Column; 3] = [
    ("lines", |ladder| ladder.lines.to_string()),
    ("branches", |ladder| ladder.branches.to_string()),
    ("MC/DC", Ladder::mcdc_text),
];

pub fn write(output: &mut impl Write, findings: &Findings, rows: Rows) -> Result<()> {
    let all = findings.ladder(&findings.functions);
    write_ladder(output, &all, findings.options.assume_defined)?;
    // With no proofs or justifications, their columns would say nothing.
    let proved = all.paths.infeasible != BigUint::ZERO || all.paths.infeasible_if_defined != BigUint::ZERO;
    let justified = (all.paths.justified != BigUint::ZERO).then_some(JUSTIFIED);
    let columns = match rows {
        Rows::File => file_columns(justified),
        Rows::Function => function_columns(proved, justified),
    };
    let mut table = vec![(columns.iter().map(|(heading, _)| heading.to_string()).collect(), String::new())];
    let mut add = |functions: &[Judged], ladder: &Ladder, label: String| {
        let cells = columns.iter().map(|(_, cell)| cell(ladder)).collect();
        table.push((cells, label + &remarks(findings, functions, rows)));
    };
    for functions in findings.files() {
        add(functions, &findings.ladder(functions), findings.name(functions[0].file()));
        for own in functions.chunks(1).filter(|_| rows == Rows::Function) {
            add(
                own,
                &findings.ladder(own),
                format!("  {} (line {})", own[0].title(), own[0].record().line.number),
            );
        }
    }
    if rows == Rows::Function {
        add(&findings.functions, &all, "all files".to_owned());
    }
    writeln!(output)?;
    write_columns(output, &table)?;
    match rows {
        Rows::File => writeln!(output, "\n`--file NAME` or `--by function` gives a row for each function.")?,
        Rows::Function if proved => explain_proofs(output, findings.options.assume_defined)?,
        Rows::Function => {}
    }
    for note in dead::summary(findings).into_iter().chain(notes::of(findings)) {
        writeln!(output, "\n{}", if rows == Rows::File { shortened(&note) } else { note })?;
    }
    Ok(())
}

fn write_ladder(output: &mut impl Write, ladder: &Ladder, assume_defined: bool) -> Result<()> {
    let (headings, rows) = ladder::rows(ladder, assume_defined);
    let width = column_width(rows.iter().map(|row| row.name), usize::MAX);
    let mut table =
        vec![([""].iter().chain(&headings).map(|cell| cell.to_string()).collect(), String::new())];
    table.extend(rows.map(|row| {
        let lead = format!("{:width$}  {:>7}", row.name, row.percentage);
        ([lead].into_iter().chain(row.counts).collect(), row.remark)
    }));
    write_columns(output, &table)
}

fn file_columns(justified: Option<Column>) -> Vec<Column> {
    let paths: [Column; 4] = [
        ("paths", |ladder| ladder.mean.share.to_string()),
        ("complete", |ladder| format!("{}/{}", ladder.mean.complete, ladder.mean.functions)),
        COVERED,
        ("feasible", |Ladder { paths, .. }| paths.bounded(&paths.feasible)),
    ];
    LOWER_RUNGS.into_iter().chain(paths).chain(justified).collect()
}

fn function_columns(proved: bool, justified: Option<Column>) -> Vec<Column> {
    let has_two_shares = proved || justified.is_some();
    let mut columns: Vec<Column> = vec![
        COVERED,
        ("total", |ladder| ladder.paths.total_text()),
        (if has_two_shares { "raw" } else { "paths" }, |Ladder { paths, .. }| paths.percentage(&paths.total)),
    ];
    if proved {
        columns.push(("infeasible", |ladder| compact(&ladder.paths.infeasible)));
        columns.push(("if defined", |ladder| compact(&ladder.paths.infeasible_if_defined)));
    }
    columns.extend(justified);
    if has_two_shares {
        columns.push(("of feasible", |Ladder { paths, .. }| paths.percentage(&paths.feasible)));
    }
    columns.extend(LOWER_RUNGS);
    columns
}

/// Each row has cells that are set to the right, and then any text.
fn write_columns(output: &mut impl Write, rows: &[(Vec<String>, String)]) -> Result<()> {
    let width = |at| column_width(rows.iter().filter_map(|(cells, _)| cells.get(at)), usize::MAX);
    let widths: Vec<_> = (0..rows[0].0.len()).map(width).collect();
    rows.iter().try_for_each(|(cells, text)| {
        let cells = cells.iter().zip(&widths).map(|(cell, &width)| format!("{cell:>width$}  "));
        writeln!(output, "{}", (cells.collect::<String>() + text).trim_end())
    })
}

fn remarks(findings: &Findings, functions: &[Judged], rows: Rows) -> String {
    let (thrown, mut remarks) = (findings.family_tally(functions, Family::Exceptional), String::new());
    if thrown.total != BigUint::ZERO && rows == Rows::Function {
        remarks += &format!("  [with exceptions: {} of {}]", thrown.covered, thrown.total_text());
        let infeasible = &thrown.total - &thrown.feasible - &thrown.justified;
        if infeasible != BigUint::ZERO {
            remarks += &format!(" [{} of those infeasible]", compact(&infeasible));
        }
    }
    if functions.iter().any(Judged::has_refuted_proof) {
        remarks += "  [TOOK AN INFEASIBLE PATH]";
    }
    if functions.iter().any(|function| function.capped) {
        remarks += "  [capped]";
    }
    remarks
}

fn explain_proofs(output: &mut impl Write, assume_defined: bool) -> Result<()> {
    let counted = if assume_defined { "are left out too" } else { "count unless you give --assume-defined" };
    writeln!(
        output,
        "\nThe columns before \"lines\" are of prime paths. \"raw\" is the covered share of their total.\n\
         No input takes the infeasible paths; `--function NAME --list infeasible` says why.\n\
         Only undefined behaviour or a data race takes those under \"if defined\", which {counted}."
    )
}

/// A note with only the first few of its items.
fn shortened(note: &str) -> String {
    let parts: Vec<_> = note.split("\n  ").collect();
    match parts.split_at_checked(1 + MOST_ITEMS) {
        Some((kept, rest)) if rest.len() > 1 => {
            format!("{}\n  and {} more, which `--by function` lists", kept.join("\n  "), compact(&rest.len()))
        }
        _ => note.to_owned(),
    }
}
