//! The ways into the running build: the stubs of functions, the lists of constructors, and the loading of constants.

use bstr::{BString, ByteVec};
use indexmap::IndexMap;
use object::elf;
use primrose_base::Architecture;
use primrose_versions::dispatch::{Choice, Dispatcher, Frame, Key, Syntax};
use primrose_versions::target::{FeatureSet, Target};

use crate::binding::{Binding, Destination, Mark};
use crate::entities::{Definition, EntityId};
use crate::layout::Layout;
use crate::objects::{DEFAULT, Section, Symbol};
use crate::roles::Role;
use crate::syntax::{declare, enter, hidden, line, quoted};

/// Each list of targets has its own comdat group that defines this, so two lists cannot be linked.
const ONE_LIST: &str = "__primrose_whole_needs_the_same_targets_for_every_file_of_a_module";

/// Right after the detectors, and before any constructor that a program may have.
const LOADERS: &[u8] = b".init_array.00001";

/// Or the function's own, if that is more.
const STUB_ALIGNMENT: u64 = 16;

const ENDBR64: [u8; 4] = [0xf3, 0x0f, 0x1e, 0xfa];

pub fn write(layout: &Layout, targets: &[Target], baseline: FeatureSet) -> Vec<u8> {
    let binding = layout.binding;
    let architecture = binding.entities.objects.architecture;
    let dispatcher = Dispatcher::new(architecture, baseline, Syntax::Att);
    let mut entries =
        Entries { layout, binding, targets, architecture, dispatcher, text: Vec::new(), routines: 0 };
    entries.function_stubs();
    entries.lists_of_calls();
    layout.loaded.iter().for_each(|&constant| entries.loader(constant));
    entries.demands();
    entries.text.push_str(entries.dispatcher.finish());
    entries.text
}

struct Entries<'a> {
    layout: &'a Layout<'a>,
    binding: &'a Binding<'a>,
    targets: &'a [Target],
    architecture: Architecture,
    dispatcher: Dispatcher,
    text: Vec<u8>,
    routines: usize,
}

