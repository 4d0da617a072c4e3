//! Builds a function from code that assigns its variables many times.
//!
//! Each read of a variable gets a stand-in value. [`Builder::finish`] then places phis on the iterated
//! dominance frontiers where the variable is live (Cytron et al., pruned), and one walk down the dominator
//! tree replaces each stand-in by the definition that reaches it. Blocks may be filled in any order.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::FxHashMap;

use crate::graph::Dominators;
use crate::{Block, Effects, EntityRef, Function, Loc, Name, Op, Terminator, Type, Value, well_typed};

/// A variable that may be assigned many times.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Variable(u32);
entity_impl!(Variable, "var");

struct VariableData {
    ty: Type,
    name: Option<Name>,
    assigned_in: Vec<Block>,
    /// The blocks that read it before they assign it.
    exposed_in: Vec<Block>,
}

/// What one block does with the variables.
#[derive(Clone, Default)]
struct Traffic {
    stand_ins: Vec<(Variable, Value)>,
    phis: Vec<(Variable, Value)>,
    assignments: Vec<(Variable, Value)>,
}

pub struct Builder {
    /// The function so far. Add blocks, edges, locals and parameters to it directly.
    pub function: Function,
    /// Where new instructions go.
    pub block: Block,
    /// The position that new instructions get.
    pub loc: Option<Loc>,
    names: FxHashMap<Box<str>, Name>,
    constants: FxHashMap<(Type, u128), Value>,
    variables: PrimaryMap<Variable, VariableData>,
    latest: FxHashMap<(Block, Variable), Value>,
    traffic: SecondaryMap<Block, Traffic>,
    replacements: SecondaryMap<Value, Option<Value>>,
}

impl Builder {
    pub fn new(function: Function) -> Self {
        Self {
            block: function.entry(),
            loc: None,
            names: function.names.iter().map(|(name, text)| (text.clone(), name)).collect(),
            constants: FxHashMap::default(),
            variables: PrimaryMap::new(),
            latest: FxHashMap::default(),
            traffic: SecondaryMap::new(),
            replacements: SecondaryMap::new(),
            function,
        }
    }

    pub fn name(&mut self, text: &str) -> Name {
        if let Some(&name) = self.names.get(text) {
            return name;
        }
        let name = self.function.names.push(text.into());
        self.names.insert(text.into(), name);
        name
    }

    /// An integer, boolean or pointer constant. Bits beyond the type's width are dropped.
    pub fn constant(&mut self, ty: Type, pattern: u128) -> Value {
        let pattern = pattern & ty.as_int().expect("the type of a constant is an integer's").mask();
        *self
            .constants
            .entry((ty, pattern))
            .or_insert_with(|| self.function.add_invariant(Op::Const(pattern), ty))
    }

    pub fn push(&mut self, op: Op, ty: Type) -> Value {
        let value = self.function.append(self.block, op, ty);
        self.function.values[value].loc = self.loc;
        value
    }

    /// Adds an operation that is not modelled.
    pub fn opaque(&mut self, name: &str, args: &[Value], effects: Effects, ty: Type) -> Value {
        let op = Op::Opaque { name: self.name(name), args: args.into(), effects };
        self.push(op, ty)
    }

    /// Adds an operation with no effects if its types suit it, and otherwise an opaque one.
    pub fn checked(&mut self, name: &str, op: Op, ty: Type) -> Value {
        if well_typed(&self.function, &op, ty) {
            self.push(op, ty)
        } else {
            self.opaque(name, &op.operands(), Effects::None, ty)
        }
    }

    /// Ends the current block. Its edges are added separately.
    pub fn terminate(&mut self, terminator: Terminator) {
        let block = &mut self.function.blocks[self.block];
        (block.terminator, block.terminator_loc) = (terminator, self.loc);
    }

    /// A value to use now and to [replace](Self::replace) once its definition exists.
    pub fn stand_in(&mut self, ty: Type) -> Value {
        self.function.add_invariant(Op::Undef, ty)
    }

    /// Makes every use of a stand-in a use of `value`, when the function is finished.
    pub fn replace(&mut self, stand_in: Value, value: Value) {
        self.replacements[stand_in] = Some(value);
    }

    pub fn variable(&mut self, ty: Type, name: Option<Name>) -> Variable {
        self.variables.push(VariableData { ty, name, assigned_in: Vec::new(), exposed_in: Vec::new() })
    }

    pub fn assign(&mut self, variable: Variable, value: Value) {
        self.latest.insert((self.block, variable), value);
        self.traffic[self.block].assignments.push((variable, value));
        self.variables[variable].assigned_in.push(self.block);
    }

    /// The variable's value at the end of the current block as it stands.
    pub fn read(&mut self, variable: Variable) -> Value {
        if let Some(&value) = self.latest.get(&(self.block, variable)) {
            return value;
        }
        let stand_in = self.stand_in(self.variables[variable].ty);
        self.latest.insert((self.block, variable), stand_in);
        self.traffic[self.block].stand_ins.push((variable, stand_in));
        self.variables[variable].exposed_in.push(self.block);
        stand_in
    }

    pub fn finish(self) -> Function {
        self.finish_renumbered().0
    }

    /// Finishes the function, and tells what each value that the builder gave out has become.
    pub fn finish_renumbered(mut self) -> (Function, PrimaryMap<Value, Value>) {
        if !self.variables.is_empty() {
            let dominators = Dominators::new(&self.function);
            self.place_phis(&dominators);
            self.rename(&dominators);
        }
        self.drop_stand_ins()
    }

