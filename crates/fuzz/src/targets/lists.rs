//! Target lists, in each dialect and for each architecture. A target means the same under its canonical name, has a
//! suffix that the assembler takes, is ordered against any other, and gets a stub.
//!
//! The first byte picks the architecture and the syntax.

use primrose_versions::declared::{Attribute, Syntax, assured_features};
use primrose_versions::dispatch::{self, Caller, Choice, Dispatcher, settled};
use primrose_versions::target::{Architecture, FeatureSet, Target};

const SYNTAXES: [Syntax; 5] =
    [Syntax::Overload, Syntax::Version, Syntax::Specific, Syntax::Dispatch, Syntax::Clones];
/// A first byte for each architecture with each attribute, and with `--targets`.
pub const READERS: &str = "0123456789:;";

pub fn run(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let Some((reader, text)) = text.split_at_checked(1) else { return };
    let reader = usize::from(reader.as_bytes()[0]);
    let architecture = [Architecture::X86_64, Architecture::AArch64][reader % 2];
    match SYNTAXES.get(reader / 2 % (SYNTAXES.len() + 1)) {
        Some(&syntax) => attribute(architecture, syntax, text),
        None => list(architecture, text),
    }
}

fn attribute(architecture: Architecture, syntax: Syntax, text: &str) {
    let Ok(annotation) = (Attribute { syntax, text: text.as_bytes() }).read(architecture) else { return };
    std::hint::black_box(annotation.key());
    assured_features(architecture, FeatureSet::baseline(architecture), &annotation.options().join(","));
    dispatch(architecture, annotation.targets());
}

fn list(architecture: Architecture, text: &str) {
    let Ok(targets) = Target::parse_list(architecture, text) else { return };
    for (index, target) in targets.iter().enumerate() {
        assert!(!target.is_default() && !targets[..index].contains(target));
        for name in [target.spelling(), &target.canonical()] {
            let again = Target::parse(architecture, name).expect("a target's own name is valid");
            assert_eq!(
                (&again, again.features(), again.tested()),
                (target, target.features(), target.tested())
            );
        }
    }
    dispatch(architecture, &targets);
}

fn dispatch(architecture: Architecture, targets: &[Target]) {
    let targets = &targets[..targets.len().min(16)];
    for target in targets {
        let suffix = target.suffix();
        assert!(suffix.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._".contains(&byte)), "{suffix}");
        assert!(target.tested().is_subset(target.features()) && target.is_subset_of(target));
        for other in targets {
            assert_eq!(target.cmp_priority(other), other.cmp_priority(target).reverse());
            assert!(target == other || suffix != other.suffix(), "{target} and {other} share a symbol");
        }
        let caller = Caller::version(FeatureSet::baseline(architecture), target, targets);
        assert!(settled(&caller, targets).is_none_or(|chosen| chosen < targets.len()));
    }
    let clones = targets.iter().filter(|target| !target.is_default());
    let choices: Vec<_> = clones.map(|target| Choice { target, symbol: b"version" }).collect();
    if !choices.is_empty() {
        let mut dispatcher =
            Dispatcher::new(architecture, FeatureSet::baseline(architecture), dispatch::Syntax::Att);
        assert!(dispatcher.stub(&choices, Default::default()).is_ascii() && dispatcher.finish().is_ascii());
    }
}
