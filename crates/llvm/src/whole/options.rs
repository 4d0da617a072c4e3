//! The options of each run of the compiler proper.

use std::path::Path;

use primrose_host::command_line::begins;
use primrose_versions::target::{Architecture, FeatureSet, Target};
use primrose_whole::Refusal;

use crate::api::Module;
use crate::clang::{ACTIONS, BACK_FILES, BACK_OPTIONS, Compile, Words};
use crate::linkage::is_for_shared_library;
use crate::multiversion::features;

pub const RULES: &str = "-dependency-file";
pub const NO_PASSES: &str = "-disable-llvm-passes";

/// Each function and object gets a section, and no function relies on more of another than the ABI says.
const SEPARATE: [&str; 8] = [
    "-ffunction-sections",
    "-fdata-sections",
    "-mllvm",
    "-enable-global-merge=false",
    "-mllvm",
    "-enable-machine-outliner=never",
    "-mllvm",
    "-enable-ipra=false",
];

/// A build is merged as plain machine code. A table of the addresses that matter would let the linker fold all that it lacks.
const NOT_FOR_BUILDS: [&str; 9] = [
    "-flto",
    "-ffat-lto-objects",
    "-funified-lto",
    "-fsplit-lto-unit",
    "-fthin",
    "-fwhole-program-vtables",
    "-fvirtual-function-elimination",
    "-fembed-bitcode",
    "-faddrsig",
];

/// What the driver makes of each option that counts blocks.
const COUNTING: [(&str, &str); 5] = [
    ("-coverage-data-file", "--coverage"),
    ("-coverage-notes-file", "--coverage"),
    ("-fprofile-instrument=clang", "-fprofile-instr-generate"),
    ("-fprofile-instrument=", "-fprofile-generate"),
    ("-fsanitize-coverage-", "-fsanitize-coverage"),
];
const MODULES: [&str; 3] = ["-fmodule-file=", "-fmodule-output", "-fprebuilt-module-path="];

/// `None` if the compile makes no code that has targets.
pub fn architecture(compile: &Compile) -> Option<Architecture> {
    let triple = &compile.installation.triple;
    let is_other = triple.ends_with("32")
        || ["_be-", "apple", "windows", "uefi"].iter().any(|part| triple.contains(part));
    Architecture::from_triple(triple).filter(|_| !is_other)
}

pub fn check(compile: &Compile) -> Result<(), Refusal> {
    let is_given = |start: &str| compile.words.joined(start).next().is_some();
    if let Some(&(_, option)) = COUNTING.iter().find(|(start, _)| is_given(start)) {
        Err(Refusal::Counting(option.into()))
    } else if MODULES.into_iter().any(is_given) || compile.language == "pcm" {
        Err(Refusal::Module)
    } else if compile.language.as_encoded_bytes().ends_with(b"cpp-output") {
        Err(Refusal::Preprocessed)
    } else if !compile.can_be_repeated() {
        Err(Refusal::Pipe)
    } else {
        Ok(())
    }
}

/// For every build.
pub fn separate(words: &mut Words) {
    words.remove(&NOT_FOR_BUILDS);
    words.remove(&["-fno-unique-section-names", "--compress-debug-sections", "-fbasic-block-sections"]);
    // The sanitizer's list of variables must be plain data, of which each build may have its own.
    words.remove(&["-fsanitize-address-globals-dead-stripping"]);
    // An option of LLVM's may be given only once.
    remove_from_llvm(words, &["-enable-global-merge", "-enable-machine-outliner", "-enable-ipra"]);
    words.add(SEPARATE);
    // Otherwise a reference to an exported function goes to a local label, and misses its stub.
    if is_for_shared_library(words) && !words.has("-fsemantic-interposition") {
        words.add(["-fhalf-no-semantic-interposition"]);
    }
}

fn remove_from_llvm(words: &mut Words, starts: &[&str]) {
    while let Some(at) = words.0.windows(2).position(|pair| pair[0] == "-mllvm" && begins(&pair[1], starts)) {
        words.0.drain(at..at + 2);
    }
}

/// A target's features by LLVM's names, each with its sign.
pub fn switches(module: Module, baseline: FeatureSet, target: &Target) -> Vec<String> {
    let holder = module.blank(c"").add_function(c"holder", module.context().integer_type(1).function(&[]));
    features::add(target.architecture(), holder, baseline, target.features() - baseline);
    let list = holder.attribute_text("target-features").unwrap_or_default();
    list.split(',').filter(|switch| !switch.is_empty()).map(Into::into).collect()
}

/// The user sees the plain build's diagnostics and files. The rules for `make` go to `rules`.
pub fn quiet(words: &mut Words, rules: &Path) {
    let has_rules = words.has(RULES);
    words.remove_with_value(&[
        RULES,
        "-header-include-file",
        "-serialize-diagnostic-file",
        "-split-dwarf-file",
    ]);
    words.remove_with_value(&BACK_FILES);
    words.remove(&[&BACK_OPTIONS[..], &["-Rpass", "-H", "-ftime-report"]].concat());
    words.add(has_rules.then_some([RULES.as_ref(), rules]).into_iter().flatten());
    words.add(["-w"]);
}

/// The user's options come after the target's, so that a feature which they turn off stays off.
pub fn for_target(words: &mut Words, switches: &[String], rules: &Path) {
    separate(words);
    quiet(words, rules);
    words.0.splice(2..2, switches.iter().flat_map(|switch| ["-target-feature".into(), switch.into()]));
    // A build is picked by features, so it must be right at any vector length.
    words.remove(&["-mvscale-min=", "-mvscale-max="]);
    read_header_anew(words);
}

/// A precompiled header holds the default's view. The driver finds it beside its source, and CMake names that as well.
fn read_header_anew(words: &mut Words) {
    let Some(at) = words.0.iter().position(|word| word == "-include-pch") else { return };
    let header = Path::new(&words.0[at + 1]).with_extension("");
    if words.values(&["-include"]).any(|included| included == header) {
        words.0.drain(at..at + 2);
    } else if header.is_file() {
        words.0.splice(at..at + 2, ["-include".into(), header.into()]);
    }
}

/// For a run on bitcode, to do `action` in place of the user's.
pub fn acting(mut words: Words, action: &str) -> Words {
    words.0.retain(|word| !ACTIONS.iter().any(|action| word == action));
    words.add([action, "-fno-temp-file"]);
    words
}

/// For the run that assembles the merged builds.
pub fn for_output(compile: &Compile) -> Words {
    let mut words = compile.back_words();
    if words.joined("-flto=").next().is_some() {
        let is_text = words.has("-emit-llvm");
        words = acting(words, if is_text { "-S" } else { "-emit-obj" });
    }
    words.remove(&NOT_FOR_BUILDS);
    quiet(&mut words, "/dev/null".as_ref());
    remove_from_llvm(&mut words, &["-x86-asm-syntax"]);
    words.remove(&["-inline-asm="]);
    words.add([NO_PASSES]);
    words
}
