//! Reads `LCOV_EXCL_*` and `GCOVR_EXCL_*` markers. As in those tools, one counts anywhere on its line.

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
    }
}

const INFIX: &str = "_EXCL_";
const TOOLS: [&str; 2] = ["LCOV", "GCOVR"];

/// By line number, as far as the last marked line.
#[derive(Default)]
pub struct Marks(Vec<Mark>);

/// A section that has been started.
struct Open<'a> {
    tool: &'a str,
    kind: &'a str,
    line: u32,
}

pub fn are_in(text: &[u8]) -> bool {
    TOOLS.iter().any(|tool| memchr::memmem::find(text, format!("{tool}{INFIX}").as_bytes()).is_some())
}

impl Marks {
    /// `file` is the name for messages.
    pub fn read(text: &SourceText, file: &str) -> Result<Self> {
        let (mut marks, mut open) = (Self::default(), Vec::<Open>::new());
        let unclosed = |Open { tool, kind, line }: &Open, until: &str| {
            bail!(
                "{file}:{line}: {tool}{INFIX}{kind}START is not closed {until}; end the section with \
                 {tool}{INFIX}{kind}STOP, or give --no-markers"
            )
        };
        for (line, content) in (1..).zip(text.lines()) {
            for (tool, word) in markers(content) {
                let (kind, verb) = word.split_at(word.rfind('_').map_or(0, |at| at + 1));
                let mark = match kind {
                    "" => Mark::LINE,
                    "BR_" => Mark::BRANCHES,
                    "EXCEPTION_BR_" => Mark::EXCEPTIONS,
                    _ => Mark::empty(),
                };
                let own = open.iter().position(|section| (section.tool, section.kind) == (tool, kind));
                let ignore = |why| {
                    terminal::warning(format!("{file}:{line}: {tool}{INFIX}{word} {why}, and is ignored"))
                };
                match (kind, verb) {
                    ("", "FUNCTION") => marks.add(line..line + 1, Mark::FUNCTION),
                    ("BR_", "SOURCE") => marks.add(line..line + 1, Mark::ARRIVALS),
                    (_, "LINE") if !mark.is_empty() => marks.add(line..line + 1, mark),
                    (_, "START") if !mark.is_empty() => match own {
                        Some(index) => {
                            return unclosed(&open[index], &format!("before the next, on line {line}"));
                        }
                        None => open.push(Open { tool, kind, line }),
                    },
                    (_, "STOP") if !mark.is_empty() => {
                        match own.or_else(|| open.iter().position(|section| section.kind == kind)) {
                            Some(index) => marks.add(open.remove(index).line..line, mark),
                            None => ignore("closes nothing"),
                        }
                    }
                    _ => ignore("is not a marker that primrose knows"),
                }
            }
        }
        open.first().map_or(Ok(marks), |section| unclosed(section, "by the end of the file"))
    }

    pub fn add(&mut self, lines: Range<u32>, mark: Mark) {
        let lines = lines.start as usize..lines.end as usize;
        self.0.resize(self.0.len().max(lines.end), Mark::empty());
        self.0[lines].iter_mut().for_each(|line| *line |= mark);
    }

    pub fn on(&self, line: u32) -> Mark {
        self.0.get(line as usize).copied().unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Each marker on a line, as its tool and the rest of its name.
fn markers(line: &str) -> impl Iterator<Item = (&'static str, &str)> {
    line.match_indices(INFIX).filter_map(|(at, _)| {
        let tool = TOOLS.into_iter().find(|tool| line[..at].ends_with(tool))?;
        let word = line[at + INFIX.len()..].split(|c: char| !c.is_ascii_uppercase() && c != '_').next()?;
        (!word.is_empty()).then_some((tool, word))
    })
}
