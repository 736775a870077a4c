//! The interface through which rules extend the translator, whatever language they are written in.
//!
//! A rule reads a module's statements through [`Source`] and gives [`Action`]s, which hold
//! [`Node`]s of the C tree. [`Edits`] checks them, and the three stages then consult it.

pub(crate) mod build;
mod cells;
mod edits;
pub(crate) mod layouts;
pub(crate) mod names;
mod node;
mod reader;
mod replacement;
mod source;
mod specifier;

pub use edits::{Action, Edits, signatures};
pub use node::{Kind, Node, Signature};
pub(crate) use replacement::{Code, Ending, Piece, Replacement};
pub use source::{Class, Source};
pub use specifier::{Form, Specifier, Specifiers};

/// The rule modules in MACRO-32 that `vaxeq bootstrap` grows the translator with.
pub mod bootstrap {
    pub const ENUMS: &str = include_str!("../../bootstrap/enums.mar");
    pub const PATCHES: &str = include_str!("../../bootstrap/patches.mar");
    pub const TALLY: &str = include_str!("../../bootstrap/tally.mar");
}
