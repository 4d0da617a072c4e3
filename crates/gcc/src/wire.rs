//! The plugin's questions and our answers. `plugin/wire.h` is the other end.
//!
//! A question is a 32-bit length, a byte that says whether the plugin waits, a topic and a payload.
//! An answer is a 32-bit length, the diagnostics to show, and a payload. All but the lengths is postcard.
//! Both ends come from one binary, so the protocol has no version.

use std::io::{self, BufRead, Read, Write};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

/// The plugin sends no more, and tells the user to split a unit that would need to.
const LONGEST_MESSAGE: u64 = 1 << 31;

/// GCC's handle on a place in the source. It means something only to the compiler that sent it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Location(u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Severity {
    /// Never fails a build, even under `-Werror`.
    Note,
    Warning,
    Error,
    /// Stops the compiler at once.
    Fatal,
}

#[derive(Debug, Serialize)]
struct Diagnostic {
    severity: Severity,
    location: Location,
    message: String,
}

/// One question, not yet decoded.
pub struct Question<'a> {
    /// `service.question`
    pub topic: &'a str,
    pub wants_answer: bool,
    pub payload: &'a [u8],
}

impl<'a> Question<'a> {
    /// Reads the next question into `buffer`, or `None` when the compiler has finished.
    pub fn receive(input: &mut impl BufRead, buffer: &'a mut Vec<u8>) -> Result<Option<Self>> {
        if input.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let mut header = [0; 5];
        input.read_exact(&mut header)?;
        let [length @ .., wants_answer] = header;
        let length = u64::from(u32::from_ne_bytes(length));
        ensure!(length <= LONGEST_MESSAGE, "a message of {length} bytes is past the limit of 2 GiB");
        buffer.clear();
        let received = input.take(length).read_to_end(buffer)?;
        ensure!(received as u64 == length, "the compiler stopped in the middle of a message");
        let (topic, payload) = postcard::take_from_bytes(buffer).context("a message has no topic")?;
        Ok(Some(Self { topic, wants_answer: wants_answer != 0, payload }))
    }

    /// Decodes the whole payload.
    pub fn read<T: Deserialize<'a>>(&self) -> Result<T> {
        let (value, rest) = postcard::take_from_bytes(self.payload)
            .with_context(|| format!("the plugin's `{}` message is malformed", self.topic))?;
        ensure!(rest.is_empty(), "the plugin's `{}` message has {} bytes too many", self.topic, rest.len());
        Ok(value)
    }
}

/// The answer being put together. Diagnostics wait here until the plugin next asks.
#[derive(Default)]
pub struct Answer {
    diagnostics: Vec<Diagnostic>,
    payload: Vec<u8>,
}

impl Answer {
    /// Appends a value to the payload.
    pub fn write(&mut self, value: &impl Serialize) -> Result<()> {
        self.payload = postcard::to_extend(value, std::mem::take(&mut self.payload))?;
        Ok(())
    }

    /// Has the compiler show a message in its own style.
    pub fn diagnose(&mut self, severity: Severity, location: Location, message: impl Into<String>) {
        self.diagnostics.push(Diagnostic { severity, location, message: message.into() });
    }

    pub fn send(&mut self, output: &mut impl Write) -> io::Result<()> {
        let Self { diagnostics, payload } = std::mem::take(self);
        let mut head = postcard::to_extend(&diagnostics, vec![0; 4]).map_err(io::Error::other)?;
        let length = u32::try_from(head.len() - 4 + payload.len()).map_err(io::Error::other)?;
        head[..4].copy_from_slice(&length.to_ne_bytes());
        head.extend(payload);
        output.write_all(&head)
    }
}
