//! The interpreter: a user-mode VAX.
//!
//! [`Machine`] is what a host holds. It runs code on two paths. `general` decodes and executes
//! one instruction at a time, and is the definition. `fast` turns runs of instructions into small
//! specialised operations once, and hands back to `general` whatever is unusual. Both get their
//! results from `arithmetic`, `float` and `decimal`, which are pure, and from `execute`, which
//! holds the instructions that find their own way around memory.

mod arithmetic;
mod decimal;
mod decode;
mod disassemble;
mod exception;
mod execute;
mod fast;
pub mod float;
mod general;
mod machine;
mod memory;
mod observer;
pub mod psw;
mod run;
mod state;

pub use decode::{Instruction, decode};
pub use exception::{Exception, ExceptionKind};
pub use execute::frame::Frame;
pub use machine::Machine;
pub use memory::{PAGE_SIZE, Protection, WrittenPage};
pub use observer::Observer;
pub use run::{HOST_RETURN, Stop};
