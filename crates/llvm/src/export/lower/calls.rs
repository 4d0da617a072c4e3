//! Lowers calls, and gives intrinsics their neutral operations. One that is not listed is opaque under its name.

use bstr::ByteSlice;
use primrose_ir::{self as ir, BinaryOp, Callee, Effects, Overflow, SymbolKind, Type, UnaryOp, Value};

use super::Lowering;
use crate::export::body::{Node, TypeId};

fn unary(stem: &str) -> Option<UnaryOp> {
    Some(match stem {
        "expect" => UnaryOp::Copy,
        "fabs" => UnaryOp::Abs,
        "ctpop" => UnaryOp::Popcount,
        "ctlz" => UnaryOp::Clz,
        "cttz" => UnaryOp::Ctz,
        "bswap" => UnaryOp::Bswap,
        "sqrt" => UnaryOp::Sqrt,
        "floor" => UnaryOp::Floor,
        "ceil" => UnaryOp::Ceil,
        "trunc" => UnaryOp::Trunc,
        "round" => UnaryOp::Round,
        "rint" | "nearbyint" => UnaryOp::Rint,
        _ => return None,
    })
}

/// With whether it reads integers as signed.
fn extreme(stem: &str) -> Option<(BinaryOp, bool)> {
    Some(match stem {
        "smin" | "umin" | "minnum" => (BinaryOp::Min, stem == "smin"),
        "smax" | "umax" | "maxnum" => (BinaryOp::Max, stem == "smax"),
        _ => return None,
    })
}

impl Lowering<'_> {
    pub fn call(&mut self, node: Node, callee: Node, arguments: &[Node], copied: &[(u32, TypeId)]) -> Value {
        let (body, ty) = (self.body, self.type_of(node));
        let named =
            body.named(callee).map(|symbol| (self.symbols[symbol as usize], &body.symbols[symbol as usize]));
        let direct = named.filter(|(_, symbol)| matches!(symbol.linked.kind, SymbolKind::Function(_)));
        if let Some((_, symbol)) = direct
            && let SymbolKind::Function(facts) = &symbol.linked.kind
            && let name = symbol.linked.name.to_str_lossy()
            && let Some(stem) = name.strip_prefix("llvm.").and_then(|rest| rest.split('.').next())
        {
            if let Some(value) = self.intrinsic(&name, stem, arguments, ty) {
                return value;
            }
            // These are calls in the machine code too.
            if !facts.returns_twice && !stem.starts_with("mem") {
                let arguments = self.values(arguments);
                return self.builder.opaque(&name, &arguments, facts.effects, ty);
            }
        }
        let mut copied = copied.iter().peekable();
        let argument = |(position, &argument): (usize, &Node)| {
            let sign = direct.and_then(|(_, symbol)| symbol.signs.get(position + 1));
            match (copied.next_if(|&&(at, _)| at as usize == position), sign) {
                (Some(&(_, copy)), _) => self.load_whole(argument, body.types[copy as usize].1),
                (None, Some(&signed)) if matches!(body.ty(argument), Type::Int(_)) => {
                    self.with_sign(argument, signed)
                }
                _ => self.value(argument),
            }
        };
        let args = arguments.iter().enumerate().map(argument).collect();
        let callee =
            direct.map_or_else(|| Callee::Indirect(self.value(callee)), |(symbol, _)| Callee::Direct(symbol));
        self.builder.push(ir::Op::Call { callee, args }, ty)
    }

    fn intrinsic(&mut self, name: &str, stem: &str, arguments: &[Node], mut ty: Type) -> Option<Value> {
        let op = match (stem, arguments) {
            ("memcpy" | "memmove" | "memset", &[target, source, size, volatile])
                if self.body.integer(volatile) == Some(0) =>
            {
                let size = self.body.integer(size)?.try_into().ok().filter(|&size| size > 0)?;
                let value = match stem {
                    "memset" => {
                        let byte = self.value(source);
                        self.builder.opaque("bytes", &[byte], Effects::None, Type::Opaque)
                    }
                    _ => self.load_whole(source, size),
                };
                return Some(self.store_whole(value, target, size));
            }
            ("abs", &[a, is_exact]) => {
                ty = self.signed(ty, true);
                if self.body.integer(is_exact) != Some(1) {
                    ty = Self::overflowing(ty, true, Overflow::Wraps);
                }
                ir::Op::Unary(UnaryOp::Abs, self.value_as(a, ty))
            }
            ("fshl" | "fshr", &[a, b, count]) if a == b => {
                let op = if stem == "fshl" { BinaryOp::Rotl } else { BinaryOp::Rotr };
                ir::Op::Binary(op, self.value_as(a, ty), self.with_sign(count, false))
            }
            ("fma", &[a, b, c]) => ir::Op::Fma(self.value(a), self.value(b), self.value(c)),
            // The compiler may or may not fuse these, as the function's semantics say.
            ("fmuladd", &[a, b, c]) => {
                let product = ir::Op::Binary(BinaryOp::Mul, self.value(a), self.value(b));
                ir::Op::Binary(BinaryOp::Add, self.builder.checked(name, product, ty), self.value(c))
            }
            (_, &[a, b]) if let Some((op, signed)) = extreme(stem) => {
                ty = self.signed(ty, signed);
                ir::Op::Binary(op, self.value_as(a, ty), self.value_as(b, ty))
            }
            (_, &[a, ..]) => match unary(stem)? {
                op @ (UnaryOp::Popcount | UnaryOp::Clz | UnaryOp::Ctz) => {
                    ir::Op::Unary(op, self.with_sign(a, false))
                }
                UnaryOp::Bswap => {
                    ty = self.signed(ty, false);
                    ir::Op::Unary(UnaryOp::Bswap, self.value_as(a, ty))
                }
                op => ir::Op::Unary(op, self.value_as(a, ty)),
            },
            _ => return None,
        };
        Some(self.builder.checked(name, op, ty))
    }
}
