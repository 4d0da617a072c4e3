//! What a report is about: where the sources are now, which functions are wanted, and what is excluded.
//!
//! All of it is applied to the findings before any format sees them, so the formats cannot disagree.

mod changes;
mod claims;
pub mod exclusion;
mod files;
mod macros;
pub mod markers;
pub mod sources;
mod tokens;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::Result;
use bstr::ByteSlice;
use primrose_coverage::Data;
use primrose_coverage::record::{FunctionRecord, Line};
use primrose_coverage::report::{Instance, uninstantiated};
use primrose_paths::Family;
use rayon::prelude::*;

use self::changes::Changes;
use self::files::FileFilter;
use self::sources::Sources;
use super::View;
use super::findings::Findings;
use super::findings::stranded::stranded;
use crate::patterns::Patterns;
use crate::terminal;

#[derive(clap::Args)]
#[command(next_help_heading = "Scope")]
pub struct Scope {
    /// Only files that match this pattern, or are in a folder that does. May be repeated
    #[arg(long, value_name = "PATTERN")]
    file: Vec<String>,
    /// Only functions whose name or symbol matches this pattern. May be repeated
    #[arg(long, value_name = "PATTERN")]
    function: Vec<String>,
    /// Leave out files that match this pattern, or are in a folder that does. May be repeated
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<String>,
    /// Leave out functions whose name or symbol matches this pattern. May be repeated
    #[arg(long, value_name = "PATTERN")]
    exclude_function: Vec<String>,
    /// Pay no heed to lcov's and gcovr's exclusion comments
    #[arg(long)]
    no_markers: bool,
    /// Only functions that have changed since the work branched from this git revision
    #[arg(long, value_name = "REVISION")]
    changed_since: Option<String>,
    /// Sources that were compiled in the folder OLD are now in NEW. May be repeated
    #[arg(long, value_name = "OLD=NEW")]
    remap: Vec<Remapping>,
}

#[derive(Clone)]
struct Remapping {
    old: PathBuf,
    new: PathBuf,
}

impl FromStr for Remapping {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (old, new) = text
            .split_once('=')
            .filter(|(old, _)| old.starts_with('/'))
            .ok_or("give the absolute folder of the build and the present one, such as /builds/project=.")?;
        let new = Path::new(".").join(new);
        let new =
            new.canonicalize().or_else(|_| std::path::absolute(&new)).map_err(|error| error.to_string())?;
        Ok(Self { old: old.into(), new })
    }
}

impl Scope {
    /// Moves each source by the first remapping that fits it.
    pub fn remap(&self, data: &mut Data) {
        let mut used = vec![false; self.remap.len()];
        for source in data.units.values_mut().flat_map(|unit| &mut unit.record.sources) {
            let moved = self.remap.iter().zip(&mut used).find_map(|(Remapping { old, new }, used)| {
                let rest = source.path().strip_prefix(old).ok()?;
                *used = true;
                Some(new.iter().chain(rest).collect::<PathBuf>())
            });
            if let Some(path) = moved {
                source.path = path.into_os_string().into_vec().into();
            }
        }
        let Some(example) = data.units.values().next() else { return };
        for (remapping, _) in self.remap.iter().zip(used).filter(|(_, used)| !used) {
            terminal::warning(format!(
                "--remap moves nothing from {}; the data has paths such as {}",
                remapping.old.display(),
                example.record.sources[0].path
            ));
        }
    }

    /// Filters go by each line's own file. So a function of a file that is left out, such as a generated parser,
    /// moves to the first file that is wanted and has lines of it, such as the grammar.
    pub fn refile(&self, data: &mut Data, here: &Path) {
        let filter = self.filter(here);
        for record in data.units.values_mut().map(|unit| &mut unit.record) {
            let admitted: Vec<_> = record.sources.iter().map(|source| filter.admits(source.path())).collect();
            for function in
                record.functions.iter_mut().filter(|function| !admitted[function.line.source as usize])
            {
                if let Some((source, lines)) =
                    extents(function).into_iter().find(|&(source, _)| admitted[source as usize])
                {
                    (function.line, function.last_line) =
                        (Line { source, number: *lines.start() }, *lines.end());
                }
            }
        }
    }

    fn filter<'a>(&self, here: &'a Path) -> FileFilter<'a> {
        FileFilter::new(&self.file, &self.exclude, here)
    }

    /// Tells whether the patterns pick a function, by its name and its symbol.
    fn names(&self) -> impl Fn(&str, &str) -> bool + use<> {
        let [wanted, excluded] = [&self.function, &self.exclude_function].map(Patterns::from_iter);
        move |name, symbol| {
            (wanted.is_empty() || wanted.match_function(name, symbol))
                && !excluded.match_function(name, symbol)
        }
    }

    /// Tells the functions that the patterns pick, and that have changed if that is asked.
    pub fn wanted(&self, data: &Data, here: &Path) -> Result<impl Fn(Instance) -> bool> {
        let changes =
            self.changed_since.as_ref().map(|revision| Changes::since(revision, data, here)).transpose()?;
        let filter = self.filter(here);
        let is_named = self.names();
        Ok(move |instance: Instance| {
            let (file, name) = (instance.file(), &instance.record().name);
            let symbol = instance.record().symbol.to_str_lossy();
            filter.admits(file)
                && is_named(name, &symbol)
                && changes.as_ref().is_none_or(|changes| changes.touch(instance))
        })
    }

    /// Reads the sources, and takes out of `report` what their comments exclude.
    pub fn exclude<'a>(&self, report: &mut Findings<'a>, data: &'a Data, here: &Path) -> Result<Sources<'a>> {
        let filter = self.filter(here);
        let mut sources =
            Sources::read(&report.functions, !self.no_markers, |file| !filter.admits(file), here)?;
        for (source, line, mark) in claims::upheld(View { report, sources: &sources, data, here }) {
            sources.add_mark(source, line, mark);
        }
        sources.excluded = exclusion::apply(&mut report.functions, &sources);
        report.functions.par_iter_mut().for_each(|function| {
            let barred =
                || exclusion::barred_ways(function, Family::Ordinary, &sources).into_iter().collect();
            function.verdicts[Family::Ordinary].stranded = stranded(function, barred, report.assume_defined);
        });
        let is_named = self.names();
        report.uninstantiated = uninstantiated(data);
        report.uninstantiated.retain(|(file, template)| {
            self.changed_since.is_none() && filter.admits(file) && is_named(&template.name, "")
        });
        Ok(sources)
    }

    /// A change that touches no covered function has nothing to fall short of.
    pub fn may_be_empty(&self) -> bool {
        self.changed_since.is_some()
    }

    /// Whether a report of no function shows a mistake in the patterns.
    pub fn must_match(&self) -> bool {
        !(self.file.is_empty() && self.function.is_empty() || self.may_be_empty())
    }
}

/// A function's first and last line in each file that it has lines in, by the unit's number for the file.
fn extents(function: &FunctionRecord) -> BTreeMap<u32, RangeInclusive<u32>> {
    let Line { source, number } = function.line;
    let mut extents = BTreeMap::from([(source, number..=function.last_line.max(number))]);
    for &Line { source, number } in function.pieces.iter().flat_map(|piece| &piece.lines) {
        let extent = extents.entry(source).or_insert(number..=number);
        *extent = number.min(*extent.start())..=number.max(*extent.end());
    }
    extents
}
