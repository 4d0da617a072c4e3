//! Pairs of functions, each with the speed-up and the verdict that it must get. The cases are in `cases/*.costs`.

use primrose_machine::{Costs, Function, Graph, Image};
use primrose_testkit::{Run, Sandbox, Toolchain};
use primrose_versions::benefit::{Shape, speed_up, weigh};

/// A case is a line `Keep|Prune LEAST..MOST: title`, and then the fallback and the clone, each a line of assembly with
/// `;` between instructions.
fn check(toolchain: Toolchain, prelude: &str, cases: &str) {
    let lines: Vec<_> = cases.lines().filter(|line| !line.is_empty()).collect();
    let (cases, []) = lines.as_chunks::<3>() else { panic!("a case lacks a line") };
    let mut source = format!("{prelude}\n.text\n");
    for (number, [_, fallback, clone]) in cases.iter().enumerate() {
        for (name, body) in [(format!("fallback{number}"), fallback), (format!("clone{number}"), clone)] {
            source += &format!(".type {name}, %function\n{name}:\n{body}\n.size {name}, .-{name}\n");
        }
    }
    let sandbox = Sandbox::new("");
    sandbox.write("cases.s", &source).command(toolchain.cc()).words("-c cases.s").succeeds();
    let object = sandbox.read("cases.o");
    let image = Image::parse(&object).unwrap();
    let mut wrong = Vec::new();
    for (number, [title, ..]) in cases.iter().enumerate() {
        let [fallback, clone] = ["fallback", "clone"].map(|side| {
            let symbol = image.symbol_named(format!("{side}{number}").as_bytes()).unwrap();
            Function::decode(&image, symbol.address.unwrap()).unwrap()
        });
        let (verdict, range) = title.split_once(':').and_then(|(head, _)| head.split_once(' ')).expect(title);
        let (least, most) = range.split_once("..").expect(title);
        let [own, other] = [&clone, &fallback].map(|function| Shape::new(Graph::new(function)));
        let speed_up = speed_up(&own, &other, Costs::of(image.architecture()));
        let found = if weigh(&clone, &fallback, String::new(), false).pays() { "Keep" } else { "Prune" };
        if found != verdict || !(least.parse().expect(title)..=most.parse().expect(title)).contains(&speed_up)
        {
            wrong.push(format!("{title}: found {found} {speed_up:.2}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn x86() {
    check(Toolchain::Gcc12, "", include_str!("cases/x86.costs"));
}

#[test]
fn aarch64() {
    check(Toolchain::Aarch64, ".arch armv9-a", include_str!("cases/aarch64.costs"));
}
