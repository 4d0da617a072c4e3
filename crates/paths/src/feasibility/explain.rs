//! Puts a proof in the source's terms: "line 12 needs `n > 0`, but line 9 took `n <= 0`".

use std::collections::BTreeSet;

use primrose_ir::graph::Dominators;
use primrose_ir::{Base, BinaryOp, Edge, Op, Value};
use primrose_ranges::{Assumptions, Contradiction, Premise, Query};

use super::{Proof, Prover};

/// How many values behind one test are searched for assignments to tell of.
const MOST_TRACED: usize = 32;

impl Prover<'_> {
    /// Why no run takes a proof's blocks, or `None` if the proof is not this function's. It does not say what
    /// the proof assumes.
    pub fn explain(&mut self, proof: &Proof) -> Option<String> {
        let Some(found) = self.replay(proof) else { return Some(self.explain_bits(proof)?.0) };
        // Intervals know a callee only by its summary, and may not know where a range came from. The solver can say.
        let is_call = |&inst: &Value| matches!(self.spelling.function[inst].op, Op::Call { .. });
        let is_vague =
            found.insts.iter().any(|inst| is_call(inst) && !self.unit.is_endless_call(self.func, *inst));
        let (reason, has_facts) = self.explain_intervals(found)?;
        let fuller = (is_vague || !has_facts).then(|| self.explain_bits(proof)).flatten();
        Some(
            fuller
                .filter(|&(_, cites_range)| !cites_range || !has_facts)
                .map_or(reason, |(fuller, _)| fuller),
        )
    }

    /// The reason, and whether it has any fact to go on.
    fn explain_intervals(&self, found: Contradiction) -> Option<(String, bool)> {
        let Contradiction { steps, before: mut tests, insts, assumes, .. } = found;
        let (function, edges) = (self.spelling.function, self.solver.edges());
        let (phrases, mut query) = (self.phrases(self.func), self.unit.query(self.func));
        tests.extend(steps.iter().map(|&step| edges[step]));
        tests.retain(|&edge| self.spelling.condition(edge).is_some());
        let needed = tests.pop();

        let mut facts: Vec<_> = insts.iter().filter_map(|&inst| self.event(inst, edges, assumes)).collect();
        facts.extend(self.definitions(&[&tests[..], needed.as_slice()].concat(), &insts, edges));
        facts.extend(tests.iter().filter_map(|&edge| phrases.test(edge, "took")));
        let is_unexplained = facts.is_empty();
        facts.extend(insts.iter().filter_map(|&inst| self.bound(&mut query, inst, is_unexplained)));
        if facts.is_empty() {
            facts.extend(needed.and_then(|edge| self.tested_range(&mut query, edge)));
        }
        if needed.is_none()
            && let Some(&call) = insts.iter().rfind(|&&inst| self.unit.is_endless_call(self.func, inst))
        {
            let (call, line) = (self.spelling.definition(call), phrases.line(function[call].loc));
            return Some((format!("the call `{call}` on {line} never returns"), true));
        }
        let last = insts.last().and_then(|&inst| function[inst].loc);
        let (end, has_facts) =
            (last.or(function[function[*edges.last()?].from].terminator_loc), !facts.is_empty());
        Some((phrases.sentence(needed, facts, end), has_facts))
    }

    /// Each premise that the solver cannot do without, and whether one is only a range that intervals gave.
    fn explain_bits(&mut self, proof: &Proof) -> Option<(String, bool)> {
        let (start, edges) = self.edges_of(&proof.vertices)?;
        let mut premises = self.bits()?.premises(start, &edges, proof.assumes)?;
        let function = self.spelling.function;
        let premise_of = |edge: Edge| (None, Premise::Test(function[edge].from));
        let needed = edges.iter().copied().rfind(|&edge| premises.contains(&premise_of(edge)));
        premises.retain(|&premise| Some(premise) != needed.map(premise_of));

        let (dominators, mut query) = (Dominators::new(function), self.unit.query(self.func));
        let is_only_way = |edge: &&Edge| {
            let to = function[**edge].to;
            function[to].preds.len() == 1 && dominators.dominates(to, start)
        };
        let facts = premises.iter().filter_map(|&(callee, premise)| {
            let phrases = self.phrases(callee.unwrap_or(self.func));
            match (callee, premise) {
                (None, Premise::Test(block)) => {
                    phrases.test(*edges.iter().find(|&&edge| function[edge].from == block)?, "took")
                }
                (_, Premise::EarlierTest(block))
                    if let Some(&edge) = function[block].succs.iter().find(is_only_way) =>
                {
                    phrases.test(edge, "had taken")
                }
                (_, Premise::Test(block) | Premise::EarlierTest(block)) => {
                    phrases.test(*phrases.spelling.function[block].succs.first()?, "branched on")
                }
                (_, Premise::Statement(inst)) => phrases.statement(inst),
                (_, Premise::Result(inst)) => Some(phrases.result(inst)),
                (_, Premise::Defined(inst)) => phrases.definedness(inst),
                (_, Premise::Range(value)) => {
                    let range = phrases.range(&phrases.subject(value), value, &query.of(value))?;
                    Some(format!("{range} at {}", phrases.line(phrases.place_of(value))))
                }
            }
        });
        let end = function[function[*edges.last()?].from].terminator_loc;
        let cites_range = premises.iter().any(|(_, premise)| matches!(premise, Premise::Range(_)));
        Some((self.phrases(self.func).sentence(needed, facts.collect(), end), cites_range))
    }

    /// Follows a proof as far as its contradiction, and leaves out the tests that it can do without.
    fn replay(&mut self, proof: &Proof) -> Option<Contradiction> {
        self.start(*proof.vertices.first()?);
        for &next in &proof.vertices[1..] {
            for edge in self.route(next)? {
                if self
                    .solver
                    .push(edge)
                    .is_some_and(|found| found.assumes.is_empty() || !proof.is_outright())
                {
                    return self.solver.shortest();
                }
            }
            self.run.push(next);
        }
        None
    }

    /// What an instruction did, on a run that takes `edges`.
    fn event(&self, inst: Value, edges: &[Edge], assumes: Assumptions) -> Option<String> {
        let (spelling, function) = (self.spelling, self.spelling.function);
        let data = &function[inst];
        let (loc, deed) = match data.op {
            Op::Phi(ref args) => {
                let edge = *edges.iter().rfind(|&&edge| Some(function[edge].to) == data.block)?;
                let arg = args[function.pred_index(edge)];
                if matches!(function[arg].op, Op::Phi(_) | Op::Param(_) | Op::Undef) {
                    return None;
                }
                let loc = function[arg].loc.or(function[function[edge].from].terminator_loc);
                match data.name {
                    Some(name) => (loc, format!("set `{} = {}`", &function[name], spelling.definition(arg))),
                    None => (loc, format!("gave `{}`", spelling.definition(arg))),
                }
            }
            Op::Store(_, value) if !self.is_dereference(inst, assumes) => {
                (data.loc, format!("set `{} = {}`", spelling.place(inst), spelling.stored(inst, value)))
            }
            Op::Load(place) | Op::Store(place, _) if self.is_dereference(inst, assumes) => {
                let Base::Pointer(pointer) = place.base else { return None };
                (data.loc, format!("dereferenced `{}`", spelling.value(pointer)))
            }
            Op::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor)
                if assumes.contains(Assumptions::DIVISION) =>
            {
                (data.loc, format!("divided by `{}`", spelling.value(divisor)))
            }
            Op::Binary(BinaryOp::Shl | BinaryOp::Shr, _, count) if assumes.contains(Assumptions::SHIFT) => {
                (data.loc, format!("shifted by `{}`", spelling.value(count)))
            }
            _ => return None,
        };
        Some(format!("{} {deed}", self.phrases(self.func).line(loc)))
    }

    fn is_dereference(&self, inst: Value, assumes: Assumptions) -> bool {
        let place = self.spelling.function[inst].op.place();
        assumes.contains(Assumptions::NULL)
            && place.is_some_and(|place| matches!(place.base, Base::Pointer(_)))
    }

    /// What is known of a value wherever it is used. That of a call always counts; any other is a last resort.
    fn bound(&self, query: &mut Query, inst: Value, needed: bool) -> Option<String> {
        let is_call = matches!(self.spelling.function[inst].op, Op::Call { .. });
        let phrases = self.phrases(self.func);
        (is_call || needed).then(|| phrases.range(&phrases.subject(inst), inst, &query.of(inst))).flatten()
    }

    /// The assignments that tie the variables of some tests to each other, or to the instructions of a proof. A
    /// variable that all the tests are about needs none.
    fn definitions(&self, tests: &[Edge], insts: &[Value], edges: &[Edge]) -> Vec<String> {
        let function = self.spelling.function;
        let behind = |root: Value| {
            let (mut found, mut pending) = (BTreeSet::new(), vec![root]);
            while let Some(value) = pending.pop().filter(|_| found.len() < MOST_TRACED) {
                match &function[value].op {
                    _ if !found.insert(value) => {}
                    op @ (Op::Unary(..) | Op::Binary(..) | Op::Compare(..) | Op::Select(..)) => {
                        pending.extend(op.operands());
                    }
                    Op::Phi(args) if insts.contains(&value) => {
                        let taken =
                            edges.iter().rfind(|&&edge| Some(function[edge].to) == function[value].block);
                        pending.extend(taken.map(|&edge| args[function.pred_index(edge)]));
                    }
                    _ => {}
                }
            }
            found
        };
        let tested = tests.iter().filter_map(|&edge| function[function[edge].from].terminator.operand());
        let stored = insts.iter().filter_map(|&inst| match function[inst].op {
            Op::Store(_, value) => Some(value),
            _ => None,
        });
        let slices: Vec<_> = tested.chain(stored).map(behind).collect();
        let is_needed = |value: &Value| {
            matches!(function[*value].op, Op::Unary(..) | Op::Binary(..) | Op::Compare(..) | Op::Select(..))
                && function[*value].name.is_some()
                && (slices.len() == 1 || !slices.iter().all(|slice| slice.contains(value)))
        };
        let all: BTreeSet<_> = slices.iter().flatten().copied().filter(is_needed).collect();
        all.into_iter().filter_map(|value| self.phrases(self.func).statement(value)).collect()
    }

    /// The range of the left side of an edge's test.
    fn tested_range(&self, query: &mut Query, edge: Edge) -> Option<String> {
        let function = self.spelling.function;
        let block = function[edge].from;
        let (mut value, _) = self.spelling.innermost_test(function[block].terminator.operand()?, true);
        if let (Op::Compare(_, left, _), None) = (&function[value].op, function[value].name) {
            value = *left;
        }
        self.phrases(self.func).range(&self.spelling.value(value), value, &query.on_exit(value, block))
    }
}
