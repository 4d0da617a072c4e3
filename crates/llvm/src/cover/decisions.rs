//! Which tests form one decision. The front end makes new blocks for the outcomes of each, so tests that lead to the
//! same place belong together.

use primrose_planner::cover::description::Operand;
use rustc_hash::FxHashMap;

use super::names::{begins, is_counter, is_logical_phi, stem};
use crate::api::{Block, Opcode, Predicate, Value};

/// The operand whose truth an instruction hands on, and whether it negates that.
pub fn passed_truth(instruction: Value) -> Option<(Value, bool)> {
    let is_negated = match instruction.opcode() {
        Opcode::ZERO_EXTEND | Opcode::SIGN_EXTEND => false,
        Opcode::XOR if instruction.kind().is_truth() && instruction.operand(1).constant() == Some(1) => true,
        Opcode::COMPARE_INTEGERS if instruction.operand(1).constant() == Some(0) => {
            match instruction.predicate() {
                Predicate::EQUAL => true,
                Predicate::NOT_EQUAL => false,
                _ => return None,
            }
        }
        Opcode::CALL if instruction.callee_name().starts_with(b"llvm.expect") => false,
        Opcode::LOAD => {
            return Some((other_access(instruction.operand(0), Opcode::STORE)?.operand(0), false));
        }
        _ => return None,
    };
    Some((instruction.operand(0), is_negated))
}

/// A value waits in a variable of its own while clean-ups that branch are run.
fn other_access(variable: Value, access: Opcode) -> Option<Value> {
    Some(variable)
        .filter(|&own| stem(own) == b"tmp.exprcleanup")?
        .users()
        .find(|user| user.opcode() == access)
}

/// What a value has its truth from.
pub fn origin_of_truth(mut value: Value) -> Value {
    while let Some((operand, _)) = passed_truth(value) {
        value = operand;
    }
    value
}

pub fn is_computed_from_logic(value: Value) -> bool {
    is_logical_phi(origin_of_truth(value))
}

/// Of a truth value that is a constant, or that the edge has tested.
pub fn truth_on_edge(value: Value, mut from: Block, mut to: Block) -> Option<bool> {
    if is_counter(from) {
        (from, to) = (from.as_value().users().next()?.block(), from);
    }
    let test = from.terminator();
    let tested = || (test.condition() == Some(value)).then(|| test.successor(0) == to);
    value.constant().map(|constant| constant != 0).or_else(tested)
}

/// Whether a branch is on the right operand of an `&&` or `||` whose value is needed.
pub fn is_last_operand(test: Value) -> bool {
    test.successors().any(|block| begins(block, &["land.rhscnt", "lor.rhscnt"]))
}

/// Where an evaluation goes on after a test.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Target {
    Block(Block),
    /// The result of a decision that nothing branches on.
    Value(Value, bool),
}

fn target_of(mut test: Value, mut truth: bool) -> Target {
    let (mut from, mut to) = (test.block(), test.successor(u32::from(!truth)));
    loop {
        if is_counter(to) {
            (from, to) = (to, to.terminator().successor(0));
        }
        let phi = to.first().filter(|&phi| is_logical_phi(phi));
        // A constant that is tested counts as having either value, so that its test joins the others.
        let known = |phi: Value| match phi.incoming().find(|&(_, block)| block == from)?.0 {
            value if Some(value) == test.condition() && is_last_operand(test) => Some(truth),
            value => truth_on_edge(value, from, to),
        };
        let Some((mut value, known)) = phi.and_then(|phi| Some((phi, known(phi)?))) else {
            return Target::Block(to);
        };
        truth = known;
        test = loop {
            if let Some(test) = value.users().find(|user| user.condition().is_some()) {
                break test;
            }
            let onward = |user: Value| match is_logical_phi(user) {
                true => Some((user, truth)),
                false if user.opcode() == Opcode::STORE => {
                    Some((other_access(user.operand(1), Opcode::LOAD)?, truth))
                }
                false => passed_truth(user)
                    .filter(|_| user.users().next().is_some())
                    .map(|(_, flips)| (user, truth ^ flips)),
            };
            let Some(next) = value.users().find_map(onward) else { return Target::Value(value, truth) };
            (value, truth) = next;
        };
        (from, to) = (test.block(), test.successor(u32::from(!truth)));
    }
}

