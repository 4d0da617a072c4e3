//! After its constructor the runtime asks the kernel for nothing, so it has taken its memory and disk by then.

use std::os::unix::fs::MetadataExt;

use primrose_testkit::{Run, Sandbox, sandbox, text};

use crate::runtime::bits;
use crate::{Covering, SIGN, figure, function, list};

/// Two processes of two threads each take every path of `bits`. Each may only end, and would be killed for more.
const CONFINED: &str = r#"
    #include <linux/filter.h>
    #include <linux/seccomp.h>
    #include <pthread.h>
    #include <sys/prctl.h>
    #include <sys/syscall.h>
    #include <sys/wait.h>
    #include <unistd.h>
    static void *work(void *part) {
      struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_exit, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW), BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS)};
      if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}))
        _exit(1);
      for (unsigned x = (long)part; x < PATHS; x += 4) bits(x);
      return (void *)syscall(SYS_exit, 0);
    }
    int main(void) {
      int status, failed = 0;
      for (long part = 0; part < 4; part += 2)
        if (!fork()) pthread_create(&(pthread_t){0}, 0, work, (void *)(part + 1)), work((void *)part);
      while (wait(&status) > 0) failed |= status;
      return failed != 0;
    }"#;

fn confined(count: usize) -> Sandbox {
    let sandbox = sandbox!();
    let build = format!("cover --method automaton gcc -O1 -pthread -DPATHS={} a.c -o a", 1 << count);
    sandbox.write("a.c", bits(count) + CONFINED).primrose(&build).succeeds_silently();
    sandbox
}

fn disk_used(sandbox: &Sandbox) -> u64 {
    sandbox.files(".primrose", "run").iter().map(|file| 512 * file.metadata().unwrap().blocks()).sum()
}

#[test]
fn a_confined_program_runs_with_room_and_without() {
    for (count, all) in [(6, "64/64"), (16, "65536/65536")] {
        let sandbox = confined(count);
        sandbox.program("a").succeeds_silently();
        assert_eq!(sandbox.figure("bits"), all);
        sandbox.program("a").env("PRIMROSE_TEST", "confined").succeeds_silently();
        assert_eq!(sandbox.report("--function bits")["tests"][0]["covered"], (1 << count).to_string());
        sandbox.primrose("paths --reset").succeeds();
        assert_eq!(disk_used(&sandbox), 0);
        sandbox.program("a").env("PRIMROSE_MEMORY", "2K").succeeds_silently();
        assert_eq!(function(&sandbox.report("--function bits"), "bits")["capped"], true);
    }
}

#[test]
fn a_disk_that_is_short_or_fills_later_kills_nothing_and_hides_nothing() {
    let sandbox = confined(16);
    let filling = "#include <stdlib.h>
        __attribute__((constructor)) static void fill(void) { if (system(\"cat /dev/zero 2>&- > disk/filler\") == 0) abort(); }";
    sandbox.write("fill.c", filling).cover("-O1 -pthread -DPATHS=65536 a.c fill.c -o fills");
    let on_disk = |size: &str, script: &str| {
        let script =
            format!("export PRIMROSE_DATA=disk; {script}; primrose paths --json --effort 0 --function bits");
        let outcome = sandbox.with_disk(&format!("size={size}"), &script).outcome();
        assert!(outcome.status.success(), "{outcome:?}");
        let report = serde_json::from_slice(&outcome.stdout).unwrap();
        (
            text(&outcome.stderr).matches("the disk is full").count(),
            function(&report, "bits")["capped"] == true,
        )
    };
    assert_eq!(on_disk("8m", "./fills"), (0, false));
    assert_eq!(on_disk("1m", "./fills"), (1, true));
    // A copy may have holes again.
    assert_eq!(
        on_disk("8m", "./fills; rm disk/filler; for f in disk/*.run; do fallocate -d $f; done; ./fills"),
        (0, false)
    );
    // The small pool is left once there is room.
    assert_eq!(on_disk("1m", "./a; resize_disk 200m; ./a").0, 1);
}

#[test]
fn a_limit_on_memory_leaves_the_program_most_of_it() {
    let sandbox = sandbox!();
    let main = "#include <stdlib.h>\nint main(void) { bits(1); void *volatile most = malloc(200 << 20); return !most; }";
    sandbox.write("a.c", bits(20) + main).cover("a.c -o a");
    sandbox.shell("(ulimit -v 330000; ./a); (ulimit -d 300000; ./a)").succeeds_silently();
    assert_eq!(sandbox.figure("bits"), "1/1048576");
}

#[test]
fn many_programs_share_one_pool_and_a_small_one_needs_none() {
    let sandbox = sandbox!();
    sandbox.write("sign.c", SIGN).primrose("cover --method automaton gcc sign.c -o sign").succeeds();
    sandbox.program("sign 1").succeeds_silently();
    assert!(disk_used(&sandbox) < 100 << 10);
    for number in 1..=6 {
        let main = format!("int main(void) {{ for (int x = 0; x < {number}00; x++) bits(x); }}");
        sandbox.write(format!("p{number}.c"), bits(20) + &main).cover(&format!("p{number}.c -o p{number}"));
    }
    sandbox.shell("for n in 1 2 3 4 5 6 1 2 3; do ./p$n & done; wait").succeeds_silently();
    assert!(disk_used(&sandbox) < 50 << 20, "{}", disk_used(&sandbox));
    let figures = |data: &str| -> Vec<String> {
        list(&sandbox.report(&format!("--function bits --data {data}"))["functions"])
            .iter()
            .map(figure)
            .collect()
    };
    let expected: Vec<_> = (1..=6).map(|number| format!("{number}00/1048576")).collect();
    assert_eq!(figures(".primrose"), expected);

    // Copies from before and after a reset go into one folder.
    let copies = "mkdir all; cp .primrose/* all; primrose paths --reset; ./p2; cp .primrose/* all";
    sandbox.shell(copies).succeeds();
    assert_eq!(figures("all"), expected);

    sandbox.shell("rm .primrose/????????????????.run").succeeds();
    let outcome = sandbox.primrose("paths --effort 0").outcome();
    assert!(outcome.status.code() == Some(3) && text(&outcome.stderr).contains("the rest of its data"));
    sandbox.program("p2").succeeds_silently();
}
