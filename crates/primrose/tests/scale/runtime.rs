//! The limits of a covered program.

use primrose_testkit::{Run, Toolchain, text};

use crate::{Capped, each, figures};

/// `f` has 4,096 paths.
fn bits() -> String {
    format!(
        "_Atomic int sink;\nvoid f(int x) {{\n{}}}\n",
        each(12, |bit| format!("if (x >> {bit} & 1) sink = 1;\n"))
    )
}

#[test]
fn hundreds_of_threads_on_the_smallest_stacks_lose_no_path() {
    let main = "#include <limits.h>\n#include <pthread.h>
enum { THREADS = 512 };
pthread_barrier_t start;
void *work(void *first) {
  pthread_barrier_wait(&start);
  for (int i = 0; i < 64; i++) f((long)first * 8 + i);
  return 0;
}
int main(void) {
  pthread_t threads[THREADS];
  pthread_attr_t small;
  pthread_attr_init(&small), pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN), pthread_barrier_init(&start, 0, THREADS);
  for (long i = 0; i < THREADS; i++) if (pthread_create(&threads[i], &small, work, (void *)i)) return 1;
  for (long i = 0; i < THREADS; i++) pthread_join(threads[i], 0);
}";
    assert_eq!(figures(&Capped::new("a.c", &(bits() + main)).coverage("")), ["4096", "0", "4096"]);
}

#[test]
fn the_runtime_takes_under_a_kilobyte_of_stack_however_long_a_cycle_is() {
    let source = format!(
        "#include <stdio.h>\n#include <string.h>\n#include <ucontext.h>\nint sink;\nchar stack[1 << 16];\n\
         void f(void) {{ for (int i = 0; i < 3; i++) {{\n{}}} }}\n\
         int main(void) {{\nucontext_t outer, inner;\nmemset(stack, 'x', sizeof stack);\ngetcontext(&inner);\n\
         inner.uc_stack = (stack_t){{.ss_sp = stack, .ss_size = sizeof stack}}, inner.uc_link = &outer;\n\
         makecontext(&inner, f, 0);\nswapcontext(&outer, &inner);\nprintf(\"%zu\", sizeof stack - strspn(stack, \"x\"));\n}}",
        "if (i < 0) sink++;\n".repeat(300)
    );
    let Capped(sandbox) = Capped::new("a.c", &source);
    for toolchain in [Toolchain::Gcc12, Toolchain::Aarch64] {
        sandbox.primrose("cover").arg(toolchain.cc()).arg("a.c").succeeds_silently();
        let used = toolchain.program(sandbox.path("a.out")).env_remove("PRIMROSE_DATA").succeeds_silently();
        assert!((256..1024).contains(&used.parse::<usize>().unwrap()), "{toolchain:?} took {used} bytes");
    }
}

#[test]
fn a_program_with_little_address_space_makes_do_with_less_memory() {
    let capped = Capped::new("a.c", &(bits() + "int main(void) { for (int x = 0; x < 4096; x++) f(x); }"));
    let script = "primrose cover gcc a.c; (ulimit -v 70000; ./a.out); primrose paths --json";
    assert_eq!(figures(&capped.function(script, "f")), ["4096", "0", "4096"]);
}

#[test]
fn an_interpreter_past_the_cap_on_memory_runs_on_and_is_marked() {
    let cases = each(1000, |at| format!("case {at}: sum += {at}; break;\n"));
    let source = format!(
        "int f(void) {{ for (int at = 0, sum = 0;; at++) switch (at) {{\n{cases}default: return sum; }} }}\n\
         int main(void) {{ return f() != 499500; }}"
    );
    let capped = Capped::new("a.c", &source);
    let within = capped.coverage("");
    let script = "primrose paths --reset; PRIMROSE_MEMORY=1M ./a.out; primrose paths --json";
    let past = capped.function(script, "f");
    assert_eq!([&within["capped"], &past["capped"]], [false, true]);
    let [all, some] = [&within, &past].map(|function| figures(function)[0].parse::<u32>().unwrap());
    assert!(0 < some && some < all, "{some} of {all}");
}

#[test]
fn a_program_with_a_thousand_full_run_files_says_so_and_runs_on() {
    let capped = Capped::new("a.c", "void f(void) {}\nint main(void) { f(); }");
    let script = "primrose cover gcc a.c; ./a.out; first=$(echo .primrose/*.run)
        for serial in $(seq -w 0 999); do : > ${first%000.run}$serial.run; done; ./a.out";
    let outcome = capped.shell(script).outcome();
    let messages = text(&outcome.stderr);
    assert!(outcome.status.success() && messages.contains("1,000 run files"), "{outcome:?}");
    assert_eq!(messages.lines().count(), 1);
}
