//! What an instruction may write, and whether that spares a location.

use primrose_ir::{Access, Callee, Effects, Function, Module, Op, Place, Type, Value};

use super::{Location, Root, locate};
use crate::Assumptions;

/// One effect on memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Write<K> {
    At(Location<K>),
    /// Everything but the locals whose address is never taken.
    Shared,
    /// Nothing, if the callee's declaration is true.
    Promised,
}

impl<K: Copy + Eq> Write<K> {
    /// If the write leaves `location` as it was, what that assumes.
    pub fn spares(
        &self,
        location: &Location<K>,
        module: &Module,
        function: &Function,
    ) -> Option<Assumptions> {
        let shared = location.root.is_shared(function);
        match self {
            Self::At(written) => written.apart_from(location, module, function),
            Self::Shared => (!shared).then_some(Assumptions::empty()),
            Self::Promised => Some(Assumptions::DECLARATIONS.when(shared)),
        }
    }

    pub fn map<N: Copy + Eq>(self, rename: impl FnOnce(Location<K>) -> Location<N>) -> Write<N> {
        match self {
            Self::At(location) => Write::At(rename(location)),
            Self::Shared => Write::Shared,
            Self::Promised => Write::Promised,
        }
    }
}

/// Lists what `inst` may write. `summary` gives a callee's own list, where it is known. That list leaves
/// out the ways on which the callee does not return, so it serves only if `inst` has no other way out.
pub(crate) fn writes_of<'s>(
    module: &Module,
    function: &Function,
    inst: Value,
    summary: impl FnOnce(Callee) -> Option<&'s [Write<Value>]>,
    mut visit: impl FnMut(Write<Value>),
) {
    match &function[inst].op {
        Op::Load(place) if place.access != Access::Plain => visit(Write::Shared),
        Op::Store(place, _) => {
            visit(Write::At(locate(function, place)));
            if place.access != Access::Plain {
                visit(Write::Shared);
            }
        }
        Op::Asm { .. } | Op::Fence | Op::Opaque { effects: Effects::Writes, .. } => visit(Write::Shared),
        Op::Call { callee, args } => {
            let promised = module.facts(*callee).is_some_and(|facts| facts.effects != Effects::Writes);
            let known = if may_leave_early(function, inst) { None } else { summary(*callee) };
            match known {
                Some(writes) if writes.is_empty() || !promised => {
                    writes.iter().for_each(|write| visit(write.map(|at| in_caller(function, at, args))));
                }
                _ => visit(if promised { Write::Promised } else { Write::Shared }),
            }
        }
        _ => {}
    }
}

/// Whether [`writes_of`] can list anything for an instruction.
pub(crate) fn may_write(op: &Op) -> bool {
    match op {
        Op::Load(place) => place.access != Access::Plain,
        Op::Opaque { effects, .. } => *effects == Effects::Writes,
        _ => matches!(op, Op::Store(..) | Op::Call { .. } | Op::Asm { .. } | Op::Fence),
    }
}

/// Whether storing a value of type `ty` at `place` loses none of its bits.
pub(crate) fn keeps_whole(place: &Place, ty: Type) -> bool {
    ty.as_int().is_none_or(|int| place.size.is_some_and(|size| size >= int.bits.into()))
}

/// Whether control may leave the block while `inst` is unfinished.
pub(crate) fn may_leave_early(function: &Function, inst: Value) -> bool {
    function[inst].block.is_some_and(|block| {
        function[block].insts.last() == Some(&inst)
            && function[block].succs.iter().any(|&edge| !function[edge].kind.is_normal())
    })
}

/// A location that a callee writes, as its caller sees it.
fn in_caller(function: &Function, at: Location<Value>, args: &[Value]) -> Location<Value> {
    let Root::Argument(position) = at.root else { return at };
    match args.get(position as usize).filter(|&&arg| function[arg].ty.is_pointer()) {
        Some(&arg) => {
            Location { root: Root::Pointer(arg), ..at }.resolved(|pointer| super::shape_of(function, pointer))
        }
        None => Location::at(Root::Anywhere),
    }
}
