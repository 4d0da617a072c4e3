//! Runs a module and records what happened. Undefined behaviour does not stop a run: it is noted, and gives an
//! arbitrary value, so that an answer which fails to name an assumption is caught too.

use fastrand::Rng;
use primrose_ir::*;
use primrose_ranges::Assumptions;
use rustc_hash::FxHashMap;

use crate::concrete::{self, Outcome};

/// An integer's bit pattern, or the bits of an `f64`.
pub type Word = u128;

pub fn float(word: Word) -> f64 {
    f64::from_bits(word as u64)
}

#[derive(Clone, Copy, Debug)]
pub enum Event {
    /// A value got its word.
    Set(Value, Word),
    Take(Edge),
    Return(Word),
}

/// One call: each event, with the undefined behaviour up to it.
pub struct Trace {
    pub func: Func,
    pub events: Vec<(Event, Assumptions)>,
}

enum Stop {
    Threw,
    Ended,
}

pub struct Machine<'m> {
    module: &'m Module,
    rng: Rng,
    /// Objects lie 2^32 bytes apart, and have a byte at every address. Each byte says whether it is shared.
    memory: FxHashMap<u64, (u8, bool)>,
    broken: Assumptions,
    /// Whether other threads and declarations misbehave in this run.
    is_hostile: bool,
    fuel: u32,
    frames: u64,
    pub traces: Vec<Trace>,
}

struct Frame<'m> {
    function: &'m Function,
    words: SecondaryMap<Value, Word>,
    first_object: u64,
    events: Vec<(Event, Assumptions)>,
}

impl<'m> Machine<'m> {
    pub fn run(module: &'m Module, func: Func, seed: u64) -> Vec<Trace> {
        let (mut rng, (memory, broken, traces)) = (Rng::with_seed(seed), Default::default());
        let is_hostile = rng.u8(..4) == 0;
        let mut machine = Self { module, rng, memory, broken, is_hostile, fuel: 60, frames: 0, traces };
        let args: Vec<_> =
            module[func].params.iter().map(|&param| machine.any(module[func][param].ty)).collect();
        _ = machine.call(func, &args);
        machine.traces
    }

    fn any(&mut self, ty: Type) -> Word {
        match ty {
            Type::Float(_) => {
                [0.0, 1.0, -2.5, 3.0, f64::INFINITY, f64::NAN][self.rng.usize(..6)].to_bits().into()
            }
            // Null, the open global, or an object that nothing names.
            Type::Ptr(_) => {
                [0, 1 << 32, 1 << 32, (1 << 32) + 1, 50 << 32, 50 << 32, (50 << 32) + 1][self.rng.usize(..7)]
            }
            _ => {
                (if self.rng.bool() { self.rng.u128(..4) } else { self.rng.u128(..) })
                    & ty.as_int().unwrap().mask()
            }
        }
    }

    fn settle(&mut self, outcome: Outcome, ty: Type) -> Word {
        outcome.unwrap_or_else(|broken| {
            self.broken |= broken;
            self.any(ty)
        })
    }

    /// Another thread, or an unknown callee, writes whatever it can reach.
    fn scribble(&mut self) {
        self.memory.retain(|_, (_, is_shared)| !*is_shared || self.rng.bool());
    }

    fn call(&mut self, func: Func, args: &[Word]) -> Result<Word, Stop> {
        self.frames += 1;
        let function = &self.module[func];
        let mut frame = Frame {
            function,
            words: SecondaryMap::new(),
            first_object: 100 + 2 * self.frames,
            events: Vec::new(),
        };
        function.params.iter().zip(args).for_each(|(&param, &word)| self.set(&mut frame, param, word));
        let result = self.execute(&mut frame);
        self.traces.push(Trace { func, events: frame.events });
        result
    }

    fn set(&self, frame: &mut Frame, value: Value, word: Word) {
        frame.words[value] = word;
        frame.events.push((Event::Set(value, word), self.broken));
    }

    fn get(&mut self, frame: &Frame, value: Value) -> Word {
        match frame.function[value].op {
            Op::Const(pattern) => pattern,
            Op::Float(number) => number.to_bits().into(),
            Op::Undef => self.settle(Err(Assumptions::UNINITIALISED), frame.function[value].ty),
            _ => frame.words[value],
        }
    }

