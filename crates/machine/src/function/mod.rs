//! A function: its hot and cold parts as one list of instructions, with its jump tables and exception handlers.

mod tables;

use std::collections::BTreeSet;
use std::ops::Range;

use cranelift_entity::{EntityRef, PrimaryMap};

use primrose_base::Architecture;

use self::tables::Table;
use crate::image::unwind::{self, Action};
use crate::image::{Extent, Image, Place};
use crate::instruction::{Field, Flow, Form, Instruction, Position, Target, Unwind, Work};
use crate::{aarch64, x86};

/// The most parts that a function may have. Compilers make two.
const MAX_PARTS: usize = 16;
/// The largest function that is decoded.
const MAX_BYTES: u64 = 16 << 20;

/// Functions of the C and C++ runtimes that never return. What follows a call to one is unrelated code.
const NEVER_RETURN: &[&[u8]] = &[
    b"abort",
    b"exit",
    b"_exit",
    b"longjmp",
    b"__assert_fail",
    b"__stack_chk_fail",
    b"__cxa_throw",
    b"__cxa_rethrow",
    b"_Unwind_Resume",
    b"_ZSt9terminatev",
];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("no symbol size or unwind entry says where the function ends")]
    NoExtent,
    #[error("cannot decode the instruction at offset {0:#x}")]
    Instruction(u64),
    #[error("a jump lands inside an instruction")]
    Overlap,
    #[error("cannot read the function's exception tables")]
    Exceptions,
    #[error("the function has more than {MAX_PARTS} parts or {} MB of code", MAX_BYTES >> 20)]
    TooLarge,
}

pub(crate) struct Handler {
    pub landing_pad: Position,
    pub actions: Vec<Action>,
}

pub struct Function<'data> {
    pub(crate) architecture: Architecture,
    /// The part that holds the entry comes first.
    pub(crate) parts: Vec<Part>,
    /// Never empty, and each part ends with an instruction that does not go on to the next.
    pub(crate) instructions: PrimaryMap<Position, Instruction<'data>>,
    pub(crate) tables: Vec<Table>,
    pub(crate) handlers: Vec<Handler>,
    pub(crate) personality: Option<u64>,
    /// Some instruction that is no call may raise an exception that the function handles.
    pub(crate) handles_traps: bool,
}

pub(crate) struct Part {
    pub range: Range<u64>,
    positions: Range<usize>,
}

/// What a function's code uses.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Facts {
    /// The code of all parts.
    pub bytes: u64,
    /// Instructions that multiply and add floats with one rounding.
    pub fused: u32,
    /// Floating-point instructions that round, the fused ones included.
    pub float: u32,
    /// Those of them that work on vectors.
    pub vector_float: u32,
    /// The widths of its vector operations in bytes.
    pub vector_widths: BTreeSet<u8>,
    /// CPU features beyond the architecture's baseline.
    pub features: BTreeSet<&'static str>,
}

impl<'data> Function<'data> {
    /// Decodes the function that starts at an address.
    pub fn decode(image: &Image<'data>, entry: u64) -> Result<Self, DecodeError> {
        let mut ranges = vec![image.extent_at(entry).ok_or(DecodeError::NoExtent)?.range];
        // A cold part that only a jump table reaches shows late, and then the work starts again with it.
        loop {
            let mut function = Self::decode_parts(image, &mut ranges)?;
            function.make_labels(|field| field == Field::Destination)?;
            function.mark_final_calls(image);
            function.attach_handlers(image)?;
            match tables::resolve(image, &mut function) {
                Ok(()) => {
                    return function.make_labels(|field| field != Field::Destination).map(|()| function);
                }
                Err(part) => ranges.push(part),
            }
        }
    }

