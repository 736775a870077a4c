//! Works out which input of a trial a read of memory takes.

use vaxeq_vax::isa::AP;

use super::Surveyor;
use crate::behaviour::inputs::Site;
use crate::behaviour::inputs::globals::Owner;
use crate::behaviour::original::{Target, Touch, bits_of};
use crate::behaviour::trial::{Occasion, Region, Source, mask};

/// How many of the latest targets of external calls a read is looked for in.
const RECENT_TARGETS: usize = 32;

impl Surveyor<'_> {
    /// The input that a read takes, and its first bytes.
    pub(super) fn site(
        &mut self,
        Touch {
            address, length, ..
        }: Touch,
    ) -> Option<(Site, u32)> {
        let space = self.original.space;
        let written = self.written.get(&address).copied();
        if let Some((occasion, target)) = self.output(address, length, written) {
            let (to, offset) = (target.source(occasion), (address - target.address) as i32);
            let patch = self
                .trial
                .patches
                .iter()
                .find(|patch| patch.to == to && patch.offset == offset);
            let before = self
                .record
                .slice(&target.bytes)
                .get(offset as usize..)
                .unwrap_or_default();
            let bits = patch.map_or(bits_of(before) as u32, |patch| space.bits(patch.value));
            return Some((Site::Patch { to, offset }, bits & mask(length)));
        }
        let arguments = &self.trial.calls[self.call].arguments;
        let list = space.stack_top - 4 * arguments.len() as u32..space.stack_top;
        if list.contains(&address) {
            let offset = (address - list.start) as usize;
            let bits = space.bits(arguments[offset / 4]) >> (8 * (offset % 4)) & mask(length);
            return Some((
                Site::Argument {
                    call: self.call,
                    offset,
                },
                bits,
            ));
        }
        if length == 4 && written.is_none() && Some(address) == self.callers_ap(list.start) {
            let (call, number) = (self.call, AP);
            let bits = self.trial.calls[call]
                .register(number)
                .map_or(0, |value| space.bits(value));
            return Some((Site::Register { call, number }, bits));
        }
        let pointer = space.pointer(address).filter(|_| written.is_none())?;
        let site = match pointer.0 {
            Region::Buffer(index) if usize::from(index) < self.trial.buffers.len() => {
                Site::Buffer {
                    index: index.into(),
                    offset: pointer.1,
                }
            }
            region => {
                let owner = self.globals.owner(self.contract, pointer, length);
                self.survey.trusts_globals |= owner == Owner::ThisModule;
                let to = Source::Static(region);
                (owner == Owner::Anyone).then_some(Site::Patch {
                    to,
                    offset: pointer.1,
                })?
            }
        };
        Some((
            site,
            bits_of(self.original.bytes(address, length.min(4))) as u32,
        ))
    }

    /// Where a procedure's frame has its caller's AP, for one that counts its caller's arguments.
    fn callers_ap(&self, first_argument: u32) -> Option<u32> {
        let interface = &self.contract.interfaces[self.trial.calls[self.call].routine];
        let mask = bits_of(
            self.original
                .bytes(self.original.space.address_of(interface.routine.at), 2),
        );
        let after_ap = 4 * (3 + (mask & 0xFFF).count_ones() + 1);
        (self.contract.ours() && interface.is_procedure()).then(|| first_argument - after_ap)
    }

    /// The latest external call that could have stored these bytes since the original did.
    fn output(
        &self,
        address: u32,
        length: u32,
        written: Option<usize>,
    ) -> Option<(Occasion, &Target)> {
        let events = self.record.events[..self.events]
            .iter()
            .skip(written.unwrap_or(0))
            .rev();
        let targets = events.flat_map(|event| {
            self.record.targets[event.targets.clone()]
                .iter()
                .map(|target| (event.occasion, target))
        });
        targets.take(RECENT_TARGETS).find(|(_, target)| {
            let offset = address.wrapping_sub(target.address);
            offset < target.writable
                && length.min(4) <= target.widest
                && self.contract.shapes[target.shape]
                    .part_at(offset as i32, length.min(4))
                    .is_some()
        })
    }
}
