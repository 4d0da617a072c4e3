//! Changes one thing in a twin's assembly, in every place where it can be changed. No mutant may pass for a twin.

use std::collections::BTreeMap;

use primrose_machine::{Image, Likeness, Premise};
use primrose_testkit::{Toolchain, text};

use crate::{build, compare};

const SUBJECTS: [&str; 7] = ["arithmetic", "floats", "loops", "vectors", "calls", "cases", "exceptions"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Constant,
    Callee,
    Condition,
    Dependence,
    TableEntry,
    LandingPad,
}

/// A function's assembly, and the rest of its file, which can be there only once.
fn assembly(toolchain: Toolchain, subject: &str, flags: &str) -> (String, String) {
    let flags = format!("-S -O3 -ffp-contract=off -D{subject} {flags}");
    let mut own = text(&build(toolchain, "subjects.cc", include_str!("cases/subjects.cc"), &flags));
    let rest = own.split_off(own.find("\t.hidden\tDW.ref").or(own.find("\t.ident")).unwrap());
    (own, rest)
}

fn renamed(assembly: &str, name: &str) -> String {
    assembly.replace("SUBJECT", name).replace(".L", &format!(".L{name}_"))
}

/// Each way to write `line` with one of these words replaced by the next.
fn rotated(line: &str, words: &[&str]) -> Vec<String> {
    let is_part_of_word = |letter: char| letter.is_ascii_alphanumeric();
    let mut mutants = Vec::new();
    for (word, next) in words.iter().zip(words.iter().cycle().skip(1)) {
        for (at, _) in line.match_indices(word) {
            let (before, after) = (&line[..at], &line[at + word.len()..]);
            if !before.ends_with(is_part_of_word) && !after.starts_with(is_part_of_word) {
                mutants.push(format!("{before}{next}{after}"));
            }
        }
    }
    mutants
}

/// `text` with the number that it ends with changed by one.
fn other_number(text: &str) -> Option<String> {
    let start = text.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let number: u64 = text[start.len()..].parse().ok()?;
    start.ends_with(['$', '-', ' ', '\t', '#']).then(|| format!("{start}{}", number ^ 1))
}

fn mutants_of(line: &str, is_arm: bool, cases: &[&str], pads: &[&str]) -> Vec<(Kind, String)> {
    let (operation, operands) = line.trim().split_once(['\t', ' ']).unwrap_or((line.trim(), ""));
    let all = |kind, lines: Vec<String>| lines.into_iter().map(move |line| (kind, line));
    let mut mutants = Vec::new();
    match operation {
        ".long" | ".quad" | ".byte" | ".2byte" if case_label(line).is_some() => {
            // The first label is the case, and a second one is the table's origin.
            mutants.extend(all(Kind::TableEntry, rotated(line, cases)));
        }
        ".uleb128" => mutants.extend(all(Kind::LandingPad, rotated(line, pads))),
        "call" | "bl" | "jmp" | "b" => {
            mutants.extend(all(Kind::Callee, rotated(line, &["first", "second", "third"])))
        }
        _ if operation.starts_with('.') || operation.ends_with(':') => {}
        _ => {
            let conditions: &[&str] = match is_arm {
                true => &[
                    "beq", "bne", "blt", "ble", "bgt", "bge", "bhi", "bls", "eq", "ne", "lt", "le", "gt",
                    "ge",
                ],
                false => &[
                    "je", "jne", "jl", "jle", "jg", "jge", "ja", "jbe", "jb", "jnb", "cmovle", "cmovl",
                    "cmovg",
                ],
            };
            let same_form =
                |mutant: &String| !is_arm || mutant.trim().starts_with('b') == operation.starts_with('b');
            let conditions = rotated(line, conditions).into_iter().filter(same_form);
            let is_jump = |line: &str| line.trim().starts_with('j');
            mutants.extend(
                conditions
                    .filter(|mutant| is_jump(mutant) == is_jump(line))
                    .map(|mutant| (Kind::Condition, mutant)),
            );

            let immediate = if is_arm { operands.rsplit(", ").next() } else { operands.split(", ").next() };
            let is_small = |found: &str| found.trim_start_matches(['#', '-']).len() < 5;
            let takes_any_number = operation == "mov" && immediate.is_some_and(is_small)
                || !is_arm
                || matches!(operation, "add" | "sub" | "cmp" | "lsl" | "asr" | "movk");
            if let Some(immediate) = immediate.filter(|found| takes_any_number && !found.contains("lsl"))
                && let Some(other) = other_number(&format!(" {immediate}"))
            {
                let at = line.rfind(immediate).unwrap();
                mutants.push((
                    Kind::Constant,
                    format!("{}{}{}", &line[..at], other.trim(), &line[at + immediate.len()..]),
                ));
            }
            mutants.extend(all(Kind::Dependence, other_sources(line, operation, operands, is_arm)));
        }
    }
    mutants
}

/// The instruction with one register that it reads replaced by one that the function never uses.
fn other_sources(line: &str, operation: &str, operands: &str, is_arm: bool) -> Vec<String> {
    let mut operands: Vec<String> = operands.split(", ").map(str::to_owned).collect();
    // The first source of a scalar conversion or move only fills lanes that are never read.
    let fills_lanes = operation.starts_with("vcvts") || operation.starts_with("vmovs");
    let sources = match is_arm {
        true if operation.starts_with("ld") => 0..0,
        true => usize::from(!operation.starts_with("st") && !operation.contains("cmp"))..operands.len(),
        false if fills_lanes => 0..usize::from(operands.len() == 2),
        false => 0..operands.len().saturating_sub(1),
    };
    let mut mutants = Vec::new();
    for source in sources {
        let operand = operands[source].clone();
        let number = |at: usize| {
            operand.get(at..).is_some_and(|rest| rest.starts_with(|digit: char| digit.is_ascii_digit()))
        };
        operands[source] = match operand.as_bytes() {
            [kind @ (b'w' | b'x' | b's' | b'd' | b'q' | b'v'), ..] if is_arm && number(1) => {
                format!("{}17{}", *kind as char, operand.find(['.', ']']).map_or("", |dot| &operand[dot..]))
            }
            [b'%', b'e', ..] => "%r15d".to_owned(),
            [b'%', b'r', .., b'x' | b'i'] => "%r15".to_owned(),
            [b'%', b'x', ..] => "%xmm14".to_owned(),
            _ => continue,
        };
        mutants.push(format!("\t{operation}\t{}", operands.join(", ")));
        operands[source] = operand;
    }
    mutants.retain(|mutant| mutant != line);
    mutants
}

