//! A small file, or a sparse one, cannot make the reader take in more than it holds.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use primrose_coverage::Data;
use xxhash_rust::xxh3::xxh3_128;

/// What is wrong with a real folder once `damage` has had its file with this extension.
fn fault(extension: &str, damage: impl Fn(&File)) -> String {
    let folder = tempfile::tempdir().unwrap();
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/version_1/automaton");
    let copy = |entry: fs::DirEntry| {
        let path = folder.path().join(entry.file_name());
        fs::copy(entry.path(), &path).map(|_| path).unwrap()
    };
    let files: Vec<PathBuf> = fs::read_dir(fixture).unwrap().flatten().map(copy).collect();
    let path = files.iter().find(|path| path.extension().unwrap() == extension).unwrap();
    damage(&File::options().write(true).open(path).unwrap());
    let problems = Data::read(&[folder.path().into()]).unwrap().problems;
    problems.iter().find(|problem| problem.path == *path).expect("the file is refused").fault.to_string()
}

#[test]
fn a_unit_file_is_read_only_as_far_as_its_header_says() {
    assert_eq!(fault("unit", |file| file.set_len(1 << 40).unwrap()), "it is damaged");
    let foreign = |file: &File| file.set_len(0).and_then(|()| file.set_len(1 << 40)).unwrap();
    assert_eq!(fault("unit", foreign), "it is not primrose's data");
    assert!(fault("unit", |file| file.write_all_at(&[0xff; 4], 40).unwrap()).contains("limit of 1 GiB"));
}

#[test]
fn a_part_that_claims_too_much_is_not_unpacked() {
    let claiming = |size: u64| {
        // A frame with a window of 1 KiB and a stated size, whose only block is empty.
        let frame = [b"\x28\xb5\x2f\xfd\xc0\0", &size.to_le_bytes()[..], b"\x01\0\0"].concat();
        let content = [&(frame.len() as u64).to_le_bytes()[..], &frame].concat();
        fault("unit", |file| {
            file.set_len(0).unwrap();
            file.write_all_at(b"PRIMUNI\n\x01", 0).unwrap();
            file.write_all_at(&[&xxh3_128(&content).to_le_bytes()[..], &content].concat(), 24).unwrap();
        })
    };
    assert!(claiming((1 << 30) + 1).contains("limit of 1 GiB"));
    assert_eq!(claiming(1 << 30), "it is damaged");
}

#[test]
fn no_link_leads_into_a_run_files_spare_room() {
    const NODES: u64 = 64 + 256;
    let with_room = |capacity: u32| {
        fault("run", |file| {
            file.set_len(NODES + 12 * u64::from(capacity)).unwrap();
            // The room, and the first node's first child.
            [24, NODES].iter().for_each(|&at| file.write_all_at(&capacity.to_le_bytes(), at).unwrap());
        })
    };
    assert_eq!(with_room(1 << 28), "it is damaged");
    assert!(with_room(u32::MAX).contains("limit of 4 GiB"));
}
