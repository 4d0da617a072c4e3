//! The engine against independent judges: plain arithmetic, an interpreter, and answers written beside the code.

mod cases;
mod concrete;
mod floats;
mod generate;
mod integers;
mod interpret;
mod oracles;
mod random;
mod scale;
mod shapes;
mod solver;
