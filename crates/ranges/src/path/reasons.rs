//! Why each fact on a path holds. Reasons form a graph that only grows until the path is cut back, so joining
//! two costs one node, and they are spelled out only for a contradiction.

use primrose_ir::{Edge, Value};

use super::Contradiction;
use crate::Assumptions;

/// A set of causes, and what they assume.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Why {
    node: Option<u32>,
    pub assumes: Assumptions,
}

impl Why {
    pub const NONE: Self = Self { node: None, assumes: Assumptions::empty() };

    pub fn assuming(self, more: Assumptions) -> Self {
        Self { assumes: self.assumes | more, ..self }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Cause {
    /// The pushed edge at this position.
    Step(u32),
    Before(Edge),
    /// An instruction, and the position of the pushed edge that ran it, if one did.
    Inst(Value, Option<u32>),
    Both(u32, u32),
}

#[derive(Default)]
pub(super) struct Reasons {
    pub causes: Vec<Cause>,
}

impl Reasons {
    pub fn add(&mut self, cause: Cause) -> Why {
        self.causes.push(cause);
        Why { node: Some(self.causes.len() as u32 - 1), assumes: Assumptions::empty() }
    }

    pub fn both(&mut self, a: Why, b: Why) -> Why {
        let node = match (a.node, b.node) {
            (Some(x), Some(y)) if x != y => self.add(Cause::Both(x, y)).node,
            _ => a.node.or(b.node),
        };
        Why { node, assumes: a.assumes | b.assumes }
    }

    /// Spells out a contradiction that was found at the pushed edge `last`.
    pub fn spell(&self, why: Why, last: usize) -> Contradiction {
        let mut found = Contradiction { first: last, assumes: why.assumes, ..Contradiction::default() };
        // A node refers only to older ones, so taking the newest first brings all copies of one together.
        let mut pending = std::collections::BinaryHeap::from_iter(why.node);
        while let Some(node) = pending.pop() {
            if pending.peek() == Some(&node) {
                continue;
            }
            match self.causes[node as usize] {
                Cause::Step(step) => {
                    found.steps.push(step as usize);
                    found.first = found.first.min(step as usize);
                }
                Cause::Before(edge) => {
                    found.before.push(edge);
                    found.first = 0;
                }
                Cause::Inst(inst, step) => {
                    if !found.insts.contains(&inst) {
                        found.insts.push(inst);
                    }
                    found.first = found.first.min(step.unwrap_or(0) as usize);
                }
                Cause::Both(a, b) => pending.extend([a, b]),
            }
        }
        found.steps.reverse();
        found.steps.dedup();
        found.before.reverse();
        found.insts.reverse();
        found
    }
}
