//! Checks what the analyses rely on: indices in range, edges that match terminators, types that match
//! operations, and definitions that dominate their uses. It is safe on a module read from a damaged file.

use crate::graph::Dominators;
use crate::*;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("in `{symbol}`: {message}")]
pub struct VerifyError {
    pub symbol: String,
    pub message: String,
}

type Checked = Result<(), String>;

macro_rules! require {
    ($holds:expr, $($message:tt)*) => {
        if !$holds {
            return Err(format!($($message)*));
        }
    };
}

pub fn verify(module: &Module) -> Result<(), VerifyError> {
    for (symbol, data) in &module.symbols {
        if data
            .body
            .is_some_and(|body| module.functions.get(body).is_none_or(|function| function.symbol != symbol))
        {
            return Err(VerifyError {
                symbol: data.name.clone(),
                message: "its body is another symbol's".into(),
            });
        }
    }
    module.functions.values().try_for_each(|function| verify_function(module, function))
}

pub fn verify_function(module: &Module, function: &Function) -> Result<(), VerifyError> {
    let check = || {
        indices(module, function)?;
        let position = layout(function)?;
        function.blocks.keys().try_for_each(|block| terminator(function, block))?;
        for (value, data) in &function.values {
            require!(
                well_typed(function, &data.op, data.ty),
                "{value} has the wrong types: {} = {:?}",
                data.ty,
                data.op
            );
        }
        dominance(function, &position)
    };
    check().map_err(|message| VerifyError {
        symbol: module
            .symbols
            .get(function.symbol)
            .map_or(function.symbol.to_string(), |data| data.name.clone()),
        message,
    })
}

fn indices(module: &Module, function: &Function) -> Checked {
    require!(module.symbols.is_valid(function.symbol), "it has no symbol");
    require!(!function.blocks.is_empty(), "it has no entry block");
    let name = |name: Option<Name>| name.is_none_or(|name| function.names.is_valid(name));
    let loc = |loc: Option<Loc>| name(loc.map(|loc| loc.file));
    let values = |values: &[Value]| values.iter().all(|&value| function.values.is_valid(value));
    let ty = |ty: Type| ty.lane().as_int().is_none_or(|int| (1..=128).contains(&int.bits));
    require!(
        loc(function.loc)
            && values(&function.params)
            && ty(function.returns)
            && function.locals.values().all(|local| name(local.name)),
        "its header refers to something that does not exist"
    );
    for (value, data) in &function.values {
        let inner = match data.op {
            Op::Asm { template: text, .. } | Op::Opaque { name: text, .. } => name(Some(text)),
            _ => data.op.place().is_none_or(
                |place| !matches!(place.base, Base::Local(local) if !function.locals.is_valid(local)),
            ),
        };
        let symbol = data.op.symbol().is_none_or(|symbol| module.symbols.is_valid(symbol));
        let block = data.block.is_none_or(|block| function.blocks.is_valid(block));
        require!(
            inner
                && symbol
                && block
                && ty(data.ty)
                && name(data.name)
                && loc(data.loc)
                && values(&data.op.operands()),
            "{value} refers to something that does not exist"
        );
    }
    let (mut listed_out, mut listed_in) = (EntitySet::new(), EntitySet::new());
    for (block, data) in &function.blocks {
        require!(
            values(&data.insts) && values(data.terminator.operand().as_slice()) && loc(data.terminator_loc),
            "{block} refers to something that does not exist"
        );
        let edge = |edge| function.edges.get(edge);
        require!(
            data.succs
                .iter()
                .all(|&succ| edge(succ).is_some_and(|data| data.from == block) && listed_out.insert(succ))
                && data
                    .preds
                    .iter()
                    .all(|&pred| edge(pred).is_some_and(|data| data.to == block) && listed_in.insert(pred)),
            "{block} lists an edge that is not its own"
        );
    }
    for edge in function.edges.keys() {
        require!(
            listed_out.contains(edge) && listed_in.contains(edge),
            "{edge} is not listed at both its ends"
        );
    }
    Ok(())
}

