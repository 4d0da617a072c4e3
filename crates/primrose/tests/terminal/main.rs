//! Help, completions, the man page, colour and exit statuses.

use primrose_testkit::{Run, Sandbox, sandbox, text};

/// The commands that `--help` lists.
fn commands(sandbox: &Sandbox) -> Vec<String> {
    let help = sandbox.primrose("-h").succeeds();
    let lines =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names: Vec<_> = lines.map(|line| line.split_whitespace().next().unwrap().to_owned()).collect();
    assert!(names.len() > 8, "{help}");
    names.into_iter().filter(|name| name != "help").collect()
}

/// The words of a text that are long options.
fn options(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-');
    words.filter(|word| word.starts_with("--") && word.len() > 2)
}

#[test]
fn every_help_has_examples_whose_options_exist() {
    let sandbox = sandbox!();
    for command in commands(&sandbox).into_iter().chain([String::new()]) {
        let help = sandbox.primrose(&command).arg("--help").succeeds_silently();
        let (reference, examples) = help.split_once("\nExamples:\n").unwrap_or_else(|| panic!("{help}"));
        let call = format!("primrose {command}");
        assert!(examples.contains(&call), "{help}");
        for line in examples.lines().filter(|_| !command.is_empty()) {
            let Some((_, rest)) = line.split_once(&call) else { continue };
            for option in options(rest.split(['&', '|', '"']).next().unwrap()) {
                assert!(options(reference).any(|known| known == option), "{line}");
            }
        }
    }
}

#[test]
fn the_man_page_is_clean_and_has_every_option() {
    let sandbox = sandbox!();
    sandbox.write("primrose.1", sandbox.primrose("manual").succeeds_silently());
    let page =
        sandbox.command("groff").words("-man -ww -Tascii -P-cbou -rLL=200n primrose.1").succeeds_silently();
    for command in commands(&sandbox) {
        assert!(page.contains(&format!("\n   primrose {command}\n")), "{command}: {page}");
        let help = sandbox.primrose(&command).arg("--help").succeeds();
        assert!(
            options(&help).all(|option| option == "--help" || page.contains(option)),
            "{command}: {page}"
        );
    }
    assert!(
        page.contains("EXIT STATUS") && page.contains("PRIMROSE_DATA") && !page.contains("primrose serve")
    );
}

#[test]
fn the_docs_name_every_command_and_variable() {
    let sandbox = sandbox!();
    let docs = std::fs::read_to_string(primrose_testkit::root().join("docs/commands.md")).unwrap();
    let help = sandbox.primrose("--help").succeeds();
    let variables = help.split_whitespace().filter(|word| word.starts_with("PRIMROSE_")).map(str::to_owned);
    for name in commands(&sandbox).iter().map(|command| format!("primrose {command}")).chain(variables) {
        assert!(docs.contains(&format!("`{name}")), "{name}");
    }
}

#[test]
fn shells_complete_commands_and_options() {
    let sandbox = sandbox!();
    sandbox.write("bash", sandbox.primrose("completions bash").succeeds_silently());
    let complete = |before: &str, word: &str| {
        let script = format!(
            "source ./bash; COMP_WORDS=({before} '{word}'); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _primrose primrose '{word}' \"${{COMP_WORDS[-2]}}\"; echo \"${{COMPREPLY[@]}}\""
        );
        sandbox.command("bash").args(["-c", &script]).succeeds_silently()
    };
    assert_eq!(complete("primrose", "mu"), "multiversion\n");
    assert_eq!(complete("primrose", "ser"), "\n");
    assert_eq!(complete("primrose paths", "--fail-u"), "--fail-under\n");
    assert_eq!(complete("primrose cover --method", "b"), "bitset\n");
    sandbox.write("zsh", sandbox.primrose("completions zsh").succeeds_silently());
    sandbox.command("zsh").words("-n ./zsh").succeeds_silently();
}

#[test]
fn colour_is_for_terminals_that_want_it() {
    let sandbox = sandbox!();
    sandbox.write("twice.c", "void twice(int *a, int n) { for (int i = 0; i < n; i++) a[i] *= 77; }");
    sandbox.primrose("multiversion gcc -O3 -c twice.c").succeeds();
    for arguments in ["--help", "doctor", "clones twice.o", "clones missing.o"] {
        let is_coloured = |line: &str| {
            let mut terminal = sandbox.shell("script --quiet --command \"$0\" /dev/null");
            terminal.arg(line);
            terminal.env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE").env("TERM", "xterm");
            let shown = text(&terminal.outcome().stdout);
            assert!(!shown.is_empty());
            shown.contains("\x1b[0m")
        };
        assert!(is_coloured(&format!("primrose {arguments}")), "{arguments}");
        assert!(!is_coloured(&format!("NO_COLOR=1 primrose {arguments}")), "{arguments}");
        assert!(!is_coloured(&format!("primrose {arguments} 2>&1 | cat")), "{arguments}");
    }
}

#[test]
fn exit_statuses_are_as_documented() {
    let sandbox = sandbox!();
    sandbox.write("one.c", "int one(void) { return 1; }").write("wrong.c", "wrong");
    let status = |arguments| sandbox.primrose(arguments).outcome().status.code().unwrap();
    for (arguments, expected) in [
        ("paths", 2),
        ("cover gcc -c one.c", 0),
        ("cover gcc -c wrong.c", 1),
        ("ranges gcc -c wrong.c", 1),
        ("paths", 0),
        ("paths --fail-under 50", 1),
        ("paths --no-such-option", 2),
        ("clones missing.o", 2),
        ("doctor missing-gcc", 1),
        ("cover missing-gcc -c one.c", 2),
    ] {
        assert_eq!(status(arguments), expected, "{arguments}");
    }
    sandbox.write(".primrose/damaged.unit", "damaged");
    assert_eq!(status("paths"), 3);
}

#[test]
fn a_closed_pipe_is_no_failure_and_a_full_disk_is() {
    let sandbox = sandbox!();
    sandbox.write("one.c", "int one(void) { return 1; }").primrose("cover gcc -c one.c").succeeds();
    for arguments in [
        "manual",
        "completions bash",
        "paths",
        "paths --json",
        "clones --json one.o",
        "ranges gcc one.c",
        "ir gcc one.c",
        "doctor",
    ] {
        let (_, closed) = std::io::pipe().unwrap();
        sandbox.primrose(arguments).stdout(closed).succeeds_silently();
        let full = std::fs::File::create("/dev/full").unwrap();
        assert!(sandbox.primrose(arguments).stdout(full).fails().contains("No space left"), "{arguments}");
    }
}

#[test]
fn a_closed_pipe_hides_no_verdict() {
    let sandbox = sandbox!();
    sandbox.write("one.c", "int one(void) { return 1; }").primrose("cover gcc -c one.c").succeeds();
    for arguments in [
        "paths --fail-under 1",
        "paths --json --fail-under lines=1",
        "clones --require one one.o",
        "doctor no-gcc",
    ] {
        let (_, closed) = std::io::pipe().unwrap();
        assert_eq!(
            sandbox.primrose(arguments).stdout(closed).output().unwrap().status.code(),
            Some(1),
            "{arguments}"
        );
    }
}
