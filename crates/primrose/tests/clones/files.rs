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

#[test]
fn archives_may_hold_archives() {
    let sandbox = sandbox();
    let script =
        "mkdir lib; gcc -O3 -c six.c; g++ -O3 -c by_hand.cc; mv six.o a_name_too_long_for_its_field.o; ar rc lib/in.a *.o
        ar rcT thin.a lib/in.a; ar rcT lib/thinner.a thin.a; ar rc stored.a lib/in.a";
    sandbox.shell(script).succeeds();
    for archive in ["thin.a", "lib/thinner.a", "stored.a"] {
        assert_eq!(headlines(&sandbox, archive), headlines(&sandbox, "lib/in.a"), "{archive}");
    }
    sandbox.shell("rm lib/in.a; ar rc lib/in.a by_hand.o").succeeds();
    assert!(
        sandbox.primrose("clones thin.a").fails().contains("has changed since the thin archive was made")
    );
    sandbox.shell("cp lib/thinner.a lib/in.a").succeeds();
    assert!(sandbox.primrose("clones thin.a").fails().contains("nested too deeply"));
}

#[test]
fn every_form_of_relocation_is_read_or_refused() {
    let sandbox = sandbox();
    let versions = |name, body: &str| {
        format!(
            "__attribute__((target(\"default\"))) int {name}(void) {{ return {}; }}\n\
             __attribute__((target(\"avx2\"))) int {name}(void) {{ return {body}; }}\n",
            body.replace("second", "first")
        )
    };
    let (differs, same) = (versions("differs", "second() + 1"), versions("same", "first() + 2"));
    sandbox.write(
        "v.c",
        format!(
            "int first(void), second(void);\n{differs}{same}int f(void) {{ return differs() + same(); }}"
        ),
    );
    let script = "clang-19 -O2 -fPIC -c v.c; clang-19 -O2 -fPIC -Wa,--crel,--allow-experimental-crel -c v.c -o crel.o
        gcc -shared -fuse-ld=lld -Wl,-z,rel v.o -o rel.so; gcc -shared -fuse-ld=lld -Wl,--pack-dyn-relocs=android v.o -o packed.so";
    sandbox.shell(script).succeeds();
    for file in ["v.o", "crel.o", "rel.so"] {
        assert_eq!(headlines(&sandbox, file), ["NOPRUNE: differs", "PRUNE: same"], "{file}");
    }
    assert!(sandbox.primrose("clones packed.so").fails().contains("relocations are in a form"));
}

#[test]
fn a_file_with_no_machine_code_does_not_pass_for_one_with_no_versions() {
    let sandbox = sandbox();
    sandbox
        .shell("gcc -O3 -flto -c six.c -o slim.o; clang -O3 -flto -c six.c; ar rcS bitcode.a six.o")
        .succeeds();
    for file in ["slim.o", "bitcode.a"] {
        let text = sandbox.primrose("clones").arg(file).succeeds();
        assert!(text.starts_with("note: ") && text.contains("audit the linked file"), "{text}");
        assert!(sandbox.primrose("clones --check").arg(file).fails().contains("cannot check"));
    }
}
