//! Cutting blocks and edges, which LLVM's C interface has no functions for.

use crate::api::{Block, Builder, Opcode, Value};

/// Makes every jump to `block`, and its address, lead to `other`.
fn divert(builder: Builder, block: Block, other: Block) {
    // With its terminator, the phis of its successors would change too.
    let terminator = block.terminator();
    terminator.detach();
    block.as_value().replace_uses(other.as_value());
    builder.place_at_end(block);
    builder.insert(terminator);
}

fn new_block_before(block: Block) -> Block {
    block.as_value().kind().context().block_before(block, c"")
}

/// Moves what comes before `instruction` into a new block, which it gives, and which has no terminator yet.
/// The builder is left at the end of that, with no location.
pub fn split_before(builder: Builder, instruction: Value) -> Block {
    let block = instruction.block();
    let head = new_block_before(block);
    builder.set_location(None);
    divert(builder, block, head);
    builder.place_at_end(head);
    while let Some(first) = block.first().filter(|&first| first != instruction) {
        let name = first.name().to_vec();
        first.detach();
        builder.insert(first);
        first.set_name(&name);
    }
    head
}

/// Has the phis of `block` take from `new` what they took from `old`.
fn reroute_phis(builder: Builder, block: Block, old: Block, new: Block) {
    for phi in Vec::from_iter(block.phis()) {
        builder.place_before(phi);
        let (fresh, mut is_done) = (builder.phi(phi.kind(), c""), false);
        for (value, from) in phi.incoming() {
            // A switch has an entry for each case that leads here.
            if from != old || !std::mem::replace(&mut is_done, true) {
                fresh.add_incoming(value, if from == old { new } else { from });
            }
        }
        phi.replace_uses(fresh);
        phi.erase();
    }
    builder.set_location(None);
}

/// The first instruction before which code can go.
pub fn head_of(block: Block) -> Value {
    let is_fixed = |own: &Value| matches!(own.opcode(), Opcode::PHI | Opcode::LANDING_PAD | Opcode::ALLOCA);
    block.instructions().find(|own| !is_fixed(own)).expect("a block has a terminator")
}

/// An instruction that runs just when `terminator` goes to these of its successors, which are one block.
pub fn on_edge(builder: Builder, terminator: Value, successors: &[u32]) -> Value {
    let (from, to) = (terminator.block(), terminator.successor(successors[0]));
    if terminator.opcode() == Opcode::BRANCH && terminator.successor_count() == 1 {
        return terminator;
    }
    if to.as_value().users().all(|user| user == terminator) {
        return head_of(to);
    }
    builder.set_location(None);
    if to.instructions().any(|own| own.opcode() == Opcode::LANDING_PAD) {
        give_each_a_pad(builder, to);
        return terminator.successor(successors[0]).terminator();
    }
    let edge = new_block_before(to);
    if terminator.opcode() == Opcode::INDIRECT_BRANCH {
        let is_jump = |user: &Value| !matches!(user.opcode(), Opcode(0) | Opcode::INDIRECT_BRANCH);
        let others = Vec::from_iter(to.as_value().users().filter(is_jump));
        divert(builder, to, edge);
        for other in others {
            let diverted = (0..other.successor_count()).filter(|&index| other.successor(index) == edge);
            diverted.for_each(|index| other.set_successor(index, to));
        }
    } else {
        edge.move_after(from);
        successors.iter().for_each(|&index| terminator.set_successor(index, edge));
    }
    reroute_phis(builder, to, from, edge);
    builder.place_at_end(edge);
    builder.jump(to)
}

/// Only an exception can lead to a landing pad, so an edge into one cannot be split.
fn give_each_a_pad(builder: Builder, block: Block) {
    let pad = block.instructions().find(|own| own.opcode() == Opcode::LANDING_PAD).expect("it has one");
    let mut pads = Vec::new();
    for invoke in Vec::from_iter(block.as_value().users()) {
        let (own, copy) = (new_block_before(block), pad.copy());
        invoke.set_successor(1, own);
        reroute_phis(builder, block, invoke.block(), own);
        builder.place_at_end(own);
        builder.insert(copy);
        builder.jump(block);
        pads.push((copy, own));
    }
    builder.place_before(pad);
    let joined = builder.phi(pad.kind(), c"");
    pads.into_iter().for_each(|(copy, own)| joined.add_incoming(copy, own));
    pad.replace_uses(joined);
    pad.erase();
}
