//! A cursor over the text form's tokens, which knows its line and column.

use std::str::FromStr;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {message}")]
pub struct ParseError {
    pub line: usize,
    pub column: usize,
    pub message: String,
}

pub(super) type Result<T> = std::result::Result<T, ParseError>;

pub(super) fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '.'
}

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    text: &'a str,
    /// Always at a token, a line's end or the text's end.
    offset: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut cursor = Self { text, offset: 0 };
        cursor.advance(0);
        cursor.skip_lines();
        cursor
    }

    fn rest(&self) -> &'a str {
        &self.text[self.offset..]
    }

    fn advance(&mut self, bytes: usize) -> &'a str {
        let (token, rest) = self.rest().split_at(bytes);
        let mut rest = rest.trim_start_matches([' ', '\t', '\r']);
        if rest.starts_with(';') {
            rest = rest.trim_start_matches(|c| c != '\n');
        }
        self.offset = self.text.len() - rest.len();
        token
    }

    fn skip_lines(&mut self) {
        while self.eat("\n") {}
    }

    pub fn error<T>(&self, message: impl Into<String>) -> Result<T> {
        let before = &self.text[..self.offset];
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        Err(ParseError {
            line: before.matches('\n').count() + 1,
            column: before[line_start..].chars().count() + 1,
            message: message.into(),
        })
    }

    pub fn at_end(&self) -> bool {
        self.rest().is_empty()
    }

    pub fn at_line_end(&self) -> bool {
        self.at_end() || self.sees("\n")
    }

    pub fn end_line(&mut self) -> Result<()> {
        if !self.at_line_end() {
            return self.error("expected the end of the line");
        }
        self.skip_lines();
        Ok(())
    }

    pub fn sees(&self, mark: &str) -> bool {
        self.rest().starts_with(mark)
    }

    pub fn eat(&mut self, mark: &str) -> bool {
        self.sees(mark) && !self.advance(mark.len()).is_empty()
    }

    pub fn expect(&mut self, mark: &str) -> Result<()> {
        if self.eat(mark) { Ok(()) } else { self.error(format!("expected `{mark}`")) }
    }

    pub fn peek_word(&self) -> &'a str {
        let rest = self.rest();
        &rest[..rest.find(|c| !is_word_char(c)).unwrap_or(rest.len())]
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        self.peek_word() == word && self.eat(word)
    }

    pub fn word(&mut self, what: &str) -> Result<&'a str> {
        match self.peek_word().len() {
            0 => self.error(format!("expected {what}")),
            length => Ok(self.advance(length)),
        }
    }

    /// The characters of an integer or a float, which stop before `..`.
    pub fn numeral(&mut self) -> &'a str {
        let rest = self.rest();
        let numeral = &rest[..rest.find(|c| !is_word_char(c) && c != '-').unwrap_or(rest.len())];
        self.advance(numeral.find("..").unwrap_or(numeral.len()))
    }

    pub fn number<T: FromStr>(&mut self) -> Result<T> {
        let start = *self;
        self.numeral().parse().or_else(|_| start.error("expected a number that fits here"))
    }

    /// A string in double quotes, where `\"`, `\\` and `\n` are escapes.
    pub fn string(&mut self) -> Result<String> {
        let Some(body) = self.rest().strip_prefix('"') else { return self.error("expected a string") };
        let mut string = String::new();
        let mut chars = body.chars();
        loop {
            match chars.next() {
                Some('"') => break,
                Some('\\') => match chars.next() {
                    Some('n') => string.push('\n'),
                    Some(c @ ('"' | '\\')) => string.push(c),
                    _ => return self.error("this string has an unknown escape"),
                },
                None | Some('\n') => return self.error("this string does not end"),
                Some(c) => string.push(c),
            }
        }
        self.advance(self.rest().len() - chars.as_str().len());
        Ok(string)
    }
}
