//! A function's graph as SVG. The script draws a path by the names given here: `b3` and `3-5`.

use std::fmt::Write;

use maud::{Markup, html};
use primrose_paths::routes::Edge;
use primrose_paths::{Family, Vertex};

use super::layout::{BLOCK_HEIGHT, Layout, Point};
use super::listing;
use crate::paths::findings::{Findings, Judged};
use crate::paths::scope::exclusion::{excluded_edges, exit_of};
use crate::wording::compact;

/// A browser takes seconds to draw more blocks and edges than this.
const MOST_DRAWN: usize = 12_000;
/// The labels of a wider `switch` would lie on each other. The source has them.
const MOST_LABELLED: usize = 8;
const CHARACTER_WIDTH: f64 = 6.7;

/// A block's lines in the function's own file, in the order that they run.
pub fn lines(function: &Judged, vertex: Vertex) -> Vec<u32> {
    let record = function.record();
    let segments = function.model.blocks[Family::Ordinary].segments(vertex);
    let all = segments.iter().flat_map(|&segment| &record.segment(segment).lines);
    all.filter(|line| line.source == record.line.source).map(|line| line.number).collect()
}

pub fn draw(findings: &Findings, function: &Judged) -> Markup {
    let blocks = &function.model.blocks[Family::Ordinary];
    let graph = &blocks.graph;
    let lines: Vec<_> = graph.vertices().map(|vertex| lines(function, vertex)).collect();
    let line_list = |lines: &[u32]| html! { @for line in lines { (line) " " } };
    if graph.vertices().map(|vertex| 1 + graph.successors(vertex).len()).sum::<usize>() > MOST_DRAWN {
        return html! {
            p.note { "With " (compact(&lines.len())) " blocks, this graph is too large to draw." }
            div hidden { @for (index, lines) in lines.iter().enumerate() { i id={ "b" (index) } data-lines=(line_list(lines)) {} } }
        };
    }
    let label = |(vertex, lines): (Vertex, &Vec<u32>)| match lines.iter().min().zip(lines.iter().max()) {
        _ if vertex.as_u32() == 0 => "entry".to_owned(),
        Some((first, last)) if first == last => first.to_string(),
        Some((first, last)) => format!("{first}–{last}"),
        None if graph.successors(vertex).is_empty() => "exit".to_owned(),
        None => "·".to_owned(),
    };
    let labels: Vec<_> = graph.vertices().zip(&lines).map(label).collect();
    let width =
        10.0 + CHARACTER_WIDTH * labels.iter().map(|label| label.chars().count()).fold(0, usize::max) as f64;
    let Layout { size, centres, edges } = Layout::new(graph, width);
    let mut excluded = excluded_edges(function, Family::Ordinary, &findings.sources);
    excluded.extend(&function.excused.edges);
    let edge = |edge @ (from, to): Edge, line: &[Point]| {
        let (segment, exit) = exit_of(function, Family::Ordinary, edge);
        let is_branch = graph.successors(from).len() > 1;
        let choice = (function.choice(segment, exit), function.model.flow.exits(segment)[exit].to);
        let taken = function.took(Family::Ordinary, edge);
        let (x, y) = middle(middle(line[0], line[1]), middle(line[1], bend_end(line, 1)));
        html! {
            g.way.missed[!taken].excluded[excluded.contains(&edge)] data-way={ (from.as_u32()) "-" (to.as_u32()) } {
                path d=(curve(line)) {}
                polygon points=(arrowhead(line)) {}
                @if is_branch && graph.successors(from).len() <= MOST_LABELLED {
                    text x=(x.round()) y=(y.round()) { (listing::label_as_written(findings, function, choice, listing::SHORT_LABEL)) }
                }
            }
        }
    };
    html! {
        svg viewBox={ "0 0 " (size.0.ceil()) " " (size.1.ceil()) } style={ "--width:" (size.0.ceil()) "px" } role="img"
            aria-label={ "Control flow graph of " (labels.len()) " blocks" } {
            @for (key, line) in &edges { (edge(*key, line)) }
            @for (((vertex, (x, y)), label), lines) in graph.vertices().zip(centres).zip(&labels).zip(&lines) {
                @let is_end = vertex.as_u32() == 0 || graph.successors(vertex).is_empty();
                @let is_excluded = vertex.as_u32() != 0 && !excluded.is_empty() && graph.predecessors(vertex).iter().all(|&from| excluded.contains(&(from, vertex)));
                g.block.missed[!function.coverage.entered.contains(&blocks.segments(vertex)[0])].excluded[is_excluded]
                    id={ "b" (vertex.as_u32()) } data-lines=(line_list(lines))
                    transform={ "translate(" (x.round()) " " (y.round()) ")" } {
                    rect x=((-width / 2.0).round()) y=(-BLOCK_HEIGHT / 2.0) width=(width.round()) height=(BLOCK_HEIGHT)
                        rx=(if is_end { BLOCK_HEIGHT / 2.0 } else { 3.0 }) {}
                    text { (label) }
                }
            }
        }
    }
}

/// A smooth line that each bend pulls towards itself.
fn curve(line: &[Point]) -> String {
    let whole = |(x, y): Point| (x.round() as i64, y.round() as i64);
    let (x, y) = whole(line[0]);
    let mut path = format!("M{x} {y}");
    for index in 1..line.len() - 1 {
        let ((bend_x, bend_y), (x, y)) = (whole(line[index]), whole(bend_end(line, index)));
        write!(path, "Q{bend_x} {bend_y} {x} {y}").expect("a string takes anything");
    }
    path
}

fn middle(one: Point, other: Point) -> Point {
    (one.0.midpoint(other.0), one.1.midpoint(other.1))
}

/// Where the curve round a line's bend ends.
fn bend_end(line: &[Point], bend: usize) -> Point {
    if bend + 2 == line.len() { line[bend + 1] } else { middle(line[bend], line[bend + 1]) }
}

fn arrowhead(line: &[Point]) -> String {
    let (before, (x, y)) = (line[line.len() - 2], line[line.len() - 1]);
    let heading = (y - before.1).atan2(x - before.0);
    let [left, right] = [-0.42, 0.42].map(|turn: f64| {
        let (sine, cosine) = (heading + turn).sin_cos();
        format!("{:.1} {:.1}", x - 7.0 * cosine, y - 7.0 * sine)
    });
    format!("{x:.1} {y:.1} {left} {right}")
}
