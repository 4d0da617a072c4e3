//! Where the blocks and edges of a graph go: in layers by Dagre's method, or in one column if that is too dear.

use dugong::graphlib::{self, GraphOptions};
use dugong::{EdgeLabel, GraphLabel, NodeLabel, WorkControl, WorkError};
use primrose_paths::routes::Edge;
use primrose_paths::{Graph, Vertex};

use crate::paths::findings::routes::edges;

pub const BLOCK_HEIGHT: f64 = 22.0;
const ROW_GAP: f64 = 34.0;
const MARGIN: f64 = 16.0;

/// A layered drawing of more blocks is too wide to follow, and its cost grows faster than the graph.
const MOST_LAYERED: usize = 150;
const LAYERING_BUDGET: usize = 20_000_000;

pub type Point = (f64, f64);

pub struct Layout {
    pub size: Point,
    /// By vertex.
    pub centres: Vec<Point>,
    /// Each edge's line, from the border of one block to the border of the other, with at least one bend.
    pub edges: Vec<(Edge, Vec<Point>)>,
}

struct Budget(usize);

impl WorkControl for Budget {
    fn charge(&mut self, units: usize) -> Result<(), WorkError> {
        self.0 = self.0.checked_sub(units).ok_or(WorkError::Interrupted)?;
        Ok(())
    }
}

impl Layout {
    pub fn new(graph: &Graph, block_width: f64) -> Self {
        // Code with no branch is a column as it is.
        let layered =
            (3..=MOST_LAYERED).contains(&graph.vertex_count()).then(|| Self::layered(graph, block_width));
        layered.flatten().unwrap_or_else(|| Self::column(graph, block_width))
    }

    fn layered(graph: &Graph, width: f64) -> Option<Self> {
        let name = |vertex: Vertex| vertex.to_string();
        let mut drawing =
            graphlib::Graph::new(GraphOptions { multigraph: true, compound: false, directed: true });
        drawing.set_graph(GraphLabel {
            nodesep: 12.0,
            ranksep: ROW_GAP,
            edgesep: 12.0,
            marginx: MARGIN,
            marginy: MARGIN,
            ..GraphLabel::default()
        });
        for vertex in graph.vertices() {
            drawing.set_node(name(vertex), NodeLabel { width, height: BLOCK_HEIGHT, ..NodeLabel::default() });
        }
        for (from, to) in edges(graph) {
            let label = EdgeLabel { weight: 1.0, ..EdgeLabel::default() };
            drawing.set_edge_with_label(name(from), name(to), label);
        }
        dugong::layout_controlled(&mut drawing, &mut Budget(LAYERING_BUDGET)).ok()?;
        let centre = |vertex| drawing.node(&name(vertex)).and_then(|node| node.x.zip(node.y));
        let line = |edge @ (from, to): Edge| {
            let points = &drawing.edge(&name(from), &name(to), None)?.points;
            (points.len() > 2)
                .then(|| (edge, points.iter().map(|point| (point.x, point.y)).collect::<Vec<_>>()))
        };
        let edges: Vec<_> = edges(graph).map(line).collect::<Option<_>>()?;
        let right_ends = edges.iter().flat_map(|(_, line)| line).map(|(x, _)| x + MARGIN);
        let size = (right_ends.fold(drawing.graph().width, f64::max), drawing.graph().height);
        Some(Self { size, centres: graph.vertices().map(centre).collect::<Option<_>>()?, edges })
    }

    /// Blocks in the source's order. Jumps forward go round on the right, and those back on the left.
    fn column(graph: &Graph, width: f64) -> Self {
        let reach = |rows: usize| 10.0 + 12.0 * (rows as f64 + 1.0).log2();
        let middle = MARGIN + reach(graph.vertex_count()) + width / 2.0;
        let level = |vertex: Vertex| {
            MARGIN + BLOCK_HEIGHT / 2.0 + f64::from(vertex.as_u32()) * (BLOCK_HEIGHT + ROW_GAP)
        };
        let line = |(from, to): Edge| {
            let (start, end) = (level(from), level(to));
            if to.as_u32() == from.as_u32() + 1 {
                return [start + BLOCK_HEIGHT / 2.0, start.midpoint(end), end - BLOCK_HEIGHT / 2.0]
                    .map(|y| (middle, y))
                    .into();
            }
            let side = if to > from { 1.0 } else { -1.0 };
            let border = middle + side * width / 2.0;
            let lane = border + side * reach(from.as_u32().abs_diff(to.as_u32()) as usize);
            let (start, end) = (start + side * 4.0, end - side * 4.0);
            let bend = side * (ROW_GAP / 2.0).min((end - start).abs() / 2.0);
            vec![
                (border, start),
                (lane, start),
                (lane, start + 2.0 * bend),
                (lane, end - 2.0 * bend),
                (lane, end),
                (border, end),
            ]
        };
        let centres: Vec<_> = graph.vertices().map(|vertex| (middle, level(vertex))).collect();
        let bottom = centres.last().map_or(0.0, |(_, y)| y + BLOCK_HEIGHT / 2.0);
        let edges = edges(graph).map(|edge| (edge, line(edge))).collect();
        Self { size: (2.0 * middle, bottom + MARGIN), centres, edges }
    }
}
