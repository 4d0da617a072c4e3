//! Cobertura's XML, by `coverage-04.dtd`: a package is a folder, a class is a file, and a method is a function.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::UNIX_EPOCH;

use anyhow::Result;
use maud::{Markup, PreEscaped, html};
use primrose_paths::Family;

use crate::commands::paths::View;
use crate::commands::paths::findings::Judged;
use crate::commands::paths::findings::lines::{Counts, File, LineTable, Lines, Ratio};
use crate::wording::printable;

pub fn render(view: View, lines: &Lines) -> Result<Vec<u8>> {
    // Readers join this and each file's name, so all files must be below it.
    let holds_all = |folder: &&Path| lines.files.iter().all(|file| file.source.path().starts_with(folder));
    let root =
        view.here.ancestors().find(holds_all).filter(|root| root.parent().is_some()).unwrap_or(view.here);
    let view = View { here: root, ..view };
    let mut packages = BTreeMap::<_, Vec<&File>>::new();
    for file in &lines.files {
        packages.entry(file.source.path().parent().map(|folder| view.name(folder))).or_default().push(file);
    }
    let all = Counts::of(&lines.files);
    let document = html! {
        (PreEscaped("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"))
        coverage line-rate=(rate(all.lines)) branch-rate=(rate(all.branches))
            lines-covered=(all.lines.hit) lines-valid=(all.lines.total)
            branches-covered=(all.branches.hit) branches-valid=(all.branches.total)
            complexity=(complexity(&view.report.functions))
            version={ "primrose " (env!("CARGO_PKG_VERSION")) }
            timestamp=(UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()) {
            sources { source { (printable(&root.to_string_lossy())) } }
            packages {
                @for (folder, files) in &packages {
                    @let counts = Counts::of(files.iter().copied());
                    "\n"
                    package name=(folder.as_deref().unwrap_or_default().replace('/', "."))
                        line-rate=(rate(counts.lines)) branch-rate=(rate(counts.branches))
                        complexity=(files.iter().map(|file| complexity(file.functions)).sum::<usize>()) {
                        classes { @for file in files { (class(view, file, lines)) } }
                    }
                }
            }
        }
        "\n"
    };
    Ok(document.into_string().into_bytes())
}

fn class(view: View, file: &File, lines: &Lines) -> Markup {
    let name = view.name(file.source.path());
    html! {
        "\n"
        class name=(name) filename=(name) line-rate=(rate(file.lines.line_ratio()))
            branch-rate=(rate(file.lines.branch_ratio())) complexity=(complexity(file.functions)) {
            methods {
                @for (function, table) in file.functions.iter().zip(&lines.functions[file.indices.clone()]) {
                    "\n"
                    method name=(printable(&function.record().name)) signature=""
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
                    condition-coverage=[conditions] {}
            }
        }
    }
}

fn rate(ratio: Ratio) -> f64 {
    (ratio.rate() * 1e6).floor() / 1e6
}

/// McCabe's: one for each function, and one for each further way out of a branch.
fn complexity(functions: &[Judged]) -> usize {
    let of = |function: &Judged| {
        let graph = &function.model.blocks[Family::Ordinary].graph;
        1 + graph.vertices().map(|vertex| graph.successors(vertex).len().saturating_sub(1)).sum::<usize>()
    };
    functions.iter().map(of).sum()
}
