//! What LLVM may do with floats, and how a clone is kept from doing it.
//!
//! LLVM fuses multiply and add only as it generates code, so the IR does not show what a version will fuse. `llvm.fmuladd`
//! is fused exactly where the CPU can, and any product and sum may be if their flags or `-ffp-contract=fast` allow.

use primrose_planner::clones::Builtins;
use primrose_versions::float::Role;
use primrose_versions::target::FeatureSet;
use rustc_hash::FxHashSet;

use crate::api::{Block, Freedoms, Opcode, TypeKind, Value, ValueKind};

const MAY_FUSE: &[u8] = b"llvm.fmuladd.";
const REGROUPING: Freedoms = Freedoms::REASSOCIATE.union(Freedoms::RECIPROCAL).union(Freedoms::APPROXIMATE);

pub const BUILTINS: Builtins = Builtins {
    is_intrinsic: |callee| callee.starts_with("llvm."),
    float_role,
    parallel_call: "__kmpc_fork_call",
};

/// What one of LLVM's instructions or intrinsics does with floats.
fn float_role(name: &str) -> Role {
    const MOVING: &str = "load store gather scatter expandload compressstore maskload maskstore shufflevector \
        extractelement insertelement extractvalue insertvalue extract insert splice reverse interleave2 deinterleave2 select \
        freeze bitcast fneg fabs copysign minnum maxnum minimum maximum fmin fmax min max fpext fptrunc fptosi fptoui sitofp \
        uitofp fpclass fence movmsk blendvps blendvpd blendv vpermilvar ld2 ld3 ld4 st2 st3 st4 constant vector aggregate";
    const ROUNDING: &str = "floor ceil trunc round roundeven rint nearbyint lrint llrint lround llround";
    let has_any =
        |parts: &str| name.split(['.', ' ']).any(|own| parts.split_whitespace().any(|part| part == own));
    match () {
        () if has_any("fma fmuladd") => Role::Fuses,
        () if has_any("fadd fsub") => Role::Adds,
        () if has_any("fmul") => Role::Multiplies,
        () if has_any("fcmp fcmps") => Role::Compares,
        () if has_any(ROUNDING) => Role::Exact,
        () if has_any(MOVING) || name.contains(".cvt") => Role::Moves,
        () => Role::Unknown,
    }
}

pub fn can_fuse(features: FeatureSet) -> bool {
    ["fma", "fma4", "avx512f", "fp"].iter().any(|name| features.has(name))
}

/// Whether its flags let floats be regrouped or estimated. A pragma that asks for vectors allows that too.
pub fn may_regroup(function: Value) -> bool {
    let asks_for_vectors = |instruction: Value| {
        let hints = instruction.attachment("llvm.loop").map(Value::node_fields).unwrap_or_default();
        hints.into_iter().flatten().any(|hint| match hint.node_fields()[..] {
            [Some(name), Some(value)] if name.node_text() == b"llvm.loop.vectorize.enable" => {
                value.constant() != Some(0)
            }
            [Some(name), Some(value)] if name.node_text() == b"llvm.loop.vectorize.width" => {
                value.constant() != Some(1)
            }
            _ => false,
        })
    };
    function.body().any(|instruction| instruction.freedoms().intersects(REGROUPING))
        || function.blocks().map(|block| block.terminator()).any(asks_for_vectors)
}

/// Turns each `llvm.fmuladd` into the product and the sum that a CPU with no fusing computes. They may still be contracted.
pub fn split_fusable(function: Value) {
    let builder = function.kind().context().builder();
    for call in Vec::from_iter(function.body().filter(|own| own.callee_name().starts_with(MAY_FUSE))) {
        builder.place_before(call);
        let product = builder.binary(Opcode::FLOAT_MULTIPLY, call.operand(0), call.operand(1), c"");
        let sum = builder.binary(Opcode::FLOAT_ADD, product, call.operand(2), c"");
        for part in [product, sum].into_iter().filter(|part| part.opcode() != Opcode(0)) {
            part.set_freedoms(call.freedoms() | Freedoms::CONTRACT);
        }
        call.replace_uses(sum);
        call.erase();
    }
}

/// Where the baseline fuses: whether the back end has a choice, which it may make otherwise for other vectors.
pub fn may_contract(function: Value, contracts_all: bool) -> bool {
    let has = |opcodes: &[Opcode]| {
        let is_free = |own: &Value| contracts_all || own.freedoms().contains(Freedoms::CONTRACT);
        function.body().filter(is_free).any(|own| opcodes.contains(&own.opcode()))
    };
    let is_half = |own: Value| own.callee_name().starts_with(MAY_FUSE) && own.callee_name().ends_with(b"f16");
    has(&[Opcode::FLOAT_MULTIPLY]) && has(&[Opcode::FLOAT_ADD, Opcode::FLOAT_SUBTRACT])
        || function.body().any(is_half)
}

pub fn has_fusable(function: Value) -> bool {
    function.body().any(|own| own.callee_name().starts_with(MAY_FUSE))
}

/// Whether it adds up the lanes of a vector. To do that in order, the vectoriser takes `llvm.fmuladd` apart.
pub fn sums_lanes(version: Value) -> bool {
    version.body().any(|own| own.callee_name().starts_with(b"llvm.vector.reduce.fadd"))
}

