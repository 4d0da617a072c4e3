//! Every integer operator, forwards and backwards: on all intervals at 4 bits, on arbitrary sets at 4 bits, and on
//! sets of edge values at widths up to 128.

use fastrand::Rng;
use primrose_ir::{BinaryOp, Cmp, IntType, Overflow, Semantics, Type, UnaryOp};
use primrose_ranges::{Assumptions, Int, IntRange, KnownBits, Operation, Operator, Range, Rules};

use crate::concrete::{self, Outcome};

/// A range, and members of it: at 4 bits, all of them.
#[derive(Clone)]
struct Sample {
    range: Range,
    members: Vec<u128>,
}

struct Case {
    operation: Operation,
    operands: Vec<IntType>,
}

fn types(bits: u8) -> [IntType; 3] {
    [
        IntType::unsigned(bits),
        IntType::signed(bits),
        IntType { overflow: Overflow::Wraps, ..IntType::signed(bits) },
    ]
}

fn cases(bits: u8, other_widths: &[u8]) -> Vec<Case> {
    use {BinaryOp::*, UnaryOp::*};
    let mut all = Vec::new();
    for ty in types(bits) {
        let mut add = |operator, result, operands: &[IntType]| {
            let operation = Operation { operator, ty: result, from: Type::Int(operands[0]) };
            all.push(Case { operation, operands: operands.to_vec() });
        };
        for op in [Copy, Neg, Not, Abs, Bswap] {
            add(Operator::Unary(op), Type::Int(ty), &[ty]);
        }
        for to in other_widths
            .iter()
            .chain([&bits])
            .flat_map(|&bits| [IntType::signed(bits), IntType::unsigned(bits)])
        {
            for op in [Convert, Popcount, Clz, Ctz] {
                add(Operator::Unary(op), Type::Int(to), &[ty]);
            }
        }
        for op in [Add, Sub, Mul, Div] {
            add(Operator::Binary(op), Type::Int(ty), &[ty, ty]);
        }
        // Only those four differ by what overflow does.
        if ty.signed && ty.overflow == Overflow::Wraps {
            continue;
        }
        for op in [Rem, And, Or, Xor, Min, Max, Shl, Shr, Rotl, Rotr] {
            add(Operator::Binary(op), Type::Int(ty), &[ty, ty]);
        }
        for cmp in [Cmp::Eq, Cmp::Ne, Cmp::Lt, Cmp::Le, Cmp::Gt, Cmp::Ge] {
            add(Operator::Compare(cmp), Type::Bool, &[ty, ty]);
        }
        if !ty.signed {
            add(Operator::Binary(PtrAdd), Type::Ptr(bits), &[ty, ty]);
            add(Operator::Binary(PtrDiff), Type::Int(IntType::signed(bits)), &[ty, ty]);
        }
    }
    all
}

impl Case {
    fn result_type(&self) -> IntType {
        self.operation.ty.as_int().unwrap()
    }

    fn evaluate(&self, a: u128, b: u128) -> Outcome {
        let from = self.operands[0];
        match self.operation.operator {
            Operator::Unary(op) => concrete::unary(op, self.result_type(), from, a),
            Operator::Binary(op) => concrete::binary(op, self.result_type(), self.operands[1], a, b),
            Operator::Compare(cmp) => {
                Ok((cmp.outcomes() & concrete::order(from.order_key(a), from.order_key(b)) != 0).into())
            }
            _ => unreachable!(),
        }
    }

    /// Checks the fold of these operands, and their solution for each of `results`.
    fn check(&self, operands: &[&Sample], results: &[Sample], evaluate: &impl Fn(u128, u128) -> Outcome) {
        let rules = Rules {
            semantics: Semantics::default(),
            allowed: Assumptions::all(),
            float_mode_may_change: false,
        };
        let ranges: Vec<_> = operands.iter().map(|operand| &operand.range).collect();
        let seconds = operands.get(1).map_or(&[0][..], |second| &second.members);
        let pairs = operands[0].members.iter().flat_map(|&a| seconds.iter().map(move |&b| [a, b]));
        let runs: Vec<_> = pairs.map(|pair| (pair, evaluate(pair[0], pair[1]))).collect();
        let context = || {
            format!(
                "{:?} of {}",
                self.operation,
                ranges.iter().map(|of| format!("{of:?}, ")).collect::<String>()
            )
        };
        let excused =
            |range: &Range, outcome: Outcome| outcome.is_err_and(|broken| range.assumes().intersects(broken));
        let folded = rules.fold(self.operation, &ranges);
        for &(pair, outcome) in runs.iter().filter(|(_, outcome)| !excused(&folded, *outcome)) {
            let holds = outcome.map_or(folded.is_full(), |result| folded.as_int().unwrap().contains(result));
            assert!(holds, "{}: {pair:?} gives {outcome:?}, outside {folded:?}", context());
        }
        for wanted in results {
            let wanted_set = wanted.range.as_int().unwrap();
            let gives = |outcome: &Outcome| {
                outcome.map_or(!wanted_set.is_empty(), |result| wanted_set.contains(result))
            };
            let matching: Vec<_> = runs.iter().filter(|(_, outcome)| gives(outcome)).collect();
            for which in (0..operands.len()).filter(|_| !matching.is_empty()) {
                let solved = rules.solve(self.operation, &wanted.range, &ranges, which);
                for &&(pair, outcome) in matching.iter().filter(|(_, outcome)| !excused(&solved, *outcome)) {
                    let holds = solved.as_int().unwrap().contains(pair[which]);
                    assert!(
                        holds,
                        "{}: {pair:?} gives {outcome:?} in {wanted_set}, but operand {which} is {solved:?}",
                        context()
                    );
                }
            }
        }
    }
}

