//! Names for whole x86 processors: the psABI levels, `arch=` names, CPU models, and the names of `cpu_specific`.

use std::ops::RangeInclusive;

use super::{Architecture, Feature, FeatureSet};

/// A named set of features.
#[derive(Debug)]
pub(super) struct Cpu {
    /// The name, then its other spellings.
    names: &'static str,
    /// Features, and earlier lines of the same table after a `*`.
    has: &'static str,
}

impl Cpu {
    pub fn find(table: &'static [Cpu], name: &str) -> Option<&'static Cpu> {
        table.iter().find(|cpu| cpu.spellings().any(|spelling| spelling == name))
    }

    pub fn spellings(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.names.split(' ')
    }

    pub fn name(&self) -> &'static str {
        self.spellings().next().unwrap_or_default()
    }

    pub fn features(&self, table: &'static [Cpu]) -> FeatureSet {
        self.has.split_whitespace().fold(FeatureSet::EMPTY, |set, part| match part.strip_prefix('*') {
            Some(name) => {
                set | Cpu::find(table, name).expect("a line builds on an earlier one").features(table)
            }
            None => set | Feature::known(Architecture::X86_64, part).closure(),
        })
    }
}

const fn cpu(names: &'static str, has: &'static str) -> Cpu {
    Cpu { names, has }
}

/// What `arch=NAME` gives a function to use. Features that only system code needs, and that firmware and
/// hypervisors often hide (`sgx`, `pku`, `xsaves` and the like), are left out: testing them would turn away
/// the very CPU that the name stands for.
#[rustfmt::skip]
pub(super) const ARCHES: &[Cpu] = &[
    cpu("x86-64", "lm cmpxchg8b cmov fxsr mmx sse2"),
    cpu("x86-64-v2", "*x86-64 cx16 sahf sse4.2"),
    cpu("x86-64-v3", "*x86-64-v2 avx2 bmi bmi2 f16c fma lzcnt movbe"),
    cpu("x86-64-v4", "*x86-64-v3 avx512bw avx512cd avx512dq avx512vl"),
    cpu("nocona", "*x86-64 sse3 cx16"),
    cpu("core2", "*nocona ssse3 sahf"),
    cpu("bonnell atom", "*core2 movbe"),
    cpu("nehalem corei7", "*x86-64-v2"),
    cpu("westmere", "*nehalem pclmul"),
    cpu("silvermont slm", "*westmere movbe prfchw rdrnd"),
    cpu("goldmont", "*silvermont aes clflushopt fsgsbase rdseed sha xsavec xsaveopt"),
    cpu("goldmont-plus", "*goldmont rdpid"),
    cpu("tremont", "*goldmont-plus clwb gfni movdiri movdir64b"),
    cpu("sandybridge corei7-avx", "*westmere avx xsaveopt"),
    cpu("ivybridge core-avx-i", "*sandybridge f16c fsgsbase rdrnd"),
    cpu("haswell core-avx2", "*ivybridge *x86-64-v3"),
    cpu("broadwell", "*haswell adx prfchw rdseed"),
    cpu("knl", "*broadwell aes avx512cd avx512er avx512pf prefetchwt1"),
    cpu("knm", "*knl avx5124fmaps avx5124vnniw avx512vpopcntdq"),
    cpu("skylake", "*broadwell aes clflushopt xsavec"),
    cpu("skylake-avx512", "*skylake *x86-64-v4 clwb"),
    cpu("cascadelake", "*skylake-avx512 avx512vnni"),
    cpu("cooperlake", "*cascadelake avx512bf16"),
    cpu("cannonlake", "*skylake *x86-64-v4 avx512ifma avx512vbmi sha"),
    cpu("icelake-client", "*cannonlake avx512bitalg avx512vbmi2 avx512vnni avx512vpopcntdq gfni rdpid vaes \
        vpclmulqdq"),
    cpu("rocketlake", "*icelake-client"),
    cpu("icelake-server", "*icelake-client clwb"),
    cpu("tigerlake", "*icelake-server avx512vp2intersect movdiri movdir64b"),
    cpu("sapphirerapids emeraldrapids", "*icelake-server amx-bf16 amx-int8 avx512bf16 avx512fp16 avxvnni \
        movdiri movdir64b serialize"),
    cpu("graniterapids", "*sapphirerapids amx-fp16 avx10.1 prefetchi"),
    cpu("graniterapids-d", "*graniterapids amx-complex"),
    cpu("alderlake raptorlake meteorlake gracemont", "*tremont *skylake avxvnni serialize vaes vpclmulqdq"),
    cpu("sierraforest", "*alderlake avxifma avxneconvert avxvnniint8 cmpccxadd"),
    cpu("grandridge", "*sierraforest"),
    cpu("arrowlake", "*sierraforest"),
    cpu("arrowlake-s lunarlake", "*arrowlake avxvnniint16 sha512 sm3 sm4"),
    cpu("clearwaterforest", "*arrowlake-s prefetchi"),
    cpu("pantherlake wildcatlake", "*arrowlake-s"),
    cpu("novalake", "*pantherlake apxf avx10.2 movrs prefetchi"),
    cpu("diamondrapids", "*graniterapids-d *novalake amx-avx512 amx-fp8 amx-movrs"),
    cpu("k8 opteron athlon64 athlon-fx", "*x86-64"),
    cpu("k8-sse3 opteron-sse3 athlon64-sse3", "*k8 sse3"),
    cpu("amdfam10 barcelona", "*k8-sse3 abm cx16 sahf sse4a prfchw"),
    cpu("btver1", "*amdfam10 ssse3"),
    cpu("btver2", "*btver1 aes bmi f16c movbe pclmul xsaveopt"),
    cpu("bdver1", "*btver1 aes pclmul xop"),
    cpu("bdver2", "*bdver1 bmi f16c fma tbm"),
    cpu("bdver3", "*bdver2 fsgsbase xsaveopt"),
    cpu("bdver4", "*bdver3 avx2 bmi2 movbe rdrnd"),
    cpu("znver1", "*btver2 *skylake clzero sha"),
    cpu("znver2", "*znver1 clwb rdpid"),
    cpu("znver3", "*znver2 vaes vpclmulqdq"),
    cpu("znver4", "*znver3 *icelake-client avx512bf16"),
    cpu("znver5", "*znver4 avx512vp2intersect avxvnni movdiri movdir64b"),
    cpu("znver6", "*znver5 avx512bmm avx512fp16 avxifma avxneconvert avxvnniint8"),
    cpu("lujiazui", "*westmere abm adx aes bmi bmi2 fsgsbase movbe prfchw rdrnd rdseed xsaveopt"),
    cpu("yongfeng", "*lujiazui *x86-64-v3 sha"),
    cpu("shijidadao", "*yongfeng"),
    cpu("c86-4g-m4", "*znver1"),
    cpu("c86-4g-m6", "*znver1"),
    cpu("c86-4g-m7", "*znver1 *cannonlake avx512bf16 avx512bitalg avx512vbmi2 avx512vnni avx512vp2intersect \
        avx512vpopcntdq avxvnni clwb gfni vaes vpclmulqdq"),
    cpu("c86-4g-m8", "*c86-4g-m7"),
];

