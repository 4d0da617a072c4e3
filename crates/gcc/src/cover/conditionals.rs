//! What the source had where the front end folded a `?:` away, or made one up.
//!
//! `v > 9 ? 9 : v` and `v >= 9 ? 9 : v` fold alike, but take different arms when `v` is 9. Only the text still tells.

use bstr::{BStr, BString, ByteSlice};
use primrose_base::source;
use primrose_planner::cover::text::Texts;
use serde::{Deserialize, Serialize};

type Tokens<'t> = &'t [&'t BStr];

/// As `plugin/cover_folded.cc` sends it.
#[derive(Deserialize)]
pub struct Folded {
    operation: Operation,
    is_float: bool,
    operands: [Operand; 2],
    /// The text from the start of the expression to its `?` or its `:`.
    spans: Spans,
}

/// Where an expression is spelled, in one part or token by token. Each part is from a file, a line and a column to another.
#[derive(Deserialize)]
pub struct Spans(Vec<[(BString, u32, u32); 2]>);

impl Spans {
    /// Empty if any part cannot be read.
    fn text(&self, texts: &mut Texts) -> Vec<u8> {
        let part = |[(file, line, column), (_, last_line, last_column)]: &[(BString, u32, u32); 2]| {
            let file = file.to_path_lossy();
            texts.load(&file);
            texts.get(&file).span((*line, *column), (*last_line, *last_column)).map(<[u8]>::to_vec)
        };
        // The preprocessor pads an expansion with tokens that are spelled nowhere.
        let spelled = self.0.iter().filter(|[(_, line, _), _]| *line != 0);
        spelled.map(part).collect::<Option<Vec<_>>>().unwrap_or_default().join(&b' ')
    }

    /// Whether it ends in the operator of a `?:`. C puts that at the `:`, and C++ at the `?`.
    pub fn ends_in_conditional(&self, texts: &mut Texts) -> bool {
        ends_in_conditional(&tokens(&self.text(texts)))
    }

    /// Whether it is arithmetic on the value of a comparison, with no `?:` of the user's.
    /// If it `is_comparison`, the text is no more than that comparison.
    pub fn is_arithmetic(&self, is_comparison: bool, texts: &mut Texts) -> bool {
        let text = self.text(texts);
        let tokens = tokens(&text);
        let has = |wanted: &[&str]| tokens.iter().any(|token| wanted.iter().any(|own| token == own));
        (is_comparison || has(&["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"]))
            && has(&["<", "<=", ">", ">=", "=", "!"])
            && !has(&["?", ":"])
    }
}

#[derive(Clone, Copy, Deserialize)]
enum Operation {
    Minimum,
    Maximum,
    /// Its second operand is zero.
    Absolute,
}

#[derive(Deserialize)]
struct Operand {
    /// Of the variables and members in it.
    names: Vec<BString>,
    constant: Option<i64>,
}

/// Of the first operand with the second.
#[derive(Clone, Copy, Serialize)]
pub enum Comparison {
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl Folded {
    /// Nothing if the source has no `?:` there.
    pub fn comparison(&self, is_cxx: bool, texts: &mut Texts) -> Option<Comparison> {
        let text = self.spans.text(texts);
        let tokens = tokens(&text);
        // GCC puts first the operand that a tie gives, unless it has another order for them.
        let usual = match self.operation {
            Operation::Minimum => Comparison::AtMost,
            Operation::Maximum => Comparison::AtLeast,
            Operation::Absolute => Comparison::Less,
        };
        // A call of `abs` or `fmin` would look the same.
        let may_be_call = is_cxx && (self.is_float || matches!(self.operation, Operation::Absolute));
        (ends_in_conditional(&tokens) || !may_be_call).then(|| self.as_written(&tokens).unwrap_or(usual))
    }

    fn as_written(&self, tokens: &[&BStr]) -> Option<Comparison> {
        let (left, operator, right) = comparison(condition(tokens)?)?;
        let [first, second] = &self.operands;
        let shows = |side: &[&BStr], one: &Operand, other: &Operand| {
            one.names.iter().any(|name| !other.names.contains(name) && side.contains(&name.as_ref()))
        };
        let is_in_order = shows(left, first, second) || shows(right, second, first);
        if is_in_order == (shows(right, first, second) || shows(left, second, first)) {
            return None;
        }
        // `v > 99 ? 100 : v` is `v >= 100 ? 100 : v`.
        let bound = literal(if is_in_order { right } else { left });
        let is_off_by_one = bound.zip(second.constant).is_some_and(|(bound, own)| bound.abs_diff(own) == 1);
        Some(match (operator.starts_with(b"<") == is_in_order, (operator.len() == 1) != is_off_by_one) {
            (true, true) => Comparison::Less,
            (true, false) => Comparison::AtMost,
            (false, true) => Comparison::Greater,
            (false, false) => Comparison::AtLeast,
        })
    }
}

/// A comparison, or a test of one bit, that may have been a `?:` with zero as one arm.
#[derive(Deserialize)]
pub struct Flag {
    value: Operand,
    /// The text up to its operator, and all of it.
    spans: [Spans; 2],
}

impl Flag {
    /// Whether zero is the first arm. Nothing if the source has no choice between two constants there.
    pub fn is_negated(&self, texts: &mut Texts) -> Option<bool> {
        if !self.spans[0].ends_in_conditional(texts) {
            return None;
        }
        let text = self.spans[1].text(texts);
        let tokens = tokens(&text);
        let [test, first, second] = operands(&tokens)?;
        // A name can be a macro for the whole value, and the test a constant.
        let varies = self.value.names.iter().any(|name| test.contains(&name.as_ref()));
        let is_constant = |arm| literal(arm).is_some() || varies && without_brackets(arm).len() == 1;
        let is_negated = literal(first) == Some(0) || literal(second).is_some_and(|value| value != 0);
        (is_constant(first) && is_constant(second)).then_some(is_negated)
    }
}

/// What may have been a `?:` with a mere constant or variable as one arm, and still has its test as an operand.
#[derive(Deserialize)]
pub struct Computed {
    operand: Operand,
    /// The text up to that operand's operator. A variable has no location.
    before: Option<Spans>,
    spans: Spans,
}

impl Computed {
    /// Whether the first arm is the plain one. Nothing if the operand is of an arm, which a constant test chose.
    pub fn is_first_plain(&self, texts: &mut Texts) -> Option<bool> {
        let text = self.spans.text(texts);
        let all = tokens(&text);
        let [test, first, second] = operands(&all)?;
        let is_in_test = match &self.before {
            Some(before) => tokens(&before.text(texts)).split_last()?.1.iter().all(|&token| token != "?"),
            None => {
                let word = test.iter().find(|&&token| token != "(" && token != "!")?;
                self.operand.names.iter().any(|name| name == word)
            }
        };
        // Between two constants, all that is left is the test.
        let has_arm = literal(first).is_none() || literal(second).is_none();
        (is_in_test && has_arm).then_some(without_brackets(first).len() < without_brackets(second).len())
    }
}

/// The test and the arms of a `?:`.
fn operands<'t>(tokens: Tokens<'t>) -> Option<[Tokens<'t>; 3]> {
    let (test, arms) = split_at_outer(without_brackets(tokens), "?")?;
    let (first, second) = split_at_outer(arms, ":")?;
    Some([test, first, second])
}

fn ends_in_conditional(tokens: &[&BStr]) -> bool {
    tokens.last().is_some_and(|&last| last == "?" || last == ":")
}

fn without_brackets<'t>(tokens: Tokens<'t>) -> Tokens<'t> {
    match tokens {
        [open, inner @ .., _]
            if *open == "(" && split_at_outer(tokens, ")").is_some_and(|(_, rest)| rest.is_empty()) =>
        {
            without_brackets(inner)
        }
        _ => tokens,
    }
}

