//! The versions that Clang's front end makes of `target_clones`, `target`, `target_version` and `cpu_specific`.
//!
//! It names each after its function and its target, and reaches them by an ifunc. Before any pass has run, the ifunc gives
//! way to a function that can hold a stub, and the bodies of `target_clones` to our own clones of the default.

use bstr::{BString, ByteSlice};
use primrose_planner::clones::Declared;
use primrose_planner::diagnostics::{Diagnostics, Location, Severity};
use primrose_versions::target::{Architecture, Dialect, Target};
use rustc_hash::FxHashSet;

use super::features::Switches;
use super::merge::function_of;
use crate::api::{Linkage, Module, Value, c_string};

/// The letter that follows a function's name in each `cpu_specific` body's.
const PROCESSORS: &str = "A=generic B=pentium C=pentium_pro D=pentium_mmx E=pentium_ii H=pentium_iii J=pentium_4 \
    K=pentium_m L=pentium_4_sse3 M=core_2_duo_ssse3 N=core_2_duo_sse4_1 O=atom c=atom_sse4_2 P=core_i7_sse4_2 \
    Q=core_aes_pclmulqdq d=atom_sse4_2_movbe i=goldmont R=sandybridge S=ivybridge V=haswell W=core_4th_gen_avx_tsx \
    X=broadwell Y=core_5th_gen_avx_tsx Z=knl b=skylake a=skylake_avx512 e=cannonlake j=knm";

/// One function's versions.
struct Versions {
    /// The function's own symbol.
    name: BString,
    /// There is none if nothing in the unit calls the function.
    ifunc: Option<Value>,
    members: Vec<(Target, Value)>,
    /// Their names show that they have one body.
    are_numbered: bool,
}

/// The hand-written versions, each with its own linkage. While the unit is optimised they are weak, so that nothing that
/// holds for one body is taken to hold for the function, and each is called as it is declared.
#[derive(Default)]
pub struct Held(Vec<(BString, Linkage)>);

impl Held {
    fn hold(&mut self, function: Value) {
        if !function.is_declaration() && function.linkage() != Linkage::WEAK_ANY {
            self.0.push((function.linker_name().into(), function.linkage()));
            function.set_linkage(Linkage::WEAK_ANY);
        }
    }

    pub fn release(self, module: Module) {
        for (symbol, linkage) in self.0 {
            function_of(module, &symbol).inspect(|function| function.set_linkage(linkage));
        }
    }
}

/// Tells the user of any that must keep their ifunc.
pub fn has_versions(architecture: Architecture, module: Module, notes: &mut Diagnostics) -> bool {
    let (found, unknown) = find(architecture, module);
    for symbol in unknown {
        let message = format!(
            "primrose: `{symbol}` is for a target that primrose does not know, so its function keeps Clang's ifunc"
        );
        notes.add(Severity::Note, Location::default(), message);
    }
    !found.is_empty()
}

/// `module` is as the front end made it.
pub fn adopt(architecture: Architecture, module: Module, declared: &mut Declared) -> Held {
    let mut held = Held::default();
    for versions in find(architecture, module).0 {
        let default = versions.members.iter().find(|(target, _)| target.is_default()).map(|&(_, body)| body);
        let is_same = |default: Value| versions.members.iter().all(|&(_, body)| has_same_body(body, default));
        let has_one_body =
            versions.are_numbered || architecture == Architecture::AArch64 && default.is_some_and(is_same);
        match default {
            Some(default) if has_one_body => versions.adopt_clones(default, declared),
            _ => versions.adopt_written(default, declared, &mut held),
        }
    }
    held
}

