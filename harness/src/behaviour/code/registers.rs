//! Which registers an instruction reads and writes.

use vaxeq_vax::asm::{Instruction, Mode, Operand};
use vaxeq_vax::isa::{Access, Opcode, Operation, SP};

pub const R0_TO_R11: u16 = 0x0FFF;
pub const R0_TO_AP: u16 = 0x1FFF;

/// The registers in a set, lowest first.
pub fn numbers(set: u16) -> impl Iterator<Item = usize> {
    let rest = std::iter::successors(Some(set), |rest| Some(rest & rest.wrapping_sub(1)));
    rest.take_while(|&rest| rest != 0)
        .map(|rest| rest.trailing_zeros() as usize)
}

/// Sets of registers, one bit each.
#[derive(Clone, Copy, Default)]
pub struct RegisterUse {
    pub reads: u16,
    pub writes: u16,
    /// Those read to form an address, other than as an index.
    pub bases: u16,
    pub indexes: u16,
    /// Those that an autoincrement or autodecrement moves, and nothing else writes.
    pub stepped: u16,
    /// Some operand is reached through a pointer in memory.
    pub defers: bool,
    /// Those loaded from the stack, as when a routine restores what it saved.
    pub pops: u16,
    /// Those copied to the stack.
    pub pushes: u16,
}

impl RegisterUse {
    pub fn of(instruction: &Instruction) -> Self {
        let mut found = Self {
            writes: implied_writes(instruction.opcode),
            ..Self::default()
        };
        for operand in &instruction.operands {
            found.indexes |= operand.index.map_or(0, |index| 1 << index);
            found.defers |= matches!(
                operand.mode,
                Mode::IncrementDeferred(_)
                    | Mode::Displacement { deferred: true, .. }
                    | Mode::Relative { deferred: true, .. }
            );
            match operand.mode {
                Mode::Register(first) => {
                    let registers =
                        (((1u32 << operand.kind.data.size().div_ceil(4)) - 1) << first) as u16;
                    if operand.kind.access != Access::Write {
                        found.reads |= registers;
                    }
                    if matches!(operand.kind.access, Access::Write | Access::Modify) {
                        found.writes |= registers;
                    }
                }
                Mode::Deferred(register) | Mode::Displacement { register, .. } => {
                    found.bases |= 1 << register
                }
                Mode::Decrement(register)
                | Mode::Increment(register)
                | Mode::IncrementDeferred(register) => {
                    found.bases |= 1 << register;
                    found.stepped |= 1 << register;
                }
                _ => {}
            }
        }
        found.reads |= found.bases | found.indexes;
        (found.writes, found.stepped) =
            (found.writes | found.stepped, found.stepped & !found.writes);
        if instruction.opcode.operation() == Operation::Move
            && instruction.operands[0].mode == Mode::Increment(SP)
        {
            found.pops = found.writes;
        }
        let pushes = |operand: &Operand| operand.mode == Mode::Decrement(SP);
        if instruction.opcode == Opcode::PUSHL || instruction.operands.last().is_some_and(pushes) {
            found.pushes = found.reads & !found.bases;
        }
        found
    }
}

fn implied_writes(opcode: Opcode) -> u16 {
    use Operation::*;
    let six = opcode.operands().len() == 6;
    match opcode.operation() {
        Call | LocateChar => 0b11,
        MoveChars | MoveTranslated | MoveTranslatedUntil | MultiplyPacked | DividePacked
        | EditPacked => 0b11_1111,
        AddPacked | SubtractPacked if six => 0b11_1111,
        Polynomial if opcode != Opcode::POLYF => 0b11_1111,
        CompareChars | ScanChars | MatchChars | Crc | Polynomial | AddPacked | SubtractPacked
        | MovePacked | ComparePacked | ShiftPacked | LongToPacked | PackedToLong
        | PackedToSeparate | SeparateToPacked | PackedToTrailing | TrailingToPacked => 0b1111,
        _ => 0,
    }
}
