//! One instruction, free of where it lies: every address is taken out of its bytes and kept as a reference.

use cranelift_entity::entity_impl;

use crate::costs::Class;
use crate::image::Place;

/// An instruction's number in its function. Padding is not counted.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Position(u32);
entity_impl!(Position, "i");

impl Position {
    pub(crate) const ENTRY: Self = Self(0);

    pub(crate) fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

/// Where control goes after an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Next,
    Jump,
    /// A conditional jump.
    Branch,
    Call,
    Return,
    Trap,
}

/// What an instruction asks of the CPU.
#[derive(Clone, Copy, Debug, Default)]
pub struct Work {
    pub class: Class,
    /// How many operations of its class it takes, one after another.
    pub operations: u8,
    /// Its accesses to memory.
    pub loads: u8,
    pub stores: u8,
    /// It does not wait for its destination's old value, although its steps name that as their first input.
    pub(crate) overwrites: bool,
    /// The width of a vector operation, and 0 for a scalar one. Scalable vectors count as 32 bytes.
    pub vector_bytes: u8,
    /// It is floating-point arithmetic, which rounds.
    pub float: bool,
    /// It multiplies and adds floats with one rounding.
    pub fused: bool,
    /// The newest CPU feature that it needs beyond the architecture's baseline.
    pub feature: Option<&'static str>,
}

/// The part of an instruction that a reference fills.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Field {
    /// Where a jump or a call goes.
    Destination,
    Displacement,
    Immediate,
    /// None: the relocation only tells the linker what the instruction is for.
    Marker,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Target<'data> {
    Place(Place),
    /// Read-only bytes that the instruction loads, so that where they lie does not matter.
    Constant(&'data [u8]),
    /// An instruction of the same function.
    Label(Position),
    /// One of the function's jump tables.
    Table(u32),
    /// A base whose every use is compared in full: the page of a constant, or the origin of a jump table's entries.
    Base,
}

/// How an address is put into a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Form {
    Address,
    /// The address without its low 12 bits.
    Page,
    /// The low 12 bits, which complete a page.
    InPage,
    /// The address of a slot that holds the address.
    Slot,
    /// What this relocation type computes.
    Other(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reference<'data> {
    pub field: Field,
    pub form: Form,
    pub target: Target<'data>,
}

/// What happens to an exception that an instruction raises.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unwind {
    Passes,
    Terminates,
    /// It goes to this handler of the function.
    Lands(u32),
}

#[derive(Clone, Debug)]
pub struct Instruction<'data> {
    pub address: u64,
    /// 0 for the jump or trap that stands for running off the end of the code.
    pub size: u8,
    pub flow: Flow,
    pub work: Work,
    /// The encoding, with referring fields zeroed and one form for short and long jumps.
    pub(crate) bytes: [u8; 16],
    pub(crate) references: Vec<Reference<'data>>,
    pub(crate) unwind: Unwind,
    /// False for a call that is known never to come back.
    pub(crate) returns: bool,
}

impl<'data> Instruction<'data> {
    pub(crate) fn new(address: u64, encoding: &[u8], flow: Flow, work: Work) -> Self {
        let mut bytes = [0; 16];
        bytes[..encoding.len()].copy_from_slice(encoding);
        let size = encoding.len() as u8;
        Self {
            address,
            size,
            flow,
            work,
            bytes,
            references: Vec::new(),
            unwind: Unwind::Passes,
            returns: true,
        }
    }

    pub(crate) fn refer(&mut self, field: Field, form: Form, target: Target<'data>) {
        self.references.push(Reference { field, form, target });
    }

    pub(crate) fn reference(&self, field: Field) -> Option<&Reference<'data>> {
        self.references.iter().find(|reference| reference.field == field)
    }

    /// Where a jump or call goes, unless it is indirect and uses no known table.
    pub(crate) fn destination(&self) -> Option<Target<'data>> {
        self.reference(Field::Destination).map(|reference| reference.target)
    }
}
