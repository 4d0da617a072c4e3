//! Version sets by their resolvers. The runtimes of both compilers describe the CPU in the same layout, which is part of
//! their ABI, so the bits that a resolver tests give each version's target back.

use std::collections::BTreeSet;

use primrose_machine::{Choice, Function, Image, SymbolKind, Test, choices};

use super::Found;
use crate::classes::{Candidate, Origin, VersionSet};
use crate::target::{Architecture, Feature, FeatureSet, Target};

/// `__cpu_model` holds four words: the vendor, the type, the subtype and the first 32 features.
const X86_TYPE: i64 = 4;
const X86_SUBTYPE: i64 = 8;
const X86_FIRST_FEATURE: i64 = 96;
/// The linker puts `__cpu_features2`, with the rest, in the 16 bytes before it.
const X86_FEATURE_32: i64 = -128;
const X86_FIRST_LEVEL: i64 = 96;
const X86_FEATURES: &str = "cmov mmx popcnt sse sse2 sse3 ssse3 sse4.1 sse4.2 avx avx2 sse4a fma4 xop fma avx512f bmi \
    bmi2 aes pclmul avx512vl avx512bw avx512dq avx512cd avx512er avx512pf avx512vbmi avx512ifma avx5124vnniw \
    avx5124fmaps avx512vpopcntdq avx512vbmi2 gfni vpclmulqdq avx512vnni avx512bitalg avx512bf16 avx512vp2intersect";
const X86_LEVELS: &str = "x86-64-v2 x86-64-v3 x86-64-v4";
const X86_TYPES: &str =
    "- atom core2 corei7 amdfam10 - silvermont knl btver1 btver2 - knm goldmont goldmont-plus tremont";
const X86_SUBTYPES: &str = "- nehalem westmere sandybridge barcelona - - bdver1 bdver2 bdver3 bdver4 znver1 ivybridge \
    haswell broadwell skylake skylake-avx512 cannonlake icelake-client icelake-server znver2 cascadelake tigerlake \
    cooperlake sapphirerapids alderlake znver3 rocketlake - znver4";
/// The bits of `__aarch64_cpu_features`.
const AARCH64_FEATURES: &str = "rng flagm flagm2 fp16fml dotprod sm4 rdma lse fp simd crc cssc sha2 sha3 aes aes fp16 dit \
    dpb dpb2 jscvt fcma rcpc rcpc2 frintts - i8mm bf16 - - sve - - - f32mm f64mm sve2 sve2-aes sve2-aes sve2-bitperm \
    sve2-sha3 sve2-sm4 sme memtag memtag - sb predres ssbs ssbs bti - - - wfxt sme-f64f64 sme-i16i64 sme2 rcpc3 mops";

pub(super) fn version_set(image: &Image, address: u64) -> Option<Found> {
    let choices = Some(choices(image, address)).filter(|choices| choices.len() > 1)?;
    let own = image.symbols_at(address).filter(|symbol| symbol.kind == SymbolKind::Indirect);
    let own = own.min_by_key(|symbol| (symbol.name.starts_with(b"__"), symbol.binding, symbol.name.len()));
    let symbol =
        own.map_or_else(|| format!("{address:#x}"), |own| String::from_utf8_lossy(own.name).into_owned());
    let targets: Option<Vec<_>> =
        choices.iter().map(|choice| target(image.architecture(), choice.tests.as_ref()?)).collect();
    let set = match targets {
        Some(targets) => {
            let names =
                choices.iter().zip(&targets).map(|(choice, target)| (choice, Some(target.spelling())));
            let candidates =
                names.map(|(choice, target)| candidate(image, choice, target, Origin::Compiler)).collect();
            VersionSet { order: (0..choices.len()).collect(), ..VersionSet::by_targets(candidates, targets) }
        }
        None => by_features_used(image, choices),
    };
    let symbol = symbol.strip_suffix(".ifunc").unwrap_or(&symbol).to_owned();
    Some(Found { symbol, shared: false, resolver: Some(address), set })
}

