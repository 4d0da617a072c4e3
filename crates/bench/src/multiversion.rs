//! Multiversioning against a plain build and a whole `-march` build: speed, size, compile cost and output.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use object::{Object, ObjectSection};
use primrose_testkit::{Run, Toolchain, external};

use crate::catalogue::{self, Program};
use crate::measure::{self, Usage};
use crate::programs;
use crate::table::Table;

const EMULATED_CPUS: [&str; 4] = ["qemu64", "Nehalem", "Haswell", "Haswell,-xsave"];

/// Build real programs plain, for one CPU level and multiversioned, with GCC 16 at -O3, and compare them
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(default_values = ["flac", "opus", "zlib", "xxhash", "lua", "speexdsp", "vorbis", "gsm", "lame", "jpeg", "theora", "wavpack", "twolame"])]
    programs: Vec<String>,
    /// The last is also the peer's -march
    #[arg(long, value_delimiter = ',', default_value = "x86-64-v3")]
    targets: Vec<String>,
    /// Speed moves by several percent with code placement, so each figure is a median over link orders
    #[arg(long, default_value_t = 7)]
    link_orders: u64,
    /// Pick the clones by a profile, taken on other input than the timed runs get
    #[arg(long)]
    profile: bool,
}

/// One way to build a program.
struct Build<'a> {
    program: &'a Program,
    folder: PathBuf,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let mut speed = Table::new(&["Workload", "Plain, s", "Peer / plain", "Ours / plain", "Ours / peer"]);
    let mut cost = Table::new(&[
        "Library",
        "Plain .text",
        "Ours",
        "Added",
        "Plain build, s",
        "Ours / plain",
        "Memory / plain",
    ]);
    let mut shares = Vec::new();
    for name in &arguments.programs {
        let program = catalogue::program(name)?;
        let folder = external().join("builds").join(arguments.targets.join("+")).join(name);
        let builds = ["plain", "peer", "ours"].map(|variant| Build { program, folder: folder.join(variant) });
        let [plain_usage, our_usage] = compile(&builds, &arguments)?;
        let [plain, _, ours] = &builds;
        let (plain_text, our_text) = (plain.text_bytes()?, ours.text_bytes()?);
        cost.row([
            name.clone(),
            plain_text.to_string(),
            our_text.to_string(),
            format!("{:.1}%", 100.0 * (our_text as f64 / plain_text as f64 - 1.0)),
            format!("{:.2}", plain_usage.seconds),
            format!("{:.2}", our_usage.seconds / plain_usage.seconds),
            format!("{:.2}", our_usage.peak_megabytes / plain_usage.peak_megabytes),
        ]);
        check_output(plain, ours, &arguments.targets)?;
        for (workload, runs) in program.workloads.iter().zip(time(&builds, arguments.link_orders)?) {
            let median = |figure: fn(&[f64; 3]) -> f64| measure::median(runs.iter().map(figure).collect());
            let share = median(|[_, peer, ours]| peer / ours);
            shares.push(share);
            speed.row([
                format!("{name} {workload}"),
                format!("{:.2}", median(|[plain, ..]| *plain)),
                format!("{:.3}", median(|[plain, peer, _]| plain / peer)),
                format!("{:.3}", median(|[plain, _, ours]| plain / ours)),
                format!("{share:.3}"),
            ]);
        }
    }
    speed.print("Speed (above 1 is faster)");
    println!("\nGeometric mean, ours / peer: {:.3}", measure::geometric_mean(&shares));
    cost.print("Size and compile cost");
    println!(
        "\nEach output equals the plain build's under each PRIMROSE_MAX_TARGET, and on {}.",
        EMULATED_CPUS.join(", ")
    );
    Ok(())
}

/// Compiles all three builds, and gives the cost of the plain one and of ours.
fn compile(builds: &[Build; 3], arguments: &Arguments) -> Result<[Usage; 2]> {
    let targets = &arguments.targets;
    let gcc = Toolchain::Gcc16.cc();
    Command::new(programs::primrose()).arg("doctor").arg(&gcc).succeeds();
    let [mut plain, mut peer, mut ours] = [&gcc, &gcc, &programs::primrose()].map(Command::new);
    plain.arg("-O3");
    peer.args(["-O3", "-ffp-contract=off", &format!("-march={}", targets[targets.len() - 1])]);
    ours.args(["multiversion", "--targets", &targets.join(",")]);
    if arguments.profile {
        ours.arg("--profile").arg(take_profile(&builds[2], targets)?);
    }
    ours.arg(&gcc).arg("-O3");
    let complete = |build: &Build, compiler| build.program.compile(compiler, &build.folder);
    complete(&builds[1], peer)?.succeeds_silently();
    let usage = measure::side_by_side([complete(&builds[0], plain)?, complete(&builds[2], ours)?])?;
    Ok([usage[0], usage[1]])
}

