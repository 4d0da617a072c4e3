//! Coverage. The plugin describes each function; we plan its code, record it, and complete the unit's assembly.

mod blocks;
mod check;
mod conditionals;
mod edits;
mod graph;
mod invocation;
mod line_directives;
mod pieces;
pub mod supervisor;
mod tail_calls;
mod text;

use std::io::{Seek, Write};
use std::os::unix::ffi::OsStringExt;

use anyhow::{Context, Result};
use bstr::{BStr, BString};
use primrose_coverage::embed::{Embedder, Target, runtime};
use primrose_coverage::record::{Detour, FunctionRecord, Line, PieceRecord, Source, Template};
use primrose_coverage::{Record, UnitFile, folder};
use primrose_host::bodies::Bodies;
use primrose_paths::Model;
use primrose_paths::track::{Method, Steps, choose};
use primrose_planner::cover::Options;
use rustc_hash::FxHashMap;
use serde::Deserialize;

use self::blocks::Function;
use self::conditionals::{Computed, Flag, Folded, Spans};
use self::edits::Edits;
use self::graph::Graph;
use self::line_directives::LineDirectives;
use self::pieces::{Part, Pieces};
use self::text::Texts;
use crate::unit::Unit;
use crate::wire::Reply;
use primrose_base::MemoryFile;
use primrose_base::cache::Entry;
use primrose_planner::diagnostics::{Location, Severity};

#[derive(Deserialize)]
pub enum Request<'a> {
    /// Those that the unit includes.
    Files(#[serde(borrow)] Vec<&'a BStr>),
    Function(Function),
    /// Each one's name, file, line and column, and whether it is instantiated.
    Templates(Vec<(&'a BStr, &'a BStr, u32, u32, bool)>),
    IsConditional(Spans),
    Conditional(Folded),
    Flag(Flag),
    Computed(Computed),
    /// Whether it is no more than a comparison, and its text.
    Arithmetic(bool, Spans),
}

pub(crate) struct Service {
    method: Method,
    /// From the first covered function on.
    embedder: Option<Embedder>,
    record: Record,
    /// For each name and each path of a file, its place in the record.
    sources: FxHashMap<BString, u32>,
    directives: LineDirectives,
    texts: Texts,
}

impl Service {
    pub fn new(options: Options, unit: &Unit) -> Self {
        let (record, sources) = (Record::default(), FxHashMap::default());
        let mut service = Self {
            method: options.method,
            embedder: None,
            record,
            sources,
            directives: LineDirectives::default(),
            texts: Texts::default(),
        };
        service.source(unit.source.as_ref());
        service
    }

    pub fn handle(&mut self, unit: &Unit, request: Request, reply: &mut Reply) -> Result<()> {
        match request {
            Request::Function(function) => {
                let edits = function
                    .has_users_code(&unit.language)
                    .then(|| self.instrument(&function, target(unit)?));
                reply.write(&edits.transpose()?)?;
            }
            Request::IsConditional(spans) => reply.write(&spans.ends_in_conditional(&mut self.texts))?,
            Request::Conditional(folded) => reply.write(&folded.comparison(&mut self.texts))?,
            Request::Flag(flag) => reply.write(&flag.is_negated(&mut self.texts))?,
            Request::Computed(computed) => reply.write(&computed.is_first_plain(&mut self.texts))?,
            Request::Arithmetic(is_comparison, spans) => {
                reply.write(&spans.is_arithmetic(is_comparison, &mut self.texts))?
            }
            Request::Templates(templates) => {
                for (name, file, number, column, is_instantiated) in templates {
                    let line = Line { source: self.source(file), number };
                    self.record.templates.push(Template {
                        name: name.to_string(),
                        line,
                        column,
                        is_instantiated,
                    });
                }
            }
            Request::Files(files) => {
                self.directives.read(unit.source.as_ref());
                for &file in files.iter().filter(|&&file| file != unit.source) {
                    self.directives.read(file);
                }
                for file in files {
                    if self.directives.locate(file).is_file() {
                        self.source(file);
                    }
                }
            }
        }
        Ok(())
    }

    fn source(&mut self, name: &BStr) -> u32 {
        if let Some(&known) = self.sources.get(name) {
            return known;
        }
        let named = self.directives.locate(name);
        let path =
            named.canonicalize().or_else(|_| std::path::absolute(named)).unwrap_or_else(|_| named.into());
        let spelled = BString::from(path.clone().into_os_string().into_vec());
        let index = *self.sources.entry(spelled.clone()).or_insert_with(|| {
            self.record.sources.push(Source { path: spelled, hash: Source::hash_of(&path) });
            self.record.sources.len() as u32 - 1
        });
        self.sources.insert(name.into(), index);
        index
    }

