//! Operations that hand their operands to the code that the general path uses too.
//!
//! One *careful* handler serves every such opcode: it reports to the observer, opens pages and
//! raises exceptions. Common opcodes also have a *quick* one, with the same code inlined and all
//! of that compiled out, which defers to the careful one at the first difficulty.

use super::control::branch_if;
use super::{for_opcodes, opcode};
use crate::cpu::exception::Outcome;
use crate::cpu::execute::field::{self, Field};
use crate::cpu::execute::frame::{self, ArgumentList, EntryMask};
use crate::cpu::execute::{self, control, polynomial};
use crate::cpu::fast::chain::{Context, Handler, handler};
use crate::cpu::fast::op::{Addressing, Flow, Op};
use crate::cpu::psw::T;
use crate::cpu::state::{Cpu, Place, State, reborrow};
use crate::isa::{Opcode, Operation};

/// The slot for a routine's result, or for the address at which it is stored.
pub const RESULT: usize = 5;

/// The opcode and `in_memory` are the operation's own, given apart so that they can be constants.
type Body = fn(&mut Cpu, &Op, Opcode, bool) -> Outcome<Flow>;

#[inline(always)]
const fn body(opcode: Opcode) -> Body {
    match opcode.operation() {
        Operation::Call => call,
        Operation::Ret => ret,
        Operation::Case => case,
        Operation::Polynomial => polynomial,
        Operation::ExtractField | Operation::CompareField | Operation::FindFirst => examine_field,
        Operation::InsertField => insert_field,
        Operation::BranchOnBit => branch_on_bit,
        _ => routine,
    }
}

pub const CAREFUL: Handler = handler!(careful);

/// The handler for code that is not observed. An instruction that may store and then fail, as
/// EDITPC does, could not be started again, and so has no quick one.
pub fn quickest(opcode: Opcode, in_memory: bool) -> Handler {
    match in_memory {
        true => for_opcodes!(opcode, quick<true>,
            EXTV EXTZV CMPV CMPZV FFS FFC INSV BBS BBC BBSS BBCS BBSC BBCC),
        false => for_opcodes!(opcode, quick<false>,
            EXTV EXTZV CMPV CMPZV FFS FFC INSV BBS BBC BBSS BBCS BBSC BBCC
            CALLS CALLG RET CASEB CASEW CASEL INSQUE REMQUE PUSHR POPR INDEX
            MOVC3 MOVC5 CMPC3 CMPC5 LOCC SKPC SCANC SPANC
            MOVP CMPP3 CMPP4 ADDP4 SUBP4 ADDP6 SUBP6 MULP DIVP ASHP
            CVTLP CVTPL CVTPS CVTSP CVTPT CVTTP),
    }
    .unwrap_or(CAREFUL)
}

#[inline(always)]
fn careful(state: &mut State, op: &Op, context: &mut Context) -> Flow {
    let mut cpu = Cpu::new(state, reborrow(&mut context.observer), op.pc);
    match body(op.opcode)(&mut cpu, op, op.opcode, op.in_memory) {
        Err(exception) => Flow::Raise(exception),
        Ok(flow) if !state.memory.code_is_stale() && !state.psw.enabled(T) => flow,
        Ok(Flow::Branch) => Flow::Leave(op.target),
        Ok(Flow::Jump(target) | Flow::Select(target) | Flow::Leave(target)) => Flow::Leave(target),
        Ok(_) => Flow::Leave(op.next),
    }
}

#[inline(always)]
fn quickly(state: &mut State, op: &Op, body: impl FnOnce(&mut Cpu) -> Outcome<Flow>) -> Flow {
    let events = state.unpredictable_events;
    match body(&mut Cpu::hurried(state, op.pc)) {
        Ok(flow) => flow,
        Err(trap) if trap.is_trap() => Flow::Raise(trap),
        Err(_) => {
            std::hint::cold_path();
            state.unpredictable_events = events;
            Flow::Defer(CAREFUL)
        }
    }
}

#[inline(always)]
fn quick<const OPCODE: usize, const IN_MEMORY: bool>(
    state: &mut State,
    op: &Op,
    _: &mut Context,
) -> Flow {
    let (opcode, body) = const { (opcode(OPCODE), body(opcode(OPCODE))) };
    quickly(
        state,
        op,
        #[inline(always)]
        |cpu| body(cpu, op, opcode, IN_MEMORY),
    )
}

/// The values in an operation's first slots.
#[inline(always)]
fn values<const N: usize>(cpu: &Cpu, op: &Op) -> [u32; N] {
    let mut values = [0; N];
    for (value, slot) in values.iter_mut().zip(op.slots) {
        *value = cpu.state.slots[slot];
    }
    values
}

