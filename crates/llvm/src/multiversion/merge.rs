//! Links optimised clones into their unit.

use anyhow::{Context as _, Result};
use bstr::{BString, ByteSlice};

use super::excerpt::original_name;
use crate::api::{Linkage, Module, Value};

const UNITS: &std::ffi::CStr = c"llvm.dbg.cu";
/// The fields of a compile unit that list its types, variables, imports and macros.
const UNIT_LISTS: std::ops::Range<u32> = 4..9;

/// In bytes, the most that a default version for any CPU relies on.
const BASELINE_ALIGNMENT: u32 = 16;

/// Clones that were optimised together.
pub struct Batch {
    /// As IR, with a list `primrose.scoped` of the debug information that names its compile unit.
    text: BString,
    /// The symbol of each, and its default's.
    pub clones: Vec<(BString, BString)>,
}

/// The unit describes all that itself.
pub fn drop_unit_lists(module: Module) {
    for unit in module.named_nodes(UNITS) {
        UNIT_LISTS.for_each(|field| unit.set_node_field(field, module.context().empty_node()));
    }
}

impl Batch {
    pub fn new(module: Module, clones: Vec<(BString, BString)>) -> Self {
        // LLVM cannot list the users of a node, but its text shows them.
        let mut text = module.to_text();
        let nodes = || {
            text.lines().filter(|line| line.starts_with(b"!")).filter_map(|line| line.split_once_str(" = "))
        };
        if let Some((unit, _)) = nodes().find(|(_, node)| node.starts_with(b"distinct !DICompileUnit(")) {
            let mentions = [b",", b")"].map(|after| [b": ", unit, after].concat());
            let users = nodes().filter(|(_, node)| mentions.iter().any(|mention| node.contains_str(mention)));
            let list = bstr::join(", ", users.map(|(number, _)| number));
            text.extend([&b"!primrose.scoped = !{"[..], &list, b"}\n"].concat());
        }
        Self { text, clones }
    }

    /// Each clone is private to the unit, and goes wherever the linker takes its default.
    pub fn merge_into(&self, unit: Module, is_wanted: impl Fn(&BString) -> bool) -> Result<()> {
        let (wanted, unwanted): (Vec<_>, Vec<_>) =
            self.clones.iter().partition(|(clone, _)| is_wanted(clone));
        if wanted.is_empty() {
            return Ok(());
        }
        let module = unit.context().read(&self.text)?;
        unwanted.iter().filter_map(|(clone, _)| module.global_named(clone)).for_each(Value::delete);
        module.run_passes(c"globaldce")?;
        match (unit.named_nodes(UNITS).first(), module.named_nodes(UNITS).first()) {
            (Some(&theirs), Some(&own)) => {
                for node in module.named_nodes(c"primrose.scoped") {
                    let fields = (0..).zip(node.node_fields()).filter(|&(_, field)| field == Some(own));
                    fields.for_each(|(index, _)| node.set_node_field(index, theirs));
                }
            }
            _ => _ = module.strip_debug_info(),
        }
        // The back end takes a variable from elsewhere to be as aligned as it is declared, whatever an access says.
        for own in module.all_variables().into_iter().filter(|own| own.is_declaration()) {
            let declared = unit.global_named(own.name()).and_then(Value::as_global_variable);
            for variable in
                declared.filter(|theirs| theirs.is_declaration()).into_iter().flat_map(|theirs| [own, theirs])
            {
                variable.set_access_alignment(variable.access_alignment().min(BASELINE_ALIGNMENT));
            }
        }
        module.clear_named_nodes();
        unit.absorb(module)?;
        for declaration in Vec::from_iter(unit.functions().chain(unit.all_variables())) {
            if let Some(name) = original_name(declaration) {
                let original =
                    unit.global_named(name).with_context(|| format!("{} is gone", name.as_bstr()))?;
                declaration.give_way_to(original);
            }
        }
        for (clone, default) in wanted {
            let [clone, default] = [clone, default].map(|symbol| function_of(unit, symbol));
            let (clone, default) = clone.zip(default).context("a clone has lost its symbol")?;
            clone.set_linkage(Linkage::INTERNAL);
            clone.set_comdat(default.comdat());
        }
        Ok(())
    }
}

/// The function with this name in the object.
pub fn function_of(module: Module, symbol: &[u8]) -> Option<Value> {
    module.global_named(symbol).or_else(|| module.global_named(&[b"\x01", symbol].concat()))?.as_function()
}