    fn place_phis(&mut self, dominators: &Dominators) {
        let frontiers = dominance_frontiers(&self.function, dominators);
        // Each mark holds the last variable for which it was true of the block.
        let mut assigns = SecondaryMap::<Block, Option<Variable>>::new();
        let (mut live, mut merges) = (assigns.clone(), assigns.clone());
        for (variable, data) in &mut self.variables {
            let mark = Some(variable);
            data.assigned_in.iter().for_each(|&block| assigns[block] = mark);
            data.exposed_in.iter().for_each(|&block| live[block] = mark);
            while let Some(block) = data.exposed_in.pop() {
                for pred in self.function.predecessors(block) {
                    if assigns[pred] != mark && std::mem::replace(&mut live[pred], mark) != mark {
                        data.exposed_in.push(pred);
                    }
                }
            }
            data.assigned_in.dedup();
            while let Some(block) = data.assigned_in.pop() {
                for &join in &frontiers[block] {
                    if live[join] != mark || std::mem::replace(&mut merges[join], mark) == mark {
                        continue;
                    }
                    // An edge from an unreachable block keeps this argument.
                    let undef = self.function.add_invariant(Op::Undef, data.ty);
                    let args = vec![undef; self.function[join].preds.len()];
                    let phi = self.function.append(join, Op::Phi(args.into()), data.ty);
                    self.function.values[phi].name = data.name;
                    self.traffic[join].phis.push((variable, phi));
                    if !self.function.predecessors(join).any(|pred| !dominators.is_reachable(pred)) {
                        self.replacements[undef] = Some(phi);
                    }
                    data.assigned_in.push(join);
                }
            }
        }
        for (block, data) in &mut self.function.blocks {
            data.insts.rotate_right(self.traffic[block].phis.len());
        }
    }

    fn rename(&mut self, dominators: &Dominators) {
        let mut position = SecondaryMap::new();
        for data in self.function.blocks.values() {
            data.preds.iter().enumerate().for_each(|(index, &edge)| position[edge] = index);
        }
        // For each variable, its definitions down the dominator tree, with the blocks that make them.
        let mut reaching = SecondaryMap::<Variable, Vec<(Block, Value)>>::new();
        let current = |stack: &mut Vec<(Block, Value)>, block| {
            while stack.pop_if(|(above, _)| !dominators.dominates(*above, block)).is_some() {}
            stack.last().map(|&(_, value)| value)
        };
        for &block in dominators.preorder() {
            let traffic = &self.traffic[block];
            for &(variable, phi) in &traffic.phis {
                reaching[variable].push((block, phi));
            }
            for &(variable, stand_in) in &traffic.stand_ins {
                self.replacements[stand_in] = current(&mut reaching[variable], block);
            }
            for &(variable, value) in &traffic.assignments {
                reaching[variable].push((block, value));
            }
            for edge in self.function[block].succs.clone() {
                for &(variable, phi) in &self.traffic[self.function[edge].to].phis {
                    let ty = self.function[phi].ty;
                    let value = current(&mut reaching[variable], block)
                        .unwrap_or_else(|| self.function.add_invariant(Op::Undef, ty));
                    if let Op::Phi(args) = &mut self.function.values[phi].op {
                        args[position[edge]] = value;
                    }
                }
            }
        }
    }

    /// Closes the gaps that replaced values leave, so that every value in the arena is a real one.
    fn drop_stand_ins(mut self) -> (Function, PrimaryMap<Value, Value>) {
        let old = std::mem::take(&mut self.function.values);
        let mut renumbered = PrimaryMap::<Value, Value>::with_capacity(old.len());
        for (value, data) in old {
            let kept = self.replacements[value].is_none();
            renumbered.push(if kept { self.function.values.push(data) } else { value });
        }
        let mut chain = Vec::new();
        for mut value in renumbered.keys() {
            while let Some(next) = self.replacements[value].take() {
                chain.push(value);
                value = next;
            }
            chain.drain(..).for_each(|stand_in| renumbered[stand_in] = renumbered[value]);
        }
        let renumber = |value: &mut Value| *value = renumbered[*value];
        self.function.params.iter_mut().for_each(renumber);
        for data in self.function.values.values_mut() {
            data.op.map_operands(|operand| renumbered[operand]);
        }
        for data in self.function.blocks.values_mut() {
            data.insts.iter_mut().chain(data.terminator.operand_mut()).for_each(renumber);
        }
        (self.function, renumbered)
    }
}

/// For each block, the joins where its dominance ends (Cooper, Harvey and Kennedy).
fn dominance_frontiers(function: &Function, dominators: &Dominators) -> SecondaryMap<Block, Vec<Block>> {
    let mut frontiers = SecondaryMap::<Block, Vec<Block>>::new();
    for join in (0..function.blocks.len()).map(Block::new) {
        let Some(top) = dominators.idom(join) else { continue };
        for mut runner in function.predecessors(join).filter(|&pred| dominators.is_reachable(pred)) {
            while runner != top && frontiers[runner].last() != Some(&join) {
                frontiers[runner].push(join);
                runner = dominators.idom(runner).expect("`top` dominates each predecessor");
            }
        }
    }
    frontiers
}
