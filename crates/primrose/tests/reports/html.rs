use primrose_testkit::browser::Browser;
use primrose_testkit::{Run, Sandbox, text};
use serde_json::{Value, json};

use crate::{NAMES, build, built, list, run, tested_parser};

/// The text of each element that `selector` finds.
pub fn texts(browser: &mut Browser, selector: &str) -> Vec<String> {
    let found = browser
        .evaluate(&format!("Array.from(document.querySelectorAll({selector:?}), (e) => e.textContent)"));
    serde_json::from_value(found).unwrap()
}

pub fn tab_to(browser: &mut Browser, selector: &str) {
    let arrived = (0..60).any(|_| {
        browser.press("Tab");
        browser.evaluate(&format!("document.activeElement.matches({selector:?})")) == true
    });
    assert!(arrived, "the Tab key does not reach {selector}");
}

pub fn pages(sandbox: &Sandbox) -> Vec<std::path::PathBuf> {
    let folder = std::fs::read_dir(sandbox.path("report/pages")).unwrap();
    folder.map(|entry| entry.unwrap().path()).chain([sandbox.path("report/index.html")]).collect()
}

/// The least contrast between any text and what is behind it, as WCAG measures it.
const LEAST_CONTRAST: &str = "(() => {
  const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const linear = (c) => (c /= 255) <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4;
  const light = ([r, g, b]) => 0.05 + 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b);
  const behind = (e) => { const c = channels(getComputedStyle(e).backgroundColor); return c[3] === 0 ? behind(e.parentElement) : c; };
  const worded = [...document.body.querySelectorAll('*')].filter((e) => [...e.childNodes].some((n) => n.data?.trim()));
  const ratios = worded.map((e) => light(channels(getComputedStyle(e).color)) / light(behind(e)));
  return [Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio))), light(behind(document.body)) > 0.5];
})()";

#[test]
fn the_report_works_by_keyboard_in_both_schemes_with_no_console_errors() {
    let sandbox = tested_parser();
    sandbox.primrose("paths --html report").succeeds_silently();
    let mut browser = Browser::start();
    browser.open(&sandbox.path("report/index.html"));

    let functions = "[aria-label=Functions] tbody tr:not([hidden]) th";
    tab_to(&mut browser, "[aria-label=Functions] th:nth-child(7) button");
    browser.press("Enter");
    assert_eq!(texts(&mut browser, functions), ["main", "count_numbers"]);
    browser.press("Enter");
    assert_eq!(texts(&mut browser, functions), ["count_numbers", "main"]);
    assert_eq!(texts(&mut browser, "[aria-sort=descending]"), ["Untested"]);
    browser.evaluate("document.querySelector('[aria-label=\"Filter Functions\"]').focus()");
    browser.type_text("NUMB");
    assert_eq!(texts(&mut browser, functions), ["count_numbers"]);
    tab_to(&mut browser, "tbody a");
    browser.follow_link();
    assert_eq!(texts(&mut browser, "h1"), ["count_numbers"]);

    // Each route is drawn on the source with the decisions that the command line gives.
    let plan = sandbox.primrose("paths --function count_numbers --next 3 --json").json();
    tab_to(&mut browser, "input:checked");
    for route in list(&plan["routes"]) {
        let drawn = browser.evaluate(
            "Array.from(document.querySelectorAll('.branch .chosen'), (arm) => arm.closest('tr').id)",
        );
        let mut decisions: Vec<_> = list(&route["decisions"]).iter().collect();
        decisions.sort_by_key(|decision| (decision["line"].as_u64(), decision.to_string()));
        decisions.dedup();
        assert_eq!(
            drawn,
            decisions.iter().map(|decision| format!("L{}", decision["line"])).collect::<Value>()
        );
        assert_eq!(texts(&mut browser, ".way.chosen text").len(), decisions.len());
        browser.press("ArrowDown");
    }
    assert_eq!(texts(&mut browser, "#L17 td[title], #L18 td[title], #L19 td[title]"), ["◐", "✗", "✓"]);
    let reasons = texts(&mut browser, "[data-kind^=Infeasible] label");
    assert!(reasons.iter().any(|reason| reason.contains("line 22 needs depth != 0, but")), "{reasons:?}");

    for page in pages(&sandbox) {
        browser.open(&page);
        for (scheme, is_light) in [("light", true), ("dark", false)] {
            browser.prefer(scheme);
            let found = browser.evaluate(LEAST_CONTRAST);
            assert!(
                found[0].as_f64().unwrap() >= 4.5 && found[1] == is_light,
                "{found} in {scheme} {page:?}"
            );
        }
    }
    assert_eq!(browser.complaints(), [] as [Value; 0]);
}

#[test]
fn names_and_source_stay_text_and_every_link_leads_to_a_page() {
    let name = "<img src=x> #1?.cc";
    let sandbox =
        built(name, format!("{NAMES}{}int far(int n) {{ return n ? 1 : 2; }}\n", "\n".repeat(4500)));
    run(&sandbox, &[]);
    sandbox.primrose("paths --html report").succeeds_silently();
    let (mut browser, pages) = (Browser::start(), pages(&sandbox));
    assert_eq!(
        pages.len(),
        2 + 3 + 5,
        "the overview, its terms, three parts of the file, and five functions"
    );
    let (mut headings, mut lines) = (Vec::new(), Vec::new());
    for page in &pages {
        browser.open(page);
        assert_eq!(browser.evaluate("[document.images.length, document.scripts.length]"), json!([0, 1]));
        for link in
            list(&browser.evaluate("Array.from(document.links, (link) => [link.protocol, link.pathname])"))
        {
            assert!(
                link[0] == "file:" && pages.iter().any(|page| page.to_str() == link[1].as_str()),
                "{link}"
            );
        }
        headings.extend(texts(&mut browser, "h1"));
        lines.extend(texts(&mut browser, "#L8 td + td"));
    }
    assert!(
        [name, "Box::operator<(Box const&) const"].iter().all(|&name| headings.iter().any(|own| own == name))
    );
    assert_eq!(lines, [NAMES.lines().nth(7).unwrap(); 2]);
    assert_eq!(browser.complaints(), [] as [Value; 0]);
}

#[test]
fn a_report_replaces_an_older_one_and_nothing_else() {
    let sandbox = built("main.c", "void old(void) {}\nint main(void) {}\n");
    sandbox.write("site/index.html", "mine");
    assert!(sandbox.primrose("paths --html site").fails().contains("is not primrose's"));
    assert_eq!(sandbox.read("site/index.html"), b"mine");

    sandbox.primrose("paths --html report").succeeds_silently();
    assert_eq!(pages(&sandbox).len(), 5);
    sandbox.write("main.c", "int main(void) {}\n");
    build(&sandbox, &["main.c"]);
    std::fs::remove_file(sandbox.path("main.c")).unwrap();
    sandbox.primrose("paths --html report").succeeds_silently();
    let says_so = |page: &std::path::PathBuf| text(&sandbox.read(page)).contains("This file is missing");
    assert_eq!((pages(&sandbox).len(), pages(&sandbox).iter().filter(|page| says_so(page)).count()), (4, 2));
}