fn with_all_members(range: IntRange) -> Sample {
    Sample {
        members: (0..=range.ty().mask()).filter(|&pattern| range.contains(pattern)).collect(),
        range: range.into(),
    }
}

fn intervals(ty: IntType) -> Vec<Sample> {
    let number = |key| Int::decode(ty, ty.order_key(key));
    let ends = (0..=ty.mask()).flat_map(|lo| (lo..=ty.mask()).map(move |hi| (lo, hi)));
    ends.map(|(lo, hi)| with_all_members(IntRange::between(ty, number(lo), number(hi)))).collect()
}

fn of_members(ty: IntType, members: &[u128]) -> IntRange {
    IntRange::from_intervals(
        ty,
        members.iter().map(|&member| (Int::decode(ty, member), Int::decode(ty, member))),
    )
}

/// Any set of a narrow type, sometimes thinned by known bits.
fn any_set(rng: &mut Rng, ty: IntType) -> Sample {
    let density = rng.u8(1..=8);
    let members: Vec<_> = (0..=ty.mask()).filter(|_| rng.u8(0..8) < density).collect();
    let (known, ones) = (rng.u128(..) & rng.u128(..) & rng.u128(..), rng.u128(..));
    let bits = KnownBits { zeros: known & !ones, ones: known & ones };
    let sample = with_all_members(of_members(ty, &members).with_bits(bits));
    let expected: Vec<_> =
        members.into_iter().filter(|member| (member ^ ones) & known & ty.mask() == 0).collect();
    assert_eq!(sample.members, expected);
    sample
}

fn edge_value(rng: &mut Rng, ty: IntType) -> u128 {
    let near =
        [0, ty.min(), 1 << rng.u8(..ty.bits), rng.u128(..), rng.u128(..u128::from(ty.bits))][rng.usize(..5)];
    near.wrapping_add(rng.u128(..5)).wrapping_sub(2) & ty.mask()
}

/// A set that holds `members`: just those, or their hull, with or without the bits that they share.
fn around(rng: &mut Rng, ty: IntType, members: Vec<u128>) -> Sample {
    let exact = of_members(ty, &members);
    let hull = IntRange::from_intervals(ty, exact.bounds());
    let range = [hull.clone(), hull.with_bits(exact.known_bits()), exact][rng.usize(..3)].clone();
    assert!(members.iter().all(|&member| range.contains(member)));
    Sample { range: range.into(), members }
}

fn tabulated(case: &Case) -> impl Fn(u128, u128) -> Outcome {
    let table: Vec<_> = (0..256).map(|pair| case.evaluate(pair >> 4, pair & 15)).collect();
    move |a, b| table[(a << 4 | b) as usize]
}

#[test]
fn every_interval_at_four_bits() {
    for case in cases(4, &[1, 2, 3, 5]) {
        let (evaluate, operands, results) =
            (tabulated(&case), intervals(case.operands[0]), intervals(case.result_type()));
        if case.operands.len() == 1 {
            operands.iter().for_each(|a| case.check(&[a], &results, &evaluate));
            continue;
        }
        let single: Vec<_> = results.iter().filter(|result| result.members.len() == 1).cloned().collect();
        for (a, b) in operands.iter().flat_map(|a| operands.iter().map(move |b| (a, b))) {
            let one_is_unknown = a.range.is_full() || b.range.is_full();
            case.check(&[a, b], if one_is_unknown { &results } else { &single }, &evaluate);
        }
    }
}

#[test]
fn arbitrary_sets_at_four_bits() {
    let mut rng = Rng::with_seed(1);
    for case in cases(4, &[1, 2, 3, 5]) {
        let evaluate = tabulated(&case);
        for _ in 0..1500 {
            let operands: Vec<_> = case.operands.iter().map(|&ty| any_set(&mut rng, ty)).collect();
            case.check(
                &operands.iter().collect::<Vec<_>>(),
                &[any_set(&mut rng, case.result_type())],
                &evaluate,
            );
        }
    }
}

