//! Call frames, and saving registers on the stack.

use super::Arguments;
use crate::cpu::exception::{ExceptionKind, Outcome};
use crate::cpu::memory::Memory;
use crate::cpu::psw::{DV, IV, Psw, T};
use crate::cpu::state::{AP, Cpu, FP, SP, State};
use crate::isa::Opcode;

// The offsets of a frame's fields.
const HANDLER: u32 = 0;
const STATUS: u32 = 4;
const SAVED_AP: u32 = 8;
const SAVED_FP: u32 = 12;
const SAVED_PC: u32 = 16;
const SAVED_REGISTERS: u32 = 20;

/// The bit of the status longword that says CALLS made the frame. Above it is the stack's
/// misalignment; below it are the register mask and the PSW.
const BY_CALLS: u32 = 1 << 29;

// The parts of an entry mask.
const REGISTERS: u32 = 0x0FFF;
const MUST_BE_ZERO: u32 = 0x3000;
const ENABLE_IV: u32 = 0x4000;
const ENABLE_DV: u32 = 0x8000;

#[derive(Clone, Copy)]
pub enum ArgumentList {
    /// CALLS, with its count.
    Stacked(u32),
    /// CALLG, with its address.
    At(u32),
}

impl ArgumentList {
    #[inline(always)]
    pub fn of(opcode: Opcode, operand: u32) -> Self {
        match opcode {
            Opcode::CALLS => Self::Stacked(operand),
            _ => Self::At(operand),
        }
    }
}

/// A procedure call that has yet to return.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    /// The procedure's FP.
    pub address: u32,
    /// The address after the saved registers and the alignment.
    pub end: u32,
    /// The caller's FP.
    pub caller: u32,
    pub return_address: u32,
}

impl Frame {
    pub(in crate::cpu) fn at(memory: &Memory, address: u32) -> Option<Self> {
        memory.read(address, SAVED_REGISTERS).ok()?;
        let field = |offset: u32| memory.get(address + offset, 4) as u32;
        Some(Self {
            address,
            end: address + frame_size(field(STATUS)),
            caller: field(SAVED_FP),
            return_address: field(SAVED_PC),
        })
    }
}

#[inline(always)]
fn frame_size(status: u32) -> u32 {
    SAVED_REGISTERS + saved_size(status >> 16 & REGISTERS) + (status >> 30)
}

/// The bytes that the registers in a mask take. Baseline x86-64 cannot count bits, so this looks
/// them up.
#[inline(always)]
fn saved_size(mask: u32) -> u32 {
    static SIZES: [u8; 4096] = {
        let mut sizes = [0; _];
        let mut mask = 0;
        while mask < 4096 {
            sizes[mask] = 4 * mask.count_ones() as u8;
            mask += 1;
        }
        sizes
    };
    let size = |part: u32| u32::from(SIZES[(part & REGISTERS) as usize]);
    size(mask) + size(mask >> 12)
}

#[inline(always)]
fn save(state: &mut State, mut mask: u32, mut address: u32) {
    while mask != 0 {
        let value = state.slots[mask.trailing_zeros() as u16];
        state.memory.put(address, 4, value.into());
        (mask, address) = (mask & (mask - 1), address + 4);
    }
}

#[inline(always)]
fn restore(state: &mut State, mut mask: u32, mut address: u32) {
    while mask != 0 {
        state.slots[mask.trailing_zeros() as u16] = state.memory.get(address, 4) as u32;
        (mask, address) = (mask & (mask - 1), address + 4);
    }
}

/// An entry mask, worked out for building frames.
#[derive(Clone, Copy)]
pub struct EntryMask {
    registers: u32,
    frame_size: u32,
    enables: u32,
}

impl EntryMask {
    #[inline(always)]
    fn new(mask: u32) -> Self {
        let enable = |bit: u32, enable: u16| if mask & bit != 0 { enable } else { 0 };
        Self {
            registers: mask & REGISTERS,
            frame_size: SAVED_REGISTERS + saved_size(mask & REGISTERS),
            enables: (enable(ENABLE_IV, IV) | enable(ENABLE_DV, DV)).into(),
        }
    }

    #[inline(always)]
    pub fn at(cpu: &mut Cpu, entry: u32) -> Outcome<Self> {
        cpu.check_readable(entry, 2)?;
        match cpu.state.memory.get(entry, 2) as u32 {
            mask if mask & MUST_BE_ZERO == 0 => Ok(Self::new(mask)),
            _ => Err(ExceptionKind::ReservedOperand),
        }
    }

    /// As a constant for pre-decoded code.
    pub fn packed(self) -> u128 {
        u128::from(self.registers)
            | u128::from(self.frame_size) << 32
            | u128::from(self.enables) << 64
    }

