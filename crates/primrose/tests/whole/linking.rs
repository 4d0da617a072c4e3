//! A process runs one build throughout, however it is compiled and linked.

use primrose_testkit::{Run, Toolchain};

use crate::{Expected, HOSTS, output, programs, whole};

const LINKERS: [&str; 4] = ["bfd", "gold", "lld", "mold"];

/// Those that the plain compiler works with. gold warns of Clang's sanitizers, and lld 14 loses the handlers of
/// Clang 22's large model.
fn linkers(cxx: &str, flags: &str) -> impl Iterator<Item = &'static str> {
    let skips_gold = cxx != "g++" && flags.contains("-fsanitize");
    let skips_lld = cxx == "clang++-22" && flags.contains("-mcmodel=large");
    LINKERS
        .into_iter()
        .filter(move |&linker| !(linker == "gold" && skips_gold || linker == "lld" && skips_lld))
}

/// Compiles whole, and links with the plain compiler under each linker and in both orders.
fn check_modes(level: &str, modes: &[(&str, &str)]) {
    for (_, cxx) in HOSTS {
        let sandbox = programs();
        let expected = Expected::of(&sandbox, cxx, &format!("{level} library.cc program.cc -pthread"));
        for (compile, link) in modes {
            let compile =
                if cxx == "g++" { compile.to_string() } else { compile.replace("-fno-dwarf2-cfi-asm", "") };
            whole(&sandbox, "", cxx, &format!("{level} {compile} -c library.cc program.cc"))
                .succeeds_silently();
            for (linker, objects) in
                linkers(cxx, &compile).zip(["library.o program.o", "program.o library.o"].iter().cycle())
            {
                let arguments = format!("{objects} -pthread {link} -fuse-ld={linker} -o program");
                sandbox.command(cxx).words(&arguments).succeeds_silently();
                expected.check(&sandbox, &format!("{compile} {arguments}"));
            }
            if !link.contains("-fsanitize") {
                expected.check_on_old_cpu(&sandbox);
            }
        }
    }
}

#[test]
fn position_dependent_and_static_programs() {
    check_modes("-O2", &[("-fPIE -g", "-pie"), ("-fno-pie -fstack-protector-all", "-static")]);
}

#[test]
fn hardened_and_collected_programs() {
    let hardened =
        "-fcf-protection -fno-plt -masm=intel -gdwarf-4 -fno-dwarf2-cfi-asm -fverbose-asm -flto -pipe";
    check_modes("-O3", &[(hardened, "-Wl,--gc-sections")]);
}

#[test]
fn unoptimised_programs() {
    check_modes("-O0", &[("-g3 -mcmodel=large", "")]);
}

#[test]
fn sanitized_programs() {
    let sanitizers = ["-fsanitize=address,undefined", "-fsanitize=thread"];
    check_modes("-O2", &sanitizers.map(|flag| (flag, flag)));
}

#[test]
fn libraries_export_what_the_plain_build_does() {
    for (_, cxx) in HOSTS {
        let sandbox = programs();
        let expected = Expected::of(&sandbox, cxx, "-O2 library.cc program.cc -pthread");
        // A constant that differs gets its value at load time, so it is among the data.
        let exports = |file| {
            sandbox
                .shell(&format!("nm -D --defined-only {file} | cut -d' ' -f2- | sed 's/^R /D /'"))
                .succeeds()
        };
        sandbox.command(cxx).words("-O2 -fPIC -shared library.cc -o plain.so").succeeds();
        for sanitizer in ["", "-fsanitize=address"] {
            whole(&sandbox, "", cxx, &format!("-O2 {sanitizer} -fPIC -c library.cc")).succeeds_silently();
            whole(&sandbox, "", cxx, &format!("-O2 {sanitizer} -c program.cc")).succeeds_silently();
            for linker in linkers(cxx, sanitizer) {
                let link = format!("{cxx} {sanitizer} -pthread -fuse-ld={linker}");
                sandbox
                    .shell(&format!(
                        "{link} -shared library.o -o library.so; {link} program.o ./library.so -o program"
                    ))
                    .succeeds_silently();
                expected.check(&sandbox, &link);
                if (linker, sanitizer) == ("bfd", "") {
                    assert_eq!(exports("library.so"), exports("plain.so"));
                }
            }
            sandbox
                .shell(&format!(
                    "ar rcs library.a library.o; {cxx} {sanitizer} -pthread program.o library.a -o program"
                ))
                .succeeds_silently();
            expected.check(&sandbox, "an archive");
        }
    }
}

#[test]
fn newer_compilers() {
    let sandbox = programs();
    for (compiler, sources) in [
        (Toolchain::Gcc16.cxx(), "-O2 -g library.cc program.cc -pthread -static-libstdc++"),
        (Toolchain::Gcc15.cc(), "-O3 -g -gz unusual.c"),
    ] {
        let expected = Expected::of(
            &sandbox,
            &compiler,
            &sources.replace("unusual.c", "-Dtarget_clones(...)= unusual.c"),
        );
        whole(&sandbox, "", &compiler, &format!("{sources} -o program")).succeeds_silently();
        expected.check(&sandbox, sources);
    }
}

