//! Automatic clones and dispatch on AArch64.

use primrose_testkit::{Run, Toolchain};

use crate::{build, run_on, sources};

const CPUS: [&str; 3] =
    ["cortex-a53", "max,sve-default-vector-length=16", "max,sve-default-vector-length=64"];

#[test]
fn automatic_clones_behave_as_the_plain_build() {
    [Toolchain::Aarch64, Toolchain::ClangAarch64].into_iter().for_each(behave_as_the_plain_build);
}

fn behave_as_the_plain_build(toolchain: Toolchain) {
    let (sandbox, compiler) = (sources(), toolchain.cxx());
    sandbox.command(&compiler).words("-O3 -static kernels.cc -o plain").succeeds_silently();
    let expected = run_on(&sandbox, Toolchain::Aarch64, "max", "plain");
    for flags in
        ["-g", "-mbranch-protection=standard -fstack-protector-all", "-flto", "-mcmodel=large -fno-pie"]
    {
        let mut command = sandbox.primrose("multiversion --targets sve,sve2");
        command.arg(&compiler).words("-O3 -static kernels.cc").words(flags).succeeds_silently();
        let report = sandbox.primrose("clones a.out").succeeds();
        assert!(report.contains("NOPRUNE: Scaler::apply"), "{flags}\n{report}");
        for cpu in CPUS {
            assert_eq!(run_on(&sandbox, Toolchain::Aarch64, cpu, "a.out"), expected, "{flags} on {cpu}");
        }
    }
}

#[test]
fn scalable_arguments_live_through_detection() {
    let sandbox = sources();
    build(&sandbox, Toolchain::Aarch64, "gcc", "-O2 -march=armv8.2-a+sve scalable.c").succeeds_silently();
    assert_eq!(run_on(&sandbox, Toolchain::Aarch64, CPUS[2], "a.out"), "2120\n");
    assert_eq!(run_on(&sandbox, Toolchain::Aarch64, "a64fx", "a.out"), "1120\n");
}
