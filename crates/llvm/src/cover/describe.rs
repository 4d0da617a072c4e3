//! A function as the planner needs it.

use std::hash::{Hash, Hasher};

use bstr::ByteSlice;
use primrose_coverage::record::{Choice, Role};
use primrose_planner::cover::Planner;
use primrose_planner::cover::description::{
    self, Author, Branch, Callee, Effect, Exit, Function, Kind, Line, Operand, SourcePosition, Statement,
    Test, Tested, Variable,
};
use primrose_planner::diagnostics::Location;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};
use xxhash_rust::xxh3::Xxh3Default;

use super::decisions::{self, origin_of_truth, truth_on_edge};
use super::functions::{self, Functions, Special, special_member};
use super::names::{self, begins, stem};
use super::positions::{NOWHERE, Positions, Sources};
use super::statements::{Statements, is_marker, temporary};
use crate::api::{self, Block, Opcode, Value};
use crate::clang::Compile;

const BEGIN_CATCH: &[u8] = b"__cxa_begin_catch";
const END_CATCH: &[u8] = b"__cxa_end_catch";

/// What a described block stands for.
pub struct Place {
    pub block: Block,
    pub terminator: Value,
    /// The instruction of each statement. One that the block does not really have is just before the terminator.
    pub statements: Vec<Option<Value>>,
    /// For each exit, its successors' indices.
    pub exits: Vec<SmallVec<[u32; 1]>>,
}

/// Nothing if it has none of the user's code. The entry of the description is empty, and has no place.
pub fn describe(
    compile: &Compile,
    function: Value,
    functions: &mut Functions,
    sources: &mut Sources,
    planner: &mut Planner,
) -> Option<(Function, Vec<Place>)> {
    let (subprogram, mut positions) = (function.subprogram()?, Positions::new(sources, planner));
    let start = positions.at(subprogram, subprogram.first_line(), 0);
    let blocks = Vec::from_iter(function.blocks());
    let mut ends =
        blocks.iter().map(|block| block.terminator()).filter(|last| last.opcode() == Opcode::RETURN);
    let end = ends.next_back().and_then(|last| positions.of(last));
    let is_defaulted = |end: SourcePosition| {
        let line = positions.text(SourcePosition { column: 1, ..end });
        let is_open = line
            .get(..end.column as usize)
            .is_some_and(|before| before.contains(&b'{') && !before.contains(&b';'));
        !is_open
            && !positions.text(end).starts_with(b"}")
            && (line.contains_str("= default") || line.contains_str("=default"))
    };
    let author = functions::author_of(function, end.is_some_and(is_defaulted));
    if author == Author::Compiler {
        return None;
    }
    let optimised = compile.optimises() && !function.has_attribute("optnone");
    let mut describer = Describer {
        numbers: blocks.iter().copied().zip(1..).collect(),
        users: users_blocks(&blocks),
        statements: Statements::new(function, function.module().layout()),
        positions,
        start,
        implicit: end
            .filter(|_| author == Author::Members || function.has_attribute("presplitcoroutine"))
            .map(|end| end.location),
        functions,
        makes_tail_calls: optimised && !function.has_text_attribute("disable-tail-calls"),
        marks: FxHashMap::default(),
        code: Xxh3Default::new(),
        last: start.unwrap_or(NOWHERE),
    };
    let operands = describer.operands(&blocks);
    let (described, places): (Vec<_>, _) = blocks.iter().map(|&block| describer.block(block)).unzip();
    let Describer { positions, code, last, makes_tail_calls, .. } = describer;
    let first = described
        .iter()
        .flat_map(|block| &block.statements)
        .map(|own| own.position)
        .find(|own| own.line.number != 0);
    let start = if author == Author::User { start? } else { first.map(|first| start.unwrap_or(first))? };
    let is_closed = last.line.file != start.line.file || positions.text(last).starts_with(b"}");
    let closing = (!is_closed)
        .then(|| positions.texts[start.line.file].closing_line(start.line.number, last.line.number));
    let entry = description::Block {
        index: 0,
        entered_from_outside: false,
        statements: Vec::new(),
        jump: NOWHERE,
        branch: Branch::Source,
        test: None,
        exits: vec![Exit { to: 1, choice: Choice::Next }],
    };
    // An `asm` label is marked so that nothing is added to it.
    let symbol = function.name().strip_prefix(b"\x01").unwrap_or(function.name());
    let description = Function {
        symbol: symbol.into(),
        name: api::demangled(symbol).unwrap_or(symbol).into(),
        author,
        optimised,
        makes_tail_calls,
        is_result_dispensable: false,
        start,
        end: SourcePosition {
            line: Line { number: closing.flatten().unwrap_or(last.line.number), ..start.line },
            ..start
        },
        blocks: [entry].into_iter().chain(described).collect(),
        operands,
        code: code.finish(),
        files: positions.files,
        has_forwarders: true,
    };
    Some((description, places))
}

