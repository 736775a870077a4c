//! Instructions: the VAX's own, and those that `.OPDEF` and `.REFn` make.

use std::rc::Rc;

use super::assembler::Assembler;
use super::cursor::Cursor;
use super::word::Word;
use super::{Instruction, Mode, Operand, Parsed, StatementKind};
use crate::diagnostic::Diagnostic;
use crate::isa::{DataType, Opcode, OperandKind, SP};
use crate::source::Span;

const MAX_OPERANDS: usize = 16;

#[derive(Clone)]
pub(super) struct UserOpcode {
    /// As [`Opcode::code`] gives it.
    code: u16,
    operands: Rc<[OperandKind]>,
}

/// The one or two bytes of an opcode.
pub(super) fn opcode_bytes(code: u16) -> impl ExactSizeIterator<Item = u8> {
    code.to_be_bytes()
        .into_iter()
        .skip(usize::from(code <= 0xFF))
}

impl Assembler<'_> {
    pub fn instruction(
        &mut self,
        opcode: Opcode,
        span: Span,
        cursor: &mut Cursor,
    ) -> Parsed<StatementKind> {
        self.advance(opcode_bytes(opcode.code()).len() as u64, span)?;
        let operands = self.operands(opcode.mnemonic(), opcode.operands(), span, cursor)?;
        Ok(StatementKind::Instruction(Instruction { opcode, operands }))
    }

    pub fn user_instruction(
        &mut self,
        user: &UserOpcode,
        name: Word,
        span: Span,
        cursor: &mut Cursor,
    ) -> Parsed<StatementKind> {
        self.advance(opcode_bytes(user.code).len() as u64, span)?;
        let operands = self.operands(name.as_str(), &user.operands, span, cursor)?;
        Ok(match Opcode::from_code(user.code) {
            Some(opcode) if *opcode.operands() == *user.operands => {
                StatementKind::Instruction(Instruction { opcode, operands })
            }
            _ => StatementKind::Specifiers {
                code: Some(user.code),
                operands,
            },
        })
    }

    fn operands(
        &mut self,
        mnemonic: &str,
        kinds: &[OperandKind],
        span: Span,
        cursor: &mut Cursor,
    ) -> Parsed<Vec<Operand>> {
        let miscount = |given: &str| {
            let plural = if kinds.len() == 1 { "" } else { "s" };
            let message = format!(
                "{mnemonic} takes {} operand{plural}, but has {given}",
                kinds.len()
            );
            Diagnostic::error(span, message)
        };
        let mut operands = Vec::with_capacity(kinds.len());
        for &kind in kinds {
            if !operands.is_empty() && !cursor.at_end() {
                cursor.expect(b',')?;
            }
            if cursor.at_end() {
                return Err(miscount(&operands.len().to_string()));
            }
            operands.push(self.operand(cursor, kind)?);
        }
        if (kinds.is_empty() || cursor.eat(b',')) && !cursor.at_end() {
            return Err(miscount("more"));
        }
        Ok(operands)
    }

    /// `POPL x`, which is no opcode but short for `MOVL (SP)+,x`.
    pub fn pop(&mut self, cursor: &mut Cursor) -> Parsed<StatementKind> {
        let opcode = Opcode::MOVL;
        self.advance(2, cursor.span_from(cursor.at))?;
        let (_, after) = self.sections.position();
        let (kind, mode) = (opcode.operands()[0], Mode::Increment(SP));
        let top = Operand {
            kind,
            mode,
            index: None,
            expression: None,
            offset: after.wrapping_sub(1),
            size: 1,
        };
        let operands = vec![top, self.operand(cursor, opcode.operands()[1])?];
        Ok(StatementKind::Instruction(Instruction { opcode, operands }))
    }

    /// `.REF1` to `.REF16`
    pub fn lone_operand(&mut self, cursor: &mut Cursor, data: DataType) -> Parsed<StatementKind> {
        let operand = self.operand(cursor, OperandKind::read(data))?;
        Ok(StatementKind::Specifiers {
            code: None,
            operands: vec![operand],
        })
    }

    /// `.OPDEF`
    pub fn define_opcode(&mut self, cursor: &mut Cursor) -> Parsed<()> {
        let (name, _) = cursor.name("the opcode's name")?;
        cursor.eat(b',');
        let (value, expression) = self.constant(cursor)?;
        let code = match u16::try_from(value) {
            Ok(code @ 0..=0xFB) => code,
            Ok(code @ 0x100..) if code & 0xFF != 0 => code.swap_bytes(),
            _ => {
                return Err(Diagnostic::error(
                    expression.span,
                    "this is not a one- or two-byte opcode",
                ));
            }
        };
        let descriptors = cursor.names("an operand descriptor")?;
        if let Some(&(_, span)) = descriptors.get(MAX_OPERANDS) {
            return Err(Diagnostic::error(
                span,
                format!("an opcode takes at most {MAX_OPERANDS} operands"),
            ));
        }
        let kinds = descriptors.iter().map(|(word, span)| {
            OperandKind::from_descriptor(word.bytes())
                .ok_or_else(|| Diagnostic::error(*span, "expected a descriptor such as RL or WB"))
        });
        self.user_opcodes.insert(
            name,
            UserOpcode {
                code,
                operands: kinds.collect::<Parsed<_>>()?,
            },
        );
        Ok(())
    }
}
