//! A unit's functions in their host's own encoding. A build only stores them; whoever needs the IR lowers them.
//!
//! They begin with a number whose high half names the host and whose low half is the version of its encoding.
//! Then come the count of bodies, and the bodies.

use std::borrow::Cow;
use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use bstr::{BString, ByteSlice};
use primrose_ir::{self as ir, Lowered, SymbolKind};
use serde::{Deserialize, Serialize};

use crate::{Host, Hosts};

pub struct Bodies {
    format: u32,
    count: usize,
    bytes: Vec<u8>,
}

impl Bodies {
    pub fn new(host: &dyn Host, version: u16) -> Self {
        Self { format: u32::from(host.number()) << 16 | u32::from(version), count: 0, bytes: Vec::new() }
    }

    pub fn add(&mut self, body: &[u8]) {
        self.count += 1;
        self.bytes.extend(body);
    }

    pub fn encode(&self) -> Result<Vec<u8>> {
        Ok([&postcard::to_stdvec(&(self.format, self.count))?[..], &self.bytes].concat())
    }

    /// Hands them to the survey that named this file. A driver compiles its inputs one after another.
    pub fn append_to(&self, file: &Path) -> Result<()> {
        let mut file = File::options().append(true).open(file).context("cannot hand the functions back")?;
        Ok(file.write_all(&postcard::to_stdvec(&self.encode()?)?)?)
    }
}

/// A position within a body. Differences are stored because they repeat, and so compress.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Position {
    /// One of the body's texts. With text 0, it is no position.
    pub file: u32,
    /// From the line of the position before.
    pub lines_on: i32,
    pub column: u32,
}

/// What one body knows of a symbol that it mentions.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Symbol {
    pub name: BString,
    pub interposable: bool,
    pub weak: bool,
    pub kind: SymbolKind,
}

impl Symbol {
    /// Declares it, or adds what this body knows of it to what earlier ones did.
    pub fn declare(&self, module: &mut ir::Module) -> ir::Symbol {
        // Escapes keep two names apart that differ only in bytes that are not UTF-8.
        let name = self.name.to_str().map_or_else(|_| self.name.escape_bytes().to_string().into(), Cow::from);
        let declared = module
            .lookup(&name)
            .unwrap_or_else(|| module.declare(ir::SymbolData::new(name, self.kind.clone())));
        let data = &mut module.symbols[declared];
        data.interposable |= self.interposable;
        data.weak |= self.weak;
        if let (SymbolKind::Variable(known), SymbolKind::Variable(new)) = (&mut data.kind, &self.kind) {
            known.escaped |= new.escaped;
            known.aliased |= new.aliased;
            if known.table.is_none() {
                known.table.clone_from(&new.table);
            }
        }
        declared
    }
}

impl Hosts {
    /// The IR is not yet verified.
    pub fn lower(self, bodies: &[u8]) -> Result<Lowered> {
        let ((format, count), mut rest): ((u32, usize), _) = postcard::take_from_bytes(bodies)?;
        let (host, mut unit) = (self.numbered((format >> 16) as u16)?, Lowered::default());
        for _ in 0..count {
            unit.origins.push(host.lower(format as u16, &mut rest, &mut unit.module)?.1);
        }
        Ok(unit)
    }
}
