use std::collections::BTreeSet;

use primrose_testkit::cross::{Cross, board};
use primrose_testkit::{Run, Sandbox, sandbox};

use crate::{bits, boot, covered_values, firmware, function, import, rebuild};

const DUMP: &str = "primrose_dump(board_write, 0)";

#[test]
fn the_example_runs_with_one_command() {
    let sandbox = sandbox!();
    for name in ["arm", "riscv"] {
        let script = format!("cp -r \"$0\" {name}; make -s -C {name} BOARD={name}");
        let report = sandbox.shell(&script).arg(board()).succeeds();
        assert!(report.contains("MC/DC: covered 8 of 10 outcomes"), "{report}");
    }
}

#[test]
fn doctor_tries_what_a_cross_compiler_can_do() {
    let found = sandbox!().primrose("doctor arm-none-eabi-gcc").succeeds();
    assert!(found.contains("under `cover`") && found.contains("multiversioning is for"), "{found}");
}

/// RAM holds anything at power-on, and after a reset what the last run left.
#[test]
fn covered_start_up_code_copes_with_any_ram() {
    let main = format!(
        "extern unsigned bss_start[], bss_end[];
        void reset(void);
        static volatile int initialised = 1, ready;
        __attribute__((noipa)) static void feed(unsigned count) {{ if (count % 2) ready++; }}
        __attribute__((noipa)) static void clear(void) {{
          for (volatile unsigned *word = bss_start; word < bss_end; word++) feed(*word = 0);
        }}
        __attribute__((noipa)) static void prepare(void) {{ clear(); for (unsigned x = 8; x < 12; x++) bits(x); }}
        int main(void) {{
          volatile unsigned *boots = bss_end + 64;
          if (*boots != 1) {{
            for (unsigned x = 16; x < 32; x++) bits(x);
            *boots = 1, reset();
          }}
          if (initialised) prepare();
          for (unsigned x = 0; x < 3; x++) bits(x), feed(x);
          {DUMP};
        }}"
    );
    let mut random = fastrand::Rng::with_seed(1);
    for (target, level) in Cross::BARE.into_iter().zip(["-Os", "-O0", "-O2", "-O1"]) {
        let sandbox = firmware(target, "", level, &(bits(5) + &main));
        let address = if target == Cross::Rv32 { "0x80400000" } else { "0x20000000" };
        let noise = Vec::from_iter(std::iter::repeat_with(|| random.u8(..)).take(1 << 16));
        for content in [vec![0; 1 << 16], vec![0xff; 1 << 16], noise] {
            sandbox.write("ram", content).primrose("paths --reset").succeeds();
            import(
                &sandbox,
                boot(&sandbox, target, &format!("-device loader,file=ram,addr={address},force-raw=on")),
            );
            assert_eq!(covered_values(&sandbox), [0, 1, 2, 8, 9, 10, 11].into(), "{target:?}");
            assert_eq!(function(&sandbox, "feed")["covered"], "2", "{target:?}");
        }
    }
}

