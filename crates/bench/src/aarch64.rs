//! Real programs multiversioned for AArch64, against their plain builds under emulation.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use primrose_testkit::{Run, Toolchain, external};

use crate::catalogue::{self, Program};
use crate::programs;
use crate::table::Table;

const CPUS: [(&str, &str); 3] = [
    ("SVE off", "max,sve=off,sme=off"),
    ("128 bits", "max,sve-default-vector-length=16"),
    ("512 bits", "max,sve-default-vector-length=64"),
];

/// Check that programs multiversioned for AArch64 give the plain build's output, with SVE off and on
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(default_values = ["zlib", "flac"])]
    programs: Vec<String>,
    #[arg(long, default_value = "sve")]
    targets: String,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let mut table = Table::new(&["Workload", "Functions with clones", CPUS[0].0, CPUS[1].0, CPUS[2].0]);
    for name in &arguments.programs {
        let program = catalogue::program(name)?;
        let mut launcher = Command::new(programs::primrose());
        launcher.args(["multiversion", "--targets", &arguments.targets]).arg(Toolchain::Aarch64.cc());
        let plain = build(program, "plain", Command::new(Toolchain::Aarch64.cc()))?;
        let ours = build(program, "ours", launcher)?;
        let report = Command::new(programs::primrose()).arg("clones").arg(ours.join("driver")).succeeds();
        let cloned = report.lines().filter(|line| line.starts_with("NOPRUNE: ")).count();
        ensure!(cloned > 0, "{name} kept no clone, so there is nothing to check");
        for workload in program.workloads {
            let mut row = vec![format!("{name} {workload}"), cloned.to_string()];
            for (_, cpu) in CPUS {
                let [expected, output] = [&plain, &ours].map(|folder| {
                    let driver = Toolchain::Aarch64.emulated(cpu, folder.join("driver"));
                    catalogue::workload(driver, folder, workload, 1, 1).succeeds()
                });
                ensure!(output == expected, "{name} {workload} gives other output on {cpu}");
                row.push(output.trim().to_owned());
            }
            table.row(row);
        }
    }
    table.print("Checksums, each equal to the plain build's on the same CPU");
    Ok(())
}

/// Gives the folder that holds the driver.
fn build(program: &Program, variant: &str, mut compiler: Command) -> Result<PathBuf> {
    let folder = external().join("builds/aarch64").join(program.name).join(variant);
    compiler.arg("-O3");
    program.compile(compiler, &folder)?.succeeds_silently();
    program.link(
        Command::new(Toolchain::Aarch64.cc()),
        &program.objects(&folder)?,
        &folder.join("driver"),
    )?;
    Ok(folder)
}
