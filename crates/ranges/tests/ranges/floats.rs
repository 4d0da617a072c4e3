//! Every float operator, forwards and backwards, on all intervals between edge values.

use primrose_ir::{BinaryOp, Cmp, FloatType, IntType, Semantics, Type, UnaryOp};
use primrose_ranges::{Assumptions, FloatRange, Int, IntRange, Operation, Operator, Range, Rules};

use crate::concrete::{float_binary, float_unary, order, round};

const FORMATS: [FloatType; 2] = [FloatType::F32, FloatType::F64];

fn rules() -> Rules {
    Rules { semantics: Semantics::default(), allowed: Assumptions::empty(), float_mode_may_change: false }
}

fn edge_values(format: FloatType) -> Vec<f64> {
    let sizes = match format {
        FloatType::F32 => [f32::from_bits(1), f32::MIN_POSITIVE, 1f32.next_up(), f32::MAX].map(f64::from),
        _ => [f64::from_bits(1), f64::MIN_POSITIVE, 1f64.next_up(), f64::MAX],
    };
    let sizes = sizes.into_iter().chain([0.0, 1.0, 2.5, f64::INFINITY]);
    sizes.flat_map(|size| [size, -size]).chain([f64::NAN]).collect()
}

/// Each interval between two edge values, with and without NaN, and the edge values in it.
fn samples(format: FloatType) -> Vec<(Range, Vec<f64>)> {
    let edges = edge_values(format);
    let mut ranges = vec![FloatRange::constant(f64::NAN)];
    for (&lo, &hi) in
        edges.iter().flat_map(|lo| edges.iter().map(move |hi| (lo, hi))).filter(|(lo, hi)| lo <= hi)
    {
        ranges.extend([false, true].map(|nan| FloatRange::between(lo, hi).with_nan(nan)));
    }
    let members = |range: FloatRange| edges.iter().copied().filter(|&edge| range.contains(edge)).collect();
    ranges.into_iter().map(|range| (range.into(), members(range))).collect()
}

fn holds(range: &Range, value: f64) -> bool {
    match range.as_int() {
        Some(int) => int.contains(value as i128 as u128),
        None => range.as_float().unwrap().contains(value),
    }
}

/// Checks the fold of `ranges`, and if `backwards` their solution for each result.
fn check(
    rules: Rules,
    operation: Operation,
    ranges: &[&Range],
    runs: impl Iterator<Item = ([f64; 3], f64)>,
    backwards: bool,
) {
    let folded = rules.fold(operation, ranges);
    for (operands, result) in runs {
        assert!(
            holds(&folded, result),
            "{operation:?} of {operands:?} in {ranges:?} is {result}, outside {folded}"
        );
        let wanted = match operation.ty.as_int() {
            Some(ty) => IntRange::constant(ty, result as i128 as u128).into(),
            None => FloatRange::constant(result).into(),
        };
        for which in (0..ranges.len()).filter(|_| backwards) {
            let solved = rules.solve(operation, &wanted, ranges, which);
            assert!(
                holds(&solved, operands[which]),
                "{operation:?} of {operands:?} is {result}: {which} is not {solved}"
            );
        }
    }
}

#[test]
fn unary_operators_and_conversions() {
    use UnaryOp::*;
    for (format, (range, members)) in
        FORMATS.into_iter().flat_map(|of| samples(of).into_iter().map(move |s| (of, s)))
    {
        let from = Type::Float(format);
        let same = [Copy, Neg, Abs, Sqrt, Floor, Ceil, Trunc, Round, Rint].map(|op| (op, format));
        for (op, to) in same.into_iter().chain(FORMATS.map(|to| (Convert, to))) {
            let runs = members.iter().map(|&a| ([a; 3], float_unary(op, to, a)));
            check(
                rules(),
                Operation { operator: Operator::Unary(op), ty: Type::Float(to), from },
                &[&range],
                runs,
                true,
            );
        }
        for (ty, fits) in [(IntType::signed(2), -2.0..2.0), (IntType::unsigned(1), 0.0..2.0)] {
            let operation = Operation { operator: Operator::Unary(Convert), ty: Type::Int(ty), from };
            let results = |a: f64| if fits.contains(&a.trunc()) { vec![a.trunc()] } else { vec![0.0, 1.0] };
            let runs =
                members.iter().flat_map(|&a| results(a).into_iter().map(move |result| ([a; 3], result)));
            check(rules(), operation, &[&range], runs, true);
        }
    }
}

