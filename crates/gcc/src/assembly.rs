//! What GCC wrote in a unit's assembly, as against what `asm` statements put there.

use bstr::ByteSlice;

/// Where a line stands among the markers that GCC puts round inline assembly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Region {
    /// Outside `#APP` and `#NO_APP`.
    Compiler,
    /// From `#APP` through `#NO_APP`. GCC leaves a region open from one `asm` to the next, so its own labels and
    /// directives may be here too.
    Inline,
    /// The text of one `asm` statement, which line markers single out if it has a source position.
    Statement,
}

/// Each line of `text` with its line end, and its region. `start` is the region of the line before.
pub fn lines(text: &[u8], start: Region) -> impl Iterator<Item = (&[u8], Region)> {
    let (mut is_open, mut in_statement) = (start != Region::Compiler, start == Region::Statement);
    text.lines_with_terminator().map(move |line| {
        let is_marker = |end: &str| {
            is_open && matches!(line, [b'#', b' ', ..] | [b'/', b'/', b' ', ..]) && line.ends_with_str(end)
        };
        in_statement = is_marker("\" 1\n") || in_statement && !is_marker(" 0 \"\" 2\n");
        let is_inline = is_open || line == b"#APP\n";
        is_open = is_inline && line != b"#NO_APP\n";
        match (in_statement, is_inline) {
            (true, _) => (line, Region::Statement),
            (false, true) => (line, Region::Inline),
            (false, false) => (line, Region::Compiler),
        }
    })
}

/// GCC names its syntax before its first section. Any later switch is the user's, and lasts for a few lines.
pub fn is_intel_syntax(assembly: &[u8]) -> bool {
    lines(assembly, Region::Compiler)
        .take_while(|&(line, region)| region == Region::Compiler && line != b"\t.text\n")
        .any(|(line, _)| line == b"\t.intel_syntax noprefix\n")
}
