//! What an address is known to stand for: its shape, and how many of its bytes surely matter.

use smallvec::SmallVec;
use vaxeq_translate::arguments::{Direction, Mechanism};
use vaxeq_vax::asm::StatementKind;

use super::{MOST_TARGETS, Original, bits_of};
use crate::behaviour::contract::{Scalar, ShapeId};

pub const ITEM_SIZE: usize = 12;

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

impl Original<'_> {
    /// The length of an item list with the zero that ends it, if these bytes are one.
    pub(super) fn list_length(&self, bytes: &[u8]) -> Option<usize> {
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
    pub(super) fn shape_at(&self, lead: &Lead) -> ShapeId {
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

    pub(super) fn length_beside(&self, lead: &Lead, bytes: &[u8]) -> Option<usize> {
        let mut lengths = lead.lengths.iter().map(|&length| length as usize);
        lengths.find(|&length| length <= bytes.len())
    }

    /// How many of the bytes at a pointer it surely stands for.
    pub(super) fn certain(&self, lead: &Lead, shape: ShapeId, bytes: &[u8]) -> Option<usize> {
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
    pub(super) fn text_at(&self, address: u32) -> Option<usize> {
        let at = self.space.location(address)?;
        let statement = self.contract.code.data_at(at)?;
        matches!(statement.kind, StatementKind::Text { .. })
            .then(|| (statement.offset + statement.size - at.offset) as usize)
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
}
