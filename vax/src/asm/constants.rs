//! Reads the constants of an expression: integers, `^A` text and `^M` register masks.

use super::cursor::Cursor;
use super::word::is_word_byte;
use super::{Expr, Parsed};
use crate::diagnostic::Diagnostic;

const INTEGER_OVERFLOW_BIT: u8 = 14;
const DECIMAL_OVERFLOW_BIT: u8 = 15;

/// Reads a whole word of digits; a decimal one may end in a point.
pub(super) fn integer(cursor: &mut Cursor, radix: u8) -> Parsed<Option<Expr>> {
    let digit = |byte: u8| char::from(byte).to_digit(radix.into());
    if digit(cursor.peek()).is_none() {
        return Ok(None);
    }
    let mut ahead = *cursor;
    let mut number = Some(0u128);
    ahead.take_while(
        |byte| digit(byte).is_some(),
        |byte| {
            number = number.and_then(|high| {
                high.checked_mul(radix.into())?
                    .checked_add(digit(byte)?.into())
            });
        },
    );
    if radix == 10 && ahead.peek_adjacent() == b'.' {
        ahead.advance();
    }
    if is_word_byte(ahead.peek_adjacent()) {
        return Ok(None);
    }
    let span = ahead.span_from(cursor.at);
    *cursor = ahead;
    let number =
        number.ok_or_else(|| Diagnostic::error(span, "this number needs more than 128 bits"))?;
    Ok(Some(match u32::try_from(number) {
        Ok(value) => Expr::Number { value, radix },
        Err(_) => Expr::Wide(Box::new(number)),
    }))
}

pub(super) fn ascii(cursor: &mut Cursor) -> Parsed<Expr> {
    let start = cursor.mark();
    let text = cursor.delimited()?;
    let mut bytes = [0; 16];
    let Some(used) = bytes.get_mut(..text.len()) else {
        return Err(Diagnostic::error(
            cursor.span_from(start),
            "^A takes at most 16 characters",
        ));
    };
    used.copy_from_slice(text);
    let packed = u128::from_le_bytes(bytes);
    Ok(u32::try_from(packed).map_or_else(|_| Expr::Wide(Box::new(packed)), Expr::Ascii))
}

pub(super) fn register_mask(cursor: &mut Cursor) -> Parsed<u16> {
    if !cursor.eat(b'<') {
        return mask_bit(cursor);
    }
    let mut mask = 0;
    while !cursor.eat(b'>') {
        if !cursor.eat(b',') {
            mask |= mask_bit(cursor)?;
        }
    }
    Ok(mask)
}

fn mask_bit(cursor: &mut Cursor) -> Parsed<u16> {
    let before = *cursor;
    let word = cursor.word();
    let bit = match word.bytes() {
        b"IV" => Some(INTEGER_OVERFLOW_BIT),
        b"DV" => Some(DECIMAL_OVERFLOW_BIT),
        _ => word.register(),
    };
    bit.map(|bit| 1 << bit)
        .ok_or_else(|| before.expected("a register, IV or DV"))
}
