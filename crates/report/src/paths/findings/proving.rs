//! Gets the proofs of one unit's functions: from the cache, or from the bodies that its build stored. The same
//! bodies put a proof into words.

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

use anyhow::{Result, ensure};
use primrose_base::cache::{Entry, Stamp};
use primrose_base::source::line_ranges;
use primrose_coverage::record::{Line, Source};
use primrose_coverage::report::{Function, Instance};
use primrose_coverage::{Unit, UnitId};
use primrose_ir::{Block, EntityRef, Func, Lowered, Module, Origin, Quotes, verify_function};
use primrose_paths::feasibility::{Effort, Infeasible, Proof, Prover, Quoter, SegmentMap};
use primrose_paths::{Family, Flow, Segment, Vertex};
use primrose_ranges::Assumptions;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::Judged;
use crate::paths::progress;
use crate::terminal;

/// Turns the bodies that a build stored into IR. Only the host that encoded them can.
pub type Lower = fn(&[u8]) -> Result<Lowered>;

#[derive(Clone, Copy)]
pub struct Options {
    pub lower: Lower,
    /// An effort of 0 proves nothing.
    pub effort: Effort,
    /// Whether paths that only undefined behaviour could take leave the denominator.
    pub assume_defined: bool,
}

/// The proofs against one family of one function's paths, and how many paths they rule out.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Proved {
    pub proofs: Vec<Proof>,
    pub infeasible: Infeasible,
}

type Wanted<'a> = (&'a Function<'a>, Instance<'a>);
/// By the function's place in its unit, and then by family.
type UnitProofs = BTreeMap<usize, [Proved; 2]>;

pub struct AllProofs(BTreeMap<UnitId, UnitProofs>);

impl AllProofs {
    /// Proves these copies of functions. `slot` places the nth build of a file in the cache.
    pub fn new<'a>(
        copies: impl Iterator<Item = Wanted<'a>>,
        slot: fn(usize) -> usize,
        options: Options,
    ) -> Self {
        let mut files = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
        for copy @ (_, Instance { unit, .. }) in copies.filter(|_| options.effort.steps > 0) {
            files.entry(unit.main_file()).or_default().entry(unit.file.id()).or_default().push(copy);
        }
        let builds: Vec<_> = files.values().flat_map(|builds| builds.iter().enumerate()).collect();
        let each = builds.into_par_iter().map(|(nth, (&id, wanted))| (id, prove(wanted, slot(nth), options)));
        Self(each.collect())
    }

    pub fn of(&self, instance: Instance, family: Family) -> Option<&Proved> {
        Some(&self.0.get(&instance.unit.file.id())?.get(&instance.index)?[family as usize])
    }
}

/// A unit's functions in the IR.
pub struct Bodies {
    module: Module,
    /// For each function, the IR's block for each of the compiler's.
    blocks: Vec<FxHashMap<u32, Block>>,
    /// Each source, and its text once some function of it is put into words.
    sources: Vec<(Source, OnceLock<Option<Text>>)>,
    /// For each function: its first line, its last, and its quotes once they are needed.
    quotes: Vec<(Line, u32, OnceLock<Option<Quotes>>)>,
}

/// Where the lines of a source are, and its text as it was compiled.
type Text = (Vec<Range<usize>>, Vec<u8>);

impl Bodies {
    pub fn of(unit: &Unit, lower: Lower) -> Result<Self> {
        let Lowered { module, origins } = lower(&unit.file.bodies()?)?;
        let by_number =
            |origin: &Origin| origin.block_numbers.iter().map(|(block, &number)| (number, block)).collect();
        let blocks: Vec<_> = origins.values().map(by_number).collect();
        ensure!(blocks.len() == unit.record.functions.len(), "its unit file is damaged; compile it again");
        let functions = module.functions.values().as_slice();
        functions.par_iter().try_for_each(|function| verify_function(&module, function))?;
        let sources = unit.record.sources.iter().map(|source| (source.clone(), OnceLock::new())).collect();
        let quotes = unit.record.functions.iter().map(|own| (own.line, own.last_line, OnceLock::new()));
        Ok(Self { module, blocks, sources, quotes: quotes.collect() })
    }

