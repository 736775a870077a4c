//! The checker and the `vaxeq` command.

mod allocator;
pub mod behaviour;
pub mod build;
pub mod cache;
pub mod case;
pub mod check;
pub mod cleanup;
pub mod cli;
pub mod config;
mod digest;
pub mod inspect;
mod interpreter;
pub mod layout;
pub mod load;
mod memo;
pub mod objects;
pub mod outline;
pub mod output;
pub mod pair;
mod project;
pub mod report;
pub mod rules;
pub mod subject;
pub mod whole;
