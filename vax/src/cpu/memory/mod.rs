//! Guest memory: flat, protected by page, and aware of what is written and what is pre-decoded.
//!
//! An access is a check (`is_readable`, `is_open`, `open`) and then a plain `get` or `put`.

mod code;
mod snapshot;
mod space;

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;

pub use snapshot::WrittenPage;

use super::exception::{ExceptionKind, Outcome};
use space::Space;

pub const PAGE_SIZE: u32 = 512;

/// Nothing is mapped from here up, so no access wraps around the address space.
const TOP: u32 = 0xFFFF_0000;

/// The longest range whose bits one unaligned 64-bit load is sure to hold.
const BIT_WINDOW: u32 = 56;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Protection {
    None = 0,
    ReadOnly = 1,
    ReadWrite = 3,
}

const READABLE: u8 = Protection::ReadOnly as u8;

/// Added to a page's protection if it and the next are both readable, so one look-up covers both.
const RUNS_ON: u8 = 0x80;

pub(super) struct Memory {
    space: Space,
    changes: snapshot::Changes,
    code: code::Watch,
    /// As in [`crate::link::Image`].
    pub stretched: BTreeMap<u32, i32>,
}

fn span(address: u32, len: u32) -> Range<usize> {
    address as usize..address as usize + len as usize
}

/// The numbers of the pages that hold a range, which is cut short at [`TOP`].
fn pages(address: u32, len: u32) -> Range<usize> {
    let end = address.saturating_add(len).min(TOP);
    if end <= address {
        return 0..0;
    }
    (address / PAGE_SIZE) as usize..end.div_ceil(PAGE_SIZE) as usize
}

/// The bytes of a bit table that stand for a page.
fn page_bits(page: usize) -> Range<usize> {
    const LEN: usize = PAGE_SIZE as usize / 8;
    page * LEN..(page + 1) * LEN
}

#[inline(always)]
fn chunk<const N: usize>(bytes: &[u8], at: u32) -> [u8; N] {
    let mut chunk = [0; N];
    chunk.copy_from_slice(&bytes[at as usize..at as usize + N]);
    chunk
}

