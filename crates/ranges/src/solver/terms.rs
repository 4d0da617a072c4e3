//! Bit-vector terms of up to 64 bits. They are simplified as they are made, and equal ones are one term.

use cranelift_entity::{EntityRef, entity_impl};
use indexmap::IndexSet;
use primrose_ir::{Func, Local, Symbol};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::memory::{Cell, Memory};

pub(super) const WIDEST: u8 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Term(u32);
entity_impl!(Term);

impl Term {
    pub const FALSE: Self = Self(0);
    pub const TRUE: Self = Self(1);
}

/// What a free variable stands for. Paths name the same thing alike, so that they share terms and answers.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Leaf {
    Argument(u32),
    /// The address of a global.
    Global(Symbol),
    /// The address of a local, in the call that `frame` stands for.
    Local {
        frame: Term,
        local: Local,
        escaped: bool,
    },
    /// What a cell holds in a state of memory.
    Content(Memory, Cell),
    /// The result of a function that depends only on these.
    Result(Symbol, Option<Memory>, Box<[Term]>),
    /// The nth unknown that one place in a function has made on the path.
    Unknown(Func, u32, u32),
}

/// Division by zero and shifts by the width or more are as in SMT-LIB.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Binary {
    And,
    Xor,
    Add,
    /// An addition that points into the same object as its first operand.
    Offset,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    SignedShr,
    Equal,
    Below,
    SignedBelow,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Node {
    Constant(u64),
    Variable(u32),
    Not(Term),
    Binary(Binary, Term, Term),
    Select(Term, Term, Term),
    /// Truncates, or extends with the sign or with zeros.
    Resize(Term, bool),
}

impl Node {
    pub fn operands(self) -> impl Iterator<Item = Term> {
        let (all, count) = match self {
            Self::Constant(_) | Self::Variable(_) => ([Term::FALSE; 3], 0),
            Self::Not(a) | Self::Resize(a, _) => ([a; 3], 1),
            Self::Binary(_, a, b) => ([a, b, b], 2),
            Self::Select(a, b, c) => ([a, b, c], 3),
        };
        all.into_iter().take(count)
    }
}

#[derive(Clone, Copy)]
pub(super) struct TermData {
    pub node: Node,
    pub width: u8,
    pub depth: u16,
    /// Whether the arguments and the memory on entry decide it.
    pub is_input: bool,
}

pub(super) struct Terms {
    data: Vec<TermData>,
    known: FxHashMap<(Node, u8), Term>,
    leaves: IndexSet<Leaf, FxBuildHasher>,
}

pub(super) fn mask(width: u8) -> u64 {
    u64::MAX >> (64 - width)
}

pub(super) fn signed(value: u64, width: u8) -> i64 {
    ((value << (64 - width)) as i64) >> (64 - width)
}

impl Binary {
    /// On operands of `width` bits.
    pub fn apply(self, a: u64, b: u64, width: u8) -> u64 {
        mask(width)
            & match self {
                Self::And => a & b,
                Self::Xor => a ^ b,
                Self::Add | Self::Offset => a.wrapping_add(b),
                Self::Sub => a.wrapping_sub(b),
                Self::Mul => a.wrapping_mul(b),
                Self::Div => a.checked_div(b).unwrap_or(u64::MAX),
                Self::Rem => a.checked_rem(b).unwrap_or(a),
                Self::Shl | Self::Shr if b >= width.into() => 0,
                Self::Shl => a << b,
                Self::Shr => a >> b,
                Self::SignedShr => (signed(a, width) >> b.min(63)) as u64,
                Self::Equal => (a == b).into(),
                Self::Below => (a < b).into(),
                Self::SignedBelow => (signed(a, width) < signed(b, width)).into(),
            }
    }

    fn commutes(self) -> bool {
        matches!(self, Self::And | Self::Xor | Self::Add | Self::Mul | Self::Equal)
    }

    fn compares(self) -> bool {
        matches!(self, Self::Equal | Self::Below | Self::SignedBelow)
    }
}

impl std::ops::Index<Term> for Terms {
    type Output = TermData;

    fn index(&self, term: Term) -> &TermData {
        &self.data[term.index()]
    }
}

impl Terms {
    pub fn new() -> Self {
        let mut terms = Self { data: Vec::new(), known: FxHashMap::default(), leaves: IndexSet::default() };
        assert_eq!([0, 1].map(|bit| terms.constant(bit, 1)), [Term::FALSE, Term::TRUE]);
        terms
    }

    pub fn count(&self) -> usize {
        self.data.len()
    }

    fn make(&mut self, node: Node, width: u8) -> Term {
        let data = &mut self.data;
        *self.known.entry((node, width)).or_insert_with(|| {
            let operands = || node.operands().map(|operand| data[operand.index()]);
            let depth = operands().map(|operand| operand.depth.saturating_add(1)).max().unwrap_or(0);
            let is_input = operands().all(|operand| operand.is_input);
            data.push(TermData { node, width, depth, is_input });
            Term::new(data.len() - 1)
        })
    }

