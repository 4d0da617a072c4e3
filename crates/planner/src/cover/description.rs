//! A function as a host describes it: its blocks as the front end made them, before any optimisation.

use bstr::{BStr, BString};
use primrose_coverage::record::{Choice, Role};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::diagnostics::Location;

#[derive(Debug, Deserialize)]
pub struct Function {
    pub symbol: BString,
    /// As reports give it.
    pub name: BString,
    pub author: Author,
    pub optimised: bool,
    /// The compiler will make a jump of a call in tail position.
    pub makes_tail_calls: bool,
    /// A caller that inlines it may have no need of its result.
    pub is_result_dispensable: bool,
    pub start: SourcePosition,
    pub end: SourcePosition,
    /// The entry first.
    pub blocks: Vec<Block>,
    /// Numbered from 2. A branch on a truth value that tests none of them is a decision by itself.
    pub operands: Vec<Operand>,
    /// A hash of the statements, without their positions.
    pub code: u64,
    pub files: Vec<BString>,
    /// The compiler has left in blocks that only pass control on, and that stand for nothing in the source.
    #[serde(skip)]
    pub has_forwarders: bool,
}

/// A Boolean expression of the source, or a part of one.
#[derive(Debug, Deserialize)]
pub struct Operand {
    /// It is part of no other.
    pub is_decision: bool,
    /// The operand that is evaluated next if it is false, and if it is true. 0 and 1 are the decision's outcomes.
    pub next: [usize; 2],
    /// The part of it that is evaluated first, or 0 if it is one condition.
    pub first: usize,
    /// The value to take for a condition that has no branch: its constant, or else the one that decides nothing.
    pub assumed: bool,
    /// It is a constant, and no run can stop or leave in it.
    pub is_immediate: bool,
    /// If it is a constant after other code, the number of the [`Value::Mark`] between the two. Otherwise 0.
    pub mark: u32,
    pub tested: Option<Tested>,
}

#[derive(Debug, Deserialize)]
pub struct Tested {
    pub block: usize,
    /// Where the token that the operand has its role by is spelled.
    pub anchor: SourcePosition,
    /// Where a token of its own is, if the anchor may not serve.
    pub token: SourcePosition,
    pub role: Role,
    /// The block tests its opposite.
    pub is_negated: bool,
    /// The anchor comes before both operands of its operator.
    pub is_anchor_outside: bool,
}

/// A function template, or a member function of a class template.
#[derive(Debug, Deserialize)]
pub struct Template<'a> {
    #[serde(borrow)]
    pub name: &'a BStr,
    pub file: &'a BStr,
    pub line: u32,
    pub column: u32,
    pub is_instantiated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Author {
    User,
    /// An implicit constructor, which has the initialisers of members.
    Members,
    /// The compiler gathered the initialisers of global variables into it.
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
    /// The compiler's own number for it. Everywhere else a block is known by its place among the function's.
    pub index: u32,
    /// Another function can jump here.
    pub entered_from_outside: bool,
    pub statements: Vec<Statement>,
    /// Of the `goto`, `break` or `return` that ends it.
    pub jump: SourcePosition,
    pub branch: Branch,
    /// Of a temporary, which an earlier statement may have given a constant.
    pub test: Option<Test>,
    pub exits: Vec<Exit>,
}

