//! What the bit-precise solver adds to routes, lists and proofs.

use std::collections::BTreeSet;

use primrose_testkit::{Run, Sandbox};
use serde_json::Value;

use crate::{build, built, figures, list, number, run};

const POSSIBLE: &str = include_str!("cases/possible.c");

fn routes(sandbox: &Sandbox, options: &str) -> Vec<Value> {
    list(&sandbox.primrose("paths --json").words(options).json()["routes"]).to_vec()
}

fn conditions(route: &Value) -> Vec<&str> {
    list(&route["decisions"]).iter().filter_map(|decision| decision["condition"].as_str()).collect()
}

/// The runs are the judge: they take every path that can be taken.
#[test]
fn nothing_impossible_is_offered() {
    let sandbox = built("possible.c", POSSIBLE);
    let untested = routes(&sandbox, "--next 100");
    for route in untested.iter().filter(|route| route["name"] == "sticky") {
        let since = conditions(route).into_iter().skip_while(|&test| test != "r->broken != 0");
        assert!(!since.collect::<Vec<_>>().contains(&"r->broken == 0"), "{route:#}");
    }
    run(&sandbox, &[]);
    for (name, (covered, total)) in
        figures(&sandbox, "--solver").into_iter().filter(|(name, _)| name != "main")
    {
        let own = untested.iter().filter(|route| route["name"] == name);
        assert_eq!(own.map(|route| number(&route["covers"])).sum::<u128>(), covered, "{name}");
        assert!(covered < total || !POSSIBLE.contains(&format!("\nint {name}(")), "{name}");
        assert_eq!(routes(&sandbox, &format!("--next --function {name}")), [] as [Value; 0], "{name}");
        // With little effort the search misses these proofs, and what is shown is still checked.
        for effort in [8000, 1] {
            let options = format!("--function {name} --solver --effort {effort} --assume-defined");
            assert_eq!(routes(&sandbox, &format!("--next {options}")), [] as [Value; 0], "{options}");
            let report =
                sandbox.primrose("paths --json --list untested --page-size 99").words(&options).json();
            let paths = list(&report["functions"][0]["paths"]);
            assert!(
                paths.iter().all(|path| path["proof"].is_object() && effort == 1),
                "{options}: {paths:#?}"
            );
            assert_eq!(report["refuted"], "0");
        }
    }
    let last_word = sandbox.primrose("paths --function sticky --next").succeeds();
    assert!(last_word.contains("`--solver` may prove them infeasible"), "{last_word}");
    let last_word = sandbox.primrose("paths --function sticky --next --solver").succeeds();
    assert!(
        last_word.contains("Only undefined behaviour or a data race takes the paths that are left"),
        "{last_word}"
    );
    sandbox.primrose("paths --function bitwise --effort 1 --html report").succeeds_silently();
    let page = sandbox.shell("cat report/*/*.html").succeeds();
    assert!(page.contains("None was found that a test with defined behaviour can take"));
}

#[test]
fn the_figures_have_the_solver_s_proofs_only_on_request_whatever_else_is_in_the_program() {
    let filler = |n| format!("int filler_{n}(int n) {{ if (n) return 1; return 0; }}\n");
    let sandbox = built("possible.c", POSSIBLE);
    let report = |options: &str| sandbox.primrose("paths --json --function bitwise").words(options).json();
    let proved = || ["", "--solver"].map(|options| number(&report(options)["infeasible"]));
    let alone = proved();
    assert!(alone[0] < alone[1], "{alone:?}");
    build(sandbox.write("more.c", (0..100).map(filler).collect::<String>()), &["possible.c", "more.c"]);
    assert_eq!(proved(), alone);
    let listed = sandbox.primrose("paths --function bitwise --list untested").succeeds();
    assert!(listed.contains("the figures still count the path") && listed.contains("`--solver`"), "{listed}");
}

