//! One pre-decoded operation.
//!
//! An instruction is some operations that fetch operands into temporaries, then one that does
//! the work, then perhaps some that store results and cannot fail. Until the work is done, only
//! autoincrement and autodecrement have changed anything that matters. So an operation that meets
//! something unusual can *decline*: those steps are undone, and the general path takes over.

use super::chain::Handler;
use crate::cpu::decode::MAX_OPERANDS;
use crate::cpu::exception::ExceptionKind;
use crate::cpu::state::{Slot, Slots};
use crate::isa::Opcode;

/// Four slots that are always zero.
pub const ZERO: Slot = 16;
/// A slot that is written and never read.
pub const DISCARD: Slot = 20;
pub const FIRST_TEMPORARY: Slot = 24;
pub const FIRST_CONSTANT: Slot = 128;

#[derive(Clone, Copy)]
pub struct Op {
    pub run: Handler,
    pub slots: [Slot; MAX_OPERANDS],
    pub at: Address,
    /// Whether its bit field, or its routine's result, is in memory and not in a register.
    pub in_memory: bool,
    pub opcode: Opcode,
    /// The address of its instruction.
    pub pc: u32,
    /// The address after its instruction.
    pub next: u32,
    /// The address that it branches to.
    pub target: u32,
    /// How many instructions come before its own in the block.
    pub instructions_before: u8,
    /// How many have run when it is done: one more, or two if it includes the branch that follows.
    pub instructions_after: u8,
    /// How many operations come before it in its instruction.
    pub position: u8,
}

/// A memory operand that is not deferred. It has an index or a step, but not both.
#[derive(Clone, Copy)]
pub struct Address {
    pub displacement: i32,
    pub base: Slot,
    pub index: Slot,
    pub scale: u8,
    /// What autoincrement or autodecrement adds to the base.
    pub step: i8,
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Addressing {
    Plain,
    Indexed,
    Stepping,
}

impl Address {
    pub const fn new(base: Slot, displacement: i32) -> Self {
        Self {
            displacement,
            base,
            index: ZERO,
            scale: 1,
            step: 0,
        }
    }

    /// Autoincrement, or autodecrement if `step` is negative.
    pub fn stepping(register: Slot, step: i8) -> Self {
        Self {
            step,
            ..Self::new(register, step.min(0).into())
        }
    }

    pub fn addressing(&self) -> Addressing {
        match (self.index, self.step) {
            (ZERO, 0) => Addressing::Plain,
            (ZERO, _) => Addressing::Stepping,
            _ => Addressing::Indexed,
        }
    }

    #[inline(always)]
    pub fn value(&self, slots: &Slots) -> u32 {
        self.value_as(slots, Addressing::Indexed as u8, self.scale.into())
    }

    /// The same, for a handler that is compiled for one [`Addressing`] and scale.
    #[inline(always)]
    pub fn value_as(&self, slots: &Slots, addressing: u8, scale: u32) -> u32 {
        let base = slots[self.base].wrapping_add_signed(self.displacement);
        match addressing == Addressing::Indexed as u8 {
            true => base.wrapping_add(slots[self.index].wrapping_mul(scale)),
            false => base,
        }
    }

    #[inline(always)]
    pub fn step(&self, slots: &mut Slots) {
        slots[self.base] = slots[self.base].wrapping_add_signed(self.step.into());
    }

    pub fn step_back(&self, slots: &mut Slots) {
        slots[self.base] = slots[self.base].wrapping_sub_signed(self.step.into());
    }
}

/// What an operation wants to happen next.
#[derive(Clone, Copy)]
pub enum Flow {
    Next,
    /// Go to the operation's target.
    Branch,
    Jump(u32),
    /// The same, to an address that comes from a table, and so takes long to work out.
    Select(u32),
    /// The instruction is done, but the run loop must see the machine before it goes on there.
    Leave(u32),
    /// Nothing has been done: open this many bytes at this address, and try again.
    Open(u32, u32),
    /// Nothing has been done: give the operation to another handler.
    Defer(Handler),
    Decline,
    Raise(ExceptionKind),
}
