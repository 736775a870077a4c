//! Reads little-endian fields from the front of a record, and never past its end.

use super::{ReadError, Result};

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    pub fn at(bytes: &'a [u8], offset: usize) -> Result<Self> {
        bytes.get(offset..).map(Self).ok_or(ReadError::Truncated)
    }

    pub fn remaining(self) -> &'a [u8] {
        self.0
    }

    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    pub fn bytes(&mut self, count: usize) -> Result<&'a [u8]> {
        self.0.split_off(..count).ok_or(ReadError::Truncated)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (field, rest) = self.0.split_first_chunk().ok_or(ReadError::Truncated)?;
        self.0 = rest;
        Ok(*field)
    }

    pub fn byte(&mut self) -> Result<u8> {
        self.array().map(u8::from_le_bytes)
    }

    pub fn word(&mut self) -> Result<u16> {
        self.array().map(u16::from_le_bytes)
    }

    pub fn long(&mut self) -> Result<i32> {
        self.array().map(i32::from_le_bytes)
    }

    /// A signed field of 1, 2 or 4 bytes.
    pub fn signed(&mut self, size: u8) -> Result<i32> {
        match size {
            1 => Ok((self.byte()? as i8).into()),
            2 => Ok((self.word()? as i16).into()),
            _ => self.long(),
        }
    }

    /// A psect's number: a word in the wide form of a record, and otherwise a byte.
    pub fn index(&mut self, wide: bool) -> Result<usize> {
        Ok(if wide {
            self.word()?.into()
        } else {
            self.byte()?.into()
        })
    }

    /// Bytes that follow their count.
    pub fn counted(&mut self) -> Result<&'a [u8]> {
        let count = self.byte()?;
        self.bytes(count.into())
    }

    /// Passes over some fixed bytes and then some counted strings.
    pub fn skip(&mut self, bytes: usize, strings: usize) -> Result<()> {
        self.bytes(bytes)?;
        (0..strings).try_for_each(|_| self.counted().map(drop))
    }

    pub fn name(&mut self) -> Result<String> {
        Ok(String::from_utf8_lossy(self.counted()?).into_owned())
    }
}
