//! Gives GCC's tree codes, built-in functions and internal functions their neutral operations. Whatever is
//! not listed here, or has types that the neutral operation does not take, is opaque under GCC's name.

use primrose_ir::{
    self as ir, Access, Base, BinaryOp, Cmp, Effects, Op, Overflow, Place, Type, UnaryOp, Value,
};

use super::Callee;
use super::lower::Lowering;

fn unary(code: &str) -> Option<UnaryOp> {
    Some(match code {
        "nop_expr" | "convert_expr" | "float_expr" | "fix_trunc_expr" => UnaryOp::Convert,
        "paren_expr" | "obj_type_ref" => UnaryOp::Copy,
        "view_convert_expr" => UnaryOp::Bitcast,
        "negate_expr" => UnaryOp::Neg,
        "bit_not_expr" => UnaryOp::Not,
        "abs_expr" => UnaryOp::Abs,
        _ => return None,
    })
}

fn binary(code: &str) -> Option<BinaryOp> {
    Some(match code {
        "plus_expr" => BinaryOp::Add,
        "minus_expr" => BinaryOp::Sub,
        "mult_expr" => BinaryOp::Mul,
        "trunc_div_expr" | "exact_div_expr" | "rdiv_expr" => BinaryOp::Div,
        "trunc_mod_expr" => BinaryOp::Rem,
        "bit_and_expr" => BinaryOp::And,
        "bit_ior_expr" => BinaryOp::Or,
        "bit_xor_expr" => BinaryOp::Xor,
        "lshift_expr" => BinaryOp::Shl,
        "rshift_expr" => BinaryOp::Shr,
        "lrotate_expr" => BinaryOp::Rotl,
        "rrotate_expr" => BinaryOp::Rotr,
        "min_expr" => BinaryOp::Min,
        "max_expr" => BinaryOp::Max,
        "pointer_plus_expr" => BinaryOp::PtrAdd,
        "pointer_diff_expr" => BinaryOp::PtrDiff,
        _ => return None,
    })
}

/// The operation of a one-argument function, by its name without the suffix for its type.
fn unary_function(name: &str) -> Option<UnaryOp> {
    const FUNCTIONS: [(&str, UnaryOp); 11] = [
        ("POPCOUNT", UnaryOp::Popcount),
        ("CLZ", UnaryOp::Clz),
        ("CTZ", UnaryOp::Ctz),
        ("BSWAP", UnaryOp::Bswap),
        ("SQRT", UnaryOp::Sqrt),
        ("FLOOR", UnaryOp::Floor),
        ("CEIL", UnaryOp::Ceil),
        ("TRUNC", UnaryOp::Trunc),
        ("ROUND", UnaryOp::Round),
        ("RINT", UnaryOp::Rint),
        ("NEARBYINT", UnaryOp::Rint),
    ];
    let is_suffix = |rest| matches!(rest, "" | "F" | "L" | "LL" | "IMAX" | "16" | "32" | "64" | "128");
    FUNCTIONS.iter().find(|(stem, _)| name.strip_prefix(stem).is_some_and(is_suffix)).map(|&(_, op)| op)
}

