//! A macro as it is stored, and how its first line and its body are read.

use rustc_hash::FxHashMap;

use super::arguments::argument;
use super::template::Template;
use crate::asm::Parsed;
use crate::asm::cursor::Cursor;
use crate::asm::symbols::Symbols;
use crate::asm::word::Word;

pub(in crate::asm) struct Definition {
    pub name: Word,
    pub formals: Formals,
    pub body: Template,
    /// Whether it is one of the built-in system macros.
    pub system: bool,
}

#[derive(Default)]
pub(in crate::asm) struct Formals {
    pub list: Vec<Formal>,
    positions: FxHashMap<Word, usize>,
}

#[derive(Default)]
pub(in crate::asm) struct Formal {
    pub default: Vec<u8>,
    /// Written `?NAME`: left blank, it becomes a new local label.
    pub creates_label: bool,
}

impl Formals {
    pub fn named(names: impl IntoIterator<Item = Word>) -> Self {
        let mut formals = Self::default();
        names
            .into_iter()
            .for_each(|name| formals.push(name, Formal::default()));
        formals
    }

    fn push(&mut self, name: Word, formal: Formal) {
        self.positions.entry(name).or_insert(self.list.len());
        self.list.push(formal);
    }

    pub fn position(&self, name: &Word) -> Option<usize> {
        self.positions.get(name).copied()
    }
}

/// Reads what follows `.MACRO`: the name and the formal arguments.
pub(super) fn header(cursor: &mut Cursor, symbols: &Symbols) -> Parsed<(Word, Formals)> {
    let (name, _) = cursor.name("the macro's name")?;
    let mut formals = Formals::default();
    while !cursor.at_end() {
        if cursor.eat(b',') {
            continue;
        }
        let creates_label = cursor.eat(b'?');
        let (name, _) = cursor.name("a formal argument")?;
        let default = if cursor.eat(b'=') {
            argument(cursor, symbols)?.text
        } else {
            Vec::new()
        };
        formals.push(
            name,
            Formal {
                default,
                creates_label,
            },
        );
    }
    Ok((name, formals))
}

/// Reads the body that starts at the cursor, and moves past the line that closes it.
/// A label on that line belongs to the body.
pub(super) fn body(text: &[u8], cursor: &mut Cursor, is_macro: bool) -> Option<Vec<u8>> {
    let start = cursor.at;
    // For each open block, whether it is a macro.
    let mut open = vec![is_macro];
    while cursor.at < text.len() {
        let line = cursor.at;
        let directive = cursor.directive_ahead().unwrap_or_default();
        match directive.bytes() {
            b".MACRO" => open.push(true),
            b".REPEAT" | b".REPT" | b".IRP" | b".IRPC" => open.push(false),
            b".ENDR" => drop(open.pop_if(|is_macro| !*is_macro)),
            // A bare .ENDM may close a repeat block; one with a name closes a macro.
            b".ENDM" => {
                let mut ahead = *cursor;
                ahead.word();
                let named = !ahead.word().is_empty();
                while open.pop() == Some(false) && named && open.first() == Some(&true) {}
            }
            _ => {}
        }
        let end = cursor.at;
        cursor.next_line();
        if open.is_empty() {
            let labelled = text[line..end].contains(&b':');
            return Some(if labelled {
                [&text[start..end], b"\n"].concat()
            } else {
                text[start..line].to_vec()
            });
        }
    }
    None
}
