//! Our tables of features and processors, held against each compiler's own.

use std::collections::BTreeSet;

use primrose_testkit::{Run, Sandbox, Toolchain, text};
use primrose_versions::target::{Architecture, Dialect, Feature, FeatureSet, Target};

use crate::sources;

/// What `flag` turns on, if the compiler takes it.
fn turned_on(
    sandbox: &Sandbox,
    toolchain: Toolchain,
    architecture: Architecture,
    flag: &str,
) -> Option<FeatureSet> {
    let output = sandbox.command(toolchain.cc()).words("-dM -E -x c /dev/null").arg(flag).outcome();
    let macros = text(&output.stdout);
    let defined: BTreeSet<_> = macros.lines().filter_map(|line| line.split(' ').nth(1)).collect();
    let is_on = |feature: &Feature| feature.predefined_macro().is_some_and(|name| defined.contains(name));
    output.status.success().then(|| Feature::all(architecture).filter(is_on).collect())
}

#[test]
fn a_feature_is_tested_with_all_that_the_compiler_takes_it_to_imply() {
    let sandbox = sources();
    for toolchain in [Toolchain::Gcc12, Toolchain::Gcc16, Toolchain::Aarch64] {
        let (architecture, prefix) = match toolchain {
            Toolchain::Aarch64 => (Architecture::AArch64, "-march=armv8-a+"),
            _ => (Architecture::X86_64, "-m"),
        };
        let mut known = 0;
        for feature in Feature::all(architecture) {
            let flag = feature.option().map(|option| format!("{prefix}{option}"));
            let Some(on) = flag.and_then(|flag| turned_on(&sandbox, toolchain, architecture, &flag)) else {
                continue;
            };
            assert_eq!(
                on - feature.closure() - FeatureSet::baseline(architecture),
                FeatureSet::EMPTY,
                "{toolchain:?} {feature:?}"
            );
            known += usize::from(on.contains(feature));
        }
        assert!(known > 25, "{toolchain:?} knows only {known}");
    }
}

#[test]
fn every_processor_that_gcc_dispatches_on_is_known_and_promises_no_more() {
    let sandbox = sources();
    let toolchain = Toolchain::Gcc16;
    let help = sandbox.command(toolchain.cc()).words("-Q --help=target").succeeds();
    let names = help.lines().skip_while(|line| !line.contains("valid arguments for -march=")).nth(1).unwrap();
    let mut dispatched = 0;
    for name in names.split_whitespace() {
        let spelling = format!("arch={name}");
        let source = format!("__attribute__((target_clones(\"default\", \"{spelling}\"))) void f(void) {{}}");
        if !sandbox.write("f.c", source).command(toolchain.cc()).words("-S f.c").outcome().status.success() {
            continue;
        }
        dispatched += 1;
        let on = turned_on(&sandbox, toolchain, Architecture::X86_64, &format!("-m{spelling}")).unwrap();
        for dialect in [Dialect::Features, Dialect::Overload] {
            let target = Target::parse_in(dialect, Architecture::X86_64, &spelling).unwrap();
            let beyond = (target.features()
                - on.iter().flat_map(|feature| feature.closure().iter()).collect())
            .iter()
            .filter(|feature| feature.predefined_macro().is_some());
            assert_eq!(beyond.collect::<Vec<_>>(), [], "{name}");
        }
    }
    assert!(dispatched > 50, "{dispatched}");
}
