//! The targets that have no tuned sites: Debian's GCC 12 for each, and QEMU to run its programs.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::{Run, root};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cross {
    X86,
    Arm,
    RiscV,
    /// It is big-endian.
    PowerPc,
    CortexM0,
    CortexM3,
    CortexM4F,
    Rv32,
}

/// The start-up code and linker scripts of the example, which the tests use too.
pub fn board() -> PathBuf {
    root().join("examples/board")
}

impl Cross {
    pub const LINUX: [Self; 4] = [Self::X86, Self::Arm, Self::RiscV, Self::PowerPc];
    pub const BARE: [Self; 4] = [Self::CortexM0, Self::CortexM3, Self::CortexM4F, Self::Rv32];

    pub fn all() -> impl Iterator<Item = Self> {
        Self::LINUX.into_iter().chain(Self::BARE)
    }

    pub fn is_bare(self) -> bool {
        Self::BARE.contains(&self)
    }

    fn triple(self) -> &'static str {
        match self {
            Self::X86 => "x86_64-linux-gnu",
            Self::Arm => "arm-linux-gnueabihf",
            Self::RiscV => "riscv64-linux-gnu",
            Self::PowerPc => "powerpc-linux-gnu",
            Self::CortexM0 | Self::CortexM3 | Self::CortexM4F => "arm-none-eabi",
            Self::Rv32 => "riscv64-unknown-elf",
        }
    }

    /// The name of `size`, `nm` and so on.
    pub fn tool(self, name: &str) -> String {
        format!("{}-{name}", self.triple())
    }

    /// `gcc` or `g++`, with the options that pick the machine.
    pub fn compiler(self, driver: &str) -> Vec<OsString> {
        let machine = match self {
            // The kernel's headers are the same for both sizes. The package that says so cannot be beside a cross compiler.
            Self::X86 => "-m32 -idirafter /usr/include/x86_64-linux-gnu",
            Self::Arm | Self::RiscV | Self::PowerPc => "",
            Self::CortexM0 => "-mcpu=cortex-m0 -mthumb",
            Self::CortexM3 => "-mcpu=cortex-m3 -mthumb",
            Self::CortexM4F => "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16",
            Self::Rv32 => "-march=rv32imc -mabi=ilp32",
        };
        let name = self.tool(driver) + if self.is_bare() { "" } else { "-12" };
        [name.as_str()].into_iter().chain(machine.split_whitespace()).map(Into::into).collect()
    }

    /// Clang for a board. Its objects link with [`Self::compiler`].
    pub fn clang(self) -> Vec<OsString> {
        let target =
            if self == Self::Rv32 { "--target=riscv32" } else { "--target=arm-none-eabi -fshort-enums" };
        let own = ["clang-22"].into_iter().chain(target.split(' ')).map(Into::into);
        own.chain(self.compiler("gcc").split_off(1)).collect()
    }

    /// What a program with no C library is linked with, besides the board's `board.c`.
    pub fn freestanding(self) -> Vec<OsString> {
        let script = if self == Self::Rv32 { "-Triscv.ld" } else { "-Tarm.ld" };
        let folders = ["-I", "-L"].into_iter().flat_map(|option| [option.into(), board().into()]);
        folders.chain([script, "-Wl,--gc-sections", "-nostartfiles"].map(Into::into)).collect()
    }

    /// What makes a plain C program run. On a board that is start-up code and a C library.
    pub fn hosted(self) -> Vec<OsString> {
        let library = ["--specs=picolibc.specs", "-Wl,--wrap=main"].map(Into::into);
        let sources = [board().join("board.c"), root().join("crates/testkit/src/hosted.c")].map(Into::into);
        if self.is_bare() { [&self.freestanding()[..], &library, &sources].concat() } else { Vec::new() }
    }

    /// Runs a program. A board's console is the standard output, and each of its instructions takes a nanosecond.
    pub fn program(self, path: impl AsRef<Path>) -> Command {
        let emulator = match self {
            Self::X86 => return Command::new(path.as_ref()),
            Self::Arm => "qemu-arm",
            Self::RiscV => "qemu-riscv64",
            Self::PowerPc => "qemu-ppc",
            Self::CortexM0 => {
                "qemu-system-arm -M microbit -global nrf51-soc.flash-size=0x400000 -global nrf51-soc.sram-size=0x400000"
            }
            Self::CortexM3 => "qemu-system-arm -M mps2-an385",
            Self::CortexM4F => "qemu-system-arm -M mps2-an386",
            Self::Rv32 => "qemu-system-riscv32 -M virt -bios none -cpu rv32,a=off,f=off,d=off",
        };
        let (name, machine) = emulator.split_once(' ').unwrap_or((emulator, ""));
        let mut command = Command::new(name);
        if self.is_bare() {
            let console = if self == Self::Rv32 {
                "-serial chardev:out"
            } else {
                "-semihosting-config enable=on,chardev=out"
            };
            command.words(machine).words(console).words("-chardev file,id=out,path=/dev/stdout");
            command.words("-display none -monitor none -icount shift=0,sleep=off -kernel");
        } else {
            command.arg("-L").arg(Path::new("/usr").join(self.triple()));
        }
        command.arg(path.as_ref());
        command
    }
}

/// A board's output without the lines of its dumps.
pub fn without_dumps(output: &str) -> String {
    output.split_inclusive('\n').filter(|line| !line.starts_with("primrose:")).collect()
}

/// For a function of `if`s in a row, from a JSON list of its paths: each as a number with a bit for each that is true.
pub fn listed_values(report: &Value) -> BTreeSet<u32> {
    let value = |path: &Value| {
        let decisions =
            path["lines"].as_array().expect("a list").iter().filter_map(|line| line["decision"].as_str());
        decisions.zip(0..).map(|(decision, bit)| u32::from(decision == "true") << bit).sum()
    };
    report["functions"][0]["paths"].as_array().expect("a list").iter().map(value).collect()
}
