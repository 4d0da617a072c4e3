//! Code that picks its vectors in the preprocessor, built plain, for x86-64-v3 and with `--whole`.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use primrose_testkit::{Run, Toolchain, external};

use crate::measure::{median, side_by_side, text_bytes};
use crate::table::Table;
use crate::{catalogue, programs};

/// Build Eigen's kernels, xxHash and Orocos KDL with --whole, and compare them with a build for each CPU
#[derive(clap::Args)]
pub struct Arguments {
    /// [default: all]
    #[arg(value_parser = SUBJECTS.map(|subject| subject.name))]
    subjects: Vec<String>,
    /// Each speed is a median over this many runs
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u64).range(1..))]
    runs: u64,
    /// Use the builds of an earlier run, and give no compile times
    #[arg(long)]
    reuse: bool,
}

/// Its steps are shell scripts. `$LAUNCHER` goes before a compiler and `$MACHINE` after it.
struct Subject {
    name: &'static str,
    /// The Debian package that is `$SOURCE`.
    package: Option<&'static str>,
    configure: &'static str,
    /// The step that is timed. It makes the file `code`.
    compile: &'static str,
    /// Makes `driver`, with the plain compiler where nothing is left to compile.
    link: &'static str,
    /// Builds the package's own tests, and lists them.
    tests: &'static str,
    workloads: &'static [&'static str],
}

const SUBJECTS: [Subject; 3] = [
    Subject {
        name: "eigen",
        package: None,
        configure: "",
        compile: "$LAUNCHER g++ $MACHINE -O2 -DNDEBUG -I/usr/include/eigen3 $DRIVERS/eigen.cc -o code",
        link: "cp code driver",
        tests: "",
        workloads: &["gemm", "gemv", "array", "exp", "floor"],
    },
    Subject {
        name: "xxhash",
        package: Some("xxhash"),
        configure: "",
        compile: "$LAUNCHER gcc $MACHINE -O3 -fPIC -shared $SOURCE/xxhash.c -o code",
        link: "gcc -O2 -I$SOURCE $DRIVERS/xxhash.c $PWD/code -lm -o driver",
        tests: "",
        workloads: &["xxh3"],
    },
    Subject {
        name: "kdl",
        package: Some("orocos-kdl"),
        configure: r#"cmake $SOURCE/orocos_kdl -DENABLE_TESTS=ON -DCMAKE_CXX_FLAGS="$MACHINE" \
            -DCMAKE_CXX_COMPILER_LAUNCHER="$(echo $LAUNCHER | tr ' ' ';')" -DCMAKE_EXPORT_NO_PACKAGE_REGISTRY=ON"#,
        compile: "make orocos-kdl; cp src/liborocos-kdl.so code",
        link: "$LAUNCHER g++ $MACHINE -O2 -DNDEBUG -I/usr/include/eigen3 -I$SOURCE/orocos_kdl/src -Isrc $DRIVERS/kdl.cc \
               -Lsrc -lorocos-kdl -Wl,-rpath,$PWD/src -o driver",
        tests: "make > /dev/null; ls $PWD/tests/*test",
        workloads: &["position", "velocity"],
    },
];

const VARIANTS: [&str; 3] = ["plain", "v3", "whole"];
const OLD_CPU: &str = "qemu64";

impl Subject {
    fn folder(&self, variant: &str) -> PathBuf {
        external().join("builds/whole").join(self.name).join(variant)
    }

    fn shell(&self, variant: &str, script: &str) -> Result<Command> {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(self.folder(variant)).env("DRIVERS", catalogue::drivers());
        shell.envs(self.package.map(programs::source).transpose()?.map(|source| ("SOURCE", source)));
        let launcher = format!("{} multiversion --whole", programs::primrose().display());
        shell.env("LAUNCHER", if variant == "whole" { &launcher } else { "" });
        shell.env("MACHINE", if variant == "v3" { "-march=x86-64-v3" } else { "" });
        Ok(shell)
    }

