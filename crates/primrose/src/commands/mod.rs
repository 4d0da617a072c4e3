pub mod clones;
pub mod cover;
pub mod doctor;
pub mod ir;
pub mod launcher;
pub mod multiversion;
pub mod paths;
pub mod ranges;
