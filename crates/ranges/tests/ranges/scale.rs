//! Huge functions and long chains of calls: the work is counted, and the stack is small.

use std::fmt::Write;

use primrose_ir::{Func, Module, Op, Value};
use primrose_ranges::{Options, Unit};

const STACK: usize = 512 << 10;

fn on_a_small_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(STACK).spawn(test).unwrap().join().unwrap();
}

/// A function of `count` parts. Each ends by jumping to the next, and `{i}` and `{j}` are its number and the next.
fn repeated(part: &str, count: usize) -> (Module, Func) {
    let mut text = "func @f(%p: ptr, %x: i32, %v0: u32) -> u32 {\nentry:\njump b0\n".to_owned();
    for index in 0..count {
        text += &part.replace("{i}", &index.to_string()).replace("{j}", &(index + 1).to_string());
    }
    write!(text, "b{count}:\n%last = and u32 %v0, 7:u32\nret %v{count}\n}}").unwrap();
    let module = primrose_ir::text::parse(&text).unwrap();
    let func = module.function_named("f").unwrap();
    (module, func)
}

/// Each part has four statements, and its result depends on all the parts before it.
const PARTS: [&str; 4] = [
    "b{i}:\n%a{i} = and u32 %v{i}, 255:u32\n%b{i} = add u32 %a{i}, 1:u32\n%v{j} = shr u32 %b{i}, 1:u32\njump b{j}\n",
    "b{i}:\n%c{i} = lt bool %x, {i}:i32\nbr %c{i}, t{i}, m{i}\nt{i}:\njump m{i}\nm{i}:\n\
     %v{j} = phi u32 [b{i}: %v{i}, t{i}: 1:u32]\njump b{j}\n",
    "b{i}:\n%l{i} = load ptr [%p, 0, 64]\nstore [%p, 64, 32], %v{i}\n%v{j} = load u32 [%p, 64, 32]\njump b{j}\n",
    "b{i}:\njump h{i}\nh{i}:\n%n{i} = phi u32 [b{i}: %v{i}, h{i}: %v{j}]\n%v{j} = add u32 %n{i}, 1:u32\n\
     %c{i} = lt bool %v{j}, 9:u32\nbr %c{i}, h{i}, b{j}\n",
];

fn work_for_everything(module: &Module, func: Func) -> u64 {
    let unit = Unit::new(module, Options::default());
    let mut query = unit.query(func);
    // The last value first, which makes the longest chain of questions.
    module[func].values.keys().rev().for_each(|value| _ = query.of(value));
    module[func].edges.keys().for_each(|edge| _ = query.can_take(edge));
    query.work()
}

#[test]
fn work_is_linear_and_one_question_is_cheap() {
    on_a_small_stack(|| {
        for part in PARTS {
            let ((small, _), (large, func)) = (repeated(part, 2_500), repeated(part, 25_000));
            let (little, much) = (work_for_everything(&small, func), work_for_everything(&large, func));
            assert!(little >= 2_500 && much <= little * 21 / 2, "{little} and {much} for {part}");

            let unit = Unit::new(&large, Options::default());
            let mut query = unit.query(func);
            assert_eq!(query.work(), 0);
            let last: Value = *large[func].blocks.values().last().unwrap().insts.last().unwrap();
            assert_eq!(query.of(last).to_string(), "[0,7]");
            assert!(query.work() <= 8, "{} for {part}", query.work());
        }
    });
}

#[test]
fn a_spent_budget_only_weakens() {
    let (module, func) = repeated(PARTS[0], 1000);
    let returns = |budget| Unit::new(&module, Options { budget, ..Options::default() }).query(func).returns();
    assert_eq!(returns(u64::MAX).to_string(), "[0,1]");
    assert!(returns(100).is_full());
}

#[test]
fn a_long_path_and_a_long_chain_of_calls() {
    on_a_small_stack(|| {
        let (module, func) = repeated(PARTS[1], 10_000);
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
