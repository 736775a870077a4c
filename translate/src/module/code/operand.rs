//! Evaluates operand specifiers.
//!
//! An autoincrement normally stays inside its expression, as `r1++` does. Where another operand
//! names the same register, each is evaluated in turn into a temporary.

use smallvec::SmallVec;
use vaxeq_vax::asm::{Expr as Source, Instruction, Mode, Operand};
use vaxeq_vax::isa::{AP, Access, Operation, SP};

use super::immediate::wide_constant;
use super::locals::argument_name;
use super::lowering::Lowering;
use super::value::{Kind, Value};
use crate::c::{BinaryOp, Expr, UnaryOp};
use crate::front::flow::{Cell, Control, registers_written};
use crate::name_map::Place;
use crate::operand::{
    base, displacement, fixed_address, is_immediate, is_indirect, is_unused_address, may_miss,
    place_of, span, stepping,
};
use crate::runtime;

#[derive(Clone, Debug)]
pub enum Location {
    /// The low bytes of a register or slot.
    Cell(Cell),
    /// An lvalue, and whether it still means the same place after a store to it.
    Memory(Value, bool),
    /// A constant, an address or a parameter.
    Value(Value),
    /// A quadword or octaword that is kept as longwords, lowest first.
    Longs(Vec<Location>),
    /// `-(SP)`
    Push,
    /// `-(SP)`, where the next call takes the value as an argument.
    Argument,
}

pub type Operands = SmallVec<[Location; 3]>;

/// The `size` bytes at an address.
pub fn memory(address: Value, size: u32) -> Value {
    let name = runtime::memory_access(size.into()).unwrap_or("VAX_OCTA");
    Value::call(name, [address], Kind::of_size(size))
}

pub fn pop() -> Value {
    Value::call("vax_pop", [], Kind::LONG).with_effects()
}

fn is_final_push(instruction: &Instruction, index: usize) -> bool {
    let operand = &instruction.operands[index];
    let is_push = operand.mode == Mode::Decrement(SP) && operand.kind.access == Access::Write;
    let is_only_result = instruction.operands[..index]
        .iter()
        .all(|other| other.kind.access != Access::Write);
    let is_last = index + 1 == instruction.operands.len() && operand.index.is_none();
    is_push
        && is_last
        && is_only_result
        && matches!(operand.kind.data.size(), 4 | 8)
        && instruction.opcode.operation() != Operation::RemoveRelative
}

/// Whether the order in which operands are evaluated and stored could change the outcome.
fn needs_care(instruction: &Instruction) -> bool {
    let operands = &instruction.operands;
    let names = |operand: &Operand, register: u8| {
        let extra = u8::from(operand.kind.access == Access::Field);
        let held = span(operand);
        base(operand) == Some(register)
            || (!held.is_empty() && (held.start..held.end + extra).contains(&register))
    };
    let clashes = |index: usize, register: u8| {
        let mut others = operands
            .iter()
            .enumerate()
            .filter(|&(other, _)| other != index);
        registers_written(instruction) & 1 << register != 0
            || operands
                .iter()
                .any(|operand| operand.index == Some(register))
            || others.any(|(_, other)| names(other, register))
    };
    let steps_clash = operands.iter().enumerate().any(|(index, operand)| {
        stepping(operand).is_some_and(|(register, _)| {
            !is_final_push(instruction, index) && clashes(index, register)
        })
    });
    let results = operands
        .iter()
        .filter(|operand| operand.kind.access == Access::Write);
    let has_several = results.clone().count() > 1 || registers_written(instruction) != 0;
    let has_moving_target = results
        .clone()
        .any(|result| base(result).is_some() || is_indirect(result) || result.index.is_some());
    steps_clash || (has_several && has_moving_target)
}

impl<'a> Lowering<'a> {
    /// All but the branch displacement.
    pub fn operands(&mut self, instruction: &'a Instruction) -> Operands {
        let specifiers = instruction
            .operands
            .iter()
            .take_while(|o| o.mode != Mode::Branch);
        self.first_operands(instruction, specifiers.count())
    }

    pub fn first_operands(&mut self, instruction: &'a Instruction, count: usize) -> Operands {
        self.is_careful |= needs_care(instruction);
        (0..count)
            .map(|index| self.operand(instruction, index))
            .collect()
    }

    fn operand(&mut self, instruction: &'a Instruction, index: usize) -> Location {
        let operand = &instruction.operands[index];
        if !self.step.has_results() && may_miss(operand) {
            let address = self.address(instruction, index);
            self.emit(Expr::call("vax_touch", [address.expr]));
            return Location::Value(wide_constant(0, operand.kind.data.size()));
        }
        let location = self.locate(instruction, index);
        if !self.is_careful {
            return location;
        }
        match (operand.kind.access, location) {
            (Access::Read, location) => {
                let value = self.read(location);
                Location::Value(self.spill(value))
            }
            (Access::Field, Location::Cell(cell)) => Location::Cell(cell),
            (_, Location::Value(address)) => Location::Value(self.spill(address)),
            (_, location) => location,
        }
    }

