//! A module under analysis, and the summaries of its functions: what each returns and what it writes.
//!
//! A summary is made when first needed, and assumes nothing about the callers. Calls within a cycle of the call
//! graph count as unknown, so that no summary depends on which was asked for first. Callees wait on an explicit
//! stack, so a long chain of calls costs no native stack.

mod calls;
mod effects;
mod exits;

use std::sync::OnceLock;

use primrose_ir::{Callee, Func, Function, Module, Op, PrimaryMap, Value};

use self::calls::Calls;
use self::effects::WriteCollector;
use self::exits::Exits;
use super::{Analyses, Outline, Query};
use crate::memory::Write;
use crate::pool::{Loan, Shelf};
use crate::solver::Shape;
use crate::{Assumptions, Options, Oracles, Range};

/// What all queries share of one function, as far as it has been needed.
#[derive(Default)]
struct Summary {
    analyses: OnceLock<Box<Analyses>>,
    returns: OnceLock<Range>,
    writes: OnceLock<Vec<Write<Value>>>,
    exits: OnceLock<Box<Exits>>,
    shape: OnceLock<Box<Shape>>,
}

/// A module, with its callees' summaries as far as they have been needed. Threads may share it.
///
/// The module must pass [`primrose_ir::verify`].
pub struct Unit<'m> {
    pub(crate) module: &'m Module,
    pub(crate) options: Options,
    summaries: PrimaryMap<Func, Summary>,
    calls: OnceLock<Calls>,
    pools: Shelf,
}

impl<'m> Unit<'m> {
    /// Analyses nothing yet.
    pub fn new(module: &'m Module, options: Options) -> Self {
        let summaries = module.functions.keys().map(|_| Summary::default()).collect();
        Self { module, options, summaries, calls: OnceLock::new(), pools: Shelf::default() }
    }

    /// Answers questions about the values of one function, and remembers the answers.
    pub fn query(&self, func: Func) -> Query<'_> {
        Query::new(self, func, self.pools.borrow())
    }

    pub(super) fn analyses(&self, func: Func) -> &Analyses {
        let analyse = || Analyses { outline: Outline::new(&self.module[func]), indices: Default::default() };
        self.summaries[func].analyses.get_or_init(|| Box::new(analyse()))
    }

    pub(crate) fn shape(&self, func: Func) -> &Shape {
        self.summaries[func].shape.get_or_init(|| Box::new(Shape::new(self.module, &self.module[func])))
    }

    /// The body that the call is sure to run, if callees are to be looked into.
    pub(crate) fn body(&self, callee: Callee) -> Option<Func> {
        let Callee::Direct(symbol) = callee else { return None };
        self.module.exact_body(symbol).filter(|_| self.options.active().contains(Oracles::CALLS))
    }

    pub(super) fn calls(&self) -> &Calls {
        self.calls.get_or_init(|| Calls::new(self.module))
    }

    /// If the call cannot return, what that assumes.
    pub(crate) fn never_returns(&self, callee: Callee) -> Option<Assumptions> {
        self.body(callee).and_then(|body| self.calls().never_returns[body])
    }

    /// Whether an instruction calls a function of the module that cannot return.
    pub fn is_endless_call(&self, func: Func, inst: Value) -> bool {
        matches!(self.module[func][inst].op, Op::Call { callee, .. } if self.never_returns(callee).is_some())
    }

    pub(crate) fn known_return(&self, func: Func) -> Option<&Range> {
        self.summaries[func].returns.get()
    }

    /// Works out the range of what `func` returns, whoever calls it. It uses `pool`, and gives it back.
    pub(crate) fn summarise_return<'u>(&'u self, func: Func, mut pool: Loan<'u>) -> Loan<'u> {
        let mut waiting = vec![Query::new(self, func, pool.pass_on()).for_callers()];
        loop {
            let query = waiting.last_mut().expect("the loop ends with the last query");
            let outcome = query.summarise();
            pool = query.pool.pass_on();
            match outcome {
                Err(callee) => waiting.push(Query::new(self, callee, pool).for_callers()),
                Ok(range) => {
                    _ = self.summaries[query.func].returns.set(range);
                    waiting.pop();
                    let Some(caller) = waiting.last_mut() else { return pool };
                    caller.pool = pool;
                }
            }
        }
    }

    /// The ways in which `func` returns.
    pub(crate) fn exits(&self, func: Func) -> &Exits {
        self.summaries[func].exits.get_or_init(|| Box::new(Exits::of(self.query(func).for_callers())))
    }

    /// If `inst` calls a body in the module with the types that it has: that body, and the arguments.
    pub(crate) fn call_of<'f>(&self, function: &'f Function, inst: Value) -> Option<(Func, &'f [Value])> {
        let Op::Call { callee, args } = &function[inst].op else { return None };
        let body = self.body(*callee)?;
        exits::fits(&self.module[body], function, args, function[inst].ty).then_some((body, &args[..]))
    }

    /// What the call has written by the time it returns, if that is known.
    pub(crate) fn written_by(&self, callee: Callee) -> Option<&[Write<Value>]> {
        let known = |func: Func| self.summaries[func].writes.get().map(Vec::as_slice);
        let (func, mut waiting) = (self.body(callee)?, Vec::new());
        while known(func).is_none() {
            let mut collector = waiting.pop().unwrap_or_else(|| WriteCollector::new(self, func));
            match collector.advance(self, known) {
                Some(missing) => waiting.extend([collector, WriteCollector::new(self, missing)]),
                None => _ = self.summaries[collector.func].writes.set(collector.writes),
            }
        }
        known(func)
    }
}
