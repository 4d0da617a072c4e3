//! The table of files and functions.

use std::io::{Result, Write};

use primrose_paths::{BigUint, Family};

use super::notes;
use crate::paths::findings::{Findings, Judged};

/// A wider total pushes its own row out, and no other.
const WIDEST_TOTAL: usize = 26;

pub fn write(output: &mut impl Write, findings: &Findings) -> Result<()> {
    let all = findings.tally(&findings.functions);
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
        let (tally, thrown) =
            (findings.tally(functions), findings.family_tally(functions, Family::Exceptional));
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
    for functions in findings.files() {
        row(functions, &findings.name(functions[0].file()))?;
        for function in functions {
            let label = format!("  {} (line {})", function.title(), function.record().line.number);
            row(std::slice::from_ref(function), &label)?;
        }
    }
    row(&findings.functions, "all files")?;
    if proved {
        let counted = if findings.options.assume_defined {
            "are left out too"
        } else {
            "count unless you give --assume-defined"
        };
        writeln!(
            output,
            "\nNo input takes the infeasible paths; `--function NAME --list infeasible` says why.\n\
             Only undefined behaviour or a data race takes those under \"if defined\", which {counted}."
        )?;
    }
    notes::write(output, findings)
}
