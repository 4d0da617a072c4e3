//! Executes a path: first the blocks that dominate its start, then its own edges.
//!
//! Every run that comes to the start has passed its dominators, in order. So they are executed as a prelude, which
//! gives the path their tests and their loads. Where other ways join, the phis take the engine's ranges, and memory
//! suffers every write that may have run in between.

use primrose_ir::{Access, Base, Block, Edge, Op, Place, SecondaryMap, Value};
use smallvec::SmallVec;

use super::memory::{Event, Log};
use super::plan::{Action, Plan};
use super::propagate::Outcome;
use super::reasons::{Cause, Why};
use super::terms::{self, Kind, Term, Terms};
use super::{Arguments, Contradiction};
use crate::memory::{Location, Root, Write, keeps_whole, locate, may_leave_early, table};
use crate::ops::{Operation, Rules};
use crate::oracles::inferred::inferences;
use crate::{Assumptions, Oracles, Query, Range, Relation};

/// How many dominators the prelude has.
const MAX_PRELUDE: usize = 48;
/// How many edges are followed to find what runs between two dominators.
const MAX_BETWEEN: u32 = 200;

/// The term that a value has at present.
#[derive(Clone, Copy)]
struct Binding {
    term: Term,
    why: Why,
    /// The value was computed before the path, and the engine has not been asked about it yet.
    is_inherited: bool,
}

#[derive(Clone, Copy)]
struct Mark {
    terms: terms::Mark,
    bindings: usize,
    events: usize,
}

/// The state on entry to one block of the path, and after its body, which all ways out of it share.
struct Stage {
    by: Option<Edge>,
    entered: Mark,
    executed: Option<(Mark, Outcome)>,
}

/// All that is known along the path that was last followed.
pub(super) struct State {
    terms: Terms,
    log: Log,
    bindings: SecondaryMap<Value, Option<Binding>>,
    trail: Vec<(Value, Option<Binding>)>,
    empty: Mark,
    start: Option<Block>,
    stages: Vec<Stage>,
    /// The position of the pushed edge that is being executed. In the prelude there is none.
    step: Option<u32>,
    /// The positions of the edges whose tests are left out.
    ignored: Vec<usize>,
}

impl State {
    pub fn new(query: &Query, plan: &Plan, allowed: Assumptions) -> Self {
        let function = query.function;
        let mut terms = Terms::new(Rules { allowed, ..query.rules }, query.oracles);
        let mut bindings = SecondaryMap::new();
        for value in plan.relevant.iter() {
            let ty = function[value].ty;
            let term = match (&function[value].op, ty.as_int()) {
                (&Op::Const(pattern), Some(int)) => terms.constant(int, pattern),
                (&Op::Float(number), _) => terms
                    .leaf(Kind::Float(ty, number.to_bits()), || crate::FloatRange::constant(number).into()),
                (&Op::Param(position), _) => terms.leaf(Kind::Argument(position), || Range::full(ty)),
                (Op::Undef, _) => Term::NAMELESS,
                _ => continue,
            };
            let is_inherited = matches!(function[value].op, Op::Param(_));
            bindings[value] = Some(Binding { term, why: Why::NONE, is_inherited });
        }
        let empty = Mark { terms: terms.mark(), bindings: 0, events: 0 };
        let (log, trail, start, stages, step, ignored) = Default::default();
        Self { terms, log, bindings, trail, empty, start, stages, step, ignored }
    }

    pub fn ignoring(self, ignored: Vec<usize>) -> Self {
        Self { ignored, ..self }
    }

    fn mark(&self) -> Mark {
        Mark { terms: self.terms.mark(), bindings: self.trail.len(), events: self.log.events.len() }
    }

    fn undo(&mut self, mark: Mark) {
        self.terms.undo(mark.terms);
        self.log.events.truncate(mark.events);
        for (value, old) in self.trail.drain(mark.bindings..).rev() {
            self.bindings[value] = old;
        }
    }

    fn bind(&mut self, value: Value, (term, why): (Term, Why)) {
        let binding = Binding { term, why, is_inherited: self.step.is_none() && term != Term::NAMELESS };
        self.trail.push((value, self.bindings[value].replace(binding)));
    }
}

/// A state, with what it takes to advance it.
pub(super) struct Run<'r, 'u> {
    query: &'r mut Query<'u>,
    plan: &'r Plan,
    state: &'r mut State,
}

