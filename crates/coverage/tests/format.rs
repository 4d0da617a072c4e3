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
