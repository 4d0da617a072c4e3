//! What the runtime knows of an automaton's moves.

use std::io::{Result, Write};

use primrose_paths::track::Move;

/// The low bits of an entry. See `runtime/base.h`.
const FIRST_MOVE: u32 = 1;
const RECURS: u32 = 2;

/// The root's, and then each move's.
pub(super) fn entries(moves: &[Move]) -> Vec<u32> {
    let entry = |made: &Move| 4 * made.next.clone().last().unwrap_or(0) + RECURS * u32::from(made.recurs);
    let mut entries =
        Vec::from_iter([4 * (moves.len() as u32 - 1)].into_iter().chain(moves.iter().map(entry)));
    for next in moves.iter().map(|made| &made.next).filter(|next| !next.is_empty()) {
        entries[1 + next.start as usize] |= FIRST_MOVE;
    }
    entries
}

/// For a runtime that stores steps. See `runtime/linux/format.h`.
pub(super) fn with_steps(moves: &[Move]) -> Vec<u32> {
    let (mut rows, mut steps) = (Vec::new(), Vec::new());
    let each = [&[][..]].into_iter().chain(moves.iter().map(|made| &made.steps[..]));
    for (entry, own) in entries(moves).into_iter().zip(each) {
        rows.extend([entry, (2 * (moves.len() + 1) + steps.len()) as u32]);
        let has_more = |index| u32::from(index + 1 < own.len());
        steps.extend(own.iter().enumerate().map(|(index, step)| 2 * step.as_u32() + has_more(index)));
    }
    [rows, steps].concat()
}

/// In bytes.
pub(super) fn entry_size(tables: &[Vec<u32>]) -> usize {
    if tables.iter().flatten().all(|&entry| u16::try_from(entry).is_ok()) { 2 } else { 4 }
}

/// In the target's byte order.
pub(super) fn write(text: &mut Vec<u8>, table: &[u32], entry_size: usize) -> Result<()> {
    for line in table.chunks(64) {
        write!(text, ".{entry_size}byte {}", line[0])?;
        line[1..].iter().try_for_each(|entry| write!(text, ",{entry}"))?;
        writeln!(text)?;
    }
    Ok(())
}
