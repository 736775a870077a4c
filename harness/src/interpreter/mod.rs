//! Runs a linked program on the interpreter, with the VMS library and a host for it.

mod callers;
mod ending;
mod host;
mod places;
mod process;
mod program;
mod signal;
mod trace;

pub use ending::Ending;
pub use host::{Breach, Surroundings, Terminal};
pub use process::Process;
pub use program::Program;

/// The stack ends where VMS puts it, at the top of P1 space.
const STACK_TOP: u32 = 0x7FFF_0000;
const STACK_SIZE: u32 = 64 << 20;
