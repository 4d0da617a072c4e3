//! The assembly rewriter, which applies a dispatch plan to GCC's text.

use std::ops::Range;

use anyhow::Result;
use bstr::{BString, ByteSlice};
use primrose_planner::clones::{DispatchPlan, Edit};
use primrose_versions::dispatch::{Dispatcher, Syntax};
use primrose_versions::target::Architecture;
use serde::Deserialize;

use super::editor::Editor;
use super::guards;
use crate::assembly::is_intel_syntax;

/// A function that is in the assembly, as `plugin/emitted.cc` describes it.
#[derive(Debug, Deserialize)]
pub struct Emitted {
    pub symbol: BString,
    pub span: Range<usize>,
    /// Whether its flags ask that a return address be signed before it is stored.
    signs_return_addresses: bool,
}

/// A unit's assembly, and its functions in order.
pub struct Listing<'a> {
    pub architecture: Architecture,
    pub text: &'a [u8],
    pub functions: &'a [Emitted],
    /// The clones of loop nests that their parents call, and whether each has code.
    pub guarded: &'a [(BString, bool)],
}

impl Listing<'_> {
    pub fn rewrite(&self, plan: &DispatchPlan) -> Result<Vec<u8>> {
        let syntax = if is_intel_syntax(self.text) { Syntax::Intel } else { Syntax::Att };
        let mut dispatcher = Dispatcher::new(self.architecture, plan.baseline, syntax);
        let mut editor = Editor::new(self.text);
        for Emitted { symbol, span, signs_return_addresses: signs } in self.functions {
            match plan.edits.get(&symbol[..]) {
                None => {}
                Some(Edit::Remove { stand_in }) => editor.remove(span.clone(), symbol, *stand_in),
                Some(Edit::Stub(choices)) => {
                    editor.add_stub(span.clone(), symbol, *signs, |frame| dispatcher.stub(choices, frame))?
                }
                Some(Edit::Keep { calls, is_clone }) => {
                    editor.replace_instructions(span.clone(), |mnemonic, operands| match mnemonic {
                        b"call" | b"bl" | b"b" | [b'j', ..] => {
                            Some((mnemonic, plan.direct_call(calls, operands)?))
                        }
                        _ if *is_clone => Some((unaligned_move(mnemonic, operands)?, operands)),
                        _ => None,
                    })
                }
            }
        }
        let mut text = guards::resolve(editor.finish(), self.guarded, plan, &mut dispatcher)?;
        text.extend(dispatcher.finish().as_bytes());
        Ok(text)
    }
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
