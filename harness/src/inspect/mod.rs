//! Reads compiled C. Only the compiler's output is trusted: ELF symbols and data, and DWARF.

mod declarations;
mod dwarf;
mod elf;
mod program;
mod types;

pub use declarations::TypeReader;
pub use dwarf::{DebugInfo, Entry};
pub use elf::{ObjectFile, Symbol};
pub use program::*;
pub use types::*;
