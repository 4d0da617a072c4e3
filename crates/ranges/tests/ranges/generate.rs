//! Random modules: narrow integers, so that edge cases are common; few variables and places, so that they are
//! tested again; counted loops, irreducible tangles, exceptions, calls and every kind of memory.

use fastrand::Rng;
use primrose_ir::*;

const I5: Type = Type::Int(IntType::signed(5));
const U4: Type = Type::Int(IntType::unsigned(4));
const I8: Type = Type::Int(IntType::signed(8));
const U8: Type = Type::Int(IntType::unsigned(8));
const F32: Type = Type::Float(FloatType::F32);
const INTS: [Type; 5] = [I5, I5, U4, I8, U8];
pub const PARAMS: [Type; 6] = [I5, I5, U8, Type::PTR, Type::PTR, F32];
const VARIABLES: [Type; 12] = [I5, I5, U8, Type::PTR, Type::PTR, F32, I5, U4, U4, I8, F32, Type::Bool];

pub fn module(seed: u64) -> Module {
    let mut rng = Rng::with_seed(seed);
    let mut module = Module::default();
    let table = Table { bytes: (0..8).map(|_| rng.u8(..12)).collect(), unknown: Vec::new() };
    let variables = [("open", true, None), ("private", false, None), ("table", true, Some(table))];
    let globals = variables.map(|(name, escaped, table)| {
        let global = Global { size: Some(8), escaped, aliased: false, table };
        module.declare(SymbolData::new(name, SymbolKind::Variable(global)))
    });
    let declared = [
        ("unknown", Facts::default()),
        ("pure", Facts { effects: Effects::Reads, nonnull_args: vec![3], ..Facts::default() }),
        ("f0", Facts::default()),
        ("f1", Facts::default()),
        ("f2", Facts::default()),
    ];
    let callees =
        declared.map(|(name, facts)| module.declare(SymbolData::new(name, SymbolKind::Function(facts))));
    for (index, &symbol) in callees.iter().enumerate().skip(2) {
        let builder = Builder::new(Function::new(symbol, I5));
        let reach = if rng.u8(..8) == 0 { callees.len() } else { index };
        let (variables, tests, places, blocks) = Default::default();
        let mut writer = Writer {
            rng: rng.fork(),
            builder,
            globals,
            callees: &callees[..reach],
            variables,
            tests,
            places,
            blocks,
        };
        writer.function(if index == 2 { 2 } else { 5 });
        module.define(writer.builder.finish());
    }
    module
}

struct Writer<'c> {
    rng: Rng,
    builder: Builder,
    globals: [Symbol; 3],
    callees: &'c [Symbol],
    variables: Vec<(Type, Variable)>,
    /// The seeds of the tests and the places so far, to write them again.
    tests: Vec<u64>,
    places: Vec<u64>,
    /// The blocks that a stray jump may lead to.
    blocks: Vec<Block>,
}

