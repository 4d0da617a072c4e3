//! Unmeasured copies of a call and of all that follows it, for the planner's `tail_calls`.

use primrose_planner::cover::tail_calls::HiddenTailCall;
use rustc_hash::FxHashMap;

use super::describe::Place;
use crate::api::{Block, Builder, Opcode, Value};

/// Gives the copy's first block. A call in a loop has no copy, since a value could come from either round.
pub fn copy(builder: Builder, places: &[Place], call: &HiddenTailCall) -> Option<Block> {
    let place = |number: usize| &places[number - 1];
    let (first, rest) = (place(call.block).statements[call.index]?, &call.blocks[1..]);
    if rest.iter().any(|&(number, _)| number == call.block) {
        return None;
    }
    let (function, context) = (first.block().function(), first.kind().context());
    let blocks = FxHashMap::from_iter(
        call.blocks.iter().map(|&(number, _)| (place(number).block, context.append_block(function, c""))),
    );
    let (mut values, mut copies, mut phis) = (FxHashMap::<Value, Value>::default(), Vec::new(), Vec::new());
    let nowhere = context.append_block(function, c"");
    builder.set_location(None);
    builder.place_at_end(nowhere);
    builder.unreachable();
    for &(number, _) in &call.blocks {
        let block = place(number).block;
        builder.place_at_end(blocks[&block]);
        let start = if number == call.block { Some(first) } else { block.first() };
        for instruction in std::iter::successors(start, |own| own.next()) {
            let copy = if instruction.opcode() == Opcode::PHI {
                phis.push(instruction);
                builder.phi(instruction.kind(), c"")
            } else {
                copies.push(instruction.copy());
                builder.insert(copies[copies.len() - 1]);
                copies[copies.len() - 1]
            };
            values.insert(instruction, copy);
        }
        // The planner has left out the blocks that a flag or a constant rules out.
        let last = blocks[&block].terminator();
        for index in 0..last.successor_count() {
            last.set_successor(index, blocks.get(&last.successor(index)).copied().unwrap_or(nowhere));
        }
    }
    // Otherwise the optimiser makes one call of the two again.
    values[&first].mark_call("nomerge");
    let renamed = |value: Value| values.get(&value).copied().unwrap_or(value);
    for copy in copies {
        (0..copy.operand_count()).for_each(|index| copy.set_operand(index, renamed(copy.operand(index))));
    }
    for phi in phis {
        let copied = phi.incoming().filter_map(|(value, from)| Some((renamed(value), *blocks.get(&from)?)));
        copied.for_each(|(value, from)| values[&phi].add_incoming(value, from));
    }
    Some(blocks[&first.block()])
}
