//! What cannot be one program for every CPU is refused, with the symbol and the cure.

use primrose_testkit::{Run, Sandbox, Toolchain};

use crate::{Expected, HOSTS, output, programs, whole};

#[test]
fn what_must_exist_once_must_not_differ() {
    for (cc, _) in HOSTS {
        let sandbox = programs();
        for (source, message) in [
            ("float buffer[WIDTH];", "`buffer` has 64 bytes for default and 128 for x86-64-v3"),
            ("int width = WIDTH;", "the initial value of `width` differs"),
            ("__thread int width = WIDTH;", "the initial value of `width` differs"),
            (
                "int next(void) { static int count = WIDTH; return count++; }",
                if cc == "gcc" { "the initial value of `count" } else { "the initial value of `next.count" },
            ),
            ("const char *name = WIDTH > 16 ? \"wide\" : \"narrow\";", "the initial value of `name` differs"),
            (
                "static const int table[] = {WIDTH}; const int *pointer = table;",
                "the initial value of `pointer` differs",
            ),
            ("__attribute__((weak)) const int width = WIDTH;", "the initial value of `width` differs"),
            (
                "typedef int V __attribute__((vector_size(32))); V twice(V v) { return v + v; }",
                "convention of `twice`",
            ),
            (
                "typedef struct { int lane[WIDTH]; } S; int get(S s) { return s.lane[0]; }",
                "convention of `get`",
            ),
            (
                "#if WIDTH > 16\nvoid wide(void) {}\n#endif",
                "`wide` is defined for x86-64-v3 but not for default",
            ),
            ("#if WIDTH == 16\nint narrow;\n#endif", "`narrow` is defined for default but not for x86-64-v3"),
            (
                "__attribute__((section(\"set\"), used)) static const int entry = WIDTH;",
                "the section `set` differs",
            ),
        ] {
            sandbox.write("unit.c", format!("#include \"width.h\"\n{source}\n"));
            let errors = whole(&sandbox, "", cc, "-O2 -c unit.c").fails();
            assert!(errors.contains("unit.c: error: ") && errors.contains(message), "{source}: {errors}");
            assert!(!sandbox.path("unit.o").exists());
        }
    }
}

#[test]
fn a_constant_that_a_constructor_writes_may_differ() {
    for (_, cxx) in HOSTS {
        let sandbox = programs();
        let header = "#include \"width.h\"\nint seed();\nstruct Batch { int tag = WIDTH, lanes[WIDTH];\n\
        Batch(int x) { for (int &lane : lanes) lane = x + seed(); }\n\
        int sum() const { int sum = tag; for (int lane : lanes) sum += lane; return sum; } };\n\
        extern const Batch exported;\n";
        let library = "static const Batch local(1), pair[2] = {2, 3};\nconst Batch exported(4);\n\
        int sum() { static const Batch inner(5); return local.sum() + pair[1].sum() + inner.sum(); }\n\
        __attribute__((weak)) int seed() { return 1; }";
        sandbox.write("batch.cc", format!("{header}{library}"));
        let main = "int sum(); int main() { __builtin_printf(\"%d %d\", sum(), exported.sum()); }";
        sandbox.write("main.cc", format!("{header}{main}"));
        let expected = Expected::of(&sandbox, cxx, "-O2 batch.cc main.cc");
        for flags in ["-O0", "-O2", "-O2 -fsanitize=address"] {
            whole(&sandbox, "", cxx, &format!("{flags} -fPIC -shared batch.cc -o libbatch.so"))
                .succeeds_silently();
            whole(&sandbox, "", cxx, &format!("{flags} main.cc ./libbatch.so -o program"))
                .succeeds_silently();
            expected.check(&sandbox, flags);
        }
        sandbox.write("inline.cc", format!("{header}inline const Batch shared(1);"));
        assert!(whole(&sandbox, "", cxx, "-c inline.cc").fails().contains("`shared` has 68 bytes"));
    }
}

#[test]
fn files_of_one_module_need_the_same_targets() {
    for (cc, _) in HOSTS {
        let sandbox = programs();
        sandbox.write("first.c", "int main(void) {}").write("second.c", "int second;");
        whole(&sandbox, "--targets x86-64-v2,x86-64-v3", cc, "-c first.c").succeeds_silently();
        whole(&sandbox, "--targets x86-64-v3,x86-64-v2", cc, "-c second.c").succeeds_silently();
        sandbox.command(cc).words("first.o second.o").succeeds_silently();
        whole(&sandbox, "", cc, "-c second.c").succeeds_silently();
        for linker in ["bfd", "gold", "lld", "mold"] {
            let errors = sandbox
                .command(cc)
                .words(&format!("first.o second.o -Wl,--gc-sections -fuse-ld={linker}"))
                .fails();
            assert!(errors.contains("needs_the_same_targets_for_every_file"), "{errors}");
        }
    }
}

