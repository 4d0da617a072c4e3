use primrose_testkit::cross::Cross;
use primrose_testkit::{Run, Sandbox};

use crate::{bits, boot, covered_values, firmware, function, import, rebuild};

const TARGET: Cross = Cross::CortexM3;

fn source(values: &str) -> String {
    bits(4) + &format!("int main(void) {{ {values}; primrose_dump(board_write, 0); }}")
}

/// Nothing may change in the data folder.
#[track_caller]
fn refusal(sandbox: &Sandbox, dump: impl AsRef<[u8]>) -> String {
    let listing = || sandbox.shell("cksum .primrose/*").succeeds();
    let before = listing();
    let message = sandbox.write("bad dump", dump).primrose("import").arg("bad dump").fails();
    assert!(listing() == before && message.contains("bad dump"), "{message}");
    message
}

#[test]
fn dumps_are_found_amid_other_output_and_add_up() {
    let sandbox = firmware(TARGET, "", "-Os", &source("bits(*(volatile unsigned *)0x20100000)"));
    let run = |value: u32| {
        boot(&sandbox, TARGET, &format!("-device loader,addr=0x20100000,data={value},data-len=4"))
    };
    let stamped: String =
        run(2).lines().map(|line| format!("[12:00:01] {line}\r\nprimrose: hello\r\n")).collect();
    import(&sandbox, [b"\xff\0boot", run(1).as_bytes(), b"reset\n", stamped.as_bytes()].concat());
    assert_eq!(covered_values(&sandbox), [1, 2].into());
    sandbox.write("named", run(7)).shell("primrose import --test seven - < named").succeeds_silently();
    assert_eq!(sandbox.primrose("paths --json").json()["tests"][0]["name"], "seven");

    let cut = run(8);
    sandbox.write("mixed", [&cut[..cut.len() / 2], "\n", &run(9)].concat());
    let outcome = sandbox.primrose("import mixed").outcome();
    assert!(
        outcome.status.code() == Some(3)
            && outcome.stderr.starts_with(b"primrose: error: mixed:1: the dump is cut")
    );
    assert_eq!(covered_values(&sandbox), [1, 2, 7, 9].into());
}

#[test]
fn a_bad_dump_is_named_and_changes_nothing() {
    let sandbox = firmware(TARGET, "", "-Os", &source("bits(1)"));
    let good = boot(&sandbox, TARGET, "");
    assert!(refusal(&sandbox, "no dump here").contains("it has no dump"));
    for length in [30, good.len() / 2, good.len() - 4] {
        assert!(refusal(&sandbox, &good[..length]).contains("cut short"), "{length}");
    }
    let lines = Vec::from_iter(good.lines());
    for at in 0..lines.len() - 1 {
        let others = [&lines[..at], &lines[at + 1..]].concat().join("\n");
        assert!(refusal(&sandbox, others).contains("corrupted"), "without line {at}");
    }
    let mut flipped = good.clone().into_bytes();
    flipped[lines[0].len() + 22] ^= 1;
    assert!(refusal(&sandbox, flipped).contains("corrupted"));
    rebuild(&sandbox, TARGET, "", "-Os", &source("bits(2)"));
    assert!(refusal(&sandbox, &good).contains("another build"));
}

#[test]
fn a_debugger_gets_the_data_after_a_fault() {
    let source = bits(4)
        + "int crash(volatile int *wild, int n) {\n if (n > 1)\n  bits(n);\n *wild = 1;\n bits(15);\n return 0;\n}\n\
           int main(void) { bits(1); return crash((int *)0x70000000, 6); }";
    for target in [Cross::CortexM0, Cross::Rv32] {
        let wild = if target == Cross::Rv32 { "0x0" } else { "0x70000000" };
        let sandbox = firmware(target, "", "-O0 -g", &source.replace("0x70000000", wild));
        let emulator = target.program("firmware");
        let words = [emulator.get_program()]
            .into_iter()
            .chain(emulator.get_args())
            .map(|word| word.to_str().unwrap());
        let remote = format!(
            "target remote | {} -S -gdb stdio",
            Vec::from_iter(words).join(" ").replace("stdout", "null")
        );
        let mut debugger = sandbox.command("gdb-multiarch");
        let steps = [
            &remote,
            "break unexpected",
            "continue",
            "dump binary memory ram.bin &bss_start &bss_end",
            "kill",
        ];
        debugger.words("-batch firmware").args(steps.iter().flat_map(|step| ["-ex", step])).outcome();

        let ram = sandbox.read("ram.bin");
        assert!(refusal(&sandbox, &ram[..ram.len() / 2]).contains("cut short"));
        let mut damaged = ram.clone();
        let link = (0..ram.len() / 4).filter(|&at| at < 8000 && ram[4 * at + 3] != 0).rev().nth(1).unwrap();
        damaged[4 * link + 3] ^= 1;
        assert!(refusal(&sandbox, damaged).contains("corrupted"));
        sandbox.primrose("import ram.bin").succeeds_silently();
        assert_eq!(covered_values(&sandbox), [1, 6].into(), "{target:?}");
        let lines = &function(&sandbox, "crash")["metrics"]["lines"];
        assert_eq!([&lines["covered"], &lines["total"]], ["4", "6"], "{target:?}");
    }
}
