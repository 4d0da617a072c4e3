//! Coverage. The plugin describes each function, the planner says how to edit it, and we complete the unit's assembly.

mod conditionals;
mod invocation;
mod runtime;
mod sites;
pub mod supervisor;

use std::borrow::Cow;

use anyhow::Result;
use bstr::{BStr, ByteSlice};
use primrose_coverage::embed::{Target, Thumb, Tuning};
use primrose_host::bodies::Bodies;
use primrose_host::command_line::flags;
use primrose_planner::cover::description::{Author, Block, Function, Template};
use primrose_planner::cover::edits::{Edits, Operation};
use primrose_planner::cover::{Machine, Options, Planner};
use serde::Deserialize;

use self::conditionals::{Computed, Flag, Folded, Spans};
use crate::unit::{Unit, quoted_words};
use crate::wire::Reply;

#[derive(Deserialize)]
pub enum Request<'a> {
    /// Those that the unit includes.
    Files(#[serde(borrow)] Vec<&'a BStr>),
    /// Its name is GCC's identifier. Then come its symbol demangled, if that is C++, and for a C `inline` function
    /// that can be inlined, its size and GCC's limit on that.
    Function(Function, &'a BStr, Option<(u64, u64)>),
    Templates(Vec<Template<'a>>),
    IsConditional(Spans),
    Conditional(Folded),
    Flag(Flag),
    Computed(Computed),
    /// Whether it is no more than a comparison, and its text.
    Arithmetic(bool, Spans),
}

pub(crate) struct Service(Planner, Options);

impl Service {
    pub fn new(options: Options, unit: &Unit) -> Self {
        let mut planner = Planner::new(options.method, unit.source.as_ref());
        let flags = flags::recorded(&quoted_words("COLLECT_GCC_OPTIONS"));
        planner.set_build(format!("GCC {}", unit.release), unit.machine_name().into(), flags);
        Self(planner, options)
    }

    pub fn handle(&mut self, unit: &Unit, request: Request, reply: &mut Reply) -> Result<()> {
        let Self(planner, options) = self;
        let texts = &mut planner.texts;
        match request {
            Request::Files(files) => planner.add_files(&files),
            Request::Function(function, ..) if !has_users_code(&function, unit) => reply.write(&false)?,
            Request::Function(mut function, demangled, inline) => {
                if !demangled.is_empty() {
                    function.name = demangled.into();
                } else if function.symbol.starts_with(b"_Z") {
                    function.name = function.symbol.clone();
                }
                function.blocks.iter_mut().for_each(Block::label_cases);
                // It may have no external definition, and then links only while it is small enough to inline.
                // It has not been optimised yet, so it may still shrink a good deal.
                let must_inline = inline.is_some_and(|(size, limit)| size.div_ceil(3) <= limit);
                write_edits(
                    &planner.plan(&function, target(unit, options)?)?,
                    function.optimised,
                    must_inline,
                    reply,
                )?;
            }
            Request::Templates(templates) => templates.iter().for_each(|own| planner.add_template(own)),
            Request::IsConditional(spans) => reply.write(&spans.ends_in_conditional(texts))?,
            Request::Conditional(folded) => {
                reply.write(&folded.comparison(unit.language.starts_with("GNU C++"), texts))?
            }
            Request::Flag(flag) => reply.write(&flag.is_negated(texts))?,
            Request::Computed(computed) => reply.write(&computed.is_first_plain(texts))?,
            Request::Arithmetic(is_comparison, spans) => {
                reply.write(&spans.is_arithmetic(is_comparison, texts))?
            }
        }
        Ok(())
    }

    /// Adds the unit's sites, its data and the runtime to its assembly, and registers it.
    pub fn finish<'a>(
        &self,
        unit: &Unit,
        mut assembly: Cow<'a, BStr>,
        bodies: &Bodies,
        reply: &mut Reply,
    ) -> Result<Cow<'a, BStr>> {
        let Some(covered) = self.0.finish(&bodies.encode()?)? else { return Ok(assembly) };
        if let Some(embedder) = covered.embedder {
            let runtime = runtime::compiled(unit, target(unit, &self.1)?)?;
            let output = sites::expand(&assembly, embedder)?;
            assembly = Cow::Owned(embedder.finish(output, &covered.file, &runtime, &covered.folder)?.into());
        }
        covered.register(&mut reply.diagnostics);
        Ok(assembly)
    }
}

/// False for functions that hold none of the user's statements, such as implicit destructors.
fn has_users_code(function: &Function, unit: &Unit) -> bool {
    let Function { symbol, name, .. } = function;
    // The body of a coroutine, an OpenMP region, and a Fortran procedure with `entry` statements.
    let outlined =
        symbol.ends_with(b".actor") || symbol.contains_str("._omp_fn.") || name.starts_with(b"master.");
    let deleting_destructor = name.starts_with(b"__dt_del");
    // No Fortran name starts with `_`. GCC's own do, as `__copy_…` and `__final_…` of a derived type.
    let is_made_for_fortran =
        unit.language.contains("Fortran") && (symbol == "main" || name.starts_with(b"_"));
    function.start.line.number != 0
        && match function.author {
            Author::User => !(deleting_destructor || is_made_for_fortran),
            Author::Members | Author::Globals => function.lines().next().is_some(),
            Author::Compiler => outlined,
        }
}

/// As `plugin/cover_edit.cc` reads them, after a flag that says that there are any.
fn write_edits(edits: &Edits, optimised: bool, must_inline: bool, reply: &mut Reply) -> Result<()> {
    // Without optimisation, an SSA name for the automaton's state costs a move before and after each site.
    let outside_ssa = !optimised && edits.has_automaton;
    reply.write(&(true, must_inline, edits.registers, outside_ssa, &edits.copies, edits.code.len()))?;
    for (point, operations) in &edits.code {
        reply.write(&(point, operations.len()))?;
        for operation in operations {
            reply.write(operation)?;
            if let Operation::Site(site) = operation {
                reply.write(&(sites::template(site), site.writes, site.reads, site.scratch, site.plain))?;
                if let Some(code) = site.plain {
                    let described = |text| (text, Thumb::REGISTERS, &Thumb::CLOBBERS[..]);
                    reply.write(&code.assembly(["%0", "%1", "%2"]).map(described))?;
                }
            }
        }
    }
    Ok(())
}

fn target(unit: &Unit, options: &Options) -> Result<Target> {
    let value =
        |option: &str| unit.options.iter().rev().find_map(|word| word.strip_prefix(option.as_bytes()));
    let tuning = unit.target_architecture().map(|architecture| Tuning {
        architecture,
        far: value("-mcmodel=").is_some_and(|model| model == b"large"),
        return_thunks: value("-mfunction-return=").is_some_and(|kind| kind != b"keep"),
    });
    // Thumb's sites read their own code, have no landing pads, and take the usual registers for free or saved.
    let is_usual = ["-mpure-code", "-ffixed-", "-fcall-"].iter().all(|option| value(option).is_none())
        && value("-mbranch-protection=").is_none_or(|kind| kind == b"none");
    let thumb =
        value("-march=").filter(|_| is_usual).and_then(|name| Thumb::of_architecture(name.to_str().ok()?));
    options.target(Machine { triple: &unit.triple, pointer_bits: unit.pointer_bits, tuning, thumb })
}