impl Lowering<'_> {
    pub fn expression(&mut self, code: &str, operands: &[Value], ty: Type) -> Value {
        let op = match (code, operands) {
            ("absu_expr", &[a]) => {
                let mut signed = self.builder.function[a].ty;
                if let Type::Int(int) | Type::Vector(ir::VectorType { lane: ir::Lane::Int(int), .. }) =
                    &mut signed
                {
                    int.overflow = Overflow::Wraps;
                }
                Some(Op::Unary(
                    UnaryOp::Convert,
                    self.builder.checked(code, Op::Unary(UnaryOp::Abs, a), signed),
                ))
            }
            (_, &[a]) => unary(code).map(|op| Op::Unary(op, a)),
            (_, &[a, b]) => match code.strip_suffix("_expr").and_then(Cmp::from_word) {
                Some(cmp) if matches!(ty, Type::Int(_)) => Some(Op::Unary(
                    UnaryOp::Convert,
                    self.builder.checked(code, Op::Compare(cmp, a, b), Type::Bool),
                )),
                Some(cmp) => Some(Op::Compare(cmp, a, b)),
                None => binary(code).map(|op| Op::Binary(op, a, b)),
            },
            ("cond_expr" | "vec_cond_expr", &[test, a, b]) => Some(Op::Select(test, a, b)),
            _ => None,
        };
        match op {
            Some(op) => self.builder.checked(code, op, ty),
            None => self.builder.opaque(code, operands, Effects::None, ty),
        }
    }

    pub fn call(&mut self, callee: Callee, args: &[Value], ty: Type) -> Value {
        let known = match callee {
            Callee::Builtin { symbol, code } => {
                let facts =
                    if let ir::SymbolKind::Function(facts) = &self.source.symbols[symbol as usize].kind {
                        Some(facts)
                    } else {
                        None
                    };
                let effects = facts.map_or(Effects::Writes, |facts| facts.effects);
                self.function(self.text(code).trim_start_matches("BUILT_IN_"), effects, args, ty)
            }
            Callee::Internal { name, effects } => self.function(&self.text(name), effects, args, ty),
            Callee::Direct(_) | Callee::Indirect(_) => None,
        };
        if let Some(op) = known.filter(|op| ir::well_typed(&self.builder.function, op, ty)) {
            return self.builder.push(op, ty);
        }
        let callee = match callee {
            Callee::Direct(symbol) | Callee::Builtin { symbol, .. } => {
                ir::Callee::Direct(self.symbols[symbol as usize])
            }
            Callee::Indirect(pointer) => ir::Callee::Indirect(self.value(pointer)),
            Callee::Internal { name, effects } => {
                return self.builder.opaque(&self.text(name), args, effects, ty);
            }
        };
        self.builder.push(Op::Call { callee, args: args.into() }, ty)
    }

    fn function(&mut self, name: &str, effects: Effects, args: &[Value], ty: Type) -> Option<Op> {
        let atomic = |stem, pointer| {
            let bytes: u8 = name.strip_prefix(stem)?.parse().ok()?;
            Some(Place {
                access: Access::Atomic,
                ..Place::new(Base::Pointer(pointer), 0, u32::from(bytes) * 8)
            })
        };
        match (name, args) {
            ("ATOMIC_THREAD_FENCE" | "ATOMIC_SIGNAL_FENCE" | "SYNC_SYNCHRONIZE", _) => Some(Op::Fence),
            (_, &[pointer, _order]) if effects == Effects::Writes => {
                atomic("ATOMIC_LOAD_", pointer).map(Op::Load)
            }
            (_, &[pointer, value, _order]) if effects == Effects::Writes => {
                atomic("ATOMIC_STORE_", pointer).map(|place| Op::Store(place, value))
            }
            // A function of the C library that may set `errno` stays a call.
            _ if effects == Effects::Writes => None,
            // These are declared `const`, but tell what the optimiser knows at each call.
            ("CONSTANT_P" | "OBJECT_SIZE" | "DYNAMIC_OBJECT_SIZE" | "VA_ARG_PACK" | "VA_ARG_PACK_LEN", _) => {
                let name = self.builder.name(&format!("__builtin_{}", name.to_lowercase()));
                Some(Op::Opaque { name, args: args.into(), effects })
            }
            ("EXPECT" | "EXPECT_WITH_PROBABILITY" | "BUILTIN_EXPECT", &[value, ..]) => {
                Some(Op::Unary(UnaryOp::Copy, value))
            }
            ("FMA" | "FMAF" | "FMAL" | "FMS" | "FNMA" | "FNMS", &[mut a, b, mut c]) if ty != Type::Void => {
                if name.starts_with("FN") {
                    a = self.builder.checked(name, Op::Unary(UnaryOp::Neg, a), ty);
                }
                if name.ends_with('S') {
                    c = self.builder.checked(name, Op::Unary(UnaryOp::Neg, c), ty);
                }
                Some(Op::Fma(a, b, c))
            }
            // A second argument is the result for zero, which the neutral operations leave open.
            (_, &[a] | &[a, _]) => unary_function(name).map(|op| Op::Unary(op, a)),
            _ => None,
        }
    }
}