    #[inline(always)]
    pub fn unpacked(bits: u128) -> Self {
        Self {
            registers: bits as u32,
            frame_size: (bits >> 32) as u32,
            enables: (bits >> 64) as u32,
        }
    }
}

/// CALLS or CALLG; gives the address at which to go on. A gate has no entry mask.
#[inline(always)]
pub fn call(cpu: &mut Cpu, list: ArgumentList, entry: u32, return_to: u32) -> Outcome<u32> {
    let is_gate = cpu.state.gates.contains(entry);
    let mask = if is_gate {
        EntryMask::new(0)
    } else {
        EntryMask::at(cpu, entry)?
    };
    enter(cpu, list, mask, return_to)?;
    cpu.state.gates.called = is_gate;
    Ok(if is_gate { entry } else { entry + 2 })
}

/// Builds a frame.
#[inline(always)]
pub fn enter(cpu: &mut Cpu, list: ArgumentList, mask: EntryMask, return_to: u32) -> Outcome {
    let stack = cpu.state.slots[SP];
    let (top, arguments, by_calls) = match list {
        ArgumentList::Stacked(_) => (stack.wrapping_sub(4), stack.wrapping_sub(4), BY_CALLS),
        ArgumentList::At(address) => (stack, address, 0),
    };
    let frame = (top & !3).wrapping_sub(mask.frame_size);
    cpu.will_write(frame, stack.wrapping_sub(frame))?;

    let state = &mut *cpu.state;
    if let ArgumentList::Stacked(count) = list {
        state.memory.put(top, 4, count.into());
    }
    let (registers, enables) = (mask.registers, state.psw.enables);
    let status = top << 30 | by_calls | registers << 16 | u32::from(enables & !T);
    let mut put = |offset: u32, value: u32| state.memory.put(frame + offset, 4, value.into());
    put(HANDLER, 0);
    put(STATUS, status);
    put(SAVED_AP, state.slots[AP]);
    put(SAVED_FP, state.slots[FP]);
    put(SAVED_PC, return_to);
    (state.slots[AP], state.slots[FP], state.slots[SP]) = (arguments, frame, frame);
    // Traced code is never hurried.
    let trace = if cpu.hurried { 0 } else { enables & T };
    state.psw = Psw::from_bits(trace | mask.enables as u16);
    save(state, registers, frame + SAVED_REGISTERS);
    Ok(())
}

/// RET; gives the address at which to go on.
#[inline(always)]
pub fn ret(cpu: &mut Cpu) -> Outcome<u32> {
    let frame = cpu.state.slots[FP];
    let status = cpu.read_long(frame.wrapping_add(STATUS))?;
    if status & 0xFF00 != 0 {
        return Err(ExceptionKind::ReservedOperand);
    }
    let mask = status >> 16 & REGISTERS;
    let size = frame_size(status);
    let count_size = if status & BY_CALLS != 0 { 4 } else { 0 };
    let field = |offset: u32| frame.wrapping_add(offset);
    cpu.will_read(field(SAVED_AP), size + count_size - SAVED_AP)?;

    let state = &mut *cpu.state;
    let mut stack = field(size);
    if status & BY_CALLS != 0 {
        stack += 4 + 4 * state.memory.get(stack, 1) as u32;
    }
    restore(state, mask, field(SAVED_REGISTERS));
    let saved = |offset: u32| state.memory.get(field(offset), 4) as u32;
    (state.slots[AP], state.slots[FP], state.slots[SP]) = (saved(SAVED_AP), saved(SAVED_FP), stack);
    state.psw = Psw::from_bits(status as u16);
    Ok(saved(SAVED_PC))
}

/// The bits of a PUSHR or POPR mask that count: all but the PC's.
const STACKABLE: u32 = 0x7FFF;

#[inline(always)]
pub fn push_registers(cpu: &mut Cpu, &[mask, ..]: &Arguments) -> Outcome {
    let size = saved_size(mask & STACKABLE);
    let top = cpu.state.slots[SP].wrapping_sub(size);
    cpu.will_write(top, size)?;
    save(cpu.state, mask & STACKABLE, top);
    cpu.state.slots[SP] = top;
    Ok(())
}

#[inline(always)]
pub fn pop_registers(cpu: &mut Cpu, &[mask, ..]: &Arguments) -> Outcome {
    let (top, size) = (cpu.state.slots[SP], saved_size(mask & STACKABLE));
    cpu.will_read(top, size)?;
    cpu.state.slots[SP] = top + size;
    restore(cpu.state, mask & STACKABLE, top);
    Ok(())
}
