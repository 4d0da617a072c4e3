//! Cobertura's XML, by `coverage-04.dtd`: a package is a folder, a class is a file, and a method is a function.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::UNIX_EPOCH;

use anyhow::Result;
use maud::{Markup, PreEscaped, html};
use primrose_coverage::Unit;
use primrose_paths::Family;

use crate::paths::findings::{Counts, File, Findings, Judged, LineTable, Lines, Ratio};
use crate::wording::{file_name, path_from, printable};

pub fn render(findings: &Findings, lines: &Lines) -> Result<Vec<u8>> {
    let root = project_root(findings);
    let mut packages = BTreeMap::<_, Vec<&File>>::new();
    for file in &lines.files {
        let folder = file.source.path().parent().map(|folder| file_name(folder, root)).unwrap_or_default();
        packages.entry(package_name(&folder)).or_default().push(file);
    }
    // Jenkins refuses a report with no package.
    if packages.is_empty() {
        packages.insert(package_name(""), Vec::new());
    }
    let all = Counts::of(&lines.files);
    let document = html! {
        (PreEscaped("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"))
        coverage line-rate=(rate(all.lines)) branch-rate=(rate(all.branches))
            lines-covered=(all.lines.hit) lines-valid=(all.lines.total)
            branches-covered=(all.branches.hit) branches-valid=(all.branches.total)
            complexity=(complexity(&findings.functions))
            version={ "primrose " (env!("CARGO_PKG_VERSION")) }
            timestamp=(UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()) {
            sources { source { (printable(&root.to_string_lossy())) } }
            packages {
                @for (name, files) in &packages {
                    @let counts = Counts::of(files.iter().copied());
                    "\n"
                    package name=(name)
                        line-rate=(rate(counts.lines)) branch-rate=(rate(counts.branches))
                        complexity=(files.iter().map(|file| complexity(file.functions)).sum::<usize>()) {
                        classes { @for file in files { (class(root, file, lines)) } }
                    }
                }
            }
        }
        "\n"
    };
    Ok(document.into_string().into_bytes())
}

/// GitLab needs files named from here: the top of the repository, or else the nearest folder from the working one up
/// that has at least half of the files that were compiled.
fn project_root<'a>(findings: &Findings<'a>) -> &'a Path {
    let units = findings.functions.iter().map(|function| function.instances[0].unit);
    let compiled: BTreeSet<_> = units.map(Unit::main_file).collect();
    let share = |folder: &Path| compiled.iter().filter(|file| file.starts_with(folder)).count();
    let folders = || findings.here.ancestors().filter(|folder| folder.parent().is_some());
    (folders().find(|folder| share(folder) > 0 && folder.join(".git").exists()))
        .or_else(|| folders().find(|folder| 2 * share(folder) >= compiled.len()))
        .unwrap_or(findings.here)
}

/// Jenkins makes up a new name in each build for a package that has none.
fn package_name(folder: &str) -> String {
    if folder.is_empty() { ".".into() } else { folder.trim_start_matches('/').replace('/', ".") }
}

/// Readers join the root and this, so a file outside the root is reached through `..`.
fn from_root(file: &Path, root: &Path) -> String {
    printable(&path_from(root, file).to_string_lossy())
}

/// Each function's name and signature. Jenkins refuses two methods that share both, as the variants of a
/// constructor or two builds of a function would.
fn methods(functions: &[Judged]) -> Vec<(String, String)> {
    let mut uses = BTreeMap::<_, u32>::new();
    let method = |function: &Judged| {
        let name = printable(&function.record().name);
        match *uses.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1) {
            1 => (name, String::new()),
            count => (name, format!("#{count}")),
        }
    };
    functions.iter().map(method).collect()
}

fn class(root: &Path, file: &File, lines: &Lines) -> Markup {
    let name = from_root(file.source.path(), root);
    let functions = file.functions.iter().zip(&lines.functions[file.indices.clone()]);
    html! {
        "\n"
        class name=(name) filename=(name) line-rate=(rate(file.lines.line_ratio()))
            branch-rate=(rate(file.lines.branch_ratio())) complexity=(complexity(file.functions)) {
            methods {
                @for ((function, table), (name, signature)) in functions.zip(methods(file.functions)) {
                    "\n"
                    method name=(name) signature=(signature)
                        line-rate=(rate(table.line_ratio())) branch-rate=(rate(table.branch_ratio()))
                        complexity=(complexity(std::slice::from_ref(function))) { (line_list(table)) }
                }
            }
            (line_list(&file.lines))
        }
    }
}

fn line_list(table: &LineTable) -> Markup {
    html! {
        lines {
            @for (number, coverage) in &table.0 {
                @let Ratio { hit, total } = coverage.branch_ratio();
                @let conditions = (hit * 100).checked_div(total).map(|percent| format!("{percent}% ({hit}/{total})"));
                "\n"
                line number=(number) hits=(u8::from(coverage.ran)) branch=(conditions.is_some().to_string())
                    condition-coverage=[conditions] {
                    @let shares = coverage.conditions.iter().map(|own| own.ratio());
                    @let shares: Vec<_> = shares.filter_map(|own| (own.hit * 100).checked_div(own.total)).collect();
                    @if !shares.is_empty() {
                        conditions {
                            @for (index, share) in shares.iter().enumerate() {
                                condition number=(index) type="mcdc" coverage={ (share) "%" } {}
                            }
                        }
                    }
                }
            }
        }
    }
}

fn rate(ratio: Ratio) -> f64 {
    (ratio.rate() * 1e6).floor() / 1e6
}

/// McCabe's: one for each function, and one for each further outcome of a branch.
fn complexity(functions: &[Judged]) -> usize {
    let of = |function: &Judged| {
        let graph = &function.model.blocks[Family::Ordinary].graph;
        1 + graph.vertices().map(|vertex| graph.successors(vertex).len().saturating_sub(1)).sum::<usize>()
    };
    functions.iter().map(of).sum()
}
