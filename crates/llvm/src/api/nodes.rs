//! Metadata nodes, as values.

use std::ffi::CStr;

use super::cloning::filled;
use super::*;

bind!(impl Module {
    fn first_list(self) -> Option<Pointer> = LLVMGetFirstNamedMetadata;
    fn list_length(self, name: &CStr) -> u32 = LLVMGetNamedMetadataNumOperands;
    fn raw_list(self, name: &CStr, first: &mut Option<Value>) = LLVMGetNamedMetadataOperands;
});

bind!(impl Value {
    fn as_raw_node(self) -> Option<Value> = LLVMIsAMDNode;
    fn set_raw_field(self, index: u32, node: Metadata) = LLVMReplaceMDNodeOperandWith;
});

impl Context {
    pub fn empty_node(self) -> Value {
        self.raw_node(&[], 0)
    }
}

impl Module {
    /// Such as `llvm.dbg.cu`.
    pub fn named_nodes(self, name: &CStr) -> Vec<Value> {
        filled(self.list_length(name), |first| self.raw_list(name, first)).into_iter().flatten().collect()
    }

    /// Its flags go too.
    pub fn clear_named_nodes(self) {
        while let Some(list) = self.first_list() {
            list.delete_list();
        }
    }
}

impl Value {
    /// None, unless it is a node.
    pub fn node_fields(self) -> Vec<Option<Value>> {
        self.as_raw_node().map(Value::parts).unwrap_or_default()
    }

    /// Empty, unless it is a string.
    pub fn node_text(self) -> &'static [u8] {
        Text::of(|length| self.raw_metadata_text(length))
    }

    pub fn set_node_field(self, index: u32, node: Value) {
        self.set_raw_field(index, node.unwrap_metadata());
    }
}
