//! Facts about a single operand or statement, which need no analysis.

use vaxeq_vax::asm::{Expression, Instruction, Mode, Operand, Piece, Statement, StatementKind};
use vaxeq_vax::isa::{AP, Access, Opcode, Operation, PC};
use vaxeq_vax::object::Value;

use crate::name_map::Place;

/// Where an address in the module is. An offset before the start of its psect wraps round.
pub fn place_of(value: &Value) -> Option<Place> {
    match *value {
        Value::Relative { psect, offset } => Some(Place {
            psect,
            offset: offset as u32,
        }),
        _ => None,
    }
}

/// As [`place_of`], unless it lies before the start of its psect.
pub fn place_in_psect(value: &Value) -> Option<Place> {
    place_of(value).filter(|place| place.offset.cast_signed() >= 0)
}

pub fn is_immediate(operand: &Operand) -> bool {
    matches!(operand.mode, Mode::Literal | Mode::Immediate)
}

/// The value of an integer immediate, zero-extended from the operand's size.
pub fn constant(operand: &Operand) -> Option<u32> {
    let value = operand.expression.as_ref()?.value.absolute()? as u32;
    let unused_bits = 32 - 8 * operand.kind.data.size().min(4);
    (is_immediate(operand) && !operand.kind.data.is_float())
        .then_some(value << unused_bits >> unused_bits)
}

/// The register that a memory operand's address comes from.
pub fn base(operand: &Operand) -> Option<u8> {
    match operand.mode {
        Mode::Deferred(register)
        | Mode::Decrement(register)
        | Mode::Increment(register)
        | Mode::IncrementDeferred(register)
        | Mode::Displacement { register, .. } => Some(register),
        _ => None,
    }
}

/// The register that the operand steps, and by how much.
pub fn stepping(operand: &Operand) -> Option<(u8, i32)> {
    let size = operand.kind.data.size() as i32;
    match operand.mode {
        Mode::Decrement(register) => Some((register, -size)),
        Mode::Increment(register) => Some((register, size)),
        Mode::IncrementDeferred(register) => Some((register, 4)),
        _ => None,
    }
}

/// What is added to the base register, if the assembler knew it.
pub fn displacement(operand: &Operand) -> Option<i32> {
    match (operand.mode, &operand.expression) {
        (Mode::Displacement { .. }, Some(expression)) => expression.value.absolute(),
        _ => Some(0),
    }
}

/// Whether the operand's address is fetched from memory.
pub fn is_indirect(operand: &Operand) -> bool {
    matches!(
        operand.mode,
        Mode::IncrementDeferred(_)
            | Mode::Displacement { deferred: true, .. }
            | Mode::Relative { deferred: true, .. }
    )
}

/// The size of what the operand reads or writes at exactly its base plus its displacement.
pub fn accessed_size(operand: &Operand) -> Option<u32> {
    match operand.kind.access {
        _ if is_indirect(operand) => Some(4),
        Access::Address | Access::Field => None,
        _ => operand.index.is_none().then(|| operand.kind.data.size()),
    }
}

/// The address of an operand that involves no register and no fetch.
pub fn fixed_address(operand: &Operand) -> Option<&Value> {
    let is_fixed = matches!(
        operand.mode,
        Mode::Relative {
            deferred: false,
            ..
        } | Mode::Absolute
            | Mode::General
            | Mode::Branch
    );
    let expression = operand.expression.as_ref()?;
    (is_fixed && operand.index.is_none()).then_some(&expression.value)
}

/// The registers that an operand in register mode covers.
pub fn span(operand: &Operand) -> std::ops::Range<u8> {
    match operand.mode {
        Mode::Register(first) => first..first + operand.kind.data.size().div_ceil(4) as u8,
        _ => 0..0,
    }
}

