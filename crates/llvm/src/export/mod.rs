//! LLVM's functions in our IR, in two steps. A build only [`read`]s each into a [`body`], which is plain data. Whoever
//! needs the IR [`lower`]s that, with no LLVM at hand.

mod body;
mod check;
mod lower;
mod read;

use std::path::Path;

use anyhow::{Result, ensure};
use primrose_host::Stage;
use primrose_host::bodies::Bodies;
use primrose_ir::{Func, Lowered, Origin};

use self::body::{Body, VERSION};
use self::read::Unit;
use crate::Clang;
use crate::api::{Linkage, Module, Value};
use crate::clang::{Compile, Files};

/// Gathers the bodies of one unit.
pub struct Exporter {
    pub bodies: Bodies,
    unit: Unit,
}

impl Exporter {
    /// For the front end's IR, before any function has been edited.
    pub fn new(compile: &Compile, module: Module) -> Self {
        Self::of(Unit::unoptimised(compile, module))
    }

    fn of(unit: Unit) -> Self {
        Self { bodies: Bodies::new(&Clang, VERSION), unit }
    }

    /// A block's number is 1 more than its place in the function. 0 is an empty block before the first.
    pub fn add(&mut self, function: Value, files: &mut Files) {
        self.bodies
            .add(&postcard::to_stdvec(&self.unit.read(function, files)).expect("a body is plain data"));
    }
}

/// One function that passes have worked on, as the only one of a module. Its blocks are numbered as for [`Exporter::add`],
/// and an intrinsic that the IR has no operation for is opaque under its full name.
pub fn lowered(compile: &Compile, module: Module, function: Value) -> Result<Lowered> {
    let (body, mut unit) =
        (Unit::optimised(compile, module).read(function, &mut Files::new(compile)), Lowered::default());
    unit.origins.push(body.lower(&mut unit.module).1);
    primrose_ir::verify(&unit.module)?;
    Ok(unit)
}

/// Lowering makes the SSA form, so the first two stages are one.
pub fn survey(compile: &Compile, stage: Stage, file: &Path) -> Result<()> {
    let bitcode = compile.front_end(|words| {
        compile.ask_for_positions(words);
        words.remove_with_value(&["-dependency-file", "-header-include-file", "-serialize-diagnostic-file"]);
        words.remove(&["-coverage-notes-file=", "-coverage-data-file=", "-fmodule-output"]);
        match stage {
            Stage::Optimised => words.remove(&["-disable-llvm-passes"]),
            Stage::Graph | Stage::Ssa => words.add(["-disable-lifetime-markers"]),
        }
    })?;
    let (module, mut files) = (bitcode.parse()?, Files::new(compile));
    let is_optimised = stage == Stage::Optimised && compile.optimises();
    let mut exporter =
        Exporter::of(if is_optimised { Unit::optimised } else { Unit::unoptimised }(compile, module));
    for function in module.functions() {
        if !function.is_declaration() && function.linkage() != Linkage::AVAILABLE_EXTERNALLY {
            exporter.add(function, &mut files);
        }
    }
    exporter.bodies.append_to(file)
}

pub fn lower(version: u16, bytes: &mut &[u8], module: &mut primrose_ir::Module) -> Result<(Func, Origin)> {
    ensure!(version == VERSION, "another version of primrose built this unit; compile it again");
    let body: Body;
    (body, *bytes) = postcard::take_from_bytes(bytes)?;
    ensure!(body.fits_together(), "a function's tables do not fit together");
    Ok(body.lower(module))
}
