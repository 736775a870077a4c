//! Works out how much memory an address stands for, and in what shape.

use smallvec::SmallVec;
use vaxeq_translate::arguments::{Direction, Mechanism};
use vaxeq_vax::asm::StatementKind;
use vaxeq_vax::isa::SP;

use super::{MOST_TARGETS, Original, Record, Target, bits_of, frames};
use crate::behaviour::contract::{Kind, Scalar, ShapeId};
use crate::behaviour::trial::Region;

/// An address, and what is known of it.
pub struct Lead {
    pub address: u32,
    pub scalar: Scalar,
    /// The numbers beside it, one of which may be its length.
    pub lengths: SmallVec<[u32; 2]>,
    /// Its length in bytes, from the settings or a descriptor.
    pub stated: Option<u32>,
    pub direction: Direction,
    pub mechanism: Mechanism,
    /// The external that is given it, and in which argument.
    pub given_as: Option<(u16, u8)>,
}

impl Lead {
    pub fn new(address: u32, scalar: Scalar) -> Self {
        Self {
            address,
            scalar,
            lengths: SmallVec::new(),
            stated: None,
            direction: Direction::Unknown,
            mechanism: Mechanism::Unknown,
            given_as: None,
        }
    }
}

/// Where a target is, as the C has it.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// A buffer or a paired static, which both sides can write.
    Shared,
    /// A local or an unpaired variable. The C has its own.
    Own,
    /// Unpaired data with a value, for which the C may have a literal.
    Preset,
    /// Unpaired data that cannot be written.
    Literal,
    /// Paired data that one side cannot write.
    Constant,
}

/// The most bytes of one target that are compared, unless its length is given.
const LONGEST_TARGET: u32 = 4096;
/// A descriptor or an I/O status block, whose parts often have labels of their own.
const QUADWORD: u32 = 8;
pub const ITEM_SIZE: usize = 12;

