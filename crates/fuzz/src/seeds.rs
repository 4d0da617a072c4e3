//! Seeds, from real compiles and runs of the tests' programs. This program stands in for `primrose serve`, and
//! records what the plugin says.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bstr::BStr;
use primrose::HOSTS;
use primrose_coverage::{Data, folder};
use primrose_fuzz::{LONGEST_INPUT, Target, arguments, coverage, join, lists, records, wire};
use primrose_host::{Call, Job, Stage};
use primrose_machine::Image;
use primrose_paths::track::Method;
use primrose_planner::{clones, cover};
use primrose_testkit::Toolchain::{self, Aarch64, Clang19, Clang22, Gcc12, Gcc16};
use primrose_testkit::{Run, Sandbox, root};
use primrose_versions::record;

/// Names the file for a copy of the plugin's questions.
const RECORDING: &str = "PRIMROSE_FUZZ_RECORDING";

/// Each is a compiler, a source in `crates/primrose/tests`, and options.
type Build = (Toolchain, &'static str, &'static str);

const COVERED: [Build; 21] = [
    (Gcc12, "reports/cases/parser.c", ""),
    (Gcc12, "reports/cases/marked.c", ""),
    (Gcc12, "reports/cases/names.cc", ""),
    (Gcc12, "cover/cases/exceptions.cc", ""),
    (Gcc12, "cover/cases/computed_goto.c", "-O2"),
    (Gcc12, "cover/cases/folded.c", ""),
    (Gcc12, "cover/cases/cleanups.cc", "-O2"),
    (Gcc12, "cover/cases/openmp_constructs.c", "-fopenmp"),
    (Gcc12, "cover/cases/suspensions.cc", "-std=c++20"),
    (Gcc12, "cover/cases/initialisers.cc", "-std=c++17"),
    (Gcc12, "cover/cases/nonlocal.c", "-z execstack"),
    (Gcc12, "cover/cases/setjmp.c", "-masm=intel"),
    (Gcc12, "cover/cases/module.f90", ""),
    (Gcc16, "cover/cases/switch.c", "-O2"),
    (Aarch64, "cover/cases/part_way.c", ""),
    (Gcc16, "cover/cases/folding.c", ""),
    (Gcc12, "cover/cases/restored.cc", ""),
    (Clang19, "reports/cases/parser.c", ""),
    (Clang22, "ranges/cases/escapes.c", "-O2"),
    (Clang22, "cover/cases/exceptions.cc", ""),
    (Clang19, "cover/cases/switch.c", "-O2"),
];
const VERSIONED: [Build; 9] = [
    (Gcc12, "multiversion/programs/large.c", "-O2 -DSHORT"),
    (Gcc12, "multiversion/programs/kernels.c", "-O3 -g1"),
    (Gcc12, "multiversion/programs/unsafe.c", "-O3"),
    (Gcc12, "declared/settled.c", "-O2 -g1"),
    (Gcc12, "declared/intel.c", "-O1"),
    (Gcc12, "declared/overloads.cc", "-O1"),
    (Gcc16, "declared/same_bits.c", "-O3"),
    (Aarch64, "multiversion/programs/kernels.c", "-O3 -mbranch-protection=standard"),
    (Aarch64, "declared/user.c", "-O1 -DLOW=\"fp16\" -DHIGH=\"sve\""),
];
const SURVEYED: [(&str, Stage); 4] = [
    ("ranges/cases/constructs.c", Stage::Graph),
    ("ranges/cases/constructs.cc", Stage::Ssa),
    ("ranges/cases/oracles.c", Stage::Ssa),
    ("declared/same_bits.c", Stage::Optimised),
];
/// For the plain compiler, so that the audit has versions to find.
const AUDITED: [Build; 5] = [
    (Gcc12, "declared/volume.c", "-c -DTARGETS=\"avx2\",\"popcnt\""),
    (Gcc12, "declared/volume.c", "-shared -s -fPIC -DTARGETS=\"avx2\",\"popcnt\""),
    (Gcc12, "clones/cases/by_hand.cc", "-c"),
    (Aarch64, "declared/volume.c", "-c -DTARGETS=\"sve\",\"crc\""),
    (Aarch64, "declared/volume.c", "-shared -fPIC -DTARGETS=\"sve\",\"crc\""),
];

