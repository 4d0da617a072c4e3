//! Bad declarations. Each gets one error, at the line marked `/* here */`.

use primrose_testkit::{Run, Toolchain};

use crate::{build, sources};

const BOTH: &[&str] = &["gcc", "g++"];

/// The compilers to try, the source with `@` for an attribute's opening, and part of the message.
const CASES: &[(&[&str], &str, &str)] = &[
    (
        BOTH,
        "int f(void) { return 0; }
            @target_version(\"avx,popcnt\"))) int f(void) { return 1; }
            @target_version(\"popcnt, avx\"))) int f(void) { return 2; } /* here */",
        "redefinition of",
    ),
    (
        BOTH,
        "int f(void) { return 0; }
            @target_version(\"default\"))) int f(void) { return 1; } /* here */",
        "redefinition of",
    ),
    (
        BOTH,
        "int f(void);
            @target_version(\"avx\"))) int f(void) { return 1; } /* here */",
        "no default",
    ),
    (
        BOTH,
        "@target_version(\"avx\"))) int f(void); /* here */
            int g(void) { return f(); }",
        "no default",
    ),
    (
        &["g++"],
        "@target(\"avx\"))) int f() { return 1; } /* here */
                @target(\"sse3\"))) int f() { return 2; }",
        "no default",
    ),
    (BOTH, "\n@target_clones(\"avx2\", \"sse3\"))) int f(void) { return 1; } /* here */", "add \"default\""),
    (
        BOTH,
        "int f(void) { return 0; }
            @target_version(\"avx3\"))) int f(void) { return 1; } /* here */",
        "'avx2'",
    ),
    (BOTH, "\n@target_clones(\"default\", \"sse42\"))) int f(void) { return 1; } /* here */", "'sse4.2'"),
    (
        BOTH,
        "\n@target_clones(\"default\", \"sve\"))) int f(void) { return 1; } /* here */",
        "is an AArch64 target",
    ),
    (
        &["g++"],
        "@target(\"sve2\"))) int f() { return 1; } /* here */
                @target(\"default\"))) int f() { return 0; }",
        "is an AArch64 target",
    ),
    (
        BOTH,
        "int f(void) { return 0; }
            @target_version(\"avx;priority=high\"))) int f(void) { return 1; } /* here */",
        "priority=N",
    ),
    (
        BOTH,
        "int f(void) { return 0; }
            @target_version(\"avx\"))) long f(void) { return 1; } /* here */",
        "one signature",
    ),
    (
        &["gcc"],
        "int f(int x) { return x; }
                @target_version(\"avx\"))) int f(long x) { return x; } /* here */",
        "one signature",
    ),
    (
        &["g++"],
        "int f(int x) { return x; }
                @target_version(\"avx\"))) int f(long x) { return x; } /* here */",
        "the same parameters",
    ),
    (
        BOTH,
        "@cpu_specific(generic))) int f(void) { return 0; }
            @cpu_dispatch(generic, atom))) int f(void) {} /* here */",
        "no 'cpu_specific(atom)' body",
    ),
    (
        BOTH,
        "@cpu_specific(generic, atom))) int f(void) { return 0; }
            @cpu_specific(atom))) int f(void) { return 1; } /* here */",
        "two bodies for 'atom'",
    ),
    (BOTH, "\n@cpu_specific(generic, haswel))) int f(void) { return 0; } /* here */", "'haswell'"),
    (
        BOTH,
        "@cpu_specific(atom))) int f(void) { return 0; }
            @target_version(\"avx\"))) int f(void) { return 1; } /* here */",
        "one syntax",
    ),
    (
        BOTH,
        "static int f(void) { return 0; }
            @target_version(\"avx\"))) static int f(void); /* here */",
        "'avx' version is not defined",
    ),
    (
        &["g++"],
        "\ntemplate <class T> @target_version(\"avx\"))) T f() { return 1; } /* here */",
        "a template cannot",
    ),
    (
        &["g++"],
        "int f() { return 0; }
                int g() { return f(); }
                @target(\"avx\"))) int f() { throw 1; } /* here */",
        "before that call",
    ),
    (
        &["g++"],
        "@target(\"avx\"))) int f() { return 1; } /* here */
                @target(\"sse3\"))) int f() { return 2; }
                int g() { return f(); }",
        "no default",
    ),
];

#[test]
fn each_fault_gets_one_error_at_its_line() {
    let sandbox = sources();
    for (compilers, source, message) in CASES {
        sandbox.write("bad.c", source.replace('@', "__attribute__(("));
        let line = source.lines().position(|line| line.contains("/* here */")).unwrap() + 1;
        for (toolchain, compiler) in
            Toolchain::NATIVE.into_iter().flat_map(|found| compilers.iter().map(move |name| (found, name)))
        {
            let printed = build(&sandbox, toolchain, compiler, "-O2 -c bad.c").fails();
            let errors: Vec<_> = printed.lines().filter(|line| line.contains(" error: ")).collect();
            assert!(
                errors.len() == 1
                    && errors[0].starts_with(&format!("bad.c:{line}:"))
                    && errors[0].contains(message),
                "{toolchain:?} {compiler}\n{source}\n{printed}"
            );
            assert!(!sandbox.path("bad.o").exists());
        }
    }
}

#[test]
fn aarch64_names_an_x86_feature_as_such() {
    let sandbox = sources();
    for attribute in
        ["target_version(\"avx2\")", "target_clones(\"default\", \"arch=haswell\")", "cpu_specific(atom)"]
    {
        sandbox.write("bad.c", format!("__attribute__(({attribute})) int f(void) {{ return 1; }}"));
        let printed = build(&sandbox, Toolchain::Aarch64, "gcc", "-c bad.c").fails();
        assert!(printed.starts_with("bad.c:1:") && printed.contains("is an x86-64 target"), "{printed}");
    }
}
