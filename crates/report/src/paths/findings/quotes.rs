//! The text of each condition, found from the token that the record has for it.
//!
//! The compiler's own ranges do not serve: a variable has none, and `!(a && b)` has become `!a || !b`. An operator
//! keeps its place, so the operand beside it is read from the source, and the operator there tells what was negated.

use std::ops::Range;

use primrose_base::source::{line_ranges, tokens};
use primrose_coverage::record::{Anchor, Line, Role, Source, Token};
use primrose_coverage::report::Instance;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::wording::printable;

/// What an expression cannot go past, outside brackets.
const BOUNDS: &[&[u8]] = &[
    b",",
    b";",
    b"?",
    b":",
    b"=",
    b"}",
    b"return",
    b"else",
    b"do",
    b"case",
    b"throw",
    b"co_return",
    b"co_yield",
];
const LOGICAL: &[&[u8]] = &[b"&&", b"||"];
const HEADS: &[&[u8]] = &[b"if", b"while", b"for", b"switch"];

/// The sources that are still as they were compiled, byte for byte.
pub struct Texts<'a>(FxHashMap<&'a Source, Text>);

struct Text {
    bytes: Vec<u8>,
    lines: Vec<Range<usize>>,
}

impl<'a> Texts<'a> {
    pub fn read(sources: FxHashSet<&'a Source>) -> Self {
        let read = |source: &'a Source| {
            let bytes = source.text()?;
            Some((source, Text { lines: line_ranges(&bytes).collect(), bytes }))
        };
        Self(sources.into_par_iter().filter_map(read).collect())
    }
}

impl Text {
    fn line(&self, number: u32) -> Option<&Range<usize>> {
        self.lines.get((number as usize).checked_sub(1)?)
    }

    fn offset(&self, number: u32, column: u32) -> Option<usize> {
        let line = self.line(number)?;
        Some(line.start + (column as usize).checked_sub(1)?).filter(|offset| line.contains(offset))
    }

    fn continues(&self, number: u32) -> bool {
        self.line(number).is_some_and(|line| self.bytes[line.clone()].ends_with(b"\\"))
    }
}

pub struct Quote {
    pub text: String,
    /// Its line and column, unless it is in a macro's definition.
    pub start: Option<(u32, u32)>,
    /// The compiler tests its opposite.
    pub is_negated: bool,
}

/// The tokens of a condition, and whether the compiler tests its opposite.
type Found = (Range<usize>, bool);

/// Quotes the conditions of one function.
pub struct Quoter<'t, 'a> {
    texts: &'t Texts<'a>,
    instance: Instance<'a>,
    body: Option<Code<'t>>,
    /// The macros, by their first lines.
    definitions: FxHashMap<Line, Option<Code<'t>>>,
}

impl<'t, 'a> Quoter<'t, 'a> {
    pub fn new(texts: &'t Texts<'a>, instance: Instance<'a>) -> Self {
        let record = instance.record();
        let body = texts
            .0
            .get(instance.home())
            .and_then(|text| Code::body(text, record.line.number, record.last_line));
        Self { texts, instance, body, definitions: FxHashMap::default() }
    }

    /// Of a condition whose branch is at this line and column.
    pub fn quote(&mut self, anchor: &Anchor, branch: (Line, u32)) -> Option<Quote> {
        let mut from = |token: Option<Token>, read: &dyn Fn(&Code, usize) -> Option<Found>| {
            let (line, column) = (token?.line(branch.0), token?.column);
            if let Some((code, at)) = self.in_body(line, column) {
                return code.quote(read(code, at)?);
            }
            let (code, at) = self.in_definition(line, column)?;
            let quote = code.quote(read(code, at)?)?;
            // Its words may be the macro's parameters, which mean nothing in the function.
            let text = format!("{} (in {})", quote.text, printable(&String::from_utf8_lossy(code.name)));
            Some(Quote { text, start: None, ..quote })
        };
        // A loop's test is at its outermost operator, which may be a macro's.
        let of_loop = (anchor.role == Role::LoopTest).then(|| Token::new(branch.0, branch.1, branch.0));
        from(anchor.token, &|code, at| code.by_anchor(anchor, at))
            .or_else(|| from(anchor.own, &|code, at| code.by_own_token(anchor.role, at)))
            .or_else(|| from(of_loop, &|code, at| code.by_anchor(anchor, at)))
    }

    fn in_body(&self, line: Line, column: u32) -> Option<(&Code<'t>, usize)> {
        let code = self.body.as_ref().filter(|_| line.source == self.instance.record().line.source)?;
        Some((code, code.find(line.number, column)?))
    }

