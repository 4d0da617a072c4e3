//! How the source writes a function's constants: `HEAD`, `'#'` or `i < COUNT`, where the IR has 16180, 35 and `i <= 39`.
//!
//! A compiler's columns are too rough to point at an operand. So within each statement, the IR's operations on one
//! subject are paired in order with the source's. If their numbers differ, as where a macro hides one or the compiler
//! has merged two, they are left to [`names`].

mod names;
mod tokens;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use self::tokens::{Token, lex, literal, reach, statements, written};
use crate::*;

#[derive(Default)]
pub struct Quotes {
    /// The constant operand of a mask, an assignment or a comparison.
    pub(crate) operands: FxHashMap<Value, String>,
    /// The comparison with that operand that is true when the IR's is.
    pub(crate) comparisons: FxHashMap<Value, Cmp>,
    pub(crate) labels: FxHashMap<Edge, Vec<String>>,
    /// The constant arguments of a call, by their positions.
    pub(crate) arguments: FxHashMap<(Value, usize), String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Mask,
    Assignment,
    Equality,
    Order,
}

/// An operation of the source, seen from one operand.
struct Mention<'t> {
    cmp: Cmp,
    other: &'t [Token<'t>],
    /// Whether the compiler has no other operator to fold into it.
    stands_alone: bool,
}

/// By statement, kind and subject: the IR's operations, each with its other operand, and the source's.
type Pairing<'t> = BTreeMap<(usize, Kind, String), (Vec<(Value, Value)>, Vec<Mention<'t>>)>;

fn without_layout(text: &str) -> String {
    text.replace([' ', '(', ')'], "")
}

fn kind_of(cmp: Cmp) -> Kind {
    if matches!(cmp, Cmp::Eq | Cmp::Ne) { Kind::Equality } else { Kind::Order }
}

/// An operator's kind, and its comparison as seen from the left operand and from the right.
fn operator(text: &str) -> Option<(Kind, Cmp, Cmp)> {
    Some(match text {
        "&" => (Kind::Mask, Cmp::Eq, Cmp::Eq),
        "=" => (Kind::Assignment, Cmp::Eq, Cmp::Eq),
        "==" => (Kind::Equality, Cmp::Eq, Cmp::Eq),
        "!=" => (Kind::Equality, Cmp::Ne, Cmp::Ne),
        "<" => (Kind::Order, Cmp::Lt, Cmp::Gt),
        "<=" => (Kind::Order, Cmp::Le, Cmp::Ge),
        ">" => (Kind::Order, Cmp::Gt, Cmp::Lt),
        ">=" => (Kind::Order, Cmp::Ge, Cmp::Le),
        _ => return None,
    })
}

impl Quotes {
    /// `text` is the function's lines, from the one that its position is on.
    pub fn new(module: &Module, function: &Function, text: &[u8]) -> Self {
        let mut quotes = Self::default();
        let Some(home) = function.loc else { return quotes };
        let tokens = lex(text, home.line);
        let token_at = |loc: Option<Loc>| {
            let loc = loc.filter(|loc| loc.file == home.file && loc.column > 0)?;
            tokens.binary_search_by_key(&(loc.line, loc.column), |token| token.at).ok()
        };
        // A mask may be part of the subject of a comparison.
        for masks in [true, false] {
            let pairing =
                pair(Spelling { module, function, quotes: Some(&quotes) }, &tokens, &token_at, masks);
            for ((_, kind, _), (operations, mentions)) in pairing {
                if operations.len() == mentions.len() {
                    for (operation, mention) in operations.into_iter().zip(mentions) {
                        quotes.quote(function, kind, operation, mention);
                    }
                }
            }
        }
        for data in function.blocks.values() {
            if let Some(start) = token_at(data.terminator_loc).filter(|&at| tokens[at].text == "switch") {
                quotes
                    .quote_cases(function, data, &tokens[start..], &|loc| token_at(loc)?.checked_sub(start));
            }
        }
        for (inst, data) in &function.values {
            if let (Op::Call { callee: Callee::Direct(symbol), args }, Some(start)) =
                (&data.op, token_at(data.loc))
                && tokens[start].text == module[*symbol].name
            {
                quotes.quote_arguments(function, inst, args, &tokens[start + 1..]);
            }
        }
        quotes.lend_names(function, &tokens, &token_at);
        quotes
    }

