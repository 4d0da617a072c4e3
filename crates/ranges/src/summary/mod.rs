//! What is known of a callee from its body: what it returns and what it writes.
//!
//! A summary is made when first needed, and assumes nothing about the callers. Calls within a cycle of the call
//! graph count as unknown, so that no summary depends on which was asked for first. Callees wait on an explicit
//! stack, so a long chain of calls costs no native stack.

mod effects;
mod exits;

use std::sync::OnceLock;

use primrose_ir::graph::{Graph, Sccs};
use primrose_ir::{Block, Callee, EntityRef, Facts, Func, Function, Module, Op, PrimaryMap, Value};

pub(crate) use self::effects::Behaviour;
pub(crate) use self::exits::Exits;
use crate::pool::Loan;
use crate::{Oracles, Query, Range, Unit};

#[derive(Default)]
struct Summary {
    returns: OnceLock<Range>,
    behaviour: OnceLock<Behaviour>,
    exits: OnceLock<Exits>,
}

pub(crate) struct Summaries {
    functions: PrimaryMap<Func, Summary>,
    calls: OnceLock<(CallGraph, Sccs)>,
}

impl Summaries {
    pub fn new(module: &Module) -> Self {
        Self {
            functions: module.functions.keys().map(|_| Summary::default()).collect(),
            calls: OnceLock::new(),
        }
    }
}

/// The calls that are sure to run a body in the module.
struct CallGraph {
    callees: Vec<Vec<Func>>,
    callers: Vec<Vec<Func>>,
}

impl CallGraph {
    fn new(module: &Module) -> Self {
        let mut callers = vec![Vec::new(); module.functions.len()];
        let callees_of = |(func, function): (Func, &Function)| {
            let called = function.values.values().filter_map(|data| match data.op {
                Op::Call { callee: Callee::Direct(symbol), .. } => module.exact_body(symbol),
                _ => None,
            });
            let mut callees: Vec<_> = called.collect();
            callees.sort_unstable();
            callees.dedup();
            callees.iter().for_each(|callee| callers[callee.index()].push(func));
            callees
        };
        let callees = module.functions.iter().map(callees_of).collect();
        Self { callees, callers }
    }
}

fn vertex(func: &Func) -> Block {
    Block::new(func.index())
}

impl Graph for CallGraph {
    fn block_count(&self) -> usize {
        self.callees.len()
    }

    fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.callees[block.index()].iter().map(vertex)
    }

    fn predecessors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.callers[block.index()].iter().map(vertex)
    }
}

impl Unit<'_> {
    /// What the callee's declaration promises.
    pub(crate) fn facts(&self, callee: Callee) -> Option<&Facts> {
        let Callee::Direct(symbol) = callee else { return None };
        self.module[symbol].facts()
    }

    /// The body that the call is sure to run, if callees are to be looked into.
    pub(crate) fn body(&self, callee: Callee) -> Option<Func> {
        let Callee::Direct(symbol) = callee else { return None };
        self.module.exact_body(symbol).filter(|_| self.options.active().contains(Oracles::CALLS))
    }

    fn calls(&self) -> &(CallGraph, Sccs) {
        self.summaries.calls.get_or_init(|| {
            let graph = CallGraph::new(self.module);
            let cycles = Sccs::new(&graph);
            (graph, cycles)
        })
    }

    /// Whether each of the two can lead to a call of the other, or they are one.
    pub(crate) fn in_one_cycle(&self, a: Func, b: Func) -> bool {
        let cycles = &self.calls().1;
        cycles.component_of(vertex(&a)) == cycles.component_of(vertex(&b))
    }

    pub(crate) fn known_return(&self, func: Func) -> Option<&Range> {
        self.summaries.functions[func].returns.get()
    }

    /// Works out the range of what `func` returns, whoever calls it. It uses `pool`, and gives it back.
    pub(crate) fn summarise_return<'u>(&'u self, func: Func, mut pool: Loan<'u>) -> Loan<'u> {
        let mut waiting = vec![Query::new(self, func, pool.pass_on())];
        loop {
            let query = waiting.last_mut().expect("the loop ends with the last query");
            let outcome = query.summarise();
            pool = query.pool.pass_on();
            match outcome {
                Err(callee) => waiting.push(Query::new(self, callee, pool)),
                Ok(range) => {
                    _ = self.summaries.functions[query.func].returns.set(range);
                    waiting.pop();
                    let Some(caller) = waiting.last_mut() else { return pool };
                    caller.pool = pool;
                }
            }
        }
    }

    /// The ways in which `func` returns.
    pub(crate) fn exits(&self, func: Func) -> &Exits {
        self.summaries.functions[func].exits.get_or_init(|| Exits::of(self.query(func)))
    }

    /// If `inst` calls a body in the module with the types that it has: that body, and the arguments.
    pub(crate) fn call_of<'f>(&self, function: &'f Function, inst: Value) -> Option<(Func, &'f [Value])> {
        let Op::Call { callee, args } = &function[inst].op else { return None };
        let body = self.body(*callee)?;
        exits::fits(&self.module[body], function, args, function[inst].ty).then_some((body, &args[..]))
    }

    /// What `func` writes, and whether it returns.
    pub(crate) fn behaviour(&self, func: Func) -> &Behaviour {
        let slot = |func: Func| &self.summaries.functions[func].behaviour;
        let mut waiting = Vec::new();
        loop {
            if let Some(behaviour) = slot(func).get() {
                return behaviour;
            }
            let (current, mut callees) =
                waiting.pop().unwrap_or_else(|| (func, self.calls().0.callees[func.index()].iter()));
            let is_outside = |callee: Func| !self.in_one_cycle(current, callee);
            match callees.find(|&&callee| slot(callee).get().is_none() && is_outside(callee)) {
                Some(&callee) => waiting
                    .extend([(current, callees), (callee, self.calls().0.callees[callee.index()].iter())]),
                None => {
                    let known = |callee| slot(self.body(callee).filter(|&body| is_outside(body))?).get();
                    _ = slot(current).set(Behaviour::of(self, &self.module[current], known));
                }
            }
        }
    }
}
