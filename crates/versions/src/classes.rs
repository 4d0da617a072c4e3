//! Decides which versions of each function stay.
//!
//! Versions are taken from the lowest priority up, and each is held against those already kept, which are what its
//! CPUs would run without it. One that a kept version can stand in for goes, so one of each class of twins stays. A
//! clone that the compiler made must also be worth its bytes. A hand-written version may compute something else, so it
//! goes only if no CPU would then run other code than before.

use std::rc::Rc;

use primrose_machine::{Binding, Comparer, DecodeError, Function, Image, Likeness, Place, Premise};
use rustc_hash::FxHashMap;

use crate::benefit::{Benefit, weigh};
use crate::record::{Sameness, Verdict};
use crate::target::{FeatureSet, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// Compiled from the same source as the default.
    Compiler,
    /// Likewise, but its worth is known from elsewhere, so only a twin can displace it.
    Proven,
    HandWritten,
}

/// A version, however it was found.
pub struct Candidate {
    pub symbol: String,
    pub target: String,
    /// Of its code in the image, which needs a size.
    pub entry: Option<u64>,
    pub origin: Origin,
    /// Nothing in the file says whether the compiler made it.
    pub is_origin_presumed: bool,
    /// It was compiled with loop passes that the default version lacks.
    pub is_raised: bool,
    /// The caller has already decided to drop it.
    pub is_rejected: bool,
}

/// A pruned version is simply left out of dispatch.
pub struct Judgement {
    pub verdict: Verdict,
    /// There is none for the default, nor for a version that came rejected.
    pub reason: Option<Reason>,
    pub bytes: u64,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Reason {
    #[error(transparent)]
    Twin(Twin),
    #[error("{twin}, but without it some CPUs would run {other}")]
    NeededTwin { twin: Twin, other: String },
    #[error(transparent)]
    Undecodable(DecodeError),
    #[error("{fallback}: {error}")]
    FallbackUndecodable { fallback: String, error: DecodeError },
    #[error("its code is different")]
    Different,
    #[error("hand-written, and its code is different")]
    HandWritten,
    #[error("different code, which may be hand-written")]
    MayBeHandWritten,
    #[error("different code with no new instructions, so it may be hand-written")]
    NoNewInstructions,
    #[error(transparent)]
    Weighed(Benefit),
}

/// The target of a version with the same code.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Twin {
    #[error("identical to {0}")]
    Identical(String),
    #[error("equivalent to {0}: only registers, encoding or order differ")]
    Equivalent(String),
}

impl Reason {
    /// For a version that was pruned as a twin, the other's target and how alike they are.
    pub fn same_as(&self) -> Option<(String, Sameness)> {
        match self {
            Self::Twin(Twin::Identical(target)) => Some((target.clone(), Sameness::Identical)),
            Self::Twin(Twin::Equivalent(target)) => Some((target.clone(), Sameness::Equivalent)),
            _ => None,
        }
    }
}

/// Whether the first version can run on every CPU that can run the other two.
type Implied = dyn Fn(usize, [usize; 2]) -> bool;

/// The versions of one function, with what is known of how it is dispatched.
pub struct VersionSet {
    pub candidates: Vec<Candidate>,
    /// Their numbers by rising priority, the default first.
    pub order: Vec<usize>,
    pub is_implied: Box<Implied>,
}

impl VersionSet {
    /// In any order. One has the default target.
    pub fn by_targets(candidates: Vec<Candidate>, targets: Vec<Target>) -> Self {
        let mut order: Vec<_> = (0..targets.len()).collect();
        order.sort_by(|&first, &second| targets[first].cmp_priority(&targets[second]));
        let is_implied = move |version: usize, by: [usize; 2]| {
            let (own, [first, second]) = (&targets[version], by.map(|index| &targets[index]));
            let given = first.tested() | second.tested() | FeatureSet::baseline(own.architecture());
            own.tested().is_subset(given) && [None, first.model(), second.model()].contains(&own.model())
        };
        Self { candidates, order, is_implied: Box::new(is_implied) }
    }

    fn premise(&self, first: usize, second: usize) -> Premise {
        let shares_source =
            |index: usize| index == self.order[0] || self.candidates[index].origin != Origin::HandWritten;
        match shares_source(first) && shares_source(second) {
            true => Premise::OneSource,
            false => Premise::None,
        }
    }
}

/// One judgement for each candidate of each set.
pub fn judge(image: &Image, sets: &[VersionSet]) -> Vec<Vec<Judgement>> {
    let mut owners = FxHashMap::default();
    for (owner, set) in sets.iter().enumerate() {
        let entries =
            set.candidates.iter().enumerate().filter_map(|(index, found)| Some((found.entry?, index)));
        owners.extend(entries.map(|(entry, index)| (entry, (owner, index))));
    }
    // Two callees may be twins if they are versions of one function, or if no other file can replace either.
    let callee_rule = |first: Place, second: Place| {
        let [one, other] = [image.address_of(first)?, image.address_of(second)?];
        let is_fixed = |place, address| {
            matches!(place, Place::At(_))
                && (image.is_linked()
                    || image.symbols_at(address).all(|symbol| symbol.binding == Binding::Local))
        };
        match (owners.get(&one), owners.get(&other)) {
            (Some(&(owner, first)), Some(&(same, second))) if owner == same && first != second => {
                Some(sets[owner].premise(first, second))
            }
            _ => (is_fixed(first, one) && is_fixed(second, other)).then_some(Premise::None),
        }
    };
    let mut comparer = Comparer::new(image, callee_rule);
    let judge_set = |set: &VersionSet| {
        comparer.forget_code();
        let code =
            set.candidates.iter().map(|found| comparer.body(found.entry.ok_or(DecodeError::NoExtent)?));
        Judge { code: code.collect(), image, comparer: &mut comparer, set, kept: Vec::new() }.judgements()
    };
    sets.iter().map(judge_set).collect()
}