/// How much an external may look at, when nothing gives a type and one of these may be a length.
fn likely(lengths: &[u32]) -> u32 {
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
    /// The length of an item list with the zero that ends it, if these bytes are one.
    fn list_length(&self, bytes: &[u8]) -> Option<usize> {
        let is_item = |item: &&[u8]| {
            item.len() == ITEM_SIZE
                && bits_of(&item[..4]) != 0
                && self.watch.is_in_use(bits_of(&item[4..8]) as u32)
        };
        let count = bytes.chunks(ITEM_SIZE).take_while(is_item).count();
        (count > 0 && bytes.get(count * ITEM_SIZE..)?.starts_with(&[0; 4]))
            .then_some(count * ITEM_SIZE + 4)
    }

    /// The shape that the C declares, or for `void *` that of the buffer, descriptor or item list that is there.
    fn shape_at(&self, lead: &Lead) -> ShapeId {
        let (shapes, declared) = (&self.contract.shapes, lead.scalar.pointee());
        if self.contract.ours() || declared != ShapeId::default() && !shapes.is_void(declared) {
            return declared;
        }
        // Memory that both sides have is laid out as the C has it there.
        let shared = self.space.pointer(lead.address).and_then(|pointer| {
            let Some(index) = pointer.buffer() else {
                let mapping = self.contract.statics.containing(pointer.plus(4))?;
                return shapes[self.contract.statics.mappings[mapping].shape]
                    .is_plain()
                    .then_some(declared);
            };
            let id = *self.shapes.get(index)?;
            let is_element = !shapes[id].is_plain() && pointer.1 % shapes[id].vax_size == 0;
            Some(if is_element { id } else { declared })
        });
        shared.unwrap_or_else(|| match lead.mechanism {
            Mechanism::Descriptor => shapes.descriptor,
            Mechanism::ItemList => shapes.item,
            Mechanism::Unknown => self.guess_shape(lead.address).unwrap_or(declared),
            _ => declared,
        })
    }

    fn guess_shape(&self, address: u32) -> Option<ShapeId> {
        let shapes = &self.contract.shapes;
        let lengths = (1..=MOST_TARGETS as u32)
            .rev()
            .map(|items| items * ITEM_SIZE as u32 + 4);
        let longest = lengths
            .map(|length| self.bytes(address, length))
            .find(|bytes| !bytes.is_empty());
        let is_address = |pointer| self.watch.is_in_use(bits_of(pointer) as u32);
        match self.bytes(address, 8) {
            // Static and dynamic strings have classes 1 and 2, and DSC$K_DTYPE_T is 14.
            [_, _, 14, 1 | 2, pointer @ ..] if is_address(pointer) => Some(shapes.descriptor),
            // An item's code is never zero.
            [_, _, 0, 0, pointer @ ..] if is_address(pointer) => Some(shapes.descriptor),
            _ if longest.and_then(|bytes| self.list_length(bytes)).is_some() => Some(shapes.item),
            [_, _, _, 0..=2, pointer @ ..] if is_address(pointer) => Some(shapes.descriptor),
            _ => None,
        }
    }

    fn length_beside(&self, lead: &Lead, bytes: &[u8]) -> Option<usize> {
        let mut lengths = lead.lengths.iter().map(|&length| length as usize);
        lengths.find(|&length| length <= bytes.len())
    }

    /// A number beside the address is its length, unless a string that ends in a NUL is longer. Then
    /// it is likelier to be a flag or a severity. A static buffer may end in stale text.
    fn text_length(&self, lead: &Lead, bytes: &[u8]) -> Option<usize> {
        let beside = self.length_beside(lead, bytes);
        let Some(end) = bytes.iter().position(|&byte| byte == 0) else {
            return beside;
        };
        let is_text = || {
            bytes[..end]
                .iter()
                .all(|byte| (b'\t'..=b'~').contains(byte))
        };
        let is_string = self.text_at(lead.address).is_some()
            || self.space.stack().contains(&lead.address) && is_text();
        beside
            .filter(|&beside| beside >= end || !is_string)
            .or(Some(end + 1))
    }

    /// How many of the bytes at a pointer it surely stands for.
    fn certain(&self, lead: &Lead, shape: ShapeId, bytes: &[u8]) -> Option<usize> {
        let shape = &self.contract.shapes[shape];
        let is_item = || {
            shape
                .part_at(4, 4)
                .is_some_and(|part| part.scalar.is_pointer())
        };
        match (lead.stated, shape.vax_size as usize) {
            (Some(stated), element) => Some(
                (stated as usize)
                    .next_multiple_of(element)
                    .min(bytes.len() / element * element),
            ),
            (_, 1) => self.text_length(lead, bytes),
            (_, ITEM_SIZE) if is_item() => Some(self.list_length(bytes).unwrap_or(ITEM_SIZE)),
            (_, element) => Some(element),
        }
    }

    /// How much of an `.ASCII` or `.ASCIC` or the like lies from this address on.
    fn text_at(&self, address: u32) -> Option<usize> {
        let at = self.space.location(address)?;
        let statement = self.contract.code.data_at(at)?;
        matches!(statement.kind, StatementKind::Text { .. })
            .then(|| (statement.offset + statement.size - at.offset) as usize)
    }

    /// What an address leads to, as far as the end of its object.
    pub(super) fn target(&self, lead: &Lead, record: &mut Record) -> Option<Target> {
        let &Lead {
            address, scalar, ..
        } = lead;
        let id = self
            .space
            .is_address(address)
            .then(|| self.shape_at(lead))?;
        let (shape, ours) = (&self.contract.shapes[id], self.contract.ours());
        let on_stack = (self.machine.registers()[usize::from(SP)]..self.space.stack_top)
            .contains(&address)
            && self.space.stack().contains(&address);
        let (extent, place) = match on_stack {
            true => (self.locals_from(address), Place::Own),
            false => self.extent(address, !shape.is_plain(), &lead.lengths)?,
        };
        let lengths = lead
            .lengths
            .iter()
            .chain(&lead.stated)
            .filter(|&&length| !ours && length <= extent);
        let bytes = self.bytes(
            address,
            extent.min(lengths.copied().fold(LONGEST_TARGET, u32::max)),
        );
        let element = shape.vax_size as usize;
        let known = if ours {
            Some(0)
        } else {
            self.certain(lead, id, bytes)
        };
        let certain = known.or_else(|| self.text_at(address)).unwrap_or(1);
        // What follows one of VMS's structures in the same object is not laid out like it.
        let is_lone_structure =
            !shape.is_plain() && (id != scalar.pointee() || self.space.statics.contains(&address));
        let length = match (on_stack, ours) {
            (false, true) => self.before_cut_address(address, bytes.len()),
            (true, true) => {
                let likely = self
                    .list_length(bytes)
                    .or(rms_block(bytes))
                    .unwrap_or(likely(&lead.lengths) as usize);
                self.before_cut_address(address, likely.min(bytes.len()))
            }
            (true, false) => certain,
            (false, false) if !matches!(place, Place::Shared | Place::Constant) => {
                certain.min(bytes.len())
            }
            (false, false) if shape.open_ended => bytes.len(),
            (false, false) if is_lone_structure => certain,
            (false, false) => bytes.len() / element * element,
        };
        let is_array = on_stack && !ours && shape.is_plain();
        let unset = if is_array {
            self.unset_part(address, bytes, element)
        } else {
            0
        };
        let is_count = |&count: &u32| (2..=bytes.len() / element).contains(&(count as usize));
        let may_go_on = !ours
            && lead.stated.is_none()
            && match element {
                1 => {
                    place != Place::Shared
                        && self.length_beside(lead, bytes).is_none()
                        && self.text_at(address).is_none()
                        && !on_stack
                        && bytes.iter().skip(certain).any(|&byte| byte != 0)
                }
                _ => is_array && unset == 0 && lead.lengths.iter().any(is_count),
            };
        let bytes = bytes.get(..length).filter(|_| length.max(unset) > 0)?;
        let certain = certain.min(length);
        let is_const = matches!(scalar.kind, Kind::Pointer { to_const: true, .. });
        let writable = match place {
            _ if is_const || lead.direction == Direction::In => 0,
            Place::Literal | Place::Constant => 0,
            Place::Preset if lead.direction == Direction::Unknown => 0,
            _ if ours || place == Place::Shared && shape.is_plain() => extent,
            // The C's own may be no bigger than it is declared to be.
            Place::Shared => length as u32,
            Place::Own | Place::Preset => certain.max(unset) as u32,
        };
        let is_blank = writable > 0
            && self.is_blank(lead, place == Place::Own && !on_stack, &bytes[..certain]);
        let kept = record.keep(bytes);
        if is_blank {
            record.bytes[kept.start..][..certain].fill(0);
        }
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
            certain,
            may_go_on,
            may_end: match (known, self.length_beside(lead, bytes)) {
                (None, _) => 1..certain,
                (_, Some(beside @ 1..)) if element == 1 && lead.stated.is_none() => {
                    beside..beside + 1
                }
                _ => 0..0,
            },
            is_output: writable > 0 && lead.direction != Direction::Unknown,
            is_blank,
            most: None,
            bytes: kept,
        })
    }

    /// How many bytes a buffer or static object has from this address on.
    fn extent(&self, address: u32, structured: bool, lengths: &[u32]) -> Option<(u32, Place)> {
        let pointer = self.space.pointer(address)?;
        if let Region::Buffer(index) = pointer.0 {
            let range = self
                .watch
                .buffers
                .get(usize::from(index))
                .filter(|range| range.contains(&address))?;
            return Some((range.end - address, Place::Shared));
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

                let block = rms_block(self.bytes(address, 2)).unwrap_or(likely(lengths) as usize);
                label.max(pointer.1 + block as i32).min(mapping.end().1)
            }
            Some(mapping) if !structured => mapping.end().1,
            None if self.contract.ours() || is_code => return None,
            _ => self.contract.object_around(pointer).end,
        };
        let place = match mapping {
            Some(mapping) if mapping.writable => Place::Shared,
            Some(_) => Place::Constant,
            None => match pointer.location() {
                Some(at) if !self.contract.code.assembly.module.psects[at.psect].is_writable() => {
                    Place::Literal
                }
                Some(at) if self.contract.code.starts_blank(at) => Place::Own,
                Some(_) => Place::Preset,
                None => Place::Literal,
            },
        };
        Some((u32::try_from(end - pointer.1).ok()?, place))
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
}
