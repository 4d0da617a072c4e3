//! Version sets by their symbols: `f.default`, `f.avx_popcnt`, `f.sse4.2.1`, `f._MsveMcrc`, or `f.V` for a `cpu_specific`.

use primrose_machine::{Binding, Image, Symbol, SymbolKind};
use rustc_hash::FxHashMap;

use super::Found;
use crate::classes::{Candidate, Origin, VersionSet};
use crate::target::{Architecture, Dialect, Target};

/// The letters that stand for processors in the symbols of `cpu_specific` bodies.
const SPECIFIC_CPUS: &str = "A=generic B=pentium C=pentium_pro D=pentium_mmx E=pentium_ii H=pentium_iii J=pentium_4 \
    K=pentium_m L=pentium_4_sse3 M=core_2_duo_ssse3 N=core_2_duo_sse4_1 O=atom P=core_i7_sse4_2 \
    Q=core_aes_pclmulqdq R=core_2nd_gen_avx S=core_3rd_gen_avx V=core_4th_gen_avx W=core_4th_gen_avx_tsx \
    X=core_5th_gen_avx Y=core_5th_gen_avx_tsx Z=knl a=skylake_avx512 b=skylake c=atom_sse4_2 d=atom_sse4_2_movbe \
    e=cannonlake i=goldmont j=knm";
/// The most words that one name has, as `arch_x86_64_v3`.
const LONGEST_NAME: usize = 4;

/// What a suffix stands for, in the words of the attribute.
type Suffix = (Dialect, String);

/// A large file has few targets, and many versions of each.
type Targets = FxHashMap<Suffix, Option<Target>>;

pub(super) fn version_sets(image: &Image) -> Vec<Found> {
    let (architecture, mut suffixes) = (image.architecture(), FxHashMap::default());
    let mut groups = FxHashMap::<(u32, &str), Vec<(&Symbol, Suffix)>>::default();
    let functions = || {
        image
            .symbols()
            .iter()
            .filter(|symbol| symbol.kind == SymbolKind::Function && symbol.address.is_some())
    };
    let mut resolvers = FxHashMap::default();
    for symbol in functions().filter(|symbol| symbol.name.contains(&b'.')) {
        let Ok(name) = str::from_utf8(symbol.name) else { continue };
        if let Some(base) = name.strip_suffix(".resolver") {
            resolvers.insert((symbol.unit, base), symbol);
        }
        let split = name.match_indices('.').find_map(|(dot, _)| {
            let suffix = &name[dot + 1..];
            Some((
                &name[..dot],
                suffixes.entry(suffix).or_insert_with(|| read_suffix(architecture, suffix)).clone()?,
            ))
        });
        let Some((base, suffix)) = split else { continue };
        let group = groups.entry((symbol.unit, base)).or_default();
        // A library lists its exported symbols twice.
        if group.iter().all(|(known, _)| known.name != symbol.name) {
            group.push((symbol, suffix));
        }
    }
    // The default among hand-written C++ versions has the function's own symbol.
    if !groups.is_empty() {
        for symbol in functions() {
            if let Some(group) =
                str::from_utf8(symbol.name).ok().and_then(|name| groups.get_mut(&(symbol.unit, name)))
                && group.iter().all(|(known, _)| known.name != symbol.name && !is_named_default(known))
            {
                group.push((symbol, (Dialect::Features, "default".into())));
            }
        }
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|((_, base), group)| (group.iter().map(|(symbol, _)| symbol.address).min(), *base));
    let mut targets = Targets::default();
    let found = groups.into_iter().filter_map(|((unit, base), group)| {
        let resolver = resolvers.get(&(unit, base)).or(resolvers.get(&(0, base)));
        let resolver =
            resolver.copied().or_else(|| image.symbol_named(format!("{base}.resolver").as_bytes()));
        let own = image.symbol_named(base.as_bytes());
        let indirect = own.filter(|own| own.kind == SymbolKind::Indirect);
        Some(Found {
            symbol: base.to_owned(),
            shared: own.is_some_and(|own| own.binding == Binding::Weak),
            resolver: resolver.or(indirect).and_then(|resolver| resolver.address),
            set: version_set(architecture, group, &mut targets)?,
        })
    });
    found.collect()
}

