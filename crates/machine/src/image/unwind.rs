//! Unwind entries, and the exception tables that they point to (the Itanium C++ ABI's language-specific data).

use std::borrow::Cow;
use std::ops::Range;

use gimli::constants::{self as dw, DwEhPe};
use gimli::{
    BaseAddresses, CallFrameInstruction, CieOrFde, EhFrame, EndianSlice, LittleEndian, Pointer, Reader,
    UnwindSection,
};
use object::elf;
use primrose_base::Architecture::{AArch64, X86_64};

use super::{Image, Place, Section};

/// The most handlers that one call may have. A chain of actions can be a cycle in a damaged file.
const MAX_ACTIONS: usize = 4096;

pub(crate) struct Frame {
    pub range: Range<u64>,
    pub personality: Option<u64>,
    pub exception_table: Option<u64>,
    /// The code starts inside a stack frame, so it continues another function and is none itself.
    pub continues: bool,
}

/// A stretch of code, and what happens when an exception passes through it.
pub(crate) struct CallSite {
    pub range: Range<u64>,
    pub landing_pad: Option<u64>,
    pub actions: Vec<Action>,
}

/// A cleanup, a `catch` or an exception specification.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Action {
    /// The number that the landing pad receives.
    selector: i64,
    types: Vec<Place>,
}

pub(crate) fn frames(image: &Image) -> Option<Vec<Frame>> {
    let mut frames = Vec::new();
    for section in image.sections().iter().filter(|section| section.name == b".eh_frame") {
        let bytes = relocated(image, section)?;
        let table = EhFrame::new(&bytes, LittleEndian);
        let bases = BaseAddresses::default().set_eh_frame(section.range.start);
        let address = |(Pointer::Direct(address) | Pointer::Indirect(address))| address;
        let mut entries = table.entries(&bases);
        while let Some(entry) = entries.next().ok()? {
            let CieOrFde::Fde(entry) = entry else { continue };
            let entry = entry.parse(EhFrame::cie_from_offset).ok()?;
            let first_rule = entry.instructions(&table, &bases).next().ok().flatten();
            frames.push(Frame {
                range: entry.initial_address()..entry.end_address(),
                personality: entry.personality().map(address),
                exception_table: entry.lsda().map(address),
                continues: first_rule.is_some_and(|rule| {
                    !matches!(rule, CallFrameInstruction::AdvanceLoc { .. } | CallFrameInstruction::Nop)
                }),
            });
        }
    }
    frames.retain(|frame| !frame.range.is_empty());
    frames.sort_by_key(|frame| frame.range.start);
    Some(frames)
}

/// A section's bytes as the linker would leave them.
fn relocated<'data>(image: &Image, section: &Section<'data>) -> Option<Cow<'data, [u8]>> {
    let mut bytes = Cow::Borrowed(section.bytes);
    if image.is_linked() {
        return Some(bytes);
    }
    for relocation in image.relocations_in(section.range.clone()) {
        let (size, relative) = match (image.architecture(), relocation.kind) {
            (X86_64, elf::R_X86_64_PC32) | (AArch64, elf::R_AARCH64_PREL32) => (4, true),
            (X86_64, elf::R_X86_64_PC64) | (AArch64, elf::R_AARCH64_PREL64) => (8, true),
            (X86_64, elf::R_X86_64_32) | (AArch64, elf::R_AARCH64_ABS32) => (4, false),
            (X86_64, elf::R_X86_64_64) | (AArch64, elf::R_AARCH64_ABS64) => (8, false),
            (_, 0) => continue,
            _ => return None,
        };
        let target = match relocation.place {
            Place::At(address) => address,
            // Only a personality routine is undefined, and any number that tells it from another will do.
            Place::Named { symbol, .. } => image.address_of(relocation.place).unwrap_or(symbol.into()),
        };
        let value = target.wrapping_sub(if relative { relocation.address } else { 0 });
        let offset = (relocation.address - section.range.start) as usize;
        bytes.to_mut().get_mut(offset..offset + size)?.copy_from_slice(&value.to_le_bytes()[..size]);
    }
    Some(bytes)
}

type Bytes<'data> = EndianSlice<'data, LittleEndian>;

