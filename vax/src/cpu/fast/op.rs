//! One pre-decoded operation, and how control passes from one to the next.
//!
//! Each operation holds a pointer to its handler, and each handler ends by calling the next one,
//! which an optimised build turns into a jump. A chain of them returns when its fuel runs out, so
//! the host's stack is bounded in any build.
//!
//! An instruction is some operations that fetch operands into temporaries, then one that does
//! the work, then perhaps some that store results and cannot fail. Until the work is done, only
//! autoincrement and autodecrement have changed anything that matters. So an operation that meets
//! something unusual can *decline*: those steps are undone, and the general path takes over.

use crate::cpu::decode::MAX_OPERANDS;
use crate::cpu::exception::ExceptionKind;
use crate::cpu::state::{Cpu, PC, Slot, Slots, State, Watcher, reborrow};
use crate::isa::Opcode;

/// Four slots that are always zero.
pub const ZERO: Slot = 16;
/// A slot that is written and never read.
pub const DISCARD: Slot = 20;
pub const FIRST_TEMPORARY: Slot = 24;
pub const FIRST_CONSTANT: Slot = 128;

/// In place of an operation's index: none yet.
pub const UNLINKED: u32 = u32::MAX;

/// Runs the first of some operations, and then those that follow from it.
pub type Handler = fn(&mut State, &[Op], &mut Context) -> Exit;

#[derive(Clone, Copy)]
pub struct Op {
    pub run: Handler,
    pub slots: [Slot; MAX_OPERANDS],
    pub at: Address,
    /// The index of the operation for `next`, once a branch has gone there.
    pub target: u32,
    /// The address of its instruction.
    pub pc: u32,
    /// The target of a branch; otherwise the address of the following instruction.
    pub next: u32,
    pub opcode: Opcode,
    /// How many instructions come before its own in the block.
    pub instructions_before: u8,
    /// How many operations come before it in its instruction.
    pub position: u8,
}

/// Every addressing mode that is not deferred, in one form that needs no branch.
#[derive(Clone, Copy)]
pub struct Address {
    pub displacement: i32,
    pub base: Slot,
    pub index: Slot,
    pub shift: u8,
    /// After the access, this slot gets the base plus `step`.
    pub stepped: Slot,
    pub step: i8,
}

impl Address {
    pub const fn new(base: Slot, displacement: i32) -> Self {
        Self {
            displacement,
            base,
            index: ZERO,
            shift: 0,
            stepped: DISCARD,
            step: 0,
        }
    }

    /// Autoincrement, or autodecrement if `step` is negative.
    pub fn stepping(register: Slot, step: i8) -> Self {
        Self {
            stepped: register,
            step,
            ..Self::new(register, step.min(0).into())
        }
    }

    #[inline(always)]
    pub fn value(&self, slots: &Slots) -> u32 {
        let offset = slots[self.index].wrapping_shl(self.shift.into());
        let base = slots[self.base].wrapping_add_signed(self.displacement);
        base.wrapping_add(offset)
    }

    #[inline(always)]
    pub fn commit(&self, slots: &mut Slots) {
        slots[self.stepped] = slots[self.base].wrapping_add_signed(self.step.into());
    }

    pub fn undo(&self, slots: &mut Slots) {
        slots[self.stepped] = slots[self.stepped].wrapping_sub_signed(self.step.into());
    }
}

/// Where the code for recently used addresses starts: a direct-mapped table for computed jumps.
pub struct Entries([(u32, u32); 2048]);

impl Default for Entries {
    fn default() -> Self {
        Self([(0, UNLINKED); _])
    }
}

impl Entries {
    #[inline(always)]
    pub fn get(&self, pc: u32) -> u32 {
        match self.0[pc as usize % self.0.len()] {
            (known, index) if known == pc => index,
            _ => UNLINKED,
        }
    }

    pub fn set(&mut self, pc: u32, index: u32) {
        self.0[pc as usize % self.0.len()] = (pc, index);
    }
}

