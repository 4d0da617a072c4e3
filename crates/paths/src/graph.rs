//! The directed graph whose paths are counted.

use cranelift_entity::entity_impl;
use primrose_ir::graph::Digraph;

/// A vertex of a [`Graph`]. Paths are numbered in the lexicographic order of their vertices.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Vertex(u32);
entity_impl!(Vertex, "v");

pub type Graph = Digraph<Vertex>;