/// Builds with every clone, and profiles all the workloads in one command.
fn take_profile(build: &Build, targets: &[String]) -> Result<PathBuf> {
    let mut compiler = Command::new(programs::primrose());
    compiler
        .args(["multiversion", "--keep-all", "--targets", &targets.join(",")])
        .arg(Toolchain::Gcc16.cc())
        .arg("-O3");
    build.program.compile(compiler, &build.folder)?.succeeds_silently();
    build.link(0)?;
    let runs: Vec<_> = build.program.workloads.iter().map(|name| format!("./driver {name} 100 7")).collect();
    let mut profiler = Command::new(programs::primrose());
    profiler.current_dir(&build.folder).args(["profile", "sh", "-c", &runs.join(" && ")]).succeeds();
    Ok(build.folder.join("primrose.profile"))
}

fn check_output(plain: &Build, ours: &Build, targets: &[String]) -> Result<()> {
    plain.link(0)?;
    ours.link(0)?;
    for name in plain.program.workloads {
        let short_run = |build: &Build, driver| catalogue::workload(driver, &build.folder, name, 1, 1);
        let native = |build: &Build| short_run(build, Command::new(build.driver()));
        let expected = native(plain).succeeds();
        for target in targets.iter().map(String::as_str).chain(["default"]) {
            let output = native(ours).env("PRIMROSE_MAX_TARGET", target).succeeds();
            ensure!(output == expected, "{} {name} gives other output at {target}", ours.program.name);
        }
        // The C library picks its own maths routines by CPU, so the plain build runs on the same one.
        for cpu in EMULATED_CPUS {
            let emulated =
                |build| short_run(build, Toolchain::Gcc12.emulated(cpu, Build::driver(build))).succeeds();
            ensure!(
                emulated(ours) == emulated(plain),
                "{} {name} gives other output on {cpu}",
                ours.program.name
            );
        }
    }
    Ok(())
}

/// For each workload and link order, the seconds that each build takes.
fn time(builds: &[Build; 3], link_orders: u64) -> Result<Vec<Vec<[f64; 3]>>> {
    let workloads = builds[0].program.workloads;
    let mut seconds = vec![Vec::new(); workloads.len()];
    for order in 0..link_orders {
        builds.iter().try_for_each(|build| build.link(order))?;
        for (name, runs) in workloads.iter().zip(&mut seconds) {
            let full_run = |build: &Build| -> Result<Command> {
                let mut command =
                    catalogue::workload(Command::new(build.driver()), &build.folder, name, 100, 2);
                command.stdout(File::create(build.folder.join("checksum"))?);
                Ok(command)
            };
            let usage = measure::side_by_side(builds.iter().map(full_run).collect::<Result<Vec<_>>>()?)?;
            let checksum = |build: &Build| fs::read(build.folder.join("checksum"));
            ensure!(
                checksum(&builds[0])? == checksum(&builds[2])?,
                "{name} gives other output in a full run"
            );
            runs.push([0, 1, 2].map(|build| usage[build].seconds));
        }
    }
    Ok(seconds)
}

impl Build<'_> {
    fn driver(&self) -> PathBuf {
        self.folder.join("driver")
    }

    /// Links with the system's compiler, whose start-up files run on every x86-64 CPU.
    fn link(&self, order: u64) -> Result<()> {
        let mut objects = self.program.objects(&self.folder)?;
        fastrand::Rng::with_seed(order).shuffle(&mut objects);
        let mut linker = Command::new(Toolchain::Gcc12.cc());
        // Its linker takes the newer assembler's relaxable `push` for a call.
        linker.arg("-Wl,--no-relax");
        self.program.link(linker, &objects, &self.driver())
    }

    /// The `.text` of the library alone, linked.
    fn text_bytes(&self) -> Result<u64> {
        let library = self.folder.join("library");
        let mut linker = Command::new(Toolchain::Gcc12.cc());
        linker.words("-nostdlib -Wl,--unresolved-symbols=ignore-all,-e,0 -static -o").arg(&library);
        linker.args(self.program.objects(&self.folder)?).succeeds();
        text_size(&library)
    }
}

fn text_size(path: &Path) -> Result<u64> {
    let bytes = fs::read(path)?;
    Ok(object::File::parse(&*bytes)?.section_by_name(".text").map_or(0, |section| section.size()))
}