/// The names that `cpu_specific` and `cpu_dispatch` take, with the features that Clang gives them.
#[rustfmt::skip]
pub(super) const SPECIFIC: &[Cpu] = &[
    cpu("generic", ""),
    cpu("pentium", ""),
    cpu("pentium_pro", "cmov"),
    cpu("pentium_mmx", "mmx"),
    cpu("pentium_ii", "cmov mmx"),
    cpu("pentium_iii pentium_iii_no_xmm_regs", "*pentium_ii sse"),
    cpu("pentium_4", "*pentium_iii"),
    cpu("pentium_m", "*pentium_iii sse2"),
    cpu("pentium_4_sse3", "*pentium_m sse3"),
    cpu("core_2_duo_ssse3", "*pentium_m ssse3"),
    cpu("core_2_duo_sse4_1", "*pentium_m sse4.1"),
    cpu("atom", "*core_2_duo_ssse3 movbe"),
    cpu("atom_sse4_2", "*pentium_m sse4.2"),
    cpu("core_i7_sse4_2", "*pentium_m sse4.2"),
    cpu("core_aes_pclmulqdq", "*core_i7_sse4_2"),
    cpu("atom_sse4_2_movbe", "*atom_sse4_2 movbe"),
    cpu("goldmont", "*atom_sse4_2_movbe"),
    cpu("sandybridge core_2nd_gen_avx", "*core_i7_sse4_2 avx"),
    cpu("ivybridge core_3rd_gen_avx", "*sandybridge f16c"),
    cpu("haswell core_4th_gen_avx", "*ivybridge avx2 bmi fma lzcnt movbe"),
    cpu("core_4th_gen_avx_tsx", "*haswell"),
    cpu("broadwell core_5th_gen_avx", "*haswell adx"),
    cpu("core_5th_gen_avx_tsx", "*broadwell"),
    cpu("knl mic_avx512", "*broadwell avx512cd avx512er avx512pf"),
    cpu("knm", "*knl avx5124fmaps avx5124vnniw avx512vpopcntdq"),
    cpu("skylake", "*broadwell"),
    cpu("skylake_avx512", "*skylake avx512bw avx512cd avx512dq avx512vl clwb"),
    cpu("cannonlake", "*skylake avx512cd avx512dq avx512vl avx512ifma avx512vbmi"),
];

