//! The machine's state, and the view of it that one instruction works through.

use std::ops::{Index, IndexMut, Range};

use super::exception::Outcome;
use super::memory::{Memory, PAGE_SIZE, unreadable};
use super::observer::Observer;
use super::psw::Psw;
use crate::isa::{self, DataType};

/// A longword of [`Slots`]. The first sixteen are the registers.
pub type Slot = u16;

pub const AP: Slot = isa::AP as Slot;
pub const FP: Slot = isa::FP as Slot;
pub const SP: Slot = isa::SP as Slot;
pub const PC: Slot = isa::PC as Slot;

/// The registers, followed by the temporaries and constants of pre-decoded code, which can thus
/// treat all three alike. An octaword fits at any [`Slot`], so access needs no bounds check.
pub struct Slots([u32; Slot::MAX as usize + 4]);

impl Slots {
    pub fn registers(&self) -> &[u32; 16] {
        &self.0.as_chunks().0[0]
    }

    pub fn registers_mut(&mut self) -> &mut [u32; 16] {
        &mut self.0.as_chunks_mut().0[0]
    }

    /// A value of `size` bytes. Above a byte or word, the rest of the longword comes too.
    #[inline(always)]
    pub fn get(&self, slot: Slot, size: u32) -> u128 {
        let part = |n: usize| u128::from(self.0[usize::from(slot) + n]) << (32 * n);
        match size {
            8 => part(0) | part(1),
            16 => part(0) | part(1) | part(2) | part(3),
            _ => part(0),
        }
    }

    /// Stores `size` bytes. A byte or word leaves the rest of its longword alone.
    #[inline(always)]
    pub fn set(&mut self, slot: Slot, size: u32, value: u128) {
        let parts = &mut self.0[usize::from(slot)..][..4];
        if size < 4 {
            let mask = (1 << (8 * size)) - 1;
            parts[0] = parts[0] & !mask | value as u32 & mask;
            return;
        }
        parts[0] = value as u32;
        if size > 4 {
            parts[1] = (value >> 32) as u32;
        }
        if size > 8 {
            parts[2] = (value >> 64) as u32;
            parts[3] = (value >> 96) as u32;
        }
    }
}

impl Index<Slot> for Slots {
    type Output = u32;

    #[inline(always)]
    fn index(&self, slot: Slot) -> &u32 {
        &self.0[usize::from(slot)]
    }
}

impl IndexMut<Slot> for Slots {
    #[inline(always)]
    fn index_mut(&mut self, slot: Slot) -> &mut u32 {
        &mut self.0[usize::from(slot)]
    }
}

/// The addresses that stand for the host's routines.
#[derive(Default)]
pub struct Gates {
    /// In order, and apart from each other.
    ranges: Vec<Range<u32>>,
    /// The PC has just been set to a gate by CALLS or CALLG.
    pub called: bool,
}

impl Gates {
    pub fn add(&mut self, mut range: Range<u32>) {
        let first = self.ranges.partition_point(|gate| gate.end < range.start);
        let after = self.ranges.partition_point(|gate| gate.start <= range.end);
        for gate in self.ranges.drain(first..after.max(first)) {
            range = range.start.min(gate.start)..range.end.max(gate.end);
        }
        self.ranges.insert(first, range);
    }

    #[inline]
    pub fn contains(&self, address: u32) -> bool {
        let at = self.ranges.partition_point(|gate| gate.end <= address);
        self.ranges
            .get(at)
            .is_some_and(|gate| gate.start <= address)
    }
}

/// In this order, so that the fields in constant use are close together.
#[repr(C)]
pub struct State {
    pub psw: Psw,
    pub memory: Memory,
    pub gates: Gates,
    pub unpredictable_events: u64,
    /// Where a string is built before any of it is stored.
    pub scratch: Vec<u8>,
    pub slots: Slots,
}

impl State {
    pub fn new(memory: Memory) -> Box<Self> {
        Box::new(Self {
            psw: Psw::from_bits(0),
            memory,
            gates: Gates::default(),
            unpredictable_events: 0,
            scratch: Vec::new(),
            slots: Slots([0; _]),
        })
    }
}

/// Where an operand that is written, or the base of a bit field, lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Register(Slot),
    Memory(u32),
}

pub type Watcher<'a> = Option<&'a mut dyn Observer>;

#[inline(always)]
pub fn reborrow<'a>(observer: &'a mut Watcher<'_>) -> Watcher<'a> {
    observer.as_mut().map(|observer| &mut **observer as _)
}

