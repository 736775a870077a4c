//! VMS's convention for symbol names: `PREFIX$L_NAME` is the offset of a longword, and so on.

use vaxeq_vax::asm::Unit;
use vaxeq_vax::isa::DataType;

use crate::front::node::{Shape, shape_of};

/// A name in three parts. The prefix ends at `$` or `_`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Conventional<'a> {
    pub prefix: &'a str,
    pub letter: u8,
    pub rest: &'a str,
}

pub fn parse(name: &str) -> Option<Conventional<'_>> {
    let is_tag = |text: &[u8]| matches!(text, [b'$' | b'_' | b'.', b'A'..=b'Z', b'_', _]);
    let at = name.as_bytes().windows(4).skip(1).position(is_tag)? + 1;
    let prefix = name[..at].trim_end_matches(['$', '_']);
    (!prefix.is_empty()).then(|| Conventional {
        prefix,
        letter: name.as_bytes()[at + 1],
        rest: &name[at + 3..],
    })
}

/// What comes before the first `$` or `_`, or before the type letter.
pub fn prefix(name: &str) -> Option<&str> {
    let plain = || {
        name.split_once(['$', '_', '.'])
            .map(|(prefix, _)| prefix)
            .filter(|prefix| !prefix.is_empty())
    };
    parse(name).map(|parts| parts.prefix).or_else(plain)
}

/// The prefix that all the names share.
pub fn common_prefix<'a>(mut names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let first = prefix(names.next()?)?;
    names
        .all(|name| prefix(name) == Some(first))
        .then_some(first)
}

/// The name of a member, without what the name of its record and its type already say.
pub fn member_name<'a>(name: &'a str, record: &str) -> &'a str {
    let short = match parse(name) {
        Some(parts) => parts.rest,
        None if prefix(name) == Some(record) => {
            name[record.len()..].trim_start_matches(['$', '_', '.'])
        }
        None => name,
    };
    if short.starts_with(|first: char| first.is_ascii_alphabetic()) {
        short
    } else {
        name
    }
}

impl Conventional<'_> {
    /// The element of a field, if the letter is that of a field.
    pub fn unit(&self) -> Option<Unit> {
        match self.letter {
            b'A' => Some(Unit::Address),
            _ if self.is_unsized() => Some(Unit::Plain(DataType::Byte)),
            letter => DataType::from_letter(letter).map(Unit::Plain),
        }
    }

    /// Whether the letter leaves the size open: text, or an inner record.
    pub fn is_unsized(&self) -> bool {
        matches!(self.letter, b'T' | b'R')
    }

    pub fn shape(&self, unit: Unit, size: u32) -> Shape {
        if self.letter == b'T' {
            Shape::Text
        } else {
            shape_of(unit, size)
        }
    }

    /// Whether it is a usual name for the length of the record.
    pub fn is_length(&self) -> bool {
        matches!(self.letter, b'C' | b'K' | b'S')
            && matches!(self.rest, "LENGTH" | "LEN" | "SIZE" | "BLN")
    }
}
