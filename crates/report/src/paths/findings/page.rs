//! One page of a function's paths. Any page is as quick as the first, since paths are found by their numbers.

use std::fmt;

use clap::ValueEnum;
use primrose_coverage::report::Stop;
use primrose_paths::{BigUint, Family, PrimePaths, Vertex};
use primrose_ranges::Assumptions;

use super::judged::Judged;
use super::proving::Explainer;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Which {
    Covered,
    /// Every path that is not covered, infeasible or not
    Uncovered,
    /// The uncovered paths that are not ruled out or justified: those that need a test
    Untested,
    /// The paths that either kind of proof rules out
    Infeasible,
}

impl fmt::Display for Which {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.to_possible_value().map_or(Ok(()), |value| formatter.write_str(value.get_name()))
    }
}

pub struct Page {
    pub which: Which,
    pub family: Family,
    /// From 1.
    pub number: BigUint,
    pub size: u32,
}

pub struct ListedPath<'a> {
    /// From 0, or `None` for a path that an inexact count did not reach.
    pub number: Option<BigUint>,
    pub vertices: Vec<Vertex>,
    pub stops: Vec<Stop<'a>>,
    /// Why no run takes it, and what that assumes.
    pub proof: Option<(String, Assumptions)>,
}

impl Page {
    /// The paths on this page, and the number of pages.
    pub fn paths<'a>(
        &self,
        function: &Judged<'a>,
        assume_defined: bool,
        explainer: &mut Explainer,
    ) -> (Vec<ListedPath<'a>>, BigUint) {
        let (family, skip, size) = (self.family, (&self.number - 1_u32) * self.size, self.size as usize);
        let (all, covered, proofs) =
            (&function.paths[family], &function.coverage.paths[family], &function.feasibility[family].proofs);
        let (paths, count): (Vec<Vec<Vertex>>, BigUint) = if self.which == Which::Covered {
            let paths = covered.iter().skip(skip.try_into().unwrap_or(usize::MAX));
            (paths.take(size).map(|path| path.to_vec()).collect(), covered.len().into())
        } else {
            let among = match self.which {
                Which::Untested => &function.feasibility[family].ruled_out().survivors(all, assume_defined),
                Which::Infeasible => &proofs.casualties(all),
                _ => all,
            };
            let taken: Vec<_> = covered.iter().filter_map(|path| among.rank(path)).collect();
            (except(among, &taken, skip).take(size).collect(), among.total() - taken.len())
        };
        let uncovered = if self.which == Which::Covered { &[] } else { &paths[..] };
        let mut verdicts = explainer.verdicts(function, family, uncovered).into_iter();
        let listed = |path: &Vec<Vertex>| ListedPath {
            number: all.rank(path),
            vertices: path.clone(),
            stops: function.stops(family, path),
            proof: verdicts.next().flatten(),
        };
        (paths.iter().map(listed).collect(), (count + self.size - 1_u32) / self.size)
    }
}

/// The paths whose numbers are not in the sorted list `taken`, leaving out the first `skip`.
fn except(paths: &PrimePaths, taken: &[BigUint], skip: BigUint) -> impl Iterator<Item = Vec<Vertex>> {
    let (mut taken, mut next) = (taken.iter().peekable(), skip);
    std::iter::from_fn(move || {
        while taken.next_if(|&rank| *rank <= next).is_some() {
            next += 1_u32;
        }
        let path = paths.nth(&next)?;
        next += 1_u32;
        Some(path)
    })
}
