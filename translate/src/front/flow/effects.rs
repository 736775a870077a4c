//! What each instruction reads and writes.

use smallvec::SmallVec;
use vaxeq_vax::asm::{Instruction, Mode, Operand};
use vaxeq_vax::cpu::psw::{C, IV, N, V, Z};
use vaxeq_vax::isa::{AP, Access, Opcode, Operation, SP};

use super::{Cell, Control, Flow, Routine, Set, Step, branch_test};
use crate::operand::{
    base, constant, field_end, is_immediate, is_indirect, is_written, may_miss, span, stepping,
};

const CARRY: Set = Set::flags(C);

#[derive(Clone, Debug, Default)]
pub struct Effects {
    pub uses: Set,
    /// What it always overwrites.
    pub defines: Set,
    /// What it may change: `defines` and more.
    pub changes: Set,
    /// Whether it reads memory.
    pub loads: bool,
    /// Whether it writes memory, AP, FP or SP.
    pub stores: bool,
    /// Whether it writes one of those three registers.
    pub moves_frame: bool,
    /// Whether it must run even when no result is wanted.
    pub is_needed: bool,
    /// Whether it reads through a pointer, in a module whose handlers would see that fail.
    pub may_fault: bool,
    /// The longwords that it moves unchanged between registers and slots: from, to.
    pub copies: SmallVec<[(Cell, Cell); 2]>,
    /// Whether those copies are all that it does, so that each can be left out by itself.
    pub only_copies: bool,
}

/// The condition codes that an instruction sets, as PSW bits.
pub fn flags_written(opcode: Opcode) -> u16 {
    use Operation::*;
    match opcode.operation() {
        Branch | BranchOnBit | BranchOnLowBit | Jump | Subroutine | Rsb | Nop | InsertField
        | MovePsl | PushRegisters | PopRegisters | ChangeMode | Breakpoint | Customer
        | Privileged => 0,
        Move | MoveAddress | Push | PushAddress | ZeroExtend | Clear | Complement | BitSet
        | BitClear | BitTest | Xor | Rotate | ExtractField | AddOneBranch | SubtractOneBranch
        | AddCompareBranch | MovePacked | Probe => N | Z | V,
        _ => N | Z | V | C,
    }
}

/// The registers that an instruction sets without naming them.
pub fn registers_written(instruction: &Instruction) -> u16 {
    use Operation::*;
    let count = match instruction.opcode.operation() {
        LocateChar => 2,
        AddPacked | SubtractPacked => instruction.operands.len(),
        Polynomial if instruction.opcode == Opcode::POLYF => 4,
        CompareChars | ScanChars | MatchChars | Crc | MovePacked | ComparePacked | ShiftPacked
        | LongToPacked | PackedToLong | PackedToSeparate | PackedToTrailing | SeparateToPacked
        | TrailingToPacked => 4,
        MoveChars | MoveTranslated | MoveTranslatedUntil | MultiplyPacked | DividePacked
        | EditPacked | Polynomial => 6,
        _ => 0,
    };
    (1 << count) - 1
}

/// Whether an instruction may raise an exception, access violations aside.
fn may_trap(instruction: &Instruction, enables: u16) -> bool {
    use Operation::*;
    let operands = &instruction.operands;
    let is_float = operands.iter().any(|operand| operand.kind.data.is_float());
    match instruction.opcode.operation() {
        _ if is_float => true,
        Divide => enables & IV != 0 || constant(&operands[0]).is_none_or(|divisor| divisor == 0),
        Add | Subtract | Multiply | Negate | Increment | Decrement | Convert | Shift
        | AddWithCarry | SubtractWithCarry => enables & IV != 0,
        ExtractField | CompareField | FindFirst => {
            let is_below = |index: usize, end| constant(&operands[index]).is_some_and(|n| n < end);
            !is_below(0, 32) || !is_below(1, 33)
        }
        Move | MoveAddress | Push | PushAddress | ZeroExtend | Clear | Complement | BitSet
        | BitClear | BitTest | Xor | Rotate | Compare | Test | ExtendedMultiply | MovePsl
        | PushRegisters | PopRegisters | LocateChar | ScanChars | CompareChars | MatchChars
        | Crc => false,
        _ => true,
    }
}

pub fn record(flow: &mut Flow) {
    let has_handlers = flow.routines.iter().any(|routine| routine.is_handled);
    for id in 0..flow.steps.len() {
        let step = &flow.steps[id];
        if let Some(instruction) = flow.instruction(step) {
            let mut effects = Effects::of(instruction, step, &flow.routines[step.routine]);
            effects.may_fault = has_handlers && instruction.operands.iter().any(may_miss);
            if let Some(code) = flow.nodes[step.node].code() {
                effects.add_ruled(code);
            }
            flow.steps[id].effects = effects;
        }
    }
}

