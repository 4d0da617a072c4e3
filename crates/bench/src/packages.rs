//! Real packages, built by their own build files under both launchers, against their own tests.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use primrose_testkit::{Run, Sandbox, text};
use serde_json::Value;

use crate::programs;
use crate::table::Table;

/// Build real packages under both launchers, and run their own tests
#[derive(clap::Args)]
pub struct Arguments {
    /// The launchers to try
    #[arg(long, value_delimiter = ',', default_value = "multiversion,cover", value_parser = ["multiversion", "cover"])]
    launchers: Vec<String>,
    /// In place of the tests, compare each build's diagnostics with the plain one's, under -Wall -Wextra
    #[arg(long)]
    diagnostics: bool,
    /// Use Clang 22 for C and C++
    #[arg(long)]
    clang: bool,
    /// The packages to build [default: all, or five for --diagnostics]
    #[arg(value_parser = PACKAGES.map(|package| package.name))]
    packages: Vec<String>,
}

/// The scripts run in `folder`, beside or in the package's `source`. `CC`, `CXX` and `F77` hold the launcher, and
/// `FRONT` holds it alone, as does `LAUNCHER` as a CMake list.
struct Package {
    /// Debian's name for the source.
    name: &'static str,
    kind: &'static str,
    folder: &'static str,
    configure: &'static str,
    build: &'static str,
    test: &'static str,
    /// A file that the build makes, with the package's code in it.
    product: &'static str,
    /// The tests print figures and judge nothing, so the plain build's output is the judge.
    judged_by_plain_build: bool,
}

const USUAL: Package = Package {
    name: "",
    kind: "",
    folder: "build",
    configure: "../source/configure",
    build: "make",
    test: "make check",
    product: "",
    judged_by_plain_build: false,
};

