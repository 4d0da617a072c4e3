//! Finds primrose's dispatch stubs by their code, which no linker or `strip` takes out without the function.
//! `primrose_versions::dispatch` writes them: a row of tests, each with a jump to one version.

use memchr::memmem::find_iter;

use primrose_base::Architecture;

use crate::image::{Image, Place, sign_extend};

#[derive(Debug)]
pub struct Stub {
    /// Of the function that it begins.
    pub entry: u64,
    /// The versions that it jumps to, where they are functions of their own in this file.
    pub targets: Vec<u64>,
}

/// `cmpb $0, flag(%rip)`, up to the flag's address.
const X86_COMPARE: &[u8] = &[0x80, 0x3d];
const X86_COMPARE_SIZE: u64 = 7;
/// `tbz w16, 0, .+8`
const AARCH64_SKIP: &[u8] = &0x3600_0050_u32.to_le_bytes();
/// With nothing to say where a function ends, tests that are no further apart are of one stub.
const LONGEST_TEST: u64 = 64;

impl Image<'_> {
    /// By address.
    pub fn stubs(&self) -> Vec<Stub> {
        let (mut stubs, mut previous) = (Vec::<Stub>::new(), 0);
        for section in self.sections().iter().filter(|section| section.executable) {
            let (opening, read): (_, fn(&Self, u64, &[u8]) -> _) = match self.architecture() {
                Architecture::X86_64 => (X86_COMPARE, x86_test),
                Architecture::AArch64 => (AARCH64_SKIP, aarch64_test),
            };
            for at in find_iter(section.bytes, opening) {
                let address = section.range.start + at as u64;
                let Some(place) = read(self, address, &section.bytes[at..]) else { continue };
                let extent = self.extent_around(address).map(|extent| extent.range);
                let entry = match (&extent, stubs.last()) {
                    (Some(extent), _) => extent.start,
                    (None, Some(last)) if address.abs_diff(previous) <= LONGEST_TEST => last.entry,
                    (None, _) => address,
                };
                let target = self.address_of(place).filter(|to| !extent.is_some_and(|own| own.contains(to)));
                match stubs.last_mut().filter(|last| last.entry == entry) {
                    Some(last) => last.targets.extend(target),
                    None => stubs.push(Stub { entry, targets: target.into_iter().collect() }),
                }
                previous = address;
            }
        }
        stubs
    }

    /// Whether the instruction is an x86 stub's `jg`, which leads to another function although it is conditional.
    pub(crate) fn is_dispatching_branch(&self, address: u64) -> bool {
        let start = address.saturating_sub(X86_COMPARE_SIZE);
        let code = self.bytes_from(start).filter(|code| code.starts_with(X86_COMPARE));
        self.architecture() == Architecture::X86_64
            && code.is_some_and(|code| x86_test(self, start, code).is_some())
    }
}

/// `cmpb $0, flag; jg VERSION; jl next; call detector; jmp` back to the start.
fn x86_test(image: &Image, address: u64, code: &[u8]) -> Option<Place> {
    let (place, rest) = match *code.get(6..)? {
        [0, 0x7f, distance, ref rest @ ..] => (Place::At(address + 9).plus((distance as i8).into()), rest),
        [0, 0x0f, 0x8f, a, b, c, d, ref rest @ ..] => {
            let direct = Place::At(address + 13).plus(i32::from_le_bytes([a, b, c, d]).into());
            (image.relocated(address + 9).map_or(direct, |place| place.plus(4)), rest)
        }
        _ => return None,
    };
    let [0x7c, _, 0xe8, _, _, _, _, 0xeb, back, ref after @ ..] = *rest else { return None };
    (usize::from(back.wrapping_neg()) == code.len() - after.len()).then_some(place)
}

/// `ldrb w16, flag; tbz w16, 0, .+8; b VERSION; cbnz w16, next`
fn aarch64_test(image: &Image, address: u64, code: &[u8]) -> Option<Place> {
    let &[_, jump, skip] = code.get(..12)?.as_chunks().0 else { return None };
    let [jump, skip] = [jump, skip].map(u32::from_le_bytes);
    let load = image.number_at(address.checked_sub(4)?, 4, false)?;
    let is_test =
        load & 0xffc0_03ff == 0x3940_0210 && jump >> 26 == 0b101 && skip & 0xff00_001f == 0x3500_0010;
    let direct = Place::At(address + 4).plus(sign_extend(jump.into(), 26) * 4);
    (is_test && address.is_multiple_of(4)).then(|| image.relocated(address + 4).unwrap_or(direct))
}
