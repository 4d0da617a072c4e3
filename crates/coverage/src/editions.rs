//! Which builds are out of date.
//!
//! Units that were compiled from the same text are peers, whatever their macros. Where two disagree about a
//! file's text, the later edition is the one that is on disk now, or else the one that was registered last.

use bstr::{BStr, ByteSlice};
use rustc_hash::FxHashMap;

use crate::Unit;
use crate::record::Source;

/// Whether the text is on disk, and when it was last built. A greater one is later.
pub type Recency = (bool, u64);

#[derive(Default)]
pub struct Editions<'a> {
    /// For each file, each text that it has had.
    texts: FxHashMap<&'a BStr, FxHashMap<u64, Recency>>,
    /// The builds of each main file.
    builds: FxHashMap<&'a BStr, Vec<&'a Unit>>,
}

impl<'a> Editions<'a> {
    pub fn new(units: impl Iterator<Item = &'a Unit>) -> Self {
        let mut editions = Self::default();
        for unit in units {
            editions.builds.entry(unit.record.sources[0].path.as_ref()).or_default().push(unit);
            for source in &unit.record.sources {
                if let Some(hash) = source.hash {
                    let (_, time) =
                        editions.texts.entry(source.path.as_ref()).or_default().entry(hash).or_default();
                    *time = unit.file.time().max(*time);
                }
            }
        }
        for (path, texts) in editions.texts.iter_mut().filter(|(_, texts)| texts.len() > 1) {
            if let Some((on_disk, _)) =
                Source::hash_of(&path.to_path_lossy()).and_then(|hash| texts.get_mut(&hash))
            {
                *on_disk = true;
            }
        }
        editions
    }

    pub fn recency(&self, source: &Source) -> Option<Recency> {
        source.hash.map(|hash| self.texts[BStr::new(&source.path)][&hash])
    }

    /// Whether no unit has a later edition of the file.
    pub fn is_latest(&self, source: &Source) -> bool {
        self.recency(source)
            .is_none_or(|own| self.texts[BStr::new(&source.path)].values().all(|&other| other <= own))
    }

    pub fn is_replaced(&self, unit: &Unit) -> bool {
        let builds = &self.builds[BStr::new(&unit.record.sources[0].path)];
        // A later release cuts the same text into other segments.
        builds.iter().any(|other| other.file.version() > unit.file.version())
            || self.is_edited(unit, builds)
            || has_lost_a_header(unit, builds)
    }

    /// Whether another build of the same main file has a later edition of some file, and no earlier one.
    fn is_edited(&self, unit: &Unit, builds: &[&Unit]) -> bool {
        let edited =
            |source: &&Source| self.texts.get(BStr::new(&source.path)).is_some_and(|texts| texts.len() > 1);
        let own: FxHashMap<_, _> =
            unit.record.sources.iter().filter(edited).map(|source| (&source.path, source)).collect();
        let replaces = |other: &&Unit| {
            let shared =
                other.record.sources.iter().filter_map(|theirs| Some((theirs, *own.get(&theirs.path)?)));
            let orders: Vec<_> = shared
                .filter_map(|(theirs, ours)| Some(self.recency(theirs)?.cmp(&self.recency(ours)?)))
                .collect();
            orders.iter().any(|order| order.is_gt()) && !orders.iter().any(|order| order.is_lt())
        };
        !own.is_empty() && builds.iter().any(replaces)
    }
}

/// Whether a later build, all of whose files are here, does without one that has been moved or deleted.
fn has_lost_a_header(unit: &Unit, builds: &[&Unit]) -> bool {
    let is_whole = |unit: &Unit| !unit.record.sources.iter().any(Source::is_missing);
    let mut later = builds.iter().filter(|other| other.file.time() > unit.file.time()).peekable();
    later.peek().is_some() && !is_whole(unit) && later.any(|other| is_whole(other))
}
