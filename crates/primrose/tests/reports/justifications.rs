//! `primrose justify`, and what its entries do to a report.

use primrose_testkit::{Run, Sandbox, text};
use serde_json::Value;

use crate::{STORE, build, built, list, run};

const FILE: &str = "primrose-justifications.toml";

fn tested(source: &str) -> Sandbox {
    let sandbox = built("store.c", source);
    run(&sandbox, &[]);
    sandbox
}

#[track_caller]
fn justify(sandbox: &Sandbox, subject: &str) -> String {
    sandbox.primrose("justify --reason because").words(subject).succeeds_silently()
}

fn report(sandbox: &Sandbox, function: &str) -> Value {
    sandbox.primrose("paths --json --function").arg(function).json()
}

/// The justified paths, lines, branches and MC/DC outcomes.
fn justified(report: &Value) -> [&str; 4] {
    [report, &report["metrics"]["lines"], &report["metrics"]["branches"], &report["metrics"]["mcdc"]]
        .map(|own| own["justified"].as_str().unwrap())
}

fn states(sandbox: &Sandbox) -> Vec<String> {
    let report = sandbox.primrose("paths --json").json();
    list(&report["justifications"]).iter().map(|one| one["state"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_decision_excuses_its_paths_lines_and_branch_until_a_run_makes_it() {
    let sandbox = tested(STORE);
    let gate = || {
        sandbox.primrose("paths --function store --fail-under 100,each=100,lines=100,branches=100,mcdc=100")
    };
    gate().fails();
    assert!(justify(&sandbox, "--decision 8=true").starts_with("Justified 2 paths of store at store.c:4"));
    let own = report(&sandbox, "store");
    assert_eq!(justified(&own), ["2", "2", "1", "1"]);
    assert_eq!([&own["covered"], &own["total"], &own["feasible"]], ["2", "4", "2"]);
    assert!(gate().succeeds_silently().contains("justified"));
    assert!(
        sandbox.primrose("paths --function store --list untested").succeeds().contains("No path is untested")
    );
    assert_eq!(list(&sandbox.primrose("paths --function store --next --json").json()["routes"]).len(), 0);
    assert_eq!(justified(&sandbox.primrose("paths --json --no-justifications").json()), ["0"; 4]);

    run(&sandbox, &["broken"]);
    assert_eq!(
        (states(&sandbox), justified(&report(&sandbox, "store"))),
        (vec!["contradicted".into()], ["0"; 4])
    );
    let failure = sandbox.primrose("paths --fail-on bad-justification").fails();
    assert!(failure.contains(&format!("contradicted: {FILE}:4, for store in store.c")), "{failure}");
    assert!(sandbox.primrose("justify --reason no --decision 8=true").fails().contains("already covered"));
}

#[test]
fn decisions_far_apart_excuse_every_way_between_them_and_no_branch() {
    let sandbox = tested(STORE);
    justify(&sandbox, "--decision 16=true 20=true");
    assert_eq!(justified(&report(&sandbox, "ends")), ["2", "0", "0", "0"]);
    assert_eq!(report(&sandbox, "ends")["mean"], 100.0);
    run(&sandbox, &["broken"]);
    assert_eq!(states(&sandbox), ["contradicted"]);
}

#[test]
fn paths_excuse_a_line_only_once_all_through_it_are_justified() {
    let sandbox = tested(STORE);
    let untested = sandbox.primrose("paths --function store --list untested --json").json();
    let paths = list(&untested["functions"][0]["paths"]);
    for (path, expected) in paths.iter().zip([["1", "0", "0", "0"], ["2", "2", "1", "1"]]) {
        justify(&sandbox, &format!("--function store --path {}", path["number"].as_str().unwrap()));
        assert_eq!(justified(&report(&sandbox, "store")), expected);
    }
    assert_eq!(states(&sandbox), ["holds"; 2]);
}

#[test]
fn a_condition_bears_on_mcdc_alone() {
    let source = "int main(int count, char **words) {\n if (!(count > 2 || count == 1) && words[1][0] == 'a')\n  return 1;\n return 0;\n}";
    let sandbox = tested(source);
    run(&sandbox, &["a"]);
    run(&sandbox, &["b"]);
    let gate = || sandbox.primrose("paths --fail-under mcdc=100");
    assert!(gate().fails().contains("5 of 6 MC/DC outcomes"));
    assert!(
        sandbox.primrose("justify --reason no --condition 2:8=false").fails().contains("already covered")
    );
    assert!(justify(&sandbox, "--condition 2:8=true").contains("2:8  true  count > 2"));
    assert_eq!(justified(&report(&sandbox, "main")), ["0", "0", "0", "1"]);
    gate().succeeds_silently();
    run(&sandbox, &["a", "b"]);
    assert_eq!(states(&sandbox), ["contradicted"]);
}

#[test]
fn each_rotation_of_a_cycle_is_a_path_of_its_own() {
    let sandbox =
        built("store.c", "int main(int count, char **words) {\n while (count--)\n  words++;\n return 0;\n}");
    for number in 0..5 {
        justify(&sandbox, &format!("--path {number}"));
        assert_eq!(report(&sandbox, "main")["justified"], (number + 1).to_string());
    }
    sandbox.primrose("paths --fail-under 100,lines=100").succeeds();
}

#[test]
fn an_entry_survives_the_edits_that_cannot_affect_it_and_no_other() {
    let sandbox = tested(STORE);
    justify(&sandbox, "--decision 8=true");
    for (old, new, state) in [
        ("int broken,", "\n\nint helper(int x) { return x ? 1 : 2; }\nint broken,", "holds"),
        ("  if (verbose)\n", "  if (size > 3) room++;\n  if (verbose > 1)\n", "holds"),
        ("if (broken) {", "if(broken) /* rare */\n  {", "holds"),
        ("return room;", "return room + 1;", "holds"),
        ("if (broken)", "if (broken == 1)", "stale"),
        ("return -1;", "return -2;", "stale"),
        ("  if (verbose)\n", "  broken &= size;\n  if (verbose)\n", "stale"),
        ("  return room;", "  if (broken) return 0;\n  return room;", "holds"),
        (
            "  if (verbose)\n",
            "  if (broken) {\n    noise = room;\n    return -1;\n  }\n  if (verbose)\n",
            "holds",
        ),
        ("store(", "keep(", "stale"),
    ] {
        sandbox.write("store.c", STORE.replace(old, new));
        build(&sandbox, &["store.c"]);
        assert_eq!(states(&sandbox), [state], "{new}");
    }
}

#[test]
fn an_entry_never_moves_to_a_look_alike() {
    let case = |label| format!(" case {label}:\n  if (flag)\n   return 1;\n  break;\n");
    let source = |labels: &[u32]| {
        let cases: String = labels.iter().copied().map(case).collect();
        format!(
            "int flag;\nint main(int count, char **words) {{\n switch (count) {{\n{cases} }}\n return 0;\n}}"
        )
    };
    let sandbox = built("store.c", source(&[5, 6]));
    justify(&sandbox, "--decision 9=true");
    assert_eq!(report(&sandbox, "main")["justifications"][0]["decisions"][0]["line"], 9);
    sandbox.write("store.c", source(&[4, 5, 6]));
    build(&sandbox, &["store.c"]);
    assert_eq!(states(&sandbox), ["stale"]);
}

#[test]
fn justifying_again_renews_an_entry_in_place() {
    let sandbox = tested(STORE);
    justify(&sandbox, "--decision 8=true");
    justify(&sandbox, "--decision 28=true");
    sandbox.write(FILE, text(&sandbox.read(FILE)).replace("\n\n", "\n\n# Reviewed\n").replace('\n', "\r\n"));
    sandbox.write("store.c", STORE.replace("return -1", "return -2"));
    assert!(sandbox.primrose("paths").succeeds().contains("has changed since it was compiled"));
    build(&sandbox, &["store.c"]);
    assert_eq!(states(&sandbox), ["stale", "holds"]);
    assert!(justify(&sandbox, "--decision 8=true").contains("in place of the entry on line 5"));
    assert_eq!(states(&sandbox), ["holds"; 2]);
    let file = text(&sandbox.read(FILE));
    assert_eq!(
        (file.matches("# Reviewed").count(), file.matches('\n').count()),
        (2, file.matches("\r\n").count())
    );
    // Neither is in scope, so neither is stale.
    assert_eq!(list(&report(&sandbox, "ends")["justifications"]).len(), 0);
}

#[test]
fn the_file_is_read_however_it_is_saved_and_a_fault_names_its_line() {
    let sandbox = tested(STORE);
    justify(&sandbox, "--decision 8=true");
    let good = text(&sandbox.read(FILE));
    let windows = format!("\u{feff}\r\n{}", good.replace('\n', "\r\n\r\n"));
    for saved in [windows.as_bytes(), &[good.as_bytes(), b"# caf\xe9"].concat()] {
        sandbox.write(FILE, saved);
        assert_eq!(states(&sandbox), ["holds"]);
    }
    for (old, new, line, cause) in [
        ("\"because\"", "\"because", 7, "string"),
        ("\"because\"", "\" \"", 4, "needs a reason"),
        ("reason =", "why =", 7, "unknown field `why`"),
        ("outcome = \"true\",", "", 9, "missing field `outcome`"),
        ("code =", "path = []\ncode =", 4, "just one of"),
    ] {
        sandbox.write(FILE, good.replace(old, new));
        let message = sandbox.primrose("paths").fails();
        assert!(message.contains(&format!("{FILE}:{line}: ")) && message.contains(cause), "{message}");
    }
    sandbox.write(FILE, good.replace("version = 1", "version = 2\nnovelty = true"));
    assert!(sandbox.primrose("paths").fails().contains("has format 2"));
    assert!(sandbox.primrose("paths --justifications other").fails().contains("there is no other"));
}

#[test]
fn a_reason_stays_text() {
    let (sandbox, reason) =
        (tested(STORE), "``` \"a\" '''b''' \\ </details><b>@all\n[[justification]] \x1b[31m é");
    sandbox.primrose("justify --decision 8=true --reason").arg(reason).succeeds();
    assert_eq!(report(&sandbox, "store")["justifications"][0]["reason"], reason);
    let markdown = sandbox.primrose("paths --markdown -").succeeds();
    let block = markdown.split("````").nth(1).expect("a longer fence");
    assert!(
        block.contains("</details><b>@all [[justification]] [31m é") && !markdown.contains('\x1b'),
        "{markdown}"
    );
}

#[test]
fn a_wrong_subject_gets_the_right_ones() {
    let sandbox = built(
        "store.c",
        "#define BOTH(a, b) ((a) && (b))\nint x, y, z;\nint main(void) {\n if (BOTH(x, BOTH(y, z)))\n  return 1;\n return 0;\n}",
    );
    for (subject, cure) in [
        ("--decision 4=true", "is ambiguous; give one of these:\n  4:5=true"),
        ("--decision 5=true", "no function in scope has a branch on line 5"),
        ("--decision 4#2=true 4#1=true", "no prime path makes these decisions in this order"),
        ("--path 4", "it has no path 4"),
        ("--decision true", "give a line and an outcome"),
    ] {
        let message = sandbox.primrose("justify --reason because").words(subject).fails();
        assert!(message.contains(cure), "{message}");
    }
    assert!(!sandbox.path(FILE).exists());
}

#[test]
fn true_is_what_the_source_calls_true() {
    let source = "int sum;\nint main(int n, char **words) {\n sum += n > 7 ? 4 : sum;\n\
                  if (!(n > 0 && words)) sum++;\n return 0;\n}";
    let sandbox = tested(source);
    let covered = sandbox.primrose("paths --list covered --json").json();
    let lines = list(&covered["functions"][0]["paths"][0]["lines"]).iter();
    assert_eq!(Vec::from_iter(lines.filter_map(|line| line["decision"].as_str())), ["false", "true", "true"]);
    justify(&sandbox, "--decision 3=true");
    assert!(justify(&sandbox, "--decision 4#2=false").contains("false  words\n"));
    assert_eq!(states(&sandbox), ["holds"; 2]);
    run(&sandbox, &["an argument"; 7]);
    assert_eq!(states(&sandbox), ["contradicted", "holds"]);
}

#[test]
fn a_line_means_the_condition_that_is_written_on_it() {
    // The compiler puts each later test at the `||` before it.
    let sandbox = tested(
        "int main(int n, char **words) {\n if (n > 9 ||\n  !words ||\n  !*words)\n  return 1;\n return 0;\n}",
    );
    assert!(justify(&sandbox, "--decision 4=true").contains("true  !*words\n"));
    let message = sandbox.primrose("justify --reason no --decision 3=true").fails();
    assert!(
        message.contains("\n  3:3=true  !words\n") && message.contains("\n  4:3=true  !*words\n"),
        "{message}"
    );
    assert!(justify(&sandbox, "--decision 3:3=true").contains("true  !words\n"));
}

#[test]
fn an_entry_goes_stale_with_a_macro_that_it_rests_on() {
    let source = "#define MOST 99\n#define LIMIT (MOST + 1)\n#define OTHER 1\n\
                  int main(int n, char **words) {\n if (n > LIMIT)\n  return 7;\n return OTHER;\n}";
    let sandbox = tested(source);
    justify(&sandbox, "--decision 5=true");
    for (old, new, state) in
        [("OTHER 1", "OTHER 2", "holds"), ("99", "99 // Enough", "holds"), ("99", "9", "stale")]
    {
        sandbox.write("store.c", source.replace(old, new));
        build(&sandbox, &["store.c"]);
        assert_eq!(states(&sandbox), [state], "{new}");
    }
}

#[test]
fn each_instance_of_a_template_is_justified_and_contradicted_by_itself() {
    let source = "template <class T> int big(T n) {\n if (n > 1)\n  return 1;\n return 0;\n}\n\
                  int main(int n, char **) { return big(n) + big(0L); }";
    let sandbox = built("a.cc", source);
    run(&sandbox, &[]);
    justify(&sandbox, "--decision 2=true");
    sandbox.primrose("paths --fail-under lines=100,branches=100,mcdc=100,each=100").succeeds();
    run(&sandbox, &["2"]);
    assert_eq!(states(&sandbox), ["contradicted", "holds"]);
    assert_eq!(justified(&sandbox.primrose("paths --json").json()), ["1", "0", "1", "1"]);
}
