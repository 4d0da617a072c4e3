//! Refuses, as it is decoded, a function that lowering could not follow: one with an index that leads nowhere, or
//! with operands that would take unbounded stack or time. The IR's verifier checks the rest, once it is lowered.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{BlockId, Callee, Function, Node, NodeId, Reference, Statement, Type};

/// Lowering recurses on operands, which GIMPLE nests only a few deep.
const DEEPEST: u8 = 64;
/// A shared operand is lowered at each use. This bounds the nodes visited for each mention of one.
const MOST_VISITS: u64 = 64;

impl Serialize for Function {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Function {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let function = Self::deserialize(deserializer)?;
        let mut checker =
            Checker { function: &function, costs: Vec::new(), cost: Cost::default(), mentions: 0 };
        checker.all().ok_or_else(|| D::Error::custom("a function's tables do not fit together"))?;
        Ok(function)
    }
}

/// What it takes to lower a node.
#[derive(Clone, Copy, Default)]
struct Cost {
    depth: u8,
    visits: u64,
}

/// Each method gives `None` for a fault.
struct Checker<'a> {
    function: &'a Function,
    /// Of the nodes so far, which are the only ones that may be mentioned.
    costs: Vec<Cost>,
    /// Of the mentions since the last node.
    cost: Cost,
    mentions: u64,
}

fn holds(condition: bool) -> Option<()> {
    condition.then_some(())
}

fn within<T>(table: &[T], index: u32) -> Option<()> {
    holds((index as usize) < table.len())
}

impl Checker<'_> {
    fn all(&mut self) -> Option<()> {
        let Function { symbol, position, params, returns, blocks, texts, types, symbols, nodes, .. } =
            self.function;
        within(symbols, *symbol)?;
        within(texts, position.file)?;
        within(types, *returns)?;
        for (index, ty) in types.iter().enumerate() {
            match *ty {
                Type::Integer { bits, .. } | Type::Pointer { bits } => holds((1..=128).contains(&bits))?,
                Type::Vector { lane, .. } => within(&types[..index], lane)?,
                Type::Void | Type::Float { .. } | Type::Other => {}
            }
        }
        for node in nodes {
            self.node(node)?;
            let Cost { depth, visits } = std::mem::take(&mut self.cost);
            holds(depth < DEEPEST)?;
            self.costs.push(Cost { depth: depth + 1, visits: visits.saturating_add(1) });
        }
        self.mention(params)?;
        holds(!blocks.is_empty())?;
        for block in blocks {
            block.edges.iter().try_for_each(|edge| self.destination(edge.to))?;
            for (position, statement) in &block.statements {
                within(texts, position.file)?;
                self.statement(statement)?;
            }
        }
        holds(self.cost.visits <= MOST_VISITS * self.mentions)
    }

    fn mention<'n>(&mut self, nodes: impl IntoIterator<Item = &'n NodeId>) -> Option<()> {
        for &node in nodes {
            let Cost { depth, visits } = *self.costs.get(node as usize)?;
            self.cost =
                Cost { depth: depth.max(self.cost.depth), visits: visits.saturating_add(self.cost.visits) };
            self.mentions += 1;
        }
        Some(())
    }

    /// Nothing leads to the entry block.
    fn destination(&self, block: BlockId) -> Option<()> {
        holds(block != 0).and(within(&self.function.blocks, block))
    }

    fn node(&mut self, node: &Node) -> Option<()> {
        let Function { texts, types, symbols, .. } = self.function;
        within(types, node.ty())?;
        match node {
            Node::Name { name, initial, .. } => within(texts, *name).and(self.mention(initial)),
            Node::Register { name, .. } => within(texts, *name),
            Node::Local { variable, .. } => within(texts, variable.name),
            Node::Global { variable, symbol } => within(texts, variable.name).and(within(symbols, *symbol)),
            Node::Int { .. } | Node::Real { .. } => Some(()),
            Node::Memory { reference, spelling, .. } => {
                within(texts, *spelling).and(self.reference(reference))
            }
            Node::Address(reference) => self.reference(reference),
            Node::Expression { code, operands, .. } => within(texts, *code).and(self.mention(operands)),
        }
    }

    fn reference(&mut self, reference: &Reference) -> Option<()> {
        self.mention(reference.indices.iter().map(|index| &index.value).chain([&reference.base]))
    }

    fn statement(&mut self, statement: &Statement) -> Option<()> {
        let Function { texts, symbols, .. } = self.function;
        match statement {
            Statement::Assign { target, source } => self.mention([target, source]),
            Statement::Clobber(node) | Statement::Branch(node) => self.mention([node]),
            Statement::Phi { target, arguments } => {
                self.mention(arguments.iter().map(|(_, node)| node).chain([target]))
            }
            Statement::Call { target, callee, arguments } => {
                match *callee {
                    Callee::Direct(symbol) => within(symbols, symbol),
                    Callee::Builtin { symbol, code } => within(symbols, symbol).and(within(texts, code)),
                    Callee::Internal { name, .. } => within(texts, name),
                    Callee::Indirect(pointer) => self.mention([&pointer]),
                }?;
                self.mention(arguments.iter().chain(target))
            }
            Statement::Asm { template, outputs, inputs } => {
                within(texts, *template).and(self.mention(outputs.iter().chain(inputs)))
            }
            Statement::Switch { index, cases, .. } => {
                self.mention(cases.iter().flat_map(|case| [&case.low, &case.high]).chain([index]))
            }
            Statement::Return(value) => self.mention(value),
            Statement::Transfer(name) | Statement::Unknown(name) => within(texts, *name),
        }
    }
}
