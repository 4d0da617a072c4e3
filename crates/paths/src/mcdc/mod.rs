//! Masking MC/DC, read from the paths that runs took.
//!
//! One evaluation of a decision is a path through its [`Diagram`], and so a simple path of the function.

mod diagram;

pub use diagram::{Diagram, Vector};
