//! How the bytes of a value on the VAX correspond to the bytes of its C type.

use std::ops::Range;

use vaxeq_translate::arguments::extend;
use vaxeq_vax::cpu::float;
use vaxeq_vax::isa::DataType;

use crate::inspect::TypeId;

/// The default is plain bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ShapeId(pub(super) usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// The same bytes on both sides, but for any addresses among them.
    Bytes,
    Integer {
        signed: bool,
    },
    Bool,
    Pointer {
        to: ShapeId,
        to_const: bool,
    },
    /// A pointer to a function, for which this external's stub can stand.
    Callback(u16),
    Float(DataType),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scalar {
    pub kind: Kind,
    pub vax_size: u32,
    pub c_size: u32,
}

/// A scalar and its offset on each side.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    pub vax: i32,
    pub c: i32,
    pub scalar: Scalar,
}

/// The layout of one element. Memory of this shape is an array of them.
#[derive(Clone, Debug)]
pub struct Shape {
    pub ty: Option<TypeId>,
    pub vax_size: i32,
    pub c_size: i32,
    /// In order of VAX offset. Empty when both sides have the same bytes.
    pub parts: Vec<Part>,
    /// There is one element, and plain bytes follow it.
    pub open_ended: bool,
    /// The offsets of the forward and backward links, if it is a node of a doubly linked list.
    pub links: Option<[i32; 2]>,
}

impl Scalar {
    /// A longword of our own translation.
    pub const LONG: Self = Self {
        kind: Kind::Integer { signed: false },
        vax_size: 4,
        c_size: 4,
    };

    pub const fn bytes(size: u32) -> Self {
        Self {
            kind: Kind::Bytes,
            vax_size: size,
            c_size: size,
        }
    }

    pub fn is_plain(self) -> bool {
        self.vax_size == self.c_size && matches!(self.kind, Kind::Bytes | Kind::Integer { .. })
    }

    pub fn is_pointer(self) -> bool {
        matches!(self.kind, Kind::Pointer { .. } | Kind::Callback(_))
    }

    pub fn is_signed(self) -> bool {
        self.kind == Kind::Integer { signed: true }
    }

    pub fn pointee(self) -> ShapeId {
        match self.kind {
            Kind::Pointer { to, .. } => to,
            _ => ShapeId::default(),
        }
    }

    /// The C's bits for a VAX value that is not an address.
    pub fn to_c(self, bits: u64) -> u64 {
        let Kind::Float(format) = self.kind else {
            return extend(bits, self.vax_size, self.is_signed()) as u64;
        };
        let value = float::to_f64(format, bits.into()).unwrap_or(f64::NAN);
        if self.c_size == 4 {
            (value as f32).to_bits().into()
        } else {
            value.to_bits()
        }
    }

    pub fn c_float(self, bits: u64) -> f64 {
        if self.c_size == 4 {
            f32::from_bits(bits as u32).into()
        } else {
            f64::from_bits(bits)
        }
    }
}

impl Shape {
    pub fn plain(ty: Option<TypeId>, size: i32) -> Self {
        Self {
            ty,
            vax_size: size,
            c_size: size,
            parts: Vec::new(),
            open_ended: false,
            links: None,
        }
    }

    pub fn is_plain(&self) -> bool {
        self.parts.is_empty()
    }

    /// The least range of whole elements that has these VAX offsets.
    pub fn whole(&self, range: Range<i32>) -> Range<i32> {
        let size = self.vax_size;
        if self.open_ended {
            return range.start.min(0)..range.end.max(size);
        }
        range.start.div_euclid(size) * size..(range.end + size - 1).div_euclid(size) * size
    }

    pub fn c_offset(&self, vax: i32) -> i32 {
        if self.is_plain() || self.open_ended && vax < 0 {
            return vax;
        }
        if self.open_ended && vax >= self.vax_size {
            return vax - self.vax_size + self.c_size;
        }
        let (element, inside) = (vax.div_euclid(self.vax_size), vax.rem_euclid(self.vax_size));
        let part = self
            .parts
            .iter()
            .rfind(|part| part.vax <= inside && inside > 0);
        element
            .wrapping_mul(self.c_size)
            .wrapping_add(part.map_or(0, |part| part.c + inside - part.vax))
    }

    pub fn c_range(&self, vax: Range<i32>) -> Range<i32> {
        self.c_offset(vax.start)..self.c_offset(vax.end)
    }

    /// Visits the scalars that lie wholly within these VAX offsets.
    pub fn each_part(&self, range: Range<i32>, mut visit: impl FnMut(Part)) {
        let mut plain = |range: Range<i32>| {
            if !range.is_empty() {
                visit(Part {
                    vax: range.start,
                    c: self.c_offset(range.start),
                    scalar: Scalar::bytes(range.len() as u32),
                });
            }
        };
        if self.is_plain() {
            return plain(range);
        }
        let mut elements =
            range.start.div_euclid(self.vax_size)..(range.end - 1).div_euclid(self.vax_size) + 1;
        if self.open_ended {
            plain(range.start..range.end.min(0));
            plain(range.start.max(self.vax_size)..range.end);
            elements = 0..1;
        }
        for element in elements {
            for part in &self.parts {
                let (vax, c) = (
                    element * self.vax_size + part.vax,
                    element * self.c_size + part.c,
                );
                let (start, end) = (
                    vax.max(range.start),
                    range.end.min(vax + part.scalar.vax_size as i32),
                );
                if part.scalar.kind == Kind::Bytes && start < end {
                    visit(Part {
                        vax: start,
                        c: c + start - vax,
                        scalar: Scalar::bytes((end - start) as u32),
                    });
                } else if end - start == part.scalar.vax_size as i32 {
                    visit(Part {
                        vax,
                        c,
                        scalar: part.scalar,
                    });
                }
            }
        }
    }

    /// The scalar that is exactly these bytes, if there is one.
    pub fn part_at(&self, offset: i32, size: u32) -> Option<Part> {
        let mut found = None;
        self.each_part(offset..offset + size as i32, |part| {
            found = found.or((part.scalar.vax_size == size).then_some(part));
        });
        found
    }
}
