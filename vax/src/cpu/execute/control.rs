//! CASE, INDEX, and the instructions that deal in the processor's status.

use super::{Arguments, word};
use crate::cpu::arithmetic::integer::{signed, unsigned};
use crate::cpu::exception::{ExceptionKind, Outcome};
use crate::cpu::psw::{Psw, USER_MODE};
use crate::cpu::state::{Cpu, PC};
use crate::isa::DataType;

/// Gives the address at which to go on. `table` is the address after the last operand.
#[inline(always)]
pub fn case(cpu: &mut Cpu, data: DataType, operands: [u32; 3], table: u32) -> Outcome<u32> {
    let [selector, base, limit] = operands;
    cpu.report_compare(selector.into(), base.into(), data);
    cpu.report_compare(selector.into(), base.wrapping_add(limit).into(), data);
    let size = data.size();
    let choice = unsigned(selector.wrapping_sub(base).into(), size);
    let limit = unsigned(limit.into(), size);
    let offset = if choice <= limit {
        let entry = table.wrapping_add(choice.wrapping_mul(2));
        cpu.check_readable(entry, 2)?;
        signed(cpu.state.memory.get(entry, 2), 2) as u32
    } else {
        limit.wrapping_add(1).wrapping_mul(2)
    };
    let psw = &mut cpu.state.psw;
    psw.set_compared(signed(choice.into(), size), signed(limit.into(), size));
    Ok(table.wrapping_add(offset))
}

#[inline(always)]
pub fn index(cpu: &mut Cpu, &[subscript, low, high, size, so_far, _]: &Arguments) -> Outcome {
    cpu.report_compare(subscript.into(), low.into(), DataType::Long);
    cpu.report_compare(subscript.into(), high.into(), DataType::Long);
    let result = so_far.wrapping_add(subscript).wrapping_mul(size);
    cpu.result = Some(result);
    cpu.state.psw.set_computed(result as i32, false, false);
    match (low as i32..=high as i32).contains(&(subscript as i32)) {
        true => Ok(()),
        false => Err(ExceptionKind::SubscriptRange),
    }
}

/// BISPSW or BICPSW.
pub fn change_psw<const SET: bool>(cpu: &mut Cpu, &[mask, ..]: &Arguments) -> Outcome {
    let (mask, old) = (mask as u16, cpu.state.psw.bits());
    if mask > 0xFF {
        return Err(ExceptionKind::ReservedOperand);
    }
    cpu.state.psw = Psw::from_bits(if SET { old | mask } else { old & !mask });
    Ok(())
}

pub fn move_psl(cpu: &mut Cpu, _: &Arguments) -> Outcome {
    cpu.result = Some(USER_MODE | u32::from(cpu.state.psw.bits()));
    Ok(())
}

/// PROBER or PROBEW. The previous mode is user, so the mode operand cannot grant more.
pub fn probe<const WRITE: bool>(cpu: &mut Cpu, &[_, len, first, ..]: &Arguments) -> Outcome {
    let memory = &cpu.state.memory;
    let allowed = |address: u32| match WRITE {
        true => memory.check_writable(address, 1).is_ok(),
        false => memory.is_readable(address, 1),
    };
    let last = first.wrapping_add(word(len)).wrapping_sub(1);
    let answers = [first, last].map(|address| (address, allowed(address)));
    if let Some(observer) = &mut cpu.observer {
        for (address, accessible) in answers {
            observer.probe(cpu.pc, address, accessible);
        }
    }
    let accessible = answers.iter().all(|&(_, accessible)| accessible);
    cpu.state.psw.set_moved(accessible.into());
    Ok(())
}

/// REI, which from user mode can only return to user mode.
pub fn return_from_exception(cpu: &mut Cpu) -> Outcome {
    const FIRST_PART_DONE: u32 = 1 << 27;
    const TRACE_PENDING: u32 = 1 << 30;
    let (pc, psl) = (cpu.pop()?, cpu.pop()?);
    if psl & !(FIRST_PART_DONE | TRACE_PENDING | 0xFF) != USER_MODE {
        return Err(ExceptionKind::ReservedOperand);
    }
    if psl & FIRST_PART_DONE != 0 {
        cpu.unpredictable("REI resumes an instruction that was never suspended");
    }
    cpu.state.slots[PC] = pc;
    cpu.state.psw = Psw::from_bits(psl as u16);
    match psl & TRACE_PENDING {
        0 => Ok(()),
        _ => Err(ExceptionKind::Trace),
    }
}
