//! An image that is put together from the parts of several objects, so that their functions can be compared.

use object::elf;
use primrose_base::Architecture;

use super::{Binding, Image, OBJECT_BASE, Place, Relocation, SECTION_GAP, Section, Symbol, SymbolKind};

pub struct ImageBuilder<'data> {
    image: Image<'data>,
    next: u64,
}

impl<'data> ImageBuilder<'data> {
    pub fn new(architecture: Architecture) -> Self {
        Self { image: Image::empty(architecture, elf::ET_REL), next: OBJECT_BASE }
    }

    /// Gives the section's address.
    pub fn section(
        &mut self,
        name: &'data [u8],
        bytes: &'data [u8],
        executable: bool,
        writable: bool,
    ) -> u64 {
        let range = self.next..self.next + bytes.len() as u64;
        self.next = (range.end + SECTION_GAP).next_multiple_of(SECTION_GAP);
        self.image.sections.push_mut(Section { name, range, bytes, executable, writable }).range.start
    }

    pub fn function(&mut self, name: &'data [u8], address: u64, size: u64) {
        let (kind, binding) = (SymbolKind::Function, Binding::Local);
        self.image.symbols.push(Symbol { name, address: Some(address), size, kind, binding, unit: 0 });
    }

    /// A new place, of which only the name is known.
    pub fn import(&mut self, name: &'data [u8]) -> Place {
        let (kind, binding) = (SymbolKind::Other, Binding::Global);
        self.image.symbols.push(Symbol { name, address: None, size: 0, kind, binding, unit: 0 });
        Place::Named { symbol: self.image.symbols.len() as u32 - 1, offset: 0 }
    }

    pub fn relocation(&mut self, address: u64, kind: u32, place: Place, addend: i64) {
        self.image.relocations.push(Relocation { address, kind, place: place.plus(addend) });
    }

    pub fn finish(mut self) -> Image<'data> {
        self.image.relocations.sort_by_key(|relocation| relocation.address);
        self.image
    }
}
