//! A unit's options and its functions' attributes, in the planner's terms.

use bstr::{BString, ByteSlice};
use primrose_planner::clones::inline_assembly::{self, Statement};
use primrose_planner::clones::{Definition, Facts, Hint, Obstacle, forbidden_features};
use primrose_versions::target::{Architecture, FeatureSet};
use rustc_hash::FxHashMap;

use super::features::Switches;
use crate::api::{Layout, Module, Type, TypeKind, Value};
use crate::clang::Compile;

const INTERRUPT: u32 = 83;
/// C's, `fastcc`, System V's, Microsoft's, and AArch64's two for vectors.
const FIXED_CONVENTIONS: [u32; 6] = [0, 8, 78, 79, 97, 98];
/// These keep tables of their own for each function, or change how it is called.
const TABLED_SANITIZERS: [&str; 4] = ["hwaddress", "kernel-hwaddress", "dataflow", "memtag-stack"];
const SME_ATTRIBUTES: [&str; 14] = [
    "aarch64_pstate_sm_enabled",
    "aarch64_pstate_sm_compatible",
    "aarch64_pstate_sm_body",
    "aarch64_za_state_agnostic",
    "aarch64_new_za",
    "aarch64_in_za",
    "aarch64_out_za",
    "aarch64_inout_za",
    "aarch64_preserves_za",
    "aarch64_new_zt0",
    "aarch64_in_zt0",
    "aarch64_out_zt0",
    "aarch64_inout_zt0",
    "aarch64_preserves_zt0",
];
const PATCHING_ATTRIBUTES: [&str; 3] =
    ["patchable-function", "function-instrument", "xray-instruction-threshold"];
/// In bytes, a width that every extension of the vector registers passes otherwise.
const ANY_WIDTH: u64 = 64;

pub struct Unit<'a> {
    pub compile: &'a Compile<'a>,
    pub architecture: Architecture,
    /// What its own flags turn on.
    pub baseline: FeatureSet,
    cpu: &'a str,
}

impl<'a> Unit<'a> {
    pub fn new(compile: &'a Compile<'a>, architecture: Architecture, module: Module) -> Self {
        let cpu = compile.words.value("-target-cpu").and_then(|cpu| cpu.to_str()).unwrap_or("generic");
        let given = compile.words.values(&["-target-feature"]).filter_map(|word| word.to_str());
        let given = Switches::read(architecture, given);
        // Only the functions show what a named processor has.
        let of_cpu = module.functions().filter(|function| function.attribute_text("target-cpu") == Some(cpu));
        let shared =
            of_cpu.filter_map(|function| Switches::of(architecture, function)).map(|own| own.implied());
        let shared = shared.reduce(|all, own| all & own).filter(|_| !["generic", "x86-64"].contains(&cpu));
        let baseline = (shared.unwrap_or(FeatureSet::baseline(architecture)) | given.implied()) - given.off;
        Self { compile, architecture, baseline, cpu }
    }

    fn level(&self) -> &[u8] {
        self.compile.words.joined("-O").next_back().unwrap_or(b"0")
    }

    pub fn facts(&self, function: Value, statements: &[Statement]) -> Facts {
        let architecture = self.architecture;
        let own = Switches::of(architecture, function)
            .unwrap_or(Switches { on: self.baseline, off: FeatureSet::EMPTY });
        // The lists leave out what no switch stands for.
        let unswitched =
            FeatureSet::baseline(architecture).iter().filter(|feature| feature.option().is_none());
        let baseline = own.implied() | unswitched.collect();
        let flags = self.compile.flags.iter().map(String::as_bytes);
        let has_own_target = !baseline.is_subset(self.baseline | FeatureSet::baseline(architecture))
            || function.attribute_text("target-cpu").is_some_and(|cpu| cpu != self.cpu);
        let calls = function.body().filter(|instruction| is_real_call(*instruction));
        let passed = calls.flat_map(|call| call.operands().map(Value::kind).chain([call.kind()]));
        let layout = function.module().layout();
        Facts {
            symbol: function.linker_name().into(),
            location: Default::default(),
            baseline,
            forbidden: forbidden_features(architecture, baseline, own.off, flags),
            obstacles: self.obstacles(function, statements, has_own_target),
            omits_loop_passes: self.level() == b"2" && !function.has_attribute("optsize"),
            hint: self.hint(),
            widest_vector_passed: passed
                .chain([function.content_type()])
                .map(|kind| widest_vector(layout, kind))
                .max()
                .unwrap_or(0),
            // LLVM needs no register for that but the frame pointer, and a base pointer that it can spare.
            reserves_realigning_register: function.has_text_attribute("no-realign-stack"),
            fixes_vector_length: self.compile.words.joined("-mvscale-max=").any(|most| most != b"0"),
            keeps_nests: true,
        }
    }