#[test]
fn every_proof_is_exported_with_all_that_its_reason_rests_on() {
    let sandbox = built("possible.c", POSSIBLE);
    let export = sandbox.primrose("paths --solver --proofs -").json();
    let report = sandbox.primrose("paths --solver --json").json();
    for key in ["infeasible", "infeasible_if_defined"] {
        let sum: u128 = list(&export["functions"]).iter().map(|function| number(&function[key])).sum();
        assert_eq!(sum, number(&report[key]));
    }
    assert_eq!(export["provenance"], report["provenance"]);
    let proofs: Vec<_> = list(&export["functions"]).iter().flat_map(|one| list(&one["proofs"])).collect();
    assert!(proofs.iter().all(|proof| list(&proof["steps"]).len() > 1));
    let reasons: Vec<_> = proofs.iter().map(|proof| proof["reason"].as_str().unwrap()).collect();
    for reason in [
        "line 10 needs `r->broken == 0`, but line 9 called `step(r)`, line 5 called `refuse(r, '?')`, \
         line 4 set `r->broken = 1` and line 10 had taken `r->broken != 0`",
        "line 43 needs `mode == 7`, but line 41 called `choose(n)`, line 38 branched on `(n & 1) != 0`, \
         line 38 set `mode = ((n & 1) != 0) ? 4 : 7` and line 42 took `(n & 1) != 0`",
        "line 50 needs `((a ^ b) & 1) != 0`, but line 49 took `(a + b) == 6`",
    ] {
        assert!(reasons.contains(&reason), "{reason} is not among {reasons:#?}");
    }
}

#[test]
fn a_call_with_the_values_of_a_route_takes_it() {
    let library = "static int odd(long n) { return n % 2 != 0; }
int mixed(int a, unsigned char b, long c, _Bool d) {
  int sum = 0;
  if (a * 7 + b == -1000) sum += 1;
  if ((unsigned)a >> 29 == 5) sum += 2;
  if (odd(c) && c / 3 < -4000000000) sum += 4;
  switch (b ^ 0x5a) { case 3: sum += 8; break; case 200: return d ? 1 : sum; }
  return sum;
}
int sum_to(int n, const int *unused) {
  int sum = 0;
  for (int i = 0; i < n; i++) sum += i;
  if (sum == 10) return 1;
  return 0;
}
int reads(int n, int *p) { if (n > 3 && *p) return 1; return 0; }
";
    let sandbox = built("library.c", format!("{library}int main(void) {{}}\n"));
    let reads = routes(&sandbox, "--next --function reads");
    assert!(reads.iter().all(|route| list(&route["values"]).is_empty() == (conditions(route).len() == 2)));
    for (name, parameters) in [("mixed", &["a", "b", "c", "d"][..]), ("sum_to", &["n", "unused"])] {
        let plan = routes(&sandbox, &format!("--next 100 --function {name}"));
        assert!(plan.len() > 2, "{plan:#?}");
        let call = |(index, route): (usize, &Value)| {
            let values: Vec<_> = list(&route["values"]).iter().filter_map(Value::as_str).collect();
            let value = |name| values.iter().find_map(|value| value.strip_prefix(&format!("{name} = ")));
            let arguments: Vec<_> = parameters.iter().map(|name| value(name).unwrap_or("0")).collect();
            format!("if (count == {index} + 1) {name}({});\n", arguments.join(", "))
        };
        let calls: String = plan.iter().enumerate().map(call).collect();
        let main = format!("#include <stdbool.h>\nint main(int count, char **words) {{\n{calls}}}\n");
        build(sandbox.write("library.c", format!("{library}{main}")), &["library.c"]);
        let mut promised = 0;
        for (index, route) in plan.iter().enumerate() {
            run(&sandbox, &vec!["x"; index]);
            promised += number(&route["covers"]);
            assert_eq!(figures(&sandbox, &format!("--function {name}"))[name].0, promised, "{route:#}");
        }
    }
}

