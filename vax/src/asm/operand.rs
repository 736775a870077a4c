//! Parses an operand and fixes its addressing mode from what is known at that point.

use super::assembler::Assembler;
use super::cursor::Cursor;
use super::{Expression, Mode, Operand, Parsed, float};
use crate::diagnostic::Diagnostic;
use crate::isa::{Access, DataType, OperandKind, PC};
use crate::object::Value;

/// The width of `x(Rn)` when `x` is not known yet.
const UNKNOWN_DISPLACEMENT: u8 = 2;

type Specifier = (Mode, Option<Expression>);

impl Mode {
    /// The bytes that it takes for an operand of type `data`, without any index.
    fn size(self, data: DataType) -> u8 {
        match self {
            Self::Branch => data.size() as u8,
            Self::Immediate => 1 + data.size() as u8,
            Self::Displacement { width, .. } | Self::Relative { width, .. } => 1 + width,
            Self::Absolute | Self::General => 5,
            _ => 1,
        }
    }

    /// The specifier byte, for the modes where it depends on nothing else.
    pub(super) fn specifier(self) -> Option<u8> {
        let displaced = |width: u8, deferred| 0xA + 2 * width.ilog2() as u8 + u8::from(deferred);
        let (mode, register) = match self {
            Self::Literal | Self::General | Self::Branch => return None,
            Self::Register(register) => (5, register),
            Self::Deferred(register) => (6, register),
            Self::Decrement(register) => (7, register),
            Self::Increment(register) => (8, register),
            Self::Immediate => (8, PC),
            Self::IncrementDeferred(register) => (9, register),
            Self::Absolute => (9, PC),
            Self::Displacement {
                register,
                width,
                deferred,
            } => (displaced(width, deferred), register),
            Self::Relative { width, deferred } => (displaced(width, deferred), PC),
        };
        Some(mode << 4 | register)
    }
}

/// The short literal that encodes a known value of type `data`, if one does.
pub(super) fn short_literal(expression: &Expression, data: DataType) -> Option<u8> {
    let bits = expression.bits(data)?;
    if data.is_float() {
        float::short_literal(bits, data)
    } else {
        (bits < 64).then_some(bits as u8)
    }
}

impl Assembler<'_> {
    /// Reads an instruction's operand and moves the location counter past it.
    pub fn operand(&mut self, cursor: &mut Cursor, kind: OperandKind) -> Parsed<Operand> {
        let start = cursor.mark();
        let operand = self.any_operand(cursor, kind)?;
        let span = cursor.span_from(start);
        self.count_part(span)?;
        self.advance(operand.size.into(), span)?;
        if let Some(fault) = misuse(&operand) {
            self.report(Diagnostic::error(span, fault));
        }
        Ok(operand)
    }

    /// Reads an operand whether or not its mode suits `kind`.
    pub fn any_operand(&mut self, cursor: &mut Cursor, kind: OperandKind) -> Parsed<Operand> {
        let (mode, expression) = match kind.access {
            Access::Branch => {
                length_prefix(cursor);
                (Mode::Branch, Some(self.expression(cursor)?))
            }
            _ => self.specifier(cursor, kind)?,
        };
        let index = if cursor.eat(b'[') {
            Some(register_then(cursor, b']')?)
        } else {
            None
        };
        let size = mode.size(kind.data) + u8::from(index.is_some());
        let (_, offset) = self.sections.position();
        Ok(Operand {
            kind,
            mode,
            index,
            expression,
            offset,
            size,
        })
    }

    fn specifier(&mut self, cursor: &mut Cursor, kind: OperandKind) -> Parsed<Specifier> {
        let start = cursor.mark();
        let mut deferred = cursor.eat(b'@');
        let prefix = length_prefix(cursor);
        deferred = deferred || (prefix.is_some() && cursor.eat(b'@'));
        let width = match (prefix, deferred, cursor.eat(b'#')) {
            (None | Some(b'I'), true, true) => {
                return Ok((Mode::Absolute, Some(self.expression(cursor)?)));
            }
            (None | Some(b'S' | b'I'), false, true) => return self.literal(cursor, kind, prefix),
            (Some(b'G'), false, false) => {
                return Ok((Mode::General, Some(self.expression(cursor)?)));
            }
            (None, _, false) => None,
            (Some(b'B'), _, false) => Some(1),
            (Some(b'W'), _, false) => Some(2),
            (Some(b'L'), _, false) => Some(4),
            _ => {
                return Err(Diagnostic::error(
                    cursor.span_from(start),
                    "no addressing mode starts like this",
                ));
            }
        };
        if let Some(mode) = register_mode(cursor, deferred, width)? {
            return Ok((mode, None));
        }
        let expression = self.expression(cursor)?;
        let mode = self.address_mode(cursor, &expression.value, deferred, width)?;
        Ok((mode, Some(expression)))
    }

    /// The mode of a displacement or address that has just been read. `width` is from its prefix.
    fn address_mode(
        &self,
        cursor: &mut Cursor,
        value: &Value,
        deferred: bool,
        width: Option<u8>,
    ) -> Parsed<Mode> {
        if cursor.eat(b'(') {
            let register = register_then(cursor, b')')?;
            // Unlike other unknown displacements, one named in .EXTERNAL gets a longword.
            let external = value.find_unknown(&|id| self.symbols.is_declared_external(id));
            let width = width.or(external.map(|_| 4));
            return Ok(displacement_mode(register, value, deferred, width));
        }
        if self.settings.absolute_addressing && !deferred && width.is_none() {
            return Ok(Mode::Absolute);
        }
        let indexed = cursor.peek() == b'[';
        let width = width.unwrap_or_else(|| self.relative_width(value, indexed));
        Ok(Mode::Relative { width, deferred })
    }

    fn literal(
        &mut self,
        cursor: &mut Cursor,
        kind: OperandKind,
        prefix: Option<u8>,
    ) -> Parsed<Specifier> {
        let expression = self.datum(cursor, kind.data)?;
        let short = match prefix {
            Some(letter) => letter == b'S',
            None => kind.access == Access::Read && short_literal(&expression, kind.data).is_some(),
        };
        let mode = if short {
            Mode::Literal
        } else {
            Mode::Immediate
        };
        Ok((mode, Some(expression)))
    }

    /// The narrowest displacement that reaches a target already defined in this psect.
    fn relative_width(&self, target: &Value, indexed: bool) -> u8 {
        let (current, start) = self.sections.position();
        match *target {
            Value::Relative { psect, offset } if psect == current => {
                let distance = i64::from(offset) - i64::from(start) - 1 - i64::from(indexed);
                narrowest(|width| distance - i64::from(width))
            }
            _ => self.settings.displacement,
        }
    }
}

