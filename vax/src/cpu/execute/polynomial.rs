//! POLY: Horner's method over a table of coefficients.

use super::word;
use crate::cpu::arithmetic::{Bits, polynomial_step};
use crate::cpu::exception::{ExceptionKind, Outcome};
use crate::cpu::state::Cpu;
use crate::isa::DataType;

const MAX_DEGREE: u32 = 31;

pub fn evaluate(cpu: &mut Cpu, data: DataType, argument: Bits, degree: u32, table: u32) -> Outcome {
    let (degree, size, step) = (word(degree), data.size(), polynomial_step(data));
    if degree > MAX_DEGREE {
        return Err(ExceptionKind::ReservedOperand);
    }
    let table_size = (degree + 1) * size;
    cpu.will_read(table, table_size)?;
    let end = table + table_size;
    let (mut result, mut psw) = (0, cpu.state.psw);
    for coefficient in (table..end).step_by(size as usize) {
        let coefficient = cpu.state.memory.get(coefficient, size);
        result = step([result, argument, coefficient], &mut psw)?;
    }
    cpu.state.psw = psw;
    match data {
        DataType::F => cpu.set_registers([0, 0, 0, end]),
        DataType::H => cpu.set_registers([0, 0, 0, 0, 0, end]),
        _ => cpu.set_registers([0, 0, 0, end, 0, 0]),
    }
    cpu.state.slots.set(0, size, result);
    Ok(())
}
