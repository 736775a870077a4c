//! The checker and the `vaxeq` command.

pub mod build;
pub mod cleanup;
pub mod cli;
pub mod inspect;
pub mod load;
pub mod pair;
pub mod report;
