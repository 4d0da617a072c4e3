//! Machine code, as the linker will see it.
//!
//! An [`Image`] is an ELF file. [`Function::decode`] turns one of its functions into a form that is the same for
//! x86-64 and AArch64, in objects and in programs. A [`Graph`] gives that function's blocks and loops, and a
//! [`Comparer`] says whether two functions are the same code. Nothing here does I/O, and no file makes it panic.

mod aarch64;
mod archive;
mod compare;
mod costs;
mod function;
mod graph;
mod image;
mod induction;
mod instruction;
mod iteration;
mod lifter;
mod listing;
mod resolver;
mod step;
mod stubs;
mod x86;

pub use archive::{Member, members};
pub use compare::{Comparer, Likeness, Premise};
pub use costs::{Class, Cost, Costs, Unit};
pub use function::{DecodeError, Facts, Function};
pub use graph::{Block, Graph};
pub use image::builder::ImageBuilder;
pub use image::{Binding, FileError, Image, Place, Symbol, SymbolKind};
pub use induction::{Access, Induction, Inductions, inductions};
pub use instruction::{Flow, Instruction, Position, Work};
pub use iteration::Iteration;
pub use listing::{Line, listing};
pub use resolver::{Choice, Test, choices};
pub use stubs::Stub;
