//! Which macros two texts of a file define differently, and whether some lines expand one of them.
//!
//! No preprocessor runs, so every definition of a name counts, whichever the build chose.

use std::ops::RangeInclusive;

use primrose_base::source::{Token, tokens};
use rustc_hash::{FxHashMap, FxHashSet};

pub type Names<'t> = FxHashSet<&'t [u8]>;

/// A `#define` or an `#undef`.
#[derive(PartialEq)]
struct Definition<'t> {
    /// Its tokens, after those of the conditional directives that select it.
    spelling: Vec<&'t [u8]>,
    /// The words among them, but for its own parameters.
    uses: Vec<&'t [u8]>,
    is_function_like: bool,
    pastes: bool,
}

/// The macros of one text, and its words.
pub struct Macros<'t> {
    definitions: FxHashMap<&'t [u8], Vec<Definition<'t>>>,
    /// Each with its line, in order.
    words: Vec<(u32, &'t [u8])>,
}

impl<'t> Macros<'t> {
    pub fn of(text: &'t [u8]) -> Self {
        let (tokens, mut definitions) = (tokens(text), FxHashMap::<_, Vec<_>>::default());
        // For each `#if` that is open, its tokens and those of its `#elif`s and `#else` so far.
        let mut conditions = Vec::<Vec<Token>>::new();
        for line in tokens.chunk_by(|_, next| !next.is_first) {
            let [Token { text: b"#", .. }, verb, rest @ ..] = line else { continue };
            match (verb.text, rest) {
                (b"if" | b"ifdef" | b"ifndef", _) => conditions.push(line[1..].to_vec()),
                (b"elif" | b"elifdef" | b"elifndef" | b"else", _) => {
                    conditions.last_mut().into_iter().for_each(|chain| chain.extend(&line[1..]));
                }
                (b"endif", _) => _ = conditions.pop(),
                (b"define" | b"undef", [name, body @ ..]) => {
                    definitions.entry(name.text).or_default().push(Definition::new(&conditions, verb, body));
                }
                _ => {}
            }
        }
        let words = tokens.iter().filter(|token| token.is_word()).map(|token| (token.line, token.text));
        Self { definitions, words: words.collect() }
    }

    /// Those that `old` defines otherwise, or that only one of the two defines.
    pub fn changed_from(&self, old: &Self) -> Names<'t> {
        let names = self.definitions.keys().chain(old.definitions.keys()).copied();
        names.filter(|name| self.definitions.get(name) != old.definitions.get(name)).collect()
    }

    /// The tokens of each of its definitions that these words can expand, by name.
    pub fn expanded_by(&self, words: impl Iterator<Item = &'t [u8]>) -> Vec<&'t [u8]> {
        let definitions = |name| self.definitions.get(name).into_iter().flatten();
        let mut names =
            Vec::from_iter(closure(words, |name| definitions(name).flat_map(|one| one.uses.iter().copied())));
        names.sort();
        names.into_iter().flat_map(definitions).flat_map(|one| one.spelling.iter().copied()).collect()
    }

    pub fn words_on(&self, lines: &RangeInclusive<u32>) -> impl Iterator<Item = &'t [u8]> {
        let from = &self.words[self.words.partition_point(|(line, _)| line < lines.start())..];
        from[..from.partition_point(|(line, _)| line <= lines.end())].iter().map(|&(_, word)| word)
    }
}

impl<'t> Definition<'t> {
    fn new(conditions: &[Vec<Token<'t>>], verb: &Token<'t>, body: &[Token<'t>]) -> Self {
        let is_function_like = body.first().is_some_and(|first| first.text == b"(" && !first.follows_space);
        let parameters = body.iter().take_while(|token| is_function_like && token.text != b")");
        let is_used = |token: &&Token| !parameters.clone().any(|parameter| parameter.text == token.text);
        let tests = || conditions.iter().flatten();
        Self {
            spelling: tests().chain([verb]).chain(body).map(|token| token.text).collect(),
            uses: (tests().chain(body.iter().filter(is_used)))
                .filter(|token| token.is_word())
                .map(|token| token.text)
                .collect(),
            is_function_like,
            pastes: body.windows(2).any(|pair| pair[0].text == b"#" && pair[1].text == b"#"),
        }
    }
}

/// The macros of all of a unit's files.
pub struct Expander<'m, 't> {
    definitions: FxHashMap<&'t [u8], Vec<&'m Definition<'t>>>,
    changed: Names<'t>,
    /// The changed ones, and those that expand one of them.
    affected: Names<'t>,
}

impl<'m, 't> Expander<'m, 't> {
    pub fn new(files: impl Iterator<Item = &'m Macros<'t>>, changed: Names<'t>) -> Self {
        let (mut definitions, mut users) =
            (FxHashMap::<_, Vec<_>>::default(), FxHashMap::<_, Vec<_>>::default());
        for (&name, own) in files.flat_map(|file| &file.definitions) {
            definitions.entry(name).or_default().extend(own);
            own.iter().flat_map(|one| &one.uses).for_each(|&used| users.entry(used).or_default().push(name));
        }
        let affected =
            closure(changed.iter().copied(), |name| users.get(name).into_iter().flatten().copied());
        Self { definitions, changed, affected }
    }

    pub fn reaches_a_change(&self, words: impl Iterator<Item = &'t [u8]>) -> bool {
        let definitions = |name| self.definitions.get(name).into_iter().flatten();
        let reached = closure(words, |name| definitions(name).flat_map(|one| one.uses.iter().copied()));
        reached.iter().any(|word| self.changed.contains(word))
            || reached.iter().flat_map(|&word| definitions(word)).any(|one| one.pastes)
                && self.affected.iter().any(|name| can_be_pasted(name, &reached))
    }
}

fn closure<'t, I: Iterator<Item = &'t [u8]>>(
    starts: impl Iterator<Item = &'t [u8]>,
    next: impl Fn(&'t [u8]) -> I,
) -> Names<'t> {
    let (mut reached, mut pending) = (Names::default(), starts.collect::<Vec<_>>());
    while let Some(name) = pending.pop() {
        if reached.insert(name) {
            pending.extend(next(name));
        }
    }
    reached
}

fn can_be_pasted(name: &[u8], words: &Names) -> bool {
    // The lengths of the name's beginnings that can.
    let mut ends = vec![0];
    for end in 1..=name.len() {
        if ends.iter().any(|&start| words.contains(&name[start..end])) {
            ends.push(end);
        }
    }
    ends.last() == Some(&name.len())
}
