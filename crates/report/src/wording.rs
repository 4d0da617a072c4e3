//! Counts, percentages, caveats, file names and columns, as every report words them.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use primrose_paths::BigUint;
use primrose_ranges::Assumptions;

/// A count in a few characters: `1,234`, or `1.18e21` from a trillion on.
pub fn compact(count: &impl ToString) -> String {
    let digits = count.to_string();
    if digits.len() > 12 {
        return format!("{}.{}e{}", &digits[..1], &digits[1..3], digits.len() - 1);
    }
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// Such as `1 clone` or `12 more paths`.
pub fn counted(count: &impl ToString, noun: &str) -> String {
    let count = compact(count);
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

/// Ascending numbers as `line 3` or `lines 3, 5-7`.
pub fn line_list(numbers: impl IntoIterator<Item = u32>) -> String {
    let numbers = Vec::from_iter(numbers);
    let runs = numbers.chunk_by(|one, next| one + 1 == *next).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    format!("line{} {}", if numbers.len() == 1 { "" } else { "s" }, runs.collect::<Vec<_>>().join(", "))
}

/// Rounded down, so that only all of `whole` shows as 100%.
pub fn percentage(part: impl Into<BigUint>, whole: &BigUint) -> String {
    let part = part.into();
    if *whole == BigUint::ZERO {
        return "-".into();
    }
    match &part * 1000_u32 / whole {
        tenths if tenths == BigUint::ZERO && part != BigUint::ZERO => "<0.1%".into(),
        tenths => format!("{}.{}%", &tenths / 10_u32, &tenths % 10_u32),
    }
}

/// Such as ` (assumes no data race)`, or nothing.
pub fn caveat(assumes: Assumptions) -> String {
    let phrases: Vec<_> = assumes.phrases().collect();
    if phrases.is_empty() { String::new() } else { format!(" (assumes {})", phrases.join(", ")) }
}

/// At most `most` characters of `text`, with an ellipsis if there were more.
pub fn abridged(text: &str, most: usize) -> Cow<'_, str> {
    if text.len() <= most {
        return text.into();
    }
    text.char_indices().nth(most).map_or(text.into(), |(end, _)| format!("{}…", &text[..end]).into())
}

/// How wide to make a column. A cell of more than `most` characters pushes its own row out, and no other.
pub fn column_width(cells: impl IntoIterator<Item = impl AsRef<str>>, most: usize) -> usize {
    cells.into_iter().map(|cell| cell.as_ref().chars().count()).fold(0, usize::max).min(most)
}

/// Rows as lines of aligned columns. `most` limits the width of each column; the last needs none.
pub fn aligned<const N: usize>(rows: &[[String; N]], most: [usize; N]) -> impl Iterator<Item = String> {
    let widths: [_; N] = std::array::from_fn(|at| column_width(rows.iter().map(|row| &row[at]), most[at]));
    rows.iter().map(move |row| {
        let cells: Vec<_> = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        cells.join("  ")
    })
}

/// A file from the working folder, if it is in there.
pub fn relative<'a>(file: &'a Path, here: &Path) -> &'a Path {
    file.strip_prefix(here).unwrap_or(file)
}

/// The way from a folder to a file, through `..` if need be. Both are absolute.
pub fn path_from(folder: &Path, file: &Path) -> PathBuf {
    let shared = folder.iter().zip(file).take_while(|(one, other)| one == other).count();
    folder.iter().skip(shared).map(|_| "..".as_ref()).chain(file.iter().skip(shared)).collect()
}

/// A file as reports name it.
pub fn file_name(file: &Path, here: &Path) -> String {
    printable(&relative(file, here).to_string_lossy())
}

/// Text with a space for each character that a terminal would obey, or XML would refuse.
pub fn printable(text: &str) -> String {
    text.replace(is_unprintable, " ")
}

pub fn is_unprintable(character: char) -> bool {
    character.is_control() && character != '\t' || matches!(character, '\u{fffe}' | '\u{ffff}')
}
