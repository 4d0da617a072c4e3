//! A function as the planner needs it.

mod conditions;
mod exits;

use std::hash::{Hash, Hasher};

use bstr::ByteSlice;
use primrose_coverage::record::Choice;
use primrose_planner::cover::Planner;
use primrose_planner::cover::description::{
    self, Author, Branch, Callee, Effect, Exit, Function, Kind, Line, SourcePosition, Statement, Variable,
};
use primrose_planner::diagnostics::Location;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use xxhash_rust::xxh3::Xxh3Default;

use self::conditions::written;
use self::exits::test;
use super::decisions::truth_on_edge;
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