/// Checks where each value stands, and gives each instruction's position in its block, from 1.
fn layout(function: &Function) -> Result<SecondaryMap<Value, usize>, String> {
    require!(function[function.entry()].preds.is_empty(), "an edge leads to the entry block");
    let mut position = SecondaryMap::new();
    for (block, data) in &function.blocks {
        let phis = function.phis(block).count();
        for (index, &inst) in data.insts.iter().enumerate() {
            require!(
                function[inst].block == Some(block) && position[inst] == 0,
                "{inst} is listed in the wrong place"
            );
            position[inst] = index + 1;
            match &function[inst].op {
                Op::Phi(args) => {
                    require!(index < phis, "the phi {inst} comes after another kind of instruction");
                    require!(
                        args.len() == data.preds.len(),
                        "the phi {inst} needs one argument for each incoming edge"
                    );
                }
                Op::Param(_) | Op::Const(_) | Op::Float(_) | Op::Undef => {
                    return Err(format!("{inst} belongs in no block"));
                }
                _ => {}
            }
        }
    }
    for (value, data) in &function.values {
        require!(
            position[value] > 0 || data.block.is_none() && data.op.is_invariant(),
            "{value} is in no block"
        );
        if let Op::Param(index) = data.op {
            require!(function.params.get(index as usize) == Some(&value), "{value} is not parameter {index}");
        }
    }
    for (index, &param) in (0..).zip(&function.params) {
        require!(function[param].op == Op::Param(index), "{param} is not parameter {index}");
    }
    Ok(position)
}

fn terminator(function: &Function, block: Block) -> Checked {
    let kinds =
        || function[block].succs.iter().map(|&edge| &function[edge].kind).filter(|kind| kind.is_normal());
    let count = |wanted: EdgeKind| kinds().filter(|&kind| *kind == wanted).count();
    let total = kinds().count();
    let matched = match function[block].terminator {
        Terminator::Jump => total == 1 && count(EdgeKind::Jump) == 1,
        Terminator::Branch(test) => {
            require!(
                function[test].ty == Type::Bool,
                "{block} branches on {}, not on a boolean",
                function[test].ty
            );
            total == 2 && count(EdgeKind::True) == 1 && count(EdgeKind::False) == 1
        }
        Terminator::Switch(value) => {
            let Some(int) = function[value].ty.as_int() else {
                return Err(format!("{block} switches on no integer"));
            };
            let cases = kinds().filter(|kind| matches!(kind, EdgeKind::Case(_))).count();
            let mut spans: Vec<_> = kinds()
                .flat_map(EdgeKind::cases)
                .map(|&(low, high)| (int.order_key(low), int.order_key(high)))
                .collect();
            spans.sort_unstable();
            require!(
                spans.iter().all(|&(low, high)| low <= high && high <= int.mask())
                    && spans.is_sorted_by(|a, b| a.1 < b.0),
                "the cases of {block} are empty or overlap"
            );
            count(EdgeKind::Default) <= 1 && cases + count(EdgeKind::Default) == total
        }
        Terminator::Return(value) => {
            require!(
                value.is_none_or(|value| alike(function[value].ty, function.returns)),
                "{block} returns the wrong type"
            );
            total == 0
        }
        Terminator::Unreachable => total == 0,
        Terminator::Opaque => total == count(EdgeKind::Jump),
    };
    require!(matched, "the edges of {block} do not match its terminator");
    Ok(())
}

/// Whether two types hold the same values. They may differ in how they overflow.
pub fn alike(a: Type, b: Type) -> bool {
    match (a, b) {
        (Type::Int(a), Type::Int(b)) => (a.bits, a.signed) == (b.bits, b.signed),
        (Type::Vector(x), Type::Vector(y)) => {
            (x.lanes, x.scalable) == (y.lanes, y.scalable) && alike(a.lane(), b.lane())
        }
        _ => a == b,
    }
}

