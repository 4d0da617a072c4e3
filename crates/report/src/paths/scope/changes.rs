//! Which functions have changed since a git revision, committed or not.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use bstr::{BString, ByteSlice};
use primrose_base::files::read_plain_file;
use primrose_coverage::record::Source;
use primrose_coverage::report::Instance;
use primrose_coverage::{Data, Unit};
use rayon::prelude::*;

use super::macros::{Expander, Macros, Names};
use super::sources::extents;

/// The symbols of each file's changed functions. All builds of such a function are wanted, since it takes them
/// all to tell which data is stale.
pub struct Changes(BTreeMap<PathBuf, BTreeSet<BString>>);

/// `count` lines from `first` are new. With a count of 0, lines were deleted after `first`.
struct Hunk {
    first: u32,
    count: u32,
}

impl Hunk {
    /// From a line such as `@@ -3,2 +4,5 @@`.
    fn parse(line: &[u8]) -> Option<Self> {
        let new = line.strip_prefix(b"@@ ")?.split_str(" ").nth(1)?.strip_prefix(b"+")?.to_str().ok()?;
        let (first, count) = new.split_once(',').unwrap_or((new, "1"));
        Some(Self { first: first.parse().ok()?, count: count.parse().ok()? })
    }

    fn touches(&self, first: u32, last: u32) -> bool {
        match self.count {
            0 => (first..last).contains(&self.first),
            count => self.first <= last && first < self.first + count,
        }
    }
}

impl Changes {
    pub fn since(revision: &str, data: &Data, here: &Path) -> Result<Self> {
        let repository = Repository::open(revision, here)?;
        let changed = repository.changed_files()?;
        // A submodule, or a repository within this one, is named as a whole.
        let is_changed = |file: &Path| file.ancestors().any(|path| changed.contains_key(path));
        let mut units: Vec<_> = data.units.values().collect();
        units.retain(|unit| unit.record.sources.iter().any(|source| is_changed(source.path())));

        let mut builds = BTreeMap::<&Path, Vec<&Source>>::new();
        for source in units.iter().flat_map(|unit| &unit.record.sources) {
            builds.entry(source.path()).or_default().push(source);
        }
        let read = |(path, builds): (_, Vec<&Source>)| {
            let built =
                Source::hash_of(path).filter(|&hash| builds.iter().any(|build| build.hash == Some(hash)));
            let text = read_plain_file(path).unwrap_or_default();
            if !is_changed(path) {
                return Ok((path, File { text, built, old_text: None, hunks: Some(Vec::new()) }));
            }
            let old_name = changed.get(path).and_then(Option::as_deref);
            let old_text =
                Some(old_name.map(|old| repository.old_text(old)).transpose()?.unwrap_or_default());
            // Git does not count lines that end in a CR alone.
            let has_numbers = built.is_some() && text.lines().all(|line| !line.contains(&b'\r'));
            let hunks =
                old_name.filter(|_| has_numbers).map(|old| repository.hunks(old, path)).transpose()?;
            Ok((path, File { text, built, old_text, hunks }))
        };
        let files: BTreeMap<_, _> = builds.into_par_iter().map(read).collect::<Result<_>>()?;
        let scanned = files.par_iter().map(|(&path, file)| {
            let macros = Macros::of(&file.text);
            let changed = file.old_text.as_ref().map(|old| macros.changed_from(&Macros::of(old)));
            (path, Scanned { file, macros, changed: changed.unwrap_or_default() })
        });
        let scanned: BTreeMap<_, _> = scanned.collect();

        let mut changes = BTreeMap::<_, BTreeSet<_>>::new();
        for instance in units.par_iter().flat_map_iter(|unit| changed_in(unit, &scanned)).collect::<Vec<_>>()
        {
            changes.entry(instance.file().to_owned()).or_default().insert(instance.record().symbol.clone());
        }
        Ok(Self(changes))
    }

    pub fn touch(&self, instance: Instance) -> bool {
        self.0.get(instance.file()).is_some_and(|symbols| symbols.contains(&instance.record().symbol))
    }
}

/// A source as it is now.
struct File {
    text: Vec<u8>,
    /// The hash of that text, if some build has it. Line numbers say nothing of any other build.
    built: Option<u64>,
    /// `None` if it has not changed, and empty if it is new.
    old_text: Option<Vec<u8>>,
    /// `None` if all of it counts as changed.
    hunks: Option<Vec<Hunk>>,
}

