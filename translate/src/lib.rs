//! Translates MACRO-32 to C in three stages. It runs nothing and starts no process.

pub mod back;
pub mod c;
pub mod name_map;
