//! The text of the unit's source files, for the few questions that the compiler's trees cannot answer.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use bstr::ByteSlice;
use primrose_base::files::read_plain_file;
use primrose_base::source::{line_ranges, tokens};
use rustc_hash::FxHashMap;

pub struct Text {
    bytes: Vec<u8>,
    lines: Vec<Range<usize>>,
}

impl Text {
    /// Lines and columns count from 1.
    fn offset(&self, line: u32, column: u32) -> Option<usize> {
        Some(self.lines.get((line as usize).checked_sub(1)?)?.start + (column as usize).checked_sub(1)?)
    }

    /// From one line and column to another, with the byte there.
    pub fn span(&self, from: (u32, u32), to: (u32, u32)) -> Option<&[u8]> {
        self.bytes.get(self.offset(from.0, from.1)?..=self.offset(to.0, to.1)?)
    }

    /// From a column to the end of its line.
    pub fn rest_of_line(&self, line: u32, column: u32) -> &[u8] {
        let range = self.offset(line, column).map(|start| start..self.lines[line as usize - 1].end);
        range.and_then(|range| self.bytes.get(range)).unwrap_or_default()
    }

    /// The line, from `last` on, that closes the braces of a function which begins on line `first`.
    pub fn closing_line(&self, first: u32, last: u32) -> Option<u32> {
        // Text that is never compiled may lie between its last statement and its end.
        [4, 256].into_iter().find_map(|more| {
            let end = self.lines.get(last as usize + more).map_or(self.bytes.len(), |line| line.end);
            let mut depth = 0_u32;
            tokens(self.bytes.get(self.offset(first, 1)?..end)?).into_iter().find_map(|token| {
                depth = (depth + u32::from(token.text == b"{")).saturating_sub(u32::from(token.text == b"}"));
                Some(first + token.line - 1).filter(|&line| token.text == b"}" && depth == 0 && line >= last)
            })
        })
    }

    /// Whether a `}` is there, and its `{` is on an earlier line.
    pub fn ends_earlier_list(&self, line: u32, column: u32) -> bool {
        let head =
            self.span((line, 1), (line, column)).filter(|head| head.ends_with(b"}")).unwrap_or_default();
        let mut depth = 0;
        let opens = |&byte: &u8| {
            depth += i32::from(byte == b'}') - i32::from(byte == b'{');
            depth == 0
        };
        !head.is_empty() && !head.iter().rev().any(opens)
    }

    /// Whether a line only closes what earlier lines opened, as `}` and `});` do.
    pub fn only_closes(&self, line: u32) -> bool {
        let Some(range) = self.lines.get((line as usize).wrapping_sub(1)) else { return false };
        let line = &self.bytes[range.clone()];
        let rest = || line[line.find_not_byteset(b" \t});,").unwrap_or(line.len())..].trim_ascii_end();
        line.iter().find(|byte| !b" \t".contains(byte)) == Some(&b'}')
            && match rest() {
                [] | [b'/', b'/', ..] => true,
                comment => {
                    comment.starts_with(b"/*") && comment.find("*/").is_none_or(|at| at + 2 == comment.len())
                }
            }
    }
}

/// Each file is read when it is first asked for. One that cannot be read has no lines.
#[derive(Default)]
pub struct Texts(FxHashMap<PathBuf, Rc<Text>>);

impl Texts {
    pub fn load(&mut self, name: &Path) {
        if !self.0.contains_key(name) {
            let bytes = read_plain_file(name).unwrap_or_default();
            self.0.insert(name.into(), Text { lines: line_ranges(&bytes).collect(), bytes }.into());
        }
    }

    /// Of a file that was loaded.
    pub fn get(&self, name: &Path) -> &Rc<Text> {
        &self.0[name]
    }
}
