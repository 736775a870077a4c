//! Works out how much of the memory at an address is compared, and how much a stub may store there.

use vaxeq_translate::arguments::Direction;
use vaxeq_vax::isa::SP;

use super::lead::Lead;
use super::{Original, Record, Target, bits_of, frames};
use crate::behaviour::contract::{Kind, Shape};
use crate::behaviour::trial::Pointer;

/// Where a target is, as the C has it.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// A buffer or a paired static, which both sides can write.
    Shared,
    /// On the stack. The C has a local of its own.
    Local,
    /// An unpaired static that starts blank. The C has a variable of its own.
    Variable,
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

/// How much an external may look at, when nothing gives a type and one of these may be a length.
fn likely(lengths: &[u32]) -> u32 {
    lengths
        .iter()
        .copied()
        .filter(|&length| length <= LONGEST_TARGET)
        .fold(QUADWORD, u32::max)
}

/// Whether a stub may store there at all.
fn is_open(lead: &Lead, place: Place) -> bool {
    let is_const = matches!(lead.scalar.kind, Kind::Pointer { to_const: true, .. });
    match (place, lead.direction) {
        (Place::Literal | Place::Constant, _)
        | (_, Direction::In)
        | (Place::Preset, Direction::Unknown) => false,
        _ => !is_const,
    }
}

/// The length of the RAB, NAM or FAB that these bytes start with. Each opens with its code and its length.
fn rms_block(bytes: &[u8]) -> Option<usize> {
    matches!(bytes, [1, 68, ..] | [2, 96, ..] | [3, 80, ..]).then(|| bytes[1].into())
}

