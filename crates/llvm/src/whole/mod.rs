//! `--whole` with Clang. Each target's build goes from the source to an object, and the merged assembly then takes the
//! place of the unit.

mod build;
mod declarations;
mod fingerprint;
mod options;

use std::path::Path;

use anyhow::{Context, Result};
use primrose_base::MemoryFile;
use primrose_planner::clones::Options;
use primrose_planner::diagnostics::{Diagnostics, Location, Severity};
use primrose_versions::target::{Architecture, Feature, Target};
use primrose_whole::{Assembler, Build, Conflicts, Merged, dependencies};

use crate::api::{Module, c_string};
use crate::clang::{Compile, Words};
use crate::multiversion::{self, facts::Unit};

pub fn compile(compile: &Compile, chosen: &Options) -> Result<()> {
    let (source, architecture) = (Path::new(&compile.source), options::architecture(compile));
    let targets =
        architecture.map(|architecture| chosen.targets_for(architecture)).transpose()?.unwrap_or_default();
    let Some(architecture) = architecture.filter(|_| !targets.is_empty() && chosen.builds_whole(source))
    else {
        return multiversion::compile(compile, &Options { whole: Default::default(), ..chosen.clone() });
    };
    options::check(compile).with_context(|| source.display().to_string())?;
    let targets = primrose_whole::builds_for(architecture, targets);
    let (module, mut builds) = make_builds(compile, architecture, &targets)?;
    let merged = merge(compile, &targets, &mut builds)?;
    let unit = module.blank(&c_string(compile.source.as_encoded_bytes()));
    unit.append_assembly(&merged.recorded(source, chosen.omits_records));
    build::run(compile, options::for_output(compile), unit, compile.output.as_ref(), true)
}

/// Also gives the default's module.
fn make_builds(
    compile: &Compile,
    architecture: Architecture,
    targets: &[Target],
) -> Result<(Module, Vec<Build>)> {
    let module = compile.front_end(options::separate)?.parse()?;
    compile.show_messages()?;
    let baseline = Unit::new(compile, architecture, module).baseline;
    let mut builds = vec![build::finish(compile, module, &options::separate, true)?];
    builds[0].features = baseline.iter().map(Feature::name).map(Into::into).collect();
    let mut rules = Vec::new();
    for target in &targets[1..] {
        let (switches, rule) = (options::switches(module, baseline, target), MemoryFile::new()?);
        let adjust = |words: &mut Words| options::for_target(words, &switches, &rule.path());
        let build = || build::finish(compile, compile.front_end(adjust)?.parse()?, &adjust, false);
        let note = |_: &_| {
            _ = say(
                compile,
                Severity::Note,
                [format!("this is the build for {target}, which --whole asks for")],
            )
        };
        builds.push(build().inspect_err(note)?);
        // LLVM remarks on each feature that it knows by another name.
        compile.take_messages();
        rules.push(std::fs::read(rule.path())?);
    }
    if let Some(file) = compile.words.value(options::RULES).filter(|file| Path::new(file).is_file()) {
        let merged = dependencies::merged(&std::fs::read(file)?, &rules, compile.words.has("-MP"));
        std::fs::write(file, merged).with_context(|| format!("cannot write {}", file.display()))?;
    }
    Ok((module, builds))
}

fn merge(compile: &Compile, targets: &[Target], builds: &mut [Build]) -> Result<Merged> {
    let assembler = if compile.words.has("-no-integrated-as") { Assembler::Gnu } else { Assembler::Llvm };
    let mut merged = primrose_whole::merge(targets, builds, assembler);
    // Only debug information tells that an object with a constructor is `const`, and that matters only if it differs.
    if merged.as_ref().is_err_and(|error| error.is::<Conflicts>()) {
        let described = compile.front_end(|words| {
            options::quiet(words, "/dev/null".as_ref());
            compile.ask_for_positions(words);
        })?;
        declarations::mark_constants(described.parse()?, builds);
        merged = primrose_whole::merge(targets, builds, assembler);
    }
    if let Some(Conflicts(conflicts)) = merged.as_ref().err().and_then(|error| error.downcast_ref()) {
        say(compile, Severity::Error, conflicts)?;
    }
    merged.with_context(|| format!("cannot merge the builds of {}", compile.source.display()))
}

fn say(
    compile: &Compile,
    severity: Severity,
    messages: impl IntoIterator<Item: std::fmt::Display>,
) -> Result<()> {
    let mut diagnostics = Diagnostics::default();
    for message in messages {
        diagnostics.add(severity, Location::default(), format!("primrose: {message}"));
    }
    compile.report(diagnostics)
}
