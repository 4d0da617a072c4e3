//! The questions that go to one oracle directly.

use primrose_ir::{Block, EntityRef, Func};
use primrose_ranges::{Assumptions, At, Options, Unit};

const LOOP: &str = "func @f(%n: u8) -> u8 {
entry:
    jump head
head:
    %i = phi u8 [entry: 3:u8, body: %next]
    %more = lt bool %i, 50:u8
    br %more, body, done
body:
    %next = add u8 %i, 1:u8
    %share = div u8 %i, %n
    jump head
done:
    ret %i
}";

#[test]
fn each_oracle_answers_with_its_own_facts_alone() {
    let module = primrose_ir::text::parse(LOOP).unwrap();
    let (function, unit) = (&module[Func::new(0)], Unit::new(&module, Options::default()));
    let mut query = unit.query(Func::new(0));
    let (head, body) = (Block::new(1), Block::new(2));
    let (n, i, next) = (function.params[0], function[head].insts[0], function[body].insts[0]);
    let into_body = function[head].succs[0];

    assert_eq!(query.implied_by(i, into_body).to_string(), "[0,49]");
    assert_eq!(query.on_edge(i, into_body).to_string(), "[3,49]");
    assert_eq!(query.on_entry(i, body).to_string(), "[3,49]");

    let group = query.phi_group(i).unwrap();
    assert_eq!((group.phis, group.modifiers), (vec![i], vec![next]));
    assert_eq!(group.range.to_string(), "[3,50]");
    assert!(query.phi_group(next).is_none());

    assert!(query.inferred(n, At::Entry(body)).is_full());
    let divisor = query.inferred(n, At::Exit(body));
    assert_eq!((divisor.to_string().as_str(), divisor.assumes()), ("[1,255]", Assumptions::DIVISION));
}