/// A vendor's processors, or some of them, told apart by what CPUID says they are.
#[derive(Debug, PartialEq, Eq)]
pub struct Model {
    pub name: &'static str,
    /// The first four letters of the vendor's name in CPUID.
    pub(crate) vendors: &'static [&'static str],
    /// Ranges of `family << 8 | model`.
    pub(crate) signatures: &'static [RangeInclusive<u32>],
    /// Where several models share a signature: a feature that this one has, and one that it lacks.
    with: &'static str,
    without: &'static str,
    /// The `arch=` name that says which features it has.
    pub(super) arch: &'static str,
    /// It ranks just above this feature.
    pub(super) above: &'static str,
}

impl Model {
    pub(super) fn find(name: &str) -> Option<&'static Model> {
        MODELS.iter().find(|model| model.name == name)
    }

    pub(crate) fn with(&self) -> Option<Feature> {
        Feature::named(Architecture::X86_64, self.with)
    }

    pub(crate) fn without(&self) -> Option<Feature> {
        Feature::named(Architecture::X86_64, self.without)
    }

    /// Whether every processor of this model is also one of `other`.
    pub fn is_within(&self, other: &Model) -> bool {
        let covered = |own: &RangeInclusive<u32>| {
            other.signatures.iter().any(|range| range.contains(own.start()) && range.contains(own.end()))
        };
        let unconditional = other.with.is_empty() && other.without.is_empty();
        self == other
            || (self.vendors == other.vendors && unconditional && self.signatures.iter().all(covered))
    }

    /// Whether some processor could be of both models.
    pub fn overlaps(&self, other: &Model) -> bool {
        let meets = |own: &RangeInclusive<u32>| {
            other.signatures.iter().any(|range| own.start() <= range.end() && range.start() <= own.end())
        };
        self.vendors == other.vendors && self.signatures.iter().any(meets)
    }

    pub(super) fn breadth(&self) -> usize {
        self.signatures.iter().map(|range| range.clone().count()).sum()
    }
}

const INTEL: &[&str] = &["Genu"];
const AMD: &[&str] = &["Auth"];
const ZHAOXIN: &[&str] = &["Cent", "  Sh"];
const HYGON: &[&str] = &["Hygo"];

macro_rules! model {
    ($name:literal, $vendors:ident, $above:literal, [$($low:literal $(..= $high:literal)?),*] $(, $field:ident: $value:literal)*) => {
        Model {
            $($field: $value,)*
            ..Model {
                name: $name,
                vendors: $vendors,
                signatures: &[$($low..=[$($high,)? $low][0]),*],
                with: "",
                without: "",
                arch: $name,
                above: $above,
            }
        }
    };
}

/// The names that are no `arch=` name of any compiler, and so can only mean a test of the model.
pub(super) const PURE_MODELS: &[&str] = &["amd", "intel", "amdfam10h", "amdfam15h", "shanghai", "istanbul"];

