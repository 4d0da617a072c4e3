//! Sources that are no longer there.

use primrose_testkit::{Run, Sandbox, sandbox};

use crate::names;

const BUILD: &str = "primrose cover gcc -c src/main.c old/extra.c; gcc main.o extra.o -o app";

#[track_caller]
fn after(script: &str) -> Sandbox {
    let sandbox = sandbox!();
    sandbox.write("src/main.c", "int main(void) {}\n").write("old/extra.c", "void extra(void) {}\n");
    sandbox.shell(&format!("{BUILD}; {script}")).succeeds();
    sandbox
}

#[test]
fn a_deleted_file_leaves_the_totals() {
    for script in [
        "rm -r old",
        "./app; rm old/extra.c; gcc main.o -o app; ./app",
        "./app; rm old/extra.c; echo >>src/main.c; primrose cover gcc src/main.c",
    ] {
        let sandbox = after(script);
        assert_eq!(names(&sandbox, ""), "main", "{script}");
        assert!(sandbox.primrose("paths").succeeds().contains("without 1 deleted file"));
        sandbox.primrose("paths --merge-into all").succeeds();
        assert_eq!(names(&sandbox, "--data all"), "main", "{script}");
    }
}

#[test]
fn a_moved_file_counts_once() {
    let renamed = after("./app; mv src new; mv old/* new; primrose cover gcc new/*.c");
    assert_eq!(renamed.primrose("paths --json").json()["total"], "2");

    let sandbox = sandbox!();
    sandbox.write("a/one.h", "static int one(void) { return 1; }\n");
    sandbox.write("main.c", "#include <one.h>\nint main(void) { return !one(); }\n");
    sandbox.shell("primrose cover gcc -Ia main.c; ./a.out; mv a b; primrose cover gcc -Ib main.c").succeeds();
    let report = sandbox.primrose("paths --json").json();
    assert_eq!([&report["total"], &report["covered"]], ["2", "1"]);
    assert!(!report.to_string().contains("a/one.h"), "{report}");
}

#[test]
fn a_file_that_is_only_missing_stays() {
    // As make removes a generated file once it is compiled.
    let sandbox = after("rm old/extra.c; ./app; primrose paths --merge-into all");
    assert_eq!([names(&sandbox, ""), names(&sandbox, "--data all")], ["extra main"; 2]);

    // As on another machine, which may have a checkout of its own.
    let (there, here) = (after("rm -r src old"), sandbox!());
    assert_eq!(names(&there, ""), "extra main");
    std::fs::rename(there.path(".primrose"), here.path(".primrose")).unwrap();
    here.write("own.c", "void own(void) {}\n").primrose("cover gcc -c own.c").succeeds();
    assert_eq!(names(&here, ""), "extra main own");
}
