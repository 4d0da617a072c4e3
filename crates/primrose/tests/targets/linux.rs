use primrose_testkit::cross::Cross;
use primrose_testkit::{Run, Sandbox, sandbox};

use crate::{bits, covered_values, function};

fn cover(sandbox: &Sandbox, target: Cross, arguments: &str) {
    sandbox.primrose("cover").args(target.compiler("gcc")).words(arguments).succeeds_silently();
}

/// So one folder has run files and pools of both sizes and both byte orders.
#[test]
fn threads_libraries_and_crashes_of_every_target_add_up_in_one_folder() {
    let sandbox = sandbox!();
    sandbox.write("bits.c", bits(15)).write(
        "main.c",
        "#include <errno.h>\n#include <pthread.h>\n#include <stdlib.h>\n#include <unistd.h>\nint bits(unsigned), first;\n\
         void *work(void *own) { for (int i = 0; i < 99; i++) bits(first + (i + (long)own) % 99); return 0; }\n\
         int main(int count, char **words) {\n\
           if (errno) return 1;\n\
           pthread_t threads[4];\n\
           first = atoi(words[count - 1]);\n\
           for (long i = 0; i < 4; i++) pthread_create(&threads[i], 0, work, (void *)i);\n\
           for (int i = 0; i < 4; i++) pthread_join(threads[i], 0);\n\
           _exit(0);\n}",
    );
    let mut expected = Vec::new();
    for (target, first) in Cross::LINUX.into_iter().zip((0..).step_by(200)) {
        cover(&sandbox, target, "-O2 -fPIC -shared bits.c -o libbits.so");
        cover(&sandbox, target, "-O2 -pthread main.c ./libbits.so -o shared");
        cover(&sandbox, target, "-O1 -pthread -static main.c bits.c -o static");
        for (program, first) in [("./shared", first), ("./static", first + 100)] {
            let mut run = target.program(sandbox.path(program));
            run.current_dir(sandbox.path(""))
                .env("PRIMROSE_TEST", program)
                .arg(first.to_string())
                .succeeds_silently();
            expected.extend(first..first + 99);
        }
        assert_eq!(Vec::from_iter(covered_values(&sandbox)), expected, "{target:?}");
    }
    assert_eq!(sandbox.primrose("paths --json").json()["tests"].as_array().unwrap().len(), 2);
}

#[test]
fn a_program_registers_itself_in_another_folder() {
    for target in Cross::LINUX {
        let sandbox = sandbox!();
        sandbox.write("main.c", bits(2) + "int main(void) { return bits(1); }");
        cover(&sandbox, target, "main.c");
        std::fs::remove_dir_all(sandbox.path(".primrose")).unwrap();
        target.program(sandbox.path("a.out")).env_remove("PRIMROSE_DATA").succeeds_silently();
        assert_eq!(covered_values(&sandbox), [1].into(), "{target:?}");
    }
}

#[test]
fn proofs_follow_the_target() {
    let sandbox = sandbox!();
    sandbox.write(
        "a.c",
        "int sink;\nvoid sign(char c) { int wide = c; if (wide < 0) sink++; }\n\
         void width(unsigned long n) { unsigned long long wide = n; if (wide > 0xffffffff) sink++; }\n\
         static const union { unsigned whole; unsigned char bytes[4]; } one = {1};\n\
         void order(int i) { if (i == 0 && one.bytes[i] == 1) sink++; }\n\
         static const unsigned short table[] = {1, 2, 3, 4};\n\
         void entry(unsigned i) { if (table[i % 4] > 4) sink++; }\n",
    );
    let dead = |name| {
        let report = sandbox.primrose("paths --json --assume-defined --function").arg(name).json();
        Vec::from_iter(
            report["dead_code"].as_array().unwrap().iter().map(|own| own["at"]["decision"].to_string()),
        )
        .concat()
    };
    for (target, expected) in [
        (Cross::X86, ["", "true", "false", "true"]),
        (Cross::Arm, ["true", "true", "false", "true"]),
        (Cross::RiscV, ["true", "", "false", "true"]),
        // Constants are not read where the order of their bytes would matter.
        (Cross::PowerPc, ["true", "true", "", ""]),
    ] {
        std::fs::remove_dir_all(sandbox.path(".primrose")).ok();
        cover(&sandbox, target, "-c a.c");
        assert_eq!(
            ["sign", "width", "order", "entry"].map(|name| dead(name).replace('"', "")),
            expected,
            "{target:?}"
        );
    }
}

#[test]
fn a_hidden_tail_call_stays_a_jump() {
    for target in [Cross::X86, Cross::Arm, Cross::RiscV] {
        let sandbox = sandbox!();
        sandbox.write(
            "main.c",
            "__attribute__((noipa)) static _Bool odd(unsigned n);\n\
             __attribute__((noipa)) static _Bool even(unsigned n) { return n == 0 || odd(n - 1); }\n\
             static _Bool odd(unsigned n) { return n != 0 && even(n - 1); }\n\
             int main(void) { return !even(4) || even(5) || !even(3000000); }",
        );
        cover(&sandbox, target, "-O2 main.c");
        target.program(sandbox.path("a.out")).env_remove("PRIMROSE_DATA").succeeds_silently();
        assert_eq!(function(&sandbox, "even")["covered"], "3", "{target:?}");
    }
}
