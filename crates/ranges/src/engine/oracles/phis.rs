//! The phi group oracle: the range of a value that a loop carries, from its start and its direction.
//!
//! A group is a header phi with the phis, copies and modifying statements through which it feeds itself. Every
//! member is one of the starts, moved by some number of modifiers. If those all move one way, the starts bound it
//! on the other side. If each runs at most once a trip, the trip count bounds it on both.

use std::rc::Rc;

use primrose_ir::{BinaryOp, Block, Edge, IntType, Op, Overflow, Value};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::domain::bits::low_mask;
use crate::engine::Fact;
use crate::ops::{Operator, convert};
use crate::pool::Known;
use crate::{Assumptions, At, Int, IntRange, Oracles, Query, Range};

/// How many values are examined to find one group.
const MAX_CANDIDATES: usize = 48;

#[derive(Default)]
pub(super) struct Notes {
    groups: FxHashMap<Value, Option<Rc<Group>>>,
}

/// What the phi group oracle knows of a phi.
#[derive(Clone, Debug)]
pub struct PhiGroup {
    /// The phis that feed each other, the one asked about first.
    pub phis: Vec<Value>,
    /// The statements that change the value on its way round.
    pub modifiers: Vec<Value>,
    /// The range of the phi that was asked about.
    pub range: Range,
}

pub(super) struct Member {
    pub value: Value,
    /// The members that it takes its value from, by position.
    pub inputs: SmallVec<[usize; 2]>,
    /// For a modifier, which operand is the member.
    pub modifies: Option<usize>,
}

pub(super) struct Group {
    /// The header phi is first.
    pub members: SmallVec<[Member; 4]>,
    /// The values that come into the group, with the edges that they come by.
    pub starts: SmallVec<[(Value, Edge); 2]>,
}

/// What one trip adds to the header phi, modulo the size of its type.
#[derive(Clone, Copy)]
pub(super) struct Stride {
    pub least: i128,
    pub most: i128,
    /// Bounds on every partial sum, on the way round.
    pub lowest: i128,
    pub highest: i128,
    pub assumes: Assumptions,
}