impl Original<'_> {
    /// What an address leads to.
    pub(super) fn target(&self, lead: &Lead, record: &mut Record) -> Option<Target> {
        match self.contract.ours() {
            _ if !self.space.is_address(lead.address) => None,
            true => self.untyped_target(lead, record),
            false => self.typed_target(lead, record),
        }
    }

    /// Our own C has the original's very bytes, and no types to say how many an external wants.
    fn untyped_target(&self, lead: &Lead, record: &mut Record) -> Option<Target> {
        let address = lead.address;
        let (extent, place) = self.extent(lead, false)?;
        let bytes = self.bytes(address, extent.min(LONGEST_TARGET));
        let wanted = match place {
            Place::Local => self
                .list_length(bytes)
                .or(rms_block(bytes))
                .unwrap_or(likely(&lead.lengths) as usize),
            _ => bytes.len(),
        };
        let length = Some(self.before_cut_address(address, wanted.min(bytes.len())))
            .filter(|&length| length > 0)?;
        Some(Target {
            address,
            writable: if place == Place::Constant { 0 } else { extent },
            widest: 4,
            bytes: record.keep(&bytes[..length]),
            ..Target::default()
        })
    }

    fn typed_target(&self, lead: &Lead, record: &mut Record) -> Option<Target> {
        let (address, id) = (lead.address, self.shape_at(lead));
        let shape = &self.contract.shapes[id];
        let (extent, place) = self.extent(lead, !shape.is_plain())?;
        let given = lead
            .lengths
            .iter()
            .chain(&lead.stated)
            .filter(|&&length| length <= extent);
        let bytes = self.bytes(
            address,
            extent.min(given.copied().fold(LONGEST_TARGET, u32::max)),
        );
        let (element, known) = (shape.vax_size as usize, self.certain(lead, id, bytes));
        let certain = known.or_else(|| self.text_at(address)).unwrap_or(1);
        // What follows one of VMS's structures in the same object is not laid out like it.
        let is_lone_structure = !shape.is_plain()
            && (id != lead.scalar.pointee() || self.space.statics.contains(&address));
        let length = match place {
            Place::Shared | Place::Constant if shape.open_ended => bytes.len(),
            Place::Shared | Place::Constant if !is_lone_structure => {
                bytes.len() / element * element
            }
            Place::Shared | Place::Constant | Place::Local => certain,
            Place::Variable | Place::Preset | Place::Literal => certain.min(bytes.len()),
        };
        let is_array = place == Place::Local && shape.is_plain();
        let unset = if is_array {
            self.unset_part(address, bytes, element)
        } else {
            0
        };
        let may_go_on = unset == 0 && self.may_go_on(lead, shape, place, bytes, certain);
        let bytes = bytes.get(..length).filter(|_| length.max(unset) > 0)?;
        let certain = certain.min(length);
        let writable = match place {
            _ if !is_open(lead, place) => 0,
            Place::Shared if shape.is_plain() => extent,
            // The C's own may be no bigger than it is declared to be.
            Place::Shared => length as u32,
            _ => certain.max(unset) as u32,
        };
        let is_blank =
            writable > 0 && self.is_blank(lead, place == Place::Variable, &bytes[..certain]);
        let kept = record.keep(bytes);
        if is_blank {
            record.bytes[kept.start..][..certain].fill(0);
        }
        Some(Target {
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
            bytes: kept,
            ..Target::default()
        })
    }

    /// Whether it looks like an array on the stack with its count beside it, or an untyped record.
    fn may_go_on(
        &self,
        lead: &Lead,
        shape: &Shape,
        place: Place,
        bytes: &[u8],
        certain: usize,
    ) -> bool {
        let is_count =
            |&count: &u32| (2..=bytes.len() / shape.vax_size as usize).contains(&(count as usize));
        match (place, shape.vax_size) {
            _ if lead.stated.is_some() => false,
            (Place::Local, 2..) => shape.is_plain() && lead.lengths.iter().any(is_count),
            (Place::Local | Place::Shared, _) | (_, 2..) => false,
            _ => {
                self.length_beside(lead, bytes).is_none()
                    && self.text_at(lead.address).is_none()
                    && bytes.iter().skip(certain).any(|&byte| byte != 0)
            }
        }
    }

    /// How many bytes the object has from this address on.
    fn extent(&self, lead: &Lead, structured: bool) -> Option<(u32, Place)> {
        let address = lead.address;
        let live = self.machine.registers()[usize::from(SP)]..self.space.stack_top;
        if live.contains(&address) && self.space.stack().contains(&address) {
            return Some((self.locals_from(address), Place::Local));
        }
        let pointer = self.space.pointer(address)?;
        if let Some(index) = pointer.buffer() {
            let range = self
                .watch
                .buffers
                .get(index)
                .filter(|range| range.contains(&address))?;
            return Some((range.end - address, Place::Shared));
        }
        let (statics, code) = (&self.contract.statics, &self.contract.code);
        let Some(mapping) = statics
            .containing(pointer)
            .map(|index| &statics.mappings[index])
        else {
            return self
                .unpaired_extent(pointer)
                .filter(|_| !self.contract.ours());
        };
        let end = if self.contract.ours() {
            // One of our own objects can be a whole psect, which no external is meant to have.
            let label = pointer
                .location()
                .map_or(0, |at| code.labelled(at).1.end as i32);
            let block = rms_block(self.bytes(address, 2)).unwrap_or(likely(&lead.lengths) as usize);
            label.max(pointer.1 + block as i32).min(mapping.end().1)
        } else if structured {
            mapping.object.end
        } else {
            // Bytes are only known to lie in the same order within one mapping.
            mapping.end().1
        };
        let place = if mapping.writable {
            Place::Shared
        } else {
            Place::Constant
        };
        Some((u32::try_from(end - pointer.1).ok()?, place))
    }

    fn unpaired_extent(&self, pointer: Pointer) -> Option<(u32, Place)> {
        let code = &self.contract.code;
        // A procedure's instructions start after its mask.
        let at = pointer
            .location()
            .filter(|at| code.steps_between(*at, at.offset + 2).is_empty())?;
        let place = match code.assembly.module.psects[at.psect].is_writable() {
            false => Place::Literal,
            true if code.starts_blank(at) => Place::Variable,
            true => Place::Preset,
        };
        Some((code.labelled(at).1.end.checked_sub(at.offset)?, place))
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
