//! When a value on the VAX and one in the C are the same.

use std::ops::Range;

use vaxeq_translate::arguments::extend;
use vaxeq_vax::cpu::float;
use vaxeq_vax::isa::DataType;

use super::{Comparison, Difference, Mismatch, Spot};
use crate::behaviour::contract::{Kind, Scalar, Shape, TOLERANCES};
use crate::behaviour::original::bits_of;
use crate::behaviour::port::LOWEST_POINTER;

/// Translated code pushes a number from here up in place of most return addresses.
const FIRST_RETURN_TOKEN: u32 = 0xC000_0000;

impl Comparison<'_> {
    /// Whether a pointer that is given to an external can only be judged by what it points at.
    pub(super) fn may_be_copy(&self, vax: u32, c: u64) -> bool {
        let placed = &self.c.placed;
        let vax_known = self
            .space
            .pointer(vax)
            .is_some_and(|pointer| placed.addresses.has_counterpart(pointer));
        let c_known = placed.buffer_at(c).is_some() || placed.addresses.mapping_at(c).is_some();
        !self.contract.ours() && c >= LOWEST_POINTER && !(vax_known && c_known)
    }

    /// Compares memory that has these offsets in its shape, and starts at `first` in its spot.
    pub(super) fn memory(
        &mut self,
        spot: Spot,
        shape: &Shape,
        offsets: Range<i32>,
        first: i32,
        vax: &[u8],
        c: &[u8],
    ) {
        if shape.is_plain() {
            return self.bytes(
                spot,
                first,
                &vax[..offsets.len()],
                c.get(..offsets.len()).unwrap_or(c),
            );
        }
        let c_start = shape.c_offset(offsets.start);
        shape.each_part(offsets.clone(), |part| {
            let vax = &vax[(part.vax - offsets.start) as usize..][..part.scalar.vax_size as usize];
            let c = c
                .get((part.c - c_start) as usize..)
                .and_then(|rest| rest.get(..part.scalar.c_size as usize))
                .unwrap_or_default();
            let offset = first + part.vax - offsets.start;
            match part.scalar.kind {
                Kind::Bytes => self.bytes(spot, offset, vax, c),
                Kind::Pointer { .. }
                    if matches!(spot, Spot::Target(_))
                        && self.space.is_address(bits_of(vax) as u32)
                        && self.may_be_copy(bits_of(vax) as u32, bits_of(c)) => {}
                Kind::Pointer { .. }
                    if bits_of(c) >= LOWEST_POINTER && self.is_stored(spot, part.vax) => {}
                _ => self.scalar(spot, offset, part.scalar, bits_of(vax), bits_of(c)),
            }
        });
    }

    /// Untyped bytes differ unless they are part of a longword that is the same address on both sides.
    fn bytes(&mut self, spot: Spot, first: i32, vax: &[u8], c: &[u8]) {
        if vax == c {
            return;
        }
        let length = vax.len().min(c.len());
        let mut at = 0;
        while let Some(skipped) = vax[at..length]
            .iter()
            .zip(&c[at..])
            .position(|(vax, c)| vax != c)
        {
            at += skipped;
            let is_address = |&start: &usize| {
                start + 4 <= length
                    && self.same_address(
                        bits_of(&vax[start..start + 4]) as u32,
                        bits_of(&c[start..start + 4]),
                        4,
                    )
            };
            if let Some(start) = (at.saturating_sub(3)..=at).rev().find(is_address) {
                at = start + 4;
                continue;
            }
            let mismatch = Mismatch {
                spot,
                offset: first + at as i32,
                scalar: Scalar::bytes(1),
                vax: vax[at].into(),
                c: c[at].into(),
            };
            self.found.push(Difference::Value(mismatch));
            at += 1;
        }
    }

    #[inline]
    pub(super) fn scalar(&mut self, spot: Spot, offset: i32, scalar: Scalar, vax: u64, c: u64) {
        let c = extend(c, scalar.c_size, scalar.is_signed()) as u64;
        let is_float = matches!(scalar.kind, Kind::Float(_));
        *self.floats |= is_float;
        if (vax != c || is_float) && !self.agree(spot, scalar, vax, c) {
            self.found.push(Difference::Value(Mismatch {
                spot,
                offset,
                scalar,
                vax,
                c,
            }));
        }
    }

    /// `c` has been extended as its type is.
    fn agree(&self, spot: Spot, scalar: Scalar, vax: u64, c: u64) -> bool {
        if let Kind::Float(format) = scalar.kind {
            let stated = self
                .interface(self.c.placed.trial.last_call())
                .settings
                .tolerance;
            let tolerance = stated
                .unwrap_or(TOLERANCES[usize::from(format != DataType::F && scalar.c_size == 8)]);
            let c = scalar.c_float(c);
            return float::to_f64(format, vax.into()).map_or(c.is_nan(), |vax| {
                c.is_finite() && (vax - c).abs() <= tolerance * vax.abs().max(c.abs())
            });
        }
        // A wider C value may extend the VAX's either way; so may a narrower one, unless it is a result.
        let widened = |bits, size| [true, false].map(|signed| extend(bits, size, signed) as u64);
        let same_number = match spot {
            _ if scalar.c_size > scalar.vax_size => widened(vax, scalar.vax_size).contains(&c),
            Spot::Result { .. } => extend(c, scalar.vax_size, false) as u64 == vax,
            _ => widened(c, scalar.c_size)
                .iter()
                .any(|&wide| extend(wide, scalar.vax_size, false) as u64 == vax),
        };
        same_number
            || scalar.vax_size == 4
                && scalar.c_size >= 4
                && self.same_address(vax as u32, c, scalar.c_size)
    }

    /// Whether a C value of `size` bytes points at what a VAX address does. Any two places on the
    /// stack do, and any two return addresses.
    pub(super) fn same_address(&self, vax: u32, c: u64, size: u32) -> bool {
        let addresses = self.c.placed.addresses;
        let mask = u64::MAX >> (64 - 8 * size.min(8));
        if self.contract.ours()
            && c as u32 >= FIRST_RETURN_TOKEN
            && self.space.is_return_address(&self.contract.code, vax)
        {
            return true;
        }
        match self.space.pointer(vax) {
            Some(pointer) => self
                .c
                .placed
                .counterparts(pointer)
                .any(|address| (addresses.value(address) ^ c) & mask == 0),
            None => {
                self.space.stack().contains(&vax) && addresses.stack.contains(&addresses.target(c))
            }
        }
    }
}
