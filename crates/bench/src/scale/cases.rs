//! Programs that grow in one direction, each with the results that its shape dictates.

use primrose_paths::BigUint;

/// What every source begins with. `mix` earns a clone for its caller, and has paths of its own that no check counts.
const PRELUDE: &str = "extern unsigned samples[], length, gain, input[];
void note(unsigned);
static inline __attribute__((always_inline)) void mix(void) {
  for (unsigned i = 0, n = length, g = gain; i < n; i++) samples[i] = samples[i] * g + i;
}
";

/// The steps of each call in the cases that have many callers of one function.
const BITS: usize = 12;

pub struct Case {
    pub name: &'static str,
    pub unit: &'static str,
    pub usual: usize,
    pub make: fn(usize) -> Program,
    /// Whether the size is that of the source, so that the compiler's commands are worth a row.
    pub source_grows: bool,
}

pub const CASES: &[Case] = &[
    Case { name: "functions", unit: "functions in a file", usual: 300, make: functions, source_grows: true },
    Case { name: "ifs", unit: "`if`s in a row", usual: 300, make: ifs, source_grows: true },
    Case { name: "else-ifs", unit: "`else if`s", usual: 300, make: else_ifs, source_grows: true },
    Case { name: "nest", unit: "nested loops (*)", usual: 10, make: nest, source_grows: true },
    Case { name: "loop", unit: "`if`s in a loop (*)", usual: 25, make: long_loop, source_grows: true },
    Case { name: "tangle", unit: "tangled `goto`s", usual: 100, make: tangle, source_grows: true },
    Case { name: "switch", unit: "cases", usual: 300, make: switch, source_grows: true },
    Case {
        name: "interpreter",
        unit: "cases in a loop (*)",
        usual: 100,
        make: interpreter,
        source_grows: true,
    },
    Case { name: "objects", unit: "objects", usual: 20, make: objects, source_grows: true },
    Case { name: "threads", unit: "threads", usual: 64, make: threads, source_grows: false },
    Case { name: "runs", unit: "merged runs", usual: 100, make: runs, source_grows: false },
];

/// The figures are sums over the functions whose names begin with `subject`.
pub struct Program {
    pub sources: Vec<String>,
    /// C that defines `drive`.
    pub driver: String,
    /// Each has a data folder of its own, as on another machine, and gets its number as an argument.
    pub runs: usize,
    /// `None` where there are too many to count.
    pub total: Option<BigUint>,
    pub covered: usize,
    pub infeasible: BigUint,
    /// Conditions that cannot vary, and cases that are never taken.
    pub fixed: usize,
    /// Functions that call `mix`.
    pub clones: usize,
}

impl Program {
    /// One function, `subject`, and one run.
    fn new(body: &str, drive: &str, total: Option<BigUint>, covered: usize) -> Self {
        Self {
            sources: vec![format!("{PRELUDE}unsigned subject(unsigned x) {{\nmix();\n{body}return x;\n}}\n")],
            driver: format!("static void drive(unsigned run) {{ {drive} }}\n"),
            runs: 1,
            total,
            covered,
            infeasible: BigUint::ZERO,
            fixed: 0,
            clones: 1,
        }
    }
}

fn each(count: usize, line: impl FnMut(usize) -> String) -> String {
    (0..count).map(line).collect()
}

/// A function of a chain of calls. It has four paths, of which two pass a test that is always false.
fn link(index: usize, count: usize, mixes: bool) -> String {
    let name = |index| if index == count - 1 { "subject".into() } else { format!("subject{index}") };
    let callee = index.checked_sub(1).map(name);
    format!(
        "{}__attribute__((noinline)) unsigned {}(unsigned x) {{\n{}unsigned y = {}(x) & 255;\n\
         if (x & 1) note({index});\nif (y > 255) note(y);\nreturn y + {index};\n}}\n",
        callee.as_ref().map_or(String::new(), |callee| format!("unsigned {callee}(unsigned);\n")),
        name(index),
        if mixes { "mix();\n" } else { "" },
        callee.unwrap_or_default(),
    )
}

fn chain(count: usize, sources: Vec<String>, clones: usize) -> Program {
    let single = Program::new("", "note(subject(0) + subject(1));", Some((4 * count).into()), 2 * count);
    Program { sources, infeasible: (2 * count).into(), fixed: count, clones, ..single }
}

fn functions(count: usize) -> Program {
    let source = PRELUDE.to_owned() + &each(count, |index| link(index, count, index % 10 == 0));
    chain(count, vec![source], count.div_ceil(10))
}

fn objects(count: usize) -> Program {
    chain(count, (0..count).map(|index| PRELUDE.to_owned() + &link(index, count, true)).collect(), count)
}

