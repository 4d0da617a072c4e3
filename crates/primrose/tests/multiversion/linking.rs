//! Multiversioned programs behave as plain ones however they are linked, and debuggers follow them.

use std::path::Path;

use primrose_testkit::{Run, Sandbox, Toolchain, sandbox};

use crate::{KERNELS, Report, disassembly, multiversion, plain};

const LINKERS: [&str; 3] = ["bfd", "gold", "lld"];

fn shapes() -> Sandbox {
    let sandbox = sandbox!();
    sandbox.write("shapes.h", include_str!("programs/shapes.h"));
    sandbox.write("shapes.cc", include_str!("programs/shapes.cc"));
    sandbox.write("library.cc", include_str!("programs/library.cc"));
    sandbox
}

/// What the plain build prints.
fn expected(sandbox: &Sandbox) -> String {
    sandbox.command("g++").words("shapes.cc library.cc -pthread -o plain").succeeds();
    let output = sandbox.command(sandbox.path("plain")).succeeds();
    assert!(output.contains("one address: 1 1") && output.contains("three"), "{output}");
    output
}

/// `holder` is the file that should hold the clones.
#[track_caller]
fn assert_behaves(sandbox: &Sandbox, holder: &str, expected: &str, case: &str) {
    let code = disassembly(sandbox, holder);
    let is_avx2_clone =
        |function: &str| function.contains(".arch_x86_64_v3>:") && function.contains("vpmulld");
    assert!(code.split("\n\n").any(is_avx2_clone), "{case}: no AVX2 clone");
    for ceiling in ["x86-64-v3", "default"] {
        // Sanitizers need the address space that they were built for.
        let mut program = sandbox.command("setarch");
        program.words("-R ./program").env("PRIMROSE_MAX_TARGET", ceiling);
        assert_eq!(program.succeeds_silently(), expected, "{case} at {ceiling}");
    }
}

/// Compiles with primrose, and links with the plain compiler under each linker.
fn check_modes(compiler: impl AsRef<Path>, modes: &[(&str, &str)]) {
    let sandbox = shapes();
    let expected = expected(&sandbox);
    for (compile, link) in modes {
        multiversion(&sandbox, "", &compiler, &format!("-O3 {compile} -c shapes.cc library.cc"))
            .succeeds_silently();
        let report = Report::of(&sandbox, "library.o");
        if !compile.contains("-fsanitize") {
            ["Gain::apply", "total(", "checked", "recover", "weigh"]
                .iter()
                .for_each(|name| report.assert_keeps(name));
        }
        for linker in LINKERS {
            let arguments = format!("shapes.o library.o -pthread {link} -fuse-ld={linker} -o program");
            let mut command = plain(&sandbox, &compiler, &arguments);
            // Gold warns of the runtime that Clang has for AddressSanitizer.
            _ = if linker == "gold" && link.contains("undefined") {
                command.succeeds()
            } else {
                command.succeeds_silently()
            };
            assert_behaves(&sandbox, "program", &expected, &format!("{compile} {link} {linker}"));
        }
    }
}

#[test]
fn position_dependent_and_static_programs() {
    for compiler in ["g++".into(), Toolchain::Clang19.cxx()] {
        check_modes(
            compiler,
            &[("-fPIE -g", "-pie"), ("-fno-pie", "-no-pie"), ("-fstack-protector-all", "-static")],
        );
    }
}

#[test]
fn hardened_and_collected_programs() {
    check_modes(
        "g++",
        &[
            ("-fcf-protection -ffunction-sections -fdata-sections", "-Wl,--gc-sections"),
            ("-masm=intel -gdwarf-4 -fno-dwarf2-cfi-asm -fverbose-asm", ""),
        ],
    );
    check_modes(
        Toolchain::Clang22.cxx(),
        &[
            ("-fcf-protection -ffunction-sections -fdata-sections", "-Wl,--gc-sections"),
            ("-masm=intel -gdwarf-4 -gsplit-dwarf", ""),
            ("-fno-integrated-as -gdwarf-4", ""),
        ],
    );
}

#[test]
fn sanitized_programs() {
    check_modes(
        "g++",
        &[("-fsanitize=address", "-fsanitize=address"), ("-fsanitize=thread", "-fsanitize=thread")],
    );
    check_modes(
        Toolchain::Clang19.cxx(),
        &[
            ("-fsanitize=address,undefined", "-fsanitize=address,undefined"),
            ("-fsanitize=thread", "-fsanitize=thread"),
        ],
    );
}

#[test]
fn shared_libraries() {
    let sandbox = shapes();
    let expected = expected(&sandbox);
    for compiler in ["g++".into(), Toolchain::Clang22.cxx()] {
        multiversion(&sandbox, "", compiler, "-O3 -fPIC -c library.cc").succeeds_silently();
        multiversion(&sandbox, "", "g++", "-O3 -c shapes.cc").succeeds_silently();
        for linker in LINKERS {
            sandbox
                .command("g++")
                .words(&format!("-shared library.o -fuse-ld={linker} -o library.so"))
                .succeeds_silently();
            let arguments = format!("shapes.o ./library.so -pthread -fuse-ld={linker} -o program");
            sandbox.command("g++").words(&arguments).succeeds_silently();
            assert_behaves(&sandbox, "library.so", &expected, linker);
        }
    }
}