    fn execute(&mut self, frame: &mut Frame) -> Result<Word, Stop> {
        let (function, mut block) = (frame.function, frame.function.entry());
        loop {
            self.fuel = self.fuel.checked_sub(1).ok_or(Stop::Ended)?;
            let way_out = |wanted: &dyn Fn(&EdgeKind) -> bool| {
                function[block].succs.iter().copied().find(|&edge| wanted(&function[edge].kind))
            };
            let mut thrown = None;
            for &inst in &function[block].insts[function.phis(block).count()..] {
                match self.instruction(frame, inst) {
                    Ok(word) => self.set(frame, inst, word),
                    Err(Stop::Threw) if function[block].insts.last() == Some(&inst) => {
                        thrown = Some(way_out(&|kind| *kind == EdgeKind::Exception).ok_or(Stop::Threw)?);
                    }
                    Err(stop) => return Err(stop),
                }
            }
            let terminator = function[block].terminator;
            let word = terminator.operand().map_or(0, |value| self.get(frame, value));
            let chosen = thrown.or_else(|| {
                way_out(&|kind| match kind {
                    EdgeKind::Case(spans) => spans.iter().any(|&(lo, hi)| (lo..=hi).contains(&word)),
                    _ => {
                        *kind == EdgeKind::Jump
                            || *kind == if word == 0 { EdgeKind::False } else { EdgeKind::True }
                    }
                })
            });
            let Some(edge) = chosen.or_else(|| way_out(&|kind| *kind == EdgeKind::Default)) else {
                if terminator == Terminator::Unreachable {
                    return Err(Stop::Ended);
                }
                frame.events.push((Event::Return(word), self.broken));
                return Ok(word);
            };
            block = function[edge].to;
            let argument = |phi: Value| function[phi].op.operands()[function.pred_index(edge)];
            let words: Vec<_> =
                function.phis(block).map(|phi| (phi, self.get(frame, argument(phi)))).collect();
            frame.events.push((Event::Take(edge), self.broken));
            words.into_iter().for_each(|(phi, word)| self.set(frame, phi, word));
        }
    }

    fn instruction(&mut self, frame: &Frame, inst: Value) -> Result<Word, Stop> {
        if self.is_hostile && self.rng.u8(..16) == 0 {
            self.broken |= Assumptions::RACE;
            self.scribble();
        }
        let (function, ty) = (frame.function, frame.function[inst].ty);
        let operands = function[inst].op.operands();
        let words: Vec<_> = operands.iter().map(|&operand| self.get(frame, operand)).collect();
        let int = |which: usize| function[operands[which]].ty.as_int();
        let outcome = match (&function[inst].op, ty) {
            (&Op::Unary(op, _), Type::Float(format)) => {
                let whole = |from: IntType| {
                    if from.signed { from.sign_extend(words[0]) as f64 } else { words[0] as f64 }
                };
                Ok(concrete::float_unary(op, format, int(0).map_or(float(words[0]), whole)).to_bits().into())
            }
            (&Op::Binary(op, ..), Type::Float(format)) => {
                Ok(concrete::float_binary(op, format, float(words[0]), float(words[1])).to_bits().into())
            }
            (&Op::Unary(op, _), _) => concrete::unary(op, ty.as_int().unwrap(), int(0).unwrap(), words[0]),
            (&Op::Binary(op, ..), _) => {
                let outcome = concrete::binary(op, ty.as_int().unwrap(), int(1).unwrap(), words[0], words[1]);
                // Whatever else a wrapped pointer is, it does not point into another object.
                if ty.is_pointer() {
                    self.broken |= outcome.err().unwrap_or_default();
                    return Ok((words[0] + words[1]) & u128::from(u64::MAX));
                }
                outcome
            }
            (Op::Compare(cmp, a, _), _) => {
                Ok((cmp.outcomes() & order(function[*a].ty, words[0], words[1]) != 0).into())
            }
            (Op::Select(..), _) => Ok(words[if words[0] != 0 { 1 } else { 2 }]),
            (Op::Address(place), _) => Ok(self.address(frame, place, &words).into()),
            (Op::Load(place), _) => Ok(self.access(frame, place, &words, None)?),
            (Op::Store(place, _), _) => Ok(self.access(frame, place, &words, words.last().copied())?),
            (Op::Call { callee: Callee::Direct(symbol), .. }, _) => return self.invoke(*symbol, &words, ty),
            _ => {
                self.scribble();
                Ok(0)
            }
        };
        Ok(self.settle(outcome, ty))
    }

