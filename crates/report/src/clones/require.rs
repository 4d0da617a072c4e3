//! The gate that a function has a clone.

use primrose_ir::names::Patterns;
use primrose_versions::record::Verdict;

use super::{Entry, Report};

/// Why no function that matches has a clone in the files, in one or more lines. `None` if one has.
pub fn unmet(report: &Report, pattern: &str) -> Option<String> {
    let patterns = Patterns::from_iter([pattern]);
    let matching: Vec<_> = report.entries.iter().filter(|entry| entry.matches(&patterns)).collect();
    if matching.iter().any(|entry| holds_a_clone(entry)) {
        return None;
    }
    let mut causes: Vec<_> = matching.into_iter().flat_map(causes).collect();
    let dropped = report.dropped.iter().filter(|function| patterns.match_symbol(&function.symbol));
    causes.extend(
        dropped.map(|function| {
            format!("{}: the linker left it out, or took another definition", function.name())
        }),
    );
    causes.extend(report.unread.iter().map(|(file, reason)| format!("{file}: {reason}")));
    if causes.is_empty() {
        causes.push(match report.is_abridged {
            true => {
                "no function of that name is known to keep one; the file before stripping says why".into()
            }
            false => "no function of that name has versions: it may have been inlined, or built with \
                      --no-records or without `primrose multiversion`"
                .into(),
        });
    }
    Some(format!("no function that matches '{pattern}' has a clone\n    {}", causes.join("\n    ")))
}

fn holds_a_clone(Entry { finding, .. }: &Entry) -> bool {
    let mut versions = finding.function.versions.iter().zip(&finding.entries);
    versions.any(|(version, entry)| version.verdict != Verdict::Default && entry.is_some())
}

fn causes(Entry { name, finding, .. }: &Entry) -> impl Iterator<Item = String> {
    let clones = finding.function.versions.iter().filter(|version| version.verdict != Verdict::Default);
    clones.map(move |clone| match clone.verdict {
        Verdict::Keep => format!("{name}, {}: its code cannot be found in the file", clone.target),
        _ => format!("{name}, {}: {}", clone.target, super::print::explanation(clone)),
    })
}
