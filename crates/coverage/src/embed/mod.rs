//! What goes into a covered object: the code of each site and, as GNU assembly, the unit's data and the runtime.

mod bare_data;
pub mod object;
mod portable;
pub mod runtime;
mod site;
mod table;
mod target;
mod thumb;
mod tuned;
mod unit_data;

use std::path::Path;

use anyhow::Result;
use primrose_paths::track::{Action, Plan, Register};

pub use self::portable::{Label, PlainCode, PlainKind};
pub use self::site::{FrameLookup, Nesting, Site};
pub use self::target::{Target, Tuning};
pub use self::thumb::Thumb;
pub use self::tuned::{DEEP, Output};
use crate::UnitFile;
use crate::bound::weigh_windows;
use crate::layout::{Slot, UnitLayout};

enum Sites {
    Tuned(tuned::Sites),
    Portable(portable::Sites),
}

pub struct Embedder {
    target: Target,
    layout: UnitLayout,
    sites: Sites,
    words: Vec<u64>,
    /// For each automaton.
    tables: Vec<Vec<u32>>,
    widest_branch: usize,
    most_nodes: usize,
    has_frames: bool,
}

impl Embedder {
    pub fn new(target: Target) -> Self {
        let sites = match target {
            Target::Tuned(tuning) => Sites::Tuned(tuned::Sites::new(tuning)),
            Target::Portable { pointer_size } | Target::Bare { pointer_size, .. } => {
                Sites::Portable(portable::Sites::new(target, pointer_size))
            }
        };
        let (layout, words, tables, most_nodes, has_frames) = Default::default();
        Self { target, layout, sites, words, tables, widest_branch: 1, most_nodes, has_frames }
    }

    /// Adds the record's next function. For each of the plan's actions, gives its site if it has one.
    pub fn add_function(&mut self, plan: &Plan, optimised: bool) -> Vec<Option<Site>> {
        let first = match self.layout.add(&plan.layout) {
            Slot::Words(range) => range.start,
            Slot::Automaton(index) => {
                self.add_automaton(plan);
                index
            }
        };
        self.words.extend(&plan.words);
        let site = |&(_, action): &(_, Action)| match &mut self.sites {
            Sites::Tuned(sites) => sites.add_action(action, first, optimised),
            Sites::Portable(sites) => Some(sites.add_action(action, first, &plan.moves)),
        };
        plan.actions.iter().map(site).collect()
    }

    fn add_automaton(&mut self, Plan { moves, .. }: &Plan) {
        self.widest_branch = moves.iter().map(|made| made.next.len()).fold(self.widest_branch, usize::max);
        if let Target::Bare { .. } = self.target {
            return self.tables.push(table::entries(moves));
        }
        self.tables.push(table::with_steps(moves));
        weigh_windows(&mut self.most_nodes, unit_data::MOST_NODES, moves, |at| Some(moves[at].steps.len()));
    }

    /// Lets the last function, a coroutine with an automaton, keep its state while it is suspended.
    pub fn add_frame_lookup(&mut self, register: Register, optimised: bool) -> FrameLookup {
        self.has_frames = true;
        match &mut self.sites {
            Sites::Tuned(sites) => sites.add_frame_lookup(self.layout.automata - 1, register, optimised),
            Sites::Portable(sites) => sites.add_frame_lookup(self.layout.automata - 1, register),
        }
    }

    pub fn add_nesting(&mut self, nesting: Nesting, token: Register) -> Site {
        match &mut self.sites {
            Sites::Tuned(sites) => sites.add_nesting(nesting, token),
            Sites::Portable(sites) => sites.add_nesting(nesting, token),
        }
    }

    /// Writes one copy of a tuned site, and gives false if none has this number. The compiler gave it `registers`: its
    /// own if it has one, and then its scratch ones.
    pub fn expand(&self, number: usize, registers: &[&str], output: &mut Output) -> std::io::Result<bool> {
        match &self.sites {
            Sites::Tuned(sites) if number < sites.count() => {
                sites.expand(number, registers, &self.layout, output).map(|()| true)
            }
            _ => Ok(false),
        }
    }

    /// Completes a unit's assembly. `runtime` is from [`runtime::compile`], and `folder` is where the program
    /// puts its data unless it is told otherwise.
    pub fn finish(
        &self,
        mut output: Output,
        unit: &UnitFile,
        runtime: &[u8],
        folder: &Path,
    ) -> Result<Vec<u8>> {
        if let Sites::Tuned(sites) = &self.sites {
            sites.write_glue(&mut output, runtime::entry(self.target))?;
        }
        let is_bare = matches!(self.target, Target::Bare { .. });
        let used = bare_data::used_in(if is_bare { &output.text } else { &[] });
        let Parts { runtime, data } = self.parts(unit, runtime, folder, &|number| used.contains(&number))?;
        output.text.extend([runtime, data].concat());
        Ok(output.text)
    }

    /// What [`Self::finish`] adds, for a host that has no assembly of the unit. Automata that are not `used` may be left out.
    pub fn parts(
        &self,
        unit: &UnitFile,
        runtime: &[u8],
        folder: &Path,
        used: &dyn Fn(usize) -> bool,
    ) -> Result<Parts> {
        let mut parts = Parts { runtime: runtime.into(), data: Vec::new() };
        if let Target::Bare { pointer_size, .. } = self.target {
            bare_data::write(&mut parts.data, self, unit, used, pointer_size)?;
        } else {
            unit_data::write(&mut parts.data, self, unit)?;
            runtime::write_rest(&mut parts.runtime, folder, self.target)?;
        }
        Ok(parts)
    }
}

/// Assembly, in this order: see `runtime/bare/event.c`.
pub struct Parts {
    /// The same in every unit.
    pub runtime: Vec<u8>,
    pub data: Vec<u8>,
}
