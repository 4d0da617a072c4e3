//! What a covered program keeps, however it ends and is linked, and what it leaves alone.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use primrose_testkit::{Run, Sandbox, Toolchain, sandbox, text};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::{Covering, SIGN, figure, function, list};

pub const METHODS: [&str; 3] = ["automaton", "bitset", "portable"];
const AS_NOBODY: &str = "setpriv --reuid 65534 --regid 65534 --clear-groups";

fn cover_with(sandbox: &Sandbox, method: &str, arguments: &str) {
    sandbox
        .primrose("cover --method")
        .arg(method)
        .arg(Toolchain::Gcc12.cc())
        .words(arguments)
        .succeeds_silently();
}

/// `bits` has a path for each value of its argument's low bits.
pub fn bits(count: usize) -> String {
    let ifs: String = (0..count).map(|bit| format!("  if (x >> {bit} & 1) sum += {bit};\n")).collect();
    format!("int bits(unsigned x) {{ volatile int sum = 0;\n{ifs}  return sum;\n}}\n")
}

#[test]
fn no_ending_loses_a_path() {
    let main = r#"
        #include <signal.h>
        #include <stdlib.h>
        #include <sys/wait.h>
        #include <unistd.h>
        int main(int count, char **words) {
          int how = atoi(words[count - 1]);
          if (how == 5 && fork()) return wait(0) < 0;
          if (chdir("/") || clearenv()) return 1;
          bits(how);
          if (how == 1) abort();
          if (how == 2) *(volatile int *)0 = 0;
          if (how == 3) raise(SIGKILL);
          if (how == 4) execl("/bin/true", "true", (char *)0);
          _exit(0);
        }"#;
    for method in METHODS {
        let sandbox = sandbox!();
        sandbox.write("end.c", bits(3) + main);
        cover_with(&sandbox, method, "-O2 end.c -o end");
        for how in 0..6 {
            sandbox.program(&format!("end {how}")).env("PRIMROSE_DATA", ".primrose").outcome();
            assert_eq!(sandbox.figure("bits"), format!("{}/8", how + 1), "{method}");
        }
    }
}

/// Four processes of three threads each take paths without end, and count each one after it, in a shared file.
const WORKERS: &str = r#"
    #include <fcntl.h>
    #include <pthread.h>
    #include <signal.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <sys/mman.h>
    #include <sys/time.h>
    #include <unistd.h>
    static volatile char *finished;
    static void take(unsigned x) { bits(x); finished[x % PATHS] = 1; }
    static void tick(int number) { static unsigned x; take(x += 40503 * number + 1); }
    static void *work(void *seed) {
      for (unsigned x = (unsigned long)seed;; usleep(PAUSE)) take((x = x * 1103515245 + 12345) >> 12);
    }
    int main(int count, char **words) {
      finished = mmap(0, PATHS, PROT_READ | PROT_WRITE, MAP_SHARED, open("finished", O_RDWR), 0);
      take(atoi(words[count - 1]));
      puts("started"), fflush(stdout);
      fork(), fork();
      signal(SIGALRM, tick);
      setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, 0);
      for (long i = 1; i < 3; i++) pthread_create(&(pthread_t){0}, 0, work, (void *)(getpid() * 7 + i));
      work((void *)(getpid() * 7L));
    }"#;

