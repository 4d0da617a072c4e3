//! Puts a proof in the source's terms: "line 12 needs `n > 0`, but line 9 took `n <= 0`".

use primrose_ir::{Base, BinaryOp, Edge, Loc, Op, Value};
use primrose_ranges::{Assumptions, Contradiction, Query, Range};

use super::{Proof, Prover};

impl Prover<'_> {
    /// Why no run takes a proof's blocks, or `None` if the proof is not this function's. It does not say what
    /// the proof assumes.
    pub fn explain(&mut self, proof: &Proof) -> Option<String> {
        let Contradiction { steps, before: mut tests, insts, assumes, .. } = self.replay(proof)?;
        let (function, edges) = (self.spelling.function, self.solver.edges());
        let mut query = self.unit.query(self.func);
        tests.extend(steps.iter().map(|&step| edges[step]));
        tests.retain(|&edge| self.spelling.condition(edge).is_some());
        let needed = tests.pop();

        let mut facts: Vec<_> = insts.iter().filter_map(|&inst| self.event(inst, edges, assumes)).collect();
        facts.extend(needed.map(|edge| self.compared(edge)).unwrap_or_default());
        facts.extend(tests.iter().filter_map(|&edge| self.test(edge, "took")));
        let is_unexplained = facts.is_empty();
        facts.extend(insts.iter().filter_map(|&inst| self.bound(&mut query, inst, is_unexplained)));
        if facts.is_empty() {
            facts.extend(needed.and_then(|edge| self.tested_range(&mut query, edge)));
        }
        facts.dedup();
        let facts = facts.join(" and ");
        Some(match needed.and_then(|edge| self.test(edge, "needs")) {
            Some(needs) if facts.is_empty() => format!("{needs}, which cannot hold there"),
            Some(needs) => format!("{needs}, but {facts}"),
            None => {
                let block = &function[function[*edges.last()?].from];
                let line =
                    self.line(insts.last().and_then(|&inst| function[inst].loc).or(block.terminator_loc));
                format!("no run gets past {line}{}{facts}", if facts.is_empty() { "" } else { ": " })
            }
        })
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

    fn line(&self, loc: Option<Loc>) -> String {
        let function = self.spelling.function;
        match loc {
            Some(loc) if function.loc.is_none_or(|own| own.file == loc.file) => format!("line {}", loc.line),
            Some(loc) => format!("line {} of {}", loc.line, &function[loc.file]),
            None => "the compiler's own code".to_owned(),
        }
    }

    fn test(&self, edge: Edge, verb: &str) -> Option<String> {
        let function = self.spelling.function;
        let line = self.line(function[function[edge].from].terminator_loc);
        Some(format!("{line} {verb} `{}`", self.spelling.condition(edge)?))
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
                (data.loc, format!("set `{} = {}`", spelling.place(inst), spelling.value(value)))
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
        Some(format!("{} {deed}", self.line(loc)))
    }

    fn is_dereference(&self, inst: Value, assumes: Assumptions) -> bool {
        let place = self.spelling.function[inst].op.place();
        assumes.contains(Assumptions::NULL)
            && place.is_some_and(|place| matches!(place.base, Base::Pointer(_)))
    }

    /// What is known of a value wherever it is used. That of a call always counts; any other is a last resort.
    fn bound(&self, query: &mut Query, inst: Value, needed: bool) -> Option<String> {
        let is_call = matches!(self.spelling.function[inst].op, Op::Call { .. });
        let subject = if is_call { self.spelling.definition(inst) } else { self.spelling.value(inst) };
        (is_call || needed).then(|| self.range(&subject, inst, &query.of(inst))).flatten()
    }

    /// Where the two variables that an edge's test compares were computed, since a range cannot say how they relate.
    fn compared(&self, edge: Edge) -> Vec<String> {
        let (spelling, function) = (self.spelling, self.spelling.function);
        let test = function[function[edge].from]
            .terminator
            .operand()
            .map(|test| spelling.innermost_test(test, true).0);
        let Some(&Op::Compare(_, left, right)) = test.map(|test| &function[test].op) else {
            return Vec::new();
        };
        let definition = |side: Value| {
            let side = spelling.unwrapped(side);
            let name = function[side]
                .name
                .filter(|_| matches!(function[side].op, Op::Binary(..) | Op::Unary(..)))?;
            Some(format!(
                "{} set `{} = {}`",
                self.line(function[side].loc),
                &function[name],
                spelling.definition(side)
            ))
        };
        if function[right].block.is_none() && !function.params.contains(&right) {
            return Vec::new();
        }
        [left, right].into_iter().filter_map(definition).collect()
    }

    /// The range of the left side of an edge's test.
    fn tested_range(&self, query: &mut Query, edge: Edge) -> Option<String> {
        let function = self.spelling.function;
        let block = function[edge].from;
        let (mut value, _) = self.spelling.innermost_test(function[block].terminator.operand()?, true);
        if let (Op::Compare(_, left, _), None) = (&function[value].op, function[value].name) {
            value = *left;
        }
        self.range(&self.spelling.value(value), value, &query.on_exit(value, block))
    }

    fn range(&self, subject: &str, value: Value, range: &Range) -> Option<String> {
        let is_pointer = self.spelling.function[value].ty.is_pointer();
        let holds = match range.as_int() {
            _ if range.is_full() || range.is_empty() => return None,
            Some(int) if is_pointer && !int.contains(0) => "is never null".to_owned(),
            Some(int) if let Some(only) = int.as_constant() => format!("is {only}"),
            _ => format!("is within {range}"),
        };
        Some(format!("`{subject}` {holds}"))
    }
}
