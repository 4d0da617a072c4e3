//! One variant of a program, in a folder of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use primrose_testkit::{Run, Toolchain};

use super::compilers::Variant;
use crate::catalogue::{self, Program};

/// The driver's object, which all variants share, from the folder of any of them.
const DRIVER_OBJECT: &str = "../driver.o";

pub struct Build<'a> {
    pub program: &'a Program,
    pub variant: Variant,
    pub folder: PathBuf,
}

impl<'a> Build<'a> {
    /// Makes an empty folder for each variant in `parent`, and compiles the driver.
    pub fn prepare(program: &'a Program, variants: &[Variant], parent: &Path) -> Result<Vec<Self>> {
        let build = |&variant: &Variant| Self { program, variant, folder: parent.join(variant.to_string()) };
        let builds: Vec<_> = variants.iter().map(build).collect();
        for build in &builds {
            if build.folder.exists() {
                fs::remove_dir_all(&build.folder)?;
            }
            fs::create_dir_all(&build.folder)?;
        }
        let mut compiler = program.driver(Command::new(Toolchain::Gcc12.cc()))?;
        compiler.current_dir(&builds[0].folder).args(["-c", "-o", DRIVER_OBJECT]).succeeds();
        Ok(builds)
    }

    pub fn objects(&self) -> Result<Vec<PathBuf>> {
        self.program.objects(&self.folder)
    }

    /// Links with the system's compiler, whose start-up files run on every x86-64 CPU.
    pub fn link(&self, order: u64) -> Result<()> {
        let mut objects = self.objects()?;
        fastrand::Rng::with_seed(order).shuffle(&mut objects);
        let mut linker = Command::new(Toolchain::Gcc12.cc());
        // Its linker takes the newer assembler's relaxable `push` for a call.
        linker.current_dir(&self.folder).args(["-Wl,--no-relax", DRIVER_OBJECT]).args(objects);
        linker.words("-lm -o driver").succeeds();
        Ok(())
    }

    /// Runs `percent` of a workload, on this machine or on an emulated `cpu`.
    pub fn workload(&self, name: &str, percent: u32, seed: u32, cpu: Option<&str>) -> Command {
        let path = self.folder.join("driver");
        let driver = cpu.map_or_else(|| Command::new(&path), |cpu| Toolchain::Gcc12.emulated(cpu, &path));
        catalogue::workload(driver, &self.folder, name, percent, seed)
    }

    /// The `.text` of the library alone, linked.
    pub fn text_bytes(&self) -> Result<u64> {
        let library = self.folder.join("library");
        let mut linker = Command::new(Toolchain::Gcc12.cc());
        linker.words("-nostdlib -Wl,--unresolved-symbols=ignore-all,-e,0 -static -o").arg(&library);
        linker.args(self.objects()?).succeeds();
        crate::measure::text_bytes(&library)
    }
}