#[test]
fn a_kill_at_any_moment_loses_no_finished_path() {
    let mut random = fastrand::Rng::with_seed(1);
    for (method, count, pause) in [("automaton", 14, 1), ("bitset", 10, 2000)] {
        let sandbox = sandbox!();
        sandbox.write("work.c", bits(count) + WORKERS);
        cover_with(
            &sandbox,
            method,
            &format!("-O1 -pthread -DPATHS={} -DPAUSE={pause} work.c -o work", 1 << count),
        );
        for round in 0..8 {
            sandbox.write("finished", vec![0; 1 << count]).primrose("paths --reset").succeeds();
            let mut child = sandbox
                .program(&format!("work {round}"))
                .process_group(0)
                .stdout(Stdio::piped())
                .spawn()
                .unwrap();
            let mut output = BufReader::new(child.stdout.take().unwrap()).lines();
            assert_eq!(output.next().unwrap().unwrap(), "started");
            std::thread::sleep(std::time::Duration::from_micros(random.u64(..15_000)));
            if round == 0 {
                assert_ne!(function(&sandbox.report("--function bits"), "bits")["covered"], "0");
            }
            kill_process_group(Pid::from_child(&child), Signal::KILL).unwrap();
            // The pipe ends when the last of the processes has.
            assert!(output.next().is_none());
            child.wait().unwrap();

            let data = primrose_coverage::Data::read(&[sandbox.path(".primrose")]).unwrap();
            let report = primrose_coverage::Report::new(&data, |instance| instance.record().name == "bits");
            assert!(data.problems.is_empty() && report.problems.is_empty());
            let (bits, family) = (&report.functions[0], primrose_paths::Family::Ordinary);
            let mut covered = vec![false; 1 << count];
            for path in &bits.coverage.paths[family] {
                let taken = bits
                    .stops(family, path)
                    .into_iter()
                    .filter(|stop| stop.decision.is_some_and(|(_, way)| way.to_string() == "true"));
                covered[taken.map(|stop| 1 << (stop.line - 2)).sum::<usize>()] = true;
            }
            let finished = sandbox.read("finished");
            let count_of =
                |done, seen| finished.iter().zip(&covered).filter(|pair| pair == &(&done, &seen)).count();
            assert_eq!(count_of(1, false), 0, "{method} lost paths");
            // Each of 12 threads, and a handler on it, may have been between a path and its mark.
            assert!(count_of(0, true) <= 24 && count_of(1, true) > 0, "{method}");
        }
    }
}

#[test]
fn concurrent_first_runs_lose_nothing() {
    let sandbox = sandbox!();
    sandbox.write(
        "one.c",
        bits(5) + "int atoi(const char *); int main(int n, char **words) { bits(atoi(words[n - 1])); }",
    );
    cover_with(&sandbox, "automaton", "one.c -o one");
    let start = |x| sandbox.program(&format!("one {x}")).env("PRIMROSE_DATA", "new/folder").spawn().unwrap();
    let children: Vec<_> = (0..32).map(start).collect();
    children.into_iter().for_each(|mut child| assert!(child.wait().unwrap().success()));
    assert_eq!(figure(function(&sandbox.report("--data new/folder"), "bits")), "32/32");
    assert_eq!(fs::read_dir(sandbox.path("new/folder")).unwrap().count(), 2);
}

#[test]
fn covered_objects_link_with_the_plain_compiler_in_every_way() {
    let sandbox = sandbox!();
    sandbox.write("sign.c", SIGN).write("other.c", "int unused(int x) { return x ? 1 : 2; }");
    cover_with(&sandbox, "automaton", "-O2 -g -fPIC -ffunction-sections -flto -c sign.c other.c");
    let linkers =
        ["bfd", "gold", "lld", "mold"].map(|linker| format!("gcc -fuse-ld={linker} -Wl,--gc-sections"));
    let others = ["gcc -static", "gcc -static-pie", "gcc -no-pie -flto -s", "musl-gcc", "musl-gcc -static"];
    for line in linkers.iter().map(String::as_str).chain(others) {
        let (linker, options) = line.split_once(' ').unwrap_or((line, ""));
        sandbox.command(linker).words(options).words("other.o sign.o -o sign").succeeds_silently();
        let data = format!("data{}", line.replace(' ', ""));
        sandbox.program("sign 1 -1").env("PRIMROSE_DATA", &data).succeeds_silently();
        assert_eq!(figure(function(&sandbox.report(&format!("--data {data}")), "sign")), "2/3", "{line}");
    }
}

#[test]
fn libraries_keep_their_paths_across_dlclose() {
    let main = r#"
        #include <dlfcn.h>
        int linked(int);
        int main(void) {
          for (int x = 0; x < 3; x++) {
            void *library = dlopen("./libbits.so", RTLD_NOW);
            ((int (*)(unsigned))dlsym(library, "bits"))(x);
            dlclose(library);
            if (dlopen("./libbits.so", RTLD_NOW | RTLD_NOLOAD)) return 1;
          }
          return linked(0);
        }"#;
    let sandbox = sandbox!();
    sandbox
        .write("bits.c", bits(3))
        .write("main.c", main)
        .write("linked.c", "int linked(int x) { return x ? x - 1 : 0; }");
    cover_with(&sandbox, "automaton", "-shared -fPIC -Wl,-z,defs bits.c -o libbits.so");
    sandbox.cover("-shared -fPIC linked.c -o liblinked.so");
    sandbox.cover("main.c -L. -llinked -Wl,-rpath,$ORIGIN -o main");
    sandbox.program("main").succeeds_silently();
    assert_eq!([sandbox.figure("bits"), sandbox.figure("linked")], ["3/8", "1/2"]);
    assert!(!sandbox.command("nm").words("-D libbits.so").succeeds().contains("primrose_cover"));
}

