//! The original machine: instruction set, assembler, linker and interpreter. It knows nothing of C.

pub mod isa;
