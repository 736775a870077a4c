//! `%LENGTH`, `%LOCATE` and `%EXTRACT`, which rewrite a line of an expansion before it is read.

use std::ops::Range;

use super::arguments::{number, string};
use crate::asm::Parsed;
use crate::asm::assembler::Assembler;
use crate::asm::cursor::{Cursor, is_blank};
use crate::asm::limits::Resource;
use crate::asm::symbols::Symbols;
use crate::source::Span;

impl Assembler<'_> {
    /// If the statement at the cursor has string operators, passes it and returns it rewritten.
    pub fn apply_string_operators(
        &mut self,
        text: &[u8],
        cursor: &mut Cursor,
    ) -> Parsed<Option<(Vec<u8>, Span)>> {
        let mut ahead = *cursor;
        ahead.skip_operands();
        let span = ahead.span_from(cursor.at);
        ahead.next_line();
        let original = &text[cursor.at..ahead.at];
        let mut rewritten: Option<Vec<u8>> = None;
        // From the right, so that an operator's arguments are done before it is.
        for start in memchr::memrchr_iter(b'%', original) {
            self.spend(Resource::Text, original.len() as u64, span)?;
            let mut operator = Cursor::new(rewritten.as_deref().unwrap_or(original), 0, start + 1);
            if let Some(result) = evaluate(&mut operator, &self.symbols) {
                let end = operator.at;
                rewritten
                    .get_or_insert_with(|| original.to_vec())
                    .splice(start..end, result);
            }
        }
        let Some(line) = rewritten else {
            return Ok(None);
        };
        *cursor = ahead;
        let span = self.add_expansion(&line, span)?;
        Ok(Some((line, span)))
    }
}

/// If a word of a body names a string operator, where that operator's string operands lie.
pub(super) fn string_operands(text: &[u8], word: Range<usize>) -> Option<Vec<Range<usize>>> {
    /// DEC's assembler takes no longer line.
    const REACH: usize = 1000;
    if !text[..word.start].ends_with(b"%") {
        return None;
    }
    let mut cursor = Cursor::new(&text[..text.len().min(word.end + REACH)], 0, word.start);
    let (numbers, strings) = match cursor.word().bytes() {
        b"LENGTH" => (0, 1),
        b"LOCATE" => (0, 2),
        b"EXTRACT" => (2, 1),
        _ => return None,
    };
    cursor.eat(b'(').then_some(())?;
    let operands = std::iter::from_fn(|| {
        let start = cursor.mark();
        string(&mut cursor, ends_operand).ok()?;
        let operand = start..cursor.at;
        cursor.eat(b',');
        Some(operand)
    });
    Some(operands.skip(numbers).take(strings).collect())
}

fn ends_operand(byte: u8) -> bool {
    is_blank(byte) || matches!(byte, b',' | b')')
}

/// The result of the operator after a `%`. Anything else is left for the parser to judge.
fn evaluate(cursor: &mut Cursor, symbols: &Symbols) -> Option<Vec<u8>> {
    let operator = cursor.word();
    cursor.eat(b'(').then_some(())?;
    let position = |cursor: &mut Cursor| {
        let value = usize::try_from(number(cursor, symbols)?).ok();
        cursor.eat(b',');
        value
    };
    let operand = |cursor: &mut Cursor| {
        let argument = string(cursor, ends_operand).ok()?;
        cursor.eat(b',');
        Some(argument.text)
    };
    let result = match operator.bytes() {
        b"LENGTH" => operand(cursor)?.len().to_string().into_bytes(),
        b"LOCATE" => {
            let (wanted, text) = (operand(cursor)?, operand(cursor)?);
            let from = if cursor.peek() == b')' {
                0
            } else {
                position(cursor)?
            };
            let found = text
                .get(from..)
                .and_then(|rest| memchr::memmem::find(rest, &wanted));
            found
                .map_or(text.len(), |at| from + at)
                .to_string()
                .into_bytes()
        }
        b"EXTRACT" => {
            let (start, length) = (position(cursor)?, position(cursor)?);
            operand(cursor)?
                .into_iter()
                .skip(start)
                .take(length)
                .collect()
        }
        _ => return None,
    };
    cursor.eat(b')').then_some(result)
}
