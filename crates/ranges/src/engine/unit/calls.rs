//! The module's call graph, its cycles, and the functions that cannot return.

use primrose_ir::graph::{Digraph, Sccs};
use primrose_ir::{
    Block, Callee, EntityRef, EntitySet, Func, Function, Module, Op, SecondaryMap, Terminator,
};

use crate::Assumptions;

pub(crate) struct Calls {
    cycles: Sccs<Func>,
    /// For each function that cannot return, what that assumes.
    pub never_returns: SecondaryMap<Func, Option<Assumptions>>,
    /// The functions with a way that ends without returning, or with a call of one that cannot return.
    has_dead_ends: EntitySet<Func>,
}

impl Calls {
    pub fn new(module: &Module) -> Self {
        let bodies: Vec<_> = module.symbols.keys().map(|symbol| module.exact_body(symbol)).collect();
        let (mut pairs, mut has_dead_ends) = (Vec::new(), EntitySet::new());
        for (func, function) in &module.functions {
            for data in function.values.values() {
                if let Op::Call { callee: Callee::Direct(symbol), .. } = data.op {
                    pairs.extend(bodies[symbol.index()].map(|callee| (func, callee)));
                }
            }
            let mut ends = function.blocks.values().filter(|data| data.succs.is_empty()).peekable();
            if ends.peek().is_none() || !ends.all(|data| matches!(data.terminator, Terminator::Return(_))) {
                has_dead_ends.insert(func);
            }
        }
        let graph = Digraph::in_order(module.functions.len(), pairs.iter().rev().copied());
        let mut calls = Self { cycles: Sccs::new(&graph), never_returns: SecondaryMap::new(), has_dead_ends };
        // Callees come before their callers.
        for component in (0..calls.cycles.count()).rev() {
            for member in 0..calls.cycles.members(component).len() {
                let func = calls.cycles.members(component)[member];
                if let Some((returning, assumes)) = calls.returning_blocks(module, func)
                    && returning.is_empty()
                {
                    calls.never_returns[func] = Some(assumes);
                    calls.has_dead_ends.extend(graph.predecessors(func).iter().copied());
                }
            }
        }
        calls
    }

    /// Whether each of the two can lead to a call of the other, or they are one.
    pub fn in_one_cycle(&self, a: Func, b: Func) -> bool {
        self.cycles.component_of(a) == self.cycles.component_of(b)
    }

    /// For a function with dead ends: the blocks on a way from the entry to a return, and what it assumes that the
    /// other ways end.
    pub fn returning_blocks(&self, module: &Module, func: Func) -> Option<(Vec<Block>, Assumptions)> {
        let never_returns = |callee| match callee {
            Callee::Direct(symbol) => self.never_returns[module.exact_body(symbol)?],
            Callee::Indirect(_) => None,
        };
        self.has_dead_ends.contains(func).then(|| returning_blocks(&module[func], never_returns))
    }
}

fn returning_blocks(
    function: &Function,
    never_returns: impl Fn(Callee) -> Option<Assumptions>,
) -> (Vec<Block>, Assumptions) {
    let mut assumes = Assumptions::empty();
    let (mut reached, mut stuck) = (EntitySet::new(), EntitySet::new());
    let (mut pending, mut returning) = (vec![function.entry()], Vec::new());
    while let Some(block) = pending.pop() {
        let data = &function[block];
        let ends = data.insts.iter().find_map(|&inst| match function[inst].op {
            Op::Call { callee, .. } => never_returns(callee),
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
