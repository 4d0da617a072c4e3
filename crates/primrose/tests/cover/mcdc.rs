//! Masking MC/DC: against its definition on generated expressions, and on the ways to write a decision.

use std::collections::BTreeSet;
use std::fmt::Write;

use fastrand::Rng;
use primrose_testkit::{Run, Toolchain, sandbox};
use serde_json::Value;

use crate::runtime::METHODS;
use crate::{Covering, function, list};

enum Formula {
    /// `v[n]`, in one of [`SPELLINGS`].
    Condition(usize, usize),
    Not(Box<Formula>),
    /// `&&` if true, and otherwise `||`.
    Binary(bool, Box<[Formula; 2]>),
}

/// The last does not come back if its variable is 2.
const SPELLINGS: [&str; 4] = ["v[#]", "v[#] > 0", "v[#] != 0", "get(v[#])"];
const CUTS_SHORT: i32 = 2;

/// The ways to use a decision. `stop` does not come back, so it leaves the run's prime path unfinished.
const USES: [&str; 9] = [
    "if (@) sink++;",
    "if (@) stop(); else stop(); sink++; if (sink) sink--;",
    "if (@) ; else sink++;",
    "while (@) break;",
    "for (int i = 0; i < 2; i++) { if (@) continue; sink++; }",
    "do { sink++; if (sink & 1) return 0; } while (@); sink &= ~1;",
    "return @ ? sink : 7;",
    "if (__builtin_expect(!!(@), 0)) sink++;",
    "return @;",
];

impl Formula {
    fn random(random: &mut Rng, conditions: std::ops::Range<usize>) -> Self {
        let formula = if conditions.len() == 1 {
            Self::Condition(conditions.start, random.usize(..SPELLINGS.len()))
        } else {
            let middle = random.usize(conditions.start + 1..conditions.end);
            let parts =
                [conditions.start..middle, middle..conditions.end].map(|own| Self::random(random, own));
            Self::Binary(random.bool(), parts.into())
        };
        if random.u8(..4) == 0 { Self::Not(formula.into()) } else { formula }
    }

    fn text(&self) -> String {
        match self {
            Self::Condition(index, spelling) => SPELLINGS[*spelling].replace('#', &index.to_string()),
            Self::Not(inner) => format!("!({})", inner.text()),
            Self::Binary(is_and, parts) => {
                let [left, right] = parts.each_ref().map(|part| match part {
                    Self::Binary(inner, _) if *is_and && !inner => format!("({})", part.text()),
                    _ => part.text(),
                });
                format!("{left} {} {right}", if *is_and { "&&" } else { "||" })
            }
        }
    }

    /// Nothing if the evaluation is cut short.
    fn evaluate(&self, values: &[i32], evaluated: &mut Vec<usize>) -> Option<bool> {
        match self {
            &Self::Condition(index, spelling) => {
                evaluated.push(index);
                (values[index] != CUTS_SHORT || spelling + 1 < SPELLINGS.len()).then_some(values[index] != 0)
            }
            Self::Not(inner) => inner.evaluate(values, evaluated).map(|value| !value),
            Self::Binary(is_and, parts) => match parts[0].evaluate(values, evaluated)? {
                value if value != *is_and => Some(value),
                _ => parts[1].evaluate(values, evaluated),
            },
        }
    }

    /// By the definition: the conditions whose other value gives the other outcome, for some values of those that were
    /// not evaluated.
    fn shown(&self, values: &[i32]) -> BTreeSet<(usize, bool)> {
        let mut evaluated = Vec::new();
        let Some(outcome) = self.evaluate(values, &mut evaluated) else { return BTreeSet::new() };
        let free: Vec<_> = (0..values.len()).filter(|index| !evaluated.contains(index)).collect();
        let decides = |&index: &usize| {
            let mut other: Vec<i32> = values.iter().map(|&value| (value != 0).into()).collect();
            other[index] ^= 1;
            (0..1 << free.len()).any(|bits| {
                free.iter().enumerate().for_each(|(bit, &index)| other[index] = bits >> bit & 1);
                self.evaluate(&other, &mut Vec::new()) != Some(outcome)
            })
        };
        evaluated.iter().copied().filter(decides).map(|index| (index, values[index] != 0)).collect()
    }
}

const PRELUDE: &str = "#include <setjmp.h>
#ifdef __cplusplus
#define TRY(call) try { call; } catch (int) {}
void stop(void) { throw 0; }
#else
jmp_buf back;
#define TRY(call) if (!setjmp(back)) call;
void stop(void) { longjmp(back, 1); }
#endif
int sink;
int get(int value) { if (value == 2) stop(); return value; }
void run(int (*function)(const int *), const int *values) { sink = 1; TRY(function(values)) }
";