/// Also gives the symbols of versions whose targets cannot be read.
fn find(architecture: Architecture, module: Module) -> (Vec<Versions>, Vec<BString>) {
    let (mut found, mut unknown, mut taken) = (Vec::new(), Vec::new(), FxHashSet::default());
    for ifunc in module.all_ifuncs() {
        let Some(resolver) = ifunc.resolver().as_function() else { continue };
        let Some(name) = resolver.name().strip_suffix(b".resolver") else { continue };
        let mut bodies =
            Vec::from_iter(resolver.body().flat_map(Value::operands).filter_map(Value::as_function));
        bodies.retain(|body| body.name().starts_with(name) && taken.insert(*body));
        let read = |&body: &Value| {
            Ok((target_of(architecture, &body.name()[name.len()..]).ok_or(body.name())?, body))
        };
        match bodies.iter().map(read).collect::<Result<Vec<_>, &[u8]>>() {
            Ok(members) => {
                let are_numbered =
                    members.iter().any(|(_, body)| body.name()[name.len()..].starts_with(b".default."));
                found.push(Versions { name: name.into(), ifunc: Some(ifunc), members, are_numbered });
            }
            Err(symbol) => unknown.push(symbol.into()),
        }
    }
    // On x86, Clang makes no ifunc for overloads that the unit does not call.
    for body in module
        .definitions()
        .into_iter()
        .filter(|body| architecture == Architecture::X86_64 && !taken.contains(body))
    {
        let Some(dot) = body.name().find_byte(b'.') else { continue };
        let (name, suffix) = body.name().split_at(dot);
        let default = function_of(module, name).filter(|own| !own.is_declaration() && !taken.contains(own));
        let Some((default, target)) = default.zip(target_of(architecture, suffix)) else { continue };
        if Switches::of(architecture, body).is_none_or(|own| (own.implied() & target.features()).is_empty()) {
            continue;
        }
        match found.iter_mut().find(|versions| versions.name == name) {
            Some(versions) => versions.members.push((target, body)),
            None => {
                let members = vec![(Target::default_for(architecture), default), (target, body)];
                found.push(Versions { name: name.into(), ifunc: None, members, are_numbered: false });
            }
        }
    }
    (found, unknown)
}

/// From such as `.popcnt_sse4.2`, `.arch_x86-64-v3.1`, `.S` or `._Mbf16Msve2`.
fn target_of(architecture: Architecture, suffix: &[u8]) -> Option<Target> {
    let suffix = if suffix.is_empty() { "default" } else { suffix.to_str().ok()?.strip_prefix('.')? };
    let parse = |dialect, text: &str| Target::parse_in(dialect, architecture, text).ok();
    if let Some(features) = suffix.strip_prefix("_M") {
        return parse(Dialect::Features, &features.replace('M', "+"));
    }
    if let Some(name) =
        PROCESSORS.split_whitespace().find_map(|entry| entry.strip_prefix(suffix)?.strip_prefix('='))
    {
        return parse(Dialect::CpuSpecific, name);
    }
    let list = suffix.replace("arch_", "arch=").replace('_', ",");
    let numbered = list.rsplit_once('.').filter(|(_, number)| number.parse::<u32>().is_ok());
    numbered.and_then(|(list, _)| parse(Dialect::Features, list)).or_else(|| parse(Dialect::Overload, &list))
}

/// But for the numbers of their metadata and attributes.
fn has_same_body(one: Value, other: Value) -> bool {
    let body = |function: Value| {
        let (text, mut is_number) = (function.to_text(), false);
        let lines = text.lines().skip_while(|line| !line.starts_with(b"define")).skip(1);
        let keeps = |&byte: &u8| {
            let is_digit = byte.is_ascii_digit();
            is_number = if is_digit { is_number } else { matches!(byte, b'!' | b'#') };
            !(is_digit && is_number)
        };
        Vec::from_iter(lines.flatten().copied().filter(keeps))
    };
    !one.is_declaration() && body(one) == body(other)
}

