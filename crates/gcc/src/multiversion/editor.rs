//! Edits to the functions in GCC's assembly: removing a body, adding a stub, and replacing instructions.
//!
//! Debugging information refers to labels all through a function, and was written before we judged it. So a
//! removed body leaves its labels behind, all at one address, and debuggers pass over the empty function.

use std::ops::Range;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use memchr::memmem;
use primrose_versions::dispatch::{Frame, Key};
use rustc_hash::FxHashSet;

use super::line::{Line, lines};

/// Copies a unit's text, editing the functions that it is given in their order in the text.
pub struct Editor<'a> {
    text: &'a [u8],
    copied: usize,
    output: Vec<u8>,
    /// The assembler remembers `is_stmt` from one `.loc` to the next, so GCC gives only the changes.
    /// This is the last that a removed body made.
    lost_is_stmt: Option<&'a [u8]>,
    /// The constants that removed bodies used.
    orphans: FxHashSet<&'a [u8]>,
}

impl<'a> Editor<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        let output = Vec::with_capacity(text.len());
        Self { text, copied: 0, output, lost_is_stmt: None, orphans: FxHashSet::default() }
    }

    /// Leaves none of the function's bytes. With `alias`, its symbol lives on as another name for that.
    pub fn remove(&mut self, span: Range<usize>, symbol: &[u8], alias: Option<&[u8]>) {
        let body = self.advance(span);
        // An unwinder may take an entry for no bytes as the next function's, so if GCC wrote that entry
        // itself instead of leaving it to the assembler, a word of padding stays.
        let has_own_unwind_entry = !body.contains_str("\t.cfi_startproc")
            && self.text[self.copied..].contains_str("\t.section\t.eh_frame");
        let mut alignment = Vec::new();
        let mut in_constant = false;
        for (raw, line) in lines(body) {
            in_constant = line.is_numbered_label(".LC") || in_constant && line.is_data();
            if in_constant {
                // GCC writes a string at its first use, and later functions may share it.
                self.output.append(&mut alignment);
                self.output.extend(raw);
                continue;
            }
            if line.is_alignment() {
                alignment.extend(raw);
                continue;
            }
            match line {
                Line::Label(name) if name.starts_with(b".L") => {
                    self.output.extend(raw);
                    if has_own_unwind_entry && (name.starts_with(b".LFB") || name.starts_with(b".LFSB")) {
                        self.output.extend(b"\t.zero\t4\n");
                    }
                }
                Line::Directive { name: b".loc", operands } => self.remove_location(operands),
                Line::Directive { name, operands } => match name {
                    b".section" | b".text" | b".data" | b".bss" | b".previous" | b".pushsection"
                    | b".popsection" | b".file" | b".arch" | b".cpu" => self.output.extend(raw),
                    b".globl" | b".global" | b".weak" | b".hidden" | b".protected" | b".internal"
                        if operands != symbol || alias.is_some() =>
                    {
                        self.output.extend(raw);
                    }
                    // These describe a constant, and stand between it and its alignment.
                    b".type" | b".size" => continue,
                    _ => {}
                },
                Line::Instruction { .. } | Line::Inline => self.orphans.extend(constants_in(raw)),
                Line::Label(_) | Line::Nothing => {}
            }
            alignment.clear();
        }
        if let Some(alias) = alias {
            self.output.extend([b"\t.set\t", symbol, b",", alias, b"\n"].concat());
        }
    }

    /// Puts `stub` at the function's entry. With `signs`, it must sign any return address that it stores.
    pub fn add_stub(
        &mut self,
        span: Range<usize>,
        symbol: &[u8],
        signs: bool,
        stub: impl FnOnce(Frame) -> Vec<u8>,
    ) -> Result<()> {
        let body = self.advance(span);
        let entry =
            Entry::find(body, symbol).with_context(|| format!("{} has no label", symbol.as_bstr()))?;
        self.keep(&body[..entry.offset]);
        if entry.needs_landing_pad {
            self.output.extend(b"\thint\t34 // bti c\n");
        }
        // The unwinder takes one key for the whole function.
        let key = if body.contains_str("\t.cfi_b_key_frame") { Key::B } else { Key::A };
        self.output.extend(stub(Frame { in_cfi: entry.in_cfi, signing_key: signs.then_some(key) }));
        self.keep(&body[entry.offset..]);
        Ok(())
    }

    /// Replaces each of the compiler's instructions for which `replace` gives another mnemonic and operands.
    pub fn replace_instructions(
        &mut self,
        span: Range<usize>,
        replace: impl Fn(&'a [u8], &'a [u8]) -> Option<(&'a [u8], &'a [u8])>,
    ) {
        for (raw, line) in lines(self.advance(span)) {
            if let Line::Instruction { mnemonic, operands } = line
                && let Some((mnemonic, operands)) = replace(mnemonic, operands)
            {
                self.output.extend([b"\t", mnemonic, b"\t", operands, b"\n"].concat());
            } else {
                self.keep(raw);
            }
        }
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.advance(self.text.len()..self.text.len());
        // With section anchors, code reaches a constant by its offset, so neither it nor those before it can go.
        if self.orphans.is_empty() || self.text.contains_str(".LANCHOR") {
            return self.output;
        }
        without_unused_constants(&self.output, self.orphans)
    }

    /// Copies the text up to `span`, and gives the text in it.
    fn advance(&mut self, span: Range<usize>) -> &'a [u8] {
        self.keep(&self.text[self.copied..span.start]);
        self.copied = span.end;
        &self.text[span]
    }

    fn keep(&mut self, mut text: &[u8]) {
        if let Some(is_stmt) = self.lost_is_stmt
            && let Some(start) = text.find("\t.loc ")
        {
            let end = text[start..].find_byte(b'\n').map_or(text.len(), |length| start + length);
            self.output.extend(&text[..end]);
            if !text[start..end].contains_str("is_stmt") {
                self.output.extend([b" is_stmt ", is_stmt].concat());
            }
            self.lost_is_stmt = None;
            text = &text[end..];
        }
        self.output.extend(text);
    }

    fn remove_location(&mut self, operands: &'a [u8]) {
        let value_of =
            |key: &[u8]| operands.split(u8::is_ascii_whitespace).skip_while(|&word| word != key).nth(1);
        self.lost_is_stmt = value_of(b"is_stmt").or(self.lost_is_stmt);
        if let Some(view) = value_of(b"view").filter(|view| view.starts_with(b".L")) {
            self.output.extend([b"\t.set\t", view, b",0\n"].concat());
        }
    }
}