const PACKAGES: [Package; 9] = [
    Package {
        name: "bzip2",
        kind: "C, make, in the tree",
        folder: "source",
        configure: "",
        build: "make CC=\"$CC\" bzip2",
        test: "make CC=\"$CC\" check",
        product: "libbz2.so",
        ..USUAL
    },
    Package {
        name: "libyaml",
        kind: "C, autotools and libtool",
        configure: "autoreconf --install ../source; ../source/configure",
        product: "src/.libs/libyaml.so",
        ..USUAL
    },
    Package {
        name: "cjson",
        kind: "C, CMake with a compiler launcher",
        configure: "CC=\"${CC#\"$FRONT\"}\" cmake -G Ninja ../source -DCMAKE_C_COMPILER_LAUNCHER=\"$LAUNCHER\" -DENABLE_CJSON_UTILS=ON",
        build: "ninja -j1",
        test: "ctest --no-tests=error --output-on-failure",
        product: "libcjson.so",
        ..USUAL
    },
    Package {
        name: "tinyxml2",
        kind: "C++, Meson",
        configure: "meson setup ../source -Dtests=true",
        build: "ninja -j1",
        test: "meson test --print-errorlogs xmltest",
        product: "libtinyxml2.so",
        ..USUAL
    },
    Package {
        name: "zlib",
        kind: "C, a configure script of its own",
        test: "make test",
        product: "libz.so",
        ..USUAL
    },
    Package {
        name: "libogg",
        kind: "C, libtool and ccache, in the tree",
        folder: "source",
        configure: "autoreconf --install --force; ./configure CC=\"${FRONT}ccache ${CC#\"$FRONT\"}\"",
        product: "src/.libs/libogg.so",
        ..USUAL
    },
    Package {
        name: "tao-pegtl",
        kind: "C++ templates, CMake, in the tree; 3 of its tests",
        folder: "source",
        configure: "cmake -G Ninja . -DPEGTL_BUILD_EXAMPLES=OFF",
        // Each of its 130 test programs takes seconds to compile. These hold whole grammars.
        build: "ninja -j1 pegtl-test-contrib_json pegtl-test-contrib_uri pegtl-test-contrib_parse_tree",
        test: "ctest --no-tests=error --output-on-failure -R 'contrib_(json|uri|parse_tree)$'",
        product: "src/test/pegtl/pegtl-test-contrib_json",
        ..USUAL
    },
    Package {
        name: "minpack",
        kind: "Fortran, autotools and libtool",
        configure: "autoreconf --install --force ../source; ../source/configure --disable-static",
        // Each driver and its data, as in Debian's tests of the package.
        test: "for pair in 15:21 16:21 17:22 18:22 19:22 20:23; do
                 cp ../source/ex/file${pair%:*} driver${pair%:*}.f
                 $F77 -w driver${pair%:*}.f -L.libs -lminpack -o driver
                 LD_LIBRARY_PATH=.libs ./driver < ../source/ex/file${pair#*:}
               done",
        product: ".libs/libminpack.so",
        judged_by_plain_build: true,
        ..USUAL
    },
    Package {
        name: "memcached",
        kind: "C, a threaded server, autotools; 9 of its test files",
        folder: "source",
        configure: "autoreconf --install --force; ./configure --disable-docs --disable-coverage",
        build: "make memcached-debug timedrun",
        // These start their own server, on a Unix socket. Others of its tests listen on every interface.
        test: "unset T_MEMD_USE_DAEMON SSL_TEST
               prove t/getset.t t/cas.t t/incrdecr.t t/flags.t t/multiversioning.t t/noreply.t t/binary-get.t t/touch.t t/lru.t",
        product: "memcached-debug",
        ..USUAL
    },
];

/// Quick to compile, and in all three languages.
const FOR_DIAGNOSTICS: [&str; 5] = ["bzip2", "libyaml", "tinyxml2", "zlib", "minpack"];

/// The language's variables for the compiler and for its flags, and the compiler.
const COMPILERS: [(&str, &str, &str); 3] =
    [("CC", "CFLAGS", "gcc"), ("CXX", "CXXFLAGS", "g++"), ("F77", "FFLAGS", "gfortran")];

pub fn run(arguments: Arguments) -> Result<()> {
    if arguments.diagnostics { compare_diagnostics(arguments) } else { run_tests(arguments) }
}

fn compare_diagnostics(mut arguments: Arguments) -> Result<()> {
    if arguments.packages.is_empty() {
        arguments.packages = FOR_DIAGNOSTICS.map(String::from).into();
    }
    let mut table = Table::new(&["Package", "Kind", "Plain warnings", "Launcher", "Diagnostics"]);
    let mut failures = 0;
    for package in
        PACKAGES.iter().filter(|package| arguments.packages.iter().any(|name| name == package.name))
    {
        let plain = Checkout::new(package, None, Flags::Warnings, arguments.clang)?.diagnostics()?;
        let warnings = plain.iter().filter(|line| line.to_lowercase().contains("warning: ")).count();
        for launcher in &arguments.launchers {
            let launched =
                Checkout::new(package, Some(launcher), Flags::Warnings, arguments.clang)?.diagnostics()?;
            let same = plain.iter().zip(&launched).take_while(|(one, other)| one == other).count();
            if launched != plain {
                let rest = |lines: &[String]| lines[same..lines.len().min(same + 10)].join("\n");
                eprintln!(
                    "{} plainly:\n{}\nunder {launcher}:\n{}",
                    package.name,
                    rest(&plain),
                    rest(&launched)
                );
                failures += 1;
            }
            let result = if launched == plain { "the same" } else { "DIFFER" };
            table
                .row([package.name, package.kind, &warnings.to_string(), launcher, result].map(String::from));
        }
    }
    table.print("Real packages with their own flags and -Wall -Wextra, against their plain builds");
    ensure!(failures == 0, "{failures} builds differ");
    Ok(())
}

fn run_tests(arguments: Arguments) -> Result<()> {
    let mut table = Table::new(&["Package", "Kind", "Launcher", "Result"]);
    let is_wanted = |package: &&Package| {
        arguments.packages.is_empty() || arguments.packages.iter().any(|name| name == package.name)
    };
    let mut failures = 0;
    for package in PACKAGES.iter().filter(is_wanted) {
        let plain =
            package.judged_by_plain_build.then(|| Build::run(package, None, arguments.clang)).transpose()?;
        for launcher in &arguments.launchers {
            let result = Build::run(package, Some(launcher), arguments.clang).and_then(|build| {
                let differs = plain.as_ref().is_some_and(|plain| plain.test_output != build.test_output);
                ensure!(!differs, "its tests print other figures than the plain build's");
                if launcher == "cover" { build.coverage() } else { build.clones(package) }
            });
            let result = result.unwrap_or_else(|error| {
                eprintln!("{} under {launcher}: {error:#}", package.name);
                failures += 1;
                "FAILS".to_owned()
            });
            table.row([package.name.to_owned(), package.kind.to_owned(), launcher.clone(), result]);
        }
    }
    table.print("Real packages at -O3 or their own level, against their own tests");
    ensure!(failures == 0, "{failures} builds failed");
    Ok(())
}

#[derive(Clone, Copy)]
enum Flags {
    /// `-O3`, where the package lets that be set.
    Optimising,
    /// The package's own, after `-Wall -Wextra`.
    Warnings,
}

/// A copy of a package, and how to compile it.
struct Checkout<'a> {
    package: &'a Package,
    sandbox: Sandbox,
    /// What goes before each compiler.
    front: String,
    flags: Flags,
    clang: bool,
}

