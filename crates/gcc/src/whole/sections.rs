//! Edits a build's assembly so that its object shows all that GCC's options cannot: where each constant ends, and each
//! reference to a local function.

use bstr::{BString, ByteSlice};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::assembly::{self, Region};

/// The sections in which GCC puts what has no name of its own, with their flags.
const SHARED: [(&str, &str); 6] = [
    (".rodata", "a"),
    (".data.rel.ro", "aw"),
    (".data.rel.ro.local", "aw"),
    (".data", "aw"),
    (".data.rel", "aw"),
    (".data.rel.local", "aw"),
];

/// GCC's name for the target of a thunk. The number that follows may differ between builds.
const THUNK: &[u8] = b".LTHUNK";

/// Also gives the local functions, which are now weak.
pub fn separated(assembly: &[u8]) -> (Vec<u8>, Vec<BString>) {
    let (mut text, mut functions) = (Vec::with_capacity(assembly.len()), Functions::default());
    let (mut shared, mut alignment_start) = (None, 0);
    for (line, region) in assembly::lines(assembly, Region::Compiler) {
        let mut words = line.fields_with(|letter| matches!(letter, ' ' | '\t' | ',' | '\n'));
        let (first, second) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
        if region == Region::Statement || region == Region::Inline && !line.starts_with(b"\t.set\t") {
            functions.public.extend(
                line.fields_with(|letter| !letter.is_alphanumeric() && !"_.$".contains(letter))
                    .filter(|_| line.contains_str(".glob") || line.contains_str(".weak")),
            );
        }
        match first {
            _ if region == Region::Statement => {}
            b".text" | b".data" | b".bss" | b".section" => {
                let name = if first == b".section" { second } else { first };
                shared = SHARED.iter().find(|(own, _)| own.as_bytes() == name);
            }
            [b'.', b'L', b'A'..=b'Z', .., b':']
                if let Some((name, flags)) = shared
                    && region == Region::Compiler =>
            {
                let label = first[..first.len() - 1].as_bstr();
                text.splice(
                    alignment_start..alignment_start,
                    format!("\t.section {name}{label},\"{flags}\"\n").bytes(),
                );
            }
            b".globl" | b".global" | b".weak" => drop(functions.public.insert(second)),
            b".type" if line.trim_ascii_end().ends_with(b"function") => functions.add(second),
            b".set" if second.starts_with(THUNK) => {
                text.extend(functions.add_thunk(second, words.next().unwrap_or_default()));
                continue;
            }
            b".set" => functions.aliases.push((second, words.next().unwrap_or_default())),
            _ => {}
        }
        let thunk = line.find(THUNK).map(|start| {
            let digits = line[start + THUNK.len()..].iter().take_while(|byte| byte.is_ascii_digit());
            &line[start..start + THUNK.len() + digits.count()]
        });
        match thunk.and_then(|thunk| functions.thunks.get_key_value(thunk)) {
            Some((thunk, name)) => text.extend(line.replace(thunk, name)),
            None => text.extend(line),
        }
        if !matches!(first, b".align" | b".p2align" | b".balign") {
            alignment_start = text.len();
        }
    }
    let locals = functions.local();
    locals.iter().for_each(|name| text.extend([b"\t.weak ", &name[..], b"\n"].concat()));
    (text, locals)
}

#[derive(Default)]
struct Functions<'a> {
    defined: Vec<BString>,
    public: FxHashSet<&'a [u8]>,
    /// Each with what it stands for.
    aliases: Vec<(&'a [u8], &'a [u8])>,
    /// Our names for the targets of thunks, by GCC's.
    thunks: FxHashMap<&'a [u8], BString>,
    thunk_targets: FxHashSet<&'a [u8]>,
}

impl<'a> Functions<'a> {
    fn add(&mut self, name: &[u8]) {
        self.defined.push(name.into());
    }

    /// Gives the line that defines our name, unless an earlier one has.
    fn add_thunk(&mut self, alias: &'a [u8], target: &'a [u8]) -> Vec<u8> {
        let name = BString::from([b".Lthunk.", target].concat());
        let is_new = self.thunk_targets.insert(target);
        self.defined.extend(is_new.then(|| name.clone()));
        let line = if is_new { [b"\t.set\t", &name[..], b",", target, b"\n"].concat() } else { Vec::new() };
        self.thunks.insert(alias, name);
        line
    }

    fn local(self) -> Vec<BString> {
        let known: FxHashSet<&[u8]> = self.defined.iter().map(|name| &name[..]).collect();
        let aliases =
            self.aliases.iter().filter(|(_, target)| known.contains(target)).map(|&(alias, _)| alias);
        let all = self.defined.iter().map(|name| &name[..]).chain(aliases);
        all.filter(|name| !self.public.contains(name)).map(Into::into).collect()
    }
}
