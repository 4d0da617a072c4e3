//! Targets as users spell them.

use primrose_versions::target::Architecture::{AArch64, X86_64};
use primrose_versions::target::{Architecture, Dialect, Feature, FeatureSet, Target, TargetError};

fn x86(text: &str) -> Target {
    Target::parse(X86_64, text).unwrap()
}

fn assert_ascending(dialect: Dialect, architecture: Architecture, texts: &[&str]) {
    for pair in texts.windows(2) {
        let [low, high] = [0, 1].map(|index| Target::parse_in(dialect, architecture, pair[index]).unwrap());
        assert!(low.cmp_priority(&high).is_lt(), "{low} should lose to {high}");
    }
}

#[test]
fn order_and_spaces_do_not_change_the_symbol() {
    assert_eq!(x86("popcnt, avx").suffix(), ".avx_popcnt");
    assert_eq!(x86("avx+popcnt;priority=2"), x86("popcnt,avx"));
    assert_eq!(x86("x86-64-v3").suffix(), ".arch_x86_64_v3");
    assert_eq!(x86("ssse3,arch=core2").suffix(), ".arch_core2_ssse3");
    assert_eq!(Target::parse(AArch64, "sve2 + crc").unwrap().suffix(), "._McrcMsve2");
}

#[test]
fn the_most_specialised_target_wins() {
    let features = [
        "default",
        "cmov",
        "mmx",
        "popcnt",
        "sse4.2",
        "avx2",
        "avx2,fma",
        "x86-64-v3",
        "x86-64-v4",
        "sse3;priority=1",
    ];
    assert_ascending(Dialect::Features, X86_64, &features);
    let overloads =
        ["ssse3", "arch=core2", "sse4.2", "arch=corei7", "popcnt", "arch=haswell", "arch=x86-64-v3"];
    assert_ascending(Dialect::Overload, X86_64, &overloads);
    assert_ascending(
        Dialect::Overload,
        X86_64,
        &["amd", "amdfam10h", "istanbul", "amdfam15h", "arch=bdver1"],
    );
    assert_ascending(
        Dialect::Features,
        AArch64,
        &["default", "rng", "simd", "crc", "sve", "sve2", "sve2+rng"],
    );
}

#[test]
fn a_clone_turns_on_only_what_the_baseline_lacks() {
    let baseline = FeatureSet::baseline(X86_64) | FeatureSet::named(X86_64, ["sse3", "fpmath=sse"]);
    let added = |target: Target, baseline| (target.features() - baseline).options().collect::<Vec<_>>();
    assert_eq!(added(x86("sse4.1"), baseline), ["ssse3", "sse4.1"]);
    assert!(x86("cmov,sse3").adds_nothing_to(baseline));
    let sve = Target::parse(AArch64, "sve").unwrap();
    assert_eq!(added(sve, FeatureSet::baseline(AArch64)), ["fp16", "fcma", "sve"]);
    assert!(x86("avx2").is_subset_of(&x86("x86-64-v3")) && !x86("aes").is_subset_of(&x86("x86-64-v4")));
}

#[test]
fn every_feature_reads_back() {
    for architecture in [X86_64, AArch64] {
        for feature in Feature::all(architecture) {
            let leaders = Target::parse(architecture, feature.name()).unwrap().features().leaders();
            assert_eq!(leaders.iter().collect::<Vec<_>>(), [feature]);
        }
    }
}

#[test]
fn errors_name_the_cure() {
    let error = |architecture, text| Target::parse_list(architecture, text).unwrap_err().to_string();
    assert!(error(X86_64, "avx3").contains("'avx2'"));
    assert!(error(X86_64, "x86_64_v3").contains("are 'x86-64-v3'"));
    assert!(error(X86_64, "sve").contains("'sve' is an AArch64 target"));
    assert!(error(AArch64, "arch=haswell").contains("is an x86-64 target"));
    assert!(error(X86_64, "avx,,avx2").contains("'avx,,avx2' has an empty name"));
    assert!(error(X86_64, "no-avx").contains("turns a feature off"));
    assert!(error(X86_64, "avx;priority=x").contains("priority=N"));
    assert!(error(X86_64, "core2+haswell").contains("two processors"));
}

#[test]
fn a_list_or_a_target_past_its_limit_is_refused() {
    let features: Vec<_> = Feature::all(X86_64).map(Feature::name).collect();
    let pairs = features[..10]
        .iter()
        .flat_map(|one| features[10..].iter().map(move |other| format!("{one}+{other}")));
    let pairs: Vec<_> = pairs.collect();
    assert_eq!(Target::parse_list(X86_64, &pairs[..256].join(",")).unwrap().len(), 256);
    assert_eq!(Target::parse_list(X86_64, &pairs[..257].join(",")), Err(TargetError::TooMany));
    assert!(Target::parse(X86_64, &features.join("+")).is_ok());
    assert_eq!(Target::parse(X86_64, &["avx"; 1025].join("+")), Err(TargetError::TooLong));
}
