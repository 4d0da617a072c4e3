//! The text of the unit's source files, for the few questions that the compiler's trees cannot answer.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use primrose_base::files::read_plain_file;
use rustc_hash::FxHashMap;

/// A file's lines, numbered as the compiler numbers them: each ends in LF, CR LF or a CR alone.
#[derive(Default)]
pub struct Text {
    bytes: Vec<u8>,
    starts: Vec<usize>,
}

impl Text {
    fn new(bytes: Vec<u8>) -> Self {
        let first = bytes.len() - bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).len();
        let ends = memchr::memchr2_iter(b'\n', b'\r', &bytes).filter(|&at| !bytes[at..].starts_with(b"\r\n"));
        Self { starts: std::iter::once(first).chain(ends.map(|at| at + 1)).collect(), bytes }
    }

    /// Lines and columns count from 1.
    fn offset(&self, line: u32, column: u32) -> Option<usize> {
        Some(self.starts.get((line as usize).checked_sub(1)?)? + (column as usize).checked_sub(1)?)
    }

    /// From one line and column to another, with the byte there.
    pub fn span(&self, from: (u32, u32), to: (u32, u32)) -> Option<&[u8]> {
        self.bytes.get(self.offset(from.0, from.1)?..=self.offset(to.0, to.1)?)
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
        let rest = self.offset(line, 1).and_then(|start| self.bytes.get(start..)).unwrap_or_default();
        let mut marks = rest.iter().take_while(|byte| !b"\r\n".contains(byte)).enumerate();
        let end = marks.find(|(_, byte)| !b" \t});,".contains(byte)).map(|(at, _)| &rest[at..]);
        let is_comment = |end: &[u8]| {
            let line = end.lines().next().unwrap_or_default().trim_ascii_end();
            line.starts_with(b"//")
                || line.starts_with(b"/*") && line.find("*/").is_none_or(|at| at + 2 == line.len())
        };
        rest.iter().find(|byte| !b" \t".contains(byte)) == Some(&b'}') && end.is_none_or(is_comment)
    }
}

/// Each file is read when it is first asked for. One that cannot be read has no lines.
#[derive(Default)]
pub struct Texts(FxHashMap<PathBuf, Text>);

impl Texts {
    pub fn load(&mut self, name: &Path) {
        if !self.0.contains_key(name) {
            self.0.insert(name.into(), read_plain_file(name).map(Text::new).unwrap_or_default());
        }
    }

    /// Of a file that was loaded.
    pub fn get(&self, name: &Path) -> &Text {
        &self.0[name]
    }
}
