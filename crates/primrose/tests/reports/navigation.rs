//! Finding one's way in the HTML report. A browser is slow to start, so the checks share one.

use std::collections::BTreeSet;
use std::path::PathBuf;

use primrose_testkit::browser::Browser;
use primrose_testkit::{Run, Sandbox};
use serde_json::{Value, json};

use crate::html::{pages, tab_to, texts};
use crate::named_tests::run_test;
use crate::{built, list};

const MARKUP: &str = "<img src=x onerror=alert(1)> & co";
const CASES: usize = 40;

/// `tangle` begins with a contradiction, which the lowest of its million paths all hold.
fn source() -> String {
    let each = |count: usize, line: fn(usize) -> String| (0..count).map(line).collect::<String>();
    format!(
        "int sum;
int mixed(int n, int m) {{
  if (n > 5) sum++;
  if (n < 3) sum--;
  sum += m;
  int next = m + 1;
  if (next < m) sum = 0;
  return sum;
}}
void tangle(int n, const int *bits) {{
  if (n > 5) sum++;
  if (n < 3) sum--;
{}}}
int wide(int n) {{
  switch (n) {{
{}  }}
  return 0;
}}
{}{}int main(int count, char **words) {{
  for (int n = 0; n < {CASES} - 3; n++) wide(n);
  return mixed(count, 1) > 99;
}}
",
        each(18, |n| format!("  if (bits[{n}]) sum += {n};\n")),
        each(CASES, |n| match n {
            0x25 => "  case 0x25: sum++;\n".into(),
            0x26 => "  case 0x26:\n    return sum;\n".into(),
            _ => format!("  case {n:#x}: return sum + {n};\n"),
        }),
        each(40, |n| format!("int function_with_a_rather_long_name_{n}(void) {{ return {n}; }}\n")),
        "\n".repeat(2000),
    )
}

pub fn page(sandbox: &Sandbox, stem: &str) -> PathBuf {
    let is_named = |page: &PathBuf| page.file_name().unwrap().to_str().unwrap().starts_with(stem);
    pages(sandbox).into_iter().filter(is_named).min_by_key(|page| page.as_os_str().len()).expect(stem)
}

pub fn click(browser: &mut Browser, selector: &str) {
    browser.evaluate(&format!("document.querySelector({selector:?}).click()"));
}

/// The text of each element that `selector` finds and that is displayed.
pub fn shown(browser: &mut Browser, selector: &str) -> Vec<String> {
    let all = format!("[...document.querySelectorAll({selector:?})]");
    serde_json::from_value(
        browser.evaluate(&format!("{all}.filter((e) => e.checkVisibility()).map((e) => e.textContent)")),
    )
    .unwrap()
}

#[test]
fn a_reader_finds_and_keeps_their_place() {
    let sandbox = built("a.c", source());
    run_test(&sandbox, MARKUP, "");
    sandbox.primrose("paths --html report").succeeds_silently();
    let browser = &mut Browser::start();
    for check in [
        the_address_holds_the_path_and_the_step,
        back_restores_a_tables_order_and_filter,
        infeasible_has_one_count_and_its_reasons_cite_lines,
        a_large_switch_hides_no_missed_case,
        each_part_of_a_file_leads_to_the_next,
        focus_is_never_hidden,
        tests_and_provenance_stay_text,
        a_narrow_table_has_names_and_figures,
        listed_paths_differ_and_have_conditions_that_can_hold,
    ] {
        check(&sandbox, browser);
    }
    assert_eq!(browser.complaints(), [] as [Value; 0]);
}