/// Where the baseline cannot fuse: whether the default and a clone may yet round a product and a sum differently.
///
/// LLVM folds `llvm.fmuladd` of constants as if it were fused, and unrolling makes constants of counters and tables. Under
/// fast-math it also computes an explicit `fma` in two steps, rather than call the library.
pub fn may_fold_fused(function: Value, default: Value) -> bool {
    let is_strict = |own: Value| own.callee_name().starts_with(b"llvm.experimental.constrained.fmuladd");
    let is_split = |own: Value| {
        own.callee_name().starts_with(b"llvm.fma.") && own.freedoms().contains(Freedoms::REASSOCIATE)
    };
    let sums = Vec::from_iter(function.body().filter(|own| own.callee_name().starts_with(MAY_FUSE)));
    let folds = |is_likely: bool| {
        let found = foldable(function, is_likely);
        sums.iter().any(|sum| found.contains(sum))
    };
    // Only a loop with a constant bound is unrolled completely. Any other folding shows as a new constant.
    let has_new_constant = || !float_constants(default).is_subset(&float_constants(function));
    !sums.is_empty() && (folds(true) || folds(false) && has_new_constant())
        || function.body().any(|own| is_strict(own) || is_split(own))
}

/// Whether a counter of the loop that starts here, or its next value, is compared with a constant.
fn is_counted(header: Block) -> bool {
    let is_bound = |user: Value| {
        user.opcode() == Opcode::COMPARE_INTEGERS && user.operands().any(|own| own.as_constant().is_some())
    };
    header.phis().any(|phi| {
        let next =
            phi.operands().find(|next| next.opcode() != Opcode(0) && next.operands().any(|own| own == phi));
        phi.operands().any(|start| start.as_constant().is_some())
            && next.is_some_and(|next| phi.users().chain(next.users()).any(is_bound))
    })
}

/// The bits of their magnitudes, but for 0 and 1, which the vectoriser adds.
fn float_constants(function: Value) -> FxHashSet<u64> {
    let constants = function.body().flat_map(Value::operands).filter_map(Value::as_constant);
    let lanes = constants.flat_map(|own| match own.kind().kind() {
        TypeKind::FIXED_VECTOR => {
            (0..own.kind().lane_count()).filter_map(|lane| own.constant_item(lane)).collect()
        }
        _ => vec![own],
    });
    let floats =
        lanes.filter(|own| own.class() == ValueKind::FLOAT).filter_map(Value::exact_float).map(f64::abs);
    floats.filter(|&own| own != 0.0 && own != 1.0).map(f64::to_bits).collect()
}

/// The instructions that could become constants, or with `is_likely` those that could by counted loops and the frame alone.
fn foldable(function: Value, is_likely: bool) -> FxHashSet<Value> {
    let object = |mut address: Value| {
        while address.opcode() == Opcode::ELEMENT_POINTER {
            address = address.operand(0);
        }
        address
    };
    let is_constant = |block: Block| !is_likely || is_counted(block);
    let may_fill = |address: Value| !is_likely || object(address).opcode() == Opcode::ALLOCA;
    let (mut found, mut filled) = (FxHashSet::default(), FxHashSet::default());
    loop {
        let known = found.len() + filled.len();
        for own in function.body() {
            let is_known = |value: Value| {
                found.contains(&value) || value.opcode() == Opcode(0) && value.as_argument().is_none()
            };
            let is_table = |address: Value| {
                let object = object(address);
                filled.contains(&object)
                    || is_known(address) && object.as_global_variable().is_none_or(Value::is_constant_global)
            };
            let folds = match own.opcode() {
                Opcode::PHI => {
                    own.operands().any(|input| found.contains(&input))
                        || own.operands().any(is_known) && is_constant(own.block())
                }
                Opcode::LOAD => is_table(own.operand(0)),
                Opcode::ALLOCA => false,
                Opcode::STORE => {
                    // A zero gives the same result, fused or not.
                    let fills = is_known(own.operand(0))
                        && own.operand(0) != own.operand(0).kind().zero()
                        && may_fill(own.operand(1));
                    filled.extend(fills.then(|| object(own.operand(1))));
                    false
                }
                _ if own.callee_name().starts_with(b"llvm.memcpy") => {
                    let fills = is_table(own.operand(1)) && may_fill(own.operand(0));
                    filled.extend(fills.then(|| object(own.operand(0))));
                    false
                }
                _ => own.operands().all(is_known),
            };
            found.extend(folds.then_some(own));
        }
        if known == found.len() + filled.len() {
            return found;
        }
    }
}

/// Holds a clone to the operations that it has now.
pub fn withdraw_freedoms(clone: Value) {
    for instruction in clone.body() {
        instruction.set_freedoms(instruction.freedoms() - REGROUPING - Freedoms::CONTRACT);
    }
    ["unsafe-fp-math", "approx-func-fp-math"].into_iter().for_each(|key| clone.remove_text_attribute(key));
}

/// Hides each product of an optimised clone from a back end that fuses whatever the flags say.
pub fn fence_products(clone: Value) {
    let builder = clone.kind().context().builder();
    for product in Vec::from_iter(clone.body().filter(|own| own.opcode() == Opcode::FLOAT_MULTIPLY)) {
        let fence = clone.module().intrinsic("llvm.arithmetic.fence", &[product.kind()]);
        builder.place_before(product.next().expect("a block ends with a terminator"));
        let fenced = builder.call(fence.content_type(), fence, &[product]);
        product.replace_uses(fenced);
        fenced.set_operand(0, product);
    }
}
