//! Instruction set features, and sets of them.
//!
//! Features are numbered in order of priority, so comparing two sets as big numbers ranks them: the set with
//! the best feature that the other lacks wins, and a superset always beats its subsets.

use std::fmt;
use std::ops::{BitAnd, BitOr, Sub};
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::row::{Probe, Row};
use super::{Architecture, aarch64, x86};

/// One feature of one architecture.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Feature(u8);

const COUNT: usize = x86::FEATURES.len() + aarch64::FEATURES.len();
const _: () = assert!(COUNT <= 256);

impl Feature {
    /// Every feature of `architecture`, the least preferred first.
    pub fn all(architecture: Architecture) -> impl Iterator<Item = Feature> {
        let numbers = match architecture {
            Architecture::X86_64 => 0..x86::FEATURES.len(),
            Architecture::AArch64 => x86::FEATURES.len()..COUNT,
        };
        numbers.map(|number| Feature(number as u8))
    }

    /// The feature that has `name` among its spellings.
    pub fn named(architecture: Architecture, name: &str) -> Option<Feature> {
        static BY_NAME: LazyLock<[FxHashMap<&str, Feature>; 2]> = LazyLock::new(|| {
            [Architecture::X86_64, Architecture::AArch64].map(|architecture| {
                let spelled = |feature: Feature| feature.spellings().map(move |name| (name, feature));
                Feature::all(architecture).flat_map(spelled).collect()
            })
        });
        BY_NAME[usize::from(architecture == Architecture::AArch64)].get(name).copied()
    }

    pub fn name(self) -> &'static str {
        self.spellings().next().unwrap_or_default()
    }

    pub fn architecture(self) -> Architecture {
        if usize::from(self.0) < x86::FEATURES.len() { Architecture::X86_64 } else { Architecture::AArch64 }
    }

    /// The name that turns the feature on in a `target` attribute, if it can be turned on.
    pub fn option(self) -> Option<&'static str> {
        Some(self.row().option.unwrap_or(self.name())).filter(|option| !option.is_empty())
    }

    /// The macro that compilers define when the feature is on.
    pub fn predefined_macro(self) -> Option<&'static str> {
        Some(self.row().predefined).filter(|name| !name.is_empty())
    }

    /// This feature and all that it implies.
    pub fn closure(self) -> FeatureSet {
        static CLOSURES: LazyLock<Vec<FeatureSet>> =
            LazyLock::new(|| (0..COUNT).map(|number| Feature(number as u8).find_closure()).collect());
        CLOSURES[usize::from(self.0)]
    }

    fn find_closure(self) -> FeatureSet {
        let implied =
            self.row().implies.split_whitespace().map(|name| Feature::known(self.architecture(), name));
        implied.fold(FeatureSet::from_iter([self]), |set, feature| set | feature.find_closure())
    }

    /// The feature for a name that one of this crate's own tables uses.
    pub(super) fn known(architecture: Architecture, name: &str) -> Feature {
        Feature::named(architecture, name).unwrap_or_else(|| panic!("the tables name no feature `{name}`"))
    }

    pub(super) fn spellings(self) -> impl Iterator<Item = &'static str> {
        self.row().names.split(' ')
    }

    pub(crate) fn probe(self) -> Probe {
        self.row().probe
    }

    fn row(self) -> &'static Row {
        let number = usize::from(self.0);
        x86::FEATURES.get(number).unwrap_or_else(|| &aarch64::FEATURES[number - x86::FEATURES.len()])
    }
}

impl fmt::Debug for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A set of features. The order of two sets is their priority.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FeatureSet {
    high: u128,
    low: u128,
}

impl FeatureSet {
    pub const EMPTY: FeatureSet = FeatureSet { high: 0, low: 0 };

    /// The features with these names. Any other name is passed over.
    pub fn named<'a>(architecture: Architecture, names: impl IntoIterator<Item = &'a str>) -> FeatureSet {
        names.into_iter().filter_map(|name| Feature::named(architecture, name)).collect()
    }

    pub fn contains(self, feature: Feature) -> bool {
        FeatureSet::from_iter([feature]).is_subset(self)
    }

    pub fn has(self, name: &str) -> bool {
        self.iter().any(|feature| feature.name() == name)
    }

    pub fn is_subset(self, other: FeatureSet) -> bool {
        (self - other).is_empty()
    }

    pub fn is_empty(self) -> bool {
        self == FeatureSet::EMPTY
    }

    /// The members, the least preferred first.
    pub fn iter(self) -> impl Iterator<Item = Feature> {
        (0..COUNT).map(|number| Feature(number as u8)).filter(move |&feature| self.contains(feature))
    }

    /// The names that turn on those members that can be turned on.
    pub fn options(self) -> impl Iterator<Item = &'static str> {
        self.iter().filter_map(Feature::option)
    }

    /// The members that no other member implies: the shortest way to name the set.
    pub fn leaders(self) -> FeatureSet {
        self.iter().fold(self, |set, feature| set - (feature.closure() - FeatureSet::from_iter([feature])))
    }
}

impl FromIterator<Feature> for FeatureSet {
    fn from_iter<I: IntoIterator<Item = Feature>>(features: I) -> FeatureSet {
        let mut set = FeatureSet::EMPTY;
        for Feature(number) in features {
            *(if number < 128 { &mut set.low } else { &mut set.high }) |= 1 << (number % 128);
        }
        set
    }
}

impl BitOr for FeatureSet {
    type Output = FeatureSet;
    fn bitor(self, other: FeatureSet) -> FeatureSet {
        FeatureSet { high: self.high | other.high, low: self.low | other.low }
    }
}

impl BitAnd for FeatureSet {
    type Output = FeatureSet;
    fn bitand(self, other: FeatureSet) -> FeatureSet {
        FeatureSet { high: self.high & other.high, low: self.low & other.low }
    }
}

impl Sub for FeatureSet {
    type Output = FeatureSet;
    fn sub(self, other: FeatureSet) -> FeatureSet {
        FeatureSet { high: self.high & !other.high, low: self.low & !other.low }
    }
}

impl fmt::Debug for FeatureSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}