impl Query<'_> {
    /// The phi group oracle: the group of a loop header's phi, if it feeds itself.
    pub fn phi_group(&mut self, phi: Value) -> Option<PhiGroup> {
        let function = self.function;
        let is_phi = |value: &Value| matches!(function[*value].op, Op::Phi(_));
        let header = function[phi].block.filter(|_| is_phi(&phi))?;
        let group = self.group(phi, header)?;
        let modifiers = group.members.iter().filter(|member| member.modifies.is_some());
        Some(PhiGroup {
            phis: group.members.iter().map(|member| member.value).filter(is_phi).collect(),
            modifiers: modifiers.map(|member| member.value).collect(),
            range: self.answer(function[phi].ty, |query| query.fold_group(phi, header)),
        })
    }

    pub(super) fn group(&mut self, phi: Value, header: Block) -> Option<Rc<Group>> {
        if !self.oracles.contains(Oracles::PHI_GROUPS) || !self.outline().is_header(header) {
            return None;
        }
        if !self.notes.phis.groups.contains_key(&phi) {
            let group = self.find_group(phi, header).map(Rc::new);
            self.notes.phis.groups.insert(phi, group);
        }
        self.notes.phis.groups[&phi].clone()
    }

    /// The operands that `value` could be carried in.
    fn carriers(&self, value: Value) -> SmallVec<[Value; 4]> {
        use BinaryOp::{Add, And, Div, Max, Min, Or, PtrAdd, Rem, Shr, Sub};
        let operands = &self.outline().values[value].operands[..];
        match (&self.function[value].op, self.operation(value)) {
            (Op::Phi(args), _) => SmallVec::from_slice(args),
            (_, Some(operation)) => SmallVec::from_slice(match operation.operator {
                _ if operation.is_copy() => operands,
                Operator::Binary(Add | Min | Max | And | Or) => operands,
                Operator::Binary(Sub | Shr | Div | Rem | PtrAdd) => &operands[..1],
                _ => &[],
            }),
            _ => SmallVec::new(),
        }
    }

    fn find_group(&self, phi: Value, header: Block) -> Option<Group> {
        let (function, outline) = (self.function, self.outline());
        let mut candidates: SmallVec<[_; 12]> = smallvec![(phi, self.carriers(phi))];
        let mut next = 0;
        while next < candidates.len() {
            for carrier in candidates[next].1.clone() {
                if candidates.len() < MAX_CANDIDATES
                    && function[carrier].block.is_some_and(|block| outline.dominates(header, block))
                    && candidates.iter().all(|(known, _)| *known != carrier)
                {
                    candidates.push((carrier, self.carriers(carrier)));
                }
            }
            next += 1;
        }
        // The members are the candidates that the phi feeds.
        let mut values: SmallVec<[_; 12]> = smallvec![phi];
        let mut next = 0;
        while let Some(&member) = values.get(next) {
            next += 1;
            for (user, carriers) in &candidates {
                if carriers.contains(&member) && !values.contains(user) {
                    values.push(*user);
                }
            }
        }
        let position = |value: &Value| values.iter().position(|member| member == value);
        let mut group = Group { members: SmallVec::new(), starts: SmallVec::new() };
        for &value in &values {
            let carriers = self.carriers(value);
            let mut inputs: SmallVec<_> = carriers.iter().filter_map(position).collect();
            let mut modifies = None;
            if let Some(operation) = self.operation(value) {
                inputs.truncate(1);
                modifies =
                    carriers.iter().position(|of| position(of).is_some()).filter(|_| !operation.is_copy());
            } else {
                let ways_in =
                    carriers.into_iter().zip(function[function[value].block?].preds.iter().copied());
                group.starts.extend(ways_in.filter(|(arg, _)| position(arg).is_none()));
            }
            inputs.sort_unstable();
            inputs.dedup();
            group.members.push(Member { value, inputs, modifies });
        }
        (!group.members[0].inputs.is_empty()).then_some(group)
    }

    pub(crate) fn fold_group(&mut self, phi: Value, header: Block) -> Option<Known> {
        let group = self.group(phi, header)?;
        let starts = self.in_trial(header, |query| query.starts(&group))?;
        if starts.is_full()
            || starts.is_empty()
            || group.members.iter().all(|member| member.modifies.is_none())
        {
            return Some(starts);
        }
        let (known, stride) =
            self.in_trial(header, |query| Some((query.directed(&group, starts)?, query.stride(&group))))??;
        let Some(stride) = stride else { return Some(known) };
        let trips = self.read(Fact::Trips(header));
        let counted =
            counted(&self.pool[starts], stride, &self.pool[trips]).map(|range| self.pool.intern(range));
        Some(counted.map_or(known, |counted| {
            self.pool.meet(known, counted.assuming(starts.assumes | stride.assumes | trips.assumes))
        }))
    }

    pub(super) fn starts(&mut self, group: &Group) -> Known {
        let none = self.pool.empty(self.function[group.members[0].value].ty, Assumptions::empty());
        group.starts.iter().fold(none, |all, &(start, edge)| {
            let known = if all.is_full() { all } else { self.phi_argument(start, edge) };
            self.pool.join(all, known)
        })
    }

    /// What the direction of the modifiers, and the low bits that they leave alone, make of the starts.
    fn directed(&mut self, group: &Group, starts: Known) -> Option<Known> {
        let (mut rises, mut falls, mut kept_bits) = (false, false, u128::BITS);
        let (mut direction_needs, mut bits_need) = (starts.assumes, starts.assumes);
        for (value, which) in group.members.iter().filter_map(|member| Some((member.value, member.modifies?)))
        {
            let (operation, point) = (self.operation(value)?, self.point(At::Before(value))?);
            let inputs = self.inputs(value, |query, operand| query.range_at(operand, point));
            let step = self.pool.step(&self.rules, operation, &inputs, which);
            rises |= step.is_none_or(|step| step.most.is_none_or(|most| most > 0));
            falls |= step.is_none_or(|step| step.least.is_none_or(|least| least < 0));
            direction_needs |= step.map_or(Assumptions::empty(), |step| step.assumes);
            let addend = inputs[1 - which];
            let overflow_is_undefined = operation.ty.as_int()?.overflow == Overflow::Undefined;
            kept_bits = match operation.operator {
                Operator::Binary(BinaryOp::Add | BinaryOp::Sub)
                    if step.is_some() || !overflow_is_undefined =>
                {
                    bits_need |= step.map_or(addend.assumes, |step| step.assumes);
                    kept_bits.min(self.pool[addend].as_int()?.known_bits().zeros.trailing_ones())
                }
                _ => 0,
            };
        }
        let first = self.pool[starts].as_int()?;
        let (ty, (lo, hi), low_bits) =
            (first.ty(), first.bounds()?, first.known_bits().only(low_mask(kept_bits)));
        let bounded =
            IntRange::between(ty, if falls { Int::MIN } else { lo }, if rises { Int::MAX } else { hi });
        let bounded = self.pool.intern(bounded).assuming(direction_needs);
        let aligned = self.pool.intern(IntRange::full(ty).with_bits(low_bits)).assuming(bits_need);
        Some(self.pool.meet(bounded, aligned))
    }

    /// What one trip adds, if the modifiers only add and subtract, and none is in a cycle of its own.
    pub(super) fn stride(&mut self, group: &Group) -> Option<Stride> {
        let zero = Stride { least: 0, most: 0, lowest: 0, highest: 0, assumes: Assumptions::empty() };
        let merged = |sums: &[Option<Stride>], member: &Member| {
            member.inputs.iter().map(|&input| sums[input]).reduce(|a, b| Some(a?.either(b?)))?
        };
        let mut sums: SmallVec<[_; 6]> = smallvec![None; group.members.len()];
        sums[0] = Some(zero);
        while let Some((index, before)) = (1..sums.len())
            .filter(|&index| sums[index].is_none())
            .find_map(|index| Some((index, merged(&sums, &group.members[index])?)))
        {
            let Member { value, modifies, .. } = group.members[index];
            sums[index] = Some(match modifies {
                Some(which) => {
                    let addend = self.range_at(
                        self.outline().values[value].operands[1 - which],
                        self.point(At::Before(value))?,
                    );
                    before.then(
                        self.operation(value)?.operator,
                        self.pool[addend].as_int()?,
                        addend.assumes,
                    )?
                }
                None => before,
            });
        }
        merged(&sums, &group.members[0])
    }
}

