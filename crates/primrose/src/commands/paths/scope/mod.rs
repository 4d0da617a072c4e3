//! What a report is about: where the sources are now, which functions are wanted, and what is excluded.
//!
//! All of it is applied to the findings before any format sees them, so the formats cannot disagree.

mod changes;
pub mod exclusion;
pub mod markers;
pub mod sources;

use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::Result;
use primrose_coverage::Data;
use primrose_coverage::report::Instance;

use self::changes::Changes;
use self::sources::Sources;
use super::verdicts::Findings;
use super::{Patterns, selection};
use crate::terminal;

#[derive(clap::Args)]
#[command(next_help_heading = "Scope")]
pub struct Scope {
    /// Leave out files that match this pattern, or are in a folder that does. May be repeated
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<String>,
    /// Leave out functions whose name or symbol matches this pattern. May be repeated
    #[arg(long, value_name = "PATTERN")]
    exclude_function: Vec<String>,
    /// Pay no heed to LCOV_EXCL_* and GCOVR_EXCL_* comments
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

    /// Takes from `selected` the functions that are excluded by name or by file, or have not changed.
    pub fn narrow(
        &self,
        selected: impl Fn(Instance) -> bool,
        data: &Data,
        here: &Path,
    ) -> Result<impl Fn(Instance) -> bool> {
        let changes =
            self.changed_since.as_ref().map(|revision| Changes::since(revision, data, here)).transpose()?;
        let is_excluded_file = self.excluded_files(here);
        let named = (!self.exclude_function.is_empty()).then(|| selection(&[], &self.exclude_function, here));
        Ok(move |instance: Instance| {
            selected(instance)
                && !is_excluded_file(instance.file())
                && !named.as_ref().is_some_and(|is_named| is_named(instance))
                && changes.as_ref().is_none_or(|changes| changes.touch(instance))
        })
    }

    /// Reads the sources, and takes out of `report` what their comments exclude.
    pub fn exclude<'a>(&self, report: &mut Findings<'a>, here: &Path) -> Result<Sources<'a>> {
        let mut sources =
            Sources::read(&report.functions, !self.no_markers, self.excluded_files(here), here)?;
        sources.excluded = exclusion::apply(&mut report.functions, &sources);
        Ok(sources)
    }

    /// A change that touches no covered function has nothing to fall short of.
    pub fn may_be_empty(&self) -> bool {
        self.changed_since.is_some()
    }

    /// Only an absolute pattern sees the folders above the project, or `*test*` would exclude all of
    /// `/home/tester`. Others see a path from the folder that it shares with the working folder.
    fn excluded_files(&self, here: &Path) -> impl Fn(&Path) -> bool {
        let tidy = |pattern: &String| {
            pattern.trim_start_matches("./").trim_start_matches("../").trim_end_matches('/').to_owned()
        };
        let (absolute, relative) =
            self.exclude.iter().map(tidy).partition(|pattern| pattern.starts_with('/'));
        let (absolute, relative) = (Patterns::new(absolute), Patterns::new(relative));
        let matches = |patterns: &Patterns, file: &Path| {
            let names = file.ancestors().chain(file.iter().map(Path::new)).map(Path::to_string_lossy);
            !patterns.0.is_empty() && patterns.admit(names.filter(|name| !name.is_empty()))
        };
        move |file| {
            let within = here.ancestors().find_map(|folder| file.strip_prefix(folder).ok());
            matches(&absolute, file) || matches(&relative, within.unwrap_or(file))
        }
    }
}
