//! What the compiler knew about a translation unit. These types are the stored format, in postcard encoding:
//! any change to them, or to [`Flow`] or [`Layout`], needs a new version of the unit file.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bstr::BString;
use primrose_base::files::read_plain_file;
use primrose_paths::mcdc::Diagram;
use primrose_paths::track::Layout;
use primrose_paths::{Flow, Segment};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    /// The main file first, then the headers that are not the system's, and any other file with covered code.
    pub sources: Vec<Source>,
    pub functions: Vec<FunctionRecord>,
    /// In order. Version 1 ends before these.
    pub detours: Vec<Detour>,
    pub templates: Vec<Template>,
    pub build: Option<Build>,
    /// Those of each function, in the order of their first segments.
    pub decisions: Vec<Vec<DecisionRecord>>,
}

/// What made a unit. None of it depends on the machine or the time.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Build {
    /// Primrose's version.
    pub primrose: String,
    /// Its name and version.
    pub compiler: String,
    pub architecture: String,
    /// Those that bear on the code, in order.
    pub flags: Vec<String>,
}

/// An exit that is not simply the compiler's edge between its two segments' blocks.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Detour {
    /// The function's place in the record, the segment, and which of its exits.
    pub exit: (u32, Segment, u32),
    /// The compiler's edges that every run takes from the start of the one segment to the start of the other. Between
    /// two that do not meet lies code with branches of the compiler's own.
    pub edges: Vec<(u32, u32)>,
}

/// A Boolean expression of the source.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DecisionRecord {
    pub diagram: Diagram,
    /// One for each condition.
    pub anchors: Vec<Option<Anchor>>,
}

/// How to find a condition's text: by a token of the source, and what the condition is to that token.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Anchor {
    pub token: Option<Token>,
    /// A token of the condition itself, where folding may have moved the other.
    pub own: Option<Token>,
    pub role: Role,
    /// The token comes before both operands, so it is not their operator.
    pub is_outside: bool,
}

/// The operators are the compiler's, which may have negated both operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// Of an `if`.
    Test,
    /// Of a loop, or of an `if` that only jumps.
    LoopTest,
    /// The test of a `?:`.
    Choice,
    LeftOfAnd,
    RightOfAnd,
    LeftOfOr,
    RightOfOr,
    /// The token is the outermost operator of what the compiler tests, or its name.
    Itself,
}

/// A place in a function, or in a macro's definition. Its line is stored as a distance from that of a branch.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Token {
    pub source: u32,
    distance: i32,
    pub column: u32,
}

impl Token {
    pub fn new(line: Line, column: u32, branch: Line) -> Self {
        Self { source: line.source, distance: line.number.wrapping_sub(branch.number) as i32, column }
    }

    pub fn line(self, branch: Line) -> Line {
        Line { source: self.source, number: branch.number.wrapping_add_signed(self.distance) }
    }
}

impl DecisionRecord {
    pub fn tokens(&self) -> impl Iterator<Item = Token> {
        self.anchors.iter().flatten().flat_map(|anchor| [anchor.token, anchor.own]).flatten()
    }
}

/// A function template, or a member function of a class template.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Template {
    pub name: String,
    pub line: Line,
    pub column: u32,
    pub is_instantiated: bool,
}

/// One edition of a file.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Source {
    /// Absolute, with links resolved.
    pub path: BString,
    /// Of the text that was compiled, if it could be read.
    pub hash: Option<u64>,
}

impl Source {
    pub fn path(&self) -> &Path {
        Path::new(OsStr::from_bytes(&self.path))
    }

    /// The hash of what is at `path` now.
    pub fn hash_of(path: &Path) -> Option<u64> {
        read_plain_file(path).map(|text| xxh3_64(&text))
    }

    /// Whether a file that the build could read is gone, and not merely out of reach.
    pub(crate) fn is_missing(&self) -> bool {
        self.hash.is_some() && self.path().try_exists().is_ok_and(|exists| !exists)
    }

