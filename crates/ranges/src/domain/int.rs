//! Sets of integers: sorted intervals, thinned by known bits.
//!
//! Both ends of every interval are members, so emptiness and bounds are exact. Only the bits that the intervals
//! do not already imply are stored, which for most ranges is none and costs nothing.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use primrose_ir::{IntType, Overflow};
use smallvec::{SmallVec, smallvec};

use super::bits::KnownBits;
use super::number::{Int, Numbering};

/// Past this many intervals, the last ones merge.
const MAX_INTERVALS: usize = 256;

type Keys = SmallVec<[(u128, u128); 2]>;

/// A set of values of one integer, boolean or pointer type.
#[derive(Debug, Eq)]
pub struct IntRange {
    keys: Keys,
    bits: KnownBits,
    ty: IntType,
}

impl PartialEq for IntRange {
    fn eq(&self, other: &Self) -> bool {
        self.keys == other.keys && self.bits == other.bits && self.is_like(other.ty)
    }
}

impl Hash for IntRange {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.keys.iter().for_each(|keys| keys.hash(state));
        (self.bits.known(), self.ty.bits).hash(state);
    }
}

impl Clone for IntRange {
    fn clone(&self) -> Self {
        Self { keys: Keys::from_slice(&self.keys), bits: self.bits, ty: self.ty }
    }
}

impl IntRange {
    /// No value: the range of something that is never computed.
    pub fn empty(ty: IntType) -> Self {
        Self { keys: Keys::new(), bits: KnownBits::NONE, ty }
    }

    /// Every value of the type.
    pub fn full(ty: IntType) -> Self {
        Self::of_keys(ty, 0, ty.mask())
    }

    /// The one value with these two's complement bits.
    pub fn constant(ty: IntType, pattern: u128) -> Self {
        Self::of_keys(ty, ty.key(pattern), ty.key(pattern))
    }

    /// The values of the type in `lo..=hi`.
    pub fn between(ty: IntType, lo: Int, hi: Int) -> Self {
        Self::from_intervals(ty, [(lo, hi)])
    }

    /// The values of the type in any of these inclusive intervals, which may overlap and come in any order.
    pub fn from_intervals(ty: IntType, intervals: impl IntoIterator<Item = (Int, Int)>) -> Self {
        Builder::of(ty, intervals).finish()
    }

    /// The values of the type in none of these inclusive intervals.
    pub fn outside(ty: IntType, intervals: impl IntoIterator<Item = (Int, Int)>) -> Self {
        Builder::of(ty, intervals).gaps()
    }

    /// Every value but zero.
    pub fn nonzero(ty: IntType) -> Self {
        Self::constant(ty, 0).complement()
    }

    pub(crate) fn of_keys(ty: IntType, lo: u128, hi: u128) -> Self {
        Self { keys: Keys::from_buf_and_len([(lo, hi), (0, 0)], 1), bits: KnownBits::NONE, ty }
    }

    /// The type of the members.
    pub fn ty(&self) -> IntType {
        self.ty
    }

    /// Whether there is no member.
    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    /// Whether every value of the type is a member.
    pub fn is_full(&self) -> bool {
        self.keys[..] == [(0, self.ty.mask())] && self.bits == KnownBits::NONE
    }

    /// The only member, if there is exactly one.
    pub fn as_constant(&self) -> Option<Int> {
        match self.keys[..] {
            [(lo, hi)] if lo == hi => Some(self.ty.number(lo)),
            _ => None,
        }
    }

    /// The least and the greatest member.
    pub fn bounds(&self) -> Option<(Int, Int)> {
        self.key_bounds().map(|(lo, hi)| (self.ty.number(lo), self.ty.number(hi)))
    }

