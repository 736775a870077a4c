//! Turns a fault or trap into a VMS condition, for the library to offer to the program's handlers.

use vaxeq_vax::cpu::psw::USER_MODE;
use vaxeq_vax::cpu::{ExceptionKind, Machine};
use vaxeq_vax::isa::{FP, PC, SP};
use vaxeq_vax::starlet::system_symbol;

use super::host::RESUME;

/// The longwords that are pushed for an exception, of which the last two are its PC and PSL.
const SIGNAL_BLOCK: usize = 6;
/// The stack that the library needs to show a condition's message.
const ROOM_TO_SIGNAL: u32 = 8 << 10;

/// Pushes the signal array, and calls the library's `search` so that it returns to [`resume`].
pub fn raise(machine: &mut Machine, kind: ExceptionKind, search: u32) -> Result<(), ExceptionKind> {
    let [frame, stack, pc] =
        [FP, SP, PC].map(|register| machine.registers()[usize::from(register)]);
    machine.read_long(stack.wrapping_sub(ROOM_TO_SIGNAL))?;
    let mut array = vec![condition(kind)];
    match kind {
        ExceptionKind::AccessViolation { address, write } => {
            array.extend([u32::from(write) << 2, address]);
        }
        ExceptionKind::ChangeMode { code, .. } => array.push(code as u32),
        _ => {}
    }
    array.extend([pc, USER_MODE | u32::from(machine.psw())]);
    array.insert(0, array.len() as u32);
    let start = stack.wrapping_sub(4 * array.len() as u32);
    let block = array.into_iter().rev().chain(std::iter::repeat(0));
    for longword in block.take(SIGNAL_BLOCK) {
        machine.push(longword)?;
    }
    machine.set_psw(0);
    machine.start_call_from(RESUME, search, &[start, frame, 0])
}

/// Goes on at the signal array's PC and PSL, which a handler may have changed.
pub fn resume(machine: &mut Machine) -> Result<(), ExceptionKind> {
    let end = machine.registers()[usize::from(SP)].wrapping_add(4 * SIGNAL_BLOCK as u32);
    let pc = machine.read_long(end.wrapping_sub(8))?;
    let psl = machine.read_long(end.wrapping_sub(4))?;
    machine.registers_mut()[usize::from(SP)] = end;
    machine.registers_mut()[usize::from(PC)] = pc;
    machine.set_psw(psl as u16);
    Ok(())
}

/// The condition value that VMS signals for an exception.
pub fn condition(kind: ExceptionKind) -> u32 {
    use ExceptionKind::*;
    let name = match kind {
        AccessViolation { .. } => "SS$_ACCVIO",
        ChangeMode { mode: 3, .. } => "SS$_CMODUSER",
        ChangeMode { .. } => "SS$_CMODSUPR",
        ReservedOperand => "SS$_ROPRAND",
        ReservedAddressingMode => "SS$_RADRMOD",
        PrivilegedInstruction => "SS$_OPCDEC",
        CustomerInstruction => "SS$_OPCCUS",
        Breakpoint => "SS$_BREAK",
        Trace => "SS$_TBIT",
        IntegerOverflow => "SS$_INTOVF",
        IntegerDivideByZero => "SS$_INTDIV",
        DecimalOverflow => "SS$_DECOVF",
        DecimalDivideByZero => "SS$_FLTDIV",
        SubscriptRange => "SS$_SUBRNG",
        FloatingOverflow => "SS$_FLTOVF_F",
        FloatingUnderflow => "SS$_FLTUND_F",
        FloatingDivideByZero => "SS$_FLTDIV_F",
    };
    system_symbol(name).expect("$SSDEF has every exception")
}
