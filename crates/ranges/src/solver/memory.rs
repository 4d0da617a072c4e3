//! Memory as a history of writes, which a load reads backwards. At a write that may or may not hit it, the load
//! stops, and is a variable for what the cell held then.

use cranelift_entity::{EntityRef, entity_impl};
use primrose_ir::{Access, Op, Symbol, Table, Value};

use super::Solver;
use super::terms::{Binary, Leaf, Node, Term, WIDEST, signed};
use crate::memory::{Location, Root, Write, writes_of};
use crate::{Assumptions, Oracles};

/// How many writes, and how many joins within joins, a load looks back over.
const MAX_WRITES: usize = 256;
const MAX_JOINS: u32 = 24;
/// The most entries of a constant table that a load chooses among.
const MAX_ENTRIES: u64 = 512;
/// A larger constant offset is left in the pointer, so that offsets never wrap.
const FARTHEST: u64 = 1 << 24;

/// A state of memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Memory(u32);
entity_impl!(Memory);

impl Memory {
    pub const ON_ENTRY: Self = Self(0);
}

/// `size` bits at `pointer + index * stride`, and then `offset` bits. With no size, any part of the object.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Cell {
    pub pointer: Term,
    index: Option<(Term, u64)>,
    offset: i64,
    size: Option<u32>,
}

/// A cell that is accessed, and the length of the array that its index is for.
type Target = (Cell, Option<u32>);

/// What a write of unknown values may hit.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Reach {
    At(Target),
    /// All that a pointer of unknown origin may.
    Escaped,
    /// All but the locals whose address is never taken.
    Shared,
    Everything,
    /// What was found by way of a pointer, or with none, by way of a global.
    Beneath(Option<Term>),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum State {
    OnEntry,
    Stored(Memory, Target, Term),
    /// The term is there only to tell this write from any other.
    Clobbered(Memory, Reach, Term),
    Joined(Term, Memory, Memory),
}

