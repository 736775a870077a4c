//! Integer, logical, address and PSW instructions.
//!
//! Each is plain C when its flags are dead, and a call that also sets them when they are not.

use vaxeq_vax::asm::Instruction;
use vaxeq_vax::isa::{Opcode, Operation, SP};

use super::condition::Source;
use super::immediate::wide_constant;
use super::lowering::{Lowering, Uses};
use super::operand::{Location, Operands, memory, pop};
use super::store::Change;
use super::value::{Kind, Value};
use crate::c::{BinaryOp, Expr, Name};
use crate::front::flow::Cell;
use crate::operand;

/// The run-time function for operands of this size, such as `vax_addl`.
pub fn sized(stem: &str, size: u32) -> Name {
    let letter = match size {
        1 => 'b',
        2 => 'w',
        4 => 'l',
        _ => 'q',
    };
    format!("vax_{stem}{letter}").into()
}

/// A call that sets the flags and gives a result of `size` bytes.
pub fn flagged<const N: usize>(stem: &str, size: u32, arguments: [Value; N]) -> Value {
    Value::call(sized(stem, size), arguments, Kind::Unsigned(size.max(4))).with_effects()
}

impl<'a> Lowering<'a> {
    pub fn integer(&mut self, instruction: &'a Instruction) {
        use Operation::*;
        let (opcode, operation) = (instruction.opcode, instruction.opcode.operation());
        let first_size = instruction.operands[0].kind.data.size();
        if operation == AddInterlocked && operand::span(&instruction.operands[1]).is_empty() {
            self.is_careful =
                !self.routine.has_slots || operand::base(&instruction.operands[1]) != Some(SP);
        }
        let mut operands = self.operands(instruction);
        match operation {
            Compare | Test | BitTest => return self.compare(opcode, first_size, operands),
            SetPsw | ClearPsw | ChangeMode => return self.privileged(opcode, operands.remove(0)),
            Push | PushAddress => operands.push(self.pushed(instruction)),
            _ => {}
        }
        let size = match operation {
            Push | PushAddress => 4,
            _ => instruction.operands[operands.len() - 1].kind.data.size(),
        };
        let mut destination = operands.remove(operands.len() - 1);
        if operation == Move
            && size == 8
            && self.flag_uses(opcode) == Uses::Never
            && self.move_halves(&operands[0], &destination)
        {
            return;
        }
        if let (
            AddInterlocked,
            Location::Memory(
                Value {
                    expr: Expr::Call(_, address),
                    ..
                },
                _,
            ),
        ) = (operation, &destination)
        {
            self.emit(Expr::call("vax_word_aligned", address.clone()));
        }
        let sources: Vec<Value> = operands
            .into_iter()
            .map(|source| self.read(source))
            .collect();
        let change = self.compute(opcode, first_size, size, sources, &mut destination);
        self.deliver(opcode, destination, size, change);
    }

    /// Slots need no room made for them, but the sum sets flags. SP is positive and far from 0.
    pub fn move_over_slots(&mut self, instruction: &Instruction) {
        let carries =
            operand::constant(&instruction.operands[0]).is_some_and(|n| n.cast_signed() < 0);
        let codes = if carries {
            Expr::name("VAX_C")
        } else {
            Expr::Int(0)
        };
        self.conclude(instruction.opcode, Source::Codes(codes));
    }

    /// Stores an integer result, and lets branches test it.
    pub fn deliver(&mut self, opcode: Opcode, destination: Location, size: u32, change: Change) {
        if size == 16 {
            // C lets a struct be assigned only from one that it does not partly overlap.
            let change = match change {
                Change::Set(value) if self.step.effects.loads => Change::Set(self.spill(value)),
                change => change,
            };
            let result = self.store(destination, size, change, self.flag_uses(opcode));
            let order = Value::call("vax_octa_sign", [result], Kind::INT);
            return self.conclude(opcode, Source::Order(order));
        }
        let result = self.store(destination, size, change, self.tests());
        self.offer(Source::Comparison(result, Value::int(0), size));
    }

    /// Where PUSHL and PUSHAx put their longword.
    fn pushed(&self, instruction: &Instruction) -> Location {
        let slot = self.step.slots(instruction.operands.len()).next();
        match slot.filter(|_| self.routine.has_slots) {
            _ if self.step.stack.is_argument => Location::Argument,
            Some(slot) => Location::Cell(slot),
            None => Location::Push,
        }
    }

    /// A move or logical result, which sets N and Z and leaves C.
    pub fn logical(&self, opcode: Opcode, size: u32, value: Value) -> Change {
        Change::Set(match self.flags_are_live(opcode) && size < 16 {
            true => flagged("nz", size, [value]),
            false => value,
        })
    }

    /// An exact result, which may not fit its destination.
    pub fn narrowed(&self, opcode: Opcode, size: u32, exact: Value) -> Change {
        Change::Set(
            match self.flags_are_live(opcode) || self.checks_overflow() {
                true => flagged("fit", size, [exact]),
                false => exact,
            },
        )
    }

