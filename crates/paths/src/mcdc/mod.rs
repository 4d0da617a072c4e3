//! Masking MC/DC, read from the paths that runs took.
//!
//! One evaluation of a decision is a path through its [`Diagram`], and so a simple path of the function. The automaton
//! has every such path that ran. Bitsets have only prime paths, which a run may begin and never finish, so they also
//! get a bit for each evaluation that the branches alone cannot tell.

mod diagram;
mod evaluations;
mod feasibility;

pub use diagram::{Diagram, Tail, Test, Vector};
pub(crate) use evaluations::{Evaluations, ambiguous_walks, has_looping_evaluation};
pub use feasibility::Contexts;
