//! All that a caller could observe of one trial on the original.

use std::ops::Range;

use smallvec::SmallVec;
use vaxeq_vax::cpu::Exception;

use crate::behaviour::contract::{Scalar, ShapeId};
use crate::behaviour::trial::{Occasion, Patch, Pointer, Source, Trial};
use crate::pair::Register;

/// R0 to R11, then these.
pub const STACK_MOVEMENT: usize = 12;
pub const CONDITION_CODES: usize = Register::CODES;
/// The caller's AP and FP, as a procedure gives them back.
pub const CALLERS_POINTERS: [usize; 2] = [14, 15];
pub type Registers = [u32; 16];

/// How many of the innermost condition handlers are compared.
pub const MOST_HANDLERS: usize = 4;
pub type Handlers = SmallVec<[u32; MOST_HANDLERS]>;

/// A trial that the original has run.
#[derive(Clone, Default)]
pub struct Ran {
    pub trial: Trial,
    pub record: Record,
}

/// Ranges in it are into `bytes`, unless they say otherwise. It is reused from trial to trial.
#[derive(Clone, Default)]
pub struct Record {
    /// One for each call that returned.
    pub returns: Vec<Return>,
    pub ending: Ending,
    /// Those that a trap would have gone to.
    pub handlers: Handlers,
    /// The trial stopped it at the last event.
    pub is_cut: bool,
    /// How many values externals stored through pointers that they found in their arguments.
    pub stored_through: usize,
    pub events: Vec<Event>,
    pub passed: Vec<Passed>,
    pub targets: Vec<Target>,
    pub stored: Vec<Stored>,
    /// The final contents of each buffer.
    pub buffers: Vec<Range<usize>>,
    /// The final contents of the paired statics that were written or set, in order.
    pub written: Vec<Written>,
    /// The global data that had been written, as each external call found them.
    pub visible: Vec<Written>,
    /// The statics that were set before the first call, as they were then.
    pub preset: Vec<Written>,
    /// The first static address with no partner that was written.
    pub unpaired_write: Option<u32>,
    pub bytes: Vec<u8>,
    pub instructions: u64,
    /// A waiver whose condition one of the calls met, as its routine and its index.
    pub waiver: Option<(usize, usize)>,
}

#[derive(Clone)]
pub struct Return {
    pub registers: Registers,
    /// How many events there had been.
    pub events: usize,
    /// What R0 points at, when that is data with no partner, such as a C string literal stands for.
    pub targets: Range<usize>,
}

/// A pointer to such data that is left in memory.
#[derive(Clone)]
pub struct Stored {
    pub place: Pointer,
    pub targets: Range<usize>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Ending {
    #[default]
    Returned,
    Trap(Exception),
    /// The last event was a call that does not return.
    Left,
}

/// A call of an external routine.
#[derive(Clone)]
pub struct Event {
    pub occasion: Occasion,
    /// By CALLS or CALLG.
    pub called: bool,
    pub returns: bool,
    /// Indices into the record's lists.
    pub passed: Range<usize>,
    pub targets: Range<usize>,
    pub visible: Range<usize>,
    /// How many arguments lie below the caller's own frame. A count can say more than were pushed.
    pub pushed: usize,
    /// Those that a condition in the external would go to.
    pub handlers: Handlers,
    pub registers: Registers,
    pub answer: [u32; 2],
}

/// What the C must pass for one parameter.
#[derive(Clone, Copy)]
pub struct Passed {
    pub bits: u64,
    pub scalar: Scalar,
    /// How many bytes it points at, if the settings say.
    pub stated: Option<u32>,
}

/// Memory that is compared in place of its address. Most is given to an external routine.
#[derive(Clone, Default)]
pub struct Target {
    pub argument: u8,
    /// The target of the same group that holds its address, and the offset there.
    pub parent: Option<(usize, i32)>,
    pub address: u32,
    pub shape: ShapeId,
    /// How many bytes the external could change.
    pub writable: u32,
    /// The most that it stores at once.
    pub widest: u32,
    pub bytes: Range<usize>,
    /// How many of the bytes surely matter, and so must be the same in a copy that the C passes.
    pub certain: usize,
    /// Its size is not known, and what follows may belong to it.
    pub may_go_on: bool,
    /// It is text whose length is in doubt, which the C may end with a NUL at one of these offsets.
    pub may_end: Range<usize>,
    /// The external is known to store here.
    pub is_output: bool,
    /// It only stores here, and the original had put nothing. The stub clears the `certain` bytes, and
    /// what the C had there is not compared.
    pub is_blank: bool,
    /// It is a length, of at most this.
    pub most: Option<u32>,
}

#[derive(Clone)]
pub struct Written {
    pub mapping: usize,
    pub offset: i32,
    pub bytes: Range<usize>,
}

impl Record {
    pub fn clear(&mut self) {
        self.returns.clear();
        self.events.clear();
        self.passed.clear();
        self.targets.clear();
        self.stored.clear();
        self.buffers.clear();
        self.written.clear();
        self.preset.clear();
        self.visible.clear();
        self.bytes.clear();
        (self.is_cut, self.stored_through) = (false, 0);
        (self.ending, self.unpaired_write, self.waiver) = (Ending::Returned, None, None);
    }

