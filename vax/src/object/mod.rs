//! Object modules: what the assembler and the object-file readers make, and the linker takes.

mod file;
mod relocation;
mod value;

use std::ops::Range;

pub use file::{Library, LibraryKind, ReadError, is_object, read_modules};
pub(crate) use relocation::Relocations;
pub use relocation::{Relocation, RelocationKind};
pub use value::{Formula, Operator, Value};

/// An index into [`Module::psects`].
pub type PsectId = usize;
/// An index into [`Module::symbols`].
pub type SymbolId = usize;

/// The most storage that one module, or one linked image, may take.
pub const MAX_IMAGE_SIZE: u32 = 256 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Module {
    pub name: String,
    pub ident: String,
    pub psects: Vec<Psect>,
    pub symbols: Vec<Symbol>,
    /// Where the program starts, if this module says.
    pub transfer: Option<Value>,
}

impl Module {
    /// The symbol of this upper-case name. Local labels, whose names repeat, are not found.
    pub fn symbol(&self, name: &str) -> Option<&Symbol> {
        self.symbols
            .iter()
            .find(|symbol| symbol.name == name && symbol.kind != SymbolKind::LocalLabel)
    }
}

/// One module's contribution to a program section.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Psect {
    pub name: String,
    pub attributes: Attributes,
    /// In bytes: a power of two.
    pub alignment: u32,
    pub size: u32,
    /// `size` bytes, zero in gaps and relocated fields. Empty if the psect is absolute.
    pub bytes: Vec<u8>,
    /// The ranges that were given a value. Only these overwrite another module's overlay.
    pub stored: Vec<Range<u32>>,
    /// In order of offset. No two overlap.
    pub relocations: Vec<Relocation>,
}

impl Psect {
    /// The name of the psect that a module starts in.
    pub const BLANK: &str = ". BLANK .";

    pub fn new(name: impl Into<String>, attributes: Attributes, alignment: u32) -> Self {
        Self {
            name: name.into(),
            attributes,
            alignment,
            size: 0,
            bytes: Vec::new(),
            stored: Vec::new(),
            relocations: Vec::new(),
        }
    }

    /// An absolute psect takes no memory: its labels are plain numbers.
    pub fn is_absolute(&self) -> bool {
        !self.attributes.has(Attributes::REL)
    }

    pub fn is_writable(&self) -> bool {
        self.attributes.has(Attributes::WRT)
    }

    pub fn is_overlaid(&self) -> bool {
        self.attributes.has(Attributes::OVR)
    }

    /// Puts `bytes` at `offset`. They lie inside the psect.
    pub(crate) fn store(&mut self, offset: u32, bytes: &[u8]) {
        let end = offset + bytes.len() as u32;
        self.bytes[offset as usize..end as usize].copy_from_slice(bytes);
        match self.stored.last_mut() {
            Some(last) if last.end == offset => last.end = end,
            _ => self.stored.push(offset..end),
        }
    }
}

/// Psect attributes, with the bit values of the object language.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attributes(pub u16);

impl Attributes {
    pub const PIC: Self = Self(1 << 0);
    pub const LIB: Self = Self(1 << 1);
    pub const OVR: Self = Self(1 << 2);
    pub const REL: Self = Self(1 << 3);
    pub const GBL: Self = Self(1 << 4);
    pub const SHR: Self = Self(1 << 5);
    pub const EXE: Self = Self(1 << 6);
    pub const RD: Self = Self(1 << 7);
    pub const WRT: Self = Self(1 << 8);
    pub const VEC: Self = Self(1 << 9);

    /// What `.PSECT NAME` gives when it lists nothing.
    pub const DEFAULT: Self = Self(Self::REL.0 | Self::EXE.0 | Self::RD.0 | Self::WRT.0);

    /// Each attribute, with the keywords that set and clear it.
    pub const KEYWORDS: [(Self, &str, &str); 10] = [
        (Self::PIC, "PIC", "NOPIC"),
        (Self::LIB, "LIB", "USR"),
        (Self::OVR, "OVR", "CON"),
        (Self::REL, "REL", "ABS"),
        (Self::GBL, "GBL", "LCL"),
        (Self::SHR, "SHR", "NOSHR"),
        (Self::EXE, "EXE", "NOEXE"),
        (Self::RD, "RD", "NORD"),
        (Self::WRT, "WRT", "NOWRT"),
        (Self::VEC, "VEC", "NOVEC"),
    ];

    /// One keyword for each attribute, set or clear.
    pub fn keywords(self) -> [&'static str; 10] {
        Self::KEYWORDS.map(|(attribute, on, off)| if self.has(attribute) { on } else { off })
    }

    pub const fn has(self, attribute: Self) -> bool {
        self.0 & attribute.0 != 0
    }

    #[must_use]
    pub const fn with(self, attribute: Self, on: bool) -> Self {
        Self(if on {
            self.0 | attribute.0
        } else {
            self.0 & !attribute.0
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    /// In upper case. A local label keeps its spelling, such as `10$`.
    pub name: String,
    pub kind: SymbolKind,
    /// Its last value. An external symbol has none.
    pub value: Option<Value>,
    pub global: bool,
    /// A weak reference may stay undefined, and a weak definition yields to a strong one.
    pub weak: bool,
    /// The register save mask, if the symbol is a procedure's entry point.
    pub entry_mask: Option<u16>,
    /// Whether it had different values at different points of the source.
    pub redefined: bool,
}

impl Symbol {
    /// A symbol that is neither global nor weak, and has no value yet.
    pub fn new(name: impl Into<String>, kind: SymbolKind) -> Self {
        Self {
            name: name.into(),
            kind,
            value: None,
            global: false,
            weak: false,
            entry_mask: None,
            redefined: false,
        }
    }

    /// Its last value, if that is a number.
    pub fn number(&self) -> Option<i32> {
        self.value.as_ref()?.absolute()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Label,
    LocalLabel,
    Equate,
    /// Used here and defined in another module.
    External,
}