impl Effects {
    fn of(instruction: &Instruction, step: &Step, routine: &Routine) -> Self {
        let mut effects = Self::default();
        if routine.has_slots && step.only_moves_sp() {
            effects.define(Set::flags(flags_written(instruction.opcode)));
            return effects;
        }
        let own = instruction.operands.len();
        let slots = |index| step.slots(index).filter(|_| routine.has_slots);
        for (index, operand) in instruction.operands.iter().enumerate() {
            if slots(index).next().is_some() {
                effects.slot_operand(instruction, index, slots(index));
            } else if !(step.stack.is_argument && operand.mode == Mode::Decrement(SP)) {
                effects.operand(instruction, index);
            }
        }

        effects.define(Set::flags(flags_written(instruction.opcode)));
        effects.define(Set::registers(registers_written(instruction)));
        let own_slots = slots(own).fold(Set::EMPTY, |set, slot| set | Set::whole(slot));
        match instruction.opcode.operation() {
            Operation::Branch => effects.uses |= Set::flags(branch_test(instruction.opcode).0),
            Operation::AddWithCarry | Operation::SubtractWithCarry => effects.uses |= CARRY,
            Operation::MovePsl | Operation::SetPsw | Operation::ClearPsw => {
                effects.uses |= Set::FLAGS;
            }
            Operation::Call => effects.uses |= own_slots,
            // It stores nothing if the queue is locked.
            Operation::RemoveRelative => effects.defines = Set::FLAGS,
            Operation::Push | Operation::PushAddress => {
                effects.define(own_slots);
                effects.stores |= !routine.has_slots && !step.stack.is_argument;
            }
            Operation::PushRegisters | Operation::PopRegisters => {
                effects.register_list(instruction, slots(own));
            }
            _ => {}
        }
        if matches!(
            instruction.opcode,
            Opcode::PUSHL | Opcode::MOVL | Opcode::MOVQ
        ) {
            let cells = |index| -> SmallVec<[Cell; 2]> {
                let operand: Option<&Operand> = instruction.operands.get(index);
                let registers = operand.map_or(0..0, span).map(Cell::Register);
                let is_value = !operand.is_some_and(is_indirect);
                registers.chain(slots(index).filter(|_| is_value)).collect()
            };
            effects.copies = cells(0).into_iter().zip(cells(1)).collect();
        }
        effects.is_needed = effects.stores
            || step.stack.is_argument
            || step.control != Control::Run
            || may_trap(instruction, routine.enables);
        effects
    }

    fn define(&mut self, set: Set) {
        self.defines |= set;
        self.changes |= set;
    }

    fn read(&mut self, register: u8, size: u32) {
        self.uses |= Set::low(Cell::Register(register), size);
    }

    fn write(&mut self, register: u8, size: u32) {
        self.define(Set::low(Cell::Register(register), size));
        self.stores |= register >= AP;
        self.moves_frame |= register >= AP;
    }

    fn operand(&mut self, instruction: &Instruction, index: usize) {
        let operand = &instruction.operands[index];
        let (access, writes) = (operand.kind.access, is_written(instruction, index));
        if let Mode::Register(first) = operand.mode {
            let (registers, size) = match access {
                Access::Field => (first..first + field_registers(instruction), 4),
                _ => (span(operand), operand.kind.data.size()),
            };
            for register in registers {
                if access != Access::Write {
                    self.read(register, size);
                }
                if writes {
                    self.write(register, size);
                }
            }
            return;
        }
        for register in base(operand).into_iter().chain(operand.index) {
            self.read(register, 4);
        }
        if let Some((register, _)) = stepping(operand) {
            self.write(register, 4);
        }
        let operation = instruction.opcode.operation();
        let is_address = matches!(operation, Operation::MoveAddress | Operation::PushAddress);
        let is_accessed = !is_immediate(operand) && access != Access::Branch && !is_address;
        self.loads |= is_indirect(operand) || (is_accessed && access != Access::Write);
        self.stores |= writes;
    }

    fn slot_operand(&mut self, of: &Instruction, index: usize, slots: impl Iterator<Item = Cell>) {
        let operand = &of.operands[index];
        let writes = is_written(of, index);
        let is_whole_write = operand.kind.access == Access::Write && operand.kind.data.size() >= 4;
        for slot in slots.map(Set::whole) {
            if is_indirect(operand) || !is_whole_write {
                self.uses |= slot;
            }
            if writes && !is_indirect(operand) {
                self.define(slot);
            }
        }
        if is_indirect(operand) {
            self.loads = true;
            self.stores |= writes;
            operand.index.into_iter().for_each(|x| self.read(x, 4));
        }
    }

    /// PUSHR and POPR.
    fn register_list(&mut self, instruction: &Instruction, slots: impl Iterator<Item = Cell>) {
        let pushes = instruction.opcode == Opcode::PUSHR;
        let mask = constant(&instruction.operands[0]).map(|mask| mask as u16);
        let listed = (0..SP).filter(|register| mask.unwrap_or(0) & 1 << register != 0);
        for (register, slot) in listed.zip(slots) {
            if pushes {
                self.read(register, 4);
                self.define(Set::whole(slot));
                self.copies.push((Cell::Register(register), slot));
            } else {
                self.uses |= Set::whole(slot);
                self.write(register, 4);
                self.copies.push((slot, Cell::Register(register)));
            }
        }
        self.only_copies = !self.copies.is_empty() && !self.stores;
        if self.copies.is_empty() && mask != Some(0) {
            let registers = Set::registers(mask.unwrap_or(!0));
            (self.loads, self.stores) = (true, true);
            match (pushes, mask) {
                (true, _) => self.uses |= registers,
                (false, Some(_)) => self.define(registers),
                (false, None) => self.changes |= registers,
            }
        }
    }
}

/// How many registers a bit field may lie in.
fn field_registers(instruction: &Instruction) -> u8 {
    let is_one_bit = instruction.opcode.operation() == Operation::BranchOnBit;
    1 + u8::from(!is_one_bit && field_end(instruction).is_none_or(|end| end > 32))
}