/// The instruction's operands.
#[inline(always)]
fn routine(cpu: &mut Cpu, op: &Op, opcode: Opcode, in_memory: bool) -> Outcome<Flow> {
    let Some(routine) = execute::routine(opcode) else {
        return Ok(Flow::Decline);
    };
    let arguments = values(cpu, op);
    let outcome = routine(cpu, &arguments);
    match cpu.result {
        Some(result) if in_memory => cpu.state.memory.put(arguments[RESULT], 4, result.into()),
        Some(result) => cpu.state.slots[op.slots[RESULT]] = result,
        None => {}
    }
    outcome.map(|()| Flow::Next)
}

/// Argument, degree, table.
fn polynomial(cpu: &mut Cpu, op: &Op, opcode: Opcode, _: bool) -> Outcome<Flow> {
    let data = opcode.operands()[0].data;
    let (argument, [_, degree, table]) = (
        cpu.state.slots.get(op.slots[0], data.size()),
        values(cpu, op),
    );
    polynomial::evaluate(cpu, data, argument, degree, table).map(|()| Flow::Next)
}

/// Count or argument list, entry.
#[inline(always)]
fn call(cpu: &mut Cpu, op: &Op, opcode: Opcode, _: bool) -> Outcome<Flow> {
    let [list, entry] = values(cpu, op);
    frame::call(cpu, ArgumentList::of(opcode, list), entry, op.next).map(Flow::Jump)
}

/// The handler for a call that is not observed, to a procedure whose mask is known.
pub fn known_caller(opcode: Opcode) -> Handler {
    for_opcodes!(opcode, call_known, CALLS CALLG).unwrap_or(CAREFUL)
}

/// Count or argument list, entry, entry mask.
#[inline(always)]
fn call_known<const OPCODE: usize>(state: &mut State, op: &Op, _: &mut Context) -> Flow {
    quickly(
        state,
        op,
        #[inline(always)]
        |cpu| {
            let ([list], mask) = (
                values(cpu, op),
                EntryMask::unpacked(cpu.state.slots.get(op.slots[2], 16)),
            );
            let list = ArgumentList::of(const { opcode(OPCODE) }, list);
            frame::enter(cpu, list, mask, op.next).map(|()| Flow::Branch)
        },
    )
}

#[inline(always)]
fn ret(cpu: &mut Cpu, _: &Op, _: Opcode, _: bool) -> Outcome<Flow> {
    let target = frame::ret(cpu)?;
    Ok(match cpu.state.psw.enabled(T) {
        true => Flow::Leave(target),
        false => Flow::Jump(target),
    })
}

/// Selector, base, limit.
#[inline(always)]
fn case(cpu: &mut Cpu, op: &Op, opcode: Opcode, _: bool) -> Outcome<Flow> {
    let operands = values(cpu, op);
    control::case(cpu, opcode.operands()[0].data, operands, op.next).map(Flow::Select)
}

#[inline(always)]
fn field_base(cpu: &Cpu, op: &Op, in_memory: bool) -> Place {
    match in_memory {
        true => Place::Memory(
            op.at
                .value_as(&cpu.state.slots, Addressing::Indexed as u8, 1),
        ),
        false => Place::Register(op.at.base),
    }
}

/// Position, size, and the result or the value compared with.
#[inline(always)]
fn examine_field(cpu: &mut Cpu, op: &Op, opcode: Opcode, in_memory: bool) -> Outcome<Flow> {
    let [position, size, other] = values(cpu, op);
    let field = (position, size as u8, field_base(cpu, op, in_memory));
    let result = field::examine(cpu, opcode, field, other)?;
    if !matches!(opcode, Opcode::CMPV | Opcode::CMPZV) {
        cpu.state.slots[op.slots[2]] = result;
    }
    Ok(Flow::Next)
}

/// Value, position, size.
#[inline(always)]
fn insert_field(cpu: &mut Cpu, op: &Op, _: Opcode, in_memory: bool) -> Outcome<Flow> {
    let [value, position, size] = values(cpu, op);
    Field::new(position, size as u8, field_base(cpu, op, in_memory))?.replace(cpu, value)?;
    Ok(Flow::Next)
}

/// Position.
#[inline(always)]
fn branch_on_bit(cpu: &mut Cpu, op: &Op, opcode: Opcode, in_memory: bool) -> Outcome<Flow> {
    let ([position], base) = (values(cpu, op), field_base(cpu, op, in_memory));
    field::branch_on_bit(cpu, opcode, position, base).map(branch_if)
}
