//! Memory for Z3: an array of bytes for each variable that no pointer reaches, and one for all else.

use std::collections::BTreeMap;

use primrose_ir::{Access, Base, EntityRef, Place, Symbol};
use primrose_ranges::Assumptions;

use super::Encoder;
use crate::soundness::script::Term;

pub const BYTES: &str = "(Array (_ BitVec 64) (_ BitVec 8))";

/// A wider store makes its whole array unknown.
const WIDEST_ACCESS: u32 = 4096;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Region {
    Shared,
    Global(Symbol),
    Local(primrose_ir::Local),
}

pub type Memory = BTreeMap<Region, String>;

fn address_term(number: i64) -> Term {
    Term::constant(number as u128, 64)
}

impl Encoder<'_> {
    pub fn region(&self, place: &Place) -> Region {
        match place.base {
            Base::Local(local) if !self.function[local].escaped => Region::Local(local),
            Base::Global(symbol) if self.module[symbol].global().is_some_and(|global| !global.escaped) => {
                Region::Global(symbol)
            }
            _ => Region::Shared,
        }
    }

    pub fn forget(&mut self, which: impl Fn(Region) -> bool) {
        self.memory
            .iter_mut()
            .filter(|(region, _)| which(**region))
            .for_each(|(_, bytes)| *bytes = self.script.declare(BYTES));
    }

    /// Variables lie far apart, at addresses that are not null.
    pub fn base(&mut self, place: &Place) -> Term {
        match place.base {
            Base::Pointer(pointer) => self.value(pointer),
            Base::Local(local) => address_term((2 * local.index() as i64 + 2) << 36),
            Base::Global(symbol) if self.module[symbol].weak => {
                self.script.uninterpreted(&symbol.to_string(), &[], 64)
            }
            Base::Global(symbol) => address_term((2 * symbol.index() as i64 + 1) << 36),
        }
    }

    /// The bytes from the base, in 128 bits so that nothing wraps.
    pub fn displacement(&mut self, place: &Place) -> Term {
        let fixed = Term::constant(place.offset.div_euclid(8) as u128, 128);
        place.index.map_or(fixed.clone(), |index| {
            let position =
                self.value(index.value).resized(64, self.is_signed(index.value)).resized(128, true);
            position.apply("bvmul", &Term::constant(index.stride.into(), 128)).apply("bvadd", &fixed)
        })
    }

    /// The address of each byte of an access, once what it assumes has been noted.
    fn access(&mut self, place: &Place) -> Vec<Term> {
        let (base, displacement) = (self.base(place), self.displacement(place));
        self.assume(Assumptions::NULL, &base.is_nonzero());
        if let Some((index, count)) = place.index.and_then(|index| Some((index.value, index.count?))) {
            let position = self.value(index).resized(128, self.is_signed(index));
            self.assume(
                Assumptions::BOUNDS,
                &format!("(bvult {position} {})", Term::constant(count.into(), 128)),
            );
        }
        let size = match place.base {
            Base::Local(local) => self.function[local].size,
            Base::Global(symbol) => self.module[symbol].global().and_then(|global| global.size),
            Base::Pointer(_) => None,
        };
        let bytes = place
            .size
            .filter(|&size| size <= WIDEST_ACCESS)
            .map_or(0, |size| (size + place.offset.rem_euclid(8) as u32).div_ceil(8));
        if let Some(last) = size.and_then(|size| size.checked_sub(bytes.into())) {
            self.assume(
                Assumptions::BOUNDS,
                &format!("(bvule {displacement} {})", Term::constant(last.into(), 128)),
            );
        }
        let start = self.script.named(base.apply("bvadd", &displacement.slice(0, 64)), 64);
        (0..bytes).map(|byte| start.apply("bvadd", &address_term(byte.into()))).collect()
    }

    fn read(&mut self, region: Region, addresses: &[Term]) -> Option<Term> {
        let byte =
            |address: &Term| Term { text: format!("(select {} {address})", self.memory[&region]), bits: 8 };
        addresses.iter().map(byte).reduce(|low, high| high.apply("concat", &low))
    }

    /// `None` if it may be anything.
    pub fn load(&mut self, place: &Place) -> Option<Term> {
        let (region, addresses) = (self.region(place), self.access(place));
        if place.access != Access::Plain {
            self.forget(|region| !matches!(region, Region::Local(_)));
            return None;
        }
        if let Base::Global(symbol) = place.base
            && let Some(table) = self.module[symbol].global().and_then(|global| global.table.as_ref())
        {
            let (size, displacement) = (place.size?, self.displacement(place));
            let displacement = self.script.named(displacement, 128);
            let stride = place.index.map_or(1, |index| index.stride.max(1));
            let mut result = self.script.unknown(size);
            for byte in (place.offset.div_euclid(8).rem_euclid(stride.into()) as u64
                ..table.bytes.len() as u64)
                .step_by(stride as usize)
            {
                if let Some(entry) = table.read(byte * 8 + place.offset.rem_euclid(8) as u64, size) {
                    let (here, entry) = (Term::constant(byte.into(), 128), Term::constant(entry, size));
                    result.text = format!("(ite (= {displacement} {here}) {entry} {result})");
                }
            }
            return Some(result);
        }
        // Another thread may have written anything but a private local.
        let settled = matches!(region, Region::Local(_)) || self.assumes.contains(Assumptions::RACE);
        Some(
            self.read(region, &addresses)
                .filter(|_| settled)?
                .slice(place.offset.rem_euclid(8) as u32, place.size?),
        )
    }

    pub fn store(&mut self, place: &Place, value: Option<Term>) {
        let (region, addresses) = (self.region(place), self.access(place));
        let (Some(old), Some(size), Access::Plain) =
            (self.read(region, &addresses), place.size, place.access)
        else {
            return self.forget(|other| {
                other == region || place.access != Access::Plain && !matches!(other, Region::Local(_))
            });
        };
        let low = place.offset.rem_euclid(8) as u32;
        let mut new = value.map_or_else(|| self.script.unknown(size), |value| value.resized(size, false));
        if low > 0 {
            new = new.apply("concat", &old.slice(0, low));
        }
        if new.bits < old.bits {
            new = old.slice(new.bits, old.bits - new.bits).apply("concat", &new);
        }
        let new = self.script.named(&new, new.bits);
        let put = |bytes, (number, address): (u32, _)| {
            format!("(store {bytes} {address} {})", new.slice(number * 8, 8))
        };
        let written = (0..).zip(&addresses).fold(self.memory[&region].clone(), put);
        self.memory.insert(region, self.script.define(BYTES, &written));
    }
}
