//! Stubs and detectors, assembled, linked and run on emulated CPUs.

use std::process::Command;

use primrose_testkit::{Run, Sandbox, Toolchain, text};
use primrose_versions::dispatch::{Caller, Choice, Dispatcher, Frame, Key, Syntax, settled};
use primrose_versions::target::Architecture::{AArch64, X86_64};
use primrose_versions::target::{Architecture, Dialect, Feature, FeatureSet, Target};

fn targets(architecture: Architecture, list: &str) -> Vec<Target> {
    list.split(' ').map(|text| Target::parse_in(Dialect::Overload, architecture, text).unwrap()).collect()
}

/// A unit in which `which` returns the number of the target that ran, from 1, and `echo` goes on to `sum`.
fn unit(architecture: Architecture, list: &str, header: &str) -> Vec<u8> {
    let targets = targets(architecture, list);
    let syntax = if header.is_empty() { Syntax::Att } else { Syntax::Intel };
    let mut dispatcher = Dispatcher::new(architecture, FeatureSet::baseline(architecture), syntax);
    let names: Vec<_> = (1..=targets.len()).map(|number| format!("version{number}")).collect();
    let give = |number| match architecture {
        X86_64 if header.is_empty() => format!("\tmovl ${number}, %eax\n\tret\n"),
        X86_64 => format!("\tmov eax, {number}\n\tret\n"),
        AArch64 => format!("\tmov w0, {number}\n\tret\n"),
    };
    let mut function = |name: &str, choices: &[Choice], body: &str| {
        let stub =
            String::from_utf8(dispatcher.stub(choices, Frame { in_cfi: true, signing_key: Some(Key::A) }))
                .unwrap();
        format!("\t.weak {name}\n\t.hidden {name}\n{name}:\n\t.cfi_startproc\n{stub}{body}\t.cfi_endproc\n")
    };
    let choices: Vec<_> =
        targets.iter().zip(&names).map(|(target, name)| Choice { target, symbol: name.as_bytes() }).collect();
    let mut text = header.to_owned() + &function("which", &choices, &give(0));
    let echoes: Vec<_> = targets.iter().map(|target| Choice { target, symbol: b"sum" }).collect();
    text += &function("echo", &echoes, if architecture == X86_64 { "\tjmp sum\n" } else { "\tb sum\n" });
    for (index, name) in names.iter().enumerate() {
        text += &format!("{name}:\n{}", give(index + 1));
    }
    (text + "\t.section .note.GNU-stack,\"\",%progbits\n" + &dispatcher.finish()).into_bytes()
}

fn sandbox(unit: Vec<u8>) -> Sandbox {
    let sandbox = Sandbox::new("");
    sandbox.write("main.c", include_str!("dispatch.c")).write("unit.s", unit);
    sandbox
}

fn capped(mut command: Command, ceiling: &str) -> String {
    command.env("PRIMROSE_MAX_TARGET", ceiling).succeeds()
}

#[test]
fn x86_goes_by_features_and_system_support() {
    for header in ["", "\t.intel_syntax noprefix\n"] {
        let sandbox = sandbox(unit(X86_64, "sse3 x86-64-v2 avx x86-64-v3 x86-64-v4 avx10.1", header));
        sandbox.command("gcc").words("main.c unit.s").succeeds_silently();
        let on = |cpu| Toolchain::Gcc12.emulated(cpu, sandbox.path("a.out"));
        for (cpu, best) in [
            ("qemu64,-pni", "0"),
            ("qemu64", "1"),
            ("Nehalem", "2"),
            ("SandyBridge", "3"),
            ("Haswell", "4"),
            ("Haswell,-xsave", "2"),
            ("Haswell,-movbe", "3"),
            ("Haswell,level=6", "3"),
        ] {
            assert_eq!(capped(on(cpu), ""), best, "{cpu}");
        }
        for (ceiling, best) in [
            ("default", "0"),
            ("x86-64", "0"),
            ("nonsense", "0"),
            ("sse4.2", "1"),
            ("avx2", "3"),
            ("sse4.2, cx16+sahf", "2"),
            ("arch=x86-64-v3", "4"),
            ("znver1", "4"),
            ("x86-64-v4", "4"),
        ] {
            assert_eq!(capped(on("Haswell"), ceiling), best, "{ceiling}");
        }
    }
}

