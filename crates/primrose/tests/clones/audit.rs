//! The audit of what plain GCC and Clang build.

use primrose_testkit::{Run, Sandbox, Toolchain};

use crate::{headlines, report, sandbox, verdicts};

fn six(transpose: &str) -> Vec<String> {
    let lines = [
        "PRUNE: arithmetic",
        "PRUNE: classify",
        "PRUNE: count_bits",
        "PRUNE: count_letter",
        "NOPRUNE: multiply",
    ];
    lines.into_iter().map(str::to_owned).chain([format!("{transpose}: transpose")]).collect()
}

/// Builds `six.c` as an object, an archive, a library and a stripped library, which must all get the same verdicts.
fn audit_six(sandbox: &Sandbox, compiler: &std::path::Path, tools: Toolchain) -> Vec<String> {
    sandbox.command(compiler).words("-w -O3 -fPIC -c six.c").succeeds();
    sandbox.command(tools.tool("ar")).words("rcs six.a six.o").succeeds();
    sandbox.command(compiler).words("-shared six.o -o six.so").succeeds();
    sandbox.command(tools.tool("strip")).words("six.so -o stripped.so").succeeds();
    for file in ["six.a", "six.so", "stripped.so"] {
        assert_eq!(verdicts(sandbox, file), verdicts(sandbox, "six.o"), "{file} of {compiler:?}");
    }
    headlines(sandbox, "six.o")
}

#[test]
fn six_functions_get_the_published_verdicts() {
    for toolchain in Toolchain::ALL {
        let transpose = if toolchain == Toolchain::Aarch64 { "NOPRUNE" } else { "PRUNE" };
        assert_eq!(audit_six(&sandbox(), &toolchain.cc(), toolchain), six(transpose), "{toolchain:?}");
    }
    assert_eq!(audit_six(&sandbox(), "clang".as_ref(), Toolchain::Gcc12), six("PRUNE"));
}

