//! What a stub knows of the memory that it is given: its size, and whether it is an output.

use vaxeq_translate::arguments::{Direction, Mechanism, Passing};

use super::lead::{ITEM_SIZE, Lead};
use super::{Fault, Original, Passed, Seen, Target, Touch, bits_of};
use crate::behaviour::contract::External;
use crate::behaviour::trial::{Occasion, Trial};

/// The `$QIO` functions that read into P1: physical, logical and virtual, with a prompt, and all characters.
const READS: [u64; 6] = [12, 33, 49, 55, 58, 59];
const WRITES: [u64; 3] = [11, 32, 48];
/// `LNM$_INDEX`, and from `JPI$_GETJPI_CONTROL_FLAGS` up: items that the caller sets.
const INDEX_ITEM: u32 = 1;
const FIRST_CONTROL_ITEM: u32 = 0xFFFE;
const DYNAMIC_CLASS: u8 = 2;

/// A byte that a stub stored.
pub struct Fill {
    byte: u8,
    /// The external, and which of its arguments.
    by: (u16, u8),
    /// Of the trial.
    call: usize,
}

pub fn passing(external: &External, passed: &[Passed], argument: usize) -> Passing {
    let known = external.service.map(|service| service.argument(argument));
    let mut passing = known.unwrap_or_default();
    if passing.mechanism == Mechanism::SizeFollows && passing.is_written() {
        passing.direction = match passed.get(2).map_or(0, |function| function.bits & 63) {
            function if READS.contains(&function) => Direction::Out,
            function if WRITES.contains(&function) => Direction::In,
            _ => Direction::Unknown,
        };
    }
    passing
}

impl Original<'_> {
    /// Adds what is known of an argument to the lead for it.
    pub(super) fn describe(
        &self,
        passing: Passing,
        passed: &[Passed],
        argument: usize,
        lead: &mut Lead,
    ) {
        let bits = |index: usize| passed.get(index).map(|passed| passed.bits as u32);
        let size = match passing.mechanism {
            Mechanism::Bytes(size) => Some(size.into()),
            Mechanism::MessageVector => Some(4 + 4 * self.word(lead.address)),
            Mechanism::SizeFollows => bits(argument + 1).filter(|&size| size > 0),
            Mechanism::SizedBy(index) => bits(index.into()).filter(|&size| size > 0).or(Some(4)),
            Mechanism::SizePrecedes => bits(argument - 1),
            Mechanism::SizeWordPrecedes => bits(argument - 1).map(|at| self.word(at)),
            _ => None,
        };
        (lead.stated, lead.mechanism) = (lead.stated.or(size), passing.mechanism);
        lead.direction = match passing.mechanism {
            Mechanism::Descriptor if passing.is_written() && self.is_dynamic(lead.address) => {
                Direction::Both
            }
            Mechanism::Descriptor | Mechanism::ItemList => Direction::In,
            _ => passing.direction,
        };
    }

    /// Passes on to an address inside the descriptor or item list at `outer` what is known of the whole.
    pub(super) fn inside(&self, passing: Passing, outer: u32, offset: i32, mut lead: Lead) -> Lead {
        let code = self.word(outer.wrapping_add_signed(offset - 2));
        (lead.stated, lead.direction) = match (passing.mechanism, offset as usize % ITEM_SIZE) {
            (Mechanism::ItemList, 4) if code == INDEX_ITEM || code >= FIRST_CONTROL_ITEM => {
                (lead.lengths.first().copied(), Direction::In)
            }
            (Mechanism::Descriptor | Mechanism::ItemList, 4) => {
                (lead.lengths.first().copied(), passing.direction)
            }
            (Mechanism::ItemList, 8) => (Some(2), passing.direction),
            _ => return lead,
        };
        lead.mechanism = Mechanism::SizePrecedes;
        lead
    }

    fn word(&self, address: u32) -> u32 {
        bits_of(self.bytes(address, 2)) as u32
    }

    fn is_dynamic(&self, descriptor: u32) -> bool {
        self.bytes(descriptor, 4).last() == Some(&DYNAMIC_CLASS)
    }

    /// A length that a service returns is no more than that of the text or item that it fills.
    pub(super) fn bound_lengths(
        &self,
        external: &External,
        passed: &[Passed],
        targets: &mut [Target],
    ) {
        let how = |argument: usize| passing(external, passed, argument);
        let is_filled = |&argument: &usize| {
            how(argument).mechanism == Mechanism::Descriptor && how(argument).is_written()
        };
        let text = (0..passed.len())
            .find(is_filled)
            .map(|argument| passed[argument].bits as u32);
        let room = text
            .filter(|&text| !self.is_dynamic(text))
            .map(|text| self.word(text));
        for target in targets {
            let argument = usize::from(target.argument);
            target.most = match (how(argument).mechanism, target.parent) {
                (Mechanism::Bytes(2), None) => room,
                (Mechanism::ItemList, Some((_, offset))) if offset as usize % ITEM_SIZE == 8 => {
                    Some(self.word(passed[argument].bits as u32 + offset as u32 - 8))
                }
                _ => None,
            };
        }
    }

    /// Whether an output holds nothing that the original means to pass in. For a known one that is zeros,
    /// or what any stub left. For another it is what that same external left in an earlier call of the
    /// routine, in a variable for which the C may have a local.
    pub(super) fn is_blank(&self, lead: &Lead, is_variable: bool, bytes: &[u8]) -> bool {
        let set = (lead.address..).zip(bytes).filter(|(_, byte)| **byte != 0);
        let mut fills = set
            .map(|(address, byte)| self.filled.get(&address).filter(|fill| fill.byte == *byte))
            .peekable();
        let is_stale =
            |fill: &Fill| Some(fill.by) == lead.given_as && fill.call < self.current_call;
        match lead.direction {
            Direction::Out => fills.all(|fill| fill.is_some()),
            Direction::Unknown => {
                is_variable
                    && fills.peek().is_some()
                    && fills.all(|fill| fill.is_some_and(is_stale))
            }
            Direction::In | Direction::Both => false,
        }
    }

    /// Says how many of the values went through a pointer in an argument.
    pub(super) fn fill_outputs(
        &mut self,
        trial: &Trial,
        occasion: Occasion,
        targets: &[Target],
    ) -> Result<usize, Fault> {
        for target in targets.iter().filter(|target| target.is_blank) {
            self.fill(
                (occasion.external, target.argument),
                target.address,
                &vec![0; target.certain],
            );
        }
        let mut through = 0;
        for patch in trial.outputs(occasion) {
            let Some(target) = targets.iter().find(|target| target.takes(occasion, patch)) else {
                continue;
            };
            through += usize::from(target.parent.is_some());
            let bytes = self.space.bits(patch.value).to_le_bytes();
            self.fill(
                (occasion.external, target.argument),
                target.address + patch.offset as u32,
                &bytes[..patch.size.into()],
            );
            if target
                .most
                .is_some_and(|most| self.word(target.address) > most)
            {
                return Err(Fault::Excluded);
            }
        }
        Ok(through)
    }

    fn fill(&mut self, by: (u16, u8), address: u32, bytes: &[u8]) {
        let length = bytes.len() as u32;
        self.store(address, bytes);
        self.watch.note(|| {
            Seen::Filled(Touch {
                pc: 0,
                address,
                length,
            })
        });
        if self.space.statics.contains(&address) {
            self.watch.mark(address, length);
        }
        if !self.contract.ours() {
            let call = self.current_call;
            self.filled
                .extend((address..).zip(bytes.iter().map(|&byte| Fill { byte, by, call })));
        }
    }
}
