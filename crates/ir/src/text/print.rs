//! Writes the text form. Values are numbered as they are defined, so that text that is read back prints alike.

use std::fmt::{self, Display, Formatter, from_fn};

use super::lex::is_word_char;
use super::{fact_flags, semantics_flags};
use crate::*;

impl Display for Type {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match *self {
            Self::Void => f.write_str("void"),
            Self::Bool => f.write_str("bool"),
            Self::Opaque => f.write_str("opaque"),
            Self::Ptr(64) => f.write_str("ptr"),
            Self::Ptr(bits) => write!(f, "ptr{bits}"),
            Self::Float(float) => f.write_str(float.word()),
            Self::Int(IntType { bits, signed, overflow }) => {
                let suffix = match (overflow, signed) {
                    (Overflow::Wraps, true) => "w",
                    (Overflow::Undefined, false) => "u",
                    (Overflow::Traps, _) => "t",
                    _ => "",
                };
                write!(f, "{}{bits}{suffix}", if signed { 'i' } else { 'u' })
            }
            Self::Vector(VectorType { lane, lanes, scalable }) => {
                write!(f, "<{}{lanes} x {}>", if scalable { "vscale " } else { "" }, Type::from(lane))
            }
        }
    }
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for (symbol, data) in &self.symbols {
            write_declaration(f, self.symbol_name(symbol), data)?;
        }
        self.functions.values().try_for_each(|function| write!(f, "\n{}", self.display(function)))
    }
}

impl Module {
    /// One function in the text form.
    pub fn display(&self, function: &Function) -> impl Display {
        from_fn(|f| Printer::new(self, function).function(f))
    }

    fn symbol_name(&self, symbol: Symbol) -> impl Display {
        let name = &self[symbol].name;
        let plain = !name.is_empty() && name.chars().all(is_word_char);
        from_fn(move |f| if plain { write!(f, "@{name}") } else { write!(f, "@{}", quoted(name)) })
    }
}

fn quoted(text: &str) -> impl Display {
    from_fn(move |f| write!(f, "\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n")))
}

fn list<T: Display>(items: impl Iterator<Item = T> + Clone) -> impl Display {
    from_fn(move |f| {
        items
            .clone()
            .enumerate()
            .try_for_each(|(index, item)| write!(f, "{}{item}", if index > 0 { ", " } else { "" }))
    })
}

fn write_flags<'a>(f: &mut Formatter, flags: impl IntoIterator<Item = (&'a str, bool)>) -> fmt::Result {
    flags.into_iter().filter(|flag| flag.1).try_for_each(|(word, _)| write!(f, " {word}"))
}

fn write_declaration(f: &mut Formatter, name: impl Display, data: &SymbolData) -> fmt::Result {
    match &data.kind {
        SymbolKind::Function(facts) => {
            write!(f, "declare {name}")?;
            write_flags(f, [(facts.effects.word(), facts.effects != Effects::Writes)])?;
            write_flags(f, fact_flags(&mut facts.clone()).map(|(word, set)| (word, *set)))?;
            if !facts.nonnull_args.is_empty() {
                write!(f, " nonnull({})", list(facts.nonnull_args.iter()))?;
            }
        }
        SymbolKind::Variable(global) => {
            write!(f, "global {name}")?;
            global.size.iter().try_for_each(|size| write!(f, " size({size})"))?;
            write_flags(f, [("private", !global.escaped), ("aliased", global.aliased)])?;
            if let Some(table) = &global.table {
                f.write_str(" table(\"")?;
                table.bytes.iter().try_for_each(|byte| write!(f, "{byte:02x}"))?;
                f.write_str("\")")?;
                table.unknown.iter().try_for_each(|(start, end)| write!(f, " unknown({start}..{end})"))?;
            }
        }
    }
    write_flags(f, [("interposable", data.interposable), ("weak", data.weak)])?;
    writeln!(f)
}

struct Printer<'a> {
    module: &'a Module,
    function: &'a Function,
    /// The invariants that are not spelled out at each use.
    declared: Vec<Value>,
    numbers: SecondaryMap<Value, u32>,
}

