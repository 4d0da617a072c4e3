//! Whole builds: one file, compiled from its source once for each target, as one object.
//!
//! A host compiles each [`Build`] with a section for every function and object. [`merge`] then works as a small linker:
//!
//! | Phase | Finds |
//! |---|---|
//! | `objects`, `roles` | The sections of all builds, and what each is for |
//! | `entities` | Which definitions are the same function or object in different builds |
//! | `sharing` | Which of them a build can take from a lower one |
//! | `conflicts` | What must exist once, and differs |
//! | `binding` | Where each reference leads, and under what name |
//! | `layout` | The sections that stay |
//! | `entries`, `writer`, `verdicts` | The stubs, the assembly and the record |

mod binding;
mod conflicts;
pub mod dependencies;
mod entities;
mod entries;
mod frames;
mod layout;
mod objects;
mod relocations;
mod roles;
mod sharing;
mod source;
mod syntax;
mod verdicts;
mod writer;

use std::path::Path;

use anyhow::Result;
use bstr::BString;
use primrose_versions::record;
use primrose_versions::target::{Architecture, FeatureSet, Target};
use serde::{Deserialize, Serialize};

pub use self::conflicts::{Conflict, Conflicts};
pub use self::source::Declaration;

/// What the compiler made of the file for one target.
#[derive(Serialize, Deserialize)]
pub struct Build {
    /// An ELF object. Its functions are all global or weak, so that each reference to one has a relocation.
    pub object: BString,
    /// Those of them that are really local.
    pub local_functions: Vec<BString>,
    pub declarations: Vec<Declaration>,
    /// The names of the features that its code may use.
    pub features: Vec<String>,
}

/// What is to read the merged assembly.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Assembler {
    Gnu,
    /// It lists the relocations of `.reloc` after all others, and a linker needs some in order. So it gets only those.
    Llvm,
}

pub struct Merged {
    pub assembly: Vec<u8>,
    pub functions: Vec<record::Function>,
}

impl Merged {
    /// The assembly, with the record of its versions unless that is to be left out.
    pub fn recorded(mut self, source: &Path, omits_records: bool) -> Vec<u8> {
        if !omits_records && !self.functions.is_empty() {
            let source = source.file_name().unwrap_or_default().display().to_string();
            self.assembly.extend(
                record::Unit { source, functions: self.functions, ..record::Unit::default() }.assembly(),
            );
        }
        self.assembly
    }
}

/// What cannot be done once for each target.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("{0} counts the blocks of one build, and --whole makes several; leave out one of the two")]
    Counting(String),
    #[error("a C++ module is compiled for one target; leave this file out with --whole=PATTERN")]
    Module,
    #[error(
        "--whole preprocesses the source for each target, but this is already preprocessed; give it the source, without -save-temps or -no-integrated-cpp"
    )]
    Preprocessed,
    #[error("--whole reads the source once for each target, but this is a pipe; give it a file")]
    Pipe,
}

/// The default, and then these targets by rising priority.
pub fn builds_for(architecture: Architecture, mut targets: Vec<Target>) -> Vec<Target> {
    targets.sort_by(Target::cmp_priority);
    targets.insert(0, Target::default_for(architecture));
    targets
}

/// The targets are as [`builds_for`] gives them. An error may be [`Conflicts`].
pub fn merge(targets: &[Target], builds: &[Build], assembler: Assembler) -> Result<Merged> {
    let objects = objects::Objects::read(builds)?;
    let source = source::Source::new(builds);
    let entities = entities::Entities::new(&objects, &source);
    let sharing = sharing::Sharing::new(&entities, targets);
    let binding = binding::Binding::new(&entities, &sharing, targets);
    let loaded = conflicts::check(&binding, targets)?;
    let layout = layout::Layout::new(&binding, loaded);
    let baseline = FeatureSet::named(objects.architecture, builds[0].features.iter().map(String::as_str));
    let entries = entries::write(&layout, targets, baseline);
    let mut assembly = writer::write(&layout, &entries, assembler)?;
    assembly.extend(entries);
    Ok(Merged { assembly, functions: verdicts::functions(&layout, targets) })
}
