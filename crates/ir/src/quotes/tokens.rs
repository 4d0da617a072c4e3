//! Just enough of C's syntax to find the operands of an operator.

use std::ops::Range;

use primrose_base::source::{line_ranges, tokens};

/// The operators that the lexer gives in two pieces.
const PAIRS: [&str; 16] =
    ["<<=", ">>=", "++", "--", "==", "!=", "&&", "||", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^="];

#[derive(Clone, Copy)]
pub(super) struct Token<'t> {
    pub text: &'t str,
    /// The line and the column.
    pub at: (u32, u32),
    follows_space: bool,
}

impl Token<'_> {
    pub fn is_word(self) -> bool {
        self.text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
    }
}

/// The tokens of `text`, which starts the line `first`. Directives are left out.
pub(super) fn lex(text: &[u8], first: u32) -> Vec<Token<'_>> {
    let lines: Vec<_> = line_ranges(text).collect();
    let (mut found, mut is_directive, mut last_start) = (Vec::<Token>::new(), false, 0);
    for token in tokens(text) {
        is_directive = if token.is_first { token.text == b"#" } else { is_directive };
        let start = token.text.as_ptr().addr() - text.as_ptr().addr();
        let whole = |from| str::from_utf8(&text[from..start + token.text.len()]).ok();
        let previous = std::mem::replace(&mut last_start, start);
        let Some(line) = lines.get(token.line as usize - 1).filter(|_| !is_directive) else { continue };
        match (found.last_mut(), whole(previous).filter(|pair| PAIRS.contains(pair))) {
            (Some(last), Some(pair)) if !PAIRS.contains(&last.text) => last.text = pair,
            _ => found.push(Token {
                text: whole(start).filter(|text| !text.contains(char::is_control)).unwrap_or("`"),
                at: (first.saturating_add(token.line - 1), start.saturating_sub(line.start) as u32 + 1),
                follows_space: token.follows_space,
            }),
        }
    }
    found
}

/// The tokens as they were written, on one line. Backquotes set code apart in messages, so there may be none.
pub(super) fn written(tokens: &[Token]) -> Option<String> {
    let pieces = tokens.iter().flat_map(|token| [if token.follows_space { " " } else { "" }, token.text]);
    Some(pieces.collect::<String>().trim().to_owned()).filter(|text| !text.is_empty() && !text.contains('`'))
}

/// How far an operand reaches, going through `tokens` away from its operator.
pub(super) fn reach<'t>(
    tokens: impl Iterator<Item = &'t Token<'t>>,
    is_forward: bool,
    ends: &[&str],
) -> usize {
    let mut depth = 0;
    let is_inside = |token: &&Token| {
        let nesting = i32::from(matches!(token.text, "(" | "[")) - i32::from(matches!(token.text, ")" | "]"));
        depth += if is_forward { nesting } else { -nesting };
        let assigns = token.text.ends_with('=') && !token.text.starts_with(['\'', '"']);
        let separates =
            matches!(token.text, "&&" | "||" | "?" | ":" | "," | ";" | "<" | ">" | "return" | "else");
        depth > 0 || depth == 0 && !assigns && !separates && !ends.contains(&token.text)
    };
    tokens.take_while(is_inside).count()
}

/// Splits at each `;` and brace, and after the head of an `if` or a loop.
pub(super) fn statements(tokens: &[Token]) -> Vec<Range<usize>> {
    let (mut statements, mut start, mut open) = (Vec::new(), 0, Vec::new());
    for (index, token) in tokens.iter().enumerate() {
        let ends = match token.text {
            "(" => {
                open.push(index > 0 && matches!(tokens[index - 1].text, "if" | "while" | "for" | "switch"));
                false
            }
            ")" => open.pop().unwrap_or(false),
            ";" | "{" | "}" => true,
            _ => false,
        };
        if ends {
            statements.push(std::mem::replace(&mut start, index + 1)..index + 1);
        }
    }
    statements
}

/// The value of an operand that is one plain literal.
pub(super) fn literal(tokens: &[Token]) -> Option<u128> {
    let [Token { text, .. }] = tokens else { return None };
    if let [b'\'', only, b'\''] = text.as_bytes() {
        return Some((*only).into());
    }
    let digits = text.trim_end_matches(['u', 'U', 'l', 'L']);
    match digits.strip_prefix("0x").or(digits.strip_prefix("0X")) {
        Some(hex) => u128::from_str_radix(hex, 16).ok(),
        None => u128::from_str_radix(digits, if digits.starts_with('0') { 8 } else { 10 }).ok(),
    }
}
