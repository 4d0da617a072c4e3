//! Each file in `cases/` says in comments what it expects, on every compiler, level and method:
//! `expect NAME: COVERED/TOTAL[, COVERED/TOTAL with exceptions]`, `lines: RUN… not UNRUN…`, `every line ran`
//! and `options: …`. Where Clang's graph differs, `with Clang NAME: …` has its figures, or `none`. `only GCC: WHY` leaves
//! Clang out.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use primrose_coverage::{Data, Report};
use primrose_testkit::cross::Cross;
use primrose_testkit::{Run, Sandbox, Toolchain, sandbox};

use crate::{Covering, figure, function};

fn executed_lines(sandbox: &Sandbox) -> BTreeSet<u32> {
    let data = Data::read(&[sandbox.path(".primrose")]).unwrap();
    let report = Report::new(&data, |_| true);
    let segments = report.functions.iter().flat_map(|function| {
        function.coverage.entered.iter().map(|&segment| function.record().segment(segment))
    });
    segments.flat_map(|segment| &segment.lines).map(|line| line.number).collect()
}

#[derive(Clone, Copy, Debug)]
enum Tools {
    Own(Toolchain),
    Cross(Cross),
}

impl Tools {
    fn is_clang(self) -> bool {
        matches!(self, Self::Own(toolchain) if toolchain.is_clang())
    }

    fn compiler(self, driver: &str) -> Option<Vec<OsString>> {
        match self {
            Self::Own(Toolchain::Gcc15 | Toolchain::Aarch64) | Self::Cross(_) if driver == "gfortran" => None,
            _ if self.is_clang() && driver == "gfortran" => None,
            Self::Own(toolchain) => Some(vec![toolchain.tool(driver).into()]),
            Self::Cross(target) => Some(target.compiler(driver)),
        }
    }

    fn program(self, path: &Path) -> Command {
        match self {
            Self::Own(toolchain) => toolchain.program(path),
            Self::Cross(target) => target.program(path),
        }
    }
}

fn check(case: &Path, toolchain: Tools, method: &str, level: &str) {
    let text = std::fs::read_to_string(case).unwrap();
    let directives = |name| {
        text.lines().filter_map(move |line: &str| line.trim_start_matches(['/', '!']).strip_prefix(name))
    };
    let driver = match case.extension().unwrap().to_str().unwrap() {
        "c" => "gcc",
        "cc" => "g++",
        _ => "gfortran",
    };
    let Some(driver) = toolchain.compiler(driver) else { return };
    if toolchain.is_clang() && directives(" only GCC:").next().is_some() {
        return;
    }
    let (sandbox, setting) = (sandbox!(), format!("{} {toolchain:?} {method} {level}", case.display()));
    let build_and_run = |compiler: &mut Command| {
        let checks = if toolchain.is_clang() { "-w" } else { "-Wall -Werror -fchecking" };
        compiler.args(&driver).words(level).words(checks).words("-o program");
        compiler.words(directives(" options:").next().unwrap_or("")).arg(case).succeeds();
        toolchain.program(&sandbox.path("program")).env_remove("PRIMROSE_DATA").outcome().status
    };
    let status = build_and_run(sandbox.primrose("cover --method").arg(method));
    // Some targets cannot make a jump of every tail call, so there the plain build overflows its stack too.
    if !status.success()
        && matches!(toolchain, Tools::Cross(_))
        && build_and_run(&mut sandbox.command("env")) == status
    {
        return;
    }
    assert!(status.success(), "{setting}: {status}");
    let report = sandbox.report("");
    let overrides = directives(" with Clang ").filter(|_| toolchain.is_clang());
    let figures = directives(" expect ").chain(overrides).map(|rest| rest.rsplit_once(": ").unwrap());
    for (name, expected) in BTreeMap::from_iter(figures).into_iter().filter(|&(_, own)| own != "none") {
        let (ordinary, exceptional) = expected.split_once(", ").unwrap_or((expected, "0/0"));
        let function = function(&report, name);
        let found = [figure(function), figure(&function["exceptional"])];
        assert_eq!(found, [ordinary, exceptional], "{name} in {setting}");
    }
    if directives(" every line ran").next().is_some() {
        let lcov = sandbox.primrose("paths --lcov -").succeeds();
        let missed: Vec<_> =
            lcov.lines().filter(|line| line.starts_with("DA:") && line.ends_with(",0")).collect();
        assert!(missed.is_empty(), "{missed:?} in {setting}");
    }
    for (run, unrun) in directives(" lines:").map(|rest| rest.split_once("not").unwrap()) {
        let executed = executed_lines(&sandbox);
        for (lines, expected) in [(run, true), (unrun, false)] {
            for line in lines.split_whitespace() {
                assert_eq!(executed.contains(&line.parse().unwrap()), expected, "line {line} in {setting}");
            }
        }
    }
}

fn check_all(toolchain: Tools, settings: &[(&str, &str)]) {
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cover/cases");
    for case in std::fs::read_dir(cases).unwrap() {
        let case = case.unwrap().path();
        settings.iter().for_each(|(method, level)| check(&case, toolchain, method, level));
    }
}

#[test]
fn gcc_12() {
    let settings = [
        ("automaton", "-O0"),
        ("bitset", "-O0"),
        ("automaton", "-O2 -g"),
        ("bitset", "-O3"),
        ("auto", "-Os"),
    ];
    check_all(Tools::Own(Toolchain::Gcc12), &settings);
}

#[test]
fn gcc_15() {
    check_all(Tools::Own(Toolchain::Gcc15), &[("automaton", "-O2"), ("bitset", "-O0 -g")]);
}

#[test]
fn gcc_16() {
    check_all(
        Tools::Own(Toolchain::Gcc16),
        &[("automaton", "-O0"), ("bitset", "-O2 -g"), ("portable", "-O2 -g")],
    );
}

#[test]
fn aarch64() {
    check_all(Tools::Own(Toolchain::Aarch64), &[("automaton", "-O2 -static"), ("bitset", "-O0 -static")]);
}

#[test]
fn clang_19() {
    check_all(Tools::Own(Toolchain::Clang19), &[("auto", "-O0 -g")]);
}

#[test]
fn clang_22() {
    check_all(Tools::Own(Toolchain::Clang22), &[("auto", "-O2")]);
}

#[test]
fn clang_for_aarch64() {
    check_all(Tools::Own(Toolchain::ClangAarch64), &[("auto", "-Os -static")]);
}

#[test]
fn x86_32() {
    check_all(Tools::Cross(Cross::X86), &[("auto", "-O2")]);
}

#[test]
fn arm_32() {
    check_all(Tools::Cross(Cross::Arm), &[("auto", "-Os -g")]);
}

#[test]
fn risc_v() {
    check_all(Tools::Cross(Cross::RiscV), &[("auto", "-O0")]);
}

#[test]
fn big_endian() {
    check_all(Tools::Cross(Cross::PowerPc), &[("auto", "-O2")]);
}