impl<'r, 'u> Run<'r, 'u> {
    pub fn new(query: &'r mut Query<'u>, plan: &'r Plan, state: &'r mut State) -> Self {
        Self { query, plan, state }
    }

    /// Brings the state to the end of a path, keeping what that shares with the one before.
    pub fn follow(&mut self, start: Block, edges: &[Edge]) -> Option<Contradiction> {
        let why = self.advance(start, edges).err()?;
        Some(self.state.terms.reasons.spell(why, self.state.step.unwrap_or(0) as usize))
    }

    fn advance(&mut self, start: Block, edges: &[Edge]) -> Outcome {
        if self.state.start != Some(start) || self.state.stages.is_empty() {
            self.state.undo(self.state.empty);
            self.state.stages.clear();
            (self.state.start, self.state.step) = (Some(start), None);
            self.prelude(start)?;
            self.state.stages.push(Stage { by: None, entered: self.state.mark(), executed: None });
        }
        let stages = &mut self.state.stages;
        let shared =
            stages[1..].iter().zip(edges).take_while(|(stage, edge)| stage.by == Some(**edge)).count();
        stages.truncate(shared + 1);
        if shared == edges.len() {
            stages[shared].executed = None;
        }
        let resume = stages[shared].executed.map_or(stages[shared].entered, |(mark, _)| mark);
        self.state.undo(resume);
        for (step, &edge) in edges.iter().enumerate().skip(shared) {
            self.state.step = Some(step as u32);
            let from = self.query.function[edge].from;
            let executed = self.state.stages[step].executed.unwrap_or_else(|| {
                let outcome = self.body(from);
                (self.state.mark(), outcome)
            });
            self.state.stages[step].executed = Some(executed);
            executed.1?;
            let why = self.state.terms.reasons.add(Cause::Step(step as u32));
            self.finish(from, self.query.function[edge].kind.is_normal())?;
            if !self.state.ignored.contains(&step) {
                self.test(edge, why)?;
            }
            self.choose_phis(edge, why)?;
            self.state.stages.push(Stage { by: Some(edge), entered: self.state.mark(), executed: None });
        }
        Ok(())
    }

    fn prelude(&mut self, start: Block) -> Outcome {
        let function = self.query.function;
        let dominators = &self.query.outline().dominators;
        let chain: SmallVec<[Block; 16]> =
            std::iter::successors(Some(start), |&block| dominators.idom(block))
                .take(MAX_PRELUDE + 1)
                .collect();
        for pair in chain.windows(2).rev() {
            let (block, above) = (pair[0], pair[1]);
            let entrance = self.query.outline().sole_entrance(block);
            let ways_out = entrance.as_ref().map_or(&function[above].succs[..], std::slice::from_ref);
            self.body(above)?;
            self.finish(above, ways_out.iter().all(|&edge| function[edge].kind.is_normal()))?;
            if let Some(edge) = entrance {
                let why = self.state.terms.reasons.add(Cause::Before(edge));
                self.test(edge, why)?;
                if function[block].preds.len() == 1 {
                    self.choose_phis(edge, why)?;
                    continue;
                }
            }
            self.suffer_writes_between(above, block);
        }
        Ok(())
    }

    fn suffer_writes_between(&mut self, above: Block, block: Block) {
        if self.state.log.events.is_empty() {
            return;
        }
        let Some(between) = self.query.outline().between(above, block, &mut { MAX_BETWEEN }) else {
            return self.state.log.events.push(Event::Lost);
        };
        let actions = between.into_iter().flat_map(|block| &self.plan.actions[block]);
        actions.filter(|action| action.writes).for_each(|action| self.write(action.inst));
    }

    /// The actions of a block, and apart from them a last one that control may leave before it has finished.
    fn actions(&self, block: Block) -> (&'r [Action], Option<Action>) {
        match self.plan.actions[block].split_last() {
            Some((last, others)) if may_leave_early(self.query.function, last.inst) => (others, Some(*last)),
            _ => (&self.plan.actions[block], None),
        }
    }

    fn body(&mut self, block: Block) -> Outcome {
        self.actions(block).0.iter().try_for_each(|&action| self.execute(action))
    }

