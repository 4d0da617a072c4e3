//! Executes a path: first the blocks that dominate its start, then its own edges.
//!
//! Every run that comes to the start has passed its dominators, in order. So they are executed as a prelude, which
//! gives the path their tests and their loads. Where other ways join, the phis take the engine's ranges, and memory
//! suffers every write that may have run in between.

use primrose_ir::{Block, Edge, EntityRef, Op, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::memory::{Event, Log};
use super::plan::{Action, Plan};
use super::propagate::{Outcome, Solver};
use super::reasons::{Cause, Why};
use super::terms::{self, Kind, Term, Terms};
use super::{Arguments, Contradiction};
use crate::engine::Fact;
use crate::ops::{Rules, is_scalar};
use crate::{Assumptions, Oracles, Query, Range, Relation};

/// How many dominators the prelude has.
const MAX_PRELUDE: usize = 48;
/// How many edges are followed to find what runs between two dominators.
const MAX_BETWEEN: u32 = 200;

/// The term that a value has at present.
#[derive(Clone, Copy)]
pub(super) struct Binding {
    pub term: Term,
    pub why: Why,
    /// The value was computed before the path, and the engine has not been asked about it yet.
    pub is_inherited: bool,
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
    pub terms: Terms,
    pub log: Log,
    pub start: Option<Block>,
    /// The position of the pushed edge that is being executed. In the prelude there is none.
    pub step: Option<u32>,
    bindings: Vec<Option<Binding>>,
    trail: Vec<(Value, Option<Binding>)>,
    empty: Mark,
    stages: Vec<Stage>,
    /// How many edges at the start of the path are sure not to have changed since it was followed.
    pub unchanged: usize,
    /// The positions of the edges whose tests are left out.
    ignored: Vec<usize>,
}

impl State {
    pub fn new(query: &mut Query, plan: &Plan, allowed: Assumptions) -> Self {
        let function = query.function;
        let mut terms = Terms::new(Rules { allowed, ..query.rules });
        let mut bindings = vec![None; if plan.is_blind { 0 } else { function.values.len() }];
        for value in plan.relevant.iter() {
            let (op, ty) = (&function[value].op, function[value].ty);
            let mut constant = || query.settle(|query| query.read(Fact::Defined(value)));
            let term = match op {
                Op::Const(_) | Op::Float(_) => match constant() {
                    range if range.is_single() => terms.constant(&query.pool, range),
                    range if range.is_full() => Term::NAMELESS,
                    range => terms.leaf(Kind::Float(ty, range.set), range),
                },
                &Op::Param(position) => terms.leaf(Kind::Argument(position), query.pool.full(ty)),
                Op::Undef => Term::NAMELESS,
                _ => continue,
            };
            bindings[value.index()] =
                Some(Binding { term, why: Why::NONE, is_inherited: matches!(op, Op::Param(_)) });
        }
        let empty = Mark { terms: terms.mark(), bindings: 0, events: 0 };
        let (log, trail, start, stages, unchanged, step, ignored) = Default::default();
        Self { terms, log, bindings, trail, empty, start, stages, unchanged, step, ignored }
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
            self.bindings[value.index()] = old;
        }
    }

    pub fn bound(&self, value: Value) -> Option<Binding> {
        self.bindings[value.index()]
    }

    pub fn bind(&mut self, value: Value, (term, why): (Term, Why)) {
        let binding = Binding { term, why, is_inherited: self.step.is_none() && term != Term::NAMELESS };
        self.trail.push((value, self.bindings[value.index()].replace(binding)));
    }
}

/// A state, with what it takes to advance it.
pub(super) struct Run<'r, 'u> {
    pub query: &'r mut Query<'u>,
    pub plan: &'r Plan,
    pub state: &'r mut State,
}

impl<'r, 'u> Run<'r, 'u> {
    pub fn new(query: &'r mut Query<'u>, plan: &'r Plan, state: &'r mut State) -> Self {
        Self { query, plan, state }
    }

