//! A function as `plugin/cover_describe.cc` sends it.

use bstr::BString;
use primrose_coverage::record::Choice;
use serde::Deserialize;

#[derive(Debug, Deserialize)]
#[serde(remote = "Self")]
pub struct Function {
    pub symbol: BString,
    /// Empty unless it is a C++ name.
    demangled: BString,
    identifier: BString,
    /// GCC made it, and it is no lambda.
    artificial: bool,
    pub optimised: bool,
    pub line: Line,
    pub end: Line,
    /// The entry first.
    pub blocks: Vec<Block>,
    pub code: u64,
    pub files: Vec<BString>,
}

/// Number 0 is no line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub struct Line {
    pub file: usize,
    pub number: u32,
}

#[derive(Debug, Deserialize)]
pub struct Block {
    pub index: u32,
    /// Another function can jump here.
    pub entered_from_outside: bool,
    /// Of the last statement.
    pub column: u32,
    pub statements: Vec<(Line, Kind)>,
    /// Of the `goto`, `break` or `return` that ends it.
    pub jump: Line,
    pub exits: Vec<Exit>,
}

impl Block {
    /// Of the first statement that has one, other than a shared `return`.
    pub fn first_line(&self) -> Option<Line> {
        self.statements
            .iter()
            .find(|(line, kind)| line.number != 0 && *kind != Kind::Return)
            .map(|&(line, _)| line)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Kind {
    Plain,
    MayFault,
    Call,
    ReturnsTwice,
    /// A `musttail` call, which nothing may follow.
    TailCall,
    Return,
}

#[derive(Debug, Deserialize)]
pub struct Exit {
    pub to: usize,
    pub exceptional: bool,
    pub choice: Choice,
}

impl Function {
    /// False for functions that hold none of the user's statements, such as implicit constructors.
    pub fn has_users_code(&self, language: &str) -> bool {
        use bstr::ByteSlice;
        // The body of a coroutine, an OpenMP region, and a Fortran procedure with `entry` statements.
        let outlined = self.symbol.ends_with(b".actor")
            || self.symbol.contains_str("._omp_fn.")
            || self.identifier.starts_with(b"master.");
        let deleting_destructor = self.identifier.starts_with(b"__dt_del");
        let fortran_startup = language.contains("Fortran") && self.symbol == "main";
        self.line.number != 0 && (outlined || !(self.artificial || deleting_destructor || fortran_startup))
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
