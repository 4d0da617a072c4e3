//! The HTML report: `index.html`, a style sheet, a script, and in `pages` a page for each function and for each
//! part of each file, one about the report, and one of its tests. It asks for nothing outside its folder.

mod about;
mod choices;
mod decisions;
mod evidence;
mod function;
mod graph;
mod highlight;
mod ladder;
mod layout;
mod listing;
mod overview;
mod reasons;
mod tables;

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Result, ensure};
use maud::{DOCTYPE, Markup, html};
use primrose_paths::feasibility::Prover;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_64;

use self::highlight::Highlighted;
use crate::paths::findings::routes::for_each_function;
use crate::paths::findings::tests::Tests;
use crate::paths::findings::{Dead, File, Findings, Lines};
use crate::paths::formats::justified::{Described, described};
use crate::paths::progress;
use crate::source_text::SourceText;
use crate::wording::relative;

const INDEX: &str = "index.html";
const PAGES: &str = "pages";
const STYLE: &str = "primrose.css";
const SCRIPT: &str = "primrose.js";

/// A longer file has several pages, so that none keeps a browser busy.
const LINES_ON_A_PAGE: u32 = 2000;

/// What the pages share.
struct Site<'a> {
    findings: &'a Findings<'a>,
    lines: &'a Lines<'a>,
    tests: Tests<'a>,
    /// For each function.
    dead: Vec<Vec<Dead<'a>>>,
    /// For each of the findings' justifications.
    justifications: Vec<Described<'a>>,
    files: Vec<SiteFile<'a>>,
    /// For each function, its file's place in `files`, and the name of its page.
    functions: Vec<(usize, String)>,
}

struct SiteFile<'a> {
    coverage: &'a File<'a>,
    name: String,
    stem: String,
    text: &'a SourceText,
    /// Made on first use, so that one thread can do it while another unpacks the bodies.
    code: OnceLock<Highlighted>,
    /// The first line of each of its pages.
    parts: BTreeSet<u32>,
    /// Its figures, which each of its pages has.
    cards: Markup,
}

impl SiteFile<'_> {
    fn code(&self) -> &Highlighted {
        self.code.get_or_init(|| Highlighted::new(self.coverage.source.path(), self.text))
    }

    /// The first line of the page that this one would be on.
    fn part(line: u32) -> u32 {
        line - line.saturating_sub(1) % LINES_ON_A_PAGE
    }

    fn has_page(&self, line: u32) -> bool {
        self.parts.contains(&Self::part(line))
    }

    /// The name of the page with this line.
    fn page(&self, line: u32) -> String {
        match line.saturating_sub(1) / LINES_ON_A_PAGE {
            0 => format!("{}.html", self.stem),
            part => format!("{}-{}.html", self.stem, part + 1),
        }
    }
}

