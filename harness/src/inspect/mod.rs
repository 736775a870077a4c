//! Reads compiled C. Only the compiler's output is trusted: ELF symbols and data, and DWARF.

mod program;
mod types;

pub use program::*;
pub use types::*;
