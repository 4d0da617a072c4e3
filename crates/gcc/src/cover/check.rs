//! Refuses, as it is decoded, a function with an exit or a line that leads nowhere.

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::blocks::{Block, Function, Line};

impl<'de> Deserialize<'de> for Function {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let function = Self::deserialize(deserializer)?;
        let is_known = |line: &Line| line.number == 0 || line.file < function.files.len();
        let fits = |block: &Block| {
            block.exits.iter().all(|exit| exit.to < function.blocks.len())
                && block.statements.iter().map(|(line, _)| line).chain([&block.jump]).all(is_known)
        };
        if is_known(&function.line) && function.blocks.iter().all(fits) {
            Ok(function)
        } else {
            Err(D::Error::custom("a function's blocks do not fit together"))
        }
    }
}
