//! A function's text as statements, and which of them can affect a test.
//!
//! This works on tokens and not on the IR, so that a justification outlives a change of compiler or of flags.

use std::collections::{BTreeMap, BTreeSet};

use primrose_base::source::{Token, tokens};
use primrose_coverage::record::{Line, Source};
use primrose_coverage::report::Function;
use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::Xxh3Default;

use crate::paths::scope::{Macros, extents};
use crate::wording::{abridged, printable};

const LONGEST_QUOTE: usize = 200;

/// The files that some functions have lines in, of those that are still as they were compiled.
pub struct Texts<'a>(BTreeMap<&'a Source, Vec<u8>>);

pub type Tokens<'t> = BTreeMap<&'t Source, (Vec<Token<'t>>, Macros<'t>)>;

impl<'a> Texts<'a> {
    pub fn of<'f>(functions: impl Iterator<Item = &'f Function<'a>>) -> Self
    where
        'a: 'f,
    {
        let sources = functions.flat_map(|function| {
            let all = &function.instances[0].unit.record.sources;
            extents(function.record()).into_keys().map(|source| &all[source as usize])
        });
        let sources: BTreeSet<_> = sources.collect();
        Self(sources.into_iter().filter_map(|source| Some((source, source.text()?))).collect())
    }

    pub fn tokens(&self) -> Tokens<'_> {
        self.0.iter().map(|(&source, text)| (source, (tokens(text), Macros::of(text)))).collect()
    }
}

/// Statements by their places in [`Statements`], which are in the order of the source.
pub type Set = BTreeSet<usize>;

/// Each is a line, or several that belong together.
pub struct Statements<'t> {
    list: Vec<&'t [Token<'t>]>,
    lines: BTreeMap<Line, (usize, &'t [Token<'t>])>,
    /// Those of the function's own file. Which headers it sees depends on the build.
    macros: &'t Macros<'t>,
}

impl<'t> Statements<'t> {
    /// `None` if the file that defines the function is missing, or has changed since it was compiled.
    pub fn of(function: &Function, files: &'t Tokens<'t>) -> Option<Self> {
        let (_, macros) = files.get(function.instances[0].home())?;
        let (mut list, mut lines) = (Vec::new(), BTreeMap::new());
        for (source, extent) in extents(function.record()) {
            let Some((all, _)) = files.get(&function.instances[0].unit.record.sources[source as usize])
            else {
                continue;
            };
            let all = &all[all.partition_point(|token| token.line < *extent.start())..];
            let all = &all[..all.partition_point(|token| token.line <= *extent.end())];
            let (mut start, mut end, mut depth) = (0, 0, 0_usize);
            for line in all.chunk_by(|one, next| one.line == next.line) {
                lines.insert(Line { source, number: line[0].line }, (list.len(), line));
                end += line.len();
                depth = line.iter().fold(depth, |depth, token| match token.text {
                    b"(" => depth + 1,
                    b")" => depth.saturating_sub(1),
                    b"{" | b"}" => 0,
                    _ => depth,
                });
                let goes_on = |next: &Token| depth > 0 || is_infix(next) || is_infix(&all[end - 1]);
                if !all.get(end).is_some_and(goes_on) {
                    list.push(&all[std::mem::replace(&mut start, end)..end]);
                }
            }
        }
        Some(Self { list, lines, macros })
    }

    pub fn on(&self, lines: impl IntoIterator<Item = Line>) -> Set {
        lines.into_iter().filter_map(|line| Some(self.lines.get(&line)?.0)).collect()
    }

    /// A line without its comments.
    pub fn quote(&self, line: Line) -> String {
        let tokens = self.lines.get(&line).map_or(&[][..], |&(_, tokens)| tokens);
        let spaced = tokens.iter().flat_map(|token| [&b" "[..token.follows_space.into()], token.text]);
        let text = printable(&String::from_utf8_lossy(&spaced.collect::<Vec<_>>().concat()));
        abridged(text.trim(), LONGEST_QUOTE).into_owned()
    }

    /// The `test`, and those of the `earlier` statements that name a variable of it, or one that is assigned to such.
    pub fn slice(&self, test: Set, earlier: &Set) -> Set {
        let mut names: FxHashSet<_> =
            test.iter().flat_map(|&at| variables(self.list[at])).map(|(name, _)| name).collect();
        let (mut slice, mut known) = (test, 0);
        while std::mem::replace(&mut known, names.len()) < names.len() {
            for &at in earlier.iter().rev() {
                let tokens = self.list[at];
                // In `s->count`, nothing is done to `s` or its other members.
                let names_one =
                    |tokens| variables(tokens).any(|(name, is_whole)| is_whole && names.contains(name));
                if names_one(tokens) {
                    slice.insert(at);
                    if last_assignment(tokens).is_some_and(|equals| names_one(&tokens[..equals])) {
                        names.extend(variables(tokens).map(|(name, _)| name));
                    }
                }
            }
        }
        slice
    }

    /// Of the statements and the macros that they use. It is blind to spaces, comments and braces.
    pub fn hash(&self, sets: &[Set]) -> u64 {
        let mut hasher = Xxh3Default::new();
        for set in sets {
            let tokens =
                set.iter().flat_map(|&at| self.list[at]).filter(|token| !matches!(token.text, b"{" | b"}"));
            let texts = tokens.map(|token| token.text);
            texts
                .clone()
                .chain(self.macros.expanded_by(texts))
                .flat_map(|text| [text, b" "])
                .for_each(|bytes| hasher.update(bytes));
            hasher.update(b"\n");
        }
        hasher.digest()
    }
}

/// Whether two quoted lines differ only in spaces and braces.
pub fn are_alike(one: &str, other: &str) -> bool {
    let matters = |character: &char| !character.is_whitespace() && !matches!(character, '{' | '}');
    one.chars().filter(matters).eq(other.chars().filter(matters))
}

/// Whether a statement cannot begin or end with this token.
fn is_infix(token: &Token) -> bool {
    matches!(token.text, b"=" | b"," | b"?" | b"|" | b"&" | b"^" | b"/" | b"%" | b"." | b"<<" | b"->")
}

/// The place of the last `=` that is no part of a comparison.
fn last_assignment(tokens: &[Token]) -> Option<usize> {
    let is = |at: usize, texts: &[&[u8]]| tokens.get(at).is_some_and(|token| texts.contains(&token.text));
    (1..tokens.len()).rfind(|&at| is(at, &[b"="]) && !is(at + 1, &[b"="]) && !is(at - 1, &[b"=", b"!"]))
}

/// The names that may be variables or members, each with whether it is used whole, and not for a member.
fn variables<'t>(tokens: &[Token<'t>]) -> impl Iterator<Item = (&'t [u8], bool)> {
    const RESERVED: [&str; 30] = [
        "if", "else", "then", "do", "while", "for", "switch", "case", "default", "goto", "return", "break",
        "continue", "void", "char", "short", "int", "long", "float", "double", "unsigned", "const", "struct",
        "auto", "size_t", "sizeof", "true", "false", "nullptr", "NULL",
    ];
    tokens.iter().enumerate().filter_map(|(at, token)| {
        let next = tokens.get(at + 1).map_or(&b""[..], |next| next.text);
        let is_name = token.is_word()
            && !token.text[0].is_ascii_digit()
            && !RESERVED.iter().any(|word| word.as_bytes() == token.text);
        (is_name && next != b"(").then_some((token.text, !matches!(next, b"->" | b".")))
    })
}
