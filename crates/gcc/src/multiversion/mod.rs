//! Multiversioning one unit. While GCC compiles, the plugin's questions go to the planner. When the assembly is complete,
//! `trial` assembles it for the planner to judge, and `rewriter` edits the text to match the verdicts.

pub mod declared;
mod editor;
mod facts;
mod guards;
mod line;
pub mod lto;
mod options;
mod outlining;
mod rewriter;
mod steering;
mod trial;

use std::borrow::Cow;
use std::cell::LazyCell;

use anyhow::{Context, Result, bail, ensure};
use bstr::{BStr, BString, ByteSlice};
use primrose_base::contain;
use primrose_base::files::read_plain_file;
use primrose_ir::{Block, Func, Module};
use primrose_planner::clones::inline_assembly::{Precautions, has_macros, precautions};
use primrose_planner::clones::{
    Checkpoint, Definition, Needs, Obstacle, Options, Outline, Planner, Reason, Regions, Trial, Version,
};
use primrose_planner::diagnostics::{Diagnostics, Location};
use primrose_versions::preprocessor::{self, FixedVectors};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

use self::facts::{BUILTINS, Facts};
use self::options::Copies;
use self::outlining::{INHERITED_ATTRIBUTES, Nest};
use self::rewriter::{Emitted, Listing};
use crate::export;
use crate::features::Switches;
use crate::unit::Unit;
use crate::wire::Reply;

