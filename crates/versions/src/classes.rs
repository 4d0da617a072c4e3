//! Decides which versions of each function stay.
//!
//! Versions are taken from the lowest priority up, and each is held against those already kept, which are what its
//! CPUs would run without it. One that a kept version can stand in for goes, so one of each class of twins stays. A
//! clone that the compiler made must also be worth its bytes. A hand-written version may compute something else, so it
//! goes only if no CPU would then run other code than before.

use std::rc::Rc;

use primrose_machine::{Binding, Comparer, DecodeError, Function, Image, Likeness, Place, Premise};
use rustc_hash::FxHashMap;

use crate::benefit;
use crate::record::{self, Sameness, Verdict};
use crate::target::{FeatureSet, Target};

/// The versions of one function, in any order. One has the default target.
#[derive(Clone, Debug)]
pub struct Family {
    pub versions: Vec<Version>,
}

#[derive(Clone, Debug)]
pub struct Version {
    /// The symbol of its code in the image, which needs a size.
    pub symbol: String,
    pub target: Target,
    pub origin: Origin,
    /// Why the caller has already decided to drop this clone.
    pub ruled_out: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// Compiled from the same source as the default.
    Compiler,
    /// Likewise, but its worth is known from elsewhere, so only a twin can displace it.
    Proven,
    HandWritten,
}

/// The verdict on each version of a family, in the family's order. A pruned version is simply left out of dispatch.
pub type Verdicts = Vec<record::Version>;

pub fn judge(image: &Image, families: &[Family]) -> Vec<Verdicts> {
    let lineups: Vec<_> = families.iter().map(|family| Lineup::of(image, family)).collect();
    judge_lineups(image, &lineups)
}

/// A version, however it was found.
pub(crate) struct Candidate {
    pub symbol: String,
    pub target: String,
    pub entry: Option<u64>,
    pub origin: Origin,
    /// Nothing in the file says whether the compiler made it.
    pub is_origin_presumed: bool,
    pub ruled_out: Option<String>,
}

/// Whether the first version can run on every CPU that can run the other two.
type Implied = dyn Fn(usize, [usize; 2]) -> bool;

/// A family, with what is known of how it is dispatched.
pub(crate) struct Lineup {
    pub candidates: Vec<Candidate>,
    /// Their numbers by rising priority, the default first.
    pub order: Vec<usize>,
    pub is_implied: Box<Implied>,
}

impl Lineup {
    fn of(image: &Image, family: &Family) -> Self {
        let candidates = family.versions.iter().map(|version| Candidate {
            symbol: version.symbol.clone(),
            target: version.target.spelling().to_owned(),
            entry: image.symbol_named(version.symbol.as_bytes()).and_then(|symbol| symbol.address),
            origin: version.origin,
            is_origin_presumed: false,
            ruled_out: version.ruled_out.clone(),
        });
        Self::by_targets(
            candidates.collect(),
            family.versions.iter().map(|version| version.target.clone()).collect(),
        )
    }

    pub fn by_targets(candidates: Vec<Candidate>, targets: Vec<Target>) -> Self {
        let mut order: Vec<_> = (0..targets.len()).collect();
        order.sort_by(|&first, &second| targets[first].cmp_priority(&targets[second]));
        let is_implied = move |version: usize, by: [usize; 2]| {
            let (own, [first, second]) = (&targets[version], by.map(|index| &targets[index]));
            own.tested()
                .is_subset(first.tested() | second.tested() | FeatureSet::baseline(own.architecture()))
                && own.model().is_none_or(|model| {
                    [first, second]
                        .iter()
                        .any(|other| other.model().is_some_and(|other| std::ptr::eq(model, other)))
                })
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

pub(crate) fn judge_lineups(image: &Image, lineups: &[Lineup]) -> Vec<Verdicts> {
    let mut owners = FxHashMap::default();
    for (family, lineup) in lineups.iter().enumerate() {
        let entries =
            lineup.candidates.iter().enumerate().filter_map(|(index, found)| Some((found.entry?, index)));
        owners.extend(entries.map(|(entry, index)| (entry, (family, index))));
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
            (Some(&(family, first)), Some(&(same, second))) if family == same && first != second => {
                Some(lineups[family].premise(first, second))
            }
            _ => (is_fixed(first, one) && is_fixed(second, other)).then_some(Premise::None),
        }
    };
    let mut comparer = Comparer::new(image, callee_rule);
    lineups.iter().map(|lineup| Judge::new(image, &mut comparer, lineup).verdicts()).collect()
}

struct Judge<'a, 'rule, 'data> {
    image: &'a Image<'data>,
    comparer: &'a mut Comparer<'rule, 'data>,
    lineup: &'a Lineup,
    code: Vec<Result<Rc<Function<'data>>, DecodeError>>,
    /// By rising priority.
    kept: Vec<usize>,
}

struct Decision {
    verdict: Verdict,
    same_as: Option<(usize, Sameness)>,
    reason: String,
}

impl Decision {
    fn new(verdict: Verdict, reason: impl Into<String>) -> Self {
        Self { verdict, same_as: None, reason: reason.into() }
    }
}

impl<'a, 'rule, 'data> Judge<'a, 'rule, 'data> {
    fn new(image: &'a Image<'data>, comparer: &'a mut Comparer<'rule, 'data>, lineup: &'a Lineup) -> Self {
        comparer.forget_code();
        let code =
            lineup.candidates.iter().map(|found| comparer.body(found.entry.ok_or(DecodeError::NoExtent)?));
        let code = code.collect();
        Self { image, comparer, lineup, code, kept: Vec::new() }
    }

