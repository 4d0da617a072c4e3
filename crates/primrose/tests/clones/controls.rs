//! Choosing what is listed, and the gate on a function's clone.

use primrose_testkit::{Run, Sandbox, text};

use crate::sandbox;

fn compiled() -> Sandbox {
    let sandbox = sandbox();
    sandbox.write("recorded.c", include_str!("cases/recorded.c"));
    sandbox.primrose("multiversion gcc -O3 -ffunction-sections -c recorded.c").succeeds_silently();
    sandbox
}

#[test]
fn the_list_can_be_narrowed_and_says_what_would_change_it() {
    let sandbox = compiled();
    let list = |options| sandbox.primrose("clones recorded.o").words(options).succeeds_silently();
    let kept = list("--kept");
    assert!(kept.starts_with("NOPRUNE: scale\n") && !kept.contains(" prune "), "{kept}");
    assert!(
        kept.contains("5 functions") && kept.contains("--relaxed-float would add up to 1 clone,"),
        "{kept}"
    );
    let chosen = list("--function id* --function bare");
    assert!(
        chosen.contains("2 functions") && !chosen.contains("scale") && !chosen.contains("relaxed"),
        "{chosen}"
    );
    assert!(list("--function idle").contains("a profile might overturn"));
    assert!(!list("--function bare --function sum --function twice").contains("profile"));
    assert!(sandbox.primrose("clones --function sacle recorded.o").fails().contains("no function"));
}

#[test]
fn a_required_clone_must_be_in_the_file() {
    let sandbox = compiled();
    sandbox.write("main.c", "int idle(void); int main(void) { return idle(); }");
    let script = "gcc main.c recorded.o -o whole; strip whole -o stripped
        gcc -Wl,--gc-sections main.c recorded.o -o collected; strip collected -o least
        primrose multiversion --no-records gcc -O3 -c recorded.c -o unrecorded.o
        primrose multiversion gcc -O3 -flto -c main.c -o slim.o; gcc -O3 -c recorded.c -o plain.o";
    sandbox.shell(script).succeeds();
    for file in ["recorded.o", "whole", "stripped", "unrecorded.o"] {
        sandbox.primrose("clones --require sc* --function scale").arg(file).succeeds_silently();
    }
    for (arguments, cause) in [
        ("--require scale --require bare whole", "bare, x86-64-v3: it is naked"),
        ("--require sum --kept --function scale whole", "--relaxed-float"),
        ("--require twice whole", "identical to default"),
        ("--require scale collected", "the linker left it out"),
        ("--require scale least", "the linker left it out"),
        ("--require idle stripped", "before stripping"),
        ("--require scale plain.o", "no function of that name"),
        ("--require scale slim.o", "no machine code"),
    ] {
        let output = sandbox.primrose("clones").words(arguments).outcome();
        let message = text(&output.stderr);
        assert!(output.status.code() == Some(1) && message.contains(cause), "{arguments}: {message}");
    }
}
