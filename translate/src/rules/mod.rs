//! The interface through which rules extend the translator, whatever language they are written in.
//!
//! A rule reads a module's statements through [`Source`] and gives [`Action`]s, which hold
//! [`Node`]s of the C tree. [`Edits`] checks them, and the three stages then consult it.

pub(crate) mod build;
mod edits;
pub(crate) mod layouts;
mod node;
mod replacement;
mod source;

pub use edits::{Action, Edits};
pub use node::{Kind, Node, Signature};
pub use replacement::Replacement;
pub use source::{Class, Source};

/// The rule modules in MACRO-32 that `vaxeq bootstrap` grows the translator with.
pub mod bootstrap {
    pub const ENUMS: &str = include_str!("../../bootstrap/enums.mar");
    pub const PATCHES: &str = include_str!("../../bootstrap/patches.mar");
    pub const TALLY: &str = include_str!("../../bootstrap/tally.mar");
}