    /// Whether the C's side could not report much more than this holds.
    pub fn is_full(&self) -> bool {
        self.bytes.len() + 32 * self.targets.len() > 4 << 20
    }

    /// How many instructions to allow a run that is much like this one.
    pub fn generous_limit(&self) -> u64 {
        2 * self.instructions + 1000
    }

    pub fn keep(&mut self, bytes: &[u8]) -> Range<usize> {
        self.bytes.extend_from_slice(bytes);
        self.bytes.len() - bytes.len()..self.bytes.len()
    }

    pub fn slice(&self, range: &Range<usize>) -> &[u8] {
        &self.bytes[range.clone()]
    }

    /// The external call that is given a target, if one is.
    pub fn event_of(&self, target: usize) -> Option<usize> {
        self.events
            .iter()
            .position(|event| event.targets.contains(&target))
    }

    /// The targets of one external call, result or stored pointer, among which this one is.
    pub fn group_of(&self, target: usize) -> Range<usize> {
        let events = self.events.iter().map(|event| &event.targets);
        let returns = self.returns.iter().map(|returned| &returned.targets);
        let mut groups = events
            .chain(returns)
            .chain(self.stored.iter().map(|stored| &stored.targets));
        groups
            .find(|group| group.contains(&target))
            .cloned()
            .unwrap_or_default()
    }

    /// Whether an external routine is given this value.
    pub fn passes_on(&self, value: u32) -> bool {
        self.passed
            .iter()
            .any(|passed| passed.bits == u64::from(value))
            || self.targets.iter().any(|target| target.address == value)
    }

    /// Whether two runs made the same external calls and ended in the same way.
    pub fn same_course(&self, other: &Self) -> bool {
        let calls = |record: &Self| -> Vec<_> {
            record
                .events
                .iter()
                .map(|event| (event.occasion, event.passed.len()))
                .collect()
        };
        let trap = |record: &Self| match record.ending {
            Ending::Trap(exception) => Some(exception.kind),
            _ => None,
        };
        self.returns.len() == other.returns.len()
            && self.stored_through == other.stored_through
            && trap(self) == trap(other)
            && calls(self) == calls(other)
    }
}

impl Target {
    /// How a trial names what the external stores here.
    pub fn source(&self, of: Occasion) -> Source {
        Source::Output {
            of,
            argument: self.argument,
            via: self.parent.map(|(_, offset)| offset as u16),
        }
    }

    /// Whether a patch says what the external stores here, and fits.
    pub fn takes(&self, of: Occasion, patch: &Patch) -> bool {
        patch.to == self.source(of)
            && u32::from(patch.size) <= self.widest
            && patch.offset >= 0
            && patch.offset as u32 + u32::from(patch.size) <= self.writable
    }
}

impl Written {
    pub fn offsets(&self) -> Range<i32> {
        self.offset..self.offset + self.bytes.len() as i32
    }
}

/// Up to eight bytes as a little-endian number.
pub fn bits_of(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .take(8)
        .rev()
        .fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}
