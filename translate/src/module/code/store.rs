//! Reads and writes operands.

use super::locals::address_of;
use super::lowering::{Lowering, Uses};
use super::operand::Location;
use super::value::{Kind, Value};
use crate::c::{BinaryOp, Expr, UnaryOp};
use crate::front::flow::{Cell, Set};

/// What becomes of a destination.
pub enum Change {
    Set(Value),
    /// `destination op= value`
    Update(BinaryOp, Value),
}

/// The two halves of a quadword or octaword that can be evaluated twice.
fn halves(value: &Value) -> [Value; 2] {
    match (value.kind, value.constant) {
        (Kind::Octa, _) => {
            ["low", "high"].map(|half| Value::new(value.expr.clone().member(half), Kind::QUAD))
        }
        (_, Some(number)) if !Kind::INT.holds(number) => {
            [number, number >> 32].map(|half| Value::bits((half as u32).into()))
        }
        (_, Some(number)) => [value.clone(), Value::int((number >> 32) as i32)],
        (Kind::Signed(8) | Kind::QUAD, None) => {
            let high = value
                .clone()
                .exactly(BinaryOp::ShiftRight, Value::int(32), value.kind);
            [value.clone(), high].map(|half| half.converted(Kind::LONG))
        }
        _ => [value.clone(), Value::int(0)],
    }
}

impl Lowering<'_> {
    pub fn read(&mut self, location: Location) -> Value {
        match location {
            Location::Cell(cell) => self.cell(cell),
            Location::Memory(value, _) | Location::Value(value) => value,
            Location::Longs(mut low) => {
                let is_octa = low.len() == 4;
                let high = low.split_off(low.len() / 2);
                let parts = [low, high].map(|mut part| match is_octa {
                    true => self.read(Location::Longs(part)),
                    false => self.read(part.remove(0)),
                });
                match is_octa {
                    true => Value::call("vax_octa_of", parts, Kind::Octa),
                    false => Value::call("vax_pair", parts, Kind::QUAD),
                }
            }
            Location::Push | Location::Argument => unreachable!("a push is only ever written"),
        }
    }

    /// Reads a destination that is going to be written too.
    pub fn read_back(&mut self, location: &mut Location) -> Value {
        if let Location::Memory(lvalue, is_stable) = location
            && let (false, Expr::Call(_, arguments)) = (lvalue.is_pure, &mut lvalue.expr)
        {
            // Only an address has effects, and it is the argument of VAX_LONG or its like.
            let address = Value::long(arguments.remove(0));
            arguments.push(self.spill(address).expr);
            (lvalue.is_pure, *is_stable) = (true, true);
        }
        self.read(location.clone())
    }

    fn is_dead(&self, cell: Cell, size: u32) -> bool {
        let written = Set::low(cell, size);
        !written.is_empty() && !self.step.live.meets(written)
    }

    /// A register or slot, or just its low bytes if the rest is wanted later.
    pub fn cell_lvalue(&self, cell: Cell, size: u32) -> Value {
        let rest = Set::whole(cell) - Set::low(cell, size);
        let is_whole = size >= 4 || (!rest.is_empty() && !self.step.live.meets(rest));
        match size {
            _ if is_whole => self.cell(cell),
            1 => Value::call("VAX_LOW_BYTE", [self.cell(cell)], Kind::Unsigned(1)),
            _ => Value::call("VAX_LOW_WORD", [self.cell(cell)], Kind::Unsigned(2)),
        }
    }

    pub fn write(&mut self, destination: Location, size: u32, value: Value) {
        self.store(destination, size, Change::Set(value), Uses::Never);
    }

    /// Changes a destination, and gives its new value in a form fit for `uses`.
    pub fn store(&mut self, destination: Location, size: u32, change: Change, uses: Uses) -> Value {
        let (lvalue, is_stable) = match (destination, change) {
            (Location::Cell(cell), change) if self.is_dead(cell, size) && uses != Uses::Many => {
                let value = match change {
                    Change::Set(value) => value,
                    Change::Update(op, value) => self.cell(cell).combine(op, value),
                };
                let is_simple = uses == Uses::Never
                    || matches!(
                        value.expr,
                        Expr::Name(_) | Expr::Call(..) | Expr::Member(..)
                    );
                if is_simple {
                    return self.for_uses(value, uses);
                }
                return self.spill(value);
            }
            (Location::Cell(cell), change) => {
                let lvalue = self.cell_lvalue(cell, size);
                let is_copy =
                    matches!(&change, Change::Set(value) if value.expr == self.cell(cell).expr);
                if !is_copy {
                    let (lvalue, change) = self.widened(cell, lvalue, size, change);
                    self.emit(assignment(lvalue, change, false).expr);
                }
                return self.cell(cell);
            }
            (Location::Memory(lvalue, is_stable), change) => ((lvalue, change), is_stable),
            (destination, Change::Set(value)) => {
                return self.store_apart(destination, size, value, uses);
            }
            (_, Change::Update(..)) => unreachable!("only a single lvalue is updated"),
        };
        let (lvalue, change) = lvalue;
        let known = match &change {
            Change::Set(value) if value.is_pure && !self.step.effects.loads => Some(value.clone()),
            _ => Some(lvalue.clone()).filter(|_| lvalue.is_pure && is_stable),
        };
        match (known, uses) {
            (None, Uses::Once | Uses::Many) => {
                self.for_uses(assignment(lvalue, change, true), uses)
            }
            (known, _) => {
                if !matches!(&change, Change::Set(value) if *value == lvalue && value.is_pure) {
                    self.emit(assignment(lvalue, change, false).expr);
                }
                known.unwrap_or(Value::int(0))
            }
        }
    }

    /// Setting or clearing constant bits in part of a register can be done on all of it.
    fn widened(&self, cell: Cell, part: Value, size: u32, change: Change) -> (Value, Change) {
        let Change::Update(op, value) = &change else {
            return (part, change);
        };
        let leaves_rest = value.constant.is_some_and(|number| match op {
            BinaryOp::BitOr | BinaryOp::BitXor => Kind::Unsigned(size).holds(number),
            BinaryOp::BitAnd => Kind::Unsigned(size).holds(!number),
            _ => false,
        });
        (if leaves_rest { self.cell(cell) } else { part }, change)
    }

    /// Stores to a destination that is no single lvalue.
    fn store_apart(&mut self, destination: Location, size: u32, value: Value, uses: Uses) -> Value {
        match destination {
            Location::Longs(parts) => {
                self.store_longs(parts.clone(), value, uses);
                self.read(Location::Longs(parts))
            }
            Location::Argument => {
                let value = if uses == Uses::Never {
                    value
                } else {
                    self.spill(value)
                };
                self.push_argument(value.clone(), size);
                value
            }
            _ => {
                let is_fixed = matches!(&value.expr, Expr::Name(name) if name.as_str() != "SP");
                let value = if uses == Uses::Never || is_fixed {
                    value
                } else {
                    self.spill(value)
                };
                let push = if size == 8 {
                    "vax_push_quad"
                } else {
                    "vax_push"
                };
                self.emit(Expr::call(push, [value.expr.clone()]));
                value
            }
        }
    }

    fn store_longs(&mut self, parts: Vec<Location>, value: Value, uses: Uses) {
        let cells: Vec<Cell> = (parts.iter())
            .filter_map(|part| match *part {
                Location::Cell(cell) => Some(cell),
                _ => None,
            })
            .collect();
        let is_wanted =
            |lowering: &Self, cell: Cell| uses != Uses::Never || !lowering.is_dead(cell, 4);
        match cells[..] {
            _ if !cells.iter().any(|&cell| is_wanted(self, cell)) => self.discard(value),
            [low, high] if value.constant.is_none() && is_wanted(self, high) => {
                let [low, high] = [low, high].map(|cell| address_of(self.cell(cell).expr));
                self.emit(Expr::call("vax_split", [low, high, value.expr]));
            }
            [low, _] if value.constant.is_none() => {
                self.write(Location::Cell(low), 4, value.converted(Kind::LONG))
            }
            _ => {
                let longs = self.longs_of(value, 4 * cells.len() as u32);
                for (cell, long) in cells.into_iter().zip(longs) {
                    if is_wanted(self, cell) {
                        self.emit(self.cell(cell).expr.assign(long.expr));
                    }
                }
            }
        }
    }

    /// A value's longwords, lowest first. They stay the same when registers change.
    pub fn longs_of(&mut self, value: Value, size: u32) -> Vec<Value> {
        if size == 4 {
            return vec![value];
        }
        let halves = halves(&self.spill(value));
        match size {
            8 => halves.into(),
            _ => halves.iter().flat_map(self::halves).collect(),
        }
    }
}

