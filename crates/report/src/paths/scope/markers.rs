//! Reads lcov's and gcovr's exclusion markers. As in those tools, one counts anywhere on its line.

use std::ops::Range;

use anyhow::{Result, bail};

use crate::source_text::SourceText;
use crate::terminal;

bitflags::bitflags! {
    /// What is excluded on a line.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub struct Mark: u8 {
        const LINE = 1;
        const BRANCHES = 2;
        /// The branches that exceptions take.
        const EXCEPTIONS = 4;
        /// The branches that lead here.
        const ARRIVALS = 8;
        /// The function that begins here.
        const FUNCTION = 16;
        /// The branches of the function that begins here.
        const FUNCTION_BRANCHES = 32;
    }
}

/// How a marker begins, after any of gcovr's `[GL]COVR?`.
const EXCLUDE: &str = "_EXCL_";
const UNREACHABLE: &str = "_UNREACHABLE_";
const TOOLS: [&str; 4] = ["LCOV", "GCOVR", "GCOV", "LCOVR"];

/// An exclusion that holds only if the runs agree with it.
#[derive(Clone, Copy)]
pub enum Claim {
    /// The line never runs.
    Unreachable,
    /// This many of that many branches on the line are never taken.
    WithoutHit(usize, usize),
}

#[derive(Default)]
pub struct Marks {
    /// By line number, as far as the last marked line.
    lines: Vec<Mark>,
    pub claims: Vec<(Range<u32>, Claim)>,
}

/// `GCOVR_EXCL_BR_START` has the tool `GCOVR`, the kind `_EXCL_BR_` and the verb `START`.
#[derive(Clone, Copy)]
struct Marker<'a> {
    tool: &'a str,
    kind: &'a str,
    /// The verb, and all that follows it on the line.
    rest: &'a str,
    line: u32,
}

pub fn are_in(text: &[u8]) -> bool {
    memchr::memmem::find_iter(text, "COV").any(|at| {
        let rest = &text[at + "COV".len()..];
        [EXCLUDE, UNREACHABLE]
            .iter()
            .any(|kind| rest.strip_prefix(b"R").unwrap_or(rest).starts_with(kind.as_bytes()))
    })
}

impl Marks {
    /// `file` is the name for messages.
    pub fn read(text: &SourceText, file: &str) -> Result<Self> {
        // Each section that has been started, and the line where another began inside it.
        let (mut marks, mut open) = (Self::default(), Vec::<(Marker, Option<u32>)>::new());
        for marker in (1..).zip(text.lines()).flat_map(|(line, content)| markers(content, line)) {
            let Marker { tool, kind, rest, line } = marker;
            let verb = rest.split(|c: char| !c.is_ascii_uppercase() && c != '_').next().unwrap_or_default();
            let ignore =
                |why| terminal::warning(format!("{file}:{line}: {tool}{kind}{verb} {why}, and is ignored"));
            let own = open.iter().rposition(|(start, _)| (start.tool, start.kind) == (tool, kind));
            let here = line..line + 1;
            match (kind, verb) {
                (_, "") => {}
                (EXCLUDE, "FUNCTION") => marks.add(here, Mark::FUNCTION),
                ("_EXCL_BR_", "FUNCTION") => marks.add(here, Mark::FUNCTION_BRANCHES),
                ("_EXCL_BR_", "SOURCE") => marks.add(here, Mark::ARRIVALS),
                ("_EXCL_BR_", "WITHOUT_HIT") => match without_hit(&rest[verb.len()..]) {
                    Some(claim) => marks.claims.push((here, claim)),
                    None => ignore("needs its counts, as in `: 2/4`"),
                },
                _ if verb.starts_with("LINE") => marks.exclude(here, kind),
                _ if verb.starts_with("START") => {
                    own.into_iter().for_each(|outer| _ = open[outer].1.get_or_insert(line));
                    open.push((marker, None));
                }
                _ if verb.starts_with("STOP") => {
                    match own.or_else(|| open.iter().rposition(|(start, _)| start.kind == kind)) {
                        Some(index) => marks.exclude(open.remove(index).0.line..line, kind),
                        None => ignore("closes nothing"),
                    }
                }
                _ => ignore("is not a marker that primrose knows"),
            }
        }
        let Some((Marker { tool, kind, line, .. }, next)) = open.first() else { return Ok(marks) };
        let until =
            next.map_or("by the end of the file".into(), |next| format!("before the next, on line {next}"));
        bail!(
            "{file}:{line}: {tool}{kind}START is not closed {until}; end the section with {tool}{kind}STOP, \
             or give --no-markers"
        )
    }

    fn exclude(&mut self, lines: Range<u32>, kind: &str) {
        match kind {
            UNREACHABLE => self.claims.push((lines, Claim::Unreachable)),
            EXCLUDE => self.add(lines, Mark::LINE),
            "_EXCL_BR_" => self.add(lines, Mark::BRANCHES),
            _ => self.add(lines, Mark::EXCEPTIONS),
        }
    }

    pub fn add(&mut self, lines: Range<u32>, mark: Mark) {
        let lines = lines.start as usize..lines.end as usize;
        self.lines.resize(self.lines.len().max(lines.end), Mark::empty());
        self.lines[lines].iter_mut().for_each(|line| *line |= mark);
    }

    pub fn on(&self, line: u32) -> Mark {
        self.lines.get(line as usize).copied().unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }
}

fn markers(content: &str, line: u32) -> impl Iterator<Item = Marker<'_>> {
    content.match_indices("COV").filter_map(move |(at, _)| {
        let text = content.get(at.checked_sub(1)?..)?;
        let kinds = ["_EXCL_EXCEPTION_BR_", "_EXCL_BR_", EXCLUDE, UNREACHABLE];
        TOOLS.into_iter().flat_map(|tool| kinds.map(|kind| (tool, kind))).find_map(|(tool, kind)| {
            Some(Marker { tool, kind, rest: text.strip_prefix(tool)?.strip_prefix(kind)?, line })
        })
    })
}

/// From `: 2/4`, which anything may follow.
fn without_hit(text: &str) -> Option<Claim> {
    let (missed, rest) = text.strip_prefix(':')?.trim_start().split_once('/')?;
    Some(Claim::WithoutHit(
        missed.parse().ok()?,
        rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?,
    ))
}
