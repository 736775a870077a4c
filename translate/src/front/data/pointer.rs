//! Follows an address that was loaded into a register, to see how far from it the code reaches.

use std::ops::Range;

use rustc_hash::FxHashMap;
use vaxeq_vax::asm::{Assembly, Instruction, Mode, Operand, StatementKind};
use vaxeq_vax::isa::{AP, Access, Operation};

use crate::front::symbols::place_of;
use crate::name_map::Place;

/// A pointer that lives through more instructions than this is taken to go anywhere.
const MOST_FOLLOWED: usize = 48;

pub fn literal(operand: &Operand) -> Option<i32> {
    let is_literal = matches!(operand.mode, Mode::Literal | Mode::Immediate);
    operand
        .expression
        .as_ref()
        .filter(|_| is_literal)?
        .value
        .absolute()
}

/// The bytes, counted from its address, that an instruction touches through a memory operand.
pub fn bytes_touched(instruction: &Instruction, position: usize) -> Option<Range<i64>> {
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

pub struct Pointers<'a> {
    assembly: &'a Assembly,
    /// The statement at each place, built on first use.
    statements: FxHashMap<Place, usize>,
}

impl<'a> Pointers<'a> {
    pub fn new(assembly: &'a Assembly) -> Self {
        Self {
            assembly,
            statements: FxHashMap::default(),
        }
    }

    /// The bytes reached through `register` after statement `start` loads it, if that is bounded.
    pub fn follow(&mut self, start: usize, register: u8) -> Option<Range<i64>> {
        if register >= AP {
            return None;
        }
        let statements = &self.assembly.statements;
        if self.statements.is_empty() {
            let sized = statements
                .iter()
                .enumerate()
                .filter(|(_, statement)| statement.size > 0);
            let places = sized.map(|(index, s)| {
                (
                    Place {
                        psect: s.psect,
                        offset: s.offset,
                    },
                    index,
                )
            });
            self.statements = places.collect();
        }
        let after = |index: usize| {
            let statement = &statements[index];
            Place {
                psect: statement.psect,
                offset: statement.offset + statement.size,
            }
        };
        let mut reach = 0..1;
        let mut seen = Vec::new();
        let mut pending = vec![after(start)];
        while let Some(place) = pending.pop() {
            if seen.contains(&place)
                || place.offset == self.assembly.module.psects[place.psect].size
            {
                continue;
            }
            seen.push(place);
            let index = *self
                .statements
                .get(&place)
                .filter(|_| seen.len() <= MOST_FOLLOWED)?;
            let StatementKind::Instruction(instruction) = &statements[index].kind else {
                return None;
            };
            match effect(instruction, register, &mut reach) {
                Effect::Loses => return None,
                Effect::Overwrites => {}
                Effect::Keeps => successors(instruction, register, after(index), &mut pending)?,
            }
        }
        Some(reach)
    }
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
        pending.push(place_of(&target.expression.as_ref()?.value)?);
    }
    if !matches!(instruction.opcode.mnemonic(), "BRB" | "BRW") {
        pending.push(next);
    }
    Some(())
}

fn effect(instruction: &Instruction, pointer: u8, reach: &mut Range<i64>) -> Effect {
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
        *reach =
            reach.start.min(displacement + bytes.start)..reach.end.max(displacement + bytes.end);
    }
    effect
}