    fn verdicts(mut self) -> Verdicts {
        let mut decided = Vec::new();
        for (rank, &index) in self.lineup.order.iter().enumerate() {
            let decision =
                if rank == 0 { Decision::new(Verdict::Default, "") } else { self.decide(rank, index) };
            if decision.verdict != Verdict::Prune {
                self.kept.push(index);
            }
            decided.push((index, decision));
        }
        decided.sort_by_key(|&(index, _)| index);
        let lineup = self.lineup;
        let candidates = &lineup.candidates;
        let record = |(index, decision): (usize, Decision)| record::Version {
            target: candidates[index].target.clone(),
            symbol: candidates[index].symbol.clone(),
            verdict: decision.verdict,
            same_as: decision.same_as.map(|(twin, sameness)| (candidates[twin].target.clone(), sameness)),
            reason: decision.reason,
            bytes: self.bytes(index),
            signature: None,
        };
        decided.into_iter().map(record).collect()
    }

    fn bytes(&mut self, index: usize) -> u64 {
        let Some(entry) = self.lineup.candidates[index].entry else { return 0 };
        match self.comparer.function(entry) {
            Ok(function) => function.bytes(),
            Err(_) => self.image.symbols_at(entry).map(|symbol| symbol.size).max().unwrap_or(0),
        }
    }

    fn decide(&mut self, rank: usize, index: usize) -> Decision {
        let lineup = self.lineup;
        let own = &lineup.candidates[index];
        if let Some(reason) = &own.ruled_out {
            return Decision::new(Verdict::Prune, reason);
        }
        let code = match &self.code[index] {
            Ok(code) => code.clone(),
            Err(error) => return Decision::new(Verdict::Keep, error.to_string()),
        };
        // The kept versions that run wherever this one does, best first. The default is always one.
        let mut stand_ins = self.kept.clone();
        stand_ins.retain(|&other| other == lineup.order[0] || (lineup.is_implied)(other, [index; 2]));
        stand_ins.reverse();
        let twin = stand_ins.iter().find_map(|&other| Some((other, self.sameness(index, other)?)));
        let name = |other: usize| &lineup.candidates[other].target;

        if let Some((twin, sameness)) = twin {
            let rival = (own.origin == Origin::HandWritten || own.is_origin_presumed)
                .then(|| self.rival(rank, index, stand_ins[0]))
                .flatten();
            let reason = match sameness {
                Sameness::Identical => format!("identical to {}", name(twin)),
                Sameness::Equivalent => {
                    format!("equivalent to {}: only registers, encoding or order differ", name(twin))
                }
            };
            return match rival {
                None => Decision { verdict: Verdict::Prune, same_as: Some((twin, sameness)), reason },
                Some(rival) => Decision::new(
                    Verdict::Keep,
                    format!("{reason}, but without it some CPUs would run {}", name(rival)),
                ),
            };
        }
        match (&self.code[stand_ins[0]], own.origin) {
            (Err(error), _) => Decision::new(Verdict::Keep, format!("{}: {error}", name(stand_ins[0]))),
            (Ok(_), Origin::Proven) => Decision::new(Verdict::Keep, "its code is different"),
            (Ok(_), Origin::HandWritten) if own.is_origin_presumed => {
                Decision::new(Verdict::Keep, "different code, which may be hand-written")
            }
            (Ok(_), Origin::HandWritten) => {
                Decision::new(Verdict::Keep, "hand-written, and its code is different")
            }
            // With no new instruction to use, a compiler would have made the same code again.
            (Ok(fallback), Origin::Compiler)
                if own.is_origin_presumed && code.facts().features.is_subset(&fallback.facts().features) =>
            {
                Decision::new(
                    Verdict::Keep,
                    "different code with no new instructions, so it may be hand-written",
                )
            }
            (Ok(fallback), Origin::Compiler) => {
                let worth = benefit::weigh(&code, fallback, name(stand_ins[0]));
                Decision::new(if worth.pays { Verdict::Keep } else { Verdict::Prune }, worth.reason)
            }
        }
    }

    fn sameness(&mut self, index: usize, other: usize) -> Option<Sameness> {
        let [first, second] = [index, other].map(|index| self.lineup.candidates[index].entry);
        match self.comparer.compare(first?, second?, self.lineup.premise(index, other)) {
            Likeness::Identical => Some(Sameness::Identical),
            Likeness::Equivalent => Some(Sameness::Equivalent),
            Likeness::Different => None,
        }
    }

    /// A kept version with other code, which some CPU that now picks this one would pick without it. No CPU gets past
    /// `floor`.
    fn rival(&mut self, rank: usize, index: usize, floor: usize) -> Option<usize> {
        let lineup = self.lineup;
        let mut lower = self.kept.clone();
        lower.drain(..lower.iter().position(|&other| other == floor)?);
        lower.into_iter().rev().find(|&other| {
            let outranked =
                lineup.order[rank + 1..].iter().any(|&higher| (lineup.is_implied)(higher, [index, other]));
            !outranked && self.sameness(index, other).is_none()
        })
    }
}
