//! A proof's reason as markup: its code is set off, and each line that it cites is a link.

use maud::{Markup, html};
use primrose_paths::feasibility::{Proof, Prover};

use super::{PAGES, Site, SiteFile, function};
use crate::paths::findings::reason;
use crate::wording::caveat;

const CITATION: &str = "line ";

pub fn in_words(prover: Option<&mut Prover>, proof: &Proof) -> String {
    reason(prover, proof) + &caveat(proof.assumes)
}

/// Renders the reasons of one function.
pub struct Reasons<'r, 'a> {
    site: &'r Site<'a>,
    function: usize,
    is_overview: bool,
}

impl<'r, 'a> Reasons<'r, 'a> {
    /// For the function's own page.
    pub fn within(site: &'r Site<'a>, function: usize) -> Self {
        Self { site, function, is_overview: false }
    }

    pub fn for_overview(site: &'r Site<'a>, function: usize) -> Self {
        Self { site, function, is_overview: true }
    }

    pub fn render(&self, reason: &str) -> Markup {
        html! {
            @for (index, part) in reason.split('`').enumerate() {
                @if index % 2 == 1 { code { (part) } } @else { (self.prose(part)) }
            }
        }
    }

    fn prose(&self, text: &str) -> Markup {
        let mut parts = text.split(CITATION);
        html! {
            (parts.next().unwrap_or_default())
            @for part in parts {
                @let (digits, rest) = part.split_at(part.bytes().take_while(u8::is_ascii_digit).count());
                @match digits.parse().ok().and_then(|line| self.address(line, rest)) {
                    Some(address) => a href=(address) { (CITATION) (digits) },
                    None => { (CITATION) (digits) },
                }
                (rest)
            }
        }
    }

    /// `rest` follows the line's number, and may name another file.
    fn address(&self, line: u32, rest: &str) -> Option<String> {
        let (site, folder) = (self.site, if self.is_overview { format!("{PAGES}/") } else { String::new() });
        let on_page =
            |file: &SiteFile| file.has_page(line).then(|| format!("{folder}{}#L{line}", file.page(line)));
        match rest.strip_prefix(" of ") {
            Some(rest) => {
                let name =
                    rest.split_whitespace().next()?.trim_end_matches([',', ':']).trim_start_matches("./");
                let mut named = site.files.iter().filter(|file| file.coverage.source.path().ends_with(name));
                named.next().filter(|_| named.next().is_none()).and_then(on_page)
            }
            None if !self.is_overview && function::lines(site, self.function).0.contains(&line) => {
                Some(format!("#L{line}"))
            }
            None => on_page(&site.files[site.functions[self.function].0]),
        }
    }
}
