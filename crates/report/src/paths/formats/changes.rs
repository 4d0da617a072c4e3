//! The comparison with a baseline in words, for the table, Markdown, JSON and the gate.

use std::fmt;

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::paths::findings::baseline::{Change, Difference, Items, PerMetric, Shift};
use crate::wording::{abridged, compact, counted, line_list};

/// Each as JSON has it, and then as one item and as several.
const METRICS: PerMetric<[&str; 3]> = [
    ["lines", "line", "lines"],
    ["branches", "branch", "branches"],
    ["mcdc", "MC/DC outcome", "MC/DC outcomes"],
    ["paths", "path", "paths"],
];
const LONGEST_LIST: usize = 40;

/// Such as `2 lines, 1 path`.
fn in_words(counts: PerMetric<usize>) -> String {
    let some = counts.iter().zip(METRICS).filter(|(count, _)| **count > 0);
    let parts: Vec<_> =
        some.map(|(count, names)| format!("{} {}", compact(count), names[(*count).min(2)])).collect();
    if parts.is_empty() { "nothing".to_owned() } else { parts.join(", ") }
}

/// What the functions with the same code have gained, and lost.
fn totals(changes: &[Change]) -> [PerMetric<usize>; 2] {
    let sides = changes.iter().filter_map(|change| match &change.difference {
        Difference::SameCode { gained, lost } => Some([gained.counts(), lost.counts()]),
        _ => None,
    });
    [0, 1].map(|side| std::array::from_fn(|metric| sides.clone().map(|own| own[side][metric]).sum()))
}

/// A heading, and a line for each function, losses first.
pub fn note(changes: &[Change]) -> String {
    if changes.is_empty() {
        return "Nothing was gained or lost against the baseline.".to_owned();
    }
    let ([gained, lost], losers) =
        (totals(changes), changes.iter().filter(|change| change.is_loss()).count());
    let lines: String = changes.iter().map(|change| format!("\n  {change}")).collect();
    format!(
        "Against the baseline, {} lost coverage.\nUnchanged code gained {}, and lost {}.{lines}",
        if losers == 0 { "no function".to_owned() } else { counted(&losers, "function") },
        in_words(gained),
        in_words(lost),
    )
}

impl fmt::Display for Change {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { name, was, place: (file, line), difference } = self;
        let parts = match difference {
            Difference::SameCode { gained, lost } => {
                let mut lines = [&lost.lines[..], &lost.branches, &lost.outcomes].concat();
                lines.sort();
                lines.dedup();
                let on =
                    (!lines.is_empty()).then(|| format!(" ({})", abridged(&line_list(lines), LONGEST_LIST)));
                let sides = [("lost", lost, on), ("gained", gained, None)].into_iter();
                let sides = sides.filter(|(_, items, _)| **items != Items::default());
                sides
                    .map(|(verb, items, on)| {
                        format!("{verb} {}{}", in_words(items.counts()), on.unwrap_or_default())
                    })
                    .collect()
            }
            Difference::Edited(shifts) => {
                let told = shifts.iter().zip(METRICS).filter_map(|(shift, [.., noun])| {
                    let Shift { before, now, .. } = shift.as_ref()?;
                    let [before, now] = [before, now]
                        .map(|share| format!("{}/{}", compact(&share.part), compact(&share.whole)));
                    (before != now).then(|| format!("{noun} {before} to {now}"))
                });
                vec![
                    if self.is_loss() { "edited, and lost" } else { "edited" }.to_owned(),
                    told.collect::<Vec<_>>().join(", "),
                ]
            }
            Difference::New => vec!["new".to_owned()],
            Difference::Gone => vec!["gone".to_owned()],
            Difference::Unbuilt => vec!["lost all, since its file is no longer built".to_owned()],
        };
        let was = was.as_ref().map(|was| format!(", which was {was}")).unwrap_or_default();
        write!(formatter, "{name} at {file}:{line}{was}: {}", parts.join("; "))
    }
}

#[derive(Serialize)]
pub struct Described {
    gained: Map<String, Value>,
    lost: Map<String, Value>,
    functions: Vec<Value>,
}

fn by_metric(values: PerMetric<Value>) -> Map<String, Value> {
    METRICS.iter().map(|names| names[0].to_owned()).zip(values).collect()
}

pub fn described(changes: &[Change]) -> Described {
    let items = |Items { lines, branches, outcomes, paths }: &Items| {
        by_metric([
            json!(lines),
            json!(branches),
            json!(outcomes),
            paths.iter().map(|number| number.as_ref().map(ToString::to_string)).collect(),
        ])
    };
    let shift = |Shift { before, now, is_loss }: &Shift| {
        let [before, now] = [before, now]
            .map(|share| json!({"covered": share.part.to_string(), "total": share.whole.to_string()}));
        json!({"before": before, "now": now, "loss": is_loss})
    };
    let function = |change @ Change { name, was, place: (file, line), difference }: &Change| {
        let mut entry = match difference {
            Difference::SameCode { gained, lost } => {
                json!({"code": "same", "gained": items(gained), "lost": items(lost)})
            }
            Difference::Edited(shifts) => {
                json!({"code": "edited", "metrics": by_metric(shifts.each_ref().map(|own| own.as_ref().map(shift).into()))})
            }
            Difference::New => json!({"code": "new"}),
            Difference::Gone => json!({"code": "gone"}),
            Difference::Unbuilt => json!({"code": "unbuilt"}),
        };
        for (key, value) in [
            ("name", json!(name)),
            ("was", json!(was)),
            ("file", json!(file)),
            ("line", json!(line)),
            ("loss", json!(change.is_loss())),
        ] {
            entry[key] = value;
        }
        entry
    };
    let [gained, lost] =
        totals(changes).map(|counts| by_metric(counts.map(|count| count.to_string().into())));
    Described { gained, lost, functions: changes.iter().map(function).collect() }
}