    fn compute(
        &mut self,
        opcode: Opcode,
        source_size: u32,
        size: u32,
        sources: Vec<Value>,
        destination: &mut Location,
    ) -> Change {
        use Operation::*;
        let is_flagged = self.flags_are_live(opcode) || self.checks_overflow();
        let mut sources = sources.into_iter();
        let mut next = || sources.next();
        let (a, b) = (next().unwrap_or(Value::int(1)), next());
        let second = || b.clone().expect("the opcode has a second source");
        match opcode.operation() {
            Clear => self.logical(opcode, size, wide_constant(0, size)),
            ZeroExtend => self.logical(opcode, size, a.unsigned(source_size)),
            Complement => self.logical(opcode, size, a.complemented()),
            Rotate => self.logical(
                opcode,
                size,
                Value::call("vax_rotate", [second(), a], Kind::LONG),
            ),
            MovePsl => Change::Set(Value::call("vax_movpsl", [], Kind::LONG)),
            Convert => self.narrowed(
                opcode,
                size,
                if is_flagged || size > source_size {
                    a.signed(source_size)
                } else {
                    a
                },
            ),
            Negate if is_flagged => Change::Set(flagged("sub", size, [Value::int(0), a])),
            Negate => Change::Set(a.negated()),
            Shift => Change::Set(shift(second(), a, size, is_flagged)),
            ExtendedMultiply => {
                let wide = a.signed(4).widened();
                let mut exact =
                    wide.exactly(BinaryOp::Multiply, second().signed(4), Kind::Signed(8));
                if let Some(addend) = next().filter(|addend| addend.expr != Expr::Int(0)) {
                    exact = exact.exactly(BinaryOp::Add, addend.signed(4), Kind::Signed(8));
                }
                self.narrowed(opcode, size, exact)
            }
            Index => {
                let arguments =
                    [Some(a), b, next(), next(), next()].map(|v| v.unwrap_or(Value::int(0)));
                let index = Value::call("vax_index", arguments, Kind::LONG).with_effects();
                self.narrowed(
                    opcode,
                    size,
                    if is_flagged { index.signed(4) } else { index },
                )
            }
            Move | MoveAddress | Push | PushAddress => self.logical(opcode, size, a),
            _ => self.binary(opcode, size, a, b, destination),
        }
    }

    /// `left op right`, where the destination is the left operand unless there is another.
    fn binary(
        &mut self,
        opcode: Opcode,
        size: u32,
        right: Value,
        left: Option<Value>,
        destination: &mut Location,
    ) -> Change {
        use Operation::*;
        let operation = opcode.operation();
        let (op, stem) = match operation {
            Add | Increment | AddInterlocked | AddWithCarry => (BinaryOp::Add, "add"),
            Subtract | Decrement | SubtractWithCarry => (BinaryOp::Subtract, "sub"),
            Multiply => (BinaryOp::Multiply, "mul"),
            Divide => (BinaryOp::Divide, "div"),
            BitSet => (BinaryOp::BitOr, ""),
            BitClear => (BinaryOp::BitAnd, ""),
            _ => (BinaryOp::BitXor, ""),
        };
        let has_carry = matches!(operation, AddWithCarry | SubtractWithCarry);
        let is_flagged =
            self.flags_are_live(opcode) || (self.checks_overflow() && !stem.is_empty());
        let right = match operation {
            BitClear => right.complemented(),
            _ if has_carry && !is_flagged => Value::call("vax_carry", [], Kind::LONG).plus(right),
            _ => right,
        };
        let left = match left {
            Some(left) => left,
            None if is_flagged || op == BinaryOp::Divide => self.read_back(destination),
            None => return Change::Update(op, right),
        };
        match operation {
            _ if stem.is_empty() => self.logical(opcode, size, ordered(left, op, right)),
            _ if is_flagged && has_carry => {
                let name = if op == BinaryOp::Add {
                    "vax_adwc"
                } else {
                    "vax_sbwc"
                };
                Change::Set(Value::call(name, [left, right], Kind::LONG).with_effects())
            }
            _ if is_flagged => Change::Set(flagged(stem, size, [left, right])),
            Divide => Change::Set(divide(left.signed(size), right.signed(size))),
            _ => Change::Set(ordered(left, op, right)),
        }
    }

    fn compare(&mut self, opcode: Opcode, size: u32, operands: Operands) {
        let uses = self.flag_uses(opcode);
        let mut values = operands
            .into_iter()
            .map(|operand| self.read(operand))
            .collect::<Vec<_>>();
        let (a, b) = (values.remove(0), values.pop().unwrap_or(Value::int(0)));
        if opcode.operation() == Operation::BitTest {
            let (mask, subject) = if b.constant.is_some() { (b, a) } else { (a, b) };
            let (mask, subject) = (self.for_uses(mask, uses), self.for_uses(subject, uses));
            let bits = subject.combine(BinaryOp::BitAnd, mask.unsigned(size));
            return self.conclude(opcode, Source::Bits(bits, size));
        }
        let (a, b) = (self.for_uses(a, uses), self.for_uses(b, uses));
        self.compared(opcode, a, b, size);
    }

