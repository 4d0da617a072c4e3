//! Which of the user's options a unit's record names. The record is in the object, so it takes nothing that tells of
//! the machine or the time, and nothing that changes only the messages or the other outputs.

use bstr::ByteSlice;

const KEPT: [&str; 9] = ["-O", "-std=", "-ansi", "-pthread", "-m", "-f", "--param=", "-D", "-U"];
const DROPPED: [&str; 27] = [
    "-fanalyzer",
    "-fcallgraph-info",
    "-fcanon-prefix-map",
    "-fcolor-diagnostics",
    "-fcompare-debug",
    "-fdebug-",
    "-fdeps-",
    "-fdiagnostics-",
    "-fdump-",
    "-ffile-prefix-map",
    "-fmacro-prefix-map",
    "-fmax-errors",
    "-fmem-report",
    "-fmessage-length",
    "-fno-color-diagnostics",
    "-fno-diagnostics-",
    "-fopt-info",
    "-fpch-",
    "-fplugin",
    "-fprofile-prefix-",
    "-frandom-seed",
    "-fsave-optimization-record",
    "-fstack-usage",
    "-ftime-report",
    "-ftime-trace",
    "-fuse-ld",
    "-fverbose-asm",
];
/// The next word is their value, whatever it looks like.
const WITH_A_VALUE: [&str; 9] =
    ["-o", "-MF", "-MT", "-MQ", "-I", "-include", "-dumpbase", "-dumpdir", "-wrapper"];
/// A macro with a longer number, or any other value, may hold a date, a revision or a secret.
const MOST_DIGITS: usize = 4;

/// From the words of the driver's command line, as it hands them on.
pub fn recorded(words: &[Vec<u8>]) -> Vec<String> {
    let (mut words, mut flags) = (words.iter().map(|word| word.to_str_lossy()), Vec::new());
    while let Some(mut word) = words.next() {
        let begins = |word: &str, prefixes: &[&str]| prefixes.iter().any(|prefix| word.starts_with(prefix));
        if word == "-D" || word == "-U" {
            word += words.next().unwrap_or_default();
        }
        if WITH_A_VALUE.contains(&&*word) {
            words.next();
        } else if begins(&word, &KEPT) && !begins(&word, &DROPPED) {
            flags.push(match word.split_once('=') {
                Some((name, value)) if is_private(name, value) => format!("{name}=…"),
                _ => word.into(),
            });
        }
    }
    flags
}

fn is_private(name: &str, value: &str) -> bool {
    let is_small_number = value.len() <= MOST_DIGITS && value.bytes().all(|byte| byte.is_ascii_digit());
    value.contains('/') || name.starts_with("-D") && !is_small_number
}
