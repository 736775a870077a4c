//! POLY: Horner's method over a table of coefficients.

use super::word;
use crate::cpu::arithmetic::{Bits, polynomial};
use crate::cpu::exception::{ExceptionKind, Outcome};
use crate::cpu::float::to_f64;
use crate::cpu::state::Cpu;
use crate::isa::DataType;

const MAX_DEGREE: u32 = 31;

pub fn evaluate(cpu: &mut Cpu, data: DataType, argument: Bits, degree: u32, table: u32) -> Outcome {
    let (degree, size) = (word(degree), data.size());
    if degree > MAX_DEGREE {
        return Err(ExceptionKind::ReservedOperand);
    }
    let table_size = (degree + 1) * size;
    cpu.report_read(table, table_size);
    let coefficients = cpu.state.memory.read(table, table_size)?;
    let result = polynomial(data)(argument, coefficients, &mut cpu.state.psw);
    if result == Err(ExceptionKind::ReservedOperand) && to_f64(data, argument) == Some(0.0) {
        cpu.unpredictable("POLY has a reserved coefficient that its zero argument does not need");
    }
    let result = result?;
    let end = table + table_size;
    match data {
        DataType::F => cpu.set_registers([0, 0, 0, end]),
        DataType::H => cpu.set_registers([0, 0, 0, 0, 0, end]),
        _ => cpu.set_registers([0, 0, 0, end, 0, 0]),
    }
    cpu.state.slots.set(0, size, result);
    Ok(())
}
