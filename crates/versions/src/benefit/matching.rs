//! Puts two versions' times on the same work.
//!
//! The guesses at branches and at loops' lengths fall differently on two graphs, and that alone would often outweigh
//! the gain. So kernels are grouped by their traits and by the bytes that they store for each byte that they advance,
//! which puts a vector loop, its remainder and its scalar twin together. Each group is then scaled to the fallback's
//! amount of it.

use std::collections::BTreeMap;

use primrose_machine::Costs;

use super::time::{Call, Part, WORD};

/// If one version seems to do this many times as much of a group as the other, they are not the same loops.
const SAME_LOOPS: f64 = 64.0;
/// Guesses that differ by less than this factor fit both versions alike.
const SAME_GUESS: f64 = 1.5;
/// The share of one version's work that may lack a group, beyond the other's.
const MOST_LEFT_OVER: f64 = 0.15;

fn is_within(factor: f64, ratio: f64) -> bool {
    (1.0 / factor..factor).contains(&ratio)
}

/// The cycles that each version would take for the fallback's work.
pub(super) fn cycles_for_same_work(clone: &Call, fallback: &Call, costs: &Costs) -> (f64, f64) {
    let mut groups = BTreeMap::<_, [Part; 2]>::new();
    for (side, call) in [clone, fallback].into_iter().enumerate() {
        for &(part, traits) in &call.kernels {
            let stores = traits.walks.then(|| (part.stored / part.walked).round() as u64);
            groups.entry((traits, stores)).or_default()[side] += part;
        }
    }
    let (mut rest, mut matches) = ([clone.rest, fallback.rest], Vec::new());
    let give_up = |rest: &mut [Part; 2], parts: [Part; 2]| (0..2).for_each(|side| rest[side] += parts[side]);
    for ((traits, _), parts @ [own, other]) in groups {
        let scale = if traits.walks { other.walked / own.walked } else { scale(own, other) };
        let share = scale * own.cycles / other.cycles;
        // What an outer loop loses is the setting up of its inner loops, which matters no more than it seems to.
        let sets_up = traits.is_outer && share > 1.0;
        if own.cycles > 0.0 && other.cycles > 0.0 && is_within(SAME_LOOPS, scale) && !sets_up {
            matches.push(Match { parts, scale, share });
        } else {
            give_up(&mut rest, parts);
        }
    }
    // Work that is left over in one version alone, as after unswitching, has its counterpart inside some group. That
    // is one of which the other version has more, or else, if much is left over, it could be any.
    let left_over = |side: usize| {
        let matched: f64 = matches.iter().map(|found| found.parts[side].computed).sum();
        rest[side].computed / (rest[side].computed + matched + WORD)
    };
    let excess = left_over(0) - left_over(1);
    if excess.abs() > MOST_LEFT_OVER {
        let makes_up = |found: &Match| found.scale.powf(excess.signum()) > SAME_GUESS;
        let takes_all = excess.abs() > 2.0 * MOST_LEFT_OVER && !matches.iter().any(makes_up);
        matches
            .extract_if(.., |found| makes_up(found) || takes_all)
            .for_each(|found| give_up(&mut rest, found.parts));
    }
    // A loop that looks cold may be the hot one, so the weights are more even than the times.
    let weigh = |part: Part| part.cycles.powf(costs.trust);
    let (mut time, mut shares, mut weights) = (0.0, 0.0, f64::MIN_POSITIVE);
    for Match { parts: [_, other], share, .. } in matches {
        (time, shares, weights) =
            (time + other.cycles, shares + weigh(other) * share, weights + weigh(other));
    }
    let [own, other] = rest;
    let (total, own_rest) = (time + other.cycles, scale(own, other) * own.cycles);
    // Nor may guesses let the rest outweigh them.
    let most = weigh(other) / (weigh(other) + weights) * total;
    let rest_time = if other.guessed > 0.0 { other.cycles.min(most) } else { other.cycles };
    let rest_share = own_rest / other.cycles.max(f64::MIN_POSITIVE);
    ((total - rest_time) * shares / weights + rest_time * rest_share, total)
}

/// A group that both versions have.
struct Match {
    /// The clone's, and the fallback's.
    parts: [Part; 2],
    /// How many times as much of it the fallback seems to do.
    scale: f64,
    /// Of the fallback's time, that the clone needs for the same work.
    share: f64,
}

/// How many times as much work the other does. Where a guess fits only one version, as when the other has the loop
/// unrolled, the bytes that they move and compute tell.
fn scale(own: Part, other: Part) -> f64 {
    let ratio = |amount: fn(Part) -> f64| (amount(other) + WORD) / (amount(own) + WORD);
    let (guessed, computed) = (ratio(|part| part.guessed), ratio(|part| part.computed));
    // Code that moves next to nothing is measured by its arithmetic alone.
    let moved = ratio(|part| part.loaded + part.stored + part.computed / WORD);
    // A loop whose fixed length is found in only one version puts both measures out, with equal guesses.
    let nearest = guessed.max(moved.min(computed)).min(moved.max(computed));
    let is_belied = own.guessed > 0.0 && !is_within(SAME_GUESS, nearest / guessed);
    if is_within(SAME_GUESS, guessed) && !is_belied { guessed } else { (moved * computed).sqrt() }
}
