//! Whether a function can change the float mode between two of its readings of a float.

use primrose_ir::{Effects, EntityRef, Function, Op, Value};

use crate::Unit;
use crate::ops::{Operands, Operation, Reader};

/// How far some path has got towards that.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Start,
    HasRead,
    MayHaveChanged,
}

pub(super) fn may_change(unit: &Unit, function: &Function) -> bool {
    if !function.values.values().any(|data| data.ty.is_float()) {
        return false;
    }
    let mut reached = vec![None; function.blocks.len()];
    let mut pending = vec![(function.entry(), Stage::Start)];
    while let Some((block, mut stage)) = pending.pop() {
        if reached[block.index()] >= Some(stage) {
            continue;
        }
        reached[block.index()] = Some(stage);
        for &inst in &function[block].insts {
            // A callee may set the mode both before and after it reads.
            let after_setting = |stage| match stage {
                Stage::HasRead if may_set_mode(unit, &function[inst].op) => Stage::MayHaveChanged,
                stage => stage,
            };
            stage = after_setting(stage);
            if reads_floats(unit, function, inst) {
                if stage == Stage::MayHaveChanged {
                    return true;
                }
                stage = after_setting(Stage::HasRead);
            }
        }
        pending.extend(function[block].succs.iter().map(|&edge| (function[edge].to, stage)));
    }
    false
}

fn may_set_mode(unit: &Unit, op: &Op) -> bool {
    match op {
        Op::Call { callee, .. } => {
            unit.module.facts(*callee).is_none_or(|facts| facts.effects == Effects::Writes)
        }
        Op::Opaque { effects, .. } => *effects == Effects::Writes,
        op => matches!(op, Op::Asm { .. }),
    }
}

/// In a way that the engine learns from, which a callee's summary is too.
fn reads_floats(unit: &Unit, function: &Function, inst: Value) -> bool {
    match unit.call_of(function, inst) {
        Some((_, args)) => args.iter().chain([&inst]).any(|&value| function[value].ty.is_float()),
        None => Operation::at(function, inst, &Operands::of(function, &function[inst]))
            .is_some_and(|operation| operation.reader() != Reader::Nobody),
    }
}
