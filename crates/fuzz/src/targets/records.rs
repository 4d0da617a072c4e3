//! Clone records, and the files that hold them. Records that can be read can be reported, and come back whole from
//! the assembly that stores them.
//!
//! The first part is an object. Each other part is one record in postcard form, or with [`VERBATIM`] first, any bytes.

use object::{Object, ObjectSection};
use primrose::commands::clones;
use primrose_machine::Image;
use primrose_versions::audit::audit as audit_image;
use primrose_versions::record::{self, Function, Unit};

use crate::arguments;

pub const VERBATIM: u8 = 0xff;

pub fn run(parts: &[&[u8]]) {
    let record = |part: &&[u8]| match part {
        [VERBATIM, bytes @ ..] => bytes.to_vec(),
        payload => {
            postcard::from_bytes(payload).map(|unit: Unit| assembled(&unit.assembly())).unwrap_or_default()
        }
    };
    let section: Vec<u8> = parts[1..].iter().flat_map(record).collect();
    let Some(file) = with_section(parts[0], &section) else { return };
    let read = |file: &[u8]| record::read(&Image::parse(file).expect("the object is a real one"));
    let Ok(units) = read(&file) else { return };
    let whole = units.iter().filter(|unit| !unit.is_abridged);
    let stored: Vec<u8> = whole.flat_map(|unit| assembled(&unit.assembly())).collect();
    assert_eq!(with_section(parts[0], &stored).map(|file| read(&file)).as_ref(), Some(&Ok(units.clone())));
    let succeeded = report(&file, units.iter().flat_map(|unit| &unit.functions));
    assert!(succeeded, "records that can be read have no report");
}

/// Any bytes as a file for `primrose clones`.
pub fn audit(file: &[u8]) {
    let findings = Image::parse(file).map_or_else(|_| Vec::new(), |image| audit_image(&image, &[]).findings);
    // A thin archive would name files of this machine.
    if !file.starts_with(b"!<thin>") {
        report(file, findings.iter().map(|finding| &finding.function));
    }
}

fn report<'a>(file: &[u8], functions: impl Iterator<Item = &'a Function>) -> bool {
    super::write("input.o", file);
    let mut cloned =
        functions.filter(|function| function.versions.len() > 1 && !function.symbol.contains(' '));
    if let Some(function) = cloned.next() {
        clones::run(&arguments(&format!("--diff={} input.o", function.symbol))).ok();
    }
    clones::run(&arguments(["--check input.o", "--json input.o"][file.len() % 2])).is_ok()
}

/// A 64-bit object, with other contents for its section of whole records.
fn with_section(object: &[u8], contents: &[u8]) -> Option<Vec<u8>> {
    let index = object::File::parse(object).ok()?.section_by_name(record::WHOLE_SECTION)?.index().0;
    let table = u64::from_le_bytes(*object[40..].first_chunk()?) as usize;
    let mut file = [object, contents].concat();
    let place = [object.len(), contents.len()].map(|number| (number as u64).to_le_bytes());
    file[table + 64 * index + 24..][..16].copy_from_slice(place.as_flattened());
    Some(file)
}

/// The bytes of `.ascii` directives, which must be all that stands in the first section.
pub fn assembled(assembly: &[u8]) -> Vec<u8> {
    let assembly = str::from_utf8(assembly).expect("it is text");
    let mut bytes = Vec::new();
    for line in assembly.lines().skip(1).take_while(|&line| line != "\t.popsection") {
        let quoted = line.strip_prefix(".ascii \"").and_then(|rest| rest.strip_suffix('"'));
        let mut segments = quoted.filter(|text| !text.contains('"')).expect("it is one string").split('\\');
        bytes.extend(segments.next().unwrap_or_default().bytes());
        for segment in segments {
            bytes.push(u8::from_str_radix(&segment[..3], 8).expect("an escape has three octal digits"));
            bytes.extend(&segment.as_bytes()[3..]);
        }
    }
    bytes
}