fn is_handler(block: Block) -> bool {
    begins(block, &["catch"]) && block.instructions().any(|own| own.callee_name() == BEGIN_CATCH)
}

/// Those that may have code of the user's, unlike those that only unwind.
fn users_blocks(blocks: &[Block]) -> FxHashSet<Block> {
    // A coroutine has a handler that hands any exception to its promise.
    let is_implicit = |block: Block| {
        block.instructions().any(|own| own.callee_name().contains_str("19unhandled_exception"))
    };
    let handlers = blocks.iter().copied().filter(|&block| is_handler(block) && !is_implicit(block));
    let mut pending = Vec::from_iter(handlers.chain([blocks[0]]));
    let mut found = FxHashSet::from_iter(pending.iter().copied());
    while let Some(block) = pending.pop() {
        let last = block.terminator();
        let count = if last.opcode() == Opcode::INVOKE { 1 } else { usize::MAX };
        pending.extend(last.successors().take(count).filter(|&next| found.insert(next)));
    }
    // A coroutine copies its arguments at the position of its first keyword.
    let body = blocks.iter().position(|&block| block.as_value().name() == b"init.ready").unwrap_or(0);
    blocks[..body].iter().for_each(|block| _ = found.remove(block));
    found.retain(|&block| !names::is_failure(block));
    found
}

struct Describer<'a> {
    numbers: FxHashMap<Block, usize>,
    users: FxHashSet<Block>,
    statements: Statements,
    positions: Positions<'a>,
    start: Option<SourcePosition>,
    /// Where an implicit constructor or a coroutine has the code that the user did not write.
    implicit: Option<Location>,
    functions: &'a mut Functions,
    makes_tail_calls: bool,
    /// For each test of a constant that comes after other code, the number of its operand.
    marks: FxHashMap<Value, u32>,
    code: Xxh3Default,
    /// The last position in the function's own file.
    last: SourcePosition,
}

