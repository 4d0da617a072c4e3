//! What a report is about: where the sources are now, which functions are wanted, and what is excluded.

mod changes;
pub mod exclusion;
mod files;
mod justifications;
mod macros;
mod markers;
mod sources;

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;
use primrose_coverage::record::Line;
use primrose_coverage::report::Instance;
use primrose_coverage::{Data, Report};
use primrose_ir::names::Patterns;

use self::changes::Changes;
use self::files::FileFilter;
pub use self::justifications::{Entry, Justifications, Kind, Step, Subject};
pub use self::macros::Macros;
pub use self::markers::{Claim, Mark};
pub use self::sources::{Sources, extents};
use super::progress;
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
    /// The file of justifications [default: the nearest primrose-justifications.toml, from here up]
    #[arg(long, value_name = "FILE")]
    justifications: Option<PathBuf>,
    /// Pay no heed to justifications
    #[arg(long, conflicts_with = "justifications")]
    no_justifications: bool,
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
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (old, new) = text.split_once('=').filter(|(old, _)| old.starts_with('/')).context(
            "give the absolute folder of the build and the present one, such as /builds/project=.",
        )?;
        let new = Path::new(".").join(new);
        Ok(Self { old: old.into(), new: new.canonicalize().or_else(|_| std::path::absolute(&new))? })
    }
}

/// What is in scope.
pub struct Selection<'a> {
    pub data: &'a Data,
    /// The working folder.
    pub here: &'a Path,
    pub report: Report<'a>,
    pub sources: Sources<'a>,
    pub justifications: Justifications,
    /// The options that chose it.
    pub filters: Vec<String>,
}

impl Scope {
    /// Moves each source by the first remapping that fits it.
    pub(super) fn remap(&self, data: &mut Data) {
        let used = self.move_sources(data);
        let Some(example) = data.units.values().next() else { return };
        for (remapping, _) in self.remap.iter().zip(used).filter(|(_, used)| !used) {
            terminal::warning(format!(
                "--remap moves nothing from {}; the data has paths such as {}",
                remapping.old.display(),
                example.record.sources[0].path
            ));
        }
    }

    /// Tells which remappings it used.
    pub(super) fn move_sources(&self, data: &mut Data) -> Vec<bool> {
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
        used
    }

    /// Whether the patterns pick a function, by its name and its symbol.
    fn namer(&self) -> impl Fn(&str, &str) -> bool + use<> {
        let [wanted, excluded] = [&self.function, &self.exclude_function].map(Patterns::from_iter);
        move |name, symbol| {
            (wanted.is_empty() || wanted.match_function(name, symbol))
                && !excluded.match_function(name, symbol)
        }
    }