/// A call that dispatch must make, of a function with no default; and one that needs no dispatch.
const FAULTY: &str = r#"
__attribute__((target("avx"))) int only() { return 1; }
__attribute__((target("sse3"))) int only() { return 2; }
__attribute__((target("default"))) static int settled() { return 3; }
__attribute__((target("avx2"))) static int settled() { return 4; }
__attribute__((target("avx2"))) int sure() { return settled(); }
int call() { return only(); }
"#;
const MISPLACED: &str = r#"template <class T> __attribute__((target_version("avx"))) T one() { return 1; }"#;
/// Built-in functions that lowering models, loops that are steered, and a clone that is dropped with its constants.
const ARITHMETIC: &str = r#"
#ifdef __AVX2__
#endif
int bits(unsigned *p, unsigned x) {
  __atomic_store_n(p, __builtin_popcount(x) + __builtin_clz(x) + __builtin_bswap32(x), 5);
  __atomic_thread_fence(5);
  return __builtin_expect(__atomic_load_n(p, 5) > 3, 0) ? __builtin_abs(*p) : __builtin_puts("small");
}
double round(double a, double b) { return __builtin_fma(a, b, __builtin_floor(a)) + __builtin_sqrt(b) * 1.5; }
void fill(float (*grid)[64], int n) { for (int i = 0; i < n; i++) for (int j = 0; j < 64; j++) grid[i][j] *= 2.5f; }
void rows(float *restrict sum, const float *x, int n) {
  for (int i = 0; i < n; i++) for (int j = 0; j < 8; j++) sum[j] += x[i] * x[i + j];
}
float chain(int *restrict a, const float *x, int n) {
  float sum = 0;
  for (int i = 0; i < n; i++) a[i] *= a[i];
  for (int i = 0; i < n; i++) sum += x[i];
  return sum;
}
__attribute__((target_clones("default", "popcnt"))) double same(double x) { return x * 3.25 + __builtin_puts("x"); }
"#;
const DUMPING: &str = "
extern char __bss_start[], _end[];
long write(int, const void *, unsigned long);
void primrose_dump(void (*)(const void *, unsigned long, void *), void *);
void send(const void *bytes, unsigned long count, void *file) { write(1, bytes, count); }
int odd(int n) { int sum = 0; while (n-- > 0) switch (n % 4) { case 1: sum++; case 3: sum += n > 4 && sum < 9; } return sum; }
int main(void) { odd(0), odd(9); primrose_dump(send, 0); write(2, __bss_start, _end - __bss_start); }
";
const WORKLOAD: &str = "
__attribute__((noipa)) void scale(int *restrict to, const int *from) {
  for (int i = 0; i < 999; i++) to[i] = from[i] * 12345;
}
int main(void) { static int from[999], to[999]; for (int i = 0; i < 200000; i++) scale(to, from); }
";

/// Answers the plugin as `primrose serve` does.
pub fn serve(host: u16, job: &str) -> Result<()> {
    struct Recorder<'a>(&'a UnixStream, File);
    impl Read for Recorder<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            let count = self.0.read(buffer)?;
            self.1.write_all(&buffer[..count]).map(|()| count)
        }
    }
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let recording = File::create(std::env::var_os(RECORDING).context("nothing asked for a recording")?)?;
    HOSTS.numbered(host)?.serve(serde_json::from_str(job)?, &mut Recorder(&socket, recording), &mut &socket)
}

pub struct Seeds {
    sandbox: Sandbox,
    /// The two variant numbers of each request that was seen.
    kinds: HashSet<(u8, u8)>,
    pub found: Vec<(Target, Vec<u8>)>,
}