    /// Gives each variant's CPU seconds.
    fn build(&self) -> Result<Vec<f64>> {
        let mut compiles = Vec::new();
        for variant in VARIANTS {
            fs::remove_dir_all(self.folder(variant)).ok();
            fs::create_dir_all(self.folder(variant))?;
            self.shell(variant, self.configure)?.succeeds();
            compiles.push_mut(self.shell(variant, self.compile)?).stdout(Stdio::null()).stderr(Stdio::null());
        }
        let usage = side_by_side(compiles)?;
        for variant in VARIANTS {
            self.shell(variant, self.link)?.succeeds();
        }
        Ok(usage.iter().map(|usage| usage.seconds).collect())
    }

    fn workload(&self, variant: &str, cpu: Option<&str>, name: &str, percent: &str) -> Command {
        let driver = self.folder(variant).join("driver");
        let mut command =
            cpu.map_or_else(|| Command::new(&driver), |cpu| Toolchain::Gcc12.emulated(cpu, &driver));
        command.args([name, percent, "1"]);
        command
    }

    /// The speeds of the v3 build against the plain one, and of ours against the v3 one.
    fn speeds(&self, name: &str, runs: u64) -> Result<[f64; 2]> {
        for (cpu, twin) in [(None, "v3"), (Some(OLD_CPU), "plain")] {
            let [ours, own] =
                ["whole", twin].map(|variant| self.workload(variant, cpu, name, "1").succeeds());
            ensure!(ours == own, "{name} gives other output than the {twin} build");
        }
        let mut ratios = [Vec::new(), Vec::new()];
        for _ in 0..runs {
            let mut commands = VARIANTS.map(|variant| self.workload(variant, None, name, "100"));
            commands.iter_mut().for_each(|command| _ = command.stdout(Stdio::null()));
            let usage = side_by_side(commands)?;
            ratios
                .iter_mut()
                .zip(usage.windows(2))
                .for_each(|(all, pair)| all.push(pair[0].seconds / pair[1].seconds));
        }
        Ok(ratios.map(median))
    }

    /// Runs them on this CPU and on an old one, and gives their number.
    fn run_tests(&self) -> Result<usize> {
        let tests = self.shell("whole", self.tests)?.succeeds();
        for test in tests.lines() {
            for mut command in [Command::new(test), Toolchain::Gcc12.emulated(OLD_CPU, test)] {
                command.current_dir(self.folder("whole")).succeeds();
            }
        }
        Ok(tests.lines().count())
    }
}

pub fn run(Arguments { subjects, runs, reuse }: Arguments) -> Result<()> {
    // The plugin is built once, and is no part of a compile's time.
    Command::new(programs::primrose()).arg("doctor").outcome();
    let mut speeds = Table::new(&["Workload", "v3 / plain", "Ours / v3"]);
    let mut costs = Table::new(&[
        "Program",
        "Plain `.text`",
        "v3",
        "Both",
        "Ours",
        "Compile: v3 / plain",
        "Ours / plain",
        "Tests passed",
    ]);
    for subject in
        SUBJECTS.iter().filter(|own| subjects.is_empty() || subjects.iter().any(|name| name == own.name))
    {
        let seconds = if reuse { Vec::new() } else { subject.build()? };
        for name in subject.workloads {
            let [gain, ours] = subject.speeds(name, runs)?;
            speeds.row([
                format!("{} {name}", subject.name),
                format!("{gain:.2}"),
                format!("{:.1}%", 100.0 * ours),
            ]);
        }
        let [plain, v3, ours] = VARIANTS.map(|variant| text_bytes(&subject.folder(variant).join("code")));
        let (plain, v3) = (plain?, v3?);
        let sizes = [plain, v3, plain + v3, ours?].map(|bytes| bytes.to_string());
        let times = [1, 2]
            .map(|at| seconds.get(at).map(|own| format!("{:.2}", own / seconds[0])).unwrap_or_default());
        costs.row(
            [subject.name.into()]
                .into_iter()
                .chain(sizes)
                .chain(times)
                .chain([subject.run_tests()?.to_string()]),
        );
    }
    speeds.print("Speed, with GCC 12");
    costs.print("Bytes, and the CPU time of compiling");
    println!("\nEach output equals the v3 build's, and on {OLD_CPU} the plain build's.");
    Ok(())
}
