//! Compares the memory that a trial leaves: its buffers, their guard zones and the statics.

use super::{Comparison, Difference, Mismatch, Spot};
use crate::behaviour::contract::Scalar;
use crate::behaviour::original::Written;
use crate::behaviour::port::{GUARD_AFTER, GUARD_BEFORE, Reply};
use crate::behaviour::trial::{Pointer, Region};

impl Comparison<'_> {
    /// What stored pointers lead to, where the C has no partner for that.
    pub(super) fn stored(&mut self) {
        for stored in &self.record.stored {
            if self.c.placed.counterpart(stored.place).is_some() {
                stored
                    .targets
                    .clone()
                    .for_each(|target| self.target(target, 0));
            }
        }
    }

    /// Whether the pointer at this offset of a buffer or mapping is one of those.
    pub(super) fn is_stored(&self, spot: Spot, offset: i32) -> bool {
        let place = match spot {
            Spot::Buffer(index) => Pointer(Region::Buffer(index as u16), offset),
            Spot::Static(mapping) => self.contract.statics.mappings[mapping].start.plus(offset),
            _ => return false,
        };
        self.record
            .stored
            .iter()
            .any(|stored| stored.place == place)
    }

    pub(super) fn buffers(&mut self) {
        let (placed, area) = (self.c.placed, self.c.area);
        for (index, buffer) in placed.trial.buffers.iter().enumerate() {
            let (body, vax) = (
                placed.body(index),
                self.record.slice(&self.record.buffers[index]),
            );
            self.memory(
                Spot::Buffer(index),
                &self.contract.shapes[buffer.shape],
                buffer.extent(),
                0,
                vax,
                &area[body.clone()],
            );
            let (before, after) = (
                &area[body.start - GUARD_BEFORE.len()..body.start],
                &area[body.end..][..GUARD_AFTER.len()],
            );
            let changes = |now: &[u8], was: &[u8]| {
                now.iter()
                    .zip(was)
                    .fold(0, |bits, (now, was)| bits | now ^ was)
            };
            if changes(before, &GUARD_BEFORE) | changes(after, &GUARD_AFTER) != 0 {
                let over = after
                    .iter()
                    .zip(GUARD_AFTER)
                    .position(|(&now, was)| now != was)
                    .map(|offset| offset as i32);
                let under = before
                    .iter()
                    .zip(GUARD_BEFORE)
                    .rev()
                    .position(|(&now, was)| now != was)
                    .map(|offset| -1 - offset as i32);
                self.found
                    .extend(over.or(under).map(|offset| Difference::Guard {
                        buffer: index,
                        offset,
                    }));
            }
        }
    }

    /// Statics that the original wrote, unless the C's cannot be found.
    pub(super) fn written(&mut self, spot: Spot, written: &Written) {
        if self.c.placed.addresses.mappings[written.mapping].is_some() {
            let shape = self.contract.statics.mappings[written.mapping].shape;
            let (vax, c) = (self.record.slice(&written.bytes), self.read());
            self.memory(
                spot,
                &self.contract.shapes[shape],
                written.offsets(),
                written.offset,
                vax,
                c,
            );
        }
    }

    pub(super) fn statics(&mut self) {
        for written in &self.record.written {
            self.written(Spot::Static(written.mapping), written);
        }
        while let Some(Reply::Change { address, now, was }) = self.c.replies.next() {
            for (offset, (&now, &was)) in now
                .iter()
                .zip(was)
                .enumerate()
                .filter(|(_, (now, was))| now != was)
            {
                self.changed_by_c_alone(address.wrapping_add(offset as u64), was, now);
            }
        }
    }

    /// The C's own statics may change. What stands for the original's, and padding, may not.
    fn changed_by_c_alone(&mut self, address: u64, was: u8, now: u8) {
        let addresses = self.c.placed.addresses;
        if let Some((mapping, offset)) = addresses.mapping_at(address) {
            let shape = &self.contract.shapes[self.contract.statics.mappings[mapping].shape];
            let offset = if shape.is_plain() {
                offset
            } else {
                offset / shape.c_size * shape.vax_size
            };
            let mismatch = Mismatch {
                spot: Spot::Static(mapping),
                offset,
                scalar: Scalar::bytes(1),
                vax: was.into(),
                c: now.into(),
            };
            self.found.push(Difference::Value(mismatch));
        } else if let Some((_, object)) = addresses
            .object_at(address)
            .filter(|(range, _)| range.end <= address)
        {
            self.found.push(Difference::Overrun {
                object: (*object).to_owned(),
            });
        }
    }
}