    pub fn analysis(&self) -> primrose_ranges::Unit<'_> {
        primrose_ranges::Unit::new(&self.module, Default::default())
    }

    /// The prover of `function`, as `instance` has it in this unit.
    pub fn prover<'a>(
        &'a self,
        analysis: &'a primrose_ranges::Unit<'a>,
        function: &'a Function,
        instance: Instance,
        family: Family,
    ) -> Prover<'a> {
        let host = Placement { blocks: &self.blocks[instance.index], instance };
        Prover::new(&self.module, analysis, Func::new(instance.index), (&function.model, family), &host)
    }

    /// The prover of a function's first copy, which words conditions and reasons as the source does.
    pub fn narrator<'a>(
        &'a self,
        analysis: &'a primrose_ranges::Unit<'a>,
        function: &'a Function,
        family: Family,
    ) -> Prover<'a> {
        self.prover(analysis, function, function.instances[0], family).quoting(self)
    }
}

impl Quoter for Bodies {
    fn quotes(&self, func: Func) -> Option<&Quotes> {
        let (body, (first, last, quotes)) = (&self.module[func], &self.quotes[func.index()]);
        let quote = || {
            body.loc.filter(|loc| loc.line == first.number)?;
            let (source, text) = self.sources.get(first.source as usize)?;
            let read = || source.text().map(|text| (line_ranges(&text).collect(), text));
            let (lines, text) = text.get_or_init(read).as_ref()?;
            let own = lines.get((first.number as usize).checked_sub(1)?..lines.len().min(*last as usize))?;
            Some(Quotes::new(&self.module, body, &text[own.first()?.start..own.last()?.end]))
        };
        quotes.get_or_init(quote).as_ref()
    }
}

/// Where one copy of a function has its segments in the IR.
struct Placement<'a> {
    blocks: &'a FxHashMap<u32, Block>,
    instance: Instance<'a>,
}

impl SegmentMap for Placement<'_> {
    fn block(&self, segment: Segment) -> Option<Block> {
        let record = self.instance.record();
        // A jump from another function arrives by no edge of the IR's.
        let is_arrival = segment != Flow::ENTRY && record.flow.predecessors(segment).is_empty();
        self.blocks.get(&record.segment(segment).host_block).copied().filter(|_| !is_arrival)
    }

    fn edges(&self, segment: Segment, exit: usize) -> Option<Vec<(Block, Block)>> {
        let edges = self.instance.unit.record.host_edges(self.instance.index, segment, exit).into_iter();
        edges.map(|(from, to)| Some((*self.blocks.get(&from)?, *self.blocks.get(&to)?))).collect()
    }
}

/// The proofs of the `wanted` functions of a unit, and perhaps of others. `build` tells it from other builds of
/// its file, so that a new build takes the place of the old one in the cache.
fn prove(wanted: &[Wanted], build: usize, Options { lower, effort, .. }: Options) -> UnitProofs {
    let unit = wanted[0].1.unit;
    let source = &unit.record.sources[0].path;
    let entry = Entry::new("proofs", &(source, build), "proofs").ok();
    let own_stamp = std::env::current_exe().ok().and_then(|program| Stamp::of(&program));
    let key = (unit.file.id().to_string(), own_stamp, effort.steps, effort.uses_solver);
    let cached = entry.as_ref().and_then(Entry::read).and_then(|bytes| {
        let (stored_key, rest) = postcard::take_from_bytes(&bytes).ok()?;
        (key == stored_key).then(|| postcard::from_bytes(rest).ok())?
    });
    let mut proofs: UnitProofs = cached.unwrap_or_default();
    let missing: Vec<_> =
        wanted.iter().filter(|(_, instance)| !proofs.contains_key(&instance.index)).collect();
    if missing.is_empty() {
        return proofs;
    }
    let bodies = match Bodies::of(unit, lower) {
        Ok(bodies) => bodies,
        Err(error) => {
            terminal::warning(format_args!("no path in {source} is proved infeasible: {error:#}"));
            return proofs;
        }
    };
    let analysis = bodies.analysis();
    proofs.par_extend(missing.into_par_iter().filter_map(|&(function, instance)| {
        let search = |family| {
            let paths = &function.paths[family];
            if paths.roots().is_empty() {
                return Proved::default();
            }
            let proofs = bodies.prover(&analysis, function, instance, family).search(paths, effort);
            Proved { infeasible: proofs.count(paths), proofs: proofs.list().to_vec() }
        };
        // A fault in the prover must not cost the user the coverage figures.
        let proved = catch_unwind(AssertUnwindSafe(|| Family::ALL.map(search))).inspect_err(|_| {
            let name = &function.record().name;
            terminal::warning(format_args!("no path of `{name}` is proved infeasible, for the fault above"));
        });
        progress::advance();
        Some((instance.index, proved.ok()?))
    }));
    // A cache that cannot be written costs only time.
    if let (Some(entry), Ok(bytes)) = (entry, postcard::to_stdvec(&(&key, &proofs))) {
        entry.replace(&bytes).ok();
    }
    proofs
}