impl Writer<'_> {
    fn function(&mut self, length: usize) {
        for escaped in [false, true] {
            self.builder.function.locals.push(LocalData { name: None, size: Some(8), escaped });
        }
        for (index, ty) in VARIABLES.into_iter().enumerate() {
            let variable = self.builder.variable(ty, None);
            self.variables.push((ty, variable));
            if index < PARAMS.len() {
                let param = self.builder.function.add_param(ty);
                self.builder.assign(variable, param);
            } else if self.rng.u8(..12) != 0 {
                let first = self.constant(ty);
                self.builder.assign(variable, first);
            }
        }
        (0..length).for_each(|_| self.statement(2));
        self.finish();
    }

    fn pick<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.rng.usize(..all.len())]
    }

    fn variable(&mut self, ty: Type) -> Variable {
        let all: Vec<_> =
            self.variables.iter().filter(|(of, _)| *of == ty).map(|&(_, variable)| variable).collect();
        self.pick(&all)
    }

    fn constant(&mut self, ty: Type) -> Value {
        if ty.is_float() {
            let number = self.pick(&[0.0, 1.0, -2.5, 7.0]);
            return self.builder.function.add_invariant(Op::Float(number), ty);
        }
        let pattern = if self.rng.u8(..4) == 0 { self.rng.u128(..) } else { self.rng.u128(..4) };
        self.builder.constant(ty, if ty.is_pointer() { 0 } else { pattern })
    }

    /// Writes something new, or again one of the things that `seeds` holds.
    fn again<T>(&mut self, seeds: fn(&mut Self) -> &mut Vec<u64>, write: impl FnOnce(&mut Self) -> T) -> T {
        let (fresh, choice) = (self.rng.u64(..), self.rng.usize(..4));
        let seeds = seeds(self);
        if choice >= seeds.len().min(3) {
            seeds.insert(0, fresh);
        }
        let inner = Rng::with_seed(seeds[if seeds[0] == fresh { 0 } else { choice }]);
        let outer = std::mem::replace(&mut self.rng, inner);
        let written = write(self);
        self.rng = outer;
        written
    }

    fn place(&mut self, ty: Type, escaping: bool) -> Place {
        let base = match self.rng.usize(..8) {
            0 | 1 => Base::Local(Local::new(usize::from(escaping || self.rng.bool()))),
            2 | 3 => {
                let globals = self.globals;
                Base::Global(if escaping {
                    self.pick(&[globals[0], globals[2]])
                } else {
                    self.pick(&globals)
                })
            }
            _ => Base::Pointer(self.expression(Type::PTR, 1)),
        };
        let mut place = if ty.is_pointer() {
            Place::new(base, 64, 64)
        } else {
            Place::new(base, self.rng.i64(0..3) * 8, 8)
        };
        if self.rng.u8(..4) == 0 && !ty.is_pointer() {
            let index_type = self.pick(&[I5, U4]);
            let (value, stride) = (self.expression(index_type, 0), self.rng.u32(1..3));
            place.index = Some(Index { value, stride, count: self.rng.bool().then_some(2) });
        }
        place
    }

    fn access(&mut self, ty: Type) -> Place {
        let access = if self.rng.u8(..24) == 0 {
            self.pick(&[Access::Volatile, Access::Atomic])
        } else {
            Access::Plain
        };
        Place { access, ..self.again(|writer| &mut writer.places, |writer| writer.place(ty, false)) }
    }

    fn expression(&mut self, ty: Type, depth: u32) -> Value {
        use {BinaryOp::*, UnaryOp::*};
        if depth == 0 || self.rng.u8(..3) == 0 {
            let variable = self.variable(ty);
            return self.builder.read(variable);
        }
        let other = self.pick(&INTS);
        let op = match (ty, self.rng.u8(..12)) {
            (Type::Bool, 0) => Op::Unary(Not, self.expression(ty, depth - 1)),
            (Type::Bool, 1 | 2) => Op::Binary(
                self.pick(&[And, Or, Xor]),
                self.expression(ty, depth),
                self.expression(ty, depth - 1),
            ),
            (Type::Bool, _) => {
                let of = self.pick(&[other, other, other, U8, Type::PTR, F32]);
                let cmp = self.pick(if of.is_float() { Cmp::ALL } else { &Cmp::ALL[..6] });
                Op::Compare(cmp, self.expression(of, depth - 1), self.operand(of, depth - 1))
            }
            (Type::Ptr(_), 0..3) => Op::Address(Place { size: Some(0), ..self.place(U8, true) }),
            (Type::Ptr(_), 3..6) => {
                let small = self.operand(I5, 0);
                let bytes = match self.builder.function.constant(small) {
                    Some(bytes) => self.builder.constant(Type::U64, bytes % 3),
                    None => self.builder.push(Op::Unary(Convert, small), Type::U64),
                };
                Op::Binary(PtrAdd, self.expression(ty, depth - 1), bytes)
            }
            (Type::Ptr(_), 6..8) => Op::Load(self.place(ty, false)),
            (Type::Ptr(_), _) => Op::Unary(Copy, self.expression(ty, depth - 1)),
            (Type::Float(_), 0..3) => Op::Unary(Convert, self.expression(other, depth - 1)),
            (Type::Float(_), 3..5) => {
                Op::Unary(self.pick(&[Neg, Abs, Sqrt, Floor]), self.expression(ty, depth - 1))
            }
            (Type::Float(_), _) => Op::Binary(
                self.pick(&[Add, Sub, Mul, Div]),
                self.expression(ty, depth - 1),
                self.operand(ty, 0),
            ),
            (U8, 0..7) | (I8, 0..2) => Op::Load(self.access(ty)),
            (_, 0..3) => {
                let from = self.pick(&[other, U8, Type::Bool]);
                Op::Unary(Convert, self.expression(from, depth))
            }
            (_, 3) => {
                Op::Unary(self.pick(&[Neg, Not, Abs, Copy, Popcount, Clz]), self.expression(ty, depth - 1))
            }
            (_, 4) => Op::Select(
                self.expression(Type::Bool, 1),
                self.expression(ty, depth - 1),
                self.operand(ty, 0),
            ),
            _ => {
                let op = self.pick(&[
                    Add, Add, Add, Add, Sub, Sub, Sub, Mul, Div, Rem, And, And, Or, Xor, Shl, Shr, Min, Max,
                ]);
                Op::Binary(op, self.expression(ty, depth - 1), self.operand(ty, depth - 1))
            }
        };
        self.builder.push(op, ty)
    }

    fn operand(&mut self, ty: Type, depth: u32) -> Value {
        if self.rng.bool() { self.constant(ty) } else { self.expression(ty, depth) }
    }

    fn block(&mut self) -> Block {
        let block = self.builder.function.add_block();
        self.blocks.push(block);
        block
    }

    fn leave(&mut self, terminator: Terminator, edges: impl IntoIterator<Item = (Block, EdgeKind)>) {
        self.builder.terminate(terminator);
        edges
            .into_iter()
            .for_each(|(to, kind)| _ = self.builder.function.add_edge(self.builder.block, to, kind));
    }

    fn jump(&mut self, to: Block) {
        self.leave(Terminator::Jump, [(to, EdgeKind::Jump)]);
    }

    fn branch(&mut self, test: Value, yes: Block, no: Block) {
        self.leave(Terminator::Branch(test), [(yes, EdgeKind::True), (no, EdgeKind::False)]);
    }

    fn test(&mut self) -> Value {
        self.again(|writer| &mut writer.tests, |writer| writer.expression(Type::Bool, 3))
    }

    fn finish(&mut self) {
        let result = self.operand(I5, 1);
        self.leave(Terminator::Return(Some(result)), []);
    }

    /// Fills each of `arms`, and goes on at `join`.
    fn arms(&mut self, arms: &[Block], join: Block, depth: u32) {
        for &arm in arms {
            self.builder.block = arm;
            (0..self.rng.usize(..3)).for_each(|_| self.statement(depth - 1));
            match self.rng.u8(..16) {
                0 => self.finish(),
                1 => self.leave(Terminator::Unreachable, []),
                _ => self.jump(join),
            }
        }
        self.builder.block = join;
    }

    fn step(&mut self, ty: Type, variable: Variable) {
        let (op, current) =
            (self.pick(&[BinaryOp::Add, BinaryOp::Add, BinaryOp::Sub]), self.builder.read(variable));
        let amount = if self.rng.u8(..3) == 0 { self.operand(ty, 1) } else { self.builder.constant(ty, 1) };
        let next = self.builder.push(Op::Binary(op, current, amount), ty);
        self.builder.assign(variable, next);
    }

    fn counted_loop(&mut self, depth: u32) {
        let ty = self.pick(&INTS);
        let (counter, first) = (self.variable(ty), self.operand(ty, 1));
        self.builder.assign(counter, first);
        let [header, body, exit] = [(); 3].map(|()| self.builder.function.add_block());
        let is_rotated = self.rng.bool();
        self.jump(if is_rotated { body } else { header });
        self.builder.block = header;
        let (cmp, current, limit) =
            (self.pick(&Cmp::ALL[1..6]), self.builder.read(counter), self.operand(ty, 0));
        let test = self.builder.push(Op::Compare(cmp, current, limit), Type::Bool);
        self.branch(test, body, exit);
        self.builder.block = body;
        (0..self.rng.usize(..4)).for_each(|_| self.statement(depth - 1));
        self.step(ty, counter);
        self.jump(header);
        self.builder.block = exit;
    }

    fn call(&mut self, depth: u32) {
        let (callee, args) =
            (Callee::Direct(self.pick(self.callees)), PARAMS.map(|ty| self.expression(ty, 1)));
        let result = self.builder.push(Op::Call { callee, args: args.into() }, I5);
        let variable = self.variable(I5);
        if depth == 0 || self.rng.u8(..3) != 0 {
            return self.builder.assign(variable, result);
        }
        let [next, handler, join] = [(); 3].map(|()| self.builder.function.add_block());
        self.leave(Terminator::Jump, [(next, EdgeKind::Jump), (handler, EdgeKind::Exception)]);
        self.builder.block = next;
        self.builder.assign(variable, result);
        self.arms(&[next, handler], join, depth);
    }

    fn statement(&mut self, depth: u32) {
        let ty = self.pick(&VARIABLES);
        match self.rng.u8(..if depth == 0 { 11 } else { 24 }) {
            0..4 => {
                let (variable, value) = (self.variable(ty), self.operand(ty, 2));
                self.builder.assign(variable, value);
            }
            4 | 5 => {
                let ty = self.pick(&INTS);
                let variable = self.variable(ty);
                self.step(ty, variable);
            }
            6..9 => {
                let ty = self.pick(&[U8, U8, U8, I8, Type::PTR]);
                let store = Op::Store(self.access(ty), self.operand(ty, 1));
                self.builder.push(if self.rng.u8(..12) == 0 { Op::Fence } else { store }, Type::Void);
            }
            9..12 => self.call(depth),
            12..18 => {
                let (test, yes, no) = (self.test(), self.block(), self.block());
                self.branch(test, yes, no);
                let join = self.block();
                self.arms(&[yes, no], join, depth);
            }
            18 => {
                let (tested, arms, join) =
                    (self.expression(U8, 1), [(); 3].map(|()| self.block()), self.block());
                let cases = [
                    EdgeKind::Case([(0, 0), (5, 9)].into()),
                    EdgeKind::Case([(1, 2)].into()),
                    EdgeKind::Default,
                ];
                self.leave(Terminator::Switch(tested), arms.into_iter().zip(cases));
                self.arms(&arms, join, depth);
            }
            19 | 20 => {
                let (test, next) = (self.test(), self.block());
                let stray = self.blocks[self.rng.usize(..self.blocks.len())];
                self.branch(test, stray, next);
                self.builder.block = next;
            }
            _ => self.counted_loop(depth),
        }
    }
}
