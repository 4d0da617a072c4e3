//! Prints the ranges of a function's values and judges its paths, with no compiler involved.
//!
//! `cargo run -p primrose-ranges --example ask [FILE.ir]`

use std::error::Error;

use primrose_ir::{Block, Function};
use primrose_ranges::{Assumptions, Options, Paths, Unit};

const SAMPLE: &str = r#"
func @twice(%options: ptr "options") -> i32 {
entry:
    %a = load i32 [%options, 0, 32]
    %first = ne bool %a, 0:i32
    br %first, one, again
one:
    jump again
again:
    %n = phi i32 [entry: 0:i32, one: 1:i32] "n"
    %b = load i32 [%options, 0, 32]
    %second = ne bool %b, 0:i32
    br %second, two, done
two:
    %more = add i32 %n, 2:i32 "n"
    jump done
done:
    %result = phi i32 [again: %n, two: %more] "n"
    ret %result
}"#;

fn proviso(assumes: Assumptions) -> String {
    assumes.phrases().map(|phrase| format!(", assuming {phrase}")).collect()
}

/// Tries each way on from the last block that does not repeat one.
fn walk(function: &Function, paths: &mut Paths, blocks: &mut Vec<Block>) {
    let end = blocks[blocks.len() - 1];
    if function[end].succs.is_empty() {
        println!("  {blocks:?} may be taken");
    }
    for &edge in &function[end].succs {
        if !blocks.contains(&function[edge].to) {
            blocks.push(function[edge].to);
            match paths.push(edge) {
                Some(why) => {
                    println!("  {blocks:?} is ruled out by edges {:?}{}", why.steps, proviso(why.assumes))
                }
                None => walk(function, paths, blocks),
            }
            paths.pop();
            blocks.pop();
        }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let text = std::env::args_os().nth(1).map_or(Ok(SAMPLE.into()), std::fs::read_to_string)?;
    let module = primrose_ir::text::parse(&text)?;
    primrose_ir::verify(&module)?;
    let unit = Unit::new(&module, Options::default());
    for (func, function) in &module.functions {
        println!("{}", module[function.symbol].name);
        let mut query = unit.query(func);
        for (value, data) in function.values.iter().filter(|(_, data)| data.block.is_some()) {
            let (range, name) = (query.of(value), data.name.map_or("", |name| &function[name]));
            if !range.is_full() {
                println!("  {value} {name} is in {range}{}", proviso(range.assumes()));
            }
        }
        walk(function, &mut unit.paths(func), &mut vec![function.entry()]);
    }
    Ok(())
}
