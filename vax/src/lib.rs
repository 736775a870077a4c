//! The original machine: instruction set, assembler, linker and interpreter. It knows nothing of C.

pub mod asm;
pub mod cpu;
pub mod diagnostic;
pub mod drift;
pub mod isa;
pub mod link;
pub mod object;
pub mod source;
pub mod starlet;
pub mod vms;
