//! The less common markers of lcov and gcovr.

use primrose_testkit::{Run, text};

use crate::{built, records, run};

/// The lines that are missed, the lines that have branches, and the warnings.
fn outcome(marks: [&str; 4]) -> (String, String, String) {
    let [head, test, call, end] = marks;
    let source = format!(
        "void abort(void);\nint main(int count, char **words) {{ // {head}\n  if (count > 1) // {test}\n    abort(); // {call}\n\
         return 0; // {end}\n}}\n"
    );
    let sandbox = built("m.c", source);
    run(&sandbox, &[]);
    let output = sandbox.primrose("paths --lcov -").outcome();
    let tracefile = text(&output.stdout);
    let missed = records(&tracefile, "DA:").into_iter().filter_map(|line| line.strip_suffix(",0")).collect();
    (missed, records(&tracefile, "BRDA:").iter().map(|arm| &arm[..1]).collect(), text(&output.stderr))
}

#[test]
fn each_marker_excludes_what_it_does_in_its_own_tool() {
    for (marks, missed, branches, warning) in [
        (["", "", "", ""], "4", "33", ""),
        (["", "GCOV_EXCL_BR_LINE", "LCOVR_EXCL_LINE", ""], "", "", ""),
        (
            ["GCOV_EXCL_BR_START", "GCOV_EXCL_BR_START", "GCOV_EXCL_BR_STOP", "GCOVR_EXCL_BR_STOP"],
            "4",
            "",
            "",
        ),
        (["GCOVR_EXCL_BR_FUNCTION", "", "", ""], "4", "", ""),
        (["", "GCOVR_EXCL_BR_WITHOUT_HIT: 1/2", "", ""], "4", "", ""),
        (
            ["", "GCOVR_EXCL_BR_WITHOUT_HIT: 2/4", "", ""],
            "4",
            "33",
            "m.c:3: this line has 1/2 branches without a hit",
        ),
        (["", "", "LCOV_UNREACHABLE_LINE", ""], "", "33", ""),
        (
            ["", "LCOV_UNREACHABLE_START", "", "LCOV_UNREACHABLE_STOP"],
            "",
            "33",
            "m.c:3: this line is marked as unreachable",
        ),
        (["", "", "GCOV_EXCL_ALL", ""], "4", "33", "GCOV_EXCL_ALL is not a marker"),
    ] {
        let found = outcome(marks);
        assert_eq!(
            (&*found.0, &*found.1, found.2.is_empty()),
            (missed, branches, warning.is_empty()),
            "{marks:?}"
        );
        assert!(found.2.contains(warning), "{}", found.2);
    }
}

#[test]
fn json_has_the_figures_and_the_notes_of_the_table() {
    let sandbox = built("marked.c", include_str!("cases/marked.c"));
    run(&sandbox, &[]);
    let (table, report) = (sandbox.primrose("paths").succeeds(), sandbox.primrose("paths --json").json());
    assert_eq!([&report["excluded"]["functions"], &report["excluded"]["paths"]], ["2", "9"]);
    let last_row = table.lines().find(|row| row.ends_with("all files")).unwrap();
    let cells =
        ["covered", "total", "percentage", "infeasible", "infeasible_if_defined", "percentage_of_feasible"]
            .map(|key| report[key].as_str().unwrap());
    assert_eq!(last_row.split_whitespace().take(6).collect::<Vec<_>>(), cells);
    assert_eq!(report["notes"][0], table.lines().last().unwrap());
    assert_eq!(sandbox.primrose("paths --next --json").json()["notes"], report["notes"]);
}