    fn instrument(&mut self, function: &Function, target: Target) -> Result<Edits> {
        let files: Vec<_> = function.files.iter().map(|file| self.directives.locate(file.as_ref())).collect();
        files.iter().for_each(|file| self.texts.load(file));
        let graph = Graph::new(function, &files.iter().map(|file| self.texts.get(file)).collect::<Vec<_>>());
        let pieces = Pieces::new(graph.nodes)?;
        let (model, steps) = (Model::new(pieces.flow.clone()), Steps::new(&pieces.flow));
        // A suspended coroutine keeps one word.
        let method = if graph.suspensions.is_empty() { self.method } else { Method::Automaton };
        let plan = choose(&model, &steps, method, function.optimised);
        let embedder = self.embedder.get_or_insert_with(|| Embedder::new(target));
        let sites = embedder.add_function(&plan, function.optimised);
        let mut edits = Edits::new(function, &pieces, &plan, &sites, target);
        if !graph.suspensions.is_empty() {
            edits.carry_state(
                &graph.suspensions,
                &graph.resumptions,
                embedder.add_frame_lookup(function.optimised),
                target,
            );
        }
        edits.copy_when_deep(function, tail_calls::hidden_tail_calls(function), embedder, target);

        let mut sources = vec![None; function.files.len()];
        let mut line = |line: blocks::Line| Line {
            source: *sources[line.file]
                .get_or_insert_with(|| self.source(function.files[line.file].as_ref())),
            number: line.number,
        };
        let (first_line, last_line) = function.extent();
        let first_line = line(first_line);
        let piece = |part: &Part| PieceRecord {
            host_block: part.block.map_or(PieceRecord::NO_BLOCK, |block| function.blocks[block].index),
            begins_block: part.begins_block,
            column: part.column,
            lines: part.lines.iter().copied().map(&mut line).collect(),
            choices: part.ways.iter().map(|way| way.choice.clone()).collect(),
        };
        let records: Vec<_> = pieces.parts.iter().map(piece).collect();
        for ((piece, part), record) in model.flow.pieces().zip(pieces.parts).zip(&records) {
            let ways = (0..)
                .zip(part.ways)
                .filter(|(_, way)| way.route != record.edge_to(&records[way.to]).as_slice());
            let index = self.record.functions.len() as u32;
            self.record
                .detours
                .extend(ways.map(|(exit, way)| Detour { exit: (index, piece, exit), edges: way.route }));
        }
        self.record.functions.push(FunctionRecord {
            symbol: function.symbol.clone(),
            name: function.name(),
            line: first_line,
            last_line,
            code: function.code,
            flow: model.flow,
            pieces: records,
            layout: plan.layout,
        });
        Ok(edits)
    }

    /// Registers the unit, and adds its data and the runtime to its assembly.
    pub fn finish(
        &self,
        unit: &Unit,
        assembly: BString,
        bodies: &Bodies,
        reply: &mut Reply,
    ) -> Result<BString> {
        if self.record.functions.is_empty() && self.record.templates.is_empty() {
            return Ok(assembly);
        }
        let file = UnitFile::new(&self.record, &bodies.encode()?);
        let folder = folder::for_build().context("cannot find the working folder")?;
        let finished = match &self.embedder {
            Some(embedder) => embedder.finish(&assembly, &file, &compiled_runtime(unit)?, &folder)?.into(),
            None => assembly,
        };
        if let Err(error) = folder::register(&folder, file) {
            reply.diagnostics.add(
                Severity::Note,
                Location::default(),
                format!("primrose: {}", folder::not_registered(&folder, &error.into())),
            );
        }
        Ok(finished)
    }
}

fn target(unit: &Unit) -> Result<Target> {
    let architecture = unit.target_architecture().context(
        "coverage needs 64-bit x86-64 or little-endian AArch64 code; compile this file without `primrose cover`",
    )?;
    let value =
        |option: &str| unit.options.iter().rev().find_map(|word| word.strip_prefix(option.as_bytes()));
    Ok(Target {
        architecture,
        far: value("-mcmodel=").is_some_and(|model| model == b"large"),
        return_thunks: value("-mfunction-return=").is_some_and(|way| way != b"keep"),
    })
}

fn compiled_runtime(unit: &Unit) -> Result<Vec<u8>> {
    let target = target(unit)?;
    let mut command = unit.driver()?;
    // Tests hold the runtime to its warnings; a user's newer compiler must not fail on new ones.
    command.args(runtime::options(target)).args(cfg!(debug_assertions).then_some("-Werror"));
    let inputs = (runtime::SOURCE, format!("{command:?}"), target, unit.compiler_version);
    let compiled = Entry::new("runtimes", &inputs, "cover.s")?.read_or_build(|_| {
        let mut source = MemoryFile::new()?;
        source.file.write_all(runtime::SOURCE.as_bytes())?;
        source.file.rewind()?;
        MemoryFile::output_of(command.args(["-S", "-x", "c"]).arg(source.path()))
            .context("cannot compile the coverage runtime")
    })?;
    runtime::package(&compiled, target)
}
