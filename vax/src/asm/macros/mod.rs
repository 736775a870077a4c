//! Macros and repeat blocks. A body is stored as text, and expands to text that is read in turn.

mod arguments;
mod attributes;
mod definition;
mod expansion;
mod library;
mod strings;
mod template;

pub(super) use arguments::{Argument, argument, keyword_arguments, list as argument_list};
pub(super) use expansion::{OpenBlock, Repeats};
pub(super) use library::Macros;