    fn in_definition(&mut self, line: Line, column: u32) -> Option<(&Code<'t>, usize)> {
        let text = self.texts.0.get(self.instance.source(line))?;
        let first = (1..=line.number).rev().find(|&number| !text.continues(number - 1))?;
        let entry = self.definitions.entry(Line { number: first, ..line });
        let code = entry.or_insert_with(|| Code::definition(text, first)).as_ref()?;
        Some((code, code.find(line.number, column)?))
    }
}

/// The tokens of a function without its directives, or of a macro's replacement.
struct Code<'t> {
    text: &'t Text,
    tokens: Vec<Range<usize>>,
    /// The macro's.
    name: &'t [u8],
}

impl<'t> Code<'t> {
    fn new(text: &'t Text, first: u32, last: u32, has_directives: bool) -> Option<Self> {
        let bytes = text.bytes.get(text.line(first)?.start..text.line(last)?.end)?;
        let (mut found, mut is_directive) = (Vec::<Range<usize>>::new(), false);
        for token in tokens(bytes) {
            is_directive = if token.is_first { token.text == b"#" } else { is_directive };
            let start = token.text.as_ptr().addr() - text.bytes.as_ptr().addr();
            let end = start + token.text.len();
            match found.last_mut() {
                _ if is_directive && !has_directives => {}
                Some(last) if matches!(&text.bytes[last.start..end], b"&&" | b"||" | b"==" | b"!=") => {
                    last.end = end
                }
                _ => found.push(start..end),
            }
        }
        Some(Self { text, tokens: found, name: &[] })
    }

    fn body(text: &'t Text, first: u32, last: u32) -> Option<Self> {
        Self::new(text, first, last, false)
    }

    fn definition(text: &'t Text, first: u32) -> Option<Self> {
        let mut code = Self::new(text, first, (first..).find(|&number| !text.continues(number))?, true)?;
        if (code.token(0), code.token(1)) != (b"#", b"define") {
            return None;
        }
        code.name = code.token(2);
        let has_parameters = code.token(3) == b"(" && code.tokens[2].end == code.tokens[3].start;
        let last = if has_parameters { code.closer(3)? } else { 2 };
        code.tokens.drain(..code.tokens.len().min(last + 1));
        Some(code)
    }

