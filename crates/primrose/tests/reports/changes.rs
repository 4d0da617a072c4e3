//! `--changed-since`

use primrose_testkit::{Run, sandbox};

use crate::{build, git, list, names, run};

#[test]
fn only_functions_changed_since_a_revision_are_reported() {
    let sandbox = sandbox!();
    let git = |words| git(&sandbox, words);
    let function = |name: &str, body: &str| format!("int {name}(int n) {{\n  n++;\n{body}  return n;\n}}\n");
    let file = |functions: &[(&str, &str)]| {
        functions.iter().map(|(name, body)| function(name, body)).collect::<String>()
    };
    let main = "int same(int), edited(int);\nint main(void) { return same(1) + edited(1); }\n";
    sandbox.write("a é.c", file(&[("edited", ""), ("same", ""), ("shortened", "  n--;\n"), ("later", "")]));
    sandbox
        .write("old.c", file(&[("moved", ""), ("too", "")]))
        .write("main.c", main)
        .write(".gitignore", ".primrose\n");
    build(&sandbox, &["a é.c", "old.c", "main.c"]);
    run(&sandbox, &[]);
    assert!(
        sandbox
            .primrose("paths --changed-since main")
            .env("GIT_CEILING_DIRECTORIES", sandbox.path(".."))
            .fails()
            .contains("in a git repository")
    );
    for words in ["init -q -b main", "add -A", "commit -qm first", "branch work"] {
        git(words);
    }
    let summary =
        sandbox.primrose("paths --changed-since main --fail-under 100 --markdown -").succeeds_silently();
    assert!(summary.contains("There is no function to report on."));

    // The branch that was left goes on, and its changes are not this work's.
    sandbox.write("main.c", main.replace('+', "-"));
    for words in ["commit -qam onward", "checkout -q work", "mv old.c renamed.c"] {
        git(words);
    }
    let mut functions = [("edited", "  n *= 2;\n  n--;\n"), ("same", ""), ("shortened", ""), ("later", "")];
    sandbox.write("a é.c", file(&functions));
    git("commit -qam work");
    functions[3].1 = "  n *= 3;\n";
    sandbox.write("a é.c", file(&functions).replace('\n', "\r\n")).write("new.c", function("untracked", ""));
    build(&sandbox, &["a é.c", "renamed.c", "main.c", "new.c"]);
    assert_eq!(names(&sandbox, "--changed-since main"), "edited later shortened untracked");
    assert_eq!(names(&sandbox, "--changed-since HEAD"), "later untracked");
    let report = sandbox.primrose("paths --changed-since main --json").json();
    assert_eq!(list(&report["stale"]).iter().map(|stale| &stale["name"]).collect::<Vec<_>>(), ["edited"]);
    // Git sees one line in this file, and the compiler several.
    sandbox.write("new.c", file(&[("first", ""), ("second", "")]).replace('\n', "\r"));
    git("add -A");
    git("commit -qm more");
    sandbox.write("new.c", file(&[("first", ""), ("second", "  n--;\n")]).replace('\n', "\r"));
    build(&sandbox, &["a é.c", "renamed.c", "main.c", "new.c"]);
    assert_eq!(names(&sandbox, "--changed-since HEAD"), "first second");
    assert!(sandbox.primrose("paths --changed-since nowhere").fails().contains("branched from `nowhere`"));
}

#[test]
fn a_function_changes_with_a_macro_that_it_expands() {
    const HEADER: &str = "#define LIMIT 4\n#define TWICE (2 * \\\n  LIMIT)\n#define OTHER 1 /* one */\n#define NEXT(LIMIT) (LIMIT + 1)\n\
        #define JOIN(a, b) a##b\n#define SIZE_8 8\n#define FAST 0\n#if FAST\n#define STEP 2\n#else\n#define STEP 1\n#endif\n\
        #define GONE 1\n#define GETTER(name) int name(void) { return TWICE; }\n";
    const SOURCE: &str = "#include \"limits.h\"\n#define LOCAL 1\n\
        int direct(void) { return LIMIT; }\nint nested(void) { return TWICE; }\nGETTER(generated)\n\
        int other(void) { return OTHER; }\nint shadowed(void) { return NEXT(1); }\n\
        int quoted(void) { return sizeof \"LIMIT\"; /* LIMIT */ }\nint pasted(void) { return JOIN(SIZE_, 8); }\n\
        int chosen(void) { return STEP; }\nint local(void) { return LOCAL; }\n\
        int tested(void) {\n#ifdef GONE\n  return 1;\n#endif\n  return 0;\n}\n\
        int included(int n) {\n#include \"body.inc\"\n}\nint main(void) {}\n";
    let sandbox = sandbox!();
    sandbox.write("limits.h", HEADER).write("a.c", SOURCE).write("body.inc", "return n;\n");
    sandbox.write("apart.c", "enum { LIMIT };\nint apart(void) { return LIMIT; }\n");
    for words in ["init -q", "add -A", "commit -qm first"] {
        git(&sandbox, words);
    }
    for (file, text, expected) in [
        ("limits.h", HEADER.replace("LIMIT 4", "LIMIT 5"), "direct generated nested"),
        ("limits.h", HEADER.replace("(2 *", "(3 *").replace('\n', "\r\n"), "generated nested"),
        ("limits.h", HEADER.replace("1 /* one */", "  1"), ""),
        ("limits.h", HEADER.replace("SIZE_8 8", "SIZE_8 9"), "pasted"),
        ("limits.h", HEADER.replace("FAST 0", "FAST 1"), "chosen"),
        ("limits.h", HEADER.replace("#if FAST", "#if !FAST"), "chosen"),
        ("limits.h", HEADER.replace("#define GONE 1\n", ""), "tested"),
        ("a.c", SOURCE.replace("LOCAL 1", "LOCAL 2"), "local"),
        ("body.inc", "return -n;\n".into(), "included"),
    ] {
        git(&sandbox, "checkout -q .");
        build(sandbox.write(file, &text), &["a.c", "apart.c"]);
        assert_eq!(names(&sandbox, "--changed-since HEAD"), expected, "{text}");
    }
}
