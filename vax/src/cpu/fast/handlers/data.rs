//! Operations that move operands between memory and slots. They leave the condition codes alone.

use crate::cpu::fast::chain::{Context, Handler, handler};
use crate::cpu::fast::op::{Address, Addressing, Flow, Op};
use crate::cpu::state::State;

macro_rules! for_size {
    ($size:expr, $function:ident $(<$addressing:ident>)?) => {
        match $size {
            1 => handler!($function::<1 $(, { Addressing::$addressing as u8 })?>),
            2 => handler!($function::<2 $(, { Addressing::$addressing as u8 })?>),
            4 => handler!($function::<4 $(, { Addressing::$addressing as u8 })?>),
            8 => handler!($function::<8 $(, { Addressing::$addressing as u8 })?>),
            _ => handler!($function::<16 $(, { Addressing::$addressing as u8 })?>),
        }
    };
}

pub fn loader(size: u32, at: Address) -> Handler {
    match at.addressing() {
        Addressing::Plain => for_size!(size, load<Plain>),
        Addressing::Indexed => for_size!(size, load<Indexed>),
        Addressing::Stepping => for_size!(size, load<Stepping>),
    }
}

pub fn locator(size: u32, at: Address) -> Handler {
    match at.addressing() {
        Addressing::Stepping => for_size!(size, locate<Stepping>),
        _ => for_size!(size, locate<Indexed>),
    }
}

pub fn storer(size: u32) -> Handler {
    for_size!(size, store)
}

/// Result.
#[inline(always)]
pub fn resolve(state: &mut State, op: &Op, _: &mut Context) -> Flow {
    let address = op.at.value(&state.slots);
    if op.at.step != 0 {
        op.at.step(&mut state.slots);
    }
    state.slots[op.slots[0]] = address;
    Flow::Next
}

/// Result.
#[inline(always)]
fn load<const N: u32, const ADDRESSING: u8>(state: &mut State, op: &Op, _: &mut Context) -> Flow {
    let address = op.at.value_as(&state.slots, ADDRESSING, N);
    if !state.memory.is_readable(address, N) {
        return Flow::Decline;
    }
    fetch::<N, ADDRESSING>(state, op, address)
}

/// Value, address: gets both for an operand that [`store`] will write.
#[inline(always)]
fn locate<const N: u32, const ADDRESSING: u8>(state: &mut State, op: &Op, _: &mut Context) -> Flow {
    let address = op.at.value_as(&state.slots, ADDRESSING, N);
    if !state.memory.is_open(address, N) {
        return Flow::Open(address, N);
    }
    state.slots[op.slots[1]] = address;
    fetch::<N, ADDRESSING>(state, op, address)
}

#[inline(always)]
fn fetch<const N: u32, const ADDRESSING: u8>(state: &mut State, op: &Op, address: u32) -> Flow {
    if ADDRESSING == Addressing::Stepping as u8 {
        op.at.step(&mut state.slots);
    }
    let value = state.memory.get(address, N);
    state.slots.set(op.slots[0], N.max(4), value);
    Flow::Next
}

/// Value, address.
#[inline(always)]
fn store<const N: u32>(state: &mut State, op: &Op, _: &mut Context) -> Flow {
    let value = state.slots.get(op.slots[0], N);
    state.memory.put(state.slots[op.slots[1]], N, value);
    Flow::Next
}
