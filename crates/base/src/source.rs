//! Splits source text as a C compiler does: into lines, and into preprocessing tokens as far as it takes to tell
//! names from comments and literals.

use std::ops::Range;

use bstr::ByteSlice;

pub fn without_byte_order_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

/// Where each line is, without its end: LF, CR LF or a CR alone. An empty line follows a final CR.
pub fn line_ranges(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut start = text.len() - without_byte_order_mark(text).len();
    std::iter::from_fn(move || {
        let rest = text.get(start..).filter(|rest| !rest.is_empty() || text.ends_with(b"\r"))?;
        let line = start..start + rest.find_byteset(b"\r\n").unwrap_or(rest.len());
        start = line.end + line_end(&text[line.end..]).max(1);
        Some(line)
    })
}

#[derive(Clone, Copy)]
pub struct Token<'t> {
    /// A name, a number, a literal, one of `<=`, `>=`, `<<`, `>>`, `->` and `::`, or one character.
    pub text: &'t [u8],
    pub line: u32,
    /// It is the first of a line that does not continue another.
    pub is_first: bool,
    pub follows_space: bool,
}

impl Token<'_> {
    /// Numbers count, since pasting can make them part of a name.
    pub fn is_word(&self) -> bool {
        is_in_word(self.text[0])
    }
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

pub fn tokens(text: &[u8]) -> Vec<Token<'_>> {
    let mut rest = without_byte_order_mark(text);
    let (mut tokens, mut line, mut is_first, mut follows_space) = (Vec::new(), 1, true, false);
    while !rest.is_empty() {
        let (length, is_token) = match rest {
            [b'\\', after @ ..] if line_end(after) > 0 => (1 + line_end(after), false),
            _ if line_end(rest) > 0 => {
                is_first = true;
                (line_end(rest), false)
            }
            [space, ..] if space.is_ascii_whitespace() => (1, false),
            [b'/', b'*', inside @ ..] => (inside.find("*/").map_or(rest.len(), |end| end + 4), false),
            [b'/', b'/', ..] => (until(rest, None), false),
            [quote @ (b'"' | b'\''), ..] => (until(rest, Some(*quote)), true),
            [first, ..] if is_in_word(*first) => (word(rest), true),
            [b'<', b'=' | b'<', ..] | [b'>', b'=' | b'>', ..] | [b'-', b'>', ..] | [b':', b':', ..] => {
                (2, true)
            }
            _ => (1, true),
        };
        let (text, after) = rest.split_at(length);
        if is_token {
            tokens.push(Token { text, line, is_first: std::mem::take(&mut is_first), follows_space });
        }
        let ends_line = |&at: &usize| line_end(&text[at..]) == 1;
        line += (0..length).filter(ends_line).count() as u32;
        (rest, follows_space) = (after, !is_token);
    }
    tokens
}

/// The length of the line ending that `text` begins with, or 0.
fn line_end(text: &[u8]) -> usize {
    match text {
        [b'\r', b'\n', ..] => 2,
        [b'\r' | b'\n', ..] => 1,
        _ => 0,
    }
}

/// The length of `text` as far as the end of its line, or through its closing `quote`.
fn until(text: &[u8], quote: Option<u8>) -> usize {
    let mut at = 1;
    while at < text.len() && line_end(&text[at..]) == 0 {
        if Some(text[at]) == quote {
            return at + 1;
        }
        at += if text[at] == b'\\' { 1 + line_end(&text[at + 1..]).max(1) } else { 1 };
    }
    at.min(text.len())
}

/// The length of a name, a number with its digit separators, or a raw string.
fn word(text: &[u8]) -> usize {
    let is_number = text[0].is_ascii_digit();
    let length = text.iter().take_while(|&&byte| is_in_word(byte) || is_number && byte == b'\'').count();
    let raw = || {
        let is_prefix = matches!(&text[..length], b"R" | b"LR" | b"uR" | b"UR" | b"u8R");
        let (delimiter, _) = text[length..].strip_prefix(b"\"").filter(|_| is_prefix)?.split_once_str("(")?;
        let closing = [b")", delimiter, b"\""].concat();
        Some(text.find(&closing)? + closing.len())
    };
    raw().unwrap_or(length)
}