/// Whether the types of its result and its operands suit an operation.
pub fn well_typed(function: &Function, op: &Op, result: Type) -> bool {
    use {BinaryOp::*, UnaryOp::*};
    let ty = |value: &Value| function[*value].ty;
    let same = |value: &Value| alike(ty(value), result);
    let integer = |ty: Type| ty.lane().as_int().is_some();
    let float = |ty: Type| ty.lane().is_float();
    let number = |ty: Type| integer(ty) || float(ty);
    let same_shape = |value: &Value| ty(value).is_vector() == result.is_vector();
    let width = |ty: Type| ty.as_int().map(|int| int.bits);
    let place = |place: &Place| {
        !matches!(&place.base, Base::Pointer(pointer) if !ty(pointer).is_pointer())
            && place.index.is_none_or(|index| ty(&index.value).as_int().is_some())
    };
    match op {
        Op::Const(pattern) => result.as_int().is_some_and(|int| *pattern <= int.mask()),
        Op::Float(_) => result.is_float(),
        Op::Phi(args) => args.iter().all(same),
        Op::Unary(Copy, a) => same(a),
        Op::Unary(Bitcast, _) => true,
        Op::Unary(Convert, a) => number(result) && number(ty(a)) && same_shape(a),
        Op::Unary(Neg | Abs, a) => number(result) && same(a),
        Op::Unary(Not | Bswap, a) => integer(result) && same(a),
        Op::Unary(Popcount | Clz | Ctz, a) => integer(result) && integer(ty(a)) && same_shape(a),
        Op::Unary(Sqrt | Floor | Ceil | Trunc | Round | Rint, a) => float(result) && same(a),
        Op::Binary(Add | Sub | Mul | Div | Min | Max, a, b) => number(result) && same(a) && same(b),
        Op::Binary(Rem | And | Or | Xor, a, b) => integer(result) && same(a) && same(b),
        Op::Binary(Shl | Shr | Rotl | Rotr, a, b) => {
            integer(result) && same(a) && integer(ty(b)) && (same_shape(b) || result.is_vector())
        }
        Op::Binary(PtrAdd, a, b) => result.is_pointer() && same(a) && width(ty(b)) == width(result),
        Op::Binary(PtrDiff, a, b) => ty(a).is_pointer() && ty(a) == ty(b) && width(result) == width(ty(a)),
        Op::Compare(cmp, a, b) => {
            let plain = matches!(cmp, Cmp::Eq | Cmp::Ne | Cmp::Lt | Cmp::Le | Cmp::Gt | Cmp::Ge);
            result.lane() == Type::Bool
                && same_shape(a)
                && alike(ty(a), ty(b))
                && (float(ty(a)) || plain && integer(ty(a)))
        }
        Op::Select(test, a, b) => {
            ty(test).lane() == Type::Bool && (same_shape(test) || result.is_vector()) && same(a) && same(b)
        }
        Op::Fma(a, b, c) => float(result) && same(a) && same(b) && same(c),
        Op::Address(at) => result.is_pointer() && place(at),
        Op::Load(at) => result != Type::Void && place(at),
        Op::Store(at, _) => result == Type::Void && place(at),
        Op::Fence => result == Type::Void,
        Op::Param(_) | Op::Undef | Op::Call { .. } | Op::Asm { .. } | Op::Opaque { .. } => true,
    }
}

fn dominance(function: &Function, position: &SecondaryMap<Value, usize>) -> Checked {
    let dominators = Dominators::new(function);
    let available = |value: Value, block: Block, before: usize| match function[value].block {
        _ if function[value].ty == Type::Void => false,
        Some(home) if home == block => position[value] < before,
        Some(home) => dominators.dominates(home, block) || !dominators.is_reachable(block),
        None => true,
    };
    for (block, data) in &function.blocks {
        for &inst in &data.insts {
            let op = &function[inst].op;
            for (index, operand) in op.operands().into_iter().enumerate() {
                let (at, before) = if matches!(op, Op::Phi(_)) {
                    (function[data.preds[index]].from, usize::MAX)
                } else {
                    (block, position[inst])
                };
                require!(
                    available(operand, at, before),
                    "{inst} in {block} uses {operand}, which is not defined on every way there"
                );
            }
        }
        if let Some(operand) = data.terminator.operand() {
            require!(
                available(operand, block, usize::MAX),
                "{block} ends by using {operand}, which is not defined on every way there"
            );
        }
    }
    Ok(())
}
