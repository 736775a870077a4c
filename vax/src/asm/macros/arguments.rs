//! Reads actual arguments, and matches them with formal ones.

use super::definition::Formals;
use crate::asm::Parsed;
use crate::asm::cursor::{Cursor, is_blank};
use crate::asm::expression::UNARY_LETTERS;
use crate::asm::symbols::Symbols;
use crate::asm::word::Word;
use crate::diagnostic::Diagnostic;
use crate::object::Value;

pub(in crate::asm) struct Argument {
    /// Without its delimiters.
    pub text: Vec<u8>,
    pub delimited: bool,
}

impl Argument {
    fn plain(text: Vec<u8>) -> Self {
        Self {
            text,
            delimited: false,
        }
    }

    fn delimited(text: &[u8]) -> Self {
        Self {
            text: text.to_vec(),
            delimited: true,
        }
    }
}

fn is_separator(byte: u8) -> bool {
    is_blank(byte) || matches!(byte, b',' | b';' | b'\n')
}

/// Reads `<text>`, `^/text/`, `\symbol` or plain text, which may be empty.
pub(in crate::asm) fn argument(cursor: &mut Cursor, symbols: &Symbols) -> Parsed<Argument> {
    if cursor.peek() == b'\\' {
        let mut ahead = *cursor;
        ahead.advance();
        if let Some(value) = number(&mut ahead, symbols) {
            *cursor = ahead;
            return Ok(Argument::plain(value.to_string().into_bytes()));
        }
    }
    string(cursor, is_separator)
}

/// Reads a decimal number, or a symbol that has a value by now.
pub(super) fn number(cursor: &mut Cursor, symbols: &Symbols) -> Option<i32> {
    let word = cursor.word();
    symbols
        .value(&word)
        .and_then(Value::as_offset)
        .or_else(|| word.as_str().parse().ok())
}

/// Reads a string that, unless it is delimited, runs up to a character that `ends` it.
pub(super) fn string(cursor: &mut Cursor, ends: impl Fn(u8) -> bool) -> Parsed<Argument> {
    let first = cursor.peek();
    let second = cursor.peek_second().to_ascii_uppercase();
    if first == b'^' && !UNARY_LETTERS.contains(&second) && !ends(second) {
        cursor.advance();
        return Ok(Argument::delimited(cursor.delimited()?));
    }
    let mut text = Vec::new();
    if first == b'<' {
        bracketed(cursor, &mut text)?;
        let next = cursor.peek_adjacent();
        if ends(next) || next == b'\n' {
            return Ok(Argument::delimited(&text[1..text.len() - 1]));
        }
    }
    let mut nests = true;
    loop {
        cursor.take_while(|byte| !ends(byte) && byte != b'<', |byte| text.push(byte));
        if cursor.peek_adjacent() != b'<' {
            return Ok(Argument::plain(text));
        }
        // Within plain text, a `<` with no partner is an ordinary character.
        let (mut ahead, length) = (*cursor, text.len());
        if nests && bracketed(&mut ahead, &mut text).is_ok() {
            *cursor = ahead;
        } else {
            nests = false;
            text.truncate(length);
            text.push(b'<');
            cursor.advance();
        }
    }
}

/// Copies from an opening angle bracket to its partner, both included.
fn bracketed(cursor: &mut Cursor, text: &mut Vec<u8>) -> Parsed<()> {
    let start = cursor.at;
    let mut depth = 0usize;
    loop {
        let byte = cursor.peek_adjacent();
        match byte {
            b'<' => depth += 1,
            b'>' => depth -= 1,
            b'\n' => {
                return Err(Diagnostic::error(
                    cursor.span_from(start),
                    "this `<` has no closing `>`",
                ));
            }
            _ => {}
        }
        text.push(byte);
        cursor.advance();
        if depth == 0 {
            return Ok(());
        }
    }
}

/// The arguments up to the end of the statement.
pub(in crate::asm) fn list(cursor: &mut Cursor, symbols: &Symbols) -> Parsed<Vec<Vec<u8>>> {
    let mut values = Vec::new();
    while !cursor.at_end() {
        values.push(argument(cursor, symbols)?.text);
        cursor.eat(b',');
    }
    Ok(values)
}

/// A call's arguments.
pub(super) struct Actuals {
    /// One for each formal; empty if it was not given.
    pub values: Vec<Vec<u8>>,
    pub positional: usize,
}

pub(super) fn actuals(
    cursor: &mut Cursor,
    symbols: &Symbols,
    formals: &Formals,
) -> Parsed<Actuals> {
    let mut actuals = Actuals {
        values: vec![Vec::new(); formals.list.len()],
        positional: 0,
    };
    while !cursor.at_end() {
        let start = cursor.at;
        let mut ahead = *cursor;
        let name = ahead.word();
        let is_assignment = !name.is_empty() && ahead.eat(b'=');
        let keyword = if is_assignment {
            formals.position(&name)
        } else {
            None
        };
        let index = keyword.unwrap_or(actuals.positional);
        match keyword {
            Some(_) => *cursor = ahead,
            None => actuals.positional += 1,
        }
        let text = argument(cursor, symbols)?.text;
        match actuals.values.get_mut(index) {
            _ if text.is_empty() => {}
            Some(value) => *value = text,
            None if is_assignment => {
                return Err(Diagnostic::error(
                    cursor.span_from(start),
                    format!("the macro has no argument {name}"),
                ));
            }
            None => {
                let message = format!("too many arguments: the macro takes {}", formals.list.len());
                let help = "put `<` and `>` around an argument that holds blanks or commas";
                return Err(Diagnostic::error(cursor.span_from(start), message).with_help(help));
            }
        }
        cursor.eat(b',');
    }
    Ok(actuals)
}

/// The arguments of a directive that is written like a macro call, in the order of `names`.
pub(in crate::asm) fn keyword_arguments<const N: usize>(
    cursor: &mut Cursor,
    symbols: &Symbols,
    names: [&str; N],
) -> Parsed<[Vec<u8>; N]> {
    let mut values = actuals(cursor, symbols, &Formals::named(names.map(Word::new)))?.values;
    Ok(std::array::from_fn(|index| {
        std::mem::take(&mut values[index])
    }))
}