#[test]
fn all_that_an_object_can_hold() {
    for (cc, _) in HOSTS {
        let sandbox = programs();
        let expected = Expected::of(&sandbox, cc, "-Dtarget_clones(...)= unusual.c");
        for flags in [
            "-O0 -fcommon -g",
            "-O2 -fPIC -g -gsplit-dwarf",
            "-O3 -fno-pie -no-pie -fpatchable-function-entry=2",
            "-Os -static",
        ] {
            whole(&sandbox, "", cc, &format!("{flags} unusual.c -o program")).succeeds_silently();
            expected.check(&sandbox, flags);
            expected.check_on_old_cpu(&sandbox);
        }
    }
}

#[test]
fn several_targets() {
    for (cc, cxx) in HOSTS {
        let sandbox = programs();
        for (compiler, sources) in
            [(cxx, "-O2 library.cc program.cc -pthread"), (cc, "-O2 -Dtarget_clones(...)= unusual.c")]
        {
            let expected = Expected::of(&sandbox, compiler, sources);
            let targets = "--targets x86-64-v3,x86-64-v4,x86-64-v2";
            whole(&sandbox, targets, compiler, &format!("{sources} -o program")).succeeds_silently();
            expected.check(&sandbox, sources);
            assert_eq!(output(&sandbox, "x86-64-v2"), expected.0[0]);
            expected.check_on_old_cpu(&sandbox);
        }
    }
}

#[test]
fn aarch64() {
    for toolchain in [Toolchain::Aarch64, Toolchain::ClangAarch64] {
        let sandbox = programs();
        for (compiler, sources) in [
            (
                toolchain.cxx(),
                "-O2 -g -mbranch-protection=standard library.cc program.cc -pthread -static-libstdc++ -static-libgcc",
            ),
            (toolchain.cc(), "-O2 -fPIC -mcpu=cortex-a53 unusual.c"),
        ] {
            let run = |cpu, program| toolchain.emulated(cpu, sandbox.path(program)).succeeds();
            sandbox.command(&compiler).words(&format!("{sources} -o plain")).succeeds();
            sandbox.command(&compiler).words(&format!("{sources} -mcpu=cortex-a53+sve -o wide")).succeeds();
            whole(&sandbox, "", &compiler, &format!("{sources} -o program")).succeeds_silently();
            assert_ne!(run("max", "plain"), run("max", "wide"));
            assert_eq!(run("max", "program"), run("max", "wide"));
            assert_eq!(run("cortex-a53", "program"), run("cortex-a53", "plain"));
        }
    }
}

#[test]
fn an_sve_build_is_right_at_any_vector_length() {
    for toolchain in [Toolchain::Aarch64, Toolchain::ClangAarch64] {
        let sandbox = programs();
        let source = "#include <stdio.h>\nint a[1000];\n\
        __attribute__((weak)) void fill(int n) { for (int i = 0; i < n; i++) a[i] += i; }\n\
        int main(void) { int sum = 0; fill(100); for (volatile int i = 0; i < 1000; i++) sum += a[i];\n\
        #ifdef __ARM_FEATURE_SVE\nprintf(\"sve %d\", sum);\n#endif\n}";
        sandbox.write("fill.c", source);
        whole(&sandbox, "", toolchain.cc(), "-O3 -msve-vector-bits=256 fill.c -o program")
            .succeeds_silently();
        for bytes in [16, 32, 64] {
            let cpu = format!("max,sve-default-vector-length={bytes}");
            assert_eq!(toolchain.emulated(&cpu, sandbox.path("program")).succeeds(), "sve 4950");
        }
    }
}

#[test]
fn musl_programs_and_those_with_no_c_library() {
    let sandbox = programs();
    let source = "#include \"width.h\"\nint main(void) { return WIDTH; }\n#if !__STDC_HOSTED__\n\
        void _start(void) { __asm__ volatile(\"syscall\" : : \"a\"(60), \"D\"(main())); }\n#endif\n";
    sandbox.write("small.c", source);
    for (compiler, flags) in [
        ("musl-gcc", ""),
        ("musl-gcc", "-static"),
        ("gcc", "-ffreestanding -nostdlib -static-pie"),
        ("clang-22", "-ffreestanding -nostdlib -static-pie"),
    ] {
        whole(&sandbox, "", compiler, &format!("-O2 {flags} small.c -o program")).succeeds_silently();
        let status = |ceiling| {
            sandbox.command(sandbox.path("program")).env("PRIMROSE_MAX_TARGET", ceiling).outcome().status
        };
        assert_eq!(
            ["default", "x86-64-v3"].map(|ceiling| status(ceiling).code()),
            [Some(16), Some(32)],
            "{flags}"
        );
    }
}

