//! A macro as it is stored: its formal arguments, and its body cut where they appear.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::arguments::argument;
use super::strings;
use crate::asm::Parsed;
use crate::asm::cursor::Cursor;
use crate::asm::symbols::Symbols;
use crate::asm::word::{Word, is_word_byte};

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

/// Text with holes for arguments.
pub(in crate::asm) struct Template {
    text: Vec<u8>,
    /// What each argument replaces, concatenating apostrophes included, and which argument.
    holes: Vec<(Range<u32>, u32)>,
}

impl Template {
    /// Finds every whole word that names a formal, in strings and comments too.
    pub fn new(text: Vec<u8>, formals: &Formals) -> Self {
        let mut holes: Vec<(Range<u32>, u32)> = Vec::new();
        let mut at = 0;
        while at < text.len() && !formals.list.is_empty() {
            let length = text[at..]
                .iter()
                .take_while(|&&byte| is_word_byte(byte))
                .count();
            let end = at + length;
            if length > 0
                && !strings::is_operator(&text, at..end)
                && let Some(formal) = formals.position(&Word::new(&text[at..end]))
            {
                let taken = holes.last().map_or(0, |(hole, _)| hole.end as usize);
                let before = usize::from(at > taken && text[at - 1] == b'\'');
                let after = usize::from(text.get(end) == Some(&b'\''));
                holes.push(((at - before) as u32..(end + after) as u32, formal as u32));
            }
            at = end + 1;
        }
        Self { text, holes }
    }

    pub fn length(&self) -> u64 {
        self.text.len() as u64
    }

    /// An upper bound on the length of [`Template::fill`], known before any memory is taken.
    pub fn size(&self, values: &[Vec<u8>]) -> u64 {
        let inserted = self
            .holes
            .iter()
            .map(|&(_, formal)| values[formal as usize].len() as u64);
        self.length() + inserted.sum::<u64>()
    }

    pub fn fill(&self, values: &[Vec<u8>]) -> Vec<u8> {
        let mut text = Vec::with_capacity(self.size(values) as usize);
        let mut at = 0;
        for (hole, formal) in &self.holes {
            text.extend_from_slice(&self.text[at..hole.start as usize]);
            text.extend_from_slice(&values[*formal as usize]);
            at = hole.end as usize;
        }
        text.extend_from_slice(&self.text[at..]);
        text
    }
}