/// Whether an instruction changes the operand with this index, or the memory that it addresses.
pub fn is_written(instruction: &Instruction, index: usize) -> bool {
    use Operation::*;
    let opcode = instruction.opcode;
    match instruction.operands[index].kind.access {
        Access::Write | Access::Modify => true,
        Access::Field => match opcode.operation() {
            BranchOnBit => !matches!(opcode, Opcode::BBS | Opcode::BBC),
            operation => operation == InsertField,
        },
        Access::Address => match opcode.operation() {
            InsertQueue | InsertRelative | RemoveQueue | RemoveRelative => true,
            MoveChars | MoveTranslated | MoveTranslatedUntil | MovePacked | AddPacked
            | SubtractPacked | MultiplyPacked | DividePacked | ShiftPacked | LongToPacked
            | PackedToSeparate | PackedToTrailing | SeparateToPacked | TrailingToPacked
            | EditPacked => index + 1 == instruction.operands.len(),
            _ => false,
        },
        Access::Read | Access::Branch => false,
    }
}

/// Whether the operand is the address of a string of no bytes, as in `MOVC5 #0,(SP),...`.
pub fn is_unused_address(instruction: &Instruction, index: usize) -> bool {
    instruction.opcode == Opcode::MOVC5
        && index == 1
        && constant(&instruction.operands[0]) == Some(0)
        && stepping(&instruction.operands[1]).is_none()
}

/// Whether an operand is read from an address that need not be memory.
pub fn may_miss(operand: &Operand) -> bool {
    let is_computed = is_indirect(operand) || base(operand).is_some_and(|register| register < AP);
    let is_number = fixed_address(operand).is_some_and(|address| address.absolute().is_some());
    operand.kind.access == Access::Read && (is_computed || is_number)
}

/// Where an instruction's bit field ends, if it has one and that is a constant.
pub fn field_end(instruction: &Instruction) -> Option<u32> {
    let operands = &instruction.operands;
    let base = operands
        .iter()
        .position(|o| o.kind.access == Access::Field)?;
    match operands[..base] {
        [ref position] => constant(position)?.checked_add(1),
        [.., ref position, ref size] => constant(position)?.checked_add(constant(size)?),
        [] => None,
    }
}

/// Whether an operand involves a register in any way.
pub fn names(operand: &Operand, register: u8) -> bool {
    base(operand) == Some(register)
        || operand.index == Some(register)
        || span(operand).contains(&register)
}

/// Whether an operand names the PC, so that only its bytes say what it means.
pub fn names_pc(operand: &Operand) -> bool {
    base(operand) == Some(PC) || span(operand).contains(&PC)
}

/// Whether the VAX allows an operand's mode for its kind.
pub fn is_allowed(operand: &Operand) -> bool {
    let access = operand.kind.access;
    let indexable = !matches!(operand.mode, Mode::Literal | Mode::Register(_));
    let suits_access = match operand.mode {
        Mode::Literal => access == Access::Read,
        Mode::Register(_) => access != Access::Address,
        _ => !(is_immediate(operand) && matches!(access, Access::Write | Access::Modify)),
    };
    suits_access && !names_pc(operand) && operand.index.is_none_or(|x| indexable && x != PC)
}

/// Whether control can pass from an instruction to the one after it.
pub fn goes_on(instruction: &Instruction) -> bool {
    use Operation::{Breakpoint, Customer, Jump, Privileged, Rei, Ret, Rsb};
    !matches!(
        instruction.opcode.operation(),
        Ret | Rsb | Rei | Jump | Privileged | Breakpoint | Customer
    )
}

/// Calls `visit` on each expression written in a statement.
pub fn each_expression<'a>(statement: &'a Statement, mut visit: impl FnMut(&'a Expression)) {
    match &statement.kind {
        StatementKind::Instruction(instruction) => {
            instruction
                .operands
                .iter()
                .filter_map(|operand| operand.expression.as_ref())
                .for_each(visit);
        }
        StatementKind::Specifiers { operands, .. } => {
            operands
                .iter()
                .filter_map(|operand| operand.expression.as_ref())
                .for_each(visit);
        }
        StatementKind::Data { items, .. } => items.iter().for_each(|item| visit(&item.value)),
        StatementKind::Text { pieces, .. } => {
            for piece in pieces {
                if let Piece::Byte(byte) = piece {
                    visit(byte);
                }
            }
        }
        StatementKind::Block { count: only, .. }
        | StatementKind::Equate { value: only, .. }
        | StatementKind::Entry { mask: only } => visit(only),
        _ => {}
    }
}
