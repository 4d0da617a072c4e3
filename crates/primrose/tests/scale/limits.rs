//! The limits of the compile and of the reports.

use primrose_testkit::Run;
use serde_json::json;

use crate::{Capped, each, figures};

#[test]
fn past_the_budget_for_counting_the_total_is_a_lower_bound_and_covered_is_exact() {
    let mut random = fastrand::Rng::with_seed(1);
    let blocks = each(1000, |at| format!("b{at}: if (jumps[{at}]) goto b{};\n", random.usize(..1000)));
    let source = format!("char jumps[1000];\nvoid f(void) {{\n{blocks}}}\nint main(void) {{ f(); }}");
    let function = Capped::new("a.c", &source).coverage("");
    assert_eq!([&function["covered"], &function["exact"]], [&json!("1"), &json!(false)]);
}

#[test]
fn past_either_limit_of_the_bitsets_the_automaton_takes_over() {
    let ifs = each(15, |bit| format!("if (x >> {bit} & 1) sink++;\n"));
    let cases =
        format!("switch (x) {{\n{}}}\n", each(9000, |at| format!("case {at}: sink = {at}; break;\n")));
    for (body, total) in [(ifs, "32768"), (cases, "9001")] {
        let source = format!("int sink;\nvoid f(int x) {{\n{body}}}\nint main(void) {{ f(1), f(8); }}");
        let capped = Capped::new("a.c", &source);
        assert_eq!(figures(&capped.coverage("--method bitset")), ["2", "0", total]);
        assert!(capped.0.read("a.out").len() < 1 << 20);
    }
}

#[test]
fn a_data_folder_with_too_long_a_path_is_refused() {
    let capped = Capped::new("a.c", "int main(void) {}");
    let build = |length: usize| {
        let mut folder = capped.0.path("").into_os_string().into_string().unwrap() + &"folder/".repeat(150);
        folder.truncate(length);
        let mut command = capped.shell("primrose cover gcc a.c; ./a.out; primrose paths --fail-under 100");
        command.env("PRIMROSE_DATA", folder);
        command
    };
    build(1023).succeeds_silently();
    assert!(build(1024).fails().contains("1024 bytes or more; set PRIMROSE_DATA to a shorter one"));
}

#[test]
fn past_the_limits_of_the_range_engine_an_answer_is_wider_and_still_right() {
    let exits = each(300, |at| format!("if (x == {at}) return {};\n", 2 * at));
    let table = |name, size| format!("static const char {name}[{size}] = {{[{size} - 1] = 9}};\n");
    let source = format!(
        "int many(int x) {{\n{exits}return 0;\n}}\n{}{}\
         int within(unsigned i) {{ return small[i % 4096]; }}\nint past(unsigned i) {{ return large[i % 20000]; }}",
        table("small", 4096),
        table("large", 20_000)
    );
    let capped = Capped::new("a.c", &source);
    let returns = |name| capped.function("primrose ranges --json gcc -c a.c", name)["returns"].take();
    let intervals: Vec<[String; 2]> = serde_json::from_value(returns("many")).unwrap();
    let holds = |value| {
        intervals.iter().any(|[low, high]| (low.parse().unwrap()..=high.parse().unwrap()).contains(&value))
    };
    assert!(intervals.len() == 256 && (0..300).all(|at| holds(2 * at)), "{intervals:?}");
    assert_eq!(returns("within"), json!([["0", "0"], ["9", "9"]]));
    assert_eq!(returns("past"), json!([["-128", "127"]]));
}

#[test]
fn a_clone_too_large_to_compare_is_kept_with_that_reason() {
    let source = "__attribute__((target_clones(\"avx2\", \"default\"))) void f(void) { __asm__(\".fill BYTES,1,0x90\"); }";
    let verdict = |bytes: usize| {
        let capped = Capped::new("a.c", &source.replace("BYTES", &bytes.to_string()));
        capped.function("gcc -O2 -c a.c; primrose clones --json a.o", "f")["versions"][1].take()
    };
    assert_eq!(verdict(1 << 20)["verdict"], "prune");
    let past = verdict(17 << 20);
    assert!(past["verdict"] == "keep" && past["reason"].as_str().unwrap().contains("16 MB"), "{past}");
}

#[test]
fn a_huge_line_number_costs_nothing() {
    let source = "int sink;\nvoid f(int x) {\nif (x) sink++;\n#line 2000000000\nif (sink) sink++;\n}\nint main(void) { f(0); }";
    let capped = Capped::new("a.c", source);
    assert_eq!(capped.coverage("")["total"], "4");
    capped
        .shell("primrose paths --html report --lcov lines --cobertura lines.xml --next")
        .succeeds_silently();
    assert!(String::from_utf8(capped.0.read("lines")).unwrap().contains("DA:2000000000,1"));
}

#[test]
fn a_name_that_would_demangle_to_gigabytes_stays_a_symbol() {
    let types = each(10, |at| format!("typedef W<{}> T{};\n", vec![format!("T{at}"); 10].join(", "), at + 1));
    let source = format!(
        "template <class...> struct W {{}};\ntypedef int T0;\n{types}template <class T> void f(T) {{}}\n\
         int main() {{ f(T10()); }}"
    );
    let script =
        "primrose cover g++ a.cc; ./a.out; primrose paths --fail-under 100; primrose ranges g++ -c a.cc";
    assert!(Capped::new("a.cc", &source).shell(script).succeeds_silently().contains("_Z1fI1W"));
}
