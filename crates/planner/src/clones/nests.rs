//! Cloning a function's loop nests in place of the function, where it is much the larger, has floats that no clone may
//! touch, or cannot be copied.
//!
//! The function's clones, if it can have any, are first tried out to see which loops gain. The host then outlines each nest
//! that is picked, and the new function gets a version set of its own. Its default version only serves to judge the clones
//! against, since the parent keeps the nest, behind a guard for each clone.

use bstr::BString;
use primrose_ir::Block;
use primrose_versions::float::Hazard;
use primrose_versions::profitability::{Filter, Gains, Regions, Scope, Shortfall};
use primrose_versions::target::Target;
use rustc_hash::FxHashSet;

use super::reason::Reason;

/// Applies the profitability filter to the clones of one function.
pub(super) struct Screening {
    filter: Filter,
    /// Why some blocks are held back.
    hazard: Option<Hazard>,
    /// Whether it picks every nest that it may, to test outlining on any code.
    takes_all_nests: bool,
    /// The headers of the nests that the host can outline.
    movable: FxHashSet<Block>,
    /// The blocks where no guard may go.
    unguardable: FxHashSet<Block>,
    /// The clones that have given way to nests, and what gained in them.
    heirs: Vec<Heir>,
    gains: Gains,
}

/// A clone that each nest is to have.
#[derive(Clone)]
pub(super) struct Heir {
    pub target: Target,
    pub wanted: Option<Reason>,
}

/// A nest that the host is to outline.
#[derive(Debug)]
pub struct Outline {
    pub header: Block,
    pub symbol: BString,
}

impl Screening {
    pub fn new(filter: Filter, hazard: Option<Hazard>, takes_all_nests: bool) -> Self {
        let (movable, unguardable, heirs, gains) = Default::default();
        Self { filter, hazard, takes_all_nests, movable, unguardable, heirs, gains }
    }

    pub fn may_pick_nests(&self) -> bool {
        self.takes_all_nests || self.filter.may_pick_nests()
    }

    pub fn allow(&mut self, headers: impl Iterator<Item = Block>) {
        self.movable.extend(headers.filter(|header| !self.unguardable.contains(header)));
    }

    /// Why no clone is worth making.
    pub fn objection(&self, may_outline: bool) -> Option<Reason> {
        let gains = self.filter.potential();
        let scope = self.scope(&gains, |_| may_outline);
        self.objection_to(&scope, &gains).filter(|_| matches!(scope, Scope::Nothing(_)))
    }

    /// Hands the clones of a function that cannot be copied to its nests, untried. False if no nest could gain.
    pub fn skip_trial(&mut self, source: &Regions, heirs: Vec<Heir>) -> bool {
        // A guard joins two ways, and the compiler might copy what follows for each, assembly and all.
        self.unguardable = source.before_assembly();
        (self.gains, self.heirs) = (self.filter.potential(), heirs);
        !self.heirs.is_empty() && !self.picks(|header| !self.unguardable.contains(&header)).is_empty()
    }

    /// Why a clone that has been through the vectorisers is to stop. With `is_raised`, the default is compiled at a lower level.
    pub fn review(&mut self, clone: &Regions, heir: Heir, is_raised: bool) -> Option<Reason> {
        // At one level, narrow vectors may well be in the default too. So they count only for want of others, and never earn
        // a guard, which would change the parent.
        let narrow_is_new = is_raised || !["avx", "sve"].iter().any(|name| heir.target.features().has(name));
        let gains = self.filter.realised(clone, narrow_is_new);
        let is_narrow_enough =
            || self.filter.scope(&self.filter.realised(clone, true), |_| false) == Scope::Function;
        let scope = match self.scope(&gains, |header| self.movable.contains(&header)) {
            Scope::Nothing(_) if !narrow_is_new && is_narrow_enough() => Scope::Function,
            scope => scope,
        };
        let objection = self.objection_to(&scope, &gains);
        if scope == Scope::Nests {
            self.gains.extend(gains);
            self.heirs.push(heir);
        }
        objection
    }

    /// The nests to outline once all the clones have been reviewed, and the clones that each is to have.
    pub fn nests(self, parent: &BString) -> (Vec<Outline>, Vec<Heir>) {
        let headers = self.picks(|header| !self.heirs.is_empty() && self.movable.contains(&header));
        let outline = |(number, header)| Outline {
            header,
            symbol: [parent, format!(".loop.{number}").as_bytes()].concat().into(),
        };
        (headers.into_iter().enumerate().map(outline).collect(), self.heirs)
    }

    fn picks(&self, is_movable: impl Fn(Block) -> bool) -> Vec<Block> {
        if self.takes_all_nests {
            self.filter.all_nests(is_movable)
        } else {
            self.filter.nests(&self.gains, is_movable)
        }
    }

    fn scope(&self, gains: &Gains, is_movable: impl Fn(Block) -> bool) -> Scope {
        if !self.takes_all_nests {
            self.filter.scope(gains, is_movable)
        } else if !self.picks(&is_movable).is_empty() {
            Scope::Nests
        } else if self.hazard.is_none() {
            Scope::Function
        } else {
            Scope::Nothing(Shortfall::LittleGain)
        }
    }

    fn objection_to(&self, scope: &Scope, gains: &Gains) -> Option<Reason> {
        let hazard = self.hazard.filter(|_| self.takes_all_nests || !gains.is_empty()).map(Reason::Float);
        match scope {
            Scope::Function => None,
            Scope::Nests => hazard.or(Some(Reason::Outlined)),
            Scope::Nothing(shortfall) => hazard.or(Some(Reason::Unprofitable(*shortfall))),
        }
    }
}
