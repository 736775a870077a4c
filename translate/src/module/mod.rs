//! The middle stage: from the front end's tree to a C tree. It prints nothing.
//!
//! `scope` names everything, and `constant` and `access` turn operands into C for `code`, which
//! translates the routines. `objects` defines the data, and `files` puts the pieces in order.

mod access;
mod builder;
mod code;
mod constant;
mod declare;
mod describe;
mod equates;
mod files;
mod globals;
mod initial;
mod mentions;
mod objects;
mod part;
mod ruled;
mod scope;
mod slots;
mod term;

use vaxeq_vax::diagnostic::Diagnostic;
use vaxeq_vax::source::Span;

use crate::c::File;
use crate::front::Tree;
use crate::name_map::{NameMap, Place};
pub use globals::Globals;
use scope::{Scope, Typed};

/// One module as C trees.
#[derive(Clone, Debug)]
pub struct Unit {
    pub header: File,
    pub source: File,
    /// The run-time headers that the source includes.
    pub includes: Vec<&'static str>,
    pub names: NameMap,
}

/// The second stage of translation. The files will be `stem.c` and `stem.h`.
pub fn translate(tree: &Tree, stem: &str, globals: &Globals) -> Result<Unit, Vec<Diagnostic>> {
    let mut scope = Scope::new(tree, stem, globals);
    let code = code::translate(tree.flow, &mut scope);
    let unit = files::assemble(&mut scope, stem, code);
    let mut unaddressable = scope.unaddressable.take();
    unaddressable.sort_unstable();
    unaddressable.dedup();
    if unaddressable.is_empty() {
        return Ok(unit);
    }
    let refusal =
        "the program uses the address of this statement in a way that has no meaning in C";
    Err(unaddressable
        .into_iter()
        .take(20)
        .map(|place| Diagnostic::error(span_at(tree, place), refusal))
        .collect())
}

fn span_at(tree: &Tree, place: Place) -> Span {
    let before = tree
        .assembly
        .statements
        .iter()
        .filter(|statement| statement.psect == place.psect && statement.offset <= place.offset);
    before
        .max_by_key(|statement| (statement.offset, statement.size))
        .map_or_else(Span::default, |statement| statement.span)
}
