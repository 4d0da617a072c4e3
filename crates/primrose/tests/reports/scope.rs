use primrose_testkit::{Run, sandbox, text};

use crate::{PARSER, build, built, figures, list, names, records, run, tested_parser, xpath};

#[test]
fn markers_exclude_the_same_in_every_format() {
    let sandbox = built("marked.c", include_str!("cases/marked.c"));
    run(&sandbox, &[]);
    let (all, kept) = (figures(&sandbox, "--no-markers"), figures(&sandbox, ""));
    let expected = [
        ("guarded", (1, 3), Some((1, 2))),
        ("section", (1, 6), Some((1, 1))),
        ("asserted", (1, 2), Some((1, 1))),
        ("always_true", (1, 2), Some((1, 1))),
        // The paths after the loop start in its body, and are still asked for.
        ("counted_loop", (4, 7), Some((4, 7))),
        ("arrival", (1, 2), Some((1, 1))),
        ("debugging", (0, 2), None),
        ("whole", (0, 2), None),
    ];
    for (name, before, after) in expected {
        assert_eq!((all[name], kept.get(name).copied()), (before, after), "{name}");
    }

    let table = sandbox
        .primrose("paths --lcov out.info --cobertura out.xml --markdown out.md --html report")
        .succeeds_silently();
    assert!(
        table.contains("take out 2 functions, and 9 paths of the others") && !table.contains("debugging"),
        "{table}"
    );
    let tracefile = text(&sandbox.read("out.info"));
    let missed: Vec<_> =
        records(&tracefile, "DA:").iter().filter_map(|line| line.strip_suffix(",0")).collect();
    assert_eq!(missed, ["7", "36", "44", "45"]);
    let branches: Vec<_> =
        records(&tracefile, "BRDA:").iter().map(|arm| arm.split(',').next().unwrap()).collect();
    assert_eq!(branches, ["6", "6", "12", "12", "35", "35", "41"]);
    let lines = records(&tracefile, "DA:").len();
    assert_eq!(
        xpath(&sandbox, "out.xml", "concat(/*/@lines-valid, ' ', /*/@branches-valid, ' ', count(//method))"),
        format!("{lines} 7 7")
    );
    let (markdown, index) = (text(&sandbox.read("out.md")), text(&sandbox.read("report/index.html")));
    assert!(
        markdown.contains("% | 10 | 14 |") && markdown.contains("| branches | 57.1% | 4 | 7 |"),
        "{markdown}"
    );
    assert!(
        index.contains("Sum: 10 / 12<")
            && index.contains(&format!(">{} / {lines}<", lines - 4))
            && !index.contains("debugging")
    );

    let plan = sandbox.primrose("paths --next 9 --json").json();
    assert_eq!(
        list(&plan["routes"]).iter().map(|route| &route["name"]).collect::<Vec<_>>(),
        ["guarded", "counted_loop"]
    );
}

#[test]
fn lines_are_numbered_as_the_compiler_numbers_them() {
    let report = |text: Vec<u8>| {
        let sandbox = built("marked.c", text);
        run(&sandbox, &[]);
        ["paths", "paths --next 9", "paths --list uncovered", "ranges gcc -c marked.c"]
            .map(|command| sandbox.primrose(command).succeeds_silently())
    };
    let clean = include_str!("cases/marked.c");
    let expected = report(clean.into());
    assert_eq!(report(format!("\u{feff}{}", clean.replace('\n', "\r\n")).into()), expected);
    assert_eq!(report(clean.replace('\n', "\r").into()), expected);
    assert_eq!(report([clean.replacen('\n', "\r", 1).as_bytes(), b"// caf\xe9"].concat()), expected);
}

#[test]
fn an_unclosed_exclusion_names_where_it_began() {
    let sandbox =
        built("open.c", "int main(void) {\n  // LCOV_EXCL_BR_START\n  return 0;\n  // LCOV_EXCL_STOP\n}\n");
    let message = sandbox.primrose("paths").fails();
    assert!(
        message.contains("open.c:2: LCOV_EXCL_BR_START is not closed")
            && message.contains("open.c:4: LCOV_EXCL_STOP closes nothing"),
        "{message}"
    );
    assert_eq!(names(&sandbox, "--no-markers"), "main");

    sandbox
        .write("open.c", "// GCOVR_EXCL_START\nint main(void) {}\n// GCOVR_EXCL_START\n// GCOVR_EXCL_STOP\n");
    assert!(text(&sandbox.primrose("paths").outcome().stderr).contains("its exclusion markers are ignored"));
    build(&sandbox, &["open.c"]);
    assert!(
        sandbox
            .primrose("paths")
            .fails()
            .contains("open.c:1: GCOVR_EXCL_START is not closed before the next, on line 3")
    );
}

