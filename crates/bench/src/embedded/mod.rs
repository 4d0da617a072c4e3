//! Real embedded code on the targets that have no tuned sites.

mod freertos;
mod littlefs;

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use primrose_testkit::Run;

use crate::programs::primrose;

/// Cover littlefs on every target and FreeRTOS on boards, and compare the costs on Cortex-M3 with gcov's
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_enum, default_values = ["paths", "cost", "freertos"])]
    parts: Vec<Part>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Part {
    Paths,
    Cost,
    Freertos,
}

pub fn run(Arguments { parts }: Arguments) -> Result<()> {
    parts.into_iter().try_for_each(|part| match part {
        Part::Paths => littlefs::paths(),
        Part::Cost => littlefs::cost(),
        Part::Freertos => freertos::run(),
    })
}

/// `primrose` in a folder, with its data there.
fn primrose_in(folder: &Path, words: &str) -> Command {
    let mut command = Command::new(primrose());
    command.current_dir(folder).env_remove("PRIMROSE_DATA").words(words);
    command
}

fn import(folder: &Path, console: &str) -> Result<()> {
    fs::write(folder.join("console"), console)?;
    primrose_in(folder, "import console").succeeds_silently();
    Ok(())
}
