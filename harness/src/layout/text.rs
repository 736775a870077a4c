//! Compares text that the VAX keeps in a psect with a string that the C keeps anywhere.

use rustc_hash::FxHashSet;

use crate::outline::{Content, Item, Outline};
use crate::pair::Location;

/// The size of the descriptor before the characters of an `.ASCID`.
const DESCRIPTOR: u32 = 8;

pub struct Texts<'a> {
    pub outline: &'a Outline<'a>,
    /// Where the module's addresses point. Text with no terminator ends at the next such place.
    pub starts: FxHashSet<Location>,
}

impl Texts<'_> {
    /// Whether the text at `at` is `bytes`, apart from a terminator, a count or a descriptor.
    /// `None` if there is no text there.
    pub fn holds(&self, at: Location, bytes: &[u8]) -> Option<bool> {
        let item = self.outline.item_at(at)?;
        let is_descriptor = item.directive == ".ASCID" && item.unit == 2;
        let start = if is_descriptor {
            item.offset + DESCRIPTOR
        } else {
            at.offset
        };
        let end = match item.directive {
            ".ASCID" if is_descriptor || item.content == Content::DescribedText => {
                self.end_of_statement(at, item)
            }
            ".ASCIC" => item.end,
            _ => self.end_of_text(at)?,
        };
        let vax = self.outline.assembly.module.psects[at.psect]
            .bytes
            .get(start as usize..)?;
        let length = (end - start) as usize;
        let c = bytes.strip_suffix(&[0]).unwrap_or(bytes);
        let has_count = matches!(item.directive, ".ASCIC" | ".BYTE")
            && length > 0
            && usize::from(vax[0]) == length - 1;
        let is_from = |first: usize| first + c.len() >= length && vax[first..].starts_with(c);
        let same = is_from(0) || (has_count && is_from(1));
        // A C descriptor of the text is not the text, but may well be right.
        (same || !is_descriptor || !c.contains(&0)).then_some(same)
    }

    fn end_of_statement(&self, at: Location, item: &Item) -> u32 {
        let storage = &self.outline.storage[at.psect];
        let items = storage.between(at.offset, storage.size).iter();
        let own = items.take_while(|each| each.statement == item.statement);
        own.last().map_or(item.end, |last| last.end)
    }

    /// Text goes on over further lines of characters and bytes, up to its terminator or a label.
    fn end_of_text(&self, at: Location) -> Option<u32> {
        let storage = &self.outline.storage[at.psect];
        let limit = storage.next_label(at.offset + 1);
        let items = storage.between(at.offset, limit);
        let is_character = |item: &&Item| matches!(item.directive, ".ASCII" | ".ASCIZ" | ".BYTE");
        let mut items = items.iter().take_while(is_character);
        let text = items.find(|item| item.content == Content::Text)?;
        let bytes = &self.outline.assembly.module.psects[at.psect].bytes;
        let mut end = text.end;
        while bytes[end as usize - 1] != 0 {
            let Some(next) = items.next() else {
                let is_start = |&offset: &u32| self.starts.contains(&Location { offset, ..at });
                return Some((at.offset + 1..end).find(is_start).unwrap_or(end));
            };
            let zero = (next.offset..next.end).find(|&offset| bytes[offset as usize] == 0);
            end = zero.map_or(next.end, |zero| zero + 1);
        }
        Some(end - 1)
    }
}
