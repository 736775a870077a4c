//! The general path: decodes one instruction, evaluates its operands in order and executes it.
//! It handles every opcode, addressing mode and exception.

use super::arithmetic::{self, Bits, Extended, FUNCTIONS, Function};
use super::decode::{Base, Instruction, MAX_OPERANDS, Mode, Operand, Reference, fetch};
use super::exception::{ExceptionKind, Outcome};
use super::execute::field::{self, Field};
use super::execute::frame::{self, ArgumentList};
use super::execute::{self, Routine, control, polynomial};
use super::psw::T;
use super::state::{Cpu, PC, Place};
use crate::isa::{Access, Opcode, Operation};

/// Runs the instruction at `cpu.pc`. A fault leaves the registers and the PSW as they were.
pub fn step(cpu: &mut Cpu) -> Outcome {
    let (registers, psw) = (*cpu.state.slots.registers(), cpu.state.psw);
    let (instruction, unpredictable) = fetch(&cpu.state.memory, cpu.pc);
    if let Some(what) = unpredictable {
        cpu.unpredictable(what);
    }
    let outcome =
        instruction.and_then(|instruction| Execution::evaluate(cpu, &instruction)?.execute());
    match outcome {
        Err(fault) if !fault.is_trap() => {
            (*cpu.state.slots.registers_mut(), cpu.state.psw) = (registers, psw);
            Err(fault)
        }
        Ok(()) if psw.enabled(T) => Err(ExceptionKind::Trace),
        _ => outcome,
    }
}

fn address_of(cpu: &mut Cpu, reference: Reference, size: u32) -> Outcome<u32> {
    let slots = &mut cpu.state.slots;
    let index = reference.index.map_or(0, |index| slots[index.into()]);
    let mut address = match reference.base {
        Base::Fixed(address) => address,
        Base::Displacement(register, by) => slots[register.into()].wrapping_add_signed(by),
        Base::Increment(register) => {
            let address = slots[register.into()];
            let step = if reference.deferred { 4 } else { size };
            slots[register.into()] = address.wrapping_add(step);
            address
        }
        Base::Decrement(register) => {
            slots[register.into()] = slots[register.into()].wrapping_sub(size);
            slots[register.into()]
        }
    };
    if reference.deferred {
        address = cpu.read_long(address)?;
    }
    Ok(address.wrapping_add(index.wrapping_mul(size)))
}

/// An operand's value, if it is read or is an address, and its place. A place that is to be
/// written is checked now, so that no instruction faults with half of its results stored.
fn evaluate(cpu: &mut Cpu, operand: &Operand) -> Outcome<(Bits, Place)> {
    let (size, access) = (operand.size(), operand.kind.access);
    Ok(match operand.mode {
        Mode::Constant(value) => (value, Place::Memory(0)),
        Mode::Register(register) => {
            let value = cpu.state.slots.get(register.into(), size);
            (value, Place::Register(register.into()))
        }
        Mode::Memory(reference) => {
            let address = address_of(cpu, reference, size)?;
            if matches!(access, Access::Write | Access::Modify) {
                cpu.state.memory.check_writable(address, size)?;
            }
            let value = match access {
                Access::Read | Access::Modify => cpu.read(address, size)?,
                _ => address.into(),
            };
            (value, Place::Memory(address))
        }
    })
}

/// An instruction whose operands have been evaluated.
struct Execution<'a, 'b> {
    cpu: &'a mut Cpu<'b>,
    instruction: &'a Instruction,
    opcode: Opcode,
    values: [Bits; MAX_OPERANDS],
    places: [Place; MAX_OPERANDS],
}

impl<'a, 'b> Execution<'a, 'b> {
    fn evaluate(cpu: &'a mut Cpu<'b>, instruction: &'a Instruction) -> Outcome<Self> {
        let (mut values, mut places) = ([0; _], [Place::Memory(0); _]);
        for (n, operand) in instruction.operands().iter().enumerate() {
            (values[n], places[n]) = evaluate(cpu, operand)?;
        }
        cpu.state.slots[PC] = instruction.next;
        Ok(Self {
            cpu,
            instruction,
            opcode: instruction.opcode,
            values,
            places,
        })
    }

    fn long(&self, operand: usize) -> u32 {
        self.values[operand] as u32
    }

    fn last(&self) -> usize {
        self.instruction.operands().len() - 1
    }

    fn store(&mut self, operand: usize, value: Bits) -> Outcome {
        let size = self.instruction.operands[operand].size();
        match self.places[operand] {
            Place::Register(register) => self.cpu.state.slots.set(register, size, value),
            Place::Memory(address) => self.cpu.write(address, size, value)?,
        }
        Ok(())
    }

    fn jump(&mut self, to: u32) -> Outcome {
        self.cpu.state.slots[PC] = to;
        Ok(())
    }

    fn branch_if(&mut self, taken: bool) -> Outcome {
        match taken {
            true => self.jump(self.long(self.last())),
            false => Ok(()),
        }
    }

    fn trap_overflow(&self) -> Outcome {
        match self.cpu.state.psw.overflow_traps() {
            true => Err(ExceptionKind::IntegerOverflow),
            false => Ok(()),
        }
    }

