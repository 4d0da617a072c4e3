//! What the user asked of coverage, and the form of tracking that follows from that and the machine.

use anyhow::{Result, ensure};
use primrose_coverage::embed::{Target, Thumb, Tuning};
use primrose_paths::track::Method;
use serde::{Deserialize, Serialize};

/// The bytes for states where there is no operating system.
pub const DEFAULT_MEMORY: u32 = 32 << 10;

/// Systems whose objects are not ELF, as target triples name them.
const NOT_ELF: [&str; 6] = ["mingw", "cygwin", "msys", "windows", "darwin", "aix"];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Options {
    pub method: Method,
    /// Use no sites in assembly.
    pub portable: bool,
    /// Use no operating system, even if the compiler is for one.
    pub bare_metal: bool,
    pub memory: Option<u32>,
    pub system_headers: bool,
    /// A hash of the working folder. Records have absolute paths, so a compiler cache must miss in another.
    pub working_folder: u64,
}

/// What a unit is compiled for.
pub struct Machine<'a> {
    pub triple: &'a str,
    pub pointer_bits: usize,
    /// If it has tuned sites.
    pub tuning: Option<Tuning>,
    /// If it can have those sites.
    pub thumb: Option<Thumb>,
}

impl Options {
    pub fn target(&self, Machine { triple, pointer_bits, tuning, thumb }: Machine) -> Result<Target> {
        let cure = "compile this file without `primrose cover`";
        ensure!(
            !NOT_ELF.iter().any(|system| triple.contains(system)),
            "coverage needs ELF objects, which {triple} lacks; {cure}"
        );
        ensure!(
            matches!(pointer_bits, 32 | 64),
            "coverage needs pointers of 32 or 64 bits, not {pointer_bits}; {cure}"
        );
        let pointer_size = pointer_bits / 8;
        Ok(match tuning {
            _ if self.bare_metal || !triple.contains("linux") => {
                let memory = self.memory.unwrap_or(DEFAULT_MEMORY);
                Target::Bare { pointer_size, memory, thumb: thumb.filter(|_| !self.portable) }
            }
            Some(tuning) if !self.portable => Target::Tuned(tuning),
            _ => Target::Portable { pointer_size },
        })
    }
}
