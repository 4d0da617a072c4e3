//! What is particular to the sites of Cortex-M, which are not calls to the compiler and which the runtime decodes.

use primrose_testkit::Run;
use primrose_testkit::cross::Cross;

use crate::{bits, boot, covered_values, firmware, function, import};

const DUMP: &str = "primrose_dump(board_write, 0)";
const CORES: [Cross; 3] = [Cross::CortexM0, Cross::CortexM3, Cross::CortexM4F];

#[test]
fn sites_are_smaller_than_portable_ones_and_cover_the_same() {
    let source = bits(40).replace("unsigned x", "unsigned long long x")
        + &format!("int main(void) {{ bits(5), bits(6); {DUMP}; }}");
    for target in CORES {
        let size = |launcher: &str, options: &str| {
            let sandbox = firmware(target, launcher, options, &source);
            import(&sandbox, boot(&sandbox, target, ""));
            assert_eq!(function(&sandbox, "bits")["covered"], "2", "{target:?} {launcher} {options}");
            let symbols = sandbox.command(target.tool("nm")).words("-S -td firmware").succeeds();
            let line = symbols.lines().find(|line| line.ends_with(" bits")).unwrap();
            line.split(' ').nth(1).unwrap().parse::<u32>().unwrap()
        };
        let (own, portable) = (size("", "-Os"), size("--method portable", "-Os"));
        assert!(own + 40 * 4 < portable, "{target:?}: {own}, {portable}");
        size("", "-Os -mpure-code");
        size("", "-Os -ffixed-r6");
    }
}

/// The last cases are past the reach of a short load.
#[test]
fn no_register_changes_at_a_new_step() {
    let cases = String::from_iter(
        (0..40).map(|case| format!("case {case}: a += b * {case}; f += g * {case}; break;\n")),
    );
    let source = format!(
        "__attribute__((noipa)) static int mix(int a, int b, int c, int which, float f, float g) {{
          int d = a * 3, e = b * 5, h = c * 7, i = a ^ c;
          __asm__ volatile(\"\" : \"+r\"(d), \"+r\"(e), \"+r\"(h), \"+r\"(i));
          switch (which) {{ {cases} }}
          return a + b + c + d + e + h + i + (int)(f + g);
        }}
        __attribute__((noipa)) static int held(int which) {{
          register int kept __asm__(\"ip\") = 41;
          __asm__ volatile(\"\" : \"+r\"(kept));
          if (which) __asm__ volatile(\"\" : \"+r\"(kept));
          __asm__ volatile(\"\" : \"+r\"(kept));
          return kept;
        }}
        int main(void) {{
          for (int which = 0; which < 40; which++)
            if (mix(1, 2, 3, which, 4, 5) != 51 + 7 * which || held(which) != 41) return 1;
          {DUMP};
        }}"
    );
    for target in CORES {
        for level in ["-O0", "-Os", "-O2"] {
            let sandbox = firmware(target, "", level, &source);
            import(&sandbox, boot(&sandbox, target, ""));
            assert_eq!(function(&sandbox, "mix")["covered"], "40", "{target:?} {level}");
        }
    }
}

/// Its sites reach flash through a veneer, and a debugger can write breakpoints over them.
#[test]
fn a_function_in_ram_is_covered_and_a_breakpoint_invents_nothing() {
    let in_ram = bits(3).replace("noipa", "noipa, long_call, section(\".data.code\")");
    // A `movs` of zero stands for the breakpoint, over which a debugger has stepped to load a transition that is new.
    let overwrite = "volatile unsigned short *code = (void *)((unsigned)bits - 1);
        while (code[0] >> 11 != 0xd || code[1] >> 8 != 0xb9) code++;
        *code = 0x2000 | (*code & 7) << 8;
        if (bits(7) != 3) { return 1; }";
    for (target, more) in [(Cross::CortexM0, ""), (Cross::CortexM3, ""), (Cross::CortexM3, overwrite)] {
        let source = format!("{in_ram}int main(void) {{ bits(1), bits(6); {more} {DUMP}; }}");
        let sandbox = firmware(target, "", "-Os -Wa,--no-warn -Wl,--no-warn-rwx-segments", &source);
        import(&sandbox, boot(&sandbox, target, ""));
        assert_eq!(covered_values(&sandbox), [1, 6].into(), "{target:?}");
        assert_eq!(function(&sandbox, "bits")["capped"], !more.is_empty(), "{target:?}");
    }
}
