//! Gives each integer a sign, which LLVM's lack.
//!
//! Some have theirs from a declaration or an operation. The others form classes, joined by the operations that keep
//! a sign, and a class takes the sign that most of its neighbours have or want.

use primrose_ir::{BinaryOp, Type};
use rustc_hash::FxHashMap;

use crate::export::body::{Body, End, Node, Op, Sign, Step};

struct Classes<'a> {
    body: &'a Body,
    fixed: Vec<Sign>,
    parents: Vec<Node>,
    /// Those for signed, less those for unsigned.
    votes: Vec<i64>,
}

/// The sign of each node, and of the function's result. That of a variable is the sign of what it holds.
pub fn choose(body: &Body, promoted: &[bool]) -> (Vec<bool>, bool) {
    let result = body.node_count();
    let mut classes = Classes {
        body,
        fixed: vec![None; result + 1],
        parents: (0..=result).collect(),
        votes: vec![0; result + 1],
    };
    classes.fixed[result] = body.symbols[body.symbol as usize].signs.first().copied();
    let nodes = 0..body.instructions.len();
    nodes.clone().for_each(|node| classes.fixed[node] = classes.declared(node, promoted));
    classes.free_thrown_results();
    let mut fields = FxHashMap::default();
    nodes.for_each(|node| classes.relate(node, promoted, &mut fields));
    let mut signed = |node, ty: Type| {
        let root = classes.root(node);
        matches!(ty.lane(), Type::Int(_)) && classes.fixed[node].unwrap_or(classes.votes[root] >= 0)
    };
    let held = |node| match body.op(node) {
        Some(&Op::Local { holds, .. }) if promoted[node] => body.types[holds as usize].0,
        Some(Op::Store(_)) => body.operands(node).first().map_or(Type::Void, |&value| body.ty(value)),
        _ => body.ty(node),
    };
    (
        (0..result).map(|node| signed(node, held(node))).collect(),
        signed(result, body.types[body.returns as usize].0),
    )
}

impl Classes<'_> {
    fn declared(&self, node: Node, promoted: &[bool]) -> Sign {
        let body = self.body;
        let operands = body.operands(node);
        let of_variable = |variable: Node| match body.op(variable)? {
            Op::Local { variable, .. } => variable.sign,
            _ => None,
        };
        match *body.op(node)? {
            Op::Parameter { .. } => body.symbols[body.symbol as usize].signs.get(node + 1).copied(),
            Op::Local { .. } => of_variable(node),
            Op::Load(_) if promoted[*operands.first()?] => of_variable(operands[0]),
            Op::Load(reference) | Op::Store(reference) => reference.sign,
            // C's arithmetic is at least as wide as `int`, and is marked where it is signed.
            Op::Binary { op: BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul, sign: None, .. } => {
                let is_wide = matches!(body.ty(node), Type::Int(int) if int.bits >= 32);
                (is_wide && !body.wraps && !body.is_optimised).then_some(false)
            }
            Op::Binary { is_exact: true, op: BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul, .. }
                if body.is_optimised =>
            {
                None
            }
            Op::Binary { sign, .. } | Op::Convert { to: sign, .. } => sign,
            Op::Call { .. } => body.symbols[body.named(*operands.last()?)? as usize].signs.first().copied(),
            _ => None,
        }
    }

    /// Nothing can come between a call that may throw and a phi that takes its result, so they must have one sign.
    fn free_thrown_results(&mut self) {
        for (node, instruction) in self.body.instructions.iter().enumerate() {
            if matches!(instruction.op, Op::Phi(_)) {
                for operand in self.body.operands(node) {
                    if matches!(self.body.op(operand + 1), Some(Op::End(End::Invoke))) {
                        self.fixed[operand] = None;
                    }
                }
            }
        }
    }

    fn root(&mut self, mut node: Node) -> Node {
        while self.parents[node] != node {
            self.parents[node] = self.parents[self.parents[node]];
            node = self.parents[node];
        }
        node
    }

    fn vote(&mut self, node: Node, signed: bool) {
        let root = self.root(node);
        self.votes[root] += if signed { 1 } else { -1 };
    }

    /// Asks for two nodes to have one sign. A constant is made anew for each.
    fn join(&mut self, a: Node, b: Node) {
        let constants = self.body.instructions.len()..self.body.node_count();
        match (self.fixed[a], self.fixed[b]) {
            _ if constants.contains(&a) || constants.contains(&b) => {}
            (Some(signed), _) => self.vote(b, signed),
            (_, Some(signed)) => self.vote(a, signed),
            (None, None) => {
                let (a, b) = (self.root(a), self.root(b));
                if a != b {
                    self.parents[b] = a;
                    self.votes[a] += self.votes[b];
                }
            }
        }
    }

    /// `fields` has an access of each place so far. Accesses give each other their values only if their signs agree.
    fn relate(&mut self, node: Node, promoted: &[bool], fields: &mut FxHashMap<[usize; 3], Node>) {
        let body = self.body;
        let (op, operands) = (&body.instructions[node].op, body.operands(node));
        match (op, &operands[..]) {
            (Op::Load(reference), &[address]) | (Op::Store(reference), &[_, address]) => {
                let value = if operands.len() == 2 { operands[0] } else { node };
                let place = match body.op(address) {
                    Some(&Op::Element { spelling, .. }) => spelling as usize,
                    Some(Op::Local { .. }) | None => body.texts.len() + address,
                    _ => 0,
                };
                let key = [place, reference.spelling as usize, body.type_id(value) as usize];
                let fellow = if promoted[address] { address } else { *fields.entry(key).or_insert(node) };
                self.join(node, fellow);
                self.join(value, node);
            }
            (Op::Binary { op: BinaryOp::PtrDiff, .. }, _) => {}
            (Op::Binary { op: BinaryOp::Shl | BinaryOp::Shr, .. }, &[shifted, _]) => self.join(node, shifted),
            (Op::Binary { sign, .. }, _) => {
                sign.iter().for_each(|&signed| self.vote(node, signed));
                operands.iter().for_each(|&operand| self.join(node, operand));
            }
            (Op::Phi(_) | Op::Copy, kept) | (Op::Select, [_, kept @ ..]) => {
                kept.iter().for_each(|&operand| self.join(node, operand));
            }
            (&Op::Convert { from: Some(signed), .. }, &[narrow]) => {
                self.vote(narrow, signed);
                // C promotes what is narrower than `int` to `int`.
                self.vote(
                    node,
                    signed
                        || body.ty(narrow).as_int().is_some_and(|int| int.bits < 32)
                            && body.ty(node).as_int().is_some_and(|int| int.bits <= 32),
                );
            }
            (&Op::Compare(_, Some(signed)), _) => {
                operands.iter().for_each(|&operand| self.vote(operand, signed));
            }
            (Op::Compare(..), &[a, b]) => self.join(a, b),
            (Op::Element { steps, .. }, &[_, index, ..])
                if matches!(steps.first(), Some(Step::Along { .. })) =>
            {
                self.vote(index, false);
            }
            (Op::Call { .. }, [arguments @ .., callee]) if let Some(symbol) = body.named(*callee) => {
                let signs = body.symbols[symbol as usize].signs.iter().skip(1);
                arguments.iter().zip(signs).for_each(|(&argument, &signed)| self.vote(argument, signed));
            }
            (Op::End(End::Return), &[value]) => self.join(value, body.node_count()),
            _ => {}
        }
    }
}
