//! The tables of speed, size and compile cost.

use super::compilers::{Level, Variant};
use super::trial::{ByVariant, Figures};
use crate::catalogue::Role;
use crate::measure::{self, Usage};
use crate::table::Table;

/// A workload can show a missed clone only if the peer gains about this much on it.
const CLEAR_GAIN: f64 = 1.25;
/// Libraries whose growth is also given on its own, to compare with earlier releases.
const SIZE_SAMPLE: [&str; 3] = ["flac", "opus", "zlib"];

/// Medians over the runs of one workload. A ratio above 1 is faster.
pub struct Speed {
    name: String,
    plain_seconds: f64,
    peer_to_plain: f64,
    ours_to_plain: f64,
    ours_to_peer: f64,
}

impl Speed {
    pub fn new(name: String, runs: &[ByVariant<f64>], level: Level) -> Self {
        let (plain, ours) = (Variant::Plain(level), Variant::Ours(level));
        let ratio = |of, to| measure::median(runs.iter().map(|run| run[&to] / run[&of]).collect());
        Self {
            name,
            plain_seconds: measure::median(runs.iter().map(|run| run[&plain]).collect()),
            peer_to_plain: ratio(Variant::Peer, plain),
            ours_to_plain: ratio(ours, plain),
            ours_to_peer: ratio(ours, Variant::Peer),
        }
    }

    fn ratios(&self) -> [f64; 3] {
        [self.peer_to_plain, self.ours_to_plain, self.ours_to_peer]
    }
}

fn speeds(figures: &Figures, level: Level) -> impl Iterator<Item = Speed> {
    let workloads = figures.program.workloads.iter().zip(&figures.seconds);
    workloads.map(move |(name, runs)| Speed::new(format!("{} {name}", figures.program.name), runs, level))
}

/// Shows a program's figures as soon as they are known.
pub fn progress(figures: &Figures, levels: &[Level]) {
    for &level in levels {
        let text = |variant| figures.text_bytes[&variant] as f64;
        let size = text(Variant::Ours(level)) / text(Variant::Peer);
        for speed in speeds(figures, level) {
            let [peer, ours, share] = speed.ratios();
            eprintln!(
                "{:20} {level}  peer/plain {peer:.3}  ours/plain {ours:.3}  ours/peer {share:.3}  .text/peer {size:.2}",
                speed.name
            );
        }
    }
}

pub fn print(figures: &[Figures], level: Level, setting: &str) {
    let is_set_aside = |figures: &&Figures| figures.program.role == Role::SetAside;
    let (set_aside, tuning): (Vec<_>, Vec<_>) = figures.iter().partition(is_set_aside);
    let mut groups = vec![("Tuning", tuning), ("Set aside", set_aside)];
    groups.retain(|(_, members)| !members.is_empty());
    let speeds_of =
        |members: &[&Figures]| members.iter().flat_map(|own| speeds(own, level)).collect::<Vec<_>>();
    for (name, members) in &groups {
        print_speeds(&speeds_of(members), &format!("{name}: speed with {setting}"));
    }
    if groups.len() > 1 {
        groups.push(("All", figures.iter().collect()));
    }
    let summaries: Vec<_> = groups.iter().map(|(name, members)| (*name, speeds_of(members))).collect();
    print_summary(&summaries, level);

    let mut rows: Vec<_> = figures.iter().map(|own| (own.program.name.to_owned(), vec![own])).collect();
    let sample: Vec<_> = figures.iter().filter(|own| SIZE_SAMPLE.contains(&own.program.name)).collect();
    if sample.len() == SIZE_SAMPLE.len() {
        rows.push((SIZE_SAMPLE.join(" + "), sample));
    }
    rows.extend(groups.into_iter().map(|(name, members)| (format!("{name}, summed"), members)));
    print_sizes(&rows, level);
    print_compile_cost(&rows, level);
}

pub fn print_speeds(speeds: &[Speed], title: &str) {
    let mut table = Table::new(&["Workload", "Plain, s", "Peer / plain", "Ours / plain", "Ours / peer"]);
    for speed in speeds {
        let ratios = speed.ratios().map(|ratio| format!("{ratio:.3}"));
        table.row([speed.name.clone(), format!("{:.2}", speed.plain_seconds)].into_iter().chain(ratios));
    }
    table.print(title);
}

pub fn print_summary(groups: &[(&str, Vec<Speed>)], level: Level) {
    let gains = format!("Peer gains {CLEAR_GAIN}x");
    let mut table = Table::new(&[
        "Workloads",
        &gains,
        "Peer / plain",
        "Ours / plain",
        "Ours / peer",
        "Furthest from the peer",
    ]);
    for (name, speeds) in groups {
        let gaining = speeds.iter().filter(|speed| speed.peer_to_plain >= CLEAR_GAIN).count();
        let mut row = vec![name.to_string(), format!("{gaining} of {}", speeds.len())];
        for column in 0..3 {
            let ratios: Vec<_> = speeds.iter().map(|speed| speed.ratios()[column]).collect();
            let least = ratios.iter().copied().fold(f64::INFINITY, f64::min);
            row.push(format!("{:.3} ({least:.3})", measure::geometric_mean(&ratios)));
        }
        let furthest = speeds.iter().min_by(|one, other| one.ours_to_peer.total_cmp(&other.ours_to_peer));
        row.push(furthest.map(|speed| speed.name.clone()).unwrap_or_default());
        table.row(row);
    }
    table.print(&format!("Speed at {level}: geometric mean (minimum)"));
}

fn print_sizes(rows: &[(String, Vec<&Figures>)], level: Level) {
    let mut table = Table::new(&[
        "Library",
        "Plain",
        "Plain -O3",
        "Peer",
        "Ours",
        "Added",
        "Ours / plain -O3",
        "Ours / peer",
    ]);
    for (name, members) in rows {
        let variants =
            [Variant::Plain(level), Variant::Plain(Level::O3), Variant::Peer, Variant::Ours(level)];
        let bytes = variants.map(|variant| members.iter().map(|own| own.text_bytes[&variant]).sum::<u64>());
        let [plain, plain_o3, peer, ours] = bytes.map(|bytes| bytes as f64);
        let ratios = [
            format!("{:.1}%", 100.0 * (ours / plain - 1.0)),
            format!("{:.3}", ours / plain_o3),
            format!("{:.3}", ours / peer),
        ];
        table.row([name.clone()].into_iter().chain(bytes.map(|bytes| bytes.to_string())).chain(ratios));
    }
    table.print(&format!("Bytes of .text at {level}"));
}

fn print_compile_cost(rows: &[(String, Vec<&Figures>)], level: Level) {
    let mut table = Table::new(&[
        "Library",
        "Plain, s",
        "Peer, s",
        "Ours, s",
        "Ours / plain",
        "Ours / peer",
        "Memory / plain",
    ]);
    for (name, members) in rows {
        let sum = |variant| {
            members.iter().map(|own| Some(own.compiling.as_ref()?[&variant])).sum::<Option<Usage>>()
        };
        let [Some(plain), Some(peer), Some(ours)] =
            [Variant::Plain(level), Variant::Peer, Variant::Ours(level)].map(sum)
        else {
            return;
        };
        let cells = [
            plain.seconds,
            peer.seconds,
            ours.seconds,
            ours.seconds / plain.seconds,
            ours.seconds / peer.seconds,
            ours.peak_megabytes / plain.peak_megabytes,
        ];
        table.row([name.clone()].into_iter().chain(cells.map(|cell| format!("{cell:.2}"))));
    }
    table.print(&format!("Compile cost at {level}"));
}
