//! Finds the memory that an external routine is given the address of.

use smallvec::SmallVec;
use vaxeq_vax::isa::SP;

use super::{Original, Passed, Record, Target, bits_of, frames};
use crate::behaviour::contract::{External, Interface, Kind, Scalar, ShapeId};
use crate::behaviour::trial::Region;
use crate::pair::Style;

pub const MOST_TARGETS: usize = 64;
/// The most bytes of one target that are compared.
const LONGEST_TARGET: u32 = 4096;
/// How far into a target of no known type other addresses are looked for.
const SCANNED_BYTES: usize = 128;
/// A descriptor or an I/O status block, whose parts often have labels of their own.
const QUADWORD: u32 = 8;
const ITEM_SIZE: usize = 12;

/// How much an external may look at, when nothing gives a type and one of these may be a length.
fn stated(lengths: &[u32]) -> u32 {
    lengths
        .iter()
        .copied()
        .filter(|&length| length <= LONGEST_TARGET)
        .fold(QUADWORD, u32::max)
}

/// The length of the RAB, NAM or FAB that these bytes start with. Each opens with its code and its length.
fn rms_block(bytes: &[u8]) -> Option<usize> {
    matches!(bytes, [1, 68, ..] | [2, 96, ..] | [3, 80, ..]).then(|| bytes[1].into())
}

