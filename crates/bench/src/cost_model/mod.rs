//! The cost model against measured speed-ups of functions.

mod fit;
mod measurements;
mod report;
mod subjects;

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use primrose_base::Architecture;
use primrose_machine::{Costs, Image};
use rayon::prelude::*;

use self::subjects::Library;
use crate::catalogue::{self, Program, Role};
use crate::programs;

const LEVELS: [&str; 2] = ["O2", "O3"];
/// The programs are dealt into this many groups, and each is judged by a table that was fitted to the others.
const FOLDS: usize = 5;

/// Measure the speed-ups of clones, fit the x86-64 table of costs to them, and report the model's error
#[derive(clap::Args)]
pub struct Arguments {
    /// The programs to fit to [default: those for tuning]
    programs: Vec<String>,
    /// Also report on the programs that are set aside, which are never fitted to
    #[arg(long)]
    set_aside: bool,
    /// Build and measure again, as after a change in how clones are compiled
    #[arg(long)]
    fresh: bool,
    /// List each function that was fitted to
    #[arg(long)]
    list: bool,
    /// The primrose that builds [default: the one beside this program]
    #[arg(long, value_name = "PATH")]
    primrose: Option<PathBuf>,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let mut tuning: Vec<&Program> =
        arguments.programs.iter().map(|name| catalogue::program(name)).collect::<Result<_>>()?;
    for program in &tuning {
        ensure!(program.role != Role::SetAside, "`{}` is set aside; --set-aside reports on it", program.name);
    }
    if tuning.is_empty() {
        tuning.extend(catalogue::programs(Role::Tuning));
    }
    let set_aside = catalogue::programs(Role::SetAside).filter(|_| arguments.set_aside);
    let primrose = std::path::absolute(arguments.primrose.unwrap_or_else(programs::primrose))?;
    let mut builds = Vec::new();
    for program in tuning.iter().copied().chain(set_aside) {
        for level in LEVELS {
            let folder = measurements::folder(program, level);
            if arguments.fresh && folder.exists() {
                fs::remove_dir_all(folder)?;
            }
            builds.push(measurements::take(program, level, &primrose)?);
        }
    }
    let images = builds.iter().map(|build| Image::parse(&build.file)).collect::<Result<Vec<_>, _>>()?;
    let versions: Vec<_> = images.iter().map(subjects::versions).collect();
    let libraries = builds.iter().zip(&images).zip(&versions);
    let libraries: Vec<_> =
        libraries.map(|((build, image), versions)| Library::new(build, image, versions)).collect();
    let (fitted_to, set_aside) = libraries.split_at(tuning.len() * LEVELS.len());

    // The last fit leaves no group out.
    let fold = |index: usize| index / LEVELS.len() % FOLDS;
    let without = |left_out| {
        let others = fitted_to.iter().enumerate().filter(|&(index, _)| fold(index) != left_out);
        fit::fit(&others.map(|(_, library)| library).collect::<Vec<_>>())
    };
    let tables: Vec<Costs> = (0..=FOLDS).into_par_iter().map(without).collect();
    let in_use = Costs::of(Architecture::X86_64);
    let crossed = fitted_to.iter().enumerate().map(|(index, library)| (library, &tables[fold(index)]));
    let mut groups = vec![
        ("Fitted to, table in use", fitted_to.iter().map(|library| (library, in_use)).collect::<Vec<_>>()),
        ("Left out of each fit", crossed.collect()),
    ];
    if arguments.set_aside {
        groups.push(("Set aside, table in use", set_aside.iter().map(|library| (library, in_use)).collect()));
    }
    if arguments.list {
        report::functions(&groups[0].1);
    }
    report::tables(&tables[FOLDS], in_use);
    report::errors(&groups, &LEVELS);
    Ok(())
}
