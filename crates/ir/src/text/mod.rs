//! The text form. [`parse`] reads what [`Module`](crate::Module)'s `Display` writes.
//!
//! ```
//! let module = primrose_ir::text::parse(r#"
//!     declare @log reads nonnull(0)
//!     global @sizes size(4) table("01020408")
//!
//!     func @clamp(%x: i32 "x") -> i32 {
//!     entry:
//!         %small = lt bool %x, 4:i32  at "clamp.c":2:9   ; a comment
//!         br %small, look, done
//!     look:
//!         %byte = load u8 [@sizes + %x * 1 of 4, 0, 8]
//!         %size = convert i32 %byte
//!         jump done
//!     done:
//!         %r = phi i32 [entry: 0:i32, look: %size]
//!         ret %r
//!     }
//! "#)?;
//! primrose_ir::verify(&module)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | Part | Spelling |
//! |---|---|
//! | Types | `void bool ptr ptr32 f16 bf16 f32 f64 f80 f128 opaque <4 x i32> <vscale 4 x f32>`; `i32` (overflow undefined), `u32` (wraps); a suffix `w`, `u` or `t` makes overflow wrap, undefined or trap |
//! | Operands | `%name`, `-1:i32`, `1.5:f64`, `nan:f32`, `undef:i32`, `true`, `false`, `null` |
//! | Places | `[BASE + INDEX * STRIDE of COUNT, OFFSET, SIZE volatile]`, with offset and size in bits, and size `?` if unknown. The base is `$local`, `@global` or a pointer; the index, its count and `volatile` or `atomic` are optional |
//! | Instructions | `%v = OP TYPE OPERANDS "name" at "file":LINE:COLUMN`, where the result, the name and the position are optional. `store PLACE, VALUE` and `fence` have no type. `call TYPE @f(ARGS)`, `asm TYPE "text"(ARGS)`, `opaque TYPE "name"(ARGS) writes` |
//! | Terminators | `jump B`, `br %c, B, B`, `switch %x [1, 3..5: B] [default: B]`, `ret`, `ret %v`, `unreachable`, `goto B, B`; then any of `exception B` and `abnormal B` |
//! | Before the first block | `local $name size(BYTES) escaped "name"`, and invariant instructions |
//! | Blocks | `label:` or `label freq(0.5):` |
//! | After a symbol | `interposable weak`; for a function `none reads noreturn returns_twice returns_nonnull nonnull(0, 2)` and the fields of [`Semantics`](crate::Semantics); for a global `size(BYTES) private aliased table("HEX") unknown(0..8)` |

mod atoms;
mod lex;
mod parse;
mod print;

pub use lex::ParseError;
pub use parse::parse;

use crate::{Facts, Semantics};

fn semantics_flags(semantics: &mut Semantics) -> [(&'static str, &mut bool); 9] {
    [
        ("null_is_valid", &mut semantics.null_is_valid),
        ("pointers_wrap", &mut semantics.pointers_wrap),
        ("non_call_exceptions", &mut semantics.non_call_exceptions),
        ("finite_math", &mut semantics.finite_math),
        ("no_signed_zeros", &mut semantics.no_signed_zeros),
        ("dynamic_rounding", &mut semantics.dynamic_rounding),
        ("reassociate", &mut semantics.reassociate),
        ("contract", &mut semantics.contract),
        ("excess_precision", &mut semantics.excess_precision),
    ]
}

fn fact_flags(facts: &mut Facts) -> [(&'static str, &mut bool); 3] {
    [
        ("noreturn", &mut facts.noreturn),
        ("returns_twice", &mut facts.returns_twice),
        ("returns_nonnull", &mut facts.returns_nonnull),
    ]
}