    /// Inclusive, sorted and merged intervals that cover the members.
    pub fn intervals(&self) -> impl ExactSizeIterator<Item = (Int, Int)> + '_ {
        self.keys.iter().map(|&(lo, hi)| (self.ty.number(lo), self.ty.number(hi)))
    }

    /// The bits that all members share.
    pub fn known_bits(&self) -> KnownBits {
        self.bits.and(self.implied_bits())
    }

    /// Whether the value with these two's complement bits is a member.
    pub fn contains(&self, pattern: u128) -> bool {
        let key = self.ty.key(pattern);
        let after = self.keys.partition_point(|&(_, hi)| hi < key);
        self.keys.get(after).is_some_and(|&(lo, _)| lo <= key) && self.bits.admits(pattern)
    }

    /// Whether every member is also one of `other`.
    pub fn is_subset(&self, other: &Self) -> bool {
        let unproved = other.bits.known() & !self.known_bits().known();
        let breaks = |bit: u128| !self.clone().with_bits(other.bits.only(bit).flip(bit)).is_empty();
        self.is_empty()
            || !self.meets(&other.complement())
                && !self.known_bits().and(other.bits).is_contradictory()
                && !(0..128).map(|at| unproved & 1 << at).any(|bit| bit != 0 && breaks(bit))
    }

    /// Whether the two have a member in common.
    pub fn meets(&self, other: &Self) -> bool {
        !self.intersection(other).is_empty()
    }

    /// The members of both.
    pub fn intersection(&self, other: &Self) -> Self {
        debug_assert!(self.is_like(other.ty));
        let mut keys = Keys::new();
        let (mut left, mut right) = (&self.keys[..], &other.keys[..]);
        while let (Some(a), Some(b)) = (left.first(), right.first()) {
            let (lo, hi) = (a.0.max(b.0), a.1.min(b.1));
            if lo <= hi {
                keys.push((lo, hi));
            }
            if a.1 < b.1 { left = &left[1..] } else { right = &right[1..] }
        }
        let mut both = Self { keys, bits: self.bits.and(other.bits), ty: self.ty };
        both.limit_intervals();
        both.snap();
        both
    }

    /// The members of either, and perhaps more where their known bits differ.
    pub fn union(&self, other: &Self) -> Self {
        debug_assert!(self.is_like(other.ty));
        if self.is_empty() || other.is_empty() {
            return if self.is_empty() { other } else { self }.clone();
        }
        let mut all = Builder { keys: Keys::from_slice(&self.keys), ty: self.ty };
        other.keys.iter().for_each(|&(lo, hi)| all.keys(lo, hi));
        let either = all.finish();
        if self.bits == KnownBits::NONE && other.bits == KnownBits::NONE {
            return either;
        }
        either.with_bits(self.known_bits().or(other.known_bits()))
    }

    /// The values outside the intervals. Those that only the known bits exclude are not among them.
    pub fn complement(&self) -> Self {
        let mut gaps = Self::empty(self.ty);
        let mut next = Some(0);
        for &(lo, hi) in &self.keys {
            if let Some(start) = next.filter(|&start| start < lo) {
                gaps.keys.push((start, lo - 1));
            }
            next = (hi < self.ty.mask()).then(|| hi + 1);
        }
        gaps.keys.extend(next.map(|start| (start, self.ty.mask())));
        gaps
    }

    /// The members that also have these bits.
    pub fn with_bits(mut self, bits: KnownBits) -> Self {
        let bits = bits.only(self.ty.mask());
        if bits != KnownBits::NONE {
            self.bits = self.bits.and(bits);
            self.snap();
        }
        self
    }

    /// Whether the members have this type's width and sign. Overflow is a matter for operators.
    pub(crate) fn is_like(&self, ty: IntType) -> bool {
        (self.ty.bits, self.ty.signed) == (ty.bits, ty.signed)
    }

    pub(crate) fn forget_overflow(&mut self) {
        self.ty.overflow = Overflow::Wraps;
    }

    pub(crate) fn keys(&self) -> &[(u128, u128)] {
        &self.keys
    }

    pub(crate) fn key_bounds(&self) -> Option<(u128, u128)> {
        Some((self.keys.first()?.0, self.keys.last()?.1))
    }

    /// Whether the known bits say more than the intervals do.
    pub(crate) fn has_extra_bits(&self) -> bool {
        self.bits != KnownBits::NONE
    }

    pub(crate) fn is_nonnegative(&self) -> bool {
        self.keys.first().is_none_or(|&(lo, _)| lo >= self.ty.bias())
    }

    /// The intervals, split where the sign changes. Past `limit` of them, the outer ones of each sign merge.
    pub(crate) fn pieces(&self, limit: usize) -> SmallVec<[Piece; 4]> {
        let zero = self.ty.bias();
        let mut pieces = SmallVec::<[Piece; 4]>::new();
        let mut push = |negative, lo, hi| match pieces.last_mut() {
            Some(last) if self.keys.len() > limit && last.negative == negative => {
                (last.lo, last.hi) = (last.lo.min(lo), last.hi.max(hi));
            }
            _ => pieces.push(Piece { negative, lo, hi }),
        };
        for &(lo, hi) in &self.keys {
            if lo < zero {
                push(true, zero - hi.min(zero - 1), zero - lo);
            }
            if hi >= zero {
                push(false, lo.max(zero) - zero, hi - zero);
            }
        }
        pieces
    }

    /// The members, if the intervals hold at most `limit` values.
    pub(crate) fn few(&self, limit: u128) -> Option<impl Iterator<Item = Int> + '_> {
        let count = self.keys.iter().fold(0u128, |n, &(lo, hi)| n.saturating_add(hi - lo).saturating_add(1));
        let members = self.keys.iter().flat_map(|&(lo, hi)| lo..=hi).map(|key| self.ty.number(key));
        (count <= limit).then(|| members.filter(|member| self.bits.admits(member.pattern())))
    }

    fn implied_bits(&self) -> KnownBits {
        let prefixes = self.keys.iter().map(|&(lo, hi)| KnownBits::shared_prefix(lo, hi, self.ty.mask()));
        prefixes.reduce(KnownBits::or).unwrap_or_default().flip(self.ty.bias())
    }

    fn limit_intervals(&mut self) {
        if let [.., (_, last)] = self.keys[..]
            && self.keys.len() > MAX_INTERVALS
        {
            self.keys.truncate(MAX_INTERVALS);
            self.keys[MAX_INTERVALS - 1].1 = last;
        }
    }

    /// Moves each bound inwards to a value with the known bits, then forgets the bits that the bounds imply.
    fn snap(&mut self) {
        if self.bits == KnownBits::NONE {
            return;
        }
        if self.bits.is_contradictory() {
            *self = Self::empty(self.ty);
            return;
        }
        let (bits, mask) = (self.bits.flip(self.ty.bias()), self.ty.mask());
        self.keys.retain(|(lo, hi)| match (bits.round_up(*lo, mask), bits.round_down(*hi, mask)) {
            (Some(first), Some(last)) if first <= last => {
                (*lo, *hi) = (first, last);
                true
            }
            _ => false,
        });
        // A tested flag reads better, and folds better, as its two values.
        if let [(lo, hi)] = self.keys[..]
            && hi - lo > 1
            && bits.round_up(lo + 1, mask) == Some(hi)
        {
            self.keys = smallvec![(lo, lo), (hi, hi)];
        }
        let implied = if self.is_empty() { mask } else { self.implied_bits().known() };
        self.bits = self.bits.only(!implied);
    }
}

