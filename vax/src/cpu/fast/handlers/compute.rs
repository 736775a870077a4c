//! Operations that apply a pure function. Common opcodes have a handler of their own for each
//! common place of their operands; the rest share one that looks its function up.

use super::{for_opcodes, opcode};
use crate::cpu::arithmetic::{self, FUNCTIONS};
use crate::cpu::fast::op::{Context, Flow, Handler, Op, handler};
use crate::cpu::psw::Psw;
use crate::cpu::state::State;
use crate::isa::{Access, Opcode};

/// Which operand, if any, an operation finds in memory.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Form {
    Slots,
    /// The first operand is the address itself.
    Address,
    LoadFirst,
    LoadSecond,
    Store,
    /// The second operand is loaded, and the result stored in its place.
    Update,
}

/// The slot that has the [`condition`] of a fused branch.
pub const CONDITION: usize = 3;

/// The sizes of the two inputs and of the result; zero for one that is not there.
const fn sizes(opcode: Opcode) -> [u32; 3] {
    let operands = opcode.operands();
    let last = operands[operands.len() - 1];
    let second = match operands {
        [_, second, ..] if !matches!(second.access, Access::Write) => second.data.size(),
        _ => 0,
    };
    let result = match last.access {
        Access::Read => 0,
        _ => last.data.size(),
    };
    [operands[0].data.size(), second, result]
}

/// Lists opcodes, each with the others that compute the same function, and their forms.
macro_rules! specialisations {
    ($function:ident, $opcode:expr, $form:expr; $([$($forms:ident)+] $opcodes:tt)+) => {
        match $form {
            $($(form if form == Form::$forms && let Some(run) = specialisations!(@ $function, $opcode, $forms, $opcodes) => Some(run),)+)+
            _ => None,
        }
    };
    (@ $function:ident, $opcode:expr, $form:ident, {$($name:ident $(| $same:ident)*),+}) => {
        match $opcode {
            $(Opcode::$name $(| Opcode::$same)* => {
                Some(handler!($function::<{ Opcode::$name as usize }, { Form::$form as u8 }>))
            })+
            _ => None,
        }
    };
}

pub fn specialised(opcode: Opcode, form: Form) -> Option<Handler> {
    specialisations! { apply, opcode, form;
        [Slots LoadFirst Store Address] { MOVL }
        [Slots LoadFirst Store] { MOVB, MOVW, MOVQ, MOVF, MOVD, MOVG }
        [Slots LoadFirst] {
            MOVZBL, MOVZWL, MOVZBW, CVTBL, CVTWL, MULL3 | MULL2, BITB, BITW, BITL
        }
        [Slots Store] { CVTLB, CVTLW }
        [Slots LoadFirst LoadSecond] { CMPB, CMPW, CMPL }
        [Slots LoadFirst LoadSecond Store Update] { ADDL3 | ADDL2, SUBL3 | SUBL2, BICL3 | BICL2 }
        [Slots LoadFirst Update] {
            BISL3 | BISL2, XORL3 | XORL2,
            ADDB3 | ADDB2, SUBB3 | SUBB2, BISB3 | BISB2, BICB3 | BICB2, XORB3 | XORB2,
            ADDW3 | ADDW2, SUBW3 | SUBW2, BISW3 | BISW2, BICW3 | BICW2, XORW3 | XORW2
        }
        [Slots] {
            DIVL3 | DIVL2, MULW3 | MULW2, ADWC, SBWC, MNEGL, MCOML, ASHL, ASHQ, ROTL,
            ADDF3 | ADDF2, SUBF3 | SUBF2, MULF3 | MULF2, DIVF3 | DIVF2, CMPF, MNEGF,
            ADDD3 | ADDD2, SUBD3 | SUBD2, MULD3 | MULD2, DIVD3 | DIVD2, CMPD, MNEGD,
            ADDG3 | ADDG2, SUBG3 | SUBG2, MULG3 | MULG2, DIVG3 | DIVG2, CMPG, MNEGG,
            CVTLF, CVTLD, CVTLG, CVTFL, CVTDL, CVTGL, CVTFD, CVTDF, CVTFG, CVTGF
        }
    }
}

/// The handler that also does a conditional branch which follows.
pub fn with_branch(opcode: Opcode, form: Form) -> Option<Handler> {
    specialisations! { apply_and_branch, opcode, form;
        [Slots LoadFirst LoadSecond] { CMPB, CMPW, CMPL }
        [Slots LoadFirst] { BITB, BITW, BITL, MOVL, MOVZBL }
        [Slots] { ADDL3 | ADDL2, SUBL3 | SUBL2 }
    }
}

