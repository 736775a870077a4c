//! Operators that nothing defines, for callers that can give them a meaning.

use std::collections::BTreeMap;

use super::assembler::Assembler;
use super::cursor::Cursor;
use super::macros::{argument, argument_list};
use super::word::Word;
use super::{Instruction, MacroCall, Parsed, StatementKind};
use crate::diagnostic::Diagnostic;
use crate::isa::{Opcode, OperandKind};
use crate::source::Span;

/// For each operator that is to be an instruction, what its arguments are: operands, or just text.
pub type Signatures = BTreeMap<String, Vec<Option<OperandKind>>>;

/// A use of such an operator. With a signature its statement is an `XFC` that has operands, which
/// faults if it is run. Otherwise it is a macro call that makes nothing.
#[derive(Clone, Debug)]
pub struct Unknown {
    pub statement: usize,
    pub name: String,
    pub arguments: Vec<Vec<u8>>,
    /// Which argument each operand is.
    pub positions: Vec<usize>,
    /// The error that it would have been.
    pub error: Diagnostic,
}

impl Assembler<'_> {
    pub fn unknown_operator(
        &mut self,
        name: Word,
        span: Span,
        cursor: &mut Cursor,
    ) -> Parsed<StatementKind> {
        let error = self.macros.unknown(name, span);
        let Some(signatures) = self.signatures else {
            return Err(error);
        };
        let mut operands = *cursor;
        let mut unknown = Unknown {
            statement: self.statements.len(),
            name: name.to_string(),
            arguments: argument_list(cursor, &self.symbols)?,
            positions: Vec::new(),
            error,
        };
        let kind = match signatures.get(&unknown.name) {
            Some(kinds) => self.stand_in(kinds, &mut unknown, &mut operands)?,
            None => StatementKind::MacroCall(MacroCall {
                name: unknown.name.clone(),
                arguments: unknown.arguments.clone(),
                system: false,
            }),
        };
        self.unknown.push(unknown);
        Ok(kind)
    }

    /// As in a macro call, an argument may be left out.
    fn stand_in(
        &mut self,
        kinds: &[Option<OperandKind>],
        unknown: &mut Unknown,
        cursor: &mut Cursor,
    ) -> Parsed<StatementKind> {
        self.advance(1, unknown.error.span)?;
        let mut operands = Vec::new();
        for (position, (kind, text)) in kinds.iter().zip(&unknown.arguments).enumerate() {
            match kind.filter(|_| !text.is_empty()) {
                Some(kind) => {
                    operands.push(self.operand(cursor, kind)?);
                    unknown.positions.push(position);
                }
                None => _ = argument(cursor, &self.symbols)?,
            }
            cursor.eat(b',');
        }
        let opcode = Opcode::XFC;
        Ok(StatementKind::Instruction(Instruction { opcode, operands }))
    }
}