impl<'a> Printer<'a> {
    fn new(module: &'a Module, function: &'a Function) -> Self {
        let is_declared =
            |data: &ValueData| data.block.is_none() && matches!(data.op, Op::Address(_) | Op::Opaque { .. });
        let declared: Vec<_> =
            function.values.keys().filter(|&value| is_declared(&function[value])).collect();
        let insts = function.blocks.values().flat_map(|block| &block.insts);
        let mut numbers = SecondaryMap::new();
        let defined = function.params.iter().chain(&declared).chain(insts);
        (0..).zip(defined).for_each(|(number, &value)| numbers[value] = number);
        Self { module, function, declared, numbers }
    }

    fn function(&self, f: &mut Formatter) -> fmt::Result {
        let function = self.function;
        let params = function.params.iter().map(|&param| {
            let data = &function[param];
            format!("{}: {}{}", self.operand(param), data.ty, self.origin(data.name, data.loc))
        });
        let params = list(params.chain(function.variadic.then(|| "...".to_owned())));
        write!(f, "func {}({params}) -> {}", self.module.symbol_name(function.symbol), function.returns)?;
        write_flags(f, semantics_flags(&mut function.semantics.clone()).map(|(word, set)| (word, *set)))?;
        writeln!(f, "{} {{", self.origin(None, function.loc))?;
        for (local, data) in &function.locals {
            write!(f, "    local ${local}")?;
            data.size.iter().try_for_each(|size| write!(f, " size({size})"))?;
            write_flags(f, [("escaped", data.escaped)])?;
            writeln!(f, "{}", self.origin(data.name, None))?;
        }
        self.declared.iter().try_for_each(|&value| self.inst(f, value))?;
        for (block, data) in &function.blocks {
            write!(f, "{block}")?;
            data.frequency.iter().try_for_each(|frequency| write!(f, " freq({frequency:?})"))?;
            writeln!(f, ":")?;
            data.insts.iter().try_for_each(|&value| self.inst(f, value))?;
            self.terminator(f, data)?;
        }
        writeln!(f, "}}")
    }

    fn origin(&self, name: Option<Name>, loc: Option<Loc>) -> impl Display {
        from_fn(move |f| {
            name.iter().try_for_each(|&name| write!(f, " {}", quoted(&self.function[name])))?;
            loc.iter().try_for_each(|loc| {
                write!(f, " at {}:{}:{}", quoted(&self.function[loc.file]), loc.line, loc.column)
            })
        })
    }

    fn int_type(ty: Type) -> IntType {
        ty.as_int().unwrap_or(IntType::unsigned(128))
    }

    fn operand(&self, value: Value) -> impl Display {
        let ValueData { op, ty, .. } = &self.function[value];
        from_fn(move |f| match *op {
            Op::Const(pattern) if *ty == Type::Bool => write!(f, "{}", pattern != 0),
            Op::Const(0) if *ty == Type::PTR => f.write_str("null"),
            Op::Const(pattern) => write!(f, "{}:{ty}", Self::int_type(*ty).decimal(pattern)),
            Op::Float(float) => write!(f, "{float:?}:{ty}"),
            Op::Undef => write!(f, "undef:{ty}"),
            _ => write!(f, "%{}", self.numbers[value]),
        })
    }

    fn operands(&self, values: &[Value]) -> impl Display {
        list(values.iter().map(|&value| self.operand(value)))
    }

    fn place(&self, place: &Place) -> impl Display {
        from_fn(move |f| {
            match place.base {
                Base::Local(local) => write!(f, "[${local}"),
                Base::Global(symbol) => write!(f, "[{}", self.module.symbol_name(symbol)),
                Base::Pointer(pointer) => write!(f, "[{}", self.operand(pointer)),
            }?;
            if let Some(Index { value, stride, count }) = place.index {
                write!(f, " + {} * {stride}", self.operand(value))?;
                count.iter().try_for_each(|count| write!(f, " of {count}"))?;
            }
            write!(f, ", {}, {}", place.offset, place.size.map_or("?".to_owned(), |size| size.to_string()))?;
            write_flags(
                f,
                [("volatile", place.access == Access::Volatile), ("atomic", place.access == Access::Atomic)],
            )?;
            f.write_str("]")
        })
    }

