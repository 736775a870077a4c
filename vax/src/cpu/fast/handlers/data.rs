//! Operations that move operands between memory and slots. They leave the condition codes alone.

use crate::cpu::fast::op::{Context, Flow, Handler, Op, handler};
use crate::cpu::state::State;

macro_rules! for_size {
    ($size:expr, $function:ident) => {
        match $size {
            1 => handler!($function::<1>),
            2 => handler!($function::<2>),
            4 => handler!($function::<4>),
            8 => handler!($function::<8>),
            _ => handler!($function::<16>),
        }
    };
}

pub fn loader(size: u32) -> Handler {
    for_size!(size, load)
}

pub fn locator(size: u32) -> Handler {
    for_size!(size, locate)
}

pub fn storer(size: u32) -> Handler {
    for_size!(size, store)
}

/// Result.
#[inline(always)]
pub fn resolve(state: &mut State, op: &Op, _: &mut Context) -> Flow {
    let address = op.at.value(&state.slots);
    op.at.commit(&mut state.slots);
    state.slots[op.slots[0]] = address;
    Flow::Next
}

/// Result.
#[inline(always)]
fn load<const N: u32>(state: &mut State, op: &Op, _: &mut Context) -> Flow {
    let address = op.at.value(&state.slots);
    if !state.memory.is_readable(address, N) {
        return Flow::Decline;
    }
    op.at.commit(&mut state.slots);
    let value = state.memory.get(address, N);
    state.slots.set(op.slots[0], N.max(4), value);
    Flow::Next
}

/// Value, address: gets both for an operand that [`store`] will write.
#[inline(always)]
fn locate<const N: u32>(state: &mut State, op: &Op, _: &mut Context) -> Flow {
    let address = op.at.value(&state.slots);
    if !state.memory.is_open(address, N) {
        return Flow::Open(address, N);
    }
    op.at.commit(&mut state.slots);
    let value = state.memory.get(address, N);
    state.slots.set(op.slots[0], N.max(4), value);
    state.slots[op.slots[1]] = address;
    Flow::Next
}

/// Value, address.
#[inline(always)]
fn store<const N: u32>(state: &mut State, op: &Op, _: &mut Context) -> Flow {
    let value = state.slots.get(op.slots[0], N);
    state.memory.put(state.slots[op.slots[1]], N, value);
    Flow::Next
}