fn the_address_holds_the_path_and_the_step(sandbox: &Sandbox, browser: &mut Browser) {
    let state = "[document.querySelector(':checked').value, document.querySelector('output').value, \
                 Array.from(document.querySelectorAll('tr.current'), (row) => row.id), location.hash]";
    browser.open(&page(sandbox, "tangle"));
    let first = browser.evaluate(state);
    tab_to(browser, "input:checked");
    browser.press("ArrowDown");
    assert_eq!(browser.evaluate("location.hash"), "#route-2");
    ["n", "n", "p"].into_iter().for_each(|key| browser.press(key));
    click(browser, "[aria-label='Next step']");
    let later = browser.evaluate(state);
    assert!(later[0] != first[0] && later[3] == "#route-2/2", "{later}");
    assert!(later[1].as_str().unwrap().starts_with("Step 2 of "), "{later}");
    browser.reload();
    assert_eq!(browser.evaluate(state), later);

    // The last decision is below the pane's edge.
    browser.resize(1400, 500);
    click(browser, "label:has(:checked) + .directions li:last-child");
    assert!(texts(browser, "output")[0].contains(", line 30: bits[17] "));
    let is_seen = "(() => { const row = document.querySelector('#L30.current'), box = row.getBoundingClientRect(); \
                   return row.contains(document.elementFromPoint(box.x + 5, box.y + 5)); })()";
    assert_eq!(browser.evaluate(is_seen), true);
    browser.resize(1400, 900);
}

fn back_restores_a_tables_order_and_filter(sandbox: &Sandbox, browser: &mut Browser) {
    browser.open(&sandbox.path("report/index.html"));
    (0..2).for_each(|_| click(browser, "#functions th button"));
    browser.evaluate("document.querySelector('#functions input').focus()");
    browser.type_text("name_3");
    let before = shown(browser, "#functions tbody th");
    assert!(before.len() == 11 && before[0].ends_with("_39"), "{before:?}");
    tab_to(browser, "#functions tbody a");
    browser.follow_link();
    browser.back();
    assert_eq!(shown(browser, "#functions tbody th"), before);
    assert_eq!(browser.evaluate("document.querySelector('#functions input').value"), "name_3");
    assert_eq!(texts(browser, "[aria-sort=descending]"), ["Function"]);
}

fn infeasible_has_one_count_and_its_reasons_cite_lines(sandbox: &Sandbox, browser: &mut Browser) {
    let report = sandbox.primrose("paths --json --function mixed").json();
    let [outright, if_defined] =
        ["infeasible", "infeasible_if_defined"].map(|key| report[key].as_str().unwrap());
    assert!(outright != "0" && if_defined != "0");
    browser.open(&page(sandbox, "mixed"));
    assert_eq!(texts(browser, "[data-kind^=Infeasible] legend small"), [outright, if_defined]);
    let cards = texts(browser, ".cards").concat();
    assert!(cards.contains(&format!("{outright} infeasible, {if_defined} if defined")), "{cards}");
    assert!(!cards.contains("Raw"));

    click(browser, "[data-kind=Infeasible] a[href='#L3']");
    assert_eq!(texts(browser, "tr.cited > th"), ["3", "4"]);
    assert_eq!(browser.evaluate("document.activeElement.id"), "L3");
    assert!(browser.evaluate("location.hash").as_str().unwrap().starts_with("#proof-"));

    browser
        .evaluate("[...document.querySelectorAll('.cards a')].find((a) => a.text == 'if defined').focus()");
    browser.follow_link();
    assert!(texts(browser, ":target")[0].contains("undefined behaviour"));
}

fn a_large_switch_hides_no_missed_case(sandbox: &Sandbox, browser: &mut Browser) {
    for stem in ["wide", "a_c"] {
        browser.open(&page(sandbox, stem));
        let mut arms = shown(browser, "#L33 .branch > :not(.taken.chosen)");
        arms.sort();
        assert_eq!(arms, ["0x25 ✗", "0x26 ✗", "0x27 ✗", "default ✗"]);
        click(browser, "#L33 button");
        assert_eq!(shown(browser, "#L33 .branch > *").len(), CASES + 1);
    }
}

fn each_part_of_a_file_leads_to_the_next(sandbox: &Sandbox, browser: &mut Browser) {
    browser.open(&page(sandbox, "a_c"));
    for (link, first) in [(".source + [rel=next]", "1"), ("[rel=prev]", "2001"), ("[rel=next]", "1")] {
        assert_eq!(texts(browser, ".source tr:first-child > th"), [first]);
        browser.evaluate(&format!("document.querySelector({link:?}).focus()"));
        browser.follow_link();
    }
    assert_eq!(texts(browser, "[rel=next]"), [""; 0]);
}

