//! Multiversioning one unit. While GCC compiles, `cloner` picks the clones to make, and to finish.
//! When the assembly is complete, `verdicts` judges their machine code, and `binder` edits the text to match.

mod binder;
mod cloner;
pub mod declared;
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
use primrose_planner::clones::Options;
use primrose_versions::record;
use primrose_versions::target::Target;
use rustc_hash::FxHashMap;
use serde::Deserialize;

use self::cloner::{Cloner, FinalForm, loops_in};
use self::declared::Declared;
use self::facts::Facts;
use self::family::{Emitted, Family};
use self::selection::Selector;
use crate::export;
use crate::unit::Unit;
use crate::wire::Reply;

#[derive(Deserialize)]
pub enum Request<'a> {
    Emitted(BString, Emitted),
    Nest(#[serde(borrow)] Facts<'a>, export::Function),
    Consider(Facts<'a>),
    Nominate(export::Function),
    Rows(export::Function),
    ScalarLoops(export::Function),
    LoopsVectorised(export::Function),
    Vectorised(export::Function),
    Optimised(FinalForm),
}

pub struct Service {
    /// Present if the user asked for multiversioning. Hand-written versions are dispatched under every command.
    cloner: Option<Cloner>,
    /// Present if there are versions for this machine.
    pub declared: Option<Declared>,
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
                Selector::load(&options.selection)?,
            ))
        });
        Ok(Self {
            cloner: cloner.transpose()?,
            declared: unit.target_architecture().map(Declared::new),
            families: Vec::new(),
            emitted: FxHashMap::default(),
        })
    }

    pub fn handle(&mut self, unit: &Unit, request: Request, reply: &mut Reply) -> Result<()> {
        let (families, declared) = (&mut self.families, self.declared.as_ref());
        match (request, &mut self.cloner) {
            (Request::Emitted(symbol, emitted), _) => {
                self.emitted.insert(symbol, emitted);
                Ok(())
            }
            // There are no targets for this machine or ABI.
            (Request::Consider(_), None) => reply.write(&false),
            (Request::Nest(..), None) => reply.write(&0_usize),
            (Request::Nest(facts, body), Some(cloner)) => {
                reply.write(&cloner.early_copies(unit, &facts, wished(declared, &facts), &body))
            }
            (Request::Consider(facts), Some(cloner)) => {
                reply.write(&cloner.consider(unit, families, &facts, wished(declared, &facts)))
            }
            (Request::Rows(body), _) => reply.write(&loops_in(&body, |steering| steering.rows())),
            (Request::ScalarLoops(body), _) => {
                reply.write(&loops_in(&body, |steering| steering.scalar_loops()))
            }
            (Request::LoopsVectorised(body), Some(cloner)) => {
                reply.write(&cloner.loops_vectorised(families, &body))
            }
            (Request::Nominate(body), Some(cloner)) => {
                let orders = cloner.nominate(unit, families, &body, reply);
                reply.write(&orders)
            }
            (Request::Vectorised(body), Some(cloner)) => {
                let next = cloner.vectorised(families, &body, reply);
                reply.write(&next)
            }
            (Request::Optimised(form), Some(cloner)) => {
                let discard = cloner.optimised(families, form, reply);
                reply.write(&discard)
            }
            (_, None) => bail!("the plugin asked about a clone out of turn"),
        }
    }

    /// The unit's assembly with its losing versions gone, its stubs in place and its verdicts recorded.
    pub fn finish(&mut self, unit: &Unit, assembly: BString, reply: &mut Reply) -> Result<BString> {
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
        verdicts::decide(unit, &mut families, &self.emitted, &assembly, reply);
        let callers = self.declared.as_ref().map_or(&[][..], |declared| &declared.callers);
        let mut text = binder::bind(architecture, &families, callers, &self.emitted, &assembly)?;
        let kept_any = families.iter().any(|family| family.kept().next().is_some());
        let record = record::Unit {
            source: unit.reproducible_name(),
            hint: self.cloner.as_ref().and_then(Cloner::hint).filter(|_| !kept_any),
            functions: families.iter().map(|family| family.record(&self.emitted)).collect(),
        };
        text.extend(record.assembly());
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
