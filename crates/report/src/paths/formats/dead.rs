//! Dead code in words, for `--dead-code`, JSON and Markdown.

use std::collections::BTreeSet;
use std::fmt;
use std::io::{Result, Write};

use primrose_paths::Family;
use serde::Serialize;

use super::justified::Stopped;
use super::names::Position;
use super::notes;
use crate::paths::findings::{Dead, Explainer, Findings};
use crate::wording::{caveat, counted, line_list};

#[derive(Serialize)]
pub struct Described {
    function: String,
    file: String,
    /// The branch that cannot be taken, or the line that cannot be passed.
    at: Stopped,
    lines: Vec<Position>,
    proofs: Vec<Reason>,
    justified: bool,
}

#[derive(Serialize, PartialEq, Eq, PartialOrd, Ord)]
struct Reason {
    reason: String,
    assumes: Vec<&'static str>,
    #[serde(skip)]
    caveat: String,
}

pub fn described(findings: &Findings, dead: &[Dead]) -> Vec<Described> {
    let mut explainer = Explainer::new(findings.options.lower);
    let describe = |Dead { function, edge, lines, proofs, is_justified }: &Dead| {
        let reasons = explainer.reasons(function, Family::Ordinary, proofs).into_iter().zip(proofs);
        let reasons = reasons.map(|(reason, proof)| Reason {
            reason,
            assumes: proof.assumes.phrases().collect(),
            caveat: caveat(proof.assumes),
        });
        Described {
            function: function.title(),
            file: findings.name(function.file()),
            at: Stopped::at_edge(findings, function, *edge),
            lines: lines
                .iter()
                .map(|&line| Stopped::at(findings, function, line, 0, String::new()).position)
                .collect(),
            proofs: reasons.collect::<BTreeSet<_>>().into_iter().collect(),
            justified: *is_justified,
        }
    };
    dead.iter().map(describe).collect()
}

impl fmt::Display for Described {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { function, file, at, lines, proofs, justified } = self;
        let what = match at.decision.as_str() {
            "" => format!("no run goes on from {}", at.position),
            decision => match &at.condition {
                Some(condition) => format!("`{condition}` is never {decision} at {}", at.position),
                None => format!("no run takes `{decision}` at {}", at.position),
            },
        };
        write!(formatter, "{function} in {file}: {what}{}", if *justified { " (justified)" } else { "" })?;
        if !at.source.is_empty() {
            write!(formatter, "\n    {}", at.source)?;
        }
        proofs
            .iter()
            .try_for_each(|proof| write!(formatter, "\n  proof: {}{}", proof.reason, proof.caveat))?;
        for own in lines.chunk_by(|one, next| one.file == next.file) {
            let file = own[0].file.as_ref().map(|file| format!(" of {file}")).unwrap_or_default();
            write!(formatter, "\n  dead: {}{file}", line_list(own.iter().map(|position| position.line)))?;
        }
        Ok(())
    }
}

pub fn write(output: &mut impl Write, findings: &Findings) -> Result<()> {
    let all: Vec<_> = described(findings, &findings.dead_code()).iter().map(Described::to_string).collect();
    writeln!(
        output,
        "{}",
        if all.is_empty() { "No code is proved dead.".to_owned() } else { all.join("\n\n") }
    )?;
    notes::write(output, findings)
}

/// A line for the table, if there is dead code with no justification.
pub fn summary(findings: &Findings) -> Option<String> {
    let count = findings.dead_code().iter().filter(|dead| !dead.is_justified).count();
    (count > 0).then(|| {
        format!("There is dead code in {}; `--dead-code` lists it, with proofs.", counted(&count, "place"))
    })
}
