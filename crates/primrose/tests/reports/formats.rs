use primrose_testkit::{Run, text};

use crate::{NAMES, PARSER, built, figures, records, run, tested_parser, xpath};

#[test]
fn lines_and_branches_are_those_of_the_run_and_genhtml_agrees() {
    let sandbox = tested_parser();
    sandbox.primrose("paths --lcov out/parser.info --cobertura out/parser.xml").succeeds_silently();
    let tracefile = text(&sandbox.read("out/parser.info"));
    let missed: Vec<_> =
        records(&tracefile, "DA:").iter().filter_map(|line| line.strip_suffix(",0")).collect();
    assert_eq!(missed, ["18", "23", "28", "29", "30", "35", "41"]);
    assert_eq!(records(&tracefile, "BRDA:17,"), ["0,0,0", "0,1,1"]);
    assert_eq!(records(&tracefile, "BRDA:29,"), ["0,0,-", "0,1,-"]);
    assert_eq!(records(&tracefile, "BRDA:34,"), ["0,0,1", "0,1,0", "1,0,0", "1,1,1"]);
    assert_eq!(records(&tracefile, "FN:"), ["7,count_numbers", "39,main"]);

    let summary =
        sandbox.command("genhtml").words("--branch-coverage -o genhtml out/parser.info").succeeds_silently();
    let lines = records(&tracefile, "DA:").len();
    for figure in [&format!("({} of {lines} lines)", lines - 7), "(2 of 2 functions)", "(13 of 21 branches)"]
    {
        assert!(summary.contains(figure), "{figure} is not in {summary}");
    }
    let query = |query| xpath(&sandbox, "out/parser.xml", query);
    assert_eq!(
        query("concat(/*/@lines-valid, ' ', /*/@branches-covered, ' ', /*/@branches-valid)"),
        format!("{lines} 13 21")
    );
    assert_eq!(query("count(//class[@filename='parser.c']/lines/line[@hits=0])"), "7");
    assert_eq!(
        query("string(//method[@name='count_numbers']//line[@number=10]/@condition-coverage)"),
        "80% (4/5)"
    );
}

#[test]
fn lines_after_a_call_that_never_came_back_have_not_run() {
    let source = include_str!("cases/part_way.cc");
    let sandbox = built("part_way.cc", source);
    run(&sandbox, &[]);
    let tracefile = sandbox.primrose("paths --lcov -").succeeds_silently();
    for (number, line) in (1..).zip(source.lines()) {
        let expected = match line.rsplit_once("// ") {
            Some((_, "ran")) => "1",
            Some((_, "never")) => "0",
            _ => continue,
        };
        assert_eq!(records(&tracefile, &format!("DA:{number},")), [expected], "{line}");
    }
    assert_eq!(records(&tracefile, "BRDA:33,"), ["0,0,-", "0,1,-"]);
    assert_eq!(records(&tracefile, "FNDA:0,"), ["_Z6unusedv"]);
}

#[test]
fn names_and_source_stay_text_and_system_headers_stay_out() {
    let sandbox = built("<b>&\"|`.cc", NAMES);
    run(&sandbox, &[]);
    let markdown = sandbox.primrose("paths --markdown - --cobertura out.xml").succeeds_silently();
    assert_eq!(xpath(&sandbox, "out.xml", "concat(count(//class), ' ', //class/@filename)"), "1 <b>&\"|`.cc");
    assert_eq!(xpath(&sandbox, "out.xml", "string(//method/@name)"), "Box::operator<(Box const&) const");
    assert!(
        markdown.contains("\n| `Box::operator\\|(int) const` | `` <b>&\"\\|`.cc:5 `` | 1 / 2 |"),
        "{markdown}"
    );
    let fenced = sandbox.primrose("paths --markdown - --function *weigh*").succeeds_silently();
    let route = fenced.split_once("````text\n").and_then(|(_, rest)| rest.split_once("\n````\n")).unwrap().0;
    assert!(route.contains("</script> ``` */)"), "{fenced}");
}

#[test]
fn the_summary_has_the_figures_of_the_other_formats() {
    let sandbox = tested_parser();
    let markdown = sandbox.primrose("paths --markdown -").succeeds_silently();
    let (covered, total) =
        figures(&sandbox, "").values().fold((0, 0), |sum, each| (sum.0 + each.0, sum.1 + each.1));
    for row in [
        &format!("% | {covered} | {total} | 11 |"),
        "| branches | 61.9% | 13 | 21 |",
        "| `main` | `parser.c:39` | 1 / 2 |",
    ] {
        assert!(markdown.contains(row), "{row} is not in {markdown}");
    }
    assert!(
        sandbox
            .primrose("paths --lcov - --json")
            .fails()
            .contains("only one report can go to standard output")
    );
    assert!(sandbox.primrose("paths --lcov parser.c/x").fails().contains("cannot write parser.c/x"));
}

#[test]
fn line_endings_encodings_and_odd_paths_change_no_figure() {
    let marked = PARSER.replace("return TOO_DEEP;", "return TOO_DEEP; // @ LCOV_EXCL_LINE");
    let reports = |name: &str, source: Vec<u8>| {
        let sandbox = built(name, source);
        run(&sandbox, &["(1,22)", "1", "4"]);
        let tracefile =
            sandbox.primrose("paths --lcov - --html report --cobertura out.xml").succeeds_silently();
        sandbox.command("xmllint").words("--nonet --noout out.xml").succeeds_silently();
        assert!(records(&tracefile, "SF:")[0].ends_with(name) && records(&tracefile, "DA:18,").is_empty());
        let routes = sandbox.primrose("paths --next").succeeds_silently().replace(name, "");
        // A route's identifier depends on the name of its file.
        let routes: Vec<_> = routes.lines().filter_map(|line| line.split(" (route ").next()).collect();
        let routes = routes.join("\n");
        (figures(&sandbox, ""), tracefile.split_once("\nFN:").unwrap().1.to_owned(), routes)
    };
    let clean = reports("parser.c", marked.clone().into());
    let latin = marked.bytes().map(|byte| if byte == b'@' { 0xe9 } else { byte }).collect();
    assert_eq!(reports("parser.c", marked.replace('\n', "\r\n").into()), clean);
    assert_eq!(reports("parser.c", format!("\u{feff}{marked}").into()), clean);
    assert_eq!(reports("my sources/prüfung é.c", latin), clean);
}
