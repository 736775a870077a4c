//! Loads an object's DWARF into a plain tree, which hides how versions and compilers differ.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gimli::{AttributeValue, DwAte, DwTag, EndianSlice, LittleEndian};
use rustc_hash::FxHashMap;

use super::{ObjectFile, Place};

type Reader<'a> = EndianSlice<'a, LittleEndian>;
type Unit<'a> = gimli::UnitRef<'a, Reader<'a>>;

/// The debugging entries of one compilation unit. The first is the unit itself.
#[derive(Debug, Default)]
pub struct DebugInfo {
    pub(super) entries: Vec<Entry>,
    pub(super) address_size: u32,
    /// The name to show for each file number that is one of the user's files.
    files: FxHashMap<u64, String>,
}

#[derive(Debug)]
pub struct Entry {
    pub name: String,
    pub(super) tag: DwTag,
    pub(super) children: Vec<usize>,
    /// The index of its type; `None` for void.
    pub(super) ty: Option<usize>,
    pub(super) size: Option<u32>,
    pub(super) encoding: Option<DwAte>,
    /// Of a member, from the start of its record.
    pub(super) bit_offset: i64,
    pub(super) bit_size: Option<u32>,
    /// An enumerator's value, or the length of an array's dimension.
    pub(super) value: i64,
    pub(super) declaration: bool,
    pub(super) prototyped: bool,
    /// A variable that lies at a fixed address.
    has_address: bool,
    file: Option<u64>,
    line: u32,
}

impl DebugInfo {
    /// Only entries declared in `user_files` have a place.
    pub fn read(object: &ObjectFile, user_files: &[PathBuf]) -> Result<Self> {
        let sections = gimli::DwarfSections::load(|id| object.debug_section(id.name()))?;
        let dwarf = sections.borrow(|bytes| EndianSlice::new(bytes, LittleEndian));
        let read = || {
            let Some(header) = dwarf.units().next()? else {
                // A file that declares nothing gets no unit.
                return Ok(Self::default());
            };
            let unit = dwarf.unit(header)?;
            let unit = unit.unit_ref(&dwarf);
            gimli::Result::Ok(Self {
                entries: read_entries(unit)?,
                address_size: header.address_size().into(),
                files: read_files(unit, user_files)?,
            })
        };
        read().context("cannot read the compiler's debugging information")
    }

    /// Every name declared, in any scope.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|entry| entry.name.as_str())
    }

    /// The variables and functions of file scope.
    pub fn file_scope(&self) -> impl Iterator<Item = &Entry> {
        let top = self
            .entries
            .first()
            .into_iter()
            .flat_map(|unit| self.children(unit));
        top.filter(|entry| entry.is_function() || entry.tag == gimli::DW_TAG_variable)
    }

    /// The declaration of an extern, in any scope.
    pub fn declaration(&self, name: &str) -> Option<&Entry> {
        let is_extern = |entry: &Entry| {
            entry.declaration && (entry.is_function() || entry.tag == gimli::DW_TAG_variable)
        };
        self.entries
            .iter()
            .find(|entry| entry.name == name && is_extern(entry))
    }

    /// The static variables declared inside a function.
    pub fn local_statics<'a>(&'a self, scope: &'a Entry) -> Vec<&'a Entry> {
        let inner = |entry: &'a Entry| match entry.has_address {
            true => vec![entry],
            false => self.local_statics(entry),
        };
        self.children(scope).flat_map(inner).collect()
    }

    pub fn place(&self, entry: &Entry) -> Option<Place> {
        let file = self.files.get(&entry.file?)?.clone();
        Some(Place {
            file,
            line: entry.line,
        })
    }

    pub(super) fn children<'a>(&'a self, entry: &'a Entry) -> impl Iterator<Item = &'a Entry> {
        entry.children.iter().map(|&index| &self.entries[index])
    }
}

impl Entry {
    fn new(tag: DwTag) -> Self {
        Self {
            name: String::new(),
            tag,
            children: Vec::new(),
            ty: None,
            size: None,
            encoding: None,
            bit_offset: 0,
            bit_size: None,
            value: 0,
            declaration: false,
            prototyped: false,
            has_address: false,
            file: None,
            line: 0,
        }
    }

    pub fn is_function(&self) -> bool {
        self.tag == gimli::DW_TAG_subprogram
    }

    pub fn is_definition(&self) -> bool {
        !self.declaration
    }
}

