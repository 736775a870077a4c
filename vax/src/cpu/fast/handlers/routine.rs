//! Operations that hand their operands to the code that the general path uses too.

use super::control::{branch_if, decline};
use super::{for_opcodes, opcode};
use crate::cpu::exception::Outcome;
use crate::cpu::execute::field::{self, Field};
use crate::cpu::execute::frame::{self, ArgumentList};
use crate::cpu::execute::{self, Routine, control, polynomial};
use crate::cpu::fast::op::{Context, Flow, Handler, Op, handler};
use crate::cpu::psw::T;
use crate::cpu::state::{Place, State};
use crate::isa::{Opcode, Operation};

/// The slot for a routine's result, or for the address at which it is stored.
pub const RESULT: usize = 5;

/// Whether an instruction has written to code or begun a trace, so that no more may run here.
#[inline(always)]
fn must_leave(state: &State) -> bool {
    state.memory.code_is_stale() | state.psw.enabled(T)
}

#[inline(always)]
fn go_on(state: &State, op: &Op, outcome: Outcome) -> Flow {
    match outcome {
        Ok(()) if must_leave(state) => Flow::Leave(op.next),
        Ok(()) => Flow::Next,
        Err(exception) => Flow::Raise(exception),
    }
}

pub fn runner(opcode: Opcode, result_in_memory: bool) -> Handler {
    if result_in_memory {
        return handler!(run_any::<true>);
    }
    for_opcodes!(opcode, run_inlined, INSQUE REMQUE PUSHR POPR)
        .unwrap_or(handler!(run_any::<false>))
}

#[inline(always)]
fn run(
    state: &mut State,
    op: &Op,
    context: &mut Context,
    routine: Routine,
    in_memory: bool,
) -> Flow {
    let argument = |n: usize| state.slots[op.slots[n]];
    let arguments = [0, 1, 2, 3, 4, 5].map(argument);
    let mut cpu = context.cpu(state, op);
    let outcome = routine(&mut cpu, &arguments);
    match cpu.result {
        Some(result) if in_memory => state.memory.put(arguments[RESULT], 4, result.into()),
        Some(result) => state.slots[op.slots[RESULT]] = result,
        None => {}
    }
    go_on(state, op, outcome)
}

/// The instruction's operands.
#[inline(always)]
fn run_inlined<const OPCODE: usize>(state: &mut State, op: &Op, context: &mut Context) -> Flow {
    let routine = const { execute::routine(opcode(OPCODE)).unwrap() };
    run(state, op, context, routine, false)
}

/// The instruction's operands.
#[inline(always)]
fn run_any<const IN_MEMORY: bool>(state: &mut State, op: &Op, context: &mut Context) -> Flow {
    match execute::routine(op.opcode) {
        Some(routine) => run(state, op, context, routine, IN_MEMORY),
        None => Flow::Decline,
    }
}

/// Argument, degree, table.
#[inline(always)]
pub fn polynomial(state: &mut State, op: &Op, context: &mut Context) -> Flow {
    let data = op.opcode.operands()[0].data;
    let argument = state.slots.get(op.slots[0], data.size());
    let (degree, table) = (state.slots[op.slots[1]], state.slots[op.slots[2]]);
    let outcome = polynomial::evaluate(&mut context.cpu(state, op), data, argument, degree, table);
    go_on(state, op, outcome)
}

pub fn transferrer(opcode: Opcode) -> Option<Handler> {
    for_opcodes!(opcode, transfer, CALLS CALLG RET CASEB CASEW CASEL)
}

