//! The MACRO-32 assembler.

mod statement;

pub use statement::*;

use crate::diagnostic::Diagnostic;
use crate::object::Module;
use crate::source::Sources;

/// An assembled source file.
#[derive(Clone, Debug)]
pub struct Assembly {
    pub module: Module,
    pub sources: Sources,
    /// In the order assembled.
    pub statements: Vec<Statement>,
    pub warnings: Vec<Diagnostic>,
}

impl Assembly {
    /// The bytes that a statement stores or reserves; none in an absolute psect.
    pub fn bytes(&self, statement: &Statement) -> &[u8] {
        let start = statement.offset as usize;
        let bytes = &self.module.psects[statement.psect].bytes;
        bytes
            .get(start..start + statement.size as usize)
            .unwrap_or_default()
    }

    /// The bytes that encode one operand of a statement, specifier byte included.
    pub fn operand_bytes(&self, statement: &Statement, operand: &Operand) -> &[u8] {
        let start = (operand.offset - statement.offset) as usize;
        let bytes = self.bytes(statement);
        bytes
            .get(start..start + usize::from(operand.size))
            .unwrap_or_default()
    }
}
