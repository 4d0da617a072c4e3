//! Executes instructions on a path: each gives its value a term, or logs what it does to memory.

use primrose_ir::{Base, Op, Place, Value};

use super::memory::Event;
use super::plan::Action;
use super::propagate::Outcome;
use super::reasons::{Cause, Why};
use super::run::{Binding, Run, State};
use super::terms::{Kind, Term};
use crate::engine::Fact;
use crate::memory::{Location, Root, Write, table};
use crate::pool::Known;
use crate::{Assumptions, At, Oracles, Query};

/// A term, and why a value has it.
type Named = (Term, Why);

impl Run<'_, '_> {
    pub fn execute_all(&mut self, actions: &[Action]) -> Outcome {
        for action in actions {
            let (inst, named) = match *action {
                Action::Write(ref write) => {
                    self.write(write);
                    continue;
                }
                Action::Stop(call, needs) if self.may_assume(needs) => {
                    return Err(self.cause(call).assuming(needs));
                }
                Action::Infer(inst, value, range) if self.may_assume(range.assumes) => {
                    let named = self.term(value)?;
                    self.learn(named, range, Cause::Inst(inst, self.state.step))?;
                    continue;
                }
                Action::Stop(..) | Action::Infer(..) => continue,
                Action::Store(inst, at, value) => {
                    self.store(inst, at, value)?;
                    continue;
                }
                Action::Copy(inst, from) => (inst, self.binding(from)?),
                Action::Operate(inst, operation) => {
                    let (operands, why) =
                        self.operands(self.query.outline().values[inst].operands.iter().copied(), Why::NONE)?;
                    (inst, self.solver().compute(Kind::Operation(operation, operands), why)?)
                }
                Action::Load(inst, at) => (inst, self.load(inst, at)?),
                Action::Compute(inst) => (inst, self.compute(inst)?),
            };
            self.state.bind(inst, named);
        }
        Ok(())
    }

    fn may_assume(&self, needs: Assumptions) -> bool {
        self.state.terms.rules.allowed.contains(needs)
    }

    pub fn cause(&mut self, inst: Value) -> Why {
        self.state.terms.reasons.add(Cause::Inst(inst, self.state.step))
    }

    fn learn(&mut self, (term, why): Named, range: Known, cause: Cause) -> Outcome {
        self.solver().assume(term, range, |terms| {
            let cause = terms.reasons.add(cause);
            terms.reasons.both(why, cause)
        })
    }

    /// The present term of a relevant value. An uninitialised one is [`Term::NAMELESS`].
    #[inline]
    pub fn binding(&mut self, value: Value) -> Outcome<Named> {
        match self.state.bound(value) {
            Some(Binding { term, why, is_inherited }) if !is_inherited || self.state.step.is_none() => {
                Ok((term, why))
            }
            bound => self.inherit(value, bound),
        }
    }

    /// The first use of a value from before the path. If the prelude did not compute it, it is a phi at a join, or
    /// from further up.
    fn inherit(&mut self, value: Value, bound: Option<Binding>) -> Outcome<Named> {
        let named = match bound {
            Some(binding) => (binding.term, binding.why),
            None => {
                let step = self.state.step.take();
                let named = match &self.query.function[value].op {
                    Op::Address(place) if place.operands().next().is_none() => self.address(value, place),
                    _ => Ok(self.opaque(value)),
                };
                self.state.step = step;
                named?
            }
        };
        self.state.bind(value, named);
        if let (Some(start), Some(_)) = (self.state.start, self.state.step)
            && let Some(range) = self.ask(|query| query.known_at(value, At::Entry(start)))
        {
            self.learn(named, range, Cause::Inst(value, None))?;
        }
        Ok(named)
    }

    /// As [`Self::binding`], with a new term for each use of an uninitialised value.
    #[inline]
    pub fn term(&mut self, value: Value) -> Outcome<Named> {
        Ok(match self.binding(value)? {
            (Term::NAMELESS, _) => {
                let range = self.query.pool.full(self.query.function[value].ty);
                (self.state.terms.add(Kind::Opaque, range, Why::NONE, Why::NONE), Why::NONE)
            }
            named => named,
        })
    }

    fn term_because(&mut self, value: Value, why: &mut Why) -> Outcome<Term> {
        let (term, binding) = self.term(value)?;
        *why = self.state.terms.reasons.both(*why, binding);
        Ok(term)
    }

    fn operands(&mut self, values: impl Iterator<Item = Value>, mut why: Why) -> Outcome<([Term; 3], Why)> {
        let mut operands = [Term::NAMELESS; 3];
        for (operand, value) in operands.iter_mut().zip(values) {
            *operand = self.term_because(value, &mut why)?;
        }
        Ok((operands, why))
    }

    /// A range from the engine, if it is of use. An empty one may only mean a variable that is never set.
    fn ask(&mut self, question: impl Fn(&mut Query) -> Known) -> Option<Known> {
        Some(self.query.settle(question))
            .filter(|range| !range.is_full() && !range.is_empty() && self.may_assume(range.assumes))
    }

    fn defined(&mut self, value: Value) -> Option<Known> {
        self.ask(|query| query.read(Fact::Defined(value)))
    }

