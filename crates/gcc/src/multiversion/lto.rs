//! Link-time optimisation, where clones are made in another run of the compiler than the one that read the source.
//!
//! Each function takes its unit's options along. Each unit also takes some assembly that only a plain link
//! assembles, and that tells the user what the program then lacks. `plugin/lto.cc` is the other end.

use anyhow::{Context, Result};
use bstr::{BStr, BString};
use primrose_planner::clones::Options;
use serde::{Deserialize, Serialize};

use super::Service;
use crate::unit::Unit;
use crate::wire::Reply;

/// How a stored [`Origin`] begins. JSON follows.
const FORMAT: &str = "primrose origin 1\n";

const NOTICE: &str = "primrose: this link makes no clones, because -flto generates the code at link time; \
    put `primrose multiversion` in front of the link command too \
    (in CMake, set CMAKE_C_LINKER_LAUNCHER and CMAKE_CXX_LINKER_LAUNCHER), or compile with -fno-lto";

/// Assembly that silences every notice after it. Objects test for the symbol, so its name never changes.
const SILENCE: &str = "\t.set .Lprimrose_notice, 1\n";

#[derive(Deserialize)]
pub enum Request<'a> {
    /// A unit is to be stored as IR. It has the options that GCC keeps with each function, and whether any function
    /// is optimised for speed.
    Compile(Vec<BString>, bool),
    /// Machine code follows. It has GCC's other options.
    Generate(Vec<BString>),
    /// The next origin. They count from 1.
    Origin(#[serde(borrow)] &'a BStr),
    /// The origin of the function that starts, then those of the functions inlined in it. A plain compile's is 0.
    Function(Vec<usize>),
}

/// How a function was compiled. It names no file.
#[derive(Serialize, Deserialize)]
struct Origin {
    options: Options,
    flags: Vec<String>,
}

pub struct Lto {
    /// This call's own.
    options: Options,
    origins: Vec<Origin>,
    shared_flags: Vec<BString>,
    /// The origin that the planner follows, and whether floats are relaxed.
    in_force: Option<(Option<usize>, bool)>,
    /// The unit with that origin's flags.
    unit: Option<Unit>,
}

impl Lto {
    pub fn new(options: Options) -> Self {
        Self { options, origins: Vec::new(), shared_flags: Vec::new(), in_force: None, unit: None }
    }

    /// The unit as the current function sees it.
    pub fn unit<'a>(&'a self, link: &'a Unit) -> &'a Unit {
        self.unit.as_ref().unwrap_or(link)
    }

    pub fn handle(
        &mut self,
        unit: &Unit,
        request: Request,
        versions: &mut Service,
        reply: &mut Reply,
    ) -> Result<()> {
        match request {
            Request::Compile(flags, is_for_speed) => {
                let flags = flags.iter().map(BString::to_string).collect();
                let origin = serde_json::to_string(&Origin { options: self.options.portable()?, flags })?;
                let targets = unit.target_architecture().map(|machine| self.options.targets_for(machine));
                let may_clone = targets.transpose()?.is_some_and(|targets| !targets.is_empty())
                    && (is_for_speed || !self.options.forced.is_empty());
                reply.write(&(
                    FORMAT.to_owned() + &origin,
                    if may_clone { notice(unit) } else { String::new() },
                ))
            }
            Request::Generate(flags) => {
                self.shared_flags = flags;
                reply.write(&SILENCE)
            }
            Request::Origin(stored) => {
                let json = stored.strip_prefix(FORMAT.as_bytes());
                self.origins.push(json.and_then(|json| serde_json::from_slice(json).ok()).context(
                    "another version of primrose compiled an object of this link; compile it again",
                )?);
                Ok(())
            }
            Request::Function(numbers) => self.follow(unit, &numbers, versions),
        }
    }

    /// A function of a plain compile follows code that was inlined in it, or else the link.
    fn follow(&mut self, link: &Unit, numbers: &[usize], versions: &mut Service) -> Result<()> {
        let origin = |number: usize| self.origins.get(number.checked_sub(1)?);
        let leader = numbers.iter().copied().find(|&number| number > 0);
        let relaxed_float =
            numbers.iter().all(|&number| origin(number).is_some_and(|origin| origin.options.relaxed_float));
        if self.in_force.replace((leader, relaxed_float)) == Some((leader, relaxed_float)) {
            return Ok(());
        }
        let (options, unit) = match leader.and_then(origin) {
            Some(Origin { options, flags }) => {
                let flags =
                    self.shared_flags.iter().cloned().chain(flags.iter().map(|flag| flag.as_str().into()));
                (options.clone().or(&self.options), Some(Unit { options: flags.collect(), ..link.clone() }))
            }
            None => (self.options.clone(), None),
        };
        self.unit = unit;
        versions.follow(&Options { relaxed_float, ..options })
    }
}

/// The assembler gives it, since all linkers run that, and their own ways to warn differ. GCC gathers the top-level
/// assembly of a whole link in one file, so the first notice silences the rest.
fn notice(unit: &Unit) -> String {
    // This silences the assembler, and is likely to be on the link's command line too. GNU ld still prints the section.
    let is_muted = unit.options.iter().any(|word| word == "-w");
    let section = format!("\t.pushsection .gnu.warning\n\t.string \"{NOTICE}\"\n\t.popsection\n");
    let section = if is_muted { &section[..] } else { "" };
    format!(".ifndef .Lprimrose_notice\n{SILENCE}\t.warning \"{NOTICE}\"\n{section}\t.endif")
}
