//! What other tools need of our files, and what they print for the same names.

use std::collections::{BTreeMap, BTreeSet};

use primrose_testkit::{Run, Toolchain, sandbox, text};

use crate::{built, git, list, records, run, xpath};

/// The checks of lcov 2, which Debian 12 does not have, on the record of one file.
fn assert_consistent(tracefile: &str) {
    let fields =
        |key| records(tracefile, key).into_iter().map(|record| record.split(',').collect::<Vec<_>>());
    let number = |field: &str| field.parse::<u32>().unwrap();
    let lines: BTreeMap<_, _> = fields("DA:").map(|line| (number(line[0]), line[1] == "1")).collect();
    let mut functions = BTreeMap::<_, bool>::new();
    for (start, calls) in fields("FN:").zip(fields("FNDA:")) {
        *functions.entry(number(start[0])).or_default() |= calls[0] == "1";
    }
    for (&start, &ran) in &functions {
        let end = functions.range(start + 1..).next().map_or(u32::MAX, |(&next, _)| next);
        assert!(lines.contains_key(&start), "the function at {start} in {tracefile}");
        assert_eq!(
            lines.range(start..end).any(|(_, &ran)| ran),
            ran,
            "the function at {start} in {tracefile}"
        );
    }
    let mut branches = BTreeMap::<_, bool>::new();
    fields("BRDA:").for_each(|arm| *branches.entry(number(arm[0])).or_default() |= arm[3] == "1");
    assert!(branches.iter().all(|(line, taken)| lines[line] == *taken), "{tracefile}");
}

#[test]
fn lcov_counts_agree_with_each_other() {
    let sandbox = built("nested.cc", include_str!("cases/nested.cc"));
    run(&sandbox, &[]);
    sandbox.primrose("paths --lcov out.info --cobertura out.xml").succeeds_silently();
    let tracefile = text(&sandbox.read("out.info"));
    assert_consistent(&tracefile);
    for unused in ["_Z5twiceIdET_S0_", "_Z7skippedi"] {
        assert!(records(&tracefile, "FNDA:0,").contains(&unused), "{tracefile}");
    }
    let total = |key| xpath(&sandbox, "out.xml", &format!("string(/*/@{key}-valid)"));
    assert_eq!(
        [records(&tracefile, "LF:")[0], records(&tracefile, "BRF:")[0]],
        [total("lines"), total("branches")]
    );
    sandbox.command("genhtml").words("--branch-coverage -o genhtml out.info").succeeds_silently();
}

#[test]
fn cobertura_names_files_from_the_root_of_the_project() {
    let sandbox = sandbox!();
    sandbox.write("sdk/sdk.c", "void sdk(void) {}\n").write("app/src/main.c", "int main(void) {}\n");
    sandbox.write("app/build/table.c", "void table(void) {}\n");
    let files = |folder: &str, sources: &str| {
        let script =
            format!("cd {folder}; primrose cover gcc {sources}; primrose paths --cobertura $OLDPWD/out.xml");
        sandbox.shell(&script).succeeds();
        assert!(xpath(&sandbox, "out.xml", "string(//source)").ends_with("/app"));
        assert_eq!(xpath(&sandbox, "out.xml", "count(//package[@name=''])"), "0");
        xpath(&sandbox, "out.xml", "//class/@filename")
            .split('"')
            .skip(1)
            .step_by(2)
            .map(str::to_owned)
            .collect()
    };
    let set = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect::<BTreeSet<_>>();
    assert_eq!(set(&["src/main.c", "../sdk/sdk.c"]), files("app", "src/main.c ../sdk/sdk.c"));
    git(&sandbox, "init -q app");
    assert_eq!(set(&["src/main.c", "build/table.c"]), files("app/build", "../src/main.c table.c"));
}

#[test]
fn cobertura_has_a_package_and_no_two_methods_alike() {
    let sandbox = built(
        "base.cc",
        "struct A {};\nstruct B : virtual A { B(); ~B(); };\nB::B() {}\nB::~B() {}\nint main() {}\n",
    );
    sandbox.primrose("paths --cobertura out.xml").succeeds();
    let twins = "count(//method[@name = following::method/@name and @signature = ''])";
    assert_eq!(xpath(&sandbox, "out.xml", twins), "2");
    assert_eq!(xpath(&sandbox, "out.xml", "count(//method[@signature = ''])"), "3");
    sandbox.primrose("paths --exclude base.cc --cobertura out.xml").succeeds();
    assert_eq!(xpath(&sandbox, "out.xml", "count(//package)"), "1");
}

#[test]
fn names_are_those_of_cxxfilt() {
    for toolchain in [Toolchain::Gcc12, Toolchain::Gcc16] {
        let sandbox = sandbox!();
        sandbox.write("a.cc", include_str!("cases/manglings.cc"));
        sandbox.primrose("cover").arg(toolchain.cxx()).words("-std=c++20 -c a.cc").succeeds();
        let report = sandbox.primrose("paths --json").json();
        let of_each =
            |key| list(&report["functions"]).iter().map(move |function| function[key].as_str().unwrap());
        let (symbols, names): (Vec<_>, Vec<_>) =
            of_each("symbol").zip(of_each("name")).filter(|(symbol, _)| symbol.starts_with("_Z")).unzip();
        let expected = sandbox.command(toolchain.tool("c++filt")).args(symbols).succeeds();
        assert!(names.len() >= 6 && !expected.contains("_Z"), "{expected}");
        assert_eq!(names, expected.lines().collect::<Vec<_>>());
    }
}

#[test]
fn the_cxx_library_is_demangled_as_by_cxxfilt() {
    let sandbox = sandbox!();
    let list = "nm -D --defined-only --without-symbol-versions -j $(g++ -print-file-name=libstdc++.so) | grep ^_Z >symbols";
    let expected =
        sandbox.shell(&format!("{list}; sed -i '1~9s/$/.cold.1/' symbols; c++filt <symbols")).succeeds();
    let symbols = text(&sandbox.read("symbols"));
    assert!(symbols.lines().count() > 1000);
    for (symbol, name) in symbols.lines().zip(expected.lines()) {
        assert_eq!(primrose_ir::demangle(symbol), name);
    }
}
