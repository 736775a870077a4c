//! Compiling the C.

mod compiler;

pub use compiler::{Compiler, CompilerOptions, Failure};
