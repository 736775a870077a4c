//! `%LENGTH`, `%LOCATE` and `%EXTRACT`, which rewrite a line of an expansion before it is read.

use std::ops::Range;

use super::arguments::{number, string};
use crate::asm::Parsed;
use crate::asm::assembler::Assembler;
use crate::asm::cursor::{Cursor, is_blank};
use crate::asm::limits::Resource;
use crate::asm::symbols::Symbols;
use crate::asm::word::Word;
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

/// Whether a word of `text` names a string operator, and so is not an argument of the same name.
pub(super) fn is_operator(text: &[u8], word: Range<usize>) -> bool {
    text[..word.start].ends_with(b"%")
        && text[word.end..].starts_with(b"(")
        && matches!(
            Word::new(&text[word]).bytes(),
            b"LENGTH" | b"LOCATE" | b"EXTRACT"
        )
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
    let result = match operator.bytes() {
        b"LENGTH" => operand(cursor)?.len().to_string().into_bytes(),
        b"LOCATE" => {
            let (wanted, text) = (operand(cursor)?, operand(cursor)?);
            let from = position(cursor)
                .filter(|_| cursor.peek() == b')')
                .unwrap_or(0);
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
    // A list passed without its brackets leaves extra operands, which DEC's assembler ignores.
    cursor.take_while(|byte| byte != b')', drop);
    cursor.eat(b')').then_some(result)
}

/// A string operand, in which parentheses may nest, as in `%LENGTH(4(AP))`.
fn operand(cursor: &mut Cursor) -> Option<Vec<u8>> {
    let mut argument = string(cursor, |byte| is_blank(byte) || matches!(byte, b',' | b')')).ok()?;
    let count = |text: &[u8], wanted| memchr::memchr_iter(wanted, text).count();
    let mut unclosed = if argument.delimited {
        0
    } else {
        count(&argument.text, b'(')
    };
    while unclosed > 0 && cursor.peek_adjacent() == b')' && has_later_close(*cursor) {
        cursor.advance();
        argument.text.push(b')');
        let from = argument.text.len();
        cursor.take_while(
            |byte| !matches!(byte, b',' | b')'),
            |byte| argument.text.push(byte),
        );
        unclosed = unclosed - 1 + count(&argument.text[from..], b'(');
    }
    cursor.eat(b',');
    Some(argument.text)
}

fn has_later_close(mut cursor: Cursor) -> bool {
    cursor.advance();
    cursor.take_while(|byte| byte != b')', drop);
    cursor.peek_adjacent() == b')'
}
