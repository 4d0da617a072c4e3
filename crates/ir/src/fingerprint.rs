//! A hash of what a function computes, for telling whether it has changed between two builds.
//!
//! Unlike the signature it covers constants and data flow. It leaves out positions and the names of variables,
//! so moving a function or editing its comments keeps it.

use std::hash::{Hash, Hasher};

use xxhash_rust::xxh3::Xxh3Default;

use crate::{Function, Module, Op, Signature};

pub fn fingerprint(module: &Module, function: &Function) -> u64 {
    let mut hasher = Xxh3Default::new();
    Signature::of(module, function).hash(&mut hasher);
    for value in function.values.values() {
        value.op.operands().hash(&mut hasher);
        value.op.place().map(|place| (place.offset, place.size)).hash(&mut hasher);
        match value.op {
            Op::Const(bits) => bits.hash(&mut hasher),
            Op::Float(number) => number.to_bits().hash(&mut hasher),
            _ => {}
        }
    }
    hasher.finish()
}