impl Versions {
    fn adopt_clones(&self, default: Value, declared: &mut Declared) {
        let mut names = self.replace_ifunc(default);
        // On x86, callers that Clang compiled alone have a resolver of their own, which names every clone.
        for &(_, body) in self.members.iter().filter(|&&(_, body)| body != default) {
            names.extend(self.are_numbered.then(|| body.name().into()));
            body.give_way_to(default);
        }
        self.name_entry(default, &names);
        if !default.is_declaration() {
            default.add_attribute("noinline", 0);
        }
        let targets =
            self.members.iter().map(|(target, _)| target.clone()).filter(|target| !target.is_default());
        declared.add_targets(default.linker_name().into(), targets.collect());
    }

    fn adopt_written(&self, default: Option<Value>, declared: &mut Declared, held: &mut Held) {
        let entry = match (default.filter(|body| !body.is_declaration()), self.ifunc) {
            (None, Some(ifunc)) => self.add_trap(ifunc),
            (body, _) => {
                let entry = body.expect("versions with no ifunc have their default");
                let names = self.replace_ifunc(entry);
                self.name_entry(entry, &names);
                entry
            }
        };
        // The front end has seen for itself that a body cannot throw.
        if !self.members.iter().all(|(_, body)| body.has_attribute("nounwind")) {
            entry.remove_attribute("nounwind");
        }
        let symbols = self.members.iter().map(|(target, body)| (target.clone(), body.linker_name().into()));
        declared.add_named_versions(&entry.linker_name().into(), &Vec::from_iter(symbols));
        self.members.iter().map(|&(_, body)| body).chain([entry]).for_each(|body| held.hold(body));
    }

    /// A function in the ifunc's place, for a CPU that can run no version here.
    fn add_trap(&self, ifunc: Value) -> Value {
        let (module, model) = (ifunc.module(), self.members[0].1);
        let (entry, builder) = (ifunc.declare_again(b""), module.context().builder());
        entry.bind_as(ifunc);
        entry.set_convention(model.convention());
        for key in ["branch-target-enforcement", "sign-return-address", "sign-return-address-key"] {
            model.attribute_text(key).inspect(|value| entry.add_text_attribute(key, value));
        }
        builder.place_at_end(module.context().append_block(entry, c""));
        let trap = module.intrinsic("llvm.trap", &[]);
        builder.call(trap.content_type(), trap, &[]);
        builder.unreachable();
        let mut names = self.replace_ifunc(entry);
        names.sort();
        entry.set_name(&names[0]);
        entry.set_comdat(
            (!entry.linkage().is_private_to_module()).then(|| module.comdat_named(&c_string(entry.name()))),
        );
        names[1..].iter().for_each(|name| _ = entry.add_alias(name));
        entry
    }

    /// Gives the names that the ifunc had.
    fn replace_ifunc(&self, entry: Value) -> Vec<BString> {
        let Some(ifunc) = self.ifunc else { return Vec::new() };
        let (resolver, mut names) = (ifunc.resolver(), Vec::new());
        let is_generated = |alias: &Value| {
            alias.operand(0) == ifunc
                && matches!(alias.name().strip_prefix(&self.name[..]), Some(b"" | b".ifunc"))
        };
        for global in ifunc
            .module()
            .all_aliases()
            .into_iter()
            .filter(is_generated)
            .collect::<Vec<_>>()
            .into_iter()
            .chain([ifunc])
        {
            names.push(global.name().into());
            global.give_way_to(entry);
        }
        resolver.give_way_to(entry);
        names
    }

    /// Gives the default the function's own symbol. Other units may know it by its old one, or by one of `names`.
    fn name_entry(&self, entry: Value, names: &[BString]) {
        let old = Some(BString::from(entry.name())).filter(|old| !old.ends_with(b".default"));
        entry.set_name(&self.name);
        if entry.comdat().is_some() {
            entry.set_comdat(Some(entry.module().comdat_named(&c_string(self.name.clone()))));
        }
        if entry.linkage() == Linkage::EXTERNAL && !entry.is_declaration() {
            names
                .iter()
                .chain(&old)
                .filter(|name| **name != self.name)
                .for_each(|name| _ = entry.add_alias(name));
        }
    }
}
