//! What the front end's module says of each function and object.

use bstr::{BString, ByteSlice};
use primrose_whole::{Build, Declaration};
use rustc_hash::{FxHashMap, FxHashSet};

use super::fingerprint::Fingerprints;
use crate::api::{Attribute, Linkage, Module, Type, TypeKind, Value};
use crate::clang::Compile;
use crate::linkage::{binds_locally, is_for_shared_library};

/// Vtables of the three kinds.
const VIRTUAL_TABLES: [&str; 3] = ["_ZTV", "_ZTT", "_ZTC"];

/// Whether it has a symbol that means the same in every build. Private constants are only numbered.
pub fn is_declared(global: Value) -> bool {
    global.linkage() != Linkage::PRIVATE && !global.name().starts_with(b"llvm.")
}

pub fn of(compile: &Compile, source: Module, optimised: Module) -> Vec<Declaration> {
    let others = [source.all_variables(), source.all_aliases(), source.all_ifuncs()];
    let globals: Vec<_> =
        source.functions().chain(others.into_iter().flatten()).filter(|&own| is_declared(own)).collect();
    let positions: FxHashMap<Value, u32> = globals.iter().copied().zip(0..).collect();
    let (mut fingerprints, is_library) = (Fingerprints::new(source), is_for_shared_library(&compile.words));
    let mut later = Fingerprints::new(optimised);
    let declare = |&global: &Value| {
        let (name, linkage, is_variable) =
            (global.linker_name(), global.linkage(), global.as_global_variable().is_some());
        let is_inline =
            matches!(linkage, Linkage::LINK_ONCE_ODR | Linkage::WEAK_ODR | Linkage::AVAILABLE_EXTERNALLY);
        let is_repeated = !global.is_declaration() && (is_inline || linkage == Linkage::INTERNAL);
        let (fingerprint, uses) = if is_repeated { fingerprints.of(global) } else { Default::default() };
        // The optimiser may narrow a static variable, or run its constructor, in one build and not in another.
        let is_reshaped = |own: Value| later.of(own).0 != fingerprint;
        let is_static = is_variable && linkage == Linkage::INTERNAL;
        Declaration {
            symbol: name.into(),
            identity: if is_static { identity(name) } else { BString::default() },
            is_repeated,
            is_artificial: is_static && optimised.global_named(global.name()).is_some_and(is_reshaped),
            is_relied_on: linkage == Linkage::WEAK_ODR,
            // The front end lets a function be merged if the language gives no way to see its address.
            is_virtual: match is_variable {
                true => VIRTUAL_TABLES.iter().any(|start| name.starts_with_str(start)),
                false => global.may_be_merged(),
            },
            binds_locally: binds_locally(global, is_library),
            is_const: is_variable && global.is_constant_global(),
            convention: global
                .as_function()
                .filter(|own| !own.is_declaration())
                .map(convention)
                .unwrap_or_default(),
            fingerprint,
            uses: uses.iter().map(|used| positions[used]).collect(),
        }
    };
    globals.iter().map(declare).collect()
}

/// A static `n` of a C function is `f.n`, with a number after that if the name is taken.
fn identity(name: &[u8]) -> BString {
    let numbered = name.rsplit_once_str(".").filter(|(_, last)| last.iter().all(u8::is_ascii_digit));
    let stem = numbered.map_or(name, |(stem, _)| stem);
    if stem.contains(&b'.') { stem.into() } else { BString::default() }
}

/// The front end has turned each parameter into registers, or into a copy on the stack.
fn convention(function: Value) -> BString {
    let (layout, features) = (function.module().layout(), function.setting("target-features"));
    let [copied, result, aligned] = ["byval", "sret", "align"].map(Attribute::numbered);
    let has = |name: &str| features.split_str(",").any(|own| own == name.as_bytes());
    let passed = |ty: Type| {
        let size = if ty.has_fixed_size() { layout.size_of(ty) } else { 0 };
        // A vector that no register holds is split over several.
        let widest = if has("+avx512f") {
            64
        } else if has("+avx") {
            32
        } else {
            16
        };
        format!(
            "{}:{size}/{}",
            ty.kind().0,
            if ty.kind() == TypeKind::FIXED_VECTOR { size.min(widest) } else { 0 }
        )
    };
    let parameter = |(parameter, at): (Value, u32)| {
        let attribute = |kind| function.attribute_of_function(at, kind);
        match (attribute(copied), attribute(result)) {
            (Some(copy), _) => format!(
                "{}@{}",
                layout.size_of(copy.held_type()),
                attribute(aligned).map_or(0, Attribute::held_number)
            ),
            (_, Some(slot)) => format!("={}", layout.size_of(slot.held_type())),
            _ => passed(parameter.kind()),
        }
    };
    let parts = [passed(function.content_type().returned_type())]
        .into_iter()
        .chain(function.formals().zip(1..).map(parameter));
    parts.collect::<Vec<_>>().join(" ").into()
}

/// `described` has debug information.
pub fn mark_constants(described: Module, builds: &mut [Build]) {
    let is_const = |variable: &Value| {
        variable.declared_global().is_some_and(|own| own.is_declared_const(described.context()))
    };
    let constants: FxHashSet<_> =
        described.all_variables().into_iter().filter(is_const).map(Value::linker_name).collect();
    for declaration in builds.iter_mut().flat_map(|build| &mut build.declarations) {
        declaration.is_const |= constants.contains(&declaration.symbol[..]);
    }
}
