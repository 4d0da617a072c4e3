//! Pairs of functions, each with the likeness that it must get. The cases are in `cases/*.twins`.

use primrose_machine::{DecodeError, Function, Image, Premise};
use primrose_testkit::Toolchain;

use crate::{address, build, compare};

fn function(name: &str, body: &str) -> String {
    format!(
        ".text\n.type {name}, %function\n{name}:\n{}\n.size {name}, .-{name}\n",
        body.replace("SELF", name)
    )
}

/// A case is a line `Likeness [Premise]: title`, and then two lines of assembly with `;` between instructions.
fn check(toolchain: Toolchain, cases: &str) {
    let lines: Vec<_> = cases.lines().filter(|line| !line.is_empty()).collect();
    let (cases, []) = lines.as_chunks::<3>() else { panic!("a case lacks a line") };
    let mut source = String::new();
    for (number, [_, first, second]) in cases.iter().enumerate() {
        source += &(function(&format!("a{number}"), first) + &function(&format!("b{number}"), second));
    }
    let object = build(toolchain, "twins.s", &source, "-c");
    let image = Image::parse(&object).unwrap();
    let mut wrong = Vec::new();
    for (number, [title, ..]) in cases.iter().enumerate() {
        let premise = if title.contains(" OneSource:") { Premise::OneSource } else { Premise::None };
        let [first, second] = ["a", "b"].map(|side| format!("{side}{number}"));
        for name in [&first, &second] {
            assert_eq!(Function::decode(&image, address(&image, name)).err(), None, "{title}");
        }
        let found = [compare(&image, &first, &second, premise), compare(&image, &second, &first, premise)];
        if found.iter().any(|found| !title.starts_with(&format!("{found:?}"))) {
            wrong.push(format!("{title}: found {found:?}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn x86() {
    check(Toolchain::Gcc12, include_str!("cases/x86.twins"));
}

#[test]
fn aarch64() {
    check(Toolchain::Aarch64, &include_str!("cases/aarch64.twins").replace("SVE;", ".arch armv9-a;"));
}

#[test]
fn an_unknown_instruction_is_an_error_with_its_offset() {
    for (toolchain, body, offset) in
        [(Toolchain::Gcc12, "nop; .byte 0x06; ret", 1), (Toolchain::Aarch64, "nop; .inst 0x02000000; ret", 4)]
    {
        let object = build(toolchain, "bad.s", &function("f", body), "-c");
        let image = Image::parse(&object).unwrap();
        assert_eq!(
            Function::decode(&image, address(&image, "f")).err(),
            Some(DecodeError::Instruction(offset))
        );
    }
}

#[test]
fn facts_count_what_the_code_uses() {
    let x86 = "vfmadd231ps %ymm1,%ymm2,%ymm0; vaddsd %xmm1,%xmm0,%xmm0; popcnt %edi,%eax; ret";
    let arm = ".arch armv9-a; fmla z0.s,p0/m,z1.s,z2.s; fadd d0,d0,d1; crc32w w0,w0,w1; ret";
    for (toolchain, body, features) in
        [(Toolchain::Gcc12, x86, &["avx", "fma", "popcnt"][..]), (Toolchain::Aarch64, arm, &["crc", "sve"])]
    {
        let object = build(toolchain, "facts.s", &function("f", body), "-c");
        let image = Image::parse(&object).unwrap();
        let facts = Function::decode(&image, address(&image, "f")).unwrap().facts();
        assert_eq!((facts.fused, facts.float, facts.vector_float), (1, 2, 1));
        assert_eq!(Vec::from_iter(facts.vector_widths), [32]);
        assert_eq!(Vec::from_iter(facts.features), features);
    }
}
