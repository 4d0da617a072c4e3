//! What a call does to memory by the time it returns, and whether it can return at all.
//!
//! Only the blocks on a way from the entry to a return count. An error path that ends in `longjmp` or `abort`
//! may write anything, and the caller's next statement never sees it.

use primrose_ir::{Block, Callee, EntitySet, Function, Op, Terminator, Value};

use crate::memory::{Location, Root, Write};
use crate::{Assumptions, Unit};

/// A callee that writes more places than this is taken to write everything.
const MAX_WRITES: usize = 24;

pub(crate) struct Behaviour {
    /// In terms of globals and arguments, with no index.
    pub writes: Vec<Write<Value>>,
    /// If it cannot return, what that assumes.
    pub never_returns: Option<Assumptions>,
}

impl Behaviour {
    pub(super) fn of<'s>(
        unit: &Unit,
        function: &Function,
        known: impl Fn(Callee) -> Option<&'s Self>,
    ) -> Self {
        let (returning, assumes) = returning_blocks(function, &known);
        let mut writes = Vec::new();
        let mut everything = false;
        for inst in returning.iter().flat_map(|&block| &function[block].insts) {
            let summary = |callee| known(callee).map(|behaviour| &behaviour.writes[..]);
            unit.writes_of(function, *inst, summary, |write| match write {
                Write::Shared => everything = true,
                Write::At(Location { root: Root::Local(_), .. }) => {}
                Write::At(at) => add(&mut writes, Write::At(outside(at))),
                Write::Promised => add(&mut writes, write),
            });
            if everything || writes.len() > MAX_WRITES {
                writes = vec![Write::Shared];
                break;
            }
        }
        if !assumes.is_empty() && !matches!(writes[..], [Write::Shared]) {
            add(&mut writes, Write::Promised);
        }
        Self { writes, never_returns: returning.is_empty().then_some(assumes) }
    }
}

/// A location with the callee's own values taken out.
fn outside(at: Location<Value>) -> Location<Value> {
    match at.root {
        Root::Pointer(_) | Root::Anywhere => Location::at(Root::Anywhere),
        root if at.index.is_some() || at.size.is_none() => Location { size: None, ..Location::at(root) },
        _ => at,
    }
}

fn add(writes: &mut Vec<Write<Value>>, write: Write<Value>) {
    if !writes.contains(&write) {
        writes.push(write);
    }
}

/// The blocks on a way from the entry to a return, and what it assumes that the other ways end.
fn returning_blocks<'s>(
    function: &Function,
    known: &impl Fn(Callee) -> Option<&'s Behaviour>,
) -> (Vec<Block>, Assumptions) {
    let mut assumes = Assumptions::empty();
    let (mut reached, mut stuck) = (EntitySet::new(), EntitySet::new());
    let (mut pending, mut returning) = (vec![function.entry()], Vec::new());
    while let Some(block) = pending.pop() {
        let data = &function[block];
        let ends = data.insts.iter().find_map(|&inst| match function[inst].op {
            Op::Call { callee, .. } => known(callee)?.never_returns,
            _ => None,
        });
        if let Some(needs) = ends {
            assumes |= needs;
            stuck.insert(block);
        } else if data.terminator == Terminator::Unreachable {
            assumes |= Assumptions::DECLARATIONS;
        } else if matches!(data.terminator, Terminator::Return(_)) {
            returning.push(block);
        }
        let open = data.succs.iter().filter(|&&edge| ends.is_none() || !function[edge].kind.is_normal());
        pending.extend(open.map(|&edge| function[edge].to).filter(|&next| reached.insert(next)));
    }
    reached.insert(function.entry());
    let mut seen = EntitySet::new();
    seen.extend(returning.iter().copied());
    let mut next = 0;
    while let Some(&block) = returning.get(next) {
        next += 1;
        for edge in function[block].preds.iter().map(|&edge| &function[edge]) {
            let open = !stuck.contains(edge.from) || !edge.kind.is_normal();
            if open && reached.contains(edge.from) && seen.insert(edge.from) {
                returning.push(edge.from);
            }
        }
    }
    (returning, assumes)
}