impl Entries<'_> {
    fn by_architecture(&self, x86: &'static str, aarch64: &'static str) -> &'static str {
        match self.architecture {
            Architecture::X86_64 => x86,
            Architecture::AArch64 => aarch64,
        }
    }

    fn enter(&mut self, name: &[u8], kind: u32, flags: u32, group: Option<&[u8]>) {
        let section = Section { name, kind, flags: (elf::SHF_ALLOC | flags).into(), ..Section::default() };
        enter(&mut self.text, &section, group, "", None);
    }

    /// A function with each of `names`, which goes on at the running build's symbol among `versions`. `rest` ends it.
    fn stub(&mut self, names: &[(BString, Symbol)], group: Option<&[u8]>, versions: &[BString], rest: &[u8]) {
        self.enter(
            &[b".text.", &names[0].0[..], b".stub"].concat(),
            elf::SHT_PROGBITS,
            elf::SHF_EXECINSTR,
            group,
        );
        let sections = names.iter().filter_map(|(_, symbol)| symbol.section);
        let alignments = sections.map(|own| self.binding.entities.objects.sections[own].alignment);
        self.text.push_str(format!("\t.balign {}\n", alignments.fold(STUB_ALIGNMENT, u64::max)));
        for (name, symbol) in names {
            declare(&mut self.text, name, symbol);
            line(&mut self.text, &[&quoted(name), b":"]);
        }
        self.text.extend(b"\t.cfi_startproc\n");
        let landing_pad = format!("\t.byte {}\n", ENDBR64.map(|byte| byte.to_string()).join(","));
        self.text.push_str(if self.architecture == Architecture::X86_64 {
            &landing_pad
        } else {
            "\thint 34\n"
        });
        let versions: Vec<_> = versions.iter().map(|name| quoted(name)).collect();
        // A test is needless if the next one has the same version, and holds wherever this one does.
        let is_needed = |&build: &usize| {
            build == DEFAULT
                || self.binding.sharing.fallbacks[build] != build - 1
                || versions[build] != versions[build - 1]
        };
        let choice = |build: usize| Choice { target: &self.targets[build], symbol: &versions[build] };
        let choices: Vec<_> = (0..versions.len()).filter(is_needed).map(choice).collect();
        self.text.extend(self.dispatcher.stub(&choices, Frame { in_cfi: true, signing_key: Some(Key::A) }));
        self.text.extend([rest, b"\t.cfi_endproc\n"].concat());
        for (name, _) in names {
            line(&mut self.text, &[b"\t.size ", &quoted(name), b", .-", &quoted(name)]);
        }
    }

    /// A stub with a name of its own, which it gives.
    fn routine(&mut self, group: Option<&[u8]>, versions: &[BString], rest: &[u8]) -> BString {
        let name = BString::from(format!("__primrose_whole_routine{}", self.routines));
        self.routines += 1;
        self.stub(
            &[(name.clone(), Symbol { kind: elf::STT_FUNC, ..Symbol::default() })],
            group,
            versions,
            rest,
        );
        name
    }

    /// Names that have the same versions are one function, with one address.
    fn function_stubs(&mut self) {
        let (binding, entities) = (self.binding, self.binding.entities);
        let mut aliases = IndexMap::<_, Vec<_>>::new();
        for id in entities.all.keys().filter(|&id| binding.has_stub(id)) {
            let place = |own: Definition| (own.section, entities.symbol(own).map(|symbol| symbol.value));
            let places: Vec<_> =
                (0..self.targets.len()).map(|build| binding.used(id, build).map(place)).collect();
            aliases.entry(places).or_default().push(id);
        }
        for mut ids in aliases.into_values() {
            let symbol = |id: &EntityId| entities.symbol(entities.all[*id].first());
            ids.sort_by_key(|id| symbol(id).map(Symbol::is_local));
            let mut names: Vec<_> =
                ids.iter().filter_map(symbol).map(|own| (own.name.into(), *own)).collect();
            let marked = ids
                .iter()
                .filter_map(|&id| entities.all[id].first().symbol)
                .filter(|&own| binding.has_mark(own, Mark::Address));
            names.extend(
                marked.map(|own| (Mark::Address.on(&entities.objects.symbols[own]), hidden(elf::STB_GLOBAL))),
            );
            self.function_stub(ids[0], &names);
        }
    }

    fn function_stub(&mut self, id: EntityId, names: &[(BString, Symbol)]) {
        let (binding, first) = (self.binding, self.binding.entities.all[id].first());
        let (mut versions, mut rest) = (Vec::<BString>::new(), Vec::new());
        for build in 0..self.targets.len() {
            let lower = versions.get(binding.sharing.fallbacks[build]).cloned();
            versions.push(match (binding.used(id, build).and_then(|own| own.symbol), lower) {
                (Some(symbol), _) => binding.name(symbol),
                // Any file that has this version overrides the stand-in.
                (None, Some(lower)) if binding.is_inline(first) => {
                    let name = binding.version_name(&names[0].0, build);
                    declare(&mut rest, &name, &hidden(elf::STB_WEAK));
                    line(
                        &mut rest,
                        &[
                            &quoted(&name),
                            self.by_architecture(":\n\tjmp ", ":\n\tb ").as_bytes(),
                            &quoted(&lower),
                        ],
                    );
                    name
                }
                (None, Some(lower)) => lower,
                // Only the builds that define it can call it.
                (None, None) => {
                    let name = format!(".Lprimrose_{id}");
                    rest.push_str(format!("{name}:\n\t{}\n", self.by_architecture("ud2", "brk 1000")));
                    name.into()
                }
            });
        }
        self.stub(names, binding.entities.objects.sections[first.section].group, &versions, &rest);
    }

    /// The builds' lists may differ in length and in order, so each place in a list dispatches for itself.
    fn lists_of_calls(&mut self) {
        let (binding, entities) = (self.binding, self.binding.entities);
        let mut lists = IndexMap::new();
        for (_, section) in
            entities.objects.sections.iter().filter(|&(id, _)| entities.roles[id] == Role::Calls)
        {
            let (_, builds) =
                lists.entry(section.name).or_insert_with(|| (section, vec![Vec::new(); self.targets.len()]));
            builds[section.build].extend(section.relocations.iter().filter_map(|own| {
                match binding.resolve(own, false).0 {
                    Destination::Name(name) => Some(name.into()),
                    Destination::Symbol(symbol) => Some(binding.name(symbol)),
                    Destination::Marked(..) | Destination::Place(..) => None,
                }
            }));
        }
        for (section, builds) in lists.into_values() {
            for place in 0..builds.iter().map(Vec::len).max().unwrap_or(0) {
                let nothing = BString::from(format!(".Lprimrose_nothing{}", self.routines));
                let versions: Vec<_> =
                    builds.iter().map(|calls| calls.get(place).unwrap_or(&nothing).clone()).collect();
                let entry = match versions.iter().all(|version| *version == versions[DEFAULT]) {
                    true => versions[DEFAULT].clone(),
                    false => self.routine(None, &versions, format!("{nothing}:\n\tret\n").as_bytes()),
                };
                self.list(section.name, section.kind, None, &entry);
            }
        }
    }

    fn list(&mut self, name: &[u8], kind: u32, group: Option<&[u8]>, entry: &[u8]) {
        self.enter(name, kind, elf::SHF_WRITE, group);
        line(&mut self.text, &[b"\t.p2align 3\n\t.8byte ", &quoted(entry)]);
    }

    /// Copies the running build's value over the default's. The address comes from the GOT, since a program may have
    /// taken the object into its own memory.
    fn loader(&mut self, id: EntityId) {
        let (binding, entity) = (self.binding, &self.binding.entities.all[id]);
        let Some(first) = entity.first().symbol else { return };
        let label = |build: usize| format!(".Lprimrose_load_{id}_{build}");
        let mut rest = Vec::new();
        for (build, definition) in entity.definitions.iter().enumerate() {
            rest.push_str(format!("{}:\n", label(build)));
            if let Some(own) = definition.and_then(|own| own.symbol).filter(|&own| own != first) {
                let [to, from] = [first, own].map(|symbol| quoted(&binding.name(symbol)));
                let size = binding.entities.objects.symbols[own].size;
                rest.push_str(match self.architecture {
                    Architecture::X86_64 => format!(
                        "\tmovq {to}@GOTPCREL(%rip), %rdi\n\tleaq {from}(%rip), %rsi\n\tmovl ${size}, %ecx\n\trep movsb\n"
                    ),
                    Architecture::AArch64 => format!(
                        "\tadrp x0, :got:{to}\n\tldr x0, [x0, :got_lo12:{to}]\n\tadrp x1, {from}\n\tadd x1, x1, :lo12:{from}\n\
                         \tmov x2, {}\n\tmovk x2, {}, lsl 16\n\tb 2f\n\
                         1:\tsub x2, x2, 1\n\tldrb w3, [x1, x2]\n\tstrb w3, [x0, x2]\n2:\tcbnz x2, 1b\n",
                        size & 0xffff,
                        size >> 16
                    ),
                });
            }
            rest.extend(b"\tret\n");
        }
        let versions: Vec<_> = (0..self.targets.len()).map(|build| label(build).into()).collect();
        let group = binding.entities.objects.sections[entity.first().section].group;
        let routine = self.routine(group, &versions, &rest);
        self.list(LOADERS, elf::SHT_INIT_ARRAY, group, &routine);
    }

    /// What the file asks of the others in its module.
    fn demands(&mut self) {
        let entities = self.binding.entities;
        let list: String = self.targets.iter().map(Target::canonical).collect::<Vec<_>>().join(" ");
        let group = format!("__primrose_whole_{:016x}", xxhash_rust::xxh3::xxh3_64(list.as_bytes()));
        self.enter(
            format!(".rodata.{group}").as_bytes(),
            elf::SHT_PROGBITS,
            elf::SHF_GNU_RETAIN,
            Some(group.as_bytes()),
        );
        declare(&mut self.text, ONE_LIST.as_bytes(), &hidden(elf::STB_GLOBAL));
        self.text.push_str(format!("{ONE_LIST}:\n\t.byte 0\n"));
        // A version makes its own demand, so that it goes with that. These are of functions that the targets inline.
        let inlined = entities
            .all
            .values()
            .filter(|entity| entity.definitions[DEFAULT + 1..].iter().all(Option::is_none));
        let symbols =
            inlined.filter_map(|entity| entities.symbol(entity.first()).filter(|own| own.is_function()));
        for mark in symbols.filter_map(|symbol| self.layout.demanded_mark(symbol)) {
            self.enter(b".rodata.primrose_whole", elf::SHT_PROGBITS, 0, None);
            line(&mut self.text, &[b"\t.4byte ", &quoted(&mark), b"-."]);
        }
    }
}
