//! Trip counts. A phi that every trip moves the same way can go round only as often as there is room between its
//! start and the furthest value for which a back edge is taken.

use primrose_ir::{Block, IntType, Op, Overflow, Type, Value};

use super::phis::Group;
use crate::engine::{Fact, Point};
use crate::pool::Known;
use crate::{Assumptions, At, Int, IntRange, Oracles, Query, Range};

/// With the edge oracle off, how many dominators of a latch are searched for the loop's tests.
const MAX_GUARDS: usize = 16;

/// The keys of a range, mirrored for a falling phi so that every phi rises.
fn rising(range: &Range, falls: bool) -> Option<Vec<(u128, u128)>> {
    let range = range.as_int()?;
    let mask = range.ty().mask();
    let keys = range.keys().iter().copied();
    Some(if falls { keys.rev().map(|(lo, hi)| (mask - hi, mask - lo)).collect() } else { keys.collect() })
}

impl Query<'_> {
    /// The most times that the natural loop at `header` can take a back edge each time it is entered. The header
    /// runs once more than that. It is part of the phi group oracle.
    pub fn trip_bound(&mut self, header: Block) -> Option<u128> {
        let trips = self.trips(header);
        Some(trips.as_int().filter(|_| !trips.is_full())?.bounds()?.1.magnitude())
    }

    /// The same bound as a range of `u64` from zero, with what it assumes.
    pub fn trips(&mut self, header: Block) -> Range {
        if !self.oracles.contains(Oracles::PHI_GROUPS) || !self.outline().is_header(header) {
            return Range::full(Type::U64);
        }
        self.answer(Type::U64, |query| Some(query.read(Fact::Trips(header))))
    }

    pub(crate) fn fold_trips(&mut self, header: Block) -> Known {
        let (function, outline) = (self.function, self.outline());
        let retreating = function[header].preds.iter().filter_map(|&edge| self.point(At::Edge(edge)));
        let latches: Vec<_> =
            retreating.filter(|point| outline.rank(point.block) >= outline.rank(header)).collect();
        let mut trips = self.pool.full(Type::U64);
        if latches.iter().all(|latch| outline.dominates(header, latch.block)) {
            self.in_trial(header, |query| {
                for phi in function.phis(header).filter(|&phi| matches!(function[phi].ty, Type::Int(_))) {
                    if let Some(group) = query.group(phi, header)
                        && let Some(bound) = query.trips_of(&group, header, &latches)
                    {
                        let bound = query.pool.intern(bound);
                        trips = query.pool.meet(trips, bound);
                    }
                }
            });
        }
        trips
    }

    fn trips_of(&mut self, group: &Group, header: Block, latches: &[Point]) -> Option<Range> {
        let function = self.function;
        let phi = group.members[0].value;
        let (Op::Phi(args), Some(ty)) = (&function[phi].op, function[phi].ty.as_int()) else { return None };
        if group.starts.iter().any(|&(_, edge)| {
            function[edge].to != header || self.outline().dominates(header, function[edge].from)
        }) {
            return None;
        }
        let stride = self.stride(group)?;
        let falls = stride.most < 0 && stride.highest == 0;
        let (least, furthest) = match falls {
            true => (stride.most.unsigned_abs(), stride.lowest.unsigned_abs()),
            false if stride.least > 0 && stride.lowest == 0 => (stride.least as u128, stride.highest as u128),
            false => return None,
        };
        let starts = self.starts(group);
        let [mut before, mut after] = [self.pool.empty(function[phi].ty, Assumptions::empty()); 2];
        for &latch in latches {
            let next = args[self.outline().pred_index(latch.edge?)];
            let [old, new] = [phi, next].map(|value| self.guarded(value, latch, header));
            (before, after) = (self.pool.join(before, old), self.pool.join(after, new));
        }
        let mut needs = stride.assumes | starts.assumes | before.assumes | after.assumes;
        let [starts, before, after] = [starts, before, after].map(|known| &self.pool[known]);
        let starts = rising(starts, falls)?;
        let (first, last_start) = (starts.first()?.0, starts.last()?.1);
        // A phi that moves by one cannot jump a gap, which is how `i != n` ends a loop.
        let limit = |keys: Vec<(u128, u128)>, from: u128| match keys.iter().find(|keys| keys.1 >= from) {
            Some(&(lo, hi)) if furthest == 1 => Some(if lo <= from { hi } else { from.saturating_sub(1) }),
            _ => keys.last().map(|keys| keys.1),
        };
        let top_before = limit(rising(before, falls)?, last_start)?;
        let top_after = limit(rising(after, falls)?, last_start.saturating_add(1))?;
        if furthest > ty.mask() - top_before.min(top_after.max(last_start)) {
            let mut modifiers = group.members.iter().filter(|member| member.modifies.is_some());
            let cannot_wrap = |value: Value| {
                function[value].ty.as_int().is_some_and(|ty| ty.overflow == Overflow::Undefined)
            };
            if !ty.signed || !modifiers.all(|member| cannot_wrap(member.value)) {
                return None;
            }
            needs |= Assumptions::OVERFLOW;
        }
        let by_before = top_before.checked_sub(first).map_or(0, |room| (room / least).saturating_add(1));
        let count = by_before.min(top_after.saturating_sub(first) / least);
        let bound = IntRange::between(IntType::unsigned(64), Int::ZERO, Int::new(false, count));
        self.rules.given(needs, bound)
    }

    /// The range of `value` when a back edge is taken. It finds the loop's tests itself if it has to.
    fn guarded(&mut self, value: Value, latch: Point, header: Block) -> Known {
        let (outline, mut known) = (self.outline(), self.range_at(value, latch));
        if !self.oracles.contains(Oracles::EDGES) {
            let above = std::iter::successors(Some(latch.block), |&block| outline.dominators.idom(block));
            let inside = above.take_while(|&block| block != header).take(MAX_GUARDS);
            for guard in inside.filter_map(|block| outline.sole_entry(block)).chain(latch.edge) {
                known = self.solve_edge(value, guard).map_or(known, |implied| self.pool.meet(known, implied));
            }
        }
        known
    }
}
