//! Says how one value differs.

use std::ops::Range;

use vaxeq_translate::arguments::extend;

use super::Explainer;
use super::numbers::{MOST_BYTES_SHOWN, bytes, number, shown};
use crate::behaviour::contract::{Kind as ScalarKind, Scalar};
use crate::behaviour::judge::{Difference, Mismatch, Spot};
use crate::behaviour::original::bits_of;
use crate::behaviour::trial::{Pointer, Region};
use crate::report::{Finding, Kind, Value};

fn side(
    address: Option<String>,
    bits: u64,
    scalar: Scalar,
    text: impl FnOnce() -> String,
) -> (Value, String) {
    let is_number = address.is_none() && !matches!(scalar.kind, ScalarKind::Float(_));
    let text = address.unwrap_or_else(text);
    (
        if is_number {
            Value::Number(extend(bits, scalar.vax_size, scalar.is_signed()))
        } else {
            Value::Text(text.clone())
        },
        text,
    )
}

impl Explainer<'_> {
    /// The whole of the value that a differing byte is part of.
    pub(super) fn extent(&self, mismatch: &Mismatch) -> Range<i32> {
        let Mismatch {
            spot,
            offset,
            scalar,
            ..
        } = *mismatch;
        if scalar.kind != ScalarKind::Bytes {
            return offset..offset + scalar.vax_size as i32;
        }
        let name = self.names.spot(spot, offset);
        let length = match spot {
            Spot::Static(mapping) => self.names.contract.statics.mappings[mapping].length,
            _ => (offset..offset + 8)
                .find(|&other| spot.byte(&self.names.ran.record, other).is_none())
                .unwrap_or(offset + 8),
        };
        let same_name =
            |other: &i32| (0..length).contains(other) && self.names.spot(spot, *other) == name;
        let named = (offset - 7..=offset)
            .rev()
            .take_while(same_name)
            .last()
            .unwrap_or(offset)
            ..(offset..offset + 8)
                .take_while(same_name)
                .last()
                .unwrap_or(offset)
                + 1;
        let written = self
            .last_write(mismatch)
            .zip(self.address(spot, 0))
            .filter(|(touch, _)| matches!(touch.length, 2 | 4 | 8));
        match written {
            _ if named.len() > 1 => named,
            Some((touch, start)) => {
                touch.address.wrapping_sub(start) as i32
                    ..(touch.address + touch.length).wrapping_sub(start) as i32
            }
            None => {
                offset
                    ..(offset..)
                        .take(MOST_BYTES_SHOWN)
                        .take_while(|&next| self.differing_byte(spot, next).is_some())
                        .last()
                        .unwrap_or(offset)
                        + 1
            }
        }
    }

    fn differing_byte(&self, spot: Spot, offset: i32) -> Option<[u8; 2]> {
        self.all.iter().find_map(|difference| match difference {
            Difference::Value(each) if each.spot == spot && each.offset == offset => {
                Some([each.vax as u8, each.c as u8])
            }
            _ => None,
        })
    }

    pub(super) fn value(&self, mismatch: &Mismatch, extent: Range<i32>) -> Finding {
        let Mismatch {
            spot,
            mut scalar,
            mut vax,
            mut c,
            ..
        } = *mismatch;
        let record = &self.names.ran.record;
        let name = self.names.spot(spot, extent.start.max(0));
        let mut texts = None;
        if scalar.kind == ScalarKind::Bytes {
            let unchanged = |offset| {
                spot.byte(record, offset).or_else(|| {
                    self.original
                        .bytes(self.address(spot, offset)?, 1)
                        .first()
                        .copied()
                })
            };
            let pairs = extent.clone().map(|offset| {
                self.differing_byte(spot, offset)
                    .unwrap_or_else(|| [unchanged(offset).unwrap_or(0); 2])
            });
            let (ours, theirs): (Vec<u8>, Vec<u8>) = pairs.map(|[vax, c]| (vax, c)).unzip();
            texts = (!matches!(ours.len(), 1 | 2 | 4 | 8)).then(|| {
                [bytes(&ours), bytes(&theirs)].map(|text| (Value::Text(text.clone()), text))
            });
            (scalar, vax, c) = (
                Scalar::bytes(ours.len() as u32),
                bits_of(&ours),
                bits_of(&theirs),
            );
        }
        let [(vax, vax_text), (c, c_text)] =
            texts.unwrap_or_else(|| [self.vax_side(vax, scalar), self.c_side(c, scalar)]);
        let calls = self.names.ran.trial.calls.len();
        let subject = match spot {
            Spot::Result { call } if call + 1 < calls => format!("The result of call {}", call + 1),
            Spot::Result { .. } => "The result".into(),
            Spot::Register { call, .. } if call + 1 < calls => {
                format!("{name} after call {}", call + 1)
            }
            _ => name.clone(),
        };
        Finding::new(
            Kind::Memory,
            name,
            format!(
                "{subject} is {vax_text} on the VAX and {c_text} in the C{}.",
                self.at_entry(spot)
            ),
        )
        .values(vax, c)
    }

    /// The input does not list a register that the original never reads.
    fn at_entry(&self, spot: Spot) -> String {
        let trial = &self.names.ran.trial;
        match spot {
            Spot::Register {
                call,
                number: number @ ..12,
            } if trial.calls[call].register(number as u8).is_none() => {
                format!(
                    "; it was 0x{:X} on entry",
                    trial.junk_register(call, number as u8)
                )
            }
            _ => String::new(),
        }
    }

    fn vax_side(&self, bits: u64, scalar: Scalar) -> (Value, String) {
        let space = self.original.space;
        let pointer = space
            .pointer(bits as u32)
            .map(|pointer| format!("&{}", self.names.pointer(pointer)));
        let address = pointer.or_else(|| {
            space
                .stack()
                .contains(&(bits as u32))
                .then(|| "an address on the stack".into())
        });
        side(
            address.filter(|_| scalar.vax_size == 4),
            bits,
            scalar,
            || shown(bits, scalar),
        )
    }

    fn c_side(&self, bits: u64, scalar: Scalar) -> (Value, String) {
        let address = self
            .placed
            .filter(|_| scalar.c_size >= 4)
            .and_then(|placed| {
                let address = placed.addresses.target(bits);
                let in_buffer = placed.buffer_at(address).map(|(index, offset)| {
                    self.names
                        .pointer(Pointer(Region::Buffer(index as u16), offset as i32))
                });
                let in_static = || {
                    placed
                        .addresses
                        .mapping_at(address)
                        .map(|(mapping, offset)| {
                            self.names.contract.name(
                                self.names.contract.statics.mappings[mapping]
                                    .start
                                    .plus(offset),
                            )
                        })
                };
                let unknown = || {
                    (scalar.is_pointer() && bits > u32::MAX.into())
                        .then(|| "an address that the original has nothing for".into())
                };
                in_buffer
                    .or_else(in_static)
                    .map(|name| format!("&{name}"))
                    .or_else(unknown)
            });
        let size = scalar.c_size.max(scalar.vax_size);
        side(
            address,
            bits,
            Scalar {
                vax_size: size,
                ..scalar
            },
            || match scalar.kind {
                ScalarKind::Float(_) => scalar.c_float(bits).to_string(),
                _ if scalar.is_pointer() && bits == 0 => "NULL".into(),
                _ => number(bits, size),
            },
        )
    }
}
