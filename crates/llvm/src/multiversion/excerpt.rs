//! Cuts a module down to some of its functions.

use anyhow::Result;
use bstr::BString;

use crate::api::{Linkage, Module, Value};

/// Before the name of a declaration that stands for something in the unit. It keeps a `static` function from being taken
/// for the C library's, and a call of a function from being taken for a call of its clone.
const ORIGINAL: &[u8] = b"primrose.original.";

/// The name in the unit of what a declaration stands for.
pub fn original_name(declaration: Value) -> Option<&'static [u8]> {
    declaration.name().strip_prefix(ORIGINAL)
}

fn stand_in_name(global: Value) -> Vec<u8> {
    [ORIGINAL, global.name()].concat()
}

/// Has all that refers to a function refer to the unit's.
pub fn refer_to_original(function: Value) {
    let name = stand_in_name(function);
    function
        .replace_uses(function.module().global_named(&name).unwrap_or_else(|| function.declare_again(&name)));
}

/// Leaves the bodies of `kept` in a snapshot, under their own names: passes know not to call `memset` from `memset`. All
/// else is declared, but for constants, which may be folded, and are copied if the optimised `unit` has lost them.
pub fn for_cloning(snapshot: Module, kept: &[Value], unit: Module) -> Result<()> {
    let is_in_unit =
        |global: Value| unit.global_named(global.name()).is_some_and(|own| !own.is_declaration());
    let mark = |global: Value| {
        if global.linkage().is_private_to_module() || !is_in_unit(global) {
            global.set_name(&stand_in_name(global));
        }
    };
    snapshot.clear_assembly();
    delete_lists(snapshot);
    snapshot.all_aliases().into_iter().chain(snapshot.all_ifuncs()).for_each(|alias| {
        mark(alias);
        declare_instead(alias);
    });
    for function in snapshot.definitions() {
        if kept.contains(&function) {
            refer_to_original(function);
        } else {
            mark(function);
        }
    }
    drop_bodies(snapshot, kept)?;
    for variable in snapshot.all_variables().into_iter().filter(|variable| !variable.is_declaration()) {
        let is_fixed = variable.is_constant_global() && !variable.linkage().is_replaceable();
        variable.clear_metadata();
        if !is_in_unit(variable) && (is_fixed || is_sanitizer_data(variable)) {
            continue;
        }
        mark(variable);
        variable.set_comdat(None);
        variable.set_linkage(if is_fixed { Linkage::AVAILABLE_EXTERNALLY } else { Linkage::EXTERNAL });
        if !is_fixed {
            variable.set_content(None);
        }
    }
    snapshot.run_passes(c"globaldce")
}

/// Leaves the bodies of the functions with these symbols, and the unit's own constants, which are compared with them.
pub fn for_trial(unit: Module, symbols: &[BString]) -> Result<()> {
    let mut kept = unit.definitions();
    kept.retain(|function| symbols.iter().any(|symbol| symbol == function.linker_name()));
    delete_lists(unit);
    unit.all_aliases().into_iter().chain(unit.all_ifuncs()).for_each(declare_instead);
    for variable in unit.all_variables().into_iter().filter(|variable| !variable.is_declaration()) {
        variable.set_comdat(None);
        if !(variable.is_constant_global() && variable.linkage().is_private_to_module()) {
            variable.set_linkage(Linkage::AVAILABLE_EXTERNALLY);
        }
    }
    drop_bodies(unit, &kept)?;
    unit.run_passes(c"globaldce")
}

/// The lists of constructors, and of what must be kept.
pub fn delete_lists(module: Module) {
    module
        .all_variables()
        .into_iter()
        .filter(|own| own.linkage() == Linkage::APPENDING)
        .for_each(Value::delete);
}

fn declare_instead(alias: Value) {
    let (name, declaration) = (alias.name().to_vec(), alias.declare_again(b""));
    alias.give_way_to(declaration);
    declaration.set_name(&name);
}

/// The pass keeps what is known of each function, and whether it binds within the module.
fn drop_bodies(module: Module, kept: &[Value]) -> Result<()> {
    for function in module.definitions() {
        function.set_comdat(None);
        function.set_linkage(if kept.contains(&function) {
            Linkage::EXTERNAL
        } else {
            Linkage::AVAILABLE_EXTERNALLY
        });
    }
    module.run_passes(c"elim-avail-extern")
}

/// It has no name to find it by, and only says where a check is and whether that has been reported.
fn is_sanitizer_data(variable: Value) -> bool {
    variable.name().is_empty()
        && variable.users().all(|user| user.callee_name().starts_with(b"__ubsan_handle"))
}
