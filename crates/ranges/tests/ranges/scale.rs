//! Huge functions and long chains of calls: the work is counted, and the stack is small.

use std::fmt::Write;

use primrose_ir::Op;
use primrose_ranges::{Options, Unit};

use crate::shapes::{SHAPES, ask_everything, lone_value};

const STACK: usize = 512 << 10;

fn on_a_small_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(STACK).spawn(test).unwrap().join().unwrap();
}

#[test]
fn work_is_linear_and_one_question_is_cheap() {
    on_a_small_stack(|| {
        for shape in SHAPES {
            let ((small, _), (large, func)) = (shape.module(10_000), shape.module(100_000));
            let (little, much) = (ask_everything(&small, func), ask_everything(&large, func));
            assert!(little >= 2_000 && much <= little * 21 / 2, "{little} and {much} for {}", shape.name);

            let unit = Unit::new(&large, Options::default());
            let mut query = unit.query(func);
            assert_eq!(query.work(), 0);
            assert_eq!(query.of(lone_value(&large[func])).to_string(), "[0,7]");
            assert!(query.work() <= 3, "{} for {}", query.work(), shape.name);
        }
    });
}

#[test]
fn a_spent_budget_only_weakens() {
    let (module, func) = SHAPES[0].module(4000);
    let returns = |budget| Unit::new(&module, Options { budget, ..Options::default() }).query(func).returns();
    assert_eq!(returns(u64::MAX).to_string(), "[1,1]");
    assert!(returns(100).is_full());
}

#[test]
fn a_long_path_and_a_long_chain_of_calls() {
    on_a_small_stack(|| {
        let (module, func) = SHAPES[1].module(50_000);
        let (unit, function) = (Unit::new(&module, Options::default()), &module[func]);
        let (mut paths, mut block) = (unit.paths(func), function.entry());
        while let Some(&edge) = function[block].succs.first() {
            assert_eq!(paths.push(edge), None);
            block = function[edge].to;
        }

        let mut text = "global @g\nfunc @f0() -> i32 {\nentry:\nret 0:i32\n}\n".to_owned();
        for depth in 1..=20_000 {
            let call = format!("%r = call i32 @f{}()", depth - 1);
            writeln!(text, "func @f{depth}() -> i32 {{\nentry:\n%a = load i32 [@g, 0, 32]\n{call}").unwrap();
            text += "%b = load i32 [@g, 0, 32]\n%s = add i32 %r, 1:i32\nret %s\n}\n";
        }
        let module = primrose_ir::text::parse(&text).unwrap();
        let (unit, top) = (Unit::new(&module, Options::default()), module.function_named("f20000").unwrap());
        assert_eq!(unit.query(top).returns().to_string(), "[20000,20000]");
        let loads: Vec<_> =
            module[top].values.iter().filter(|(_, data)| matches!(data.op, Op::Load(_))).collect();
        assert_eq!(unit.query(top).source(loads[1].0).map(|(source, _)| source), Some(loads[0].0));
    });
}
