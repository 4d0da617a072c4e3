//! Reads the text form in one pass. Uses may come before definitions, so edges and phis are tied up at the
//! end of each function.

use rustc_hash::FxHashMap;

use super::atoms::{attribute, bracketed, flag, pattern, symbol, ty};
use super::lex::{Cursor, Result};
use super::semantics_flags;
use crate::*;

/// Reads a module. It checks the syntax and the names; [`verify`] checks the rest.
///
/// A symbol that is used but never declared is a function or a global about which nothing is known.
pub fn parse(text: &str) -> Result<Module> {
    let mut module = Module::default();
    let mut at = Cursor::new(text);
    while !at.at_end() {
        if at.eat_word("func") {
            let function = Parser::function(&mut at, &mut module)?;
            module.define(function);
        } else if at.eat_word("declare") {
            let symbol = symbol(&mut at, &mut module, SymbolKind::Function(Facts::default()))?;
            while attribute(&mut at, &mut module.symbols[symbol])? {}
        } else if at.eat_word("global") {
            let symbol = symbol(&mut at, &mut module, SymbolKind::Variable(Global::default()))?;
            while attribute(&mut at, &mut module.symbols[symbol])? {}
        } else {
            return at.error("expected `func`, `declare` or `global`");
        }
        at.end_line()?;
    }
    Ok(module)
}

/// A name, and where it was written.
type Mention<'a> = (&'a str, Cursor<'a>);

/// A phi's arguments, by the labels of their blocks.
type Incoming<'a> = Vec<(Mention<'a>, Value)>;

/// An edge whose target, and whose switch's type, may not be known yet.
struct PendingEdge<'a> {
    from: Block,
    to: Mention<'a>,
    kind: EdgeKind,
    cases: Vec<(Cursor<'a>, Cursor<'a>)>,
}

struct Parser<'a, 'm> {
    at: Cursor<'a>,
    module: &'m mut Module,
    builder: Builder,
    values: FxHashMap<&'a str, Value>,
    forward: FxHashMap<Value, Mention<'a>>,
    locals: FxHashMap<&'a str, Local>,
    blocks: FxHashMap<&'a str, Block>,
    edges: Vec<PendingEdge<'a>>,
    phis: Vec<(Value, Cursor<'a>, Incoming<'a>)>,
}

impl<'a, 'm> Parser<'a, 'm> {
    fn function(at: &mut Cursor<'a>, module: &'m mut Module) -> Result<Function> {
        let start = *at;
        let symbol = symbol(at, module, SymbolKind::Function(Facts::default()))?;
        if module[symbol].body.is_some() || module[symbol].facts().is_none() {
            return start.error("this symbol is already defined");
        }
        let mut parser = Self {
            at: *at,
            module,
            builder: Builder::new(Function::new(symbol, Type::Void)),
            values: FxHashMap::default(),
            forward: FxHashMap::default(),
            locals: FxHashMap::default(),
            blocks: FxHashMap::default(),
            edges: Vec::new(),
            phis: Vec::new(),
        };
        parser.header()?;
        parser.preamble()?;
        while !parser.at.eat("}") {
            parser.block()?;
        }
        *at = parser.at;
        parser.tie_up()
    }

