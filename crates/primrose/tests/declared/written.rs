//! Hand-written versions.

use std::collections::BTreeSet;

use primrose_testkit::{Run, Sandbox, Toolchain, text};

use crate::{build, run_on, sources, symbols};

const CPUS: [&str; 12] = [
    "qemu64",
    "Conroe",
    "Penryn",
    "Nehalem",
    "Westmere",
    "SandyBridge",
    "Haswell",
    "Snowridge",
    "Opteron_G3",
    "Opteron_G4",
    "Opteron_G5",
    "EPYC",
];
const STRICT: &str = "-Wall -Wextra -Werror";

/// The macros LOW and HIGH, and CPUs that have neither, the first, and both.
fn ladder(toolchain: Toolchain) -> (&'static str, [&'static str; 3]) {
    match toolchain {
        Toolchain::Aarch64 => (r#"-DLOW="fp16" -DHIGH="sve""#, ["cortex-a53", "neoverse-n1", "max"]),
        _ => (r#"-DLOW="avx" -DHIGH="avx2""#, ["Nehalem", "SandyBridge", "Haswell"]),
    }
}

/// Links `ours.o` with the system's compiler, whose programs run on the oldest CPUs too.
fn assert_picks_as_peer(sandbox: &Sandbox, context: &str, fewest_outcomes: usize) {
    sandbox.command("g++").words("ours.o -o ours").succeeds_silently();
    let mut outcomes = BTreeSet::new();
    for cpu in CPUS {
        let picked = run_on(sandbox, Toolchain::Gcc12, cpu, "ours");
        assert_eq!(picked, run_on(sandbox, Toolchain::Gcc12, cpu, "peer"), "{context} on {cpu}");
        outcomes.insert(picked);
    }
    assert!(outcomes.len() >= fewest_outcomes, "{outcomes:?}");
}

#[test]
fn overloads_pick_the_body_that_plain_gxx_picks() {
    let sandbox = sources();
    for (toolchain, level) in Toolchain::NATIVE.into_iter().zip(["-O0", "-O2", "-O3 -g"]) {
        sandbox.command(toolchain.cxx()).words("-c overloads.cc -o peer.o").succeeds();
        sandbox.command("g++").words("peer.o -o peer").succeeds();
        build(&sandbox, toolchain, "g++", "-c overloads.cc -o ours.o")
            .words(level)
            .words(STRICT)
            .succeeds_silently();
        assert_picks_as_peer(&sandbox, &format!("{toolchain:?}"), 10);
        let names = symbols(&sandbox, "ours.o");
        for name in
            [" T _Z6ladderv\n", " T _Z6ladderv.avx_popcnt\n", " T _ZN6models4nameEv.arch_core2_ssse3\n"]
        {
            assert!(names.contains(name), "{name} is not in {names}");
        }
    }
}

#[test]
fn intel_syntax_picks_the_body_that_clang_picks() {
    let sandbox = sources();
    sandbox.command("clang").words("-fdeclspec intel.c -o peer").succeeds();
    for toolchain in Toolchain::NATIVE {
        for (compiler, flags) in [("gcc", "-std=c89 -pedantic"), ("g++", "-O2")] {
            build(&sandbox, toolchain, compiler, "-c intel.c -o ours.o")
                .words(flags)
                .words(STRICT)
                .succeeds_silently();
            assert_picks_as_peer(&sandbox, &format!("{toolchain:?} {compiler}"), 6);
        }
    }
    for (toolchain, level) in Toolchain::NATIVE_CLANG.into_iter().zip(["-O0", "-O2 -g"]) {
        build(&sandbox, toolchain, "gcc", "-fdeclspec -c intel.c -o ours.o").words(level).succeeds_silently();
        assert_picks_as_peer(&sandbox, &format!("{toolchain:?}"), 6);
        assert!(!symbols(&sandbox, "ours.o").contains(" i "));
    }
}

#[test]
fn a_header_makes_calls_from_other_files_dispatch() {
    let sandbox = sources();
    for toolchain in Toolchain::ALL {
        let (targets, cpus) = ladder(toolchain);
        for (library, user, flags) in
            [("gcc", "g++", "-O2 -flto"), ("g++", "gcc", "-O0 -g -Wmissing-declarations")]
        {
            for (compiler, source) in [(library, "-c library.c"), (user, "-c user.c")] {
                build(&sandbox, toolchain, compiler, source)
                    .words(targets)
                    .words(flags)
                    .words(STRICT)
                    .succeeds_silently();
            }
            sandbox.command(toolchain.cc()).words("library.o user.o").words(flags).succeeds_silently();
            let printed = cpus.map(|cpu| run_on(&sandbox, toolchain, cpu, "a.out"));
            assert_eq!(
                printed,
                ["0 0 0 0 1 name\n", "1 1 1 1 1 name\n", "2 2 2 1 1 name\n"],
                "{toolchain:?} {flags}"
            );
        }
    }
}

#[test]
fn versions_work_with_exceptions_templates_and_virtual_functions() {
    let sandbox = sources();
    for (toolchain, flags) in
        Toolchain::ALL.into_iter().zip(["-O2 -g", "-O0", "-O3 -fPIC -g3", "-O2 -static"])
    {
        let (targets, [low, _, high]) = ladder(toolchain);
        build(&sandbox, toolchain, "g++", "language.cc")
            .words(targets)
            .words(flags)
            .words(STRICT)
            .succeeds_silently();
        let printed = [low, high].map(|cpu| run_on(&sandbox, toolchain, cpu, "a.out"));
        assert_eq!(printed, ["0000000000", "1111111111"], "{toolchain:?}");
    }
}

#[test]
fn vendor_and_model_names_are_taken_with_spaces() {
    let sandbox = sources();
    let targets = [
        "default",
        "cmov",
        "intel",
        "arch=amd",
        "amdfam10h",
        "amdfam15h",
        "shanghai",
        "arch=istanbul",
        " avx , intel",
    ];
    let body = |target| {
        format!("__attribute__((target(\"{target}\"))) const char *f() {{ return \"{target}\"; }}\n")
    };
    sandbox.write(
        "names.cc",
        targets.iter().rev().map(body).collect::<String>() + "int main() { __builtin_printf(\"%s\", f()); }",
    );
    build(&sandbox, Toolchain::Gcc12, "g++", "-O2 names.cc").succeeds_silently();
    let cpus = [
        "Dhyana",
        "Penryn",
        "EPYC",
        "Opteron_G3",
        "Opteron_G4",
        "Opteron_G3,model=4",
        "Opteron_G3,model=8",
        "Haswell",
    ];
    assert_eq!(cpus.map(|cpu| run_on(&sandbox, Toolchain::Gcc12, cpu, "a.out")), targets[1..]);
    assert_eq!(
        sandbox.command(sandbox.path("a.out")).env("PRIMROSE_MAX_TARGET", "default").succeeds(),
        "default"
    );
}

#[test]
fn only_unsettled_calls_go_through_a_dispatcher() {
    let sandbox = sources();
    for toolchain in Toolchain::NATIVE {
        build(&sandbox, toolchain, "gcc", "-O3 -S settled.c").succeeds_silently();
        let assembly = text(&sandbox.read("settled.s"));
        let body = |name: &str| {
            let (_, rest) = assembly.split_once(&format!("\n{name}:\n"))?;
            Some(rest.split_once(".cfi_endproc")?.0)
        };
        let has = |name, part| body(name).unwrap().contains(part);
        assert!(has("sure", "500") && has("outer.avx", "201"), "a settled call is inlined");
        assert!(has("unsure", "jmp\tranked\n") && has("add_surely", "jmp\tadd.avx2\n"));
        assert!(has("ranked", "_runs") && has("outer", "_runs"));
        assert!(!has("inner", "_runs") && !has("twins", "_runs"));
        assert_eq!(["unused", "unused.avx", "inner.avx", "twins.popcnt"].map(body), [None; 4]);
    }
}

#[test]
fn every_command_that_takes_a_compiler_takes_these_syntaxes() {
    let sandbox = sources();
    let (targets, [low, _, high]) = ladder(Toolchain::Gcc12);
    sandbox.primrose("cover g++ -O2 language.cc").words(targets).succeeds_silently();
    assert_eq!(
        [low, high].map(|cpu| run_on(&sandbox, Toolchain::Gcc12, cpu, "a.out")),
        ["0000000000", "1111111111"]
    );
    sandbox.primrose("cover gcc intel.c").succeeds_silently();
    assert_eq!(run_on(&sandbox, Toolchain::Gcc12, high, "a.out"), "haswell 70 ends 3\n");
    let ranges = sandbox.primrose("ranges gcc -c user.c intel.c").words(targets).succeeds();
    assert!(ranges.contains("level.avx2 returns [2,2]") && ranges.contains("ladder.haswell"), "{ranges}");
    sandbox.primrose("multiversion gcc -O3 -flto library.c user.c").words(targets).succeeds_silently();
    assert_eq!(run_on(&sandbox, Toolchain::Gcc12, high, "a.out"), "2 2 2 1 1 name\n");
}

#[test]
fn a_precompiled_header_may_start_a_family() {
    let sandbox = sources();
    let (targets, [_, middle, _]) = ladder(Toolchain::Gcc12);
    for compiler in ["gcc", "g++"] {
        build(&sandbox, Toolchain::Gcc12, compiler, "library.h").words(targets).succeeds_silently();
        let headers = build(&sandbox, Toolchain::Gcc12, compiler, "-H library.c user.c")
            .words(targets)
            .outcome()
            .stderr;
        assert!(text(&headers).starts_with("! library.h.gch"));
        assert_eq!(run_on(&sandbox, Toolchain::Gcc12, middle, "a.out"), "1 1 1 1 1 name\n");
    }
}

#[test]
fn inline_versions_share_one_address_and_their_variables_in_any_link_order() {
    let sandbox = sources();
    sandbox.write(
        "sure.cc",
        "#include \"inline.h\"\n__attribute__((target(\"avx2\"))) int sure() { return twins(1) + count(); }",
    );
    sandbox.write("address.cc", "#include \"inline.h\"\nint (*address())(int) { return twins; }");
    sandbox.write(
        "main.cc",
        "#include \"inline.h\"\nint main() { int first = sure(); \
        __builtin_printf(\"%d %d %d %d %d\", first, twins(1), count(), address() == twins, constant()); }",
    );
    build(&sandbox, Toolchain::Gcc12, "g++", "-O2 -fno-inline -fPIC -c sure.cc address.cc main.cc")
        .succeeds_silently();
    sandbox.command("g++").words("-shared sure.o address.o -o library.so").succeeds_silently();
    for inputs in [
        "sure.o address.o main.o",
        "main.o address.o sure.o -fuse-ld=gold",
        "address.o sure.o main.o -fuse-ld=lld",
        "main.o library.so -Wl,-rpath,$ORIGIN",
    ] {
        sandbox.command("g++").words(inputs).succeeds_silently();
        assert_eq!(run_on(&sandbox, Toolchain::Gcc12, "Haswell", "a.out"), "5 3 4 1 20", "{inputs}");
    }
}

#[test]
fn a_dispatch_stub_may_have_its_bodies_in_another_file() {
    let sandbox = sources();
    let version = |cpu, rest| format!("__attribute__((cpu_specific({cpu}))) int f(void){rest}\n");
    let main = "int main(void) { __builtin_printf(\"%d\", f()); }";
    sandbox.write("bodies.c", version("generic", "{ return 1; }") + &version("atom", "{ return 2; }") + main);
    let stub = "__attribute__((cpu_dispatch(generic, atom))) int f(void) {}";
    sandbox.write("stub.c", version("generic", ";") + &version("atom", ";") + stub);
    for toolchain in [Toolchain::Gcc12, Toolchain::Clang19, Toolchain::Clang22] {
        build(&sandbox, toolchain, "gcc", "-O2 bodies.c stub.c").words(STRICT).succeeds_silently();
        assert_eq!(
            ["Nehalem", "Snowridge"].map(|cpu| run_on(&sandbox, Toolchain::Gcc12, cpu, "a.out")),
            ["1", "2"]
        );
        assert!(sandbox.primrose("clones a.out").succeeds().contains("defined in another file"));
    }
}

#[test]
fn overloads_need_no_default_while_every_call_is_settled() {
    let sandbox = sources();
    sandbox.write(
        "direct.cc",
        r#"
        __attribute__((target("sse"))) static int f() { return 1; }
        __attribute__((target("popcnt"))) static int f() { return 2; }
        __attribute__((target("popcnt"))) int g() { return f(); }
        int main() { __builtin_printf("%d", g()); }"#,
    );
    for (toolchain, level) in Toolchain::NATIVE.into_iter().zip(["-O2", "-O0", "-O2"]) {
        build(&sandbox, toolchain, "g++", "direct.cc").arg(level).succeeds_silently();
        assert_eq!(run_on(&sandbox, toolchain, "Haswell", "a.out"), "2");
    }
}