    /// Empty beyond either end. An alternative spelling gives the usual one.
    fn token(&self, at: usize) -> &'t [u8] {
        match self.tokens.get(at).map_or(&[][..], |range| &self.text.bytes[range.clone()]) {
            b"and" => b"&&",
            b"or" => b"||",
            b"not" => b"!",
            other => other,
        }
    }

    fn before(&self, at: usize) -> &'t [u8] {
        self.token(at.wrapping_sub(1))
    }

    fn find(&self, line: u32, column: u32) -> Option<usize> {
        self.tokens.binary_search_by_key(&self.text.offset(line, column)?, |token| token.start).ok()
    }

    fn nesting(&self, at: usize) -> i32 {
        match self.token(at) {
            b"(" | b"[" | b"{" => 1,
            b")" | b"]" | b"}" => -1,
            _ => 0,
        }
    }

    /// The first of these tokens at which the brackets among them balance.
    fn balance(&self, mut range: impl Iterator<Item = usize>) -> Option<usize> {
        let mut depth = 0;
        range.find(|&at| {
            depth += self.nesting(at);
            depth == 0
        })
    }

    /// The last token of the group that begins here, which may be this token alone.
    fn closer(&self, at: usize) -> Option<usize> {
        let ends = |own: &usize| matches!(self.token(*own), b"&&" | b"||" | b";" | b")" | b"?");
        let inside = (at..self.tokens.len()).take_while(|own| self.token(at) == b"<" && !ends(own));
        let arguments = inside.into_iter().find(|&own| self.ends_template_arguments(own));
        arguments.or_else(|| self.balance(at..self.tokens.len()))
    }

    fn opener(&self, at: usize) -> Option<usize> {
        let ends = |own: &usize| matches!(self.token(*own), b"&&" | b"||" | b";" | b"(" | b"?");
        let inside = (0..at).rev().take_while(|own| self.ends_template_arguments(at) && !ends(own));
        let arguments = inside.filter(|&own| self.token(own) == b"<").last();
        arguments.or_else(|| self.balance((0..=at).rev()))
    }

    fn ends_template_arguments(&self, at: usize) -> bool {
        matches!(self.token(at), b">" | b">>") && matches!(self.token(at + 1), b"(" | b"::" | b"{")
    }

    /// Where the expression that ends before `end` begins, if these operators end it too.
    fn start_of(&self, mut end: usize, weaker: &[&[u8]]) -> Option<usize> {
        while end > 0 && self.nesting(end - 1) <= 0 && !self.ends_expression(end - 1, weaker) {
            match self.opener(end - 1)? {
                opener if self.token(opener) == b"(" && HEADS.contains(&self.before(opener)) => break,
                opener => end = opener,
            }
        }
        Some(end)
    }

    fn end_of(&self, mut start: usize, weaker: &[&[u8]]) -> Option<usize> {
        while start < self.tokens.len() && self.nesting(start) >= 0 && !self.ends_expression(start, weaker) {
            start = self.closer(start)? + 1;
        }
        Some(start)
    }

    fn ends_expression(&self, at: usize, weaker: &[&[u8]]) -> bool {
        BOUNDS.contains(&self.token(at)) && !self.ends_braced_operand(at) || weaker.contains(&self.token(at))
    }

    /// Whether a `}` is here that no statement can follow, as in `Point{1, 2}.is_set()` or a lambda's call.
    fn ends_braced_operand(&self, at: usize) -> bool {
        let goes_on = matches!(self.token(at + 1), b"." | b"&&" | b"||" | b"?" | b"==" | b"!=" | b"<" | b">");
        self.token(at) == b"}" && (goes_on || (self.token(at + 1), self.token(at + 2)) == (b"(", b")"))
    }

    /// The tokens of a range that are in no brackets of its own.
    fn outer(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(range.start), |&at| Some(self.closer(at)? + 1))
            .take_while(move |&at| at < range.end)
    }

    fn without_brackets(&self, mut range: Range<usize>) -> Range<usize> {
        while range.len() > 2
            && self.token(range.start) == b"("
            && self.closer(range.start) == Some(range.end - 1)
        {
            range = range.start + 1..range.end - 1;
        }
        range
    }

    fn by_anchor(&self, anchor: &Anchor, at: usize) -> Option<Found> {
        let range = match anchor.role {
            Role::LeftOfAnd | Role::RightOfAnd | Role::LeftOfOr | Role::RightOfOr => {
                let at = if self.token(at) == b"!" {
                    self.operator_under(at)?
                } else {
                    Some(at).filter(|_| !anchor.is_outside)?
                };
                return self.operand(anchor.role, at);
            }
            Role::LoopTest => self.header(at).or_else(|| self.header(self.enclosing_header(at)?))?,
            Role::Itself => return self.around(at),
            Role::Test => self.header(at)?,
            Role::Choice => self.test_of_choice(at)?,
        };
        Some((range, false))
    }

    /// The condition whose own token this is, with the `!`s and the brackets that the compiler has looked through.
    fn around(&self, at: usize) -> Option<Found> {
        let is_operand = |token: &[u8]| {
            token.last().is_some_and(|&byte| byte.is_ascii_alphanumeric() || b"_)]'\"".contains(&byte))
        };
        let is_step = matches!(self.token(at), b"+" | b"-") && self.token(at + 1) == self.token(at);
        let is_binary = is_operand(self.before(at))
            && !is_operand(self.token(at))
            && !is_step
            && !BOUNDS.contains(&self.before(at));
        let rest = if is_binary { (at + 1..).find(|&next| self.token(next) != b"=")? } else { at };
        let mut range = self.start_of(at, LOGICAL)?..self.end_of(rest, LOGICAL)?;
        let mut negations =
            (range.start..at).take_while(|&own| !is_binary && self.token(own) == b"!").count();
        while self.is_bracketed(range.clone()) {
            let count = (1..range.start).rev().take_while(|&own| self.before(own) == b"!").count();
            let wider = range.start - 1 - count..range.end + 1;
            if self.start_of(range.start - 1, LOGICAL)? != wider.start
                || self.end_of(wider.end, LOGICAL)? != wider.end
            {
                break;
            }
            (range, negations) = (wider, negations + count);
        }
        Some((range, negations % 2 == 1))
    }

    /// Goes outward to the nearest `&&` or `||`, which must be on the side that the role says.
    fn by_own_token(&self, role: Role, mut at: usize) -> Option<Found> {
        let is_left = matches!(role, Role::LeftOfAnd | Role::LeftOfOr);
        // C has the test of a variable at the operator before it.
        if LOGICAL.contains(&self.token(at)) {
            return self.operand(role, at).filter(|_| !is_left);
        }
        at = self.opener(at).filter(|_| self.nesting(at) < 0).unwrap_or(at);
        loop {
            let (start, end) = (self.start_of(at, LOGICAL)?, self.end_of(at, LOGICAL)?);
            let Some(outside) = self.group_with_value(start..end) else {
                let found = self.operand(role, if is_left { end } else { start.checked_sub(1)? })?;
                return (found.0 == (start..end)).then_some(found);
            };
            at = outside;
        }
    }

    /// The opening bracket of what has the value of these tokens: `(x)`, `(f(), x)`, `(y = x)`, `({ x; })` or a hint.
    fn group_with_value(&self, Range { start, end }: Range<usize>) -> Option<usize> {
        if self.before(start) == b"(" && self.before(start - 1) == b"__builtin_expect" {
            return (self.token(end) == b",").then(|| start - 1);
        }
        let ends_block = [self.token(end), self.token(end + 1)] == [b";", b"}"];
        let close = if ends_block { end + 2 } else { end };
        let open = self.opener(close).filter(|_| self.token(close) == b")")?;
        let is_whole = open + 1 == start || matches!(self.before(start), b"," | b"=" | b";" | b"{" | b"}");
        (is_whole && self.is_bracketed(open + 1..close)).then_some(open)
    }

    /// Whether these tokens are all that is in a pair of brackets, and those are not a call's.
    fn is_bracketed(&self, range: Range<usize>) -> bool {
        let is_word =
            |token: &[u8]| token.last().is_some_and(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
        self.before(range.start) == b"("
            && self.token(range.end) == b")"
            && (!is_word(self.before(range.start - 1)) || BOUNDS.contains(&self.before(range.start - 1)))
    }

    fn quote(&self, (range, is_negated): Found) -> Option<Quote> {
        let tokens = self.tokens.get(self.without_brackets(range))?;
        let (start, mut text) = (tokens.first()?.start, Vec::new());
        for (index, token) in tokens.iter().enumerate() {
            text.extend((index > 0 && tokens[index - 1].end < token.start).then_some(b' '));
            text.extend(&self.text.bytes[token.clone()]);
        }
        let line = self.text.lines.partition_point(|line| line.start <= start);
        let start = Some((line as u32, (start - self.text.lines[line - 1].start) as u32 + 1));
        Some(Quote { text: printable(&String::from_utf8_lossy(&text)), start, is_negated })
    }

    /// One operand of the `&&` or `||` that is here. It is negated if the compiler has the other operator.
    fn operand(&self, role: Role, at: usize) -> Option<Found> {
        let is_and = LOGICAL.contains(&self.token(at)).then(|| self.token(at) == b"&&")?;
        let range = match role {
            Role::LeftOfAnd | Role::LeftOfOr => self.start_of(at, if is_and { &[b"||"] } else { &[] })?..at,
            _ => at + 1..self.end_of(at + 1, if is_and { LOGICAL } else { &[b"||"] })?,
        };
        Some((range, is_and != matches!(role, Role::LeftOfAnd | Role::RightOfAnd)))
    }

    /// The outermost `&&` or `||` in the operand of a `!`.
    fn operator_under(&self, mut at: usize) -> Option<usize> {
        while self.token(at) == b"!" {
            at += 1;
            if self.token(at) == b"(" {
                let inside = self.without_brackets(at..self.closer(at)? + 1);
                let last =
                    |wanted: &[u8]| self.outer(inside.clone()).filter(|&at| self.token(at) == wanted).last();
                at = last(b"||").or_else(|| last(b"&&")).unwrap_or(inside.start);
            }
        }
        Some(at)
    }

    /// The test of the statement whose keyword or opening bracket is here.
    fn header(&self, at: usize) -> Option<Range<usize>> {
        let open = if self.token(at) == b"(" { at } else { at + 1 };
        if self.token(open) != b"(" || !HEADS.contains(&self.before(open)) {
            return None;
        }
        let inside = open + 1..self.closer(open)?;
        let semicolons: Vec<_> = self.outer(inside.clone()).filter(|&at| self.token(at) == b";").collect();
        Some(semicolons.first().map_or(inside.start, |at| at + 1)..*semicolons.get(1).unwrap_or(&inside.end))
    }

    fn enclosing_header(&self, mut at: usize) -> Option<usize> {
        loop {
            at = at.checked_sub(1)?;
            match self.token(at) {
                b"(" if HEADS.contains(&self.before(at)) => return Some(at),
                b"{" | b"}" => return None,
                b")" | b"]" => at = self.opener(at)?,
                _ => {}
            }
        }
    }

    /// The `?` of a conditional, from that or from its `:`.
    fn question_mark(&self, mut at: usize) -> Option<usize> {
        let mut colons = 0;
        loop {
            colons += match self.token(at) {
                b":" => 1,
                b"?" if colons <= 1 => return Some(at),
                b"?" => -1,
                _ => return None,
            };
            at = self.start_of(at, &[])?.checked_sub(1)?;
        }
    }

    /// The test of a `?:`, from its operator or from a token of the test.
    fn test_of_choice(&self, mut at: usize) -> Option<Range<usize>> {
        while !matches!(self.token(at), b"?" | b":") {
            let (start, end) = (self.start_of(at, &[])?, self.end_of(at, &[])?);
            at = if self.token(end) == b"?" {
                end
            } else {
                self.is_bracketed(start..end).then(|| start - 1)?
            };
        }
        let mark = self.question_mark(at)?;
        Some(self.start_of(mark, &[])?..mark)
    }
}