impl Seeds {
    pub fn make() -> Result<Self> {
        let mut seeds = Self {
            sandbox: Sandbox::new(std::env::current_exe()?),
            kinds: HashSet::new(),
            found: Vec::new(),
        };
        primrose_fuzz::set_variable(RECORDING, seeds.sandbox.path("recording"));
        for (number, build) in COVERED.into_iter().enumerate() {
            seeds.cover(build, [Method::Automaton, Method::Bitsets, Method::Cheapest][number % 3])?;
        }
        VERSIONED.into_iter().try_for_each(|build| seeds.multiversion(build))?;
        SURVEYED.into_iter().try_for_each(|(source, stage)| seeds.survey(source, stage))?;
        for (name, source, options, is_valid) in [
            ("faulty.cc", FAULTY, "-c", false),
            ("misplaced.cc", MISPLACED, "-c", false),
            ("arithmetic.c", ARITHMETIC, "-c -O3 -fno-math-errno -g", true),
            ("arithmetic.c", ARITHMETIC, "-c -O3 -ffast-math -fcf-protection", true),
            ("workload.c", WORKLOAD, "-c -O2 -flto", true),
            // The link's recording replaces the compile's.
            ("workload.c", WORKLOAD, "-O2 -flto -flto-partition=none", true),
        ] {
            seeds.sandbox.write(name, source);
            seeds.compile(Gcc12, name.as_ref(), options, Job::Multiversion(Default::default()), is_valid)?;
        }
        seeds.compile(Gcc12, "arithmetic.c".as_ref(), "-c -O2", Job::Build { file: "build".into() }, true)?;
        seeds.profile()?;
        seeds.dumps()?;
        seeds.check_kinds()?;
        seeds.audited();
        seeds.target_lists();
        for case in fs::read_dir(root().join("crates/ranges/tests/cases"))? {
            seeds.add(Target::Ir, [fs::read(case?.path())?]);
        }
        seeds.found.sort_by(|(_, first), (_, second)| first.cmp(second));
        Ok(seeds)
    }

    fn add(&mut self, target: Target, parts: impl IntoIterator<Item = impl AsRef<[u8]>>) {
        let input = join(parts);
        assert!(input.len() < LONGEST_INPUT, "a seed for {target:?} has {} bytes", input.len());
        self.found.push((target, input));
    }

    /// Fails unless the seeds have each request that the plugin can make.
    fn check_kinds(&self) -> Result<()> {
        let header = fs::read_to_string(root().join("crates/gcc/plugin/requests.h"))?;
        for (service, list) in (0..).zip(header.split("enum class").skip(1)) {
            for (kind, name) in
                (0..).zip(list.split(['{', '}']).nth(1).context("an enum has no body")?.split(','))
            {
                ensure!(
                    self.kinds.contains(&(service, kind)),
                    "no seed has `{}`; add a program that needs it",
                    name.trim()
                );
            }
        }
        Ok(())
    }

    /// Builds `output`, and records the plugin's questions if the host has one.
    fn compile(
        &mut self,
        toolchain: Toolchain,
        source: &Path,
        options: &str,
        job: Job,
        is_valid: bool,
    ) -> Result<()> {
        let compiler = driver(toolchain, source);
        let (host, mut command) = match toolchain.is_clang() {
            true => (HOSTS.numbered(1)?, self.sandbox.primrose("supervise 1")),
            false => (HOSTS.numbered(0)?, self.sandbox.command(&compiler)),
        };
        command
            .args(host.replaces_driver().then_some(&compiler))
            .args(host.arguments_for(&job, &compiler, &[source.into()])?)
            .words(options)
            .words("-w -o output");
        let _ = if is_valid { command.succeeds() } else { command.fails() };
        if host.replaces_driver() { Ok(()) } else { self.add_recording(toolchain, job) }
    }

