//! Which C name stands for which part of the MACRO module.
//!
//! The checker uses this only to pair the two sides: it measures the compiled C for all else.

use std::collections::BTreeMap;

use vaxeq_vax::asm::Statement;

/// A psect, by its index in the module, and an offset in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Place {
    pub psect: usize,
    pub offset: u32,
}

impl Place {
    pub(crate) fn start_of(statement: &Statement) -> Self {
        Self {
            psect: statement.psect,
            offset: statement.offset,
        }
    }

    pub(crate) fn end_of(statement: &Statement) -> Self {
        Self::start_of(statement).plus(statement.size)
    }

    pub(crate) fn plus(self, bytes: u32) -> Self {
        Self {
            offset: self.offset.wrapping_add(bytes),
            ..self
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NameMap {
    pub objects: Vec<ObjectName>,
    pub entries: Vec<EntryName>,
    /// The uniform entry of each global routine, by its symbol.
    pub globals: BTreeMap<String, String>,
    pub externals: Vec<ExternalName>,
    pub equates: Vec<EquateName>,
    pub records: Vec<RecordName>,
    /// The constant array of `struct vax_slot { void *slot; const void *target; }`, if the data
    /// hold addresses. Start-up adds the VAX address of each target to the longword at its slot.
    pub address_table: Option<String>,
}

/// A C data object, static or global.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ObjectName {
    pub c_name: String,
    pub place: Place,
    pub size: u32,
    /// Its members at any depth, in order. Empty for a scalar or an array.
    pub members: Vec<MemberName>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MemberName {
    /// The MACRO label or offset symbol. A filler has none.
    pub symbol: Option<String>,
    /// The path from the object or record, such as `line.baud`.
    pub c_path: String,
    pub offset: u32,
    pub size: u32,
}

/// A uniform entry, or whatever other C symbol gives a code label its VAX address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EntryName {
    pub c_name: String,
    pub place: Place,
    /// Whether `c_name` is a uniform entry, which the host can call.
    pub callable: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExternalName {
    pub symbol: String,
    pub c_name: String,
    /// Declared as a uniform entry. Otherwise it is an array of bytes.
    pub called: bool,
}

/// A `#define` in the header, whose low 32 bits are the symbol's last value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EquateName {
    pub symbol: String,
    pub c_name: String,
}

/// A struct recovered from offset symbols, which has no object of its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RecordName {
    pub tag: String,
    pub members: Vec<MemberName>,
}