/// The tokens before and after the first `separator` that is in no brackets, or that closes them.
fn split_at_outer<'t>(tokens: Tokens<'t>, separator: &str) -> Option<(Tokens<'t>, Tokens<'t>)> {
    let mut depth = 0;
    let at = tokens.iter().position(|&token| {
        depth += nesting(token);
        depth == 0 && token == separator
    })?;
    Some((&tokens[..at], &tokens[at + 1..]))
}

fn tokens(text: &[u8]) -> Vec<&BStr> {
    // A line still continues if spaces follow its backslash.
    source::tokens(text).iter().map(|token| token.text.as_bstr()).filter(|&token| token != "\\").collect()
}

fn nesting(token: &BStr) -> i32 {
    i32::from(token == "(" || token == "[") - i32::from(token == ")" || token == "]")
}

/// The tokens before the last `?` that is in no brackets, back to an open bracket or an earlier operand.
fn condition<'t>(tokens: Tokens<'t>) -> Option<Tokens<'t>> {
    let back_to = |tokens: &[&BStr], stops: &[&str]| {
        let mut depth = 0;
        tokens.iter().rposition(|&token| {
            depth += nesting(token);
            depth > 0 || depth == 0 && stops.iter().any(|&stop| token == stop)
        })
    };
    let before = &tokens[..back_to(tokens, &["?"]).filter(|&at| tokens[at] == "?")?];
    Some(&before[back_to(before, &["?", ":", ",", ";", "="]).map_or(0, |at| at + 1)..])
}

/// The two sides of a condition's one relational operator, and that operator.
fn comparison<'t>(tokens: Tokens<'t>) -> Option<(Tokens<'t>, &'t BStr, Tokens<'t>)> {
    let mut depth = 0;
    let outer = tokens.iter().enumerate().filter(|&(_, &token)| {
        depth += nesting(token);
        depth == 0 && ["<", "<=", ">", ">="].iter().any(|&operator| token == operator)
    });
    match (&outer.collect::<Vec<_>>()[..], tokens) {
        (&[(at, operator)], _) => Some((&tokens[..at], operator, &tokens[at + 1..])),
        ([], [open, inner @ .., _]) if *open == "(" => comparison(inner),
        _ => None,
    }
}

/// The value of `true`, `false`, or a decimal or hexadecimal integer, with any sign and brackets.
fn literal(tokens: &[&BStr]) -> Option<i64> {
    match without_brackets(tokens) {
        [minus, rest @ ..] if *minus == "-" => literal(rest)?.checked_neg(),
        [word] if word.eq_ignore_ascii_case(b"false") => Some(0),
        [word] if word.eq_ignore_ascii_case(b"true") => Some(1),
        [only] => {
            let digits = only.to_str().ok()?.trim_end_matches(['u', 'U', 'l', 'L']).to_ascii_lowercase();
            match digits.strip_prefix("0x") {
                Some(digits) => i64::from_str_radix(digits, 16).ok(),
                None => digits.parse().ok().filter(|_| digits == "0" || !digits.starts_with('0')),
            }
        }
        _ => None,
    }
}