    fn finish(&mut self, block: Block, is_normal: bool) -> Outcome {
        match self.actions(block).1 {
            Some(action) if is_normal => return self.execute(action),
            Some(action) => {
                self.write(action.inst);
                self.state.bind(action.inst, (Term::NAMELESS, Why::NONE));
            }
            None => {}
        }
        Ok(())
    }

    fn test(&mut self, edge: Edge, why: Why) -> Outcome {
        let Some((tested, chosen)) = self.query.edge_test(edge) else { return Ok(()) };
        let (term, binding) = self.term(tested)?;
        let terms = &mut self.state.terms;
        let mut why = terms.reasons.both(why, binding);
        if terms.oracles.contains(Oracles::EDGES) {
            return terms.assume(self.query.unit, term, &chosen, |_| why);
        }
        let known = terms[term].known.clone();
        why = terms.reasons.both(why, known.why).assuming(known.range.assumes());
        if known.range.narrowed(&chosen).is_some_and(|both| both.is_empty()) { Err(why) } else { Ok(()) }
    }

    fn choose_phis(&mut self, edge: Edge, why: Why) -> Outcome {
        let function = self.query.function;
        let mut chosen = SmallVec::<[_; 8]>::new();
        for &phi in &self.plan.phis[function[edge].to] {
            if let Op::Phi(args) = &function[phi].op {
                let (term, binding) = self.binding(args[self.query.outline().pred_index(edge)])?;
                let cause = self.cause(phi);
                let reasons = &mut self.state.terms.reasons;
                let why = reasons.both(why, cause);
                chosen.push((phi, (term, reasons.both(why, binding))));
            }
        }
        chosen.into_iter().for_each(|(phi, binding)| self.state.bind(phi, binding));
        Ok(())
    }

    fn cause(&mut self, inst: Value) -> Why {
        self.state.terms.reasons.add(Cause::Inst(inst, self.state.step))
    }

    /// The present term of a relevant value. An uninitialised one is [`Term::NAMELESS`].
    fn binding(&mut self, value: Value) -> Outcome<(Term, Why)> {
        if self.state.bindings[value].is_none() {
            // It was computed before the path, where the prelude did not see it, or else it is a phi at a join.
            let step = self.state.step.take();
            let found = match &self.query.function[value].op {
                Op::Address(place) if place.operands().next().is_none() => self.address(value, place),
                _ => Ok(self.opaque(value)),
            };
            let bound = found.map(|found| self.state.bind(value, found));
            self.state.step = step;
            bound?;
        }
        let Binding { term, why, is_inherited } = self.state.bindings[value].expect("it has just been bound");
        if let (true, Some(start), Some(_)) = (is_inherited, self.state.start, self.state.step) {
            self.state.bind(value, (term, why));
            if let Some(range) = self.ask(|query| query.on_entry(value, start)) {
                self.state.terms.assume(self.query.unit, term, &range, |terms| {
                    let cause = terms.reasons.add(Cause::Inst(value, None));
                    terms.reasons.both(why, cause)
                })?;
            }
        }
        Ok((term, why))
    }

    /// As [`Self::binding`], with a new term for each use of an uninitialised value.
    fn term(&mut self, value: Value) -> Outcome<(Term, Why)> {
        Ok(match self.binding(value)? {
            (Term::NAMELESS, _) => {
                let range = Range::full(self.query.function[value].ty);
                (self.state.terms.add(Kind::Opaque, range, Why::NONE, Why::NONE), Why::NONE)
            }
            bound => bound,
        })
    }

    /// A range from the engine, if it is of use. An empty one may only mean a variable that is never set.
    fn ask(&mut self, question: impl FnOnce(&mut Query) -> Range) -> Option<Range> {
        let range = question(self.query);
        (self.state.terms.rules.allowed.contains(range.assumes()) && !range.is_full() && !range.is_empty())
            .then_some(range)
    }

    /// A new term, with the range that the engine gives the value.
    fn opaque(&mut self, value: Value) -> (Term, Why) {
        let (range, why) = match self.ask(|query| query.of(value)) {
            Some(range) => (range, self.cause(value)),
            None => (Range::full(self.query.function[value].ty), Why::NONE),
        };
        (self.state.terms.add(Kind::Opaque, range, why, Why::NONE), Why::NONE)
    }

