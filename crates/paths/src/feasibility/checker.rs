//! The last word on what is shown. A path passes only if the solver at its full strength would find no contradiction in
//! it, so where work is short, fewer paths pass.

use primrose_ranges::Solver;

pub(super) struct Checker<'p> {
    solver: Solver<'p>,
    /// The work that it may do in all.
    allowance: u64,
    pub has_withheld: bool,
}

impl<'p> Checker<'p> {
    pub fn new(solver: Solver<'p>, allowance: u64) -> Self {
        Self { solver, allowance, has_withheld: false }
    }

    pub fn is_spent(&self) -> bool {
        self.solver.work() >= self.allowance
    }

    /// What `follow` finds of a possible path, unless there is too little work left to be sure of it.
    pub fn pass<T>(&mut self, follow: impl FnOnce(&mut Solver<'p>) -> Option<T>) -> Option<T> {
        if self.is_spent() {
            self.has_withheld = true;
            return None;
        }
        // One hard path must leave something for the others.
        self.solver.ration((self.allowance - self.solver.work()) / 4);
        let found = follow(&mut self.solver)?;
        self.has_withheld |= self.solver.was_cut_short();
        (!self.solver.was_cut_short()).then_some(found)
    }
}
