//! Markers that say what runs never do. Each excludes only where the runs bear it out.

use primrose_coverage::record::Source;

use super::markers::{Claim, Mark};
use crate::paths::View;
use crate::paths::findings::lines::{Arm, Lines};
use crate::terminal;

/// What to exclude on which lines. A claim that is false gets a warning.
pub fn upheld<'a>(view: View<'_, 'a>) -> Vec<(&'a Source, u32, Mark)> {
    let mut marks = Vec::new();
    if !view.sources.has_claims() {
        return marks;
    }
    for file in Lines::new(view).files {
        for (numbers, claim) in view.sources.file(file.source).claims() {
            for (&number, line) in file.lines.0.range(numbers.clone()) {
                let refuse = |why: String| {
                    terminal::warning(format!(
                        "{}:{number}: {why}, so it is not excluded",
                        view.name(file.source.path())
                    ))
                };
                let counts = |arms: &[Arm]| (arms.iter().filter(|arm| !arm.taken).count(), arms.len());
                // Each instance of a template has branches of its own.
                let mut functions = line.arms.chunk_by(|one, next| one.branch.0 == next.branch.0);
                match (*claim, counts(&line.arms)) {
                    (Claim::Unreachable, _) if line.ran => {
                        refuse("this line is marked as unreachable, and ran".into())
                    }
                    (Claim::Unreachable, _) => marks.push((file.source, number, Mark::LINE)),
                    (Claim::WithoutHit(missed, of), all)
                        if all == (missed, of) || functions.all(|arms| counts(arms) == (missed, of)) =>
                    {
                        marks.push((file.source, number, Mark::BRANCHES));
                    }
                    (Claim::WithoutHit(claimed, of), (missed, total)) => {
                        refuse(format!(
                            "this line has {missed}/{total} branches without a hit, not {claimed}/{of}"
                        ));
                    }
                }
            }
        }
    }
    marks
}
