//! Which functions have changed since a git revision, committed or not.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use bstr::{BString, ByteSlice};
use primrose_coverage::Data;
use primrose_coverage::record::Source;
use primrose_coverage::report::Instance;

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
        let files = repository.changed_files()?;
        let mut touched = BTreeMap::<_, Vec<Instance>>::new();
        for unit in data.units.values() {
            for instance in (0..unit.record.functions.len()).map(|index| Instance { unit, index }) {
                // A submodule, or a repository within this one, is named as a whole.
                if instance.file().ancestors().any(|path| files.contains_key(path)) {
                    touched.entry(instance.file()).or_default().push(instance);
                }
            }
        }
        let mut changes = BTreeMap::new();
        for (file, mut instances) in touched {
            let mut editions: Vec<_> = instances.iter().copied().map(own).collect();
            editions.dedup_by_key(|source| source.hash);
            let text = editions.iter().find_map(|source| Some((source.hash, source.text()?)));
            // Git's line numbers say nothing of a build of some other text, or of lines that end in a CR alone,
            // so then all of the file counts.
            let on_disk = text.filter(|(_, text)| text.lines().all(|line| !line.contains(&b'\r')));
            if let Some((Some(old_name), (on_disk, _))) = files.get(file).zip(on_disk) {
                let hunks = repository.hunks(old_name, file)?;
                instances.retain(|instance| {
                    let record = instance.record();
                    own(*instance).hash == on_disk
                        && hunks.iter().any(|hunk| hunk.touches(record.line.number, record.last_line))
                });
            }
            changes.insert(
                file.to_owned(),
                instances.iter().map(|instance| instance.record().symbol.clone()).collect(),
            );
        }
        Ok(Self(changes))
    }

    pub fn touch(&self, instance: Instance) -> bool {
        self.0.get(instance.file()).is_some_and(|symbols| symbols.contains(&instance.record().symbol))
    }
}

fn own(instance: Instance<'_>) -> &Source {
    instance.source(instance.record().line)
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
        let mut files: BTreeMap<_, _> = untracked
            .split_str("\0")
            .filter(|name| !name.is_empty())
            .map(|name| (path(name), None))
            .collect();
        let mut fields = listed.split_str("\0");
        while let Some((status, old)) = fields.next().zip(fields.next()) {
            let new = if status.starts_with(b"R") { fields.next().unwrap_or(old) } else { old };
            files.entry(path(new)).or_insert((status != b"A").then(|| path(old)));
        }
        Ok(files)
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
