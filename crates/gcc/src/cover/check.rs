//! Refuses, as it is decoded, a function with an exit or a line that leads nowhere.

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::blocks::{Block, Function, SourcePosition};

impl<'de> Deserialize<'de> for Function {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let function = Self::deserialize(deserializer)?;
        let is_known = |position: &SourcePosition| position.line.file < function.files.len();
        let fits = |block: &Block| {
            block.exits.iter().all(|exit| (1..function.blocks.len()).contains(&exit.to))
                && block.test.iter().flat_map(|test| &test.cases).all(|&(.., exit)| exit < block.exits.len())
                && block
                    .statements
                    .iter()
                    .map(|statement| &statement.position)
                    .chain([&block.jump])
                    .all(is_known)
        };
        if is_known(&function.start) && !function.blocks.is_empty() && function.blocks.iter().all(fits) {
            Ok(function)
        } else {
            Err(D::Error::custom("a function's blocks do not fit together"))
        }
    }
}