fn read_entries(unit: Unit) -> gimli::Result<Vec<Entry>> {
    let mut entries: Vec<Entry> = Vec::new();
    let mut index_at = FxHashMap::default();
    let mut ancestors: Vec<usize> = Vec::new();
    let mut cursor = unit.entries();
    while let Some((step, raw)) = cursor.next_dfs()? {
        ancestors.truncate(ancestors.len().saturating_add_signed(step - 1));
        let index = entries.len();
        if let Some(&parent) = ancestors.last() {
            entries[parent].children.push(index);
        }
        ancestors.push(index);
        index_at.insert(raw.offset().0, index);
        entries.push(read_entry(unit, raw)?);
    }
    for entry in &mut entries {
        entry.ty = entry.ty.and_then(|offset| index_at.get(&offset).copied());
    }
    Ok(entries)
}

/// Reads one entry, leaving the offset of its type where the index will go.
fn read_entry<'a>(
    unit: Unit<'a>,
    raw: &gimli::DebuggingInformationEntry<Reader<'a>>,
) -> gimli::Result<Entry> {
    let mut entry = Entry::new(raw.tag());
    let mut from_top_bit = None;
    let mut attributes = raw.attrs();
    while let Some(attribute) = attributes.next()? {
        let number = attribute
            .udata_value()
            .map(u64::cast_signed)
            .or(attribute.sdata_value());
        let small = number.map(|number| u32::try_from(number).unwrap_or(u32::MAX));
        match (attribute.name(), attribute.value()) {
            (gimli::DW_AT_name, value) => {
                entry.name = unit.attr_string(value)?.to_string_lossy().into_owned()
            }
            (gimli::DW_AT_type, AttributeValue::UnitRef(offset)) => entry.ty = Some(offset.0),
            (gimli::DW_AT_byte_size, _) => entry.size = small,
            (gimli::DW_AT_encoding, AttributeValue::Encoding(encoding)) => {
                entry.encoding = Some(encoding)
            }
            (gimli::DW_AT_data_member_location, AttributeValue::Exprloc(expression)) => {
                if let Some(gimli::Operation::PlusConstant { value }) =
                    expression.operations(unit.encoding()).next()?
                {
                    entry.bit_offset = 8 * value as i64;
                }
            }
            (gimli::DW_AT_data_member_location, _) => entry.bit_offset = 8 * number.unwrap_or(0),
            (gimli::DW_AT_data_bit_offset, _) => entry.bit_offset = number.unwrap_or(0),
            (gimli::DW_AT_bit_offset, _) => from_top_bit = number,
            (gimli::DW_AT_bit_size, _) => entry.bit_size = small,
            (gimli::DW_AT_const_value | gimli::DW_AT_count, _) => entry.value = number.unwrap_or(0),
            (gimli::DW_AT_upper_bound, _) => {
                entry.value = number.map_or(0, |last| last.wrapping_add(1))
            }
            (gimli::DW_AT_declaration, AttributeValue::Flag(flag)) => entry.declaration = flag,
            (gimli::DW_AT_prototyped, AttributeValue::Flag(flag)) => entry.prototyped = flag,
            (gimli::DW_AT_location, AttributeValue::Exprloc(expression)) => {
                let first = expression.0.first().copied().map(gimli::DwOp);
                entry.has_address = matches!(first, Some(gimli::DW_OP_addr | gimli::DW_OP_addrx));
            }
            (gimli::DW_AT_decl_file, AttributeValue::FileIndex(file)) => entry.file = Some(file),
            (gimli::DW_AT_decl_line, _) => entry.line = small.unwrap_or(0),
            _ => {}
        }
    }
    // Before version 5, a bit field is placed from the top bit of its storage unit.
    if let (Some(from_top), Some(size), Some(width)) = (from_top_bit, entry.size, entry.bit_size) {
        entry.bit_offset += 8 * i64::from(size) - from_top - i64::from(width);
    }
    Ok(entry)
}

fn read_files(unit: Unit, user_files: &[PathBuf]) -> gimli::Result<FxHashMap<u64, String>> {
    let mut files = FxHashMap::default();
    let Some(program) = &unit.line_program else {
        return Ok(files);
    };
    let known: FxHashMap<_, _> = user_files
        .iter()
        .filter_map(|path| Some((path.canonicalize().ok()?, path)))
        .collect();
    let text = |value| {
        unit.attr_string(value)
            .map(|text| text.to_string_lossy().into_owned())
    };
    let header = program.header();
    for number in 0..=header.file_names().len() as u64 {
        let Some(file) = header.file(number) else {
            continue;
        };
        let folder = file
            .directory(header)
            .map(text)
            .transpose()?
            .unwrap_or_default();
        let path = Path::new(&folder).join(text(file.path_name())?);
        if let Some(shown) = path.canonicalize().ok().and_then(|path| known.get(&path)) {
            files.insert(number, shown.display().to_string());
        }
    }
    Ok(files)
}
