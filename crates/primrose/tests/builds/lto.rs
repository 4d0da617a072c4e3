//! Link-time optimisation: a plain link says what it lacks, and a link through primrose follows each compile.

use primrose_testkit::{Run, Sandbox, Toolchain, sandbox, text};

/// `a.c` and `b.c` each have an integer kernel and a float kernel that `-ffast-math` could reorder.
fn sources() -> Sandbox {
    let sandbox = sandbox!();
    for name in ["a", "b"] {
        let source = format!(
            "void clip_{name}(int *restrict to, const int *from, int count) {{
               for (int i = 0; i < count; i++) to[i] = from[i] * from[i] > '{name}' ? '{name}' : from[i] * from[i];
             }}
             float dot_{name}(const float *x, const float *y, int count) {{
               float sum = '{name}';
               for (int i = 0; i < count; i++) sum += x[i] * y[i];
               return sum;
             }}"
        );
        sandbox.write(format!("{name}.c"), source);
    }
    let main = "void clip_a(int *, const int *, int), clip_b(int *, const int *, int);
                int from[99] = {20}, to[99];
                int main(int n, char **words) { clip_a(to, from, n); clip_b(to + 1, from, n); return to[0] + 1 != to[1]; }";
    sandbox.write("main.c", main);
    sandbox
}

/// The targets for which `out` has a clone of a function.
fn kept(sandbox: &Sandbox, function: &str) -> Vec<String> {
    let report = sandbox.primrose("clones --json out").json();
    let functions = report["functions"].as_array().unwrap().iter();
    let own = functions.filter(|found| found["name"].as_str().unwrap().starts_with(function));
    let versions = own.flat_map(|found| found["versions"].as_array().unwrap());
    let kept = versions.filter(|version| version["verdict"] == "keep");
    kept.map(|version| version["target"].as_str().unwrap().to_owned()).collect()
}

/// How often a script that succeeds names the cure.
#[track_caller]
fn notices(sandbox: &Sandbox, toolchain: Toolchain, script: &str) -> usize {
    let log = sandbox.shell(&format!("exec 2>&1; {script}")).env("CC", toolchain.cc()).succeeds();
    log.matches("primrose: this link makes no clones").count()
}

#[test]
fn a_plain_link_names_the_cure_once() {
    for toolchain in Toolchain::ALL {
        let sandbox = sources();
        let count = |script: &str| notices(&sandbox, toolchain, script);
        assert_eq!(
            count("primrose multiversion $CC -O2 -fPIC -flto -c a.c b.c main.c; ar rc lib.a a.o b.o"),
            0
        );
        let many = "-shared -flto=2 --param=lto-min-partition=1";
        let mut links =
            vec!["", "-flto=auto -Werror -Wl,--fatal-warnings", "-flto -flto-partition=none", many];
        if toolchain == Toolchain::Gcc12 {
            links.extend(["-fuse-ld=gold", "-fuse-ld=mold", "-r -flinker-output=nolto-rel"]);
            assert_eq!(count("$CC -O2 -c main.c -o plain.o; $CC -flto plain.o lib.a -o out; ./out"), 1);
        }
        for link in links {
            assert_eq!(count(&format!("$CC {link} a.o b.o main.o -o out")), 1, "{toolchain:?} {link}");
        }
        // A partial link keeps the IR, and with it the notice and the options.
        assert_eq!(count("primrose multiversion $CC -flto -r a.o b.o -o both.o"), 0);
        assert_eq!(count("$CC -flto both.o main.o -o out"), 1);
        for link in [many, "-shared -flto -flto-partition=none"] {
            sandbox
                .shell(&format!("primrose multiversion $0 {link} both.o -o out"))
                .arg(toolchain.cc())
                .succeeds_silently();
            assert!(toolchain == Toolchain::Aarch64 || kept(&sandbox, "clip_b") == ["x86-64-v3"]);
        }
    }
}