    /// Decodes `ranges`, and adds to them the parts that their jumps reach.
    fn decode_parts(image: &Image<'data>, ranges: &mut Vec<Range<u64>>) -> Result<Self, DecodeError> {
        let mut instructions = Vec::new();
        let mut parts = Vec::new();
        while let Some(range) = ranges.get(parts.len()).cloned() {
            if parts.len() == MAX_PARTS || range.end - range.start > MAX_BYTES {
                return Err(DecodeError::TooLarge);
            }
            let code =
                image.bytes_from(range.start).and_then(|rest| rest.get(..(range.end - range.start) as usize));
            let code = code.ok_or(DecodeError::NoExtent)?;
            let first = instructions.len();
            match image.architecture() {
                Architecture::X86_64 => x86::decode(image, range.start, code, &mut instructions),
                Architecture::AArch64 => aarch64::decode(image, range.start, code, &mut instructions),
            }
            .map_err(|address| DecodeError::Instruction(address - range.start))?;

            for instruction in &instructions[first..] {
                if let (Flow::Jump | Flow::Branch, Some(Target::Place(Place::At(address)))) =
                    (instruction.flow, instruction.destination())
                    && !ranges.iter().any(|known| known.contains(&address))
                    && let Some(extent) = image.extent_around(address)
                    && is_cold_part(image, &extent, address, instruction.flow == Flow::Branch)
                    && !image.is_dispatching_branch(instruction.address)
                {
                    ranges.push(extent.range);
                }
            }
            match instructions[first..].last().map(|last| last.flow) {
                Some(Flow::Jump | Flow::Return | Flow::Trap) => {}
                Some(Flow::Call) => {
                    instructions.push(Instruction::new(range.end, &[], Flow::Trap, Work::default()))
                }
                Some(Flow::Next | Flow::Branch) | None => {
                    let mut onward = Instruction::new(range.end, &[], Flow::Jump, Work::default());
                    onward.refer(Field::Destination, Form::Address, Target::Place(Place::At(range.end)));
                    instructions.push(onward);
                }
            }
            parts.push(Part { range, positions: first..instructions.len() });
        }
        Ok(Self {
            architecture: image.architecture(),
            parts,
            instructions: instructions.into(),
            tables: Vec::new(),
            handlers: Vec::new(),
            personality: None,
            handles_traps: false,
        })
    }

    /// Turns references to the function's own code into labels.
    fn make_labels(&mut self, in_field: impl Fn(Field) -> bool) -> Result<(), DecodeError> {
        for position in self.instructions.keys() {
            let flow = self.instructions[position].flow;
            for index in 0..self.instructions[position].references.len() {
                let reference = self.instructions[position].references[index];
                let Target::Place(Place::At(address)) = reference.target else { continue };
                // The entry's address stands for the function as a whole, except to a jump.
                let jumps = reference.field == Field::Destination && flow != Flow::Call;
                if in_field(reference.field)
                    && matches!(reference.form, Form::Address | Form::InPage)
                    && (jumps || address != self.entry())
                    && let Some(label) = self.position_at(address)?
                {
                    self.instructions[position].references[index].target = Target::Label(label);
                }
            }
        }
        Ok(())
    }

    fn mark_final_calls(&mut self, image: &Image) {
        for instruction in self.instructions.values_mut() {
            if let (Flow::Call, Some(Target::Place(callee))) = (instruction.flow, instruction.destination()) {
                instruction.returns =
                    !image.imported_name(callee).is_some_and(|name| NEVER_RETURN.contains(&name));
            }
        }
    }

    fn attach_handlers(&mut self, image: &Image) -> Result<(), DecodeError> {
        image.frames().ok_or(DecodeError::Exceptions)?;
        for part in 0..self.parts.len() {
            let Some(frame) = image.frame_around(self.parts[part].range.start) else { continue };
            let Some(table) = frame.exception_table else { continue };
            let sites = unwind::call_sites(image, table, frame.range.start).ok_or(DecodeError::Exceptions)?;
            self.personality = frame.personality;
            let positions = self.parts[part].positions.clone();
            for instruction in &mut self.instructions.values_mut().into_slice()[positions.clone()] {
                instruction.unwind = Unwind::Terminates;
            }
            for site in sites {
                let mut unwind = Unwind::Passes;
                if let Some(pad) = site.landing_pad {
                    let landing_pad = self.position_at(pad)?.ok_or(DecodeError::Exceptions)?;
                    unwind = Unwind::Lands(self.handlers.len() as u32);
                    self.handlers.push(Handler { landing_pad, actions: site.actions });
                }
                // The unwinder looks up the last byte of a call.
                let code = &mut self.instructions.values_mut().into_slice()[positions.clone()];
                let before =
                    |limit| code.partition_point(|found| found.address + u64::from(found.size) <= limit);
                let (from, to) = (before(site.range.start), before(site.range.end));
                let Some(covered) = code.get_mut(from..to) else { continue };
                let mut real = covered.iter().filter(|instruction| instruction.size > 0);
                let ends = [real.next(), real.next_back()];
                self.handles_traps |=
                    unwind != Unwind::Passes && ends.into_iter().flatten().any(|end| end.flow != Flow::Call);
                covered.iter_mut().for_each(|instruction| instruction.unwind = unwind);
            }
        }
        Ok(())
    }

