//! States for Z3 that some execution takes a run of edges. It shares no reasoning with the range engine.
//!
//! Every way from the entry to the run's start is encoded, with each loop cut at its header, where its phis and
//! the memory that it writes become unknown. A loop around the start is on its first trip, or has just
//! finished one from such an unknown state. The run's own blocks follow, once for each time that it passes them.

mod memory;

use std::collections::{BTreeSet, HashMap};

use primrose_ir::graph::{Dominators, Loops};
use primrose_ir::*;
use primrose_ranges::{Assumptions, Query};

use self::memory::{BYTES, Memory, Region};
use super::script::{Script, Term};

pub struct Encoder<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
    pub assumes: Assumptions,
    pub script: Script,
    pub memory: Memory,
    values: HashMap<Value, Term>,
    /// Whether the block being encoded runs.
    reached: String,
}

/// An edge into a block: whether it is taken, and the memory that it brings.
struct Arrival {
    edge: Edge,
    taken: String,
    memory: Memory,
}

type Arrivals = HashMap<Block, Vec<Arrival>>;

fn width(ty: Type) -> u32 {
    if let Type::Float(float) = ty { float.bits() } else { ty.as_int().map_or(1, |int| int.bits.into()) }
}

/// Whether every cycle is a natural loop, and every edge is chosen by a test.
pub fn can_encode(function: &Function) -> bool {
    let dominators = Dominators::new(function);
    let position: HashMap<_, _> = dominators.postorder().iter().rev().zip(0..).collect();
    let is_plain = |edge: &EdgeData| {
        let retreats = position.get(&edge.to) <= position.get(&edge.from);
        edge.kind.is_normal()
            && function[edge.from].terminator != Terminator::Opaque
            && (!retreats || dominators.dominates(edge.to, edge.from))
    };
    function.edges.values().all(is_plain)
}

/// The script. With `invariants`, the phis of loop headers are taken to lie in the engine's ranges for them.
pub fn run_is_taken(
    module: &Module,
    function: &Function,
    run: &[Edge],
    assumes: Assumptions,
    mut invariants: Option<Query>,
) -> String {
    let (script, values, reached) = (Script::default(), HashMap::new(), "true".to_owned());
    let mut encoder = Encoder { module, function, assumes, script, memory: Memory::new(), values, reached };
    let places = function.values.values().filter_map(|data| data.op.place());
    let regions: BTreeSet<_> = places.map(|place| encoder.region(place)).collect();
    encoder.memory = regions.into_iter().map(|region| (region, encoder.script.declare(BYTES))).collect();
    encoder.promise_nonnull(function.symbol, &function.params);

    let dominators = Dominators::new(function);
    let loops = Loops::new(function, &dominators);
    let start = function[run[0]].from;
    let (mut leads_there, mut pending) = (EntitySet::new(), vec![start]);
    while let Some(block) = pending.pop() {
        if leads_there.insert(block) {
            pending.extend(function.predecessors(block).filter(|&pred| !dominators.dominates(block, pred)));
        }
    }
    let order: Vec<_> = dominators.postorder().iter().rev().copied().collect();
    let mut arrivals = Arrivals::new();
    for &block in order.iter().filter(|&&block| leads_there.contains(block)) {
        encoder.join(block, &arrivals.remove(&block).unwrap_or_default());
        if let Some(headed) = loops.headed_by(block) {
            let first_trip = (encoder.reached.clone(), encoder.memory.clone(), encoder.values.clone());
            encoder.cut_loop(block, |block| loops.contains(headed, block), invariants.as_mut());
            if loops.contains(headed, start) {
                let is_later = encoder.script.declare("Bool");
                encoder.reached = format!("(and {} {is_later})", encoder.reached);
                let mut within = Arrivals::new();
                for &inner in order.iter().filter(|&&inner| loops.contains(headed, inner)) {
                    encoder.join(inner, &within.remove(&inner).unwrap_or_default());
                    if let Some(nested) = loops.headed_by(inner).filter(|_| inner != block) {
                        encoder.cut_loop(inner, |block| loops.contains(nested, block), invariants.as_mut());
                    }
                    encoder.leave(inner, &mut within);
                }
                encoder.join(block, &within.remove(&block).unwrap_or_default());
                encoder.or_first_trip(block, &is_later, first_trip);
            }
        }
        if block != start {
            encoder.leave(block, &mut arrivals);
        }
    }
    for &edge in run {
        encoder.statements(function[edge].from);
        let taken = format!("(and {} {})", encoder.reached.clone(), encoder.condition(edge));
        encoder.script.assert(&taken);
        encoder.join(
            function[edge].to,
            &[Arrival { edge, taken: "true".to_owned(), memory: encoder.memory.clone() }],
        );
    }
    encoder.script.text
}

