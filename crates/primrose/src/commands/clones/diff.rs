//! Two versions side by side, marked as `diff -y` marks them.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use primrose_machine::{Function, Image, Line, listing};
use primrose_versions::record::Verdict;
use similar::Algorithm;

use super::{Entry, report};

/// A longer instruction pushes its partner to the right.
const WIDEST_COLUMN: usize = 64;
/// After this long, the rest of two huge listings is matched more coarsely.
const PATIENCE: Duration = Duration::from_secs(5);

/// Shows each version beside the default, or only the two versions named in `between`.
pub(super) fn write(
    out: &mut impl Write,
    image: &Image,
    entry: &Entry,
    between: Option<&[String]>,
) -> Result<()> {
    let versions = &entry.function.versions;
    let find = |target: &String| {
        versions.iter().position(|version| version.target == *target).with_context(|| {
            let targets: Vec<_> = versions.iter().map(|version| format!("'{}'", version.target)).collect();
            format!("{} has no version for '{target}'; it has {}", entry.name, targets.join(", "))
        })
    };
    let pairs: Vec<_> =
        match (between, versions.iter().position(|version| version.verdict == Verdict::Default)) {
            (Some([first, second]), _) => vec![[find(first)?, find(second)?]],
            (_, Some(default)) => {
                (0..versions.len()).filter(|&index| index != default).map(|index| [default, index]).collect()
            }
            (_, None) => Vec::new(),
        };
    report::write_function(out, entry)?;
    for pair in pairs {
        let targets = pair.map(|index| versions[index].target.as_str());
        let listings = pair.map(|index| {
            let gone = || "its code is not in the file, or has no symbol".to_owned();
            let function = Function::decode(image, entry.code[index].ok_or_else(gone)?)
                .map_err(|error| error.to_string())?;
            Ok::<_, String>(listing(image, &function))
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

fn side_by_side(out: &mut impl Write, targets: [&str; 2], left: &[Line], right: &[Line]) -> io::Result<()> {
    let cell = |line: &Line| {
        format!("{:6}{}", line.label.as_ref().map_or(String::new(), |label| format!("{label}:")), line.text)
    };
    let width = left
        .iter()
        .map(|line| cell(line).len())
        .max()
        .unwrap_or(0)
        .clamp(targets[0].len().min(WIDEST_COLUMN), WIDEST_COLUMN);
    let heading = Style::new().bold();
    writeln!(out, "{heading}{:width$}   {}{heading:#}", targets[0], targets[1])?;

    // Lines are matched by operation, so that a change of register shows as one changed line.
    let [old, new] = [left, right].map(|lines| lines.iter().map(operation).collect::<Vec<_>>());
    for change in
        similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(Instant::now() + PATIENCE))
    {
        let (_, old, new) = change.as_tag_tuple();
        for row in 0..old.len().max(new.len()) {
            let (first, second) = (left[old.clone()].get(row), right[new.clone()].get(row));
            let (mark, style) = match (first, second) {
                (Some(first), Some(second)) if first.text == second.text => (' ', Style::new()),
                (Some(_), Some(_)) => ('|', AnsiColor::Yellow.on_default()),
                (Some(_), None) => ('<', AnsiColor::Red.on_default()),
                (None, _) => ('>', AnsiColor::Green.on_default()),
            };
            let [first, second] = [first, second].map(|line| line.map(cell).unwrap_or_default());
            writeln!(out, "{style}{}{style:#}", format!("{first:width$} {mark} {second}").trim_end())?;
        }
    }
    Ok(())
}

/// A line's mnemonic, the same for an SSE instruction and its VEX twin.
fn operation(line: &Line) -> &str {
    line.text.split(' ').next().unwrap_or_default().trim_start_matches('v')
}
