//! `--proofs`: every proof, with its decisions and its reason, for somebody to check.

use anyhow::Result;
use primrose_paths::feasibility::{Proof, Prover};
use primrose_paths::{Family, Vertex};
use serde::Serialize;

use super::names::Position;
use super::{json, provenance};
use crate::paths::findings::provenance::Provenance;
use crate::paths::findings::routes::for_each_function;
use crate::paths::findings::{Explainer, Findings, Judged, Lines, reason};

#[derive(Serialize)]
struct Document<'a> {
    provenance: provenance::Entry<'a>,
    functions: Vec<FunctionEntry<'a>>,
}

#[derive(Serialize)]
struct FunctionEntry<'a> {
    name: &'a str,
    file: String,
    line: u32,
    infeasible: String,
    infeasible_if_defined: String,
    proofs: Vec<ProofEntry>,
}

#[derive(Serialize)]
struct ProofEntry {
    reason: String,
    assumes: Vec<&'static str>,
    /// It is against the paths that only an exception can take.
    exceptional: bool,
    /// No run goes through these one after another.
    steps: Vec<Step>,
}

#[derive(Serialize)]
struct Step {
    #[serde(flatten)]
    position: Position,
    #[serde(skip_serializing_if = "Option::is_none")]
    decision: Option<String>,
}

pub fn render(findings: &Findings, _: &Lines) -> Result<Vec<u8>> {
    let has_proofs =
        |_, function: &Judged| Family::ALL.iter().any(|&family| !proofs(function, family).is_empty());
    let ordinary =
        for_each_function(findings, has_proofs, |index, function, mut prover: Option<&mut Prover>| {
            let all = proofs(function, Family::Ordinary).iter();
            (index, all.map(|proof| reason(prover.as_deref_mut(), proof)).collect::<Vec<_>>())
        });
    let mut explainer = Explainer::new(findings.options.lower);
    let entry = |(index, reasons): (usize, Vec<String>)| {
        let function = &findings.functions[index];
        let exceptional: Vec<_> = proofs(function, Family::Exceptional).iter().collect();
        let reasons = [reasons, explainer.reasons(function, Family::Exceptional, &exceptional)];
        let each = Family::ALL.into_iter().zip(reasons).flat_map(|(family, reasons)| {
            proofs(function, family).iter().zip(reasons).map(move |(proof, reason)| ProofEntry {
                reason,
                assumes: proof.assumes.phrases().collect(),
                exceptional: family == Family::Exceptional,
                steps: steps(findings, function, family, &proof.vertices),
            })
        });
        let tally = findings.tally([function]);
        FunctionEntry {
            name: &function.record().name,
            file: findings.name(function.file()),
            line: function.record().line.number,
            infeasible: tally.infeasible.to_string(),
            infeasible_if_defined: tally.infeasible_if_defined.to_string(),
            proofs: each.collect(),
        }
    };
    let (functions, mut output) = (ordinary.into_iter().map(entry).collect(), Vec::new());
    let provenance = provenance::Entry::of(findings, &Provenance::of(findings));
    json::write_document(&mut output, &Document { provenance, functions })?;
    Ok(output)
}

fn proofs<'f>(function: &'f Judged, family: Family) -> &'f [Proof] {
    function.feasibility[family].proofs.list()
}

fn steps(findings: &Findings, function: &Judged, family: Family, run: &[Vertex]) -> Vec<Step> {
    let stops = function.stops(family, run);
    let step = |stop| Step {
        position: findings.position(function, stop),
        decision: stop.decision.map(|(_, choice)| choice.to_string()),
    };
    stops.iter().map(step).collect()
}