fn case_label(line: &str) -> Option<&str> {
    let (directive, rest) = line.trim().split_once('\t')?;
    let label = rest.trim_start_matches('(').split([' ', '-']).next()?;
    let is_code = label.strip_prefix(".L").is_some_and(|number| number.parse::<u32>().is_ok());
    (is_code && matches!(directive, ".long" | ".quad" | ".byte" | ".2byte")).then_some(label)
}

/// Every mutant of a function's assembly, with the line that was changed.
fn mutants(assembly: &str, is_arm: bool) -> Vec<(Kind, String, String)> {
    let lines: Vec<_> = assembly.lines().collect();
    let mut cases: Vec<_> = lines.iter().filter_map(|line| case_label(line)).collect();
    cases.dedup();
    let pads = lines.iter().filter_map(|line| line.strip_prefix("\t.uleb128 ")?.split_once("-.LFB"));
    let pads: Vec<_> = pads.map(|(label, _)| label).filter(|label| !label.starts_with(".LEH")).collect();
    let mut mutants = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let mut changed = mutants_of(line, is_arm, &cases, &pads);
        if index > 0 && lines[index - 1].starts_with(".LC") {
            changed.extend(other_number(line).map(|line| (Kind::Constant, line)));
        }
        // A cold part has its own copy of the types, which nothing in it uses.
        if line.contains("_ZTIl") && !lines[..index].iter().any(|line| line.contains("_ZTIl")) {
            changed.push((Kind::LandingPad, line.replace("_ZTIl", "_ZTIi")));
        }
        for (kind, changed) in changed.into_iter().filter(|(_, changed)| changed != line) {
            let whole =
                [&lines[..index], &[changed.as_str()], &lines[index + 1..], &[""]].concat().join("\n");
            mutants.push((kind, format!("{} => {}", line.trim(), changed.trim()), whole));
        }
    }
    mutants
}

/// Holds the mutants of each subject built with `twin_flags` against the same subject built with `flags`.
fn no_mutant_survives(toolchain: Toolchain, flags: &str, twin_flags: &str, link: &str) {
    let mut counts = BTreeMap::new();
    let mut survivors = Vec::new();
    let mut equivalent = 0;
    for subject in SUBJECTS {
        let ((original, rest), (twin, _)) =
            (assembly(toolchain, subject, flags), assembly(toolchain, subject, twin_flags));
        let mutants = mutants(&twin, toolchain == Toolchain::Aarch64);
        let mut file = renamed(&original, "original") + &renamed(&twin, "twin") + &renamed(&twin, "copy");
        for (number, (.., mutant)) in mutants.iter().enumerate() {
            file += &renamed(mutant, &format!("mutant{number}"));
        }
        let object = build(toolchain, "all.s", &(file + &rest), link);
        let image = Image::parse(&object).unwrap();
        // A linker may put the twins' constants on different pages, which only an object shows to be harmless.
        if link == "-c" || toolchain != Toolchain::Aarch64 {
            assert_eq!(compare(&image, "twin", "copy", Premise::None), Likeness::Identical, "{subject}");
        }
        equivalent +=
            usize::from(compare(&image, "original", "twin", Premise::OneSource) == Likeness::Equivalent);
        for (number, (kind, change, _)) in mutants.iter().enumerate() {
            *counts.entry(*kind).or_insert(0) += 1;
            for (other, premise) in
                [("original", Premise::OneSource), ("twin", Premise::OneSource), ("twin", Premise::None)]
            {
                if compare(&image, other, &format!("mutant{number}"), premise) != Likeness::Different {
                    survivors.push(format!("{subject}, against the {other} with {premise:?}: {change}"));
                }
            }
        }
    }
    println!("{toolchain:?} {twin_flags} {link}: {counts:?}, {equivalent} equivalent twins");
    assert!(survivors.is_empty(), "{survivors:#?}");
    assert_eq!(counts.len(), 6, "some kind of mutation found no place: {counts:?}");
    assert!(equivalent >= 2, "too few twins are equivalent, so the proof is hardly tested");
}

#[test]
fn x86_objects() {
    no_mutant_survives(Toolchain::Gcc12, "-fPIC", "-fPIC -mavx -mprefer-vector-width=128", "-c");
    no_mutant_survives(Toolchain::Gcc16, "-fno-pic", "-fno-pic -mavx -mprefer-vector-width=128", "-c");
}

#[test]
fn x86_libraries() {
    no_mutant_survives(Toolchain::Gcc15, "-fPIC", "-fPIC -mavx -mprefer-vector-width=128", "-shared");
}

#[test]
fn aarch64_objects_and_libraries() {
    for link in ["-c", "-shared"] {
        let flags = "-fPIC -fno-schedule-insns -fno-schedule-insns2";
        no_mutant_survives(Toolchain::Aarch64, flags, "-fPIC -fno-schedule-insns -fschedule-insns2", link);
    }
}
