//! Files that version 1 wrote must go on meaning what they did.
//!
//! `version_1/` has one program built with each method: `prime_33.c`'s `scan`, and a `main` that calls it twice.

use std::path::Path;

use primrose_coverage::{Data, Report};
use primrose_paths::Family;

#[test]
fn both_methods_files_read_as_they_did() {
    for method in ["automaton", "bitset"] {
        let data = Data::read(&[Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/version_1").join(method)])
            .unwrap();
        let report = Report::new(&data, |instance| instance.record().name == "scan");
        assert!(data.problems.is_empty() && report.problems.is_empty(), "{:?}", data.problems);
        let (scan, family) = (&report.functions[0], Family::Ordinary);
        assert_eq!((scan.covered(family), scan.total(family)), (17, 33_u32.into()), "{method}");
        let first = scan.coverage.paths[family].first().unwrap();
        let lines: Vec<u32> = scan.stops(family, first).iter().map(|stop| stop.line).collect();
        assert_eq!((scan.paths[family].rank(first), lines), (Some(2_u32.into()), vec![2, 3, 4, 4, 3]));
    }
}

/// `exceptions_*/` has a function that catches, called twice. Version 1 counts the paths of exceptions apart.
#[test]
fn paths_through_exceptions_read_as_they_did() {
    for folder in ["exceptions_automaton", "exceptions_bitset"] {
        let data = Data::read(&[Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/version_1").join(folder)])
            .unwrap();
        let report = Report::new(&data, |instance| instance.record().name == "catches(int)");
        assert!(data.problems.is_empty() && report.problems.is_empty(), "{:?}", data.problems);
        let function = &report.functions[0];
        let figures =
            Family::ALL.map(|family| format!("{}/{}", function.covered(family), function.total(family)));
        assert_eq!(figures, ["3/5", "2/6"], "{folder}");
    }
}
