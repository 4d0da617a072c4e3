//! Spells values and tests as the source might, for messages. What it writes must be true when read as C, so it
//! keeps each conversion that can change a value, and counts a pointer's steps in elements or else says `char *`.
//! Named values stop the descent, as does a depth limit, past which a part is `…`.

use crate::*;

const DEPTH: u32 = 4;
/// The most comparisons that are looked through to find a test. Each hint round a test adds one or two.
const MOST_WRAPPERS: u32 = 16;
const MOST_LABELS: usize = 6;
const UNKNOWN: &str = "…";
const AS_BYTES: &str = "(char *)";

#[derive(Clone, Copy)]
pub struct Spelling<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
    /// Without these, constants are numbers.
    pub quotes: Option<&'a Quotes>,
}

/// Text, and how loosely its outermost operator binds.
struct Phrase(String, Binding);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Binding {
    Postfix,
    Prefix,
    Infix,
}

impl Phrase {
    fn within(self, loosest: Binding) -> String {
        if self.1 > loosest { format!("({})", self.0) } else { self.0 }
    }

    fn prefixed(self, sign: &str) -> Self {
        Self(format!("{sign}{}", self.within(Binding::Prefix)), Binding::Prefix)
    }

    fn joined(self, sign: &str, right: Self) -> Self {
        Self(
            format!("{} {sign} {}", self.within(Binding::Prefix), right.within(Binding::Prefix)),
            Binding::Infix,
        )
    }

    fn plus(self, amount: i128) -> Self {
        self.joined(if amount < 0 { "-" } else { "+" }, atom(amount.unsigned_abs()))
    }
}

fn atom(text: impl ToString) -> Phrase {
    Phrase(text.to_string(), Binding::Postfix)
}

/// Where in an expression a part is.
#[derive(Clone, Copy)]
struct Context {
    /// How many more levels are spelled out.
    depth: u32,
    /// In a subscript or an argument, the source leaves a change of sign unsaid.
    implies_sign: bool,
}

impl Context {
    const TOP: Self = Self { depth: DEPTH, implies_sign: false };

    fn below(self) -> Self {
        Self { depth: self.depth.saturating_sub(1), ..self }
    }

    fn converting(self) -> Self {
        Self { implies_sign: true, ..self }
    }

    /// The cast that must be written to convert between these types, if any.
    fn cast(self, from: Type, to: Type) -> Option<String> {
        match (from, to) {
            (Type::Float(from), Type::Float(to)) if to.bits() < from.bits() => Some(float_cast(to)),
            (_, Type::Int(to)) => {
                let keeps = |from: IntType| match (from.signed, to.signed) {
                    _ if self.implies_sign => to.bits >= from.bits,
                    (true, false) => false,
                    (false, true) => to.bits > from.bits,
                    _ => to.bits >= from.bits,
                };
                let name = format!("({}int{}_t)", if to.signed { "" } else { "u" }, to.bits);
                (!from.as_int().is_some_and(keeps)).then_some(name)
            }
            _ => None,
        }
    }
}

