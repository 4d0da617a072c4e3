//! Gives each decision of the source a branch, and no more than one.

use rustc_hash::FxHashMap;

use super::blocks::split_before;
use super::decisions::{is_computed_from_logic, truth_on_edge};
use super::names::{is_counter, is_logical_phi, stem};
use crate::api::{Block, Builder, Opcode, Value};

pub fn prepare(function: Value, builder: Builder) {
    let (mut selects, mut phis, mut switches) = (Vec::new(), Vec::new(), Vec::new());
    for block in function.blocks() {
        for instruction in block.instructions() {
            match instruction.opcode() {
                Opcode::SELECT
                    if stem(instruction) == b"cond" && instruction.operand(0).kind().is_truth() =>
                {
                    selects.push(instruction)
                }
                Opcode::PHI if is_logical_phi(instruction) => phis.push(instruction),
                Opcode::SWITCH => switches.push(instruction),
                _ => {}
            }
        }
        drop_idle_test(block, builder);
    }
    switches.into_iter().for_each(join_cases);
    phis.into_iter().for_each(|phi| test_last_operand(phi, builder));
    selects.into_iter().for_each(|select| branch_for(select, builder));
}

/// The front end gives each label of a statement a block, to count it in.
fn join_cases(switch: Value) {
    let onward = |block: Block| {
        let jump =
            block.first().filter(|first| first.opcode() == Opcode::BRANCH && first.successor_count() == 1)?;
        Some(jump.successor(0)).filter(|&next| stem(next.as_value()) == b"skipcount")
    };
    let (mut passed, mut ends) = (Vec::new(), FxHashMap::default());
    for index in 0..switch.successor_count() {
        let (mut block, first) = (switch.successor(index), passed.len());
        while let Some(next) = onward(block).filter(|_| !ends.contains_key(&block)) {
            passed.push(std::mem::replace(&mut block, next));
        }
        let end = ends.get(&block).copied().unwrap_or(block);
        ends.extend(passed[first..].iter().map(|&own| (own, end)));
        switch.set_successor(index, end);
    }
    passed.sort_by_key(|own| stem(own.as_value()) == b"skipcount");
    passed.into_iter().filter(|own| own.as_value().users().next().is_none()).for_each(Block::erase);
}

/// In `1 && b` the front end branches on `b` only to count it.
fn drop_idle_test(block: Block, builder: Builder) {
    let test = block.terminator();
    let is_idle = |&(counter, join): &(Block, Block)| {
        is_counter(counter) && counter.terminator().successor(0) == join && join.phis().next().is_none()
    };
    let pairs =
        test.condition().map(|_| [0, 1].map(|index| (test.successor(index), test.successor(1 - index))));
    if let Some((counter, _)) = pairs.into_iter().flatten().find(is_idle) {
        builder.place_before(test);
        builder.jump(counter);
        test.erase();
    }
}

fn test_last_operand(phi: Value, builder: Builder) {
    let join = phi.block();
    for (value, from) in Vec::from_iter(phi.incoming()) {
        let jump = from.terminator();
        if truth_on_edge(value, from, join).is_none()
            && !is_computed_from_logic(value)
            && jump.successor_count() == 1
        {
            let counter = phi.kind().context().block_before(join, c"land.rhscnt");
            builder.place_before(jump);
            builder.branch(value, counter, join);
            jump.erase();
            builder.place_at_end(counter);
            builder.jump(join);
            phi.add_incoming(value, counter);
        }
    }
}

/// The front end makes a `select` of a `?:` whose arms are constants.
fn branch_for(select: Value, builder: Builder) {
    let (join, context) = (select.block(), select.kind().context());
    let is_count = |own: &Value| own.opcode() == Opcode::ZERO_EXTEND && own.users().next().is_none();
    select.previous().filter(is_count).into_iter().for_each(Value::erase);
    let name = join.as_value().name().to_vec();
    join.as_value().set_name(b"cond.end");
    split_before(builder, select).as_value().set_name(&name);
    let arms = [c"cond.true", c"cond.false"].map(|name| context.block_before(join, name));
    builder.set_location(select.location());
    builder.branch(select.operand(0), arms[0], arms[1]);
    builder.place_before_records(select);
    let phi = builder.phi(select.kind(), c"");
    for (arm, operand) in arms.into_iter().zip(1..) {
        builder.place_at_end(arm);
        builder.jump(join);
        phi.add_incoming(select.operand(operand), arm);
    }
    select.replace_uses(phi);
    select.erase();
}
