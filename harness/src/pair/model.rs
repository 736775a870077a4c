//! The result of pairing. Indices are into the lists of `inspect::Program` and the module's psects.

use rustc_hash::FxHashMap;
use vaxeq_vax::isa::DataType;

use crate::inspect::{TypeId, TypeKind, Types};
pub use crate::outline::{FloatFormat, Linkage, Location};

#[derive(Debug, Default)]
pub struct Pairing {
    /// The C is our translation, or an edited copy of it.
    pub ours: bool,
    /// All paired static data, in the order of the VAX's memory.
    pub fields: Vec<Field>,
    /// Every global routine and fragment of the module, paired or not.
    pub routines: Vec<Routine>,
    pub externals: Vec<External>,
    /// The globals `r0` to `r11` that the C defines or uses, and those for condition codes.
    pub registers: Vec<Register>,
    /// How the VAX lays out each struct and union of the C.
    pub records: FxHashMap<TypeId, RecordLayout>,
}

/// A run of `count` scalars that are adjacent on both sides, whatever the layout around them.
#[derive(Clone, Debug)]
pub struct Field {
    pub at: Location,
    pub count: u32,
    pub element: Element,
    /// The size of one element on the VAX.
    pub vax_size: u32,
    pub object: usize,
    pub c_offset: u32,
    /// The size of one element in the C. It can differ from `vax_size`.
    pub c_size: u32,
    /// `line.ln_baud`. `Types::path_at` names one element.
    pub c_name: String,
}

/// What a scalar of a [`Field`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    /// A C integer. Bit fields and other plain bytes are unsigned integers of size 1.
    Integer { signed: bool },
    /// A C pointer of type `ty`, for a VAX address.
    Pointer { ty: TypeId },
    /// A C integer, where the MACRO declares an address.
    Address,
    /// A C `float`, `double` or `long double`, for a VAX number of this format.
    Float(FloatFormat),
}

#[derive(Clone, Debug)]
pub struct Routine {
    pub name: String,
    /// Of the entry mask, for [`Linkage::Call`].
    pub at: Location,
    pub linkage: Linkage,
    /// `None` when it has no partner; pairing has then made a `missing` finding.
    pub function: Option<usize>,
    pub style: Style,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Parameters and a result.
    Natural,
    /// No parameters, and the globals `r0` to `r11`.
    Register,
    /// A uniform entry of our translator.
    Ours,
}

/// A symbol that the module uses and does not define.
#[derive(Clone, Debug)]
pub struct External {
    pub name: String,
    pub partner: Option<Partner>,
}

/// A C symbol with a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Partner {
    Extern(usize),
    Object(usize),
    Function(usize),
}

#[derive(Clone, Debug)]
pub struct Register {
    /// 0 to 11, or [`Register::CODES`].
    pub number: usize,
    /// The condition codes that it holds: all four in their places, or one as true or false.
    pub codes: u32,
    /// Its name in the C.
    pub name: String,
    pub ty: TypeId,
    /// `None` when the C only declares it, and the driver must define it.
    pub object: Option<usize>,
}

impl Register {
    pub const CODES: usize = 13;
}

/// From offset equates where they pair, else the C's layout with 4-byte pointers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RecordLayout {
    pub size: u32,
    /// One for each member of the record, in its order.
    pub members: Vec<Extent>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    pub offset: u32,
    pub size: u32,
}

impl Extent {
    pub fn end(self) -> u32 {
        self.offset.saturating_add(self.size)
    }
}

impl FloatFormat {
    pub fn data_type(self) -> DataType {
        match self {
            Self::F => DataType::F,
            Self::D => DataType::D,
            Self::G => DataType::G,
            Self::H => DataType::H,
        }
    }
}

impl Pairing {
    /// The field that holds the byte at `at`.
    pub fn field_at(&self, at: Location) -> Option<&Field> {
        let last = self.fields[..self.fields.partition_point(|field| field.at <= at)].last();
        last.filter(|field| at < field.at.after(field.count * field.vax_size))
    }

    pub fn covers(&self, at: Location) -> bool {
        self.field_at(at).is_some()
    }

    /// How many bytes a value of a C type takes on the VAX.
    pub fn vax_size(&self, types: &Types, ty: TypeId) -> u32 {
        match &types[ty].kind {
            _ if types.holds_address(ty) => 4,
            TypeKind::Array { element, count } => {
                count.saturating_mul(self.vax_size(types, *element))
            }
            TypeKind::Record(_) => self.records[&ty].size,
            _ => types[ty].size,
        }
    }
}

/// The value of a little-endian integer of at most 16 bytes.
pub fn integer(bytes: &[u8], signed: bool) -> i128 {
    let negative = signed && bytes.last().is_some_and(|&top| top >= 0x80);
    let mut wide = [if negative { 0xFF } else { 0 }; 16];
    wide[..bytes.len()].copy_from_slice(bytes);
    i128::from_le_bytes(wide)
}
