//! The unit's data and the runtime, as assembly at the top of the module.

use anyhow::Result;
use bstr::ByteSlice;
use primrose_coverage::embed::{Label, Parts, Target, runtime};
use primrose_host::process::private_command;
use primrose_planner::cover::CoveredUnit;
use rustc_hash::FxHashMap;

use crate::api::{Module, Value};
use crate::clang::Compile;

const OPTIONS: &str = "-cc1 -S -Os -std=gnu11 -fgnuc-version=4.2.1 -ffreestanding -fno-jump-tables -fdata-sections \
    -no-implicit-float -fno-verbose-asm -fno-temp-file -meabi gnu -Wall -Wextra -Wno-unknown-attributes";

/// Those of the job's options that say what code the machine takes, or where the C library's headers are.
const SHARED: [&str; 8] = [
    "-triple",
    "-target-abi",
    "-mfloat-abi",
    "-isysroot",
    "-internal-isystem",
    "-internal-externc-isystem",
    "-isystem",
    "-idirafter",
];
const SHARED_ALONE: [&str; 7] = [
    "-msoft-float",
    "-mcmodel=",
    "-fcf-protection",
    "-mbranch-target-enforce",
    "-msign-return-address",
    "-mfunction-return=",
    "-disable-red-zone",
];
/// The linker keeps any one copy, so where a file may be for a later CPU than the program, only these features count.
const SHARED_FEATURES: [&str; 4] = ["+reserve-", "+harden-", "+retpoline", "+strict-align"];

pub fn add(
    compile: &Compile,
    module: Module,
    unit: &CoveredUnit,
    target: Target,
    labels: &FxHashMap<Label, Value>,
) -> Result<()> {
    let Some(embedder) = unit.embedder else { return Ok(()) };
    let used = |number| labels.contains_key(&Label::Function(number));
    let Parts { mut runtime, data } =
        embedder.parts(&unit.file, &compiled(compile, target)?, &unit.folder, &used)?;
    // Link-time optimisation moves code between modules, and may join their assembly.
    let is_shared = compile.words.joined("-flto").next().is_some();
    let prefix = if is_shared { format!("primrose_{}_", unit.file.id()) } else { "primrose_".into() };
    let mut data = data.replace(".Lprimrose_", format!(".L{prefix}"));
    let mut labels = Vec::from_iter(labels.iter().map(|(&label, &global)| (String::from(label), global)));
    labels.sort_by(|one, other| one.0.cmp(&other.0));
    for (label, global) in labels {
        // An assembler takes no directive about a label that begins with `.L`.
        let name = label.replace(".Lprimrose_", &prefix);
        global.set_name(name.as_bytes());
        data.extend(format!(".set {name},.L{name}\n").bytes());
        if is_shared {
            data.extend(format!(".weak {name}\n.hidden {name}\n").bytes());
        }
    }
    if is_shared {
        (runtime, data) = (once(&weakened(runtime, target), "primrose_runtime"), once(&data, &prefix));
    }
    let (before, after) = match compile
        .words
        .0
        .iter()
        .any(|word| word.as_encoded_bytes().ends_with(b"-x86-asm-syntax=intel"))
    {
        false => ("", ""),
        true => (".att_syntax\n", if is_shared { "" } else { ".intel_syntax noprefix\n" }),
    };
    let text =
        [before.as_bytes(), b".pushsection .text\n", &runtime, &data, b".popsection\n", after.as_bytes()];
    module.prepend_assembly(&text.concat());
    Ok(())
}

fn once(text: &[u8], name: &str) -> Vec<u8> {
    [format!(".ifndef .L{name}is_here\n.set .L{name}is_here,1\n").as_bytes(), text, b".endif\n"].concat()
}

/// A linker may keep every copy of a group that comes out of link-time optimisation. All then use the first.
fn weakened(text: Vec<u8>, target: Target) -> Vec<u8> {
    let name = format!("{}_construct", runtime::entry(target));
    let mut text = text.replace("\t.globl\t", "\t.weak\t").replace(runtime::CONSTRUCTOR, &name);
    if text.contains_str(&name) {
        text.extend(format!(".weak {name}\n.hidden {name}\n").bytes());
    }
    text
}

fn compiled(compile: &Compile, target: Target) -> Result<Vec<u8>> {
    let (words, installation) = (&compile.words, &compile.installation);
    let mut command = private_command(&installation.program);
    command.args(OPTIONS.split_whitespace());
    let is_bare = matches!(target, Target::Bare { .. });
    let has_baseline = ["x86_64", "aarch64"].iter().any(|name| installation.triple.starts_with(name));
    let is_shared = |pair: &&[std::ffi::OsString]| match pair[0].to_str().unwrap_or_default() {
        "-target-cpu" => !has_baseline,
        "-target-feature" => !has_baseline || primrose_host::command_line::begins(&pair[1], &SHARED_FEATURES),
        "-mrelocation-model" | "-pic-level" => is_bare,
        option => {
            SHARED.contains(&option) && !(is_bare && (option.ends_with("isystem") || option == "-idirafter"))
        }
    };
    command.args(words.0.windows(2).filter(is_shared).flatten());
    // A job on preprocessed text or a module names no folder of headers.
    if !is_bare && !words.has("-internal-externc-isystem") {
        let usual = installation.usual_job(words.value("-isysroot"))?;
        command.args(
            usual.0.windows(2).filter(|pair| pair[0].as_encoded_bytes().ends_with(b"isystem")).flatten(),
        );
    }
    command.args(words.0.iter().filter(|word| primrose_host::command_line::begins(word, &SHARED_ALONE)));
    command.args(["-mrelocation-model", "pic", "-pic-level", "2"].iter().filter(|_| !is_bare));
    runtime::compile(&mut command, &installation.release, target)
}
