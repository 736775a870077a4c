//! The fields of a psect that wait for the linker.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Value;

/// A field that the linker fills.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u32,
    /// 1, 2 or 4 bytes; 5 for [`RelocationKind::General`].
    pub size: u8,
    pub kind: RelocationKind,
    pub value: Value,
}

impl Relocation {
    /// The size of a `G^` specifier, which is the widest field.
    pub(crate) const GENERAL_SIZE: u8 = 5;

    pub(crate) fn end(&self) -> u32 {
        self.offset + u32::from(self.size)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationKind {
    /// The value, which may be signed or unsigned.
    Data,
    /// The value, which the machine will sign-extend.
    Signed,
    /// A short literal: 0 to 63.
    Literal,
    /// The value less the address that follows the field.
    Displacement,
    /// A whole `G^` specifier: absolute mode for a constant, else relative mode.
    General,
}

impl RelocationKind {
    /// Whether a field of this kind and `size` bytes can hold `value`.
    pub(crate) fn holds(self, value: i32, size: u8) -> bool {
        let span = 1i64 << (8 * size.min(4));
        let range = match self {
            Self::Literal => 0..64,
            Self::Data => -span..span,
            Self::Signed | Self::Displacement | Self::General => -span / 2..span / 2,
        };
        range.contains(&i64::from(value))
    }
}

/// A psect's relocations while it is being filled. Stores may go back, and the last one wins.
#[derive(Clone, Default)]
pub(crate) struct Relocations(BTreeMap<u32, Relocation>);

impl Relocations {
    /// Drops the fields that a store to these bytes touches.
    pub fn overwrite(&mut self, stored: Range<u32>) {
        let reaches = |field: &Relocation| field.end() > stored.start;
        if self
            .0
            .last_key_value()
            .is_some_and(|(_, last)| reaches(last))
        {
            let nearby = stored.start.saturating_sub(Relocation::GENERAL_SIZE.into())..stored.end;
            self.0
                .extract_if(nearby, |_, field| reaches(field))
                .for_each(drop);
        }
    }

    pub fn add(&mut self, field: Relocation) {
        self.0.insert(field.offset, field);
    }

    pub fn into_vec(self) -> Vec<Relocation> {
        self.0.into_values().collect()
    }
}
