//! Reads one statement a character at a time, passing over its continuation marks.
//!
//! A statement cannot be split into tokens first: whether `;` starts a comment, or a final `-`
//! continues the line, depends on whether the parser is inside a string.

use super::Parsed;
use super::word::{Word, is_word_byte};
use crate::diagnostic::Diagnostic;
use crate::source::Span;

#[derive(Clone, Copy)]
pub(super) struct Cursor<'t> {
    text: &'t [u8],
    /// Where `text` starts in the assembly's sources.
    base: u32,
    pub at: usize,
    /// The first comment passed so far.
    pub comment: Option<Span>,
}

pub(super) const fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\x0B' | b'\x0C' | b'\r' | b'\x1A' | 0)
}

impl<'t> Cursor<'t> {
    pub fn new(text: &'t [u8], base: u32, at: usize) -> Self {
        Self {
            text,
            base,
            at,
            comment: None,
        }
    }

    fn byte_at(&self, at: usize) -> u8 {
        self.text.get(at).copied().unwrap_or(b'\n')
    }

    fn line_end(&self, from: usize) -> usize {
        let rest = self.text.get(from..).unwrap_or_default();
        from + memchr::memchr(b'\n', rest).unwrap_or(rest.len())
    }

    /// The next character, blank or not. The end of the text reads as a line feed.
    #[inline]
    pub fn peek_adjacent(&mut self) -> u8 {
        match self.byte_at(self.at) {
            b'-' => self.pass_continuations(),
            byte => byte,
        }
    }

    fn pass_continuations(&mut self) -> u8 {
        while self.byte_at(self.at) == b'-' {
            let after = self.after_blanks(self.at + 1);
            if !matches!(self.byte_at(after), b';' | b'\n') {
                break;
            }
            self.at = after;
            self.next_line();
            self.pass_comment_lines();
        }
        self.byte_at(self.at)
    }

    /// Lines that hold only a comment do not end a continued statement.
    fn pass_comment_lines(&mut self) {
        while self.byte_at(self.after_blanks(self.at)) == b';' {
            self.next_line();
        }
    }

    fn after_blanks(&self, mut at: usize) -> usize {
        while is_blank(self.byte_at(at)) {
            at += 1;
        }
        at
    }

    /// The next character that is not blank.
    #[inline]
    pub fn peek(&mut self) -> u8 {
        loop {
            match self.peek_adjacent() {
                byte if is_blank(byte) => self.at += 1,
                byte => return byte,
            }
        }
    }

    /// The character after the one that was just peeked.
    pub fn peek_second(&self) -> u8 {
        self.byte_at(self.at + 1)
    }

    /// Passes the character that was just peeked.
    pub fn advance(&mut self) {
        self.at += 1;
    }

    pub fn eat(&mut self, wanted: u8) -> bool {
        let found = self.peek() == wanted;
        self.at += usize::from(found);
        found
    }

    pub fn expect(&mut self, wanted: u8) -> Parsed<()> {
        if self.eat(wanted) {
            Ok(())
        } else {
            Err(self.expected(&format!("`{}`", wanted as char)))
        }
    }

    pub fn at_end(&mut self) -> bool {
        matches!(self.peek(), b';' | b'\n')
    }

    /// Whether an operand or list item ends here.
    pub fn at_item_end(&mut self) -> bool {
        matches!(self.peek(), b',' | b';' | b'\n')
    }

    /// Passes the adjacent characters that `wanted` accepts, handing each to `take`.
    pub fn take_while(&mut self, wanted: impl Fn(u8) -> bool, mut take: impl FnMut(u8)) {
        loop {
            let byte = self.peek_adjacent();
            if byte == b'\n' || !wanted(byte) {
                return;
            }
            take(byte);
            self.advance();
        }
    }

    /// The next name or number, which is empty if something else comes next.
    pub fn word(&mut self) -> Word {
        self.peek();
        let mut word = Word::default();
        self.take_while(is_word_byte, |byte| word.push(byte));
        word
    }

    /// A name, which the error calls `what` if it is missing.
    pub fn name(&mut self, what: &str) -> Parsed<(Word, Span)> {
        let start = self.mark();
        if !is_word_byte(self.peek()) {
            return Err(self.expected(what));
        }
        Ok((self.word(), self.span_from(start)))
    }

    /// The names up to the end of the statement, with commas or blanks between them.
    pub fn names(&mut self, what: &str) -> Parsed<Vec<(Word, Span)>> {
        let mut names = Vec::new();
        while !self.at_end() {
            if !self.eat(b',') {
                names.push(self.name(what)?);
            }
        }
        Ok(names)
    }

