//! How far from an operand's address the code reaches, following one that is put in a register.

use std::ops::Range;

use vaxeq_vax::asm::{Instruction, Mode, Operand};
use vaxeq_vax::isa::{AP, Access, Operation};

use crate::front::flow::Layout;
use crate::name_map::Place;
use crate::operand::{fixed_address, is_immediate, place_in_psect};

/// A pointer that lives through more instructions than this is taken to go anywhere.
const MOST_FOLLOWED: usize = 48;

fn literal(operand: &Operand) -> Option<i32> {
    let value = &operand.expression.as_ref()?.value;
    value.absolute().filter(|_| is_immediate(operand))
}

/// The bytes, counted from its address, that an instruction touches through a memory operand.
fn bytes_touched(instruction: &Instruction, position: usize) -> Option<Range<i64>> {
    let operands = &instruction.operands;
    match operands[position].kind.access {
        Access::Read | Access::Write | Access::Modify => {
            Some(0..i64::from(operands[position].kind.data.size()))
        }
        Access::Field => {
            let (first, width) = match operands[..position] {
                [ref first] => (literal(first)?, 1),
                [.., ref first, ref width] => (literal(first)?, literal(width)? & 0xFF),
                [] => return None,
            };
            Some(i64::from(first) >> 3..(i64::from(first) + i64::from(width) + 7) >> 3)
        }
        Access::Address | Access::Branch => None,
    }
}

/// What an instruction does with the pointer.
enum Effect {
    Keeps,
    Overwrites,
    /// Moves it, copies it or lets other code see it.
    Loses,
}

/// The bytes, counted from its address, that can be reached through an operand at a fixed address,
/// if they are bounded. The instruction ends at `after`.
pub fn exact_reach(
    layout: &Layout,
    instruction: &Instruction,
    position: usize,
    after: Place,
) -> Option<Range<i64>> {
    let operand = &instruction.operands[position];
    if let Mode::Relative { deferred: true, .. } = operand.mode {
        return Some(0..4);
    }
    fixed_address(operand)?;
    match (
        instruction.opcode.operation(),
        instruction.operands.last()?.mode,
    ) {
        (Operation::MoveAddress, Mode::Register(register)) => follow(layout, after, register),
        _ => bytes_touched(instruction, position),
    }
}

/// The bytes reached through `register` from `start` on, if they are bounded.
fn follow(layout: &Layout, start: Place, register: u8) -> Option<Range<i64>> {
    if register >= AP {
        return None;
    }
    let mut reach = None;
    let (mut pending, mut seen) = (vec![start], Vec::new());
    while let Some(place) = pending.pop() {
        if seen.contains(&place) || place.offset == layout.assembly.module.psects[place.psect].size
        {
            continue;
        }
        seen.push(place);
        let (index, instruction) = layout
            .instruction_at(place)
            .filter(|_| seen.len() <= MOST_FOLLOWED)?;
        let after = Place::end_of(&layout.assembly.statements[index]);
        match effect(instruction, register, &mut reach) {
            Effect::Loses => return None,
            Effect::Overwrites => {}
            Effect::Keeps => successors(instruction, register, after, &mut pending)?,
        }
    }
    Some(reach.unwrap_or_default())
}

fn successors(
    instruction: &Instruction,
    register: u8,
    next: Place,
    pending: &mut Vec<Place>,
) -> Option<()> {
    match instruction.opcode.operation() {
        // R0 and R1 are results; a caller may count on no other register.
        Operation::Ret => return (register > 1).then_some(()),
        Operation::Rsb
        | Operation::Jump
        | Operation::Case
        | Operation::Customer
        | Operation::Call
        | Operation::Subroutine => return None,
        Operation::PushRegisters | Operation::PopRegisters => return None,
        _ => {}
    }
    for target in instruction
        .operands
        .iter()
        .filter(|operand| operand.mode == Mode::Branch)
    {
        pending.push(place_in_psect(&target.expression.as_ref()?.value)?);
    }
    if !matches!(instruction.opcode.mnemonic(), "BRB" | "BRW") {
        pending.push(next);
    }
    Some(())
}

fn effect(instruction: &Instruction, pointer: u8, reach: &mut Option<Range<i64>>) -> Effect {
    let mut effect = Effect::Keeps;
    for (position, operand) in instruction.operands.iter().enumerate() {
        let (displacement, deferred) = match operand.mode {
            _ if operand.index == Some(pointer) => return Effect::Loses,
            Mode::Register(register) => {
                let size = operand.kind.data.size();
                let span = if operand.kind.access == Access::Field {
                    2
                } else {
                    size.div_ceil(4)
                };
                if (u32::from(register)..u32::from(register) + span).contains(&u32::from(pointer)) {
                    if operand.kind.access != Access::Write || size < 4 {
                        return Effect::Loses;
                    }
                    effect = Effect::Overwrites;
                }
                continue;
            }
            Mode::Decrement(register)
            | Mode::Increment(register)
            | Mode::IncrementDeferred(register)
                if register == pointer =>
            {
                return Effect::Loses;
            }
            Mode::Deferred(register) if register == pointer => (Some(0), false),
            Mode::Displacement {
                register, deferred, ..
            } if register == pointer => (
                operand
                    .expression
                    .as_ref()
                    .and_then(|expression| expression.value.absolute()),
                deferred,
            ),
            _ => continue,
        };
        let bytes = match deferred {
            true => Some(0..4),
            false => bytes_touched(instruction, position).filter(|_| operand.index.is_none()),
        };
        let (Some(displacement), Some(bytes)) = (displacement.map(i64::from), bytes) else {
            return Effect::Loses;
        };
        let bytes = displacement + bytes.start..displacement + bytes.end;
        let known = reach.get_or_insert(bytes.clone());
        *known = known.start.min(bytes.start)..known.end.max(bytes.end);
    }
    effect
}

/// The length of a string operand, where the nearest length before it is a literal.
pub fn literal_length(instruction: &Instruction, position: usize) -> Option<u32> {
    use Operation::{
        CompareChars, LocateChar, MatchChars, MoveChars, MoveTranslated, MoveTranslatedUntil,
        ScanChars,
    };
    let is_string = matches!(
        instruction.opcode.operation(),
        MoveChars
            | CompareChars
            | LocateChar
            | MatchChars
            | ScanChars
            | MoveTranslated
            | MoveTranslatedUntil
    );
    let is_length =
        |operand: &&Operand| operand.kind.access == Access::Read && operand.kind.data.size() == 2;
    let length = instruction.operands[..position]
        .iter()
        .rfind(is_length)
        .filter(|_| is_string)?;
    literal(length).map(|length| length.cast_unsigned() & 0xFFFF)
}
