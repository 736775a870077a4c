//! One way in which a trial came out differently on the two sides.

use crate::behaviour::contract::{Contract, Scalar};
use crate::behaviour::original::{Ran, Record, Space};
use crate::behaviour::port::Death;
use crate::behaviour::trial::{Pointer, Region};

#[derive(Clone, Debug)]
pub enum Difference {
    Value(Mismatch),
    /// The two sides did different things next, after `events` external calls that agreed.
    Course {
        events: usize,
        vax: Deed,
        c: Deed,
    },
    /// The C wrote this far past the end of a buffer, or if negative before its start.
    Guard {
        buffer: usize,
        offset: i32,
    },
    /// The C wrote in the padding after this object.
    Overrun {
        object: String,
    },
    Died(Death),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Deed {
    Returns,
    Calls {
        external: usize,
        by_jsb: bool,
    },
    Raises(String),
    /// A condition would go to this handler. The C's is not named.
    Establishes(Option<Pointer>),
    HasNoHandler,
    /// The driver's replies make no sense, so the C has written over them.
    Garbles,
}

#[derive(Clone, Copy, Debug)]
pub struct Mismatch {
    pub spot: Spot,
    /// In the spot's bytes on the VAX.
    pub offset: i32,
    pub scalar: Scalar,
    pub vax: u64,
    pub c: u64,
}

/// A thing that is compared. Indices are into the lists of the trial's [`Record`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Spot {
    Result {
        call: usize,
    },
    Register {
        call: usize,
        number: usize,
    },
    Buffer(usize),
    /// A mapping of the contract.
    Static(usize),
    Argument {
        event: usize,
        index: usize,
    },
    /// A register as an external subroutine finds it.
    Given {
        event: usize,
        number: usize,
    },
    Target(usize),
    /// Global data as an external call finds them. Offsets are in their mapping.
    Visible(usize),
}

impl Spot {
    /// A byte of it, as the original left it. `None` for a static that was not written.
    pub fn byte(self, record: &Record, offset: i32) -> Option<u8> {
        let index = usize::try_from(offset).ok()?;
        let of_number = |bits: u64| bits.to_le_bytes().get(index).copied();
        match self {
            Self::Result { call } => {
                let registers = &record.returns.get(call)?.registers;
                of_number(u64::from(registers[1]) << 32 | u64::from(registers[0]))
            }
            Self::Register { call, number } => {
                of_number(record.returns.get(call)?.registers[number].into())
            }
            Self::Given { event, number } => {
                of_number(record.events.get(event)?.registers[number].into())
            }
            Self::Argument { event, index } => of_number(
                record.passed[record.events.get(event)?.passed.clone()]
                    .get(index)?
                    .bits,
            ),
            Self::Buffer(buffer) => record
                .slice(record.buffers.get(buffer)?)
                .get(index)
                .copied(),
            Self::Target(target) => record
                .slice(&record.targets.get(target)?.bytes)
                .get(index)
                .copied(),
            Self::Visible(visible) => {
                let written = record.visible.get(visible)?;
                record
                    .slice(&written.bytes)
                    .get(usize::try_from(offset - written.offset).ok()?)
                    .copied()
            }
            Self::Static(mapping) => {
                let after = record.written.partition_point(|written| {
                    (written.mapping, written.offset) <= (mapping, offset)
                });
                let written = record.written[..after]
                    .last()
                    .filter(|written| written.mapping == mapping)?;
                record
                    .slice(&written.bytes)
                    .get((offset - written.offset) as usize)
                    .copied()
            }
        }
    }

    /// Whether it belongs to one of the calls that only build up state.
    pub fn is_of_earlier_call(self, Ran { trial, record }: &Ran) -> bool {
        let earlier = record.returns[..trial.last_call()].last();
        let events = &record.events[..earlier.map_or(0, |returned| returned.events)];
        match self {
            Self::Result { call } | Self::Register { call, .. } => call < trial.last_call(),
            Self::Argument { event, .. } | Self::Given { event, .. } => event < events.len(),
            Self::Target(target) => events
                .last()
                .is_some_and(|event| target < event.targets.end),
            Self::Visible(visible) => events
                .last()
                .is_some_and(|event| visible < event.visible.end),
            Self::Buffer(_) | Self::Static(_) => false,
        }
    }

    /// The same thing in a replay, which may have found other targets.
    pub fn in_replay(self, record: &Record, replay: &Record) -> Self {
        let Self::Target(index) = self else {
            return self;
        };
        let Some(event) = record.event_of(index) else {
            return self;
        };
        let source = |record: &Record, index: usize| {
            record.targets[index].source(record.events[event].occasion)
        };
        let same = replay.events[event]
            .targets
            .clone()
            .find(|&other| source(replay, other) == source(record, index));
        Self::Target(same.unwrap_or(usize::MAX))
    }

    /// The VAX address of a byte of it, if it is memory.
    pub fn address(
        self,
        contract: &Contract,
        space: &Space,
        Ran { trial, record }: &Ran,
        offset: i32,
    ) -> Option<u32> {
        let start = match self {
            Self::Buffer(index) => space.address(Pointer(
                Region::Buffer(index as u16),
                trial.buffers[index].extent().start,
            )),
            Self::Static(mapping) => space.address(contract.statics.mappings[mapping].start),
            Self::Visible(visible) => {
                space.address(contract.statics.mappings[record.visible[visible].mapping].start)
            }
            Self::Target(target) => record.targets[target].address,
            _ => return None,
        };
        Some(start.wrapping_add_signed(offset))
    }

    pub fn longword(self, record: &Record, offset: i32) -> Option<u32> {
        (0..4).try_fold(0, |bits, index| {
            Some(bits | u32::from(self.byte(record, offset + index)?) << (8 * index))
        })
    }
}
