//! The memory that string, decimal, queue and polynomial instructions reach.

use std::rc::Rc;

use vaxeq_vax::asm::Instruction;
use vaxeq_vax::isa::{Opcode, Operation};

use super::cells::Cell;
use super::execute::Found;
use super::linear::Linear;
use super::locals::Roots;
use super::state::{Flags, State, Tag, Tags, Value, stack_offset};
use super::{Event, Tracer, Use};
use crate::operand::is_written;

/// How far an address operand reaches. A `usize` is the operand that gives its length.
#[derive(Clone, Copy)]
enum Reach {
    /// Characters, all of which are passed over.
    All(usize),
    /// Characters, at one of which the instruction may stop.
    Until(usize),
    /// Digits, with this many bytes for their sign.
    Digits(usize, i64),
    Packed(usize),
    Fixed(i64),
    Unknown,
}

const TABLE: Reach = Reach::Fixed(256);

/// Each address operand, its reach, and the register that is left pointing into it.
fn addresses(opcode: Opcode) -> &'static [(usize, Reach, Option<u8>)] {
    use Opcode::*;
    use Reach::{All, Digits, Fixed, Packed, Unknown, Until};
    const R1: Option<u8> = Some(1);
    const R3: Option<u8> = Some(3);
    const R5: Option<u8> = Some(5);
    match opcode {
        MOVC3 => &[(1, All(0), R1), (2, All(0), R3)],
        MOVC5 => &[(1, Until(0), R1), (4, All(3), R3)],
        CMPC3 => &[(1, Until(0), R1), (2, Until(0), R3)],
        CMPC5 => &[(1, Until(0), R1), (4, Until(3), R3)],
        MOVTC => &[(1, Until(0), R1), (3, TABLE, R3), (5, All(4), R5)],
        MOVTUC => &[(1, Until(0), R1), (3, TABLE, R3), (5, Until(4), R5)],
        LOCC | SKPC => &[(2, Until(1), R1)],
        SCANC | SPANC => &[(1, Until(0), R1), (2, TABLE, R3)],
        MATCHC => &[(1, Until(0), R1), (3, Until(2), R3)],
        CRC => &[(0, Fixed(64), None), (3, All(2), R3)],
        MOVP | CMPP3 => &[(1, Packed(0), R1), (2, Packed(0), R3)],
        CMPP4 | ADDP4 | SUBP4 => &[(1, Packed(0), R1), (3, Packed(2), R3)],
        ADDP6 | SUBP6 | MULP | DIVP => {
            &[(1, Packed(0), R1), (3, Packed(2), R3), (5, Packed(4), R5)]
        }
        CVTPL => &[(1, Packed(0), R1)],
        CVTLP => &[(2, Packed(1), R3)],
        ASHP => &[(2, Packed(1), R1), (5, Packed(4), R3)],
        CVTPS => &[(1, Packed(0), R1), (3, Digits(2, 1), R3)],
        CVTSP => &[(1, Digits(0, 1), R1), (3, Packed(2), R3)],
        CVTPT => &[(1, Packed(0), R1), (2, TABLE, None), (4, Digits(3, 0), R3)],
        CVTTP => &[(1, Digits(0, 0), R1), (2, TABLE, None), (4, Packed(3), R3)],
        EDITPC => &[(1, Packed(0), R1), (2, Unknown, R3), (3, Unknown, R5)],
        INSQUE | INSQHI | INSQTI => &[(0, Fixed(8), None), (1, Fixed(8), None)],
        REMQUE | REMQHI | REMQTI => &[(0, Fixed(8), None)],
        _ => &[],
    }
}

impl Tracer<'_> {
    pub(super) fn touch_strings(
        &mut self,
        instruction: &Instruction,
        found: &[Found],
        state: &mut State,
    ) {
        use Operation::*;
        let operation = instruction.opcode.operation();
        let usage = if operation == MoveChars {
            Use::Copy
        } else {
            Use::Integer
        };
        for &(index, reach, register) in addresses(instruction.opcode) {
            let address = found[index].sum();
            let size = self.size(reach, found);
            self.touch_bytes(
                state,
                &address,
                size.clone(),
                usage,
                is_written(instruction, index),
            );
            if let Some(register) = register {
                self.leave_pointer(state, register, reach, address, size);
            }
        }
        match operation {
            MoveChars => self.note(Event::Moved(found[1].sum(), found[found.len() - 1].sum())),
            LocateChar | ScanChars | MatchChars => {
                let sides = [self.register(state, 0), 0.into()];
                state.flags = Some(Rc::new(Flags {
                    sides,
                    size: 4,
                    is_comparison: false,
                }));
            }
            InsertQueue | InsertRelative | RemoveQueue | RemoveRelative => {
                found
                    .iter()
                    .for_each(|operand| self.note(Event::Kept(operand.sum())));
            }
            Polynomial => {
                let data = instruction.operands[0].kind.data;
                let step = i64::from(data.size());
                let degree = self.length(&found[1]);
                let coefficient = found[2].sum() + self.locals.between(0, degree) * step;
                self.touch_bytes(state, &coefficient, step.into(), Use::Float(data), false);
                state.set(Cell::Register(0), self.unknown(Tag::Float(data)));
            }
            _ => {}
        }
    }

    fn length(&mut self, operand: &Found) -> Linear {
        self.note_number(&operand.sum());
        self.narrow(operand.sum(), 2, false)
    }

    fn size(&mut self, reach: Reach, found: &[Found]) -> Linear {
        match reach {
            Reach::All(length) | Reach::Until(length) => self.length(&found[length]),
            Reach::Digits(length, sign) => self.length(&found[length]) + sign,
            Reach::Packed(length) => {
                let digits = self.length(&found[length]);
                self.locals.quotient(&digits, 2) + 1
            }
            Reach::Fixed(size) => size.into(),
            Reach::Unknown => self.locals.unknown(Roots::new()),
        }
    }

    /// After characters, the register before the pointer holds how many are left.
    fn leave_pointer(
        &mut self,
        state: &mut State,
        register: u8,
        reach: Reach,
        address: Linear,
        size: Linear,
    ) {
        let pointer = match reach {
            Reach::Until(_) => {
                let left = self.locals.between(0, size.clone());
                self.locals.last().is_fresh = true;
                self.locals.last().stops.push((left.clone(), left.clone()));
                state.set(Cell::Register(register - 1), Value::integer(left.clone()));
                address + size - left
            }
            Reach::All(_) | Reach::Unknown => address + size,
            _ => address,
        };
        state.set(Cell::Register(register), Value::integer(pointer));
    }

    /// An access that is not a single value. What the stack holds there is followed no further.
    pub(super) fn touch_bytes(
        &mut self,
        state: &mut State,
        address: &Linear,
        size: Linear,
        usage: Use,
        is_written: bool,
    ) {
        if is_written {
            return self.overwrite(state, address, size, usage, Tags::of(Tag::Unset));
        }
        if let (Use::Copy, Some(start), Some(size)) = (usage, stack_offset(address), size.number())
        {
            for (_, value) in Self::stack_cells(state, start..start + size) {
                self.keep(&value);
            }
        }
        self.touch(state, address, size, usage, None);
    }
}