#[test]
fn a_link_that_loses_nothing_is_silent() {
    let sandbox = sources();
    let count = |script: &str| notices(&sandbox, Toolchain::Gcc12, script);
    for compile in [
        "multiversion gcc -O0",
        "multiversion gcc -Os",
        "multiversion --targets none gcc -O3",
        "cover gcc -O2",
    ] {
        assert_eq!(
            count(&format!("primrose {compile} -flto -c a.c b.c main.c; gcc -flto a.o b.o main.o; ./a.out")),
            0
        );
    }
    assert_eq!(sandbox.primrose("paths --json --effort 0").json()["functions"].as_array().unwrap().len(), 5);
    assert_eq!(count("primrose multiversion gcc -O2 -flto -ffat-lto-objects -c a.c b.c main.c"), 0);
    for link in ["-fno-lto", "-flto -fuse-ld=lld"] {
        assert_eq!(count(&format!("gcc {link} a.o b.o main.o -o out; ./out")), 0, "{link}");
        assert_eq!(kept(&sandbox, "clip_a"), ["x86-64-v3"]);
    }
    assert_eq!(count("gcc -flto -fno-use-linker-plugin a.o b.o main.o"), 1);
    assert_eq!(count("primrose cover gcc -flto a.o b.o main.o"), 1);
}

#[test]
fn a_build_with_warnings_off_is_told_too() {
    let sandbox = sources();
    let count = |script: &str| notices(&sandbox, Toolchain::Gcc12, script);
    assert_eq!(
        count("primrose multiversion gcc -w -O2 -flto -c a.c b.c main.c; gcc -w -flto a.o b.o main.o"),
        1
    );
    assert_eq!(count("primrose multiversion gcc -w -flto a.o b.o main.o"), 0);
}

#[test]
fn an_incremental_link_does_not_reuse_a_plain_one() {
    let sandbox = sources();
    let script = "primrose multiversion $CC -O2 -fPIC -flto -c a.c; mkdir cache
                  for front in '' 'primrose multiversion'; do $front $CC -flto -flto-incremental=cache -shared a.o -o out; done";
    assert_eq!(notices(&sandbox, Toolchain::Gcc16, script), 1);
    assert_eq!(kept(&sandbox, "clip_a"), ["x86-64-v3"]);
}

/// Compiles `a.c` and `b.c`, and links them, each with these words after `primrose multiversion`.
fn link(sandbox: &Sandbox, a: &str, b: &str, link: &str) {
    let script = format!(
        "primrose multiversion {a} -fPIC -flto -c a.c; primrose multiversion {b} -fPIC -flto -c b.c
         primrose multiversion {link} -flto -shared a.o b.o -o out"
    );
    sandbox.shell(&script).succeeds_silently();
}

#[test]
fn each_function_follows_its_own_compile_and_then_the_link() {
    let sandbox = sources();
    let both = || [kept(&sandbox, "clip_a").join(","), kept(&sandbox, "clip_b").join(",")];
    for (a, b, at_link, expected) in [
        ("--targets avx2 gcc -O3", "gcc -O2", "gcc", ["avx2", "x86-64-v3"]),
        ("--targets none gcc -O3", "gcc -O3", "--targets avx2 gcc", ["", "avx2"]),
        ("--no-clone 'clip*' gcc -O3", "gcc -O3", "gcc", ["", "x86-64-v3"]),
        // With no record, the report has only the clone's symbol to go by.
        ("--no-records gcc -O3", "gcc -O3", "gcc", ["arch_x86_64_v3", "x86-64-v3"]),
        ("--keep-level gcc -O2", "gcc -O2", "gcc -O0", ["", "x86-64-v3"]),
        ("gcc -O2 -fno-tree-vectorize", "gcc -O2", "gcc -O3", ["", "x86-64-v3"]),
        ("gcc -O3 -fpatchable-function-entry=4", "gcc -O3", "gcc", ["", "x86-64-v3"]),
        ("gcc -O3 -mno-sse4", "gcc -O3", "gcc", ["", "x86-64-v3"]),
    ] {
        link(&sandbox, a, b, at_link);
        assert_eq!(both(), expected, "{a}, {b}, {at_link}");
    }
}

