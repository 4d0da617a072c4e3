//! Clang's driver, and the jobs that it makes.

mod compile;
mod driver;
mod installation;
mod jobs;
mod positions;

pub use self::compile::{ACTIONS, BACK_FILES, BACK_OPTIONS, Compile, Failed};
pub use self::driver::drive;
pub use self::installation::{Installation, is_clang};
pub use self::jobs::Words;
pub use self::positions::Files;