    /// `tokens` follow the callee's name.
    fn quote_arguments(&mut self, function: &Function, call: Value, args: &[Value], mut tokens: &[Token]) {
        let mut written_args = Vec::new();
        let mut separator = "(";
        while let Some((_, rest)) = tokens.split_first().filter(|(first, _)| first.text == separator) {
            let argument;
            (argument, tokens) = rest.split_at(reach(rest.iter(), true, &[]));
            written_args.push(argument);
            separator = ",";
        }
        if written_args.len() != args.len() || tokens.first().is_none_or(|token| token.text != ")") {
            return;
        }
        for (position, (&arg, text)) in args.iter().zip(written_args).enumerate() {
            let agrees = |constant| literal(text).is_none_or(|value| value == constant);
            let text = written(text).filter(|_| function.constant(arg).is_some_and(agrees));
            self.arguments.extend(text.map(|text| ((call, position), text)));
        }
    }

    fn quote(&mut self, function: &Function, kind: Kind, (inst, other): (Value, Value), mention: Mention) {
        let (Some(constant), Some(text), true) =
            (function.constant(other), written(mention.other), mention.stands_alone)
        else {
            return;
        };
        let value = literal(mention.other);
        if value.is_some_and(|value| value.abs_diff(constant) > u128::from(kind == Kind::Order)) {
            return;
        }
        if let Op::Compare(cmp, subject, right) = function[inst].op {
            // `(x & BIT) == BIT` becomes `(x & BIT) != 0`, and `truth == YES` likewise.
            let mut inner = subject;
            while let Op::Unary(UnaryOp::Convert, from) = function[inner].op {
                inner = from;
            }
            let is_bit = matches!(function[inner].op, Op::Binary(BinaryOp::And, ..))
                || function[inner].ty.as_int().is_none_or(|int| int.bits == 1);
            if right != other || is_bit && constant == 0 && value.is_none() {
                return;
            }
            let is_like = |one: Cmp| match kind {
                Kind::Equality => one == Cmp::Eq,
                _ => one.outcomes() & Cmp::LESS != 0,
            };
            let same =
                if is_like(cmp) == is_like(mention.cmp) { mention.cmp } else { mention.cmp.negated(false) };
            self.comparisons.insert(inst, same);
        }
        self.operands.insert(inst, text);
    }

    /// Gives each edge of a `switch` the labels that stand before the first statement of its target.
    fn quote_cases(
        &mut self,
        function: &Function,
        block: &BlockData,
        tokens: &[Token],
        token_at: &dyn Fn(Option<Loc>) -> Option<usize>,
    ) {
        let (groups, end) = label_groups(tokens);
        if let Terminator::Branch(test) = block.terminator
            && let Op::Compare(cmp @ (Cmp::Eq | Cmp::Ne), _, other) = function[test].op
            && let [only] = groups.iter().flat_map(|(_, labels)| labels).collect::<Vec<_>>()[..]
        {
            self.quote(
                function,
                Kind::Equality,
                (test, other),
                Mention { cmp, other: only, stands_alone: true },
            );
        }
        let mut claims = BTreeMap::<usize, Vec<Edge>>::new();
        for &edge in block.succs.iter().filter(|&&edge| !function[edge].kind.cases().is_empty()) {
            let target = &function[function[edge].to];
            let first = target.insts.iter().find_map(|&inst| function[inst].loc).or(target.terminator_loc);
            let group =
                token_at(first).filter(|&at| at < end).and_then(|at| groups.iter().rposition(|g| g.0 <= at));
            group.into_iter().for_each(|group| claims.entry(group).or_default().push(edge));
        }
        for (group, edges) in claims {
            let (labels, spans) = (&groups[group].1, function[edges[0]].kind.cases());
            let count =
                spans.iter().fold(0_u128, |sum, (low, high)| sum.saturating_add(high.wrapping_sub(*low)));
            let is_among = |value| spans.iter().any(|&(low, high)| (low..=high).contains(&value));
            if edges.len() == 1
                && labels.len().checked_sub(spans.len()).is_some_and(|more| more as u128 == count)
                && labels.iter().all(|label| literal(label).is_none_or(is_among))
                && let Some(texts) = labels.iter().map(|label| written(label)).collect()
            {
                self.labels.insert(edges[0], texts);
            }
        }
    }
}

