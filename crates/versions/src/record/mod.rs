//! The verdicts on a unit, as they travel in its object.
//!
//! They lie in sections that take no memory at run time and refer to nothing, which a linker joins end to end. The whole
//! record counts as debugging information. An abridged one, of the functions that keep a clone, outlives `strip`.
//!
//! The order of the fields and variants here is format 2. A reason is stored in its words, so any release can show it.

mod abridged;
mod format1;
mod notes;

use primrose_base::assembly::write_ascii;
use primrose_ir::demangle;
use primrose_machine::Image;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

pub use self::notes::RecordError;
use crate::preprocessor::FixedVectors;

/// Holds the abridged records, and those of format 1. It is of notes, since `eu-strip` keeps no other such section.
pub const SECTION: &str = ".primrose.clones";
/// Linkers and `strip` go by the prefix `.debug`. With an underscore after it, `dwz` would refuse the file.
pub const WHOLE_SECTION: &str = ".debug.primrose";
/// What the oldest way of compressing debugging information renames it to.
const RENAMED_SECTION: &str = ".zdebug.primrose";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Unit {
    /// The main source file, or empty if that is not known.
    pub source: String,
    /// Why the unit's flags left nothing worth keeping, and the flag that would help.
    pub hint: Option<String>,
    /// The sign that its source would gain from a whole build.
    pub fixed_vectors: Option<FixedVectors>,
    pub functions: Vec<Function>,
    /// It has only functions that keep a clone, with no fingerprints or signatures.
    #[serde(skip)]
    pub is_abridged: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Function {
    /// The function's own symbol, mangled.
    pub symbol: String,
    /// Other units may define it too, and the linker keeps one.
    pub shared: bool,
    /// Where it starts in the source, if it is a loop of another function. Its symbol is then `PARENT.loop.N`, and the
    /// parent holds its default version.
    pub loop_line: Option<u32>,
    /// It is of a whole build, in which only the callers' own versions reach its versions.
    pub lacks_stub: bool,
    /// Why it was not cloned at all.
    pub skipped: Option<String>,
    /// A hash of what it computes, by which a profile knows it.
    pub fingerprint: Option<u64>,
    pub versions: Vec<Version>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Version {
    /// As the user spelled it.
    pub target: String,
    /// The symbol of its code in the finished object.
    pub symbol: String,
    pub verdict: Verdict,
    pub basis: Basis,
    /// The target of a version with the same code, and how alike they are.
    pub same_as: Option<(String, Sameness)>,
    /// The shape of its IR.
    pub signature: Option<String>,
    pub reason: String,
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    #[default]
    Default,
    Keep,
    Prune,
}

/// What could change a verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Basis {
    #[default]
    Fact,
    /// A profile might overturn it.
    Estimate,
    /// `--relaxed-float` would lift it.
    FloatBits,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sameness {
    Identical,
    Equivalent,
}

impl Function {
    /// The symbol of the function whose code it is: its own, unless it is a loop.
    pub fn parent(&self) -> &str {
        let parent = self.loop_line.and_then(|_| self.symbol.rsplit_once(".loop."));
        parent.map_or(&self.symbol, |(parent, _)| parent)
    }

    /// Demangled.
    pub fn name(&self) -> String {
        let name = demangle(self.parent());
        self.loop_line.map(|line| format!("{name} (loop at line {line})")).unwrap_or(name)
    }

    pub fn kept(&self) -> impl Iterator<Item = &Version> {
        self.versions.iter().filter(|version| version.verdict == Verdict::Keep)
    }

    pub fn keeps_a_clone(&self) -> bool {
        self.kept().next().is_some()
    }

    /// Of its clones that were compiled with it. A hand-written version may be in another unit.
    pub fn kept_bytes(&self) -> u64 {
        self.kept().fold(0, |sum, version| sum.saturating_add(version.bytes))
    }
}

impl Unit {
    /// Assembler directives that store the record. They leave the current section as it was.
    pub fn assembly(&self) -> Vec<u8> {
        let mut text = Vec::new();
        let mut store = |section: String, note: &[u8]| {
            text.extend(format!("\t.pushsection {section}\n").bytes());
            write_ascii(&mut text, note);
            text.extend(b"\t.popsection\n");
        };
        store(format!("{WHOLE_SECTION},\"\",%progbits"), &notes::write(self));
        if let Some(note) = abridged::own_functions(self) {
            store(format!("{SECTION},\"\",%note"), &note);
        }
        if let Some(note) = abridged::shared_functions(self) {
            // Units that share the same functions leave one copy.
            store(format!("{SECTION},\"G\",%note,__primrose_clones_{:016x},comdat", xxh3_64(&note)), &note);
        }
        text
    }
}

pub fn is_section(name: &str) -> bool {
    [SECTION, WHOLE_SECTION, RENAMED_SECTION].contains(&name)
}

/// The records of every unit that went into a file.
pub fn read(image: &Image) -> Result<Vec<Unit>, RecordError> {
    let (mut units, mut lasting) = (Vec::new(), Vec::new());
    for section in
        image.unallocated_sections(WHOLE_SECTION).chain(image.unallocated_sections(RENAMED_SECTION))
    {
        units.extend(notes::read(&notes::inflated(section)?, false)?);
    }
    for section in image.unallocated_sections(SECTION) {
        lasting.extend(notes::read(section, true)?);
    }
    abridged::drop_repeats(&mut lasting, &units);
    units.extend(lasting);
    Ok(units)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loop_goes_by_the_name_of_its_function() {
        let symbol = "_Z5scalePfi.constprop.0.loop.2".to_owned();
        let function = Function { symbol, loop_line: Some(12), ..Function::default() };
        assert_eq!(function.name(), "scale(float*, int) [clone .constprop.0] (loop at line 12)");
    }
}
