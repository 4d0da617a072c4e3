//! Takes one build from the front end's module to an object.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use bstr::BString;
use primrose_base::MemoryFile;
use primrose_whole::Build;

use super::declarations;
use super::options::{NO_PASSES, acting};
use crate::api::{Bitcode, Linkage, Module, TypeKind};
use crate::clang::{Compile, Failed, Words};

/// The messages of a run that succeeds are shown only if it `is_heard`.
pub fn run(compile: &Compile, words: Words, module: Module, output: &Path, is_heard: bool) -> Result<()> {
    let input = module.to_exact_bitcode()?;
    let (status, messages) = compile.run(words, "ir".as_ref(), input.0.path().as_ref(), output.as_ref())?;
    if is_heard || !status.success() {
        std::io::stderr().write_all(&messages)?;
    }
    if status.success() { Ok(()) } else { Err(Failed(status).into()) }
}

pub fn finish(
    compile: &Compile,
    source: Module,
    adjust: &dyn Fn(&mut Words),
    is_default: bool,
) -> Result<Build> {
    let mut words = compile.back_words();
    adjust(&mut words);
    let (bitcode, object) = (Bitcode(MemoryFile::new()?), MemoryFile::new()?);
    let mut optimising = acting(words.clone(), "-emit-llvm-bc");
    optimising.add(["-emit-llvm-uselists"]);
    run(compile, optimising, source, &bitcode.0.path(), is_default)?;
    let optimised = bitcode.parse()?;
    let declarations = declarations::of(compile, source, optimised);
    let local_functions = publish_functions(optimised);
    let mut generating = acting(words, "-emit-obj");
    // The remarks of the optimiser would be lost.
    generating.remove_with_value(&["-opt-record-file"]);
    generating.add([NO_PASSES]);
    run(compile, generating, optimised, &object.path(), is_default)?;
    Ok(Build {
        object: std::fs::read(object.path())?.into(),
        local_functions,
        declarations,
        features: Vec::new(),
    })
}

/// Makes the local functions weak, so that each reference to one has a relocation that names it, and lists them.
fn publish_functions(module: Module) -> Vec<BString> {
    let all = module.definitions().into_iter().chain(module.all_aliases()).chain(module.all_ifuncs());
    let local = all.filter(|own| {
        own.linkage().is_private_to_module() && own.content_type().kind() == TypeKind::FUNCTION
    });
    let publish = |function: crate::api::Value| {
        function.set_linkage(Linkage::WEAK_ODR);
        function.hide();
        function.linker_name().into()
    };
    local.filter(|function| !function.name().is_empty()).map(publish).collect()
}
