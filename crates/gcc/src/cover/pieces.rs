//! From GCC's blocks to the pieces of a [`Flow`], and from places in that flow back to places in the blocks.
//!
//! A block is cut where a new line follows a call. Tails that have no code of the user's are left out: the
//! shared `return`, and cleanups that only end lifetimes. That changes no count of ordinary paths, saves a step,
//! and lets `return f()` stay a tail call.

use anyhow::Result;
use primrose_coverage::record::Choice;
use primrose_paths::track::Place;
use primrose_paths::{Exit, Flow, Piece, PieceData};

use super::blocks::{Function, Kind, Line};
use super::edits::Position;

pub struct Part {
    /// A position among the function's blocks.
    pub block: usize,
    /// Where code that runs as the part is entered goes.
    entry: Position,
    pub lines: Vec<Line>,
    may_stop: bool,
    pub ways: Vec<Way>,
    /// It belongs to a tail with no code of the user's.
    bare: bool,
}

pub struct Way {
    to: usize,
    exceptional: bool,
    pub choice: Choice,
    position: Position,
}

impl Part {
    fn new(block: usize, entry: Position) -> Self {
        Self { block, entry, lines: Vec::new(), may_stop: false, ways: Vec::new(), bare: false }
    }

    pub fn begins_block(&self) -> bool {
        !matches!(self.entry, Position::After(_))
    }
}

impl Way {
    fn onward(to: usize, position: Position) -> Self {
        Self { to, exceptional: false, choice: Choice::Next, position }
    }
}

pub struct Pieces {
    pub flow: Flow,
    /// One for each piece.
    pub parts: Vec<Part>,
}

impl Pieces {
    pub fn new(function: &Function) -> Result<Self> {
        let mut parts = cut(function);
        trim_tails(&mut parts);
        let parts = reachable(parts);
        let exit = |way: &Way| Exit { to: Piece::from_u32(way.to as u32), exceptional: way.exceptional };
        let piece =
            |part: &Part| PieceData { exits: part.ways.iter().map(exit).collect(), may_stop: part.may_stop };
        Ok(Self { flow: parts.iter().map(piece).collect::<Vec<_>>().try_into()?, parts })
    }

    /// Each block and position where code for `place` goes.
    pub fn positions(&self, place: Place) -> Vec<(usize, Position)> {
        let part = |piece: Piece| &self.parts[piece.as_u32() as usize];
        let exit = |piece, index: usize| (part(piece).block, part(piece).ways[index].position);
        match place {
            Place::Exit(piece, index) => vec![exit(piece, index)],
            // Ways that were trimmed still run through a bare piece, and must not be seen to.
            Place::Entry(piece) if part(piece).bare => {
                let way_in = |&before: &Piece| Some(exit(before, self.flow.exit_to(before, piece)?));
                self.flow.predecessors(piece).iter().filter_map(way_in).collect()
            }
            Place::Entry(piece) => vec![(part(piece).block, part(piece).entry)],
        }
    }
}

fn is_start(part: &Part, index: usize) -> bool {
    index == 0 || part.entry == Position::Arrival
}

fn cut(function: &Function) -> Vec<Part> {
    let mut ways_in = vec![0; function.blocks.len()];
    function.blocks.iter().flat_map(|block| &block.exits).for_each(|exit| ways_in[exit.to] += 1);
    let (mut parts, mut heads, mut tails) = (Vec::new(), Vec::new(), Vec::new());
    for (index, block) in function.blocks.iter().enumerate() {
        if block.entered_from_outside {
            let ways = vec![Way::onward(parts.len() + 1, Position::Arrival)];
            parts.push(Part { ways, ..Part::new(index, Position::Arrival) });
        }
        heads.push(parts.len());
        // GCC's entry block holds no code.
        let mut part = Part::new(index, if index == 0 { Position::Exit(0) } else { Position::Head });
        part.lines.extend((index == 0).then_some(function.line));
        let mut after_call = false;
        // The jump back in `for (;;)` borrows the line of the statement that it goes to.
        let back = block.exits.first().filter(|exit| exit.to <= index);
        let is_own =
            index != 0 && back.and_then(|exit| function.blocks[exit.to].first_line()) != Some(block.jump);
        let jump = is_own.then_some((block.jump, Kind::Return));
        for (number, (line, kind)) in block.statements.iter().copied().chain(jump).enumerate() {
            // The closing brace is no code, and a shared `return` has the line of just one of its users.
            let is_shared = number < block.statements.len() && ways_in[index] > 1 && part.lines.is_empty();
            let is_no_code = kind == Kind::Return && (line == function.end || is_shared);
            if line.number != 0 && !is_no_code {
                if after_call && !part.lines.contains(&line) {
                    let cut = Position::After(number - 1);
                    part.ways.push(Way::onward(parts.len() + 1, cut));
                    parts.push(std::mem::replace(&mut part, Part::new(index, cut)));
                    after_call = false;
                }
                part.lines.extend((part.lines.last() != Some(&line)).then_some(line));
            }
            after_call =
                after_call && kind != Kind::TailCall || matches!(kind, Kind::Call | Kind::ReturnsTwice);
            part.may_stop |= after_call || kind == Kind::MayFault;
        }
        tails.push(parts.len());
        parts.push(part);
    }
    for (block, tail) in function.blocks.iter().zip(tails) {
        if !block.statements.iter().any(|&(_, kind)| kind == Kind::TailCall) {
            parts[tail].ways.extend(block.exits.iter().enumerate().map(|(index, exit)| Way {
                to: heads[exit.to],
                exceptional: exit.exceptional,
                choice: exit.choice.clone(),
                position: Position::Exit(index),
            }));
        }
    }
    parts
}

fn trim_tails(parts: &mut [Part]) {
    let mut before = vec![Vec::new(); parts.len()];
    for (index, part) in parts.iter().enumerate() {
        part.ways.iter().for_each(|way| before[way.to].push(index));
    }
    let mut pending: Vec<usize> = (0..parts.len()).collect();
    while let Some(index) = pending.pop() {
        if is_start(&parts[index], index) {
            continue;
        }
        let mut ways = std::mem::take(&mut parts[index].ways);
        // A branch keeps its ways, so only a short list can change.
        if ways.len() <= 2 {
            ways.retain(|way| !(way.exceptional && parts[way.to].bare));
            if matches!(&ways[..], [only] if parts[only.to].bare) {
                ways.clear();
            }
        }
        let part = &mut parts[index];
        part.ways = ways;
        if !part.bare && part.ways.is_empty() && part.lines.is_empty() && !part.may_stop {
            part.bare = true;
            pending.extend(&before[index]);
        }
    }
}

fn reachable(mut parts: Vec<Part>) -> Vec<Part> {
    let mut reached = vec![false; parts.len()];
    let mut pending: Vec<usize> = (0..parts.len()).filter(|&index| is_start(&parts[index], index)).collect();
    while let Some(index) = pending.pop() {
        if !std::mem::replace(&mut reached[index], true) {
            pending.extend(parts[index].ways.iter().map(|way| way.to));
        }
    }
    let numbers: Vec<usize> = reached
        .iter()
        .scan(0, |next, &kept| Some(std::mem::replace(next, *next + usize::from(kept))))
        .collect();
    parts.iter_mut().flat_map(|part| &mut part.ways).for_each(|way| way.to = numbers[way.to]);
    parts.into_iter().zip(reached).filter_map(|(part, kept)| kept.then_some(part)).collect()
}
