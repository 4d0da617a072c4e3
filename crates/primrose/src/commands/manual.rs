//! `primrose manual`: one man page for every command, made from the same text as `--help`.

use std::process::ExitCode;

use anyhow::Result;
use clap::builder::StyledStr;
use clap::{Arg, Command};
use roff::{Roff, bold, italic, roman};

/// Print the man page
#[derive(clap::Args)]
#[command(after_help = "Examples:
  primrose manual | man -l -
  primrose manual > ~/.local/share/man/man1/primrose.1")]
pub struct Arguments {}

/// A title, and terms with their meanings.
type Glossary = (&'static str, &'static [(&'static str, &'static str)]);

const GLOSSARIES: [Glossary; 2] = [
    (
        "Environment",
        &[
            ("PRIMROSE_CACHE", "The folder for compiled plugins; by default ~/.cache/primrose"),
            (
                "PRIMROSE_DATA",
                "The one folder for coverage data; by default .primrose where the compiler ran",
            ),
            ("PRIMROSE_DISABLE", "If not empty, `multiversion` and `cover` run the plain compiler"),
            (
                "PRIMROSE_MAX_TARGET",
                "The highest version that a multiversioned program may run, or `default`",
            ),
            (
                "PRIMROSE_SHOW_TARGET",
                "If 1, a multiversioned program says on standard error which versions it runs",
            ),
            ("PRIMROSE_TEST", "The name of the test that a covered run belongs to"),
            ("PRIMROSE_MEMORY", "The memory that a covered program may use to track paths, such as 512M"),
            ("NO_COLOR", "If not empty, print no colour"),
        ],
    ),
    (
        "Exit status",
        &[
            ("0", "Success"),
            ("1", "A check failed: `clones --check`, a gate of `paths`, or `doctor`"),
            ("2", "An error, such as a wrong option or a file that cannot be read"),
            ("3", "`paths` or `import` did its work, but had to leave out some data"),
            ("any", "Once a command has started the compiler, it ends as the compiler does"),
        ],
    ),
];

/// The end of `primrose --help`.
pub fn long_help(examples: &str) -> String {
    let mut help = examples.to_owned();
    for (title, entries) in GLOSSARIES {
        help += &format!("\n\n{title}:");
        let width = entries.iter().map(|(term, _)| term.len()).max().unwrap_or(0);
        help.extend(entries.iter().map(|(term, meaning)| format!("\n  {term:width$}  {meaning}")));
    }
    help
}

pub fn run(program: Command) -> Result<ExitCode> {
    let mut program = program.disable_help_subcommand(true);
    program.build();
    let mut page = Roff::new();
    let source = concat!("primrose ", env!("CARGO_PKG_VERSION"));
    page.control("TH", ["PRIMROSE", "1", "\"\"", source]).control("nh", []).control("ad", ["l"]);
    page.control("SH", ["NAME"]).text([roman(format!("primrose - {}", plain(program.get_about())))]);
    let mut commands: Vec<_> =
        program.get_subcommands().filter(|command| !command.is_hide_set()).cloned().collect();
    page.control("SH", ["SYNOPSIS"]);
    for command in &mut commands {
        let usage = command.render_usage().to_string();
        page.text([roman(usage.trim_start_matches("Usage: "))]).control("br", []);
    }
    page.control("SH", ["DESCRIPTION"]).text([roman(
        "Primrose goes in front of GCC 12 or later, as ccache does. It builds and prunes a version of each function \
         for newer CPUs, measures prime path coverage, and proves paths infeasible.",
    )]);
    verbatim(&mut page, program.get_after_help());
    page.control("SH", ["COMMANDS"]);
    commands.iter().for_each(|command| describe_command(&mut page, command));
    for (title, entries) in GLOSSARIES {
        page.control("SH", [title.to_uppercase().as_str()]);
        for (term, meaning) in entries {
            page.control("TP", []).text([bold(*term)]).text([roman(*meaning)]);
        }
    }
    page.control("SH", ["SEE ALSO"]).text([bold("gcc"), roman("(1), "), bold("ccache"), roman("(1)")]);
    page.to_writer(&mut std::io::stdout().lock())?;
    Ok(ExitCode::SUCCESS)
}

fn describe_command(page: &mut Roff, command: &Command) {
    page.control("SS", ["primrose", command.get_name()]);
    page.text([roman(plain(command.get_long_about().or(command.get_about())))]);
    let is_shown = |argument: &&Arg| !argument.is_hide_set() && argument.get_id() != "help";
    command.get_arguments().filter(is_shown).for_each(|argument| describe_argument(page, argument));
    verbatim(page, command.get_after_help());
}

fn describe_argument(page: &mut Roff, argument: &Arg) {
    let short = argument.get_short().map(|letter| format!("-{letter}, ")).unwrap_or_default();
    let name = short + &argument.to_string();
    page.control("TP", []).text([if argument.is_positional() { italic(name) } else { bold(name) }]);
    page.text([roman(plain(argument.get_long_help().or(argument.get_help())))]);
    if !argument.get_action().takes_values() {
        return;
    }
    for default in argument.get_default_values() {
        page.text([roman(format!("[default: {}]", default.display()))]);
    }
    if !argument.is_hide_possible_values_set() {
        for value in argument.get_possible_values() {
            let meaning = value.get_help().map(|help| format!(": {help}")).unwrap_or_default();
            page.control("br", []).text([bold(value.get_name()), roman(meaning)]);
        }
    }
}

fn verbatim(page: &mut Roff, text: Option<&StyledStr>) {
    page.control("PP", []).control("nf", []).text([roman(plain(text))]).control("fi", []);
}

fn plain(text: Option<&StyledStr>) -> String {
    text.map(ToString::to_string).unwrap_or_default()
}
