//! Reads the words, strings and punctuation that both utilities' languages are made of.

use super::{Error, Result};

/// A counted string has one byte for its length.
const LONGEST_TEXT: usize = 255;

#[derive(Clone)]
pub struct Scanner<'a> {
    rest: &'a str,
    line: u32,
    /// Whether the end of a line is a mere blank.
    is_free_form: bool,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str, is_free_form: bool) -> Self {
        Self {
            rest: text,
            line: 1,
            is_free_form,
        }
    }

    pub fn fail<T>(&self, message: impl Into<String>) -> Result<T> {
        Err(Error {
            line: self.line,
            message: message.into(),
        })
    }

    fn expected<T>(&self, what: &str) -> Result<T> {
        let found = describe(self.rest.chars().next());
        self.fail(format!("expected {what}, found {found}"))
    }

    fn take(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let end = self.rest.find(|character| !wanted(character));
        let taken;
        (taken, self.rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        taken
    }

    /// Passes blanks and comments, and then gives the next character.
    pub fn peek(&mut self) -> Option<char> {
        let mut is_continued = self.is_free_form;
        loop {
            self.take(|character| character != '\n' && character.is_whitespace());
            match self.rest.chars().next()? {
                '!' => self.skip_line(),
                '-' if self.rest[1..]
                    .trim_start_matches([' ', '\t'])
                    .starts_with(['\n', '!']) =>
                {
                    is_continued = true;
                    self.skip_line();
                }
                '\n' if is_continued => {
                    (self.rest, self.line) = (&self.rest[1..], self.line + 1);
                    is_continued = self.is_free_form;
                }
                character => return Some(character),
            }
        }
    }

    /// Passes all up to the end of the line.
    pub fn skip_line(&mut self) {
        self.take(|character| character != '\n');
    }

    pub fn eat(&mut self, wanted: char) -> bool {
        let is_next = self.peek() == Some(wanted);
        if is_next {
            self.rest = &self.rest[wanted.len_utf8()..];
            self.line += u32::from(wanted == '\n');
        }
        is_next
    }

    pub fn expect(&mut self, wanted: char) -> Result<()> {
        match self.eat(wanted) {
            true => Ok(()),
            false => self.expected(&describe(Some(wanted))),
        }
    }

    /// A name or a number in upper case, which may also have any of `others`.
    pub fn word_with(&mut self, others: &str) -> Result<String> {
        self.peek();
        let word =
            self.take(|c| c.is_ascii_alphanumeric() || "$_".contains(c) || others.contains(c));
        match word.len() {
            0 => self.expected("a name or a number"),
            1..=LONGEST_TEXT => Ok(word.to_ascii_uppercase()),
            _ => self.fail(format!("a name is limited to {LONGEST_TEXT} characters")),
        }
    }

    pub fn word(&mut self) -> Result<String> {
        self.word_with("")
    }

    pub fn eat_word(&mut self, wanted: &str) -> bool {
        let mut ahead = self.clone();
        let is_next = ahead.word().is_ok_and(|word| word == wanted);
        if is_next {
            *self = ahead;
        }
        is_next
    }

    /// Text in quotation marks or angle brackets, or else a word.
    pub fn text(&mut self) -> Result<String> {
        let (open, close) = match self.peek() {
            Some('<') => ('<', '>'),
            Some(quote @ ('"' | '\'')) => (quote, quote),
            _ => return self.word_with(".-*%:[];"),
        };
        self.eat(open);
        let mut text = String::new();
        loop {
            text += self.take(|character| character != close && character != '\n');
            self.expect(close)?;
            match self.rest.strip_prefix(close).filter(|_| open == close) {
                Some(rest) => self.rest = rest,
                None if text.chars().count() <= LONGEST_TEXT => return Ok(text),
                None => return self.fail(format!("text is limited to {LONGEST_TEXT} characters")),
            }
            text.push(close);
        }
    }

    /// A number up to a limit: decimal, or after `^X`, `^O` or `^D`.
    pub fn number(&mut self, limit: u32) -> Result<u32> {
        let word = self.word_with("^")?;
        let radixes = [("^X", 16), ("^O", 8), ("^D", 10), ("", 10)];
        let mut readings = radixes.into_iter().filter_map(|(prefix, radix)| {
            u32::from_str_radix(word.strip_prefix(prefix)?, radix).ok()
        });
        match readings.next() {
            Some(number) if number <= limit => Ok(number),
            _ => self.fail(format!("expected a number up to {limit}, not {word}")),
        }
    }

    /// The one of some keywords that the next word is, or is short for.
    pub fn keyword(&mut self, keywords: &[&'static str]) -> Result<&'static str> {
        let word = self.word()?;
        let matching: Vec<_> = keywords
            .iter()
            .filter(|each| each.starts_with(&word))
            .collect();
        match matching[..] {
            [only] => Ok(only),
            _ => self.fail(format!("{word} is not one of {}", keywords.join(", "))),
        }
    }
}

/// Each character stands for one byte of the file.
fn describe(character: Option<char>) -> String {
    match character {
        None => "the end of the file".to_owned(),
        Some('\n') => "the end of the line".to_owned(),
        Some(printable @ ' '..='~') => format!("`{printable}`"),
        Some(other) => format!("the byte ^X{:02X}", u32::from(other)),
    }
}