impl Stride {
    fn either(self, other: Self) -> Self {
        Self {
            least: self.least.min(other.least),
            most: self.most.max(other.most),
            lowest: self.lowest.min(other.lowest),
            highest: self.highest.max(other.highest),
            assumes: self.assumes | other.assumes,
        }
    }

    /// The sums after one more modifier.
    fn then(self, operator: Operator, amount: &IntRange, needs: Assumptions) -> Option<Self> {
        let (lo, hi) = convert(amount, IntType::signed(amount.ty().bits)).bounds()?;
        let (lo, hi) = (lo.to_i128()?, hi.to_i128()?);
        let (least, most) = match operator {
            Operator::Binary(BinaryOp::Add | BinaryOp::PtrAdd) => {
                (self.least.checked_add(lo)?, self.most.checked_add(hi)?)
            }
            Operator::Binary(BinaryOp::Sub) => (self.least.checked_sub(hi)?, self.most.checked_sub(lo)?),
            _ => return None,
        };
        let (lowest, highest) = (self.lowest.min(least), self.highest.max(most));
        Some(Self { least, most, lowest, highest, assumes: self.assumes | needs })
    }
}

/// How far so many trips can take the starts, if that is inside the type, so that nothing overflows on the way.
fn counted(starts: &Range, stride: Stride, trips: &Range) -> Option<IntRange> {
    let first = starts.as_int()?;
    let (lo, hi) = first.bounds()?;
    let count = trips.as_int().filter(|_| !trips.is_full())?.bounds()?.1.to_i128()?;
    let far = |from: Int, step: i128| Some(Int::from(from.to_i128()?.checked_add(step.checked_mul(count)?)?));
    let (lo, hi) = (far(lo, stride.lowest)?, far(hi, stride.highest)?);
    let range = IntRange::between(first.ty(), lo, hi);
    (range.bounds() == Some((lo, hi))).then_some(range)
}