/// The conditions of a function, each with its branch. `tests` are the source's branches on truth values, in the order of
/// the blocks, and `numbers` gives that order. Whoever describes a test is to say where it is.
pub fn operands(tests: &[Value], numbers: &FxHashMap<Block, usize>) -> Vec<(Operand, Option<Value>)> {
    let is_result = |test: &Value| test.condition().is_some_and(is_computed_from_logic);
    let (results, tests): (Vec<Value>, Vec<Value>) = tests.iter().copied().partition(is_result);
    let targets = Vec::from_iter(tests.iter().map(|&test| [false, true].map(|truth| target_of(test, truth))));
    let place = |index: usize| numbers[&tests[index].block()];
    let mut operands = Vec::new();
    for members in groups(&tests, &targets, numbers) {
        let (first, mut outcomes) = (operands.len() + 2, Vec::new());
        let mut next = |target: Target| {
            let start = if let Target::Block(block) = target { numbers[&block] } else { 0 };
            let later = members.partition_point(|&member| place(member) < start);
            if (1..members.len()).contains(&later) {
                return first + 1 + later;
            }
            outcomes.extend(Some(target).filter(|target| !outcomes.contains(target)));
            usize::from(outcomes[0] != target)
        };
        let nexts = Vec::from_iter(members.iter().map(|&member| targets[member].map(&mut next)));
        operands.push((Operand { is_decision: outcomes.len() <= 2, ..operand([0, 1], first + 1) }, None));
        operands
            .extend(members.iter().zip(nexts).map(|(&member, next)| (operand(next, 0), Some(tests[member]))));
    }
    // A test of a decision's result is no condition.
    if !operands.is_empty() {
        operands.extend(results.into_iter().map(|test| (operand([0, 1], 2), Some(test))));
    }
    operands
}

fn operand(next: [usize; 2], first: usize) -> Operand {
    Operand { is_decision: false, next, first, assumed: false, is_immediate: false, mark: 0, tested: None }
}

/// The indices of each decision's tests, in order.
fn groups(tests: &[Value], targets: &[[Target; 2]], numbers: &FxHashMap<Block, usize>) -> Vec<Vec<usize>> {
    fn leader(leaders: &mut [usize], mut index: usize) -> usize {
        while leaders[index] != index {
            leaders[index] = leaders[leaders[index]];
            index = leaders[index];
        }
        index
    }
    let (mut leaders, mut first_to) = (Vec::from_iter(0..tests.len()), FxHashMap::default());
    for (index, &target) in
        targets.iter().enumerate().flat_map(|(index, own)| own.iter().map(move |to| (index, to)))
    {
        let mut others = vec![*first_to.entry(target).or_insert(index)];
        // Where a `?:` is itself a test, its first arm ends in a test and not in a jump past the second.
        if let Target::Block(arm) = target
            && begins(arm, &["cond.false"])
            && let Some(last) =
                tests.partition_point(|test| numbers[&test.block()] < numbers[&arm]).checked_sub(1)
            && tests[last].block().next() == Some(arm)
        {
            others.push(last);
        }
        for other in others {
            let [one, other] = [index, other].map(|own| leader(&mut leaders, own));
            leaders[one.max(other)] = one.min(other);
        }
    }
    let mut groups = vec![Vec::new(); tests.len()];
    (0..tests.len()).for_each(|index| groups[leader(&mut leaders, index)].push(index));
    groups.retain(|members| !members.is_empty());
    groups
}
