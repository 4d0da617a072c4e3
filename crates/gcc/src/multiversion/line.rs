//! One line of GCC's assembly, told apart as far as editing a function needs.

use bstr::ByteSlice;

use crate::assembly::{self, Region};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Line<'a> {
    /// Without its colon.
    Label(&'a [u8]),
    Directive {
        name: &'a [u8],
        operands: &'a [u8],
    },
    /// Without any comment.
    Instruction {
        mnemonic: &'a [u8],
        operands: &'a [u8],
    },
    /// From the user's `asm` statement, or a marker around it. It could be anything.
    Inline,
    /// Blank, or a comment.
    Nothing,
}

/// Each line of `text` with its line end, and what it is. `text` must not start inside inline assembly.
pub fn lines(text: &[u8]) -> impl Iterator<Item = (&[u8], Line<'_>)> {
    assembly::lines(text, Region::Compiler).map(|(raw, region)| match (region, Line::parse(raw)) {
        (Region::Statement, _) | (Region::Inline, Line::Nothing | Line::Instruction { .. }) => {
            (raw, Line::Inline)
        }
        (_, line) => (raw, line),
    })
}

impl<'a> Line<'a> {
    fn parse(raw: &'a [u8]) -> Self {
        let text = raw.trim_ascii();
        let (word, rest) = text.split_at(text.find_byteset(b" \t").unwrap_or(text.len()));
        let operands = rest.trim_ascii_start();
        match word {
            [] | [b'#', ..] | [b'/', b'/', ..] => Self::Nothing,
            // A numeric label shares its line with an instruction, and is known only inside the function.
            [name @ .., b':'] if !word[0].is_ascii_digit() => Self::Label(name),
            [b'.', ..] => Self::Directive { name: word, operands },
            _ => {
                let comment = ["\t#", " # ", "//"].iter().filter_map(|start| operands.find(start)).min();
                let operands = operands[..comment.unwrap_or(operands.len())].trim_ascii_end();
                Self::Instruction { mnemonic: word, operands }
            }
        }
    }

    /// Whether it is a label such as `.LC7`, for a `prefix` such as `.LC`.
    pub fn is_numbered_label(self, prefix: &str) -> bool {
        let Self::Label(name) = self else { return false };
        name.strip_prefix(prefix.as_bytes()).is_some_and(|rest| rest.first().is_some_and(u8::is_ascii_digit))
    }

    pub fn is_alignment(self) -> bool {
        matches!(self, Self::Directive { name: b".align" | b".p2align" | b".balign", .. })
    }

    /// Whether it lays down bytes of data, or is a comment among such lines.
    pub fn is_data(self) -> bool {
        const DATA: &str = ".byte .value .short .hword .2byte .long .word .4byte .quad .xword .8byte \
                            .ascii .string .base64 .zero .space";
        match self {
            Self::Directive { name, .. } => DATA.split(' ').any(|data| data.as_bytes() == name),
            line => line == Self::Nothing,
        }
    }
}
