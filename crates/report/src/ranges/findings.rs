//! Asks the engine all that the report shows of one function.

use std::collections::BTreeMap;

use primrose_ir::{Block, EdgeKind, Func, Function, Loc, Module, Op, Spelling, Terminator, Value, demangle};
use primrose_ranges::{Assumptions, At, Query, Range, Unit};

/// A file and a line in it.
pub type Line = (String, u32);

pub struct Findings {
    pub name: String,
    pub symbol: String,
    pub line: Line,
    pub returns: Range,
    pub conditions: Vec<ConstantTest>,
    /// The arms of switches that are never taken.
    pub dead_cases: Vec<ConstantTest>,
    /// Over all the places on a line where the variable is read, or where it is set.
    pub variables: BTreeMap<(Line, Role, String), Range>,
}

/// A test that cannot vary.
pub struct ConstantTest {
    pub line: Line,
    pub column: u32,
    pub test: String,
    pub always: bool,
    pub assumes: Assumptions,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Read,
    Set,
}

fn line(function: &Function, loc: Option<Loc>) -> Line {
    loc.map_or_else(Line::default, |loc| (function[loc.file].to_owned(), loc.line))
}

impl Findings {
    pub fn of(module: &Module, unit: &Unit, func: Func) -> Self {
        let function = &module[func];
        let mut query = unit.query(func);
        let symbol = &module[function.symbol].name;
        let mut findings = Self {
            name: demangle(symbol),
            symbol: symbol.clone(),
            line: line(function, function.loc),
            returns: query.returns(),
            conditions: Vec::new(),
            dead_cases: Vec::new(),
            variables: BTreeMap::new(),
        };
        for (block, data) in &function.blocks {
            // Code that the compiler made has no position, unless none of the function has.
            if data.terminator_loc.is_some() || function.loc.is_none() {
                findings.tests(Spelling { module, function, quotes: None }, &mut query, block);
            }
            for &inst in data.insts.iter().filter(|&&inst| !matches!(function[inst].op, Op::Phi(_))) {
                for operand in function[inst].op.operands() {
                    findings.variable(function, function[inst].loc, Role::Read, operand, || {
                        query.before(operand, inst)
                    });
                }
                let is_constant =
                    matches!(function[inst].op, Op::Unary(_, from) if function.constant(from).is_some());
                if !is_constant {
                    findings.variable(function, function[inst].loc, Role::Set, inst, || query.of(inst));
                }
            }
            if let Some(operand) = data.terminator.operand() {
                findings.variable(function, data.terminator_loc, Role::Read, operand, || {
                    query.at(operand, At::Exit(block))
                });
            }
        }
        findings.variables.retain(|_, range| !range.is_full() && !range.is_empty());
        findings.conditions.sort_by_key(|fixed| (fixed.line.1, fixed.column));
        findings
    }

    pub fn constant_tests(&self) -> impl Iterator<Item = &ConstantTest> {
        self.conditions.iter().chain(&self.dead_cases)
    }

    fn tests(&mut self, spelling: Spelling, query: &mut Query, block: Block) {
        let function = spelling.function;
        let data = &function[block];
        let exits = || data.succs.iter().copied().filter(|&edge| function[edge].kind.is_normal());
        let ruled_out: Vec<_> = exits().filter_map(|edge| Some((edge, query.rules_out(edge)?))).collect();
        // With no feasible exit, the test is never reached.
        if ruled_out.len() == exits().count() {
            return;
        }
        for (edge, assumes) in ruled_out {
            let (list, spelled) = match data.terminator {
                Terminator::Branch(_) => {
                    (&mut self.conditions, exits().find(|&edge| function[edge].kind == EdgeKind::True))
                }
                _ => (&mut self.dead_cases, Some(edge)),
            };
            list.extend(spelled.and_then(|edge| spelling.condition(edge)).map(|test| ConstantTest {
                line: line(function, data.terminator_loc),
                column: data.terminator_loc.map_or(0, |loc| loc.column),
                test,
                always: function[edge].kind == EdgeKind::False,
                assumes,
            }));
        }
    }

    fn variable(
        &mut self,
        function: &Function,
        loc: Option<Loc>,
        role: Role,
        value: Value,
        range: impl FnOnce() -> Range,
    ) {
        // A load's name may be the spelling of a field or an element, and `__for_range` is the compiler's own.
        let is_variable = |name: &&str| !name.contains(['.', '[']) && !name.starts_with("__");
        let name = function[value].name.map(|name| &function[name]).filter(is_variable);
        let is_load = matches!(function[value].op, Op::Load(_));
        let (Some(name), Some(_)) = (name, loc) else { return };
        if is_load && role == Role::Set {
            return;
        }
        let range = range();
        let key = (line(function, loc), role, name.to_owned());
        let known = self.variables.entry(key).or_insert_with(|| range.clone());
        // Two variables of one name may share a line.
        if known.as_int().map(|int| int.ty()) == range.as_int().map(|int| int.ty()) {
            known.widen(&range);
        } else {
            *known = Range::full(primrose_ir::Type::Opaque);
        }
    }
}