#[test]
fn conversions_from_integers() {
    let ty = IntType::signed(128);
    let edges = [i128::MIN, -(1 << 53) - 1, -257, -1, 0, 1, 256, (1 << 24) + 1, (1 << 53) + 1, i128::MAX];
    for (format, (lo, hi)) in
        FORMATS.into_iter().flat_map(|of| edges.map(|lo| edges.map(|hi| (of, (lo, hi))))).flatten()
    {
        let operation = Operation {
            operator: Operator::Unary(UnaryOp::Convert),
            ty: Type::Float(format),
            from: Type::Int(ty),
        };
        let folded = rules().fold(operation, &[&IntRange::between(ty, Int::from(lo), Int::from(hi)).into()]);
        for member in edges.into_iter().filter(|member| (lo..=hi).contains(member)) {
            assert!(holds(
                &folded,
                if format == FloatType::F32 { (member as f32).into() } else { member as f64 }
            ));
        }
    }
}

#[test]
fn binary_operators_and_comparisons() {
    use BinaryOp::*;
    for format in FORMATS {
        let (from, samples) = (Type::Float(format), samples(format));
        for ((a, xs), (b, ys)) in samples.iter().flat_map(|a| samples.iter().map(move |b| (a, b))) {
            let pairs = || xs.iter().flat_map(|&x| ys.iter().map(move |&y| (x, y)));
            // An operand is solved from the other's range alone, so its own need not vary.
            let backwards = a.is_full() || b.is_full();
            for op in [Add, Sub, Mul, Div, Min, Max] {
                let runs = pairs().map(|(x, y)| ([x, y, y], float_binary(op, format, x, y)));
                check(
                    rules(),
                    Operation { operator: Operator::Binary(op), ty: from, from },
                    &[a, b],
                    runs,
                    backwards,
                );
            }
            for &cmp in Cmp::ALL.iter().filter(|_| backwards || xs.len() + ys.len() <= 6) {
                let runs =
                    pairs().map(|(x, y)| ([x, y, y], f64::from(u8::from(cmp.outcomes() & order(x, y) != 0))));
                check(
                    rules(),
                    Operation { operator: Operator::Compare(cmp), ty: Type::Bool, from },
                    &[a, b],
                    runs,
                    true,
                );
            }
        }
    }
}

#[test]
fn fused_multiply_add() {
    for format in FORMATS {
        let (ty, edges) = (Type::Float(format), edge_values(format));
        for operands in edges
            .iter()
            .flat_map(|&a| edges.iter().map(move |&b| (a, b)))
            .flat_map(|(a, b)| edges.iter().map(move |&c| [a, b, c]))
        {
            let [a, b, c] = operands;
            let result = if format == FloatType::F32 {
                (a as f32).mul_add(b as f32, c as f32).into()
            } else {
                a.mul_add(b, c)
            };
            let ranges = operands.map(|operand| Range::from(FloatRange::constant(operand)));
            let operation = Operation { operator: Operator::Fma, ty, from: ty };
            check(
                rules(),
                operation,
                &ranges.each_ref(),
                [(operands, round(format, result))].into_iter(),
                true,
            );
        }
    }
}

#[test]
fn subnormal_operands_may_be_read_as_zero() {
    use BinaryOp::*;
    let rules = Rules { float_mode_may_change: true, ..rules() };
    for format in FORMATS {
        let (from, edges) = (Type::Float(format), edge_values(format));
        let is_subnormal =
            |x: f64| if format == FloatType::F32 { (x as f32).is_subnormal() } else { x.is_subnormal() };
        let read = |x: f64| if is_subnormal(x) { 0f64.copysign(x) } else { x };
        for (x, y) in edges.iter().flat_map(|&x| edges.iter().map(move |&y| (x, y))) {
            let ranges = [x, y].map(|operand| Range::from(FloatRange::constant(operand)));
            let run = |operator, ty, result| {
                let operation = Operation { operator, ty, from };
                let arity = if matches!(operator, Operator::Unary(_)) { 1 } else { 2 };
                check(rules, operation, &ranges.each_ref()[..arity], [([x, y, y], result)].into_iter(), true);
            };
            for op in [UnaryOp::Sqrt, UnaryOp::Floor, UnaryOp::Ceil, UnaryOp::Rint] {
                run(Operator::Unary(op), from, float_unary(op, format, read(x)));
            }
            for op in [Add, Sub, Mul, Div, Min, Max] {
                run(Operator::Binary(op), from, float_binary(op, format, read(x), read(y)));
            }
            for &cmp in Cmp::ALL.iter() {
                let holds = cmp.outcomes() & order(read(x), read(y)) != 0;
                run(Operator::Compare(cmp), Type::Bool, u8::from(holds).into());
            }
        }
    }
}