/// Where a stub goes: after any landing pad for indirect branches, and before anything that is jumped to.
struct Entry {
    offset: usize,
    in_cfi: bool,
    /// The first instruction signs the return address and doubles as the landing pad.
    needs_landing_pad: bool,
}

impl Entry {
    fn find(body: &[u8], symbol: &[u8]) -> Option<Self> {
        let mut entry = Self { offset: 0, in_cfi: false, needs_landing_pad: false };
        let mut entered = false;
        for (raw, line) in lines(body) {
            match line {
                _ if !entered => entered = line == Line::Label(symbol),
                Line::Instruction { mnemonic, operands } => {
                    match (mnemonic, operands) {
                        (b"endbr64" | b"bti", _) | (b"hint", b"34") => entry.offset += raw.len(),
                        (b"paciasp" | b"pacibsp", _) | (b"hint", b"25" | b"27") => {
                            entry.needs_landing_pad = true
                        }
                        _ => {}
                    }
                    break;
                }
                Line::Inline | Line::Directive { name: b".cfi_endproc" | b".size" | b".section", .. } => {
                    break;
                }
                _ if line.is_numbered_label(".L") || line.is_alignment() => break,
                Line::Directive { name, .. } => entry.in_cfi |= name == b".cfi_startproc",
                Line::Label(_) | Line::Nothing => {}
            }
            entry.offset += raw.len();
        }
        entered.then_some(entry)
    }
}

/// Each mention of a constant's label, such as `.LC7`.
fn constants_in(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    memmem::find_iter(text, b".LC").filter_map(|start| {
        let digits = text[start + 3..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        (digits > 0).then(|| &text[start..start + 3 + digits])
    })
}

/// Drops those of `suspects` that nothing mentions but their own definition.
fn without_unused_constants(text: &[u8], mut suspects: FxHashSet<&[u8]>) -> Vec<u8> {
    let mut mentioned = FxHashSet::default();
    for constant in constants_in(text) {
        if !mentioned.insert(constant) {
            suspects.remove(constant);
        }
    }
    let mut output = Vec::with_capacity(text.len());
    let mut dropping = false;
    for (raw, line) in lines(text) {
        dropping = matches!(line, Line::Label(name) if suspects.contains(name)) || dropping && line.is_data();
        if !dropping {
            output.extend(raw);
        }
    }
    output
}
