//! Files of every kind, and files that are no good.

use primrose_testkit::Run;

use crate::{headlines, sandbox};

#[test]
fn a_bad_file_is_named_with_its_fault() {
    let sandbox = sandbox();
    sandbox.command("gcc").words("-O3 -c six.c").succeeds();
    sandbox.command("ar").words("rc six.a six.o").succeeds();
    sandbox.write("cut.o", &sandbox.read("six.o")[..1000]).write("cut.a", &sandbox.read("six.a")[..3000]);
    sandbox.write("empty", "").write("folder/file", "").write("nothing.s", "");
    sandbox.command("as").words("--32 nothing.s -o i386.o").succeeds();
    sandbox.write("record.s", ".section .primrose.clones\n.ascii \"PRIMCLN\\011\\0\\0\\0\\0\"\n");
    sandbox.command("as").words("record.s -o future.o").succeeds();
    for (file, fault) in [
        ("absent.o", "No such file"),
        ("folder", "directory"),
        ("empty", "not an ELF"),
        ("six.c", "not an ELF"),
        ("cut.o", "truncated or damaged"),
        ("cut.a", "truncated or damaged"),
        ("i386.o", "x86-64 or AArch64"),
        ("future.o", "format 9"),
    ] {
        let message = sandbox.primrose("clones").arg(file).fails();
        assert!(message.contains(&format!("cannot read {file}")) && message.contains(fault), "{message}");
    }
}

#[test]
fn archives_may_be_thin_or_hold_other_files() {
    let sandbox = sandbox();
    sandbox
        .write("a folder/keep", "")
        .command("gcc")
        .args(["-O3", "-c", "six.c", "-o", "a folder/six é.o"])
        .succeeds();
    sandbox.command("ar").args(["rcT", "a folder/thin.a", "a folder/six é.o"]).succeeds();
    sandbox.command("ar").args(["rc", "mixed.a", "six.c", "a folder/six é.o"]).succeeds();
    for archive in ["a folder/thin.a", "mixed.a"] {
        assert_eq!(headlines(&sandbox, archive).len(), 6, "{archive}");
    }
}

#[test]
fn a_file_without_versions_passes_the_check() {
    let sandbox = sandbox();
    sandbox.write("f.c", "int f(void) { return 1; }").command("gcc").words("-c f.c").succeeds();
    assert!(
        sandbox.primrose("clones --check f.o").succeeds_silently().starts_with("No function has versions.")
    );
}

#[test]
fn resolvers_written_by_hand_are_audited() {
    let sandbox = sandbox();
    let libc = sandbox.command("gcc").arg("-print-file-name=libc.so.6").succeeds();
    assert!(headlines(&sandbox, libc.trim()).contains(&"NOPRUNE: strlen".to_owned()));
}
