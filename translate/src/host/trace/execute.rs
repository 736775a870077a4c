//! What an instruction does to a trace's state. Most give a result of which nothing is known.

use std::rc::Rc;

use vaxeq_vax::asm::{Instruction, Operand};
use vaxeq_vax::isa::{Access, DataType, Opcode, Operation, SP};

use super::cells::Cell;
use super::linear::Linear;
use super::location::Location;
use super::state::{Flags, State, Tag, Value};
use super::{Event, Tracer, Use};
use crate::front::flow::{flags_written, registers_written};
use crate::operand::is_written;

/// A sum of more is a total, and no length.
const MOST_TERMS: usize = 6;

/// An operand once it has been found, and read if the instruction reads it.
pub struct Found {
    pub at: Location,
    /// For an address operand, the address.
    pub values: Vec<Value>,
}

impl Found {
    pub fn sum(&self) -> Linear {
        self.values
            .first()
            .map(|value| value.sum.clone())
            .unwrap_or_default()
    }
}

fn usage(instruction: &Instruction, operand: &Operand) -> Use {
    use Operation::{Clear, Move, Push, Test};
    match (instruction.opcode.operation(), operand.kind.data) {
        (_, data) if data.is_float() => Use::Float(data),
        (Move | Push | Clear | Test, data) if data.size() >= 4 => Use::Copy,
        _ => Use::Integer,
    }
}

/// A floating-point number may still be one after integer instructions change its sign or exponent.
fn floats_kept(instruction: &Instruction, found: &[Found]) -> Vec<Tag> {
    use Operation::{Add, BitClear, BitSet, Subtract, Xor};
    let is_change = matches!(
        instruction.opcode.operation(),
        Add | Subtract | BitClear | BitSet | Xor
    ) && !instruction.operands[0].kind.data.is_float();
    let tags = found
        .iter()
        .take(2)
        .filter(|_| is_change)
        .flat_map(|operand| operand.values[0].tags.iter());
    tags.copied()
        .filter(|tag| matches!(tag, Tag::Float(_)))
        .collect()
}