#[test]
fn no_route_ends_in_a_fault_and_one_that_aborts_comes_last() {
    let source = "#include <stdlib.h>
int sink;
int late(int *p) { if (!p) sink++; return *p; }
void checked(int n) { if (n < 0) abort(); if (n > 5 && n != 9) sink++; }
static void spin(void) { for (;;) sink++; }
void serve(int n) { if (n) sink++; spin(); }
int main(void) {}
";
    let sandbox = built("ends.c", source);
    let of = |name: &str| routes(&sandbox, &format!("--next --function {name}"));
    assert_eq!(of("late").iter().map(conditions).collect::<Vec<_>>(), [["p != NULL"]]);
    assert_eq!(conditions(&of("checked")[3]), ["n < 0"]);
    assert_eq!(of("serve").len(), 2);
}

#[test]
fn a_function_that_a_test_can_call_comes_before_one_that_it_cannot() {
    let source = "static int one(void) { return 1; }
static int
two(void) { return 2; }
static int unrelated;
int open_to_all(int n) { if (n) return one(); return two(); }
int main(void) {}
";
    let sandbox = built("linkage.c", source);
    run(&sandbox, &[]);
    let plan = routes(&sandbox, "--next");
    let names: Vec<_> = plan.iter().map(|route| &route["name"]).collect();
    assert_eq!(names, ["open_to_all", "open_to_all", "one", "two"]);
}

#[test]
fn an_easy_route_is_found_behind_many_that_only_seem_easy() {
    let doubtful = |n| format!("void doubtful_{n}(void) {{ if (rand()) sink++; }}\n");
    let doubtful: String = (0..40).map(doubtful).collect();
    let easy = "void easy(int n) { if (n > 0) if (n < 9) sink++; }\nint main(void) {}\n";
    let sandbox = built("many.c", format!("int rand(void), sink;\n{doubtful}{easy}"));
    run(&sandbox, &[]);
    assert!(routes(&sandbox, "--next 3").iter().all(|route| route["name"] == "easy"));
}

#[test]
fn a_reason_goes_into_the_callee_that_it_rests_on() {
    let source = "static int sign(int n) {
  if (n < 0) return -1;
  return 1;
}
int user(int n) {
  if (sign(n) == 0) return 1;
  return 0;
}
int main(void) {}
";
    let listed = built("callee.c", source).primrose("paths --function user --list infeasible").succeeds();
    let reason = "line 6 needs `sign(n) == 0`, but line 6 called `sign(n)`, line 3 returns `1` and line 2 returns `-1`";
    assert!(listed.contains(reason), "{listed}");
}

#[test]
fn a_rejected_route_makes_way_for_the_next() {
    let sandbox = built("possible.c", POSSIBLE);
    let ids = |options: &str| -> Vec<_> {
        let plan = routes(&sandbox, &format!("--function bitwise {options}"));
        plan.iter().map(|route| route["id"].as_str().unwrap().to_owned()).collect()
    };
    let all = ids("--next 4");
    assert_eq!(ids(&format!("--next 2 --reject {},{}", all[0], all[2])), [all[1].clone(), all[3].clone()]);
    assert!(sandbox.primrose("paths --next --reject 3").fails().contains("eight hexadecimal digits"));
}

#[test]
fn conditions_and_reasons_quote_the_source() {
    let source = "enum mode { HEAD = 16180, FLAGS, TIME };
#define LIMIT 40
#define READY 0x10
void stop(void) { for (;;); }
int kinds(enum mode mode, char c, unsigned char u, int n) {
  if (mode == HEAD) return 1;
  if (c == '#') return 2;
  if (u < 0x80) return 3;
  if (n < LIMIT) return 4;
  if (n & READY) return 5;
  switch (mode) { case FLAGS: return 6; case TIME: return 7; }
  return 0;
}
int ends(int n) {
  if (n) stop();
  return 0;
}
int main(void) {}
";
    for source in [source.to_owned(), format!("\u{feff}{}", source.replace('\n', "\r\n").replace("  ", "\t"))]
    {
        let sandbox = built("quoted.c", source);
        let plan = routes(&sandbox, "--next 20 --function kinds");
        let longest = plan.iter().map(conditions).find(|tests| tests.last() == Some(&"mode == TIME"));
        let expected =
            ["mode != HEAD", "c != '#'", "u >= 0x80", "n >= LIMIT", "(n & READY) == 0", "mode == TIME"];
        assert_eq!(longest.as_deref(), Some(&expected[..]), "{plan:#?}");
        let head = plan.iter().find(|route| conditions(route) == ["mode == HEAD"]).unwrap();
        assert_eq!([&head["arguments"][0], &head["values"][0]], ["mode == HEAD", "mode = HEAD"]);
        let text = sandbox.primrose("paths --next 20 --function kinds").succeeds();
        assert!(text.contains("Arguments: mode == TIME, c != '#', "), "{text}");
        let listed = sandbox.primrose("paths --function ends --list infeasible").succeeds_silently();
        assert!(listed.contains("the call `stop()` on line 15 never returns"), "{listed}");
    }
}