    pub fn solver(&mut self) -> Solver<'_, 'u> {
        Solver { terms: &mut self.state.terms, query: self.query }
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
        let sure = std::mem::replace(&mut self.state.unchanged, edges.len()).min(stages.len() - 1);
        let later = stages[sure + 1..].iter().zip(&edges[sure..]);
        let shared = sure + later.take_while(|(stage, edge)| stage.by == Some(**edge)).count();
        stages.truncate(shared + 1);
        if shared == edges.len() {
            stages[shared].executed = None;
        }
        let resume = stages[shared].executed.map_or(stages[shared].entered, |(mark, _)| mark);
        self.state.undo(resume);
        for (step, &edge) in edges.iter().enumerate().skip(shared) {
            self.state.step = Some(step as u32);
            let from = self.query.function[edge].from;
            let end = edges[..step].last().map_or(start, |&last| self.query.function[last].to);
            let executed = self.state.stages[step].executed.unwrap_or_else(|| {
                let outcome = self.execute_all(self.plan.body(end));
                (self.state.mark(), outcome)
            });
            self.state.stages[step].executed = Some(executed);
            executed.1?;
            if end != from {
                self.leap(end, from)?;
            }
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

    /// Goes from the end of one block by any way to another, and executes that. What may have run between is forgotten.
    fn leap(&mut self, from: Block, to: Block) -> Outcome {
        let function = self.query.function;
        let (mut between, mut pending) = (FxHashSet::default(), function[from].succs.to_vec());
        let mut changed: Vec<Value> = self.plan.phis(to).to_vec();
        changed.extend(function[from].insts.last().filter(|_| !self.plan.last(from).is_empty()));
        while let Some(edge) = pending.pop() {
            let block = function[edge].to;
            if block != to && between.insert(block) {
                pending.extend(&function[block].succs);
                changed.extend(&function[block].insts);
            }
        }
        for value in changed {
            if self.plan.relevant.contains(value) && is_scalar(function[value].ty) {
                let unknown = self.opaque(value);
                self.state.bind(value, unknown);
            }
        }
        self.state.log.events.push(Event::Lost);
        self.execute_all(self.plan.body(to))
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
            let entrance = self.query.outline().sole_entry(block);
            let ways_out = entrance.as_ref().map_or(&function[above].succs[..], std::slice::from_ref);
            self.execute_all(self.plan.body(above))?;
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
        match self.query.outline().between(self.query.function, above, block, MAX_BETWEEN) {
            Some(between) => between.into_iter().for_each(|block| {
                self.suffer_writes(self.plan.body(block));
                self.suffer_writes(self.plan.last(block));
            }),
            None => self.state.log.events.push(Event::Lost),
        }
    }

    fn suffer_writes(&mut self, actions: &[Action]) {
        for action in actions {
            if let Action::Write(write) = action {
                self.write(write);
            }
        }
    }

    /// Executes the last instruction of a block, or if it may not have finished, only its writes.
    fn finish(&mut self, block: Block, is_normal: bool) -> Outcome {
        if is_normal {
            return self.execute_all(self.plan.last(block));
        }
        self.suffer_writes(self.plan.last(block));
        if let Some(&unfinished) = self.query.function[block].insts.last() {
            self.state.bind(unfinished, (Term::NAMELESS, Why::NONE));
        }
        Ok(())
    }

    fn test(&mut self, edge: Edge, why: Why) -> Outcome {
        let Some((tested, chosen)) = self.query.edge_test(edge) else { return Ok(()) };
        let (term, binding) = self.term(tested)?;
        if self.query.oracles.contains(Oracles::EDGES) {
            return self.solver().assume(term, chosen, |terms| terms.reasons.both(why, binding));
        }
        let (known, reasons) = (self.state.terms[term].known, &mut self.state.terms.reasons);
        let why = [binding, known.why].into_iter().fold(why, |a, b| reasons.both(a, b));
        if self.query.pool.meet(known.range, chosen).is_empty() {
            Err(why.assuming(known.range.assumes))
        } else {
            Ok(())
        }
    }

    fn choose_phis(&mut self, edge: Edge, why: Why) -> Outcome {
        let function = self.query.function;
        let mut chosen = SmallVec::<[_; 8]>::new();
        for &phi in self.plan.phis(function[edge].to) {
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

    pub fn range_of(&self, value: Value) -> Option<Range> {
        let binding = self.state.bound(value).filter(|binding| binding.term != Term::NAMELESS)?;
        let known = self.state.terms[binding.term].known;
        Some(self.query.pool.range(known.range).assuming(known.why.assumes | binding.why.assumes))
    }

    pub fn arguments(mut self) -> Arguments {
        let params = self.query.function.params.iter();
        let followed: Vec<_> =
            params.filter_map(|&param| Some((param, self.state.bound(param)?.term))).collect();
        let mut arguments = Arguments::default();
        for (index, &(param, term)) in followed.iter().enumerate() {
            arguments
                .ranges
                .extend(self.range_of(param).filter(|range| !range.is_full()).map(|range| (param, range)));
            for &(other, other_term) in &followed[index + 1..] {
                let (relation, _) = self.solver().relation(term, other_term);
                if !relation.contains(Relation::ORDERED) {
                    arguments.relations.push((param, relation, other));
                }
            }
        }
        arguments
    }
}