fn candidate(image: &Image, choice: &Choice, target: Option<&str>, origin: Origin) -> Candidate {
    let name =
        image.symbols_at(choice.entry).next().map(|symbol| String::from_utf8_lossy(symbol.name).into_owned());
    let symbol = name.unwrap_or_else(|| format!("{:#x}", choice.entry));
    Candidate {
        target: target.map_or_else(|| symbol.clone(), str::to_owned),
        symbol,
        entry: Some(choice.entry),
        origin,
        is_raised: false,
        is_origin_presumed: true,
        is_rejected: false,
    }
}

/// A resolver whose targets are not known was written by hand, and so were its versions. Each is taken to need the features that its code uses.
fn by_features_used(image: &Image, choices: Vec<Choice>) -> VersionSet {
    let uses = |choice: &Choice| Function::decode(image, choice.entry).ok().map(|code| code.facts().features);
    let mut versions: Vec<_> = choices.into_iter().map(|choice| (uses(&choice), choice)).collect();
    if versions[0].1.tests.is_none() {
        versions.sort_by_key(|(used, _)| used.as_ref().map_or(usize::MAX, BTreeSet::len));
    }
    let named = versions.iter().enumerate().map(|(index, (_, choice))| {
        candidate(image, choice, (index == 0).then_some("default"), Origin::HandWritten)
    });
    let candidates: Vec<_> = named.collect();
    let is_implied = move |version: usize, by: [usize; 2]| {
        let is_given = |feature| {
            by.iter().any(|&other| versions[other].0.as_ref().is_some_and(|used| used.contains(feature)))
        };
        versions[version].0.as_ref().is_some_and(|used| used.iter().all(is_given))
    };
    VersionSet { order: (0..candidates.len()).collect(), candidates, is_implied: Box::new(is_implied) }
}

fn target(architecture: Architecture, tests: &BTreeSet<Test>) -> Option<Target> {
    let names: Vec<_> = tests.iter().map(|&test| name(architecture, test)).collect::<Option<_>>()?;
    // A resolver may test each feature that a target implies, where the user named only the best.
    let features = names.iter().filter_map(|name| Feature::named(architecture, name));
    let leaders = features.fold(FeatureSet::EMPTY, |all, feature| all | feature.closure()).leaders();
    let leads =
        |name: &String| Feature::named(architecture, name).is_none_or(|feature| leaders.contains(feature));
    let list = names.into_iter().filter(leads).collect::<Vec<_>>().join(match architecture {
        Architecture::X86_64 => ",",
        Architecture::AArch64 => "+",
    });
    Target::parse(architecture, if list.is_empty() { "default" } else { &list }).ok()
}

fn name(architecture: Architecture, test: Test) -> Option<String> {
    let word = |list: &'static str, index: i64| {
        list.split_whitespace().nth(index.try_into().ok()?).filter(|&word| word != "-")
    };
    let arch = |cpu: &str| format!("arch={cpu}");
    match (architecture, test) {
        (Architecture::AArch64, Test::Bit(bit)) => word(AARCH64_FEATURES, bit).map(str::to_owned),
        (Architecture::X86_64, Test::Word(X86_TYPE, value)) => word(X86_TYPES, value.into()).map(arch),
        (Architecture::X86_64, Test::Word(X86_SUBTYPE, value)) => word(X86_SUBTYPES, value.into()).map(arch),
        (Architecture::X86_64, Test::Bit(bit)) => {
            let feature = match bit {
                X86_FIRST_FEATURE..128 => bit - X86_FIRST_FEATURE,
                X86_FEATURE_32..0 => bit - X86_FEATURE_32 + 32,
                _ => return None,
            };
            word(X86_FEATURES, feature)
                .map(str::to_owned)
                .or_else(|| word(X86_LEVELS, feature - X86_FIRST_LEVEL).map(arch))
        }
        _ => None,
    }
}