    fn execute(&mut self, Action { inst, computes, infers, writes }: Action) -> Outcome {
        let (unit, function) = (self.query.unit, self.query.function);
        if writes {
            self.write(inst);
        }
        if let Op::Call { callee, .. } = function[inst].op
            && let Some(needs) = unit.body(callee).and_then(|body| unit.behaviour(body).never_returns)
            && self.state.terms.rules.allowed.contains(needs)
        {
            return Err(self.cause(inst).assuming(needs));
        }
        if computes {
            let binding = self.compute(inst)?;
            self.state.bind(inst, binding);
        }
        if infers {
            for (value, inference) in inferences(unit, function, inst) {
                if let Some(range) = inference.range(&self.state.terms.rules, function[value].ty) {
                    self.infer(inst, value, &range)?;
                }
            }
        }
        if let Some((callee, args)) = unit.call_of(function, inst)
            && args.iter().any(|&arg| self.plan.relevant.contains(arg))
        {
            for (position, range) in &unit.exits(callee).afterwards {
                self.infer(inst, args[*position], range)?;
            }
        }
        Ok(())
    }

    fn compute(&mut self, inst: Value) -> Outcome<(Term, Why)> {
        let function = self.query.function;
        if let Some((operation, values)) = Operation::of(function, inst) {
            if operation.is_copy() {
                return self.binding(values[0]);
            }
            let (mut operands, mut why) = ([Term::NAMELESS; 3], Why::NONE);
            for (operand, value) in operands.iter_mut().zip(values) {
                *operand = self.term_because(value, &mut why)?;
            }
            let kind = Kind::Operation(operation, operands);
            return self.state.terms.compute(self.query.unit, kind, why);
        }
        match &function[inst].op {
            Op::Address(place) => self.address(inst, place),
            Op::Load(place) if place.access == Access::Plain => self.load(inst, place),
            Op::Store(place, value)
                if place.access == Access::Plain && keeps_whole(place, function[*value].ty) =>
            {
                let (at, mut why) = self.location(locate(function, place))?;
                let (term, ty, step) =
                    (self.term_because(*value, &mut why)?, function[*value].ty, self.state.step);
                self.state.log.events.push(Event::Holds { at, ty, term, why, inst, step });
                Ok((Term::NAMELESS, Why::NONE))
            }
            Op::Call { .. } => self.call(inst),
            _ => Ok(self.opaque(inst)),
        }
    }

    fn call(&mut self, inst: Value) -> Outcome<(Term, Why)> {
        let unit = self.query.unit;
        let call = unit.call_of(self.query.function, inst);
        let Some((callee, args)) = call.filter(|&(callee, _)| !unit.exits(callee).deciding.is_empty()) else {
            return Ok(self.opaque(inst));
        };
        let (mut operands, mut why) = ([Term::NAMELESS; 3], self.cause(inst));
        for (operand, &position) in operands.iter_mut().zip(&unit.exits(callee).deciding) {
            *operand = self.term_because(args[position], &mut why)?;
        }
        let (term, why) = self.state.terms.compute(unit, Kind::Call(callee, operands), why)?;
        if let Some(range) = self.ask(|query| query.of(inst)) {
            self.state.terms.assume(unit, term, &range, |_| why)?;
        }
        Ok((term, why))
    }

    /// Learns that `value` is in `range`, because `inst` has finished.
    fn infer(&mut self, inst: Value, value: Value, range: &Range) -> Outcome {
        if !self.plan.relevant.contains(value) || !self.state.terms.rules.allowed.contains(range.assumes()) {
            return Ok(());
        }
        let ((term, why), step) = (self.term(value)?, self.state.step);
        self.state.terms.assume(self.query.unit, term, range, |terms| {
            let cause = terms.reasons.add(Cause::Inst(inst, step));
            terms.reasons.both(why, cause)
        })
    }

    fn term_because(&mut self, value: Value, why: &mut Why) -> Outcome<Term> {
        let (term, binding) = self.term(value)?;
        *why = self.state.terms.reasons.both(*why, binding);
        Ok(term)
    }

    fn location(&mut self, location: Location<Value>) -> Outcome<(Location<Term>, Why)> {
        let (mut why, mut outcome) = (Why::NONE, Ok(()));
        let location = location.map(|value| {
            self.term_because(value, &mut why).unwrap_or_else(|conflict| {
                outcome = Err(conflict);
                Term::NAMELESS
            })
        });
        outcome.map(|()| (self.state.terms.resolve(location), why))
    }