#[test]
fn scaling_samples_gains_only_from_vectors() {
    for toolchain in Toolchain::ALL {
        let (idle, useful) = match toolchain {
            Toolchain::Aarch64 => (r#""rng","crc""#, r#""sve2""#),
            _ => (r#""popcnt","mmx""#, r#""arch=x86-64-v3""#),
        };
        let sandbox = sandbox();
        for (targets, line, status) in
            [(idle, "PRUNE: scale_samples", 1), (useful, "NOPRUNE: scale_samples", 0)]
        {
            sandbox
                .command(toolchain.cc())
                .words(&format!("-w -O3 -c volume.c -DTARGETS={targets}"))
                .succeeds();
            assert_eq!(headlines(&sandbox, "volume.o"), [line], "{toolchain:?}");
            assert_eq!(sandbox.primrose("clones --check volume.o").outcome().status.code(), Some(status));
        }
    }
}

#[test]
fn the_saving_is_the_clones_and_their_resolver() {
    let sandbox = sandbox();
    sandbox.command("gcc").words(r#"-O3 -c volume.c -DTARGETS="popcnt","mmx""#).succeeds();
    let symbols = sandbox.command("nm").words("-S --radix=d volume.o").succeeds();
    let wasted =
        symbols.lines().filter(|line| [".popcnt", ".mmx", ".resolver"].iter().any(|end| line.ends_with(end)));
    let bytes: u64 = wasted.map(|line| line.split(' ').nth(1).unwrap().parse::<u64>().unwrap()).sum();
    let totals = &report(&sandbox, "volume.o")["totals"];
    assert_eq!((totals["redundant"].as_u64(), totals["redundant_bytes"].as_u64()), (Some(2), Some(bytes)));
}

#[test]
fn hand_written_versions_go_only_if_no_cpu_notices() {
    let expected = [
        "apart(int): aes keep, bmi2 keep",
        "pairs(int): sse3 prune as default, sse4.2 keep, avx2 prune as sse4.2",
        "sandwich(int): sse4.2 keep, avx2 keep",
        "slower(int): avx2 keep",
    ];
    for compiler in [Toolchain::Gcc12.cxx(), Toolchain::Gcc16.cxx(), "clang++".into()] {
        let sandbox = sandbox();
        for output in ["-c -o by_hand", "-o by_hand"] {
            sandbox.command(&compiler).words("-O2 by_hand.cc").words(output).succeeds();
            assert_eq!(verdicts(&sandbox, "by_hand"), expected, "{compiler:?} {output}");
        }
        // Stripped, the functions lose their names and keep their verdicts.
        sandbox.command("strip").arg("by_hand").succeeds();
        let nameless = |lines: Vec<String>| {
            let mut lines: Vec<_> =
                lines.iter().map(|line| line.split_once(": ").unwrap().1.to_owned()).collect();
            lines.sort();
            lines
        };
        assert_eq!(
            nameless(verdicts(&sandbox, "by_hand")),
            nameless(expected.map(str::to_owned).into()),
            "{compiler:?}"
        );
    }
}

#[test]
fn intel_versions_are_named_by_processor() {
    let source = "
        __attribute__((cpu_specific(generic))) int f(int a) { return a + 1; }
        __attribute__((cpu_specific(atom))) int f(int a) { return a + 1; }
        __attribute__((cpu_specific(core_2nd_gen_avx))) int f(int a) { return a + 2; }
        __attribute__((cpu_dispatch(generic, atom, core_2nd_gen_avx))) int f(int a) {}";
    let sandbox = sandbox();
    sandbox.write("f.c", source).command("clang").words("-O2 -c f.c").succeeds();
    assert_eq!(verdicts(&sandbox, "f.o"), ["f: atom prune as generic, core_2nd_gen_avx keep"]);
}

#[test]
fn a_stripped_file_gives_each_target_back() {
    let x86 = "mmx popcnt sse3 ssse3 sse4.1 sse4.2 avx avx2 sse4a fma4 xop fma avx512f bmi bmi2 aes pclmul \
        arch=x86-64-v2 arch=x86-64-v3 arch=x86-64-v4 arch=core2 arch=atom arch=silvermont arch=goldmont arch=tremont \
        arch=btver2 arch=corei7 arch=sandybridge arch=ivybridge arch=haswell arch=broadwell arch=skylake \
        arch=skylake-avx512 arch=icelake-server arch=cascadelake arch=sapphirerapids arch=alderlake \
        arch=bdver4 arch=znver1 arch=znver2 arch=znver3";
    let arm = "rng flagm lse crc dotprod rdma sha2 sha3 aes fp16 jscvt rcpc i8mm bf16 sve sve2";
    for (toolchain, flags, targets) in [
        (Toolchain::Gcc12, "-O0 -shared -fPIC", x86),
        (Toolchain::Gcc16, "-O2 -no-pie -fno-pic -rdynamic", x86),
        (Toolchain::Aarch64, "-O2 -shared -fPIC", arm),
    ] {
        let mut source = String::new();
        let mut calls = String::new();
        for (target, number) in targets.split_whitespace().zip(10..) {
            source += &format!(
                "__attribute__((target_clones(\"default\", \"{target}\"))) int f{number}(int a) {{ return a * {number}; }}\n"
            );
            calls += &format!("f{number}(count) + ");
        }
        let sandbox = sandbox();
        sandbox.write("f.c", format!("{source}int main(int count, char **words) {{ return {calls}0; }}"));
        sandbox.command(toolchain.cc()).words("-w -s f.c -o f").words(flags).succeeds();
        let report = report(&sandbox, "f");
        let mut found: Vec<_> = report["functions"]
            .as_array()
            .unwrap()
            .iter()
            .map(|found| found["versions"][1]["target"].as_str().unwrap())
            .collect();
        let mut expected: Vec<_> = targets.split_whitespace().collect();
        found.sort_unstable();
        expected.sort_unstable();
        assert_eq!(found, expected, "{toolchain:?}");
    }
}

#[test]
fn recursion_and_twin_callees_are_seen_through() {
    let source = r#"
        #define CLONED __attribute__((target_clones("default", "popcnt")))
        CLONED static int depth(int *tree, int at) { return at ? depth(tree, tree[at]) ^ depth(tree, tree[at + 1]) * 3 : 1; }
        CLONED static int ones(unsigned long *words) { return __builtin_popcountl(words[0]) + __builtin_popcountl(words[1]); }
        CLONED int calls_twins(int *tree) { return depth(tree, 1) + 1; }
        CLONED int calls_a_gain(unsigned long *words) { return ones(words) + 1; }"#;
    let sandbox = sandbox();
    sandbox.write("f.c", source).command("gcc").words("-O2 -c f.c").succeeds();
    let expected = [
        "calls_a_gain: popcnt prune",
        "calls_twins: popcnt prune as default",
        "depth: popcnt prune as default",
        "ones: popcnt keep",
    ];
    assert_eq!(verdicts(&sandbox, "f.o"), expected);
}

#[test]
fn static_functions_of_one_name_are_told_apart() {
    let unit = |name, body| {
        format!(
            "__attribute__((target_clones(\"default\", \"popcnt\"))) static int f(unsigned a) {{ return {body}; }} int {name}(int a) {{ return f(a); }}"
        )
    };
    let sandbox = sandbox();
    sandbox.write("a.c", unit("one", "a + 1")).write("b.c", unit("other", "__builtin_popcount(a)"));
    sandbox.command("gcc").words("-O2 -shared -fPIC a.c b.c -o f.so").succeeds();
    assert_eq!(verdicts(&sandbox, "f.so"), ["f: popcnt keep", "f: popcnt prune as default"]);
}

#[test]
fn code_that_cannot_be_decoded_is_kept() {
    let source =
        r#"__attribute__((target_clones("default", "avx2"))) void f(void) { __asm__(".byte 0x06"); }"#;
    let sandbox = sandbox();
    sandbox.write("f.c", source).command("gcc").words("-O2 -c f.c").succeeds();
    let clone = &report(&sandbox, "f.o")["functions"][0]["versions"][1];
    assert_eq!(
        (&clone["verdict"], &clone["reason"]),
        (&"keep".into(), &"cannot decode the instruction at offset 0x0".into())
    );
}

#[test]
fn the_diff_marks_what_differs() {
    let sandbox = sandbox();
    sandbox.command("gcc").words("-O3 -c six.c").succeeds();
    let marked = |name: &str| -> Vec<String> {
        let diff = sandbox.primrose("clones six.o --diff").arg(name).succeeds_silently();
        assert!(diff.lines().any(|line| line.matches(" ret").count() == 2), "{diff}");
        diff.lines()
            .filter(|line| line.split(' ').any(|word| ["|", "<", ">"].contains(&word)))
            .map(str::to_owned)
            .collect()
    };
    assert_eq!(marked("classify"), [""; 0]);
    let transposed = marked("transpose");
    assert!(
        transposed.len() == 2
            && transposed.iter().all(|line| line.contains(" movss") && line.contains(" vmovss"))
    );
    assert!(marked("multiply").iter().any(|line| line.contains("vmulps") && line.contains("%ymm")));

    sandbox.command(Toolchain::Aarch64.cc()).words("-w -O3 -c six.c").succeeds();
    assert!(marked("transpose").iter().any(|line| line.contains("st1w z")));
    assert!(
        sandbox.primrose("clones six.o --diff absent").fails().contains("no function 'absent' has versions")
    );
    let unknown = sandbox.primrose("clones six.o --diff multiply --between default sve2").fails();
    assert!(unknown.contains("it has 'default', 'sve'"), "{unknown}");

    sandbox.command("g++").words("-O2 -c by_hand.cc").succeeds();
    let pair = sandbox.primrose("clones by_hand.o --diff sandwich --between sse4.2 avx2").succeeds();
    assert!(pair.contains("lea 3(%rdi),%eax | ") && !pair.contains("\ndefault"), "{pair}");
}
