//! Sets off the comments, literals and keywords of C and C++. It is for the eye alone: a mistake costs a colour.

use std::path::Path;

use maud::{PreEscaped, Render};

use crate::source_text::SourceText;
use crate::wording::abridged;

const LONGEST_LINE: usize = 1000;

/// A file's lines as HTML.
pub struct Highlighted {
    html: String,
    /// Where each line starts, and then where the last ends.
    starts: Vec<usize>,
}

impl Highlighted {
    pub fn new(file: &Path, text: &SourceText) -> Self {
        let is_fortran = file
            .extension()
            .is_some_and(|extension| matches!(extension.as_encoded_bytes(), [b'f' | b'F', ..]));
        let (mut html, mut starts, mut in_comment) = (String::new(), vec![0], false);
        for line in text.lines() {
            let (mut plain, mut at) = (0, 0);
            while at < line.len().min(LONGEST_LINE) && !is_fortran {
                let (length, tag) = token(&line[at..], &mut in_comment);
                if let Some(tag) = tag {
                    line[plain..at].render_to(&mut html);
                    html.extend(["<", tag, ">"]);
                    abridged(&line[at..at + length], LONGEST_LINE).render_to(&mut html);
                    html.extend(["</", tag, ">"]);
                    plain = at + length;
                }
                at += length;
            }
            in_comment &= !line[at..].contains("*/");
            abridged(&line[plain..], LONGEST_LINE).render_to(&mut html);
            starts.push(html.len());
        }
        Self { html, starts }
    }

    pub fn line_count(&self) -> u32 {
        self.starts.len() as u32 - 1
    }

    /// Nothing if there is no such line. The first is 1.
    pub fn line(&self, number: u32) -> PreEscaped<&str> {
        let ends = self.starts.get((number as usize).wrapping_sub(1)).zip(self.starts.get(number as usize));
        PreEscaped(ends.map_or("", |(&start, &end)| &self.html[start..end]))
    }
}

/// The length of the token that `rest` begins with, and the element that shows it.
fn token(rest: &str, in_comment: &mut bool) -> (usize, Option<&'static str>) {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'#' | 0x80..);
    let bytes = rest.as_bytes();
    match bytes {
        _ if *in_comment || bytes.starts_with(b"/*") => {
            let opening = if *in_comment { 0 } else { 2 };
            let end = rest[opening..].find("*/");
            *in_comment = end.is_none();
            (end.map_or(rest.len(), |end| opening + end + 2), Some("i"))
        }
        [b'/', b'/', ..] => (rest.len(), Some("i")),
        [quote @ (b'"' | b'\''), inside @ ..] => {
            let mut escaped = false;
            let closes = |byte: &u8| {
                let closes = byte == quote && !escaped;
                escaped = *byte == b'\\' && !escaped;
                closes
            };
            inside.iter().position(closes).map_or((1, None), |end| (end + 2, Some("samp")))
        }
        [first, ..] if is_in_word(first) => {
            let length = bytes.iter().take_while(|byte| is_in_word(byte)).count();
            (length, (*first == b'#' || is_keyword(&rest[..length])).then_some("b"))
        }
        _ => (1, None),
    }
}

/// Those that steer control, which is what the report is about.
fn is_keyword(word: &str) -> bool {
    matches!(word, "if" | "else" | "switch" | "case" | "default" | "for" | "while" | "do")
        || matches!(word, "break" | "continue" | "goto" | "return" | "try" | "catch" | "throw")
        || matches!(word, "co_await" | "co_return" | "co_yield")
}
