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

use anyhow::Result;
use bstr::BString;
use primrose_versions::record;
use primrose_versions::target::{FeatureSet, Target};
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

pub struct Merged {
    /// For the GNU assembler.
    pub assembly: Vec<u8>,
    pub functions: Vec<record::Function>,
}

/// The default comes first, and the other targets follow by rising priority. An error may be [`Conflicts`].
pub fn merge(targets: &[Target], builds: &[Build]) -> Result<Merged> {
    let objects = objects::Objects::read(builds)?;
    let source = source::Source::new(builds);
    let entities = entities::Entities::new(&objects, &source);
    let sharing = sharing::Sharing::new(&entities, targets);
    let binding = binding::Binding::new(&entities, &sharing, targets);
    let loaded = conflicts::check(&binding, targets)?;
    let layout = layout::Layout::new(&binding, loaded);
    let baseline = FeatureSet::named(objects.architecture, builds[0].features.iter().map(String::as_str));
    let entries = entries::write(&layout, targets, baseline);
    let mut assembly = writer::write(&layout, &entries)?;
    assembly.extend(entries);
    Ok(Merged { assembly, functions: verdicts::functions(&layout, targets) })
}