/// As in GCC, `nehalem` stands for the whole Core i7 line, and `amdfam10` for the whole family.
#[rustfmt::skip]
pub(super) const MODELS: &[Model] = &[
    model!("intel", INTEL, "sse2", [0..=0xfffff], arch: "x86-64"),
    model!("core2", INTEL, "ssse3", [0x60f, 0x617, 0x61d]),
    model!("bonnell", INTEL, "ssse3", [0x61c, 0x626]),
    model!("silvermont", INTEL, "sse4.2", [0x637, 0x64a, 0x64c, 0x64d, 0x65a, 0x65d, 0x675]),
    model!("goldmont", INTEL, "sse4.2", [0x65c, 0x65f]),
    model!("goldmont-plus", INTEL, "sse4.2", [0x67a]),
    model!("tremont", INTEL, "sse4.2", [0x686, 0x696, 0x69c]),
    model!("nehalem", INTEL, "sse4.2", [0x61a, 0x61e, 0x61f, 0x625, 0x62a, 0x62c..=0x62f, 0x63a, 0x63c..=0x63f,
        0x645..=0x647, 0x64e, 0x64f, 0x655, 0x656, 0x65e, 0x666, 0x66a, 0x66c, 0x67d, 0x67e, 0x68c..=0x68f, 0x697,
        0x69a, 0x69d, 0x69e, 0x6a5..=0x6a7, 0x6aa, 0x6ac..=0x6ae, 0x6b5, 0x6b7, 0x6ba, 0x6bd..=0x6bf, 0x6c5, 0x6c6,
        0x6cc, 0x6cf, 0x6d5, 0x1201, 0x1203, 0x1301]),
    model!("westmere", INTEL, "pclmul", [0x625, 0x62c, 0x62f]),
    model!("sandybridge", INTEL, "avx", [0x62a, 0x62d]),
    model!("ivybridge", INTEL, "avx", [0x63a, 0x63e]),
    model!("haswell", INTEL, "avx2", [0x63c, 0x63f, 0x645, 0x646]),
    model!("broadwell", INTEL, "avx2", [0x63d, 0x647, 0x64f, 0x656]),
    model!("skylake", INTEL, "avx2", [0x64e, 0x65e, 0x68e, 0x69e, 0x6a5, 0x6a6]),
    model!("knl", INTEL, "avx512f", [0x657]),
    model!("knm", INTEL, "avx512f", [0x685]),
    model!("skylake-avx512", INTEL, "avx512f", [0x655], without: "avx512vnni"),
    model!("cascadelake", INTEL, "avx512f", [0x655], with: "avx512vnni", without: "avx512bf16"),
    model!("cooperlake", INTEL, "avx512f", [0x655], with: "avx512bf16"),
    model!("cannonlake", INTEL, "avx512f", [0x666]),
    model!("icelake-client", INTEL, "avx512f", [0x67d, 0x67e, 0x69d]),
    model!("icelake-server", INTEL, "avx512f", [0x66a, 0x66c]),
    model!("rocketlake", INTEL, "avx512f", [0x6a7]),
    model!("tigerlake", INTEL, "avx512f", [0x68c, 0x68d]),
    model!("sapphirerapids", INTEL, "avx512f", [0x68f, 0x6cf]),
    model!("graniterapids", INTEL, "avx10.1", [0x6ad]),
    model!("graniterapids-d", INTEL, "avx10.1", [0x6ae]),
    model!("diamondrapids", INTEL, "avx10.1", [0x1301]),
    model!("alderlake", INTEL, "avx2", [0x697, 0x69a, 0x6aa, 0x6ac, 0x6b7, 0x6ba, 0x6be, 0x6bf]),
    model!("sierraforest", INTEL, "avx2", [0x6af]),
    model!("grandridge", INTEL, "avx2", [0x6b6]),
    model!("clearwaterforest", INTEL, "avx2", [0x6dd]),
    model!("arrowlake", INTEL, "avx2", [0x6b5, 0x6c5]),
    model!("arrowlake-s", INTEL, "avx2", [0x6bd, 0x6c6]),
    model!("pantherlake", INTEL, "avx2", [0x6cc, 0x6d5]),
    model!("novalake", INTEL, "avx10.1", [0x1201, 0x1203]),
    model!("amd", AMD, "sse2", [0..=0xfffff], arch: "x86-64"),
    model!("amdfam10", AMD, "sse4a", [0x1000..=0x10ff]),
    model!("amdfam10h", AMD, "sse4a", [0x1000..=0x10ff], arch: "amdfam10"),
    model!("shanghai", AMD, "sse4a", [0x1004], arch: "amdfam10"),
    model!("istanbul", AMD, "sse4a", [0x1008], arch: "amdfam10"),
    model!("btver1", AMD, "sse4a", [0x1400..=0x14ff]),
    model!("btver2", AMD, "bmi", [0x1600..=0x16ff]),
    model!("amdfam15h", AMD, "xop", [0x1500..=0x15ff], arch: "bdver1"),
    model!("bdver1", AMD, "xop", [0x1500, 0x1501, 0x1503..=0x150f]),
    model!("bdver2", AMD, "fma", [0x1502, 0x1510..=0x152f]),
    model!("bdver3", AMD, "fma", [0x1530..=0x154f]),
    model!("bdver4", AMD, "avx2", [0x1550..=0x157f]),
    model!("znver1", AMD, "avx2", [0x1700..=0x172f]),
    model!("znver2", AMD, "avx2", [0x1730..=0x17ff]),
    model!("znver3", AMD, "avx2", [0x1900..=0x190f, 0x1920..=0x195f]),
    model!("znver4", AMD, "avx512f", [0x1910..=0x191f, 0x1960..=0x19af]),
    model!("znver5", AMD, "avx512f", [0x1a00..=0x1a4f, 0x1a60..=0x1a7f, 0x1ad0..=0x1ad7]),
    model!("znver6", AMD, "avx512f", [0x1a50..=0x1a5f, 0x1a80..=0x1acf, 0x1ad8..=0x1ae7]),
    model!("lujiazui", ZHAOXIN, "bmi", [0x73b]),
    model!("yongfeng", ZHAOXIN, "avx2", [0x75b]),
    model!("shijidadao", ZHAOXIN, "avx2", [0x76b..=0x7ff]),
    model!("c86-4g-m4", HYGON, "avx2", [0x1804]),
    model!("c86-4g-m6", HYGON, "avx2", [0x1806]),
    model!("c86-4g-m7", HYGON, "avx512f", [0x1807]),
    model!("c86-4g-m8", HYGON, "avx512f", [0x1808]),
];