    fn obstacles(&self, function: Value, statements: &[Statement], has_own_target: bool) -> Vec<Obstacle> {
        let has = |key| function.has_text_attribute(key);
        let calls = function.body().filter(|instruction| is_real_call(*instruction));
        let mut conventions = calls.map(Value::call_convention).chain([function.convention()]);
        let is_patchable =
            function.attribute_text("patchable-function-entry").is_some_and(|size| size != "0");
        let is_label = |user: Value| user.as_block_address().is_some();
        let tests = [
            (function.convention() == INTERRUPT || has("no_caller_saved_registers"), Obstacle::Interrupt),
            (SME_ATTRIBUTES.into_iter().any(has), Obstacle::Streaming),
            (function.has_attribute("naked"), Obstacle::Naked),
            (
                function.module().all_ifuncs().iter().any(|ifunc| ifunc.resolver() == function),
                Obstacle::Resolver,
            ),
            (conventions.any(|own| !FIXED_CONVENTIONS.contains(&own)), Obstacle::Convention),
            (has_own_target, Obstacle::OwnTarget),
            (!function.section_name().is_empty() || has("implicit-section-name"), Obstacle::OwnSection),
            (function.blocks().any(|block| block.as_value().users().any(is_label)), Obstacle::LabelAddress),
            (
                is_patchable || function.has_prologue() || PATCHING_ATTRIBUTES.into_iter().any(has),
                Obstacle::Patchable,
            ),
            (has("split-stack"), Obstacle::SplitStack),
        ];
        let no_gain = [
            (function.has_attribute("optnone") || self.level() == b"0", Obstacle::Unoptimised),
            (function.has_attribute("cold"), Obstacle::Cold),
            (function.has_attribute("optsize"), Obstacle::ForSize),
        ];
        let holding = |(holds, obstacle): (bool, Obstacle)| holds.then_some(obstacle);
        let found =
            tests.into_iter().filter_map(holding).chain(self.tabled_sanitizer().map(Obstacle::Instrumented));
        found
            .chain(inline_assembly::obstacle(statements))
            .chain(no_gain.into_iter().filter_map(holding))
            .collect()
    }

    fn tabled_sanitizer(&self) -> Option<&'static str> {
        let words = &self.compile.words;
        let is_on = |name: &&str| {
            words.joined("-fsanitize=").any(|list| list.split_str(",").any(|own| own == name.as_bytes()))
        };
        let options = ["-fsanitize-coverage", "-fexperimental-sanitize-metadata"];
        let option = options.into_iter().find(|option| words.joined(option).next().is_some());
        TABLED_SANITIZERS.into_iter().find(is_on).or(option)
    }

    fn hint(&self) -> Option<Hint> {
        match self.level() {
            b"0" | b"g" => Some(Hint::NoVectoriser { levels: "-O0 or -Og" }),
            b"s" | b"z" => Some(Hint::NoVectoriser { levels: "-Os or -Oz" }),
            _ if self.compile.words.has("-vectorize-loops") => None,
            b"1" => Some(Hint::NoVectoriser { levels: "-O1" }),
            _ => Some(Hint::TurnedOff { flags: "-fvectorize" }),
        }
    }

    pub fn definitions(&self, module: Module) -> FxHashMap<BString, Definition> {
        let words = &self.compile.words;
        let may_be_interposed =
            words.has("-fhalf-no-semantic-interposition") || words.has("-fsemantic-interposition");
        let may_be_interposed = may_be_interposed && words.has("-pic-level") && !words.has("-pic-is-pie");
        let mut groups = FxHashMap::default();
        let definition = |function: Value| {
            let (name, linkage) = (BString::from(function.linker_name()), function.linkage());
            let is_exported = !linkage.is_private_to_module() && !function.is_hidden_or_protected();
            let is_sure = !(linkage.is_replaceable() || is_exported && may_be_interposed);
            // The interface gives no group's name, so its first function's stands for it.
            let group =
                function.comdat().map(|group| groups.entry(group).or_insert_with(|| name.clone()).clone());
            let local_names = is_sure.then(|| name.clone()).into_iter().collect();
            (name, Definition { group: group.unwrap_or_default(), local_names })
        };
        module.definitions().into_iter().map(definition).collect()
    }

    pub fn definition_of_clone(&self, default: &Definition) -> Definition {
        Definition { group: default.group.clone(), local_names: Vec::new() }
    }
}

/// Whether it passes its arguments by a calling convention.
fn is_real_call(instruction: Value) -> bool {
    instruction.is_call()
        && instruction.callee().as_assembly().is_none()
        && !instruction.callee_name().starts_with(b"llvm.")
}

fn widest_vector(layout: Layout, kind: Type) -> u64 {
    match kind.kind() {
        TypeKind::FIXED_VECTOR if kind.parts().any(Type::is_truth) => ANY_WIDTH,
        TypeKind::FIXED_VECTOR => layout.size_of(kind),
        _ => kind.parts().map(|part| widest_vector(layout, part)).max().unwrap_or(0),
    }
}