impl Memory {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            space: Space::new()?,
            changes: snapshot::Changes::default(),
            code: code::Watch::default(),
            stretched: BTreeMap::new(),
        })
    }

    pub fn map(&mut self, address: u32, len: u32, protection: Protection) {
        let pages = pages(address, len);
        let table = &mut self.space.protection;
        table[pages.clone()].fill(protection as u8);
        for page in pages.start.saturating_sub(1)..pages.end {
            let runs_on = table[page] & table[page + 1] & READABLE != 0;
            table[page] = table[page] & !RUNS_ON | if runs_on { RUNS_ON } else { 0 };
        }
        self.close_written(pages);
        self.invalidate_code();
    }

    /// `len` is at most a page. The first byte is checked even if it is zero.
    #[inline(always)]
    pub fn is_readable(&self, address: u32, len: u32) -> bool {
        let page = self.space.protection[(address / PAGE_SIZE) as usize];
        if page & RUNS_ON != 0 {
            return true;
        }
        std::hint::cold_path();
        page != 0 && address % PAGE_SIZE + len <= PAGE_SIZE
    }

    /// Whether an operand can be stored to without [`Memory::open`].
    #[inline(always)]
    pub fn is_open(&self, address: u32, size: u32) -> bool {
        match size {
            ..=8 => {
                chunk(&self.space.open, address / 8) == [!0; 2]
                    || self.is_open_at_edge(address, size)
            }
            _ => self.is_all_open(address, size),
        }
    }

    /// The same for any length.
    #[inline(always)]
    pub fn is_all_open(&self, mut address: u32, mut len: u32) -> bool {
        let window_is_open = |address: u32, len: u32| {
            chunk(&self.space.open, address / 8) == [!0; 8] || self.is_open_at_edge(address, len)
        };
        while len > BIT_WINDOW {
            std::hint::cold_path();
            if !window_is_open(address, BIT_WINDOW) {
                return false;
            }
            (address, len) = (address.wrapping_add(BIT_WINDOW), len - BIT_WINDOW);
        }
        window_is_open(address, len)
    }

    /// The exact test, for a range of at most [`BIT_WINDOW`] bytes with a closed byte near it.
    #[inline(always)]
    fn is_open_at_edge(&self, address: u32, len: u32) -> bool {
        std::hint::cold_path();
        let bits = u64::from_le_bytes(chunk(&self.space.open, address / 8)) >> (address % 8);
        !bits & ((1 << len) - 1) == 0
    }

    /// A value of 1, 2, 4, 8 or 16 bytes, whatever its protection.
    #[inline(always)]
    pub fn get(&self, address: u32, size: u32) -> u128 {
        let bytes = &self.space.bytes;
        match size {
            1 => bytes[address as usize].into(),
            2 => u16::from_le_bytes(chunk(bytes, address)).into(),
            4 => u32::from_le_bytes(chunk(bytes, address)).into(),
            8 => u64::from_le_bytes(chunk(bytes, address)).into(),
            _ => u128::from_le_bytes(chunk(bytes, address)),
        }
    }

    /// Stores a value of 1, 2, 4, 8 or 16 bytes in a range that has been opened.
    #[inline(always)]
    pub fn put(&mut self, address: u32, size: u32, value: u128) {
        let mut put = |bytes: &[u8]| {
            self.space.bytes[span(address, bytes.len() as u32)].copy_from_slice(bytes);
        };
        match size {
            1 => put(&[value as u8]),
            2 => put(&(value as u16).to_le_bytes()),
            4 => put(&(value as u32).to_le_bytes()),
            8 => put(&(value as u64).to_le_bytes()),
            _ => put(&value.to_le_bytes()),
        }
    }

    /// As much of a range as can be read, from its start.
    #[inline(always)]
    pub fn readable(&self, address: u32, len: u32) -> &[u8] {
        let len = if len <= PAGE_SIZE && self.is_readable(address, len) {
            len
        } else {
            self.reach(address, len, Protection::ReadOnly).min(len)
        };
        &self.space.bytes[span(address, len)]
    }

    #[inline(always)]
    pub fn read(&self, address: u32, len: u32) -> Outcome<&[u8]> {
        let bytes = self.readable(address, len);
        if bytes.len() == len as usize {
            Ok(bytes)
        } else {
            Err(unreadable(address + bytes.len() as u32))
        }
    }

    /// How many bytes of a range, from its start, allow what `needed` allows.
    #[cold]
    fn reach(&self, address: u32, len: u32, needed: Protection) -> u32 {
        let pages = pages(address, len);
        let protections = &self.space.protection[pages.clone()];
        let allowed = protections
            .iter()
            .take_while(|&&has| has & !RUNS_ON >= needed as u8);
        let end = (pages.start + allowed.count()) as u32 * PAGE_SIZE;
        end.saturating_sub(address).min(len)
    }

    pub fn check_writable(&self, address: u32, len: u32) -> Outcome {
        match self.reach(address, len, Protection::ReadWrite) {
            reach if reach == len => Ok(()),
            reach => Err(ExceptionKind::AccessViolation {
                address: address + reach,
                write: true,
            }),
        }
    }

    /// Makes a range ready to be stored to, or faults with nothing changed.
    #[inline(always)]
    pub fn open(&mut self, address: u32, len: u32) -> Outcome {
        match self.is_all_open(address, len) {
            true => Ok(()),
            false => self.open_pages(address, len),
        }
    }

    #[inline(never)]
    fn open_pages(&mut self, address: u32, len: u32) -> Outcome {
        self.check_writable(address, len)?;
        for page in pages(address, len) {
            self.note_written(page);
            let tables = &mut *self.space;
            let code = &tables.code[page_bits(page)];
            for (open, code) in tables.open[page_bits(page)].iter_mut().zip(code) {
                *open = !code;
            }
        }
        if !self.is_all_open(address, len) {
            self.note_code_rewritten(address, len);
        }
        Ok(())
    }

    /// The bytes of a range that has been opened.
    #[inline]
    pub fn opened(&mut self, address: u32, len: u32) -> &mut [u8] {
        &mut self.space.bytes[span(address, len)]
    }

    /// Copies from a readable range to an opened one, which it may overlap.
    #[inline]
    pub fn copy(&mut self, from: u32, to: u32, len: u32) {
        self.space.bytes.copy_within(span(from, len), to as usize);
    }
}

pub(super) const fn unreadable(address: u32) -> ExceptionKind {
    ExceptionKind::AccessViolation {
        address,
        write: false,
    }
}
