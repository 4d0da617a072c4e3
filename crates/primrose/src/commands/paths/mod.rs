//! `primrose paths`: finds the data, makes a [`Report`] of it, and has one of the other files print that.

mod formats;
mod json;
mod listing;
mod progress;
mod proving;
mod scope;
mod summary;
mod tally;
mod verdicts;

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use glob::Pattern;
use primrose_coverage::report::Instance;
use primrose_coverage::{Data, Problem, Report, folder};
use primrose_paths::feasibility::Effort;
use primrose_paths::{BigUint, Family};

use self::formats::{Formats, View};
use self::listing::{Page, Which};
use self::scope::Scope;
use self::tally::{Percentage, Tally};
use self::verdicts::{Findings, Judged};

const BELOW_THRESHOLD: u8 = 1;
const PARTIAL: u8 = 3;

/// Report prime path coverage
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  primrose paths --file 'src/*' --fail-under 60
  primrose paths --function parse --list uncovered --page 2
  primrose paths --function parse --next
  primrose paths --exclude tests --html coverage --lcov coverage.info
  primrose paths --changed-since origin/main --markdown -
  primrose paths --data run-a --data run-b --merge-into all

Exit status: 0 for success, 1 below --fail-under, 2 for an error, 3 if some data could not be read.")]
pub struct Arguments {
    /// A folder of coverage data. Give several to merge them [default: PRIMROSE_DATA, or each .primrose below here]
    #[arg(long, value_name = "FOLDER")]
    data: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Only files that match this pattern, or are in a folder that does. May be repeated
    #[arg(long, value_name = "PATTERN")]
    file: Vec<String>,
    /// Only functions whose name or symbol matches this pattern. May be repeated
    #[arg(long, value_name = "PATTERN")]
    function: Vec<String>,
    /// List one function's paths
    #[arg(long, value_enum, value_name = "WHICH")]
    list: Option<Which>,
    /// List the paths that only an exception can take
    #[arg(long, requires = "list")]
    exceptional: bool,
    /// The page of the list, from 1
    #[arg(long, value_name = "N", default_value = "1", requires = "list")]
    page: BigUint,
    /// The number of paths on a page
    #[arg(long, value_name = "N", default_value_t = 10, requires = "list")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    page_size: u32,
    /// Leave out the paths that only undefined behaviour or a data race could take, as the infeasible ones are
    #[arg(long)]
    assume_defined: bool,
    /// How many steps to search each function for infeasible paths; 0 proves nothing
    #[arg(long, value_name = "STEPS", default_value_t = Effort::DEFAULT.0)]
    effort: u64,
    /// Fail unless this percentage of the feasible paths is covered, and every total is exact
    #[arg(long, value_name = "PERCENT")]
    fail_under: Option<Percentage>,
    /// Add all the data to this folder in compact form, and print no report
    #[arg(long, value_name = "FOLDER", conflicts_with_all = REPORTING)]
    merge_into: Option<PathBuf>,
    /// Delete what runs have recorded, and print no report
    #[arg(long, conflicts_with_all = REPORTING, conflicts_with = "merge_into")]
    reset: bool,
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    formats: Formats,
}

const REPORTING: [&str; 7] = ["json", "file", "function", "list", "fail_under", "Scope", "Formats"];

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let here = std::env::current_dir().context("cannot find the working folder")?;
    let mut folders = folders(&arguments, &here);
    if arguments.reset {
        folders.retain(|folder| folder.symlink_metadata().is_ok());
    }
    let mut data = progress::stage("Reading data", None, || Data::read(&folders))?;
    arguments.scope.remap(&mut data);
    let mut partial = warn_of(&data.problems);
    if arguments.reset {
        data.reset()?;
    } else if data.units.is_empty() && !partial {
        bail!(
            "there is no coverage data; build with `make CC=\"primrose cover gcc\"`, and run this with the same \
             PRIMROSE_DATA, or in the build's folder or above it"
        );
    } else if let Some(folder) = &arguments.merge_into {
        data.write(folder)?;
    } else {
        let selected = selection(&arguments.file, &arguments.function, &here);
        let wanted = arguments.scope.narrow(selected, &data, &here)?;
        let report = progress::stage("Counting paths", None, || Report::new(&data, wanted));
        let copies = report.functions.iter().map(|function| function.instances.len()).sum();
        let mut report = progress::stage("Proving paths infeasible", Some(copies), || {
            Findings::new(report, Effort(arguments.effort), arguments.assume_defined)
        });
        let sources = arguments.scope.exclude(&mut report, &here)?;
        partial |= warn_of(&report.problems);
        print(
            &arguments,
            View { report: &report, sources: &sources, problems: &data.problems, here: &here },
        )?;
        if arguments.json && report.functions.iter().any(Judged::has_refuted_proof) {
            eprintln!("primrose: warning: a run took a path that was proved infeasible; see `refuted_paths`");
        }
        let is_judged = !(report.functions.is_empty() && arguments.scope.may_be_empty());
        let shortfall = arguments.fail_under.filter(|_| is_judged).and_then(|least| {
            Tally::of(&report.functions, Family::Ordinary, arguments.assume_defined).shortfall(&least)
        });
        if let Some(shortfall) = shortfall {
            eprintln!("primrose: {shortfall}");
            return Ok(ExitCode::from(if partial { PARTIAL } else { BELOW_THRESHOLD }));
        }
    }
    Ok(if partial { ExitCode::from(PARTIAL) } else { ExitCode::SUCCESS })
}