    /// The file's text, if it is still what was compiled.
    pub fn text(&self) -> Option<Vec<u8>> {
        read_plain_file(self.path()).filter(|text| Some(xxh3_64(text)) == self.hash)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Line {
    /// An index into [`Record::sources`].
    pub source: u32,
    pub number: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FunctionRecord {
    /// The name that the linker sees.
    pub symbol: BString,
    /// The name in the source, demangled.
    pub name: String,
    pub line: Line,
    pub last_line: u32,
    /// A hash of the statements, without their positions.
    pub code: u64,
    pub flow: Flow,
    /// One for each segment of the flow.
    #[serde(with = "by_differences")]
    pub segments: Vec<SegmentRecord>,
    pub layout: Layout,
}

impl FunctionRecord {
    pub fn segment(&self, segment: Segment) -> &SegmentRecord {
        &self.segments[segment.as_u32() as usize]
    }

    /// The line of a segment's branch. One that has none goes with the code before it.
    pub fn branch_line(&self, segment: Segment) -> Line {
        let mut earlier = self.segments[..=segment.as_u32() as usize].iter().rev();
        earlier.find_map(|own| own.lines.last().copied()).unwrap_or(self.line)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SegmentRecord {
    /// The compiler's number for the block that it begins in, or [`Self::NO_BLOCK`].
    pub host_block: u32,
    /// False if the segment before it began in the same block.
    pub begins_block: bool,
    /// Those that a run has reached once it enters the segment, in the order that they run. A branch is on the last.
    pub lines: Vec<Line>,
    /// The branch's column, or 0.
    pub column: u32,
    /// One for each exit.
    pub choices: Vec<Choice>,
}

impl SegmentRecord {
    pub const NO_BLOCK: u32 = u32::MAX;

    /// The compiler's edge from this segment to the next, where that is no [`Detour`].
    pub fn edge_to(&self, next: &Self) -> Option<(u32, u32)> {
        next.begins_block.then_some((self.host_block, next.host_block))
    }
}

/// What makes control take an exit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Choice {
    /// No decision: the next statement, or a return from a call that could have thrown.
    Next,
    True,
    False,
    /// The labels of a `switch`, such as `case 1, 4..7` or `default`.
    Case(String),
    /// A computed `goto` or an `asm goto`, to this label.
    Goto(String),
    Throw,
    /// A handler takes the exception.
    Catch,
    /// No handler here takes it.
    Unwind,
}

impl std::fmt::Display for Choice {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Next => Ok(()),
            Self::True => formatter.write_str("true"),
            Self::False => formatter.write_str("false"),
            Self::Case(labels) => formatter.write_str(labels),
            Self::Goto(label) => write!(formatter, "goto {label}"),
            Self::Throw => formatter.write_str("throws"),
            Self::Catch => formatter.write_str("caught"),
            Self::Unwind => formatter.write_str("not caught"),
        }
    }
}

impl Record {
    /// The compiler's edges that a run takes from the start of a function's segment, by an exit, to the next segment.
    pub fn host_edges(&self, function: usize, segment: Segment, exit: usize) -> Vec<(u32, u32)> {
        let key = (function as u32, segment, exit as u32);
        let function = &self.functions[function];
        match self.detours.binary_search_by_key(&key, |detour| detour.exit) {
            Ok(found) => self.detours[found].edges.clone(),
            Err(_) => Vec::from_iter(
                function.segment(segment).edge_to(function.segment(function.flow.exits(segment)[exit].to)),
            ),
        }
    }

    /// Whether every index leads somewhere.
    pub(crate) fn is_consistent(&self) -> bool {
        let known = |line: &Line| (line.source as usize) < self.sources.len();
        let fits = |function: &FunctionRecord| {
            known(&function.line)
                && function.segments.len() == function.flow.segment_count()
                && function.flow.segments().zip(&function.segments).all(|(segment, record)| {
                    record.choices.len() == function.flow.exits(segment).len()
                        && record.lines.iter().all(known)
                })
        };
        let decides = |(function, decisions): (&FunctionRecord, &Vec<DecisionRecord>)| {
            decisions.iter().all(|decision| {
                decision.diagram.fits(&function.flow)
                    && decision.anchors.len() == decision.diagram.tests.len()
                    && decision.tokens().all(|token| known(&token.line(function.line)))
            })
        };
        !self.sources.is_empty()
            && self.functions.iter().all(fits)
            && self.functions.iter().zip(&self.decisions).all(decides)
            && self.templates.iter().all(|template| known(&template.line))
    }
}

/// Stores each block's and line's number as its distance from the one before, which halves a record.
mod by_differences {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::SegmentRecord;

    /// Calls `change` on each number, with a memory that the numbers of its kind share.
    fn each_number(segments: &mut [SegmentRecord], change: impl Fn(u32, &mut u32) -> u32) {
        let (mut block, mut line) = (0, 0);
        for segment in segments {
            segment.host_block = change(segment.host_block, &mut block);
            segment.lines.iter_mut().for_each(|own| own.number = change(own.number, &mut line));
        }
    }

    pub fn serialize<S: Serializer>(segments: &[SegmentRecord], serializer: S) -> Result<S::Ok, S::Error> {
        let mut segments = segments.to_vec();
        each_number(&mut segments, |number, last| {
            let distance = number.wrapping_sub(std::mem::replace(last, number)) as i32;
            (distance << 1 ^ distance >> 31) as u32
        });
        segments.serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<SegmentRecord>, D::Error> {
        let mut segments = Vec::deserialize(deserializer)?;
        each_number(&mut segments, |zigzag, last| {
            *last = last.wrapping_add(zigzag >> 1 ^ (zigzag & 1).wrapping_neg());
            *last
        });
        Ok(segments)
    }
}