struct Case {
    formula: Formula,
    inputs: Vec<Vec<i32>>,
}

/// Each of its two runs has half of the inputs.
fn program(random: &mut Rng) -> (String, Vec<Case>) {
    let (mut source, mut calls, mut cases) = (PRELUDE.to_owned(), String::new(), Vec::new());
    for number in 0..108 {
        // A value of one condition is no decision.
        let used = USES[number / 12];
        let count = (1 + number % 12).max(if used == "return @;" { 2 } else { 1 });
        let formula = Formula::random(random, 0..count);
        let body = used.replace('@', &formula.text());
        writeln!(source, "int f{number}(const int *v) {{ {body} return 0; }}").unwrap();
        let value = |random: &mut Rng| if random.u8(..12) == 0 { CUTS_SHORT } else { random.i32(0..2) };
        let inputs: Vec<Vec<_>> =
            (0..random.usize(1..=3 * count)).map(|_| (0..count).map(|_| value(random)).collect()).collect();
        for (nth, input) in inputs.iter().enumerate() {
            let values = format!("{input:?}").replace('[', "{").replace(']', "}");
            writeln!(calls, "{{ {}, f{number}, {values} }},", nth % 2 + 1).unwrap();
        }
        cases.push(Case { formula, inputs });
    }
    source += &format!(
        "struct call {{ int run, (*function)(const int *), values[12]; }} calls[] = {{ {calls} }};
        int main(int count, char **words) {{
          for (unsigned i = 0; i < sizeof calls / sizeof *calls; i++)
            if (calls[i].run == count) run(calls[i].function, calls[i].values);
        }}"
    );
    (source, cases)
}

#[track_caller]
fn check(Case { formula, inputs }: &Case, function: &Value, context: &str) {
    let context = format!("{context}: {} on {inputs:?} in {}", formula.text(), spelled(function));
    let text = |condition: &Value| condition["text"].as_str().unwrap().to_owned();
    let mut decisions = list(&function["decisions"]).iter().map(|decision| list(&decision["conditions"]));
    let conditions = decisions.find(|all| text(&all[0]).contains("v[0]")).expect(&context);
    assert_eq!(conditions.len(), inputs[0].len(), "{context}");
    // A text has the `!`s that are directly on its condition.
    let is_negated = |index: usize| text(&conditions[index]).replace("!=", "").matches('!').count() % 2 == 1;
    let shown: BTreeSet<_> = inputs.iter().flat_map(|input| formula.shown(input)).collect();
    for (index, condition) in conditions.iter().enumerate() {
        let own = text(condition);
        assert!(own.contains(&format!("v[{index}]")) && own.matches("v[").count() == 1, "{context}");
        for value in [false, true] {
            let outcome = &condition[(value != is_negated(index)).to_string()];
            let expected = if shown.contains(&(index, value)) { "covered" } else { "missing" };
            assert_eq!(outcome["state"], expected, "v[{index}] = {value}; {context}");
            let Some(vector) = outcome["vector"].as_array() else { continue };
            let input =
                |(at, own): (usize, &Value)| i32::from(own.as_bool().unwrap_or(false) != is_negated(at));
            let input: Vec<_> = vector.iter().enumerate().map(input).collect();
            assert!(formula.shown(&input).contains(&(index, value)), "{input:?}; {context}");
        }
    }
}

#[test]
fn generated_expressions_agree_with_the_definition() {
    let builds = [
        (Toolchain::Gcc12.cc(), "-O0"),
        (Toolchain::Gcc12.cxx(), "-O1"),
        (Toolchain::Gcc16.cc(), "-O1"),
        (Toolchain::Gcc16.cxx(), "-O0 -static-libstdc++"),
        (Toolchain::Clang19.cc(), "-O0"),
        (Toolchain::Clang22.cxx(), "-O2"),
    ];
    for (seed, (compiler, options)) in (0..).zip(builds) {
        let (source, cases) = program(&mut Rng::with_seed(seed));
        // Clang has one form of tracking.
        for &method in &METHODS[if compiler.to_string_lossy().contains("clang") { 2 } else { 0 }..] {
            let sandbox = sandbox!();
            sandbox.write("a.c", &source);
            sandbox
                .primrose("cover --method")
                .arg(method)
                .arg(&compiler)
                .words(options)
                .words("-w a.c")
                .succeeds();
            sandbox.program("a.out").succeeds();
            sandbox.program("a.out second").succeeds();
            let report = sandbox.primrose("paths --json --decisions").json();
            for (number, case) in cases.iter().enumerate() {
                let is_its = |own: &&Value| {
                    own["name"].as_str().unwrap().split('(').next() == Some(&format!("f{number}"))
                };
                let function = list(&report["functions"]).iter().find(is_its).unwrap();
                check(case, function, &format!("{compiler:?} {method}"));
            }
        }
    }
}

