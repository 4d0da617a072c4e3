//! Binds names once the verdicts are in: losers go, a function with a survivor gets a stub at its entry, and a
//! version's calls go straight to the versions that dispatch would pick.

use anyhow::Result;
use bstr::{BString, ByteSlice};
use primrose_versions::classes::Origin;
use primrose_versions::dispatch::{Caller, Choice, Dispatcher, settled};
use primrose_versions::target::{Architecture, FeatureSet};
use rustc_hash::FxHashMap;

use super::family::{Emitted, Family, Version};
use super::listing::Editor;

/// What becomes of one function's text.
enum Edit<'a> {
    Stub(&'a Family),
    Keep(Caller<'a>, Origin),
    Remove(&'a Family, &'a Version),
}

/// `callers` are other functions, each with the features that the CPU is sure to have there.
pub fn bind(
    architecture: Architecture,
    families: &[Family],
    callers: &[(BString, FeatureSet)],
    emitted: &FxHashMap<BString, Emitted>,
    assembly: &[u8],
) -> Result<Vec<u8>> {
    let dispatched = Dispatched::new(families, emitted);
    let mut edits: FxHashMap<_, _> = callers
        .iter()
        .map(|(symbol, features)| (symbol, Edit::Keep(Caller::with_features(*features), Origin::HandWritten)))
        .collect();
    edits.extend(families.iter().flat_map(edits_of));
    let mut edits: Vec<_> =
        edits.into_iter().filter_map(|(symbol, edit)| Some((emitted.get(symbol)?, edit))).collect();
    edits.sort_by_key(|(body, _)| body.span.start);
    // The detector must save whatever registers any of the functions takes its arguments in.
    let baseline = families.iter().fold(FeatureSet::EMPTY, |all, family| all | family.baseline);
    let mut dispatcher = Dispatcher::new(architecture, baseline, assembly);
    let mut editor = Editor::new(assembly);
    for (body, edit) in edits {
        let span = body.span.clone();
        match edit {
            Edit::Stub(family) => {
                editor.add_stub(span, &family.symbol, body.signs_return_addresses, |frame| {
                    dispatcher.stub(&choices(family), frame)
                })?;
            }
            Edit::Keep(caller, origin) => {
                editor.replace_instructions(span, |mnemonic, operands| match mnemonic {
                    b"call" | b"bl" | b"b" | [b'j', ..] => {
                        Some((mnemonic, dispatched.direct(operands, &caller, body)?))
                    }
                    _ if origin == Origin::HandWritten => None,
                    _ => Some((unaligned_move(mnemonic, operands)?, operands)),
                })
            }
            Edit::Remove(family, version) => {
                editor.remove(span, &version.symbol, stand_in(family, version, body))
            }
        }
    }
    let mut text = editor.finish();
    text.extend(dispatcher.finish().as_bytes());
    Ok(text)
}

/// Where one hand-written body serves several targets, the last of its edits is the one that holds.
fn edits_of(family: &Family) -> impl Iterator<Item = (&BString, Edit<'_>)> {
    let others = || family.versions[1..].iter().filter(|version| version.symbol != family.symbol);
    let removals = others()
        .filter(|version| !version.is_kept())
        .map(|version| (&version.symbol, Edit::Remove(family, version)));
    let redirections = others().filter(|version| version.is_kept()).map(|version| {
        let caller = match family.versions.iter().filter(|other| other.symbol == version.symbol).count() {
            1 => Caller::version(family.baseline, &version.target, family.kept().map(|rival| &rival.target)),
            _ => Caller::with_features(family.baseline),
        };
        (&version.symbol, Edit::Keep(caller, version.origin))
    });
    let stub = family.kept().next().map(|_| (&family.symbol, Edit::Stub(family)));
    removals.chain(redirections).chain(stub)
}

/// The form of an x86 move that takes any address, and costs the same on an aligned one. GCC takes data to be as
/// aligned as its type asks, where the default version may need less or nothing.
fn unaligned_move(mnemonic: &[u8], operands: &[u8]) -> Option<&'static [u8]> {
    const MOVES: [(&str, &str); 8] = [
        ("movaps", "movups"),
        ("movapd", "movupd"),
        ("movdqa", "movdqu"),
        ("vmovaps", "vmovups"),
        ("vmovapd", "vmovupd"),
        ("vmovdqa", "vmovdqu"),
        ("vmovdqa32", "vmovdqu32"),
        ("vmovdqa64", "vmovdqu64"),
    ];
    let (_, unaligned) = MOVES.iter().find(|(aligned, _)| aligned.as_bytes() == mnemonic)?;
    let is_register = |operand: &[u8]| {
        matches!(operand.trim_ascii(), [b'%', _, b'm', b'm', ..] | [_, b'm', b'm', ..])
            && !operand.contains(&b'(')
    };
    (!operands.split_str(",").all(is_register)).then_some(unaligned.as_bytes())
}

fn choices(family: &Family) -> Vec<Choice<'_>> {
    let choices = family.kept().map(|kept| Choice {
        target: &kept.target,
        symbol: if kept.symbol == family.symbol { Choice::BODY } else { &kept.symbol },
    });
    choices.collect()
}

/// Code may name a hand-written version, so the name of one that goes becomes its twin's.
fn stand_in<'a>(family: &'a Family, version: &Version, body: &Emitted) -> Option<&'a [u8]> {
    let (twin, _) =
        version.judged.as_ref().filter(|_| version.origin == Origin::HandWritten)?.same_as.as_ref()?;
    // The linker may take a comdat twin from a unit that lacks this name, but never the function itself.
    let twin = family.kept().find(|other| body.group.is_empty() && other.target.spelling() == twin);
    Some(twin.map_or(&family.symbol, |twin| &twin.symbol))
}

/// The functions that have a stub, by each name that no other definition can take.
struct Dispatched<'a>(FxHashMap<&'a [u8], (&'a Family, &'a Emitted)>);

impl<'a> Dispatched<'a> {
    fn new(families: &'a [Family], emitted: &'a FxHashMap<BString, Emitted>) -> Self {
        let with_stub = families.iter().filter(|family| family.kept().next().is_some());
        let named = with_stub.flat_map(|family| {
            let body = &emitted[&family.symbol];
            body.local_names.iter().map(move |name| (name.as_bytes(), (family, body)))
        });
        Self(named.collect())
    }

    /// The version that a call from `from` may go straight to.
    fn direct(&self, callee: &[u8], caller: &Caller, from: &Emitted) -> Option<&'a [u8]> {
        let &(family, body) = self.0.get(callee)?;
        // The linker may drop this unit's copy of another comdat group.
        if !body.group.is_empty() && body.group != from.group {
            return None;
        }
        let chosen = settled(caller, family.kept().map(|version| &version.target))?;
        family.kept().nth(chosen).map(|version| version.symbol.as_slice())
    }
}
