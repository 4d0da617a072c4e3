//! Coverage data whose checksum is right, and whose parts do not belong together.

use primrose_coverage::{Data, UnitFile, folder};
use primrose_testkit::{Run, text};

use crate::{Machine, PATHS};

#[test]
fn bodies_that_are_not_the_records_cost_only_the_proofs() {
    let machine = Machine::new();
    machine.write("empty.c", "void empty(void) {}");
    let unit = |name: &str| {
        machine.primrose(&format!("cover gcc -c {name}.c")).env(folder::VARIABLE, name).succeeds_silently();
        Data::read(&[machine.path(name)]).unwrap().units.into_values().next().unwrap()
    };
    let mixed = UnitFile::new(&unit("kernels").record, &unit("empty").file.bodies().unwrap());
    folder::register(&machine.path(folder::DEFAULT_NAME), mixed).unwrap();
    let outcome = machine.shell(PATHS).outcome();
    let messages = text(&outcome.stderr);
    assert!(outcome.status.success() && text(&outcome.stdout).contains("again"), "{outcome:?}");
    assert!(messages.lines().count() == 1 && messages.contains("its unit file is damaged"), "{messages}");
}
