//! Operations that apply a pure function. Common opcodes have a handler of their own for each
//! common place of their operands; the rest share one that looks its function up.

use super::{for_opcodes, opcode};
use crate::cpu::arithmetic::integer::unsigned;
use crate::cpu::arithmetic::{self, Bits, FUNCTIONS};
use crate::cpu::fast::chain::{Context, Handler, handler};
use crate::cpu::fast::op::{Addressing, Flow, Op};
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

pub type Shape = (Form, Addressing);

/// The slot that has the condition of a fused branch: the start and the span of the results, or
/// the differences, for which it is taken.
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

/// Lists shapes, each a form and its addressing, and then the opcodes that have handlers for
/// them. Opcodes joined by `|` compute the same function.
macro_rules! specialisations {
    ($function:ident, $opcode:expr, $shape:expr; $([$($form:ident/$addressing:ident),+] $opcodes:tt)+) => {
        match $shape {
            $($((Form::$form, Addressing::$addressing)
                if let Some(run) = specialisations!(@ $function, $opcode, $form, $addressing, $opcodes) => Some(run),)+)+
            _ => None,
        }
    };
    (@ $function:ident, $opcode:expr, $form:ident, $addressing:ident, {$($name:ident $(| $same:ident)*),+}) => {
        match $opcode {
            $(Opcode::$name $(| Opcode::$same)* => Some(handler!($function::<
                { Opcode::$name as usize }, { Form::$form as u8 }, { Addressing::$addressing as u8 },
            >)),)+
            _ => None,
        }
    };
}

pub fn specialised(opcode: Opcode, shape: Shape) -> Option<Handler> {
    specialisations! { apply, opcode, shape;
        [Slots/Plain, LoadFirst/Plain, Store/Plain] { MOVB, MOVW, MOVL, MOVQ, MOVF, MOVD, MOVG }
        [LoadFirst/Indexed, LoadFirst/Stepping, Store/Indexed, Store/Stepping] { MOVB, MOVW, MOVL, MOVQ }
        [Address/Plain, Address/Indexed] { MOVL }
        [Slots/Plain, LoadFirst/Plain, LoadFirst/Indexed, LoadFirst/Stepping] {
            MOVZBL, MOVZWL, CMPB, CMPW, CMPL, ADDL3 | ADDL2
        }
        [Slots/Plain, LoadFirst/Plain] {
            MOVZBW, CVTBL, CVTWL, BITB, BITW, BITL, SUBL3 | SUBL2, MULL3 | MULL2,
            BISL3 | BISL2, BICL3 | BICL2, XORL3 | XORL2,
            ADDF3 | ADDF2, SUBF3 | SUBF2, MULF3 | MULF2, MULD3 | MULD2, MULG3 | MULG2
        }
        [LoadSecond/Plain] { CMPB, CMPW, CMPL, ADDL3, SUBL3, BICL3 }
        [Store/Plain, Store/Stepping] { ADDL3, SUBL3 }
        [Update/Plain] {
            ADDB2, ADDW2, ADDL2, SUBB2, SUBW2, SUBL2, BISB2, BISW2, BISL2, BICB2, BICW2, BICL2,
            XORB2, XORL2, ADDF2, ADDD2, ADDG2
        }
        [Update/Indexed] { ADDL2 }
        [Slots/Plain] {
            ADDB3 | ADDB2, SUBB3 | SUBB2, BISB3 | BISB2, BICB3 | BICB2, XORB3 | XORB2,
            ADDW3 | ADDW2, SUBW3 | SUBW2, BISW3 | BISW2, BICW3 | BICW2, XORW3 | XORW2,
            DIVL3 | DIVL2, MULW3 | MULW2, ADWC, SBWC, MNEGL, MCOML, ASHL, ASHQ, ROTL, CVTLB, CVTLW,
            DIVF3 | DIVF2, CMPF, MNEGF,
            ADDD3 | ADDD2, SUBD3 | SUBD2, DIVD3 | DIVD2, CMPD, MNEGD,
            ADDG3 | ADDG2, SUBG3 | SUBG2, DIVG3 | DIVG2, CMPG, MNEGG,
            CVTLF, CVTLD, CVTLG, CVTFL, CVTDL, CVTGL, CVTFD, CVTDF, CVTFG, CVTGF
        }
    }
}

