//! A module under analysis: the way in to every question, and the home of what is known across functions.

use primrose_ir::{Func, Module};

use crate::summary::Summaries;
use crate::{Options, Paths, Query};

/// A module, with its callees' summaries as far as they have been needed. Threads may share it.
///
/// The module must pass [`primrose_ir::verify`].
pub struct Unit<'m> {
    pub(crate) module: &'m Module,
    pub(crate) options: Options,
    pub(crate) summaries: Summaries,
}

impl<'m> Unit<'m> {
    /// Analyses nothing yet.
    pub fn new(module: &'m Module, options: Options) -> Self {
        Self { module, options, summaries: Summaries::new(module) }
    }

    /// Answers questions about the values of one function, and remembers the answers.
    pub fn query(&self, func: Func) -> Query<'_> {
        Query::new(self, func)
    }

    /// Answers questions about the paths of one function.
    pub fn paths(&self, func: Func) -> Paths<'_> {
        Paths::new(self.query(func))
    }
}
