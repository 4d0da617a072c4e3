//! Nothing recurses on the depth of its input.

use primrose_testkit::Run;

use crate::{Capped, each, figures};

const DEPTH: usize = 2500;

#[test]
fn every_test_of_a_long_else_if_chain_knows_the_first() {
    let arms = each(DEPTH, |arm| format!("if (x == {}) sink = {arm}; else\n", 3 * arm));
    let source =
        format!("int sink;\nvoid f(int x) {{\n{arms}if (x == 0) sink++;\n}}\nint main(void) {{ f(1); }}");
    let capped = Capped::new("a.c", &source);
    assert_eq!(figures(&capped.coverage("")), ["1", "1", &(DEPTH + 2).to_string()]);
    capped.shell("primrose paths --html report --next --lcov lines").succeeds_silently();
}

#[test]
fn deeply_nested_loops_are_counted_and_cloned() {
    let depth = 60;
    let loops = each(depth, |at| format!("for (int i{at} = 0; i{at} < n; i{at}++)\n"));
    let source = format!(
        "int a[9], n = 1;\nvoid f(void) {{\n{loops}a[i59] += 3;\n}}\nint main(void) {{ f(); return *a - 3; }}"
    );
    let capped = Capped::new("a.c", &source);
    let function = capped.coverage("");
    assert_eq!(
        [&function["covered"], &function["total"]],
        ["3", &(depth * depth + 5 * depth - 1).to_string()]
    );
    capped.shell("primrose multiversion gcc -O3 a.c; ./a.out").succeeds_silently();
}

#[test]
fn deep_expressions_types_and_calls_are_analysed_and_spelled() {
    let types = each(DEPTH / 5, |at| format!("struct s{} {{ struct s{at} a; }};\n", at + 1));
    let calls = each(DEPTH, |at| format!("static int g{}(void) {{ return g{at}(); }}\n", at + 1));
    let (fields, links, sum) = (".a".repeat(DEPTH / 5), "->next".repeat(DEPTH), "+ (x & 1)".repeat(DEPTH));
    let source = format!(
        "struct s0 {{ unsigned char x; }};\n{types}struct s{} s;\nstruct list {{ struct list *next; }} list = {{&list}};\n\
         static int g0(void) {{ return 7; }}\n{calls}\
         int f(unsigned x) {{\nint y = s{fields}.x;\nif (y > 255) return 1;\nif (!(&list){links}) return 2;\n\
         if (0 {sum} > {DEPTH}) return 3;\nreturn g{DEPTH}();\n}}\nint main(void) {{ return f(1) - 7; }}",
        DEPTH / 5
    );
    let capped = Capped::new("a.c", &source);
    assert_eq!(figures(&capped.coverage("")), ["1", "2", "4"]);
    capped.shell("primrose paths --function f --list infeasible").succeeds_silently();
    let ranges = capped.function("primrose ranges --json --function f gcc -c a.c", "f");
    assert_eq!(ranges["conditions"].as_array().unwrap().len(), 2);
}