    /// Ends a comparison of two values that are fit for [`Self::flag_uses`].
    pub fn compared(&mut self, opcode: Opcode, a: Value, b: Value, size: u32) {
        if self.flags_are_live(opcode) {
            self.emit(Expr::call(
                sized("cmp", size),
                [a.expr.clone(), b.expr.clone()],
            ));
        }
        self.offer(Source::Comparison(a, b, size));
    }

    fn privileged(&mut self, opcode: Opcode, operand: Location) {
        let value = self.read(operand).fitted(Kind::Unsigned(2));
        match opcode {
            Opcode::BISPSW => self.emit(Expr::call("vax_bispsw", [value.expr])),
            Opcode::BICPSW => self.emit(Expr::call("vax_bicpsw", [value.expr])),
            _ => {
                self.discard(value);
                self.emit(Expr::call("vax_trap", [Expr::name("VAX_CHANGE_MODE")]));
            }
        }
    }

    /// MOVQ between registers, parameters and the like, as two longwords. Says whether it could.
    fn move_halves(&mut self, source: &Location, destination: &Location) -> bool {
        let sources = match source {
            Location::Longs(parts) => parts.clone(),
            // A descriptor that is passed by value.
            Location::Memory(
                Value {
                    expr: Expr::Call(name, address),
                    is_pure: true,
                    ..
                },
                _,
            ) if name.as_str() == "VAX_QUAD" && matches!(destination, Location::Argument) => {
                let half =
                    |offset| memory(Value::long(address[0].clone()).plus(Value::int(offset)), 4);
                vec![Location::Value(half(0)), Location::Value(half(4))]
            }
            _ => return false,
        };
        let destinations = match destination {
            Location::Longs(parts) => parts.clone(),
            Location::Argument => vec![Location::Argument; 2],
            _ => return false,
        };
        let overlaps = matches!((&destinations[0], &sources[1]), (Location::Cell(a), Location::Cell(b)) if a == b);
        let high_first = overlaps || matches!(destination, Location::Argument);
        for half in if high_first { [1, 0] } else { [0, 1] } {
            let value = self.read(sources[half].clone());
            self.write(destinations[half].clone(), 4, value);
        }
        true
    }

    /// PUSHR and POPR.
    pub fn register_list(&mut self, instruction: &'a Instruction) {
        let pushes = instruction.opcode == Opcode::PUSHR;
        for &(from, to) in &self.step.effects.copies {
            self.write(Location::Cell(to), 4, self.cell(from));
        }
        if !self.step.effects.copies.is_empty() {
            return;
        }
        let mask = operand::constant(&instruction.operands[0]).filter(|mask| mask >> 14 & 1 == 0);
        let Some(mask) = mask.filter(|&mask| {
            u32::from(self.routine.machine | 0xF000) & mask != mask || mask.count_ones() < 3
        }) else {
            let mask = self.operands(instruction).remove(0);
            let mask = self.read(mask).fitted(Kind::Unsigned(2));
            return self.emit(Expr::call(
                if pushes { "vax_pushr" } else { "vax_popr" },
                [mask.expr],
            ));
        };
        let mut listed: Vec<u8> = (0..14)
            .filter(|register| mask >> register & 1 == 1)
            .collect();
        if pushes {
            listed.reverse();
        }
        for register in listed {
            match pushes {
                true => self.write(Location::Push, 4, self.register(register)),
                false => self.write(Location::Cell(Cell::Register(register)), 4, pop()),
            }
        }
    }
}

/// With a constant on the right, where the operation allows.
fn ordered(left: Value, op: BinaryOp, right: Value) -> Value {
    match left.constant.is_some() && right.constant.is_none() && op != BinaryOp::Subtract {
        true => right.combine(op, left),
        false => left.combine(op, right),
    }
}

fn divide(dividend: Value, divisor: Value) -> Value {
    match divisor.constant {
        Some(..-1 | 1..) => dividend.exactly(BinaryOp::Divide, divisor, Kind::INT),
        _ => Value::call("vax_divide", [dividend, divisor], Kind::LONG).with_effects(),
    }
}

fn shift(value: Value, count: Value, size: u32, is_flagged: bool) -> Value {
    let count = count.fitted(Kind::Signed(1));
    let kind = Kind::Unsigned(size);
    match (count.constant, size) {
        _ if is_flagged => flagged("ash", size, [value, count]),
        (Some(0..32), 4) => {
            let value = value.wrapping();
            let kind = value.kind;
            value.exactly(BinaryOp::ShiftLeft, count, kind)
        }
        (Some(-31..0), 4) => {
            value
                .signed(4)
                .exactly(BinaryOp::ShiftRight, count.negated(), Kind::INT)
        }
        (_, 4) => Value::call("vax_shift", [value, count], kind),
        _ => Value::call("vax_shift_quad", [value, count], kind),
    }
}
