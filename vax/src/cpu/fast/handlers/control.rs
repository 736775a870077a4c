//! Operations that branch, loop, and enter and leave subroutines.

use super::{for_opcodes, opcode};
use crate::cpu::arithmetic::{self, Bits, FUNCTIONS, Function};
use crate::cpu::fast::chain::{Context, Handler, handler};
use crate::cpu::fast::op::{Addressing, Flow, Op};
use crate::cpu::state::{SP, State};
use crate::isa::Opcode;

#[inline(always)]
pub fn branch_if(taken: bool) -> Flow {
    if taken { Flow::Branch } else { Flow::Next }
}

#[inline(always)]
pub fn decline(_: &mut State, _: &Op, _: &mut Context) -> Flow {
    Flow::Decline
}

#[inline(always)]
pub fn branch(_: &mut State, _: &Op, _: &mut Context) -> Flow {
    Flow::Branch
}

/// Target.
#[inline(always)]
pub fn jump(state: &mut State, op: &Op, _: &mut Context) -> Flow {
    Flow::Select(state.slots[op.slots[0]])
}

pub fn brancher(opcode: Opcode) -> Handler {
    for_opcodes!(opcode, on_codes, BNEQ BEQL BGTR BLEQ BGEQ BLSS BGTRU BLEQU BVC BVS BGEQU BLSSU)
        .unwrap_or(handler!(decline))
}

#[inline(always)]
fn on_codes<const OPCODE: usize>(state: &mut State, _: &Op, _: &mut Context) -> Flow {
    branch_if(state.psw.takes(const { opcode(OPCODE) }))
}

pub fn mask_tester(when_set: bool, in_memory: bool) -> Handler {
    match (when_set, in_memory) {
        (true, false) => handler!(on_mask::<true>),
        (false, false) => handler!(on_mask::<false>),
        (true, true) => handler!(on_mask_in_memory::<true>),
        (false, true) => handler!(on_mask_in_memory::<false>),
    }
}

/// Mask, value.
#[inline(always)]
fn on_mask<const WHEN_SET: bool>(state: &mut State, op: &Op, _: &mut Context) -> Flow {
    branch_if((state.slots[op.slots[0]] & state.slots[op.slots[1]] != 0) == WHEN_SET)
}

/// Mask, for a byte whose address steps nothing.
#[inline(always)]
fn on_mask_in_memory<const WHEN_SET: bool>(state: &mut State, op: &Op, _: &mut Context) -> Flow {
    let address = op.at.value_as(&state.slots, Addressing::Indexed as u8, 1);
    if !state.memory.is_readable(address, 1) {
        return Flow::Decline;
    }
    branch_if((state.slots[op.slots[0]] & state.memory.get(address, 1) as u32 != 0) == WHEN_SET)
}

/// The handler that counts in a register and branches, if the opcode has one.
pub fn counter(opcode: Opcode) -> Option<Handler> {
    for_opcodes!(opcode, count_and_branch, SOBGTR SOBGEQ AOBLSS AOBLEQ ACBL ACBW ACBB ACBF ACBD ACBG)
}

/// Advances the index of a loop; gives its limit and whether it goes on, unless it must decline.
#[inline(always)]
fn advance(state: &mut State, op: &Op, opcode: Opcode, function: Function) -> Option<(Bits, bool)> {
    let size = opcode.operands()[0].data.size();
    let input = |n: usize| state.slots.get(op.slots[n], size);
    let (step, limit, index) = (input(0), input(1), input(2));
    let before = state.psw;
    let index = function(step, index, &mut state.psw).ok()?;
    let Ok(continues) = arithmetic::loop_continues(opcode, index, limit, step) else {
        state.psw = before;
        return None;
    };
    if state.psw.overflow_traps() {
        return None;
    }
    state.slots.set(op.slots[2], size, index);
    Some((limit, continues))
}

/// Step, limit, index.
#[inline(always)]
fn count_and_branch<const OPCODE: usize>(state: &mut State, op: &Op, _: &mut Context) -> Flow {
    let function = const { arithmetic::function(opcode(OPCODE)).unwrap() };
    match advance(state, op, const { opcode(OPCODE) }, function) {
        Some((_, continues)) => branch_if(continues),
        None => Flow::Decline,
    }
}

/// Step, limit, index; then two results: whether the loop goes on, and the limit as it was.
#[inline(always)]
pub fn count(state: &mut State, op: &Op, _: &mut Context) -> Flow {
    let function = FUNCTIONS[op.opcode as usize];
    let Some((limit, continues)) =
        function.and_then(|function| advance(state, op, op.opcode, function))
    else {
        return Flow::Decline;
    };
    state.slots[op.slots[3]] = continues.into();
    state.slots.set(op.slots[4], 16, limit);
    Flow::Next
}

/// Return address, and the target unless it is `FIXED`.
#[inline(always)]
pub fn subroutine<const FIXED: bool>(state: &mut State, op: &Op, _: &mut Context) -> Flow {
    let (top, target) = (state.slots[SP].wrapping_sub(4), state.slots[op.slots[1]]);
    if !state.memory.is_open(top, 4) {
        return Flow::Open(top, 4);
    }
    state.memory.put(top, 4, state.slots[op.slots[0]].into());
    state.slots[SP] = top;
    if FIXED {
        Flow::Branch
    } else {
        Flow::Select(target)
    }
}

#[inline(always)]
pub fn return_from_subroutine(state: &mut State, _: &Op, _: &mut Context) -> Flow {
    let top = state.slots[SP];
    if !state.memory.is_readable(top, 4) {
        return Flow::Decline;
    }
    state.slots[SP] = top.wrapping_add(4);
    Flow::Jump(state.memory.get(top, 4) as u32)
}
