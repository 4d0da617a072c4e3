//! LCOV's tracefile, in the form that both lcov 1 and lcov 2 read.
//!
//! lcov 1 cannot read where a function ends, so lcov 2 takes each to run up to the next. It refuses a file in which
//! a function's or a line's count then disagrees with those of the lines or the branches in it.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::{Result, ensure};
use rustc_hash::FxHashMap;

use crate::paths::findings::{Arm, File, Findings, Judged, LineTable, Lines, Outcome, Ratio};

pub fn render(_: &Findings, lines: &Lines) -> Result<Vec<u8>> {
    tracefile(lines, false)
}

pub fn render_with_mcdc(_: &Findings, lines: &Lines) -> Result<Vec<u8>> {
    tracefile(lines, true)
}

fn tracefile(lines: &Lines, with_mcdc: bool) -> Result<Vec<u8>> {
    let mut output = Vec::new();
    for file in lines.files.iter().filter(|file| !file.lines.0.is_empty()) {
        let path = &file.source.path;
        ensure!(
            !path.contains(&b'\n'),
            "LCOV cannot name {path:?}; rename it, or leave it out with --exclude"
        );
        output.extend([b"TN:\nSF:", &path[..], b"\n"].concat());
        write_functions(&mut output, &functions(file, lines))?;
        write_branches(&mut output, &branches(&file.lines))?;
        if with_mcdc {
            write_conditions(&mut output, &file.lines)?;
        }
        for (number, line) in &file.lines.0 {
            writeln!(output, "DA:{number},{}", u8::from(line.ran))?;
        }
        let Ratio { hit, total } = file.lines.line_ratio();
        writeln!(output, "LF:{total}\nLH:{hit}\nend_of_record")?;
    }
    Ok(output)
}

/// The functions that can be listed, by their first line that has a count. One that never ran cannot be if a line
/// that did would seem to be its own, as with a lambda in a function that goes on.
fn functions<'a>(file: &File<'a>, lines: &Lines) -> BTreeMap<u32, Vec<&'a Judged<'a>>> {
    let mut starts = BTreeMap::<_, Vec<_>>::new();
    for (function, own) in file.functions.iter().zip(&lines.functions[file.indices.clone()]) {
        let first = own.0.range(function.record().line.number..).next().or(own.0.first_key_value());
        first.into_iter().for_each(|(&first, _)| starts.entry(first).or_default().push(function));
    }
    // Whether a line ran between here and the next function, and the next that is no lambda: `--demangle-cpp` has
    // lcov pass over those.
    let (mut ran_before_next, mut ran_before_named) = (false, false);
    for (number, line) in file.lines.0.iter().rev() {
        (ran_before_next, ran_before_named) = (ran_before_next | line.ran, ran_before_named | line.ran);
        // Functions that start on one line are one to lcov 2.
        let Some(aliases) = starts.get(number) else { continue };
        let is_lambda = aliases.iter().all(|function| function.record().name.contains("{lambda("));
        let is_consistent = match aliases.iter().copied().any(|function| function.ran()) {
            true => ran_before_next,
            false => !if is_lambda { ran_before_next } else { ran_before_named },
        };
        if is_consistent {
            (ran_before_next, ran_before_named) = (false, ran_before_named && is_lambda);
        } else {
            starts.remove(number);
        }
    }
    starts
}

fn write_functions(output: &mut Vec<u8>, starts: &BTreeMap<u32, Vec<&Judged>>) -> Result<()> {
    let (mut uses, mut hits) = (FxHashMap::<_, u32>::default(), Vec::new());
    for (line, function) in
        starts.iter().flat_map(|(line, aliases)| aliases.iter().map(move |one| (line, one)))
    {
        let symbol = function.record().symbol.to_string().replace([',', '\n'], "_");
        // Builds with other macros share a symbol, and LCOV tells functions apart by name alone.
        let name = match *uses.entry(symbol.clone()).and_modify(|count| *count += 1).or_insert(1) {
            1 => symbol,
            count => format!("{symbol}.build{count}"),
        };
        writeln!(output, "FN:{line},{name}")?;
        writeln!(hits, "FNDA:{},{name}", u8::from(function.ran()))?;
    }
    output.extend(hits);
    let Ratio { hit, total } = starts.values().flatten().copied().map(|function| function.ran()).collect();
    Ok(writeln!(output, "FNF:{total}\nFNH:{hit}")?)
}

/// The arms by line. A line that ran must have an arm that was taken, or none at all. Where it has not, as when a
/// call in a condition never came back, its arms go to the next line that can have them, so that they still count.
fn branches<'a>(table: &'a LineTable<'a>) -> BTreeMap<u32, Vec<&'a Arm<'a>>> {
    let (mut placed, mut waiting, mut last) = (BTreeMap::<_, Vec<_>>::new(), Vec::new(), None);
    for (&number, line) in &table.0 {
        if line.ran && !line.arms.iter().any(|arm| arm.taken) {
            waiting.extend(&line.arms);
        } else {
            last = Some(number);
            placed.insert(number, line.arms.iter().chain(waiting.drain(..)).collect());
        }
    }
    last.into_iter().for_each(|last| placed.entry(last).or_default().append(&mut waiting));
    placed
}

fn write_branches(output: &mut Vec<u8>, lines: &BTreeMap<u32, Vec<&Arm>>) -> Result<()> {
    for (number, arms) in lines {
        for (block, arms) in arms.chunk_by(|one, next| one.branch == next.branch).enumerate() {
            for (index, arm) in arms.iter().enumerate() {
                let taken = match (arm.taken, arm.reached) {
                    (true, _) => '1',
                    (false, true) => '0',
                    (false, false) => '-',
                };
                writeln!(output, "BRDA:{number},{block},{index},{taken}")?;
            }
        }
    }
    let Ratio { hit, total } = lines.values().flatten().map(|arm| arm.taken).collect();
    Ok(writeln!(output, "BRF:{total}\nBRH:{hit}")?)
}

/// lcov tells the groups of a line apart by their sizes alone, so all the conditions of a line are one group.
fn write_conditions(output: &mut Vec<u8>, table: &LineTable) -> Result<()> {
    let mut hits = Vec::new();
    for (number, line) in &table.0 {
        let conditions: Vec<_> =
            line.conditions.iter().filter(|condition| condition.ratio().total > 0).collect();
        for (index, condition) in conditions.iter().enumerate() {
            let text = if condition.text.is_empty() { &index.to_string() } else { &condition.text };
            for (value, outcome) in condition.each_outcome() {
                let (sense, is_hit) = (if value { 't' } else { 'f' }, *outcome == Outcome::Covered);
                writeln!(
                    output,
                    "MCDC:{number},{},{sense},{},{index},{text}",
                    conditions.len(),
                    u8::from(is_hit)
                )?;
                hits.push(is_hit);
            }
        }
    }
    let Ratio { hit, total } = hits.into_iter().collect();
    Ok(writeln!(output, "MCF:{total}\nMCH:{hit}")?)
}