    fn add_recording(&mut self, toolchain: Toolchain, job: Job) -> Result<()> {
        let scene: wire::Scene =
            (Toolchain::ALL.iter().take_while(|&&other| other != toolchain).count(), job);
        let recording = self.sandbox.read("recording");
        let (mut rest, mut parts) = (&recording[..], vec![serde_json::to_vec(&scene)?]);
        if recording.len() < 4096 {
            self.add(Target::Wire, [parts[0].clone(), [&[wire::VERBATIM], rest].concat()]);
        }
        while let Some((&length, after)) = rest.split_first_chunk() {
            let request;
            (request, rest) = after.split_at(1 + u32::from_ne_bytes(length) as usize);
            self.kinds.insert((request[1], request[2]));
            if let Some(assembly) = request.strip_prefix(wire::END) {
                // What comes before the end is heard many times faster without it.
                self.add(Target::Wire, &parts);
                parts.push([wire::END, postcard::from_bytes::<&BStr>(assembly)?].concat());
                self.add(Target::Assembly, &parts);
            } else {
                parts.push(request.to_vec());
            }
        }
        self.add(Target::Wire, parts);
        Ok(())
    }

    fn cover(&mut self, (toolchain, source, options): Build, method: Method) -> Result<()> {
        self.compile(
            toolchain,
            &case(source),
            options,
            Job::Cover(cover::Options { method, ..Default::default() }),
            true,
        )?;
        let data_folder = self.sandbox.path(folder::DEFAULT_NAME);
        toolchain.program(self.sandbox.path("output")).env_remove(folder::VARIABLE).outcome();
        let data = Data::read(std::slice::from_ref(&data_folder))?;
        let unit = data.units.values().next().context("the build registered no unit")?;
        let part = |kind, content: &[u8]| [&[kind], content].concat();
        let record = part(coverage::RECORD, &postcard::to_stdvec(&unit.record)?);
        let bodies = part(coverage::BODIES, &unit.file.bodies()?);
        let mut files = fs::read_dir(&data_folder)?.flatten().map(|entry| entry.path());
        let run = files.find(|path| path.extension().is_some_and(|extension| extension == "run"));
        // The harness puts back the room that is not in use.
        let mut front = Vec::new();
        File::open(run.context("the program left no run file")?)?.take(1 << 16).read_to_end(&mut front)?;
        front.truncate(front.iter().rposition(|&byte| byte != 0).unwrap_or(0).next_multiple_of(4) + 16);
        let run = part(coverage::RUN, &front);
        for report in 0..=coverage::REPORTS.len() as u8 {
            self.add(Target::Coverage, [&vec![report], &bodies, &record, &run]);
        }
        self.add(Target::Coverage, [&vec![0], &bodies, &record, &run, &record]);
        self.add(Target::Coverage, [&vec![0], &part(coverage::UNIT, unit.file.bytes()), &run]);
        Ok(fs::remove_dir_all(data_folder)?)
    }

    fn multiversion(&mut self, (toolchain, source, options): Build) -> Result<()> {
        let job = Job::Multiversion(Default::default());
        self.compile(toolchain, &case(source), &format!("-c {options}"), job, true)?;
        let object = self.sandbox.read("output");
        for unit in record::read(&Image::parse(&object)?)? {
            let payload = postcard::to_stdvec(&unit)?;
            self.add(Target::Records, [&object, &payload]);
            for assembly in [unit.assembly(), fs::read(case("clones/cases/format1.s"))?] {
                let verbatim = [vec![records::VERBATIM], records::assembled(&assembly)].concat();
                self.add(Target::Records, [&object, &payload, &verbatim]);
            }
        }
        Ok(())
    }

    fn survey(&mut self, source: &str, stage: Stage) -> Result<()> {
        let source = case(source);
        let words =
            [driver(Gcc12, &source), "-c".into(), "-O3".into(), "-w".into(), "-std=c++20".into(), source];
        let (_, units) = Call::parse(HOSTS, words.map(Into::into).into())?.survey(stage)?;
        let mut module = HOSTS.lower(units.first().context("the compiler failed")?)?.module;
        for function in std::mem::take(&mut module.functions).values() {
            let mut alone = module.clone();
            alone.functions.push(function.clone());
            self.add(Target::Ir, [alone.to_string().replace(&*case("").to_string_lossy(), "")]);
        }
        self.add_recording(Gcc12, Job::Survey { file: PathBuf::new(), stage })
    }