/// The tick interrupts both the program and a second handler, and all three make new states in one function.
#[test]
fn nested_interrupts_lose_and_invent_no_path() {
    let main = format!(
        "#define REGISTER(address) (*(volatile unsigned *)(address))
        enum {{ EACH = 300 }};
        static volatile unsigned counts[3], depth, deepest;
        static void work(unsigned own) {{
          if (++depth > deepest) deepest = depth;
          if (counts[own] < EACH) bits(3 * (counts[own] * 7 % EACH) + own), counts[own]++;
          depth--;
        }}
        #ifdef __arm__
        enum {{ LEVELS = 3 }};
        void on_tick(void) {{
          static unsigned ticks;
          REGISTER(0xe000e014) = ++ticks * 7 % 90 + 4;
          if (ticks % 2) work(2); else REGISTER(0xe000ed04) = 1 << 28;
        }}
        void on_pending_call(void) {{ work(1); }}
        static void start(void) {{ REGISTER(0xe000ed20) = 0xc0 << 16, REGISTER(0xe000e014) = 9, REGISTER(0xe000e010) = 7; }}
        #else
        enum {{ LEVELS = 2 }};
        __attribute__((interrupt)) void on_trap(void) {{
          work(counts[1] < counts[2] ? 1 : 2);
          REGISTER(0x2004000) = REGISTER(0x200bff8) + 1 + counts[1] % 5;
        }}
        static void start(void) {{ __asm__ volatile(\".insn i 0x73,2,x0,%0,0x304\\n.insn i 0x73,6,x0,x8,0x300\" :: \"r\"(128)); }}
        #endif
        int main(void) {{
          start();
          while (counts[0] + counts[1] + counts[2] < 3 * EACH) work(0);
          {DUMP};
          return deepest != LEVELS;
        }}"
    );
    for target in Cross::BARE {
        let sandbox = firmware(target, "--memory 64K", "-Os", &(bits(10) + &main));
        import(&sandbox, boot(&sandbox, target, ""));
        assert_eq!(covered_values(&sandbox), (0..900).collect(), "{target:?}");
    }
}

#[test]
fn full_memory_keeps_lines_and_branches_and_the_report_says_what_to_give() {
    let source = bits(7)
        + &format!(
            "int late(int n) {{ int sum = 0; for (int i = 0; i < n; i++) if (i % 3) sum++; else if (n > 99) sum--; return sum; }}
            int main(void) {{ for (unsigned x = 0; x < 128; x++) bits(x); late(0), late(7); {DUMP}; }}"
        );
    let figures = |sandbox: &Sandbox| {
        let metrics = |name| function(sandbox, name)["metrics"].take();
        ["bits", "late"].map(metrics).map(|own| [own["lines"].clone(), own["branches"].clone()])
    };
    for target in [Cross::CortexM0, Cross::Rv32] {
        let sandbox = firmware(target, "--memory 512", "-Os", &source);
        import(&sandbox, boot(&sandbox, target, ""));
        let (capped, some) = (figures(&sandbox), covered_values(&sandbox));
        assert!(
            ["bits", "late"].iter().all(|name| function(&sandbox, name)["capped"] == true)
                && some.len() < 128
        );
        let report = sandbox.primrose("paths").succeeds();
        let advice = report.split('`').find_map(|part| part.strip_prefix("primrose cover ")).expect(&report);
        sandbox.primrose("paths --reset").succeeds();
        rebuild(&sandbox, target, advice, "-Os", &source);
        import(&sandbox, boot(&sandbox, target, ""));
        assert_eq!(sandbox.primrose("paths --json").json()["capped"], false, "{advice}");
        assert_eq!((figures(&sandbox), covered_values(&sandbox)), (capped, BTreeSet::from_iter(0..128)));
    }
}

#[test]
fn a_state_of_a_two_way_branch_takes_16_bytes() {
    // The function has 255 states, and the others have few.
    let source =
        bits(8) + &format!("int main(void) {{ for (unsigned x = 0; x < 256; x++) bits(x); {DUMP}; }}");
    let sandbox = firmware(Cross::CortexM3, &format!("--memory {}", 255 * 16 + 1024), "-Os", &source);
    import(&sandbox, boot(&sandbox, Cross::CortexM3, ""));
    assert_eq!(covered_values(&sandbox).len(), 256);
}

#[test]
fn register_variables_survive_the_runtime() {
    let main = "__attribute__((noipa)) static int sum(const int *pair, int swap) {
          register int a __asm__(FIRST) = pair[0];
          register int b __asm__(SECOND) = pair[1];
          if (swap) a = pair[2];
          __asm__ volatile(ADD : \"+r\"(a) : \"r\"(b) : \"cc\");
          return a;
        }
        int main(void) { static const int pair[] = {2, 3, 7}; return sum(pair, 0) != 5 || sum(pair, 1) != 10; }";
    for (target, [first, second, add]) in
        [(Cross::CortexM3, ["r0", "r1", "adds r0,r1"]), (Cross::Rv32, ["a0", "a7", "add a0,a0,a7"])]
    {
        for level in ["-O0", "-Os"] {
            let source =
                format!("#define FIRST {first:?}\n#define SECOND {second:?}\n#define ADD {add:?}\n{main}");
            boot(&firmware(target, "", level, &source), target, "");
        }
    }
}

#[test]
fn the_image_has_no_record_and_nothing_of_an_unused_function() {
    let sizes = |unused: &str| {
        let sandbox =
            firmware(Cross::CortexM3, "", "-Os", &format!("{unused}\nint main(void) {{ return 0; }}"));
        let output = sandbox.command(Cross::CortexM3.tool("size")).arg("firmware").succeeds();
        Vec::from_iter(output.split_whitespace().filter_map(|word| word.parse::<u32>().ok()).take(3))
    };
    let least = sizes(&bits(1));
    assert!(least[1] == 0 && (32 << 10..33 << 10).contains(&least[2]), "{least:?}");
    assert_eq!(sizes(&bits(30)), least);
}

/// The compiler is the machine's own, so this covers C++ and 64-bit words.
#[test]
fn a_compiler_for_linux_can_do_without_it() {
    let sandbox = sandbox!();
    sandbox.write(
        "a.cc",
        bits(3)
            + "#include <coroutine>\n#include <cstdio>
        extern \"C\" void primrose_dump(void (*)(const void *, size_t, void *), void *);
        struct Task { struct promise_type {
          Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
          std::suspend_never initial_suspend() { return {}; }
          std::suspend_never final_suspend() noexcept { return {}; }
          void return_void() {} void unhandled_exception() {} }; std::coroutine_handle<> handle; };
        Task both(int x) { if (x & 1) bits(1); co_await std::suspend_always{}; if (x & 2) bits(6); }
        int main() {
          Task one = both(1), other = both(2);
          one.handle.resume(), other.handle.resume();
          primrose_dump([](const void *bytes, size_t count, void *) { fwrite(bytes, 1, count, stdout); }, 0);
        }",
    );
    sandbox.primrose("cover --bare-metal g++ -std=c++20 -w -O2 a.cc").succeeds_silently();
    import(&sandbox, sandbox.command(sandbox.path("a.out")).succeeds());
    assert_eq!(covered_values(&sandbox), [1, 6].into());
    let body = function(&sandbox, "*actor*");
    assert_eq!([&body["covered"], &body["total"]], ["2", "4"]);
}

/// Either compiler's runtime may be the one that the linker keeps.
#[test]
fn clang_covers_firmware_beside_gcc() {
    for (target, level) in Cross::BARE.into_iter().zip(["-Os", "-O0", "-O2", "-Oz"]) {
        let sandbox = sandbox!();
        let main = format!(
            "#include \"board.h\"\nint bits(unsigned);\nint main(void) {{ bits(5), bits(6); {DUMP}; }}"
        );
        sandbox.write("bits.c", bits(4)).write("main.c", main);
        sandbox.primrose("cover").args(target.clang()).words(level).words("-w -c bits.c").succeeds_silently();
        for inputs in ["bits.o main.c", "main.c bits.o"] {
            let mut linker = sandbox.primrose("cover");
            linker
                .args(target.compiler("gcc"))
                .args(target.freestanding())
                .words("-Os -nostdlib -Wl,-z,noexecstack")
                .words(inputs);
            linker.arg(board().join("board.c")).words("-lgcc -o firmware").succeeds_silently();
            sandbox.primrose("paths --reset").succeeds();
            import(&sandbox, boot(&sandbox, target, ""));
            assert_eq!(covered_values(&sandbox), [5, 6].into(), "{target:?} {inputs}");
        }
    }
}