struct Judge<'a, 'rule, 'data> {
    image: &'a Image<'data>,
    comparer: &'a mut Comparer<'rule, 'data>,
    set: &'a VersionSet,
    code: Vec<Result<Rc<Function<'data>>, DecodeError>>,
    /// By rising priority.
    kept: Vec<usize>,
}

impl Judge<'_, '_, '_> {
    fn judgements(mut self) -> Vec<Judgement> {
        let mut decided = vec![(Verdict::Prune, None); self.code.len()];
        for (rank, &index) in self.set.order.iter().enumerate() {
            if rank == 0 {
                decided[index].0 = Verdict::Default;
            } else if !self.set.candidates[index].is_rejected {
                let (verdict, reason) = self.decide(rank, index);
                decided[index] = (verdict, Some(reason));
            }
            self.kept.extend((decided[index].0 != Verdict::Prune).then_some(index));
        }
        let judgement = |(index, (verdict, reason))| Judgement { verdict, reason, bytes: self.bytes(index) };
        decided.into_iter().enumerate().map(judgement).collect()
    }

    fn bytes(&mut self, index: usize) -> u64 {
        let Some(entry) = self.set.candidates[index].entry else { return 0 };
        match self.comparer.function(entry) {
            Ok(function) => function.bytes(),
            Err(_) => self.image.symbols_at(entry).map(|symbol| symbol.size).max().unwrap_or(0),
        }
    }

    fn decide(&mut self, rank: usize, index: usize) -> (Verdict, Reason) {
        let (set, own) = (self.set, &self.set.candidates[index]);
        let code = match &self.code[index] {
            Ok(code) => code.clone(),
            Err(error) => return (Verdict::Keep, Reason::Undecodable(error.clone())),
        };
        // The kept versions that run wherever this one does, best first. The default is always one.
        let mut fallbacks = self.kept.clone();
        fallbacks.retain(|&other| other == set.order[0] || (set.is_implied)(other, [index; 2]));
        fallbacks.reverse();
        let (best, name) = (fallbacks[0], |other: usize| set.candidates[other].target.clone());
        if let Some(twin) = fallbacks.iter().find_map(|&other| self.twin(index, other)) {
            let may_be_hand_written = own.origin == Origin::HandWritten || own.is_origin_presumed;
            return match may_be_hand_written.then(|| self.shadowed(rank, index, best)).flatten() {
                None => (Verdict::Prune, Reason::Twin(twin)),
                Some(other) => (Verdict::Keep, Reason::NeededTwin { twin, other: name(other) }),
            };
        }
        let reason = match (&self.code[best], own.origin) {
            (Err(error), _) => Reason::FallbackUndecodable { fallback: name(best), error: error.clone() },
            (Ok(_), Origin::Proven) => Reason::Different,
            (Ok(_), Origin::HandWritten) if own.is_origin_presumed => Reason::MayBeHandWritten,
            (Ok(_), Origin::HandWritten) => Reason::HandWritten,
            // With no new instruction to use, a compiler would have made the same code again.
            (Ok(fallback), Origin::Compiler)
                if own.is_origin_presumed && code.facts().features.is_subset(&fallback.facts().features) =>
            {
                Reason::NoNewInstructions
            }
            (Ok(fallback), Origin::Compiler) => {
                let benefit = weigh(&code, fallback, name(best), own.is_raised && best == set.order[0]);
                return (
                    if benefit.pays() { Verdict::Keep } else { Verdict::Prune },
                    Reason::Weighed(benefit),
                );
            }
        };
        (Verdict::Keep, reason)
    }

    fn twin(&mut self, index: usize, other: usize) -> Option<Twin> {
        let [first, second] = [index, other].map(|index| &self.set.candidates[index]);
        match self.comparer.compare(first.entry?, second.entry?, self.set.premise(index, other)) {
            Likeness::Identical => Some(Twin::Identical(second.target.clone())),
            Likeness::Equivalent => Some(Twin::Equivalent(second.target.clone())),
            Likeness::Different => None,
        }
    }

    /// A kept version with other code, which some CPU that now picks this one would pick without it. No CPU gets past
    /// `floor`.
    fn shadowed(&mut self, rank: usize, index: usize, floor: usize) -> Option<usize> {
        let set = self.set;
        let mut lower = self.kept.clone();
        lower.drain(..lower.iter().position(|&other| other == floor)?);
        lower.into_iter().rev().find(|&other| {
            let outranked =
                set.order[rank + 1..].iter().any(|&higher| (set.is_implied)(higher, [index, other]));
            !outranked && self.twin(index, other).is_none()
        })
    }
}
