//! What the resolver of an indirect function returns, and when.
//!
//! A compiler's resolver calls a function that describes the CPU in a variable, and tests that variable. So it is run,
//! on a description with every bit set. Clearing bits one at a time shows which the answer needs, and clearing one of
//! those brings out the next version.

mod interpreter;

use std::collections::{BTreeSet, VecDeque};

use interpreter::{Cpu, Interpreter};

use crate::function::Function;
use crate::image::{Image, Place};
use crate::instruction::{Field, Flow, Form, Reference, Target};

/// The most descriptions of a CPU that are tried on one resolver.
const MAX_CPUS: usize = 512;
/// A longer function is no resolver that a compiler wrote.
const MAX_INSTRUCTIONS: usize = 1024;

/// Something that a resolver asks of the CPU's description, by its offset from the start of that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Test {
    /// The bit with this number is set.
    Bit(i64),
    /// The 32-bit word at this byte has this value.
    Word(i64, u32),
}

pub struct Choice {
    pub entry: u64,
    /// `None` if that is not known.
    pub tests: Option<BTreeSet<Test>>,
}

/// The functions that the resolver at an address may return: by rising priority if their tests are known, and by
/// address if not.
pub fn choices(image: &Image, resolver: u64) -> Vec<Choice> {
    let Ok(function) = Function::decode(image, resolver) else { return Vec::new() };
    let references = function.instructions().iter().flat_map(|instruction| &instruction.references);
    let taken = references.filter(|reference| reference.field != Field::Destination);
    let entries: BTreeSet<u64> = taken.filter_map(|reference| function_named(image, reference)).collect();
    let unexplained = || entries.iter().map(|&entry| Choice { entry, tests: None }).collect();
    explain(image, &function, &entries).unwrap_or_else(unexplained)
}

/// The function whose address a reference takes, itself or through a slot.
fn function_named(image: &Image, reference: &Reference) -> Option<u64> {
    let (Form::Address | Form::InPage | Form::Slot, Target::Place(place)) =
        (reference.form, reference.target)
    else {
        return None;
    };
    let is_entry = |address: &u64| image.extent_at(*address).is_some();
    let address = image.address_of(place)?;
    Some(address).filter(is_entry).or_else(|| image.address_of(image.pointer_at(address)?).filter(is_entry))
}

/// The variable that describes the CPU: the first that its initialiser touches, to see whether it has already run.
fn description(image: &Image, resolver: &Function) -> Option<u64> {
    let call = resolver.instructions().iter().find(|instruction| instruction.flow == Flow::Call)?;
    let Target::Place(callee) = call.destination()? else { return None };
    let initialiser = Function::decode(image, image.address_of(callee)?).ok()?;
    let mut references = initialiser.instructions().iter().flat_map(|instruction| &instruction.references);
    references.find_map(|reference| match (reference.form, reference.target) {
        (Form::Address | Form::InPage, Target::Place(Place::At(address))) => {
            image.section_at(address).filter(|section| section.bytes.is_empty()).map(|_| address)
        }
        _ => None,
    })
}

fn explain(image: &Image, resolver: &Function, entries: &BTreeSet<u64>) -> Option<Vec<Choice>> {
    if resolver.instructions().len() > MAX_INSTRUCTIONS {
        return None;
    }
    let mut interpreter = Interpreter::new(image, resolver, description(image, resolver)?);
    let mut found = vec![(interpreter.run(&Cpu::with_only([]))?, BTreeSet::new())];
    let mut pending = VecDeque::from([Cpu::with_every_bit()]);
    let mut tried = BTreeSet::new();
    while let Some(cpu) =
        pending.pop_front().filter(|_| found.len() < entries.len() && tried.len() < MAX_CPUS)
    {
        if !tried.insert(cpu.clone()) {
            continue;
        }
        let entry = interpreter.run(&cpu)?;
        if found.iter().all(|(known, _)| *known != entry) {
            let mut tests = cpu.passed(interpreter.tests());
            for test in tests.clone() {
                tests.remove(&test);
                if interpreter.run(&Cpu::with_only(tests.iter().copied()))? != entry {
                    tests.insert(test);
                }
            }
            found.push((entry, tests));
        }
        let (_, tests) = found.iter().find(|(known, _)| *known == entry)?;
        pending.extend(tests.iter().map(|&test| cpu.flipping(test)));
        for &model in interpreter.tests().iter().filter(|test| matches!(test, Test::Word(..))) {
            pending.extend([Cpu::with_only([model]), Cpu::with_every_bit().flipping(model)]);
        }
    }
    if found.iter().map(|(entry, _)| entry).collect::<BTreeSet<_>>() != entries.iter().collect() {
        return None;
    }
    // A version outranks those that it beats on a CPU that can run both.
    let mut ranked = Vec::new();
    for (entry, tests) in &found {
        let mut losses = 0;
        for (other, others) in found.iter().filter(|(other, _)| other != entry) {
            let winner = interpreter.run(&Cpu::with_only(tests.union(others).copied()))?;
            losses += usize::from(winner == *other || tests.is_empty());
        }
        ranked.push((losses, Choice { entry: *entry, tests: Some(tests.clone()) }));
    }
    ranked.sort_by_key(|&(losses, _)| std::cmp::Reverse(losses));
    Some(ranked.into_iter().map(|(_, choice)| choice).collect())
}
