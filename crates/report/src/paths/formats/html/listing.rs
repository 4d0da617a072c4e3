//! Source lines with their coverage. Each state has a sign as well as a colour.

use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};

use maud::{Markup, html};
use primrose_base::source::tokens;
use primrose_coverage::record::Choice;
use primrose_paths::{Family, Segment};

use super::{Site, SiteFile};
use crate::paths::findings::{Arm, Dead, Findings, Judged, LineCoverage, LineTable, Outcome};
use crate::paths::scope::Mark;
use crate::paths::scope::exclusion::exit_of;
use crate::wording::abridged;

/// A line with more branch outcomes folds away those that were taken. None that was missed is ever hidden.
const MOST_ARMS: usize = 24;
const MOST_LINKS: usize = 24;
const LONGEST_CASE: usize = 40;
pub const SHORT_LABEL: usize = 12;

/// A class, a sign and its meaning.
type State = (&'static str, char, &'static str);

const RAN: State = ("ran", '✓', "ran");
const PARTLY: State = ("partly", '◐', "ran, with an outcome missing");
const MISSED: State = ("missed", '✗', "never ran");
const DEAD: State = ("dead", '∅', "dead code");
const JUSTIFIED: State = ("justified", '§', "justified");
const EXCLUDED: State = ("excluded", '–', "excluded");

pub struct Listing<'a> {
    pub file: &'a SiteFile<'a>,
    pub table: &'a LineTable<'a>,
    pub lines: RangeInclusive<u32>,
    /// What to put at the ends of some lines, in order.
    pub appended: Vec<(u32, Markup)>,
    /// The places in the report of the functions that the table is of.
    pub functions: Range<usize>,
    /// Whether these are one function's lines, on which paths are drawn.
    pub is_function: bool,
}

pub fn legend() -> Markup {
    html! {
        p.legend {
            @for (class, sign, meaning) in [RAN, PARTLY, MISSED, DEAD, JUSTIFIED, EXCLUDED] { span class=(class) { i { (sign) } (meaning) } }
        }
    }
}