impl Original<'_> {
    /// Records what each argument points at, and what any addresses in there point at.
    pub(super) fn record_targets(
        &self,
        external: &External,
        first_passed: usize,
        record: &mut Record,
    ) {
        let first = record.targets.len();
        let passed = first_passed..record.passed.len();
        for (argument, index) in passed.clone().enumerate() {
            let Passed { bits, scalar } = record.passed[index];
            let typed = argument < external.parameters.len();
            if !matches!(scalar.kind, Kind::Pointer { .. }) && (typed || !external.variadic) {
                continue;
            }
            let neighbours = [index + 1, index.wrapping_sub(1)]
                .into_iter()
                .filter(|each| passed.contains(each));
            let lengths: SmallVec<[u32; 2]> = neighbours
                .map(|each| record.passed[each].bits as u32)
                .collect();
            let Some(target) = self.target(bits as u32, scalar, &lengths, record) else {
                continue;
            };
            let parent = record.targets.len() - first;
            let inner = self.addresses_in(&target, external.style, record);
            record.targets.push(Target {
                argument: argument as u8,
                ..target
            });
            for (offset, address, scalar, length) in inner {
                let found = self.target(address, scalar, length.as_slice(), record);
                let parent = Some((parent, offset));
                record.targets.extend(found.map(|target| Target {
                    argument: argument as u8,
                    parent,
                    ..target
                }));
            }
        }
        record.targets.truncate(first + MOST_TARGETS);
        // Where another argument's memory starts, this one's has ended.
        let starts: SmallVec<[u32; 16]> = record.targets[first..]
            .iter()
            .map(|target| target.address)
            .collect();
        for target in &mut record.targets[first..] {
            let later = starts
                .iter()
                .filter(|&&start| start > target.address)
                .map(|start| start - target.address);
            target.writable = later.fold(target.writable, u32::min);
        }
    }

    /// The addresses in a target, each with its offset, its type and the length that a descriptor or
    /// an item list has before it.
    fn addresses_in(
        &self,
        target: &Target,
        style: Style,
        record: &Record,
    ) -> Vec<(i32, u32, Scalar, Option<u32>)> {
        let bytes = record.slice(&target.bytes);
        let mut found = Vec::new();
        let mut add = |offset: usize, scalar| {
            let address = bits_of(&bytes[offset..offset + 4]) as u32;
            let length = offset
                .checked_sub(4)
                .map(|before| bits_of(&bytes[before..before + 2]) as u32);
            if self.space.is_address(address) {
                found.push((offset as i32, address, scalar, length));
            }
        };
        if style == Style::Ours {
            (0..bytes.len().min(SCANNED_BYTES) / 4).for_each(|index| add(4 * index, Scalar::LONG));
        } else {
            self.contract.shapes[target.shape].each_part(0..bytes.len() as i32, |part| {
                if matches!(part.scalar.kind, Kind::Pointer { .. }) && part.scalar.vax_size == 4 {
                    add(part.vax as usize, part.scalar);
                }
            });
        }
        found
    }

    /// How many items precede the zero that ends an item list, if these bytes are one.
    fn items(&self, bytes: &[u8]) -> Option<usize> {
        let is_item = |item: &&[u8]| {
            item.len() == ITEM_SIZE
                && bits_of(&item[..4]) != 0
                && self.space.is_address(bits_of(&item[4..8]) as u32)
        };
        let count = bytes.chunks(ITEM_SIZE).take_while(is_item).count();
        (count > 0 && bytes.get(count * ITEM_SIZE..)?.starts_with(&[0; 4])).then_some(count)
    }

    /// The shape that the C declares, or for `void *` that of a descriptor or item list that is there.
    fn shape_at(&self, address: u32, scalar: Scalar) -> ShapeId {
        let shapes = &self.contract.shapes;
        if self.contract.ours()
            || scalar.pointee() != ShapeId::default() && !shapes.is_void(scalar.pointee())
        {
            return scalar.pointee();
        }
        let longest = (1..=MOST_TARGETS as u32)
            .rev()
            .map(|items| self.bytes(address, items * ITEM_SIZE as u32 + 4))
            .find(|bytes| !bytes.is_empty());
        match self.bytes(address, 8) {
            // Static and dynamic strings have classes 1 and 2, and DSC$K_DTYPE_T is 14.
            [_, _, 14, 1 | 2, pointer @ ..] if self.space.is_address(bits_of(pointer) as u32) => {
                shapes.descriptor
            }
            _ if longest.and_then(|bytes| self.items(bytes)).is_some() => shapes.item,
            [_, _, _, 0..=2, pointer @ ..] if self.space.is_address(bits_of(pointer) as u32) => {
                shapes.descriptor
            }
            _ => scalar.pointee(),
        }
    }

    /// How many of the bytes at a pointer it surely stands for. One of `lengths` may be their number.
    fn certain(&self, shape: ShapeId, bytes: &[u8], lengths: &[u32]) -> usize {
        let shape = &self.contract.shapes[shape];
        match shape.vax_size as usize {
            1 => {
                let stated = lengths
                    .iter()
                    .map(|&length| length as usize)
                    .find(|&length| length <= bytes.len());
                stated
                    .or(bytes.iter().position(|&byte| byte == 0).map(|end| end + 1))
                    .unwrap_or(1)
            }
            ITEM_SIZE
                if shape
                    .part_at(4, 4)
                    .is_some_and(|part| part.scalar.is_pointer()) =>
            {
                ITEM_SIZE * self.items(bytes).unwrap_or(1)
            }
            element => element,
        }
    }

    /// What an address leads to, as far as the end of its object.
    fn target(
        &self,
        address: u32,
        scalar: Scalar,
        lengths: &[u32],
        record: &mut Record,
    ) -> Option<Target> {
        let id = self
            .space
            .is_address(address)
            .then(|| self.shape_at(address, scalar))?;
        let (shape, ours) = (&self.contract.shapes[id], self.contract.ours());
        let on_stack =
            (self.machine.registers()[usize::from(SP)]..self.space.stack_top).contains(&address);
        let (extent, writable) = match on_stack {
            true => (self.locals_from(address), true),
            false => self.extent(address, !shape.is_plain(), lengths)?,
        };
        let bytes = self.bytes(address, extent.min(LONGEST_TARGET));
        let (element, certain) = (
            shape.vax_size as usize,
            if ours {
                0
            } else {
                self.certain(id, bytes, lengths)
            },
        );
        let length = match (on_stack, ours) {
            (false, true) => self.before_cut_address(address, bytes.len()),
            (true, true) => {
                let list = self.items(bytes).map(|items| ITEM_SIZE * items + 4);
                let likely = list
                    .or(rms_block(bytes))
                    .unwrap_or(stated(lengths) as usize);
                self.before_cut_address(address, likely.min(bytes.len()))
            }
            (true, false) => certain,
            (false, _) if shape.open_ended => bytes.len(),
            // What follows one of VMS's structures in the same object is not laid out like it.
            (false, false)
                if !shape.is_plain()
                    && (id != scalar.pointee() || self.space.statics.contains(&address)) =>
            {
                certain
            }
            (false, _) => bytes.len() / element * element,
        };
        let is_array = on_stack && !ours && shape.is_plain();
        let unset = if is_array {
            self.unset_part(address, bytes, element)
        } else {
            0
        };
        let bytes = record.keep(bytes.get(..length).filter(|_| length.max(unset) > 0)?);
        let writable = match scalar.kind {
            _ if !writable => 0,
            Kind::Pointer { to_const: true, .. } => 0,
            // The C's own may be no bigger than it is declared to be.
            _ if !ours && (on_stack || !shape.is_plain()) => length.max(unset) as u32,
            _ => extent,
        };
        Some(Target {
            argument: 0,
            parent: None,
            address,
            shape: id,
            writable,
            widest: if is_array && element > 1 {
                element as u32
            } else {
                4
            },
            certain: certain.min(length),
            bytes,
        })
    }

    /// How many bytes a buffer or static object has from this address on, and whether it is writable on both sides.
    fn extent(&self, address: u32, structured: bool, lengths: &[u32]) -> Option<(u32, bool)> {
        let pointer = self.space.pointer(address)?;
        if let Region::Buffer(index) = pointer.0 {
            let range = self
                .watch
                .buffers
                .get(usize::from(index))
                .filter(|range| range.contains(&address))?;
            return Some((range.end - address, true));
        }
        let statics = &self.contract.statics;
        let mapping = statics
            .containing(pointer)
            .map(|index| &statics.mappings[index]);
        let is_code = pointer.location().is_some_and(|at| {
            let first = self.contract.code.steps_between(at, at.offset + 2);
            mapping.is_none() && !first.is_empty()
        });
        // Bytes are only known to lie in the same order within one mapping.
        let end = match mapping {
            // One of our own objects can be a whole psect, which no external is meant to have.
            Some(mapping) if self.contract.ours() => {
                let label = pointer
                    .location()
                    .map_or(0, |at| self.contract.code.labelled(at).1.end as i32);

                let block = rms_block(self.bytes(address, 2)).unwrap_or(stated(lengths) as usize);
                label.max(pointer.1 + block as i32).min(mapping.end().1)
            }
            Some(mapping) if !structured => mapping.end().1,
            None if self.contract.ours() || is_code => return None,
            _ => self.contract.object_around(pointer).end,
        };
        Some((
            u32::try_from(end - pointer.1).ok()?,
            mapping.is_some_and(|mapping| mapping.writable),
        ))
    }

    /// How much of the stack at an address is there for an external to fill, though the C's type
    /// gives only its first element: what was never set, or a status block that was cleared.
    fn unset_part(&self, address: u32, bytes: &[u8], element: usize) -> usize {
        let junk = self.stack_junk.on_stack(self.space, address..);
        let never_set = bytes
            .iter()
            .zip(junk)
            .take_while(|(byte, junk)| *byte == junk)
            .count();
        let is_cleared = element <= 2 && bytes.starts_with(&[0; QUADWORD as usize]);
        never_set.max(if is_cleared { QUADWORD as usize } else { 0 })
    }

    /// A length that does not end in the middle of an address.
    fn before_cut_address(&self, start: u32, length: usize) -> usize {
        let is_cut = |&offset: &usize| {
            self.space
                .is_address(bits_of(self.bytes(start + offset as u32, 4)) as u32)
        };
        (length.saturating_sub(3)..length)
            .find(is_cut)
            .unwrap_or(length)
    }

    /// How many bytes of stack lie between an address and the next call frame or return address.
    fn locals_from(&self, address: u32) -> u32 {
        let end = frames(&self.machine)
            .find(|frame| frame.end > address)
            .map_or(self.space.stack_top, |frame| {
                frame.start.clamp(address, self.space.stack_top)
            });
        let locals = self.bytes(address, (end - address).min(LONGEST_TARGET));
        locals
            .windows(4)
            .position(|longword| {
                self.space
                    .is_return_address(&self.contract.code, bits_of(longword) as u32)
            })
            .unwrap_or(locals.len()) as u32
    }

    /// What a pointer result leads to, if the C has no object for that.
    pub(super) fn result_target(
        &self,
        interface: &Interface,
        result: u32,
        record: &mut Record,
    ) -> Option<usize> {
        let scalar = interface
            .result
            .filter(|scalar| matches!(scalar.kind, Kind::Pointer { .. }))?;
        let pointer = self
            .space
            .pointer(result)
            .filter(|pointer| pointer.location().is_some())?;
        if self.contract.statics.containing(pointer).is_some() {
            return None;
        }
        let target = self.target(result, scalar, &[], record)?;
        record.targets.push(target);
        Some(record.targets.len() - 1)
    }
}
