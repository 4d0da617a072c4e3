//! A board's output or RAM. Each dump in it is refused, or becomes data that fits its functions.
//!
//! The last part is that, and the others are unit files. The checksum of each text is made right.

use bstr::ByteSlice;
use primrose_coverage::dump::Importer;
use primrose_coverage::{Data, Report};

use super::coverage::check_merging;
use super::{empty_folder, write};

const PREFIX: &str = "primrose:";
const LAST_LINE: &str = "00000000";

pub fn run(parts: &[&[u8]]) {
    let Some((output, units)) = parts.split_last() else { return };
    empty_folder("data");
    units.iter().enumerate().for_each(|(number, unit)| write(&format!("data/{number}.unit"), unit));
    let read = || Data::read(&["data".into()]).expect("the folder is there");
    let before = read();
    for (_, dump) in Importer::new(&before).read(&with_checksums(output)) {
        dump.into_iter().for_each(|dump| dump.store(None).expect("the scratch folder takes files"));
    }
    let after = read();
    assert!(
        after.problems.len() == before.problems.len() && Report::new(&after, |_| true).problems.is_empty()
    );
    check_merging(&after);
}

fn with_checksums(output: &[u8]) -> Vec<u8> {
    let (mut mended, mut crc) = (Vec::new(), crc32fast::Hasher::new());
    for line in output.lines_with_terminator() {
        let digits = line.strip_prefix(PREFIX.as_bytes()).unwrap_or_default().trim_ascii_end();
        if digits.starts_with_str(LAST_LINE) {
            mended
                .extend(format!("{PREFIX}{LAST_LINE}{:08x}\n", std::mem::take(&mut crc).finalize()).bytes());
        } else {
            crc.update(digits);
            mended.extend(line);
        }
    }
    mended
}
