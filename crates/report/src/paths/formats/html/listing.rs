//! Source lines with their coverage. Each state has a sign as well as a colour.

use std::ops::RangeInclusive;

use maud::{Markup, html};
use primrose_coverage::record::Choice;
use primrose_paths::Family;

use super::{Site, SiteFile};
use crate::paths::findings::{Arm, LineCoverage, LineTable};
use crate::paths::scope::Mark;
use crate::wording::abridged;

/// The most branch outcomes that one line shows.
const MOST_ARMS: usize = 24;

/// A class, a sign and its meaning.
type State = (&'static str, char, &'static str);

const RAN: State = ("ran", '✓', "ran");
const PARTLY: State = ("partly", '◐', "ran, with a way not taken");
const MISSED: State = ("missed", '✗', "never ran");
const EXCLUDED: State = ("excluded", '–', "excluded");

pub struct Listing<'a> {
    pub file: &'a SiteFile<'a>,
    pub table: &'a LineTable<'a>,
    pub lines: RangeInclusive<u32>,
    /// What to put at the ends of some lines, in order.
    pub links: Vec<(u32, Markup)>,
    /// Whether these are one function's lines, on which paths are drawn.
    pub is_function: bool,
}

pub fn legend() -> Markup {
    html! {
        p.legend {
            @for (class, sign, meaning) in [RAN, PARTLY, MISSED, EXCLUDED] { span class=(class) { i { (sign) } (meaning) } }
        }
    }
}

impl Listing<'_> {
    pub fn render(&self, site: &Site) -> Markup {
        let (source, code) = (site.findings.sources.file(self.file.coverage.source), self.file.code());
        let with_text = *self.lines.start()..=code.line_count().min(*self.lines.end());
        let beyond = self.table.0.range(self.lines.clone()).map(|(&number, _)| number);
        let numbers = with_text.chain(beyond.filter(|&number| number > code.line_count()));
        html! {
            @if source.is_missing() {
                p.note { "This file is missing, or has changed since it was compiled, so its text is not shown. If it has moved, give --remap OLD=NEW." }
            }
            table.source style={ "--digits:" (self.lines.end().to_string().len()) } {
                @for number in numbers {
                    @let line = self.table.0.get(&number);
                    @let state = line.map(state).or(source.mark(number).contains(Mark::LINE).then_some(EXCLUDED));
                    @let links = &self.links[self.links.partition_point(|(line, _)| *line < number)..];
                    tr id={ "L" (number) } class=[state.map(|(class, ..)| class)] {
                        th { (number) }
                        td title=[state.map(|(.., meaning)| meaning)] { @if let Some((_, sign, _)) = state { (sign) } }
                        td {
                            (code.line(number))
                            @if let Some(line) = line { (self.arms(site, &line.arms)) }
                            @for (_, link) in links.iter().take_while(|(line, _)| *line == number).take(MOST_ARMS) { (link) }
                        }
                    }
                    "\n"
                }
            }
        }
    }

    fn arms(&self, site: &Site, arms: &[Arm]) -> Markup {
        let (shown, others) = arms.split_at(arms.len().min(MOST_ARMS));
        html! {
            @for branch in shown.chunk_by(|one, next| one.branch == next.branch) {
                span.branch {
                    @for arm in branch {
                        span class=(if arm.taken { "taken" } else { "untaken" }) data-way=[self.edge(site, arm)]
                            title={ (abridged(&arm.choice.to_string(), 200)) @if arm.taken { ": taken" } @else { ": never taken" } } {
                            (label(arm.choice)) @if arm.taken { " ✓" } @else { " ✗" }
                        }
                    }
                }
            }
            @if !others.is_empty() {
                span.branch { span { (others.len()) " more, " (others.iter().filter(|arm| arm.taken).count()) " taken" } }
            }
        }
    }

    /// The name that the graph has for an arm.
    fn edge(&self, site: &Site, &Arm { branch: (index, segment), to, .. }: &Arm) -> Option<String> {
        let model = &self.is_function.then(|| &site.findings.functions[index])?.model;
        let blocks = &model.blocks[Family::Ordinary];
        let to = blocks.led_by(to)?;
        let from = blocks
            .graph
            .predecessors(to)
            .iter()
            .find(|&&from| blocks.segments(from).last() == Some(&segment))?;
        Some(format!("{}-{}", from.as_u32(), to.as_u32()))
    }
}

fn state(line: &LineCoverage) -> State {
    match (line.ran, line.arms.iter().all(|arm| arm.taken)) {
        (false, _) => MISSED,
        (true, false) => PARTLY,
        (true, true) => RAN,
    }
}

/// A choice in a few characters.
pub fn label(choice: &Choice) -> String {
    match choice {
        Choice::True => "T".into(),
        Choice::False => "F".into(),
        Choice::Next => "next".into(),
        _ => abridged(choice.to_string().trim_start_matches("case "), 12).into(),
    }
}
