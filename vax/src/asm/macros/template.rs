//! A body cut where its formal arguments appear, ready to take actual ones.

use std::ops::Range;

use super::definition::Formals;
use super::strings::string_operands;
use crate::asm::word::{Word, is_word_byte};

/// For `^/text/`; the first that the text does not hold is used.
const DELIMITERS: &[u8] = b"/|~\x7F";

pub(in crate::asm) struct Template {
    text: Vec<u8>,
    holes: Vec<Hole>,
}

struct Hole {
    /// What the argument replaces, concatenating apostrophes included.
    place: Range<u32>,
    formal: u32,
    /// As the operand of a string operator, the argument is one string whatever it holds.
    is_string: bool,
}

impl Template {
    /// Finds every whole word that names a formal, in strings and comments too.
    pub fn new(text: Vec<u8>, formals: &Formals) -> Self {
        let mut holes: Vec<Hole> = Vec::new();
        let mut strings = Vec::new();
        let mut at = 0;
        while at < text.len() && !formals.list.is_empty() {
            let end = at
                + text[at..]
                    .iter()
                    .take_while(|&&byte| is_word_byte(byte))
                    .count();
            if at == end {
                at += 1;
                continue;
            }
            if let Some(operands) = string_operands(&text, at..end) {
                strings.retain(|operand: &Range<usize>| operand.start > at);
                strings.extend(operands);
            } else if let Some(formal) = formals.position(&Word::new(&text[at..end])) {
                let taken = holes.last().map_or(0, |hole| hole.place.end as usize);
                let before = usize::from(at > taken && text[at - 1] == b'\'');
                let after = usize::from(text.get(end) == Some(&b'\''));
                let place = at - before..end + after;
                holes.push(Hole {
                    is_string: strings.contains(&place),
                    place: place.start as u32..place.end as u32,
                    formal: formal as u32,
                });
            }
            at = end;
        }
        Self { text, holes }
    }

    pub fn length(&self) -> u64 {
        self.text.len() as u64
    }

    /// About the length of [`Template::fill`], known before any memory is taken.
    pub fn size(&self, values: &[Vec<u8>]) -> u64 {
        let inserted = self
            .holes
            .iter()
            .map(|hole| values[hole.formal as usize].len() as u64);
        self.length() + inserted.sum::<u64>()
    }

    pub fn fill(&self, values: &[Vec<u8>]) -> Vec<u8> {
        let mut text = Vec::with_capacity(self.size(values) as usize);
        let mut at = 0;
        for hole in &self.holes {
            text.extend_from_slice(&self.text[at..hole.place.start as usize]);
            let value = &values[hole.formal as usize];
            match DELIMITERS
                .iter()
                .find(|each| hole.is_string && !value.contains(each))
            {
                Some(&delimiter) => {
                    text.extend([b'^', delimiter].iter().chain(value).chain([&delimiter]))
                }
                None => text.extend_from_slice(value),
            }
            at = hole.place.end as usize;
        }
        text.extend_from_slice(&self.text[at..]);
        text
    }
}