pub fn write(folder: &Path, findings: &Findings, lines: &Lines) -> Result<()> {
    let pages = folder.join(PAGES);
    ensure!(
        folder.join(STYLE).exists() || !(folder.join(INDEX).exists() || pages.exists()),
        "it has an {INDEX} or a folder `{PAGES}` that is not primrose's; give another folder"
    );
    fs::create_dir_all(folder)?;
    fs::write(folder.join(STYLE), include_str!("primrose.css"))?;
    fs::write(folder.join(SCRIPT), include_str!("primrose.js"))?;
    fs::create_dir_all(&pages)?;

    let site = Site::new(findings, lines, Tests::of(findings)?);
    let parts: Vec<_> =
        site.files.iter().flat_map(|file| file.parts.iter().map(move |&first| (file, first))).collect();
    let file_page = |&(file, first): &(&SiteFile, u32)| {
        progress::advance();
        save(&pages.join(file.page(first)), overview::file_page(&site, file, first))
    };
    let function_page = |index: usize, _: &_, prover: Option<&mut Prover>| {
        let (page, summary) = function::page(&site, index, prover);
        save(&pages.join(&site.functions[index].1), page).map(|()| summary)
    };
    let function_pages = || for_each_function(findings, |_, _| true, function_page);
    let (saved, summaries) =
        progress::stage("Writing pages", Some(parts.len() + site.functions.len()), || {
            rayon::join(|| parts.par_iter().try_for_each(file_page), function_pages)
        });
    saved?;
    let summaries: Vec<_> = summaries.into_iter().collect::<io::Result<_>>()?;
    save(&folder.join(INDEX), overview::index(&site, &summaries))?;

    let mut others = vec![(about::ABOUT, about::about(&site))];
    others.extend((!site.tests.all.is_empty()).then(|| (about::TESTS, about::tests(&site))));
    let files: Vec<_> = others.iter().map(|&(name, _)| name.to_owned()).collect();
    others.into_iter().try_for_each(|(name, page)| save(&pages.join(name), page))?;

    let files = files.into_iter().chain(parts.iter().map(|(file, first)| file.page(*first)));
    let current: FxHashSet<_> = files.chain(site.functions.iter().map(|(_, page)| page.clone())).collect();
    for entry in fs::read_dir(&pages)? {
        let entry = entry?;
        if entry.file_name().to_str().is_some_and(|name| name.ends_with(".html") && !current.contains(name)) {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

/// Writes over an old page in place. A file that is emptied first is flushed to disk when it is closed.
fn save(path: &Path, page: Markup) -> io::Result<()> {
    let mut file = fs::File::options().write(true).create(true).truncate(false).open(path)?;
    let (old, new) = (file.metadata()?.len(), page.0.len() as u64);
    file.write_all(page.0.as_bytes())?;
    if new < old { file.set_len(new) } else { Ok(()) }
}

impl<'a> Site<'a> {
    fn new(findings: &'a Findings<'a>, lines: &'a Lines<'a>, tests: Tests<'a>) -> Self {
        let file = |coverage: &'a File<'a>| {
            let path = coverage.source.path();
            let identity = format!("{:?}", relative(path, findings.here));
            let text = findings.sources.file(coverage.source).text();
            SiteFile {
                coverage,
                name: findings.name(path),
                stem: stem(&path.file_name().unwrap_or_default().to_string_lossy(), &identity),
                parts: overview::parts(coverage, text.lines().len() as u32),
                cards: ladder::cards(findings, coverage.functions, ""),
                text,
                code: OnceLock::new(),
            }
        };
        let files: Vec<_> = lines.files.par_iter().map(file).collect();
        let mut functions = Vec::new();
        for (index, file) in files.iter().enumerate() {
            let mut builds = FxHashMap::<_, u32>::default();
            for record in file.coverage.functions.iter().map(|function| function.record()) {
                let build = builds.entry(&record.symbol).and_modify(|count| *count += 1).or_default();
                let stem = stem(&record.name, &format!("{} {:?} {build}", file.stem, record.symbol));
                functions.push((index, format!("{stem}.html")));
            }
        }
        let mut all_dead = findings.dead_code().into_iter().peekable();
        let dead = findings.functions.iter().map(|function| {
            std::iter::from_fn(|| all_dead.next_if(|dead| std::ptr::eq(dead.function, function))).collect()
        });
        Self {
            dead: dead.collect(),
            justifications: described(findings),
            findings,
            lines,
            tests,
            files,
            functions,
        }
    }
}

/// A name that is safe in any file system and any link, and is the same in the next report.
fn stem(name: &str, identity: &str) -> String {
    let words: Vec<_> =
        name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    format!("{:.40}_{:016x}", words.join("_"), xxh3_64(identity.as_bytes()))
}

/// `trail` is the way to this page from the overview, which has none.
fn frame(site: &Site, title: &str, trail: Option<Markup>, class: &str, body: Markup) -> Markup {
    let (root, pages) = if trail.is_some() { ("../", String::new()) } else { ("", format!("{PAGES}/")) };
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · primrose" }
                link rel="icon" href="data:,";
                link rel="stylesheet" href={ (root) (STYLE) };
                script defer src={ (root) (SCRIPT) } {}
            }
            body class=(class) {
                a.skip href="#content" { "Skip to the content" }
                nav.trail aria-label="Breadcrumb" {
                    a.home href={ (root) (INDEX) } { "primrose" }
                    @if let Some(trail) = trail { (trail) } @else { span { "Overview" } }
                    span.others {
                        @if !site.tests.all.is_empty() { a href={ (pages) (about::TESTS) } { "Tests" } }
                        a href={ (pages) (about::ABOUT) } { "About" }
                    }
                }
                main #content tabindex="-1" { (body) }
            }
        }
    }
}