impl Describer<'_> {
    fn operands(&mut self, blocks: &[Block]) -> Vec<Operand> {
        let mut tests = Vec::from_iter(blocks.iter().map(|block| block.terminator()));
        tests.retain(|&test| {
            test.condition().is_some() && self.author_of(test) == Branch::Source && !names::is_dispatch(test)
        });
        let operands = decisions::operands(&tests, &self.numbers);
        let complete = |((mut operand, test), number): ((Operand, Option<Value>), u32)| {
            let Some((test, condition)) = test.and_then(|test| Some((test, test.condition()?))) else {
                return operand;
            };
            if let Some(constant) = condition.constant() {
                let is_start = begins(
                    test.block(),
                    &["land.lhs", "lor.lhs", "land.rhs", "lor.rhs", "cond.true", "cond.false"],
                );
                (operand.assumed, operand.is_immediate) =
                    (constant != 0, is_start && test.previous().is_none());
                operand.mark =
                    if operand.is_immediate { 0 } else { *self.marks.entry(test).or_insert(number) };
            } else {
                let (anchor, role) = self
                    .operator(test)
                    .unwrap_or_else(|| (self.own_token(condition).unwrap_or(NOWHERE), Role::Itself));
                let (block, token) = (self.numbers[&test.block()], NOWHERE);
                operand.tested =
                    Some(Tested { block, anchor, token, role, is_negated: false, is_anchor_outside: false });
            }
            operand
        };
        operands.into_iter().zip(2..).map(complete).collect()
    }

    /// The `&&` or `||` whose right operand a branch tests, as it is written.
    fn operator(&mut self, test: Value) -> Option<(SourcePosition, Role)> {
        let position = self.positions.of(test).filter(|_| decisions::is_last_operand(test))?;
        match (self.positions.text(position), self.positions.word(position)) {
            ([b'&', b'&', ..], _) | (_, b"and") => Some((position, Role::RightOfAnd)),
            ([b'|', b'|', ..], _) | (_, b"or") => Some((position, Role::RightOfOr)),
            _ => None,
        }
    }

    /// Nothing for a condition in a macro, since all of its code is at the macro's name.
    fn own_token(&mut self, condition: Value) -> Option<SourcePosition> {
        let value = written(condition);
        let position = self.position_of(value)?;
        let word = self.positions.word(position);
        let before =
            self.positions.text(SourcePosition { column: position.column.saturating_sub(2), ..position });
        let is_member = matches!(before, [b'-', b'>', ..] | [_, b'.', ..]);
        let is_named = match value.opcode() {
            _ if word.is_empty() || is_member => true,
            Opcode::XOR => word == b"not",
            Opcode::LOAD => {
                let address = value.operand(0);
                let name = address.name().rsplit_str("__const.").next().unwrap_or_default();
                name.contains_str(word)
                    || address.opcode() == Opcode::ELEMENT_POINTER
                        && begins_subscript(&self.positions.text(position)[word.len()..])
            }
            Opcode::CALL | Opcode::INVOKE => value.callee_name().contains_str(word),
            _ => false,
        };
        is_named.then_some(position)
    }

    fn author_of(&mut self, terminator: Value) -> Branch {
        let author = names::author_of(terminator);
        let is_directives = || begins(terminator.successor(0), &["cond."]);
        match self.positions.of(terminator) {
            _ if author != Branch::Source || names::is_dispatch(terminator) => author,
            Some(position) if is_directives() && self.positions.is_in_directive(position) => Branch::Added,
            Some(position) if Some(position.location) == self.implicit => Branch::Added,
            _ => author,
        }
    }

    /// Nothing for the compiler's own code, such as a clean-up.
    fn position_of(&mut self, instruction: Value) -> Option<SourcePosition> {
        let position = Some(instruction)
            .filter(|own| own.opcode() != Opcode(0))
            .and_then(|own| self.positions.of(own))?;
        if position.line.file == self.last.line.file && position.location.0 > self.last.location.0 {
            self.last = position;
        }
        let (text, callee) = (self.positions.text(position), instruction.callee_name());
        let is_flags = match instruction.opcode() {
            Opcode::LOAD => names::is_flag(instruction.operand(0)),
            Opcode::STORE => {
                names::is_flag(instruction.operand(1)) && stem(instruction.operand(1)) != b"retval"
            }
            _ => false,
        };
        let is_clean_up = callee == END_CATCH
            || callee.starts_with(b"llvm.stackrestore")
            || callee.starts_with(b"llvm.coro.") && !callee.starts_with(b"llvm.coro.await.")
            || special_member(callee) == Some(Special::Destructor)
                && !text.starts_with(b"~")
                && !text.starts_with(b"delete");
        let is_users =
            !(text.starts_with(b"}") || is_flags || is_clean_up || Some(position.location) == self.implicit);
        (is_users && self.users.contains(&instruction.block())).then_some(position)
    }

    fn block(&mut self, block: Block) -> (description::Block, Place) {
        let terminator = block.terminator();
        let mut place = Place { block, terminator, statements: Vec::new(), exits: Vec::new() };
        let (mut statements, is_entry) = (Vec::new(), self.numbers[&block] == 1);
        let is_statement = |own: &Value| match own.opcode() {
            Opcode::PHI | Opcode::LANDING_PAD => false,
            Opcode::ALLOCA => !is_entry || own.operand(0).as_integer().is_none(),
            _ => *own != terminator && !is_marker(*own),
        };
        for instruction in block.instructions().filter(is_statement) {
            let mut position = self.position_of(instruction);
            // An empty handler is still the user's.
            if instruction.callee_name() == END_CATCH && statements.iter().all(is_compilers) {
                position = self.empty_handler(instruction);
            }
            statements.push(self.statement(instruction, position));
            place.statements.push(Some(instruction));
        }
        let exits = self.exits(&mut place);
        for successors in &place.exits {
            let to = terminator.successor(successors[0]);
            // An arm of a `?:` may have no other code.
            let is_arm = begins(to, &["cond.end"]) && statements.iter().all(is_compilers);
            let position = is_arm.then(|| self.position_of(terminator)).flatten().unwrap_or(NOWHERE);
            statements.extend(to.phis().filter_map(|phi| assignment(phi, block, position)));
        }
        if let Some(&number) = self.marks.get(&terminator) {
            let position = self.position_of(terminator).unwrap_or(NOWHERE);
            statements.push(Statement { value: description::Value::Mark(number), position, ..nothing() });
        }
        place.statements.resize(statements.len(), None);
        let is_jump = terminator.opcode() == Opcode::BRANCH && exits.len() == 1;
        if !is_jump {
            let condition =
                terminator.condition().filter(|own| own.opcode() != Opcode(0) && own.block() == block);
            let mut position = condition
                .and_then(|own| self.position_of(written(own)))
                .or_else(|| self.position_of(terminator));
            if terminator.callee_name() == END_CATCH && statements.iter().all(is_compilers) {
                position = self.empty_handler(terminator);
            }
            // What follows a call that never returns has the position of that.
            let is_dead = terminator.opcode() == Opcode::UNREACHABLE && !statements.is_empty();
            let tests_flag =
                condition.is_some_and(|own| own.opcode() == Opcode::LOAD && names::is_flag(own.operand(0)));
            position = position.filter(|_| !is_dead && !tests_flag);
            statements.push(self.statement(terminator, position));
            place.statements.push(Some(terminator));
        }
        let has_choice = exits.iter().filter(|exit| exit.choice != Choice::Throw).count() > 1;
        let mut described = description::Block {
            index: self.numbers[&block] as u32,
            entered_from_outside: false,
            statements,
            jump: is_jump.then(|| self.jump(terminator)).flatten().unwrap_or(NOWHERE),
            branch: if has_choice { self.author_of(terminator) } else { Branch::Source },
            test: has_choice.then(|| test(&place)).flatten(),
            exits,
        };
        described.label_cases();
        (described, place)
    }

    fn empty_handler(&mut self, end: Value) -> Option<SourcePosition> {
        let brace = self
            .positions
            .of(end)
            .filter(|_| is_handler(end.block()) && self.users.contains(&end.block()))?;
        // The line of its closing brace may go on with another handler.
        if self.positions.text(brace).contains_str("catch") { self.start } else { Some(brace) }
    }

    fn statement(&mut self, instruction: Value, position: Option<SourcePosition>) -> Statement {
        instruction.opcode().hash(&mut self.code);
        if instruction.opcode() == Opcode::COMPARE_INTEGERS {
            instruction.predicate().hash(&mut self.code);
        }
        for operand in instruction.operands() {
            match operand.constant() {
                Some(constant) => constant.hash(&mut self.code),
                None if operand.opcode() == Opcode::ALLOCA || operand.as_global().is_some() => {
                    self.code.update(stem(operand))
                }
                None => {}
            }
        }
        let mut statement = self.statements.of(instruction, position.unwrap_or(NOWHERE));
        if self.makes_tail_calls
            && matches!(statement.kind, Kind::Call | Kind::RecursiveCall)
            && self.functions.may_recurse(instruction)
        {
            statement.callee = Callee::MayRecurse;
        }
        statement
    }

    fn exits(&self, place: &mut Place) -> Vec<Exit> {
        let terminator = place.terminator;
        let (opcode, condition) = (terminator.opcode(), terminator.condition());
        let (mut exits, mut known) = (Vec::new(), FxHashMap::<Block, usize>::default());
        let author = (opcode == Opcode::SWITCH).then(|| names::author_of(terminator));
        let is_flags = author == Some(Branch::Flag);
        // A switch has its default first, and the source most often has it last.
        let mut order = Vec::from_iter(0..terminator.successor_count());
        if opcode == Opcode::SWITCH {
            order.sort_by_key(|&index| self.numbers[&terminator.successor(index)]);
        }
        for index in order {
            let to = terminator.successor(index);
            let is_dead = to.first().is_some_and(|own| {
                own.opcode() == Opcode::UNREACHABLE
                    && (is_flags || terminator.is_call() && terminator.call_has_attribute("noreturn"))
            });
            let choice = match opcode {
                _ if is_dead => continue,
                // The function returns, but the coroutine has not ended.
                Opcode::SWITCH if author == Some(Branch::Suspension) && index == 0 => continue,
                Opcode::SWITCH => Choice::Case(String::new()),
                Opcode::INVOKE if index == 1 => Choice::Throw,
                Opcode::INDIRECT_BRANCH | Opcode::CALL_BRANCH
                    if index > 0 || opcode == Opcode::INDIRECT_BRANCH =>
                {
                    Choice::Goto(to.as_value().name().to_str_lossy().into())
                }
                _ if is_handler(to) && self.users.contains(&to) => Choice::Catch,
                _ if names::is_dispatch(terminator) => Choice::Unwind,
                _ => match condition.map(Value::constant) {
                    Some(Some(constant)) if (constant != 0) != (index == 0) => continue,
                    Some(None) => {
                        if index == 0 {
                            Choice::True
                        } else {
                            Choice::False
                        }
                    }
                    _ => Choice::Next,
                },
            };
            match *known.entry(to).or_insert(exits.len()) {
                exit if exit < exits.len() => place.exits[exit].push(index),
                _ => {
                    exits.push(Exit { to: self.numbers[&to], choice });
                    place.exits.push(smallvec![index]);
                }
            }
        }
        exits
    }

    /// Of a `goto`, a `break`, a `continue` or a `return`. Any other jump has the position of whatever came before it.
    fn jump(&mut self, jump: Value) -> Option<SourcePosition> {
        let position = self.position_of(jump).filter(|_| jump.successor_count() == 1)?;
        let (from, to) = (jump.block(), jump.successor(0));
        // The value of a `return` has that position already.
        let same = |own: Value| {
            own.location() == jump.location()
                && own.opcode() == Opcode::STORE
                && stem(own.operand(1)) == b"retval"
        };
        if std::iter::successors(jump.previous(), |own| own.previous()).take(2).any(same) {
            return None;
        }
        let is_written = match self.positions.word(position) {
            _ if names::is_join(to) || names::stem(from.as_value()).ends_with(b".cleanup") => false,
            b"goto" | b"break" | b"continue" | b"return" | b"co_return" => true,
            b"" | b"if" | b"else" | b"while" | b"for" | b"do" | b"switch" | b"co_await" | b"co_yield" => {
                false
            }
            // It may be a macro's.
            _ => self.next_of(from) != Some(to) && !self.ends_loop(from, to) && !begins(from, &["cleanup"]),
        };
        let is_repeated = begins(from, &["cleanup.", "do.end", "if.end", "sw.", "skipcount"])
            && self.positions.word(position) != b""
            && jump.previous().is_none()
            && self.next_of(from) == Some(to)
            && !begins(to, &["sw.epilog", "return"]);
        // All of a macro's tokens have one position.
        (is_written && !is_repeated)
            .then_some(SourcePosition { location: Location(jump.identity() | 1 << 63), ..position })
    }

    /// The next block in the source's order.
    fn next_of(&self, block: Block) -> Option<Block> {
        std::iter::successors(block.next(), |own| own.next()).find(|own| self.users.contains(own))
    }

    fn ends_loop(&self, from: Block, to: Block) -> bool {
        begins(to, &["while.", "for.cond"])
            && self.numbers[&to] <= self.numbers[&from]
            && to
                .as_value()
                .users()
                .all(|user| user.opcode() == Opcode(0) || self.numbers[&user.block()] <= self.numbers[&from])
    }
}

