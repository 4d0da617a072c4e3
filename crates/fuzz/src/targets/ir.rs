//! The IR's text. An error names a place in the text. A module that verifies prints as text that reads back as the
//! same module, and the range engine takes it.

use primrose::commands::ranges;
use primrose_ir::{Signature, text, verify};

use crate::arguments;

pub fn run(input: &[u8]) {
    let source = String::from_utf8_lossy(input);
    let module = match text::parse(&source) {
        Ok(module) => module,
        Err(error) => {
            let line = source.split('\n').nth(error.line - 1).expect("the error is on a line of the text");
            return assert!(error.column <= line.chars().count() + 1, "{error} is past the end of its line");
        }
    };
    if verify(&module).is_err() {
        return;
    }
    let printed = module.to_string();
    let again = text::parse(&printed).unwrap_or_else(|error| panic!("{error}, in\n{printed}"));
    verify(&again).unwrap_or_else(|error| panic!("{error}, in\n{printed}"));
    assert_eq!(again.to_string(), printed);
    assert_eq!(again.symbols, module.symbols);
    for (first, second) in module.functions.values().zip(again.functions.values()) {
        assert_eq!(Signature::of(&module, first), Signature::of(&again, second));
    }
    super::write("input.ir", input);
    let options = ["--json", "--strength=full", "--assume-nothing", "--strength=cheap"][input.len() % 4];
    ranges::run(arguments(&format!("{options} input.ir"))).expect("a module that verifies has ranges");
}