/// GCC's link-time objects need its linker plugin, which lld does not load: they carry machine code too there.
#[test]
fn link_time_optimisation() {
    let sandbox = shapes();
    let expected = expected(&sandbox);
    multiversion(&sandbox, "", "g++", "-O3 -g -flto -ffat-lto-objects -c shapes.cc library.cc")
        .succeeds_silently();
    for linker in LINKERS {
        let arguments = format!("-O3 -g -flto shapes.o library.o -pthread -fuse-ld={linker} -o program");
        multiversion(&sandbox, "", "g++", &arguments).succeeds_silently();
        assert_behaves(&sandbox, "program", &expected, linker);
        Report::of(&sandbox, "program").assert_keeps("checked");
    }
}

#[test]
fn newer_compilers() {
    let sandbox = shapes();
    let expected = expected(&sandbox);
    for (toolchain, flags) in [
        (Toolchain::Gcc15, "-g"),
        (Toolchain::Gcc16, "-g"),
        (Toolchain::Gcc16, "-flto"),
        (Toolchain::Clang19, "-g -flto=thin -fuse-ld=lld"),
        (Toolchain::Clang22, "-flto -fuse-ld=lld"),
    ] {
        let arguments = format!("-O3 {flags} shapes.cc library.cc -pthread -static-libstdc++ -o program");
        multiversion(&sandbox, "", toolchain.cxx(), &arguments).succeeds_silently();
        assert_behaves(&sandbox, "program", &expected, &format!("{toolchain:?} {flags}"));
    }
}

/// The linker keeps one copy of an inline function, which may be one that has no clones.
#[test]
fn plain_and_multiversioned_objects_mix() {
    let sandbox = shapes();
    let expected = expected(&sandbox);
    sandbox.command("g++").words("-O1 -c shapes.cc").succeeds();
    multiversion(&sandbox, "", "g++", "-O3 -g -c library.cc").succeeds_silently();
    for objects in ["shapes.o library.o", "library.o shapes.o"] {
        for linker in LINKERS.into_iter().chain(["mold"]) {
            sandbox
                .command("g++")
                .words(&format!("{objects} -pthread -fuse-ld={linker} -o program"))
                .succeeds_silently();
            assert_behaves(&sandbox, "program", &expected, &format!("{objects} {linker}"));
        }
    }
}

#[test]
fn musl_programs() {
    let sandbox = sandbox!();
    sandbox.write("kernels.c", KERNELS);
    for link in ["", "-static"] {
        multiversion(&sandbox, "", "musl-gcc", &format!("-O3 {link} kernels.c -o program"))
            .succeeds_silently();
        assert_behaves(&sandbox, "program", "", link);
    }
}

#[test]
fn programs_with_no_c_library() {
    let sandbox = sandbox!();
    let start = r#"__attribute__((force_align_arg_pointer)) void _start(void) {
        __asm__ volatile("syscall" : : "a"(60), "D"(main())); }"#;
    sandbox.write("bare.c", [KERNELS, start].concat());
    for link in ["-static", "-static-pie"] {
        multiversion(&sandbox, "", "gcc", &format!("-O3 -nostdlib {link} bare.c -o program"))
            .succeeds_silently();
        assert_behaves(&sandbox, "program", "", link);
    }
}

#[test]
fn every_cpu_runs_the_program() {
    let sandbox = sandbox!();
    sandbox.write("kernels.c", KERNELS);
    for toolchain in [Toolchain::Gcc12, Toolchain::Clang19, Toolchain::Clang22] {
        multiversion(&sandbox, "--targets x86-64-v2,x86-64-v3,x86-64-v4", toolchain.cc(), "-O3 kernels.c")
            .succeeds_silently();
        for cpu in ["qemu64", "Nehalem", "Haswell", "Haswell,-xsave"] {
            Toolchain::Gcc12.emulated(cpu, sandbox.path("a.out")).succeeds();
        }
    }
}

#[test]
fn gdb_sees_through_a_clone() {
    let sandbox = sandbox!();
    sandbox.write("crash.c", KERNELS.replace("scale(to, from, 3, 103)", "scale(to, (int *)8, 3, 103)"));
    for toolchain in [Toolchain::Gcc12, Toolchain::Gcc16, Toolchain::Clang19, Toolchain::Clang22] {
        multiversion(&sandbox, "", toolchain.cc(), "-O3 -g crash.c -o crash").succeeds_silently();
        let mut gdb = sandbox.command("gdb");
        gdb.words("-nx -batch").args([
            "-ex",
            "break stir",
            "-ex",
            "run",
            "-ex",
            "bt",
            "-ex",
            "info symbol $pc",
            "crash",
        ]);
        let session = gdb.succeeds();
        let frame = |number: &str| session.lines().find(|line| line.starts_with(number)).unwrap_or_default();
        assert!(frame("#0").contains("scale (") && frame("#0").ends_with("crash.c:3"), "{session}");
        assert!(frame("#1").ends_with("main () at crash.c:17"), "{session}");
        assert!(session.contains("scale.arch_x86_64_v3 + "), "{session}");
        assert!(!session.contains("locations)"), "the pruned clone of stir has a breakpoint: {session}");
    }
}

#[test]
fn objects_of_both_compilers_mix() {
    let sandbox = shapes();
    let expected = expected(&sandbox);
    multiversion(&sandbox, "", "g++", "-O3 -c shapes.cc").succeeds_silently();
    multiversion(&sandbox, "", Toolchain::Clang22.cxx(), "-O3 -g -c library.cc").succeeds_silently();
    for (objects, linker) in
        [("shapes.o library.o", "bfd"), ("library.o shapes.o", "lld"), ("library.o shapes.o", "mold")]
    {
        sandbox
            .command("g++")
            .words(&format!("{objects} -pthread -fuse-ld={linker} -o program"))
            .succeeds_silently();
        assert_behaves(&sandbox, "program", &expected, &format!("{objects} {linker}"));
    }
}