    pub fn constant(&mut self, value: u64, width: u8) -> Term {
        self.make(Node::Constant(value & mask(width)), width)
    }

    pub fn as_constant(&self, term: Term) -> Option<u64> {
        if let Node::Constant(value) = self[term].node { Some(value) } else { None }
    }

    pub fn variable(&mut self, leaf: Leaf, width: u8) -> Term {
        let is_input = match leaf {
            Leaf::Argument(_) | Leaf::Global(_) | Leaf::Local { .. } => true,
            Leaf::Content(memory, cell) => memory == Memory::ON_ENTRY && self[cell.pointer].is_input,
            Leaf::Result(..) | Leaf::Unknown(..) => false,
        };
        let number = self.leaves.insert_full(leaf).0 as u32;
        let term = self.make(Node::Variable(number), width);
        self.data[term.index()].is_input = is_input;
        term
    }

    pub fn leaf(&self, term: Term) -> Option<&Leaf> {
        if let Node::Variable(number) = self[term].node { Some(&self.leaves[number as usize]) } else { None }
    }

    pub fn not(&mut self, a: Term) -> Term {
        match self[a].node {
            Node::Constant(value) => self.constant(!value, self[a].width),
            Node::Not(inner) => inner,
            _ => self.make(Node::Not(a), self[a].width),
        }
    }

    pub fn and(&mut self, a: Term, b: Term) -> Term {
        self.binary(Binary::And, a, b)
    }

    pub fn or(&mut self, a: Term, b: Term) -> Term {
        let (a, b) = (self.not(a), self.not(b));
        let neither = self.and(a, b);
        self.not(neither)
    }

    pub fn with_constant(&mut self, op: Binary, a: Term, value: u64) -> Term {
        let b = self.constant(value, self[a].width);
        self.binary(op, a, b)
    }

    pub fn is_nonzero(&mut self, a: Term) -> Term {
        let is_zero = self.with_constant(Binary::Equal, a, 0);
        self.not(is_zero)
    }

    pub fn is_negative(&mut self, a: Term) -> Term {
        self.with_constant(Binary::SignedBelow, a, 0)
    }

    pub fn negated(&mut self, a: Term) -> Term {
        let zero = self.constant(0, self[a].width);
        self.binary(Binary::Sub, zero, a)
    }

    pub fn below(&mut self, a: Term, b: Term, is_signed: bool) -> Term {
        self.binary(if is_signed { Binary::SignedBelow } else { Binary::Below }, a, b)
    }

    /// Whether `a` is in an inclusive interval of patterns.
    pub fn within(&mut self, a: Term, (low, high): (u64, u64), is_signed: bool) -> Term {
        let [low, high] = [low, high].map(|bound| self.constant(bound, self[a].width));
        if low == high {
            return self.binary(Binary::Equal, a, low);
        }
        let (under, over) = (self.below(a, low, is_signed), self.below(high, a, is_signed));
        let outside = self.or(under, over);
        self.not(outside)
    }

    /// A term as another plus a constant.
    pub fn split(&self, term: Term, op: Binary) -> (Term, u64) {
        match self[term].node {
            Node::Binary(own, a, b) if own == op => self.as_constant(b).map_or((term, 0), |more| (a, more)),
            _ => (term, 0),
        }
    }

    fn are_opposite(&self, a: Term, b: Term) -> bool {
        self[a].node == Node::Not(b) || self[b].node == Node::Not(a)
    }

    pub fn binary(&mut self, op: Binary, a: Term, b: Term) -> Term {
        let width = self[a].width;
        assert_eq!(width, self[b].width, "the operands of {op:?} have one width");
        let result = if op.compares() { 1 } else { width };
        let order = |term| (self.as_constant(term).is_some(), term);
        let (a, b) = if op.commutes() && order(a) > order(b) { (b, a) } else { (a, b) };
        let simpler = match (self.as_constant(a), self.as_constant(b)) {
            (Some(x), Some(y)) => Some(self.constant(op.apply(x, y, width), result)),
            (_, Some(y)) => self.simplify_with_constant(op, a, y),
            (Some(x), _) if op == Binary::Below && x == mask(width) => Some(Term::FALSE),
            (Some(x), _) if op == Binary::SignedBelow && x == mask(width) >> 1 => Some(Term::FALSE),
            _ => self.simplify(op, a, b),
        };
        simpler.unwrap_or_else(|| self.make(Node::Binary(op, a, b), result))
    }

