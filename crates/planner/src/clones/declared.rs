//! Versions that the source declares: what becomes of each hand-written body, and which calls need no dispatch.

use anyhow::{Context, Result};
use bstr::{BStr, BString, ByteSlice};
use primrose_versions::classes::Origin;
use primrose_versions::declared::{Attribute, Error, Syntax, assured_features};
use primrose_versions::dispatch::{Caller, settled};
use primrose_versions::target::{Architecture, FeatureSet, Target};
use rustc_hash::FxHashMap;

use super::declarations::{Choices, Declarations, Role};
use super::version_set::{Stage, Version, VersionSet};
use crate::diagnostics::{Diagnostics, Location, Severity};

/// What the host is to do with one function's hand-written versions.
pub struct Accepted {
    pub number: usize,
    /// It has no default, which is allowed if every call is settled.
    pub only_direct: bool,
    /// One for each member.
    pub roles: Vec<Role>,
}

/// Whether a function with hand-written versions gets a stub in this unit.
enum Stub {
    Here(VersionSet),
    NotNeeded,
    /// With the error if a call needs one.
    Impossible(Location, Error),
}

pub struct Declared {
    pub architecture: Architecture,
    /// What the unit's own flags turn on.
    pub baseline: FeatureSet,
    functions: Vec<(Choices, Stub)>,
    /// Each hand-written version's function and member number, by symbol.
    members: FxHashMap<BString, (usize, usize)>,
    /// The targets of `target_clones`, by symbol.
    targets: FxHashMap<BString, Vec<Target>>,
    /// What the CPU is sure to have in each ordinary function that has a `target` attribute.
    callers: Vec<(BString, FeatureSet)>,
}

impl Declared {
    pub(super) fn new(architecture: Architecture) -> Self {
        let (baseline, functions, members, targets, callers) = Default::default();
        Self { architecture, baseline, functions, members, targets, callers }
    }

    /// `list` is the argument of the function's `target_clones`.
    pub fn add_clones(&mut self, symbol: BString, list: &[u8]) -> Result<()> {
        let annotation = Attribute { syntax: Syntax::Clones, text: list }.read(self.architecture)?;
        self.add_targets(symbol, annotation.targets().to_vec());
        Ok(())
    }

    /// An ordinary function, and the argument of its `target`.
    pub fn add_caller(&mut self, symbol: BString, attribute: &BStr) {
        self.callers.push((symbol, self.assured(attribute)));
    }

    /// `None` for an ordinary function, and for one whose errors it reports.
    pub fn add_versions(&mut self, source: &Declarations, errors: &mut Diagnostics) -> Option<Accepted> {
        let location = source.members.first()?.location;
        let report = |(member, error): (usize, Error)| {
            errors.add(Severity::Error, source.members[member].location, error.to_string());
            if matches!(error, Error::Mismatch(_)) {
                errors.add(Severity::Note, location, "it is first declared here");
            }
        };
        let (roles, choices) = source.plan(self.architecture).map_err(report).ok()??;
        let symbol =
            |member: usize| BString::from([&source.symbol, roles[member].suffix().as_bytes()].concat());
        let number = self.functions.len();
        let bodies = (0..roles.len()).filter(|&member| roles[member] != Role::Unused);
        self.members.extend(bodies.map(|member| (symbol(member), (number, member))));
        let stub = if choices.is_empty() {
            Stub::NotNeeded
        } else if roles.iter().any(|role| matches!(role, Role::Entry | Role::Trap)) {
            let versions = choices.iter().map(|(target, member)| (target.clone(), symbol(*member)));
            Stub::Here(self.version_set(&source.symbol, location, versions))
        } else {
            Stub::Impossible(location, Error::NoDefault(source.name.to_string()))
        };
        let only_direct = matches!(stub, Stub::Impossible(..));
        self.functions.push((choices, stub));
        Some(Accepted { number, only_direct, roles })
    }

    /// Versions that the compiler's own front end has checked and named. The body of `entry` is the default, or else it
    /// traps.
    pub fn add_named_versions(&mut self, entry: &BString, versions: &[(Target, BString)]) {
        let symbols = versions.iter().map(|(_, symbol)| symbol).chain([entry]);
        self.targets.extend(symbols.map(|symbol| (symbol.clone(), Vec::new())));
        let set = self.version_set(entry, Location::default(), versions.iter().cloned());
        self.functions.push((Vec::new(), Stub::Here(set)));
    }

    /// As [`Self::add_clones`], with the list read.
    pub fn add_targets(&mut self, symbol: BString, targets: Vec<Target>) {
        self.targets.insert(symbol, targets);
    }

    fn version_set(
        &self,
        entry: &BString,
        location: Location,
        versions: impl Iterator<Item = (Target, BString)>,
    ) -> VersionSet {
        let default = Version::new(Target::default_for(self.architecture), entry.clone(), Origin::Compiler);
        let mut set = VersionSet::new(default, location, self.baseline, Stage::HandWritten);
        let others = versions.filter(|(target, symbol)| !target.is_default() || symbol != entry);
        set.versions.extend(others.map(|(target, symbol)| Version::new(target, symbol, Origin::HandWritten)));
        set
    }

    /// The member of `function` that dispatch picks wherever `caller` runs, given the argument of the latter's `target`.
    pub fn settle(&self, function: usize, caller: &BStr, attribute: &BStr) -> Option<usize> {
        let (choices, _) = self.functions.get(function)?;
        let cpu = self.as_version(caller).unwrap_or_else(|| Caller::with_features(self.assured(attribute)));
        settled(&cpu, choices.iter().map(|(target, _)| target)).map(|index| choices[index].1)
    }

    /// Takes in whether anything still needs the function's stub, once its calls are settled.
    pub fn needs_stub(&mut self, function: usize, is_needed: bool, errors: &mut Diagnostics) -> Result<()> {
        match &mut self.functions.get_mut(function).context("no such function")?.1 {
            stub if !is_needed => *stub = Stub::NotNeeded,
            Stub::Impossible(location, error) => errors.add(Severity::Error, *location, error.to_string()),
            _ => {}
        }
        Ok(())
    }

    /// The targets that the source declares clones of a function for, if it does. A hand-written version gets none.
    pub(super) fn targets_of(&self, symbol: &BString) -> Option<&[Target]> {
        if self.members.contains_key(symbol) {
            Some(&[])
        } else {
            self.targets.get(symbol).map(Vec::as_slice)
        }
    }

    /// The version sets whose stubs go in this unit, and the other callers.
    pub(super) fn finish(self) -> (impl Iterator<Item = VersionSet>, Vec<(BString, FeatureSet)>) {
        let here = |(_, stub)| if let Stub::Here(set) = stub { Some(set) } else { None };
        (self.functions.into_iter().filter_map(here), self.callers)
    }

    fn assured(&self, attribute: &BStr) -> FeatureSet {
        assured_features(self.architecture, self.baseline, &attribute.to_str_lossy())
    }

    /// What follows from the fact that this unit's stub chose `symbol`, if it has just one reason to.
    fn as_version(&self, symbol: &BStr) -> Option<Caller<'_>> {
        let &(function, member) = self.members.get(symbol)?;
        let (choices, _) = &self.functions[function];
        let mut own = choices.iter().filter(|(_, chosen)| *chosen == member);
        let (target, _) = own.next().filter(|_| own.next().is_none())?;
        Some(Caller::version(self.baseline, target, choices.iter().map(|(other, _)| other)))
    }
}
