//! `target_clones`.

use primrose_testkit::{Run, Toolchain};

use crate::{build, run_on, sources, symbols};

#[test]
fn a_volume_loop_keeps_only_the_clones_that_gain() {
    let sandbox = sources();
    for toolchain in Toolchain::ALL_OF_BOTH {
        let (useless, useful, suffix, cpus) = match toolchain {
            _ if toolchain.is_aarch64() => (r#""rng","crc""#, r#""sve2""#, "._Msve2", ["cortex-a53", "max"]),
            _ => (r#""popcnt","mmx""#, r#""arch=x86-64-v3""#, ".arch_x86_64_v3", ["Nehalem", "Haswell"]),
        };
        let mut outputs = Vec::new();
        for (targets, verdict, names) in
            [(useless, "PRUNE", vec![]), (useful, "NOPRUNE", vec![format!("scale{suffix}")])]
        {
            build(&sandbox, toolchain, "gcc", &format!("-O3 -DTARGETS={targets} volume.c"))
                .succeeds_silently();
            let report = sandbox.primrose("clones a.out").succeeds();
            let lines: Vec<_> = report.lines().filter(|line| line.contains("PRUNE: ")).collect();
            assert_eq!(lines, [format!("{verdict}: scale")], "{toolchain:?}\n{report}");
            let symbols = symbols(&sandbox, "a.out");
            // Clang's names for the versions stay as names of the function, for callers that it compiles alone.
            let entry = symbols.lines().find_map(|line| line.strip_suffix(" scale")).unwrap();
            let is_alias =
                |name: &str| toolchain.is_clang() && symbols.contains(&format!("{entry} {name}\n"));
            let versions: Vec<_> = symbols
                .split_whitespace()
                .filter(|name| name.starts_with("scale.") && !is_alias(name))
                .collect();
            assert_eq!(versions, names, "{toolchain:?}");
            assert!(
                symbols.contains(" T scale\n") && symbols.contains("__primrose_detect") != names.is_empty()
            );
            outputs.extend(cpus.map(|cpu| run_on(&sandbox, toolchain, cpu, "a.out")));
        }
        assert!(outputs.iter().all(|output| *output == outputs[0]), "{outputs:?}");
    }
}

#[test]
fn a_clone_computes_the_defaults_bits_in_every_mode() {
    let sandbox = sources();
    let passes = || {
        sandbox.command(sandbox.path("a.out")).succeeds();
    };
    for toolchain in Toolchain::NATIVE.into_iter().chain([Toolchain::Clang19]) {
        for mode in
            ["", "-static -fstack-protector-all", "-static -fprofile-generate", "-fsanitize=thread", "-flto"]
        {
            build(&sandbox, toolchain, "gcc", "-O2 same_bits.c").words(mode).succeeds_silently();
            passes();
        }
    }
    sandbox.primrose("multiversion musl-gcc -O2 -static same_bits.c").succeeds_silently();
    passes();
    run_on(&sandbox, Toolchain::Gcc12, "Haswell", "a.out");
    // The case can fail: the plain compiler's clone fuses.
    sandbox.command("gcc").words("-O2 same_bits.c").succeeds_silently();
    assert_eq!(Toolchain::Gcc12.emulated("Haswell", sandbox.path("a.out")).outcome().status.code(), Some(1));
}