    fn profile(&mut self) -> Result<()> {
        self.sandbox.write("workload.c", WORKLOAD);
        let targets = Some("x86-64-v2,x86-64-v3".to_owned());
        let selection = clones::Selection::All;
        let job = Job::Multiversion(clones::Options { targets, selection, ..Default::default() });
        self.compile(Gcc12, "workload.c".as_ref(), "-O3", job, true)?;
        let [profile, program] =
            ["profile", "output"].map(|name| self.sandbox.path(name).display().to_string());
        primrose::commands::profile::run(arguments(&format!("--rounds=2 --output={profile} {program}")))?;
        self.add(Target::Profile, [self.sandbox.read("profile")]);
        Ok(())
    }

    /// As text and as RAM, with room for all states and without.
    fn dumps(&mut self) -> Result<()> {
        self.sandbox.write("dumps.c", DUMPING);
        for (memory, options) in [(256, "-m32 -no-pie"), (2048, "-m32 -no-pie -O2"), (2048, "")] {
            let job =
                Job::Cover(cover::Options { bare_metal: true, memory: Some(memory), ..Default::default() });
            self.compile(Gcc12, "dumps.c".as_ref(), options, job, true)?;
            let data_folder = self.sandbox.path(folder::DEFAULT_NAME);
            let data = Data::read(std::slice::from_ref(&data_folder))?;
            let unit = data.units.values().next().context("the build registered no unit")?.file.bytes();
            let output = self.sandbox.command(self.sandbox.path("output")).outcome();
            [output.stdout, output.stderr].iter().for_each(|dump| self.add(Target::Dump, [unit, dump]));
            fs::remove_dir_all(data_folder)?;
        }
        Ok(())
    }

    fn audited(&mut self) {
        for (toolchain, source, options) in AUDITED {
            let mut command = self.sandbox.command(driver(toolchain, &case(source)));
            command.arg(case(source)).words(options).words("-O2 -w -o output -nostartfiles");
            command.words("-Wl,-z,max-page-size=16,-z,common-page-size=16").succeeds();
            self.add(Target::Elf, [self.sandbox.read("output")]);
        }
        self.sandbox.shell("gcc -c -O2 workload.c; ar rc library.a workload.o faulty.cc").succeeds();
        self.add(Target::Elf, [self.sandbox.read("library.a")]);
    }

    /// The processors are those that the newest compiler offers.
    fn target_lists(&mut self) {
        let refusal = self.sandbox.command(Gcc16.cc()).words("-march=? -E -x c /dev/null").fails();
        let offered =
            refusal.split("are: ").nth(1).and_then(|names| names.lines().next()).unwrap_or_default();
        let processors = offered.split(' ').map(|name| format!("arch={name}"));
        for (reader, list) in lists::READERS.chars().step_by(2).cycle().zip(processors) {
            self.add(Target::Targets, [format!("{reader}{list}")]);
        }
        let lists =
            ["default,avx2+fma,x86-64-v3", "sve2+bf16;priority=3,default,crc", "atom,core_4th_gen_avx"];
        for (reader, list) in lists::READERS.chars().flat_map(|reader| lists.map(|list| (reader, list))) {
            self.add(Target::Targets, [format!("{reader}{list}")]);
        }
    }
}

fn case(source: &str) -> PathBuf {
    root().join("crates/primrose/tests").join(source)
}

fn driver(toolchain: Toolchain, source: &Path) -> PathBuf {
    toolchain.tool(match source.extension().and_then(|extension| extension.to_str()) {
        Some("cc") => "g++",
        Some("f90") => "gfortran",
        _ => "gcc",
    })
}