impl Spelling<'_> {
    /// Such as `n`, `list->next` or `size(v) - 1`.
    pub fn value(self, value: Value) -> String {
        self.expression(value, Context::TOP).0
    }

    /// What a value is computed from, even if it has a name.
    pub fn definition(self, value: Value) -> String {
        self.operation(value, Context::TOP).0
    }

    /// The place that an instruction loads, stores or takes the address of.
    pub fn place(self, inst: Value) -> String {
        self.place_within(inst, Context::TOP).0
    }

    /// What a store writes.
    pub fn stored(self, store: Value, value: Value) -> String {
        self.quoted(store).map_or_else(|| self.value(value), |phrase| phrase.0)
    }

    /// The source's words for an instruction's constant operand.
    fn quoted(self, inst: Value) -> Option<Phrase> {
        let text = self.quotes?.operands.get(&inst)?;
        let is_whole = text.starts_with('\'') && text.len() <= 4
            || !text[text.ceil_char_boundary(1)..].contains(|c| " +-*/%<>".contains(c));
        let is_bracketed = text.rfind('(') == Some(0) && text.ends_with(')');
        Some(Phrase(text.clone(), if is_whole || is_bracketed { Binding::Prefix } else { Binding::Infix }))
    }

    /// A number in the words that the source uses where it tests `subject` for equality with it.
    pub fn number(self, subject: Value, decimal: String) -> String {
        let function = self.function;
        let is_match = |tested: Value, pattern| {
            self.plain(tested, Context::TOP) == subject
                && function[tested].ty.as_int().is_some_and(|int| int.decimal(pattern) == decimal)
        };
        let compared = function.values.iter().find_map(|(inst, data)| match data.op {
            Op::Compare(Cmp::Eq | Cmp::Ne, a, b) if is_match(a, function.constant(b)?) => self.quoted(inst),
            _ => None,
        });
        let label = || {
            function.edges.iter().find_map(|(edge, data)| {
                let (&[(low, high)], [only]) = (data.kind.cases(), &self.quotes?.labels.get(&edge)?[..])
                else {
                    return None;
                };
                (low == high && is_match(function[data.from].terminator.operand()?, low))
                    .then(|| only.clone())
            })
        };
        compared.map(|phrase| phrase.within(Binding::Prefix)).or_else(label).unwrap_or(decimal)
    }

    /// What holds when a branch or a switch takes this edge, such as `n <= 0`.
    pub fn condition(self, edge: Edge) -> Option<String> {
        let EdgeData { from, kind, .. } = &self.function[edge];
        let tested = self.function[*from].terminator.operand()?;
        let labels = |edge: &Edge| {
            let (spans, int) = (self.function[*edge].kind.cases(), self.function[tested].ty.as_int());
            let quoted = self.quotes.and_then(|quotes| quotes.labels.get(edge)).cloned();
            quoted.unwrap_or_else(|| spans.iter().filter_map(|&span| Some(int?.interval(span))).collect())
        };
        let listed = |mut words: Vec<String>, equal, within| {
            if words.len() > MOST_LABELS {
                words.splice(MOST_LABELS.., [UNKNOWN.to_owned()]);
            }
            let subject = self.expression(tested, Context::TOP).within(Binding::Prefix);
            match &words[..] {
                [only] if !only.contains("..") => format!("{subject} {equal} {only}"),
                _ => format!("{subject} {within} {{{}}}", words.join(", ")),
            }
        };
        match kind {
            EdgeKind::True | EdgeKind::False => Some(self.test(tested, *kind == EdgeKind::True)),
            EdgeKind::Case(_) => Some(listed(labels(&edge), "==", "in")),
            EdgeKind::Default => {
                Some(listed(self.function[*from].succs.iter().flat_map(labels).collect(), "!=", "not in"))
            }
            _ => None,
        }
    }

    /// Whether an edge's test only reads the outcome of earlier ones, which a temporary has gathered.
    pub fn repeats_outcome(self, edge: Edge) -> bool {
        let tested = self.function[self.function[edge].from].terminator.operand();
        let is_flag = |value: Value| match &self.function[self.unwrapped(value)] {
            ValueData { op: Op::Phi(args), name: None, .. } => {
                args.iter().all(|&arg| self.function.constant(self.unwrapped(arg)).is_some())
            }
            _ => false,
        };
        tested.map(|tested| self.innermost_test(tested, true).0).is_some_and(|value| {
            match self.function[value].op {
                Op::Compare(_, a, b) => is_flag(a) && self.function.constant(b).is_some(),
                _ => self.is_gathered(value),
            }
        })
    }

    /// C++ gathers the outcome of `a || b` in a temporary, and tests that.
    fn is_gathered(self, value: Value) -> bool {
        matches!(self.function[value], ValueData { op: Op::Phi(_), name: None, ty: Type::Bool, .. })
    }

    /// Looks through the unnamed copies, conversions and comparisons with zero that a compiler wraps a test in.
    pub fn innermost_test(self, mut value: Value, mut holds: bool) -> (Value, bool) {
        let is_truth = |value: Value| self.function[self.unwrapped(value)].ty == Type::Bool;
        for _ in 0..MOST_WRAPPERS {
            let data = &self.function[value];
            (value, holds) = match data.op {
                _ if data.name.is_some() => break,
                Op::Compare(cmp @ (Cmp::Eq | Cmp::Ne), a, b)
                    if let Some(constant @ (0 | 1)) = self.function.constant(b)
                        && is_truth(a) =>
                {
                    (self.unwrapped(a), holds == ((cmp == Cmp::Ne) == (constant == 0)))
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
                let cmp = self.as_written(value, cmp);
                let cmp = if holds { cmp } else { cmp.negated(self.function[a].ty.is_float()) };
                self.comparison(value, cmp, a, b, Context::TOP).0
            }
            _ if self.is_gathered(value) => holds.to_string(),
            _ if holds => self.value(value),
            _ => self.expression(value, Context::TOP).prefixed("!").0,
        }
    }

    fn as_written(self, inst: Value, cmp: Cmp) -> Cmp {
        self.quotes.and_then(|quotes| quotes.comparisons.get(&inst)).copied().unwrap_or(cmp)
    }

    fn comparison(self, inst: Value, cmp: Cmp, a: Value, b: Value, context: Context) -> Phrase {
        let sign = match cmp {
            Cmp::Eq => "==",
            Cmp::Ne => "!=",
            Cmp::Lt => "<",
            Cmp::Le => "<=",
            Cmp::Gt => ">",
            Cmp::Ge => ">=",
            Cmp::LtGt => return self.call("islessgreater", &[a, b], context),
            Cmp::Unordered => return self.call("isunordered", &[a, b], context),
            _ => return self.comparison(inst, cmp.negated(true), a, b, context).prefixed("!"),
        };
        if let Some(quoted) = self.quoted(inst) {
            return self.expression(a, context).joined(sign, quoted);
        }
        // Compilers turn `u < 0x80` into a test of the sign.
        if let (Cmp::Lt | Cmp::Ge, Some(0), Type::Int(to)) =
            (cmp, self.function.constant(b), self.function[a].ty)
            && let ValueData { op: Op::Unary(UnaryOp::Convert, inner), name: None, .. } = self.function[a]
            && matches!(self.function[inner].ty, Type::Int(from) if from.bits == to.bits && to.signed && !from.signed)
        {
            let sign = if cmp == Cmp::Lt { ">=" } else { "<" };
            return self.expression(inner, context).joined(sign, atom(format!("{:#x}", to.min())));
        }
        self.expression(a, context).joined(sign, self.expression(b, context))
    }

    /// The value behind a few unnamed copies and conversions.
    pub fn unwrapped(self, value: Value) -> Value {
        self.behind(value, |_, _| true)
    }

    /// As [`Self::unwrapped`], but only through the conversions that need no cast.
    fn plain(self, value: Value, context: Context) -> Value {
        self.behind(value, |from, to| context.cast(from, to).is_none())
    }

    fn behind(self, mut value: Value, is_passed: impl Fn(Type, Type) -> bool) -> Value {
        for _ in 0..DEPTH {
            match self.function[value] {
                ValueData {
                    op: Op::Unary(UnaryOp::Copy | UnaryOp::Convert, inner), name: None, ty, ..
                } if is_passed(self.function[inner].ty, ty) => value = inner,
                _ => break,
            }
        }
        value
    }

    /// What computes a value that the source has no name for.
    fn unnamed(self, value: Value, context: Context) -> Option<Op> {
        let data = &self.function[self.plain(value, context)];
        data.name.is_none().then(|| data.op.clone())
    }

    fn expression(self, value: Value, context: Context) -> Phrase {
        let value = self.plain(value, context);
        match self.function[value].name {
            Some(name) if !matches!(self.function[value].op, Op::Load(_)) => atom(&self.function[name]),
            _ => self.operation(value, context),
        }
    }

    /// The test and the two arms, if a phi is the temporary of a `?:` with one condition.
    fn conditional(self, phi: Value) -> Option<[Value; 3]> {
        let function = self.function;
        let ValueData { op: Op::Phi(args), name: None, block: Some(block), .. } = &function[phi] else {
            return None;
        };
        let fork = |edge: Edge| match function[function[edge].from].preds[..] {
            [before] if function[edge].kind == EdgeKind::Jump => &function[before],
            _ => &function[edge],
        };
        let [one, other] = <[_; 2]>::try_from(&function[*block].preds[..]).ok()?.map(fork);
        let test = function[one.from].terminator.operand().filter(|_| one.from == other.from)?;
        match (&one.kind, &other.kind) {
            (EdgeKind::True, EdgeKind::False) => Some([test, args[0], args[1]]),
            (EdgeKind::False, EdgeKind::True) => Some([test, args[1], args[0]]),
            _ => None,
        }
    }

    fn operation(self, value: Value, context: Context) -> Phrase {
        let ValueData { op, ty, .. } = &self.function[value];
        let below = context.below();
        match *op {
            Op::Const(0) if ty.is_pointer() => atom("NULL"),
            Op::Const(pattern) if *ty == Type::Bool => atom(pattern != 0),
            Op::Const(pattern) => ty.as_int().map_or(atom(UNKNOWN), |int| atom(int.decimal(pattern))),
            Op::Float(float) => atom(format!("{float:?}")),
            _ if context.depth == 0 => atom(UNKNOWN),
            Op::Unary(UnaryOp::Convert, a) => match context.cast(self.function[a].ty, *ty) {
                Some(cast) => self.expression(a, below).prefixed(&cast),
                None => self.expression(a, below),
            },
            Op::Unary(UnaryOp::Copy, a) => self.quoted(value).unwrap_or_else(|| self.expression(a, below)),
            Op::Unary(UnaryOp::Neg, a) => self.expression(a, below).prefixed("-"),
            Op::Unary(UnaryOp::Not, a) => {
                self.expression(a, below).prefixed(if *ty == Type::Bool { "!" } else { "~" })
            }
            Op::Unary(op, a) => self.call(op.word(), &[a], below),
            Op::Binary(BinaryOp::And, a, _) if let Some(mask) = self.quoted(value) => {
                self.expression(a, below).joined("&", mask)
            }
            Op::Binary(op, a, b) => self.binary(op, a, b, below),
            Op::Compare(cmp, a, b) => self.comparison(value, self.as_written(value, cmp), a, b, below),
            Op::Phi(_) if let Some(parts) = self.conditional(value) => {
                let [test, yes, no] = parts.map(|part| self.expression(part, below).within(Binding::Prefix));
                Phrase(format!("{test} ? {yes} : {no}"), Binding::Infix)
            }
            Op::Load(_) => self.place_within(value, below),
            Op::Address(Place { base: Base::Global(symbol), .. })
                if self.module[symbol].name.starts_with('.') =>
            {
                atom("\"…\"")
            }
            Op::Address(Place { base: Base::Local(_) | Base::Global(_), index: None, offset, .. })
                if offset != 0 && self.function[value].name.is_none() =>
            {
                self.addressed(value, below).prefixed("&").prefixed(AS_BYTES).plus((offset / 8).into())
            }
            Op::Address(_) => self.addressed(value, below).prefixed("&"),
            Op::Call { callee: Callee::Direct(symbol), ref args } => {
                self.quoted_call(Some(value), &self.symbol(symbol), args, below)
            }
            Op::Call { callee: Callee::Indirect(pointer), ref args } => {
                self.call(&self.expression(pointer, below).within(Binding::Postfix), args, below)
            }
            _ => atom(UNKNOWN),
        }
    }

    fn binary(self, op: BinaryOp, a: Value, b: Value, context: Context) -> Phrase {
        let Some(sign) = infix(op) else { return self.call(op.word(), &[a, b], context) };
        let part = |value| self.expression(value, context);
        let is_float = |value| self.function[self.plain(value, context)].ty.is_float();
        match (op, self.signed(b), self.function[a].ty) {
            // Compilers turn `n - 2` into the addition of a constant with its top bit set, even an unsigned one.
            (BinaryOp::Add, Some(amount), _) => part(a).plus(amount),
            // They also take a factor out of `n * 2 - 262`, which leaves a constant that only wrapping makes right.
            (BinaryOp::Mul, Some(factor), Type::Int(int))
                if let Some(Op::Binary(BinaryOp::Add, term, addend)) = self.unnamed(a, context)
                    && let Some(addend) = self.signed(addend)
                    && let amount = int.sign_extend(addend.wrapping_mul(factor) as u128)
                    && addend.checked_mul(factor) != Some(amount) =>
            {
                part(term).joined("*", part(b)).plus(amount)
            }
            (BinaryOp::And | BinaryOp::Or | BinaryOp::Xor, Some(mask @ 16..), _) => {
                part(a).joined(sign, atom(format!("{mask:#x}")))
            }
            (BinaryOp::Div, _, Type::Float(float)) if !is_float(a) && !is_float(b) => {
                part(a).prefixed(&float_cast(float)).joined(sign, part(b))
            }
            (BinaryOp::PtrAdd, Some(amount @ (-1 | 1)), _) => part(a).plus(amount),
            (BinaryOp::PtrAdd, Some(amount), _) => part(a).prefixed(AS_BYTES).plus(amount),
            (BinaryOp::PtrAdd, None, _) => {
                let pointer = if self.is_scaled(b, context) { part(a).prefixed(AS_BYTES) } else { part(a) };
                pointer.joined(sign, self.expression(b, context.converting()))
            }
            (BinaryOp::PtrDiff, ..) => part(a).prefixed(AS_BYTES).joined(sign, part(b).prefixed(AS_BYTES)),
            _ => part(a).joined(sign, part(b)),
        }
    }

    /// A constant as two's complement, whatever its type.
    fn signed(self, value: Value) -> Option<i128> {
        Some(self.function[value].ty.as_int()?.sign_extend(self.function.constant(value)?))
    }

    /// Whether a count of bytes may be a multiple of an element's size. If not, the elements are bytes.
    fn is_scaled(self, bytes: Value, context: Context) -> bool {
        match self.unnamed(bytes, context.converting()) {
            Some(Op::Binary(BinaryOp::Add, inner, _) | Op::Unary(UnaryOp::Neg, inner)) => {
                context.depth == 0 || self.is_scaled(inner, context.below())
            }
            op => matches!(op, Some(Op::Binary(BinaryOp::Mul | BinaryOp::Shl, ..))),
        }
    }

    /// A count of bytes as one of elements of `size` bytes, if it is plainly whole.
    fn elements(self, bytes: Value, size: i128, context: Context) -> Option<Phrase> {
        let whole = |bytes| self.signed(bytes).filter(|bytes| bytes % size == 0).map(|bytes| bytes / size);
        let inner = |bytes| self.elements(bytes, size, context.below());
        match self.unnamed(bytes, context) {
            Some(Op::Const(_)) => whole(bytes).map(atom),
            _ if size == 1 => Some(self.expression(bytes, context)),
            _ if context.depth == 0 => None,
            Some(Op::Binary(BinaryOp::Mul, index, stride)) => Some(match whole(stride)? {
                1 => self.expression(index, context),
                -1 => self.expression(index, context).prefixed("-"),
                factor => self.expression(index, context).joined("*", atom(factor)),
            }),
            Some(Op::Binary(BinaryOp::Add, rest, more)) => Some(inner(rest)?.plus(whole(more)?)),
            Some(Op::Unary(UnaryOp::Neg, rest)) => Some(inner(rest)?.prefixed("-")),
            _ => None,
        }
    }

    fn call(self, name: &str, args: &[Value], context: Context) -> Phrase {
        self.quoted_call(None, name, args, context)
    }

    fn quoted_call(self, call: Option<Value>, name: &str, args: &[Value], context: Context) -> Phrase {
        let context = Context { depth: context.depth.min(2), implies_sign: true };
        let quoted = |position| self.quotes?.arguments.get(&(call?, position)).cloned();
        let spell = |(position, &arg)| quoted(position).unwrap_or_else(|| self.expression(arg, context).0);
        let args: Vec<_> = args.iter().enumerate().map(spell).collect();
        atom(format!("{name}({})", args.join(", ")))
    }

    /// Without its scopes, as the code beside it would name it.
    fn symbol(self, symbol: Symbol) -> String {
        let name = &self.module[symbol].name;
        let name = demangle(name.split('.').next().unwrap_or(name));
        names::parts(names::without_parameters(&name)).pop().unwrap_or_default().bare
    }

    /// What an address is of. The IR has no name for a field whose address is taken.
    fn addressed(self, address: Value, context: Context) -> Phrase {
        match self.function[address].op.place().map(|place| place.base) {
            Some(Base::Pointer(pointer)) => atom(format!("{}->{UNKNOWN}", self.postfix(pointer, context))),
            _ => self.place_within(address, context),
        }
    }

    fn postfix(self, value: Value, context: Context) -> String {
        self.expression(value, context).within(Binding::Postfix)
    }

    fn place_within(self, inst: Value, context: Context) -> Phrase {
        let data = &self.function[inst];
        let Some(place) = data.op.place() else { return atom(UNKNOWN) };
        let mut path = data.name.map_or("", |name| &self.function[name]).to_owned();
        if let (Some(index), 1) = (place.index, path.matches("[]").count()) {
            path = path.replace("[]", &format!("[{}]", self.expression(index.value, context.converting()).0));
        }
        // A load that is assigned to a variable has that variable's name.
        if path.starts_with(|c| c != '.' && c != '[') {
            return atom(path);
        }
        let pointer = match place.base {
            Base::Local(local) => {
                let name = self.function[local].name.map_or(UNKNOWN, |name| &self.function[name]);
                return atom(format!("{name}{path}"));
            }
            Base::Global(symbol) => return atom(self.symbol(symbol) + &path),
            Base::Pointer(pointer) => pointer,
        };
        let is_whole = path.is_empty() && place.offset == 0;
        if let Some(Op::Binary(BinaryOp::PtrAdd, start, bytes)) = self.unnamed(pointer, context) {
            // Only an access of a whole element tells an element's size.
            let size = place.size.filter(|bits| is_whole && *bits >= 8).map(|bits| i128::from(bits / 8));
            let index = size.and_then(|size| self.elements(bytes, size, context.converting()));
            let array = match self.unnamed(start, context) {
                Some(Op::Address(_)) => self.addressed(self.plain(start, context), context.below()).0,
                _ => self.postfix(start, context),
            };
            return atom(format!("{array}[{}]{path}", index.unwrap_or(atom(UNKNOWN)).0));
        }
        match path.strip_prefix('.') {
            Some(field) => atom(format!("{}->{field}", self.postfix(pointer, context))),
            None if is_whole => self.expression(pointer, context).prefixed("*"),
            None if path.is_empty() => atom(format!("{}->{UNKNOWN}", self.postfix(pointer, context))),
            None => atom(self.expression(pointer, context).prefixed("*").within(Binding::Postfix) + &path),
        }
    }
}

fn float_cast(float: FloatType) -> String {
    match float {
        FloatType::F32 => "(float)".into(),
        FloatType::F64 => "(double)".into(),
        FloatType::F80 => "(long double)".into(),
        FloatType::BF16 => "(__bf16)".into(),
        FloatType::F16 | FloatType::F128 => format!("(_Float{})", float.bits()),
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