#[test]
fn errno_descriptors_and_registers_are_left_alone() {
    let main = r#"
        #include <errno.h>
        #include <stdio.h>
        #include <unistd.h>
        double mix(double a, double b, long c, long d, long e, long f, long g, long h) {
          volatile long frame[4] = {c, d, e, f};
          if (c) a *= b; else a -= b;
          if (d > e) g += h;
          return a + b + c + d + e + f + g + h + frame[0] + frame[3];
        }
        int main(int count, char **words) {
          int at_start = errno;
          errno = 77;
          bits(count);
          printf("%d %d %d %g %d\n", at_start, errno, dup(0), mix(1.5, 2.5, count, 4, 3, 6, 7, 8), !words);
        }"#;
    let sandbox = sandbox!();
    sandbox.write("same.c", bits(3) + main).write("file", "");
    sandbox.command("gcc").words("same.c -o plain").succeeds();
    let expected = sandbox.program("plain").succeeds();
    for (method, options) in
        [("automaton", "-O0"), ("automaton", "-O2 -masm=intel"), ("bitset", "-O2 -mred-zone")]
    {
        cover_with(&sandbox, method, &format!("{options} same.c -o covered"));
        assert_eq!(sandbox.program("covered").succeeds_silently(), expected);
        assert_eq!(sandbox.program("covered").env("PRIMROSE_DATA", "file/no").succeeds(), expected);
    }
}

fn all_values(sandbox: &Sandbox, count: usize) {
    let main = format!("int main(void) {{ for (unsigned x = 0; x < 1 << {count}; x++) bits(x); }}");
    sandbox.write("all.c", bits(count) + &main).cover("-O1 all.c -o all");
}

#[test]
fn a_million_states_fit_and_a_function_past_the_cap_is_marked() {
    let sandbox = sandbox!();
    all_values(&sandbox, 19);
    sandbox.program("all").env("PRIMROSE_MEMORY", "64K").succeeds_silently();
    let report = sandbox.report("--function bits");
    assert_eq!(function(&report, "bits")["capped"], true);
    assert!((20..2000).contains(&function(&report, "bits")["covered"].as_str().unwrap().parse().unwrap()));
    assert!(sandbox.primrose("paths --by function").succeeds().contains("bits (line 1)  [capped]"));

    // 2^19 paths make a trie of 2^20 states.
    sandbox.primrose("paths --reset").succeeds();
    sandbox.program("all").succeeds_silently();
    let report = sandbox.report("--function bits");
    assert_eq!(
        (figure(function(&report, "bits")).as_str(), &report["capped"]),
        ("524288/524288", &false.into())
    );
}

#[track_caller]
fn complains_once(command: &mut std::process::Command, reason: &str) {
    let outcome = command.outcome();
    let messages = text(&outcome.stderr);
    assert!(
        outcome.status.success() && messages.lines().count() == 1 && messages.contains(reason),
        "{outcome:?}"
    );
}

#[test]
fn a_full_disk_or_a_bad_folder_gets_one_line() {
    let sandbox = sandbox!();
    all_values(&sandbox, 14);
    complains_once(sandbox.program("all").env("PRIMROSE_DATA", "all.c/data"), "not a folder");
    complains_once(sandbox.command("sh").args(["-c", "ulimit -f 0; ./all"]), "limit on file size");
    // The first disk is full at the start, and the second has too little room for the run.
    for size in ["size=4k", "size=64k"] {
        complains_once(&mut sandbox.with_disk(size, "PRIMROSE_DATA=disk ./all"), "the disk is full");
    }
    let script = format!("chmod 755 . all; {AS_NOBODY} ./all");
    complains_once(&mut sandbox.with_other_users(&script), "permission denied");
}