    /// The functions of a baseline that are `wanted`, and a test for whether one would be in scope.
    pub(super) fn select_earlier<'a>(
        &self,
        data: &'a mut Data,
        here: &Path,
        is_wanted: impl Fn(Instance) -> bool,
    ) -> (Report<'a>, impl Fn(Instance) -> bool) {
        let (filter, is_named) = (FileFilter::new(&self.file, &self.exclude, here), self.namer());
        refile(data, &filter);
        let is_in_scope = move |instance: Instance| {
            self.changed_since.is_none()
                && filter.admits(instance.file())
                && is_named(&instance.record().name, &instance.record().symbol.to_str_lossy())
        };
        (progress::stage("Reading the baseline", None, || Report::new(data, is_wanted)), is_in_scope)
    }

    /// The options that decide what is counted, as they were given.
    fn words(&self) -> Vec<String> {
        let valued = [
            ("--file", &self.file[..]),
            ("--function", &self.function),
            ("--exclude", &self.exclude),
            ("--exclude-function", &self.exclude_function),
            ("--changed-since", self.changed_since.as_slice()),
        ];
        let valued = valued
            .into_iter()
            .flat_map(|(name, values)| values.iter().map(move |value| format!("{name}={value}")));
        let flags = [("--no-markers", self.no_markers), ("--no-justifications", self.no_justifications)];
        valued
            .chain(flags.into_iter().filter(|&(_, is_given)| is_given).map(|(name, _)| name.to_owned()))
            .collect()
    }

    /// Counts the paths of the functions that the patterns pick, and that have changed if that is asked.
    pub fn select<'a>(&self, data: &'a mut Data, here: &'a Path) -> Result<Selection<'a>> {
        let filter = FileFilter::new(&self.file, &self.exclude, here);
        refile(data, &filter);
        let data = &*data;
        let changes =
            self.changed_since.as_ref().map(|revision| Changes::since(revision, data, here)).transpose()?;
        let is_named = self.namer();
        let is_wanted = |instance: Instance| {
            filter.admits(instance.file())
                && is_named(&instance.record().name, &instance.record().symbol.to_str_lossy())
                && changes.as_ref().is_none_or(|changes| changes.touch(instance))
        };
        let mut report = progress::stage("Counting paths", None, || Report::new(data, is_wanted));
        report
            .uninstantiated
            .retain(|(file, own)| changes.is_none() && filter.admits(file) && is_named(&own.name, ""));
        let sources = Sources::read(&report.functions, !self.no_markers, &filter, here)?;
        let mut justifications = self.justifications(here)?;
        let present: BTreeSet<_> =
            report.functions.iter().map(|one| (one.file(), &one.record().name)).collect();
        // An entry of a function that is gone is in scope if the function would be.
        justifications.entries.retain(|Entry { file, function, .. }| {
            present.contains(&(file, function))
                || changes.is_none()
                    && filter.admits(file)
                    && is_named(function, "")
                    && !has_function(data, file, function, |instance| !is_wanted(instance))
        });
        Ok(Selection { data, here, report, sources, justifications, filters: self.words() })
    }

    pub fn justifications(&self, here: &Path) -> Result<Justifications> {
        match &self.justifications {
            _ if self.no_justifications => Ok(Justifications::default()),
            Some(path) => Justifications::read(path, here),
            None => Justifications::read(&Justifications::default_path(here), here),
        }
    }

    /// Finds what is wrong with the options of a report before any work is done.
    pub fn check(&self) -> Result<()> {
        match self.justifications.as_ref().filter(|path| !path.exists()) {
            Some(path) => {
                bail!("there is no {}; `primrose justify` makes a file of justifications", path.display())
            }
            None => Ok(()),
        }
    }

    pub fn names_files(&self) -> bool {
        !self.file.is_empty()
    }

    /// Whether the user has asked about particular functions.
    pub fn names_functions(&self) -> bool {
        !self.function.is_empty() || self.changed_since.is_some()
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

fn has_function(data: &Data, file: &Path, name: &str, is_so: impl Fn(Instance) -> bool) -> bool {
    let all = data
        .units
        .values()
        .flat_map(|unit| (0..unit.record.functions.len()).map(move |index| Instance { unit, index }));
    all.filter(|instance| instance.record().name == name && instance.file() == file).any(is_so)
}

/// Filters go by each line's own file. So a function of a file that is left out, such as a generated parser,
/// moves to the first file that is wanted and has lines of it, such as the grammar.
fn refile(data: &mut Data, filter: &FileFilter) {
    for record in data.units.values_mut().map(|unit| &mut unit.record) {
        let admitted: Vec<_> = record.sources.iter().map(|source| filter.admits(source.path())).collect();
        let is_admitted = |source: u32| admitted[source as usize];
        for function in record.functions.iter_mut().filter(|function| !is_admitted(function.line.source)) {
            if let Some((source, lines)) = extents(function).into_iter().find(|own| is_admitted(own.0)) {
                function.line = Line { source, number: *lines.start() };
                function.last_line = *lines.end();
            }
        }
    }
}