    fn locate(&mut self, instruction: &'a Instruction, index: usize) -> Location {
        let operand = &instruction.operands[index];
        let (access, size) = (operand.kind.access, operand.kind.data.size());
        let wants_address = matches!(access, Access::Address | Access::Field);
        match operand.mode {
            _ if is_unused_address(instruction, index)
                && base(operand) == Some(SP)
                && !is_indirect(operand) =>
            {
                Location::Value(self.address(instruction, index))
            }
            Mode::Register(_) => longs(span(operand).map(|n| Location::Cell(Cell::Register(n)))),
            Mode::Literal | Mode::Immediate
                if access == Access::Read && operand.index.is_none() =>
            {
                Location::Value(self.immediate(operand))
            }
            Mode::Decrement(SP) if self.step.stack.is_argument => Location::Argument,
            _ if wants_address => Location::Value(self.address(instruction, index)),
            _ if is_indirect(operand) => {
                let address = self.address(instruction, index);
                let is_stable = self.held(instruction, index, 4).is_some();
                self.at(address, operand, is_stable)
            }
            _ => match self.held(instruction, index, size) {
                Some(location) => location,
                None if is_final_push(instruction, index) => Location::Push,
                None => self.in_memory(instruction, index),
            },
        }
    }

    /// An operand that is at its own address, by name if it has one.
    fn in_memory(&mut self, instruction: &Instruction, index: usize) -> Location {
        let operand = &instruction.operands[index];
        let (is_read, size) = (
            operand.kind.access == Access::Read,
            operand.kind.data.size(),
        );
        if is_read && size == 4 && operand.mode == Mode::Increment(SP) && operand.index.is_none() {
            return Location::Value(pop());
        }
        // The low part of a variable can be read from all of it, and the low bit from any of it.
        let is_variable = is_read && fixed_address(operand).is_some();
        let is_low_bit = instruction.opcode.operation() == Operation::BranchOnLowBit;
        let others = [2, 4, 1]
            .into_iter()
            .filter(|&other| is_variable && (other > size || is_low_bit));
        let named = std::iter::once(size)
            .chain(others)
            .find_map(|size| self.named(operand, operand.index, size));
        match named.filter(|_| is_read || !self.is_careful) {
            Some(lvalue) => Location::Memory(lvalue, true),
            None if is_variable && is_low_bit => {
                Location::Memory(memory(self.address(instruction, index), 1), true)
            }
            None => {
                let address = self.address(instruction, index);
                self.at(address, operand, true)
            }
        }
    }

    fn at(&mut self, address: Value, operand: &Operand, is_stable: bool) -> Location {
        let is_pinned = self.is_careful && operand.kind.access != Access::Read;
        let address = if is_pinned {
            self.spill(address)
        } else {
            address
        };
        Location::Memory(
            memory(address, operand.kind.data.size()),
            is_stable || is_pinned,
        )
    }

    /// The slots or parameters that stand for `size` bytes on the stack or in the argument list.
    fn held(&self, instruction: &Instruction, index: usize, size: u32) -> Option<Location> {
        let operand = &instruction.operands[index];
        match base(operand)? {
            SP if self.routine.has_slots => Some(longs(self.step.slots(index).map(Location::Cell))),
            AP => self.parameters(operand, size),
            _ => None,
        }
    }

    /// The parameters that stand for `size` bytes at `n(AP)`, if the routine has any.
    pub fn parameters(&self, operand: &Operand, size: u32) -> Option<Location> {
        let first = self.routine.parameters.and(displacement(operand))? as u32 / 4;
        let names = (first..first + size.div_ceil(4)).map(argument_name);
        Some(longs(
            names.map(|name| Location::Value(Value::long(Expr::Name(name)))),
        ))
    }

    /// The `size` bytes at an operand's base and displacement, if they have a name in C.
    pub fn named(&self, operand: &Operand, index: Option<u8>, size: u32) -> Option<Value> {
        if stepping(operand).is_some() || size > 8 || is_immediate(operand) {
            return None;
        }
        let is_argument_list = base(operand) == Some(AP) && index.is_none();
        match (displacement(operand).filter(|_| is_argument_list), size) {
            (Some(0), 1) => {
                return Some(Value::new(Expr::name("VAX_ARG_COUNT"), Kind::Unsigned(1)));
            }
            (Some(offset @ 4..), 4) if offset % 4 == 0 => {
                return Some(Value::call("VAX_ARG", [Value::int(offset / 4)], Kind::LONG));
            }
            _ => {}
        }
        let tree = &operand.expression.as_ref()?.tree;
        let base = base(operand).map(|register| self.base_value(register).expr);
        let index = index.map(|register| self.register(register).expr);
        self.scope.lvalue(tree, base, index, size).map(Value::from)
    }