/// `plain.o` and `whole.o` both define `shared`, which calls `inner`.
fn sharing_an_inline_function(cxx: &str, inner: &str) -> Sandbox {
    let apart = if cxx == "g++" { "noipa" } else { "noinline" };
    let sandbox = programs();
    let header = format!(
        "#include \"width.h\"\ninline int inner(int *p, int n) {{ {inner} }}\n__attribute__(({apart})) inline int shared(int *p, int n) {{ return inner(p, n); }}\n"
    );
    sandbox.write(
        "plain.cc",
        format!("{header}int data[64] = {{1, 2}}; int plain() {{ return shared(data, 64); }}"),
    );
    let main = "extern int data[], plain(); int main(int n, char **) { __builtin_printf(\"%d %d %d\", WIDTH, plain(), shared(data, 63 + n)); }";
    sandbox.write("whole.cc", format!("{header}{main}"));
    sandbox.command(cxx).words("-O3 -c plain.cc").succeeds();
    whole(&sandbox, "", cxx, "-O3 -c whole.cc").succeeds_silently();
    sandbox
}

#[test]
fn a_plain_copy_of_a_function_that_the_preprocessor_changes_is_never_taken() {
    for (_, cxx) in HOSTS {
        let sandbox = sharing_an_inline_function(cxx, "return p[0] + n + WIDTH;");
        for linker in ["bfd", "gold", "lld", "mold"] {
            let link = |objects| {
                sandbox.shell(&format!("{cxx} {objects} -fuse-ld={linker} -Wl,--gc-sections -o program"))
            };
            let errors = link("plain.o whole.o").fails();
            let names_cure =
                errors.contains("shared") && errors.contains("needs_primrose_whole_in_every_file");
            // mold 1.10 fails an assertion while it words the error.
            assert!(names_cure || linker == "mold", "{errors}");
            link("whole.o plain.o").succeeds_silently();
            assert_eq!(
                ["default", "x86-64-v3"].map(|ceiling| output(&sandbox, ceiling)),
                ["16 81 81", "32 97 97"]
            );
        }
    }
}

#[test]
fn a_function_that_differs_only_in_its_instructions_may_be_shared_with_a_plain_object() {
    for (_, cxx) in HOSTS {
        let sandbox =
            sharing_an_inline_function(cxx, "int sum = 0; while (n--) sum += p[n] * p[n]; return sum;");
        sandbox.primrose("clones --require shared whole.o").succeeds();
        let expected = Expected::of(&sandbox, cxx, "-O3 plain.cc whole.cc");
        for objects in ["plain.o whole.o", "whole.o plain.o"] {
            sandbox.command(cxx).words(&format!("{objects} -o program")).succeeds_silently();
            expected.check(&sandbox, objects);
            expected.check_on_old_cpu(&sandbox);
        }
    }
}

/// GCC folds these to suit the target, though their source is the same.
#[test]
fn the_standard_library_may_be_shared_with_a_plain_object() {
    let (sandbox, compiler) = (programs(), Toolchain::Gcc16.cxx());
    let shared = "#include <bit>\n#include <cstring>\n#include \"width.h\"
        struct Block { long words[4]; Block(const void *from) { std::memcpy(words, from, 32); } };
        inline int count(const unsigned long *from) { return std::countl_zero(*from) + Block(from).words[3]; }
        inline int copy(char *to, const char *from) { std::memcpy(to, from, 4); return WIDTH; }\n";
    let user =
        |name| format!("{shared}int {name}() {{ unsigned long all[4] = {{}}; char word[4]; return USE; }}");
    sandbox.write("plain.cc", user("plain")).write("whole.cc", user("main"));
    for (call, links) in [("count(all)", true), ("copy(word,word)", false)] {
        sandbox.command(&compiler).words(&format!("-std=c++20 -w -DUSE={call} -c plain.cc")).succeeds();
        whole(&sandbox, "", &compiler, &format!("-std=c++20 -w -DUSE={call} -c whole.cc"))
            .succeeds_silently();
        assert_eq!(
            sandbox.command(&compiler).words("plain.o whole.o").outcome().status.success(),
            links,
            "{call}"
        );
    }
}