impl Tracer<'_> {
    pub(super) fn operands(&mut self, instruction: &Instruction, state: &mut State) -> Vec<Found> {
        let find = |operand: &Operand| {
            let at = self.locate(operand, state);
            let values = match (operand.kind.access, &at) {
                (Access::Read | Access::Modify, _) => self.read(
                    state,
                    &at,
                    operand.kind.data.size(),
                    usage(instruction, operand),
                ),
                (Access::Address | Access::Field, Location::Memory(address)) => {
                    vec![Value::integer(address.clone())]
                }
                _ => vec![self.unknown(Tag::Integer)],
            };
            if let Location::Register(number) = at
                && let Some(value) = state.cells.get_mut(Cell::Register(number))
                && value.tags.contains(&Tag::Unread)
            {
                Rc::make_mut(value).tags.retain(|&tag| tag != Tag::Unread);
            }
            Found { at, values }
        };
        instruction.operands.iter().map(find).collect()
    }

    pub(super) fn execute(&mut self, instruction: &Instruction, state: &mut State) {
        let found = self.operands(instruction, state);
        if self
            .program
            .node(self.point)
            .code()
            .is_some_and(|code| !code.is_pure())
        {
            found
                .iter()
                .for_each(|operand| self.pass(state, &operand.values[0], "a rule's C"));
        }
        if flags_written(instruction.opcode) != 0 {
            state.flags = None;
        }
        let written = registers_written(instruction);
        for number in (0..6).filter(|number| written >> number & 1 == 1) {
            state.set(Cell::Register(number), self.unknown(Tag::Integer));
        }
        self.touch_strings(instruction, &found, state);
        self.touch_field(instruction, &found, state);
        let mut result = self.result(instruction, &found);
        let kept = floats_kept(instruction, &found);
        for (operand, Found { at, .. }) in instruction.operands.iter().zip(&found) {
            if matches!(operand.kind.access, Access::Write | Access::Modify) {
                let mut values = self.of_type(result.take(), operand.kind.data);
                values[0].tags.extend(kept.iter().copied());
                let size = operand.kind.data.size();
                self.set_flags(instruction, &found, &values[0], size, state);
                self.write(state, at, size, usage(instruction, operand), values);
            }
        }
        self.finish(instruction, &found, state);
    }

    /// A result as the longwords of its type.
    fn of_type(&mut self, result: Option<Vec<Value>>, data: DataType) -> Vec<Value> {
        let mut values = result.filter(|_| !data.is_float()).unwrap_or_default();
        let tag = if data.is_float() {
            Tag::Float(data)
        } else {
            Tag::Low
        };
        let is_wide = data.size() > 4;
        while values.len() < data.size().div_ceil(4) as usize {
            values.push(self.unknown(if is_wide || data.is_float() {
                tag
            } else {
                Tag::Integer
            }));
        }
        if data == DataType::F {
            values[0].tags.insert(Tag::Unread);
        }
        if data == DataType::Quad {
            for (value, half) in values.iter_mut().zip([Tag::Low, Tag::High]) {
                value
                    .tags
                    .retain(|tag| matches!(tag, Tag::Input(_) | Tag::Read(_) | Tag::Float(_)));
                value.tags.insert(half);
            }
        }
        values
    }

    /// What goes in the first operand that is written, if anything is known of it.
    fn result(&mut self, instruction: &Instruction, found: &[Found]) -> Option<Vec<Value>> {
        use Operation::*;
        let data = instruction.operands.first()?.kind.data;
        let sum = |index: usize| found[index].sum();
        let result = match instruction.opcode.operation() {
            Move | MoveAddress => return Some(found[0].values.clone()),
            _ if data.is_float() => return None,
            Clear => 0.into(),
            Add | AddInterlocked => sum(1) + sum(0),
            Subtract => sum(1) - sum(0),
            Increment => sum(0) + 1,
            Decrement | SubtractOneBranch => sum(0) - 1,
            AddOneBranch => sum(1) + 1,
            AddCompareBranch => sum(2) + sum(1),
            Negate => sum(0) * -1,
            Multiply => self.product(sum(0), sum(1))?,
            Divide => self
                .locals
                .quotient(&sum(1), sum(0).number().filter(|&divisor| divisor > 0)?),
            Index => self.product(sum(0) + sum(4), sum(3))?,
            ZeroExtend => self.narrow(sum(0), data.size(), false),
            Convert if data.size() < instruction.operands[1].kind.data.size() => {
                self.narrow(sum(0), data.size(), true)
            }
            Convert => sum(0),
            Shift if instruction.opcode == Opcode::ASHL => self.shifted(sum(1), sum(0))?,
            BitClear => self.masked(sum(1), sum(0), data.size()),
            BitSet => self.locals.unknown(self.locals.roots(&sum(1))),
            ExtractField if instruction.opcode == Opcode::EXTZV => {
                let bits = sum(1).number().filter(|bits| (0..31).contains(bits))?;
                self.locals.masked((1 << bits) - 1)
            }
            FindFirst => {
                let bits = self.narrow(sum(1), 1, false);
                sum(0) + self.locals.between(0, bits)
            }
            _ => return None,
        };
        let is_long = result.terms.len() > MOST_TERMS;
        Some(vec![Value::integer(if is_long {
            self.locals.unknown(self.locals.roots(&result))
        } else {
            result
        })])
    }

    fn product(&mut self, left: Linear, right: Linear) -> Option<Linear> {
        self.note_number(&left);
        self.note_number(&right);
        match (left.number(), right.number()) {
            (Some(times), _) => Some(right * times),
            (_, Some(times)) => Some(left * times),
            _ => left.formula("*", &right),
        }
    }

    fn shifted(&mut self, value: Linear, count: Linear) -> Option<Linear> {
        match count.number()? as i8 {
            places @ 0..=30 => self.product(value, (1 << places).into()),
            places @ -30..0 => Some(self.locals.quotient(&value, 1 << -places)),
            _ => None,
        }
    }

    /// `value` with the bits of `mask` cleared.
    fn masked(&mut self, value: Linear, mask: Linear, size: u32) -> Linear {
        let roots = self.locals.roots(&value);
        match self.narrow(mask, size, true).number() {
            Some(mask @ ..0) => self.locals.masked(!mask),
            Some(mask) if (mask + 1).count_ones() == 1 && mask < 512 => {
                value - self.locals.between(0, mask)
            }
            _ => self.locals.unknown(roots),
        }
    }

    fn set_flags(
        &mut self,
        instruction: &Instruction,
        found: &[Found],
        result: &Value,
        size: u32,
        state: &mut State,
    ) {
        let (index, limit) = (result.sum.clone(), found[0].sum());
        let sides = match instruction.opcode.operation() {
            Operation::AddOneBranch => [limit, index],
            Operation::AddCompareBranch => match self.narrow(found[1].sum(), size, true).number() {
                Some(0..) => [limit, index],
                Some(_) => [index, limit],
                None => return,
            },
            _ => [index, 0.into()],
        };
        if instruction
            .operands
            .iter()
            .any(|operand| operand.kind.access == Access::Branch)
        {
            self.note_number(&found[0].sum());
        }
        let is_plain = size <= 4 && !instruction.operands[0].kind.data.is_float();
        state.flags = is_plain.then(|| {
            Rc::new(Flags {
                sides,
                size,
                is_comparison: false,
            })
        });
    }

    /// The effects of instructions that name no operand to write.
    fn finish(&mut self, instruction: &Instruction, found: &[Found], state: &mut State) {
        use Operation::*;
        let Some(data) = instruction
            .operands
            .first()
            .map(|operand| operand.kind.data)
        else {
            return;
        };
        match instruction.opcode.operation() {
            Push | PushAddress => {
                self.set_flags(instruction, found, &found[0].values[0], 4, state);
                self.push(state, found[0].values[0].clone());
            }
            Compare | Test if !data.is_float() => {
                self.consume(&found[0].values[0], Use::Copy);
                let sides = [
                    found[0].sum(),
                    found.get(1).map(Found::sum).unwrap_or_default(),
                ];
                if data == DataType::Long {
                    self.note(Event::Compared(sides[0].clone() - sides[1].clone()));
                }
                state.flags = Some(Rc::new(Flags {
                    sides,
                    size: data.size(),
                    is_comparison: true,
                }));
            }
            Subtract if data == DataType::Long => {
                self.note(Event::Compared(found[1].sum() - found[0].sum()))
            }
            AddWithCarry | SubtractWithCarry => self.pair_with_low_half(&found[1].at, state),
            PushRegisters | PopRegisters => {
                self.move_registers(instruction.opcode, found[0].sum(), state)
            }
            _ => {}
        }
    }

    fn pair_with_low_half(&mut self, high: &Location, state: &mut State) {
        if let Location::Register(1) = high {
            for (number, half) in [(0, Tag::Low), (1, Tag::High)] {
                let sum = self.register(state, number);
                state.set(Cell::Register(number), Value::new(sum, half));
            }
        }
    }

    fn move_registers(&mut self, opcode: Opcode, mask: Linear, state: &mut State) {
        let Some(mask) = mask.number() else {
            return self.note(Event::Lost("it saves registers that it chooses as it runs"));
        };
        let registers = (0..SP).filter(|number| mask >> number & 1 == 1);
        if opcode == Opcode::PUSHR {
            for number in registers.rev() {
                let value = Value::clone(&state.get(Cell::Register(number), &mut self.locals));
                self.push(state, value);
            }
        } else {
            for number in registers {
                let value = self.pop(state);
                state.set(Cell::Register(number), value);
            }
        }
    }

    /// A bit field in memory is recorded as its first byte and its last.
    fn touch_field(&mut self, instruction: &Instruction, found: &[Found], state: &mut State) {
        let Some(index) = instruction
            .operands
            .iter()
            .position(|operand| operand.kind.access == Access::Field)
        else {
            return;
        };
        let (position, bits) = match index {
            1 => (found[0].sum(), 1.into()),
            _ => (
                found[index - 2].sum(),
                self.narrow(found[index - 1].sum(), 1, false),
            ),
        };
        self.note_number(&position);
        let is_written = is_written(instruction, index);
        match &found[index].at {
            Location::Memory(address) => {
                for bit in [position.clone(), position + bits - 1] {
                    let byte = address.clone() + self.locals.quotient(&bit, 8);
                    self.touch_bytes(state, &byte, 1.into(), Use::Integer, is_written);
                }
            }
            &Location::Register(number) => {
                let old = self.register(state, number);
                if is_written {
                    let mut value = self.read_cell(state, Cell::Register(number), 4);
                    value.sum = self.locals.unknown(self.locals.roots(&old));
                    value.tags.insert(Tag::Integer);
                    state.set(Cell::Register(number), value);
                }
            }
            Location::Constant(_) => {}
        }
    }
}