#[test]
fn python_modules() {
    for (cc, _) in HOSTS {
        let sandbox = programs();
        sandbox.write(
            "wide.c",
            r#"#include <Python.h>
        #include "width.h"
        static PyObject *width(PyObject *self, PyObject *none) { return PyLong_FromLong(WIDTH); }
        static PyMethodDef methods[] = {{"width", width, METH_NOARGS, "In bytes."}, {0}};
        static PyModuleDef module = {PyModuleDef_HEAD_INIT, "wide", 0, -1, methods};
        PyMODINIT_FUNC PyInit_wide(void) { return PyModule_Create(&module); }"#,
        );
        let script = &format!("primrose multiversion --whole {cc} -O2 -g -fPIC -shared $(/usr/bin/python3-config --includes) wide.c -o wide.so
        for ceiling in default x86-64-v3; do
          PRIMROSE_MAX_TARGET=$ceiling /usr/bin/python3 -c 'import wide; print(wide.width())'
        done");
        assert_eq!(sandbox.shell(script).succeeds_silently(), "16\n32\n");
    }
}

/// One file has only the default of an inline function, another only its version, and a third a pointer to it.
#[test]
fn an_inline_function_that_only_one_build_of_a_file_uses() {
    for (_, cxx) in HOSTS {
        let sandbox = programs();
        let shared = "#include \"width.h\"\nAPART inline int width() { return WIDTH; }\n";
        sandbox.write("narrow.cc", format!("{shared}int narrow() {{ return WIDTH > 16 ? 0 : width(); }}"));
        sandbox.write("wide.cc", format!("{shared}int wide() {{ return WIDTH > 16 ? width() : 0; }}"));
        let main = "int (*pointer)() = width; int narrow(), wide();
        int main() { __builtin_printf(\"%d %d %d\", narrow(), wide(), pointer()); }";
        sandbox.write("main.cc", format!("{shared}{main}"));
        let expected = Expected::of(&sandbox, cxx, "-O2 narrow.cc wide.cc main.cc");
        whole(&sandbox, "--targets x86-64-v2,x86-64-v3", cxx, "-O2 -c narrow.cc wide.cc main.cc")
            .succeeds_silently();
        for objects in ["narrow.o wide.o main.o", "wide.o main.o narrow.o", "main.o narrow.o wide.o"] {
            for linker in LINKERS {
                sandbox
                    .command(cxx)
                    .words(&format!("{objects} -fuse-ld={linker} -o program"))
                    .succeeds_silently();
                expected.check(&sandbox, objects);
                expected.check_on_old_cpu(&sandbox);
            }
        }
    }
}

#[test]
fn gdb_sees_each_build() {
    for (cc, _) in HOSTS {
        let sandbox = programs();
        sandbox.write("crash.c", "#include \"width.h\"\nAPART int load(int *from) {\n  return from[WIDTH];\n}\nint main(void) {\n  int *volatile none = 0;\n  return load(none) + 1;\n}\n");
        whole(&sandbox, "", cc, "-O2 -g crash.c -o crash").succeeds_silently();
        for (ceiling, symbol) in [("default", "default"), ("x86-64-v3", "load.arch_x86_64_v3")] {
            let mut gdb = sandbox.command("gdb");
            gdb.env("PRIMROSE_MAX_TARGET", ceiling)
                .words("-nx -batch -ex run -ex bt -ex")
                .args(["info symbol $pc", "crash"]);
            let session = gdb.succeeds();
            for part in ["load (from=0x0) at crash.c:3", "main () at crash.c:7", symbol] {
                assert!(session.contains(part), "{session}");
            }
        }
    }
}

/// The dynamic linker gives a library the program's copies of the inline functions and vtables that both have.
#[test]
fn a_library_keeps_to_its_own_build_beside_a_plain_program() {
    for (_, cxx) in HOSTS {
        let sandbox = programs();
        let shared = "#include \"width.h\"\nAPART inline int width() { return WIDTH; }
        struct Wide { virtual int get() { return width(); } };
        #define USE { Wide *volatile wide = new Wide; return wide->get() + width(); }\n";
        sandbox.write("library.cc", format!("{shared}int library() USE"));
        let main =
            "int library(); int own() USE int main() { __builtin_printf(\"%d %d\", own(), library()); }";
        sandbox.write("main.cc", format!("{shared}{main}"));
        whole(&sandbox, "", cxx, "-O2 -fPIC -shared library.cc -o library.so").succeeds_silently();
        sandbox.command(cxx).words("-O2 main.cc ./library.so -o program").succeeds_silently();
        assert_eq!(["default", "x86-64-v3"].map(|ceiling| output(&sandbox, ceiling)), ["32 32", "32 64"]);
    }
}