impl Solver<'_> {
    pub(super) fn state(&mut self, state: State) -> Memory {
        match state {
            State::Joined(_, one, other) if one == other => one,
            _ => Memory::new(self.states.insert_full(state).0),
        }
    }

    pub(super) fn clobber(&mut self, reach: Reach) {
        let event = self.unknown(1);
        self.memory = self.state(State::Clobbered(self.memory, reach, event));
    }

    /// The address that a location is measured from, if the solver has a term for it.
    pub(super) fn base(&mut self, root: Root<Value>) -> Option<Term> {
        let function = self.frame.function;
        let leaf = match root {
            Root::Local(local) => {
                Leaf::Local { frame: self.frame.id, local, escaped: function[local].escaped }
            }
            Root::Global(symbol) => Leaf::Global(symbol),
            Root::Argument(position) => return self.value(*function.params.get(position as usize)?),
            Root::Pointer(pointer) => return self.value(pointer),
            Root::Anywhere => return None,
        };
        Some(self.terms.variable(leaf, WIDEST))
    }

    /// `varies` picks the operands whose present terms do not count, since the access is repeated in a loop.
    fn target(&mut self, at: Location<Value>, varies: &dyn Fn(Value) -> bool) -> Option<Target> {
        let base =
            self.base(at.root).filter(|_| !matches!(at.root, Root::Pointer(pointer) if varies(pointer)))?;
        let width = self.terms[base].width;
        let near = |bytes: u64| Some(signed(bytes, width)).filter(|bytes| bytes.unsigned_abs() < FARTHEST);
        let (inner, bytes) = self.terms.split(base, Binary::Offset);
        let (pointer, bytes) = near(bytes).map_or((base, 0), |bytes| (inner, bytes));
        let mut cell =
            Cell { pointer, index: None, offset: at.offset.checked_add(8 * bytes)?, size: at.size };
        if let Some(index) = at.index {
            let position = self.value(index.value).filter(|_| !varies(index.value));
            let position = position.unwrap_or_else(|| self.unknown(width));
            let position = self.terms.resize(position, width, self.is_signed(index.value));
            let stride = u64::from(index.stride);
            match self.terms.as_constant(position).and_then(|position| near(position.wrapping_mul(stride))) {
                Some(bytes) => cell.offset = cell.offset.checked_add(8 * bytes)?,
                None => cell.index = Some((position, stride)),
            }
        } else if let Node::Binary(Binary::Offset, start, bytes) = self.terms[pointer].node {
            let (position, stride) = self.terms.split(bytes, Binary::Mul);
            (cell.pointer, cell.index) = (start, Some((position, stride.max(1))));
        }
        Some((cell, at.index.and_then(|index| index.count)))
    }

    /// The pointer that another was made from by arithmetic.
    fn origin(&self, mut pointer: Term) -> Term {
        while let Node::Binary(Binary::Offset, start, _) = self.terms[pointer].node {
            pointer = start;
        }
        pointer
    }

    fn is_private(&self, pointer: Term) -> bool {
        matches!(self.terms.leaf(self.origin(pointer)), Some(Leaf::Local { escaped: false, .. }))
    }

    fn is_escaped(&self, pointer: Term) -> bool {
        match self.terms.leaf(self.origin(pointer)) {
            Some(&Leaf::Global(symbol)) => {
                self.unit.module[symbol].global().is_none_or(|global| global.escaped || global.aliased)
            }
            _ => !self.is_private(pointer),
        }
    }

    fn are_apart(&mut self, (a, a_count): Target, (b, b_count): Target) -> bool {
        if a.pointer == b.pointer {
            let extent = |cell: Cell, count: Option<u32>| {
                let last = match cell.index.filter(|_| a.index != b.index) {
                    Some((_, stride)) => i128::from(count?.saturating_sub(1)) * i128::from(stride) * 8,
                    None => 0,
                };
                Some((i128::from(cell.offset), i128::from(cell.offset) + last + i128::from(cell.size?)))
            };
            let extents = extent(a, a_count).zip(extent(b, b_count));
            return extents.is_some_and(|(x, y)| x.1 <= y.0 || y.1 <= x.0)
                && (a.index == b.index || self.assumes(Assumptions::BOUNDS));
        }
        let (a, b) = (self.origin(a.pointer), self.origin(b.pointer));
        let is_aliased =
            |symbol: Symbol| self.unit.module[symbol].global().is_none_or(|global| global.aliased);
        match (self.terms.leaf(a), self.terms.leaf(b)) {
            _ if a == b => false,
            (Some(&Leaf::Global(x)), Some(&Leaf::Global(y))) => !is_aliased(x) && !is_aliased(y),
            (Some(Leaf::Local { .. }), Some(Leaf::Local { .. } | Leaf::Global(_) | Leaf::Argument(_)))
            | (Some(Leaf::Global(_) | Leaf::Argument(_)), Some(Leaf::Local { .. })) => true,
            (Some(_), Some(_)) if self.world.is_typical => true,
            _ => !self.is_escaped(a) || !self.is_escaped(b),
        }
    }

    fn spares(&mut self, reach: Reach, target @ (cell, _): Target) -> bool {
        match reach {
            Reach::At(written) => self.are_apart(written, target),
            Reach::Escaped => !self.is_escaped(cell.pointer),
            Reach::Shared => self.is_private(cell.pointer),
            Reach::Everything => false,
            Reach::Beneath(top) => {
                let mut pointer = self.origin(cell.pointer);
                loop {
                    match self.terms.leaf(pointer) {
                        _ if Some(pointer) == top => return false,
                        Some(Leaf::Content(_, holder)) => pointer = self.origin(holder.pointer),
                        Some(Leaf::Global(_)) => return top.is_some(),
                        leaf => return leaf.is_some(),
                    }
                }
            }
        }
    }

    /// What a plain load of `width` bits gives, unless it may be anything.
    pub(super) fn load(&mut self, at: Location<Value>, width: u8) -> Option<Term> {
        at.size.filter(|&size| size >= width.into())?;
        let target @ (cell, _) = self.target(at, &|_| false)?;
        let module = self.unit.module;
        if let Some(&Leaf::Global(symbol)) = self.terms.leaf(cell.pointer)
            && let Some(table) = module[symbol].global().and_then(|global| global.table.as_ref())
            && self.oracles.contains(Oracles::TABLES)
            && let Some(entry) = self.entry(table, cell, width)
        {
            return Some(entry);
        }
        let is_steady = self.is_private(cell.pointer) || self.assumes(Assumptions::RACE);
        (is_steady && self.oracles.contains(Oracles::MEMORY))
            .then(|| self.read(self.memory, target, width, 0))
    }

    fn entry(&mut self, table: &Table, cell: Cell, width: u8) -> Option<Term> {
        let (size, offset) = (cell.size?, u64::try_from(cell.offset).ok()?);
        let Some((position, stride)) = cell.index else {
            return Some(self.terms.constant(table.read(offset, size)? as u64, width));
        };
        let room = (table.bytes.len() as u64 * 8).checked_sub(offset + u64::from(size))?;
        let count =
            Some(room.checked_div(stride.checked_mul(8)?)? + 1).filter(|&count| count <= MAX_ENTRIES)?;
        let entry = |n| Some(self.terms.constant(table.read(offset + n * stride * 8, size)? as u64, width));
        let mut choices: Vec<_> = (0..count).map(entry).collect::<Option<_>>()?;
        self.work += count;
        for bit in 0..count.next_power_of_two().trailing_zeros() {
            let masked = self.terms.with_constant(Binary::And, position, 1 << bit);
            let is_odd = self.terms.is_nonzero(masked);
            choices =
                choices.chunks(2).map(|two| self.terms.select(is_odd, two[two.len() - 1], two[0])).collect();
        }
        let is_inside = self.terms.with_constant(Binary::Below, position, count);
        let stray = match self.assumes(Assumptions::RACE) {
            true => self.read(self.memory, (cell, None), width, 0),
            false => self.unknown(width),
        };
        Some(self.terms.select(is_inside, choices[0], stray))
    }

    fn read(&mut self, mut memory: Memory, target @ (cell, _): Target, width: u8, joins: u32) -> Term {
        for _ in 0..MAX_WRITES {
            self.work += 1;
            let state = self.states[memory.index()];
            memory = match state {
                State::Stored(_, (at, _), value) if at == cell && self.terms[value].width == width => {
                    return value;
                }
                State::Stored(before, at, _) if self.are_apart(at, target) => before,
                State::Clobbered(before, reach, _) if self.spares(reach, target) => before,
                State::Joined(test, yes, no) if joins < MAX_JOINS => {
                    let key = (memory, target, width, self.world);
                    if let Some(&(known, assumed)) = self.joined_reads.get(&key) {
                        self.assumed |= assumed;
                        return known;
                    }
                    let [yes, no] = [yes, no].map(|arm| self.read(arm, target, width, joins + 1));
                    let either = self.terms.select(test, yes, no);
                    self.joined_reads.insert(key, (either, self.assumed & Assumptions::BOUNDS));
                    return either;
                }
                _ => break,
            };
        }
        self.terms.variable(Leaf::Content(memory, cell), width)
    }

    /// Does what `inst` does to memory. With `value`, it is a store of that.
    pub(super) fn write(&mut self, inst: Value, value: Option<Term>, varies: &dyn Fn(Value) -> bool) {
        let (unit, function) = (self.unit, self.frame.function);
        if let (Op::Store(place, _), Some(value)) = (&function[inst].op, value)
            && place.access == Access::Plain
            && place.size.is_some_and(|size| size >= self.terms[value].width.into())
            && let Some(target) = self.target(place.into(), varies)
        {
            self.memory = self.state(State::Stored(self.memory, target, value));
            return;
        }
        let visit = |write| match write {
            Write::At(at) => {
                let reach = self.target(at, varies).map_or(Reach::Escaped, Reach::At);
                let is_named = matches!(at.root, Root::Local(_) | Root::Global(_));
                self.clobber(if reach == Reach::Escaped && is_named { Reach::Everything } else { reach });
            }
            Write::Promised if self.assumes(Assumptions::DECLARATIONS) => {}
            _ => match &function[inst].op {
                Op::Call { args, .. } if self.world.is_typical && !args.iter().any(|&arg| varies(arg)) => {
                    for &arg in args.iter().filter(|&&arg| function[arg].ty.is_pointer()) {
                        let top = self.value(arg).map(|pointer| self.origin(pointer));
                        self.clobber(Reach::Beneath(top));
                    }
                    self.clobber(Reach::Beneath(None));
                }
                _ => self.clobber(Reach::Shared),
            },
        };
        writes_of(unit.module, function, inst, |callee| unit.written_by(callee), visit);
    }
}
