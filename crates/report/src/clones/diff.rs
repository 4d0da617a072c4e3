//! Two versions side by side, marked as `diff -y` marks them.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result, ensure};
use primrose_ir::names::Patterns;
use primrose_machine::{Function, Image, Line, listing};
use primrose_versions::record::Verdict;
use similar::Algorithm;

use super::{Entry, Report, print};
use crate::wording::column_width;

const WIDEST_COLUMN: usize = 64;
const LABEL_COLUMN: usize = 6;
/// After this long, the rest of two huge listings is matched more coarsely.
const PATIENCE: Duration = Duration::from_secs(5);

/// Shows each version of the functions of this name beside the default, or only the two named in `between`.
pub fn write(out: &mut impl Write, files: &[PathBuf], name: &str, between: Option<&[String]>) -> Result<()> {
    let (patterns, mut is_shown) = (Patterns::from_iter([name]), false);
    Report::read(files, |image, entry| {
        let is_named = entry.matches(&patterns);
        is_shown |= is_named;
        if is_named { write_one(out, image, entry, between) } else { Ok(()) }
    })?;
    ensure!(is_shown, "no function '{name}' has versions here; `primrose clones` lists those that do");
    Ok(())
}

fn write_one(out: &mut impl Write, image: &Image, entry: &Entry, between: Option<&[String]>) -> Result<()> {
    let versions = &entry.finding.function.versions;
    let find = |target: &String| {
        versions.iter().position(|version| version.target == *target).with_context(|| {
            let targets: Vec<_> = versions.iter().map(|version| format!("'{}'", version.target)).collect();
            format!("{} has no version for '{target}'; it has {}", entry.name, targets.join(", "))
        })
    };
    let default = versions.iter().position(|version| version.verdict == Verdict::Default);
    let pairs: Vec<_> = match between {
        Some([first, second]) => vec![[find(first)?, find(second)?]],
        _ => (0..versions.len())
            .filter_map(|index| Some([default.filter(|&at| at != index)?, index]))
            .collect(),
    };
    print::write_function(out, entry)?;
    for pair in pairs {
        let targets = pair.map(|index| versions[index].target.as_str());
        let listings = pair.map(|index| {
            let start =
                entry.finding.entries[index].context("its code is not in the file, or has no symbol")?;
            anyhow::Ok(listing(image, &Function::decode(image, start)?))
        });
        writeln!(out)?;
        match listings {
            [Ok(left), Ok(right)] => side_by_side(out, targets, &left, &right)?,
            [_, Err(reason)] => writeln!(out, "cannot show {}: {reason}", targets[1])?,
            [Err(reason), _] => writeln!(out, "cannot show {}: {reason}", targets[0])?,
        }
    }
    Ok(())
}

/// A line of each listing, or of only one.
type Row<'a> = [Option<&'a Line>; 2];

/// Matches lines by their operations, so that a change of register shows as one changed line.
fn align<'a>(left: &'a [Line], right: &'a [Line]) -> Vec<Row<'a>> {
    let [old, new] = [left, right].map(|lines| lines.iter().map(operation).collect::<Vec<_>>());
    let changes =
        similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(Instant::now() + PATIENCE));
    let rows = changes.into_iter().flat_map(|change| {
        let (left, right) = (&left[change.old_range()], &right[change.new_range()]);
        (0..left.len().max(right.len())).map(|row| [left.get(row), right.get(row)])
    });
    rows.collect()
}

fn side_by_side(out: &mut impl Write, targets: [&str; 2], left: &[Line], right: &[Line]) -> io::Result<()> {
    let rows = align(left, right);
    // Labels are numbered by row, so that two jumps to the same row read the same.
    let mut labels = [HashMap::new(), HashMap::new()];
    let labelled = rows.iter().filter(|row| row.iter().flatten().any(|line| line.label.is_some()));
    for (row, number) in labelled.zip(1..) {
        for (labels, line) in labels.iter_mut().zip(row) {
            labels.extend(line.and_then(|line| line.label).map(|label| (label, format!("L{number}"))));
        }
    }
    let cell = |side: usize, line: &Line| {
        let label = line.label.map_or(String::new(), |label| format!("{}:", labels[side][&label]));
        let target = line.target.and_then(|target| labels[side].get(&target));
        (label, format!("{}{}", line.text, target.map_or("", String::as_str)))
    };
    let width = LABEL_COLUMN + column_width(left.iter().map(|line| cell(0, line).1), WIDEST_COLUMN);
    let heading = Style::new().bold();
    writeln!(out, "{heading}{:width$}   {}{heading:#}", targets[0], targets[1])?;
    for row in rows {
        let cells = [0, 1].map(|side| row[side].map(|line| cell(side, line)));
        let (mark, style) = match &cells {
            [Some((_, first)), Some((_, second))] if first == second => (' ', Style::new()),
            [Some(_), Some(_)] => ('|', AnsiColor::Yellow.on_default()),
            [Some(_), None] => ('<', AnsiColor::Red.on_default()),
            [None, _] => ('>', AnsiColor::Green.on_default()),
        };
        let [first, second] =
            cells.map(Option::unwrap_or_default).map(|(label, text)| format!("{label:LABEL_COLUMN$}{text}"));
        writeln!(out, "{style}{}{style:#}", format!("{first:width$} {mark} {second}").trim_end())?;
    }
    Ok(())
}

/// A line's mnemonic, the same for an SSE instruction and its VEX twin.
fn operation(line: &Line) -> &str {
    line.text.split(' ').next().unwrap_or_default().trim_start_matches('v')
}