#[test]
fn a_feature_that_a_compile_turns_off_stays_off_on_aarch64() {
    let (sandbox, gcc) = (sources(), Toolchain::Aarch64.cc().display().to_string());
    link(
        &sandbox,
        &format!("--keep-all {gcc} -O3 -march=armv9-a+nosve"),
        &format!("--keep-all {gcc} -O3"),
        &gcc,
    );
    assert_eq!([kept(&sandbox, "clip_a").join(","), kept(&sandbox, "clip_b").join(",")], ["", "sve"]);
}

#[test]
fn a_plain_link_gives_the_plain_program() {
    let sandbox = sources();
    let script = "$0 $1 gcc -O2 -flto -c a.c b.c main.c; gcc -flto -fwhole-program -s a.o b.o main.o";
    let program = |front: [&str; 2]| {
        sandbox.shell(script).args(front).succeeds();
        sandbox.read("a.out")
    };
    assert!(program(["env", "--"]) == program(["primrose", "multiversion"]));
}

#[test]
fn a_profile_reaches_the_link_without_its_path() {
    let sandbox = sources();
    link(&sandbox, "--keep-all gcc -O3", "gcc -O3", "gcc");
    assert_eq!(sandbox.primrose("clones out").succeeds().matches("--keep-all keeps").count(), 2);
    // No function has this fingerprint, so a link that reads the profile says so.
    sandbox.write(
        "measured.profile",
        "primrose profile 2\nclip_a 0000000000000001 50% default=9+-1 x86-64-v3=5+-1 kept\n",
    );
    let script = "primrose multiversion --profile measured.profile gcc -O3 -fPIC -flto -c a.c; mv measured.profile other
                  primrose multiversion gcc -flto -shared a.o -o out 2>&1";
    assert!(sandbox.shell(script).succeeds().contains("`clip_a` has changed since it was profiled"));
    // The IR is compressed, so a path in it shows only as a difference.
    let compile = "primrose multiversion --profile $0 gcc -O3 -flto -frandom-seed=1 -c a.c -o $0.o";
    sandbox.write("another", sandbox.read("other"));
    for name in ["other", "another"] {
        sandbox.shell(compile).arg(name).succeeds_silently();
    }
    assert!(sandbox.read("other.o") == sandbox.read("another.o"));
    assert!(!text(&sandbox.read("other.o")).contains("-fplugin"));
}

#[test]
fn only_a_compile_can_relax_its_floats() {
    let sandbox = sources();
    // Only a relaxed clone fuses.
    let fuses = |function: &str| {
        let code = sandbox.command("objdump").words("-d out").succeeds();
        let is_own =
            |body: &&str| body.lines().next().is_some_and(|head| head.contains(&format!("<{function}")));
        code.split("\n\n").filter(is_own).any(|body| body.contains("vfmadd"))
    };
    let callers = "float dot_a(const float *, const float *, int), dot_b(const float *, const float *, int);
                   __attribute__((flatten)) float mixed(const float *x, int n) { return dot_b(x, x + 1, n); }
                   __attribute__((flatten)) float pure(const float *x, int n) { return dot_a(x, x + 1, n); }";
    sandbox.write("a.c", text(&sandbox.read("a.c")) + callers);
    let flags = "gcc -Ofast -fvisibility=protected";
    link(&sandbox, &format!("--relaxed-float {flags}"), flags, "gcc");
    assert_eq!(["dot_a", "pure", "dot_b", "mixed"].map(fuses), [true, true, false, false]);
    link(&sandbox, flags, flags, "--relaxed-float gcc");
    assert!(!fuses("dot_a"));
}