/// The state as one instruction uses it: each access is checked, and reported to the observer.
pub struct Cpu<'a> {
    pub state: &'a mut State,
    pub observer: Watcher<'a>,
    /// The address of the instruction.
    pub pc: u32,
    /// What a routine leaves for its instruction's written operand. It is stored on a trap too.
    pub result: Option<u32>,
    /// What is long or rare, such as the first write to a page, fails as if it had faulted. The
    /// caller then starts again without hurry.
    pub hurried: bool,
}

#[inline(always)]
fn at_once(allowed: bool, address: u32) -> Outcome {
    if allowed {
        Ok(())
    } else {
        Err(unreadable(address))
    }
}

impl<'a> Cpu<'a> {
    #[inline(always)]
    pub fn new(state: &'a mut State, observer: Watcher<'a>, pc: u32) -> Self {
        Self {
            state,
            observer,
            pc,
            result: None,
            hurried: false,
        }
    }

    #[inline(always)]
    pub fn hurried(state: &'a mut State, pc: u32) -> Self {
        Self {
            hurried: true,
            ..Self::new(state, None, pc)
        }
    }

    #[inline(always)]
    pub fn report_read(&mut self, address: u32, len: u32) {
        if let Some(observer) = &mut self.observer
            && len > 0
        {
            observer.read(self.pc, address, len);
        }
    }

    #[inline(always)]
    pub fn report_compare(&mut self, left: u128, right: u128, data: DataType) {
        if let Some(observer) = &mut self.observer {
            let mask = u64::MAX >> (64 - 8 * data.size().min(8));
            observer.compare(self.pc, left as u64 & mask, right as u64 & mask, data);
        }
    }

    /// Reports a comparison of two strings, each given by its address and length.
    #[inline(always)]
    pub fn report_strings(&mut self, left: (u32, u32), right: (u32, u32)) {
        if let Some(observer) = &mut self.observer {
            let bytes = |(address, len)| self.state.memory.readable(address, len);
            observer.compare_bytes(self.pc, bytes(left), bytes(right));
        }
    }

    #[inline(always)]
    pub fn unpredictable(&mut self, what: &'static str) {
        std::hint::cold_path();
        self.state.unpredictable_events += 1;
        if let Some(observer) = &mut self.observer {
            observer.unpredictable(self.pc, what);
        }
    }

    /// Checks a range that is about to be read.
    #[inline(always)]
    pub fn will_read(&mut self, address: u32, len: u32) -> Outcome {
        self.report_read(address, len);
        self.check_readable(address, len)
    }

    /// The same for the instruction stream, which the observer does not hear of.
    #[inline(always)]
    pub fn check_readable(&self, address: u32, len: u32) -> Outcome {
        let memory = &self.state.memory;
        match self.hurried {
            true => at_once(
                len <= PAGE_SIZE && (memory.is_readable(address, len) || len == 0),
                address,
            ),
            false => memory.read(address, len).map(drop),
        }
    }

    /// Opens a range that is about to be written.
    #[inline(always)]
    pub fn will_write(&mut self, address: u32, len: u32) -> Outcome {
        if let Some(observer) = &mut self.observer
            && len > 0
        {
            observer.write(self.pc, address, len);
        }
        match self.hurried {
            true => at_once(self.state.memory.is_all_open(address, len), address),
            false => self.state.memory.open(address, len),
        }
    }

    #[inline(always)]
    pub fn read(&mut self, address: u32, size: u32) -> Outcome<u128> {
        self.will_read(address, size)?;
        Ok(self.state.memory.get(address, size))
    }

    #[inline(always)]
    pub fn read_byte(&mut self, address: u32) -> Outcome<u8> {
        Ok(self.read(address, 1)? as u8)
    }

    #[inline(always)]
    pub fn read_long(&mut self, address: u32) -> Outcome<u32> {
        Ok(self.read(address, 4)? as u32)
    }

    #[inline(always)]
    pub fn write(&mut self, address: u32, size: u32, value: u128) -> Outcome {
        self.will_write(address, size)?;
        self.state.memory.put(address, size, value);
        Ok(())
    }

    pub fn push(&mut self, value: u32) -> Outcome {
        let top = self.state.slots[SP].wrapping_sub(4);
        self.write(top, 4, value.into())?;
        self.state.slots[SP] = top;
        Ok(())
    }

    pub fn pop(&mut self) -> Outcome<u32> {
        let top = self.state.slots[SP];
        let value = self.read_long(top)?;
        self.state.slots[SP] = top + 4;
        Ok(value)
    }

    /// Sets R0 and the registers after it.
    #[inline(always)]
    pub fn set_registers<const N: usize>(&mut self, values: [u32; N]) {
        self.state.slots.0[..N].copy_from_slice(&values);
    }
}
