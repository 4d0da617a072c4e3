//! The coverage planner. A host describes each function to a [`Planner`], and makes the edits that come back.
//!
//! A [`description`] is reduced to the `graph` of the source's decisions and cut into `segments`, whose paths are
//! tracked by the [`edits`]. The unit's record says what the tracking means.

mod decisions;
pub mod description;
pub mod edits;
mod graph;
mod line_directives;
mod options;
mod segments;
pub mod tail_calls;
pub mod text;

use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use bstr::{BStr, BString};
use primrose_coverage::embed::{Embedder, Target};
use primrose_coverage::record::{
    self, Anchor, Build, DecisionRecord, Detour, FunctionRecord, Line, SegmentRecord, Source, Token,
};
use primrose_coverage::{Record, UnitFile, folder};
use primrose_paths::Model;
use primrose_paths::mcdc::Test;
use primrose_paths::track::{Layout, Method, Steps, choose};
use rustc_hash::FxHashMap;

use self::decisions::Decision;
use self::description::{Function, SourcePosition, Template, Tested};
use self::edits::Edits;
use self::line_directives::LineDirectives;
pub use self::options::{DEFAULT_MEMORY, Machine, Options};
use self::segments::{SegmentInfo, Segments};
use self::text::{Text, Texts};
use crate::diagnostics::{Diagnostics, Location, Severity};

/// Plans one translation unit.
#[derive(Default)]
pub struct Planner {
    method: Method,
    main_file: BString,
    /// From the first function on.
    embedder: Option<Embedder>,
    record: Record,
    /// For each name and each path of a file, its place in the record.
    sources: FxHashMap<BString, u32>,
    directives: LineDirectives,
    /// A host that reads the source too can share these.
    pub texts: Texts,
}

/// A unit whose functions have all been planned.
pub struct CoveredUnit<'p> {
    pub file: UnitFile,
    /// Where its data goes, unless the program is told otherwise.
    pub folder: PathBuf,
    /// It has the code of the sites. A unit with nothing but templates has none.
    pub embedder: Option<&'p Embedder>,
}

impl Planner {
    pub fn new(method: Method, main_file: &BStr) -> Self {
        let mut planner = Self { method, main_file: main_file.into(), ..Self::default() };
        planner.source(main_file);
        planner
    }

    /// What reports are to say of how the unit was compiled.
    pub fn set_build(&mut self, compiler: String, architecture: String, flags: Vec<String>) {
        let primrose = env!("CARGO_PKG_VERSION").into();
        self.record.build = Some(Build { primrose, compiler, architecture, flags });
    }

    /// The files that the unit includes. They come first, since their `#line` directives say where lines are.
    pub fn add_files(&mut self, files: &[&BStr]) {
        self.directives.read(self.main_file.as_ref());
        files.iter().filter(|&&file| file != self.main_file).for_each(|file| self.directives.read(file));
        for file in files {
            if self.directives.locate(file).is_file() {
                self.source(file);
            }
        }
    }

    /// Of the file that the compiler calls `name`.
    pub fn text(&mut self, name: &BStr) -> Rc<Text> {
        let file = self.directives.locate(name);
        self.texts.load(file);
        self.texts.get(file).clone()
    }

    pub fn add_template(&mut self, &Template { name, file, line, column, is_instantiated }: &Template) {
        let line = Line { source: self.source(file), number: line };
        self.record.templates.push(record::Template {
            name: name.to_string(),
            line,
            column,
            is_instantiated,
        });
    }

    /// Records the function, and gives the code that tracks its paths. A unit has one target.
    pub fn plan(&mut self, function: &Function, target: Target) -> Result<Edits> {
        ensure!(function.is_consistent(), "the description of `{}` is malformed", function.name);
        let files: Vec<_> = function.files.iter().map(|file| self.directives.locate(file.as_ref())).collect();
        files.iter().for_each(|file| self.texts.load(file));
        let graph =
            graph::of(function, &files.iter().map(|file| &**self.texts.get(file)).collect::<Vec<_>>());
        let segments = Segments::new(graph.nodes)?;
        let (mut model, steps) = (Model::new(segments.flow.clone()), Steps::new(&segments.flow));
        let decisions = decisions::of(function, &segments, &steps);
        model.decisions = decisions.iter().map(|decision| decision.diagram.clone()).collect();
        // A suspended coroutine keeps one word, and only tuned sites have bitsets.
        let is_free = graph.suspensions.is_empty() && matches!(target, Target::Tuned(_));
        let method = if is_free { self.method } else { Method::Automaton };
        let plan = choose(&model, &steps, method, function.optimised);
        let embedder = self.embedder.get_or_insert_with(|| Embedder::new(target));
        let sites = embedder.add_function(&plan, function.optimised);
        let mut edits = Edits::new(function, &segments, &plan, &sites);
        edits.carry_state(&graph.suspensions, &graph.resumptions, embedder, function.optimised);
        // Firmware has no room for the table, nor a stack that is deep enough to need it.
        if !matches!(target, Target::Bare { .. }) {
            edits.copy_when_deep(function, embedder);
        }
        self.record_function(function, segments, plan.layout);
        self.record_decisions(function, decisions);
        Ok(edits)
    }

