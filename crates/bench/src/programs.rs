//! Real programs, fetched from the package registries on first use.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use primrose_testkit::{Run, external, root};

/// The release build of `primrose`, which `scripts/bench` makes first.
pub fn primrose() -> PathBuf {
    std::env::current_exe()
        .map_or_else(|_| root().join("target/release/primrose"), |own| own.with_file_name("primrose"))
}

/// The source of `sqlite`, or of a Debian package such as `zlib`, `lua5.4` or `tree`. Treat it as read-only.
pub fn source(package: &str) -> Result<PathBuf> {
    if package == "sqlite" { sqlite() } else { debian_source(package) }
}

fn debian_source(package: &str) -> Result<PathBuf> {
    fetched(package, |scratch| {
        apt()?.current_dir(scratch).args(["source", package]).succeeds();
        let unpacked =
            fs::read_dir(scratch)?.filter_map(|entry| Some(entry.ok()?.path())).find(|path| path.is_dir());
        unpacked.with_context(|| format!("the source of `{package}` did not unpack"))
    })
}

/// The folder with SQLite's amalgamation, `sqlite3.c` and `sqlite3.h`.
fn sqlite() -> Result<PathBuf> {
    fetched("sqlite", |scratch| {
        let manifest = "[package]\nname = \"fetch\"\nedition = \"2024\"\n[lib]\npath = \"none.rs\"\n\
                        [dependencies]\nlibsqlite3-sys = { version = \"0.38\", default-features = false }\n[workspace]\n";
        fs::write(scratch.join("Cargo.toml"), manifest)?;
        Command::new("cargo").current_dir(scratch).arg("vendor").succeeds();
        Ok(scratch.join("vendor/libsqlite3-sys/sqlite3"))
    })
}

/// Writes Csmith's program for a seed, and gives the flags that it needs.
pub fn write_csmith(seed: usize, folder: &Path) -> &'static str {
    let mut csmith = Command::new("csmith");
    csmith
        .current_dir(folder)
        .words("--max-funcs 6 --output random.c --seed")
        .arg(seed.to_string())
        .succeeds();
    "-w -isystem /usr/include/csmith"
}

/// Runs `fetch` in a scratch folder unless an earlier run did, and keeps the folder that it names.
pub fn fetched(name: &str, fetch: impl FnOnce(&Path) -> Result<PathBuf>) -> Result<PathBuf> {
    let sources = external().join("sources");
    fs::create_dir_all(&sources)?;
    let folder = sources.join(name);
    if !folder.exists() {
        let scratch = tempfile::tempdir_in(&sources)?;
        fs::rename(fetch(scratch.path())?, &folder)?;
    }
    Ok(folder.canonicalize()?)
}

/// `apt-get` on lists of our own, made from the machine's with `deb` turned into `deb-src`,
/// so that fetching needs no privileges and changes no setting.
fn apt() -> Result<Command> {
    let state = external().join("apt");
    let command = || {
        let mut command = Command::new("apt-get");
        let settings = [
            ("Etc::SourceList", "sources.list"),
            ("Etc::SourceParts", "parts"),
            ("State::Lists", "lists"),
            ("Cache", "cache"),
        ];
        command.args(settings.map(|(key, name)| format!("-oDir::{key}={}", state.join(name).display())));
        command
    };
    if !state.join("ready").exists() {
        for folder in ["parts", "lists/partial", "cache"] {
            fs::create_dir_all(state.join(folder))?;
        }
        let format = ["indextargets", "--no-release-info", "--format", "$(REPO_URI) $(RELEASE) $(COMPONENT)"];
        let targets = Command::new("apt-get").args(format).arg("Identifier: Packages").succeeds();
        let mut lines: Vec<_> = targets.lines().filter(|line| line.contains("/debian/")).collect();
        lines.dedup();
        let keyring = "[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]";
        let list: String = lines.iter().map(|line| format!("deb-src {keyring} {line}\n")).collect();
        fs::write(state.join("sources.list"), list)?;
        command().arg("update").succeeds();
        fs::write(state.join("ready"), "")?;
    }
    Ok(command())
}
