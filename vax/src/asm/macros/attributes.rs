//! `.NARG`, `.NCHR` and `.NTYPE`, which tell a macro about its arguments.

use super::argument;
use crate::asm::assembler::Assembler;
use crate::asm::cursor::Cursor;
use crate::asm::word::Word;
use crate::asm::{Expression, Mode, Operand, Parsed, StatementKind};
use crate::diagnostic::Diagnostic;
use crate::isa::{DataType, INDEX_MODE, OperandKind};
use crate::source::Span;

impl Assembler<'_> {
    fn equate(&mut self, (name, span): (Word, Span), number: usize) -> Parsed<StatementKind> {
        let value = Expression::number(number as u32, span);
        let symbol = self
            .symbols
            .assign(name, span, value.value.clone(), false)?;
        Ok(StatementKind::Equate { symbol, value })
    }

    /// `.NARG`
    pub fn argument_count(&mut self, cursor: &mut Cursor) -> Parsed<StatementKind> {
        let symbol = cursor.name("a symbol")?;
        match self.frames.last().and_then(|frame| frame.argument_count) {
            Some(count) => self.equate(symbol, count),
            None => Err(Diagnostic::error(symbol.1, ".NARG is outside any macro")),
        }
    }

    /// `.NCHR`
    pub fn character_count(&mut self, cursor: &mut Cursor) -> Parsed<StatementKind> {
        let symbol = cursor.name("a symbol")?;
        cursor.eat(b',');
        let length = argument(cursor, &self.symbols)?.text.len();
        self.equate(symbol, length)
    }

    /// `.NTYPE`
    pub fn operand_type(&mut self, cursor: &mut Cursor) -> Parsed<StatementKind> {
        let symbol = cursor.name("a symbol")?;
        cursor.eat(b',');
        if cursor.at_end() {
            return self.equate(symbol, 0);
        }
        // Asking about an operand is not a reference to the symbols in it.
        let known = self.symbols.table.len();
        let operand = self.any_operand(cursor, OperandKind::read(DataType::Long));
        self.symbols.forget_since(known);
        self.equate(symbol, type_code(&operand?))
    }
}

fn type_code(operand: &Operand) -> usize {
    let base = usize::from(match operand.mode {
        Mode::Immediate => 0x1F,
        Mode::Absolute => 0x2F,
        Mode::General => 0x3F,
        mode => mode.specifier().unwrap_or(0),
    });
    operand
        .index
        .map_or(base, |index| base << 8 | usize::from(INDEX_MODE | index))
}
