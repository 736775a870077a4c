//! Tests of the interpreter beyond single instructions.

mod paths;
mod random;
