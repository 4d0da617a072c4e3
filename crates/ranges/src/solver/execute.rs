//! Executes instructions: each gives its value a term, writes memory, or requires something of its operands.

use cranelift_entity::EntityRef;
use primrose_ir::{Access, Block, Callee, Edge, EdgeKind, Effects, Name, Op, Place, Terminator, Type, Value};

use super::memory::Reach;
use super::terms::{Binary, Leaf, Term, WIDEST};
use super::{Premise, Solver};
use crate::engine::inferences;
use crate::memory::{Location, Root, may_write};
use crate::{Assumptions, Oracles};

/// A deeper term is replaced by an unknown, which bounds the stack.
const DEEPEST: u16 = 300;
/// A range with more intervals is taken as its bounds.
const MAX_INTERVALS: usize = 6;

/// The width of a type that the solver follows.
pub(super) fn width(ty: Type) -> Option<u8> {
    ty.as_int().map(|int| int.bits).filter(|&bits| bits <= WIDEST)
}

impl Solver<'_> {
    /// A new variable.
    pub(super) fn unknown(&mut self, width: u8) -> Term {
        let site = (self.frame.func, self.site);
        let count = self.unknowns.entry(site).or_default();
        *count += 1;
        self.unknown_trail.push(site);
        self.terms.variable(Leaf::Unknown(site.0, site.1, *count), width)
    }

    /// Whether this may be assumed. If so, it now has been.
    pub(super) fn assumes(&mut self, kind: Assumptions) -> bool {
        let may = self.world.assume.contains(kind);
        self.assumed |= kind.when(may);
        may
    }

    /// The condition holds, if the present block runs.
    pub(super) fn require(&mut self, condition: Term) {
        let skipped = self.terms.not(self.reached);
        let condition = self.terms.or(skipped, condition);
        self.constraints.add(condition, self.stages.len().saturating_sub(1), false);
    }

    pub(super) fn is_signed(&self, value: Value) -> bool {
        self.frame.function[value].ty.as_int().is_some_and(|int| int.signed)
    }

    pub(super) fn bind(&mut self, value: Value, term: Option<Term>) {
        let term = term.map(|term| match self.terms[term] {
            data if data.depth > DEEPEST => self.unknown(data.width),
            _ => term,
        });
        let old = std::mem::replace(&mut self.frame.values[value.index()], term);
        if self.frame.depth == 0 {
            self.trail.push((value, old));
        }
    }

    /// The present term of a value, if it has a type that is followed.
    pub(super) fn value(&mut self, value: Value) -> Option<Term> {
        let data = &self.frame.function[value];
        let width = width(data.ty)?;
        // An uninitialised variable may have another value at each use.
        if self.frame.shape.maybe_undefined.contains(value) && !self.assumes(Assumptions::UNINITIALISED) {
            return Some(self.unknown(width));
        }
        self.frame.values[value.index()].or_else(|| match &data.op {
            &Op::Const(pattern) => Some(self.terms.constant(pattern as u64, width)),
            Op::Undef => Some(self.unknown(width)),
            Op::Address(place) if data.op.is_invariant() => self.address(place, width),
            _ => self.forget(value),
        })
    }

    /// Gives a value a new variable, in the range that the engine has for it.
    pub(super) fn forget(&mut self, value: Value) -> Option<Term> {
        let term = self.unknown(width(self.frame.function[value].ty)?);
        self.bind(value, Some(term));
        self.confine(value, term);
        Some(term)
    }

    fn confine(&mut self, value: Value, term: Term) {
        if self.frame.depth > 0 || !matches!(self.frame.function[value].op, Op::Phi(_) | Op::Call { .. }) {
            return;
        }
        let range = self.query.of(value);
        // An empty range may only mean a variable that is never set.
        if let Some(int) = range.as_int().filter(|int| !int.is_full() && !int.is_empty())
            && self.assumes(range.assumes())
            && self.heeds(Premise::Range(value))
        {
            let spans = match int.intervals().len() {
                ..=MAX_INTERVALS => int.intervals().collect(),
                _ => Vec::from_iter(int.bounds()),
            };
            let spans = spans.into_iter().map(|(low, high)| (low.pattern(), high.pattern()));
            let condition = self.among(term, spans, int.ty().signed);
            self.require(condition);
        }
    }

    fn among(&mut self, term: Term, spans: impl Iterator<Item = (u128, u128)>, is_signed: bool) -> Term {
        let each: Vec<_> =
            spans.map(|(low, high)| self.terms.within(term, (low as u64, high as u64), is_signed)).collect();
        self.work += each.len() as u64;
        self.terms.any(each)
    }

    /// The term that the end of a block tests.
    pub(super) fn tested(&mut self, block: Block) -> Option<Term> {
        let (Terminator::Branch(test) | Terminator::Switch(test)) = self.frame.function[block].terminator
        else {
            return None;
        };
        let term = self.value(test).filter(|_| self.heeds(Premise::Test(block)));
        term.or_else(|| Some(self.unknown(width(self.frame.function[test].ty)?)))
    }

    /// When an edge is taken, given what its block tests.
    pub(super) fn condition(&mut self, edge: Edge, tested: Option<Term>) -> Term {
        let function = self.frame.function;
        let block = &function[function[edge].from];
        let is_signed = block.terminator.operand().is_some_and(|test| self.is_signed(test));
        match (&function[edge].kind, tested) {
            (EdgeKind::Jump, _) if block.terminator == Terminator::Jump => Term::TRUE,
            (EdgeKind::True, Some(test)) => test,
            (EdgeKind::False, Some(test)) => self.terms.not(test),
            (EdgeKind::Case(spans), Some(test)) => self.among(test, spans.iter().copied(), is_signed),
            (EdgeKind::Default, Some(test)) => {
                let spans = block.succs.iter().flat_map(|&other| function[other].kind.cases());
                let has_case = self.among(test, spans.copied(), is_signed);
                self.terms.not(has_case)
            }
            _ => self.unknown(1),
        }
    }

    /// Executes all of a block but its phis. The last instruction may be left unfinished.
    pub(super) fn run(&mut self, block: Block, finishes: bool) {
        let function = self.frame.function;
        let insts = &function[block].insts[function.phis(block).count()..];
        self.work += 4 * insts.len() as u64 + 4;
        for &inst in insts {
            self.site = inst.as_u32();
            if finishes || insts.last() != Some(&inst) {
                self.execute(inst);
            } else {
                self.write(inst, None, &|_| false);
                let result = width(function[inst].ty).map(|width| self.unknown(width));
                self.bind(inst, result);
            }
        }
    }

    fn execute(&mut self, inst: Value) {
        let data = &self.frame.function[inst];
        let is_statement = match data.op {
            Op::Load(place) => {
                let is_variable = |name: Name| !self.frame.function[name].starts_with(['.', '[']);
                place.operands().next().is_some() && data.name.is_some_and(is_variable)
            }
            Op::Store(..) | Op::Call { .. } => true,
            _ => data.name.is_some(),
        };
        let is_result = self.frame.depth > 0 && self.frame.shape.results.contains(inst);
        if is_statement && !self.heeds(Premise::Statement(inst))
            || !is_statement && is_result && !self.heeds(Premise::Result(inst))
        {
            match data.op {
                Op::Call { .. } => self.clobber(Reach::Shared),
                _ => self.write(inst, None, &|_| false),
            }
            self.forget(inst);
            return self.infer(inst);
        }
        let known = match (&data.op, width(data.ty)) {
            (&Op::Store(_, value), _) => {
                let value = self.value(value);
                self.write(inst, value, &|_| false);
                None
            }
            (Op::Call { callee, args }, _) => self.call(inst, *callee, args),
            (op, _) if may_write(op) => {
                self.write(inst, None, &|_| false);
                None
            }
            (Op::Load(place), Some(width)) if place.access == Access::Plain => self.load(place.into(), width),
            (Op::Address(place), Some(width)) => self.address(place, width),
            (_, Some(_)) => self.operate(inst),
            (_, None) => None,
        };
        match known.filter(|&term| Some(self.terms[term].width) == width(data.ty)) {
            Some(term) => self.bind(inst, Some(term)),
            None => _ = self.forget(inst),
        }
        self.infer(inst);
    }

    /// Requires what an instruction's having finished says of its operands.
    fn infer(&mut self, inst: Value) {
        if !self.oracles.intersects(Oracles::INFERRED | Oracles::INFERRED_SEARCH) {
            return;
        }
        inferences(self.unit.module, self.frame.function, inst, |operand, inference| {
            if self.assumes(inference.needs)
                && self.heeds(Premise::Defined(inst))
                && let Some(term) = self.value(operand)
            {
                let wide = self.terms.resize(term, WIDEST, self.is_signed(operand));
                let condition = match inference.below {
                    Some(limit) => self.terms.with_constant(Binary::Below, wide, limit.into()),
                    None => self.terms.is_nonzero(term),
                };
                self.require(condition);
            }
        });
    }

    fn address(&mut self, place: &Place, width: u8) -> Option<Term> {
        let root = Location::from(place).root;
        let base = self.base(root).filter(|_| place.offset % 8 == 0)?;
        let mut address = self.terms.resize(base, width, false);
        let is_object = match root {
            Root::Global(symbol) => !self.unit.module[symbol].weak,
            _ => matches!(root, Root::Local(_)),
        };
        if is_object && !self.frame.function.semantics.null_is_valid {
            let is_not_null = self.terms.is_nonzero(address);
            self.require(is_not_null);
        }
        if let Some(index) = place.index {
            let position = self.value(index.value)?;
            let position = self.terms.resize(position, width, self.is_signed(index.value));
            let bytes = self.terms.with_constant(Binary::Mul, position, index.stride.into());
            address = self.terms.binary(Binary::Offset, address, bytes);
        }
        Some(self.terms.with_constant(Binary::Offset, address, (place.offset / 8) as u64))
    }

    fn call(&mut self, inst: Value, callee: Callee, args: &[Value]) -> Option<Term> {
        let body = match callee {
            Callee::Direct(symbol) if self.world.is_typical => self.unit.module[symbol].body,
            _ => self.unit.body(callee),
        };
        if let Some(result) = body.and_then(|body| self.inline(body, args)) {
            result.inspect(|&term| {
                if !self.terms[term].is_input
                    && Some(self.terms[term].width) == width(self.frame.function[inst].ty)
                {
                    self.confine(inst, term);
                }
            })
        } else {
            self.write(inst, None, &|_| false);
            if self.unit.never_returns(callee).is_some_and(|needs| self.assumes(needs)) {
                self.require(Term::FALSE);
            }
            let (Callee::Direct(symbol), Some(facts)) = (callee, self.unit.module.facts(callee)) else {
                return None;
            };
            let memory = match facts.effects {
                Effects::None if self.assumes(Assumptions::DECLARATIONS) => None,
                Effects::Reads if self.world.is_typical => Some(self.memory),
                _ => return None,
            };
            let width = width(self.frame.function[inst].ty)?;
            let args = args.iter().map(|&arg| self.value(arg)).collect::<Option<_>>()?;
            let result = self.terms.variable(Leaf::Result(symbol, memory, args), width);
            self.confine(inst, result);
            Some(result)
        }
    }
}
