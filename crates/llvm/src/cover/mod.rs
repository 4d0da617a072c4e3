//! Coverage. Each function is described as the front end left it, and gets the planner's edits before any pass runs.

mod assembly;
mod blocks;
mod copies;
mod decisions;
mod describe;
mod edit;
mod functions;
mod names;
mod positions;
mod prepare;
mod statements;

use std::os::unix::ffi::OsStrExt;

use anyhow::Result;
use bstr::BStr;
use primrose_planner::cover::{Machine, Options, Planner};
use primrose_planner::diagnostics::Diagnostics;

use self::edit::Editor;
use self::functions::Functions;
use self::positions::Sources;
use crate::api::{Bitcode, Module};
use crate::clang::{Compile, Words};
use crate::export::Exporter;

/// A front end that is to count regions keeps each one's block at every level, even if no function is in the group that it counts.
const EVERY_BLOCK: [&str; 3] =
    ["-fprofile-instrument=clang", "-fprofile-function-groups=2", "-fprofile-selected-function-group=2"];

/// The warnings that a function gets only if its code is generated.
const WHEN_USED: [&str; 3] = ["-Wpsabi", "-Watomic-alignment", "-Wsync-alignment"];

pub fn compile(compile: &Compile, options: &Options) -> Result<()> {
    let module = front_end(compile)?.parse()?;
    if !counts_regions(&compile.words) {
        module.functions().for_each(|function| function.remove_attribute("skipprofile"));
    }
    instrument(compile, options, module)?;
    module.run_passes(c"globaldce")?;
    compile.drop_positions(module)?;
    compile.back_end(&module.to_bitcode()?)
}

fn counts_regions(words: &Words) -> bool {
    words.has(EVERY_BLOCK[0])
}

/// The graph is the same at every level, and the functions that nothing uses are there too.
fn front_end(compile: &Compile) -> Result<Bitcode> {
    let run = |more: &[&str]| {
        compile.front_end(|words| {
            compile.ask_for_positions(words);
            if !counts_regions(words) {
                let is_profiled = words.joined("-fprofile-instrument=").next().is_some();
                words.add((!is_profiled).then_some("-U__LLVM_INSTR_PROFILE_GENERATE"));
                words.add(EVERY_BLOCK);
            }
            // These sanitizers need the markers, and have them at every level.
            let mut sanitizers =
                words.joined("-fsanitize=").flat_map(|list| list.split(|&byte| byte == b','));
            let checks_lifetimes =
                sanitizers.any(|name| name.ends_with(b"address") || name.starts_with(b"mem"));
            drop(sanitizers);
            words.add((!checks_lifetimes).then_some("-disable-lifetime-markers"));
            words.add(more);
        })
    };
    // A function may have an error that shows only when it is used.
    match compile.can_be_repeated().then(|| run(&["-femit-all-decls"])) {
        Some(Ok(bitcode)) if !WHEN_USED.iter().any(|name| compile.has_said(name)) => Ok(bitcode),
        Some(Ok(bitcode)) => run(&[]).map(|_| bitcode),
        Some(Err(_)) | None => run(&[]),
    }
}

fn instrument(compile: &Compile, options: &Options, module: Module) -> Result<()> {
    let (triple, pointer_bits) = (&compile.installation.triple, 8 * module.layout().pointer_size() as usize);
    let target = options.target(Machine { triple, pointer_bits, tuning: None, thumb: None })?;
    let mut planner = Planner::new(options.method, compile.source.as_bytes().into());
    let machine =
        triple.split('-').next().filter(|name| ["x86_64", "aarch64"].contains(name)).unwrap_or(triple);
    planner.set_build(compile.installation.release.clone(), machine.into(), compile.flags.into());
    let mut sources = Sources::new(compile, options.system_headers);
    let mut functions = Functions::default();
    let covered =
        Vec::from_iter(module.functions().filter(|&function| functions.counts(function, &mut sources)));
    let names = sources.names();
    planner.add_files(&Vec::from_iter(names.iter().map(BStr::new)));
    let (mut exporter, mut editor) = (Exporter::new(compile, module), Editor::new(compile, module));
    for function in covered {
        prepare::prepare(function, editor.builder);
        let described = describe::describe(compile, function, &mut functions, &mut sources, &mut planner);
        let Some((description, places)) = described else { continue };
        let edits = planner.plan(&description, target)?;
        exporter.add(function, &mut sources.files);
        if functions.is_used(function) {
            editor.apply(function, &places, &edits);
        }
    }
    let Some(unit) = planner.finish(&exporter.bodies.encode()?)? else { return Ok(()) };
    assembly::add(compile, module, &unit, target, &editor.labels)?;
    let mut diagnostics = Diagnostics::default();
    unit.register(&mut diagnostics);
    compile.report(diagnostics)
}