struct ExceptionTable<'a, 'data> {
    image: &'a Image<'data>,
    type_encoding: DwEhPe,
    /// Types are numbered backwards from here, and specifications forwards.
    types_end: u64,
    actions_start: u64,
}

/// The call sites of the exception table at `address`, whose code starts at `start`.
pub(crate) fn call_sites(image: &Image, address: u64, start: u64) -> Option<Vec<CallSite>> {
    let whole = Bytes::new(image.bytes_from(address)?, LittleEndian);
    let here = |rest: &Bytes| address + (whole.len() - rest.len()) as u64;
    let mut rest = whole;
    if DwEhPe(rest.read_u8().ok()?) != dw::DW_EH_PE_omit {
        return None;
    }
    let type_encoding = DwEhPe(rest.read_u8().ok()?);
    let types_distance = if type_encoding == dw::DW_EH_PE_omit { 0 } else { rest.read_uleb128().ok()? };
    let types_end = here(&rest).checked_add(types_distance)?;
    let site_encoding = DwEhPe(rest.read_u8().ok()?);
    let length = rest.read_uleb128().ok()?;
    let mut entries = rest.split(length.try_into().ok()?).ok()?;
    let table = ExceptionTable { image, type_encoding, types_end, actions_start: here(&rest) };

    let mut sites = Vec::new();
    while !entries.is_empty() {
        let mut number = || match site_encoding {
            dw::DW_EH_PE_uleb128 => entries.read_uleb128().ok(),
            dw::DW_EH_PE_udata4 | dw::DW_EH_PE_sdata4 => entries.read_u32().ok().map(u64::from),
            _ => None,
        };
        let (from, length, pad) = (start.checked_add(number()?)?, number()?, number()?);
        let first_action = entries.read_uleb128().ok()?;
        sites.push(CallSite {
            range: from..from.checked_add(length)?,
            landing_pad: if pad == 0 { None } else { Some(start.checked_add(pad)?) },
            actions: if first_action == 0 { Vec::new() } else { table.actions(first_action - 1)? },
        });
    }
    Some(sites)
}

impl<'data> ExceptionTable<'_, 'data> {
    fn bytes(&self, address: u64) -> Option<Bytes<'data>> {
        Some(Bytes::new(self.image.bytes_from(address)?, LittleEndian))
    }

    fn actions(&self, offset: u64) -> Option<Vec<Action>> {
        let mut actions = Vec::new();
        let mut address = self.actions_start.checked_add(offset)?;
        while actions.len() < MAX_ACTIONS {
            let mut rest = self.bytes(address)?;
            let length = rest.len();
            let selector = rest.read_sleb128().ok()?;
            let link = address + (length - rest.len()) as u64;
            actions.push(Action { selector, types: self.types(selector)? });
            match rest.read_sleb128().ok()? {
                0 => return Some(actions),
                distance => address = link.checked_add_signed(distance)?,
            }
        }
        None
    }

    fn types(&self, selector: i64) -> Option<Vec<Place>> {
        match selector {
            0 => Some(Vec::new()),
            1.. => Some(vec![self.type_numbered(selector as u64)?]),
            _ => {
                let mut list = self.bytes(self.types_end.checked_add(!selector as u64)?)?;
                let mut types = Vec::new();
                while let number @ 1.. = list.read_uleb128().ok()? {
                    types.push(self.type_numbered(number)?);
                }
                Some(types)
            }
        }
    }

    fn type_numbered(&self, number: u64) -> Option<Place> {
        let (size, signed) = match self.type_encoding.format() {
            dw::DW_EH_PE_udata4 => (4, false),
            dw::DW_EH_PE_sdata4 => (4, true),
            dw::DW_EH_PE_absptr | dw::DW_EH_PE_udata8 | dw::DW_EH_PE_sdata8 => (8, false),
            _ => return None,
        };
        let address = self.types_end.checked_sub(number.checked_mul(size.into())?)?;
        let stored = self.image.number_at(address, size, signed)?;
        let relative = stored != 0 && self.type_encoding.application() == dw::DW_EH_PE_pcrel;
        let unrelocated = Place::At(stored.wrapping_add(if relative { address } else { 0 }));
        Some(self.image.relocated(address).unwrap_or(unrelocated))
    }
}
