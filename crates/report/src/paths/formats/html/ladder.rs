//! The ladder of figures: as cards at the head of a page, and as the cells of a table's row.

use maud::{Markup, html};
use primrose_paths::{BigUint, Family};

use super::{about, tables};
use crate::paths::findings::{Findings, Judged, Ladder, Rung, Share, Tally};
use crate::wording::compact;

/// So much covered out of so much.
struct Figure {
    percentage: String,
    fraction: String,
    /// From 0 to 100, or `None` if there is nothing to cover.
    rate: Option<f64>,
}

impl Figure {
    fn new(share: &Share, fraction: String) -> Self {
        Self { percentage: share.to_string(), fraction, rate: share.to_f64() }
    }

    fn of_rung(rung: Rung) -> Self {
        Self::new(&rung.share(), format!("{} / {}", compact(&rung.covered), compact(&rung.needed())))
    }

    fn of_mcdc(ladder: &Ladder) -> Self {
        match ladder.unmeasured {
            0 => Self::of_rung(ladder.mcdc),
            _ => Self { percentage: ladder.mcdc_text(), fraction: "needs a rebuild".into(), rate: None },
        }
    }

    fn of_paths(tally: &Tally) -> Self {
        let fraction = format!("{} / {}", compact(&tally.covered), tally.compact(&tally.feasible));
        Self { percentage: tally.percentage(&tally.feasible), ..Self::new(&tally.share(), fraction) }
    }

    fn of_complete(ladder: &Ladder) -> Self {
        Self::of_rung(Rung {
            covered: ladder.mean.complete,
            total: ladder.mean.functions,
            infeasible: 0,
            justified: 0,
        })
    }

    fn bar(&self) -> Markup {
        html! { span.bar style={ "--fill:" (format!("{:.1}", self.rate.unwrap_or(0.0))) "%" } {} }
    }

    /// Rows with nothing to cover sort after those that are all covered.
    fn cell(&self, title: &str) -> Markup {
        html! {
            td.share data-title=(title) data-key=(self.rate.unwrap_or(200.0)) {
                @if self.rate.is_some() { small { (self.fraction) } b { (self.percentage) } (self.bar()) } @else { small { (self.percentage) } }
            }
        }
    }

    fn card(&self, title: &str, remark: Markup) -> Markup {
        html! { div { dt { (title) } dd { b { (self.percentage) } " " span { (self.fraction) } (self.bar()) small { (remark) } } } }
    }
}

/// `pages` is the way to that folder.
pub fn cards<'a>(findings: &Findings<'a>, functions: &'a [Judged<'a>], pages: &str) -> Markup {
    let ladder = findings.ladder(functions);
    let (paths, thrown) = (&ladder.paths, findings.family_tally(functions, Family::Exceptional));
    let left_out = |counts: [BigUint; 3]| {
        let terms = counts.iter().zip(["infeasible", "if defined", "justified"]);
        html! {
            @for (index, (count, term)) in terms.filter(|(count, _)| **count != BigUint::ZERO).enumerate() {
                @if index > 0 { ", " }
                span { (compact(count)) " " a href={ (pages) (about::ABOUT) "#" (tables::id(term)) } { (term) } }
            }
        }
    };
    let of_rung = |rung: Rung| left_out([rung.infeasible, 0, rung.justified].map(BigUint::from));
    let of_paths =
        left_out([&paths.infeasible, &paths.infeasible_if_defined, &paths.justified].map(Clone::clone));
    html! {
        dl.cards {
            (Figure::of_rung(ladder.lines).card("Lines", of_rung(ladder.lines)))
            (Figure::of_rung(ladder.branches).card("Branches", of_rung(ladder.branches)))
            (Figure::of_mcdc(&ladder).card("MC/DC", of_rung(ladder.mcdc)))
            @if functions.len() > 1 {
                (Figure::new(&ladder.mean.share, "mean".into())
                    .card("Prime paths", html! { "Sum: " (Figure::of_paths(paths).fraction) br; (of_paths) }))
                (Figure::of_complete(&ladder).card("Functions complete", html! {}))
            } @else {
                (Figure::of_paths(paths).card("Prime paths", of_paths))
            }
            @if thrown.total != BigUint::ZERO { (Figure::of_paths(&thrown).card("Exception paths", html! {})) }
        }
    }
}

/// What a table's rows are.
#[derive(Clone, Copy, PartialEq)]
pub enum Of {
    Files,
    Functions,
}

pub fn headings(findings: &Findings, rows: Of) -> Vec<&'static str> {
    let mut headings = vec!["Lines", "Branches", "MC/DC", "Prime paths"];
    headings.extend(if rows == Of::Files { &["Complete"][..] } else { &["Untested", "Infeasible"] });
    headings.extend((!findings.justifications.is_empty()).then_some("Justified"));
    headings
}

pub fn cells<'a>(findings: &Findings<'a>, functions: &'a [Judged<'a>], rows: Of) -> Markup {
    let ladder = findings.ladder(functions);
    html! {
        (Figure::of_rung(ladder.lines).cell("Lines"))
        (Figure::of_rung(ladder.branches).cell("Branches"))
        (Figure::of_mcdc(&ladder).cell("MC/DC"))
        @if rows == Of::Files {
            (Figure::new(&ladder.mean.share, "mean".into()).cell("Prime paths"))
            (Figure::of_complete(&ladder).cell("Complete"))
        } @else {
            (Figure::of_paths(&ladder.paths).cell("Prime paths"))
            (tables::count("Untested", &ladder.paths.untested()))
            (tables::count("Infeasible", &ladder.paths.infeasible))
        }
        @if !findings.justifications.is_empty() { (tables::count("Justified", &ladder.paths.justified)) }
    }
}