struct Scanned<'t> {
    file: &'t File,
    macros: Macros<'t>,
    changed: Names<'t>,
}

/// The unit's functions that have a changed line, or expand a changed macro.
fn changed_in<'a>(unit: &'a Unit, scanned: &BTreeMap<&Path, Scanned>) -> Vec<Instance<'a>> {
    let files: Vec<_> = unit.record.sources.iter().map(|source| &scanned[source.path()]).collect();
    let macros: Names = files.iter().flat_map(|file| &file.changed).copied().collect();
    let expander = (!macros.is_empty()).then(|| Expander::new(files.iter().map(|file| &file.macros), macros));
    let is_changed = |(source, lines): (u32, RangeInclusive<u32>)| {
        let (Scanned { file, macros, .. }, hash) =
            (files[source as usize], unit.record.sources[source as usize].hash);
        match &file.hunks {
            None => true,
            // The build of the present text will tell. If there is none, any function may use the macro.
            Some(_) if hash != file.built => file.built.is_none() && expander.is_some(),
            Some(hunks) => {
                hunks.iter().any(|hunk| hunk.touches(*lines.start(), *lines.end()))
                    || expander
                        .as_ref()
                        .is_some_and(|expander| expander.reaches_a_change(macros.words_on(&lines)))
            }
        }
    };
    let instances = (0..unit.record.functions.len()).map(|index| Instance { unit, index });
    instances.filter(|instance| extents(instance.record()).into_iter().any(is_changed)).collect()
}

struct Repository {
    root: PathBuf,
    /// The commit at which the work branched.
    base: String,
}

impl Repository {
    fn open(revision: &str, here: &Path) -> Result<Self> {
        let root = output(git(here).args(["rev-parse", "--show-toplevel"]))
            .context("--changed-since needs the working folder to be in a git repository")?;
        let base = output(git(here).args(["merge-base", "--end-of-options", revision, "HEAD"])).with_context(|| {
            format!("cannot find where HEAD branched from `{revision}`; in a shallow clone, fetch that far back")
        })?;
        let root = Path::new(OsStr::from_bytes(root.strip_suffix(b"\n").unwrap_or(&root))).canonicalize()?;
        Ok(Self { root, base: base.trim_ascii().to_str_lossy().into() })
    }

    fn diff(&self, options: &[&str]) -> Command {
        let mut command = git(&self.root);
        command.args(["diff", "--no-color", "--no-ext-diff", "--no-textconv", "--find-renames"]);
        command.args(options).args([&self.base, "--"]);
        command
    }

    /// Each changed file, with the name that it had unless it is new.
    fn changed_files(&self) -> Result<BTreeMap<PathBuf, Option<PathBuf>>> {
        let path = |name| self.root.join(OsStr::from_bytes(name));
        let listed = output(&mut self.diff(&["--name-status", "-z"]))?;
        let untracked = output(git(&self.root).args(["ls-files", "--others", "--exclude-standard", "-z"]))?;
        let untracked = untracked.split_str("\0").filter(|name| !name.is_empty());
        let mut files: BTreeMap<_, _> = untracked.map(|name| (path(name), None)).collect();
        let mut fields = listed.split_str("\0");
        while let Some((status, old)) = fields.next().zip(fields.next()) {
            let new = if status.starts_with(b"R") { fields.next().unwrap_or(old) } else { old };
            files.entry(path(new)).or_insert((status != b"A").then(|| path(old)));
        }
        Ok(files)
    }

    fn old_text(&self, old: &Path) -> Result<Vec<u8>> {
        let mut object = OsString::from(format!("{}:", self.base));
        object.push(old.strip_prefix(&self.root)?);
        output(git(&self.root).args(["cat-file", "blob"]).arg(object))
    }

    fn hunks(&self, old: &Path, new: &Path) -> Result<Vec<Hunk>> {
        let options = ["--unified=0", "--inter-hunk-context=0", "--text", "--ignore-cr-at-eol"];
        Ok(output(self.diff(&options).args([old, new]))?.lines().filter_map(Hunk::parse).collect())
    }
}

fn git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(folder).arg("--literal-pathspecs").env_remove("GIT_DIFF_OPTS");
    command
}

fn output(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output().context("cannot run `git`")?;
    let message = output.stderr.trim_ascii().as_bstr();
    ensure!(output.status.success(), "git failed{}{message}", if message.is_empty() { "" } else { ": " });
    Ok(output.stdout)
}