impl fmt::Display for IntRange {
    /// Prints `[0,9] [20,20]`, or `empty`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() {
            return f.write_str("empty");
        }
        for (index, (lo, hi)) in self.intervals().enumerate() {
            write!(f, "{}[{lo},{hi}]", if index == 0 { "" } else { " " })?;
        }
        Ok(())
    }
}

/// An interval of one sign, by its least and greatest absolute value.
#[derive(Clone, Copy)]
pub(crate) struct Piece {
    pub negative: bool,
    pub lo: u128,
    pub hi: u128,
}

impl Piece {
    /// The least and the greatest number.
    pub fn bounds(self) -> (Int, Int) {
        let (near, far) = (Int::new(self.negative, self.lo), Int::new(self.negative, self.hi));
        if self.negative { (far, near) } else { (near, far) }
    }

    /// The least and the greatest bit pattern.
    pub fn patterns(self, ty: IntType) -> (u128, u128) {
        let (lo, hi) = self.bounds();
        (lo.pattern() & ty.mask(), hi.pattern() & ty.mask())
    }
}

/// Collects intervals in any order.
pub(crate) struct Builder {
    keys: Keys,
    ty: IntType,
}

impl Builder {
    pub fn new(ty: IntType) -> Self {
        Self { keys: Keys::new(), ty }
    }

    fn of(ty: IntType, intervals: impl IntoIterator<Item = (Int, Int)>) -> Self {
        let mut all = Self::new(ty);
        intervals.into_iter().for_each(|(lo, hi)| all.clamped(lo, hi));
        all
    }

    pub fn keys(&mut self, lo: u128, hi: u128) {
        match self.keys.last_mut() {
            Some(last) if lo <= last.1.saturating_add(1) && last.0 <= hi.saturating_add(1) => {
                *last = (last.0.min(lo), last.1.max(hi));
            }
            _ => self.keys.push((lo, hi)),
        }
    }

    /// Adds the part of `lo..=hi` that the type holds.
    fn clamped(&mut self, lo: Int, hi: Int) {
        match (self.ty.locate(lo), self.ty.locate(hi)) {
            (Err(Ordering::Greater), _) | (_, Err(Ordering::Less)) => {}
            (first, last) if lo <= hi => self.keys(first.unwrap_or(0), last.unwrap_or(self.ty.mask())),
            _ => {}
        }
    }

    /// Adds the part of `piece` that the type holds.
    pub fn piece(&mut self, piece: Piece) {
        let (lo, hi) = piece.bounds();
        self.clamped(lo, hi);
    }

    /// Adds `pattern` and the `span` values after it, wrapping round.
    pub fn wrapped(&mut self, pattern: u128, span: u128) {
        let (mask, lo) = (self.ty.mask(), self.ty.key(pattern));
        let hi = lo.wrapping_add(span) & mask;
        if span >= mask {
            self.keys(0, mask);
        } else if lo <= hi {
            self.keys(lo, hi);
        } else {
            self.keys(0, hi);
            self.keys(lo, mask);
        }
    }

    /// At least the values that were added.
    pub fn finish(self) -> IntRange {
        let mut range = self.exact();
        range.limit_intervals();
        range
    }

    /// At least the values that were not added.
    pub fn gaps(self) -> IntRange {
        let mut range = self.exact().complement();
        range.limit_intervals();
        range
    }

    fn exact(mut self) -> IntRange {
        if self.keys.len() > 1 {
            self.keys.sort_unstable();
            self.keys.dedup_by(|next, kept| {
                let touches = next.0 <= kept.1.saturating_add(1);
                if touches {
                    kept.1 = kept.1.max(next.1);
                }
                touches
            });
        }
        IntRange { keys: self.keys, bits: KnownBits::NONE, ty: self.ty }
    }
}