    /// Nothing if there is nothing to cover. `bodies` are stored beside the record.
    pub fn finish(&self, bodies: &[u8]) -> Result<Option<CoveredUnit<'_>>> {
        if self.record.functions.is_empty() && self.record.templates.is_empty() {
            return Ok(None);
        }
        let folder = folder::for_build().context("cannot find the working folder")?;
        Ok(Some(CoveredUnit {
            file: UnitFile::new(&self.record, bodies),
            folder,
            embedder: self.embedder.as_ref(),
        }))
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

    /// Of the function that was recorded last.
    fn record_decisions(&mut self, function: &Function, decisions: Vec<Decision>) {
        let sources: Vec<_> = function.files.iter().map(|file| self.sources.get(file).copied()).collect();
        let record = self.record.functions.last().expect("it was recorded");
        let anchor = |(test, tested): (&Test, Option<&Tested>)| {
            let &Tested { anchor, token, role, is_anchor_outside, .. } = tested?;
            let [anchor, own] = [anchor, token].map(|SourcePosition { line, column, .. }| {
                let source = sources[line.file].filter(|_| line.number != 0)?;
                Some(Token::new(
                    Line { source, number: line.number },
                    column,
                    record.branch_line(test.segment),
                ))
            });
            Some(Anchor { token: anchor, own, role, is_outside: is_anchor_outside })
        };
        let each = |Decision { diagram, tested }| DecisionRecord {
            anchors: diagram.tests.iter().zip(tested).map(anchor).collect(),
            diagram,
        };
        let records = decisions.into_iter().map(each).collect();
        self.record.decisions.push(records);
    }

    fn record_function(
        &mut self,
        function: &Function,
        Segments { flow, infos, .. }: Segments,
        layout: Layout,
    ) {
        let mut sources = vec![None; function.files.len()];
        let mut line = |line: description::Line| Line {
            source: *sources[line.file]
                .get_or_insert_with(|| self.source(function.files[line.file].as_ref())),
            number: line.number,
        };
        let (first_line, last_line) = function.extent();
        let first_line = line(first_line);
        let record = |info: &SegmentInfo| SegmentRecord {
            host_block: info.block.map_or(SegmentRecord::NO_BLOCK, |block| function.blocks[block].index),
            begins_block: info.begins_block,
            column: info.column,
            lines: info.lines.iter().copied().map(&mut line).collect(),
            choices: info.edges.iter().map(|edge| edge.choice.clone()).collect(),
        };
        let records: Vec<_> = infos.iter().map(record).collect();
        let index = self.record.functions.len() as u32;
        for ((segment, info), record) in flow.segments().zip(infos).zip(&records) {
            for (exit, edge) in (0..).zip(info.edges) {
                if edge.route != record.edge_to(&records[edge.to]).as_slice() {
                    self.record.detours.push(Detour { exit: (index, segment, exit), edges: edge.route });
                }
            }
        }
        self.record.functions.push(FunctionRecord {
            symbol: function.symbol.clone(),
            name: function.name.to_string(),
            line: first_line,
            last_line,
            code: function.code,
            flow,
            segments: records,
            layout,
        });
    }
}

impl CoveredUnit<'_> {
    /// Makes its functions known to reports, even if its code never runs.
    pub fn register(self, diagnostics: &mut Diagnostics) {
        if let Err(error) = folder::register(&self.folder, self.file) {
            let message = format!("primrose: {}", folder::not_registered(&self.folder, &error.into()));
            diagnostics.add(Severity::Note, Location::default(), message);
        }
    }
}