    /// A new term, with the range that the engine gives the value.
    pub fn opaque(&mut self, value: Value) -> Named {
        let (range, why) = match self.defined(value) {
            Some(range) => (range, self.cause(value)),
            None => (self.query.pool.full(self.query.function[value].ty), Why::NONE),
        };
        (self.state.terms.add(Kind::Opaque, range, why, Why::NONE), Why::NONE)
    }

    fn compute(&mut self, inst: Value) -> Outcome<Named> {
        let (unit, function) = (self.query.unit, self.query.function);
        if let Op::Address(place) = &function[inst].op {
            return self.address(inst, place);
        }
        let call =
            unit.call_of(function, inst).map(|(callee, args)| (callee, args, &unit.exits(callee).deciding));
        let Some((callee, args, deciding)) = call.filter(|(.., deciding)| !deciding.is_empty()) else {
            return Ok(self.opaque(inst));
        };
        let cause = self.cause(inst);
        let (operands, why) = self.operands(deciding.iter().map(|&position| args[position]), cause)?;
        let (term, why) = self.solver().compute(Kind::Call(callee, operands), why)?;
        if let Some(range) = self.defined(inst) {
            self.solver().assume(term, range, |_| why)?;
        }
        Ok((term, why))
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

    fn address(&mut self, value: Value, place: &Place) -> Outcome<Named> {
        let ty = self.query.function[value].ty;
        let (at, why) = self.location(Location { size: Some(0), ..Location::from(place) })?;
        let kind = Kind::Address(ty, self.state.terms.name(at));
        if let Some(term) = self.state.terms.find(&kind) {
            return Ok((term, why));
        }
        let (range, reason) = match place.base {
            Base::Pointer(pointer) => {
                let base = self.term(pointer)?.0;
                let (base, rules, pool) =
                    (self.state.terms[base].known, &self.state.terms.rules, &mut self.query.pool);
                let range = pool[base.range].as_int().and_then(|base| rules.address_within(base, place));
                (range.map(|range| pool.intern(range).assuming(base.range.assumes)), base.why)
            }
            _ => (self.defined(value), Why::NONE),
        };
        let (range, reason) =
            (range.unwrap_or_else(|| self.query.pool.full(ty)), self.state.terms.reasons.both(reason, why));
        Ok((self.state.terms.add(kind, range, reason, why), why))
    }

    /// Whether what a location holds can be followed.
    fn can_follow<K>(&self, at: &Location<K>) -> bool {
        self.query.oracles.contains(Oracles::MEMORY)
            && (self.may_assume(Assumptions::RACE) || !at.root.is_shared(self.query.function))
    }

    fn load(&mut self, inst: Value, at: Location<Value>) -> Outcome<Named> {
        let (module, function) = (self.query.unit.module, self.query.function);
        let (ty, (at, why)) = (function[inst].ty, self.location(at)?);
        if table::containing(module, &at).is_some()
            && at.size.is_some()
            && self.query.oracles.contains(Oracles::TABLES)
        {
            let (cause, index) = (self.cause(inst), at.index.map_or(Term::NAMELESS, |index| index.value));
            let (kind, why) = (
                Kind::Entry(ty, self.state.terms.name(at), index),
                self.state.terms.reasons.both(why, cause),
            );
            return self.solver().compute(kind, why);
        }
        if !self.can_follow(&at) {
            return Ok(self.opaque(inst));
        }
        let State { log, terms, .. } = &mut *self.state;
        if let Some((term, seen)) = log.recall(&at, ty, (module, function), &mut terms.reasons)
            && self.may_assume(seen.assumes)
        {
            let (cause, reasons) = (self.cause(inst), &mut self.state.terms.reasons);
            return Ok((term, [seen, cause].into_iter().fold(why, |a, b| reasons.both(a, b))));
        }
        let (term, step) = (self.opaque(inst).0, self.state.step);
        self.state.log.events.push(Event::Holds { at, ty, term, why, inst, step });
        Ok((term, Why::NONE))
    }

    fn store(&mut self, inst: Value, at: Location<Value>, value: Value) -> Outcome {
        if self.can_follow(&at) {
            let (at, mut why) = self.location(at)?;
            let (term, ty, step) =
                (self.term_because(value, &mut why)?, self.query.function[value].ty, self.state.step);
            self.state.log.events.push(Event::Holds { at, ty, term, why, inst, step });
        }
        Ok(())
    }

    /// Logs a write. A value that has no term yet gets none, since it may belong to another trip.
    pub fn write(&mut self, write: &Write<Value>) {
        let (state, mut why) = (&mut *self.state, Why::NONE);
        if state.log.events.is_empty() {
            return;
        }
        let write = write.map(|location| {
            let location = location.map(|value| {
                let Some(binding) = state.bound(value) else { return Term::NAMELESS };
                why = state.terms.reasons.both(why, binding.why);
                binding.term
            });
            match state.terms.resolve(location) {
                Location { root: Root::Pointer(Term::NAMELESS), .. } => Location::at(Root::Anywhere),
                resolved => resolved,
            }
        });
        state.log.wrote(write, why);
    }
}
