//! Reads an instruction from bytes, where control goes somewhere that no mnemonic was written.

use vaxeq_vax::asm::{Expr, Expression, Instruction, Mode, Operand};
use vaxeq_vax::isa::{Access, ESCAPE, Opcode, OperandKind, PC};
use vaxeq_vax::object::{Operator, RelocationKind, Value};
use vaxeq_vax::source::Span;

use super::{Fault, Layout};
use crate::name_map::Place;
use crate::operand::is_allowed;

/// The instruction at `place` and its size. Its expressions point at `span`.
pub fn decode(layout: &Layout, place: Place, span: Span) -> Result<(Instruction, u32), Fault> {
    let mut reader = Reader {
        layout,
        place,
        span,
    };
    let mut code = reader.number(1)? as u16;
    if code == u16::from(ESCAPE) {
        code = code << 8 | reader.number(1)? as u16;
    }
    let opcode = Opcode::from_code(code).ok_or(Fault::Opcode)?;
    let operands = opcode.operands().iter().map(|&kind| reader.operand(kind));
    let operands = operands.collect::<Result<_, _>>()?;
    Ok((
        Instruction { opcode, operands },
        reader.place.offset - place.offset,
    ))
}

struct Reader<'r> {
    layout: &'r Layout<'r>,
    place: Place,
    span: Span,
}

impl Reader<'_> {
    fn number(&mut self, size: u32) -> Result<u128, Fault> {
        let number = self.layout.number(self.place, size).ok_or(Fault::Stray)?;
        self.place = self.place.plus(size);
        Ok(number)
    }

    fn here(&self) -> Value {
        Value::Relative {
            psect: self.place.psect,
            offset: self.place.offset as i32,
        }
    }

    /// A sign-extended field, or what the linker will put there.
    fn field(&mut self, size: u32) -> Result<Value, Fault> {
        let relocation = self.layout.relocation(self.place);
        let unused_bits = 32 - 8 * size.min(4);
        let number = (self.number(size)? as i32) << unused_bits >> unused_bits;
        Ok(relocation.map_or(Value::Absolute(number), |field| field.value.clone()))
    }

    fn relative(&mut self, size: u32) -> Result<Value, Fault> {
        let kind = self.layout.relocation(self.place).map(|field| field.kind);
        let value = self.field(size)?;
        Ok(match kind {
            Some(RelocationKind::Displacement) => value,
            _ => self.here().combine(Operator::Add, value),
        })
    }

    fn operand(&mut self, kind: OperandKind) -> Result<Operand, Fault> {
        let start = self.place.offset;
        let mut index = None;
        let (mode, value) = if kind.access == Access::Branch {
            (Mode::Branch, Some(self.relative(kind.data.size())?))
        } else {
            if let Some(prefix @ 0x40..=0x4F) = self.layout.number(self.place, 1) {
                index = Some(prefix as u8 & 15);
                self.number(1)?;
            }
            self.specifier(kind)?
        };
        let operand = Operand {
            kind,
            mode,
            index,
            expression: value.map(|value| self.expression(value)),
            offset: start,
            size: (self.place.offset - start) as u8,
        };
        is_allowed(&operand)
            .then_some(operand)
            .ok_or(Fault::AddressingMode)
    }

    fn specifier(&mut self, kind: OperandKind) -> Result<(Mode, Option<Value>), Fault> {
        if let Some(field) = self.layout.relocation(self.place) {
            self.number(field.size.into())?;
            let is_literal = field.kind == RelocationKind::Literal;
            let mode = if is_literal {
                Mode::Literal
            } else {
                Mode::General
            };
            return Ok((mode, Some(field.value.clone())));
        }
        let byte = self.number(1)? as u8;
        let (code, register) = (byte >> 4, byte & 15);
        let (width, deferred) = (1 << (code.saturating_sub(10) / 2), code & 1 == 1);
        Ok(match (code, register) {
            (0..=3, _) => (Mode::Literal, Some(Value::Absolute(byte.into()))),
            (4, _) => return Err(Fault::AddressingMode),
            (5, PC) => (Mode::Immediate, Some(self.here())),
            (5, _) => (Mode::Register(register), None),
            (6, PC) => (Mode::General, Some(self.here())),
            (6, _) => (Mode::Deferred(register), None),
            (7, _) => (Mode::Decrement(register), None),
            (8, PC) => (Mode::Immediate, Some(self.field(kind.data.size())?)),
            (8, _) => (Mode::Increment(register), None),
            (9, PC) => (Mode::Absolute, Some(self.field(4)?)),
            (9, _) => (Mode::IncrementDeferred(register), None),
            (_, PC) => (
                Mode::Relative { width, deferred },
                Some(self.relative(width.into())?),
            ),
            _ => (
                Mode::Displacement {
                    register,
                    width,
                    deferred,
                },
                Some(self.field(width.into())?),
            ),
        })
    }

    fn expression(&self, value: Value) -> Expression {
        let tree = match value {
            Value::Absolute(number) => Expr::Number {
                value: number as u32,
                radix: 16,
            },
            _ => Expr::Here(value.clone()),
        };
        Expression {
            tree,
            value,
            span: self.span,
        }
    }
}
