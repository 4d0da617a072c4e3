pub mod doctor;
pub mod launcher;
pub mod multiversion;
