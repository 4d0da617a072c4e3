//! LCOV's tracefile, in the form that both lcov 1 and lcov 2 read.

use std::io::Write;

use anyhow::{Result, ensure};
use rustc_hash::FxHashMap;

use crate::commands::paths::View;
use crate::commands::paths::findings::lines::{Counts, Lines, ran};

pub fn render(_: View, lines: &Lines) -> Result<Vec<u8>> {
    let mut output = Vec::new();
    for file in &lines.files {
        let (path, counts) = (&file.source.path, Counts::of([file]));
        ensure!(
            !path.contains(&b'\n'),
            "LCOV cannot name {path:?}; rename it, or leave it out with --exclude"
        );
        output.extend([b"TN:\nSF:", &path[..], b"\n"].concat());

        // Builds with other macros share a symbol, and LCOV tells functions apart by name alone.
        let (mut uses, mut hits) = (FxHashMap::<_, u32>::default(), Vec::new());
        for function in file.functions {
            let record = function.record();
            let name = match *uses.entry(&record.symbol).and_modify(|count| *count += 1).or_insert(1) {
                1 => record.symbol.to_string(),
                count => format!("{}.build{count}", record.symbol),
            };
            writeln!(output, "FN:{},{name}", record.line.number)?;
            writeln!(hits, "FNDA:{},{name}", u8::from(ran(function)))?;
        }
        output.extend(hits);
        writeln!(output, "FNF:{}\nFNH:{}", counts.functions.total, counts.functions.hit)?;

        for (number, line) in &file.lines.0 {
            for (block, arms) in line.arms.chunk_by(|one, next| one.branch == next.branch).enumerate() {
                for (index, arm) in arms.iter().enumerate() {
                    let taken = if arm.taken {
                        '1'
                    } else if arm.reached {
                        '0'
                    } else {
                        '-'
                    };
                    writeln!(output, "BRDA:{number},{block},{index},{taken}")?;
                }
            }
        }
        writeln!(output, "BRF:{}\nBRH:{}", counts.branches.total, counts.branches.hit)?;

        for (number, line) in &file.lines.0 {
            writeln!(output, "DA:{number},{}", u8::from(line.ran))?;
        }
        writeln!(output, "LF:{}\nLH:{}\nend_of_record", counts.lines.total, counts.lines.hit)?;
    }
    Ok(output)
}