impl Listing<'_> {
    pub fn render(&self, site: &Site) -> Markup {
        let (source, code) = (site.findings.sources.file(self.file.coverage.source), self.file.code());
        let with_text = *self.lines.start()..=code.line_count().min(*self.lines.end());
        let beyond = self.table.0.range(self.lines.clone()).map(|(&number, _)| number);
        let numbers = with_text.chain(beyond.filter(|&number| number > code.line_count()));
        let most = if self.is_function { usize::MAX } else { MOST_LINKS };
        let dead = self.dead_lines(site);
        html! {
            @if source.is_missing() {
                p.note { "This file is missing, or has changed since it was compiled, so its text is not shown. If it has moved, give --remap OLD=NEW." }
            }
            table.source style={ "--digits:" (self.lines.end().to_string().len()) } {
                @for number in numbers {
                    @let line = self.table.0.get(&number);
                    @let state = line.map(|line| line_state(line, dead.contains(&number))).or(source.mark(number).contains(Mark::LINE).then_some(EXCLUDED));
                    @let appended = &self.appended[self.appended.partition_point(|(line, _)| *line < number)..];
                    tr id={ "L" (number) } class=[state.map(|(class, ..)| class)] {
                        th { (number) }
                        td title=[state.map(|(.., meaning)| meaning)] { @if let Some((_, sign, _)) = state { (sign) } }
                        td {
                            (code.line(number))
                            @if let Some(line) = line { (self.arms(site, &line.arms)) }
                            @for (_, extra) in appended.iter().take_while(|(line, _)| *line == number).take(most) { (extra) }
                        }
                    }
                    "\n"
                }
            }
        }
    }

    /// A line of a template is dead only if it is in each instance.
    fn dead_lines(&self, site: &Site) -> BTreeSet<u32> {
        let of_function = |index: usize| {
            let home = site.findings.functions[index].record().line.source;
            let lines = site.dead[index].iter().flat_map(|dead| &dead.lines);
            lines.filter(move |line| line.source == home).map(|line| line.number)
        };
        let has = |index: usize, number: &u32| site.lines.functions[index].0.contains_key(number);
        let in_each = |index: usize| of_function(index).filter(move |number| has(index, number));
        let mut lines: BTreeSet<_> =
            self.functions.clone().flat_map(in_each).filter(|number| self.lines.contains(number)).collect();
        lines.retain(|number| {
            let mut with_it = self.functions.clone().filter(|&index| has(index, number));
            with_it.all(|index| of_function(index).any(|dead| dead == *number))
        });
        lines
    }

    fn arms(&self, site: &Site, arms: &[Arm]) -> Markup {
        let shown = html! {
            @for branch in arms.chunk_by(|one, next| one.branch == next.branch) {
                span.branch {
                    @let is_true = |arm: &&Arm| *arm.choice == Choice::True;
                    @for arm in branch.iter().filter(is_true).chain(branch.iter().filter(|arm| !is_true(arm))) {
                        @let (class, sign, meaning) = arm_state(site, arm);
                        span class=(class) data-way=[self.edge(site, arm)]
                            title={ (abridged(&arm.choice.to_string(), 200)) ": " (meaning) } {
                            (label_as_written(site.findings, &site.findings.functions[arm.branch.0], (arm.choice, arm.to), LONGEST_CASE)) " " (sign)
                        }
                    }
                }
            }
        };
        match arms.iter().filter(|arm| arm.taken).count() {
            taken @ 1.. if arms.len() > MOST_ARMS => html! {
                span.branches { button.taken type="button" aria-expanded="false" { (taken) " taken ✓" } (shown) }
            },
            _ => shown,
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

fn line_state(line: &LineCoverage, is_dead: bool) -> State {
    let lacks_outcome =
        line.conditions.iter().any(|condition| condition.outcomes.contains(&Outcome::Missing));
    match line.ran {
        true if !lacks_outcome && line.arms.iter().all(|arm| arm.taken || arm.is_justified) => RAN,
        true => PARTLY,
        false if !line.is_needed => JUSTIFIED,
        false if is_dead => DEAD,
        false => MISSED,
    }
}

fn arm_state(site: &Site, &Arm { branch: (index, segment), to, taken, is_justified, .. }: &Arm) -> State {
    let is_this = |dead: &Dead| {
        let (from, exit) = exit_of(dead.function, Family::Ordinary, dead.edge);
        from == segment && dead.function.model.flow.exits(from)[exit].to == to
    };
    match taken {
        true => ("taken", '✓', "taken"),
        false if is_justified => JUSTIFIED,
        false if site.dead[index].iter().any(is_this) => DEAD,
        false => ("untaken", '✗', "never taken"),
    }
}

/// A choice in a few characters.
pub fn label(choice: &Choice) -> String {
    label_of(choice, SHORT_LABEL)
}

/// For a choice that leads to a segment. A lone `case` is as the source has it, such as `HEAD` or `'#'`.
pub fn label_as_written(
    findings: &Findings,
    function: &Judged,
    (choice, to): (&Choice, Segment),
    longest: usize,
) -> String {
    let written = || {
        let Choice::Case(labels) = choice else { return None };
        labels.strip_prefix("case ")?.parse::<i128>().ok()?;
        let line = *function.record().segment(to).lines.first()?;
        let text = findings.sources.file(function.instances[0].source(line)).text();
        let label_on = |number, has_statement: bool| {
            let tokens = tokens(text.excerpt(number).as_bytes());
            let (keyword, rest) = tokens.split_first()?;
            let (name, after) = rest.split_at(rest.iter().position(|token| token.text == b":")?);
            let is_alone = rest.iter().all(|token| !matches!(token.text, b"case" | b"?"))
                && (has_statement || after[1..].iter().all(|token| token.text == b"{"));
            (keyword.text == b"case" && is_alone)
                .then(|| name.iter().map(|token| String::from_utf8_lossy(token.text)).collect::<String>())
        };
        // A label that control falls through to is no line of the code after it.
        let has_label =
            tokens(text.excerpt(line.number).as_bytes()).iter().any(|token| token.text == b"case");
        label_on(line.number.checked_sub((!has_label).into())?, has_label)
    };
    written().map_or_else(|| label_of(choice, longest), |name| abridged(&name, longest).into())
}

fn label_of(choice: &Choice, longest: usize) -> String {
    match choice {
        Choice::True => "T".into(),
        Choice::False => "F".into(),
        Choice::Next => "next".into(),
        _ => abridged(choice.to_string().trim_start_matches("case "), longest).into(),
    }
}
