//! Spells values and tests as the source might, for messages. Named values stop the descent, as does a
//! depth limit, past which a part is `…`.

use crate::*;

const DEPTH: u32 = 4;
const UNKNOWN: &str = "…";

/// A linker's name as the source has it: demangled, with its parameters if it has them.
pub fn demangle(symbol: &str) -> String {
    demangle_with(symbol, &Default::default())
}

/// As [`demangle`], without parameters or a return type.
pub fn bare_name(symbol: &str) -> String {
    demangle_with(symbol, &cpp_demangle::DemangleOptions::new().no_params().no_return_type())
}

fn demangle_with(symbol: &str, options: &cpp_demangle::DemangleOptions) -> String {
    let parsed = symbol.starts_with("_Z").then(|| cpp_demangle::Symbol::new(symbol).ok()).flatten();
    parsed.and_then(|parsed| parsed.demangle(options).ok()).unwrap_or_else(|| symbol.to_owned())
}

#[derive(Clone, Copy)]
pub struct Spelling<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
}

impl Spelling<'_> {
    /// Such as `n`, `list->next` or `size(v) - 1`.
    pub fn value(self, value: Value) -> String {
        self.expression(value, DEPTH).0
    }

    /// What a value is computed from, even if it has a name.
    pub fn definition(self, value: Value) -> String {
        self.operation(value, DEPTH).0
    }

    /// The place that an instruction loads, stores or takes the address of.
    pub fn place(self, inst: Value) -> String {
        self.place_within(inst, DEPTH)
    }

    /// What holds when a branch or a switch takes this edge, such as `n <= 0`.
    pub fn condition(self, edge: Edge) -> Option<String> {
        let EdgeData { from, kind, .. } = &self.function[edge];
        let tested = self.function[*from].terminator.operand()?;
        let number =
            |pattern| self.function[tested].ty.as_int().map_or(String::new(), |int| int.decimal(pattern));
        let spans = |edge: &Edge| {
            if let EdgeKind::Case(spans) = &self.function[*edge].kind { &spans[..] } else { &[] }
        };
        let listed = |spans: Vec<&(u128, u128)>, equal, within| {
            let span = |&&(low, high): &&(u128, u128)| {
                if low == high { number(low) } else { format!("{}..{}", number(low), number(high)) }
            };
            let mut words: Vec<_> = spans.iter().take(6).map(span).collect();
            words.extend((spans.len() > 6).then(|| UNKNOWN.to_owned()));
            match spans[..] {
                [(low, high)] if low == high => {
                    format!("{} {equal} {}", self.operand(tested, DEPTH), words[0])
                }
                _ => format!("{} {within} {{{}}}", self.operand(tested, DEPTH), words.join(", ")),
            }
        };
        match kind {
            EdgeKind::True | EdgeKind::False => Some(self.test(tested, *kind == EdgeKind::True)),
            EdgeKind::Case(_) => Some(listed(spans(&edge).iter().collect(), "==", "in")),
            EdgeKind::Default => {
                Some(listed(self.function[*from].succs.iter().flat_map(spans).collect(), "!=", "not in"))
            }
            _ => None,
        }
    }

    /// Looks through the unnamed copies, conversions and comparisons with zero that a compiler wraps a test in.
    pub fn innermost_test(self, mut value: Value, mut holds: bool) -> (Value, bool) {
        let is_truth = |value: Value| self.function[self.unwrapped(value)].ty == Type::Bool;
        for _ in 0..DEPTH {
            let data = &self.function[value];
            (value, holds) = match data.op {
                _ if data.name.is_some() => break,
                Op::Compare(cmp @ (Cmp::Eq | Cmp::Ne), a, b)
                    if self.function.constant(b) == Some(0) && is_truth(a) =>
                {
                    (self.unwrapped(a), holds == (cmp == Cmp::Ne))
                }
                Op::Unary(UnaryOp::Not, a) => (self.unwrapped(a), !holds),
                _ => break,
            };
        }
        (value, holds)
    }

    fn test(self, value: Value, holds: bool) -> String {
        let (value, holds) = self.innermost_test(value, holds);
        let data = &self.function[value];
        match data.op {
            Op::Compare(cmp, a, b) if data.name.is_none() => {
                let cmp = if holds { cmp } else { cmp.negated(self.function[a].ty.is_float()) };
                self.comparison(cmp, a, b, DEPTH)
            }
            _ if holds => self.value(value),
            _ => format!("!{}", self.operand(value, DEPTH)),
        }
    }

    fn comparison(self, cmp: Cmp, a: Value, b: Value, depth: u32) -> String {
        let sign = match cmp {
            Cmp::Eq => "==",
            Cmp::Ne => "!=",
            Cmp::Lt => "<",
            Cmp::Le => "<=",
            Cmp::Gt => ">",
            Cmp::Ge => ">=",
            Cmp::LtGt => return self.call("islessgreater", &[a, b], depth),
            Cmp::Unordered => return self.call("isunordered", &[a, b], depth),
            _ => return format!("!({})", self.comparison(cmp.negated(true), a, b, depth)),
        };
        format!("{} {sign} {}", self.operand(a, depth), self.operand(b, depth))
    }

    /// The value behind a few unnamed copies and conversions.
    pub fn unwrapped(self, mut value: Value) -> Value {
        for _ in 0..DEPTH {
            match self.function[value] {
                ValueData { op: Op::Unary(UnaryOp::Copy | UnaryOp::Convert, inner), name: None, .. } => {
                    value = inner
                }
                _ => break,
            }
        }
        value
    }

    fn operand(self, value: Value, depth: u32) -> String {
        match self.expression(value, depth) {
            (text, true) => format!("({text})"),
            (text, false) => text,
        }
    }

    /// The text, and whether it needs brackets to be an operand.
    fn expression(self, value: Value, depth: u32) -> (String, bool) {
        let value = self.unwrapped(value);
        match self.function[value].name {
            Some(name) if !matches!(self.function[value].op, Op::Load(_)) => {
                (self.function[name].to_owned(), false)
            }
            _ => self.operation(value, depth),
        }
    }

    fn operation(self, value: Value, depth: u32) -> (String, bool) {
        let ValueData { op, ty, .. } = &self.function[value];
        let below = depth.saturating_sub(1);
        let text = match *op {
            Op::Const(0) if ty.is_pointer() => "NULL".to_owned(),
            Op::Const(pattern) if *ty == Type::Bool => (pattern != 0).to_string(),
            Op::Const(pattern) => ty.as_int().map_or(UNKNOWN.to_owned(), |int| int.decimal(pattern)),
            Op::Float(float) => format!("{float:?}"),
            _ if depth == 0 => UNKNOWN.to_owned(),
            Op::Unary(UnaryOp::Copy | UnaryOp::Convert, a) => return self.expression(a, below),
            Op::Unary(UnaryOp::Neg, a) => format!("-{}", self.operand(a, below)),
            Op::Unary(UnaryOp::Not, a) => {
                format!("{}{}", if *ty == Type::Bool { '!' } else { '~' }, self.operand(a, below))
            }
            Op::Unary(op, a) => self.call(op.word(), &[a], below),
            Op::Binary(BinaryOp::Add | BinaryOp::PtrAdd, a, b) if let Some(amount) = self.subtracted(b) => {
                return (format!("{} - {amount}", self.operand(a, below)), true);
            }
            Op::Binary(op, a, b) => match infix(op) {
                Some(sign) => {
                    let (a, b) = (self.operand(a, below), self.operand(b, below));
                    return (format!("{a} {sign} {b}"), true);
                }
                None => self.call(op.word(), &[a, b], below),
            },
            Op::Compare(cmp, a, b) => return (self.comparison(cmp, a, b, below), true),
            Op::Load(_) => self.place_within(value, below),
            Op::Address(Place { base: Base::Global(symbol), .. })
                if self.module[symbol].name.starts_with('.') =>
            {
                "\"…\"".to_owned()
            }
            Op::Address(Place { base: Base::Pointer(pointer), .. }) => {
                format!("&{}->{UNKNOWN}", self.operand(pointer, below))
            }
            Op::Address(_) => format!("&{}", self.place_within(value, below)),
            Op::Call { callee: Callee::Direct(symbol), ref args } => {
                self.call(&self.symbol(symbol), args, below)
            }
            Op::Call { callee: Callee::Indirect(pointer), ref args } => {
                self.call(&self.operand(pointer, below), args, below)
            }
            _ => UNKNOWN.to_owned(),
        };
        (text, false)
    }

    /// Compilers turn `n - 2` into the addition of a constant with its top bit set, even an unsigned one.
    fn subtracted(self, addend: Value) -> Option<u128> {
        let number = self.function[addend].ty.as_int()?.sign_extend(self.function.constant(addend)?);
        (number < 0).then(|| number.unsigned_abs())
    }

    fn call(self, name: &str, args: &[Value], depth: u32) -> String {
        let args: Vec<_> = args.iter().map(|&arg| self.expression(arg, depth.min(2)).0).collect();
        format!("{name}({})", args.join(", "))
    }

    fn symbol(self, symbol: Symbol) -> String {
        let name = &self.module[symbol].name;
        bare_name(name.split('.').next().unwrap_or(name))
    }

    fn place_within(self, inst: Value, depth: u32) -> String {
        let data = &self.function[inst];
        let Some(place) = data.op.place() else { return UNKNOWN.to_owned() };
        let mut path = data.name.map_or("", |name| &self.function[name]).to_owned();
        if let (Some(index), 1) = (place.index, path.matches("[]").count()) {
            path = path.replace("[]", &format!("[{}]", self.expression(index.value, depth).0));
        }
        // A load that is assigned to a variable has that variable's name.
        if path.starts_with(|c| c != '.' && c != '[') {
            return path;
        }
        match place.base {
            Base::Local(local) => {
                self.function[local].name.map_or(UNKNOWN, |name| &self.function[name]).to_owned() + &path
            }
            Base::Global(symbol) => self.symbol(symbol) + &path,
            Base::Pointer(pointer) => match (self.operand(pointer, depth), path.strip_prefix('.')) {
                (pointer, Some(field)) => format!("{pointer}->{field}"),
                (pointer, None) if path.is_empty() && place.offset == 0 => format!("*{pointer}"),
                (pointer, None) if path.is_empty() => format!("{pointer}->{UNKNOWN}"),
                (pointer, None) => format!("(*{pointer}){path}"),
            },
        }
    }
}

fn infix(op: BinaryOp) -> Option<&'static str> {
    Some(match op {
        BinaryOp::Add | BinaryOp::PtrAdd => "+",
        BinaryOp::Sub | BinaryOp::PtrDiff => "-",
        BinaryOp::Mul => "*",
        BinaryOp::Div => "/",
        BinaryOp::Rem => "%",
        BinaryOp::And => "&",
        BinaryOp::Or => "|",
        BinaryOp::Xor => "^",
        BinaryOp::Shl => "<<",
        BinaryOp::Shr => ">>",
        BinaryOp::Rotl | BinaryOp::Rotr | BinaryOp::Min | BinaryOp::Max => return None,
    })
}
