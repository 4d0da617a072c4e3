//! Making, renaming and removing global values, and moving them between modules.

use std::ffi::CStr;
use std::iter::successors;

use anyhow::{Result, ensure};

use super::*;

bind!(impl Module {
    fn first_variable(self) -> Option<Value> = LLVMGetFirstGlobal;
    fn first_alias(self) -> Option<Value> = LLVMGetFirstGlobalAlias;
    fn first_ifunc(self) -> Option<Value> = LLVMGetFirstGlobalIFunc;
    fn variable_named(self, name: &CStr) -> Option<Value> = LLVMGetNamedGlobal;
    fn alias_named(self, name: &[u8], length: usize) -> Option<Value> = LLVMGetNamedGlobalAlias;
    fn ifunc_named(self, name: &[u8], length: usize) -> Option<Value> = LLVMGetNamedGlobalIFunc;
    fn add_raw_alias(self, kind: Type, address_space: u32, aliasee: Value, name: &CStr) -> Value = LLVMAddAlias2;
    fn add_variable_in(self, kind: Type, name: &CStr, address_space: u32) -> Value = LLVMAddGlobalInAddressSpace;
    pub fn comdat_named(self, name: &CStr) -> Pointer = LLVMGetOrInsertComdat;
    pub fn duplicate(self) -> Module = LLVMCloneModule;
    fn raw_link(self, source: Module) -> bool = LLVMLinkModules2;
});

bind!(impl Type {
    fn raw_array(self, elements: &[Value], count: u64) -> Value = LLVMConstArray2;
});

bind!(impl Value {
    fn next_variable(self) -> Option<Value> = LLVMGetNextGlobal;
    fn next_alias(self) -> Option<Value> = LLVMGetNextGlobalAlias;
    fn next_ifunc(self) -> Option<Value> = LLVMGetNextGlobalIFunc;
    pub fn comdat(self) -> Option<Pointer> = LLVMGetComdat;
    pub fn set_comdat(self, comdat: Option<Pointer>) = LLVMSetComdat;
    fn set_section(self, name: &CStr) = LLVMSetSection;
    fn visibility(self) -> u32 = LLVMGetVisibility;
    pub fn set_content(self, content: Option<Value>) = LLVMSetInitializer;
    fn thread_mode(self) -> u32 = LLVMGetThreadLocalMode;
    fn set_thread_mode(self, mode: u32) = LLVMSetThreadLocalMode;
    pub fn clear_metadata(self) = LLVMGlobalClearMetadata;
    pub fn resolver(self) -> Value = LLVMGetGlobalIFuncResolver;
    fn as_ifunc(self) -> Option<Value> = LLVMIsAGlobalIFunc;
    fn delete_function(self) = LLVMDeleteFunction;
    fn delete_variable(self) = LLVMDeleteGlobal;
    fn delete_ifunc(self) = LLVMEraseGlobalIFunc;
});

impl Linkage {
    pub fn is_private_to_module(self) -> bool {
        matches!(self, Self::INTERNAL | Self::PRIVATE)
    }

    /// Whether the linker may take another definition, which does something else.
    pub fn is_replaceable(self) -> bool {
        use Linkage as L;
        !matches!(self, L::EXTERNAL | L::LINK_ONCE_ODR | L::WEAK_ODR | L::INTERNAL | L::PRIVATE)
    }
}

impl Module {
    pub fn all_variables(self) -> Vec<Value> {
        successors(self.first_variable(), |variable| variable.next_variable()).collect()
    }

    pub fn all_aliases(self) -> Vec<Value> {
        successors(self.first_alias(), |alias| alias.next_alias()).collect()
    }

    pub fn all_ifuncs(self) -> Vec<Value> {
        successors(self.first_ifunc(), |ifunc| ifunc.next_ifunc()).collect()
    }

    /// The functions that have a body.
    pub fn definitions(self) -> Vec<Value> {
        self.functions().filter(|function| !function.is_declaration()).collect()
    }

    /// A global value of any kind.
    pub fn global_named(self, name: &[u8]) -> Option<Value> {
        let text = c_string(name);
        let object = self.function(&text).or_else(|| self.variable_named(&text));
        object.or_else(|| self.alias_named(name, name.len())).or_else(|| self.ifunc_named(name, name.len()))
    }

    /// Its file-scope assembly.
    pub fn assembly(self) -> &'static [u8] {
        Text::of(|length| self.raw_assembly(length))
    }

    pub fn clear_assembly(self) {
        self.set_raw_assembly(b"", 0);
    }

    /// Moves in what `source`, of the same context, defines.
    pub fn absorb(self, source: Module) -> Result<()> {
        ensure!(!self.raw_link(source), "LLVM cannot link the modules");
        Ok(())
    }

    /// Keeps passes from removing these values, or changing how they are called.
    pub fn pin(self, values: &[Value]) {
        const LIST: &CStr = c"llvm.compiler.used";
        let old = self.variable_named(LIST);
        let mut all: Vec<_> =
            old.and_then(Value::initial_value).into_iter().flat_map(Value::operands).collect();
        all.extend(values.iter().filter(|value| !all.contains(value)).collect::<Vec<_>>());
        old.into_iter().for_each(Value::delete_variable);
        let content = self.context().pointer_type(0).raw_array(&all, all.len() as u64);
        let list = self.add_global(content.kind(), LIST);
        list.set_content(Some(content));
        list.set_linkage(Linkage::APPENDING);
        list.set_section(c"llvm.metadata");
    }
}

/// Of a global value.
impl Value {
    /// Its name in the object.
    pub fn linker_name(self) -> &'static [u8] {
        self.name().strip_prefix(b"\x01").unwrap_or(self.name())
    }

    /// Takes another's linkage and visibility.
    pub fn bind_as(self, other: Value) {
        self.set_linkage(other.linkage());
        self.set_visibility(other.visibility());
    }

    pub fn add_alias(self, name: &[u8]) -> Value {
        let alias = self.module().add_raw_alias(self.content_type(), 0, self, &c_string(name));
        alias.bind_as(self);
        alias
    }

    /// Nothing may use it.
    pub fn delete(self) {
        match () {
            () if self.as_function().is_some() => self.delete_function(),
            () if self.as_global_variable().is_some() => self.delete_variable(),
            () if self.as_ifunc().is_some() => self.delete_ifunc(),
            () => self.delete_alias(),
        }
    }

    /// Gives its uses to another value, and deletes it.
    pub fn give_way_to(self, other: Value) {
        self.replace_uses(other);
        self.delete();
    }

    /// A new declaration of something of its type, which binds within the module if this does.
    pub fn declare_again(self, name: &[u8]) -> Value {
        let (module, kind, name) = (self.module(), self.content_type(), c_string(name));
        let declaration = match kind.kind() {
            TypeKind::FUNCTION => module.add_function(&name, kind),
            _ => module.add_variable_in(kind, &name, self.kind().pointer_space()),
        };
        if self.as_function().is_some() {
            declaration.copy_interface(self);
        } else if declaration.as_function().is_none() {
            declaration.set_thread_mode(self.thread_mode());
        }
        declaration.set_visibility(self.visibility());
        if self.linkage().is_private_to_module() {
            declaration.hide();
        }
        declaration
    }
}