/// The last two make the same test, which rules out half of the paths.
fn ifs(count: usize) -> Program {
    let body = each(count - 2, |index| format!("if (input[{index}]) note({index});\n"))
        + "if (x > 5) note(1);\nif (x > 5) note(2);\n";
    let drive = "for (int i = 0; i < 20; i++) input[i * (SIZE - 2) / 20] = 1, subject(i);";
    let half = BigUint::from(1_u8) << (count - 1);
    Program { infeasible: half.clone(), ..Program::new(&body, drive, Some(half * 2_u8), 20) }
}

/// The last test repeats the first.
fn else_ifs(count: usize) -> Program {
    let body =
        each(count, |at| format!("if (x == {}) note({at}); else\n", 3 * at)) + "if (x == 0) note(x);\n";
    let drive = "for (int i = 0; i < 20; i++) subject(i * SIZE / 20 * 3);";
    let program = Program::new(&body, drive, Some((count + 2).into()), 20.min(count));
    Program { infeasible: 1_u8.into(), fixed: 1, ..program }
}

/// Every block of a cycle starts a path as long as the cycle, so even one run's paths grow with the square.
fn long_loop(count: usize) -> Program {
    let ifs = each(count, |at| format!("if (input[{at}]) note({at});\n"));
    let body = format!("for (unsigned i = 0; i < gain; i++) {{\n{ifs}}}\n");
    let total = (BigUint::from(3 * count + 8) << (count - 1)) + 1_u8;
    Program::new(&body, "subject(0);", Some(total), count + 4)
}

/// One trip of each loop covers the way in, the innermost cycle and the way out.
fn nest(depth: usize) -> Program {
    let body =
        each(depth, |at| format!("for (unsigned i{at} = 0; i{at} < input[{at}]; i{at}++)\n")) + "note(x);\n";
    let drive = "for (int i = 0; i < SIZE; i++) input[i] = 1; subject(1);";
    Program::new(&body, drive, Some((depth * depth + 5 * depth - 1).into()), 3)
}

/// Each call takes one jump forwards, or none.
fn tangle(count: usize) -> Program {
    let mut random = fastrand::Rng::with_seed(1);
    let targets: Vec<usize> = (0..count).map(|_| random.usize(..count)).collect();
    let body = each(count, |at| format!("b{at}: note({at}); if (input[{at}]) goto b{};\n", targets[at]));
    let forwards: Vec<usize> = (0..count).filter(|&at| targets[at] > at).take(20).collect();
    let calls = forwards.iter().map(|at| format!("input[{at}] = 1; subject(0); input[{at}] = 0; "));
    Program::new(&body, &(calls.collect::<String>() + "subject(0);"), None, forwards.len() + 1)
}

fn arms(count: usize) -> String {
    each(count, |at| format!("case {at}: note(x ^ {}); x += {at}; break;\n", at * 7919 % 65_536))
}

/// The `default` is never taken.
fn switch(count: usize) -> Program {
    let body = format!("switch (x % {count}) {{\n{}default: note(0);\n}}\n", arms(count));
    let drive = "for (int i = 0; i < SIZE; i++) note(subject(i));";
    Program {
        infeasible: 1_u8.into(),
        fixed: 1,
        ..Program::new(&body, drive, Some((count + 1).into()), count)
    }
}

/// Any case can follow any other, so the paths grow with the square of the cases. The run takes each case twice.
fn interpreter(count: usize) -> Program {
    let body =
        format!("for (unsigned *at = input;;) switch (*at++) {{\n{}default: return x;\n}}\n", arms(count));
    let drive = "for (int i = 0; i <= 2 * SIZE; i++) input[i] = i / 2; note(subject(0));";
    Program::new(&body, drive, Some((count * count + 4 * count + 1).into()), 4 * count + 1)
}

fn bits(drive: &str, covered: usize) -> Program {
    let body = each(BITS, |bit| format!("if (input[{bit}] + (x >> {bit} & 1)) note({bit});\n"));
    Program::new(&body, drive, Some((1_usize << BITS).into()), covered)
}

/// They start together on the smallest stacks, and race to be the first on each path.
fn threads(_: usize) -> Program {
    let drive = "length = 0; pthread_t threads[SIZE]; pthread_attr_t small; pthread_attr_init(&small);
        pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN); pthread_barrier_init(&start, 0, SIZE);
        for (long i = 0; i < SIZE; i++) if (pthread_create(&threads[i], &small, work, (void *)i)) abort();
        for (long i = 0; i < SIZE; i++) pthread_join(threads[i], 0);";
    let work = format!(
        "static pthread_barrier_t start;\nstatic void *work(void *first) {{ pthread_barrier_wait(&start);
        for (unsigned i = 0; i < 1 << {BITS}; i++) subject((long)first * 67 + i); return 0; }}\n"
    );
    let program = bits(drive, 1 << BITS);
    Program { driver: work + &program.driver, ..program }
}

/// Each run takes 64 paths, of which the run before took all but one.
fn runs(count: usize) -> Program {
    let covered = (count + 63).min(1 << BITS);
    Program { runs: count, ..bits("for (unsigned i = 0; i < 64; i++) subject(run + i);", covered) }
}
