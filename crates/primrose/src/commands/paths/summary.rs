//! The table of files and functions.

use std::io::{Result, Write};
use std::path::Path;

use primrose_coverage::Report;
use primrose_coverage::report::Function;
use primrose_paths::{BigUint, Family};

use super::shown;
use super::tally::Tally;

/// A wider total pushes its own row out, and no other.
const WIDEST_TOTAL: usize = 26;

pub fn write(output: &mut impl Write, report: &Report, here: &Path) -> Result<()> {
    let all = Tally::of(&report.functions, Family::Ordinary);
    let covered_width = all.covered.to_string().len().max("covered".len());
    let total_width = all.total_text().len().clamp("total".len(), WIDEST_TOTAL);
    writeln!(output, "{:>covered_width$}  {:>total_width$}", "covered", "total")?;
    let mut row = |functions: &[Function], label: &str| {
        let (tally, thrown) =
            (Tally::of(functions, Family::Ordinary), Tally::of(functions, Family::Exceptional));
        let (covered, total, percentage) = (tally.covered, tally.total_text(), tally.percentage());
        write!(output, "{covered:>covered_width$}  {total:>total_width$}  {percentage:>7}  {label}")?;
        if thrown.total != BigUint::ZERO {
            write!(output, "  [with exceptions: {} of {}]", thrown.covered, thrown.total_text())?;
        }
        let capped = functions.iter().any(|function| function.capped);
        writeln!(output, "{}", if capped { "  [capped]" } else { "" })
    };
    for functions in report.functions.chunk_by(|one, next| one.file() == next.file()) {
        row(functions, &shown(functions[0].file(), here).to_string_lossy())?;
        for function in functions {
            let record = function.record();
            row(std::slice::from_ref(function), &format!("  {} (line {})", record.name, record.line.number))?;
        }
    }
    row(&report.functions, "all files")?;
    write_notes(output, report, here)
}

pub fn write_notes(output: &mut impl Write, report: &Report, here: &Path) -> Result<()> {
    if report
        .functions
        .iter()
        .any(|function| Family::ALL.iter().any(|&family| !function.paths[family].is_exact()))
    {
        writeln!(
            output,
            "\n>= marks a lower bound: that function is too tangled to count within the budget."
        )?;
    }
    if report.functions.iter().any(|function| function.capped) {
        writeln!(
            output,
            "\n[capped]: a run had no room for all of the function's states, so more may be covered than is shown.\n\
             Raise PRIMROSE_MEMORY or free some disk, run `primrose paths --reset`, and run the tests again."
        )?;
    }
    if !report.stale.is_empty() {
        writeln!(output, "\nThese have changed since they ran. Their stale data is left out:")?;
    }
    report.stale.iter().try_for_each(|old| {
        writeln!(output, "  stale: {} in {}", old.record().name, shown(old.file(), here).display())
    })
}
