//! Huge functions, in the shapes that make a range engine quadratic. The scaling benchmark uses them too.

use primrose_ir::{Func, Function, Module, Value};
use primrose_ranges::{Options, Unit};

pub struct Shape {
    pub name: &'static str,
    /// It is repeated, with `{i}` for its number and `{j}` for the next. It makes `%v{j}`, and goes on to `b{j}`.
    part: &'static str,
    /// Whether the last part may go back to the first.
    loops: bool,
}

const DIAMOND: &str = "b{i}:\n%c{i} = lt bool %x, {i}:i32\nbr %c{i}, t{i}, m{i}\nt{i}:\njump m{i}\n\
    m{i}:\n%v{j} = phi u32 [b{i}: %v{i}, t{i}: 1:u32]\njump b{j}\n";
const LOOP: &str = "b{i}:\njump h{i}\nh{i}:\n%n{i} = phi u32 [b{i}: %v{i}, h{i}: %v{j}]\n\
    %v{j} = add u32 %n{i}, 1:u32\n%c{i} = lt bool %v{j}, 9:u32\nbr %c{i}, h{i}, b{j}\n";

pub const SHAPES: [Shape; 8] = [
    Shape {
        name: "one chain of arithmetic",
        part: "b{i}:\n%a{i} = and u32 %v{i}, 255:u32\n%b{i} = add u32 %a{i}, 1:u32\n\
            %v{j} = shr u32 %b{i}, 1:u32\njump b{j}\n",
        loops: false,
    },
    Shape { name: "diamonds that test one value", part: DIAMOND, loops: false },
    Shape { name: "diamonds in one loop", part: DIAMOND, loops: true },
    Shape {
        name: "nested tests of one value",
        part: "b{i}:\n%c{i} = eq bool %x, {i}:i32\nbr %c{i}, t{i}, m{i}\nt{i}:\n%r{i} = convert u32 %x\nret %r{i}\n\
            m{i}:\n%v{j} = copy u32 %v{i}\njump b{j}\n",
        loops: false,
    },
    Shape {
        name: "one value compared with many",
        part: "b{i}:\n%l{i} = load i32 [%p, 0, 32 volatile]\n%c{i} = lt bool %x, %l{i}\n%v{j} = copy u32 %v{i}\n\
            br %c{i}, b{j}, t{i}\nt{i}:\nret %v{j}\n",
        loops: false,
    },
    Shape {
        name: "loads and stores through one pointer",
        part: "b{i}:\n%l{i} = load ptr [%p, 0, 64]\nstore [%p, 64, 32], %v{i}\n%v{j} = load u32 [%p, 64, 32]\njump b{j}\n",
        loops: false,
    },
    Shape { name: "loops in a row", part: LOOP, loops: false },
    Shape { name: "loops in one loop", part: LOOP, loops: true },
];

impl Shape {
    /// A function of about so many statements, terminators included.
    pub fn module(&self, statements: usize) -> (Module, Func) {
        let count = statements / self.part.lines().filter(|line| !line.ends_with(':')).count();
        let mut text =
            "func @f(%p: ptr, %x: i32, %seed: u32, %again: bool) -> u32 {\nentry:\njump top\ntop:\n"
                .to_owned();
        let carried = if self.loops { format!(", b{count}: %v{count}") } else { String::new() };
        text += &format!("%v0 = phi u32 [entry: 300:u32{carried}]\njump b0\n");
        for index in 0..count {
            text += &self.part.replace("{i}", &index.to_string()).replace("{j}", &(index + 1).to_string());
        }
        text += &format!("b{count}:\n{}\n", if self.loops { "br %again, top, last" } else { "jump last" });
        text += &format!("last:\n%lone = and u32 %seed, 7:u32\nret %v{count}\n}}");
        let module = primrose_ir::text::parse(&text).expect("the shapes are well formed");
        (module, Func::from_u32(0))
    }
}

/// A value at the end of a shape that depends on nothing but a parameter.
pub fn lone_value(function: &Function) -> Value {
    function.blocks.values().next_back().expect("a function has a block").insts[0]
}

/// Asks about every value and edge, the last first, which makes the longest chains. Gives the work that it took.
pub fn ask_everything(module: &Module, func: Func) -> u64 {
    let unit = Unit::new(module, Options::default());
    let mut query = unit.query(func);
    module[func].values.keys().rev().for_each(|value| _ = query.of(value));
    module[func].edges.keys().for_each(|edge| _ = query.can_take(edge));
    query.work()
}