/// A proof's shortest contradiction, in the source's terms.
pub fn reason(prover: Option<&mut Prover>, proof: &Proof) -> String {
    let explained = prover.and_then(|prover| prover.explain(proof));
    explained.unwrap_or_else(|| "its tests contradict each other".to_owned())
}

const UNCOUNTED: &str =
    "; the figures still count the path, since the search did not find this (`--solver` looks harder)";

/// A proof against one path that the search has none for. A prover knows one build of a function, so there is none
/// where others may differ, or where a run has shown up one of its proofs.
pub fn late_proof(prover: Option<&mut Prover>, function: &Judged, path: &[Vertex]) -> Option<Proof> {
    prover.filter(|_| function.instances.len() == 1 && !function.has_refuted_proof())?.check(path)
}

/// Words proofs. It keeps the last unit's bodies, since a report goes file by file.
pub struct Explainer {
    lower: Lower,
    last: Option<(UnitId, Bodies)>,
}

impl Explainer {
    pub fn new(lower: Lower) -> Self {
        Self { lower, last: None }
    }

    pub fn reasons(&mut self, function: &Function, family: Family, proofs: &[&Proof]) -> Vec<String> {
        if proofs.is_empty() {
            return Vec::new();
        }
        self.with_prover(function, family, |mut prover| {
            proofs.iter().map(|proof| reason(prover.as_deref_mut(), proof)).collect()
        })
    }

    /// For each uncovered path, why no run takes it and what that assumes, if there is a proof or one can be found.
    pub fn verdicts(
        &mut self,
        function: &Judged,
        family: Family,
        paths: &[Vec<Vertex>],
    ) -> Vec<Option<(String, Assumptions)>> {
        if paths.is_empty() {
            return Vec::new();
        }
        self.with_prover(function, family, |mut prover| {
            let verdict = |path: &Vec<Vertex>| {
                let known = function.feasibility[family].proofs.against(path).cloned();
                let note = if known.is_some() { "" } else { UNCOUNTED };
                let proof = known.or_else(|| late_proof(prover.as_deref_mut(), function, path))?;
                Some((reason(prover.as_deref_mut(), &proof) + note, proof.assumes))
            };
            paths.iter().map(verdict).collect()
        })
    }

    fn with_prover<T>(
        &mut self,
        function: &Function,
        family: Family,
        work: impl FnOnce(Option<&mut Prover>) -> T,
    ) -> T {
        let unit = function.instances[0].unit;
        let id = unit.file.id();
        if self.last.as_ref().is_none_or(|(kept, _)| *kept != id) {
            self.last = Bodies::of(unit, self.lower).ok().map(|bodies| (id, bodies));
        }
        let analysed = self.last.as_ref().map(|(_, bodies)| (bodies, bodies.analysis()));
        work(analysed.as_ref().map(|(bodies, analysis)| bodies.narrator(analysis, function, family)).as_mut())
    }
}