#[test]
fn declared_models_go_by_vendor_family_and_model() {
    let list = "intel amd arch=core2 arch=corei7 arch=haswell amdfam10h istanbul amdfam15h arch=znver2";
    let sandbox = sandbox(unit(X86_64, list, ""));
    sandbox.command("gcc").words("main.c unit.s").succeeds_silently();
    for (cpu, best) in [
        ("Snowridge", "1"),
        ("EPYC", "2"),
        ("Penryn", "3"),
        ("IvyBridge", "4"),
        ("Haswell", "5"),
        ("Opteron_G3", "6"),
        ("Opteron_G3,model=8", "7"),
        ("Opteron_G5", "8"),
        ("EPYC-Rome", "9"),
        ("Dhyana", "0"),
    ] {
        assert_eq!(capped(Toolchain::Gcc12.emulated(cpu, sandbox.path("a.out")), ""), best, "{cpu}");
    }
}

#[test]
fn aarch64_goes_by_hardware_capabilities() {
    let sandbox = sandbox(unit(AArch64, "crc fp16 sve sve2", ""));
    for flags in ["", "-static"] {
        sandbox.command(Toolchain::Aarch64.cc()).words("main.c unit.s").words(flags).succeeds_silently();
        for (cpu, ceiling, best) in [
            ("cortex-a53", "", "1"),
            ("neoverse-n1", "", "2"),
            ("a64fx", "", "3"),
            ("max", "", "4"),
            ("max", "sve", "3"),
            ("max", "crc+fp16", "2"),
            ("max", "default", "0"),
            ("cortex-a53", "sve2,crc", "1"),
        ] {
            assert_eq!(
                capped(Toolchain::Aarch64.emulated(cpu, sandbox.path("a.out")), ceiling),
                best,
                "{cpu} {ceiling}"
            );
        }
    }
}

#[test]
fn a_resolver_gets_the_same_answer_and_keeps_its_arguments() {
    for (toolchain, architecture, list, ceiling) in
        [(Toolchain::Gcc12, X86_64, "sse2 sse3", "sse2"), (Toolchain::Aarch64, AArch64, "crc sve", "crc")]
    {
        let sandbox = sandbox(unit(architecture, list, ""));
        for flags in ["-pie -fPIE", "-no-pie", "-static"] {
            sandbox.command(toolchain.cc()).words("-DEARLY=1 main.c unit.s").words(flags).succeeds_silently();
            let mut program = toolchain.program(sandbox.path("a.out"));
            program.env("PRIMROSE_MAX", "x".repeat(1000)).env("A", "PRIMROSE_MAX_TARGET=default");
            assert_eq!(capped(program, ceiling), "1", "{architecture} {flags}");
        }
    }
}

#[test]
fn objects_with_other_targets_link_under_every_linker_and_library() {
    let sandbox = sandbox(unit(X86_64, "sse2 sse3", ""));
    sandbox.write("other.s", unit(X86_64, "sse3 popcnt", ""));
    for line in [
        "gcc -fuse-ld=bfd",
        "gcc -fuse-ld=gold",
        "gcc -fuse-ld=lld",
        "gcc -fuse-ld=mold",
        "gcc -static-pie",
        "gcc -fsanitize=address",
        "gcc -Wl,--gc-sections",
        "musl-gcc",
        "musl-gcc -static",
    ] {
        sandbox.command("env").words(line).words("main.c unit.s other.s").succeeds_silently();
        let run = |ceiling| capped(sandbox.command(sandbox.path("a.out")), ceiling);
        assert_eq!([run(""), run("sse2")], ["2", "1"], "{line}");
    }
}

#[test]
fn a_program_with_no_library_dispatches() {
    let start = r#"int which(void); void sum(void) {}
        void _start(void) {
        #ifdef __x86_64__
          __asm__ volatile("syscall" :: "a"(60), "D"(which()));
        #else
          __asm__ volatile("mov w0, %w0; mov x8, 93; svc 0" :: "r"(which()));
        #endif
        }"#;
    for (toolchain, architecture, list, ceiling) in
        [(Toolchain::Gcc12, X86_64, "sse2 sse3", "sse2"), (Toolchain::Aarch64, AArch64, "crc sve2", "crc")]
    {
        let sandbox = sandbox(unit(architecture, list, ""));
        sandbox.write("start.c", start);
        sandbox.command(toolchain.cc()).words("-nostdlib -static start.c unit.s").succeeds_silently();
        let run = |ceiling| {
            toolchain
                .program(sandbox.path("a.out"))
                .env("PRIMROSE_MAX_TARGET", ceiling)
                .outcome()
                .status
                .code()
        };
        assert_eq!([run(""), run(ceiling)], [Some(2), Some(1)]);
    }
}