/// What the source tests. A comparison with zero that it does not have may be anywhere in the statement.
fn written(mut value: Value) -> Value {
    let is_implicit = |own: Value| {
        [&b"tobool"[..], b"loadedv"].contains(&stem(own)) && own.opcode() != Opcode(0)
            || matches!(own.opcode(), Opcode::ZERO_EXTEND | Opcode::SIGN_EXTEND)
            || own.callee_name().starts_with(b"llvm.expect")
    };
    while is_implicit(value)
        && value.operand(0).opcode() != Opcode(0)
        && value.operand(0).location().is_some()
    {
        value = value.operand(0);
    }
    value
}

fn begins_subscript(text: &[u8]) -> bool {
    text.trim_ascii_start().starts_with(b"[")
}

fn is_compilers(statement: &Statement) -> bool {
    statement.position.line.number == 0
}

fn nothing() -> Statement {
    let (value, reads) = (description::Value::Unknown, SmallVec::new());
    Statement {
        position: NOWHERE,
        kind: Kind::Move,
        writes: Variable::NONE,
        reads,
        value,
        callee: Callee::Other,
        effect: Effect::None,
    }
}

/// What `from` gives a phi, as a statement at its end.
fn assignment(phi: Value, from: Block, position: SourcePosition) -> Option<Statement> {
    let (value, _) = phi.incoming().find(|&(_, block)| block == from)?;
    let mut statement = Statements::copy(temporary(phi), value, position);
    if let Some(truth) =
        Some(value).filter(|own| own.kind().is_truth()).and_then(|own| truth_on_edge(own, from, phi.block()))
    {
        statement.value = description::Value::Constant(truth.into());
    }
    if names::is_destination(phi) {
        statement.kind = Kind::Jump;
    }
    Some(statement)
}

