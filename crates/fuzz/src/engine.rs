//! The targets under libFuzzer. `scripts/fuzz` builds this with counters on every edge, and `primrose-fuzz` runs it.
#![no_main]

use std::sync::LazyLock;

use clap::ValueEnum;
use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use primrose_fuzz::mutate::mutate;
use primrose_fuzz::{Target, isolate};

/// libFuzzer leaves alone the arguments that begin with two dashes.
fn argument(name: &str) -> String {
    let found = std::env::args().find_map(|word| Some(word.strip_prefix(name)?.to_owned()));
    found.unwrap_or_else(|| panic!("{name} is missing; run scripts/fuzz"))
}

static TARGET: LazyLock<Target> =
    LazyLock::new(|| Target::from_str(&argument("--target="), false).expect("the target is known"));

fuzz_target!(init: isolate(argument("--scratch=").as_ref()), |input: &[u8]| TARGET.run(input));

fuzz_mutator!(|buffer: &mut [u8], size: usize, room: usize, seed: u32| {
    let blind = |part: &mut Vec<u8>| {
        let (size, room) = (part.len(), part.len() + 256);
        part.resize(room, 0);
        let size = fuzzer_mutate(part, size, room);
        part.truncate(size);
    };
    let output = mutate(*TARGET, &buffer[..size], &mut fastrand::Rng::with_seed(seed.into()), blind);
    let size = output.len().min(room);
    buffer[..size].copy_from_slice(&output[..size]);
    size
});
