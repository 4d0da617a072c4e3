//! A unit's functions in their host's own encoding. A build only stores them; whoever needs the IR lowers them.
//!
//! They begin with a number whose high half names the host and whose low half is the version of its encoding.
//! Then come the count of bodies, and the bodies.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use primrose_ir::Lowered;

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
