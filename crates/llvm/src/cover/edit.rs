//! Puts the planner's code into a function.

use primrose_coverage::embed::{Label, PlainCode, PlainKind, Site};
use primrose_planner::cover::description::Position;
use primrose_planner::cover::edits::{Edits, Operation};
use rustc_hash::FxHashMap;

use super::blocks::{head_of, on_edge, split_before};
use super::copies;
use super::describe::Place;
use crate::api::{Builder, Context, Module, Opcode, Predicate, Type, Value, c_string};
use crate::clang::Compile;

/// `memory(inaccessiblemem: readwrite)`. Sites read what the runtime writes, but as volatile.
const ONLY_OWN_MEMORY: u64 = 3 << 2;
/// What the inliner charges for the rest of a site. With that taken off, it inlines as in the plain build.
const SITE_COST: &str = "-20";

/// A register for the state before a step. Without optimisation, each site would have a spill slot of its own for that.
const PREVIOUS: u32 = u32::MAX;

pub struct Editor {
    pub builder: Builder,
    module: Module,
    context: Context,
    word: Type,
    pointer: Type,
    /// What keeps a sanitizer from checking an instruction, if there is one.
    unchecked: Option<(u32, Value)>,
    /// What stands for each label of the unit's data.
    pub labels: FxHashMap<Label, Value>,
    /// The variable of each register of the function, and of each slot that saves one.
    variables: FxHashMap<(u32, Option<usize>), Value>,
}

impl Editor {
    pub fn new(compile: &Compile, module: Module) -> Self {
        let context = module.context();
        Self {
            builder: context.builder(),
            module,
            context,
            word: context.integer_type(8 * module.layout().pointer_size()),
            pointer: context.pointer_type(0),
            unchecked: compile.words.joined("-fsanitize=").next().map(|_| context.marker("nosanitize")),
            labels: FxHashMap::default(),
            variables: FxHashMap::default(),
        }
    }

    pub fn apply(&mut self, function: Value, places: &[Place], edits: &Edits) {
        let builder = self.builder;
        // It now writes memory, whatever the source has promised.
        function.remove_attribute("memory");
        let copies = Vec::from_iter(edits.copies.iter().map(|(call, _)| copies::copy(builder, places, call)));
        let mut code = Vec::new();
        // Code on an edge may go at the head of its target, before that block's own.
        for (&(number, position), operations) in &edits.code {
            let Some(place) = number.checked_sub(1).map(|index| &places[index]) else {
                code.push(((0, 0, 0), head_of(places[0].block), operations));
                continue;
            };
            let statement = |index: usize| place.statements[index].unwrap_or(place.terminator);
            let (order, anchor) = match position {
                Position::Head | Position::Arrival => ((1, 0, 0), head_of(place.block)),
                Position::Before(index) => ((1, index + 1, 0), statement(index)),
                Position::After(index) => match place.statements[index] {
                    Some(last)
                        if last == place.terminator
                            && place.exits.iter().any(|exit| last.is_call() && exit[0] == 0) =>
                    {
                        ((0, 0, 0), on_edge(builder, last, &[0]))
                    }
                    Some(last) if last == place.terminator => continue,
                    own => ((1, index + 1, 1), own.and_then(Value::next).unwrap_or(place.terminator)),
                },
                Position::Exit(index) => match on_edge(builder, place.terminator, &place.exits[index]) {
                    anchor if anchor == place.terminator && anchor.successor_count() == 1 => {
                        ((2, 0, 0), anchor)
                    }
                    anchor => ((0, 0, 1), anchor),
                },
            };
            code.push((order, anchor, operations));
        }
        code.sort_by_key(|&(order, ..)| order);
        // Without optimisation, an argument that is not yet in its variable would be spilled across a site.
        let is_set_up =
            |own: &Value| own.location().is_none() && matches!(own.opcode(), Opcode::ALLOCA | Opcode::STORE);
        let set_up = Vec::from_iter(places[0].block.instructions().take_while(is_set_up));
        for (_, anchor, _) in code.iter_mut().filter(|(_, anchor, _)| anchor.block() == places[0].block) {
            *anchor = set_up
                .last()
                .filter(|_| set_up.contains(anchor))
                .and_then(|last| last.next())
                .unwrap_or(*anchor);
        }
        self.declare_variables(places, edits);
        for (_, anchor, operations) in code {
            operations.iter().for_each(|operation| self.emit(operation, anchor));
        }
        for ((call, register), copy) in edits.copies.iter().zip(copies) {
            let Some((call, copy)) = places[call.block - 1].statements[call.index].zip(copy) else {
                continue;
            };
            split_before(builder, call);
            let is_deep = builder.load(self.word, self.variables[&(*register, None)], c"");
            builder.branch(
                builder.compare(Predicate::NOT_EQUAL, is_deep, self.word.zero(), c""),
                copy,
                call.block(),
            );
        }
    }

    fn declare_variables(&mut self, places: &[Place], edits: &Edits) {
        let saved = edits.code.values().flatten().filter_map(|operation| match *operation {
            Operation::Save(register, slot) => Some((register, Some(slot))),
            _ => None,
        });
        self.builder.place_before(head_of(places[0].block));
        self.builder.set_location(None);
        let all = (0..edits.registers).chain([PREVIOUS]).map(|register| (register, None)).chain(saved);
        self.variables = all.map(|key| (key, self.builder.alloca(self.word, c""))).collect();
    }