    fn inst(&self, f: &mut Formatter, value: Value) -> fmt::Result {
        let ValueData { op, ty, block, loc, name } = &self.function[value];
        f.write_str("    ")?;
        if *ty != Type::Void {
            write!(f, "{} = ", self.operand(value))?;
        }
        let operands = op.operands();
        let all = self.operands(&operands);
        let text = |name: &Name| quoted(&self.function[*name]);
        match op {
            Op::Unary(op, _) => write!(f, "{} {ty} {all}", op.word()),
            Op::Binary(op, ..) => write!(f, "{} {ty} {all}", op.word()),
            Op::Compare(cmp, ..) => write!(f, "{} {ty} {all}", cmp.word()),
            Op::Select(..) => write!(f, "select {ty} {all}"),
            Op::Fma(..) => write!(f, "fma {ty} {all}"),
            Op::Phi(args) => {
                let preds = block.iter().flat_map(|&block| self.function.predecessors(block));
                let mut pairs: Vec<_> = preds.zip(args).collect();
                pairs.sort_by_key(|&(pred, _)| pred);
                write!(
                    f,
                    "phi {ty} [{}]",
                    list(pairs.iter().map(|&(pred, &arg)| format!("{pred}: {}", self.operand(arg))))
                )
            }
            Op::Address(place) => write!(f, "address {ty} {}", self.place(place)),
            Op::Load(place) => write!(f, "load {ty} {}", self.place(place)),
            Op::Store(place, stored) => write!(f, "store {}, {}", self.place(place), self.operand(*stored)),
            Op::Call { callee: Callee::Direct(symbol), .. } => {
                write!(f, "call {ty} {}({all})", self.module.symbol_name(*symbol))
            }
            Op::Call { callee: Callee::Indirect(pointer), args } => {
                write!(f, "call {ty} {}({})", self.operand(*pointer), self.operands(args))
            }
            Op::Asm { template, .. } => write!(f, "asm {ty} {}({all})", text(template)),
            Op::Fence => f.write_str("fence"),
            Op::Opaque { name, effects, .. } => {
                write!(f, "opaque {ty} {}({all}) {}", text(name), effects.word())
            }
            Op::Param(_) | Op::Const(_) | Op::Float(_) | Op::Undef => write!(f, "; misplaced {op:?}"),
        }?;
        writeln!(f, "{}", self.origin(*name, *loc))
    }

    fn terminator(&self, f: &mut Formatter, block: &BlockData) -> fmt::Result {
        let edges = || block.succs.iter().map(|&edge| &self.function[edge]);
        let targets =
            |kind: EdgeKind| list(edges().filter(move |edge| edge.kind == kind).map(|edge| edge.to));
        f.write_str("    ")?;
        match block.terminator {
            Terminator::Jump => write!(f, "jump {}", targets(EdgeKind::Jump)),
            Terminator::Branch(test) => {
                write!(
                    f,
                    "br {}, {}, {}",
                    self.operand(test),
                    targets(EdgeKind::True),
                    targets(EdgeKind::False)
                )
            }
            Terminator::Switch(value) => {
                write!(f, "switch {}", self.operand(value))?;
                let span = |&span| Self::int_type(self.function[value].ty).interval(span);
                edges().try_for_each(|edge| match &edge.kind {
                    EdgeKind::Case(spans) => write!(f, " [{}: {}]", list(spans.iter().map(span)), edge.to),
                    EdgeKind::Default => write!(f, " [default: {}]", edge.to),
                    _ => Ok(()),
                })
            }
            Terminator::Return(Some(value)) => write!(f, "ret {}", self.operand(value)),
            Terminator::Return(None) => f.write_str("ret"),
            Terminator::Unreachable => f.write_str("unreachable"),
            Terminator::Opaque => write!(f, "goto {}", targets(EdgeKind::Jump)),
        }?;
        for edge in edges().filter(|edge| !edge.kind.is_normal()) {
            write!(
                f,
                " {} {}",
                if edge.kind == EdgeKind::Exception { "exception" } else { "abnormal" },
                edge.to
            )?;
        }
        writeln!(f, "{}", self.origin(None, block.terminator_loc))
    }
}
