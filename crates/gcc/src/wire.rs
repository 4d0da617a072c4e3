//! The plugin's requests and our replies. `plugin/wire.h` is the other end.
//!
//! A request is a 32-bit length, a byte that says whether the plugin waits, and the request.
//! A reply is a 32-bit length, the diagnostics to show, and a payload. All but the lengths is postcard.
//! Both ends come from one binary, so the protocol has no version.

use std::io::{self, BufRead, Read, Write};

use anyhow::{Context, Result, ensure};
use primrose_planner::diagnostics::Diagnostics;
use serde::{Deserialize, Serialize};

/// The plugin sends no more, and tells the user to split a unit that would need to.
const LONGEST_MESSAGE: u64 = 1 << 31;

/// Reads the next request into `buffer`, and says whether the plugin waits. `None` when the compiler has finished.
pub fn receive(input: &mut impl BufRead, buffer: &mut Vec<u8>) -> Result<Option<bool>> {
    if input.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let mut header = [0; 5];
    input.read_exact(&mut header)?;
    let [length @ .., wants_reply] = header;
    let length = u64::from(u32::from_ne_bytes(length));
    ensure!(length <= LONGEST_MESSAGE, "a message of {length} bytes is past the limit of 2 GiB");
    buffer.clear();
    let received = input.take(length).read_to_end(buffer)?;
    ensure!(received as u64 == length, "the compiler stopped in the middle of a message");
    Ok(Some(wants_reply != 0))
}

pub fn decode<'a, T: Deserialize<'a>>(message: &'a [u8]) -> Result<T> {
    let (request, rest) = postcard::take_from_bytes(message).context("the plugin's request is malformed")?;
    ensure!(rest.is_empty(), "the plugin's request has {} bytes too many", rest.len());
    Ok(request)
}

/// The reply being put together.
#[derive(Default)]
pub struct Reply {
    /// They wait here until the plugin next asks.
    pub diagnostics: Diagnostics,
    payload: Vec<u8>,
}

impl Reply {
    /// Appends a value to the payload.
    pub fn write(&mut self, value: &impl Serialize) -> Result<()> {
        self.payload = postcard::to_extend(value, std::mem::take(&mut self.payload))?;
        Ok(())
    }

    pub fn send(&mut self, output: &mut dyn Write) -> io::Result<()> {
        let Self { diagnostics, mut payload } = std::mem::take(self);
        let mut head = postcard::to_extend(&diagnostics, vec![0; 4]).map_err(io::Error::other)?;
        let length = u32::try_from(head.len() - 4 + payload.len()).map_err(io::Error::other)?;
        head[..4].copy_from_slice(&length.to_ne_bytes());
        // One write wakes the compiler once, but a unit's assembly is not worth copying for that.
        if payload.len() < 1 << 16 {
            head.append(&mut payload);
        }
        output.write_all(&head).and_then(|()| output.write_all(&payload))
    }
}
