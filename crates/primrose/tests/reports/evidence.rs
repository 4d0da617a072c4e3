//! The ladder, decisions, dead code and justifications in the HTML report.

use primrose_testkit::Run;
use primrose_testkit::browser::Browser;
use serde_json::Value;

use crate::html::texts;
use crate::navigation::{click, page, shown};
use crate::{build, built, run};

const SOURCE: &str = "int sum;
void both(int a, int b, int c) {
  if (a && (b || !c))
    sum++;
}
void never(unsigned char byte) {
  int wide = byte;
  if (wide > 300)
    sum = 0;
}
void excused(int n) {
  if (n == 1)
    sum = 1;
  if (n > 50)
    sum = 2;
}
void edited(int n) {
  if (n == 123)
    sum = 3;
}
int main(int count, char **words) {
  both(1, 1, 0), both(0, 0, 0), never(1), excused(count > 1 ? 99 : 0);
  return 0; // LCOV_EXCL_LINE
}
";
const REASON: &str = "<b>Only</b> on Sundays & holidays";

#[test]
fn the_pages_show_what_the_json_has() {
    let sandbox = built("a.c", SOURCE);
    for (function, decision) in [("excused", "12=true"), ("excused", "14=true"), ("edited", "18=true")] {
        let words = format!("justify --function {function} --decision {decision} --reason");
        sandbox.primrose(&words).arg(REASON).succeeds();
    }
    sandbox.write("a.c", SOURCE.replace("n == 123", "n == 456"));
    build(&sandbox, &["a.c"]);
    run(&sandbox, &[]);
    run(&sandbox, &["contradicts"]);
    let report = sandbox.primrose("paths --html report --json").json();
    let browser = &mut Browser::start();

    browser.open(&page(&sandbox, "index"));
    assert_eq!(
        texts(browser, ".cards dt"),
        ["Lines", "Branches", "MC/DC", "Prime paths", "Functions complete"]
    );
    let (cards, mean) = (texts(browser, ".cards b"), report["mean"].as_f64().unwrap());
    assert_eq!(cards[3], format!("{:.1}%", (mean * 10.0).floor() / 10.0));
    for (metric, fraction) in ["lines", "branches", "mcdc"].iter().zip(texts(browser, ".cards b + span")) {
        let count =
            |key: &str| report["metrics"][metric][key].as_str().map_or(0, |count| count.parse().unwrap());
        let needed: u32 = count("total") - count("infeasible") - count("justified");
        assert_eq!(fraction, format!("{} / {needed}", count("covered")), "{metric}");
    }
    assert_eq!(texts(browser, "#files td[data-title=Justified]"), [report["justified"].as_str().unwrap()]);
    assert_eq!(texts(browser, "#justifications mark"), ["contradicted", "stale"]);
    assert_eq!(texts(browser, "#justifications q"), [REASON; 3]);
    assert_eq!(texts(browser, "#exclusions li"), ["a.c:23 lines"]);
    let dead = texts(browser, "#dead-code li");
    assert!(dead.len() == 1 && dead[0].contains("Proof: line 8 needs wide > 300"), "{dead:?}");

    browser.evaluate("document.querySelector('#dead-code a').focus()");
    browser.follow_link();
    assert!(texts(browser, "label:has(:checked)")[0].starts_with("No run takes true at 8"));
    assert_eq!(texts(browser, "#L9 > [title='dead code'], #L8 .branch > .dead"), ["T ∅", "∅"]);

    browser.open(&page(&sandbox, "excused"));
    assert_eq!(texts(browser, "#L12 .branch > .justified, #L13 > [title=justified]"), ["T §", "§"]);
    assert_eq!(
        texts(browser, "[data-kind=Justifications] label"),
        [REASON, &format!("contradicted {REASON}")]
    );

    browser.open(&page(&sandbox, "a_c"));
    assert_eq!(texts(browser, "#L3 a"), ["MC/DC 3/6"]);
    browser.evaluate("document.querySelector('#L3 a').focus()");
    browser.follow_link();
    click(browser, "#L3 summary");
    assert_eq!(shown(browser, "#L3 summary"), ["MC/DC 3/6"]);
    assert_eq!(shown(browser, ".decision th code"), ["a", "b", "!c"]);
    let (covered, missing) = ("✓ covered", |vector| format!("✗ missing, try {vector}"));
    assert_eq!(
        shown(browser, ".decision td"),
        [covered, covered, covered, &missing("T F F"), &missing("T F T"), &missing("T F F")]
    );
    assert_eq!(browser.complaints(), [] as [Value; 0]);
}
