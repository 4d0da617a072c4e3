//! Markers that say what runs never do. Each excludes only where the runs bear it out.

use std::path::Path;

use super::judged::Judged;
use super::lines::{Arm, Lines};
use crate::paths::scope::{Claim, Mark, Sources};
use crate::terminal;
use crate::wording::file_name;

/// Marks the lines of the claims that hold. A claim that is false gets a warning.
pub fn check(functions: &[Judged], sources: &mut Sources, here: &Path) {
    if !sources.has_claims() {
        return;
    }
    for file in Lines::new(functions, sources).files {
        let name = file_name(file.source.path(), here);
        for (numbers, claim) in sources.file(file.source).claims().to_vec() {
            for (&number, line) in file.lines.0.range(numbers) {
                let refuse =
                    |why: &str| terminal::warning(format!("{name}:{number}: {why}, so it is not excluded"));
                let counts = |arms: &[Arm]| (arms.iter().filter(|arm| !arm.taken).count(), arms.len());
                // Each instance of a template has branches of its own.
                let mut functions = line.arms.chunk_by(|one, next| one.branch.0 == next.branch.0);
                match (claim, counts(&line.arms)) {
                    (Claim::Unreachable, _) if line.ran => {
                        refuse("this line is marked as unreachable, and ran")
                    }
                    (Claim::Unreachable, _) => sources.add_mark(file.source, number, Mark::LINE),
                    (Claim::WithoutHit(missed, of), all)
                        if all == (missed, of) || functions.all(|arms| counts(arms) == (missed, of)) =>
                    {
                        sources.add_mark(file.source, number, Mark::BRANCHES);
                    }
                    (Claim::WithoutHit(claimed, of), (missed, total)) => {
                        refuse(&format!(
                            "this line has {missed}/{total} branches without a hit, not {claimed}/{of}"
                        ));
                    }
                }
            }
        }
    }
}
