//! `primrose ranges`

use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail};
use clap::ValueEnum;
use primrose_host::Stage;
use primrose_ir::{Lowered, Module, text, verify};
use primrose_ranges::{Assumptions, Options, Oracles, Strength};
use primrose_report::ranges::{self, print};

use super::compiler_call::{CompilerCall, exit_code};

/// Compile nothing; report value ranges, and conditions that cannot vary
///
/// In place of a compiler and its arguments it takes one `.ir` file, as `primrose ir` writes.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  primrose ranges gcc -c parser.c
  primrose ranges --json --function clamp g++ -Iinclude -c pixel.cc")]
pub struct Arguments {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Only functions whose name or symbol matches this pattern. May be repeated
    #[arg(long = "function", value_name = "PATTERN")]
    functions: Vec<String>,
    /// How hard to try
    #[arg(long, value_enum, default_value_t = StrengthName::Full)]
    strength: StrengthName,
    /// Use only these oracles, separated by commas [default: all]
    #[arg(long, value_enum, value_name = "LIST", value_delimiter = ',')]
    oracles: Option<Vec<OracleName>>,
    /// Switch these oracles off
    #[arg(long, value_enum, value_name = "LIST", value_delimiter = ',', hide_possible_values = true)]
    without: Vec<OracleName>,
    /// Give only answers that hold even with undefined behaviour or a data race
    #[arg(long)]
    assume_nothing: bool,
    /// How many facts to work out for one function; past it, answers are weaker
    #[arg(long, value_name = "FACTS", default_value_t = Options::default().budget)]
    budget: u64,
    #[command(flatten)]
    call: CompilerCall,
}

#[derive(Clone, Copy, ValueEnum)]
enum StrengthName {
    /// Answer "unknown"
    Off,
    /// One range for each value, wherever it is used
    Cheap,
    /// Ranges that depend on the place
    Full,
}

#[derive(Clone, Copy, ValueEnum)]
enum OracleName {
    /// What a branch or a switch implies
    Edges,
    /// What a dereference, a division or a shift implies
    Inferred,
    /// Equality and order between values
    Relations,
    /// The values that a loop carries, and trip counts
    PhiGroups,
    /// Loads that repeat a load or a store
    Memory,
    /// What a callee in the same file returns and writes
    Calls,
    /// The contents of constant tables
    Tables,
    /// No oracle
    None,
}

impl OracleName {
    fn set(names: &[Self]) -> Oracles {
        let oracle = |name: &Self| match name {
            Self::Edges => Oracles::EDGES,
            Self::Inferred => Oracles::INFERRED | Oracles::INFERRED_SEARCH,
            Self::Relations => Oracles::RELATIONS,
            Self::PhiGroups => Oracles::PHI_GROUPS,
            Self::Memory => Oracles::MEMORY,
            Self::Calls => Oracles::CALLS,
            Self::Tables => Oracles::TABLES,
            Self::None => Oracles::empty(),
        };
        names.iter().map(oracle).collect()
    }
}

impl Arguments {
    fn options(&self) -> Options {
        Options {
            strength: match self.strength {
                StrengthName::Off => Strength::Off,
                StrengthName::Cheap => Strength::Cheap,
                StrengthName::Full => Strength::Full,
            },
            oracles: self.oracles.as_deref().map_or(Oracles::all(), OracleName::set)
                - OracleName::set(&self.without),
            assume: if self.assume_nothing { Assumptions::empty() } else { Assumptions::all() },
            budget: self.budget,
        }
    }
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let (options, patterns, mut findings) = (arguments.options(), &arguments.functions, Vec::new());
    let mut examine =
        |module: &Module, funcs| findings.extend(ranges::examine(module, funcs, patterns, options));
    if let [word] = &arguments.call.words[..]
        && word.as_encoded_bytes().ends_with(b".ir")
    {
        let module = read(Path::new(word))?;
        examine(&module, module.functions.keys().collect());
    } else {
        let (status, units) = arguments.call.survey(Stage::Ssa)?;
        if !status.success() {
            return Ok(exit_code(status));
        }
        for unit in units {
            let Lowered { module, origins } = unit?;
            let own = origins.iter().filter(|(_, origin)| !origin.in_system_header);
            examine(&module, own.map(|(func, _)| func).collect());
        }
    }
    if findings.is_empty() && !patterns.is_empty() {
        bail!("no function is named `{}`; leave out `--function` to see them all", patterns.join("` or `"));
    }
    let mut out = BufWriter::new(std::io::stdout().lock());
    if arguments.json { print::json(&mut out, &findings) } else { print::text(&mut out, &findings) }?;
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

fn read(path: &Path) -> Result<Module> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let module = text::parse(&String::from_utf8_lossy(&bytes))
        .map_err(|error| anyhow!("{}:{error}", path.display()))?;
    verify(&module).with_context(|| path.display().to_string())?;
    Ok(module)
}