impl Encoder<'_> {
    pub fn assume(&mut self, kind: Assumptions, claim: &str) {
        if self.assumes.contains(kind) {
            self.script.assert(&format!("(=> {} {claim})", self.reached));
        }
    }

    pub fn is_signed(&self, value: Value) -> bool {
        self.function[value].ty.as_int().is_some_and(|int| int.signed)
    }

    pub fn value(&mut self, value: Value) -> Term {
        if let Some(known) = self.values.get(&value) {
            return known.clone();
        }
        let term = self.compute(value);
        if self.function[value].op != Op::Undef {
            self.values.insert(value, term.clone());
        }
        term
    }

    fn join(&mut self, block: Block, arrivals: &[Arrival]) {
        let Some(last) = arrivals.last() else { return };
        let choice = |options: Vec<String>| {
            let others = options[1..].iter().zip(&arrivals[1..]);
            others.fold(options[0].clone(), |other, (option, arrival)| {
                format!("(ite {} {option} {other})", arrival.taken)
            })
        };
        let taken: Vec<_> = arrivals.iter().map(|arrival| arrival.taken.as_str()).collect();
        self.reached = self.script.define("Bool", &format!("(or false {})", taken.join(" ")));
        for (&region, bytes) in &last.memory {
            let options: Vec<_> = arrivals.iter().map(|arrival| arrival.memory[&region].clone()).collect();
            let merged = if options.iter().all(|option| option == bytes) {
                bytes.clone()
            } else {
                self.script.define(BYTES, &choice(options))
            };
            self.memory.insert(region, merged);
        }
        let function = self.function;
        let phi = |phi: Value| {
            let args = function[phi].op.operands();
            let options = arrivals
                .iter()
                .map(|arrival| self.value(args[function.pred_index(arrival.edge)]).text)
                .collect();
            (phi, self.script.named(choice(options), width(function[phi].ty)))
        };
        let chosen: Vec<_> = function.phis(block).map(phi).collect();
        self.values.extend(chosen);
    }

    fn leave(&mut self, block: Block, arrivals: &mut Arrivals) {
        self.statements(block);
        for &edge in &self.function[block].succs {
            let taken = format!("(and {} {})", self.reached.clone(), self.condition(edge));
            let arrival =
                Arrival { edge, taken: self.script.define("Bool", &taken), memory: self.memory.clone() };
            arrivals.entry(self.function[edge].to).or_default().push(arrival);
        }
    }

    /// The present state is that after a trip round the loop. Unless `is_later`, it is to be the one before the loop.
    fn or_first_trip(
        &mut self,
        header: Block,
        is_later: &str,
        (reached, memory, values): (String, Memory, HashMap<Value, Term>),
    ) {
        self.reached = self.script.define("Bool", &format!("(ite {is_later} {} {reached})", self.reached));
        for (region, first) in memory {
            let either =
                self.script.define(BYTES, &format!("(ite {is_later} {} {first})", self.memory[&region]));
            self.memory.insert(region, either);
        }
        for phi in self.function.phis(header) {
            let either = format!("(ite {is_later} {} {})", self.values[&phi], values[&phi]);
            let either = self.script.named(either, values[&phi].bits);
            self.values.insert(phi, either);
        }
    }

    fn cut_loop(
        &mut self,
        header: Block,
        contains: impl Fn(Block) -> bool,
        mut invariants: Option<&mut Query>,
    ) {
        let function = self.function;
        for &inst in
            function.blocks.keys().filter(|&block| contains(block)).flat_map(|block| &function[block].insts)
        {
            let stored =
                if let Op::Store(place, _) = &function[inst].op { Some(self.region(place)) } else { None };
            let is_barrier = self.writes(inst)
                || function[inst].op.place().is_some_and(|place| place.access != Access::Plain);
            self.forget(|region| Some(region) == stored || is_barrier && !matches!(region, Region::Local(_)));
        }
        for phi in function.phis(header) {
            let term = self.script.unknown(width(function[phi].ty));
            if let Some(range) = invariants.as_mut().and_then(|query| query.of(phi).as_int().cloned()) {
                let spans = range.intervals().map(|(low, high)| (low.pattern(), high.pattern()));
                let known = range.known_bits();
                let bits = term.apply("bvand", &Term::constant(known.zeros | known.ones, term.bits));
                let claim = format!(
                    "(and {} (= {bits} {}))",
                    self.within(phi, &term, spans),
                    Term::constant(known.ones, term.bits)
                );
                self.assume(Assumptions::empty(), &claim);
            }
            self.values.insert(phi, term);
        }
    }

    fn within(&self, value: Value, term: &Term, spans: impl Iterator<Item = (u128, u128)>) -> String {
        let at_most = if self.is_signed(value) { "bvsle" } else { "bvule" };
        let span = |(low, high)| {
            format!(
                " (and ({at_most} {} {term}) ({at_most} {term} {}))",
                Term::constant(low, term.bits),
                Term::constant(high, term.bits)
            )
        };
        format!("(or false{})", spans.map(span).collect::<String>())
    }

    fn condition(&mut self, edge: Edge) -> String {
        let function = self.function;
        let block = &function[function[edge].from];
        let Some(tested) = block.terminator.operand() else { return "true".to_owned() };
        let term = self.value(tested);
        let cases = |edge: &Edge| {
            if let EdgeKind::Case(spans) = &function[*edge].kind { spans.to_vec() } else { Vec::new() }
        };
        match function[edge].kind {
            EdgeKind::True => term.is_nonzero(),
            EdgeKind::False => format!("(not {})", term.is_nonzero()),
            EdgeKind::Default => {
                format!("(not {})", self.within(tested, &term, block.succs.iter().flat_map(cases)))
            }
            _ => self.within(tested, &term, cases(&edge).into_iter()),
        }
    }

    fn statements(&mut self, block: Block) {
        for &inst in &self.function[block].insts[self.function.phis(block).count()..] {
            let term = self.compute(inst);
            let named = self.script.named(&term, term.bits);
            self.values.insert(inst, named);
        }
    }

    /// What a call is declared to do, if declarations are believed.
    fn facts(&self, inst: Value) -> Option<&Facts> {
        self.module[self.function[inst].op.symbol()?]
            .facts()
            .filter(|_| self.assumes.contains(Assumptions::DECLARATIONS))
    }

    fn writes(&self, inst: Value) -> bool {
        match self.function[inst].op {
            Op::Call { .. } => self.facts(inst).is_none_or(|facts| facts.effects == Effects::Writes),
            Op::Opaque { effects, .. } => effects == Effects::Writes,
            Op::Asm { .. } | Op::Fence => true,
            _ => false,
        }
    }

    fn promise_nonnull(&mut self, callee: Symbol, args: &[Value]) {
        let positions = self.module[callee].facts().into_iter().flat_map(|facts| &facts.nonnull_args);
        for &arg in positions.filter_map(|&position| args.get(position as usize)) {
            let claim = self.value(arg).is_nonzero();
            self.assume(Assumptions::DECLARATIONS, &claim);
        }
    }

    fn compute(&mut self, value: Value) -> Term {
        let ValueData { op, ty, .. } = &self.function[value];
        let bits = width(*ty);
        let is_scalar =
            |value: Value| self.function[value].ty.as_int().is_some() || self.function[value].ty.is_float();
        let (operands, all_scalar) = (op.operands(), op.operands().into_iter().all(is_scalar));
        let integral = ty.as_int().is_some()
            && operands.iter().all(|&operand| self.function[operand].ty.as_int().is_some());
        let args: Vec<_> = operands.iter().map(|&operand| self.value(operand)).collect();
        if self.writes(value) {
            self.forget(|region| !matches!(region, Region::Local(_)));
        }
        let known = match *op {
            Op::Const(pattern) => Some(Term::constant(pattern, bits)),
            Op::Float(float) if bits == 64 => Some(Term::constant(float.to_bits().into(), bits)),
            Op::Float(float) if bits == 32 => Some(Term::constant((float as f32).to_bits().into(), bits)),
            Op::Load(place) => self.load(&place).map(|loaded| loaded.resized(bits, false)),
            Op::Store(place, _) => {
                self.store(&place, args.last().cloned().filter(|_| all_scalar));
                None
            }
            Op::Address(place) => {
                let (base, displacement) = (self.base(&place), self.displacement(&place));
                Some(self.offset(&base, &displacement))
            }
            Op::Call { callee: Callee::Direct(callee), .. } => {
                self.promise_nonnull(callee, &operands);
                let facts = self.facts(value).cloned().unwrap_or_default();
                let is_const = facts.effects == Effects::None && all_scalar;
                let result = if is_const {
                    self.script.uninterpreted(&callee.to_string(), &args, bits)
                } else {
                    self.script.unknown(bits)
                };
                self.assume(
                    Assumptions::DECLARATIONS,
                    &format!("(=> {} {})", facts.returns_nonnull, result.is_nonzero()),
                );
                Some(result)
            }
            _ if !all_scalar => None,
            Op::Unary(UnaryOp::Copy | UnaryOp::Bitcast, _) if args[0].bits == bits => Some(args[0].clone()),
            Op::Select(..) => {
                Some(Term { text: format!("(ite {} {} {})", args[0].is_nonzero(), args[1], args[2]), bits })
            }
            Op::Compare(cmp, a, _) => self.compare(cmp, a, &args),
            Op::Unary(op, a) if integral => Some(self.unary(op, a, *ty, &args[0])),
            Op::Binary(op, ..) if integral => Some(self.binary(op, *ty, &args[0], &args[1])),
            Op::Unary(op, a) => {
                Some(self.script.uninterpreted(&format!("{op:?} {} {ty}", self.function[a].ty), &args, bits))
            }
            Op::Binary(op, ..) => Some(self.script.uninterpreted(op.word(), &args, bits)),
            _ => None,
        };
        known.unwrap_or_else(|| self.script.unknown(bits))
    }

    fn compare(&mut self, cmp: Cmp, left: Value, args: &[Term]) -> Option<Term> {
        let (less, equal, [a, b]) = match self.function[left].ty {
            Type::Float(float @ (FloatType::F32 | FloatType::F64)) => {
                let format = if float == FloatType::F32 { "8 24" } else { "11 53" };
                ("fp.lt", "fp.eq", [0, 1].map(|side| format!("((_ to_fp {format}) {})", args[side])))
            }
            Type::Float(_) => return None,
            _ => (
                if self.is_signed(left) { "bvslt" } else { "bvult" },
                "=",
                [0, 1].map(|side| args[side].to_string()),
            ),
        };
        let [lt, eq, gt, unordered] = [Cmp::LESS, Cmp::EQUAL, Cmp::GREATER, Cmp::UNORDERED]
            .map(|outcome| u8::from(cmp.outcomes() & outcome != 0));
        Some(Term {
            text: format!(
                "(ite ({less} {a} {b}) #b{lt} (ite ({equal} {a} {b}) #b{eq} (ite ({less} {b} {a}) #b{gt} #b{unordered})))"
            ),
            bits: 1,
        })
    }

    fn unary(&mut self, op: UnaryOp, operand: Value, ty: Type, a: &Term) -> Term {
        let (bits, zero) = (width(ty), Term::constant(0, a.bits));
        match op {
            UnaryOp::Convert => a.resized(bits, self.is_signed(operand)),
            UnaryOp::Not => Term { text: format!("(bvnot {a})"), bits },
            UnaryOp::Neg => self.binary(BinaryOp::Sub, ty, &zero, a),
            UnaryOp::Abs => Term {
                text: format!("(ite (bvslt {a} {zero}) {} {a})", self.binary(BinaryOp::Sub, ty, &zero, a)),
                bits,
            },
            _ => self.script.uninterpreted(op.word(), std::slice::from_ref(a), bits),
        }
    }

    /// A pointer plus a 128-bit displacement. If it does not overflow, it neither wraps nor reaches null.
    fn offset(&mut self, pointer: &Term, displacement: &Term) -> Term {
        let exact = pointer.resized(128, false).apply("bvadd", displacement);
        let result = exact.slice(0, pointer.bits);
        let claim = format!(
            "(and (= {exact} {}) (= {} {}))",
            result.resized(128, false),
            pointer.is_nonzero(),
            result.is_nonzero()
        );
        self.assume(Assumptions::OVERFLOW, &claim);
        result
    }

    fn binary(&mut self, op: BinaryOp, ty: Type, a: &Term, b: &Term) -> Term {
        let Some(IntType { signed, overflow, .. }) = ty.as_int() else { return self.script.unknown(a.bits) };
        let by_sign = |if_signed, otherwise| if signed { if_signed } else { otherwise };
        let mut partial = |kind, defined: String, result: Term| {
            self.assume(kind, &defined);
            let otherwise = self.script.uninterpreted(op.word(), &[a.clone(), b.clone()], a.bits);
            Term { text: format!("(ite {defined} {result} {otherwise})"), bits: a.bits }
        };
        let arithmetic = match op {
            BinaryOp::Add => "bvadd",
            BinaryOp::Sub => "bvsub",
            BinaryOp::Mul => "bvmul",
            BinaryOp::And => return a.apply("bvand", b),
            BinaryOp::Or => return a.apply("bvor", b),
            BinaryOp::Xor => return a.apply("bvxor", b),
            BinaryOp::PtrDiff => return a.apply("bvsub", b),
            BinaryOp::PtrAdd => return self.offset(a, &b.resized(128, true)),
            BinaryOp::Div => {
                return partial(
                    Assumptions::DIVISION,
                    b.is_nonzero(),
                    a.apply(by_sign("bvsdiv", "bvudiv"), b),
                );
            }
            BinaryOp::Rem => {
                return partial(
                    Assumptions::DIVISION,
                    b.is_nonzero(),
                    a.apply(by_sign("bvsrem", "bvurem"), b),
                );
            }
            BinaryOp::Shl | BinaryOp::Shr => {
                let fits =
                    format!("(bvult {} {})", b.resized(128, false), Term::constant(a.bits.into(), 128));
                let shift = if op == BinaryOp::Shl { "bvshl" } else { by_sign("bvashr", "bvlshr") };
                return partial(Assumptions::SHIFT, fits, a.apply(shift, &b.resized(a.bits, false)));
            }
            BinaryOp::Min | BinaryOp::Max => {
                let (below, above) = if op == BinaryOp::Min { (a, b) } else { (b, a) };
                return Term {
                    text: format!("(ite ({} {a} {b}) {below} {above})", by_sign("bvslt", "bvult")),
                    bits: a.bits,
                };
            }
            BinaryOp::Rotl | BinaryOp::Rotr => {
                return self.script.uninterpreted(op.word(), &[a.clone(), b.clone()], a.bits);
            }
        };
        let result = a.apply(arithmetic, b);
        if overflow == Overflow::Undefined {
            let wide =
                |term: &Term| term.resized(if op == BinaryOp::Mul { 2 * a.bits } else { a.bits + 1 }, signed);
            self.assume(
                Assumptions::OVERFLOW,
                &format!("(= {} {})", wide(&result), wide(a).apply(arithmetic, &wide(b))),
            );
        }
        result
    }
}