    fn mention(&mut self, what: &str) -> Result<Mention<'a>> {
        let start = self.at;
        Ok((self.at.word(what)?, start))
    }

    /// Items with commas between them, up to and including `close`.
    fn list<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.at.eat(close) {
            if !items.is_empty() && !self.at.eat(",") {
                return self.at.error(format!("expected `,` or `{close}`"));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn name(&mut self) -> Result<Name> {
        Ok(self.builder.name(&self.at.string()?))
    }

    fn optional_name(&mut self) -> Result<Option<Name>> {
        self.at.sees("\"").then(|| self.name()).transpose()
    }

    fn loc(&mut self) -> Result<Option<Loc>> {
        if !self.at.eat_word("at") {
            return Ok(None);
        }
        let file = self.name()?;
        self.at.expect(":")?;
        let line = self.at.number()?;
        Ok(Some(Loc { file, line, column: if self.at.eat(":") { self.at.number()? } else { 0 } }))
    }

    /// Binds a value to its label, and reads its source name and position.
    fn define(&mut self, label: Option<Mention<'a>>, value: Value) -> Result<()> {
        if let Some((label, start)) = label
            && self.values.insert(label, value).is_some()
        {
            return start.error(format!("`%{label}` is defined twice"));
        }
        self.builder.function.values[value].name = self.optional_name()?;
        self.builder.function.values[value].loc = self.loc()?;
        Ok(())
    }

    fn header(&mut self) -> Result<()> {
        self.at.expect("(")?;
        self.list(")", |this| {
            if this.at.eat("...") {
                this.builder.function.variadic = true;
                return Ok(());
            }
            this.at.expect("%")?;
            let label = this.mention("a parameter")?;
            this.at.expect(":")?;
            let param = this.builder.function.add_param(ty(&mut this.at)?);
            this.define(Some(label), param)
        })?;
        let function = &mut self.builder.function;
        if self.at.eat("->") {
            function.returns = ty(&mut self.at)?;
        }
        while flag(&mut self.at, semantics_flags(&mut function.semantics))
            || attribute(&mut self.at, &mut self.module.symbols[function.symbol])?
        {}
        self.builder.function.loc = self.loc()?;
        self.at.expect("{")?;
        self.at.end_line()
    }

    fn preamble(&mut self) -> Result<()> {
        loop {
            if self.at.sees("%") {
                self.inst(false)?;
            } else if self.at.eat_word("local") {
                self.at.expect("$")?;
                let (label, start) = self.mention("a local")?;
                let size = bracketed(&mut self.at, "size", |at| at.number())?;
                let data =
                    LocalData { size, escaped: self.at.eat_word("escaped"), name: self.optional_name()? };
                if self.locals.insert(label, self.builder.function.locals.push(data)).is_some() {
                    return start.error(format!("`${label}` is defined twice"));
                }
                self.at.end_line()?;
            } else {
                return Ok(());
            }
        }
    }

    fn block(&mut self) -> Result<()> {
        let (label, start) = self.mention("a block's label or `}`")?;
        if !self.blocks.is_empty() {
            self.builder.block = self.builder.function.add_block();
        }
        if self.blocks.insert(label, self.builder.block).is_some() {
            return start.error(format!("block `{label}` is defined twice"));
        }
        self.builder.function.blocks[self.builder.block].frequency =
            bracketed(&mut self.at, "freq", |at| at.number())?;
        self.at.expect(":")?;
        self.at.end_line()?;
        let terminator = loop {
            match self.terminator()? {
                Some(terminator) => break terminator,
                None => self.inst(true)?,
            }
        };
        let unusual = [("exception", EdgeKind::Exception), ("abnormal", EdgeKind::Abnormal)];
        while let Some((_, kind)) = unusual.iter().find(|(word, _)| self.at.eat_word(word)) {
            self.edge(kind.clone(), Vec::new())?;
        }
        self.builder.loc = self.loc()?;
        self.builder.terminate(terminator);
        self.at.end_line()
    }

    fn edge(&mut self, kind: EdgeKind, cases: Vec<(Cursor<'a>, Cursor<'a>)>) -> Result<()> {
        let to = self.mention("a block's label")?;
        self.edges.push(PendingEdge { from: self.builder.block, to, kind, cases });
        Ok(())
    }

    fn terminator_ends(&self) -> bool {
        self.at.at_line_end() || matches!(self.at.peek_word(), "at" | "exception" | "abnormal")
    }

    fn terminator(&mut self) -> Result<Option<Terminator>> {
        Ok(Some(if self.at.eat_word("jump") {
            self.edge(EdgeKind::Jump, Vec::new())?;
            Terminator::Jump
        } else if self.at.eat_word("br") {
            let test = self.operand()?;
            for kind in [EdgeKind::True, EdgeKind::False] {
                self.at.expect(",")?;
                self.edge(kind, Vec::new())?;
            }
            Terminator::Branch(test)
        } else if self.at.eat_word("switch") {
            let value = self.operand()?;
            while self.at.eat("[") {
                self.switch_arm()?;
            }
            Terminator::Switch(value)
        } else if self.at.eat_word("goto") {
            while !self.terminator_ends() {
                self.edge(EdgeKind::Jump, Vec::new())?;
                self.at.eat(",");
            }
            Terminator::Opaque
        } else if self.at.eat_word("ret") {
            Terminator::Return((!self.terminator_ends()).then(|| self.operand()).transpose()?)
        } else if self.at.eat_word("unreachable") {
            Terminator::Unreachable
        } else {
            return Ok(None);
        }))
    }

    fn switch_arm(&mut self) -> Result<()> {
        let kind = if self.at.eat_word("default") { EdgeKind::Default } else { EdgeKind::Case([].into()) };
        let cases = self.list(":", |this| {
            let low = this.at;
            this.at.numeral();
            if !this.at.eat("..") {
                return Ok((low, low));
            }
            let high = this.at;
            this.at.numeral();
            Ok((low, high))
        })?;
        self.edge(kind, cases)?;
        self.at.expect("]")
    }

    fn operand(&mut self) -> Result<Value> {
        if self.at.eat("%") {
            let mention = self.mention("a value's name")?;
            return Ok(self.values.get(mention.0).copied().unwrap_or_else(|| {
                let stand_in = self.builder.stand_in(Type::Opaque);
                self.forward.insert(stand_in, mention);
                stand_in
            }));
        }
        let mut start = self.at;
        match self.at.numeral() {
            "" => start.error("expected a value"),
            "null" => Ok(self.builder.constant(Type::PTR, 0)),
            word @ ("true" | "false") => Ok(self.builder.constant(Type::Bool, (word == "true").into())),
            word => {
                self.at.expect(":")?;
                let ty = ty(&mut self.at)?;
                Ok(match ty {
                    _ if word == "undef" => self.builder.function.add_invariant(Op::Undef, ty),
                    Type::Float(_) => self.builder.function.add_invariant(Op::Float(start.number()?), ty),
                    _ => self.builder.constant(ty, pattern(start, ty)?),
                })
            }
        }
    }

    fn next_operand(&mut self) -> Result<Value> {
        self.at.expect(",")?;
        self.operand()
    }

    fn args(&mut self) -> Result<Box<[Value]>> {
        self.at.expect("(")?;
        Ok(self.list(")", Self::operand)?.into())
    }

    fn place(&mut self) -> Result<Place> {
        self.at.expect("[")?;
        let base =
            if self.at.eat("$") {
                let (label, start) = self.mention("a local")?;
                Base::Local(self.locals.get(label).map_or_else(
                    || start.error(format!("there is no local `${label}`")),
                    |&local| Ok(local),
                )?)
            } else if self.at.sees("@") {
                Base::Global(symbol(&mut self.at, self.module, SymbolKind::Variable(Global::default()))?)
            } else {
                Base::Pointer(self.operand()?)
            };
        let mut index = None;
        if self.at.eat("+") {
            let value = self.operand()?;
            self.at.expect("*")?;
            let stride = self.at.number()?;
            index = Some(Index {
                value,
                stride,
                count: self.at.eat_word("of").then(|| self.at.number()).transpose()?,
            });
        }
        self.at.expect(",")?;
        let offset = self.at.number()?;
        self.at.expect(",")?;
        let size = (!self.at.eat("?")).then(|| self.at.number()).transpose()?;
        let special = [("volatile", Access::Volatile), ("atomic", Access::Atomic)];
        let access = special
            .into_iter()
            .find(|(word, _)| self.at.eat_word(word))
            .map_or(Access::Plain, |named| named.1);
        self.at.expect("]")?;
        Ok(Place { base, index, offset, size, access })
    }

    fn inst(&mut self, in_block: bool) -> Result<()> {
        let mut label = None;
        if self.at.eat("%") {
            label = Some(self.mention("a value's name")?);
            self.at.expect("=")?;
        }
        let (word, start) = self.mention("an instruction or a terminator")?;
        let typed = !matches!(word, "store" | "fence");
        let ty = if typed { ty(&mut self.at) } else { Ok(Type::Void) };
        let mut incoming = None;
        let op = match word {
            "phi" | "select" | "fma" | "address" | "load" | "call" | "asm" | "opaque" if ty.is_err() => {
                Op::Undef
            }
            "phi" => {
                self.at.expect("[")?;
                incoming = Some(self.list("]", |this| {
                    let pred = this.mention("a block's label")?;
                    this.at.expect(":")?;
                    Ok((pred, this.operand()?))
                })?);
                Op::Phi([].into())
            }
            "select" => Op::Select(self.operand()?, self.next_operand()?, self.next_operand()?),
            "fma" => Op::Fma(self.operand()?, self.next_operand()?, self.next_operand()?),
            "address" => Op::Address(self.place()?),
            "load" => Op::Load(self.place()?),
            "store" => Op::Store(self.place()?, self.next_operand()?),
            "fence" => Op::Fence,
            "call" => {
                let callee = if self.at.sees("@") {
                    Callee::Direct(symbol(&mut self.at, self.module, SymbolKind::Function(Facts::default()))?)
                } else {
                    Callee::Indirect(self.operand()?)
                };
                Op::Call { callee, args: self.args()? }
            }
            "asm" => Op::Asm { template: self.name()?, args: self.args()? },
            "opaque" => {
                let (name, args) = (self.name()?, self.args()?);
                let Some(effects) = Effects::from_word(self.at.peek_word()) else {
                    return self.at.error("expected `none`, `reads` or `writes`");
                };
                self.at.word("effects")?;
                Op::Opaque { name, args, effects }
            }
            _ => match (UnaryOp::from_word(word), BinaryOp::from_word(word), Cmp::from_word(word)) {
                (None, None, None) => {
                    return start.error(format!("`{word}` is no instruction or terminator"));
                }
                _ if ty.is_err() => Op::Undef,
                (Some(op), ..) => Op::Unary(op, self.operand()?),
                (_, Some(op), _) => Op::Binary(op, self.operand()?, self.next_operand()?),
                (.., Some(cmp)) => Op::Compare(cmp, self.operand()?, self.next_operand()?),
            },
        };
        let ty = ty?;
        if !in_block && !op.is_invariant() {
            return start.error("this instruction needs a block");
        }
        let value =
            if in_block { self.builder.push(op, ty) } else { self.builder.function.add_invariant(op, ty) };
        self.phis.extend(incoming.map(|incoming| (value, start, incoming)));
        self.define(label, value)?;
        self.at.end_line()
    }

    fn tie_up(mut self) -> Result<Function> {
        let mut forward: Vec<_> = self.forward.iter().collect();
        forward.sort_by_key(|(stand_in, _)| **stand_in);
        for (&stand_in, (label, start)) in forward {
            let Some(&value) = self.values.get(label) else {
                return start.error(format!("`%{label}` is never defined"));
            };
            self.builder.function.values[stand_in].ty = self.builder.function[value].ty;
            self.builder.replace(stand_in, value);
        }
        let block = |(label, start): Mention| {
            self.blocks
                .get(label)
                .map_or_else(|| start.error(format!("there is no block `{label}`")), |&block| Ok(block))
        };
        let function = &mut self.builder.function;
        for PendingEdge { from, to, mut kind, cases } in self.edges {
            if let (EdgeKind::Case(spans), Terminator::Switch(value)) = (&mut kind, function[from].terminator)
            {
                let ty = function[value].ty;
                *spans = cases
                    .into_iter()
                    .map(|(low, high)| Ok((pattern(low, ty)?, pattern(high, ty)?)))
                    .collect::<Result<_>>()?;
            }
            function.add_edge(from, block(to)?, kind);
        }
        for (phi, start, incoming) in self.phis {
            let mut given = incoming
                .into_iter()
                .map(|(pred, arg)| Ok((block(pred)?, arg)))
                .collect::<Result<Vec<_>>>()?;
            given.sort_by_key(|&(pred, _)| pred);
            // Edges were added block by block, so the predecessors are in this order too.
            let preds = function[phi].block.into_iter().flat_map(|block| function.predecessors(block));
            if !preds.eq(given.iter().map(|&(pred, _)| pred)) {
                return start.error("a phi needs one argument for each edge into its block");
            }
            function.values[phi].op = Op::Phi(given.into_iter().map(|(_, arg)| arg).collect());
        }
        Ok(self.builder.finish())
    }
}
