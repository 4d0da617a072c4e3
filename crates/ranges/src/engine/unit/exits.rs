//! The ways in which a callee returns: for each, what it returns and what must have been true of its arguments.
//! They make a call an operator, which folds forwards and solves backwards like any other.

use primrose_ir::{Function, Op, Terminator, Type, UnaryOp, Value};
use smallvec::SmallVec;

use crate::{Assumptions, At, Query, Range};

/// Past this many ways out, phis are no longer taken apart.
const MAX_EXITS: usize = 12;
/// How many parameters the ways out are told apart by.
const MAX_DECIDING: usize = 3;

/// The range of the result, and then of each deciding parameter.
type Exit = SmallVec<[Range; 2]>;

#[derive(Default)]
pub(crate) struct Exits {
    /// The positions of the parameters that differ between the ways out.
    pub deciding: SmallVec<[usize; MAX_DECIDING]>,
    /// What is true of parameters however the callee returns, such as that it has dereferenced one.
    pub afterwards: Vec<(usize, Range)>,
    ways: Vec<Exit>,
}

/// Each place where the result is settled, and the result there.
fn ways_out(function: &Function) -> Vec<(At, Option<Value>)> {
    let returns = function.blocks.iter().filter_map(|(block, data)| match data.terminator {
        Terminator::Return(value) => Some((At::Exit(block), value)),
        _ => None,
    });
    let (mut pending, mut ways): (Vec<_>, _) = (returns.collect(), Vec::new());
    let mut fuel = 4 * MAX_EXITS;
    while let Some((at, value)) = pending.pop() {
        fuel = fuel.saturating_sub(1);
        match value.map(|value| (&function[value].op, function[value].block)).filter(|_| fuel > 0) {
            Some((&Op::Unary(UnaryOp::Copy, from), _)) if matches!(function[from].op, Op::Phi(_)) => {
                pending.push((at, Some(from)));
            }
            Some((Op::Phi(args), Some(block))) if ways.len() + pending.len() + args.len() <= MAX_EXITS => {
                let edges = function[block].preds.iter();
                pending.extend(edges.zip(args).map(|(&edge, &arg)| (At::Edge(edge), Some(arg))));
            }
            _ => ways.push((at, value)),
        }
    }
    ways
}

impl Exits {
    pub(super) fn of(mut query: Query) -> Self {
        let function = query.function;
        let ways = ways_out(function);
        let result = |&(at, value): &(At, Option<Value>)| {
            [value.map_or(Range::full(function.returns), |value| query.at(value, at))].into_iter().collect()
        };
        let mut exits = Self { ways: ways.iter().map(result).collect(), ..Self::default() };
        let results_differ = exits.ways.iter().any(|exit| exit[0] != exits.ways[0][0]);
        for (position, &param) in function.params.iter().enumerate() {
            let mut always = Range::empty(function[param].ty);
            for (block, data) in &function.blocks {
                if matches!(data.terminator, Terminator::Return(_)) {
                    always.widen(&query.on_exit(param, block));
                }
            }
            if results_differ && exits.deciding.len() < MAX_DECIDING && ways.len() <= MAX_EXITS {
                let ranges: Vec<_> = ways.iter().map(|&(at, _)| query.at(param, at)).collect();
                if ranges.iter().any(|range| always.narrowed(range).is_some()) {
                    exits.deciding.push(position);
                    exits.ways.iter_mut().zip(ranges).for_each(|(exit, range)| exit.push(range));
                }
            }
            if !always.is_full() && !always.is_empty() {
                exits.afterwards.push((position, always));
            }
        }
        exits
    }

    /// The range of the result (`which` is 0) or of a deciding argument, over the ways out that agree with
    /// `known`, which holds the result's range and then the arguments'.
    pub fn narrow(&self, which: usize, known: &[&Range], allowed: Assumptions) -> Range {
        let mut all = known[which].emptied();
        for exit in &self.ways {
            let usable = |range: &&Range| allowed.contains(range.assumes());
            let clash = |(index, range): (usize, &Range)| {
                let both = known[index].intersection(Some(range).filter(usable).filter(|_| index != which)?);
                both.is_empty().then(|| both.assumes())
            };
            match (exit.iter().enumerate().find_map(clash), Some(&exit[which]).filter(usable)) {
                (Some(needs), _) => all.widen(&known[which].emptied().assuming(needs)),
                (None, Some(range)) => all.widen(range),
                (None, None) => return known[which].filled(),
            }
        }
        all
    }
}

/// Whether a call passes and expects the types that the callee has, as one with no prototype may not.
pub(super) fn fits(callee: &Function, caller: &Function, args: &[Value], result: Type) -> bool {
    let passes = |(&param, &arg): (&Value, &Value)| primrose_ir::alike(callee[param].ty, caller[arg].ty);
    args.len() >= callee.params.len()
        && callee.params.iter().zip(args).all(passes)
        && (result == Type::Void || primrose_ir::alike(callee.returns, result))
}
