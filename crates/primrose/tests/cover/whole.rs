//! All of the user's code is in the totals and the gate.

use primrose_testkit::{Run, Toolchain, sandbox};

use crate::{Covering, list};

#[test]
fn a_handler_needs_a_test_and_has_a_route() {
    [Toolchain::Gcc12, Toolchain::Clang22].into_iter().for_each(gate_on_a_handler);
}

fn gate_on_a_handler(toolchain: Toolchain) {
    let sandbox = sandbox!();
    let source = "int sink;
struct Guard { ~Guard() { sink++; } };
void risky(int x) { if (x) throw x; }
int step(int x) {
  Guard guard;
  try {
    risky(x);
  } catch (int) {
    return 1;
  }
  risky(0);
  return 0;
}
int main(int count, char **) { step(count - 1); }
";
    sandbox.write("a.cc", source);
    sandbox.primrose("cover").arg(toolchain.cxx()).words("a.cc -o a").succeeds_silently();
    sandbox.program("a").succeeds();
    assert!(sandbox.primrose("paths --function step --fail-under 100").fails().contains("1 of 2 paths"));
    let routes = sandbox.primrose("paths --function step --next").succeeds();
    assert!(routes.contains("covers 1 more path") && routes.contains("7  throws"), "{routes}");
    sandbox.program("a throws").succeeds();
    sandbox.primrose("paths --function step --fail-under 100").succeeds();
}

#[test]
fn a_template_that_no_unit_instantiates_is_listed() {
    let header = "template <class T> T used(T x) { return x; }
template <class T> T elsewhere(T x) { return x; }
template <class T> T never(T x) { return [&] { return x; }(); }
template <class T> struct Box {
  T get() { return T(); }
  void set(T) {}
};
template <int N> constexpr int folded() { return N; }
inline auto generic = [](auto x) { return x; };
";
    for toolchain in [Toolchain::Gcc12, Toolchain::Gcc16] {
        let sandbox = sandbox!();
        let main = "#include \"lib.h\"\nstatic_assert(folded<1>());\nint main() { return used(0) + Box<int>().get(); }";
        sandbox
            .write("lib.h", header)
            .write("a.cc", main)
            .write("c.cc", "template <class T> void alone() {}");
        sandbox.write("b.cc", "#include \"lib.h\"\ntemplate long elsewhere(long);");
        sandbox.primrose("cover").arg(toolchain.cxx()).words("-std=c++17 a.cc b.cc c.cc").succeeds_silently();
        let places = |options| -> Vec<_> {
            let report = sandbox.report(options);
            list(&report["uninstantiated"])
                .iter()
                .map(|own| format!("{}:{}", own["file"].as_str().unwrap(), own["line"]))
                .collect()
        };
        assert_eq!(places(""), ["c.cc:1", "lib.h:3", "lib.h:6", "lib.h:9"], "{toolchain:?}");
        assert_eq!(places("--function never"), ["lib.h:3"]);
        assert!(sandbox.primrose("paths").succeeds().contains("uninstantiated: Box<T>::set at lib.h:6"));
    }
}

#[test]
fn an_inline_function_that_one_unit_calls_and_another_does_not_is_one_function() {
    let sandbox = sandbox!();
    let header = "struct Base { virtual ~Base() {} };
struct Shape : virtual Base { int sides; Shape(int count) { sides = count ? count : 3; } };
inline int twice(int x) { if (x) return 2 * x; return 0; }
";
    sandbox.write("lib.h", header).write("b.cc", "#include \"lib.h\"\n");
    sandbox.write("a.cc", "#include \"lib.h\"\nint main() { return twice(0) + Shape(0).sides - 3; }");
    sandbox.primrose("cover").arg(Toolchain::Gcc12.cxx()).words("-O2 a.cc b.cc -o a").succeeds_silently();
    sandbox.program("a").succeeds();
    assert_eq!([sandbox.figure("twice(int)"), sandbox.figure("Shape::Shape(int)")], ["1/2", "1/2"]);
}

#[test]
fn proofs_reach_across_the_branches_that_gcc_adds() {
    let sandbox = sandbox!();
    let source = "struct Object { Object(); ~Object(); };
void note();
void across(Object *object, int flag) {
  if (flag) note();
  delete object;
  Object array[2];
  if (flag) note();
}
int *pointer;
void not_across(Object *object) {
  if (*pointer) note();
  delete object;
  if (*pointer) note();
}
void after_a_check(Object *object) {
  delete object;
  if (object) note();
}
";
    sandbox.write("a.cc", source);
    sandbox.primrose("cover").arg(Toolchain::Gcc12.cxx()).words("-c a.cc").succeeds_silently();
    let report = sandbox.primrose("paths --json --assume-defined").json();
    let feasible: Vec<_> = list(&report["functions"]).iter().map(|function| &function["feasible"]).collect();
    assert_eq!(feasible, ["2", "4", "2"]);
}
