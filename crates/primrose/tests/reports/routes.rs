use primrose_testkit::Run;
use serde_json::{Value, json};

use crate::{built, figures, list, number, run, tested_parser};

/// Whether a condition such as `c != 0` or `c in {48..57, 40}` allows `name` to be `value`.
fn allows(condition: &str, name: &str, value: i64) -> bool {
    let Some(test) = condition.strip_prefix(name).and_then(|rest| rest.strip_prefix(' ')) else {
        return true;
    };
    let (sign, operand) =
        test.strip_prefix("not in ").map_or_else(|| test.split_once(' ').unwrap(), |set| ("!=", set));
    let constant = |text: &str| match text.trim_matches(['.', ' ']).as_bytes() {
        [b'\'', character, b'\''] => i64::from(*character),
        _ => text.parse().unwrap(),
    };
    let spans = operand.trim_matches(['{', '}']).split(", ").map(|span| {
        let (low, high) = span.split_once("..").unwrap_or((span, span));
        constant(low)..=constant(high)
    });
    let spans: Vec<std::ops::RangeInclusive<i64>> = spans.collect();
    match sign {
        "==" | "in" => spans.iter().any(|span| span.contains(&value)),
        "!=" => !spans.iter().any(|span| span.contains(&value)),
        "<=" => value <= *spans[0].start(),
        ">=" => value >= *spans[0].start(),
        _ => panic!("cannot read `{condition}`"),
    }
}

/// The parser's arguments for a route, from nothing but what the route says.
fn arguments_for(route: &Value) -> [String; 3] {
    let tests = list(&route["decisions"]).iter().filter(|decision| decision["line"] == 10);
    let character = |decision: &Value| {
        (b'!'..=b'~')
            .find(|&c| allows(decision["condition"].as_str().unwrap(), "c", c.into()))
            .map(char::from)
            .unwrap()
    };
    let integer = |name| {
        let fits = |&value: &i64| {
            list(&route["arguments"]).iter().all(|test| allows(test.as_str().unwrap(), name, value))
        };
        (0..100).find(fits).unwrap().to_string()
    };
    [tests.map(character).collect(), integer("strict"), integer("deepest")]
}

#[test]
fn following_the_routes_covers_just_what_they_promised() {
    let sandbox = tested_parser();
    let covered = || figures(&sandbox, "")["count_numbers"].0;
    let mut tests = 0;
    loop {
        let plan = sandbox.primrose("paths --function count_numbers --next --json").json();
        let routes = list(&plan["routes"]);
        if routes.is_empty() {
            break;
        }
        for route in routes {
            let before = covered();
            run(&sandbox, &arguments_for(route).each_ref().map(String::as_str));
            assert_eq!(covered() - before, number(&route["covers"]), "{route:#}");
            assert_eq!(route["complete"], true);
            tests += 1;
        }
    }
    let report = sandbox.primrose("paths --function count_numbers --json").json();
    let feasible =
        number(&report["total"]) - number(&report["infeasible"]) - number(&report["infeasible_if_defined"]);
    println!("{tests} routes covered {} of {feasible}", covered());
    // No input takes the last three: two need a negative depth, and one a depth beyond the deepest.
    assert_eq!(covered(), feasible - 3);
    assert!(tests < feasible / 2, "{tests} routes for {feasible} paths");
}

#[test]
fn routes_are_found_among_ten_to_the_twenty_third_paths() {
    let tests: String = (0..77).map(|index| format!("  if (flags[{index}] == 'y')\n    sum++;\n")).collect();
    let main = "int main(int count, char **words) { return wide(words[1]); }";
    let sandbox = built(
        "wide.c",
        format!("int wide(const char *flags) {{\n  int sum = 0;\n{tests}  return sum;\n}}\n{main}\n"),
    );
    run(&sandbox, &[&"y".repeat(77)]);
    let plan = sandbox.primrose("paths --function wide --next 3 --json").json();
    for route in list(&plan["routes"]) {
        let flag = |decision: &Value| if decision["decision"] == "true" { 'y' } else { 'n' };
        let flags: String = list(&route["decisions"]).iter().map(flag).collect();
        assert!(flags.matches('n').count() <= 3, "routes stay close to what has run: {flags}");
        run(&sandbox, &[&flags]);
    }
    assert_eq!(figures(&sandbox, "")["wide"], (4, 1 << 77));
    let tracefile = sandbox.primrose("paths --function wide --lcov - --html report").succeeds_silently();
    assert!(tracefile.contains("BRF:154\nBRH:80\n"), "each route takes a new branch: {tracefile}");
}