#[test]
fn a_constant_takes_the_name_that_it_has_elsewhere_in_the_function() {
    let source = "enum mode { OK, TYPE = 16191, LEN, SAME = LEN };
int kinds(enum mode mode, enum mode other, unsigned n) {
  if (other == OK || other == TYPE) return 1;
  if (other == LEN) return 2;
  if (mode == SAME) n++;
  int sum = (mode == TYPE ? 128 : 0) + (mode == LEN ? 256 : 0);
  if (n) sum += (mode == 7 ? 3 : 5) + (!n ? OK : 9);
  return sum + (other == LEN ? 4 : 0) + (other == SAME ? 8 : 0);
}
int main(void) {}
";
    let sandbox = built("names.c", source);
    let plan = routes(&sandbox, "--next 100 --function kinds");
    let on_line = |line: u32| -> BTreeSet<_> {
        let all = plan.iter().flat_map(|route| list(&route["decisions"]));
        let own = all.filter(|decision| decision["line"] == line);
        own.filter_map(|decision| Some(decision["condition"].as_str()?.replace("!=", "=="))).collect()
    };
    assert_eq!(Vec::from_iter(on_line(6)), ["mode == LEN", "mode == TYPE"]);
    assert_eq!(Vec::from_iter(on_line(7)), ["mode == 7", "n == 0"]);
    assert_eq!(Vec::from_iter(on_line(8)), ["other == 16192"]);
}

#[test]
fn a_reason_follows_a_callee_s_result_through_joins() {
    let source = "int sink;
static int undo(int n) {
  int status = 0;
  if (n) sink++;
  return status;
}
int play(int a, int b) {
  int status = 0;
  if (a) {
    if (b) status = undo(b);
    sink++;
  }
  if (status) return 1;
  return 0;
}
int main(void) {}
";
    let listed = built("joins.c", source).primrose("paths --function play --list infeasible").succeeds();
    let reason = "line 13 needs `status != 0`, but line 10 set `status = undo(b)`, line 3 set `status = 0`";
    assert!(listed.contains(reason) && !listed.contains("cannot hold there"), "{listed}");
}

/// Only a SAT solver with room for two multipliers sees that `hard` never returns 1.
#[test]
fn the_pages_of_a_large_program_withhold_what_they_could_not_check() {
    let hard = "int hard(unsigned long a, unsigned long b, unsigned long c) {
  if (a * b + c * c == 0x123456789abcdef1)
    if ((((a & b) ^ c) & 1) == 0) return 1;
  return 0;
}
int main(void) {}
";
    let filler: String = (0..7000).map(|n| format!("void filler_{n}(void) {{}}\n")).collect();
    let sandbox = built("large.c", format!("{hard}{filler}"));
    let page = |options: &str| {
        sandbox.primrose("paths --html report").words(options).succeeds();
        sandbox.shell("cat report/pages/hard_*.html").succeeds()
    };
    let (shared, alone) = (page(""), page("--function hard"));
    assert!(shared.contains("no time to check") && !alone.contains("no time to check"));
    for page in [shared, alone] {
        assert!(page.contains("Route 1") && !page.contains("&amp; 1) == 0</code>"), "{page}");
    }
}