    /// The characters between the next one and its twin on the same line.
    pub fn delimited(&mut self) -> Parsed<&'t [u8]> {
        let delimiter = self.peek();
        if delimiter == b'\n' {
            return Err(self.expected("a delimited string"));
        }
        let open = self.at;
        let rest = &self.text[open + 1..];
        let length = memchr::memchr2(delimiter, b'\n', rest).unwrap_or(rest.len());
        self.at += 1 + length;
        if self.byte_at(self.at) != delimiter {
            let message = format!("this string has no closing `{}`", delimiter.escape_ascii());
            return Err(Diagnostic::error(self.span_from(open), message));
        }
        self.advance();
        Ok(&rest[..length])
    }

    /// Passes free text, in which a final hyphen is only a hyphen, up to any comment.
    pub fn free_text(&mut self) -> &'t [u8] {
        self.peek();
        let rest = self.text.get(self.at..).unwrap_or_default();
        let length = memchr::memchr2(b';', b'\n', rest).unwrap_or(rest.len());
        self.at += length;
        &rest[..length]
    }

    /// Passes what is left of the statement, up to its last comment.
    pub fn skip_operands(&mut self) {
        while !self.at_end() {
            self.advance();
        }
    }

    /// Moves to the start of the next line, noting a comment that starts here.
    pub fn next_line(&mut self) {
        let end = self.line_end(self.at);
        if self.comment.is_none() && self.byte_at(self.at) == b';' {
            self.comment = Some(self.span(self.at + 1, end));
        }
        self.at = (end + 1).min(self.text.len());
    }

    /// From the start of a line, moves back by whole lines.
    pub fn back_up(&mut self, lines: usize) {
        let mut ends = memchr::memrchr_iter(b'\n', &self.text[..self.at]);
        self.at = ends.nth(lines).map_or(0, |end| end + 1);
    }

    /// Where the next item starts, for [`Cursor::span_from`].
    pub fn mark(&mut self) -> usize {
        self.peek();
        self.at
    }

    /// From `start` to the last character read that is not blank.
    pub fn span_from(&self, start: usize) -> Span {
        let mut end = self.at;
        while end > start && is_blank(self.byte_at(end - 1)) {
            end -= 1;
        }
        self.span(start, end)
    }

    fn span(&self, start: usize, end: usize) -> Span {
        // A statement that was continued past the last line still ends inside its own text.
        let last = self.text.len().saturating_sub(1);
        Span {
            start: self.base + start.min(last) as u32,
            end: self.base + end.min(last) as u32,
        }
    }

    /// An error that points at whatever comes next.
    pub fn expected(&self, what: &str) -> Diagnostic {
        let mut ahead = *self;
        let start = ahead.mark();
        let found = if ahead.at_end() {
            "the end of the statement".to_owned()
        } else if is_word_byte(ahead.peek()) {
            format!("`{}`", ahead.word())
        } else if let Some(character) = self.character_at(start) {
            ahead.at += character.len_utf8();
            format!("`{}`", character.escape_debug())
        } else {
            ahead.advance();
            format!("`{}`", self.byte_at(start).escape_ascii())
        };
        Diagnostic::error(
            ahead.span_from(start),
            format!("expected {what}, found {found}"),
        )
    }

    /// The character that starts here, if it is UTF-8 and not ASCII, as a pasted quotation mark is.
    fn character_at(&self, at: usize) -> Option<char> {
        let line = &self.text[at..self.line_end(at)];
        let character = line.utf8_chunks().next()?.valid().chars().next()?;
        (!character.is_ascii()).then_some(character)
    }

    /// The directive on a line that is being skipped or stored, where labels may be unexpanded.
    /// The cursor stays before the directive.
    pub fn directive_ahead(&mut self) -> Option<Word> {
        loop {
            self.at = self.after_blanks(self.at);
            let rest = self.text.get(self.at..)?;
            let in_name = |byte: &&u8| is_word_byte(**byte) || **byte == b'\'';
            let (name, after) = rest.split_at(rest.iter().take_while(in_name).count());
            let blanks = after.iter().take_while(|&&byte| is_blank(byte)).count();
            let colons = after[blanks..]
                .iter()
                .take_while(|&&byte| byte == b':')
                .count();
            if name.is_empty() || colons == 0 {
                return name.starts_with(b".").then(|| Word::new(name));
            }
            self.at += name.len() + blanks + colons;
        }
    }
}