/// Where a run of labels starts, and the operand of each `case` in it.
type LabelGroup<'t> = (usize, Vec<&'t [Token<'t>]>);

/// The labels of the `switch` that `tokens` start with, and where it ends.
fn label_groups<'t>(tokens: &'t [Token<'t>]) -> (Vec<LabelGroup<'t>>, usize) {
    // For each open brace, whether it is that of a `switch`.
    let (mut open, mut is_switch) = (Vec::new(), false);
    let (mut groups, mut last_end) = (Vec::<LabelGroup>::new(), 0);
    for (index, token) in tokens.iter().enumerate() {
        match token.text {
            "switch" => is_switch = true,
            "{" => open.push(std::mem::take(&mut is_switch)),
            "}" if open.len() <= 1 => return (groups, index),
            "}" => _ = open.pop(),
            "case" | "default" if open.iter().filter(|&&is_switch| is_switch).count() == 1 => {
                let label = &tokens[index + 1..][..reach(tokens[index + 1..].iter(), true, &[])];
                let mut group = groups.pop_if(|_| index == last_end).unwrap_or((index, Vec::new()));
                group.1.extend((token.text == "case").then_some(label));
                groups.push(group);
                last_end = index + label.len() + 2;
            }
            _ => {}
        }
    }
    (Vec::new(), 0)
}

/// Gathers the masks, or else the assignments and comparisons.
fn pair<'t>(
    spelling: Spelling,
    tokens: &'t [Token<'t>],
    token_at: &dyn Fn(Option<Loc>) -> Option<usize>,
    masks: bool,
) -> Pairing<'t> {
    let (function, statements, mut pairing) = (spelling.function, statements(tokens), Pairing::new());
    for &inst in function.blocks.values().flat_map(|block| &block.insts) {
        let Some(at) = token_at(function[inst].loc) else { continue };
        let statement = statements.partition_point(|statement| statement.end <= at);
        let mut note = |kind, subject: String, other| {
            pairing.entry((statement, kind, without_layout(&subject))).or_default().0.push((inst, other));
        };
        match function[inst].op {
            Op::Binary(BinaryOp::And, a, b) if masks => note(Kind::Mask, spelling.value(a), b),
            _ if masks => {}
            Op::Store(_, value) => note(Kind::Assignment, spelling.place(inst), value),
            Op::Unary(UnaryOp::Copy, from) if function[inst].name.is_some() => {
                note(Kind::Assignment, spelling.value(inst), from);
            }
            Op::Compare(cmp, a, b) if function[a].ty.as_int().is_some() => {
                note(kind_of(cmp), spelling.value(a), b);
                note(kind_of(cmp), spelling.value(b), a);
            }
            _ => {}
        }
    }
    for (statement, span) in statements.into_iter().enumerate() {
        let tokens = &tokens[span];
        // The compiler may swap the arms of a conditional.
        let is_ordered = tokens.iter().all(|token| token.text != "?");
        for (index, token) in tokens.iter().enumerate() {
            let Some((kind, cmp, mirrored)) = operator(token.text) else { continue };
            let ends: &[_] = if kind == Kind::Assignment { &[] } else { &["&", "|", "^"] };
            let (before, after) = (&tokens[..index], &tokens[index + 1..]);
            let mut left = &before[index - reach(before.iter().rev(), false, ends)..];
            let (right, rest) = after.split_at(reach(after.iter(), true, ends));
            // A declaration's type is no part of its subject.
            while let [ty, name, ..] = left
                && ty.is_word()
                && name.is_word()
            {
                left = &left[1..];
            }
            let next = rest.iter().map(|token| token.text).find(|&text| text != ")").unwrap_or(";");
            let stands_alone = match kind {
                Kind::Mask => next != "&",
                Kind::Assignment => matches!(next, ";" | ","),
                _ => true,
            };
            let sides = [(left, cmp, right), (right, mirrored, left)];
            for (subject, cmp, other) in sides.into_iter().take(if kind == Kind::Assignment { 1 } else { 2 })
            {
                let subject = without_layout(&written(subject).unwrap_or_default());
                if let Some((operations, mentions)) = pairing.get_mut(&(statement, kind, subject)) {
                    let stands_alone = stands_alone && (is_ordered || operations.len() == 1);
                    mentions.push(Mention { cmp, other, stands_alone });
                }
            }
        }
    }
    pairing
}
