//! The phrases that a reason is made of, such as "line 9 took `n <= 0`".

use primrose_ir::{Edge, Func, Loc, Op, Spelling, Value};
use primrose_ranges::Range;
use rustc_hash::FxHashSet;

use super::Prover;

/// Tells of the function that a proof is about, or of one that it calls.
pub(super) struct Phrases<'a> {
    pub spelling: Spelling<'a>,
    /// The file whose lines need no name.
    home: Option<&'a str>,
}

impl<'a> Prover<'a> {
    pub(super) fn phrases(&self, func: Func) -> Phrases<'a> {
        let Spelling { module, function: own, .. } = self.spelling;
        let quotes = self.quoter.and_then(|quoter| quoter.quotes(func));
        let spelling = Spelling { module, function: &module[func], quotes };
        Phrases { spelling, home: own.loc.map(|loc| &own[loc.file]) }
    }
}

impl Phrases<'_> {
    /// `needed` is the test that the facts contradict. Without one, they keep a run from getting past `end`.
    pub fn sentence(&self, needed: Option<Edge>, mut facts: Vec<String>, end: Option<Loc>) -> String {
        let mut said = FxHashSet::default();
        facts.retain(|fact| said.insert(fact.clone()));
        let facts = match &facts[..] {
            [earlier @ .., last] if !earlier.is_empty() => format!("{} and {last}", earlier.join(", ")),
            _ => facts.concat(),
        };
        match needed.and_then(|edge| self.test(edge, "needs")) {
            Some(needs) if facts.is_empty() => format!("{needs}, which cannot hold there"),
            Some(needs) => format!("{needs}, but {facts}"),
            None if facts.is_empty() => format!("no run on this path gets past {}", self.line(end)),
            None => format!("no run on this path gets past {}: {facts}", self.line(end)),
        }
    }

    pub fn line(&self, loc: Option<Loc>) -> String {
        match loc.map(|loc| (loc.line, &self.spelling.function[loc.file])) {
            Some((line, file)) if self.home.is_none_or(|home| home == file) => format!("line {line}"),
            Some((line, file)) => format!("line {line} of {file}"),
            None => "the compiler's own code".to_owned(),
        }
    }

    /// A phi has no position, so it gets the first of its block.
    pub fn place_of(&self, value: Value) -> Option<Loc> {
        let function = self.spelling.function;
        let block = &function[function[value].block?];
        let first = || block.insts.iter().find_map(|&inst| function[inst].loc);
        function[value].loc.or_else(first).or(block.terminator_loc)
    }

    pub fn test(&self, edge: Edge, verb: &str) -> Option<String> {
        let function = self.spelling.function;
        let line = self.line(function[function[edge].from].terminator_loc);
        Some(format!("{line} {verb} `{}`", self.spelling.condition(edge)?))
    }

    pub fn statement(&self, inst: Value) -> Option<String> {
        let (spelling, data) = (self.spelling, &self.spelling.function[inst]);
        let deed = match (&data.op, data.name.map(|name| &spelling.function[name])) {
            (&Op::Store(_, value), _) => {
                format!("set `{} = {}`", spelling.place(inst), spelling.stored(inst, value))
            }
            (Op::Load(_), name) => format!("read `{}` from memory", name?),
            (_, Some(name)) => format!("set `{name} = {}`", spelling.definition(inst)),
            (_, None) => format!("called `{}`", spelling.definition(inst)),
        };
        Some(format!("{} {deed}", self.line(data.loc)))
    }

    pub fn result(&self, inst: Value) -> String {
        format!(
            "{} returns `{}`",
            self.line(self.spelling.function[inst].loc),
            self.spelling.definition(inst)
        )
    }

    /// An instruction that is taken to have no undefined behaviour.
    pub fn definedness(&self, inst: Value) -> Option<String> {
        let (spelling, data) = (self.spelling, &self.spelling.function[inst]);
        let deed = match data.op {
            Op::Load(_) | Op::Store(..) => format!("accessed `{}`", spelling.place(inst)),
            Op::Call { .. } => format!("called `{}`", spelling.definition(inst)),
            _ => format!("computed `{}`", spelling.definition(inst)),
        };
        Some(format!("{} {deed}", self.line(data.loc)))
    }

    /// What to call a value whose range is told.
    pub fn subject(&self, value: Value) -> String {
        match self.spelling.function[value].op {
            Op::Call { .. } => self.spelling.definition(value),
            _ => self.spelling.value(value),
        }
    }

    pub fn range(&self, subject: &str, value: Value, range: &Range) -> Option<String> {
        let is_pointer = self.spelling.function[value].ty.is_pointer();
        let holds = match range.as_int() {
            _ if range.is_full() || range.is_empty() => return None,
            Some(int) if is_pointer && !int.contains(0) => "is never null".to_owned(),
            Some(int) if let Some(only) = int.as_constant() => format!("is {only}"),
            _ => format!("is within {range}"),
        };
        Some(format!("`{subject}` {holds}"))
    }
}
