//! The command line's forms for a plain run and for a covered one.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use primrose_host::command_line::begins;

use crate::invocation::Invocation;

/// Options that write the diagnostics in another form, and perhaps to a file.
const STRUCTURED: [&str; 4] = [
    "-fdiagnostics-format=json",
    "-fdiagnostics-format=sarif",
    "-fdiagnostics-add-output",
    "-fdiagnostics-set-output",
];

const PROFILE_USE: [&str; 2] = ["-fprofile-use", "-fbranch-probabilities"];

/// Tracking code makes functions and loops larger. These undo that for code that must be inlined or unrolled.
const GENEROUS_LIMITS: [&str; 6] = [
    "-finline-limit=10000",
    "--param=early-inlining-insns=1000",
    "--param=inline-unit-growth=1000",
    "--param=large-function-growth=1000",
    "-fpeel-loops",
    "--param=max-completely-peeled-insns=10000",
];

impl Invocation {
    /// Such a dump is of the covered code, and cannot be told from that run's diagnostics.
    pub fn dumps_among_diagnostics(&self) -> bool {
        self.arguments.iter().any(|word| begins(word, &["-fdump-"]) && word.as_bytes().ends_with(b"=stderr"))
    }

    /// Whether the plain run may have something to say even if the covered one has not.
    pub fn needs_plain_run(&self) -> bool {
        let level = self.arguments.iter().rfind(|word| begins(word, &["-O"]));
        let optimises = level.is_some_and(|level| level != "-O0");
        let asks_for_warnings = self.arguments.iter().any(|word| {
            begins(word, &["-W", "-pedantic", "-fhardened", "_FORTIFY_SOURCE", "-D_FORTIFY_SOURCE"])
                && !begins(word, &["-Wno-"])
        });
        let may_lose_warnings =
            optimises && asks_for_warnings || self.has(&PROFILE_USE) || self.has(&["-fanalyzer"]);
        // Both runs write a precompiled header or a module, and the covered one has to be the last.
        may_lose_warnings && !self.arguments.iter().any(|word| word == "-w")
            || self.has(&STRUCTURED)
            || self.has(&["--output-pch", "-fmodule"])
    }

    pub fn plain(&self) -> Vec<OsString> {
        // A profile from a covered program fits no plain build, and the covered run does not need it.
        let lenient = self.has(&PROFILE_USE).then(|| "-Wno-error=coverage-mismatch".into());
        lenient.into_iter().chain(self.without_side_outputs()).collect()
    }

    pub fn covered(&self) -> Vec<OsString> {
        let mut words = self.arguments.clone();
        // A profile's counts are of another graph.
        words.extend(self.has(&PROFILE_USE).then(|| "-fno-branch-probabilities".into()));
        words
    }

    /// For after the plain run, which has given the diagnostics.
    pub fn covered_quietly(&self, generously: bool) -> Vec<OsString> {
        let mut words = self.covered();
        // Every function at fault has to be found.
        words.retain(|word| !begins(word, &STRUCTURED) && !begins(word, &["-Wfatal-errors", "-fmax-errors"]));
        words.retain(|word| word != "-fanalyzer");
        words.push("-w".into());
        words.extend(GENEROUS_LIMITS.iter().filter(|_| generously).map(OsString::from));
        words
    }
}
