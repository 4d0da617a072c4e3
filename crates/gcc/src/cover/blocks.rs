//! A function as `plugin/cover_describe.cc` sends it.

use bstr::BString;
use primrose_coverage::record::Choice;
use serde::Deserialize;
use smallvec::SmallVec;

use primrose_planner::diagnostics::Location;

#[derive(Debug, Deserialize)]
#[serde(remote = "Self")]
pub struct Function {
    pub symbol: BString,
    /// Empty unless it is a C++ name.
    demangled: BString,
    identifier: BString,
    pub author: Author,
    pub optimised: bool,
    /// GCC will make a jump of a call in tail position.
    pub makes_tail_calls: bool,
    /// GCC will count its edges too.
    pub has_gcov: bool,
    pub start: SourcePosition,
    pub end: SourcePosition,
    /// The entry first.
    pub blocks: Vec<Block>,
    pub code: u64,
    pub files: Vec<BString>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Author {
    User,
    /// An implicit constructor, which has the initialisers of members.
    Members,
    /// GCC gathered the initialisers of global variables into it.
    Globals,
    Compiler,
}

/// Number 0 is no line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub struct Line {
    pub file: usize,
    pub number: u32,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub struct SourcePosition {
    pub line: Line,
    pub column: u32,
    /// It tells apart the tokens of one macro's expansion, which share a line and a column.
    pub location: Location,
}

#[derive(Debug, Deserialize)]
pub struct Block {
    pub index: u32,
    /// Another function can jump here.
    pub entered_from_outside: bool,
    pub statements: Vec<Statement>,
    /// Of the `goto`, `break` or `return` that ends it.
    pub jump: SourcePosition,
    pub branch: Branch,
    pub test: Option<Test>,
    pub exits: Vec<Exit>,
}

#[derive(Debug, Deserialize)]
pub struct Statement {
    /// It has no line if it is GCC's own, as a clean-up is.
    pub position: SourcePosition,
    pub kind: Kind,
    pub writes: Variable,
    pub reads: SmallVec<[Variable; 2]>,
    pub value: Value,
    pub callee: Callee,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Callee {
    /// Also for a statement that is no call.
    Other,
    /// It leads to a cycle of calls, or to code that the unit does not have.
    MayRecurse,
    /// It has no effect, and any result is one of its arguments.
    Empty,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Kind {
    Plain,
    /// It copies or converts from one register to another, or does nothing.
    Move,
    /// A sum or a product of registers, which GCC can carry through a recursive call.
    Accumulate,
    MayFault,
    Call,
    RecursiveCall,
    ReturnsTwice,
    /// A `musttail` call, which nothing may follow.
    TailCall,
    /// What is left of a `goto`, `break` or `return`.
    Jump,
    Return,
    /// It stores the number of the point where a coroutine will go on.
    Suspend,
    /// It sends an exception on.
    Unwind,
}

/// A register or a temporary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub struct Variable(u64);

impl Variable {
    pub const NONE: Self = Self(0);

    /// Whether the source has no name for it, so that it lives within one statement or is a flag of GCC's.
    pub fn is_temporary(self) -> bool {
        self.0 % 2 == 1
    }
}

/// What a statement writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Value {
    Unknown,
    Constant(i64),
    Copy(Variable),
    Equals(Variable, i64),
    Differs(Variable, i64),
}

/// Who made the branch that ends a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Branch {
    Source,
    /// GCC, within one operation: a loop over an array, a check for null, a static's guard, a suspension.
    Added,
    /// GCC, round code that then may never run: a constructor after `new` has failed, or an OpenMP loop.
    Skips,
    /// GCC, round code that some thread of an OpenMP team runs.
    Shared,
    /// GCC, after a clean-up that several jumps share.
    Flag,
    /// GCC, to go on with a coroutine where it was suspended.
    Dispatch,
    /// Either. Fortran's front end leaves no sign.
    Unknown,
}

/// Which exit each value of a temporary takes.
#[derive(Debug, Deserialize)]
pub struct Test {
    pub variable: Variable,
    /// The least value, the greatest, and the exit.
    pub cases: Vec<(i64, i64, usize)>,
    pub otherwise: usize,
}

impl Test {
    pub fn exit_for(&self, value: i64) -> usize {
        let case = self.cases.iter().find(|&&(least, most, _)| (least..=most).contains(&value));
        case.map_or(self.otherwise, |&(.., exit)| exit)
    }
}

#[derive(Debug, Deserialize)]
pub struct Exit {
    pub to: usize,
    pub choice: Choice,
}

impl Function {
    /// False for functions that hold none of the user's statements, such as implicit destructors.
    pub fn has_users_code(&self, language: &str) -> bool {
        use bstr::ByteSlice;
        // The body of a coroutine, an OpenMP region, and a Fortran procedure with `entry` statements.
        let outlined = self.symbol.ends_with(b".actor")
            || self.symbol.contains_str("._omp_fn.")
            || self.identifier.starts_with(b"master.");
        let deleting_destructor = self.identifier.starts_with(b"__dt_del");
        // No Fortran name starts with `_`. GCC's own do, as `__copy_…` and `__final_…` of a derived type.
        let is_made_for_fortran =
            language.contains("Fortran") && (self.symbol == "main" || self.identifier.starts_with(b"_"));
        self.start.line.number != 0
            && match self.author {
                Author::User => !(deleting_destructor || is_made_for_fortran),
                Author::Members | Author::Globals => self.lines().next().is_some(),
                Author::Compiler => outlined,
            }
    }

    fn lines(&self) -> impl Iterator<Item = Line> {
        let statements = self.blocks.iter().flat_map(|block| &block.statements);
        statements.map(|statement| statement.position.line).filter(|line| line.number != 0)
    }

    /// Its first line, and the number of its last. The initialisers of globals have only their own.
    pub fn extent(&self) -> (Line, u32) {
        match self.lines().next().filter(|_| self.author == Author::Globals) {
            Some(first) => {
                let numbers = || self.lines().filter(|line| line.file == first.file).map(|line| line.number);
                let number = numbers().min().unwrap_or(first.number);
                (Line { number, ..first }, numbers().max().unwrap_or(number))
            }
            None => (self.start.line, self.end.line.number.max(self.start.line.number)),
        }
    }

    pub fn name(&self) -> String {
        if !self.demangled.is_empty() {
            self.demangled.to_string()
        } else if self.symbol.starts_with(b"_Z") {
            self.symbol.to_string()
        } else {
            self.identifier.to_string()
        }
    }
}