fn is_named_default(symbol: &Symbol) -> bool {
    symbol.name.split(|&byte| byte == b'.').skip(1).any(|word| word == b"default")
}

fn version_set(
    architecture: Architecture,
    group: Vec<(&Symbol, Suffix)>,
    targets: &mut Targets,
) -> Option<VersionSet> {
    // On AArch64 both kinds have a `.default`, and only local versions are sure not to be called from another file.
    let origin = match group.iter().find(|(symbol, _)| is_named_default(symbol)) {
        Some((default, _)) if architecture == Architecture::X86_64 || default.binding == Binding::Local => {
            Origin::Compiler
        }
        _ => Origin::HandWritten,
    };
    let mut versions = Vec::new();
    let is_overloaded = origin == Origin::HandWritten && architecture == Architecture::X86_64;
    for (symbol, (dialect, text)) in group {
        let key =
            (if is_overloaded && dialect == Dialect::Features { Dialect::Overload } else { dialect }, text);
        let target = targets
            .entry(key)
            .or_insert_with_key(|(dialect, text)| Target::parse_in(*dialect, architecture, text).ok());
        versions.push((symbol, target.clone()?));
    }
    versions.sort_by(|(_, first), (_, second)| first.cmp_priority(second));
    if versions.len() < 2 || !versions[0].1.is_default() {
        return None;
    }
    let candidate = |(symbol, target): &(&Symbol, Target)| Candidate {
        symbol: String::from_utf8_lossy(symbol.name).into_owned(),
        target: target.spelling().to_owned(),
        entry: symbol.address,
        origin,
        is_raised: false,
        is_origin_presumed: architecture == Architecture::AArch64 && origin == Origin::HandWritten,
        is_rejected: false,
    };
    let candidates = versions.iter().map(candidate).collect();
    Some(VersionSet::by_targets(candidates, versions.into_iter().map(|(_, target)| target).collect()))
}

fn read_suffix(architecture: Architecture, suffix: &str) -> Option<Suffix> {
    let unnumbered = suffix.rsplit_once('.').filter(|(_, number)| number.parse::<u32>().is_ok());
    let listed = |suffix: &str| match architecture {
        _ if suffix == "default" => Some(suffix.to_owned()),
        Architecture::X86_64 => x86_list(suffix),
        Architecture::AArch64 => {
            let list = suffix.strip_prefix("_M")?.replace('M', "+").replace('_', "-");
            Target::parse(architecture, &list).is_ok().then_some(list)
        }
    };
    let mut letters = SPECIFIC_CPUS.split_whitespace().filter_map(|entry| entry.split_once('='));
    let specific = letters.find(|&(letter, _)| letter == suffix && architecture == Architecture::X86_64);
    (specific.map(|(_, cpu)| (Dialect::CpuSpecific, cpu.to_owned())))
        .or_else(|| listed(suffix).or_else(|| listed(unnumbered?.0)).map(|list| (Dialect::Features, list)))
}

/// Undoes the mangling, which turns every comma, dot, dash and equals sign into an underscore.
fn x86_list(suffix: &str) -> Option<String> {
    let words: Vec<_> = suffix.split('_').collect();
    let mut rest = words.as_slice();
    let mut names = Vec::new();
    while !rest.is_empty() {
        let (length, name) = (1..=rest.len().min(LONGEST_NAME)).rev().find_map(|length| {
            let spellings = match &rest[..length] {
                ["arch", cpu @ ..] => vec![format!("arch={}", cpu.join("-"))],
                words => vec![words.join("."), words.join("-")],
            };
            Some((
                length,
                spellings.into_iter().find(|name| Target::parse(Architecture::X86_64, name).is_ok())?,
            ))
        })?;
        names.push(name);
        rest = &rest[length..];
    }
    Some(names.join(","))
}
