//! Which files the patterns of `--file` and `--exclude` pick. One that matches a folder picks all that is in it.

use primrose_ir::names::Patterns;
use std::path::{Component, Path, PathBuf};

use crate::wording::relative;

pub struct FileFilter<'a> {
    /// `None` selects every file.
    selected: Option<FilePatterns<'a>>,
    excluded: Option<FilePatterns<'a>>,
}

impl<'a> FileFilter<'a> {
    pub fn new(selected: &[String], excluded: &[String], here: &'a Path) -> Self {
        let patterns = |list: &[String]| (!list.is_empty()).then(|| FilePatterns::new(list, here));
        Self { selected: patterns(selected), excluded: patterns(excluded) }
    }

    pub fn admits(&self, file: &Path) -> bool {
        self.selected.as_ref().is_none_or(|patterns| patterns.select(file))
            && !self.excluded.as_ref().is_some_and(|patterns| patterns.exclude(file))
    }
}

struct FilePatterns<'a> {
    /// Of each pattern that starts at `/`, `.` or `..`, the part that names something on disk, and the rest.
    anchored: Vec<(PathBuf, Patterns)>,
    floating: Patterns,
    here: &'a Path,
}

impl<'a> FilePatterns<'a> {
    fn new(patterns: &[String], here: &'a Path) -> Self {
        let is_floating = |pattern: &&Path| matches!(pattern.components().next(), Some(Component::Normal(_)));
        let (floating, anchored): (Vec<_>, Vec<_>) = patterns.iter().map(Path::new).partition(is_floating);
        // Sources are known by their real paths, which a pattern may reach through links.
        let anchor = |pattern: &Path| {
            pattern.ancestors().find_map(|start| {
                let rest = pattern.strip_prefix(start).ok()?;
                Some((start.canonicalize().ok()?, Patterns::from_iter([rest.to_string_lossy()])))
            })
        };
        let tidy = |pattern: &Path| pattern.components().collect::<PathBuf>().display().to_string();
        Self {
            anchored: anchored.into_iter().filter_map(anchor).collect(),
            floating: floating.into_iter().map(tidy).collect(),
            here,
        }
    }

    /// For `--file`, which sees a file's path from the working folder, its whole path, and its name.
    fn select(&self, file: &Path) -> bool {
        let paths = file.ancestors().chain(relative(file, self.here).ancestors());
        self.is_anchored(file) || matches(&self.floating, paths.chain(file.file_name().map(Path::new)))
    }

    /// For `--exclude`, which does not see the folders above the project, or `*test*` would exclude all of
    /// `/home/tester`. It sees a path from the folder that it shares with the working folder, and each name in that.
    fn exclude(&self, file: &Path) -> bool {
        if self.is_anchored(file) {
            return true;
        }
        let within = self.here.ancestors().find_map(|folder| file.strip_prefix(folder).ok()).unwrap_or(file);
        // With its slash, so that `*/tests/*` fits a folder at the top too.
        let rooted = Path::new("/").join(within);
        let paths = within.ancestors().chain(rooted.ancestors()).chain(within.iter().map(Path::new));
        matches(&self.floating, paths.filter(|path| path.file_name().is_some()))
    }

    fn is_anchored(&self, file: &Path) -> bool {
        let fits = |(start, rest): &(PathBuf, Patterns)| {
            file.strip_prefix(start).is_ok_and(|within| matches(rest, within.ancestors()))
        };
        self.anchored.iter().any(fits)
    }
}

fn matches<'p>(patterns: &Patterns, mut paths: impl Iterator<Item = &'p Path>) -> bool {
    !patterns.is_empty() && paths.any(|path| patterns.matches(&path.to_string_lossy()))
}