/// What handlers share during one chain.
pub struct Context<'a> {
    pub code: &'a [Op],
    pub entries: &'a Entries,
    /// Instructions left. It is charged only when a block is left.
    pub fuel: i32,
    pub observer: Watcher<'a>,
    /// The first and last instruction of the block that the observer has yet to hear of.
    pub block: Option<(u32, u32)>,
    /// The index of the operation that ended the chain.
    pub ended_at: usize,
    pub exception: Option<ExceptionKind>,
}

impl Context<'_> {
    #[inline(always)]
    pub fn cpu<'a>(&'a mut self, state: &'a mut State, op: &Op) -> Cpu<'a> {
        Cpu::new(state, reborrow(&mut self.observer), op.pc)
    }
}

/// What an operation wants to happen next.
pub enum Flow {
    Next,
    /// Go to the operation's `next`.
    Branch,
    /// The same, for an operation that stands for its own instruction and the branch after it.
    FusedBranch,
    Jump(u32),
    /// The instruction is done, but the run loop must see the machine before it goes on there.
    Leave(u32),
    /// Nothing has been done: open this many bytes at this address, and try again.
    Open(u32, u32),
    Decline,
    Raise(ExceptionKind),
}

/// How a chain ended. It has no fields, so that it comes back in a register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    /// For the `next` of the last operation. The fuel has been charged.
    Branched,
    /// For the PC. The fuel has been charged.
    Jumped,
    Left,
    Declined,
    Raised,
}

/// Makes a [`Handler`] from a function of the state, one operation and the context.
macro_rules! handler {
    ($body:expr) => {
        (|state, ops, context| $crate::cpu::fast::op::thread(state, ops, context, $body))
            as $crate::cpu::fast::op::Handler
    };
}
pub(super) use handler;

#[inline(always)]
pub fn thread(
    state: &mut State,
    ops: &[Op],
    context: &mut Context,
    body: impl FnOnce(&mut State, &Op, &mut Context) -> Flow,
) -> Exit {
    // The code always ends with a spare operation. A panic here would cost every handler a frame.
    let [op, following, ..] = ops else {
        return end(ops, context, Exit::Declined);
    };
    let done = i32::from(op.instructions_before) + 1;
    match body(state, op, context) {
        Flow::Next => (following.run)(state, &ops[1..], context),
        Flow::Branch => transfer(state, ops, context, (done, op.target), Exit::Branched),
        Flow::FusedBranch => transfer(state, ops, context, (done + 1, op.target), Exit::Branched),
        Flow::Jump(pc) => {
            state.slots[PC] = pc;
            let target = context.entries.get(pc);
            transfer(state, ops, context, (done, target), Exit::Jumped)
        }
        Flow::Leave(pc) => {
            state.slots[PC] = pc;
            end(ops, context, Exit::Left)
        }
        Flow::Open(address, len) => open_and_retry(state, ops, context, address, len),
        Flow::Decline => end(ops, context, Exit::Declined),
        Flow::Raise(exception) => {
            context.exception = Some(exception);
            end(ops, context, Exit::Raised)
        }
    }
}

#[inline(always)]
fn transfer(
    state: &mut State,
    ops: &[Op],
    context: &mut Context,
    (cost, target): (i32, u32),
    otherwise: Exit,
) -> Exit {
    context.fuel = context.fuel.wrapping_sub(cost);
    let (code, target) = (context.code, target as usize);
    if context.fuel >= 0 && target < code.len() {
        return (code[target].run)(state, &code[target..], context);
    }
    end(ops, context, otherwise)
}

#[inline(always)]
fn end(ops: &[Op], context: &mut Context, exit: Exit) -> Exit {
    std::hint::cold_path();
    context.ended_at = context.code.len().wrapping_sub(ops.len());
    exit
}

#[cold]
#[inline(never)]
fn open_and_retry(state: &mut State, ops: &[Op], context: &mut Context, at: u32, len: u32) -> Exit {
    if state.memory.open(at, len).is_ok() && !state.memory.code_is_stale() {
        return (ops[0].run)(state, ops, context);
    }
    end(ops, context, Exit::Declined)
}