/// The instruction's operands.
#[inline(always)]
fn transfer<const OPCODE: usize>(state: &mut State, op: &Op, context: &mut Context) -> Flow {
    let [a, b, c] = [0, 1, 2].map(|n| state.slots[op.slots[n]]);
    let cpu = &mut context.cpu(state, op);
    let target = match const { opcode(OPCODE) } {
        Opcode::CALLS => frame::call(cpu, ArgumentList::Stacked(a), b, op.next),
        Opcode::CALLG => frame::call(cpu, ArgumentList::At(a), b, op.next),
        Opcode::RET => frame::ret(cpu),
        case => control::case(cpu, case.operands()[0].data, [a, b, c], op.next),
    };
    match target {
        Ok(target) if must_leave(state) => Flow::Leave(target),
        Ok(target) => Flow::Jump(target),
        Err(exception) => Flow::Raise(exception),
    }
}

#[inline(always)]
fn field_base(state: &State, op: &Op, in_memory: bool) -> Place {
    match in_memory {
        true => Place::Memory(op.at.value(&state.slots)),
        false => Place::Register(op.at.base),
    }
}

pub fn field_examiner(opcode: Opcode, in_memory: bool) -> Handler {
    match in_memory {
        true => for_opcodes!(opcode, examine_field<true>, EXTV EXTZV CMPV CMPZV FFS FFC),
        false => for_opcodes!(opcode, examine_field<false>, EXTV EXTZV CMPV CMPZV FFS FFC),
    }
    .unwrap_or(handler!(decline))
}

/// Position, size, and the result or the value compared with.
#[inline(always)]
fn examine_field<const OPCODE: usize, const IN_MEMORY: bool>(
    state: &mut State,
    op: &Op,
    context: &mut Context,
) -> Flow {
    let [position, size, other] = [0, 1, 2].map(|n| state.slots[op.slots[n]]);
    let field = (position, size as u8, field_base(state, op, IN_MEMORY));
    let opcode = const { opcode(OPCODE) };
    match field::examine(&mut context.cpu(state, op), opcode, field, other) {
        Ok(_) if opcode.operation() == Operation::CompareField => {}
        Ok(result) => state.slots[op.slots[2]] = result,
        Err(_) => return Flow::Decline,
    }
    Flow::Next
}

pub fn field_inserter(in_memory: bool) -> Handler {
    match in_memory {
        true => handler!(insert_field::<true>),
        false => handler!(insert_field::<false>),
    }
}

/// Value, position, size.
#[inline(always)]
fn insert_field<const IN_MEMORY: bool>(state: &mut State, op: &Op, context: &mut Context) -> Flow {
    let [value, position, size] = [0, 1, 2].map(|n| state.slots[op.slots[n]]);
    let outcome = Field::new(position, size as u8, field_base(state, op, IN_MEMORY))
        .and_then(|field| field.replace(&mut context.cpu(state, op), value));
    go_on(state, op, outcome.map(drop))
}

pub fn bit_brancher(opcode: Opcode, in_memory: bool) -> Handler {
    let opcode = match opcode {
        Opcode::BBSSI => Opcode::BBSS,
        Opcode::BBCCI => Opcode::BBCC,
        other => other,
    };
    match in_memory {
        true => for_opcodes!(opcode, branch_on_bit<true>, BBS BBC BBSS BBCS BBSC BBCC),
        false => for_opcodes!(opcode, branch_on_bit<false>, BBS BBC BBSS BBCS BBSC BBCC),
    }
    .unwrap_or(handler!(decline))
}

/// Position.
#[inline(always)]
fn branch_on_bit<const OPCODE: usize, const IN_MEMORY: bool>(
    state: &mut State,
    op: &Op,
    context: &mut Context,
) -> Flow {
    let opcode = const { opcode(OPCODE) };
    let (position, base) = (state.slots[op.slots[0]], field_base(state, op, IN_MEMORY));
    // A branch cannot leave the block afterwards, so it must not be the one to write to code.
    if let (Place::Memory(base), Some(_)) = (base, field::bit_branch(opcode).1)
        && !state.memory.is_open(field::byte_of(base, position), 1)
    {
        return Flow::Open(field::byte_of(base, position), 1);
    }
    match field::branch_on_bit(&mut context.cpu(state, op), opcode, position, base) {
        Ok(taken) => branch_if(taken),
        Err(_) => Flow::Decline,
    }
}
