//! Source text and places in it. Files and macro expansions share one range of offsets.

mod clean;
pub(crate) mod records;

use std::borrow::Cow;
use std::ops::Range;

pub use clean::clean;
pub(crate) use clean::foreign_format;

/// A range of bytes in [`Sources`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Where a stretch of text came from.
#[derive(Clone, Debug)]
pub enum Origin {
    File {
        name: String,
        line_starts: Vec<u32>,
    },
    /// The text that a macro call or repeat block at `call` expanded to.
    Expansion {
        call: Span,
    },
}

/// A file and a line in it, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position<'a> {
    pub file: &'a str,
    pub line: u32,
}

impl std::fmt::Display for Position<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// All the text that one assembly read. Every line ends in a line feed.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    text: Vec<u8>,
    /// Each origin with the offset at which its text starts, in order.
    regions: Vec<(u32, Origin)>,
}

impl Sources {
    /// Adds a file that [`clean`] has prepared.
    pub(crate) fn add_file(&mut self, name: &str, text: &[u8]) -> Span {
        let start = self.text.len() as u32;
        let ends = memchr::memchr_iter(b'\n', text).map(|end| start + end as u32 + 1);
        let line_starts = std::iter::once(start).chain(ends).collect();
        let name = name.to_owned();
        self.add(Origin::File { name, line_starts }, text)
    }

    pub(crate) fn add(&mut self, origin: Origin, text: &[u8]) -> Span {
        let start = self.text.len() as u32;
        self.regions.push((start, origin));
        self.text.extend_from_slice(text);
        Span {
            start,
            end: self.text.len() as u32,
        }
    }

    pub fn bytes(&self, span: Span) -> &[u8] {
        &self.text[span.range()]
    }

    /// The text of a span, for people to read.
    pub fn text(&self, span: Span) -> Cow<'_, str> {
        String::from_utf8_lossy(self.bytes(span))
    }

    pub fn origin(&self, span: Span) -> &Origin {
        let after = self
            .regions
            .partition_point(|(start, _)| *start <= span.start);
        &self.regions[after - 1].1
    }

    /// The place in a file that a span comes from: itself, or its outermost macro call.
    pub fn in_file(&self, mut span: Span) -> Span {
        while let Origin::Expansion { call } = self.origin(span) {
            span = *call;
        }
        span
    }

    /// The file and line of [`Sources::in_file`].
    pub fn position(&self, mut span: Span) -> Position<'_> {
        loop {
            match self.origin(span) {
                Origin::Expansion { call } => span = *call,
                Origin::File { name, line_starts } => {
                    let line = line_starts.partition_point(|&start| start <= span.start) as u32;
                    return Position { file: name, line };
                }
            }
        }
    }

    /// Every line of every file, without its line feed, and its number in that file.
    pub(crate) fn file_lines(&self) -> impl Iterator<Item = (u32, Span)> {
        let files = self.regions.iter().filter_map(|(_, origin)| match origin {
            Origin::File { line_starts, .. } => Some(line_starts),
            Origin::Expansion { .. } => None,
        });
        let line = |starts: &[u32]| Span {
            start: starts[0],
            end: starts[1] - 1,
        };
        files.flat_map(move |starts| (1..).zip(starts.windows(2).map(line)))
    }

    /// The whole lines that a span touches, without the last line feed.
    pub fn lines(&self, span: Span) -> Span {
        let Range { start, end } = span.range();
        let start = memchr::memrchr(b'\n', &self.text[..start]).map_or(0, |at| at + 1);
        let end = memchr::memchr(b'\n', &self.text[end..]).map_or(self.text.len(), |at| end + at);
        Span {
            start: start as u32,
            end: end as u32,
        }
    }
}
