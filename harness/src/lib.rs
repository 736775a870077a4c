//! The checker and the `vaxeq` command.

mod allocator;
mod behaviour;
pub mod build;
mod cache;
pub mod case;
pub mod check;
pub mod cleanup;
pub mod cli;
pub mod config;
mod digest;
mod inspect;
mod interpreter;
mod layout;
pub mod load;
mod memo;
mod objects;
mod outline;
pub mod output;
mod pair;
mod paths;
mod project;
pub mod report;
mod rules;
mod subject;
mod whole;