/// `lvalue = value` or `lvalue op= value`, with no overflow of a signed lvalue.
pub fn assignment(lvalue: Value, change: Change, is_used: bool) -> Value {
    let kind = lvalue.kind;
    let expr = match change {
        Change::Set(value) => match value.fitted(kind).expr {
            Expr::Binary(op, left, right)
                if *left == lvalue.expr && lvalue.is_pure && op.can_update() =>
            {
                lvalue.expr.update(op, *right)
            }
            value => lvalue.expr.assign(value),
        },
        Change::Update(op, value) if lvalue.may_overflow(op, &value) => {
            lvalue.expr.update(op, value.wrapping().expr)
        }
        Change::Update(op, value) => match (op, &value.expr, is_used) {
            (BinaryOp::Add, Expr::Int(1), false) => lvalue.expr.unary(UnaryOp::PostIncrement),
            (BinaryOp::Add, Expr::Int(1), true) => lvalue.expr.unary(UnaryOp::PreIncrement),
            (BinaryOp::Subtract, Expr::Int(1), false) => lvalue.expr.unary(UnaryOp::PostDecrement),
            (BinaryOp::Subtract, Expr::Int(1), true) => lvalue.expr.unary(UnaryOp::PreDecrement),
            (BinaryOp::BitAnd, ..)
                if value
                    .constant
                    .is_some_and(|n| kind.holds(!n) && !n != kind.range().1) =>
            {
                lvalue.expr.update(op, value.expr)
            }
            _ => lvalue.expr.update(op, value.fitted(kind).expr),
        },
    };
    Value::new(expr, kind).with_effects()
}
