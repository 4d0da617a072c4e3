//! Profiles. An error names a line of the text. A profile survives being written, and other line ends; and what it
//! says of a function is about that function's own code.

use primrose_versions::profile::{Advice, Profile};

pub fn run(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let profile = match Profile::parse(&text) {
        Ok(profile) => profile,
        Err(error) => return assert!((1..=text.lines().count().max(1)).contains(&error.line), "{error}"),
    };
    assert_eq!(Profile::parse(&text.replace('\n', "\r\n\r\n")).as_ref(), Ok(&profile));
    // Writing rounds the numbers, but only once.
    let rounded = Profile::parse(&profile.to_string()).expect("a profile reads what it wrote");
    assert_eq!(Profile::parse(&rounded.to_string()).as_ref(), Ok(&rounded));
    assert_eq!(rounded.functions().len(), profile.functions().len());
    for (symbol, function) in profile.functions().into_iter().take(8) {
        let targets = || function.times.iter().take(8).map(|(target, _)| target.as_str());
        for target in targets().chain(["unmeasured"]) {
            let others = targets().filter(|&other| other != target);
            assert_ne!(profile.advise(symbol, function.fingerprint, target, others), Advice::Changed);
            let against_itself = profile.advise(symbol, function.fingerprint, target, [target].into_iter());
            assert!(!matches!(against_itself, Advice::Keep(_)), "{target} beats itself");
        }
    }
}
