//! How two values compare, from a system of bounds on differences.
//!
//! Each link bounds `a - b`. The links near the two values are gathered, and the tightest bound on their own
//! difference is a shortest path (Bellman and Ford). Floats take part with -1 for "less" and 0 for "at most",
//! which is sound because only the sign of a sum is used.

use smallvec::SmallVec;

use crate::Relation;
use crate::ops::Step;

/// How many values have their links gathered for one question.
const MAX_VALUES: usize = 16;

/// Values, and what links them.
pub(crate) trait Constraints {
    type Node: Copy + Eq;
    type Why: Copy;

    fn links(&mut self, node: Self::Node, links: &mut Links<Self::Node, Self::Why>);

    /// How far `node` is from its operand number `which`. It takes ranges, so it is asked only when it can matter.
    fn step(&mut self, node: Self::Node, which: usize) -> Option<(Step, Self::Why)>;
}

/// What is known of `a` against `b`.
#[derive(Clone, Copy)]
pub(crate) struct Link<K, W> {
    pub a: K,
    pub b: K,
    basis: Basis<W>,
}

#[derive(Clone, Copy)]
enum Basis<W> {
    Tested {
        outcomes: Relation,
        least: Option<i64>,
        most: Option<i64>,
        why: W,
    },
    /// `b` is this operand of `a`.
    Operand(usize),
}

pub(crate) type Links<K, W> = SmallVec<[Link<K, W>; 12]>;

impl<K, W> Link<K, W> {
    /// `a` stands in `outcomes` to `b`.
    pub fn ordered(a: K, b: K, outcomes: Relation, why: W) -> Self {
        Self::bounded(a, b, outcomes, (None, None), why)
    }

    /// `a` stands in `outcomes` to `b`, and their difference has these bounds.
    pub fn bounded(
        a: K,
        b: K,
        outcomes: Relation,
        (least, most): (Option<i64>, Option<i64>),
        why: W,
    ) -> Self {
        let strict = i64::from(!outcomes.contains(Relation::EQUAL));
        let least = least.or(Relation::AT_LEAST.contains(outcomes).then_some(strict));
        let most = most.or(Relation::AT_MOST.contains(outcomes).then_some(-strict));
        Self { a, b, basis: Basis::Tested { outcomes, least, most, why } }
    }

    /// `b` equals operand number `which` of `a`.
    pub fn definition(a: K, b: K, which: usize) -> Self {
        Self { a, b, basis: Basis::Operand(which) }
    }
}

/// The possible outcomes of comparing `a` with `b`, and the reasons that excluded the others.
pub(crate) fn relate<W: Constraints>(
    constraints: &mut W,
    a: W::Node,
    b: W::Node,
) -> (Relation, SmallVec<[W::Why; 4]>) {
    let (mut possible, mut reasons) = (Relation::all(), SmallVec::new());
    if a == b {
        return (Relation::EQUAL | Relation::UNORDERED, reasons);
    }
    // Each value, and whether it was reached from `a`.
    let mut nodes = SmallVec::<[_; MAX_VALUES]>::from_slice(&[(a, true), (b, false)]);
    let (mut links, mut ends, mut sides_meet) = (Links::new(), SmallVec::<[_; 12]>::new(), false);
    let mut next = 0;
    while let Some(&(node, side)) = nodes.get(next) {
        next += 1;
        constraints.links(node, &mut links);
        for link in &links[ends.len()..] {
            let mut slot = |end| {
                let slot = nodes.iter().position(|&(known, _)| known == end).unwrap_or(nodes.len());
                if slot == nodes.len() && slot < MAX_VALUES {
                    nodes.push((end, side));
                }
                sides_meet |= nodes.get(slot)?.1 != side;
                Some(slot)
            };
            ends.push(slot(link.a).zip(slot(link.b)));
        }
    }
    if !sides_meet {
        return (possible, reasons);
    }
    let (mut arcs, mut whys) = (SmallVec::<[Arc; 16]>::new(), SmallVec::<[W::Why; 12]>::new());
    for (link, (from, to)) in links.iter().zip(ends).filter_map(|(link, ends)| Some((link, ends?))) {
        let (least, most, why) = match link.basis {
            Basis::Operand(which) => match constraints.step(link.a, which) {
                Some((step, why)) => (step.least, step.most, why),
                None => continue,
            },
            Basis::Tested { outcomes, least, most, why } => {
                let direct = if from == 0 { outcomes } else { outcomes.swapped() };
                if from + to == 1 && !direct.contains(possible) {
                    possible &= direct;
                    reasons.push(why);
                }
                (least, most, why)
            }
        };
        let link = whys.len();
        whys.push(why);
        arcs.extend(most.map(|most| Arc { from, to, length: most, link }));
        arcs.extend(least.and_then(i64::checked_neg).map(|length| Arc { from: to, to: from, length, link }));
    }
    for (from, to, side) in [(0, 1, Relation::LESS), (1, 0, Relation::GREATER)] {
        if let Some((length, route)) = shortest(&arcs, from, to).filter(|&(length, _)| length <= 0) {
            let chained = side | Relation::EQUAL.when(length == 0);
            if !chained.contains(possible) {
                possible &= chained;
                reasons.extend(route.into_iter().map(|link| whys[link]));
            }
        }
    }
    (possible, reasons)
}

/// `from - to <= length`, between two of the gathered values.
struct Arc {
    from: usize,
    to: usize,
    length: i64,
    link: usize,
}

/// The least bound on `from - to` that a chain of arcs gives, and the links on that chain.
fn shortest(arcs: &[Arc], from: usize, to: usize) -> Option<(i64, SmallVec<[usize; 4]>)> {
    if !arcs.iter().any(|arc| arc.to == to) {
        return None;
    }
    // Each route is a link and the route before it. Routes are never overwritten, so even a negative cycle,
    // which only unreachable code has, leaves every length with its true reasons.
    let mut routes = SmallVec::<[(usize, Option<usize>); 16]>::new();
    let mut best = [None::<(i64, Option<usize>)>; MAX_VALUES];
    best[from] = Some((0, None));
    for _ in 0..MAX_VALUES {
        let known = routes.len();
        for arc in arcs {
            if let Some((so_far, route)) = best[arc.from]
                && let Some(length) = so_far.checked_add(arc.length)
                && best[arc.to].is_none_or(|(old, _)| length < old)
            {
                best[arc.to] = Some((length, Some(routes.len())));
                routes.push((arc.link, route));
            }
        }
        if routes.len() == known {
            break;
        }
    }
    let (length, last) = best[to]?;
    Some((
        length,
        std::iter::successors(last, |&route| routes[route].1).map(|route| routes[route].0).collect(),
    ))
}
