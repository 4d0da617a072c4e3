//! FreeRTOS, covered whole, with the tasks and the timer interrupt in `workloads/freertos`.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use primrose_testkit::Run;
use primrose_testkit::cross::{Cross, listed_values};

use super::{import, primrose_in};
use crate::table::Table;
use crate::{catalogue, programs};

const KERNEL: [&str; 5] = ["tasks.c", "list.c", "queue.c", "timers.c", "portable/MemMang/heap_4.c"];

pub fn run() -> Result<()> {
    let (kernel, program) = (programs::source("freertos")?, catalogue::drivers().join("freertos"));
    let mut table = Table::new(&[
        "Target",
        "Paths in its log",
        "Lost",
        "Invented",
        "Calls interrupted",
        "Covered in all",
    ]);
    for (target, port, files) in [
        (Cross::CortexM0, "ARM_CM0", &["port.c", "portasm.c"][..]),
        (Cross::CortexM3, "ARM_CM3", &["port.c"]),
        (Cross::CortexM4F, "ARM_CM4F", &["port.c"]),
    ] {
        let (scratch, port) = (tempfile::tempdir()?, kernel.join("portable/GCC").join(port));
        let folder = scratch.path();
        let mut compiler = primrose_in(folder, "cover --memory 256K");
        compiler.args(target.compiler("gcc")).words("-Os -ffunction-sections").args(target.hosted());
        [&kernel.join("include"), &port, &program]
            .iter()
            .for_each(|headers| _ = compiler.arg("-I").arg(headers));
        compiler.args(KERNEL.map(|name| kernel.join(name))).args(files.iter().map(|name| port.join(name)));
        compiler.arg(program.join("main.c")).succeeds();
        let output = target.program(folder.join("a.out")).succeeds();
        import(folder, &output)?;

        let numbers =
            |prefix| output.lines().filter_map(move |line| line.strip_prefix(prefix)?.parse::<u32>().ok());
        let logged = BTreeSet::from_iter(numbers("took "));
        let listing = "paths --json --effort 0 --function bits --list covered --page-size 5000";
        let covered = listed_values(&primrose_in(folder, listing).json());
        let all = primrose_in(folder, "paths --json").json();
        let [lost, invented] = [&logged - &covered, &covered - &logged].map(|paths| paths.len());
        let interrupted = numbers("interrupted ").sum::<u32>() as usize;
        let counts = [logged.len(), lost, invented, interrupted].map(|count| count.to_string());
        table.row(
            [format!("{target:?}")].into_iter().chain(counts).chain(all["covered"].as_str().map(Into::into)),
        );
        ensure!(
            lost + invented == 0 && interrupted > 0 && all["capped"] == false && all["refuted"] == "0",
            "{target:?} is wrong"
        );
    }
    table.print("Three pre-empted tasks and the tick's interrupt, in one function of 4,096 paths");
    Ok(())
}