#[derive(Debug, Deserialize)]
pub struct Statement {
    /// It has no line if it is the compiler's own, as a clean-up is.
    pub position: SourcePosition,
    pub kind: Kind,
    pub writes: Variable,
    pub reads: SmallVec<[Variable; 2]>,
    pub value: Value,
    /// This and the effect matter only in a function that makes tail calls.
    pub callee: Callee,
    pub effect: Effect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Callee {
    /// Also for a statement that is no call.
    Other,
    /// It leads to a cycle of calls, or to code that the unit does not have.
    MayRecurse,
    /// The same, and the compiler can see that each of its results is a constant.
    MayRecurseForConstant,
}

/// The least that the optimiser may leave of a statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Effect {
    None,
    /// It reads memory that any call can change, so it goes only if its value is not needed.
    Reads,
    Kept,
    /// It says that no run gets there.
    Unreachable,
    /// It is kept, and must not be copied, as assembly that defines a label.
    Unique,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Kind {
    Plain,
    /// It copies or converts from one register to another, or does nothing.
    Move,
    /// A sum or a product of registers, which the compiler can carry through a recursive call.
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

/// A register, or if its number is odd a temporary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub struct Variable(pub u64);

impl Variable {
    pub const NONE: Self = Self(0);

    /// Whether the source has no name for it, so that it lives within one statement or is a flag of the compiler's.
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
    /// The host added it, to show where an operand with no branch has been evaluated.
    Mark(u32),
}

/// Who made the branch that ends a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Branch {
    Source,
    /// The compiler, within one operation: a loop over an array, a check for null, a static's guard, a suspension.
    Added,
    /// The compiler, round code that then may never run: a constructor after `new` has failed, or an OpenMP loop.
    Skips,
    /// The compiler, round code that some thread of an OpenMP team runs.
    Shared,
    /// The compiler, after a clean-up that several jumps share.
    Flag,
    /// The compiler, to go on with a coroutine where it was suspended.
    Dispatch,
    /// Either, since the front end leaves no sign.
    Unknown,
    /// The compiler, where a coroutine waits to be resumed or destroyed. Its variables are kept meanwhile.
    Suspension,
}

/// Which exit each value of a variable takes.
#[derive(Debug, Deserialize)]
pub struct Test {
    pub variable: Variable,
    pub is_unsigned: bool,
    /// The least value, the greatest, and the exit.
    pub cases: Vec<(i64, i64, usize)>,
    pub otherwise: usize,
}

impl Block {
    /// Labels the exits of a `switch`, such as `case 1, 4..7` or `default`, from a test that has its cases.
    pub fn label_cases(&mut self) {
        let is_switch = self.exits.iter().all(|exit| matches!(exit.choice, Choice::Case(_)));
        let Some(test) = self.test.take_if(|_| is_switch) else { return };
        let decimal = |value: i64| if test.is_unsigned { i128::from(value as u64) } else { value.into() };
        let cases = test.cases.iter().map(|&(least, most, exit)| match least == most {
            true => (exit, "case ", decimal(least).to_string()),
            false => (exit, "case ", format!("{}..{}", decimal(least), decimal(most))),
        });
        for (exit, keyword, text) in cases.chain([(test.otherwise, "", "default".to_owned())]) {
            if let Some(Exit { choice: Choice::Case(labels), .. }) = self.exits.get_mut(exit) {
                labels.extend([if labels.is_empty() { keyword } else { ", " }, &text]);
            }
        }
        // Any other `switch` stays a decision, even on a known value.
        self.test = Some(test).filter(|_| matches!(self.branch, Branch::Flag | Branch::Dispatch));
    }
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

/// A place in a block. Code at several places of one block runs in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Position {
    Head,
    /// Before the call with this index, and after all other code there.
    Before(usize),
    /// After the statement with this index, if it completes.
    After(usize),
    Exit(usize),
    /// On the edge in from another function.
    Arrival,
}

/// An insertion point: a block, and a place in it.
pub type Point = (usize, Position);

impl Function {
    /// Whether every exit and every line leads somewhere.
    pub(super) fn is_consistent(&self) -> bool {
        let is_known = |position: SourcePosition| position.line.file < self.files.len();
        let fits = |block: &Block| {
            block.exits.iter().all(|exit| (1..self.blocks.len()).contains(&exit.to))
                && block.test.iter().flat_map(|test| &test.cases).all(|&(.., exit)| exit < block.exits.len())
                && block.statements.iter().all(|statement| is_known(statement.position))
                && is_known(block.jump)
        };
        let leads_on = |operand: &Operand| {
            operand.next.iter().chain([&operand.first]).all(|&number| number < self.operands.len() + 2)
                && operand
                    .tested
                    .iter()
                    .all(|own| own.block < self.blocks.len() && is_known(own.anchor) && is_known(own.token))
        };
        is_known(self.start)
            && !self.blocks.is_empty()
            && self.blocks.iter().all(fits)
            && self.operands.iter().all(leads_on)
    }

    /// Each statement, with its block and its index there.
    pub(super) fn statements(&self) -> impl Iterator<Item = (usize, usize, &Statement)> {
        self.blocks.iter().enumerate().flat_map(|(at, block)| {
            block.statements.iter().enumerate().map(move |(index, statement)| (at, index, statement))
        })
    }

    pub fn lines(&self) -> impl Iterator<Item = Line> {
        self.statements().map(|(.., statement)| statement.position.line).filter(|line| line.number != 0)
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
}