    fn simplify(&mut self, op: Binary, a: Term, b: Term) -> Option<Term> {
        use Binary::*;
        let width = self[a].width;
        Some(match op {
            And if a == b => a,
            And if self.are_opposite(a, b) => self.constant(0, width),
            Xor | Sub if a == b => self.constant(0, width),
            Below | SignedBelow if a == b => Term::FALSE,
            Equal | Sub => {
                let ((p, x), (q, y)) = (self.split(a, Offset), self.split(b, Offset));
                (p == q).then(|| self.constant(op.apply(x, y, width), if op == Equal { 1 } else { width }))?
            }
            // A pointer's constant offset stays outermost.
            Offset if let (base, more @ 1..) = self.split(a, Offset) => {
                let inner = self.binary(Offset, base, b);
                self.with_constant(Offset, inner, more)
            }
            _ => return None,
        })
    }

    fn simplify_with_constant(&mut self, op: Binary, a: Term, y: u64) -> Option<Term> {
        use Binary::*;
        let width = self[a].width;
        Some(match (op, self[a].node) {
            (Xor | Add | Offset | Sub | Shl | Shr | SignedShr, _) if y == 0 => a,
            (And | Mul, _) if y == 0 => self.constant(0, width),
            (Mul | Div, _) if y == 1 => a,
            (And, _) if y == mask(width) => a,
            (Below, _) if y == 0 => Term::FALSE,
            (SignedBelow, _) if y == 1 << (width - 1) => Term::FALSE,
            (Sub, _) => self.with_constant(Add, a, y.wrapping_neg()),
            (Add | Offset, _) if let (base, more @ 1..) = self.split(a, op) => {
                self.with_constant(op, base, more.wrapping_add(y))
            }
            (Equal, _) if width == 1 && y == 1 => a,
            (Equal, _) if width == 1 => self.not(a),
            (Equal, _) if let (base, more @ 1..) = self.split(a, Add) => {
                self.with_constant(Equal, base, y.wrapping_sub(more))
            }
            (Equal, Node::Resize(inner, is_signed)) if self[inner].width < width => {
                let low = y & mask(self[inner].width);
                let back = if is_signed { signed(low, self[inner].width) as u64 & mask(width) } else { low };
                if back == y { self.with_constant(Equal, inner, low) } else { Term::FALSE }
            }
            (Equal, Node::Select(test, yes, no))
                if self.as_constant(yes).is_some() || self.as_constant(no).is_some() =>
            {
                let [yes, no] = [yes, no].map(|arm| self.with_constant(Equal, arm, y));
                self.select(test, yes, no)
            }
            _ => return None,
        })
    }

    pub fn select(&mut self, test: Term, yes: Term, no: Term) -> Term {
        assert_eq!((self[test].width, self[yes].width), (1, self[no].width));
        match (test, yes, no) {
            (Term::TRUE, ..) => yes,
            (Term::FALSE, ..) => no,
            _ if yes == no => yes,
            (_, Term::TRUE, _) => self.or(test, no),
            (_, _, Term::FALSE) => self.and(test, yes),
            (_, Term::FALSE, _) | (_, _, Term::TRUE) => {
                let opposite = self.not(test);
                self.select(opposite, no, yes)
            }
            _ => self.make(Node::Select(test, yes, no), self[yes].width),
        }
    }

    pub fn resize(&mut self, a: Term, width: u8, is_signed: bool) -> Term {
        let from = self[a].width;
        match self[a].node {
            _ if from == width => a,
            Node::Constant(value) if is_signed => self.constant(signed(value, from) as u64, width),
            Node::Constant(value) => self.constant(value, width),
            Node::Resize(inner, extended) if width < from => self.resize(inner, width, extended),
            _ => self.make(Node::Resize(a, is_signed && width > from), width),
        }
    }

    /// Whether any of some conditions holds. The two arms of a branch give back the condition of the branch.
    pub fn any(&mut self, conditions: impl IntoIterator<Item = Term>) -> Term {
        let mut apart = Vec::<Term>::new();
        for mut condition in conditions {
            while let Some((index, both)) = (apart.iter().enumerate().rev().take(8))
                .find_map(|(index, &other)| Some((index, self.resolvent(condition, other)?)))
            {
                apart.remove(index);
                condition = both;
            }
            apart.push(condition);
        }
        // A balanced tree is shallow.
        while apart.len() > 1 {
            apart = apart.chunks(2).map(|pair| self.or(pair[0], pair[pair.len() - 1])).collect();
        }
        apart.pop().unwrap_or(Term::FALSE)
    }

    fn resolvent(&self, a: Term, b: Term) -> Option<Term> {
        match (self[a].node, self[b].node) {
            _ if self.are_opposite(a, b) => Some(Term::TRUE),
            (Node::Binary(Binary::And, p, q), Node::Binary(Binary::And, r, s)) => {
                let pairings = [(p, r, q, s), (p, s, q, r), (q, r, p, s), (q, s, p, r)];
                pairings.into_iter().find(|&(w, x, y, z)| w == x && self.are_opposite(y, z)).map(|(w, ..)| w)
            }
            _ => None,
        }
    }
}