#[test]
fn edge_values_at_every_kind_of_width() {
    let mut rng = Rng::with_seed(2);
    for case in [1, 8, 32, 64, 127, 128].into_iter().flat_map(|bits| cases(bits, &[8, 64, 128])) {
        for _ in 0..150 {
            let mut sample = |&ty| {
                let members = (0..rng.usize(1..4)).map(|_| edge_value(&mut rng, ty)).collect();
                around(&mut rng, ty, members)
            };
            let operands: Vec<_> = case.operands.iter().map(&mut sample).collect();
            let (a, b) = (operands[0].members[0], operands.last().unwrap().members[0]);
            let mut results = vec![case.evaluate(a, b).unwrap_or(0)];
            results.extend(rng.bool().then(|| edge_value(&mut rng, case.result_type())));
            let result = around(&mut rng, case.result_type(), results);
            case.check(&operands.iter().collect::<Vec<_>>(), &[result], &|a, b| case.evaluate(a, b));
        }
    }
}

/// Sound answers could all be "unknown". Constants, at least, must fold to constants.
#[test]
fn constants_fold_exactly() {
    let rules = Rules {
        semantics: Semantics::default(),
        allowed: Assumptions::empty(),
        float_mode_may_change: false,
    };
    for case in cases(4, &[2, 5]) {
        let may_be_unknown = |count| match case.operation.operator {
            Operator::Binary(BinaryOp::Rotl | BinaryOp::Rotr) => count >= 4,
            Operator::Binary(BinaryOp::PtrAdd) => count >= 8,
            operator => operator == Operator::Binary(BinaryOp::PtrDiff),
        };
        for (a, b) in (0..256).map(|pair| (pair >> 4, pair & 15)).filter(|&(_, b)| !may_be_unknown(b)) {
            let Ok(result) = case.evaluate(a, b) else { continue };
            let operands = [a, b].map(|pattern| Range::from(IntRange::constant(case.operands[0], pattern)));
            let folded = rules.fold(case.operation, &operands.each_ref()[..case.operands.len()]);
            let expected = IntRange::constant(case.result_type(), result).into();
            assert_eq!(folded, expected, "{:?} of {a} and {b}", case.operation);
        }
    }
}

#[test]
fn select_at_four_bits() {
    let (ty, truths) = (IntType::signed(4), intervals(IntType::unsigned(1)));
    let rules = Rules {
        semantics: Semantics::default(),
        allowed: Assumptions::empty(),
        float_mode_may_change: false,
    };
    let operation = Operation { operator: Operator::Select, ty: Type::Int(ty), from: Type::Bool };
    let (arms, mut rng) = (intervals(ty), Rng::with_seed(3));
    for (test, a, b) in truths.iter().flat_map(|test| {
        arms.iter().flat_map(|a| arms.iter().map(move |b| (a, b))).map(move |(a, b)| (test, a, b))
    }) {
        let (ranges, wanted) = ([&test.range, &a.range, &b.range], &arms[rng.usize(..arms.len())]);
        let folded = rules.fold(operation, &ranges);
        let solved = [0, 1, 2].map(|which| rules.solve(operation, &wanted.range, &ranges, which));
        for &choice in &test.members {
            let (taken, idle) = if choice == 1 { ((1, a), (2, b)) } else { ((2, b), (1, a)) };
            for &result in &taken.1.members {
                assert!(folded.as_int().unwrap().contains(result));
                if wanted.members.contains(&result) {
                    let holds = |which: usize, pattern| solved[which].as_int().unwrap().contains(pattern);
                    assert!(holds(0, choice) && holds(taken.0, result));
                    assert!(idle.1.members.iter().all(|&other| holds(idle.0, other)));
                }
            }
        }
    }
}

#[test]
fn set_operations_agree_with_their_members() {
    let mut rng = Rng::with_seed(4);
    for ty in types(5).into_iter().cycle().take(20_000) {
        let (a, b) = (any_set(&mut rng, ty), any_set(&mut rng, ty));
        let (x, y) = (a.range.as_int().unwrap(), b.range.as_int().unwrap());
        let both: Vec<_> = a.members.iter().copied().filter(|member| b.members.contains(member)).collect();
        assert_eq!(with_all_members(x.intersection(y)).members, both);
        assert_eq!((x.meets(y), x.is_subset(y)), (!both.is_empty(), both == a.members));
        let either = x.union(y);
        assert!(x.is_subset(&either) && y.is_subset(&either));
        let ends = |(lo, hi): (Int, Int)| x.contains(lo.pattern()) && x.contains(hi.pattern());
        assert!(x.intervals().all(ends) && x.is_empty() == a.members.is_empty());
    }
}
