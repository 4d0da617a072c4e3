//! The launcher takes what real builds pass, and shows the user only what the compiler would.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;

use primrose_testkit::{Run, Sandbox, Toolchain, sandbox, text};

use crate::{KERNELS, Report, multiversion};

fn kernels() -> Sandbox {
    let sandbox = sandbox!();
    sandbox.write("kernels.c", KERNELS);
    sandbox
}

fn files(sandbox: &Sandbox) -> Vec<String> {
    let entries = fs::read_dir(sandbox.path("")).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn script(sandbox: &Sandbox, name: &str, body: &str) {
    sandbox.write(name, format!("#!/bin/sh\n{body}\n"));
    fs::set_permissions(sandbox.path(name), fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn every_way_to_name_a_source_is_multiversioned() {
    let sandbox = kernels();
    sandbox.write("kernels.txt", KERNELS).write("my café/the kernels.c", KERNELS.replace('\n', "\r\n"));
    sandbox.write("options", "-O3 -c \"my café/the kernels.c\"\n-o out.o\n");
    for arguments in [
        "-O3 -c kernels.c -o out.o",
        "-O3 -pipe -c kernels.c -o out.o",
        "-O3 -x c -c kernels.txt -o out.o",
        "-O3 -x c -c - -o out.o",
        "-O3 -save-temps -g3 -c kernels.c -o out.o",
        "-O3 -Wa,--noexecstack -Wa,-adhln=listing -gz -g -c kernels.c -o out.o",
        "@options",
    ] {
        let mut compile = multiversion(&sandbox, "", "gcc", arguments);
        compile.stdin(File::open(sandbox.path("kernels.c")).unwrap()).succeeds_silently();
        Report::of(&sandbox, "out.o").assert_keeps("scale");
        sandbox.command("gcc").arg("out.o").succeeds_silently();
        sandbox.command(sandbox.path("a.out")).succeeds();
        fs::remove_file(sandbox.path("out.o")).unwrap();
    }
}

#[test]
fn assembly_output_is_final() {
    let sandbox = kernels();
    let assembly = multiversion(&sandbox, "", "gcc", "-O3 -g -S kernels.c -o -").succeeds_silently();
    assert!(assembly.contains("scale.arch_x86_64_v3:") && !assembly.contains("stir.arch_x86_64_v3:"));
    sandbox.write("kernels.s", assembly).command("gcc").arg("kernels.s").succeeds_silently();
    sandbox.command(sandbox.path("a.out")).succeeds();
}

#[test]
fn one_call_compiles_assembles_and_links() {
    let sandbox = kernels();
    sandbox.write("other.c", "int other(void) { return 1; }");
    let note = ".section .note.GNU-stack,\"\",@progbits\n";
    sandbox.write("raw.s", format!(".globl raw\nraw: ret\n{note}"));
    sandbox.write("cooked.S", format!("#define NAME cooked\n.globl NAME\nNAME: ret\n{note}"));
    let arguments = "-O3 kernels.c other.c raw.s cooked.S -Xlinker -E -o program";
    multiversion(&sandbox, "", "gcc", arguments).succeeds_silently();
    Report::of(&sandbox, "program").assert_keeps("scale");
    sandbox.command(sandbox.path("program")).succeeds();
}

#[test]
fn side_files_are_the_plain_compilers() {
    let (plain, ours) = (kernels(), kernels());
    let arguments = "-O3 -g -gsplit-dwarf -MD -c kernels.c";
    plain.command("gcc").words(arguments).succeeds();
    multiversion(&ours, "", "gcc", arguments).env("TMPDIR", ours.path("")).succeeds_silently();
    assert_eq!(files(&ours), files(&plain));
    assert_eq!(ours.read("kernels.d"), plain.read("kernels.d"));
    Report::of(&ours, "kernels.o").assert_keeps("scale");
}

#[test]
fn precompiled_headers_work() {
    let sandbox = kernels();
    sandbox.write("common.h", "static inline int twice(int x) { return 2 * x; }\n");
    multiversion(&sandbox, "", "g++", "-O3 -x c++-header common.h").succeeds_silently();
    let arguments = "-O3 -Drestrict= -Winvalid-pch -include common.h -x c++ kernels.c";
    multiversion(&sandbox, "", "g++", arguments).succeeds_silently();
    Report::of(&sandbox, "a.out").assert_keeps("scale");
}

#[test]
fn output_and_status_are_the_plain_compilers() {
    let sandbox = kernels();
    sandbox.write("wrong.c", "int f(void) { return missing; }");
    sandbox.write("bad_asm.c", [KERNELS, "void f(void) { __asm__(\"frobnicate\"); }"].concat());
    // These warnings come from passes that run again for a clone.
    sandbox.write(
        "late.c",
        "void use(int *);\nint f(int *a, int n) {\n int x, big[999];\n if (n > 5) x = n;\n use(big);\n \
         for (int i = 0; i < n; i++) a[i] *= 77;\n use(a);\n return a[0] ? x : 0; }",
    );
    let late = "-O3 -Wall -Wframe-larger-than=100 -c late.c";
    for arguments in
        ["-c wrong.c", "-O3 -c bad_asm.c", late, "-E kernels.c", "-M kernels.c", "--version", "-c none.c", ""]
    {
        let plain = sandbox.command("/usr/bin/gcc").words(arguments).outcome();
        let ours = multiversion(&sandbox, "", "/usr/bin/gcc", arguments).outcome();
        assert_eq!(
            (ours.status, text(&ours.stdout), text(&ours.stderr)),
            (plain.status, text(&plain.stdout), text(&plain.stderr))
        );
        assert!(arguments != late || text(&plain.stderr).contains("-Wframe-larger-than"));
    }
    Report::of(&sandbox, "late.o").assert_keeps("f");
    assert!(!sandbox.path("wrong.o").exists() && !sandbox.path("bad_asm.o").exists());
}

#[test]
fn builds_are_reproducible() {
    let objects = [kernels(), kernels()].map(|sandbox| {
        let arguments =
            format!("-O3 -g -ffile-prefix-map={}=. -c", sandbox.path(".").canonicalize().unwrap().display());
        let mut compile = multiversion(&sandbox, "", "gcc", &arguments);
        compile.arg(sandbox.path("kernels.c")).succeeds_silently();
        sandbox.read("kernels.o")
    });
    assert!(objects[0] == objects[1]);
    assert!(!text(&objects[0]).contains("fplugin"));
    let programs = [kernels(), kernels()].map(|sandbox| {
        multiversion(&sandbox, "", "gcc", "-O3 -flto kernels.c").succeeds_silently();
        sandbox.read("a.out")
    });
    assert!(programs[0] == programs[1]);
}

#[test]
fn bad_targets_and_compilers_are_named() {
    let sandbox = kernels();
    let refusal = |options, compiler: &str| multiversion(&sandbox, options, compiler, "-c kernels.c").fails();
    assert!(refusal("--targets x86-64-v33", "gcc").contains("x86-64-v3"));
    assert!(refusal("--targets avx2,axv512f", "gcc").contains("avx512f"));
    assert!(refusal("", "gcc-99").contains("apt-get install gcc-99"));
    assert!(refusal("", "clang").contains("is Clang"));
    script(&sandbox, "old", "exec gcc -U__GNUC__ -D__GNUC__=9 -w \"$@\"");
    assert!(refusal("", "./old").contains("is GCC 9"));
    script(&sandbox, "bare", "[ \"$1\" = -print-file-name=plugin ] && exec echo plugin; exec gcc \"$@\"");
    assert!(refusal("", "./bare").contains("apt-get install gcc-12-plugin-dev"));
    assert!(refusal("", "mips-linux-gnu-g++-99").contains("apt-get install g++-99-mips-linux-gnu`"));
    assert!(refusal("", "vax-none-elf-g++").contains("apt-get install gcc-vax-none-elf`"));
    let cross =
        "[ \"$1\" = -print-file-name=plugin ] && exec echo plugin; exec arm-linux-gnueabihf-gcc-12 \"$@\"";
    script(&sandbox, "cross", cross);
    assert!(refusal("", "./cross").contains("apt-get install gcc-12-plugin-dev-arm-linux-gnueabihf`"));
    let doctor = sandbox.primrose("doctor ./bare").outcome();
    assert!(
        doctor.status.code() == Some(1) && text(&doctor.stdout).contains("apt-get install gcc-12-plugin-dev")
    );
    assert!(!sandbox.path("kernels.o").exists());
}

#[test]
fn doctor_passes_every_compiler() {
    for toolchain in Toolchain::ALL {
        assert!(
            sandbox!().primrose("doctor").arg(toolchain.cc()).succeeds_silently().contains("All is well")
        );
    }
}
