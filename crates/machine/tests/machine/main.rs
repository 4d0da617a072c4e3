//! The decoder and the comparison, on what real compilers and assemblers make.

mod damage;
mod loops;
mod mutation;
mod twins;

use primrose_machine::{Comparer, Image, Likeness, Premise};
use primrose_testkit::{Run, Sandbox, Toolchain};

/// Compiles one source, and returns the output.
fn build(toolchain: Toolchain, file: &str, source: &str, flags: &str) -> Vec<u8> {
    let sandbox = Sandbox::new("");
    sandbox.write(file, source).command(toolchain.cxx()).words(flags).args([file, "-o", "out"]).succeeds();
    sandbox.read("out")
}

fn address(image: &Image, name: &str) -> u64 {
    image
        .symbol_named(name.as_bytes())
        .and_then(|symbol| symbol.address)
        .unwrap_or_else(|| panic!("no {name}"))
}

/// Compares two functions, whose callees may be twins.
fn compare(image: &Image, first: &str, second: &str, premise: Premise) -> Likeness {
    let mut comparer = Comparer::new(image, |_, _| Some(Premise::None));
    comparer.compare(address(image, first), address(image, second), premise)
}
