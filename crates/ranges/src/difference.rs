//! How two values compare, from a web of bounds on differences.
//!
//! Each link bounds `a - b`. The links near the two values are gathered, and the tightest bound on their own
//! difference is a shortest path (Bellman and Ford). Floats take part with -1 for "less" and 0 for "at most",
//! which is sound because only the sign of a sum is used.

use smallvec::{SmallVec, smallvec};

use crate::Relation;
use crate::ops::Step;

/// How many values have their links gathered for one question.
const MAX_VALUES: usize = 16;

/// What is known of `a` against `b`, and why.
#[derive(Clone, Copy)]
pub(crate) struct Link<K, W> {
    pub a: K,
    pub b: K,
    outcomes: Relation,
    least: Option<i128>,
    most: Option<i128>,
    why: W,
}

pub(crate) type Links<K, W> = SmallVec<[Link<K, W>; 8]>;

impl<K: Copy + Eq, W: Copy> Link<K, W> {
    /// `a` stands in `outcomes` to `b`.
    pub fn ordered(a: K, b: K, outcomes: Relation, why: W) -> Self {
        let strict = i128::from(!outcomes.contains(Relation::EQUAL));
        let least = Relation::AT_LEAST.contains(outcomes).then_some(strict);
        let most = Relation::AT_MOST.contains(outcomes).then_some(-strict);
        Self { a, b, outcomes, least, most, why }
    }

    /// `a` stands in `outcomes` to `b`, and is `step` away from it.
    pub fn bounded(a: K, b: K, outcomes: Relation, step: Step, why: W) -> Self {
        let ordered = Self::ordered(a, b, outcomes, why);
        Self { least: step.least.or(ordered.least), most: step.most.or(ordered.most), ..ordered }
    }

    pub fn because<V>(&self, reason: impl FnOnce(W) -> V) -> Link<K, V> {
        let Self { a, b, outcomes, least, most, why } = *self;
        Link { a, b, outcomes, least, most, why: reason(why) }
    }
}

/// The possible outcomes of comparing `a` with `b`, and the reasons that excluded the others.
/// `gather` adds the links of one value.
pub(crate) fn relate<K: Copy + Eq, W: Copy>(
    a: K,
    b: K,
    mut gather: impl FnMut(K, &mut Links<K, W>),
) -> (Relation, SmallVec<[W; 4]>) {
    let mut reasons = SmallVec::new();
    if a == b {
        return (Relation::EQUAL | Relation::UNORDERED, reasons);
    }
    let mut values: SmallVec<[K; MAX_VALUES]> = smallvec![a, b];
    let mut links = Links::new();
    let mut arcs = SmallVec::<[Arc; 16]>::new();
    let mut next = 0;
    while let Some(&value) = values.get(next) {
        next += 1;
        let old = links.len();
        gather(value, &mut links);
        for (index, link) in links.iter().enumerate().skip(old) {
            let mut slot = |end: K| {
                values.iter().position(|&known| known == end).or_else(|| {
                    (values.len() < MAX_VALUES).then(|| {
                        values.push(end);
                        values.len() - 1
                    })
                })
            };
            let (Some(from), Some(to)) = (slot(link.a), slot(link.b)) else { continue };
            let back = link.least.and_then(i128::checked_neg);
            arcs.extend(link.most.map(|length| Arc { from, to, length, link: index }));
            arcs.extend(back.map(|length| Arc { from: to, to: from, length, link: index }));
        }
    }
    let mut possible = Relation::all();
    for link in &links {
        let direct = match (link.a, link.b) {
            ends if ends == (a, b) => link.outcomes,
            ends if ends == (b, a) => link.outcomes.swapped(),
            _ => continue,
        };
        if !direct.contains(possible) {
            possible &= direct;
            reasons.push(link.why);
        }
    }
    for (from, to, side) in [(0, 1, Relation::LESS), (1, 0, Relation::GREATER)] {
        if let Some((length, route)) = shortest(&arcs, from, to).filter(|&(length, _)| length <= 0) {
            let chained = side | Relation::EQUAL.when(length == 0);
            if !chained.contains(possible) {
                possible &= chained;
                reasons.extend(route.into_iter().map(|link| links[link].why));
            }
        }
    }
    (possible, reasons)
}

/// `from - to <= length`, between two of the gathered values.
struct Arc {
    from: usize,
    to: usize,
    length: i128,
    link: usize,
}

/// The least bound on `from - to` that a chain of arcs gives, and the links on that chain.
fn shortest(arcs: &[Arc], from: usize, to: usize) -> Option<(i128, SmallVec<[usize; 4]>)> {
    if !arcs.iter().any(|arc| arc.to == to) {
        return None;
    }
    // Each route is a link and the route before it. Routes are never overwritten, so even a negative cycle,
    // which only unreachable code has, leaves every length with its true reasons.
    let mut routes = SmallVec::<[(usize, Option<usize>); 16]>::new();
    let mut best = [None::<(i128, Option<usize>)>; MAX_VALUES];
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
