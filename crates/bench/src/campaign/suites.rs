//! GCC's own self-checking tests, from Debian's source package.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use primrose_testkit::{Run, Toolchain, text};

use super::Host;
use super::trial::Trial;
use crate::programs;

/// Each suite's folders, and how the names of its files start and end.
const SUITES: [(&str, &str, &str, &str); 7] = [
    ("torture", "gcc.c-torture/execute", "", ".c"),
    ("vect", "gcc.dg/vect", "", ".c"),
    ("versions", "gcc.target/i386", "mvc", ".c"),
    ("versions", "g++.target/i386", "mv", ".C"),
    ("c++", "g++.dg/eh", "", ".C"),
    ("c++", "g++.dg/torture", "", ".C"),
    ("fortran", "gfortran.fortran-torture/execute", "", ".f90"),
];

/// Tests whose behaviour depends on the layout of memory: one writes past an array, and one prints addresses.
const UNDEFINED: [&str; 2] = ["pr103116-2.c", "return-addr.c"];

/// The suite's tests that have a main program, in order.
pub fn tests(suite: &str) -> Result<Vec<PathBuf>> {
    let mut tests = Vec::new();
    for (_, folder, start, end) in SUITES.iter().filter(|(name, ..)| *name == suite) {
        for entry in fs::read_dir(testsuite()?.join(folder))? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.starts_with(start)
                && name.ends_with(end)
                && (suite == "fortran" || is_meant_to_run(&entry.path())?)
            {
                tests.push(entry.path());
            }
        }
    }
    ensure!(!tests.is_empty(), "there is no suite `{suite}`");
    tests.retain(|test| !UNDEFINED.iter().any(|name| test.ends_with(name)));
    tests.sort();
    Ok(tests)
}

fn is_meant_to_run(test: &Path) -> Result<bool> {
    let source = text(&fs::read(test)?);
    let only_builds =
        ["dg-do compile", "dg-do assemble", "dg-do link"].iter().any(|action| source.contains(action));
    Ok(source.contains("main") && !only_builds)
}

/// Tests take turns on the oldest and the newest compiler, with the options that they ask of every target.
pub fn trial(test: &Path, number: usize, host: Host) -> Result<Trial> {
    let source = text(&fs::read(test)?);
    let asked = source.lines().filter(|line| !line.contains("target")).filter_map(|line| {
        let (_, rest) = line.split_once("dg-options").or_else(|| line.split_once("dg-additional-options"))?;
        rest.split('"').nth(1)
    });
    let asked: Vec<_> =
        asked.flat_map(str::split_whitespace).filter(|option| !option.starts_with("-fdump")).collect();
    let toolchain = match host {
        Host::Gcc => [Toolchain::Gcc12, Toolchain::Gcc16][number % 2],
        Host::Clang => Toolchain::NATIVE_CLANG[number % 2],
    };
    let dialect = match test.extension() {
        Some(extension) if extension == "c" && toolchain == Toolchain::Gcc16 => "-std=gnu17 -fpermissive",
        Some(extension) if extension == "c" && toolchain.is_clang() => "-std=gnu89",
        _ => "",
    };
    let debug = if number.is_multiple_of(3) { "-g" } else { "" };
    let mut trial = Trial::new(
        test.to_owned(),
        toolchain,
        &format!("-w {} {debug} {dialect} {}", super::level(number), asked.join(" ")),
    );
    trial.knows_its_cpu = test.parent().is_some_and(|folder| folder.ends_with("i386"));
    Ok(trial)
}

fn testsuite() -> Result<PathBuf> {
    programs::fetched("gcc-testsuite", |scratch| {
        // Debian ships GCC's source as an archive inside its package.
        let archive = fs::read_dir(programs::source("gcc-12")?)?
            .filter_map(|entry| Some(entry.ok()?.path()))
            .find(|path| path.to_string_lossy().ends_with("-dfsg.tar.xz"))
            .context("the gcc-12 package holds no source archive")?;
        let mut tar = Command::new("tar");
        tar.current_dir(scratch).arg("-xf").arg(archive).words("--strip-components=2 --wildcards");
        tar.args([
            "*/gcc/testsuite/gcc.*",
            "*/gcc/testsuite/g++.*",
            "*/gcc/testsuite/gfortran.fortran-torture",
        ])
        .succeeds();
        Ok(scratch.join("testsuite"))
    })
}