/// Of a `switch`, or of a value that depends on how its block was reached.
fn test(Place { terminator, exits, .. }: &Place) -> Option<Test> {
    if let Some(condition) = terminator.condition() {
        let is_joined = origin_of_truth(condition).opcode() == Opcode::PHI;
        return is_joined.then(|| Test {
            variable: temporary(condition),
            is_unsigned: false,
            cases: vec![(0, 0, 1)],
            otherwise: 0,
        });
    }
    let index = Some(terminator).filter(|own| own.opcode() == Opcode::SWITCH)?.operand(0);
    let mut exit_of = vec![usize::MAX; terminator.successor_count() as usize];
    for (exit, successors) in exits.iter().enumerate() {
        successors.iter().for_each(|&successor| exit_of[successor as usize] = exit);
    }
    let case = |(value, successor): (Value, u32)| Some((value.constant()?, exit_of[successor as usize]));
    let mut values =
        Vec::from_iter(terminator.cases().filter_map(case).filter(|&(_, exit)| exit != usize::MAX));
    values.sort_unstable();
    let mut cases = Vec::<(i64, i64, usize)>::new();
    for (value, exit) in values {
        match cases.last_mut() {
            Some((_, most, last)) if *last == exit && *most + 1 == value => *most = value,
            _ => cases.push((value, value, exit)),
        }
    }
    Some(Test { variable: temporary(index), is_unsigned: false, cases, otherwise: exit_of[0] })
}
