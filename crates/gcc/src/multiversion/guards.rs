//! Ties the guards before loop nests to dispatch.
//!
//! The plugin has each guard test a byte whose symbol stands for nothing yet, since the clone has still to be judged.

use aho_corasick::{AhoCorasick, MatchKind};
use anyhow::Result;
use bstr::BString;
use primrose_planner::clones::{DispatchPlan, Edit};
use primrose_versions::dispatch::Dispatcher;

/// Stands for both the byte and the callee where a guard never holds. It is aligned as an instruction must be.
const NEVER: &str = ".Lprimrose_never";

pub fn flag(clone: &BString) -> BString {
    [clone, b".runs".as_slice()].concat().into()
}

/// `guarded` has each clone that a guard leads to, and whether the compiler made code for it.
pub fn resolve(
    text: Vec<u8>,
    guarded: &[(BString, bool)],
    plan: &DispatchPlan,
    dispatcher: &mut Dispatcher,
) -> Result<Vec<u8>> {
    if guarded.is_empty() {
        return Ok(text);
    }
    let (mut old, mut new) = (Vec::new(), Vec::<BString>::new());
    for (clone, has_code) in guarded {
        let byte = plan.guards.get(&clone[..]).map_or(NEVER.into(), |target| dispatcher.flag(target));
        let stays = *has_code && !matches!(plan.edits.get(&clone[..]), Some(Edit::Remove { .. }));
        old.extend([flag(clone), clone.clone()]);
        new.extend([byte.into(), if stays { clone.clone() } else { NEVER.into() }]);
    }
    let mut text = AhoCorasick::builder()
        .match_kind(MatchKind::LeftmostLongest)
        .build(old)?
        .replace_all_bytes(&text, &new);
    if new.iter().any(|symbol| symbol == NEVER) {
        text.extend(
            format!("\t.pushsection .rodata\n\t.p2align 2\n{NEVER}:\n\t.zero 4\n\t.popsection\n").bytes(),
        );
    }
    Ok(text)
}