#[test]
fn a_privileged_program_ignores_the_variable() {
    let sandbox = sandbox!();
    sandbox.write("sign.c", SIGN).cover("-c sign.c");
    for linker in ["gcc", "musl-gcc"] {
        sandbox.command(linker).words("-static sign.o -o sign").succeeds();
        // The folder of temporary files may ignore the set-user-ID bit.
        let script = format!("chmod 755 .; install -m 4755 sign disk; {AS_NOBODY} disk/sign 1");
        sandbox.with_other_users(&script).env("PRIMROSE_DATA", "chosen").succeeds_silently();
        assert!(!sandbox.path("chosen").exists());
        assert_eq!(sandbox.figure("sign"), "1/3");
        sandbox.primrose("paths --reset").succeeds();
    }
}

#[test]
fn links_of_other_users_are_not_followed() {
    let sandbox = sandbox!();
    sandbox.write("sign.c", SIGN).write("private/secret", "secret").cover("sign.c -o sign");
    symlink("private", sandbox.path("planted")).unwrap();
    sandbox.with_other_users("chown --no-dereference 65534 planted").succeeds();
    for folder in ["planted", "planted/", "planted/deeper"] {
        complains_once(sandbox.program("sign").env("PRIMROSE_DATA", folder), "another user");
        complains_once(
            sandbox.primrose("cover gcc -fno-diagnostics-show-caret -c sign.c").env("PRIMROSE_DATA", folder),
            "another user",
        );
    }

    sandbox.program("sign 0").succeeds_silently();
    let run = sandbox.files(".primrose", "run").remove(0);
    fs::rename(&run, sandbox.path("private/theirs")).unwrap();
    let before = sandbox.read("private/theirs");
    symlink(sandbox.path("private/theirs"), &run).unwrap();
    sandbox.program("sign 1").succeeds_silently();
    fs::remove_file(&run).unwrap();
    fs::hard_link(sandbox.path("private/theirs"), &run).unwrap();
    // Root could write to it, so only its owner tells the runtime not to.
    sandbox.with_other_users("chown 65534 private/theirs; ./sign -1").succeeds_silently();
    assert!(sandbox.read("private/theirs") == before);
    assert_eq!(fs::read_dir(sandbox.path("private")).unwrap().count(), 2);
    assert_eq!(list(&sandbox.report("")["problems"]).len(), 0);

    symlink("private", sandbox.path("own")).unwrap();
    sandbox.program("sign 1").env("PRIMROSE_DATA", "own").succeeds_silently();
}

#[test]
fn the_runtime_needs_nothing_from_a_library() {
    for toolchain in Toolchain::ALL {
        let sandbox = sandbox!();
        sandbox
            .write("bits.c", bits(3))
            .primrose("cover")
            .arg(toolchain.cc())
            .words("-c bits.c")
            .succeeds_silently();
        let undefined = sandbox.command(toolchain.tool("nm")).words("-u bits.o").succeeds();
        let from_linker =
            |line: &&str| line.contains("_primrose_units_") || line.contains("_GLOBAL_OFFSET_TABLE_");
        let others: Vec<_> = undefined.lines().filter(|line| !from_linker(line)).map(str::trim).collect();
        assert_eq!(others, ["w __environ", "w getauxval"], "{toolchain:?}");
    }
}

#[test]
fn slow_calls_keep_clear_of_the_users_assembly_and_of_other_sections() {
    let source = "int sink;
int f(int x) {
  if (x > 1) sink++;
  __asm__ volatile(\".pushsection .text.own\\n\\tjmp\\t.Lown\\n.Lown:\\n.popsection\");
  switch (x) { case 0: return 5; case 1: return 3; case 2: return 9; case 3: return 1; case 4: return 7; }
  return 0;
}
int main(void) { return f(0) + f(4) - 12; }
";
    for options in
        ["-g", "-masm=intel", "-fno-asynchronous-unwind-tables -ffunction-sections", "-fsplit-stack"]
    {
        for method in ["automaton", "bitset"] {
            let sandbox = sandbox!();
            sandbox.write("a.c", source);
            cover_with(&sandbox, method, &format!("{options} a.c -o a"));
            sandbox.program("a").succeeds_silently();
            assert_eq!(sandbox.figure("f"), "2/12", "{options} {method}");
        }
    }
}
