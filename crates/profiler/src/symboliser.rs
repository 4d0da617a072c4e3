//! Turns an address in a running process into a version of a function that primrose built.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use nix::unistd::Pid;
use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol, SymbolKind};
use primrose_machine::Image;
use primrose_versions::profile::Clones;
use primrose_versions::record::{self, Verdict};
use rustc_hash::FxHashMap;

/// The functions of one symbol. Static functions of different files that share it are measured as one.
#[derive(Default)]
pub struct Function {
    /// By each function's fingerprint.
    pub clones: BTreeMap<u64, Clones>,
    /// The targets of its clones that are in the program.
    pub targets: Vec<String>,
}

/// The version of a function that a sample fell in.
pub struct Version {
    pub symbol: String,
    pub target: String,
}

/// The code of one program or library, by its offsets in the file.
type Code = Vec<(Range<u64>, Version)>;

struct Mapping {
    addresses: Range<u64>,
    offset: u64,
    path: PathBuf,
}

#[derive(Default)]
pub struct Symboliser {
    /// From every file that a process of the workload had mapped.
    pub functions: FxHashMap<String, Function>,
    /// The first file with primrose's records whose functions cannot be found.
    pub stripped: Option<PathBuf>,
    files: FxHashMap<PathBuf, Code>,
    mappings: FxHashMap<Pid, (Vec<Mapping>, u32)>,
}

/// A process can `exec` or `dlclose` without an address of its going missing, so we look again this often.
const SAMPLES_FOR_ONE_LOOK: u32 = 64;

impl Symboliser {
    pub fn find(&mut self, process: Pid, address: u64) -> Option<&Version> {
        let holds = |mapping: &&Mapping| mapping.addresses.contains(&address);
        let (mappings, uses_left) = self.mappings.entry(process).or_default();
        if *uses_left == 0 || !mappings.iter().any(|mapping| holds(&mapping)) {
            (*mappings, *uses_left) = (executable_mappings(process), SAMPLES_FOR_ONE_LOOK);
            for mapping in mappings.iter() {
                if !self.files.contains_key(&mapping.path) {
                    let code = read_code(&mapping.path, &mut self.functions, &mut self.stripped);
                    self.files.insert(mapping.path.clone(), code.unwrap_or_default());
                }
            }
        }
        *uses_left -= 1;
        let mapping = mappings.iter().find(holds)?;
        let offset = address - mapping.addresses.start + mapping.offset;
        let code = &self.files[&mapping.path];
        let (range, version) = code[..code.partition_point(|(range, _)| range.start <= offset)].last()?;
        range.contains(&offset).then_some(version)
    }
}

fn executable_mappings(process: Pid) -> Vec<Mapping> {
    let maps = fs::read(format!("/proc/{process}/maps")).unwrap_or_default();
    let parse = |line: &[u8]| {
        let fields: Vec<_> = line.splitn_str(6, " ").collect();
        let [addresses, [_, _, b'x', _], offset, _, _, path] = fields[..] else { return None };
        let number = |digits: &[u8]| u64::from_str_radix(digits.to_str().ok()?, 16).ok();
        let (start, end) = addresses.split_once_str("-")?;
        let path = path.trim_ascii_start().to_path().ok()?.to_owned();
        Some(Mapping { addresses: number(start)?..number(end)?, offset: number(offset)?, path })
    };
    maps.lines().filter_map(parse).collect()
}

/// `None` for a file that primrose built no part of.
fn read_code(
    path: &Path,
    functions: &mut FxHashMap<String, Function>,
    stripped: &mut Option<PathBuf>,
) -> Option<Code> {
    let bytes = fs::read(path).ok()?;
    let file = object::File::parse(&*bytes).ok()?;
    file.sections().find(|section| section.name().is_ok_and(record::is_section))?;
    let units = record::read(&Image::parse(&bytes).ok()?).ok()?;
    let mut owners = FxHashMap::default();
    for recorded in units.iter().flat_map(|unit| &unit.functions) {
        let Some(fingerprint) = recorded.fingerprint else { continue };
        let function = functions.entry(recorded.parent().to_owned()).or_default();
        let fate = |version: &record::Version| match version.verdict {
            Verdict::Keep => Clones::Kept,
            Verdict::Prune if version.signature.is_some() => Clones::Pruned,
            _ => Clones::NotMade,
        };
        // The time in a loop's clone counts as that of its parent's version for the same target.
        if recorded.loop_line.is_none() {
            let clones = function.clones.entry(fingerprint).or_default();
            *clones = recorded.versions.iter().map(fate).fold(*clones, Clones::max);
        }
        for version in recorded.versions.iter().filter(|version| version.verdict != Verdict::Prune) {
            owners.insert(version.symbol.as_str(), (recorded.parent(), &version.target));
            if version.verdict == Verdict::Keep && !function.targets.contains(&version.target) {
                function.targets.push(version.target.clone());
            }
        }
    }
    if file.symbol_table().is_none() || units.iter().all(|unit| unit.is_abridged) {
        stripped.get_or_insert_with(|| path.to_owned());
    }
    let locate = |symbol: object::Symbol| {
        let name = symbol.name().ok().filter(|_| symbol.kind() == SymbolKind::Text)?;
        let &(function, target) = owners.get(name.trim_end_matches(".cold"))?;
        let within =
            |segment: &object::Segment| symbol.address().wrapping_sub(segment.address()) < segment.size();
        let segment = file.segments().find(within)?;
        let start = symbol.address() - segment.address() + segment.file_range().0;
        Some((start..start + symbol.size(), Version { symbol: function.to_owned(), target: target.clone() }))
    };
    let mut code: Vec<_> = file.symbols().filter_map(locate).collect();
    code.sort_by_key(|(range, _)| range.start);
    Some(code)
}
