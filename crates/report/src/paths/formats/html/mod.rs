//! The HTML report: `index.html`, a style sheet, a script, and in `pages` a page for each function and for each
//! part of each file. It asks for nothing outside its folder.

mod function;
mod graph;
mod highlight;
mod layout;
mod listing;
mod overview;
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
use crate::paths::findings::{File, Findings, Lines};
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

    let site = Site::new(findings, lines);
    let parts: Vec<_> =
        site.files.iter().flat_map(|file| file.parts.iter().map(move |&first| (file, first))).collect();
    let file_page = |&(file, first): &(&SiteFile, u32)| {
        progress::advance();
        save(&pages.join(file.page(first)), overview::file_page(&site, file, first))
    };
    let function_page = |index: usize, _: &_, prover: Option<&mut Prover>| {
        let (page, best) = function::page(&site, index, prover);
        save(&pages.join(&site.functions[index].1), page).map(|()| best)
    };
    let function_pages = || for_each_function(findings, |_| true, function_page);
    let (saved, best) = progress::stage("Writing pages", Some(parts.len() + site.functions.len()), || {
        rayon::join(|| parts.par_iter().try_for_each(file_page), function_pages)
    });
    saved?;
    let best: Vec<_> = best.into_iter().collect::<io::Result<_>>()?;
    save(&folder.join(INDEX), overview::index(&site, &best))?;

    let files = parts.iter().map(|(file, first)| file.page(*first));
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
    fn new(findings: &'a Findings<'a>, lines: &'a Lines<'a>) -> Self {
        let file = |coverage: &'a File<'a>| {
            let path = coverage.source.path();
            let identity = format!("{:?}", relative(path, findings.here));
            let text = findings.sources.file(coverage.source).text();
            SiteFile {
                coverage,
                name: findings.name(path),
                stem: stem(&path.file_name().unwrap_or_default().to_string_lossy(), &identity),
                parts: overview::parts(coverage, text.lines().len() as u32),
                cards: tables::cards(
                    findings,
                    coverage.functions,
                    coverage.lines.line_ratio(),
                    coverage.lines.branch_ratio(),
                ),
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
        Self { findings, lines, files, functions }
    }
}

/// A name that is safe in any file system and any link, and is the same in the next report.
fn stem(name: &str, identity: &str) -> String {
    let words: Vec<_> =
        name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    format!("{:.40}_{:016x}", words.join("_"), xxh3_64(identity.as_bytes()))
}

/// `trail` is the way to this page from the overview, which has none.
fn frame(title: &str, trail: Option<Markup>, class: &str, body: Markup) -> Markup {
    let root = if trail.is_some() { "../" } else { "" };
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
                nav.trail aria-label="Breadcrumb" {
                    a.home href={ (root) (INDEX) } { "primrose" }
                    @if let Some(trail) = trail { (trail) } @else { span { "Overview" } }
                }
                main { (body) }
            }
        }
    }
}
