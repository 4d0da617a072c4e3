//! A module under analysis: the way in to every question, and the home of what is known across functions.

use std::sync::OnceLock;

use primrose_ir::{Func, Module, PrimaryMap};

use crate::engine::Outline;
use crate::pool::Shelf;
use crate::summary::Summaries;
use crate::{Options, Paths, Query};

/// A module, with its callees' summaries as far as they have been needed. Threads may share it.
///
/// The module must pass [`primrose_ir::verify`].
pub struct Unit<'m> {
    pub(crate) module: &'m Module,
    pub(crate) options: Options,
    pub(crate) summaries: Summaries,
    pools: Shelf,
    outlines: PrimaryMap<Func, OnceLock<Box<Outline>>>,
}

impl<'m> Unit<'m> {
    /// Analyses nothing yet.
    pub fn new(module: &'m Module, options: Options) -> Self {
        let outlines = module.functions.keys().map(|_| OnceLock::new()).collect();
        Self { module, options, summaries: Summaries::new(module), pools: Shelf::default(), outlines }
    }

    pub(crate) fn outline(&self, func: Func) -> &Outline {
        self.outlines[func].get_or_init(|| Box::new(Outline::new(&self.module[func])))
    }

    /// Answers questions about the values of one function, and remembers the answers.
    pub fn query(&self, func: Func) -> Query<'_> {
        Query::new(self, func, self.pools.borrow())
    }

    /// Answers questions about the paths of one function.
    pub fn paths(&self, func: Func) -> Paths<'_> {
        Paths::new(self.query(func))
    }
}
