//! Memory that a trial gives to a routine.

use serde::{Deserialize, Serialize};

use super::Pointer;
use crate::behaviour::contract::ShapeId;

/// How far a buffer may reach before and after the place that its pointers start from.
pub const MOST_LEAD: u32 = 0x4000;

pub const MOST_LENGTH: u32 = 0x2_0000;

/// Memory that the caller owns.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Buffer {
    #[serde(with = "runs")]
    pub bytes: Vec<u8>,
    /// How many of the bytes lie before offset zero.
    pub lead: u32,
    /// The longwords that hold pointers, by offset. They override the bytes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<(i32, Pointer)>,
    /// The C's view of it.
    #[serde(skip)]
    pub shape: ShapeId,
    /// Its size is declared, so the original must stay inside it.
    #[serde(skip)]
    pub fixed: bool,
}

impl Buffer {
    /// The offsets that it has.
    pub fn extent(&self) -> std::ops::Range<i32> {
        -(self.lead as i32)..self.bytes.len() as i32 - self.lead as i32
    }

    /// As many of the `length` bytes at `offset` as it has.
    pub fn slice(&mut self, offset: i32, length: u32) -> &mut [u8] {
        let start = usize::try_from(offset + self.lead as i32).unwrap_or(usize::MAX);
        let rest = self.bytes.get_mut(start..).unwrap_or_default();
        let length = rest.len().min(length as usize);
        &mut rest[..length]
    }

    pub fn link(&self, offset: i32) -> Option<Pointer> {
        self.links
            .iter()
            .find(|(at, _)| *at == offset)
            .map(|&(_, pointer)| pointer)
    }

    /// Forgets the pointers that overlap these bytes.
    pub fn unlink(&mut self, offset: i32, length: u32) {
        self.links
            .retain(|&(at, _)| at + 4 <= offset || at >= offset + length as i32);
    }

    /// Adds zeros until it has these offsets.
    pub fn cover(&mut self, wanted: std::ops::Range<i32>) {
        let before = (self.extent().start - wanted.start).max(0) as usize;
        self.bytes.splice(0..0, std::iter::repeat_n(0, before));
        self.lead += before as u32;
        let length = (self.lead as i32 + wanted.end).max(0) as usize;
        self.bytes.resize(self.bytes.len().max(length), 0);
    }

    /// Drops all from this offset on.
    pub fn cut(&mut self, end: i32) {
        self.bytes
            .truncate((self.lead as i32 + end).max(0) as usize);
        self.links.retain(|&(at, _)| at + 4 <= end);
    }
}

/// Bytes as hexadecimal, with `41*300,` for a run, so that a long input fits on a command line.
mod runs {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        let spell = |run: &[u8]| match run.len() {
            ..4 => format!("{:02X}", run[0]).repeat(run.len()),
            length => format!("{:02X}*{length},", run[0]),
        };
        serializer.serialize_str(&bytes.chunk_by(u8::eq).map(spell).collect::<String>())
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
        parse(&String::deserialize(deserializer)?).ok_or(Error::custom("bad bytes"))
    }

    fn parse(mut text: &str) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        while !text.is_empty() {
            let (digits, mut rest) = text.split_at_checked(2)?;
            let mut length = 1;
            if let Some(run) = rest.strip_prefix('*') {
                let (count, after) = run.split_once(',')?;
                (length, rest) = (count.parse::<u32>().ok()? as usize, after);
            }
            let total = Some(bytes.len() + length)
                .filter(|&total| total <= 2 * super::MOST_LENGTH as usize)?;
            bytes.resize(total, u8::from_str_radix(digits, 16).ok()?);
            text = rest;
        }
        Some(bytes)
    }
}
