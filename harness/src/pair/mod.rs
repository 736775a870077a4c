//! Decides which piece of the C stands for which piece of the MACRO.

mod model;

pub use model::*;