/// The handler that also does the conditional branch which follows, and that branch's condition.
pub fn with_branch(opcode: Opcode, shape: Shape, branch: Opcode) -> Option<(Handler, Bits)> {
    use Opcode::*;
    let (low, high) = match branch {
        BEQL => (0, 0),
        BNEQ => (1, -1),
        BGTR | BGTRU => (1, i64::MAX),
        BGEQ | BGEQU => (0, i64::MAX),
        BLSS | BLSSU => (i64::MIN, -1),
        BLEQ | BLEQU => (i64::MIN, 0),
        _ => return None,
    };
    let run = match branch {
        BGTRU | BGEQU | BLSSU | BLEQU => {
            specialisations! { compare_unsigned_and_branch, opcode, shape;
                [Slots/Plain, LoadFirst/Plain] { CMPB, CMPW, CMPL }
            }
        }
        _ => specialisations! { apply_and_branch, opcode, shape;
            [Slots/Plain, LoadFirst/Plain] { CMPB, CMPW, CMPL, BITB, BITW, BITL, MOVL, MOVZBL }
            [LoadFirst/Indexed, LoadFirst/Stepping] { CMPB, CMPL, MOVZBL }
            [LoadSecond/Plain] { CMPB, CMPW, CMPL }
            [Slots/Plain] { ADDL3 | ADDL2, SUBL3 | SUBL2, CMPF, CMPD, CMPG }
        },
    };
    let span = high.wrapping_sub(low);
    Some((run?, Bits::from(span as u64) << 64 | Bits::from(low as u64)))
}

/// Whether a value is in a condition's range, which may wrap around.
#[inline(always)]
fn branch_within(state: &State, op: &Op, value: i64) -> Flow {
    let condition = state.slots.get(op.slots[CONDITION], 16);
    match (value as u64).wrapping_sub(condition as u64) <= (condition >> 64) as u64 {
        true => Flow::Branch,
        false => Flow::Next,
    }
}

/// Computes and stores the result; gives the two inputs, or else why it could not.
#[inline(always)]
fn compute<const OPCODE: usize, const FORM: u8, const ADDRESSING: u8>(
    state: &mut State,
    op: &Op,
) -> Result<[Bits; 2], Flow> {
    let function = const { arithmetic::function(opcode(OPCODE)).unwrap() };
    let [first_size, second_size, result_size] = const { sizes(opcode(OPCODE)) };
    let is = |form: Form| FORM == form as u8;
    let steps = ADDRESSING == Addressing::Stepping as u8;
    let loads_first = is(Form::LoadFirst);
    let stores = is(Form::Store) || is(Form::Update);
    let size = match () {
        () if is(Form::Address) => op.at.scale.into(),
        () if stores => result_size,
        () if loads_first => first_size,
        () => second_size,
    };
    let State {
        slots, memory, psw, ..
    } = state;

    let address = op.at.value_as(slots, ADDRESSING, size);
    if stores && !memory.is_open(address, size) {
        return Err(Flow::Open(address, size));
    }
    if (loads_first || is(Form::LoadSecond)) && !memory.is_readable(address, size) {
        return Err(Flow::Decline);
    }
    let first = match () {
        () if is(Form::Address) => address.into(),
        () if loads_first => memory.get(address, size),
        () => slots.get(op.slots[0], first_size),
    };
    let second = match is(Form::LoadSecond) || is(Form::Update) {
        true => memory.get(address, size),
        false => slots.get(op.slots[1], second_size),
    };
    let carry = psw.c;
    let (Ok(result), false) = (function(first, second, psw), psw.overflow_traps()) else {
        // The general path will compute this again, from the same inputs.
        if const { matches!(opcode(OPCODE), Opcode::ADWC | Opcode::SBWC) } {
            psw.c = carry;
        }
        return Err(Flow::Decline);
    };
    if steps {
        op.at.step(slots);
    }
    if stores {
        memory.put(address, size, result);
    } else if result_size > 0 {
        slots.set(op.slots[2], result_size, result);
    }
    Ok([first, second])
}

/// First input, second input, result.
#[inline(always)]
fn apply<const OPCODE: usize, const FORM: u8, const ADDRESSING: u8>(
    state: &mut State,
    op: &Op,
    _: &mut Context,
) -> Flow {
    compute::<OPCODE, FORM, ADDRESSING>(state, op)
        .err()
        .unwrap_or(Flow::Next)
}

/// First input, second input, result, condition.
#[inline(always)]
fn apply_and_branch<const OPCODE: usize, const FORM: u8, const ADDRESSING: u8>(
    state: &mut State,
    op: &Op,
    _: &mut Context,
) -> Flow {
    match compute::<OPCODE, FORM, ADDRESSING>(state, op) {
        Ok(_) => branch_within(state, op, state.psw.result),
        Err(flow) => flow,
    }
}

/// First input, second input, nothing, condition.
#[inline(always)]
fn compare_unsigned_and_branch<const OPCODE: usize, const FORM: u8, const ADDRESSING: u8>(
    state: &mut State,
    op: &Op,
    _: &mut Context,
) -> Flow {
    let value = |bits| i64::from(unsigned(bits, const { sizes(opcode(OPCODE))[0] }));
    match compute::<OPCODE, FORM, ADDRESSING>(state, op) {
        Ok([first, second]) => branch_within(state, op, value(first) - value(second)),
        Err(flow) => flow,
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