fn focus_is_never_hidden(sandbox: &Sandbox, browser: &mut Browser) {
    let is_on_top = "(() => { const box = document.activeElement.getClientRects()[0]; \
                     return document.elementFromPoint(box.x + 2, box.y + 2) == document.activeElement; })()";
    browser.open(&sandbox.path("report/index.html"));
    browser.press("Tab");
    assert_eq!(
        browser.evaluate(&format!("[document.activeElement.text, {is_on_top}]")),
        json!(["Skip to the content", true])
    );
    browser.press("Enter");
    browser.press("Tab");
    assert_eq!(browser.evaluate("document.activeElement.matches('main *')"), true);

    browser.evaluate("document.querySelector('#functions tbody tr:last-child a').focus()");
    for row in 0..30 {
        browser.press("Shift+Tab");
        assert_eq!(browser.evaluate(is_on_top), true, "{row} rows up");
    }
}

fn tests_and_provenance_stay_text(sandbox: &Sandbox, browser: &mut Browser) {
    browser.open(&page(sandbox, "mixed"));
    click(browser, "[data-kind=Covered] input");
    assert_eq!(shown(browser, ".tests"), [format!("Tests: {MARKUP}")]);
    browser.open(&page(sandbox, "tests.html"));
    assert_eq!(texts(browser, "#covering li, tbody th"), [MARKUP; 2]);

    let provenance = &sandbox.primrose("paths --json").json()["provenance"];
    browser.open(&page(sandbox, "about.html"));
    let (build, all) = (&provenance["builds"][0], texts(browser, "main").concat());
    for fact in [
        &build["compiler"],
        &provenance["primrose"],
        &provenance["sources"][0]["xxh3"],
        &list(&build["flags"])[0],
    ] {
        assert!(all.contains(fact.as_str().unwrap()), "{fact}");
    }
}

fn a_narrow_table_has_names_and_figures(sandbox: &Sandbox, browser: &mut Browser) {
    let overflowing = "[...document.querySelectorAll('html, .rows, .rows :is(th, td), .cards > *')]\
                       .filter((e) => e.scrollWidth > e.clientWidth + 1 || e.getBoundingClientRect().right > innerWidth)\
                       .map((e) => e.outerHTML.slice(0, 80))";
    for width in [420, 1000] {
        browser.resize(width, 800);
        for stem in ["index", "a_c", "tangle", "about", "tests"] {
            browser.open(&page(sandbox, stem));
            assert_eq!(browser.evaluate(overflowing), json!([]), "{stem} at {width}");
        }
    }
    browser.resize(1400, 900);
}

fn listed_paths_differ_and_have_conditions_that_can_hold(sandbox: &Sandbox, browser: &mut Browser) {
    // So little effort leaves the contradiction unproved, as in a function that outgrows the search.
    assert_eq!(
        sandbox.primrose("paths --effort 0 --function tangle --html report --json").json()["infeasible"],
        "0"
    );
    browser.open(&page(sandbox, "tangle"));
    let labels = texts(browser, "[data-kind=Untested] label");
    assert_eq!(labels.iter().collect::<BTreeSet<_>>().len(), 12, "{labels:?}");
    assert!(labels.iter().all(|label| !label.ends_with(')')), "{labels:?}");
    let each = "Array.from(document.querySelectorAll('[data-kind=Untested] ol'), \
                (path) => Array.from(path.querySelectorAll('code'), (code) => code.textContent))";
    let paths: Vec<Vec<String>> = serde_json::from_value(browser.evaluate(each)).unwrap();
    assert!(paths.iter().all(|conditions| conditions.len() == 20), "{paths:?}");
    let starts: BTreeSet<_> =
        paths.iter().map(|path| [path[0].contains('>'), path[1].contains('<')]).collect();
    assert!(starts.len() > 1 && !starts.contains(&[true, true]), "{paths:?}");
}
