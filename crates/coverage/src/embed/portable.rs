//! Sites in ordinary code, which any target can compile: a load, a test, and a call of the runtime that is seldom made.
//! They stay opaque while the function is optimised, as tuned ones do, so both change the optimiser's work alike.

use primrose_paths::track::{Action, Move, Register};
use serde::Serialize;

use super::{FrameLookup, Nesting, Site, Target, Thumb, runtime};

/// The low bits of what the runtime's entry takes. See `runtime/base.h`.
const OF_START: i64 = 1;
const OF_RESUMPTION: u64 = 2;
const OF_SUSPENSION: u64 = 3;

/// A site's *operand* is the register that it reads, or the address of `symbol`, or else zero; plus `offset`. If the site
/// calls, it passes that and the address of `description`, and its result is the callee's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct PlainCode {
    pub kind: PlainKind,
    pub symbol: Option<Label>,
    pub offset: i64,
    pub callee: &'static str,
    pub description: Option<Label>,
    /// For [`Self::assembly`].
    #[serde(skip)]
    pub(super) thumb: Option<Thumb>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum PlainKind {
    /// The result is the operand.
    Operand,
    Call,
    /// The result is the word that the operand points to. It calls if that is zero.
    Load,
    /// As `Load`, but it calls unless the sum of that word and the next is the address of `description`.
    StampedLoad,
}

/// A local symbol, for the automaton with this number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(into = "String")]
pub enum Label {
    /// What the runtime knows the function by.
    Function(usize),
    /// The word that has its state after the entry.
    Entered(usize),
}

impl Label {
    pub(super) const FUNCTION: &str = ".Lprimrose_function";
}

impl From<Label> for String {
    fn from(label: Label) -> Self {
        match label {
            Label::Function(number) => format!("{}{number}", Label::FUNCTION),
            Label::Entered(number) => format!(".Lprimrose_entered{number}"),
        }
    }
}

pub(super) struct Sites {
    target: Target,
    pointer_size: i64,
    count: usize,
}

impl Sites {
    pub fn new(target: Target, pointer_size: usize) -> Self {
        Self { target, pointer_size: pointer_size as i64, count: 0 }
    }

    pub fn add_action(&mut self, action: Action, automaton: usize, moves: &[Move]) -> Site {
        let (call, state) = (self.call(automaton), Some(0));
        let entry = match self.target {
            // Start-up code finds anything in RAM, which does no harm if nothing is read through it.
            Target::Bare { .. } if !moves[0].next.is_empty() => PlainKind::StampedLoad,
            _ => PlainKind::Load,
        };
        let (code, reads) = match action {
            Action::Begin(step) => match i64::from(step.as_u32()) {
                0 => (PlainCode { kind: entry, symbol: Some(Label::Entered(automaton)), ..call }, None),
                step => (PlainCode { offset: 4 * step + OF_START, ..call }, None),
            },
            Action::Advance(slot) => {
                (PlainCode { kind: PlainKind::Load, offset: self.pointer_size * slot as i64, ..call }, state)
            }
            Action::Shift(slots) => (
                PlainCode { kind: PlainKind::Operand, offset: self.pointer_size * slots as i64, ..call },
                state,
            ),
            _ => unreachable!("only tuned sites have bitsets"),
        };
        self.add(code, state, reads)
    }

    pub fn add_frame_lookup(&mut self, automaton: usize, register: Register) -> FrameLookup {
        let site = self.add(self.call(automaton), Some(register), Some(register));
        FrameLookup { site, address: !3, suspends: OF_SUSPENSION, resumes: OF_RESUMPTION }
    }

    pub fn add_nesting(&mut self, nesting: Nesting, token: Register) -> Site {
        let (callee, writes) = match nesting {
            Nesting::Enter => (runtime::ENTER, Some(token)),
            Nesting::Leave => (runtime::LEAVE, None),
        };
        self.add(PlainCode { callee, description: None, ..self.call(0) }, writes, Some(token))
    }

    fn call(&self, automaton: usize) -> PlainCode {
        let (callee, description) = (runtime::entry(self.target), Some(Label::Function(automaton)));
        PlainCode {
            kind: PlainKind::Call,
            symbol: None,
            offset: 0,
            callee,
            description,
            thumb: self.target.thumb(),
        }
    }

    fn add(&mut self, code: PlainCode, writes: Option<Register>, reads: Option<Register>) -> Site {
        self.count += 1;
        Site { number: self.count - 1, writes, reads, scratch: 0, length: 1, plain: Some(code) }
    }
}
