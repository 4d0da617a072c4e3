//! What a call has written by the time it returns.
//!
//! Only the blocks on a way from the entry to a return count. An error path that ends in `longjmp` or `abort`
//! may write anything, and the caller's next statement never sees it.

use primrose_ir::{Callee, Func, Op, Value};

use super::Unit;
use crate::memory::{Location, Root, Write, may_write, writes_of};

/// A callee that writes more places than this is taken to write everything.
const MAX_WRITES: usize = 24;

/// The writes of one function, as far as they have been gathered.
pub(super) struct WriteCollector {
    pub func: Func,
    /// The instructions that may write and have not been looked at.
    pending: Vec<Value>,
    /// In terms of globals and arguments, with no index.
    pub writes: Vec<Write<Value>>,
}

impl WriteCollector {
    pub fn new(unit: &Unit, func: Func) -> Self {
        let function = &unit.module[func];
        let (mut pending, mut writes) = (Vec::new(), Vec::new());
        let mut note = |inst: Value| pending.extend(may_write(&function[inst].op).then_some(inst));
        match unit.calls().returning_blocks(unit.module, func) {
            Some((blocks, assumes)) => {
                blocks.into_iter().flat_map(|block| &function[block].insts).copied().for_each(note);
                writes.extend((!assumes.is_empty()).then_some(Write::Promised));
            }
            None => function.values.keys().for_each(&mut note),
        }
        Self { func, pending, writes }
    }

    /// Goes on until all is gathered, or gives a callee whose writes `known` lacks.
    pub fn advance<'s>(
        &mut self,
        unit: &Unit,
        known: impl Fn(Func) -> Option<&'s [Write<Value>]>,
    ) -> Option<Func> {
        let function = &unit.module[self.func];
        let body =
            |callee: Callee| unit.body(callee).filter(|&body| !unit.calls().in_one_cycle(self.func, body));
        while let Some(&inst) = self.pending.last() {
            if let Op::Call { callee, .. } = function[inst].op
                && let Some(missing) = body(callee).filter(|&body| known(body).is_none())
            {
                return Some(missing);
            }
            self.pending.pop();
            let mut everything = false;
            let summary = |callee| known(body(callee)?);
            writes_of(unit.module, function, inst, summary, |write| match write {
                Write::Shared => everything = true,
                Write::At(Location { root: Root::Local(_), .. }) => {}
                Write::At(at) => add(&mut self.writes, Write::At(outside(at))),
                Write::Promised => add(&mut self.writes, write),
            });
            if everything || self.writes.len() > MAX_WRITES {
                self.writes = vec![Write::Shared];
                break;
            }
        }
        None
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
