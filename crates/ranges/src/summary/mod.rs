//! What is known of a callee from its body: what it returns and what it writes.
//!
//! A summary is made when first needed, and assumes nothing about the callers. Calls within a cycle of the call
//! graph count as unknown, so that no summary depends on which was asked for first. Callees wait on an explicit
//! stack, so a long chain of calls costs no native stack.

mod calls;
mod effects;
mod exits;

use std::sync::OnceLock;

use primrose_ir::{Callee, Facts, Func, Function, Module, Op, PrimaryMap, Value};

use self::calls::Calls;
use self::effects::Gathering;
pub(crate) use self::exits::Exits;
use crate::memory::Write;
use crate::pool::Loan;
use crate::{Assumptions, Oracles, Query, Range, Unit};

#[derive(Default)]
struct Summary {
    returns: OnceLock<Range>,
    writes: OnceLock<Vec<Write<Value>>>,
    exits: OnceLock<Box<Exits>>,
}

pub(crate) struct Summaries {
    functions: PrimaryMap<Func, Summary>,
    calls: OnceLock<Calls>,
}

impl Summaries {
    pub fn new(module: &Module) -> Self {
        Self {
            functions: module.functions.keys().map(|_| Summary::default()).collect(),
            calls: OnceLock::new(),
        }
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

    fn calls(&self) -> &Calls {
        self.summaries.calls.get_or_init(|| Calls::new(self.module))
    }

    /// Whether each of the two can lead to a call of the other, or they are one.
    pub(crate) fn in_one_cycle(&self, a: Func, b: Func) -> bool {
        self.calls().in_one_cycle(a, b)
    }

    /// If the call cannot return, what that assumes.
    pub(crate) fn never_returns(&self, callee: Callee) -> Option<Assumptions> {
        self.body(callee).and_then(|body| self.calls().never_returns[body])
    }

    pub(crate) fn known_return(&self, func: Func) -> Option<&Range> {
        self.summaries.functions[func].returns.get()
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
        self.summaries.functions[func]
            .exits
            .get_or_init(|| Box::new(Exits::of(self.query(func).for_callers())))
    }

    /// If `inst` calls a body in the module with the types that it has: that body, and the arguments.
    pub(crate) fn call_of<'f>(&self, function: &'f Function, inst: Value) -> Option<(Func, &'f [Value])> {
        let Op::Call { callee, args } = &function[inst].op else { return None };
        let body = self.body(*callee)?;
        exits::fits(&self.module[body], function, args, function[inst].ty).then_some((body, &args[..]))
    }

    /// What the call has written by the time it returns, if that is known.
    pub(crate) fn written_by(&self, callee: Callee) -> Option<&[Write<Value>]> {
        let known = |func: Func| self.summaries.functions[func].writes.get().map(Vec::as_slice);
        let (func, mut waiting) = (self.body(callee)?, Vec::new());
        while known(func).is_none() {
            let mut gathering = waiting.pop().unwrap_or_else(|| Gathering::new(self, func));
            match gathering.advance(self, known) {
                Some(missing) => waiting.extend([gathering, Gathering::new(self, missing)]),
                None => _ = self.summaries.functions[gathering.func].writes.set(gathering.writes),
            }
        }
        known(func)
    }
}
