//! A source file's lines, numbered as the compiler numbers them, and fit to print.

use std::ops::Range;

use primrose_base::source::line_ranges;

use crate::wording::is_unprintable;

#[derive(Default)]
pub struct SourceText {
    /// Printable, and without the ends of the lines.
    text: String,
    lines: Vec<Range<usize>>,
}

impl SourceText {
    pub fn new(bytes: &[u8]) -> Self {
        let mut source = Self { text: String::with_capacity(bytes.len()), lines: Vec::new() };
        let whole = String::from_utf8_lossy(bytes);
        for line in line_ranges(whole.as_bytes()).map(|range| &whole[range]) {
            let start = source.text.len();
            for (index, part) in line.split(is_unprintable).enumerate() {
                source.text.extend([if index > 0 { " " } else { "" }, part]);
            }
            source.lines.push(start..source.text.len());
        }
        source
    }

    pub fn lines(&self) -> impl ExactSizeIterator<Item = &str> {
        self.lines.iter().map(|range| &self.text[range.clone()])
    }

    /// A line without its indentation, or nothing if there is no such line. The first is 1.
    pub fn excerpt(&self, number: u32) -> &str {
        let range = self.lines.get((number as usize).wrapping_sub(1));
        range.map_or("", |range| self.text[range.clone()].trim())
    }
}
