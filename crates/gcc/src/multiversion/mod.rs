//! Multiversioning one unit. While GCC compiles, `cloner` picks the clones to make, and to finish.
//! When the assembly is complete, `verdicts` judges their machine code, and `binder` edits the text to match.

mod binder;
mod cloner;
mod declared;
mod facts;
mod family;
mod inline_assembly;
mod line;
mod listing;
mod needs;
mod orders;
mod registers;
mod selection;
mod verdicts;

use anyhow::{Context, Result, bail, ensure};
use bstr::BString;
use primrose_versions::record;
use primrose_versions::target::{Architecture, Target};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use self::cloner::{Cloner, loops_in};
use self::declared::Declared;
use self::facts::Facts;
use self::family::{Emitted, Family};
pub use self::selection::Selection;
use crate::Unit;
use crate::compiler::Compiler;
use crate::wire::{Answer, Question};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Options {
    /// As the user wrote the list. `None` is the architecture's usual target.
    pub targets: Option<String>,
    pub relaxed_float: bool,
    pub selection: Selection,
}

impl Options {
    /// Refuses at once what every compile with this compiler would.
    pub fn check(&self, compiler: &Compiler) -> Result<()> {
        let machine = &compiler.installation()?.machine;
        let architecture = Architecture::from_triple(machine).with_context(|| {
            format!(
                "`{}` compiles for {machine}, and multiversioning is for x86-64 and AArch64",
                compiler.path.display()
            )
        })?;
        self.targets_for(architecture).map(drop)
    }

    fn targets_for(&self, architecture: Architecture) -> Result<Vec<Target>> {
        let list = self.targets.as_deref().unwrap_or(architecture.usual_target());
        Target::parse_list(architecture, list).context("in --targets")
    }
}

pub struct Service {
    /// Present if the user asked for multiversioning. Hand-written versions are dispatched under every command.
    cloner: Option<Cloner>,
    /// Present if there are versions for this machine.
    declared: Option<Declared>,
    families: Vec<Family>,
    emitted: FxHashMap<BString, Emitted>,
}

impl Service {
    pub fn new(unit: &Unit, options: Option<&Options>) -> Result<Self> {
        let cloner = options.zip(unit.target_architecture()).map(|(options, architecture)| {
            anyhow::Ok(Cloner::new(
                architecture,
                options.targets_for(architecture)?,
                options.relaxed_float,
                options.selection.load()?,
            ))
        });
        Ok(Self {
            cloner: cloner.transpose()?,
            declared: unit.target_architecture().map(Declared::new),
            families: Vec::new(),
            emitted: FxHashMap::default(),
        })
    }

    pub fn answer(&mut self, unit: &Unit, question: &Question, answer: &mut Answer) -> Result<()> {
        let families = &mut self.families;
        match (question.topic, &mut self.cloner) {
            (topic, _)
                if topic.starts_with("declared.")
                    && let Some(declared) = &mut self.declared =>
            {
                declared.answer(question, answer)
            }
            ("clone.emitted", _) => {
                let (symbol, emitted) = question.read()?;
                self.emitted.insert(symbol, emitted);
                Ok(())
            }
            // There are no targets for this machine or ABI.
            ("clone.consider", None) => answer.write(&false),
            ("clone.nest", None) => answer.write(&0_usize),
            ("clone.nest", Some(cloner)) => {
                let (facts, body): (Facts, _) = question.read()?;
                let wished = wished(self.declared.as_ref(), &facts);
                answer.write(&cloner.early_copies(unit, &facts, wished, &body))
            }
            ("clone.consider", Some(cloner)) => {
                let facts: Facts = question.read()?;
                let wished = wished(self.declared.as_ref(), &facts);
                answer.write(&cloner.consider(unit, families, &facts, wished))
            }
            ("clone.rows", _) => answer.write(&loops_in(&question.read()?, |steering| steering.rows())),
            ("clone.scalar_loops", _) => {
                answer.write(&loops_in(&question.read()?, |steering| steering.scalar_loops()))
            }
            ("clone.loops_vectorised", Some(cloner)) => {
                answer.write(&cloner.loops_vectorised(families, &question.read()?))
            }
            ("clone.nominate", Some(cloner)) => {
                let orders = cloner.nominate(unit, families, &question.read()?, answer);
                answer.write(&orders)
            }
            ("clone.vectorised", Some(cloner)) => {
                let next = cloner.vectorised(families, &question.read()?, answer);
                answer.write(&next)
            }
            ("clone.optimised", Some(cloner)) => {
                let discard = cloner.optimised(families, question.read()?, answer);
                answer.write(&discard)
            }
            (topic, _) => bail!("the plugin asked about `{topic}` out of turn"),
        }
    }

    /// The unit's assembly with its losing versions gone, its stubs in place and its verdicts recorded.
    pub fn finish(&mut self, unit: &Unit, assembly: BString, answer: &mut Answer) -> Result<BString> {
        let mut families = std::mem::take(&mut self.families);
        families.extend(self.declared.iter_mut().flat_map(Declared::take_families));
        families.retain(|family| self.emitted.contains_key(&family.symbol));
        if families.is_empty() {
            return Ok(assembly);
        }
        let mut spans: Vec<_> =
            self.emitted.values().flat_map(|body| [body.span.start, body.span.end]).collect();
        spans.as_chunks_mut::<2>().0.sort_unstable();
        spans.push(assembly.len());
        ensure!(spans.is_sorted(), "the plugin's functions do not lie apart in the assembly");
        let architecture = unit.target_architecture().context("there are no versions for this machine")?;
        verdicts::decide(unit, &mut families, &self.emitted, &assembly, answer);
        let callers = self.declared.as_ref().map_or(&[][..], |declared| &declared.callers);
        let mut text = binder::bind(architecture, &families, callers, &self.emitted, &assembly)?;
        let kept_any = families.iter().any(|family| family.kept().next().is_some());
        let record = record::Unit {
            source: unit.reproducible_name(),
            hint: self.cloner.as_ref().and_then(Cloner::hint).filter(|_| !kept_any),
            functions: families.iter().map(|family| family.record(&self.emitted)).collect(),
        };
        text.extend(record.assembly().as_bytes());
        Ok(text.into())
    }
}

/// The targets that the source asks us to clone a function for, if it does. A hand-written version gets none.
fn wished<'a>(declared: Option<&'a Declared>, facts: &Facts) -> Option<&'a [Target]> {
    let declared = declared?;
    match declared.is_hand_written(&facts.symbol) {
        true => Some(&[]),
        false => declared.wishes.get(&facts.symbol).map(Vec::as_slice),
    }
}
