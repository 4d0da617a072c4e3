//! Which of GCC's loop nests may go to a function of their own, and what that function takes from their parent.

use bstr::BString;
use serde::Deserialize;

/// The attributes that say how any code of a function is to be generated, and that its outlined nests must have too.
pub const INHERITED_ATTRIBUTES: &[&str] = &[
    "no_sanitize",
    "no_sanitize_coverage",
    "no_stack_protector",
    "stack_protect",
    "zero_call_used_regs",
    "function_return",
    "indirect_branch",
    "hot",
];

/// One that the plugin could outline, as `plugin/clone_nest.h` sends it.
#[derive(Deserialize)]
pub struct Nest {
    /// GCC's index of the block.
    pub header: u32,
    calls: Vec<Call>,
}

#[derive(Deserialize)]
struct Call {
    /// The callee's symbol, if it has one.
    callee: BString,
    is_internal: bool,
    is_const: bool,
    returns_twice: bool,
    may_be_alloca: bool,
}

impl Nest {
    /// Whether its calls would do the same from another frame.
    pub fn is_frame_independent(&self) -> bool {
        self.calls.iter().all(|call| {
            // Of the calls that GCC expands itself, only those that compute a value from their arguments are known to.
            if call.is_internal || call.callee.starts_with(b"__builtin_") {
                call.is_const || call.callee == "__builtin_prefetch"
            } else {
                !call.returns_twice && !call.may_be_alloca
            }
        })
    }
}
