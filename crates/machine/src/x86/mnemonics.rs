//! What each mnemonic's name says about it. A VEX instruction is named as its SSE twin is, after a `v`.

use std::sync::OnceLock;

use iced_x86::Mnemonic;

use crate::costs::Class;
use crate::step::{AND, ONLY_SECOND, OR, XOR};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    /// A function of its explicit operands.
    Plain,
    /// It copies a whole vector.
    Move { aligned: bool },
    /// It copies a scalar in or out of a vector's low lane.
    MoveLane,
    /// Logic with this truth table.
    Bitwise(u8),
    /// It computes the low lane from the low lanes of its sources, and keeps the first source's other lanes.
    Scalar { reads: u8, writes: u8, binary: bool },
    /// It reads only the low lane of its vectors, and writes none.
    ReadsLane(u8),
    /// It has operands or effects that its explicit operands do not show.
    Hidden,
}

pub(super) struct Traits {
    /// The same for an SSE instruction and its VEX twin, and for no others.
    pub code: u32,
    pub shape: Shape,
    pub commutes: bool,
    pub float: bool,
    pub fused: bool,
    /// If its operands are vectors, it works on all of their lanes.
    pub packed: bool,
    /// The class of a form with vector operands, and how many such operations it takes.
    pub class: (Class, u8),
}

/// More than there are mnemonics.
const SLOTS: usize = 4096;

pub(super) fn traits(mnemonic: Mnemonic) -> &'static Traits {
    static TRAITS: [OnceLock<Traits>; SLOTS] = [const { OnceLock::new() }; SLOTS];
    TRAITS[mnemonic as usize].get_or_init(|| {
        let name = format!("{mnemonic:?}").to_ascii_lowercase();
        classify(name.strip_prefix('v').unwrap_or(&name))
    })
}

/// Numbers the names in the order that they are first met.
fn code(name: &str) -> u32 {
    static NAMES: std::sync::Mutex<Vec<String>> = std::sync::Mutex::new(Vec::new());
    let mut names = NAMES.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
    let known = names.iter().position(|known| known == name);
    known.unwrap_or_else(|| {
        names.push(name.to_owned());
        names.len() - 1
    }) as u32
}

fn classify(name: &str) -> Traits {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    let holds = |words: &[&str]| words.iter().any(|word| name.contains(word));
    let (stem, suffix) = name.split_at(name.len().saturating_sub(2));
    let is_typed = matches!(suffix, "ps" | "pd" | "ph" | "ss" | "sd" | "sh") && !name.starts_with('p');
    let lane = if suffix == "sd" { 8 } else { 4 };

    let shape = match (name, stem, suffix) {
        ("movaps" | "movapd" | "movdqa" | "movdqa32" | "movdqa64", ..) => Shape::Move { aligned: true },
        ("movups" | "movupd", ..) => Shape::Move { aligned: false },
        _ if name.starts_with("movdqu") => Shape::Move { aligned: false },
        ("movss" | "movsd", ..) => Shape::MoveLane,
        ("pand" | "pandd" | "pandq" | "andps" | "andpd", ..) => Shape::Bitwise(AND),
        ("por" | "pord" | "porq" | "orps" | "orpd", ..) => Shape::Bitwise(OR),
        ("pxor" | "pxord" | "pxorq" | "xorps" | "xorpd", ..) => Shape::Bitwise(XOR),
        ("pandn" | "pandnd" | "pandnq" | "andnps" | "andnpd", ..) => Shape::Bitwise(ONLY_SECOND),
        (_, "add" | "sub" | "mul" | "div" | "min" | "max" | "cmp", "ss" | "sd") => {
            Shape::Scalar { reads: lane, writes: lane, binary: true }
        }
        (_, "sqrt" | "rcp" | "rsqrt" | "round" | "cvtsi2", "ss" | "sd") => {
            Shape::Scalar { reads: lane, writes: lane, binary: false }
        }
        ("cvtss2sd", ..) => Shape::Scalar { reads: 4, writes: 8, binary: false },
        ("cvtsd2ss", ..) => Shape::Scalar { reads: 8, writes: 4, binary: false },
        (_, "comi" | "ucomi", "ss" | "sd") => Shape::ReadsLane(lane),
        ("cvtss2si" | "cvttss2si" | "movd", ..) => Shape::ReadsLane(4),
        ("cvtsd2si" | "cvttsd2si" | "movq", ..) => Shape::ReadsLane(8),
        _ if holds(&[
            "pcmpestr",
            "pcmpistr",
            "maskmov",
            "gather",
            "scatter",
            "compress",
            "expand",
            "intersect",
        ]) || starts(&["sha256rnds2", "4f", "p4d", "encodekey", "loadiwkey"])
            || suffix == "kl" =>
        {
            Shape::Hidden
        }
        _ => Shape::Plain,
    };
    let fused = is_typed && starts(&["fmadd", "fmsub", "fnmadd", "fnmsub", "fcmadd", "4fmadd", "4fnmadd"]);
    let divides = is_typed && matches!(stem, "div" | "sqrt");
    let float = fused
        || divides
        || is_typed && matches!(stem, "add" | "sub" | "mul" | "addsub" | "hadd" | "hsub" | "dp" | "scalef")
        || is_typed && starts(&["rcp", "rsqrt"]);
    let is_scalar = is_typed && suffix.starts_with('s') && !name.starts_with("broadcast")
        || matches!(shape, Shape::ReadsLane(_))
        || starts(&["cvt"]) && name.ends_with("si");
    let class = match () {
        () if matches!(shape, Shape::Move { .. } | Shape::MoveLane) => (Class::Move, 1),
        () if divides => (Class::FloatDivide, 1),
        () if holds(&["pcmpestr", "pcmpistr"]) || stem == "dp" => (Class::Float, 4),
        () if starts(&["hadd", "hsub", "phadd", "phsub"]) => (Class::Shuffle, 4),
        () if name == "pmullq" => (Class::VectorMultiply, 3),
        () if starts(&["pmul", "pmadd", "psad", "pdp", "pclmul", "aes"]) => (Class::VectorMultiply, 1),
        () if starts(&["pextr", "pinsr", "extractps"]) || holds(&["maskmov"]) => (Class::Transfer, 2),
        () if matches!(name, "movd" | "movq") || holds(&["movmsk", "comi", "ptest"]) => (Class::Transfer, 1),
        () if starts(&["permil"]) => (Class::Shuffle, 1),
        () if starts(&["perm", "extractf", "extracti", "insertf", "inserti"]) => (Class::Permute, 1),
        () if holds(&["compress", "expand"]) => (Class::Permute, 2),
        () if holds(&[
            "shuf",
            "unpck",
            "pack",
            "align",
            "broadcast",
            "dup",
            "pmov",
            "insertps",
            "blendv",
        ]) || starts(&["movh", "movl", "pslldq", "psrldq"]) =>
        {
            (Class::Shuffle, 1)
        }
        () if float || starts(&["cvt", "round", "rndscale"]) => (Class::Float, 1),
        () => (Class::Vector, 1),
    };
    Traits {
        code: code(name),
        shape,
        commutes: is_typed && matches!(stem, "add" | "mul")
            || matches!(name, "add" | "imul" | "adc" | "pmaddwd" | "psadbw")
            || starts(&["padd", "pmul", "pcmpeq", "pmin", "pmax", "pavg"]) && name != "pmultishiftqb",
        float,
        fused,
        packed: !is_scalar,
        class,
    }
}
