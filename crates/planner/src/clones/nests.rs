//! Cloning a function's loop nests in place of the function, where it is much the larger or has floats that no clone may
//! touch.
//!
//! The function's clones are first tried out, to see which loops gain. The host then outlines each nest that is picked, and
//! the new function gets a version set of its own. Its default version only serves to judge the clones against, since the
//! parent keeps the nest, behind a guard for each clone.

use bstr::BString;
use primrose_ir::Block;
use primrose_versions::float::Hazard;
use primrose_versions::profitability::{Filter, Gains, Regions, Scope};
use primrose_versions::target::Target;
use rustc_hash::FxHashSet;

use super::reason::Reason;

/// Applies the profitability filter to the clones of one function.
pub(super) struct Screening {
    filter: Filter,
    /// Why some blocks are held back.
    hazard: Option<Hazard>,
    /// Whether a vector of the baseline's width is news, as it is where the default is compiled at a lower level.
    narrow_is_new: bool,
    /// The headers of the nests that the host can outline.
    pub movable: FxHashSet<Block>,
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
    pub fn new(filter: Filter, hazard: Option<Hazard>, narrow_is_new: bool) -> Self {
        let (movable, heirs, gains) = Default::default();
        Self { filter, hazard, narrow_is_new, movable, heirs, gains }
    }

    pub fn may_pick_nests(&self) -> bool {
        self.filter.may_pick_nests()
    }

    /// Why no clone is worth making.
    pub fn objection(&self) -> Option<Reason> {
        let gains = self.filter.potential();
        let scope = self.filter.scope(&gains, |_| true);
        self.objection_to(&scope, &gains).filter(|_| matches!(scope, Scope::Nothing(_)))
    }

    /// Why a clone that has been through the vectorisers is to stop.
    pub fn review(&mut self, clone: &Regions, heir: Heir) -> Option<Reason> {
        // Narrow vectors may well be in the default too. So they count only for want of others, and never earn a guard,
        // which would change the parent.
        let widens = ["avx", "sve"].iter().any(|name| heir.target.features().has(name));
        let gains = self.filter.realised(clone, self.narrow_is_new || !widens);
        let scope = match self.filter.scope(&gains, |header| self.movable.contains(&header)) {
            Scope::Nothing(_)
                if self.filter.scope(&self.filter.realised(clone, true), |_| false) == Scope::Function =>
            {
                Scope::Function
            }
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
        let headers = self.filter.nests(&self.gains, |header| self.movable.contains(&header));
        let outline = |(number, header)| Outline {
            header,
            symbol: [parent, format!(".loop.{number}").as_bytes()].concat().into(),
        };
        (headers.into_iter().enumerate().map(outline).collect(), self.heirs)
    }

    fn objection_to(&self, scope: &Scope, gains: &Gains) -> Option<Reason> {
        let hazard = self.hazard.filter(|_| !gains.is_empty()).map(Reason::Float);
        match scope {
            Scope::Function => None,
            Scope::Nests => hazard.or(Some(Reason::Outlined)),
            Scope::Nothing(shortfall) => hazard.or(Some(Reason::Unprofitable(*shortfall))),
        }
    }
}
