//! Runs the builds of one file side by side, and merges them.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, ExitStatus, Stdio};

use anyhow::{Context, Result, bail};
use primrose_base::MemoryFile;
use primrose_host::{Job, launcher};
use primrose_planner::clones::Options;
use primrose_versions::target::{Architecture, Target};
use primrose_whole::{Assembler, Build, Conflicts, dependencies};

use super::options;
use crate::invocation::Invocation;
use crate::job::job_arguments;

const DEPENDENCY_FILES: [&str; 3] = ["-MD", "-MMD", "-MF"];

/// GCC's exit status after an error.
const FAILED: i32 = 1;

pub fn supervise(mut invocation: Invocation, mut chosen: Options) -> Result<ExitStatus> {
    let source = invocation.plugin_argument("source").unwrap_or_default().to_owned();
    let machine =
        invocation.plugin_argument("machine").and_then(|triple| Architecture::from_triple(triple.to_str()?));
    let architecture = machine.context("there are no targets for this machine")?;
    let targets = chosen.targets_for(architecture)?;
    invocation.remove_plugin_arguments(&["mode", "job"]);
    if targets.is_empty() || !chosen.builds_whole(source.as_ref()) || !options::makes_versions(&invocation) {
        chosen.whole.clear();
        let words = [invocation.arguments.clone(), job_arguments(&Job::Multiversion(chosen))?].concat();
        return launcher::become_compiler(&mut invocation.command(words));
    }
    let name = source.display();
    options::check(&invocation).with_context(|| name.to_string())?;
    let targets = primrose_whole::builds_for(architecture, targets);
    let builds = match compile(&invocation, &targets)? {
        Ok(builds) => builds,
        Err(status) => return Ok(status),
    };
    let assembly = match primrose_base::contain(|| primrose_whole::merge(&targets, &builds, Assembler::Gnu)) {
        Ok(merged) => merged.recorded(source.as_ref(), chosen.omits_records),
        Err(error) => {
            let Conflicts(conflicts) =
                error.downcast().with_context(|| format!("cannot merge the builds of {name}"))?;
            conflicts
                .iter()
                .try_for_each(|conflict| writeln!(io::stderr(), "{name}: error: primrose: {conflict}"))?;
            return Ok(ExitStatus::from_raw(FAILED << 8));
        }
    };
    match invocation.value_of(&["-o"]).filter(|output| *output != "-") {
        Some(output) => {
            fs::write(output, assembly).with_context(|| format!("cannot write {}", output.display()))?
        }
        None => io::stdout().write_all(&assembly).context("cannot write the assembly")?,
    }
    Ok(ExitStatus::default())
}

/// One run of the compiler. The default's has the user's own streams and dependency file.
struct Run {
    child: Child,
    build: MemoryFile,
    messages: MemoryFile,
    dependencies: MemoryFile,
}

impl Run {
    fn start(invocation: &Invocation, target: &Target, input: Option<&MemoryFile>) -> Result<Self> {
        let (build, messages, dependencies) = (MemoryFile::new()?, MemoryFile::new()?, MemoryFile::new()?);
        let mut words = options::for_target(invocation, target);
        for at in 1..words.len() {
            if !target.is_default() && DEPENDENCY_FILES.iter().any(|option| words[at - 1] == *option) {
                words[at] = dependencies.path().into();
            }
        }
        words.extend(job_arguments(&Job::Build { file: build.path() })?);
        let mut command = invocation.command(words);
        if let Some(input) = input {
            command.stdin(File::open(input.path())?);
        }
        if !target.is_default() {
            command.stdout(Stdio::null()).stderr(messages.file.try_clone()?);
        }
        let child =
            command.spawn().with_context(|| format!("cannot run `{}`", invocation.program.display()))?;
        Ok(Self { child, build, messages, dependencies })
    }
}

/// Each target's build, or how the first to fail ended.
fn compile(invocation: &Invocation, targets: &[Target]) -> Result<Result<Vec<Build>, ExitStatus>> {
    let input = invocation.copy_of_standard_input()?;
    let mut runs = Vec::new();
    for target in targets.iter().rev() {
        let run = runs.push_mut(Run::start(invocation, target, input.as_ref())?);
        // Each run writes the same module files, and the default's must be the last.
        if options::is_fortran(invocation) {
            run.child.wait()?;
        }
    }
    runs.reverse();
    let mut builds = Vec::new();
    for (run, target) in runs.iter_mut().zip(targets) {
        let status = run.child.wait()?;
        if !status.success() {
            io::stderr().write_all(&fs::read(run.messages.path())?)?;
            if !target.is_default() && status.code().is_some() {
                writeln!(
                    io::stderr(),
                    "primrose: note: this is the build for {target}, which --whole asks for"
                )?;
            }
            return Ok(Err(status));
        }
        let Ok(build) = postcard::from_bytes(&fs::read(run.build.path())?) else {
            bail!("the compiler made no code for {target}; leave out --whole");
        };
        builds.push(build);
    }
    let file = invocation.value_of(&["-MF"]).or(invocation.value_of(&DEPENDENCY_FILES));
    if let Some(file) = file.filter(|file| Path::new(file).is_file()) {
        let others =
            runs.iter().map(|run| fs::read(run.dependencies.path())).collect::<io::Result<Vec<_>>>()?;
        let rules = dependencies::merged(
            &fs::read(file)?,
            &others,
            invocation.arguments.contains(&OsString::from("-MP")),
        );
        fs::write(file, rules).with_context(|| format!("cannot write {}", file.display()))?;
    }
    Ok(Ok(builds))
}
