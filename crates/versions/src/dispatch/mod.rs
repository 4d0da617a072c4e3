//! Dispatch with no ifunc and no writable code pointer.
//!
//! Each target has one hidden byte in each module, which says whether its versions may run. A stub at the entry
//! of the default body tests those bytes, best target first, and jumps straight to a version or goes on into
//! the body. A constructor fills in each byte, and a stub that runs earlier calls the same detector itself.
//! Detection has one answer and gives it in one store, so threads and signal handlers need no lock.
//!
//! Every shared symbol has a hash of its own text in its name, so objects from any mix of releases link.

mod aarch64;
mod environment;
mod settle;
mod text;
mod x86;

use std::collections::BTreeMap;

pub use settle::{Caller, settled};

use crate::target::{Architecture, FeatureSet, Target};
use text::Shared;

/// One version that a stub may jump to.
#[derive(Clone, Copy, Debug)]
pub struct Choice<'a> {
    pub target: &'a Target,
    /// As it is written in the assembly. It must bind within the module.
    pub symbol: &'a [u8],
}

impl Choice<'_> {
    /// The symbol that stands for the default body, which follows the stub.
    pub const BODY: &'static [u8] = b"";
}

/// What a stub must keep to where it stands.
#[derive(Clone, Copy, Debug, Default)]
pub struct Frame {
    /// Whether that place is inside `.cfi_startproc`.
    pub in_cfi: bool,
    /// On AArch64, the key with which to sign a return address before it is stored.
    pub signing_key: Option<Key>,
}

#[derive(Clone, Copy, Debug)]
pub enum Key {
    A,
    B,
}

/// The syntax of the x86 assembly that stubs go into. Other architectures have only one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Att,
    Intel,
}

/// Writes the stubs of one unit, and then the detectors that they call, for the GNU assembler.
#[derive(Debug)]
pub struct Dispatcher {
    architecture: Architecture,
    syntax: Syntax,
    /// The routine that all detectors call.
    common: Shared,
    detectors: Vec<(Target, Shared)>,
    tests_written: usize,
}

impl Dispatcher {
    /// For a unit whose own flags turn on `baseline`.
    pub fn new(architecture: Architecture, baseline: FeatureSet, syntax: Syntax) -> Dispatcher {
        Dispatcher {
            architecture,
            syntax,
            common: match architecture {
                Architecture::X86_64 => x86::common(),
                Architecture::AArch64 => aarch64::common(baseline),
            },
            detectors: Vec::new(),
            tests_written: 0,
        }
    }

    /// The lines to put at the entry of a default body, after any landing pad for indirect branches.
    /// Of two choices with equal priority, the first wins.
    ///
    /// The stub changes only the flags, and x16 and x17 on AArch64.
    pub fn stub(&mut self, choices: &[Choice], frame: Frame) -> Vec<u8> {
        let mut choices = choices.to_vec();
        choices.sort_by(|a, b| b.target.cmp_priority(a.target));
        let mut stub = Vec::new();
        let body = format!(".Lprimrose_body{}", self.tests_written);
        let reaches_body =
            choices.iter().any(|choice| choice.symbol == Choice::BODY && !choice.target.is_default());
        let tests = choices.iter().filter(|choice| !choice.target.is_default()).count();
        let precedes_body =
            !choices.iter().any(|choice| choice.target.is_default() && choice.symbol != Choice::BODY);
        let end = format!(".Lprimrose_test{}+{}", self.tests_written, x86::stub_size(tests));
        for (number, choice) in (1..).zip(choices) {
            if choice.target.is_default() {
                // The default is defined elsewhere, and the body only holds the stub.
                let jump = if self.architecture == Architecture::X86_64 { "\tjmp " } else { "\tb " };
                if choice.symbol != Choice::BODY {
                    stub.extend([jump.as_bytes(), choice.symbol, b"\n"].concat());
                }
                break;
            }
            let symbol = if choice.symbol == Choice::BODY { body.as_bytes() } else { choice.symbol };
            let detector = self.detector(choice.target);
            let label = format!(".Lprimrose_test{}", self.tests_written);
            self.tests_written += 1;
            let (before, after) = match self.architecture {
                Architecture::X86_64 => x86::test(
                    &label,
                    &detector,
                    self.syntax == Syntax::Intel,
                    (number == tests && precedes_body).then(|| end.clone()),
                ),
                Architecture::AArch64 => aarch64::test(&label, &detector, frame),
            };
            stub.extend([before.as_bytes(), symbol, after.as_bytes()].concat());
        }
        if reaches_body {
            stub.extend(format!("{body}:\n").bytes());
        }
        stub
    }

    /// The symbol of a byte that is positive if the target's versions may run. It is zero until the module's first
    /// constructor or stub has run.
    pub fn flag(&mut self, target: &Target) -> String {
        format!("{}_runs", self.detector(target))
    }

    /// The lines to put at the end of the unit. There are none if it has no stub.
    pub fn finish(self) -> String {
        if self.detectors.is_empty() {
            return String::new();
        }
        // Two targets may have one detector.
        let texts: BTreeMap<_, _> =
            self.detectors.into_iter().map(|(_, own)| (own.symbol, own.text)).collect();
        let text: String = [self.common.text].into_iter().chain(texts.into_values()).collect();
        match self.syntax {
            Syntax::Att => text,
            Syntax::Intel => format!("\t.att_syntax prefix\n{text}\t.intel_syntax noprefix\n"),
        }
    }

    fn detector(&mut self, target: &Target) -> String {
        let same = |known: &Target| known == target && known.model() == target.model();
        if let Some((_, detector)) = self.detectors.iter().find(|(known, _)| same(known)) {
            return detector.symbol.clone();
        }
        let detector = match self.architecture {
            Architecture::X86_64 => x86::detector(target, &self.common.symbol),
            Architecture::AArch64 => aarch64::detector(target, &self.common.symbol),
        };
        self.detectors.push_mut((target.clone(), detector)).1.symbol.clone()
    }
}
