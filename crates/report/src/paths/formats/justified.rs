//! Justifications and exclusions in words, for the notes, JSON and Markdown.

use std::fmt;

use primrose_coverage::record::Line;
use primrose_coverage::report::Stop;
use primrose_paths::routes::Edge;
use primrose_paths::{BigUint, Family};
use serde::Serialize;

use super::names::Position;
use crate::paths::findings::justified::{Found, Justification, State, Target};
use crate::paths::findings::{Findings, Judged};
use crate::paths::scope::Step;
use crate::paths::scope::exclusion::exit_of;
use crate::wording::printable;

/// A place in the source, and what is decided there.
#[derive(Serialize)]
pub struct Stopped {
    #[serde(flatten)]
    pub position: Position,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub decision: String,
    pub source: String,
    /// Which of several conditions is meant.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub condition: Option<String>,
}

impl Stopped {
    pub fn at(findings: &Findings, function: &Judged, line: Line, column: u32, decision: String) -> Self {
        let stop = Stop { source: function.instances[0].source(line), line: line.number, decision: None };
        let position =
            Position { column: (column != 0).then_some(column), ..findings.position(function, &stop) };
        Self { position, decision, source: findings.excerpt(&stop).to_owned(), condition: None }
    }

    /// The condition, or else its line.
    pub fn subject(&self) -> &str {
        self.condition.as_ref().unwrap_or(&self.source)
    }

    /// Where an edge of the ordinary family leaves its block.
    pub fn at_edge(findings: &Findings, function: &Judged, edge: Edge) -> Self {
        let record = function.record();
        match function.branching(edge) {
            Some(own) => Self {
                condition: function.condition_among_others(own.segment).map(|own| own.text.clone()),
                ..Self::at(findings, function, own.line, own.column, own.choice.to_string())
            },
            None => {
                let (last, _) = exit_of(function, Family::Ordinary, edge);
                let segments = function.model.blocks[Family::Ordinary].segments(edge.0).iter();
                let lines = segments
                    .take_while(|&&one| one != last)
                    .chain([&last])
                    .flat_map(|&one| &record.segment(one).lines);
                Self::at(findings, function, *lines.last().unwrap_or(&record.line), 0, String::new())
            }
        }
    }
}

impl fmt::Display for Stopped {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(format!("{}  {}  {}", self.position, self.decision, self.subject()).trim_end())
    }
}

/// The decisions that a justification names, where they are now.
pub fn stops(findings: &Findings, found: &Found) -> Vec<Stopped> {
    let function = &findings.functions[found.function];
    let at = |edge| function.branching(edge).map(|_| Stopped::at_edge(findings, function, edge));
    match &found.target {
        Target::Path(path) => path.windows(2).filter_map(|pair| at((pair[0], pair[1]))).collect(),
        Target::Decisions(edges) => edges.iter().copied().filter_map(at).collect(),
        &Target::Condition(segment, value) => {
            let own = function.conditions().filter(|condition| condition.segment == segment);
            own.map(|own| Stopped {
                condition: (!own.text.is_empty()).then(|| own.text.clone()),
                ..Stopped::at(findings, function, own.line, own.column, value.to_string())
            })
            .collect()
        }
    }
}

#[derive(Serialize)]
pub struct Described<'a> {
    pub function: &'a str,
    pub file: String,
    pub kind: String,
    pub reason: &'a str,
    /// `holds`, `stale` or `contradicted`.
    pub state: &'static str,
    /// Why it does not count.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
    /// Its place in the file of justifications.
    pub entry: String,
    pub decisions: Vec<Decided>,
    /// How many it excuses.
    pub paths: String,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Decided {
    Found(Stopped),
    /// As the entry has it.
    Stale {
        decision: String,
        source: String,
    },
}

impl fmt::Display for Decided {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Found(stopped) => stopped.fmt(formatter),
            Self::Stale { decision, source } => {
                formatter.write_str(&printable(&format!("{decision}  {source}")))
            }
        }
    }
}

pub fn described<'a>(findings: &'a Findings) -> Vec<Described<'a>> {
    let describe = |justification: &'a Justification| {
        let (entry, found) = (&justification.entry, justification.found());
        let stale =
            |step: &Step| Decided::Stale { decision: step.outcome.clone(), source: step.source.clone() };
        let paths =
            |found: &Found| found.paths(&findings.functions[found.function], findings.options.assume_defined);
        let (state, fault) = verdict(justification);
        Described {
            function: &entry.function,
            file: findings.name(&entry.file),
            kind: entry.subject.kind.to_string(),
            reason: &entry.reason,
            state,
            entry: place(findings, justification),
            decisions: match found.first() {
                Some(found) => stops(findings, found).into_iter().map(Decided::Found).collect(),
                None => entry.subject.steps.iter().map(stale).collect(),
            },
            paths: found.iter().filter(|_| fault.is_none()).map(paths).sum::<BigUint>().to_string(),
            fault,
        }
    };
    findings.justifications.iter().map(describe).collect()
}

fn verdict(justification: &Justification) -> (&'static str, Option<String>) {
    match &justification.state {
        State::Holds(_) => ("holds", None),
        State::Contradicted(_) => ("contradicted", Some("a run did what it excuses".to_owned())),
        State::Stale(why) => ("stale", Some(printable(&why.to_string()))),
    }
}

fn place(findings: &Findings, justification: &Justification) -> String {
    format!("{}:{}", findings.name(&findings.justifications_file), justification.entry.line)
}

/// A line on why it does not count, if it does not.
pub fn fault(findings: &Findings, justification: &Justification) -> Option<String> {
    let ((state, fault), entry) = (verdict(justification), &justification.entry);
    let (name, file) = (printable(&primrose_ir::names::short(&entry.function)), findings.name(&entry.file));
    fault.map(|fault| format!("{state}: {}, for {name} in {file}: {fault}", place(findings, justification)))
}

/// Lines that markers exclude.
#[derive(Serialize)]
pub struct Exclusion {
    pub file: String,
    pub line: u32,
    pub last_line: u32,
    pub excludes: &'static str,
}

pub fn exclusions(findings: &Findings) -> Vec<Exclusion> {
    let all = findings.sources.exclusions().into_iter();
    all.map(|(file, lines, excludes)| Exclusion {
        file: findings.name(file),
        line: *lines.start(),
        last_line: *lines.end(),
        excludes,
    })
    .collect()
}