    fn emit(&mut self, operation: &Operation, anchor: Value) {
        let (builder, word) = (self.builder, self.word);
        builder.place_before(anchor);
        let variable = |register| self.variables[&(register, None)];
        let get = |register| builder.load(word, variable(register), c"");
        let with =
            |opcode, register, operand| (register, builder.binary(opcode, get(register), operand, c""));
        let (register, value) = match *operation {
            Operation::Site(site) => return self.site(site, anchor),
            Operation::Assign(register, bits) => (register, word.constant(bits)),
            Operation::And(register, bits) => with(Opcode::AND, register, word.constant(bits)),
            Operation::Or(register, bits) => with(Opcode::OR, register, word.constant(bits)),
            Operation::Multiply(register, bits) => with(Opcode::MULTIPLY, register, word.constant(bits)),
            Operation::Add(register, other) => with(Opcode::ADD, register, get(other)),
            // Only memory keeps its value across `longjmp`.
            Operation::Save(register, slot) => {
                return builder
                    .store(get(register), self.variables[&(register, Some(slot))])
                    .set_volatile(true);
            }
            Operation::Restore(register, slot) => {
                let saved = builder.load(word, self.variables[&(register, Some(slot))], c"");
                saved.set_volatile(true);
                (register, saved)
            }
            Operation::Frame(..) | Operation::Store(..) | Operation::Load(..) => {
                unreachable!("LLVM moves a coroutine's variables into its frame")
            }
        };
        builder.store(value, variable(register));
    }

    fn site(&mut self, Site { writes, reads, plain, .. }: Site, anchor: Value) {
        let (builder, pointer, code) = (self.builder, self.pointer, plain.expect("no site is tuned"));
        let [read, written] =
            [reads, writes].map(|register| register.map(|own| self.variables[&(own, None)]));
        let keep = |value| written.map(|variable| builder.store(value, variable));
        let is_tested = matches!(code.kind, PlainKind::Load | PlainKind::StampedLoad);
        let rest = anchor.block();
        if is_tested {
            split_before(builder, anchor);
            builder.set_location(anchor.location());
        }
        let base = match (read, code.symbol) {
            (Some(variable), _) => builder.load(pointer, variable, c""),
            (None, Some(label)) => self.label(label),
            (None, None) => pointer.zero(),
        };
        if !is_tested {
            keep(if code.kind == PlainKind::Call {
                self.call(code, base)
            } else {
                self.plus(base, code.offset)
            });
            return;
        }
        let previous = read.map(|_| self.variables[&(PREVIOUS, None)]);
        previous.into_iter().for_each(|variable| _ = builder.store(base, variable));
        let result = self.word_at(base, code.offset);
        keep(result);
        let is_new = match code.description.filter(|_| code.kind == PlainKind::StampedLoad) {
            Some(description) => {
                let stamp = self.word_at(base, code.offset + i64::from(self.word.width() / 8));
                let [result, stamp, description] = [result, stamp, self.label(description)]
                    .map(|own| builder.cast(Opcode::POINTER_TO_INTEGER, own, self.word, c""));
                builder.compare(
                    Predicate::NOT_EQUAL,
                    builder.binary(Opcode::ADD, result, stamp, c""),
                    description,
                    c"",
                )
            }
            None => builder.compare(Predicate::EQUAL, result, pointer.zero(), c""),
        };
        let seldom = self.context.append_block(rest.function(), c"");
        builder.branch(is_new, seldom, rest);
        builder.place_at_end(seldom);
        keep(self.call(code, previous.map_or(base, |variable| builder.load(pointer, variable, c""))));
        builder.jump(rest);
    }

    fn plus(&self, base: Value, offset: i64) -> Value {
        match offset {
            0 => base,
            _ => self.builder.element(self.context.integer_type(8), base, self.word.constant(offset as u64)),
        }
    }

    fn word_at(&self, base: Value, offset: i64) -> Value {
        let word = self.builder.load(self.pointer, self.plus(base, offset), c"");
        word.set_volatile(true);
        self.unchecked.into_iter().for_each(|(kind, node)| word.set_metadata(kind, node));
        word
    }

    fn label(&mut self, label: Label) -> Value {
        *self.labels.entry(label).or_insert_with(|| {
            let global = self.module.add_global(self.word, &c_string(String::from(label)));
            global.hide();
            global
        })
    }

    fn call(&mut self, code: PlainCode, base: Value) -> Value {
        let (name, kind) = (c_string(code.callee), self.pointer.function(&[self.pointer; 2]));
        let callee = self.module.function(&name).unwrap_or_else(|| {
            let callee = self.module.add_function(&name, kind);
            callee.hide();
            ["nounwind", "nocallback", "willreturn"].iter().for_each(|name| callee.add_attribute(name, 0));
            code.description.into_iter().for_each(|_| callee.add_attribute("cold", 0));
            callee.add_attribute("memory", ONLY_OWN_MEMORY);
            callee.add_text_attribute("call-inline-cost", SITE_COST);
            callee
        });
        let description = code.description.map_or(base, |label| self.label(label));
        self.builder.call(kind, callee, &[self.plus(base, code.offset), description])
    }
}
