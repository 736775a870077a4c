//! What kind of data an input is, to judge by the instruction that reads it.

use vaxeq_vax::asm::{Mode, Operand};
use vaxeq_vax::isa::{Access, DataType, Operation};

use crate::behaviour::code::Step;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    Integer,
    Float(DataType),
    Packed,
    Digits,
    Text,
}

/// What an instruction takes `length` bytes that it reads to be.
pub fn sort(step: &Step, length: u32) -> Sort {
    use Operation::*;
    let opcode = step.instruction.opcode;
    let float = opcode
        .operands()
        .iter()
        .take(1)
        .map(|operand| operand.data)
        .find(|data| data.is_float() && data.size() == length);
    // A string can be as short as the counts and characters that go with it.
    let in_memory = |operand: &&Operand| {
        !matches!(
            operand.mode,
            Mode::Literal | Mode::Immediate | Mode::Register(_)
        )
    };
    let mut scalars = step
        .instruction
        .operands
        .iter()
        .filter(in_memory)
        .filter(|operand| operand.kind.access == Access::Read);
    let is_count = scalars.any(|operand| operand.kind.data.size() == length);
    match opcode.operation() {
        SeparateToPacked | TrailingToPacked => Sort::Digits,
        AddPacked | SubtractPacked | MultiplyPacked | DividePacked | MovePacked | ComparePacked
        | ShiftPacked | PackedToLong | PackedToSeparate | PackedToTrailing | EditPacked => {
            Sort::Packed
        }
        MoveChars | CompareChars | LocateChar | MatchChars | ScanChars | MoveTranslated
        | MoveTranslatedUntil | Crc
            if !is_count =>
        {
            Sort::Text
        }
        _ if !matches!(length, 1 | 2 | 4 | 8 | 16) => Sort::Text,
        _ => float.map_or(Sort::Integer, Sort::Float),
    }
}
