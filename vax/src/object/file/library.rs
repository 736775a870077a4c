//! Libraries made by the VMS librarian: a header block, sorted indexes, and each member's records
//! in a chain of blocks. Only the indexes are read until a member is asked for.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::compression::Expander;
use super::{Allowance, BLOCK, Cursor, ReadError, Result, read_module};
use crate::object::Module;

const SIGNATURE: i32 = 0x0DEC_2581;
/// The signatures of the later formats, which hold ELF objects.
const LATER_SIGNATURES: std::ops::RangeInclusive<i32> = 0x0DEC_2582..=0x0DEC_2587;
const COMPRESSED_SIGNATURE: i32 = 0x1307_1956;

// Offsets in the header block.
const COMPRESSION_MAP: usize = 0x8C;
const MEMBER_INDEX: usize = 0xC8;
const SYMBOL_INDEX: usize = 0xD0;

const INDEX_HEADER: usize = 12;
/// The offset that marks an index entry as pointing at a lower index block.
const LOWER_INDEX: u16 = 0xFFFF;
/// A data block starts with a word of counts and the number of the next block.
const DATA_HEADER: usize = 6;
const END_OF_MEMBER: &[u8] = b"w\0w";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LibraryKind {
    Object,
    Macro,
    Other,
}

impl fmt::Display for LibraryKind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Object => "an object library",
            Self::Macro => "a macro library",
            Self::Other => "a help, text or shareable image library",
        })
    }
}

/// A block's number, counted from 1, and an offset in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Position {
    block: u32,
    offset: u16,
}

type Index = BTreeMap<String, Position>;

#[derive(Clone, Debug)]
pub struct Library {
    file: Vec<u8>,
    kind: LibraryKind,
    members: Index,
    symbols: Index,
    expander: Option<Expander>,
}

impl Library {
    /// `None` if the file is not a library at all.
    pub fn parse(file: &[u8]) -> Result<Option<Self>> {
        let Ok(signature) = Cursor::at(file, 4).and_then(|mut header| header.long()) else {
            return Ok(None);
        };
        if LATER_SIGNATURES.contains(&signature) {
            return Err(ReadError::OtherMachine("Itanium or x86"));
        }
        if signature != SIGNATURE && signature != COMPRESSED_SIGNATURE {
            return Ok(None);
        }
        let kind = match file[0] {
            1 => LibraryKind::Object,
            2 => LibraryKind::Macro,
            7 => return Err(ReadError::OtherMachine("Alpha")),
            _ => LibraryKind::Other,
        };
        let block_at = |offset| Ok(Cursor::at(file, offset)?.long()? as u32);
        Ok(Some(Self {
            file: file.to_vec(),
            kind,
            members: read_index(file, block_at(MEMBER_INDEX)?)?,
            symbols: match kind {
                LibraryKind::Object => read_index(file, block_at(SYMBOL_INDEX)?)?,
                _ => Index::new(),
            },
            expander: match signature {
                COMPRESSED_SIGNATURE => Some(Expander::parse(from_block(
                    file,
                    block_at(COMPRESSION_MAP)?,
                )?)?),
                _ => None,
            },
        }))
    }

    /// Fails, saying what the library is, unless it is of this kind.
    pub fn of_kind(self, kind: LibraryKind) -> Result<Self> {
        if self.kind == kind {
            Ok(self)
        } else {
            Err(ReadError::WrongLibrary(self.kind, kind))
        }
    }

    /// The lines of the macro with this upper-case name, each ending in a line feed.
    pub fn macro_text(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let Some(&member) = self.members.get(name) else {
            return Ok(None);
        };
        let mut text = self.records(member)?.join(&b'\n');
        text.push(b'\n');
        Ok(Some(text))
    }

    pub fn module(&self, name: &str) -> Result<Option<Module>> {
        self.members
            .get(name)
            .map(|&member| self.module_at(member))
            .transpose()
    }

    /// The module that the library's index lists for a global symbol.
    pub fn module_defining(&self, symbol: &str) -> Result<Option<Module>> {
        self.symbols
            .get(symbol)
            .map(|&member| self.module_at(member))
            .transpose()
    }

    fn module_at(&self, member: Position) -> Result<Module> {
        let records = self.records(member)?;
        let records: Vec<_> = records.iter().map(Vec::as_slice).collect();
        read_module(&records, &mut Allowance::new())
    }

    fn records(&self, member: Position) -> Result<Vec<Vec<u8>>> {
        let mut chain = Chain {
            block: whole_block(&self.file, member.block)?,
            offset: member.offset.into(),
            file: &self.file,
            blocks_left: self.file.len() / BLOCK,
        };
        let _member_header = chain.record()?;
        let mut records = Vec::new();
        loop {
            match (chain.record()?, &self.expander) {
                (record, _) if record == END_OF_MEMBER => return Ok(records),
                (record, Some(expander)) => records.push(expander.expand(&record)?),
                (record, None) => records.push(record),
            }
        }
    }
}

fn from_block(file: &[u8], block: u32) -> Result<Cursor<'_>> {
    let index = block
        .checked_sub(1)
        .ok_or_else(|| ReadError::damaged("a chain of blocks is broken"))?;
    Cursor::at(file, (index as usize).saturating_mul(BLOCK))
}

fn whole_block(file: &[u8], block: u32) -> Result<&[u8]> {
    let rest = from_block(file, block)?.remaining();
    // A copy may stop at the last byte in use.
    Ok(&rest[..rest.len().min(BLOCK)])
}

fn read_index(file: &[u8], root: u32) -> Result<Index> {
    let mut index = Index::new();
    let mut seen = BTreeSet::new();
    let mut pending = Vec::from_iter((root != 0).then_some(root));
    while let Some(block) = pending.pop() {
        if !seen.insert(block) {
            return Err(ReadError::damaged("its index runs in a circle"));
        }
        let block = whole_block(file, block)?;
        let used = Cursor::new(block).word()?;
        let mut entries = Cursor::new(Cursor::at(block, INDEX_HEADER)?.bytes(used.into())?);
        while !entries.is_empty() {
            let (block, offset) = (entries.long()? as u32, entries.word()?);
            let name = entries.name()?;
            if offset == LOWER_INDEX {
                pending.push(block);
            } else {
                index.insert(name.to_ascii_uppercase(), Position { block, offset });
            }
        }
    }
    Ok(index)
}

/// The bytes of a member, across the blocks that hold it.
struct Chain<'a> {
    file: &'a [u8],
    block: &'a [u8],
    offset: usize,
    blocks_left: usize,
}

impl Chain<'_> {
    fn record(&mut self) -> Result<Vec<u8>> {
        let count = usize::from(Cursor::new(&self.take(2)?).word()?);
        let mut record = self.take(count.next_multiple_of(2))?;
        record.truncate(count);
        Ok(record)
    }

    fn take(&mut self, count: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        while bytes.len() < count {
            if self.offset >= BLOCK {
                let circular = || ReadError::damaged("a chain of blocks runs in a circle");
                self.blocks_left = self.blocks_left.checked_sub(1).ok_or_else(circular)?;
                self.block = whole_block(self.file, Cursor::at(self.block, 2)?.long()? as u32)?;
                self.offset = DATA_HEADER;
            }
            let part = (count - bytes.len()).min(BLOCK - self.offset);
            bytes.extend(Cursor::at(self.block, self.offset)?.bytes(part)?);
            self.offset += part;
        }
        Ok(bytes)
    }
}