impl<'a> Checkout<'a> {
    fn new(package: &'a Package, launcher: Option<&str>, flags: Flags, clang: bool) -> Result<Self> {
        let sandbox = Sandbox::new(programs::primrose());
        sandbox.command("cp").arg("-a").arg(programs::source(package.name)?).arg("source").succeeds();
        fs::create_dir_all(sandbox.path(package.folder))?;
        let front = launcher.map(|name| format!("primrose {name} ")).unwrap_or_default();
        Ok(Self { package, sandbox, front, flags, clang })
    }

    fn compilers(&self) -> [(&str, &str, &str); 3] {
        let mut compilers = COMPILERS;
        if self.clang {
            (compilers[0].2, compilers[1].2) = ("clang-22", "clang++-22");
        }
        compilers
    }

    fn step(&self, script: &str) -> Result<String> {
        let Self { package, sandbox, front, .. } = self;
        let mut shell = sandbox.shell(script);
        shell
            .current_dir(sandbox.path(package.folder))
            .env("FRONT", front)
            .env("LAUNCHER", front.trim().replace(' ', ";"));
        for (variable, flags, compiler) in self.compilers() {
            match self.flags {
                Flags::Optimising => shell.env(variable, format!("{front}{compiler}")).env(flags, "-O3"),
                Flags::Warnings => {
                    shell.env(variable, format!("{front}{compiler} -Wall -Wextra")).env_remove(flags)
                }
            };
        }
        shell.env("PRIMROSE_DATA", sandbox.path("data")).env("CCACHE_DIR", sandbox.path("ccache"));
        logged(&mut shell, &sandbox.path("log")).with_context(|| format!("`{script}` failed"))
    }

    /// Configures and builds, and gives what the build printed.
    fn build(&self) -> Result<String> {
        self.step(self.package.configure)?;
        ensure!(!self.sandbox.path("data").exists(), "configuring left coverage data");
        self.step(self.package.build)
    }

    /// The lines that the build prints, but for its calls of the compiler.
    fn diagnostics(&self) -> Result<Vec<String>> {
        let log = self.build()?.replace(&*self.sandbox.path("").to_string_lossy(), "");
        let is_call = |line: &str| {
            self.compilers().iter().any(|(_, _, compiler)| line.contains(&format!("{compiler} -")))
        };
        Ok(log.lines().filter(|line| !is_call(line)).map(String::from).collect())
    }
}

/// A package that has passed its tests.
struct Build {
    sandbox: Sandbox,
    test_output: String,
}

impl Build {
    fn run(package: &Package, launcher: Option<&str>, clang: bool) -> Result<Self> {
        let checkout = Checkout::new(package, launcher, Flags::Optimising, clang)?;
        let log = checkout.build()?;
        let complaint = log.lines().find(|line| line.contains("primrose: "));
        ensure!(complaint.is_none(), "the build was not silent: {}", complaint.unwrap_or_default());
        let test_output = checkout.step(package.test)?;
        Ok(Self { sandbox: checkout.sandbox, test_output })
    }

    fn clones(&self, package: &Package) -> Result<String> {
        let product = Path::new(package.folder).join(package.product);
        let report = self.sandbox.primrose("clones --json").arg(product).json();
        let functions = list(&report["functions"]);
        ensure!(!functions.is_empty(), "no function of {} was judged", package.product);
        let is_kept = |version: &Value| version["verdict"] == "keep";
        let kept =
            functions.iter().filter(|function| list(&function["versions"]).iter().any(is_kept)).count();
        Ok(format!("passes; {kept} of {} judged functions keep a clone", functions.len()))
    }

    fn coverage(&self) -> Result<String> {
        let report = self.sandbox.primrose("paths --json --effort 0 --data data").json();
        let functions = list(&report["functions"]);
        let covered = functions.iter().filter(|function| function["covered"] != "0").count();
        ensure!(covered > 0, "its tests covered nothing");
        Ok(format!("passes; {covered} of {} functions have a covered path", functions.len()))
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Gives all that the command prints. The error has the end of it.
fn logged(command: &mut Command, log: &Path) -> Result<String> {
    let file = File::create(log)?;
    let status = command.stdout(file.try_clone()?).stderr(file).status()?;
    let output = text(&fs::read(log)?);
    let lines: Vec<_> = output.lines().collect();
    ensure!(status.success(), "{status}\n{}", lines[lines.len().saturating_sub(30)..].join("\n"));
    Ok(output)
}
