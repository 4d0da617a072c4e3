//! A decision as the binary decision diagram that short-circuit evaluation walks.
//!
//! With each `!` pushed down to the conditions, a decision is monotone: a condition's *high* edge works towards true,
//! and its *low* edge towards false. Taking one kind of edge from a condition onwards is its *chain*, and ends in that
//! outcome. An evaluation shows a condition's independent effect if it never meets the opposite chain, for then the
//! other value could have led to the other outcome with no evaluated condition changed. Otherwise it is masked.

/// The conditions that one evaluation tests, in order, each with its value.
pub type Vector = Vec<(usize, bool)>;

/// Conditions are numbered in the order of their evaluation. The next two numbers are the outcomes, false and true.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagram {
    /// Where each condition's low and high edge lead.
    next: Vec<[usize; 2]>,
}

impl Diagram {
    pub fn condition_count(&self) -> usize {
        self.next.len()
    }

    fn next(&self, condition: usize, value: bool) -> usize {
        self.next[condition][usize::from(value)]
    }

    /// The conditions from this one on, if each has `value`, and then the outcome.
    fn chain(&self, condition: usize, value: bool) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(condition), move |&node| Some(self.next.get(node)?[usize::from(value)]))
    }

    /// An evaluation that shows the effect of a condition with this value.
    pub fn vector(&self, condition: usize, value: bool) -> Vector {
        // Edges nest, so the longer of two that do not pass the condition still leads to it.
        let towards = |node: usize| {
            let edges = [false, true].into_iter().filter(|&edge| self.next(node, edge) <= condition);
            Some((node, edges.max_by_key(|&edge| self.next(node, edge))?))
        };
        let before = std::iter::successors(towards(0), |&(node, edge)| towards(self.next(node, edge)));
        let after = self.chain(condition, value).filter(|&node| node < self.condition_count());
        before.chain(after.map(|node| (node, value))).collect()
    }
}
