//! How well tables of costs predict speed-ups, and what their verdicts cost in speed and in bytes.

use primrose_machine::Costs;

use super::fit::ENTRIES;
use super::subjects::Library;
use crate::table::Table;

/// A clone that is at least this fast should stay, and one that is under this should go.
const WORTH_KEEPING: f64 = 1.1;
const HARMFUL: f64 = 0.97;

/// A library, and the table that judges it.
pub type Judged<'a> = (&'a Library<'a>, &'a Costs);

pub fn tables(fitted: &Costs, in_use: &Costs) {
    let mut table = Table::new(&["Entry", "Range", "Fitted", "In use"]);
    for entry in ENTRIES {
        let [fitted, in_use] = [fitted, in_use].map(|costs| format!("{:.3}", entry.get(costs)));
        table.row([entry.name.to_owned(), format!("{} to {}", entry.least, entry.most), fitted, in_use]);
    }
    table.print("The table for x86-64");
}

/// The median and the 90th percentile.
fn spread(ratios: impl Iterator<Item = f64>) -> String {
    let mut errors: Vec<_> = ratios.map(|ratio| ratio.max(1.0 / ratio)).collect();
    errors.sort_by(f64::total_cmp);
    let at = |percent: usize| errors.get(errors.len() * percent / 100).copied().unwrap_or(f64::NAN);
    format!("{:.2}x, {:.2}x", at(50), at(90))
}

pub fn errors(groups: &[(&str, Vec<Judged>)], levels: &[&str]) {
    let mut table = Table::new(&[
        "Functions",
        "Level",
        "Count",
        "Error",
        "Error of 1.00x",
        "Wrongly pruned",
        "Wrongly kept",
        "Speed / best",
        "Clones' bytes",
    ]);
    for (name, judged) in groups {
        for level in levels {
            let judged: Vec<_> = judged.iter().filter(|(library, _)| library.build.level == *level).collect();
            let measured = || {
                judged
                    .iter()
                    .flat_map(|&&(library, costs)| library.measured().map(move |found| (found, costs)))
            };
            let share = |is_wrong: fn(f64, bool) -> bool| {
                let wrong = measured()
                    .filter(|((subject, speed_up, _), costs)| is_wrong(*speed_up, subject.is_kept(costs)));
                let [wrong, all]: [f64; 2] = [
                    wrong.map(|((.., share), _)| share).sum(),
                    measured().map(|((.., share), _)| share).sum(),
                ];
                format!("{:.1}%", 100.0 * wrong.abs() / all)
            };
            let speeds: Vec<_> =
                judged.iter().flat_map(|&&(library, costs)| speeds(library, costs)).collect();
            let mean = (speeds.iter().map(|speed| speed.ln()).sum::<f64>() / speeds.len() as f64).exp();
            let added: u64 = judged.iter().map(|(library, costs)| kept_bytes(library, costs)).sum();
            let plain: u64 = judged.iter().map(|(library, _)| library.plain_bytes).sum();
            table.row([
                name.to_string(),
                format!("-{level}"),
                measured().count().to_string(),
                spread(measured().map(|((subject, speed_up, _), costs)| subject.predicted(costs) / speed_up)),
                spread(measured().map(|((_, speed_up, _), _)| speed_up)),
                share(|speed_up, is_kept| speed_up >= WORTH_KEEPING && !is_kept),
                share(|speed_up, is_kept| speed_up < HARMFUL && is_kept),
                format!("{mean:.3}, {:.3}", speeds.iter().copied().fold(f64::NAN, f64::min)),
                format!("{:.1}%", 100.0 * added as f64 / plain as f64),
            ]);
        }
    }
    table.print("Predicted against measured speed-ups");
    println!(
        "\nAn error is the median and the 90th percentile of the ratio. A clone is wrongly pruned at {WORTH_KEEPING}x or \
         more, and wrongly kept under {HARMFUL}x; both are shares of the functions' time. Speed is the workloads' \
         geometric mean and their least, against the faster version of each function."
    );
}

fn kept_bytes(library: &Library, costs: &Costs) -> u64 {
    library.subjects.iter().filter(|subject| subject.is_kept(costs)).map(|subject| subject.bytes).sum()
}

/// For each workload, its speed under the verdicts against that with the faster version of each measured function.
fn speeds(library: &Library, costs: &Costs) -> Vec<f64> {
    let (mut ours, mut best) = (library.totals.clone(), library.totals.clone());
    for (subject, speed_up, _) in library.measured() {
        let is_kept = subject.is_kept(costs);
        for (workload, [default, clone]) in subject.samples.iter().enumerate() {
            ours[workload] -= if is_kept { default - clone } else { 0.0 };
            best[workload] -= if speed_up > 1.0 { default - clone } else { 0.0 };
        }
    }
    best.iter().zip(ours).map(|(best, ours)| best / ours).collect()
}

pub fn functions(judged: &[Judged]) {
    let mut table =
        Table::new(&["Program", "Function", "Share", "Bytes", "Measured", "Predicted", "Verdict"]);
    for &(library, costs) in judged {
        for (subject, speed_up, share) in library.measured() {
            table.row([
                format!("{} -{}", library.build.program, library.build.level),
                subject.symbol.to_owned(),
                format!("{:.1}%", 100.0 * share),
                subject.bytes.to_string(),
                format!("{speed_up:.2}"),
                format!("{:.2}", subject.predicted(costs)),
                if subject.is_kept(costs) { "keep" } else { "prune" }.to_owned(),
            ]);
        }
    }
    table.print("Each measured function, under the table in use");
}
