//! An SMT-LIB script under construction. Every value is a bit vector, and every term is named once.

use std::collections::HashSet;

#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    pub text: String,
    pub bits: u32,
}

impl std::fmt::Display for Term {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.text)
    }
}

impl Term {
    pub fn constant(pattern: u128, bits: u32) -> Self {
        Self { text: format!("(_ bv{} {bits})", pattern & u128::MAX >> 128_u32.saturating_sub(bits)), bits }
    }

    pub fn slice(&self, low: u32, bits: u32) -> Self {
        Self { text: format!("((_ extract {} {low}) {self})", low + bits - 1), bits }
    }

    pub fn resized(&self, bits: u32, signed: bool) -> Self {
        match bits.checked_sub(self.bits) {
            Some(0) => self.clone(),
            Some(more) => Self {
                text: format!("((_ {}_extend {more}) {self})", if signed { "sign" } else { "zero" }),
                bits,
            },
            None => self.slice(0, bits),
        }
    }

    pub fn apply(&self, operator: &str, other: &Self) -> Self {
        let bits = if operator == "concat" { self.bits + other.bits } else { self.bits };
        Self { text: format!("({operator} {self} {other})"), bits }
    }

    pub fn is_nonzero(&self) -> String {
        format!("(distinct {self} {})", Self::constant(0, self.bits))
    }
}

pub fn bit_vector(bits: u32) -> String {
    format!("(_ BitVec {bits})")
}

#[derive(Default)]
pub struct Script {
    pub text: String,
    names: u32,
    functions: HashSet<String>,
}

impl Script {
    /// A name for anything of this sort.
    pub fn declare(&mut self, sort: &str) -> String {
        self.names += 1;
        self.text += &format!("(declare-const t{} {sort})\n", self.names);
        format!("t{}", self.names)
    }

    pub fn define(&mut self, sort: &str, body: &str) -> String {
        let name = self.declare(sort);
        self.assert(&format!("(= {name} {body})"));
        name
    }

    pub fn assert(&mut self, claim: &str) {
        self.text += &format!("(assert {claim})\n");
    }

    pub fn unknown(&mut self, bits: u32) -> Term {
        Term { text: self.declare(&bit_vector(bits)), bits }
    }

    pub fn named(&mut self, body: impl std::fmt::Display, bits: u32) -> Term {
        Term { text: self.define(&bit_vector(bits), &body.to_string()), bits }
    }

    /// A function of which we know only that equal arguments give equal results.
    pub fn uninterpreted(&mut self, name: &str, args: &[Term], bits: u32) -> Term {
        let sorts: String = args.iter().map(|arg| bit_vector(arg.bits)).collect();
        let name = format!("|{name} {sorts} {bits}|");
        if self.functions.insert(name.clone()) {
            self.text += &format!("(declare-fun {name} ({sorts}) {})\n", bit_vector(bits));
        }
        let args: String = args.iter().map(|arg| format!(" {arg}")).collect();
        Term { text: if args.is_empty() { name } else { format!("({name}{args})") }, bits }
    }
}