#[test]
fn patterns_exclude_files_folders_and_functions() {
    let sandbox = sandbox!();
    sandbox
        .write("src/core.c", "int core(int n) {\n  if (n)\n#include \"../gen/cases.inc\"\n  return 0;\n}\n");
    sandbox.write("gen/cases.inc", "return n + 1;\n").write("src/vendor/lib.c", "void lib(void) {}\n");
    sandbox.write("tests/main.c", "int main(void) {}\n").write("build/empty", "");
    build(&sandbox, &["src/core.c", "src/vendor/lib.c", "tests/main.c"]);
    assert_eq!(names(&sandbox, "--exclude tests/ --exclude vendor"), "core");
    assert_eq!(names(&sandbox, "--exclude src/*.c --exclude gen"), "main");
    assert_eq!(names(&sandbox, "--exclude-function m* --exclude */vendor/*"), "core");
    assert_eq!(names(&sandbox, "--exclude */tests/*"), "core lib", "as lcov's users write it");
    std::os::unix::fs::symlink(sandbox.path("src"), sandbox.path("link")).unwrap();
    assert_eq!(names(&sandbox, &format!("--exclude {}/v*", sandbox.path("link").display())), "core main");
    assert_eq!(names(&sandbox, "--file ./build/../tests"), "main");
    assert_eq!(
        names(&sandbox, "--exclude *tmp*"),
        "core lib main",
        "the folders above the project play no part"
    );
    let from_build = sandbox
        .primrose("paths --data ../.primrose --exclude ../src --exclude ../gen --lcov -")
        .current_dir(sandbox.path("build"))
        .succeeds();
    assert_eq!(records(&from_build, "FN:"), ["1,main"]);

    let files = |options| records(&sandbox.primrose("paths --lcov -").words(options).succeeds(), "SF:").len();
    assert_eq!((files(""), figures(&sandbox, "")["core"]), (4, (0, 2)));
    assert_eq!((files("--exclude gen"), figures(&sandbox, "--exclude gen")["core"]), (3, (0, 1)));
}

#[test]
fn sources_that_have_moved_can_be_remapped() {
    let (old, new) = (tested_parser(), sandbox!());
    std::fs::rename(old.path(".primrose"), new.path(".primrose")).unwrap();
    std::fs::remove_file(old.path("parser.c")).unwrap();
    new.write("src/parser.c", PARSER);
    assert!(!new.primrose("paths --next --html report").succeeds().contains("switch (c)"));
    let remap = format!("--remap={}=src", old.path("").canonicalize().unwrap().display());
    let routes = new.primrose("paths --next --cobertura out.xml").arg(remap).succeeds_silently();
    assert!(routes.contains("at src/parser.c:7") && routes.contains("switch (c)"), "{routes}");
    assert_eq!(xpath(&new, "out.xml", "string(//class/@filename)"), "src/parser.c");
    assert!(
        text(&new.primrose("paths --remap /nowhere=.").outcome().stderr)
            .contains("moves nothing from /nowhere")
    );
    assert!(new.primrose("paths --remap src").fails().contains("/builds/project=."));
}

#[test]
fn filters_go_by_the_file_of_each_line() {
    let sandbox = sandbox!();
    sandbox.write("src/ops.def", "if (n == 1)\n  return 10;\n");
    sandbox.write(
        "gen/run.c",
        "int step(int n) {\n#include \"../src/ops.def\"\n  return 0;\n}\nint main(void) { step(0); }\n",
    );
    build(&sandbox, &["gen/run.c"]);
    run(&sandbox, &[]);
    let lines = |filter| {
        let tracefile = sandbox.primrose("paths --html report --lcov -").words(filter).succeeds_silently();
        assert_eq!(records(&tracefile, "SF:").len(), 1, "{filter}");
        records(&tracefile, "DA:").join(" ")
    };
    for filter in ["--file src", "--exclude gen", "--file *.def"] {
        assert_eq!(lines(filter), "1,1 2,0", "{filter}");
        let table = sandbox.primrose("paths --fail-under 100").words(filter).outcome();
        assert!(table.status.code() == Some(1) && !text(&table.stdout).contains("run.c"), "{filter}");
    }
    assert_eq!(lines("--file gen"), lines("--exclude src"));
}

#[test]
fn line_directives_are_read_from_the_folder_of_their_generator() {
    let action = "#line 1 \"calc.y\"\nint action(void) { return 1; }\n";
    for (generated, grammar) in [
        (format!("{action}#line 4 \"calc.c\"\nint main(void) {{}}\n"), "gen/calc.y"),
        (format!("{action}#line 4 \"y.tab.c\"\nint main(void) {{}}\n"), "calc.y"),
        (
            format!("{}# 4 \"<stdout>\"\r\nint main(void) {{}}\n", action.replace("calc", "../my src/calc")),
            "my src/calc.y",
        ),
        (
            format!(
                "\u{feff}{}#line 4 \"calc.c\"\nint main(void) {{}}\n",
                action.replace("calc", "caf\\303\\251")
            ),
            "gen/café.y",
        ),
        ("#include \"calc.h\"\nint main(void) {}\n".into(), "gen/sub/calc.y"),
    ] {
        let sandbox = sandbox!();
        // The namesakes in the compiler's folder are other files.
        sandbox.write("calc.c", "\n").write("calc.y", "\n").write(grammar, "the action\n");
        sandbox.write("gen/calc.h", action.replace("calc", "sub/calc")).write("gen/calc.c", &generated);
        build(&sandbox, &["gen/calc.c"]);
        let report = sandbox.primrose("paths --json").json();
        let file = |name| {
            &list(&report["functions"]).iter().find(|function| function["name"] == name).unwrap()["file"]
        };
        assert_eq!([file("action"), file("main")], [grammar, "gen/calc.c"], "{generated}");
    }
}