/// What the program says on standard error, with these settings of the ceiling and of `PRIMROSE_SHOW_TARGET`.
fn said(mut command: Command, ceiling: &str, show: &str) -> Vec<String> {
    command.env("PRIMROSE_SHOW_TARGET", show).env("PRIMROSE_MAX_TARGET", ceiling);
    let output = command.env("A", "PRIMROSE_SHOW_TARGET=1").env("PRIMROSE_SHOW_TARGETS", "1").outcome();
    assert_eq!(output.status.code(), Some(0));
    let mut lines: Vec<_> = text(&output.stderr)
        .lines()
        .filter_map(|line| Some(line.strip_prefix("primrose: ")?.to_owned()))
        .collect();
    lines.sort();
    lines
}

#[test]
fn a_program_shows_its_choice_and_an_unknown_name_once() {
    // It dispatches before its constructors, and then runs them.
    let start = r#"int which(void); void sum(void) {}
        extern void (*__init_array_start[])(void), (*__init_array_end[])(void);
        void _start(void) {
          which();
          for (void (**each)(void) = __init_array_start; each < __init_array_end; each++) (*each)();
        #ifdef __x86_64__
          __asm__ volatile("syscall" :: "a"(60), "D"(0));
        #else
          __asm__ volatile("mov w0, 0; mov x8, 93; svc 0");
        #endif
        }"#;
    for (toolchain, architecture, cpu, low, high, other) in [
        (Toolchain::Gcc12, X86_64, "Nehalem", "x86-64-v2", "avx2", "arch=znver1"),
        (Toolchain::Aarch64, AArch64, "cortex-a53", "crc", "sve", "sve2+bf16;priority=3"),
    ] {
        let sandbox = sandbox(unit(architecture, &format!("{low} {high}"), ""));
        sandbox.write("start.c", start);
        let lower = "running default or lower versions, since";
        let (runs, lacks) =
            (format!("running the versions for {low}"), format!("{lower} this CPU lacks {high}"));
        let excluded = format!("{lower} PRIMROSE_MAX_TARGET excludes {low}");
        let unknown = |name: &str| format!("PRIMROSE_MAX_TARGET has an unknown name: {name}");
        for sources in ["main.c", "-nostdlib -static start.c"] {
            sandbox.command(toolchain.cc()).words(sources).arg("unit.s").succeeds_silently();
            let said =
                |ceiling: &str, show| said(toolchain.emulated(cpu, sandbox.path("a.out")), ceiling, show);
            for (ceiling, show) in
                [("", ""), ("", "0"), ("default", ""), (other, ""), (&format!("{low}, {high}"), "")]
            {
                assert!(said(ceiling, show).is_empty(), "{sources}: {ceiling} {show}");
            }
            assert_eq!(said("", "1"), [&*lacks, &runs]);
            assert_eq!(said("default", "1"), [&*excluded, &lacks]);
            assert_eq!(said("avx3", ""), [unknown("avx3")]);
            assert_eq!(said(&format!("{high},wrong,{low},worse"), "1"), [&unknown("wrong"), &*lacks, &runs]);
            assert_eq!(said(&"x".repeat(1000), ""), [unknown(&"x".repeat(63))]);
        }
    }
}

#[test]
fn a_program_makes_no_system_call_unless_asked_and_obeys_no_one_once_privileged() {
    for (toolchain, architecture, list, cpu) in [
        (Toolchain::Gcc12, X86_64, "sse3 avx2", "Nehalem"),
        (Toolchain::Aarch64, AArch64, "crc sve", "cortex-a53"),
    ] {
        let sandbox = sandbox(unit(architecture, list, ""));
        let calls = |show| {
            let mut program = toolchain.emulated(cpu, sandbox.path("a.out"));
            let trace =
                text(&program.env("QEMU_STRACE", "1").env("PRIMROSE_SHOW_TARGET", show).outcome().stderr);
            ["getuid(", "prctl(PR_GET_DUMPABLE", "writev(", "/proc/self/environ"]
                .iter()
                .any(|call| trace.contains(call))
        };
        sandbox.command(toolchain.cc()).words("-static main.c unit.s").succeeds_silently();
        assert_eq!([calls(""), calls("1")], [false, true]);
        // As the kernel does for a setuid program, but only just before the detectors run.
        let undumpable = r#"#include <sys/prctl.h>
            static void early(void) { prctl(PR_SET_DUMPABLE, 0); }
            __attribute__((used, section(".preinit_array"))) static void (*const entry)(void) = early;"#;
        sandbox.write("private.c", undumpable);
        sandbox.command(toolchain.cc()).words("-static main.c private.c unit.s").succeeds_silently();
        let program = || toolchain.emulated(cpu, sandbox.path("a.out"));
        assert!(said(program(), "wrong", "1").is_empty());
        assert_eq!(capped(program(), "default"), "1");
    }
}

