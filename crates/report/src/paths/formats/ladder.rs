//! The ladder as rows, for the terminal and for Markdown.

use primrose_paths::BigUint;

use crate::paths::findings::{Ladder, Rung};
use crate::wording::{compact, counted};

pub struct Row {
    pub name: &'static str,
    pub percentage: String,
    /// Under the headings. A row that has none has a remark.
    pub counts: Vec<String>,
    pub remark: String,
}

/// The headings of the counts, and the rows. A column of zeros is left out.
pub fn rows(ladder: &Ladder, assume_defined: bool) -> (Vec<&'static str>, [Row; 5]) {
    let Ladder { lines, branches, mcdc, unmeasured, mean, paths } = ladder;
    let infeasible = if assume_defined {
        &paths.infeasible + &paths.infeasible_if_defined
    } else {
        paths.infeasible.clone()
    };
    let is_shown = [
        true,
        true,
        infeasible != BigUint::ZERO || mcdc.infeasible > 0,
        paths.justified != BigUint::ZERO || lines.justified + branches.justified + mcdc.justified > 0,
    ];
    fn shown<T>(cells: [T; 4], is_shown: [bool; 4]) -> Vec<T> {
        cells.into_iter().zip(is_shown).filter_map(|(cell, is_shown)| is_shown.then_some(cell)).collect()
    }
    let counts = |name, percentage, cells| Row {
        name,
        percentage,
        counts: shown(cells, is_shown),
        remark: String::new(),
    };
    let remark = |name, percentage, remark| Row { name, percentage, counts: Vec::new(), remark };
    let rung = |name, rung: &Rung, has_proofs: bool| {
        let infeasible = if has_proofs { compact(&rung.infeasible) } else { String::new() };
        counts(
            name,
            rung.to_string(),
            [compact(&rung.covered), compact(&rung.total), infeasible, compact(&rung.justified)],
        )
    };
    let rows = [
        rung("lines", lines, false),
        rung("branches", branches, false),
        match unmeasured {
            0 => rung("MC/DC", mcdc, true),
            _ => remark(
                "MC/DC",
                ladder.mcdc_text(),
                format!("needs a rebuild of {}", counted(unmeasured, "function")),
            ),
        },
        remark("prime paths", mean.share.to_string(), format!("mean; {}", mean.completion())),
        counts(
            "sum of paths",
            paths.percentage(&paths.feasible),
            [compact(&paths.covered), paths.total_text(), compact(&infeasible), compact(&paths.justified)],
        ),
    ];
    (shown(["covered", "total", "infeasible", "justified"], is_shown), rows)
}