/// Each decision as its conditions' texts, each with a sign for true and for false.
fn spelled(function: &Value) -> String {
    let sign = |outcome: &Value| match outcome["state"].as_str().unwrap() {
        "covered" => '+',
        "missing" => '-',
        "infeasible" => 'i',
        _ => 'x',
    };
    let condition = |own: &Value| {
        format!("{} {}{}", own["text"].as_str().unwrap(), sign(&own["true"]), sign(&own["false"]))
    };
    let decision = |own: &Value| Vec::from_iter(list(&own["conditions"]).iter().map(condition)).join(", ");
    Vec::from_iter(list(&function["decisions"]).iter().map(|own| format!("[{}]", decision(own)))).join(" ")
}

/// A case has its function's decisions on the line before it, after `//=`, and after each `| Clang:` a form that they may have there.
#[test]
fn decisions_are_those_of_the_source() {
    let c = include_str!("mcdc/decisions.c");
    let cxx = include_str!("mcdc/decisions.cc");
    let awaits = include_str!("mcdc/awaits.cc");
    let fortran = include_str!("mcdc/decisions.f90");
    let mut wrong = Vec::new();
    for (toolchain, method) in [Toolchain::Gcc12, Toolchain::Gcc16, Toolchain::Clang19, Toolchain::Clang22]
        .into_iter()
        .zip(METHODS.into_iter().cycle())
    {
        let mut builds =
            vec![(toolchain.cc(), "a.c", c), (toolchain.cxx(), "a.cc", c), (toolchain.cxx(), "a.cc", cxx)];
        builds.push((toolchain.cxx(), "awaits.cc", awaits));
        builds
            .extend((toolchain == Toolchain::Gcc12).then(|| (toolchain.tool("gfortran"), "a.f90", fortran)));
        for (compiler, file, source) in builds {
            let sandbox = sandbox!();
            sandbox.write(file, source);
            let options = match file {
                "a.f90" => "-ffrontend-optimize",
                "awaits.cc" => "-static-libstdc++ -std=c++20",
                _ => "-static-libstdc++",
            };
            sandbox
                .primrose("cover --method")
                .arg(method)
                .arg(&compiler)
                .words(options)
                .args(["-w", file])
                .succeeds();
            sandbox.program("a.out").succeeds();
            let report = sandbox.primrose("paths --json --decisions").json();
            for (next, line) in (2..).zip(source.lines()) {
                let Some((_, expected)) = line.split_once("//= ") else { continue };
                let functions = list(&report["functions"]).iter().filter(|own| own["line"] == next);
                let found = String::from_iter(functions.map(spelled)).replace("frame_ptr->", "");
                let forms = Vec::from_iter(expected.split(" | Clang: "));
                let forms = if toolchain.is_clang() && forms.len() > 1 { &forms[1..] } else { &forms[..1] };
                wrong.extend(
                    (!forms.contains(&&*found)).then(|| format!("{toolchain:?} {file}:{next}: {found}")),
                );
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_decision_may_have_hundreds_of_conditions() {
    let sandbox = sandbox!();
    let pairs: Vec<_> = (0..200).map(|pair| format!("(v[{}] || v[{}])", 2 * pair, 2 * pair + 1)).collect();
    let main = "int main() { int v[400]; for (int i = 0; i < 400; i++) v[i] = i & 1; wide(v); }";
    sandbox.write("a.c", format!("int wide(int *v) {{ return {}; }}\n{main}", pairs.join("\n&& ")));
    sandbox.cover("a.c");
    sandbox.program("a.out").succeeds();
    let report = sandbox.report("");
    let mcdc = &function(&report, "wide")["metrics"]["mcdc"];
    assert_eq!([&mcdc["covered"], &mcdc["total"]], ["200", "800"]);
}

/// The automaton forgets what came before the loop, so it may only fall short.
#[test]
fn a_loop_in_a_condition_keeps_the_evaluation() {
    for (method, expected) in [("", "[a +-, b --, c ++]"), ("--method automaton", "[a --, b --, c ++]")] {
        let sandbox = sandbox!();
        sandbox.write(
            "a.c",
            "int sink;\nint f(int a, int b, int c) { return (a || b) && (({ do sink++; while (sink % 3); }), c); }\n\
             int main() { f(1, 0, 1); f(0, 1, 0); }\n",
        );
        sandbox.primrose("cover").words(method).words("gcc a.c").succeeds_silently();
        sandbox.program("a.out").succeeds();
        let found = spelled(function(&sandbox.report("--decisions"), "f"));
        let found = found.replace("({ do sink++; while (sink % 3); }), ", "");
        assert_eq!(found, format!("{expected} [sink % 3 ++]"), "{method}");
    }
}

#[test]
fn a_capped_run_covers_no_masked_outcome() {
    let sandbox = sandbox!();
    let tests: String =
        (0..16).map(|bit| format!("if ((n >> {bit} & 1 || a) && c) sink++; else sink--;\n")).collect();
    let main = "int main() { for (int n = 0; n < 1 << 16; n++) wide(n, 1, 0); }";
    sandbox.write("a.c", format!("int sink;\nvoid wide(int n, int a, int c) {{\n{tests}}}\n{main}\n"));
    sandbox.cover("a.c");
    sandbox.program("a.out").env("PRIMROSE_MEMORY", "64K").succeeds();
    let report = sandbox.report("--decisions");
    let wide = function(&report, "wide");
    assert_eq!(wide["capped"], true);
    let expected: Vec<_> = (0..16).map(|bit| format!("[n >> {bit} & 1 --, a --, c -+]")).collect();
    assert_eq!(spelled(wide), expected.join(" "));
}

#[test]
fn every_format_has_the_outcomes() {
    let sandbox = sandbox!();
    sandbox.write(
        "a.c",
        "int f(int a, int b, int n) {\n  if ((a || b) && n > 9)\n    return n > 5 ? 1 : n;\n  return 0;\n}\n\
         int main() { f(1, 0, 10); f(0, 1, 0); }\n",
    );
    sandbox.cover("a.c");
    sandbox.program("a.out").succeeds();
    let listing = sandbox.primrose("paths --decisions=untested --function f").succeeds_silently();
    let expected = "\
f at a.c:1: covered 4 of 7 outcomes (57.1%), with 1 more infeasible

  2  if ((a || b) && n > 9)
    c1  2:8   a      true   covered
                     false  missing: test c1=F c2=F
    c2  2:13  b      true   missing: test c1=F c2=T c3=T
                     false  missing: test c1=F c2=F
    c3  2:19  n > 9  true   covered
                     false  covered
";
    assert!(listing.starts_with(expected), "{listing}");
    let all = sandbox.primrose("paths --decisions").succeeds_silently();
    assert!(all.contains("false  infeasible: line 3 needs"), "{all}");

    assert!(!sandbox.primrose("paths --lcov -").succeeds_silently().contains("MC"));
    let tracefile = sandbox.primrose("paths --lcov - --lcov-mcdc").succeeds_silently();
    for record in
        ["MCDC:2,3,t,1,0,a\nMCDC:2,3,f,0,0,a\nMCDC:2,3,t,0,1,b\n", "MCDC:3,1,f,0,0,n > 5\nMCF:8\nMCH:4\n"]
    {
        assert!(tracefile.contains(record), "{tracefile}");
    }
    let xml = sandbox.primrose("paths --cobertura -").succeeds_silently();
    assert!(xml.contains(r#"<condition number="1" type="mcdc" coverage="0%">"#), "{xml}");
}

/// The two have one graph and the same statements, so the runs of the first still count.
#[test]
fn runs_from_before_two_decisions_became_one_are_judged_anew() {
    for method in METHODS {
        let sandbox = sandbox!();
        for (test, is_run) in [("if (a) if (b)", true), ("if (a && b)", false)] {
            let main = "int main() { f(1, 0); }";
            sandbox.write(
                "a.c",
                format!("int sink;\nvoid f(int a, int b) {{ {test} sink = 1; sink++; }}\n{main}\n"),
            );
            sandbox.primrose("cover --method").arg(method).words("gcc a.c").succeeds_silently();
            is_run.then(|| sandbox.program("a.out").succeeds());
        }
        assert_eq!(spelled(function(&sandbox.report("--decisions"), "f")), "[a --, b -+]", "{method}");
    }
}

#[test]
fn released_data_says_that_it_needs_a_rebuild() {
    let data = primrose_testkit::root().join("crates/coverage/tests/version_1/bitset");
    let listing = sandbox!().primrose("paths --decisions --data").arg(data).succeeds();
    assert!(listing.contains("MC/DC needs a rebuild: it leaves out 2 functions"), "{listing}");
}
