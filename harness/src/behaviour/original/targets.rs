//! Finds the addresses that are compared by what they point at: those that an external routine is
//! given, and those that the routine leaves of data for which the C has no partner.

use std::ops::Range;

use smallvec::SmallVec;
use vaxeq_vax::asm::StatementKind;

use super::lead::Lead;
use super::{Original, Passed, Record, Stored, Target, bits_of, outputs};
use crate::behaviour::contract::{Interface, Kind, Scalar, Shape};
use crate::behaviour::trial::{Pointer, Region, Trial};
use crate::pair::Location;

pub const MOST_TARGETS: usize = 64;
/// How far into a target of no known type other addresses are looked for.
const SCANNED_BYTES: usize = 128;
/// The type and class of a static and of a dynamic string.
const STRING_DESCRIPTORS: [u32; 2] = [0x010E, 0x020E];

impl Original<'_> {
    /// Records what each argument points at, and what any addresses in there point at.
    pub(super) fn record_targets(&self, index: usize, first_passed: usize, record: &mut Record) {
        let (external, number) = (&self.contract.externals[index], index as u16);
        let first = record.targets.len();
        let passed = first_passed..record.passed.len();
        for (argument, index) in passed.clone().enumerate() {
            let Passed {
                bits,
                scalar,
                stated,
            } = record.passed[index];
            let typed = argument < external.parameters.len();
            if !matches!(scalar.kind, Kind::Pointer { .. }) && (typed || !external.variadic) {
                continue;
            }
            let neighbours = [index + 1, index.wrapping_sub(1)]
                .into_iter()
                .filter(|each| passed.contains(each));
            let lengths = neighbours
                .map(|each| record.passed[each].bits as u32)
                .collect();
            let mut lead = Lead {
                lengths,
                stated,
                given_as: Some((number, argument as u8)),
                ..Lead::new(bits as u32, scalar)
            };
            let passing = outputs::passing(external, &record.passed[passed.clone()], argument);
            self.describe(passing, &record.passed[passed.clone()], argument, &mut lead);
            let added = self.follow(
                &lead,
                first,
                &|offset, inner| Some(self.inside(passing, lead.address, offset, inner)),
                record,
            );
            for target in &mut record.targets[added] {
                target.argument = argument as u8;
            }
        }
        let targets = &mut record.targets[first..];
        if external.service.is_some() {
            self.bound_lengths(external, &record.passed[passed], targets);
        }
        // Where another argument's memory starts, this one's has ended.
        let starts: SmallVec<[u32; 16]> = targets.iter().map(|target| target.address).collect();
        for target in targets {
            let later = starts.iter().filter(|&&start| start > target.address);
            target.writable = later
                .map(|start| start - target.address)
                .fold(target.writable, u32::min);
        }
    }

    /// What a pointer result leads to, if the C has no object for that.
    pub(super) fn result_targets(
        &self,
        interface: &Interface,
        address: u32,
        record: &mut Record,
    ) -> Range<usize> {
        let first = record.targets.len();
        match interface.result {
            Some(scalar)
                if matches!(scalar.kind, Kind::Pointer { .. })
                    && self.unpaired(address).is_some() =>
            {
                let lead = Lead::new(address, scalar);
                self.follow(
                    &lead,
                    first,
                    &|_, inner| Some(inner).filter(|inner| self.is_handed_over(inner)),
                    record,
                )
            }
            _ => first..first,
        }
    }

    /// Likewise for the pointers that the trial leaves in its buffers and in paired statics.
    pub(super) fn record_stored(&self, trial: &Trial, record: &mut Record) {
        let (shapes, statics) = (&self.contract.shapes, &self.contract.statics);
        let mut found = Vec::new();
        let mut look = |start: Pointer, shape: &Shape, offsets| {
            for (offset, lead) in self.pointers_in(self.space.address(start), shape, offsets) {
                found.extend(
                    self.is_handed_over(&lead)
                        .then(|| (start.plus(offset), lead)),
                );
            }
        };
        for (index, buffer) in (0..).zip(&trial.buffers) {
            look(
                Pointer(Region::Buffer(index), 0),
                &shapes[buffer.shape],
                buffer.extent(),
            );
        }
        for written in &record.written {
            let mapping = &statics.mappings[written.mapping];
            look(mapping.start, &shapes[mapping.shape], written.offsets());
        }
        for (place, lead) in found.into_iter().take(MOST_TARGETS) {
            let targets = self.follow(
                &lead,
                record.targets.len(),
                &|_, inner| Some(inner).filter(|inner| self.is_handed_over(inner)),
                record,
            );
            record
                .stored
                .extend((!targets.is_empty()).then_some(Stored { place, targets }));
        }
    }

    /// Adds a target, and those of the addresses in it that are `wanted`, to the group that starts at `first`.
    fn follow(
        &self,
        lead: &Lead,
        first: usize,
        wanted: &dyn Fn(i32, Lead) -> Option<Lead>,
        record: &mut Record,
    ) -> Range<usize> {
        let start = record.targets.len();
        if let Some(target) = self.target(lead, record) {
            let inner = if target.is_blank {
                Vec::new()
            } else {
                self.addresses_in(&target)
            };
            record.targets.push(target);
            for (offset, lead) in inner {
                let found = wanted(offset, lead).and_then(|lead| self.target(&lead, record));
                let parent = Some((start - first, offset));
                record
                    .targets
                    .extend(found.map(|target| Target { parent, ..target }));
            }
        }
        record.targets.truncate(first + MOST_TARGETS);
        start..record.targets.len()
    }

    /// Each with its offset.
    fn addresses_in(&self, target: &Target) -> Vec<(i32, Lead)> {
        let length = target.bytes.len();
        if !self.contract.ours() {
            return self.pointers_in(
                target.address,
                &self.contract.shapes[target.shape],
                0..length as i32,
            );
        }
        let offsets = (0..length.min(SCANNED_BYTES) as i32 / 4).map(|index| 4 * index);
        offsets
            .filter_map(|offset| self.lead_at(target.address, offset, Scalar::LONG))
            .collect()
    }

    /// Those that the C has as pointers, at these offsets from an address.
    fn pointers_in(&self, start: u32, shape: &Shape, offsets: Range<i32>) -> Vec<(i32, Lead)> {
        let mut found = Vec::new();
        if shape.is_plain() {
            return found;
        }
        shape.each_part(offsets, |part| {
            if matches!(part.scalar.kind, Kind::Pointer { .. }) && part.scalar.vax_size == 4 {
                found.extend(self.lead_at(start, part.vax, part.scalar));
            }
        });
        found
    }

    /// A descriptor or an item has its length four bytes before its address.
    fn lead_at(&self, start: u32, offset: i32, scalar: Scalar) -> Option<(i32, Lead)> {
        let number =
            |offset, size| bits_of(self.bytes(start.wrapping_add_signed(offset), size)) as u32;
        let address = Some(number(offset, 4)).filter(|&address| self.space.is_address(address))?;
        let length = number(offset - 4, 2);
        let lengths = (offset >= 4).then_some(length).into_iter().collect();
        let stated = STRING_DESCRIPTORS
            .contains(&number(offset - 2, 2))
            .then_some(length);
        Some((
            offset,
            Lead {
                lengths,
                stated,
                ..Lead::new(address, scalar)
            },
        ))
    }

    fn unpaired(&self, address: u32) -> Option<Location> {
        let at = self.space.location(address)?;
        self.contract
            .statics
            .containing(Pointer::to(at))
            .is_none()
            .then_some(at)
    }

    /// Whether a stored address is of unpaired data that are there to be read: a descriptor's text, a
    /// constant, or a buffer that has just been filled. One in a buffer or at its end may be a cursor, with nothing at it in the C.
    fn is_handed_over(&self, lead: &Lead) -> bool {
        let Some(at) = self.unpaired(lead.address) else {
            return false;
        };
        let kind = |offset| Some(&self.contract.code.data_at(Location { offset, ..at })?.kind);
        let is_constant = matches!(
            kind(at.offset),
            Some(StatementKind::Text { .. } | StatementKind::Data { .. })
        );
        let ends_buffer = matches!(
            kind(at.offset.wrapping_sub(1)),
            Some(StatementKind::Block { .. })
        );
        let is_fresh = self.contract.code.labelled(at).1.start == at.offset
            && self.watch.has_written(lead.address);
        lead.stated.is_some() || (is_constant || is_fresh) && !ends_buffer
    }
}