/// The first width that can hold the displacement that it would need.
fn narrowest(displacement: impl Fn(u8) -> i64) -> u8 {
    if i8::try_from(displacement(1)).is_ok() {
        1
    } else if i16::try_from(displacement(2)).is_ok() {
        2
    } else {
        4
    }
}

fn displacement_mode(register: u8, value: &Value, deferred: bool, width: Option<u8>) -> Mode {
    let width = match (width, value.absolute()) {
        (Some(width), _) => width,
        (None, Some(0)) if !deferred => return Mode::Deferred(register),
        (None, Some(value)) => narrowest(|_| value.into()),
        (None, None) => UNKNOWN_DISPLACEMENT,
    };
    Mode::Displacement {
        register,
        width,
        deferred,
    }
}

/// Reads the letter of `B^`, `W^`, `L^`, `G^`, `S^` or `I^`.
fn length_prefix(cursor: &mut Cursor) -> Option<u8> {
    let letter = cursor.peek().to_ascii_uppercase();
    if cursor.peek_second() != b'^' || !b"BWLGSI".contains(&letter) {
        return None;
    }
    cursor.advance();
    cursor.advance();
    Some(letter)
}

/// Reads one of the modes that have no expression.
fn register_mode(cursor: &mut Cursor, deferred: bool, width: Option<u8>) -> Parsed<Option<Mode>> {
    if cursor.eat(b'(') {
        let register = register_then(cursor, b')')?;
        return Ok(Some(
            match (width.is_none() && cursor.eat(b'+'), deferred) {
                (true, false) => Mode::Increment(register),
                (true, true) => Mode::IncrementDeferred(register),
                (false, _) => displacement_mode(register, &Value::Absolute(0), deferred, width),
            },
        ));
    }
    if deferred || width.is_some() {
        return Ok(None);
    }
    let mut ahead = *cursor;
    let mode = if ahead.eat(b'-') {
        if !ahead.eat(b'(') {
            return Ok(None);
        }
        Some(Mode::Decrement(register_then(&mut ahead, b')')?))
    } else {
        ahead.word().register().map(Mode::Register)
    };
    if mode.is_some() {
        *cursor = ahead;
    }
    Ok(mode)
}

fn register_then(cursor: &mut Cursor, close: u8) -> Parsed<u8> {
    let before = *cursor;
    let register = cursor
        .word()
        .register()
        .ok_or_else(|| before.expected("a register"))?;
    cursor.expect(close)?;
    Ok(register)
}

/// Why the machine would refuse this operand.
fn misuse(operand: &Operand) -> Option<&'static str> {
    use Mode::{Branch, Decrement, Immediate, Increment, IncrementDeferred, Literal, Register};
    Some(match (operand.mode, operand.kind.access, operand.index) {
        (Literal | Immediate, Access::Write | Access::Modify, _) => {
            "a constant cannot be written to"
        }
        (Literal, Access::Address | Access::Field, _) => "a short literal has no address",
        (Register(_), Access::Address, _) => "a register has no address",
        (Literal | Immediate | Register(_) | Branch, _, Some(_)) => "this mode cannot be indexed",
        (_, _, Some(PC)) => "PC cannot be an index register",
        (Increment(base) | IncrementDeferred(base) | Decrement(base), _, Some(index))
            if base == index =>
        {
            "the index register cannot be the one that this mode changes"
        }
        _ => return None,
    })
}