    fn invoke(&mut self, symbol: Symbol, args: &[Word], ty: Type) -> Result<Word, Stop> {
        if let Some(body) = self.module[symbol].body {
            return self.call(body, args);
        }
        let facts = self.module[symbol].facts().unwrap();
        let lies = facts.effects != Effects::Writes && self.is_hostile;
        if lies || facts.nonnull_args.iter().any(|&position| args[position as usize] == 0) {
            self.broken |= Assumptions::DECLARATIONS;
        }
        if lies || facts.effects == Effects::Writes {
            self.scribble();
        }
        if self.rng.u8(..5) == 0 { Err(Stop::Threw) } else { Ok(self.any(ty)) }
    }

    fn address(&mut self, frame: &Frame, place: &Place, words: &[Word]) -> u64 {
        let base = match place.base {
            Base::Local(local) => (frame.first_object + local.index() as u64) << 32,
            Base::Global(symbol) => (symbol.index() as u64 + 1) << 32,
            Base::Pointer(_) => words[0] as u64,
        };
        let bytes = place.offset / 8
            + place.index.map_or(0, |index| index_of(frame, place, words) * i64::from(index.stride));
        if base.checked_add_signed(bytes).is_none_or(|address| address == 0 && base != 0) {
            self.broken |= Assumptions::OVERFLOW;
        }
        base.wrapping_add_signed(bytes)
    }

    fn access(
        &mut self,
        frame: &Frame,
        place: &Place,
        words: &[Word],
        stored: Option<Word>,
    ) -> Result<Word, Stop> {
        let address = self.address(frame, place, words);
        if matches!(place.base, Base::Pointer(_)) && words[0] == 0 {
            self.broken |= Assumptions::NULL;
        }
        if place
            .index
            .and_then(|index| index.count)
            .is_some_and(|count| !(0..count.into()).contains(&index_of(frame, place, words)))
        {
            self.broken |= Assumptions::BOUNDS;
        }
        if place.access != Access::Plain {
            self.scribble();
        }
        let object = address.wrapping_add(1 << 31) >> 32;
        let global = self
            .module
            .symbols
            .get(Symbol::new(object.wrapping_sub(1) as u16 as usize))
            .filter(|_| object < 50);
        let global = global.and_then(SymbolData::global);
        let is_private_local = object >= 100 && object.is_multiple_of(2);
        let table = global.and_then(|global| global.table.as_ref());
        // A forged pointer, or a write to a constant, is beyond anything that can be reasoned about.
        let is_hidden = is_private_local
            || global.is_some_and(|global| !global.escaped)
            || object > 100 + 2 * self.frames + 1;
        if matches!(place.base, Base::Pointer(_)) && is_hidden || table.is_some() && stored.is_some() {
            return Err(Stop::Ended);
        }
        let size = u64::from(place.size.unwrap() / 8);
        let fresh = if size == 8 { self.any(Type::PTR) } else { self.any(Type::Int(IntType::unsigned(8))) };
        let mut word = 0;
        for byte in 0..size {
            let at = address.wrapping_add(byte);
            let constant = table.and_then(|table| table.bytes.get(at.wrapping_sub(object << 32) as usize));
            if table.is_some() && constant.is_none() {
                self.broken |= Assumptions::BOUNDS;
            }
            let is_shared = !is_private_local && table.is_none();
            let cell = self
                .memory
                .entry(at)
                .or_insert((constant.copied().unwrap_or((fresh >> (8 * byte)) as u8), is_shared));
            cell.0 = stored.map_or(cell.0, |stored| (stored >> (8 * byte)) as u8);
            word |= Word::from(cell.0) << (8 * byte);
        }
        Ok(word)
    }
}

fn index_of(frame: &Frame, place: &Place, words: &[Word]) -> i64 {
    let ty = frame.function[place.index.unwrap().value].ty.as_int().unwrap();
    let word = words[usize::from(matches!(place.base, Base::Pointer(_)))];
    if ty.signed { ty.sign_extend(word) as i64 } else { word as i64 }
}

/// How two words of one type compare, as an outcome of [`Cmp`].
pub fn order(ty: Type, a: Word, b: Word) -> u8 {
    match ty.as_int() {
        Some(int) => concrete::order(int.order_key(a), int.order_key(b)),
        None => concrete::order(float(a), float(b)),
    }
}
