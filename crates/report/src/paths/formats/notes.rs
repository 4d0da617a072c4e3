//! What a reader must know beside the figures.

use std::io::{self, Write};

use primrose_coverage::Problem;
use primrose_coverage::dump::Room;
use primrose_coverage::record::Template;
use primrose_paths::Family;

use super::{changes, justified};
use crate::paths::findings::{Explainer, Findings};
use crate::wording::{caveat, counted, printable};

/// A paragraph each.
pub fn of(findings: &Findings) -> Vec<String> {
    let (functions, mut notes) = (&findings.functions, Vec::new());
    notes.extend(findings.changes.as_deref().map(changes::note));
    if functions.iter().any(|function| Family::ALL.iter().any(|&family| !function.paths[family].is_exact())) {
        notes.push(">= marks a lower bound: that function is too tangled to count within the budget.".into());
    }
    notes.extend(functions.iter().any(|function| function.capped).then(|| capped(findings)));
    let unmeasured = functions.iter().filter(|function| function.decisions.is_none()).count();
    if unmeasured > 0 {
        let functions = counted(&unmeasured, "function");
        notes.push(format!("MC/DC needs a rebuild: it leaves out {functions} that an older primrose built."));
    }
    let stale = findings.stale.iter();
    notes.extend(listed(
        "These have changed since they ran, or code that they use has. Their stale data is left out:",
        stale.map(|old| format!("stale: {} in {}", old.record().name, findings.name(old.file()))).collect(),
    ));
    notes.extend(listed(
        "WARNING: a run took a path that was proved infeasible. Either the program has undefined behaviour\n\
         or a data race, or primrose has a fault. The path counts as covered, and the proof is withdrawn.",
        refutations(findings),
    ));
    notes.extend(listed(
        "Every prime path through these branches is infeasible, but the branches may not be. Each counts as a\n\
         feasible path until a test takes it:",
        stranded(findings),
    ));
    notes.extend(listed(
        "These justifications do not count. Delete each, or write it again with `primrose justify`:",
        findings.justifications.iter().filter_map(|one| justified::fault(findings, one)).collect(),
    ));
    let templates = findings.uninstantiated.iter().map(|(file, Template { name, line, .. })| {
        format!("uninstantiated: {} at {}:{}", printable(name), findings.name(file), line.number)
    });
    notes.extend(listed(
        "These templates are never instantiated, so they have no paths to count:",
        templates.collect(),
    ));
    for Problem { path, fault } in findings.problems() {
        notes.push(format!("The report is partial, without {}: {fault}.", findings.name(path)));
    }
    notes.extend(findings.excluded.note());
    if !findings.data.deleted.is_empty() {
        notes.push(format!(
            "The totals are without {}.",
            counted(&findings.data.deleted.len(), "deleted file")
        ));
    }
    notes
}

/// Ends a report in plain text.
pub fn write(output: &mut impl Write, findings: &Findings) -> io::Result<()> {
    of(findings).iter().try_for_each(|note| writeln!(output, "\n{note}"))
}

fn listed(heading: &str, items: Vec<String>) -> Option<String> {
    (!items.is_empty()).then(|| format!("{heading}\n  {}", items.join("\n  ")))
}

fn stranded(findings: &Findings) -> Vec<String> {
    let mut lines = Vec::new();
    for function in &findings.functions {
        for &(from, to) in &function.feasibility[Family::Ordinary].stranded {
            let stops = function.stops(Family::Ordinary, &[from, to]);
            let stop = stops.iter().find(|stop| stop.decision.is_some()).or(stops.last());
            let place = stop.map(|stop| {
                let choice = stop.decision.map(|(_, choice)| format!(" {choice}"));
                format!(", at {}{}", findings.position(function, stop), choice.unwrap_or_default())
            });
            let (name, file) = (function.title(), findings.name(function.file()));
            lines.push(format!("{name} in {file}{}", place.unwrap_or_default()));
        }
    }
    lines
}

/// Each proof that a covered path has shown to be false.
fn refutations(findings: &Findings) -> Vec<String> {
    let (mut explainer, mut lines) = (Explainer::new(findings.options.lower), Vec::new());
    for function in &findings.functions {
        for &family in function.model.families() {
            let mut proofs: Vec<_> =
                function.feasibility[family].refuted.iter().map(|(_, proof)| proof).collect();
            proofs.sort_by_key(|proof| &proof.vertices);
            proofs.dedup();
            for (reason, proof) in explainer.reasons(function, family, &proofs).iter().zip(&proofs) {
                let (name, file) = (function.title(), findings.name(function.file()));
                lines.push(format!("{name} in {file}: {reason}{}", caveat(proof.assumes)));
            }
        }
    }
    lines
}

fn capped(findings: &Findings) -> String {
    let builds = findings.functions.iter().filter(|function| function.capped);
    let builds = builds.flat_map(|function| function.instances.iter().chain(&function.earlier));
    let Room { likely, enough } = builds.map(|build| build.room()).fold(Room::default(), Room::max);
    let give = |bytes: u32| format!("Build with `primrose cover --memory {}K`", bytes >> 10);
    let cure = match enough {
        0 => "Raise PRIMROSE_MEMORY or free some disk".to_owned(),
        u32::MAX => format!("Lines and branches are whole. {} or more", give(likely)),
        _ if enough <= 2 * likely => format!("Lines and branches are whole. {}", give(enough)),
        _ => format!("Lines and branches are whole. {} ({}K is sure to do)", give(likely), enough >> 10),
    };
    format!(
        "[capped]: a run had no room for all of the function's states, so more may be covered than is shown.\n\
         {cure}, run `primrose paths --reset`, and run the tests again."
    )
}
