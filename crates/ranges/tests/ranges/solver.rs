//! The solver's operators against brute force, at 4 bits: it refutes a result just when no operands give it, and
//! otherwise names operands that do.

use primrose_ir::{BinaryOp, IntType, text};
use primrose_ranges::{Assumptions, Options, Oracles, Unit, World};

use crate::concrete;

#[test]
fn each_operator_is_exact() {
    use BinaryOp::*;
    let mut rng = fastrand::Rng::with_seed(1);
    for (ty, int) in [("i4", IntType::signed(4)), ("u4", IntType::unsigned(4))] {
        for op in [Add, Sub, Mul, Div, Rem, And, Or, Xor, Shl, Shr, Min, Max] {
            for round in 0..96 {
                let (wanted, floor, fixed) =
                    (round % 16, rng.u128(..16), (round >= 32).then(|| rng.u128(..16)));
                let number = |pattern| format!("{}:{ty}", int.decimal(pattern));
                let source = format!(
                    "func @f(%a: {ty}, %b: {ty}) -> void {{
                    entry:
                        %r = {} {ty} %a, {}
                        %same = eq bool %r, {}
                        %high = ge bool %a, {}
                        %both = and bool %same, %high
                        br %both, yes, no
                    yes:
                        ret
                    no:
                        ret
                    }}",
                    op.word(),
                    fixed.map_or("%b".to_owned(), number),
                    number(wanted),
                    number(floor),
                );
                let gives = |a, b| {
                    int.order_key(a) >= int.order_key(floor)
                        && concrete::binary(op, int, int, a, fixed.unwrap_or(b)) == Ok(wanted)
                };
                let module = text::parse(&source).unwrap();
                let func = module.function_named("f").unwrap();
                let (function, options) =
                    (&module[func], Options { oracles: Oracles::EDGES, ..Options::default() });
                let unit = Unit::new(&module, options);
                let mut solver = unit.solver(func).unwrap();
                let edges = &function[function.entry()].succs[..1];
                let witness = solver.witness(edges, World::assuming(Assumptions::all()));
                assert_eq!(witness.is_some(), (0..256).any(|both| gives(both / 16, both % 16)), "{source}");
                if let Some(witness) = witness {
                    let values = witness.arguments.unwrap();
                    let value = |n: usize| values.iter().find(|(param, _)| *param == function.params[n]);
                    let [a, b] = [0, 1].map(|n| value(n).map_or(0, |&(_, pattern)| pattern.into()));
                    assert!(gives(a, b), "{source}\n{values:?}");
                }
            }
        }
    }
}
