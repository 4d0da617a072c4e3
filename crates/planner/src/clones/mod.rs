//! The clone planner: which versions of each function to make and keep, and how calls reach them.
//!
//! A host takes each function through [`Planner::describe`] and [`Planner::select`], and makes the clones. It shows each
//! version to [`Planner::review`] as it is optimised: defaults first, unless the plan asks for a [`Trial`], after which
//! loop nests may be outlined and taken through as functions. [`Planner::finish`] then gives a [`CompiledUnit`],
//! which judges the object file, and gives the [`DispatchPlan`] and the record.

mod declarations;
mod declared;
mod dispatch;
mod facts;
pub mod inline_assembly;
mod needs;
mod nests;
mod options;
mod planner;
mod reason;
mod registers;
mod selection;
mod verdicts;
mod version_set;

pub use declarations::{Declarations, Member, Role};
pub use declared::{Accepted, Declared};
pub use dispatch::{CallSite, DispatchPlan, Edit};
pub use facts::{Builtins, Definition, Facts, forbidden_features};
pub use needs::{Needs, Operand};
pub use nests::Outline;
pub use options::{Options, Selection};
pub use planner::{Checkpoint, ClonePlan, CloneSpec, Next, Planner, Trial};
pub use primrose_versions::profitability::Regions;
pub use reason::{Hint, Obstacle, Reason};
pub use registers::{Growth, Register};
pub use verdicts::CompiledUnit;
pub use version_set::Version;
