//! Translates the routines.

use vaxeq_vax::asm::Assembly;
use vaxeq_vax::diagnostic::Diagnostic;

use super::Scope;
use crate::c::Item;
use crate::front::flow::Flow;

#[derive(Default)]
pub struct Code {
    pub exports: Vec<Item>,
    pub declarations: Vec<Item>,
    pub tables: Vec<Item>,
    pub definitions: Vec<Item>,
}

pub fn translate(_: &Assembly, _: &Flow, _: &mut Scope) -> Result<Code, Vec<Diagnostic>> {
    Ok(Code::default())
}
