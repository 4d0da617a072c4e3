//! A data folder. Whatever is in it, each report is printed or says why not; no more paths are covered than there are; and
//! merging changes no figure.
//!
//! The first part picks the report. Each other part has its kind first. The files are put together here as
//! `docs/internals/coverage-data.md` specifies them.

use std::fs::File;
use std::io::Write;

use primrose::commands::paths;
use primrose_coverage::{Data, Report};
use primrose_paths::Family;
use xxhash_rust::xxh3::xxh3_128;

use super::{empty_folder, write};
use crate::{arguments, set_variable};

/// A unit's record, not compressed.
pub const RECORD: u8 = b'R';
/// The bodies of the next unit, not compressed.
pub const BODIES: u8 = b'B';
/// A whole unit file, whose checksum is made right.
pub const UNIT: u8 = b'U';
/// A run file of the last unit. It is given that unit's id, and the room that its header claims.
pub const RUN: u8 = b'F';

const ID: std::ops::Range<usize> = 24..40;
const RUN_HEADER: usize = 64;
/// The most room that a run file is given.
const MOST_ROOM: u64 = 100 << 20;

pub const REPORTS: [&str; 9] = [
    "--assume-defined --fail-under=50",
    "--json",
    "--lcov=lcov --cobertura=cobertura --markdown=markdown",
    "--html=html",
    "--next",
    "--next --json",
    "--function=FIRST --list=covered",
    "--function=FIRST --list=infeasible",
    "--function=FIRST --list=uncovered --exceptional --json",
];

pub fn run(parts: &[&[u8]]) {
    // Proofs from the cache would hide the bodies.
    set_variable("PRIMROSE_CACHE", "/dev/null/none");
    empty_folder("data");
    let (mut bodies, mut id) = (&[][..], [0; 16]);
    for (number, part) in parts[1..].iter().enumerate() {
        let mut store = |mut unit: Vec<u8>| {
            if let Some(content) = unit.get(ID.end..) {
                id = xxh3_128(content).to_le_bytes();
                unit[ID].copy_from_slice(&id);
            }
            write(&format!("data/{number}.unit"), &unit);
        };
        match part.split_first() {
            Some((&BODIES, content)) => bodies = content,
            Some((&RECORD, record)) => store(unit_file(record, bodies, number as u64)),
            Some((&UNIT, file)) => store(file.to_vec()),
            Some((&RUN, file)) => store_run(&format!("data/{number}.run"), file.to_vec(), id),
            _ => {}
        }
    }
    let data = Data::read(&["data".into()]).expect("the folder is there");
    let Some(first) = data.units.values().find_map(|unit| unit.record.functions.first()) else { return };
    let choice = usize::from(parts[0].first().copied().unwrap_or(0));
    let Some(report) = REPORTS.get(choice % (REPORTS.len() + 1)) else { return check_merging(&data) };
    let report = report.replace("FIRST", &first.symbol.to_string().replace(' ', "?"));
    let outcome = paths::run(arguments(&format!("--data=data --effort=2000 {report}")));
    // A list needs its name to pick one function, and LCOV has no way to write a line break in a name.
    let is_fair =
        |error: &anyhow::Error| report.contains("--list") || error.to_string().contains("cannot name");
    assert!(outcome.as_ref().err().is_none_or(is_fair), "{outcome:?}");
}

fn unit_file(record: &[u8], bodies: &[u8], time: u64) -> Vec<u8> {
    let [record, bodies] =
        [record, bodies].map(|part| zstd::bulk::compress(part, 1).expect("the level is valid"));
    let sizes = [record.len(), bodies.len()].map(|size| (size as u32).to_le_bytes());
    [
        b"PRIMUNI\n\x02\0\0\0\0\0\0\0",
        &time.to_le_bytes()[..],
        &[0; 16],
        sizes.as_flattened(),
        &record,
        &bodies,
    ]
    .concat()
}

fn store_run(name: &str, mut run: Vec<u8>, id: [u8; 16]) {
    let mut size = run.len() as u64;
    if let Some(place) = run.get_mut(RUN_HEADER..RUN_HEADER + id.len()) {
        place.copy_from_slice(&id);
        let field =
            |offset: usize| u64::from(u32::from_le_bytes(std::array::from_fn(|byte| run[offset + byte])));
        size = size.max(MOST_ROOM.min(RUN_HEADER as u64 + field(12) + 12 * field(24)));
    }
    let written =
        File::create(name).and_then(|mut file| file.write_all(&run).and_then(|()| file.set_len(size)));
    written.expect("the scratch folder takes files");
}

pub(super) fn check_merging(data: &Data) {
    empty_folder("merged");
    data.write("merged".as_ref()).expect("the scratch folder takes files");
    let merged = Data::read(&["merged".into()]).expect("the folder is there");
    assert!(merged.problems.is_empty(), "{:?}", merged.problems);
    let [before, after] = [data, &merged].map(|data| Report::new(data, |_| true).functions);
    assert!(before.iter().map(|found| &found.coverage).eq(after.iter().map(|found| &found.coverage)));
    for (function, family) in before.iter().flat_map(|function| Family::ALL.map(|family| (function, family)))
    {
        let paths = &function.paths[family];
        assert!(function.total(family) >= function.covered(family).into());
        assert!(
            !paths.is_exact()
                || function.coverage.paths[family].iter().all(|path| paths.rank(path).is_some())
        );
    }
}
