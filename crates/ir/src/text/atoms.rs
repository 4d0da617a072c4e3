//! Reads the parts of the text form that need no function around them: symbols, attributes, types and numbers.

use super::fact_flags;
use super::lex::{Cursor, Result};
use crate::*;

pub(super) fn symbol(at: &mut Cursor, module: &mut Module, kind: SymbolKind) -> Result<Symbol> {
    at.expect("@")?;
    let name = if at.sees("\"") { at.string()? } else { at.word("a symbol's name")?.to_owned() };
    Ok(module.declare(SymbolData::new(name, kind)))
}

pub(super) fn flag<'a>(at: &mut Cursor, flags: impl IntoIterator<Item = (&'a str, &'a mut bool)>) -> bool {
    flags.into_iter().find(|(word, _)| at.eat_word(word)).map(|(_, flag)| *flag = true).is_some()
}

/// `word(ITEM)`, if the word is next.
pub(super) fn bracketed<T>(
    at: &mut Cursor,
    word: &str,
    item: impl FnOnce(&mut Cursor) -> Result<T>,
) -> Result<Option<T>> {
    if !at.eat_word(word) {
        return Ok(None);
    }
    at.expect("(")?;
    let item = item(at)?;
    at.expect(")")?;
    Ok(Some(item))
}

/// Reads one attribute of a symbol, if one is next.
pub(super) fn attribute(at: &mut Cursor, data: &mut SymbolData) -> Result<bool> {
    if flag(at, [("interposable", &mut data.interposable), ("weak", &mut data.weak)]) {
        return Ok(true);
    }
    match &mut data.kind {
        SymbolKind::Function(facts) => {
            if let Some(effects) = Effects::from_word(at.peek_word()) {
                at.word("effects")?;
                facts.effects = effects;
            } else if at.eat_word("nonnull") {
                at.expect("(")?;
                while !at.eat(")") {
                    facts.nonnull_args.push(at.number()?);
                    at.eat(",");
                }
            } else {
                return Ok(flag(at, fact_flags(facts)));
            }
        }
        SymbolKind::Variable(global) => {
            if let Some(size) = bracketed(at, "size", |at| at.number())? {
                global.size = Some(size);
            } else if let Some(bytes) = bracketed(at, "table", hex_bytes)? {
                global.table.get_or_insert_default().bytes = bytes;
            } else if let Some(span) = bracketed(at, "unknown", |at| {
                Ok((at.number()?, at.expect("..").and_then(|()| at.number())?))
            })? {
                global.table.get_or_insert_default().unknown.push(span);
            } else if at.eat_word("private") {
                global.escaped = false;
            } else {
                return Ok(flag(at, [("aliased", &mut global.aliased)]));
            }
        }
    }
    Ok(true)
}

fn hex_bytes(at: &mut Cursor) -> Result<Vec<u8>> {
    let start = *at;
    let digits = at.string()?;
    let byte = |index| u8::from_str_radix(digits.get(index..index + 2)?, 16).ok();
    let bytes: Option<_> = (0..digits.len()).step_by(2).map(byte).collect();
    bytes.map_or_else(|| start.error("expected pairs of hexadecimal digits"), Ok)
}

fn scalar_type(word: &str) -> Option<Type> {
    let width = |digits: &str| digits.parse().ok().filter(|bits| (1..=128).contains(bits));
    match word {
        _ if let Some(float) = FloatType::from_word(word) => Some(Type::Float(float)),
        "void" => Some(Type::Void),
        "bool" => Some(Type::Bool),
        "opaque" => Some(Type::Opaque),
        "ptr" => Some(Type::PTR),
        _ if word.starts_with("ptr") => width(&word[3..]).map(Type::Ptr),
        _ => {
            let rest = word.strip_prefix(['i', 'u'])?;
            let bits = width(rest.strip_suffix(['w', 'u', 't']).unwrap_or(rest))?;
            let plain = if word.starts_with('i') { IntType::signed(bits) } else { IntType::unsigned(bits) };
            let overflow = match rest.chars().last()? {
                'w' => Overflow::Wraps,
                'u' => Overflow::Undefined,
                't' => Overflow::Traps,
                _ => plain.overflow,
            };
            Some(Type::Int(IntType { overflow, ..plain }))
        }
    }
}

pub(super) fn ty(at: &mut Cursor) -> Result<Type> {
    let scalar = |at: &mut Cursor| {
        let start = *at;
        scalar_type(at.word("a type")?).map_or_else(|| start.error("expected a type"), Ok)
    };
    if !at.eat("<") {
        return scalar(at);
    }
    let scalable = at.eat_word("vscale");
    let lanes = at.number()?;
    at.expect("x")?;
    let start = *at;
    let lane = match scalar(at)? {
        Type::Bool => Lane::Bool,
        Type::Int(int) => Lane::Int(int),
        Type::Float(float) => Lane::Float(float),
        _ => return start.error("a lane is a boolean, an integer or a float"),
    };
    at.expect(">")?;
    Ok(Type::Vector(VectorType { lane, lanes, scalable }))
}

/// The bit pattern of the integer at `at`, which must fit the type.
pub(super) fn pattern(mut at: Cursor, ty: Type) -> Result<u128> {
    let start = at;
    let Some(int) = ty.as_int() else { return start.error(format!("`{ty}` has no integer constants")) };
    let numeral = at.numeral();
    let pattern = if int.signed {
        numeral
            .parse()
            .ok()
            .filter(|&number| int.sign_extend(number as u128) == number)
            .map(|number: i128| number as u128)
    } else {
        numeral.parse().ok().filter(|&number| number <= int.mask())
    };
    pattern.map_or_else(
        || start.error(format!("expected an integer that fits `{ty}`")),
        |pattern| Ok(pattern & int.mask()),
    )
}