/// A bit for each value of the condition codes, set if the branch is taken.
pub fn condition(branch: Opcode) -> u16 {
    let taken = (0..16).filter(|&codes| Psw::from_bits(codes).takes(branch));
    taken.map(|codes| 1 << codes).sum()
}

/// First input, second input, result.
#[inline(always)]
fn apply<const OPCODE: usize, const FORM: u8>(state: &mut State, op: &Op, _: &mut Context) -> Flow {
    let function = const { arithmetic::function(opcode(OPCODE)).unwrap() };
    let [first_size, second_size, result_size] = const { sizes(opcode(OPCODE)) };
    let is = |form: Form| FORM == form as u8;
    let stores = is(Form::Store) || is(Form::Update);
    let State {
        slots, memory, psw, ..
    } = state;

    let address = op.at.value(slots);
    if stores && !memory.is_open(address, result_size) {
        return Flow::Open(address, result_size);
    }
    if is(Form::LoadFirst) && !memory.is_readable(address, first_size)
        || is(Form::LoadSecond) && !memory.is_readable(address, second_size)
    {
        return Flow::Decline;
    }
    let first = match () {
        () if is(Form::Address) => address.into(),
        () if is(Form::LoadFirst) => memory.get(address, first_size),
        () => slots.get(op.slots[0], first_size),
    };
    let second = match is(Form::LoadSecond) || is(Form::Update) {
        true => memory.get(address, second_size),
        false => slots.get(op.slots[1], second_size),
    };
    let carry = psw.c;
    let (Ok(result), false) = (function(first, second, psw), psw.overflow_traps()) else {
        // The general path will compute this again, and C is an input of ADWC and SBWC.
        psw.c = carry;
        return Flow::Decline;
    };
    if !is(Form::Slots) {
        op.at.commit(slots);
    }
    if stores {
        memory.put(address, result_size, result);
    } else if result_size > 0 {
        slots.set(op.slots[2], result_size, result);
    }
    Flow::Next
}

/// First input, second input, result, condition.
#[inline(always)]
fn apply_and_branch<const OPCODE: usize, const FORM: u8>(
    state: &mut State,
    op: &Op,
    context: &mut Context,
) -> Flow {
    let condition = state.slots[op.slots[CONDITION]];
    match apply::<OPCODE, FORM>(state, op, context) {
        Flow::Next if condition >> state.psw.codes() & 1 != 0 => Flow::FusedBranch,
        flow => flow,
    }
}

/// First input, second input, result.
#[inline(always)]
pub fn any(state: &mut State, op: &Op, _: &mut Context) -> Flow {
    let Some(function) = FUNCTIONS[op.opcode as usize] else {
        return Flow::Decline;
    };
    let [first_size, second_size, result_size] = sizes(op.opcode);
    let first = state.slots.get(op.slots[0], first_size);
    let second = state.slots.get(op.slots[1], second_size);
    let mut psw = state.psw;
    let (Ok(result), false) = (function(first, second, &mut psw), psw.overflow_traps()) else {
        return Flow::Decline;
    };
    state.psw = psw;
    state.slots.set(op.slots[2], result_size, result);
    Flow::Next
}

pub fn extended(opcode: Opcode) -> Handler {
    for_opcodes!(opcode, apply_extended, EMUL EDIV EMODF EMODD EMODG EMODH)
        .unwrap_or(handler!(super::control::decline))
}

/// Three inputs, two results.
#[inline(always)]
fn apply_extended<const OPCODE: usize>(state: &mut State, op: &Op, _: &mut Context) -> Flow {
    let function = const { arithmetic::extended(opcode(OPCODE)).unwrap() };
    let operands = const { opcode(OPCODE).operands() };
    let input = |n: usize| state.slots.get(op.slots[n], operands[n].data.size());
    let results = function([input(0), input(1), input(2)], &mut state.psw);
    let (Ok(results), false) = (results, state.psw.overflow_traps()) else {
        return Flow::Decline;
    };
    let written = operands
        .iter()
        .filter(|operand| operand.access == Access::Write);
    for (n, operand) in written.enumerate() {
        state
            .slots
            .set(op.slots[3 + n], operand.data.size(), results[n]);
    }
    Flow::Next
}