#[test]
fn routes_hold_no_contradiction_and_say_what_the_arguments_must_be() {
    let sandbox = built(
        "needs.c",
        "int sink;
void twice(int n) { if (n > 0) sink++; if (n > 5) sink--; }
void order(int a, int b) { if (a < b) sink++; }
void bits(unsigned flags) { if (flags & 4) sink++; }
void null(int *p) { if (!p) sink++; sink += *p; if (sink) sink++; }
void real(double x) { if (x >= 1.5) sink++; }
int main(void) {}
",
    );
    let arguments = |name: &str| {
        let plan = sandbox.primrose("paths --next 9 --json --function").arg(name).json();
        let mut all: Vec<_> = list(&plan["routes"]).iter().map(|route| route["arguments"].clone()).collect();
        all.sort_by_key(Value::to_string);
        Value::from(all)
    };
    assert_eq!(arguments("twice"), json!([["n <= 0"], ["n >= 1", "n <= 5"], ["n >= 6"]]));
    assert!(list(&arguments("order")[0]).contains(&json!("a < b")), "{}", arguments("order"));
    assert_eq!(arguments("bits")[0].as_array().unwrap().last(), Some(&json!("(flags & 0x4) == 0x0")));
    assert_eq!(arguments("null"), json!([["p != NULL"], ["p != NULL"]]));
    assert_eq!(arguments("real")[1], json!(["x >= 1.5"]));
}

#[test]
fn a_counted_loop_is_shown_once_and_an_endless_one_leaves_the_route_open() {
    let loop_of = |trips| format!("(void) {{\n  for (int i = 0; i < {trips}; i++)\n    sink += i;\n}}\n");
    let text =
        format!("int sink;\nvoid few{}void many{}int main(void) {{}}\n", loop_of(40), loop_of(1_000_000));
    let sandbox = built("loops.c", text);
    let few = sandbox.primrose("paths --function few --next").succeeds_silently();
    assert!(
        few.contains("covers 4 more paths") && few.contains("\n   40 times:\n   | 3:21  true   i < 40"),
        "{few}"
    );
    let many = sandbox.primrose("paths --function many --next").succeeds_silently();
    assert!(many.contains("covers 3 more paths") && many.contains("stops short of an exit"), "{many}");
}

/// The compiler is the judge: each condition, pasted into C, must agree with the test that it was made from.
#[test]
fn a_condition_means_in_c_what_the_test_does() {
    let tests = [
        ("(unsigned char)i == 0", "(uint8_t)i == 0"),
        ("(unsigned)i < (unsigned)j", "(uint32_t)i < (uint32_t)j"),
        ("(int)(i / 3.0) == 1", "(int32_t)(i / 3.0) == 1"),
        ("(double)i / (j | 1) > 1", "((double)i / (j | 1)) > 1.0"),
        ("u >= v + (v - 262)", "u >= ((v * 2) - 262)"),
        ("u - 262 > 9", "(u - 262) > 9"),
        ("(i & 0x180) != 0", "(i & 0x180) != 0"),
        ("p[i] > p[i + 1]", "p[i] > p[i + 1]"),
        ("p[i - 1] > p[-2]", "p[i - 1] > p[-2]"),
        ("p[2 * j] > *(p - j)", "p[j * 2] > p[-j]"),
        ("q - p > 3", "((char *)q - (char *)p) > 12"),
        ("(*list)->n > list[1]->n", "(*list)->n > list[1]->n"),
    ];
    let head = "#include <stdint.h>\nstruct item { int n; };\nint sink;\n";
    let parameters = "int i, int j, unsigned u, unsigned v, int *p, int *q, struct item **list";
    let functions = tests.iter().enumerate();
    let functions =
        functions.map(|(n, (test, _))| format!("void f{n}({parameters}) {{ if ({test}) sink++; }}\n"));
    let sandbox = built("tests.c", format!("{head}{}int main(void) {{}}\n", functions.collect::<String>()));
    let mut checks = String::new();
    for (n, (test, expected)) in tests.iter().enumerate() {
        let plan = sandbox.primrose(&format!("paths --next --json --function f{n}")).json();
        let mut decisions = list(&plan["routes"]).iter().map(|route| &route["decisions"][0]);
        let condition = &decisions.find(|decision| decision["decision"] == "true").unwrap()["condition"];
        assert_eq!(condition, expected);
        checks += &format!("if (({test}) != ({expected})) return {n} + 1;\n");
    }
    let judge = format!(
        "{head}static int check({parameters}) {{ {checks} return 0; }}
int main(void) {{
  static int numbers[2000];
  for (int k = 0; k < 2000; k++) numbers[k] = k * 7919 % 101;
  for (int i = -300; i < 300; i++)
    for (int j = -9; j < 300; j++) {{
      struct item one = {{i}}, two = {{j}}, *list[] = {{&one, &two}};
      int wrong = check(i, j, i, j, numbers + 1000, numbers + 1000 + j, list);
      if (wrong) return wrong;
    }}
}}"
    );
    sandbox.write("judge.c", judge).shell("gcc judge.c -o judge && ./judge").succeeds();
}

#[test]
fn cxx_is_quoted_as_its_source_has_it() {
    let sandbox = built(
        "label.cc",
        "#include <string>
namespace geo { std::string label(const std::string &s) { if (s.empty() || s[0] == '#') return {}; return s; } }
int main() {}
",
    );
    let routes = sandbox.primrose("paths --function geo::label --next").succeeds_silently();
    assert!(
        routes.contains("1. geo::label(std::string const&) at") && routes.contains(" !empty(s) "),
        "{routes}"
    );
    let proofs = sandbox
        .primrose("paths --list infeasible --function")
        .arg("geo::label(std::string const&)")
        .succeeds();
    assert!(proofs.contains("covered 0 of 3 paths") && proofs.contains("No path is infeasible"), "{proofs}");
}
