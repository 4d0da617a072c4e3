//! Tracking keeps to the machine's state, code model and hardening as the plain build has them.

use primrose_testkit::{Run, Sandbox, Toolchain, sandbox, text};

use crate::Covering;
use crate::runtime::{METHODS, bits};

/// Builds `a.c` plainly and with each method. Each must print the same, and `f` must get this figure.
#[track_caller]
fn runs_the_same(sandbox: &Sandbox, toolchain: Toolchain, options: &str, figure: &str) {
    let run = || toolchain.program(sandbox.path("a")).env_remove("PRIMROSE_DATA").succeeds_silently();
    sandbox.command(toolchain.cc()).words("a.c -o a").words(options).succeeds_silently();
    let plain = run();
    // The promises here are those of tuned sites.
    for method in &METHODS[..2] {
        std::fs::remove_dir_all(sandbox.path(".primrose")).ok();
        let mut build = sandbox.primrose(&format!("cover --method {method}"));
        build.arg(toolchain.cc()).words("a.c -o a").words(options).succeeds_silently();
        assert_eq!(
            (run(), sandbox.figure("f")),
            (plain.clone(), figure.into()),
            "{toolchain:?} {method} {options}"
        );
    }
}

const CALLS_F: &str = "\nint printf(const char *, ...);
    int main(void) { for (int x = 0; x < 4; x++) printf(\"%ld\\n\", f(x)); }";

fn numbered(numbers: impl IntoIterator<Item = u32>) -> Vec<String> {
    numbers.into_iter().map(|number| format!("x{number}")).collect()
}

/// `f` has a value in each of these registers while it branches.
fn holding(registers: &[String]) -> String {
    let each = |make: &dyn Fn(usize, &str) -> String| -> String {
        registers.iter().enumerate().map(|(at, name)| make(at, name)).collect()
    };
    let hold = each(&|_, name| format!("__asm__ volatile(\"\" : \"+r\"({name}));"));
    format!(
        "volatile int sink;\n__attribute__((noipa)) long f(int x) {{\n{}{hold}\n\
         if (x & 1) sink = 1;\nif (x & 2) sink = 2;\n{hold}\nreturn 0 {};\n}}{CALLS_F}",
        each(&|at, name| format!("register long {name} __asm__(\"{name}\") = x + {};\n", 100 * at)),
        each(&|at, name| format!("+ ({name} << {at})")),
    )
}

#[test]
fn local_register_variables_keep_their_values() {
    let x86 = ["rax", "rcx", "rdx", "rsi", "r8", "r9", "r10", "r11"].map(String::from).to_vec();
    let cases = [(Toolchain::Gcc12, x86), (Toolchain::Aarch64, numbered((8..=18).chain([30])))];
    for (toolchain, registers) in cases {
        let sandbox = sandbox!();
        sandbox.write("a.c", holding(&registers));
        for options in ["-O1", "-O2 -mcmodel=large -fno-pie -no-pie"] {
            runs_the_same(&sandbox, toolchain, options, "4/4");
        }
    }
}

#[test]
fn the_state_can_be_in_each_register_that_a_slow_call_uses() {
    let (sandbox, toolchain) = (sandbox!(), Toolchain::Aarch64);
    let source = r#"long f(long x) { if (x & 1) __asm__ volatile("nop"); if (x & 2) __asm__ volatile("yield"); return x; }"#;
    sandbox.write("a.c", source).write("main.c", format!("long f(long);{CALLS_F}"));
    sandbox.command(toolchain.cc()).words("-c main.c").succeeds();
    for free in [15, 16, 17, 30] {
        let fixed = numbered((1..=30).filter(|number| ![29, free].contains(number)));
        let fixed: String = fixed.iter().map(|name| format!(" -ffixed-{name}")).collect();
        sandbox
            .primrose("cover --method automaton")
            .arg(toolchain.cc())
            .words("-O2 -S a.c")
            .words(&fixed)
            .succeeds();
        assert!(text(&sandbox.read("a.s")).contains(&format!("tbz x{free},#0")));
        sandbox.command(toolchain.cc()).words("a.s main.o -o a").succeeds_silently();
        sandbox.primrose("paths --reset").succeeds();
        assert_eq!(
            toolchain.program(sandbox.path("a")).env_remove("PRIMROSE_DATA").succeeds(),
            "0\n1\n2\n3\n"
        );
        assert_eq!(sandbox.figure("f"), "4/4", "x{free}");
    }
}

#[test]
fn global_register_variables_keep_their_values() {
    for (toolchain, register) in [(Toolchain::Gcc16, "r12"), (Toolchain::Aarch64, "x28")] {
        let sandbox = sandbox!();
        let source = format!(
            "register long total __asm__(\"{register}\");
             __attribute__((noipa)) static void add(int x) {{ if (x & 1) total += 3; }}
             long f(int x) {{ long kept = total; total = 7; add(x); if (x & 2) total *= 5; x = total; total = kept; return x; }}"
        );
        runs_the_same(sandbox.write("a.c", source + CALLS_F), toolchain, "-O2", "2/2");
    }
}

#[test]
fn a_signal_at_any_instruction_finds_the_global_register_variables() {
    let names = ["rbx", "rbp", "r12", "r13", "r14", "r15"];
    let each = |make: &dyn Fn(&str) -> String| names.map(make).concat();
    let source = format!(
        r#"{}
        #include <signal.h>
        volatile long sink, wrong, steps;
        __attribute__((no_profile_instrument_function)) static void trap(int) {{ steps++; {} }}
        __attribute__((noipa)) static void branch(int x) {{ if (x & 1) sink = 1; if (x & 2) sink = 2; }}
        __attribute__((noipa)) long f(int x) {{
          signal(SIGTRAP, trap);
          {}
          __asm__ volatile("pushfq; orl $256,(%%rsp); popfq" ::: "memory");
          branch(x);
          __asm__ volatile("pushfq; andl $~256,(%%rsp); popfq" ::: "memory");
          {}
          return wrong + !steps;
        }}"#,
        each(&|name| format!("register long {name} __asm__(\"{name}\");\n")),
        each(&|name| format!("wrong += {name} != 77;")),
        each(&|name| format!("volatile long kept_{name} = {name}; {name} = 77;")),
        each(&|name| format!("{name} = kept_{name};")),
    );
    runs_the_same(sandbox!().write("a.c", source + CALLS_F), Toolchain::Gcc12, "-O2", "1/1");
}

#[test]
fn the_red_zone_the_direction_flag_and_other_conventions_are_kept() {
    let source = r#"
        volatile int sink;
        __attribute__((noipa)) static long below(long x) {
          long first, last;
          __asm__ volatile("movq %0,-8(%%rsp)\n\tmovq %0,-128(%%rsp)\n\tstd" :: "r"(x));
          if (x & 1) sink = 1;
          __asm__ volatile("movq -8(%%rsp),%0\n\tmovq -128(%%rsp),%1" : "=r"(first), "=r"(last));
          long flags;
          __asm__ volatile("pushfq\n\tpopq %0\n\tcld" : "=r"(flags));
          return first + 10 * last + (flags & 0x400);
        }
        __attribute__((noipa, ms_abi)) static double other(double a, long x) { if (x & 2) sink = 2; return a + x; }
        __attribute__((noipa, no_caller_saved_registers, target("general-regs-only")))
        static void saving(int x) { if (x & 1) sink = 3; }
        long f(int x) {
          int carry;
          __asm__("btl $0,%1" : "=@ccc"(carry) : "r"(x));
          if (x & 2) saving(x);
          return below(x) + 10000 * other(1.5, x) + 1000000 * carry;
        }"#;
    for toolchain in [Toolchain::Gcc12, Toolchain::Gcc16] {
        runs_the_same(sandbox!().write("a.c", source.to_owned() + CALLS_F), toolchain, "-O2", "2/2");
    }
}

#[test]
fn the_users_assembly_may_have_a_syntax_of_its_own() {
    let source = r#"long f(long x) {
          if (x & 1) __asm__(".intel_syntax noprefix\n\tadd rax, 5\n\t.att_syntax" : "+a"(x));
          return x & 2 ? x : -x;
        }"#;
    for level in ["-O0", "-O2"] {
        runs_the_same(sandbox!().write("a.c", source.to_owned() + CALLS_F), Toolchain::Gcc12, level, "4/4");
    }
}

#[test]
fn extended_registers_and_a_restricted_assembler_are_accepted() {
    let sandbox = sandbox!();
    sandbox.write("a.c", bits(3));
    let legacy =
        "ax bx cx dx si di r8 r9 r10 r11 r12 r13 r14 r15 bp".split(' ').map(|name| format!("-ffixed-{name}"));
    let mut build = sandbox.primrose("cover --method automaton");
    build
        .arg(Toolchain::Gcc16.cc())
        .words("-O2 -mapxf -mapx-inline-asm-use-gpr32 -save-temps -c a.c")
        .args(legacy);
    build.succeeds_silently();
    assert!(text(&sandbox.read("a.s")).contains(".Lprimrose_step_r16"));
    for (toolchain, options) in [
        (Toolchain::Gcc12, "-Wa,-march=generic64,--fatal-warnings,--alternate"),
        (Toolchain::Gcc16, "-Wa,-march=k8,-mbranches-within-32B-boundaries -masm=intel -mcmodel=large"),
        (Toolchain::Aarch64, "-Wa,-march=armv8-a,--fatal-warnings -mgeneral-regs-only"),
    ] {
        sandbox.primrose("cover").arg(toolchain.cc()).words(options).words("-O2 -c a.c").succeeds_silently();
    }
}

#[test]
fn every_code_model_links_with_its_far_data_and_code() {
    let source = "static char big[SIZE];
        PLACE long f(int x) { if (x & 1) big[SIZE - 1]++; if (x & 2) big[SIZE - 1] *= 3; return big[SIZE - 1]; }";
    let sandbox = sandbox!();
    sandbox.write("a.c", source.to_owned() + CALLS_F);
    let (huge, near) = ("-DSIZE=(3ul<<30)", "-DPLACE=");
    let far =
        "-DSIZE=9 -DPLACE=__attribute__((noipa,section(\".far\"))) -Wl,--section-start=.far=0x300000000";
    for (toolchain, options) in [
        (Toolchain::Gcc12, format!("-mcmodel=medium -fPIC {huge} {near}")),
        (Toolchain::Gcc12, format!("-mcmodel=large -fPIC -fuse-ld=lld {huge} {near}")),
        (Toolchain::Gcc16, format!("-mcmodel=large {huge} {near} -O2")),
        (Toolchain::Gcc12, format!("-mcmodel=large -fPIC -fno-asynchronous-unwind-tables {far}")),
        (
            Toolchain::Gcc12,
            format!("-mcmodel=large -fno-pie -no-pie -fno-asynchronous-unwind-tables {far} -O2"),
        ),
        (Toolchain::Aarch64, format!("-mcmodel=tiny -DSIZE=9 {near}")),
        (Toolchain::Aarch64, format!("-mcmodel=large -fno-pie -no-pie -DSIZE=(5ul<<30) {near} -O2")),
    ] {
        runs_the_same(&sandbox, toolchain, &options, "4/4");
    }
}

#[test]
fn no_return_address_goes_to_memory_unsigned() {
    let (sandbox, toolchain) = (sandbox!(), Toolchain::Aarch64);
    sandbox.write("a.c", holding(&numbered(15..=17)));
    for protection in ["standard", "pac-ret+b-key+leaf", "bti"] {
        runs_the_same(&sandbox, toolchain, &format!("-O2 -mbranch-protection={protection}"), "4/4");
    }
    sandbox.primrose("cover").arg(toolchain.cc()).words("-O2 -mbranch-protection=standard -c a.c").succeeds();
    assert!(sandbox.command(toolchain.tool("readelf")).words("-n a.o").succeeds().contains("BTI, PAC, GCS"));
    let listing = sandbox.command(toolchain.tool("objdump")).words("-d a.o").succeeds();
    for function in listing.split(">:\n") {
        let unsigned = function.split("paciasp").next().unwrap();
        assert!(!unsigned.lines().any(|line| line.contains("\tst") && line.contains("x30")), "{function}");
    }
}

#[test]
fn return_thunks_leave_no_bare_return_and_link_with_objects_that_have_none() {
    let sandbox = sandbox!();
    sandbox.write("bits.c", bits(2)).cover("-O2 -fcf-protection -c bits.c");
    assert!(sandbox.command("readelf").words("-n bits.o").succeeds().contains("IBT, SHSTK"));
    sandbox.write(
        "a.c",
        "int bits(unsigned); long f(int x) { return x & 1 ? bits(x) : 0; }".to_owned() + CALLS_F,
    );
    let hardened = "-O2 -mfunction-return=thunk -mindirect-branch=thunk -mharden-sls=all";
    runs_the_same(&sandbox, Toolchain::Gcc12, &format!("{hardened} bits.o"), "2/2");
    assert_eq!(sandbox.figure("bits"), "2/4");
    sandbox.cover(&format!("{hardened} -c a.c"));
    let listing = sandbox.command("objdump").words("-d --no-show-raw-insn a.o").succeeds();
    let lines: Vec<_> = listing.lines().collect();
    let returns: Vec<_> = lines.windows(2).filter(|pair| pair[1].contains("\tret")).collect();
    assert!(
        returns.len() > 5 && returns.iter().all(|pair| pair[0].contains("lea    0x8(%rsp),%rsp")),
        "{listing}"
    );
    assert!(!listing.contains("call   *") && !listing.contains("jmp    *"));
}

/// Linux leaves streaming mode in each system call, and clears the predicates and the vectors' upper bits.
/// QEMU does only the first.
fn with_linuxs_system_calls(assembly: &str) -> String {
    let predicates = (0..16).map(|at| format!(".inst {}\n", 0x2518_e400 + at));
    let vectors = (0..32).map(|at| format!(".inst {}\n", 0x4ea0_1c00 + at * 0x1_0021));
    assembly.replace("\tsvc 0\n", &format!("\tsvc 0\n{}", predicates.chain(vectors).collect::<String>()))
}

#[test]
fn scalable_vectors_and_streaming_mode_last_even_before_the_constructor() {
    let vectors = "#include <arm_sve.h>
        volatile int sink;
        void bits(unsigned);
        MODE static long sum(int x) {
          svint64_t all = svindex_s64(x, 3);
          svbool_t some = svwhilelt_b64(0, 3);
          __asm__ volatile(\"bl covered\" : \"+w\"(all), \"+Upa\"(some) :: \"x0\", \"x1\", \"x2\", \"x3\", \"x4\", \"x30\", \"cc\");
          return svaddv_s64(some, all) + 100 * svaddv_s64(svptrue_b64(), all) + 100000 * svcntd();
        }
        long first;
        static void early(void) { first = sum(1); }
        __attribute__((section(\".preinit_array\"), used)) static void (*before)(void) = early;
        int printf(const char *, ...);
        int main(void) { printf(\"%ld %ld\\n\", first, sum(2)); }";
    let (sandbox, toolchain) = (sandbox!(), Toolchain::Aarch64);
    sandbox
        .write("main.c", vectors)
        .write("a.c", "extern volatile int sink;\nvoid covered(void) { if (!sink) sink = 1; }");
    sandbox.primrose("cover --method automaton").arg(toolchain.cc()).words("-O2 -S a.c").succeeds();
    sandbox.write("linux.s", with_linuxs_system_calls(&text(&sandbox.read("a.s"))));
    assert!(sandbox.read("linux.s").len() > sandbox.read("a.s").len());
    for mode in ["", "__arm_locally_streaming"] {
        let [plain, covered] = ["a.c", "linux.s"].map(|file| {
            let options = format!("-O2 -static -march=armv8.2-a+sve2+sme -DMODE={mode} main.c {file} -o a");
            sandbox.command(toolchain.cc()).words(&options).succeeds();
            toolchain
                .emulated("max,sve256=on,sme512=on", sandbox.path("a"))
                .env_remove("PRIMROSE_DATA")
                .succeeds_silently()
        });
        assert_eq!(covered, plain, "{mode}");
    }
    assert_eq!(sandbox.figure("covered"), "2/2");
}

#[test]
fn functions_that_gcc_makes_late_carry_their_sites() {
    let source = "#pragma omp declare simd notinbranch
        __attribute__((noinline)) int half(int x) { return x & 1 ? x : x / 2; }
        __attribute__((target_clones(\"avx2\", \"default\"))) int twice(int x) { return x > 1 ? 2 * x : 1; }
        int a[4000];
        long f(int x) {
        #pragma omp simd
          for (int i = 0; i < 4000; i++) a[i] = half(i + x);
          return a[77] + twice(x);
        }";
    let sandbox = sandbox!();
    sandbox.write("a.c", source.to_owned() + CALLS_F);
    for options in
        ["-O3 -fopenmp -ftree-parallelize-loops=2", "-O2 -fopenmp-simd -fsanitize=undefined -fipa-cp-clone"]
    {
        sandbox.command("gcc").words(options).words("a.c -o plain").succeeds_silently();
        sandbox.cover(&format!("{options} a.c -o covered"));
        assert_eq!(sandbox.program("covered").succeeds_silently(), sandbox.program("plain").succeeds());
    }
}

#[test]
fn a_hidden_tail_call_is_a_jump_from_a_large_frame() {
    let source = "_Bool f(long), (*volatile again)(long) = f;
        __attribute__((noipa)) void fill(char *text) { *text = 0; }
        _Bool f(long n) { { char text[SIZE]; fill(text); } return n == 0 || again(n - 1); }
        int main(void) { return !f(100000); }";
    let sandbox = sandbox!();
    sandbox.write("a.c", source);
    for toolchain in [Toolchain::Gcc12, Toolchain::Aarch64] {
        for size in [4096, 20_000, 65_000] {
            runs_the_same(&sandbox, toolchain, &format!("-O2 -DSIZE={size}"), "2/3");
        }
    }
}

#[test]
fn a_hidden_tail_call_is_a_jump_in_each_code_model_and_syntax() {
    let source = "_Bool f(long), (*volatile again)(long) = f;
        _Bool f(long n) { return n == 0 || again(n - 1); }
        int main(void) { return !f(3000000); }";
    let sandbox = sandbox!();
    sandbox.write("a.c", source);
    for (toolchain, options) in [
        (Toolchain::Gcc12, "-fPIC -masm=intel -fcf-protection"),
        (Toolchain::Gcc16, "-mcmodel=large -fno-pie -no-pie"),
        (Toolchain::Aarch64, "-fPIC -mbranch-protection=standard"),
        (Toolchain::Aarch64, "-mcmodel=large -fno-pie -no-pie"),
    ] {
        runs_the_same(&sandbox, toolchain, &format!("-O2 {options}"), "2/3");
    }
}
