//! The directives that store or reserve data.

use super::assembler::Assembler;
use super::cursor::Cursor;
use super::limits::Resource;
use super::{Expression, Item, Parsed, Piece, StatementKind, TextForm, Unit};
use crate::diagnostic::Diagnostic;
use crate::object::Value;

const MAX_PACKED_DIGITS: usize = 31;
pub(super) const DESCRIPTOR_SIZE: u32 = 8;

/// Reads a delimited piece of text. NUL, CR and form feed are not stored.
fn characters(cursor: &mut Cursor) -> Parsed<Piece> {
    let mut text = cursor.delimited()?.to_vec();
    text.retain(|byte| !b"\0\r\x0C".contains(byte));
    Ok(Piece::Characters(text))
}

impl Piece {
    pub(super) fn size(&self) -> usize {
        match self {
            Self::Characters(characters) => characters.len(),
            Self::Byte(_) => 1,
        }
    }
}

impl Assembler<'_> {
    /// `.BYTE`, `.LONG`, `.F_FLOATING` and their like. An item that is left out is zero.
    pub fn data(&mut self, cursor: &mut Cursor, unit: Unit) -> Parsed<StatementKind> {
        let mut items = Vec::with_capacity(1);
        loop {
            let value = if cursor.at_item_end() {
                self.optional_expression(cursor)?
            } else {
                self.datum(cursor, unit.data_type())?
            };
            let (count, repeat) = self.repetition(cursor)?;
            if repeat.is_some() && value.value.absolute().is_none() {
                self.spend(
                    Resource::Parts,
                    count * u64::from(value.value.terms()),
                    value.span,
                )?;
            }
            self.advance(count * u64::from(unit.size()), value.span)?;
            items.push(Item { value, repeat });
            if !cursor.eat(b',') {
                return Ok(StatementKind::Data { unit, items });
            }
        }
    }

    /// The `[count]` after an item, if it has one.
    fn repetition(&mut self, cursor: &mut Cursor) -> Parsed<(u64, Option<Box<Expression>>)> {
        if !cursor.eat(b'[') {
            return Ok((1, None));
        }
        let (count, expression) = self.constant(cursor)?;
        cursor.expect(b']')?;
        match u64::try_from(count) {
            Ok(count) => Ok((count, Some(Box::new(expression)))),
            Err(_) => Err(Diagnostic::error(
                expression.span,
                "a repeat count cannot be negative",
            )),
        }
    }

    /// `.BLKB` and its like.
    pub fn block(&mut self, cursor: &mut Cursor, unit: Unit) -> Parsed<StatementKind> {
        let (elements, count) = if cursor.at_end() {
            (1, Expression::number(1, cursor.span_from(cursor.at)))
        } else {
            self.constant(cursor)?
        };
        self.move_by(i64::from(elements) * i64::from(unit.size()), count.span)?;
        Ok(StatementKind::Block { unit, count })
    }

    /// `.ASCII`, `.ASCIZ`, `.ASCIC` and `.ASCID`.
    pub fn text(&mut self, cursor: &mut Cursor, form: TextForm) -> Parsed<StatementKind> {
        let start = cursor.mark();
        let mut pieces = Vec::with_capacity(1);
        // Before any piece, a semicolon with a twin on its line is a delimiter.
        if cursor.peek() == b';' && { *cursor }.delimited().is_ok() {
            pieces.push(characters(cursor)?);
        }
        while !cursor.at_end() {
            self.count_part(cursor.span_from(cursor.at))?;
            pieces.push(if cursor.eat(b'<') {
                let byte = self.expression(cursor)?;
                cursor.expect(b'>')?;
                Piece::Byte(byte)
            } else {
                characters(cursor)?
            });
        }
        let span = cursor.span_from(start);
        let length = pieces.iter().map(Piece::size).sum::<usize>() as u64;
        let (overhead, longest) = match form {
            TextForm::Plain => (0, u64::MAX),
            TextForm::Terminated => (1, u64::MAX),
            TextForm::Counted => (1, u8::MAX.into()),
            TextForm::Described => (DESCRIPTOR_SIZE.into(), u16::MAX.into()),
        };
        if length > longest {
            let message = format!("this string has {length} characters; its count holds {longest}");
            return Err(Diagnostic::error(span, message));
        }
        self.advance(length + overhead, span)?;
        Ok(StatementKind::Text { form, pieces })
    }

    /// `.PACKED`
    pub fn packed(&mut self, cursor: &mut Cursor) -> Parsed<StatementKind> {
        let start = cursor.mark();
        let negative = !cursor.eat(b'+') && cursor.eat(b'-');
        let mut nibbles = Vec::new();
        cursor.peek();
        cursor.take_while(
            |byte| byte.is_ascii_digit(),
            |byte| nibbles.push(byte - b'0'),
        );
        let span = cursor.span_from(start);
        if nibbles.len() > MAX_PACKED_DIGITS {
            let message = format!("a packed decimal has at most {MAX_PACKED_DIGITS} digits");
            return Err(Diagnostic::error(span, message));
        }
        let digits = nibbles.len() as u32;
        if digits.is_multiple_of(2) {
            nibbles.insert(0, 0);
        }
        nibbles.push(if negative { 0xD } else { 0xC });
        let bytes: Vec<u8> = nibbles
            .chunks(2)
            .map(|pair| pair[0] << 4 | pair[1])
            .collect();
        let mut symbol = None;
        if cursor.eat(b',') {
            let (name, span) = cursor.name("a symbol")?;
            let value = Value::Absolute(digits as i32);
            symbol = Some(self.symbols.assign(name, span, value, false)?);
        }
        self.advance(bytes.len() as u64, span)?;
        Ok(StatementKind::Packed {
            digits,
            symbol,
            bytes,
        })
    }
}
