//! What a function's IR says of a clone before there is machine code: whether it could be worth its bytes, and which
//! of its loops to steer.

mod costs;
mod credit;
mod steering;

use cranelift_entity::SecondaryMap;
use primrose_ir::graph::{Dominators, Loop, Loops};
use primrose_ir::{Func, Function, Module, Signature, Value};

pub use self::credit::Account;

pub struct Prospect<'a> {
    module: &'a Module,
    func: Func,
    function: &'a Function,
    loops: Loops,
    bodies: SecondaryMap<Loop, Body>,
    /// The instructions that are in no loop.
    outside: Vec<Value>,
}

/// A loop's own blocks, without those of its inner loops.
#[derive(Clone, Default)]
struct Body {
    /// Each comes after its operands, phis aside.
    instructions: Vec<Value>,
    exits: usize,
    has_inner: bool,
}

impl<'a> Prospect<'a> {
    pub fn new(module: &'a Module, func: Func) -> Self {
        let function = &module[func];
        let dominators = Dominators::new(function);
        let loops = Loops::new(function, &dominators);
        let (mut bodies, mut outside) = (SecondaryMap::<Loop, Body>::new(), Vec::new());
        for &block in dominators.preorder() {
            let Some(own) = loops.innermost(block) else {
                outside.extend(&function[block].insts);
                continue;
            };
            bodies[own].instructions.extend(&function[block].insts);
            bodies[own].exits +=
                function.successors(block).filter(|&next| !loops.contains(own, next)).count();
        }
        loops
            .loops
            .values()
            .filter_map(|inner| inner.parent)
            .for_each(|outer| bodies[outer].has_inner = true);
        Self { module, func, function, loops, bodies, outside }
    }

    pub fn has_loop(&self) -> bool {
        !self.loops.loops.is_empty()
    }

    pub fn signature(&self) -> Signature {
        Signature::of(self.module, self.function)
    }

    /// Each loop with its own instructions.
    fn each_loop(&self) -> impl Iterator<Item = (Loop, &[Value])> {
        self.loops.loops.keys().map(|own| (own, &self.bodies[own].instructions[..]))
    }

    /// The same, and last the instructions that are in no loop.
    fn parts(&self) -> impl Iterator<Item = (Option<Loop>, &[Value])> {
        self.each_loop().map(|(own, body)| (Some(own), body)).chain([(None, &self.outside[..])])
    }

    fn innermost_loops(&self) -> impl Iterator<Item = (Loop, &[Value])> {
        self.each_loop().filter(|&(own, _)| !self.bodies[own].has_inner)
    }
}
