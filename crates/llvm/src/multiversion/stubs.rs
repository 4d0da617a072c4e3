//! Puts stubs at the entries of functions.
//!
//! LLVM has no place for assembly before a function's prologue, but it has one for bytes. So each stub is assembled apart,
//! and becomes the function's prologue data, with a `.reloc` directive for each of its references.

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;
use object::elf;
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget};
use primrose_versions::dispatch::{Choice, Dispatcher, Frame, Key, Syntax};
use primrose_versions::target::{Architecture, FeatureSet};

use super::facts::Unit;
use crate::api::{self, Module, Value};

/// Stands for a version's symbol, which may need quotes.
const PLACEHOLDER: &str = "version";

pub struct Stubs<'a> {
    unit: &'a Unit<'a>,
    dispatcher: Dispatcher,
    /// A section for each function, named by its number.
    text: Vec<u8>,
    functions: Vec<Value>,
    versions: Vec<&'a [u8]>,
    /// What the versions use beyond the baseline.
    extensions: FeatureSet,
}

impl<'a> Stubs<'a> {
    pub fn new(unit: &'a Unit, baseline: FeatureSet) -> Self {
        let dispatcher = Dispatcher::new(unit.architecture, baseline, Syntax::Att);
        Self {
            unit,
            dispatcher,
            text: Vec::new(),
            functions: Vec::new(),
            versions: Vec::new(),
            extensions: FeatureSet::EMPTY,
        }
    }

    pub fn add(&mut self, function: Value, choices: &[Choice<'a>]) {
        let names: Vec<_> = (self.versions.len()..)
            .take(choices.len())
            .map(|number| format!("{PLACEHOLDER}{number}"))
            .collect();
        self.versions.extend(choices.iter().map(|choice| choice.symbol));
        self.extensions = choices.iter().fold(self.extensions, |all, choice| all | choice.target.features())
            - self.unit.baseline;
        let named = choices.iter().zip(&names).map(|(choice, name)| match choice.symbol {
            Choice::BODY => *choice,
            _ => Choice { target: choice.target, symbol: name.as_bytes() },
        });
        let signs = function.attribute_text("sign-return-address").is_some_and(|scope| scope != "none");
        let key =
            if function.attribute_text("sign-return-address-key") == Some("b_key") { Key::B } else { Key::A };
        let stub = self
            .dispatcher
            .stub(&Vec::from_iter(named), Frame { in_cfi: false, signing_key: signs.then_some(key) });
        let opening =
            format!("\t.section .stub{},\"ax\"\n{}", self.functions.len(), self.landing_pad(function));
        self.text.extend([opening.as_bytes(), &stub].concat());
        self.functions.push(function);
    }

    /// The function's own comes after the stub.
    fn landing_pad(&self, function: Value) -> &'static str {
        let protection = self.unit.compile.words.joined("-fcf-protection=").next_back();
        match self.unit.architecture {
            Architecture::X86_64
                if matches!(protection, Some(b"full" | b"branch"))
                    && !function.has_attribute("nocf_check") =>
            {
                "\tendbr64\n"
            }
            Architecture::AArch64 if function.has_text_attribute("branch-target-enforcement") => {
                "\thint 34\n"
            }
            _ => "",
        }
    }

    /// Also adds the detectors.
    pub fn finish(self, module: Module) -> Result<()> {
        let object = ElfFile64::<LittleEndian>::parse(api::assemble(self.unit.architecture, &self.text)?)?;
        let mut text = Vec::new();
        for (number, function) in self.functions.iter().enumerate() {
            let section = object.section_by_name(&format!(".stub{number}")).context("a stub is missing")?;
            function.set_prologue(section.data()?);
            for (offset, relocation) in section.relocations() {
                let (RelocationTarget::Symbol(symbol), RelocationFlags::Elf { r_type }) =
                    (relocation.target(), relocation.flags())
                else {
                    bail!("a stub has a reference to no symbol");
                };
                let name = object.symbol_by_index(symbol)?.name()?;
                let version = name
                    .strip_prefix(PLACEHOLDER)
                    .and_then(|number| self.versions.get(number.parse::<usize>().ok()?));
                let kind = relocation_name(self.unit.architecture, r_type)
                    .context("a stub has an unknown relocation")?;
                text.extend(bstr::concat([
                    &b"\t.reloc "[..],
                    &quoted(function.linker_name()),
                    format!("+{offset}, {kind}, ").as_bytes(),
                    &quoted(version.copied().unwrap_or(name.as_bytes())),
                    format!("{:+}\n", relocation.addend()).as_bytes(),
                ]));
            }
        }
        // Assembly that comes first must not lower the architecture for the rest, so it only adds extensions.
        for line in self.dispatcher.finish().split_inclusive('\n') {
            let Some(architecture) = line.strip_prefix("\t.arch ") else {
                text.extend(line.bytes());
                continue;
            };
            let names = architecture.trim_end().split('+').skip(1);
            text.extend(names.flat_map(|name| format!("\t.arch_extension {name}\n").into_bytes()));
        }
        // LLVM does not say in its text which extensions a function uses.
        if self.unit.architecture == Architecture::AArch64 && self.unit.compile.words.has("-S") {
            let names = self.extensions.leaders().options();
            text.extend(names.flat_map(|name| format!("\t.arch_extension {name}\n").into_bytes()));
        }
        let is_intel = self.unit.compile.words.0.iter().any(|word| word == "-x86-asm-syntax=intel");
        let (before, after) =
            if is_intel { ("\t.att_syntax prefix\n", "\t.intel_syntax noprefix\n") } else { ("", "") };
        module.prepend_assembly(&[before.as_bytes(), &text, after.as_bytes()].concat());
        Ok(())
    }
}

fn quoted(symbol: &[u8]) -> Vec<u8> {
    [b"\"", &symbol.replace("\"", "\\\"")[..], b"\""].concat()
}

fn relocation_name(architecture: Architecture, kind: u32) -> Option<&'static str> {
    Some(match (architecture, kind) {
        (Architecture::X86_64, elf::R_X86_64_PC32) => "R_X86_64_PC32",
        (Architecture::X86_64, elf::R_X86_64_PLT32) => "R_X86_64_PLT32",
        (Architecture::AArch64, elf::R_AARCH64_ADR_PREL_PG_HI21) => "R_AARCH64_ADR_PREL_PG_HI21",
        (Architecture::AArch64, elf::R_AARCH64_LDST8_ABS_LO12_NC) => "R_AARCH64_LDST8_ABS_LO12_NC",
        (Architecture::AArch64, elf::R_AARCH64_JUMP26) => "R_AARCH64_JUMP26",
        (Architecture::AArch64, elf::R_AARCH64_CALL26) => "R_AARCH64_CALL26",
        _ => return None,
    })
}