    fn execute(&mut self) -> Outcome {
        if let Some(function) = FUNCTIONS[self.opcode as usize] {
            match self.instruction.operands[self.last()].kind.access {
                Access::Branch => self.count_and_branch(function),
                _ => self.compute(function),
            }
        } else if let Some(function) = arithmetic::extended(self.opcode) {
            self.compute_extended(function)
        } else if let Some(routine) = execute::routine(self.opcode) {
            self.run_routine(routine)
        } else {
            self.execute_other()
        }
    }

    fn compute(&mut self, function: Function) -> Outcome {
        use Operation::{AddInterlocked, BitTest, Compare, Push, PushAddress, Test};
        let ([a, b, ..], operation) = (self.values, self.opcode.operation());
        if let (AddInterlocked, Place::Memory(address)) = (operation, self.places[1])
            && address % 2 != 0
        {
            return Err(ExceptionKind::ReservedOperand);
        }
        let result = match function(a, b, &mut self.cpu.state.psw) {
            Err(trap) if trap.is_trap() => return self.store(self.last(), b).and(Err(trap)),
            outcome => outcome?,
        };
        match operation {
            Compare | Test | BitTest => {
                let data = self.instruction.operands[0].kind.data;
                self.cpu.report_compare(a, b, data);
            }
            Push | PushAddress => self.cpu.push(result as u32)?,
            _ => self.store(self.last(), result)?,
        }
        self.trap_overflow()
    }

    fn count_and_branch(&mut self, advance: Function) -> Outcome {
        let [first, second, ..] = self.values;
        let (limit, step) = match self.opcode.operation() {
            Operation::AddCompareBranch => (first, second),
            Operation::AddOneBranch => (first, 1),
            _ => (0, Bits::MAX),
        };
        let counter = self.last() - 1;
        let index = advance(step, self.values[counter], &mut self.cpu.state.psw)?;
        let taken = arithmetic::loop_continues(self.opcode, index, limit, step)?;
        self.store(counter, index)?;
        let data = self.instruction.operands[counter].kind.data;
        self.cpu.report_compare(index, limit, data);
        self.branch_if(taken)?;
        self.trap_overflow()
    }

    fn compute_extended(&mut self, function: Extended) -> Outcome {
        let [a, b, c, ..] = self.values;
        let (results, trap) = match function([a, b, c], &mut self.cpu.state.psw) {
            Err(trap) if trap.is_trap() => ([b, 0], Err(trap)),
            outcome => (outcome?, self.trap_overflow()),
        };
        let operands = self.instruction.operands();
        let written = (0..operands.len()).filter(|&n| operands[n].kind.access == Access::Write);
        for (operand, result) in written.zip(results) {
            self.store(operand, result)?;
        }
        trap
    }

    fn run_routine(&mut self, routine: Routine) -> Outcome {
        if self.opcode.operation() == Operation::RemoveRelative && self.places[0] == self.places[1]
        {
            return Err(ExceptionKind::ReservedOperand);
        }
        let outcome = routine(self.cpu, &self.values.map(|value| value as u32));
        if let Some(result) = self.cpu.result {
            self.store(self.last(), result.into())?;
        }
        outcome
    }

    fn examine_field(&mut self) -> Outcome {
        let field = (self.long(0), self.long(1) as u8, self.places[2]);
        let other = self.long(3);
        let result = field::examine(self.cpu, self.opcode, field, other)?;
        match self.opcode.operation() {
            Operation::CompareField => Ok(()),
            _ => self.store(3, result.into()),
        }
    }

    fn execute_other(&mut self) -> Outcome {
        use Operation::*;
        let (opcode, next) = (self.opcode, self.instruction.next);
        let (a, b, c) = (self.long(0), self.long(1), self.long(2));
        let data = self.instruction.operands[0].kind.data;
        match opcode.operation() {
            Nop => Ok(()),
            Branch => self.branch_if(self.cpu.state.psw.takes(opcode)),
            BranchOnLowBit => self.branch_if((a & 1 != 0) == field::bit_branch(opcode).0),
            BranchOnBit => field::branch_on_bit(self.cpu, opcode, a, self.places[1])
                .and_then(|taken| self.branch_if(taken)),
            Jump => self.jump(a),
            Case => control::case(self.cpu, data, [a, b, c], next).and_then(|to| self.jump(to)),
            Subroutine => self.cpu.push(next).and_then(|()| self.jump(a)),
            Rsb => self.cpu.pop().and_then(|to| self.jump(to)),
            Call => {
                let list = ArgumentList::of(opcode, a);
                frame::call(self.cpu, list, b, next).and_then(|to| self.jump(to))
            }
            Ret => frame::ret(self.cpu).and_then(|to| self.jump(to)),
            Rei => control::return_from_exception(self.cpu),
            ExtractField | CompareField | FindFirst => self.examine_field(),
            InsertField => Field::new(b, c as u8, self.places[3])?
                .replace(self.cpu, a)
                .map(drop),
            Polynomial => polynomial::evaluate(self.cpu, data, self.values[0], b, c),
            ChangeMode => Err(ExceptionKind::ChangeMode {
                mode: (opcode.code() - Opcode::CHMK.code()) as u8,
                code: a as i16,
            }),
            Breakpoint => Err(ExceptionKind::Breakpoint),
            Customer => Err(ExceptionKind::CustomerInstruction),
            _ => Err(ExceptionKind::PrivilegedInstruction),
        }
    }
}