    /// A register as an address. Arguments that are still to be passed are not on the stack.
    pub fn base_value(&self, register: u8) -> Value {
        let pending = if register == SP {
            self.step.stack.pending
        } else {
            0
        };
        self.register(register).plus(Value::int(-pending))
    }

    pub fn address(&mut self, instruction: &Instruction, index: usize) -> Value {
        let operand = &instruction.operands[index];
        let mut address = match is_indirect(operand) {
            true => self.pointer(instruction, index).unsigned(4),
            false => self.unindexed(operand),
        };
        let Some(register) = operand.index else {
            return address;
        };
        if self.is_careful {
            address = self.keep(address);
        }
        address.plus(match operand.kind.data.size() {
            1 => self.register(register),
            size => self
                .register(register)
                .combine(BinaryOp::Multiply, Value::int(size as i32)),
        })
    }

    /// The longword that a deferred operand's address is fetched from.
    fn pointer(&mut self, instruction: &Instruction, index: usize) -> Value {
        let operand = &instruction.operands[index];
        match self.held(instruction, index, 4) {
            Some(location) => self.read(location),
            None if operand.mode == Mode::IncrementDeferred(SP) => pop(),
            None => {
                (self.named(operand, None, 4)).unwrap_or_else(|| memory(self.unindexed(operand), 4))
            }
        }
    }

    /// An operand's address before any fetch or index.
    fn unindexed(&self, operand: &Operand) -> Value {
        if let Some((register, by)) = stepping(operand) {
            return self.stepped(register, by);
        }
        let written = operand.expression.as_ref();
        match (operand.mode, base(operand), written) {
            (Mode::Literal | Mode::Immediate, ..) => {
                let address = self.scope.address(self.immediate_place(operand));
                Value::long(address.unwrap_or(Expr::Int(0)))
            }
            (_, Some(SP), _) if self.step.stack.pending != 0 => {
                let offset = displacement(operand).unwrap_or(0) - self.step.stack.pending;
                self.register(SP).plus(Value::int(offset))
            }
            (_, Some(register), None) => self.register(register),
            (_, Some(register), Some(offset)) => match self.origin(&offset.tree) {
                offset if offset.constant.is_some() => self.register(register).plus(offset),
                address => address.plus(self.register(register)),
            },
            (_, None, Some(address)) if operand.index.is_some() => self.origin(&address.tree),
            (_, None, address) => address.map_or(Value::int(0), |a| self.expression(&a.tree)),
        }
    }

    /// What an index or register is added to. In an image that is never a uniform entry's address.
    fn origin(&self, tree: &Source) -> Value {
        let in_code = place_of(&tree.value()).filter(|&place| self.flow.layout.holds_code(place));
        in_code
            .and_then(|place| self.in_image(place))
            .unwrap_or_else(|| self.expression(tree))
    }

    pub fn in_image(&self, place: Place) -> Option<Value> {
        Some(Value::long(Expr::call(
            "vax_addr",
            [self.scope.pointer(place)?],
        )))
    }

    fn stepped(&self, register: u8, by: i32) -> Value {
        let pointer = self.register(register);
        let is_wanted = register >= AP
            || self.is_careful
            || self.step.control != Control::Run
            || self.step.live.has(Cell::Register(register));
        let expr = match by {
            _ if !is_wanted => return pointer.plus(Value::int(by.min(0))),
            1 => pointer.expr.unary(UnaryOp::PostIncrement),
            -1 => pointer.expr.unary(UnaryOp::PreDecrement),
            ..=0 => pointer
                .expr
                .update(BinaryOp::Subtract, Expr::Int((-by).into())),
            _ => Expr::call("VAX_NEXT", [pointer.expr, Expr::Int(by.into())]),
        };
        Value::long(expr).with_effects()
    }

    pub fn expression(&self, tree: &Source) -> Value {
        let value = Value::from(self.scope.value(tree));
        let constant = self.scope.constant(tree).map(|number| match value.kind {
            Kind::INT => i64::from(number),
            _ => i64::from(number as u32),
        });
        Value { constant, ..value }
    }
}

fn longs(parts: impl Iterator<Item = Location>) -> Location {
    let mut parts: SmallVec<[Location; 1]> = parts.collect();
    match parts.len() {
        1 => parts.remove(0),
        _ => Location::Longs(parts.into_vec()),
    }
}
