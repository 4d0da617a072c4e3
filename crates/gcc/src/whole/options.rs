//! The command line of each build.

use std::ffi::OsString;

use primrose_versions::target::{Architecture, FeatureSet, Target};
use primrose_whole::Refusal;

use crate::features::attribute;
use primrose_host::command_line::begins;

use crate::invocation::Invocation;

/// Each function and object gets a section, and no caller relies on more of a callee than the ABI says, since that may
/// be another build's.
const SEPARATE: [&str; 6] = [
    "-ffunction-sections",
    "-fdata-sections",
    "-fno-section-anchors",
    "-fno-ipa-ra",
    "-fno-ipa-stack-alignment",
    "-fno-lto",
];

/// A loop of up to 48 bytes then lies in one cache line. Across two, a tight vector loop can lose a third of its speed, and
/// a version lies elsewhere than in its CPU's own build.
const X86_LOOP_ALIGNMENT: &str = "-falign-loops=64:49:16";

const COUNTING: [&str; 3] = ["-fprofile-arcs", "-fprofile-generate", "-ftest-coverage"];

/// Whether the compile makes code that has targets. A precompiled header has none.
pub fn makes_versions(invocation: &Invocation) -> bool {
    let abi =
        invocation.arguments.iter().rfind(|word| begins(word, &["-m16", "-m32", "-mx32", "-m64", "-mabi="]));
    !invocation.has(&["--output-pch", "-fsyntax-only", "-mbig-endian"])
        && abi.is_none_or(|abi| !begins(abi, &["-m16", "-m32", "-mx32", "-mabi=ilp32"]))
}

/// Refuses what cannot be done once for each target.
pub fn check(invocation: &Invocation) -> Result<(), Refusal> {
    if let Some(option) = invocation.arguments.iter().find(|word| begins(word, &COUNTING)) {
        Err(Refusal::Counting(option.display().to_string()))
    } else if invocation.has(&["-fmodules"]) {
        Err(Refusal::Module)
    } else if invocation.has(&["-fpreprocessed"]) && !is_fortran(invocation) {
        Err(Refusal::Preprocessed)
    } else if !invocation.can_be_repeated() {
        Err(Refusal::Pipe)
    } else {
        Ok(())
    }
}

pub fn is_fortran(invocation: &Invocation) -> bool {
    invocation.has(&["-fintrinsic-modules-path"])
}

/// The user's options come after the target's, so that a feature which they turn off stays off.
pub fn for_target(invocation: &Invocation, target: &Target) -> Vec<OsString> {
    let architecture = target.architecture();
    let features: Vec<_> =
        (target.features() - FeatureSet::baseline(architecture)).leaders().options().collect();
    let mut words = vec![OsString::from("-fmerge-constants")];
    let mut own =
        if target.is_default() { invocation.without_output() } else { invocation.without_side_outputs() };
    match architecture {
        _ if target.is_default() => {}
        Architecture::X86_64 => {
            words.push(X86_LOOP_ALIGNMENT.into());
            words.extend(features.iter().map(|feature| format!("-m{feature}").into()));
        }
        Architecture::AArch64 => {
            let is_machine = |word: &OsString| begins(word, &["-march=", "-mcpu="]);
            own.extend((!own.iter().any(is_machine)).then(|| "-march=armv8-a".into()));
            for word in own.iter_mut().filter(|word| is_machine(word)) {
                let text = word.to_string_lossy();
                let (name, modifiers) = text.split_at(text.find('+').unwrap_or(text.len()));
                *word = format!("{name}{}{modifiers}", attribute(architecture, &features)).into();
            }
            // A build is picked by features, so it must be right at any vector length.
            own.retain(|word| !begins(word, &["-msve-vector-bits="]));
        }
    }
    words.extend(own.into_iter().filter(|word| !begins(word, &["-flto"])));
    words.extend(SEPARATE.map(Into::into));
    // The user sees the plain build's diagnostics. A split file has room for one build.
    words.extend(["-w", "-gno-split-dwarf"].iter().filter(|_| !target.is_default()).map(Into::into));
    words
}