/// libgcc is the oracle, on this machine's own CPU and on emulated ones.
#[test]
fn every_x86_feature_is_detected_as_libgcc_detects_it() {
    let builtin_name = |feature: Feature| match feature.name() {
        "sahf" => Some("lahf_lm"),
        "cx16" => Some("cmpxchg16b"),
        "crc32" => Some("sse4.2"),
        "fxsr" => Some("fxsave"),
        "3dnowa" => Some("3dnowp"),
        "avx512er" | "avx512pf" | "avx5124vnniw" | "avx5124fmaps" | "prefetchwt1" => None,
        name => Some(name),
    };
    let mut dispatcher = Dispatcher::new(X86_64, FeatureSet::baseline(X86_64), Syntax::Att);
    let (mut assembly, mut checks) = (b"yes:\n\tmovl $1, %eax\n\tret\n".to_vec(), String::new());
    for (index, feature) in Feature::all(X86_64).enumerate() {
        let Some(names) = feature.closure().iter().map(builtin_name).collect::<Option<Vec<_>>>() else {
            continue;
        };
        let target = &Target::parse(X86_64, feature.name()).unwrap();
        assembly.extend(format!("\t.globl has{index}\nhas{index}:\n").bytes());
        assembly.extend(dispatcher.stub(&[Choice { target, symbol: b"yes" }], Frame::default()));
        assembly.extend(b"\txorl %eax, %eax\n\tret\n");
        let all: String =
            names.iter().map(|name| format!(" && __builtin_cpu_supports(\"{name}\")")).collect();
        checks +=
            &format!("int has{index}(void); if (has{index}() != (1{all})) __builtin_puts(\"{target}\");\n");
    }
    let sandbox = sandbox([assembly, dispatcher.finish().into_bytes()].concat());
    sandbox.write("main.c", format!("int main(void) {{ {checks} }}"));
    sandbox.command(Toolchain::Gcc16.cc()).words("main.c unit.s -z noexecstack").succeeds();
    assert_eq!(sandbox.command(sandbox.path("a.out")).succeeds(), "");
    for cpu in ["Nehalem", "Skylake-Server", "phenom,+ssse3,+sse4.1,+sse4.2", "max"] {
        assert_eq!(capped(Toolchain::Gcc16.emulated(cpu, sandbox.path("a.out")), ""), "", "{cpu}");
    }
}

#[test]
fn a_call_is_settled_only_when_no_better_version_could_run() {
    let pick = |own: &str, rivals: &str, callee: &str| {
        let (own, rivals, callee) = (targets(X86_64, own), targets(X86_64, rivals), targets(X86_64, callee));
        let caller = Caller::version(FeatureSet::baseline(X86_64), &own[0], &rivals);
        settled(&caller, &callee).map(|index| callee[index].spelling().to_owned())
    };
    assert_eq!(pick("avx2", "default", "default sse4.2 avx").unwrap(), "avx");
    assert_eq!(pick("avx", "default", "default avx avx2"), None);
    assert_eq!(pick("avx", "avx2", "default avx avx2 avx512f").unwrap(), "avx");
    assert_eq!(pick("avx", "avx512f", "default avx avx2"), None);
    assert_eq!(pick("default", "avx", "default avx2").unwrap(), "default");
    assert_eq!(pick("default", "avx2", "default avx"), None);
    assert_eq!(pick("avx2", "default", "default avx2 aes;priority=1"), None);
    assert_eq!(pick("avx2", "default", "default avx2 arch=haswell"), None);
    assert_eq!(pick("arch=haswell", "default", "default arch=corei7 arch=znver1").unwrap(), "arch=corei7");
    assert_eq!(pick("arch=haswell", "default", "default avx"), None);
}