#[derive(Deserialize)]
pub enum Request<'a> {
    Emitted(Emitted, Definition),
    /// How many copies to take of a function before its inner loops are unrolled.
    Nest(export::Function, #[serde(borrow)] Facts<'a>),
    /// Whether we need the function's body.
    Describe(Facts<'a>),
    /// With whether its clones are to be those early copies.
    Select(export::Function, bool),
    Rows(Steerable),
    ScalarLoops(Steerable),
    FinishedLoops(Steerable),
    Vectorised(export::Function),
    Optimised(BString, Needs, Option<export::Function>),
    Movable(BString, Vec<Nest>),
    Outline(BString),
    Guards(BString),
    /// The names that show a source to pick its own vectors.
    Signs(Switches<'a>),
    /// Those of them that the preprocessor saw, and the files that it read.
    Sources(Vec<&'a str>, Vec<BString>),
}

/// The compiler's and the C library's own headers test every feature.
const TOOLCHAIN_FOLDERS: [&str; 3] = ["/lib/gcc/", "/c++/", "/bits/"];

/// A clone whose loops we may keep a pass away from.
#[derive(Deserialize)]
pub struct Steerable {
    body: export::Function,
    /// The headers of the loops that have a pragma, which are the user's to steer.
    with_pragma: Vec<u32>,
}

#[derive(Default)]
pub struct Service {
    /// Present if there are targets for this machine and ABI.
    planner: Option<Planner>,
    omits_records: bool,
    /// Whether the current function's own compile asked for no records, and the functions for which that held.
    omits_own_record: bool,
    unrecorded: FxHashSet<String>,
    faults: FxHashSet<Location>,
    /// For each clone with inline assembly.
    precautions: FxHashMap<BString, Precautions>,
    /// Of the function that was described last.
    allows_outlining: bool,
    /// GCC's index of each block of the function whose nests may be outlined next.
    block_indices: Vec<u32>,
    /// The clones that have a guard.
    guarded: Vec<BString>,
    fixed_vectors: Option<FixedVectors>,
    /// In the order of the text.
    emitted: Vec<Emitted>,
    definitions: FxHashMap<BString, Definition>,
}

impl Service {
    /// There are `options` if the user asked for multiversioning. Hand-written versions are dispatched under every command.
    pub fn new(unit: &Unit, options: Option<&Options>) -> Result<Self> {
        let planner =
            unit.target_architecture().map(|architecture| Planner::new(architecture, options, BUILTINS));
        let omits_records = options.is_some_and(|options| options.omits_records);
        Ok(Self { planner: planner.transpose()?, omits_records, ..Self::default() })
    }

    /// At link time, takes up the options of the function that comes next.
    fn follow(&mut self, options: &Options) -> Result<()> {
        self.omits_own_record = options.omits_records;
        self.planner.as_mut().map_or(Ok(()), |planner| planner.follow(options))
    }

    pub fn declare(&mut self, request: declared::Request, reply: &mut Reply) -> Result<()> {
        let planner = self.planner.as_mut().context("there are no versions for this machine")?;
        declared::handle(&mut planner.declared, &mut self.faults, request, reply)
    }

    pub fn handle(&mut self, unit: &Unit, request: Request, reply: &mut Reply) -> Result<()> {
        let notes = &mut reply.diagnostics;
        match (request, &mut self.planner) {
            (Request::Emitted(emitted, definition), _) => {
                self.definitions.insert(emitted.symbol.clone(), definition);
                self.emitted.push(emitted);
                Ok(())
            }
            (Request::Nest(..), None) => reply.write(&0_usize),
            (Request::Describe(_), None) => reply.write(&false),
            (Request::Signs(_), None) => reply.write(&0_usize),
            (_, None) => bail!("the plugin asked about a clone out of turn"),
            (Request::Nest(body, facts), Some(planner)) => {
                let count = planner.most_clones(&facts.symbol, &facts.obstacles(unit));
                let gains =
                    count > 0 && facts.vectorises_freely() && !headers(&body, steering::rows).is_empty();
                reply.write(&if gains { count } else { 0 })
            }
            (Request::Describe(facts), Some(planner)) => {
                self.unrecorded.extend(self.omits_own_record.then(|| facts.symbol.to_string()));
                let architecture = planner.architecture;
                self.allows_outlining = facts.allows_outlining(unit);
                let neutral = facts.neutral(unit, architecture, planner.keeps_level);
                let clones = planner.describe(&neutral);
                for clone in clones.iter_mut().filter(|_| !facts.assembly.is_empty()) {
                    match precautions(architecture, &facts.assembly, neutral.growth(&clone.target)) {
                        Ok(found) => drop(self.precautions.insert(clone.symbol.clone(), found)),
                        Err(obstacle) => clone.reject(obstacle),
                    }
                }
                reply.write(&clones.iter().any(Version::is_live))
            }
            (Request::Select(body, is_early), Some(planner)) => {
                let copies = analyse(planner, &body, notes, |planner, notes, module, func| {
                    let source = Regions::new(module, func);
                    let plan = planner.select(body.symbol(), &source, !is_early, notes);
                    if plan.trial == Trial::BeforeOutlining {
                        self.block_indices = body.blocks.iter().map(|block| block.index).collect();
                    }
                    Copies::new(planner.architecture, plan, &source, &self.precautions)
                });
                reply.write(&copies.unwrap_or_default())
            }
            (Request::Signs(switches), Some(Planner { architecture, targets, .. })) => {
                reply.write(&preprocessor::signs(*architecture, targets, switches.baseline(*architecture)))
            }
            (Request::Sources(signs, files), Some(planner)) => {
                let files = files
                    .iter()
                    .filter(|file| !TOOLCHAIN_FOLDERS.iter().any(|folder| file.contains_str(folder)));
                let texts = files.filter_map(|file| read_plain_file(&file.to_path_lossy()));
                self.fixed_vectors = preprocessor::find(planner.architecture, &signs, texts);
                Ok(())
            }
            (Request::Rows(clone), _) => reply.write(&clone.steer(steering::rows)),
            (Request::ScalarLoops(clone), _) => reply.write(&clone.steer(|regions| regions.scalar_loops())),
            (Request::FinishedLoops(clone), _) => reply.write(&clone.steer(steering::finished_loops)),
            (Request::Movable(symbol, nests), Some(planner)) => {
                let movable =
                    nests.iter().filter(|nest| self.allows_outlining && nest.is_frame_independent());
                let headers: FxHashSet<_> = movable.map(|nest| nest.header).collect();
                let blocks = (0..).zip(&self.block_indices).filter(|(_, index)| headers.contains(index));
                planner.allow_nests(&symbol, blocks.map(|(block, _)| Block::from_u32(block)));
                Ok(())
            }
            (Request::Outline(symbol), Some(planner)) => {
                let named = |Outline { header, symbol }| {
                    Some((*self.block_indices.get(header.as_u32() as usize)?, symbol))
                };
                let outlines: Vec<_> = planner.outlines(&symbol).into_iter().filter_map(named).collect();
                reply.write(&(INHERITED_ATTRIBUTES, outlines))
            }
            (Request::Guards(symbol), Some(planner)) => {
                let clones = planner.guards(&symbol);
                self.guarded.extend_from_slice(&clones);
                reply.write(&clones.iter().map(|clone| (clone, guards::flag(clone))).collect::<Vec<_>>())
            }
            (Request::Vectorised(body), Some(planner)) => {
                analyse(planner, &body, notes, |planner, _, module, func| {
                    planner.review(body.symbol(), Checkpoint::Vectorised(&Regions::new(module, func)))
                });
                reply.write(&planner.next(body.symbol()))
            }
            (Request::Optimised(symbol, needs, body), Some(planner)) => {
                match &body {
                    None => planner.review(&symbol, Checkpoint::Optimised(needs, None)),
                    Some(body) => drop(analyse(planner, body, notes, |planner, _, module, func| {
                        planner.review(&symbol, Checkpoint::Optimised(needs, Some((module, &module[func]))))
                    })),
                }
                reply.write(&planner.next(&symbol))
            }
        }
    }

    /// The unit's assembly with its losing versions gone, its stubs in place and its verdicts recorded.
    pub fn finish<'a>(
        &mut self,
        unit: &Unit,
        assembly: &'a BStr,
        reply: &mut Reply,
    ) -> Result<Cow<'a, BStr>> {
        let Some(planner) = self.planner.take() else { return Ok(Cow::Borrowed(assembly)) };
        let (emitted, definitions) = (&self.emitted, std::mem::take(&mut self.definitions));
        let guarded: Vec<_> =
            self.guarded.iter().map(|clone| (clone.clone(), definitions.contains_key(clone))).collect();
        let listing = Listing {
            architecture: planner.architecture,
            text: assembly,
            functions: emitted,
            guarded: &guarded,
        };
        let Some(mut compiled) = planner.finish(definitions) else { return Ok(Cow::Borrowed(assembly)) };
        let bounds = emitted.iter().flat_map(|body| [body.span.start, body.span.end]).chain([assembly.len()]);
        ensure!(bounds.is_sorted(), "the plugin's functions do not lie apart in the assembly");
        let has_macros = LazyCell::new(|| has_macros(assembly));
        let trusts =
            |clone: &Version| self.precautions.get(&clone.symbol).is_some_and(|own| own.trusts_mnemonics);
        compiled.reject_if(Obstacle::AsmMacro.into(), |clone| trusts(clone) && *has_macros);
        match trial::assemble(unit, &listing, &mut compiled) {
            Ok(object) => compiled.judge(&object, &mut reply.diagnostics),
            // The user's own assembly is at fault. The real assembler says so, and we have nothing to add.
            Err(_) => compiled.reject_if(Reason::DoesNotAssemble, |_| true),
        }
        let mut text = listing.rewrite(&compiled.dispatch_plan())?;
        let mut record = compiled.record(unit.reproducible_name());
        record.fixed_vectors = self.fixed_vectors.take();
        record.functions.retain(|function| !self.unrecorded.contains(&function.symbol));
        if !self.omits_records && !record.functions.is_empty() {
            text.extend(record.assembly());
        }
        Ok(Cow::Owned(text.into()))
    }
}

impl Steerable {
    fn steer(&self, pick: impl FnOnce(&Regions) -> Vec<Block>) -> Vec<u32> {
        headers(&self.body, pick).into_iter().filter(|header| !self.with_pragma.contains(header)).collect()
    }
}

/// GCC's indices of the loop headers that `pick` gives. They are only advice, so a body that cannot be analysed has none,
/// and the next question about it reports the cause.
fn headers(body: &export::Function, pick: impl FnOnce(&Regions) -> Vec<Block>) -> Vec<u32> {
    let headers = with_ir(body, |module, func| pick(&Regions::new(module, func))).unwrap_or_default();
    headers.into_iter().filter_map(|header| Some(body.blocks.get(header.as_u32() as usize)?.index)).collect()
}

/// Runs `work` on a body's IR. If that fails, the function is built plain, and the user is told.
fn analyse<T>(
    planner: &mut Planner,
    body: &export::Function,
    notes: &mut Diagnostics,
    work: impl FnOnce(&mut Planner, &mut Diagnostics, &Module, Func) -> T,
) -> Option<T> {
    let outcome = with_ir(body, |module, func| work(planner, notes, module, func));
    outcome.map_err(|error| planner.abandon(body.symbol(), &error.to_string(), notes)).ok()
}

fn with_ir<T>(body: &export::Function, work: impl FnOnce(&Module, Func) -> T) -> Result<T> {
    contain(|| {
        let mut module = Module::default();
        let (func, _) = body.lower(&mut module);
        primrose_ir::verify_function(&module, &module[func])?;
        Ok(work(&module, func))
    })
}