    fn address(&mut self, value: Value, place: &Place) -> Outcome<(Term, Why)> {
        let ty = self.query.function[value].ty;
        let (at, why) = self.location(Location { size: Some(0), ..Location::from(place) })?;
        let kind = Kind::Address(ty, at);
        if let Some(term) = self.state.terms.find(&kind) {
            return Ok((term, why));
        }
        let (range, mut reason) = match place.base {
            Base::Pointer(pointer) => {
                let base = self.term(pointer)?.0;
                let terms = &self.state.terms;
                let known = &terms[base].known;
                let range = known.range.as_int().and_then(|base| terms.rules.address_within(base, place));
                (range.map(|range| range.assuming(known.range.assumes())), known.why)
            }
            _ => (self.ask(|query| query.of(value)), Why::NONE),
        };
        reason = self.state.terms.reasons.both(reason, why);
        Ok((self.state.terms.add(kind, range.unwrap_or(Range::full(ty)), reason, why), why))
    }

    fn load(&mut self, inst: Value, place: &Place) -> Outcome<(Term, Why)> {
        let (module, function) = (self.query.unit.module, self.query.function);
        let (ty, (at, why)) = (function[inst].ty, self.location(locate(function, place))?);
        if self.query.oracles.contains(Oracles::TABLES)
            && at.size.is_some()
            && table::containing(module, &at).is_some()
        {
            let cause = self.cause(inst);
            let why = self.state.terms.reasons.both(why, cause);
            return self.state.terms.compute(self.query.unit, Kind::Entry(ty, at), why);
        }
        let (allowed, is_on) = (self.state.terms.rules.allowed, self.query.oracles.contains(Oracles::MEMORY));
        if !is_on || at.root.is_shared(function) && !allowed.contains(Assumptions::RACE) {
            return Ok(self.opaque(inst));
        }
        let State { log, terms, .. } = &mut *self.state;
        if let Some((term, seen)) = log.recall(&at, ty, (module, function), &mut terms.reasons)
            && allowed.contains(seen.assumes)
        {
            let cause = self.cause(inst);
            let reasons = &mut self.state.terms.reasons;
            return Ok((term, [seen, cause].into_iter().fold(why, |a, b| reasons.both(a, b))));
        }
        let (term, step) = (self.opaque(inst).0, self.state.step);
        self.state.log.events.push(Event::Holds { at, ty, term, why, inst, step });
        Ok((term, Why::NONE))
    }

    /// Logs what `inst` may write. A value that has no term yet gets none, since it may belong to another trip.
    fn write(&mut self, inst: Value) {
        let (unit, state) = (self.query.unit, &mut *self.state);
        if state.log.events.is_empty() {
            return;
        }
        let summary = |callee| Some(&unit.behaviour(unit.body(callee)?).writes[..]);
        unit.writes_of(self.query.function, inst, summary, |write: Write<Value>| {
            let mut why = Why::NONE;
            let write = write.map(|location| {
                let location = location.map(|value| {
                    let Some(binding) = state.bindings[value] else { return Term::NAMELESS };
                    why = state.terms.reasons.both(why, binding.why);
                    binding.term
                });
                match state.terms.resolve(location) {
                    Location { root: Root::Pointer(Term::NAMELESS), .. } => Location::at(Root::Anywhere),
                    resolved => resolved,
                }
            });
            state.log.wrote(write, why);
        });
    }

    pub fn range_of(&self, value: Value) -> Option<Range> {
        let binding = self.state.bindings[value].filter(|binding| binding.term != Term::NAMELESS)?;
        let known = &self.state.terms[binding.term].known;
        Some(known.range.clone().assuming(known.why.assumes | binding.why.assumes))
    }

    pub fn arguments(self) -> Arguments {
        let params = self.query.function.params.iter();
        let followed: Vec<_> =
            params.filter_map(|&param| Some((param, self.state.bindings[param]?.term))).collect();
        let mut arguments = Arguments::default();
        for (index, &(param, term)) in followed.iter().enumerate() {
            arguments
                .ranges
                .extend(self.range_of(param).filter(|range| !range.is_full()).map(|range| (param, range)));
            for &(other, other_term) in &followed[index + 1..] {
                let (relation, _) = self.state.terms.relation(term, other_term);
                if !relation.contains(Relation::ORDERED) {
                    arguments.relations.push((param, relation, other));
                }
            }
        }
        arguments
    }
}
