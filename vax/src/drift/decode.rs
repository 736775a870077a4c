//! Reads instructions out of a psect in the form that the assembler hands on: modes as encoded, and
//! addresses as they stand before linking.

use crate::asm::{Expr, Expression, Instruction, Mode, Operand};
use crate::isa::{Access, ESCAPE, INDEX_MODE, Opcode, OperandKind, PC};
use crate::object::{Module, Psect, PsectId, Relocation, RelocationKind, Value};
use crate::source::Span;

/// A place in a psect whose relocations are in order of offset.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    pub psect: &'a Psect,
    pub id: PsectId,
    pub offset: u32,
}

impl<'a> Reader<'a> {
    pub fn new(module: &'a Module, id: PsectId, offset: u32) -> Self {
        let psect = &module.psects[id];
        Self { psect, id, offset }
    }

    /// The next instruction, if the bytes are one. Its expressions are given `span`.
    pub fn instruction(&mut self, span: Span) -> Option<Instruction> {
        let mut code = u16::from(self.byte()?);
        if code == ESCAPE.into() {
            code = code << 8 | u16::from(self.byte()?);
        }
        let opcode = Opcode::from_code(code)?;
        let operands = opcode
            .operands()
            .iter()
            .map(|&kind| self.operand(kind, span));
        Some(Instruction {
            opcode,
            operands: operands.collect::<Option<_>>()?,
        })
    }

    pub fn relocation(&self) -> Option<&'a Relocation> {
        let relocations = &self.psect.relocations;
        let index = relocations.binary_search_by_key(&self.offset, |field| field.offset);
        index.ok().map(|index| &relocations[index])
    }

    /// The value of a field: its relocation's, or else its low longword, sign-extended.
    pub fn value(&mut self, size: u32) -> Option<Value> {
        let relocated = self.relocation().map(|field| field.value.clone());
        let bytes = self
            .psect
            .bytes
            .get(self.offset as usize..)?
            .get(..size as usize)?;
        self.offset += size;
        let (&top, low) = bytes[..bytes.len().min(4)].split_last()?;
        let number = low.iter().rfold(i32::from(top as i8), |high, &byte| {
            high << 8 | i32::from(byte)
        });
        Some(relocated.unwrap_or(Value::Absolute(number)))
    }

    /// What a displacement from the PC leads to.
    pub fn target(&mut self, size: u32) -> Option<Value> {
        let relocated = self.relocation().is_some();
        Some(match self.value(size)? {
            Value::Absolute(distance) if !relocated => Value::Relative {
                psect: self.id,
                offset: distance.wrapping_add(self.offset as i32),
            },
            target => target,
        })
    }

    fn byte(&mut self) -> Option<u8> {
        self.value(1)?.absolute().map(|byte| byte as u8)
    }

    fn operand(&mut self, kind: OperandKind, span: Span) -> Option<Operand> {
        let offset = self.offset;
        let mut index = None;
        let (mode, value) = if kind.access == Access::Branch {
            (Mode::Branch, Some(self.target(kind.data.size())?))
        } else {
            if self.psect.bytes.get(offset as usize)? & 0xF0 == INDEX_MODE {
                index = Some(self.byte()? & 15);
            }
            self.specifier(kind)?
        };
        let expression = value.map(|value| {
            let tree = match value {
                Value::Absolute(number) => Expr::Number {
                    value: number as u32,
                    radix: 10,
                },
                _ => Expr::Here(value.clone()),
            };
            Expression { tree, value, span }
        });
        Some(Operand {
            kind,
            mode,
            index,
            expression,
            offset,
            size: (self.offset - offset) as u8,
        })
    }

    fn specifier(&mut self, kind: OperandKind) -> Option<(Mode, Option<Value>)> {
        match self.relocation().map(|field| field.kind) {
            Some(RelocationKind::General) => {
                let target = self.value(Relocation::GENERAL_SIZE.into())?;
                return Some((Mode::General, Some(target)));
            }
            Some(_) => return Some((Mode::Literal, Some(self.value(1)?))),
            None => {}
        }
        let byte = self.byte()?;
        let (width, deferred) = (1 << (byte >> 5).saturating_sub(5), byte & 0x10 != 0);
        Some(match (byte >> 4, byte & 15) {
            (0..=3, _) => (Mode::Literal, Some(Value::Absolute(byte.into()))),
            (4, _) => return None,
            (5, register) => (Mode::Register(register), None),
            (6, register) => (Mode::Deferred(register), None),
            (7, register) => (Mode::Decrement(register), None),
            (8, PC) => (Mode::Immediate, Some(self.value(kind.data.size())?)),
            (9, PC) => (Mode::Absolute, Some(self.value(4)?)),
            (8, register) => (Mode::Increment(register), None),
            (9, register) => (Mode::IncrementDeferred(register), None),
            (_, PC) => (
                Mode::Relative { width, deferred },
                Some(self.target(width.into())?),
            ),
            (_, register) => (
                Mode::Displacement {
                    register,
                    width,
                    deferred,
                },
                Some(self.value(width.into())?),
            ),
        })
    }
}
