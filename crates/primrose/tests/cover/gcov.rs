//! `--coverage` beside `primrose cover`: neither changes what the other reports.

use primrose_testkit::{Run, Toolchain, sandbox};

use crate::runtime::METHODS;
use crate::{Covering, figure, list};

const SOURCE: &str = r#"
int sink;
static void thrower(int x) { if (x == 3) throw x; }
int decide(int a, int b, int c) { if ((a || b) && c) sink++; return a > 1 && (b || c); }
int loop(int n) {
  int s = 0;
  for (int i = 0; i < n; i++) {
    if (i == 7)
      break;
    if (i == 9)
      continue;
    for (int k = 0; k < i; k++) if (k & 1) s++;
  }
  do s--; while (s > 2);
  switch (n) { case 1: s++; case 2: s++; break; case 5: s--; }
  return s;
}
int guarded(int x) {
  try {
    thrower(x);
    thrower(x + 1);
  } catch (int) {
    return 1;
  }
  return 0;
}
int main() { decide(1, 0, 1); decide(0, 1, 0); loop(2); loop(6); guarded(3); guarded(0); }
"#;

#[test]
fn gcov_reports_the_same_lines_counts_branches_and_calls() {
    for (toolchain, more) in
        [(Toolchain::Gcc12, ""), (Toolchain::Gcc15, ""), (Toolchain::Gcc16, "-fcondition-coverage")]
    {
        let sandbox = sandbox!();
        sandbox.write("a.cc", SOURCE);
        let run = |front: &str, options: &str| {
            let script = format!(
                "rm -rf .primrose *.gcda; {front} $CXX {options} -c a.cc; $CXX --coverage a.o; ./a.out"
            );
            sandbox.shell(&script).env("CXX", toolchain.cxx()).succeeds_silently();
        };
        let gcov = || sandbox.command(toolchain.tool("gcov")).words("-t -b -c a.o").succeeds();
        let paths = || list(&sandbox.report("")["functions"]).iter().map(figure).collect::<Vec<_>>();
        let options = format!("--coverage -fchecking {more}");
        run("", &options);
        let plain = gcov();
        run("primrose cover", "");
        let alone = paths();
        for method in METHODS {
            let front = format!("primrose cover --method {method}");
            run(&front, &options);
            let covered = gcov();
            assert!(covered == plain, "{toolchain:?} {method}\n{plain}\n{covered}");
            assert_eq!(paths(), alone);
            run(&front, &format!("{options} -O2 -g"));
            assert_eq!(paths(), alone);
        }
    }
}
