//! The functions of a measured program, each with its two versions and their samples.

use std::collections::HashMap;

use primrose_machine::{Costs, Flow, Function, Graph, Image, SymbolKind};
use primrose_versions::benefit::{Shape, pays, speed_up};

pub const CLONE_SUFFIX: &str = ".arch_x86_64_v3";
/// With fewer samples in its two versions together, chance alone puts a speed-up out by over an eighth.
const ENOUGH_SAMPLES: f64 = 250.0;

/// A program built with every clone.
pub struct Build {
    pub program: String,
    pub level: &'static str,
    pub file: Vec<u8>,
    /// Each workload's name, and its lines of a symbol and two counts of samples.
    pub workloads: Vec<(String, String)>,
}

/// A function's symbol, its default version and its clone.
pub type Versions<'a> = (String, Function<'a>, Function<'a>);

pub struct Subject<'a> {
    pub symbol: &'a str,
    pub default: Shape<'a>,
    pub clone: Shape<'a>,
    pub bytes: u64,
    pub is_raised: bool,
    /// For each workload, its samples as the default and as the clone.
    pub samples: Vec<[f64; 2]>,
}

pub struct Library<'a> {
    pub build: &'a Build,
    pub subjects: Vec<Subject<'a>>,
    /// The code that is in no clone.
    pub plain_bytes: u64,
    /// For each workload, all of its samples with default versions.
    pub totals: Vec<f64>,
}

pub fn versions<'a>(image: &Image<'a>) -> Vec<Versions<'a>> {
    let stubs = image.stubs();
    let decode = |address| Function::decode(image, address).ok();
    let pair = |clone: &primrose_machine::Symbol| {
        let symbol = std::str::from_utf8(clone.name).ok()?.strip_suffix(CLONE_SUFFIX)?;
        let mut namesakes = image.symbols().iter().filter(|other| other.name == symbol.as_bytes());
        // Static functions that share a name share their samples too.
        let default = namesakes.next().filter(|_| namesakes.next().is_none())?;
        let entry = default.address.filter(|entry| stubs.iter().any(|stub| stub.entry == *entry))?;
        Some((symbol.to_owned(), decode(entry)?, decode(clone.address?)?))
    };
    image.symbols().iter().filter_map(pair).collect()
}

/// A default version as a build judges it. Its stub ends in a jump.
fn after_stub<'a>(default: &'a Function<'a>) -> Graph<'a> {
    let jump = default.instructions().iter().find(|instruction| instruction.flow == Flow::Jump);
    let whole = Graph::new(default);
    let starts = whole.blocks().map(|block| whole.instructions(block)[0].address);
    let body = starts.filter(|&start| jump.is_some_and(|jump| start > jump.address)).min();
    Graph::from(default, body.unwrap_or(default.entry()))
}

impl<'a> Library<'a> {
    pub fn new(build: &'a Build, image: &Image, versions: &'a [Versions<'a>]) -> Self {
        let parse = |line: &'a str| {
            let mut words = line.split(' ');
            Some((words.next()?, [words.next()?.parse().ok()?, words.next()?.parse().ok()?]))
        };
        let counts: Vec<HashMap<_, [f64; 2]>> =
            build.workloads.iter().map(|(_, lines)| lines.lines().filter_map(parse).collect()).collect();
        let subject = |(symbol, default, clone): &'a Versions<'a>| Subject {
            symbol,
            default: Shape::new(after_stub(default)),
            clone: Shape::new(Graph::new(clone)),
            bytes: clone.bytes(),
            is_raised: build.level == "O2",
            samples: counts
                .iter()
                .map(|counts| counts.get(symbol.as_str()).copied().unwrap_or_default())
                .collect(),
        };
        let plain = image.symbols().iter().filter(|symbol| {
            symbol.kind == SymbolKind::Function
                && !String::from_utf8_lossy(symbol.name).contains(CLONE_SUFFIX)
        });
        Self {
            build,
            subjects: versions.iter().map(subject).collect(),
            plain_bytes: plain.map(|symbol| symbol.size).sum(),
            totals: counts.iter().map(|counts| counts.values().map(|[default, _]| default).sum()).collect(),
        }
    }

    /// Those with enough samples, each with its measured speed-up and its greatest share of a workload.
    pub fn measured(&self) -> impl Iterator<Item = (&Subject<'a>, f64, f64)> {
        self.subjects.iter().filter_map(|subject| {
            let [default, clone] =
                [0, 1].map(|side| subject.samples.iter().map(|both| both[side]).sum::<f64>());
            let shares = subject.samples.iter().zip(&self.totals).map(|([own, _], total)| own / total);
            (default + clone >= ENOUGH_SAMPLES && default.min(clone) > 0.0)
                .then(|| (subject, default / clone, shares.fold(0.0, f64::max)))
        })
    }
}

impl Subject<'_> {
    pub fn predicted(&self, costs: &Costs) -> f64 {
        speed_up(&self.clone, &self.default, costs)
    }

    pub fn is_kept(&self, costs: &Costs) -> bool {
        pays(self.predicted(costs), self.bytes, self.is_raised, costs)
    }
}
