//! A compiler-neutral SSA form.
//!
//! A [`Module`] holds symbols and function bodies. A [`Function`] holds three arenas: blocks, edges and
//! values. Every instruction is a [`Value`], of type [`Type::Void`] when it has no result, so one index
//! names both a statement and what it computes.

/// Declares an enum together with the words that spell it in the text form.
macro_rules! spelled {
    ($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $variant:ident $(= $code:literal)? : $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        pub enum $name { $($(#[$about])* $variant $(= $code)?,)* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its spelling in the text form.
            pub const fn word(self) -> &'static str {
                match self { $(Self::$variant => $word,)* }
            }

            pub fn from_word(word: &str) -> Option<Self> {
                match word { $($word => Some(Self::$variant),)* _ => None }
            }
        }
    };
}

mod builder;
mod entities;
mod function;
pub mod graph;
mod lowered;
mod module;
pub mod names;
mod op;
mod place;
mod quotes;
mod signature;
mod spelling;
pub mod text;
mod types;
mod uses;
mod verify;

pub use builder::*;
pub use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap};
pub use entities::*;
pub use function::*;
pub use lowered::*;
pub use module::*;
pub use names::demangle;
pub use op::*;
pub use place::*;
pub use quotes::Quotes;
pub use signature::*;
pub use spelling::*;
pub use types::*;
pub use uses::*;
pub use verify::*;
