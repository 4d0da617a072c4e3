//! Memory along a path: a log of what was seen and what was written, which a load reads backwards.

use primrose_ir::{Function, Module, Type, Value, alike};

use super::reasons::{Cause, Reasons, Why};
use super::terms::Term;
use crate::Assumptions;
use crate::memory::{Location, Write};

/// How far back a load looks.
const MAX_EVENTS: usize = 256;

pub(super) enum Event {
    /// A load or a store showed that a location holds a term.
    Holds { at: Location<Term>, ty: Type, term: Term, why: Why, inst: Value, step: Option<u32> },
    /// The reason is for the address.
    Wrote(Write<Term>, Why),
    /// Anything at all may have been written.
    Lost,
}

#[derive(Default)]
pub(super) struct Log {
    pub events: Vec<Event>,
}

impl Log {
    pub fn wrote(&mut self, write: Write<Term>, why: Why) {
        let is_news = match self.events.last() {
            None | Some(Event::Lost) => false,
            Some(Event::Wrote(last, _)) => *last != write,
            Some(Event::Holds { .. }) => true,
        };
        if is_news {
            self.events.push(Event::Wrote(write, why));
        }
    }

    /// The term that a load of type `ty` from `wanted` is sure to give, and why.
    pub fn recall(
        &self,
        wanted: &Location<Term>,
        ty: Type,
        (module, function): (&Module, &Function),
        reasons: &mut Reasons,
    ) -> Option<(Term, Why)> {
        let mut needs = Assumptions::RACE.when(wanted.root.is_shared(function));
        for (index, event) in self.events.iter().enumerate().rev().take(MAX_EVENTS) {
            match *event {
                Event::Holds { at, ty: held, term, why, inst, step } if at.is(wanted) && alike(held, ty) => {
                    let source = reasons.add(Cause::Inst(inst, step));
                    let passed = self.events[index..].iter().filter_map(|event| match event {
                        Event::Wrote(Write::At(at), why) if at.root == wanted.root => Some(*why),
                        Event::Wrote(_, why) => Some(Why::NONE.assuming(why.assumes)),
                        _ => None,
                    });
                    return Some((
                        term,
                        passed.chain([why]).fold(source, |a, b| reasons.both(a, b)).assuming(needs),
                    ));
                }
                Event::Holds { .. } => {}
                Event::Wrote(write, _) => needs |= write.spares(wanted, module, function)?,
                Event::Lost => return None,
            }
        }
        None
    }
}
