//! The user's compiler: what it says of itself, and whether it can load the plugin.

use std::path::{Path, PathBuf};
use std::process::Output;

use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use primrose_base::cache::{Entry, Stamp};
use primrose_host::process::private_command;

/// The oldest GCC whose plugin interface we are written for.
const OLDEST_VERSION: u32 = 12;

struct Compiler<'a> {
    path: &'a Path,
}

/// What a GCC said of itself.
#[derive(Debug, Serialize, Deserialize)]
pub struct Installation {
    pub version: String,
    /// The target triple.
    pub machine: String,
    pub headers: PathBuf,
    /// Files that an upgrade would replace.
    pub(crate) files: Vec<(PathBuf, Option<Stamp>)>,
    /// The driver behind any wrapper. Its name may come to lead to another GCC while those files stay.
    driver: Option<(PathBuf, Option<Stamp>)>,
}

impl Installation {
    /// Asks the compiler about itself, or remembers what it said.
    pub fn of(path: &Path) -> Result<Self> {
        // A wrapper script may pick the real compiler from `PATH`.
        let inputs = (path, Stamp::of(path), std::env::var_os("PATH"));
        let entry = Entry::new("compilers", &inputs, "installation.json")?;
        let remembered = entry.read().and_then(|json| serde_json::from_slice::<Self>(&json).ok());
        if let Some(installation) = remembered.filter(Self::is_current) {
            return Ok(installation);
        }
        let installation = Compiler { path }.examine()?;
        // A read-only cache that holds the plugin still serves; we only have to ask again next time.
        entry.replace(&serde_json::to_vec(&installation)?).ok();
        Ok(installation)
    }

    fn is_current(&self) -> bool {
        self.files.iter().chain(&self.driver).all(|(path, stamp)| Stamp::of(path) == *stamp)
    }
}

impl Compiler<'_> {
    fn examine(&self) -> Result<Installation> {
        let name = self.path.display();
        let macros = self.ask(&["-dM", "-E", "-x", "c", "/dev/null"])?;
        let defined =
            |name: &str| macros.lines().find_map(|line| line.strip_prefix(&format!("#define {name} ")));
        if defined("__clang__").is_some() {
            bail!("`{name}` is Clang under another name; name `clang` or `clang++` instead");
        }
        let Some(major) = defined("__GNUC__").and_then(|major| major.parse::<u32>().ok()) else {
            bail!("`{name}` is not GCC; name a GCC of version {OLDEST_VERSION} or later");
        };
        ensure!(
            major >= OLDEST_VERSION,
            "`{name}` is GCC {major}, and primrose needs GCC {OLDEST_VERSION} or later; \
             install one with `sudo apt-get install gcc-{OLDEST_VERSION}`"
        );
        let machine = self.ask(&["-dumpmachine"])?;
        let headers = Path::new(&self.ask(&["-print-file-name=plugin"])?).join("include");
        let (Ok(headers), true) = (headers.canonicalize(), headers.join("gcc-plugin.h").is_file()) else {
            let is_native = machine.starts_with(std::env::consts::ARCH);
            let suffix = if is_native { String::new() } else { format!("-{}", machine.replace('_', "-")) };
            bail!(
                "`{name}` has no plugin headers; \
                 install them with `sudo apt-get install gcc-{major}-plugin-dev{suffix}`"
            );
        };
        let proper = PathBuf::from(self.ask(&["-print-prog-name=cc1"])?);
        let files = [headers.join("plugin-version.h"), proper.canonicalize().unwrap_or(proper)];
        let settings = self.run(&["-v"])?.stderr;
        let driver = settings.lines().find_map(|line| line.strip_prefix(b"COLLECT_GCC="));
        let stamped = |path: PathBuf| (path.clone(), Stamp::of(&path));
        Ok(Installation {
            version: self.ask(&["-dumpfullversion"])?,
            machine,
            headers,
            files: files.map(stamped).into(),
            driver: driver.and_then(|name| which::which(name.to_os_str_lossy()).ok()).map(stamped),
        })
    }

    fn ask(&self, options: &[&str]) -> Result<String> {
        Ok(self.run(options)?.stdout.trim_ascii().to_str_lossy().into_owned())
    }

    fn run(&self, options: &[&str]) -> Result<Output> {
        let name = self.path.display();
        let output = private_command(self.path).args(options).output();
        let output = output.with_context(|| format!("cannot run `{name}`"))?;
        ensure!(
            output.status.success(),
            "`{name}` is not a working GCC: `{}` ended with {}\n{}",
            options.join(" "),
            output.status,
            output.stderr.trim_ascii().to_str_lossy()
        );
        Ok(output)
    }
}