fn folders(arguments: &Arguments, here: &Path) -> Vec<PathBuf> {
    match folder::from_environment() {
        _ if !arguments.data.is_empty() => arguments.data.clone(),
        Some(folder) => vec![folder],
        None => folder::discover(here),
    }
}

fn warn_of(problems: &[Problem]) -> bool {
    for Problem { path, fault } in problems {
        eprintln!("primrose: warning: the report is partial, without {}: {fault}", path.display());
    }
    !problems.is_empty()
}

fn print(arguments: &Arguments, view: View) -> Result<()> {
    let View { report, problems, here, .. } = view;
    let filtered =
        !(arguments.file.is_empty() && arguments.function.is_empty() || arguments.scope.may_be_empty());
    ensure!(
        !filtered || !report.functions.is_empty() || !report.stale.is_empty() || !problems.is_empty(),
        "no covered function matches; `primrose paths` with no filter names them all"
    );
    let family = if arguments.exceptional { Family::Exceptional } else { Family::Ordinary };
    let page = arguments.list.map(|which| {
        Page::new(which, family, &arguments.page, arguments.page_size, arguments.assume_defined)
    });
    let page = page.transpose()?;
    let mut output = BufWriter::new(std::io::stdout().lock());
    match &page {
        _ if arguments.formats.replace_table(arguments.json, page.is_some())? => {}
        _ if arguments.json => json::write(&mut output, report, problems, page.as_ref(), here)?,
        Some(page) => listing::write(&mut output, report, page, here)?,
        None => {
            summary::write(&mut output, report, here).and_then(|()| view.write_exclusions(&mut output))?
        }
    }
    arguments.formats.write(&mut output, view, arguments.json)?;
    Ok(output.flush()?)
}

fn selection(files: &[String], functions: &[String], here: &Path) -> impl Fn(Instance) -> bool {
    let tidy = |pattern: &String| pattern.trim_start_matches("./").trim_end_matches('/').to_owned();
    let files: Vec<String> = files.iter().map(tidy).collect();
    let (file_matches, function_matches) = (Patterns::new(files), Patterns::new(functions.to_vec()));
    move |instance| {
        let (file, record) = (instance.file(), instance.record());
        let relative = shown(file, here);
        let spellings = file.ancestors().chain(relative.ancestors()).chain(file.file_name().map(Path::new));
        let without_parameters = record.name.rsplit_once('(').map_or("", |(name, _)| name);
        let plain = without_template_arguments(without_parameters);
        let qualified = plain.rsplit(' ').next().unwrap_or_default();
        let unqualified = qualified.rsplit(':').next().unwrap_or_default();
        let symbol = record.symbol.to_string();
        file_matches.admit(spellings.map(Path::to_string_lossy))
            && function_matches.admit([&record.name, without_parameters, qualified, unqualified, &symbol])
    }
}

fn without_template_arguments(name: &str) -> String {
    let (mut plain, mut depth) = (String::new(), 0_usize);
    for character in name.chars() {
        match character {
            '<' if depth > 0 || !plain.trim_end_matches('<').ends_with("operator") => depth += 1,
            '>' if depth > 0 => depth -= 1,
            _ => plain.extend((depth == 0).then_some(character)),
        }
    }
    plain.trim_end().into()
}

/// Shell patterns. Each also stands for itself, so `operator[]` needs no quoting.
struct Patterns(Vec<(String, Option<Pattern>)>);

impl Patterns {
    fn new(patterns: Vec<String>) -> Self {
        Self(patterns.into_iter().map(|text| (text.clone(), Pattern::new(&text).ok())).collect())
    }

    /// With no pattern, anything is admitted.
    fn admit(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> bool {
        let matches = |name: &str| {
            self.0.iter().any(|(text, pattern)| {
                text == name || pattern.as_ref().is_some_and(|glob| glob.matches(name))
            })
        };
        self.0.is_empty() || names.into_iter().any(|name| matches(name.as_ref()))
    }
}

/// A file as reports name it: from the working folder if it is in there.
fn shown<'a>(file: &'a Path, here: &Path) -> &'a Path {
    file.strip_prefix(here).unwrap_or(file)
}