    /// The instruction that runs when control goes to an address, or `None` if that is outside the function.
    pub(crate) fn position_at(&self, address: u64) -> Result<Option<Position>, DecodeError> {
        let Some(part) = self.parts.iter().find(|part| part.range.contains(&address)) else {
            return Ok(None);
        };
        let code = &self.instructions.as_values_slice()[part.positions.clone()];
        let index = code.partition_point(|instruction| instruction.address < address);
        if code[..index].last().is_some_and(|before| before.address + u64::from(before.size) > address) {
            return Err(DecodeError::Overlap);
        }
        Ok((index < code.len()).then(|| Position::new(part.positions.start + index)))
    }

    pub fn architecture(&self) -> Architecture {
        self.architecture
    }

    pub fn entry(&self) -> u64 {
        self.parts[0].range.start
    }

    /// The size of the code of all parts.
    pub fn bytes(&self) -> u64 {
        self.parts.iter().map(|part| part.range.end - part.range.start).sum()
    }

    pub fn instructions(&self) -> &[Instruction<'data>] {
        self.instructions.as_values_slice()
    }

    /// Whether the compiler moved an instruction out of the way, as unlikely to run.
    pub(crate) fn is_cold(&self, position: Position) -> bool {
        !self.parts[0].positions.contains(&position.index())
    }

    /// The direct successors of an instruction within the function, the next instruction first.
    pub(crate) fn successors(&self, position: Position) -> impl Iterator<Item = Position> + '_ {
        let instruction = &self.instructions[position];
        let goes_on =
            matches!(instruction.flow, Flow::Next | Flow::Branch | Flow::Call) && instruction.returns;
        let (label, table) = match (instruction.flow, instruction.destination()) {
            (Flow::Jump | Flow::Branch, Some(Target::Label(label))) => (Some(label), None),
            (_, Some(Target::Table(table))) => (None, Some(&self.tables[table as usize])),
            _ => (None, None),
        };
        let cases = table.into_iter().flat_map(|table| table.entries.iter().flatten().copied());
        let pad = self.handler(instruction).filter(|_| instruction.flow == Flow::Call);
        let next = goes_on.then(|| position.next());
        next.into_iter().chain(label).chain(cases).chain(pad.map(|handler| handler.landing_pad))
    }

    pub(crate) fn handler(&self, instruction: &Instruction) -> Option<&Handler> {
        match instruction.unwind {
            Unwind::Lands(handler) => Some(&self.handlers[handler as usize]),
            Unwind::Passes | Unwind::Terminates => None,
        }
    }

    pub fn facts(&self) -> Facts {
        let mut facts = Facts { bytes: self.bytes(), ..Facts::default() };
        for Instruction { work, .. } in self.instructions() {
            facts.fused += u32::from(work.fused);
            facts.float += u32::from(work.float);
            facts.vector_float += u32::from(work.float && work.vector_bytes > 0);
            facts.vector_widths.extend(Some(work.vector_bytes).filter(|&bytes| bytes > 0));
            facts.features.extend(work.feature);
        }
        facts
    }
}

/// Whether a jump to `address` stays in its function, although it goes to another extent.
fn is_cold_part(image: &Image, extent: &Extent, address: u64, conditional: bool) -> bool {
    address != extent.range.start
        || match extent.name {
            Some(name) => is_cold_name(name),
            None => conditional || image.frame_around(address).is_some_and(|frame| frame.continues),
        }
}

fn is_cold_name(name: &[u8]) -> bool {
    name.split(|&byte| byte == b'.').skip(1).any(|suffix| suffix == b"cold")
}

impl<'data> Image<'data> {
    /// The name of the function in another file that a call to this place reaches.
    pub(crate) fn imported_name(&self, place: Place) -> Option<&'data [u8]> {
        let place = match place {
            Place::At(stub) if self.is_linked() => self.pointer_at(self.slot_of_stub(stub)?)?,
            _ => place,
        };
        let Place::Named { .. } = place else { return None };
        let (symbol, _) = self.symbol_around(place)?;
        symbol.address.is_none().then_some(symbol.name)
    }

    /// The slot that a stub of the procedure linkage table jumps through.
    pub(crate) fn slot_of_stub(&self, stub: u64) -> Option<u64> {
        self.section_at(stub).filter(|section| section.name.starts_with(b".plt"))?;
        match self.architecture() {
            Architecture::X86_64 => x86::slot_of_stub(stub, self.bytes_from(stub)?),
            Architecture::AArch64 => aarch64::slot_of_stub(stub, self.bytes_from(stub)?),
        }
    }
}
