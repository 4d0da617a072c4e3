//! The typed 32-bit indices.

use serde::{Deserialize, Serialize};

macro_rules! entities {
    ($($(#[$doc:meta])* $name:ident $prefix:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        pub struct $name(u32);
        cranelift_entity::entity_impl!($name, $prefix);
    )*};
}

entities! {
    /// A basic block of one function.
    Block "b";
    /// A control-flow edge of one function.
    Edge "e";
    /// A parameter, a constant, or an instruction and its result.
    Value "v";
    /// A variable that lives in one function's frame rather than in SSA values.
    Local "l";
    /// A string in one function's table: a variable's name, a file's, or an opaque operation's.
    Name "name";
    /// A function or global variable that a module mentions.
    Symbol "sym";
    /// A function body in a module.
    Func "func";
}
