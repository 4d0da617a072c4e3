//! The table of files and functions.

use std::io::{Result, Write};
use std::path::Path;

use primrose_paths::{BigUint, Family};

use super::shown;
use super::tally::Tally;
use super::verdicts::{Explainer, Findings, Judged};
use crate::commands::ranges::caveat;

/// A wider total pushes its own row out, and no other.
const WIDEST_TOTAL: usize = 26;

pub fn write(output: &mut impl Write, report: &Findings, here: &Path) -> Result<()> {
    let tally = |functions: &[Judged], family| Tally::of(functions, family, report.assume_defined);
    let all = tally(&report.functions, Family::Ordinary);
    let covered_width = all.covered.to_string().len().max("covered".len());
    let total_width = all.total_text().len().clamp("total".len(), WIDEST_TOTAL);
    // With no proofs, their columns would say nothing.
    let proved = all.infeasible != BigUint::ZERO || all.infeasible_if_defined != BigUint::ZERO;
    let widths = [&all.infeasible, &all.infeasible_if_defined]
        .map(|count| count.to_string().len().clamp("infeasible".len(), WIDEST_TOTAL));
    let proof_columns = |outright: &str, if_defined: &str, percentage: &str| {
        format!("  {outright:>0$}  {if_defined:>1$}  {percentage:>11}", widths[0], widths[1])
    };
    write!(output, "{:>covered_width$}  {:>total_width$}", "covered", "total")?;
    if proved {
        write!(output, "  {:>7}{}", "raw", proof_columns("infeasible", "if defined", "of feasible"))?;
    }
    writeln!(output)?;
    let mut row = |functions: &[Judged], label: &str| {
        let (tally, thrown) = (tally(functions, Family::Ordinary), tally(functions, Family::Exceptional));
        let (covered, total, percentage) =
            (tally.covered, tally.total_text(), tally.percentage(&tally.total));
        write!(output, "{covered:>covered_width$}  {total:>total_width$}  {percentage:>7}")?;
        if proved {
            let counts = [&tally.infeasible, &tally.infeasible_if_defined].map(BigUint::to_string);
            write!(output, "{}", proof_columns(&counts[0], &counts[1], &tally.percentage(&tally.feasible)))?;
        }
        write!(output, "  {label}")?;
        if thrown.total != BigUint::ZERO {
            write!(output, "  [with exceptions: {} of {}]", thrown.covered, thrown.total_text())?;
            if thrown.feasible != thrown.total {
                write!(output, " [{} of those infeasible]", &thrown.total - &thrown.feasible)?;
            }
        }
        if functions.iter().any(Judged::has_refuted_proof) {
            write!(output, "  [TOOK AN INFEASIBLE PATH]")?;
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
    if proved {
        let counted =
            if report.assume_defined { "are left out too" } else { "count unless you give --assume-defined" };
        writeln!(
            output,
            "\nNo input takes the infeasible paths; `--function NAME --list infeasible` says why.\n\
             Only undefined behaviour or a data race takes those under \"if defined\", which {counted}."
        )?;
    }
    write_notes(output, report, here)
}

/// The covered paths that had been proved infeasible, one line for each proof.
fn write_refutations(output: &mut impl Write, report: &Findings, here: &Path) -> Result<()> {
    let mut functions = report.functions.iter().filter(|function| function.has_refuted_proof()).peekable();
    if functions.peek().is_some() {
        writeln!(
            output,
            "\nWARNING: a run took a path that was proved infeasible. Either the program has undefined behaviour\n\
             or a data race, or primrose has a fault. The path counts as covered, and the proof is withdrawn."
        )?;
    }
    let mut explainer = Explainer::default();
    for function in functions {
        for family in Family::ALL {
            let mut proofs: Vec<_> =
                function.verdicts[family].refuted.iter().map(|(_, proof)| proof).collect();
            proofs.sort_by_key(|proof| &proof.vertices);
            proofs.dedup();
            for (reason, proof) in
                explainer.reasons(function, family, proofs.iter().copied()).iter().zip(&proofs)
            {
                let file = shown(function.file(), here).display();
                writeln!(
                    output,
                    "  {} in {file}: {reason}{}",
                    function.record().name,
                    caveat(proof.assumes)
                )?;
            }
        }
    }
    Ok(())
}

pub fn write_notes(output: &mut impl Write, report: &Findings, here: &Path) -> Result<()> {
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
    })?;
    write_refutations(output, report, here)
}
