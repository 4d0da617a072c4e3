pub mod clones;
pub mod doctor;
pub mod ir;
pub mod launcher;
pub mod multiversion;
