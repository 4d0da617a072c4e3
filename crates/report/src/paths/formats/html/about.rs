//! The pages beside the coverage: what the terms mean and what was measured, and the named tests.

use maud::{Markup, html};

use super::{Site, frame, tables};
use crate::paths::findings::provenance::{Provenance, VERSION, hash};
use crate::paths::formats::provenance::{UNRECORDED, tools};
use crate::paths::formats::tests::{summary, unnamed};
use crate::wording::{abridged, counted, printable};

pub const ABOUT: &str = "about.html";
pub const TESTS: &str = "tests.html";

const LONGEST_NAME: usize = 300;

const TERMS: [(&str, &str); 10] = [
    ("Lines, branches", "The lines that ran, and the ways out of each test or switch that were taken."),
    (
        "MC/DC",
        "Masking modified condition/decision coverage. Each condition has two outcomes, and one is covered when \
         the condition had that value and decided the result by itself.",
    ),
    (
        "Prime paths",
        "The longest paths through a function that repeat no block, and its simple loops. For several functions \
         the figure is the mean of theirs, since the one with the most paths would decide a sum.",
    ),
    ("Complete", "A function with no untested path."),
    ("Untested", "A path that is neither covered, infeasible nor justified."),
    ("Infeasible", "It is proved that no input does this, so it is left out of the percentage."),
    (
        "If defined",
        "Infeasible unless the program has undefined behaviour, such as a signed overflow, or a data race. Such a \
         path counts as untested, unless the report is made with --assume-defined.",
    ),
    (
        "Justified",
        "The file of justifications says why this needs no test, so it is left out of the percentage.",
    ),
    ("Dead code", "A branch that no input takes, with the lines that only it leads to."),
    (
        "Route",
        "One call of a function, from its entry to an exit. It may go round loops, and cover many paths.",
    ),
];

pub fn about(site: &Site) -> Markup {
    let (findings, title) = (site.findings, "About this report");
    let Provenance { options, builds, sources } = Provenance::of(findings);
    let rows = html! {
        @for (source, is_current) in sources {
            tr {
                th scope="row" { (findings.name(source.path())) @if !is_current { " " mark { "missing or changed" } } }
                td data-title="XXH3" { code { (hash(source).unwrap_or_default()) } }
            }
        }
    };
    let body = html! {
        h1 { (title) }
        p #options {
            "Made by primrose " (VERSION)
            @if !options.is_empty() { ", with" @for option in &options { " " code { (printable(option)) } } }
            "."
        }
        section #terms {
            h2 { "Terms" }
            dl.terms { @for (term, meaning) in TERMS { div id=(tables::id(term)) { dt { (term) } dd { (meaning) } } } }
        }
        section #builds {
            h2 { "Builds" }
            ul.items {
                @for (build, files) in builds {
                    li {
                        b { (build.map_or(UNRECORDED.into(), tools)) }
                        p { @for flag in build.iter().flat_map(|build| &build.flags) { code { (printable(flag)) } " " } }
                        details {
                            summary { (counted(&files.len(), "file")) }
                            @for file in files { code { (findings.name(file)) } " " }
                        }
                    }
                }
            }
        }
        (tables::table("Sources", (&["File", "XXH3"], &[]), Some("The hash of the text that was compiled.".into()), rows))
    };
    frame(site, title, Some(html! { span { (title) } }), "about", body)
}

pub fn tests(site: &Site) -> Markup {
    let tests = &site.tests;
    let name = |name: &str| printable(&abridged(name, LONGEST_NAME));
    let rows = html! {
        @for test in &tests.all {
            tr {
                th scope="row" { (name(&test.name)) }
                (tables::count("Paths", &test.paths))
                (tables::count("Alone", &test.alone))
            }
        }
    };
    let remark = "Alone: the paths that no other named test covers.";
    let body = html! {
        h1 { "Tests" }
        section #covering {
            h2 { (summary(tests)) }
            @if !tests.covering_set.is_empty() {
                ol.items { @for test in tests.names(&tests.covering_set) { li { code { (name(test)) } } } }
            }
            @if let Some(note) = unnamed(tests) { p { (note) } }
        }
        (tables::table("All tests", (&["Test"], &["Paths", "Alone"]), Some(remark.into()), rows))
    };
    frame(site, "Tests", Some(html! { span { "Tests" } }), "tests", body)
}
