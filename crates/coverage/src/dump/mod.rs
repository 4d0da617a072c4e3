//! What a target with no operating system recorded: its memory, as `primrose_dump` wrote it or a debugger copied it.
//!
//! Both forms become an [`image`] of that memory, whose states are [`walk`]ed into facts. `runtime/bare/format.h` has the
//! layout.

mod image;
mod room;
mod walk;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use bstr::BString;
use rustc_hash::FxHashMap;

use self::image::Image;
pub use self::room::Room;
use crate::facts::Facts;
use crate::{Data, Unit, UnitId, run_file};

pub const LARGEST_FILE: u64 = 2 << 30;

/// The words of a function's record, and of its root, that come before the root's transitions.
pub(crate) const BEFORE_TRANSITIONS: usize = walk::RECORD + walk::STATE;

/// What a function is known by among all builds.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    pub unit: u32,
    /// Never zero.
    pub function: u32,
}

impl Key {
    pub fn new(UnitId(id): UnitId, number: usize) -> Self {
        Self { unit: (id >> 32) as u32, function: (id as u32).wrapping_add(2 * number as u32) | 1 }
    }
}

/// Why a dump is not imported.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error(
        "it has no dump; give all the output of `primrose_dump`, or a copy of all of `.bss` once covered code has run"
    )]
    Absent,
    #[error("the dump is cut short; capture it again to its end, and with a debugger copy all of `.bss`")]
    CutShort,
    #[error("the dump is corrupted; capture it again, with no other output while it is written")]
    Corrupted,
    #[error("the dump has format {0}, which this primrose does not know; upgrade primrose")]
    Version(u64),
    #[error(
        "the dump is from another build than the data here; load the latest build and run it again, or name that \
         build's folder with --data"
    )]
    OtherBuild,
}

/// One dump's facts.
pub struct Dump<'a> {
    units: BTreeMap<UnitId, (&'a Unit, Facts)>,
}

/// Reads dumps of the builds that some data has.
pub struct Importer<'a> {
    functions: FxHashMap<Key, (&'a Unit, usize)>,
}

impl<'a> Importer<'a> {
    pub fn new(data: &'a Data) -> Self {
        let each = |unit: &'a Unit| {
            (0..unit.record.functions.len())
                .map(move |number| (Key::new(unit.file.id(), number), (unit, number)))
        };
        let has_only_automata = |unit: &&Unit| unit.facts.layout.automata == unit.record.functions.len();
        Self { functions: data.current_units().filter(has_only_automata).flat_map(each).collect() }
    }

    /// Each dump in a file, with the line that it begins on if it is text. There is at least one entry.
    pub fn read(&self, file: &[u8]) -> Vec<(Option<usize>, Result<Dump<'a>, Refusal>)> {
        let dump =
            |(line, image): (_, Result<Image, _>)| (line, image.and_then(|image| walk::dump(&image, self)));
        image::find_all(file).into_iter().map(dump).collect()
    }
}

impl Dump<'_> {
    /// Adds a run file to each folder that has some of its units.
    pub fn store(&self, test: Option<&BString>) -> Result<()> {
        let mut folders = BTreeMap::<&Path, Vec<_>>::new();
        for (&id, (unit, facts)) in &self.units {
            folders.entry(unit.paths[0].parent().expect("it is in a folder")).or_default().push((id, facts));
        }
        folders.into_iter().try_for_each(|(folder, units)| {
            run_file::store(folder, test, &units)
                .with_context(|| format!("cannot write to {}", folder.display()))
        })
    }
}
