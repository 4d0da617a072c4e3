//! Sites as GCC sees them: opaque one-line `asm` statements, of which tuned ones are expanded once it has written the unit.
//! That keeps a site's branch and its slow call out of the graph, where they would double the compile time.

use anyhow::{Result, ensure};
use bstr::ByteSlice;
use primrose_coverage::embed::{Embedder, Output, Site};

use crate::assembly::{Region, is_intel_syntax, lines};

/// The word that begins a site's line. Then come its number, its register if it has one, and its scratch registers.
const SITE: &str = "primrose_site";

/// The text of the site's `asm` statement.
pub fn template(&Site { number, writes, reads, scratch, length, .. }: &Site) -> String {
    // GCC numbers the outputs first: the register if it is written, and then the scratch ones.
    let written = usize::from(writes.is_some());
    let own = writes.map(|_| 0).or(reads.map(|_| scratch));
    let operands: String =
        own.into_iter().chain(written..written + scratch).map(|at| format!(" %{at}")).collect();
    // GCC takes each line for an instruction.
    format!("{SITE} {number}{operands}{}", "\n".repeat(length - 1))
}

/// The assembly with each site's code in place of its line.
pub fn expand(assembly: &[u8], embedder: &Embedder) -> Result<Output> {
    let mut output = Output::new(2 * assembly.len(), is_intel_syntax(assembly));
    let (marker, mut copied) = (format!("\n\t{SITE} "), 0);
    for start in memchr::memmem::find_iter(assembly, &marker) {
        copy(&assembly[copied..start + 1], &mut output);
        let line = assembly[start + marker.len()..].lines().next().unwrap_or_default();
        copied = (start + marker.len() + line.len() + 1).min(assembly.len());
        let mut fields = line.to_str().unwrap_or_default().split_whitespace();
        let number = fields.next().and_then(|number| number.parse().ok());
        let is_ours =
            embedder.expand(number.unwrap_or(usize::MAX), &fields.collect::<Vec<_>>(), &mut output)?;
        ensure!(is_ours, "`{SITE} {}` is not ours", line.as_bstr());
    }
    copy(&assembly[copied..], &mut output);
    Ok(output)
}

/// Copies what GCC wrote after one site and before the next, and finds a place in it for any slow calls.
fn copy(code: &[u8], output: &mut Output) {
    let (mut lines, mut copied) = (lines(code, Region::Inline), 0);
    while output.has_waiting_calls()
        && let Some((line, region)) = lines.next()
    {
        let begins = |words: &[&str]| words.iter().any(|word| line.starts_with_str(word));
        // The user's assembly, or a directive, may leave the section.
        let stays = match region {
            Region::Compiler => !begins(&["\t."]) || begins(&["\t.cfi_", "\t.loc "]),
            Region::Inline | Region::Statement => begins(&["#", "\t#", "\n", "\t\n"]),
        };
        if !stays {
            output.set_calls_aside();
        }
        output.text.extend(line);
        copied += line.len();
        if region == Region::Compiler && begins(&["\tjmp\t.L", "\t.cfi_endproc"]) {
            output.place_calls();
        }
    }
    output.text.extend(&code[copied..]);
}
