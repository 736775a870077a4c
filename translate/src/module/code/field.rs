//! Bit-field and branch-on-bit instructions.

use vaxeq_vax::asm::{Instruction, Mode, Operand};
use vaxeq_vax::isa::{AP, Opcode, Operation};

use super::condition::{Source, negate};
use super::locals::address_of;
use super::lowering::{Choice, Lowering, Uses};
use super::operand::{Location, memory};
use super::store::Change;
use super::value::{Kind, Value};
use crate::c::{BinaryOp, Expr};
use crate::front::flow::Cell;
use crate::operand::{self, constant, field_end, is_indirect, stepping};

enum Base {
    /// A register, a pair of them, or a named variable that the whole field lies in.
    Holder(Location, u32),
    Address(Value),
    /// A bit field of a struct, which is the whole field.
    Bits(Value),
}

struct Field {
    position: Value,
    size: Value,
    base: Base,
}

impl Field {
    /// Whether the position and size are constants that no fault can come of.
    fn is_safe(&self) -> bool {
        let is_in_memory = matches!(self.base, Base::Address(_));
        (is_in_memory || matches!(self.position.constant, Some(0..32)))
            && matches!(self.size.constant, Some(0..=32))
    }
}

impl<'a> Lowering<'a> {
    /// The variable at a field's base, if the field's first `end` bits all lie in it.
    fn holder(&self, base: &Operand, end: Option<u32>) -> Option<Base> {
        if operand::base(base) == Some(AP)
            && !is_indirect(base)
            && let Some(parameter) = self.parameters(base, 4)
        {
            return Some(Base::Holder(parameter, 4));
        }
        if self.is_careful || is_indirect(base) || base.index.is_some() || stepping(base).is_some()
        {
            return None;
        }
        let mut sizes = [1, 2, 4]
            .into_iter()
            .filter(|size| end.is_some_and(|end| end <= 8 * size));
        sizes.find_map(|size| {
            Some(Base::Holder(
                Location::Memory(self.named(base, None, size)?, true),
                size,
            ))
        })
    }

    /// The member that a record has for just this field.
    fn named_bits(&self, position: &Operand, width: Option<u32>, base: &Operand) -> Option<Base> {
        let register = operand::base(base);
        let is_plain = !is_indirect(base)
            && base.index.is_none()
            && stepping(base).is_none()
            && register < Some(AP);
        constant(position)
            .filter(|_| is_plain && !self.is_careful && !operand::is_immediate(base))?;
        let (position, displacement) = (
            &position.expression.as_ref()?.tree,
            &base.expression.as_ref()?.tree,
        );
        let bits = self.scope.bit(
            position,
            width?,
            displacement,
            register.map(|number| self.register(number).expr),
        )?;
        Some(Base::Bits(bits.into()))
    }

    fn base(&mut self, operand: &Operand, location: Location, end: Option<u32>) -> Base {
        match (operand.mode, location) {
            (Mode::Register(first), _) if end.is_none_or(|end| end > 32) => {
                let pair = [first, first + 1].map(|number| Location::Cell(Cell::Register(number)));
                Base::Holder(Location::Longs(pair.into()), 8)
            }
            (Mode::Register(_), register) => Base::Holder(register, 4),
            (_, address) => self
                .holder(operand, end)
                .unwrap_or_else(|| Base::Address(self.read(address))),
        }
    }

    fn extract(&mut self, field: &Field) -> Value {
        let (position, size) = (field.position.clone(), field.size.clone());
        let value = match &field.base {
            Base::Bits(bits) => bits.clone(),
            Base::Holder(holder, _) => Value::call(
                "vax_field",
                [self.read(holder.clone()), position, size],
                Kind::LONG,
            ),
            Base::Address(address) => Value::call(
                "vax_field_at",
                [address.clone(), position, size],
                Kind::LONG,
            ),
        };
        if field.is_safe() {
            value
        } else {
            value.with_effects()
        }
    }

    pub fn field(&mut self, instruction: &'a Instruction) {
        let opcode = instruction.opcode;
        let mut operands = self.operands(instruction);
        let inserted = (opcode == Opcode::INSV).then(|| operands.remove(0));
        let written = &instruction.operands[usize::from(inserted.is_some())..];
        let end = field_end(instruction);
        let [position, size] = [0; 2].map(|_| self.read(operands.remove(0)));
        let (location, bits) = (
            operands.remove(0),
            self.named_bits(&written[0], constant(&written[1]), &written[2]),
        );
        let base = bits.unwrap_or_else(|| self.base(&written[2], location, end));
        let size = size.fitted(Kind::Unsigned(1));
        let mut field = Field {
            position,
            size,
            base,
        };
        if let Some(source) = inserted {
            let source = self.read(source);
            return self.insert(field, source);
        }
        if opcode.operation() == Operation::FindFirst {
            return self.find_first(opcode, field, operands.remove(0));
        }
        let is_signed = matches!(opcode, Opcode::EXTV | Opcode::CMPV);
        if is_signed {
            field.size = self.keep(field.size);
        }
        let mut value = self.extract(&field);
        if is_signed {
            value = Value::call("vax_signed", [value, field.size], Kind::INT);
        }
        if opcode.operation() == Operation::ExtractField {
            let change = self.logical(opcode, 4, value);
            return self.deliver(opcode, operands.remove(0), 4, change);
        }
        let (uses, other) = (self.flag_uses(opcode), self.read(operands.remove(0)));
        let (value, other) = (self.for_uses(value, uses), self.for_uses(other, uses));
        self.compared(opcode, value, other, 4);
    }

    fn insert(&mut self, field: Field, source: Value) {
        let is_safe = field.is_safe();
        let Field {
            position,
            size,
            base,
        } = field;
        match base {
            Base::Bits(bits) => {
                // Compilers question a constant that a bit field cuts short.
                let mask = (1 << size.constant.unwrap_or(0)) - 1;
                let value = source
                    .constant
                    .filter(|number| number & mask != *number)
                    .map_or(source.expr, |number| Expr::Int(number & mask));
                self.emit(bits.expr.assign(value));
            }
            Base::Address(address) => {
                self.emit(
                    Value::call(
                        "vax_set_field_at",
                        [address, position, size, source],
                        Kind::INT,
                    )
                    .expr,
                );
            }
            Base::Holder(holder, bytes) => {
                let old = self.read(holder.clone());
                let new = Value::call("vax_with_field", [old, position, size, source], Kind::QUAD);
                self.write(
                    holder,
                    bytes,
                    if is_safe { new } else { new.with_effects() },
                );
            }
        }
    }

    fn find_first(&mut self, opcode: Opcode, mut field: Field, destination: Location) {
        (field.position, field.size) = (self.keep(field.position), self.keep(field.size));
        let mut bits = self.extract(&field);
        if opcode == Opcode::FFC {
            let mask = Value::call("vax_field_mask", [field.size.clone()], Kind::LONG);
            bits = bits.combine(BinaryOp::BitXor, mask);
        }
        if self.flag_uses(opcode) != Uses::Never {
            bits = self.spill(bits);
        }
        let first = Value::call(
            "vax_first_set",
            [bits.clone(), field.position, field.size],
            Kind::LONG,
        );
        self.write(destination, 4, first);
        self.conclude(opcode, Source::Zero(bits));
    }

    pub fn branch_on_bit(&mut self, instruction: &'a Instruction) -> Choice {
        let letters = instruction.opcode.mnemonic().as_bytes();
        let new_value = letters.get(3).map(|&letter| letter == b'S');
        let mut operands = self.operands(instruction);
        let position = self.read(operands.remove(0));
        let (written, location) = (&instruction.operands[1], operands.remove(0));
        let end = field_end(instruction);
        let base = match written.mode {
            Mode::Register(_) => Base::Holder(location, 4),
            _ if let Some(bit) = self.named_bits(&instruction.operands[0], Some(1), written) => bit,
            _ => match self.base(written, location, end) {
                Base::Address(address) if end.is_some_and(|end| end <= 8) && address.is_pure => {
                    Base::Holder(Location::Memory(memory(address, 1), false), 1)
                }
                base => base,
            },
        };
        let was_set = match new_value {
            None => self.test_bit(base, position),
            Some(value) => match self.change_bit(base, position, value) {
                Some(was_set) => was_set,
                None => return Choice::None,
            },
        };
        Choice::If(match letters[2] {
            b'S' => was_set,
            _ => Value {
                expr: negate(was_set.expr),
                ..was_set
            },
        })
    }

    fn test_bit(&mut self, base: Base, position: Value) -> Value {
        match base {
            Base::Holder(holder, _) => self
                .read(holder)
                .combine(BinaryOp::BitAnd, bit_mask(position)),
            Base::Bits(bit) => bit,
            Base::Address(address) => Value::call("vax_bit_at", [address, position], Kind::INT),
        }
    }

    /// Sets or clears a bit, and gives what it was, unless the branch goes nowhere.
    fn change_bit(&mut self, base: Base, position: Value, value: bool) -> Option<Value> {
        let truth = Value::new(Expr::name(if value { "true" } else { "false" }), Kind::INT);
        let is_tested = self.step.next[0] != self.step.next[1];
        let call = match base {
            Base::Bits(bit) => {
                let was_set = is_tested.then(|| self.spill(bit.clone()));
                self.emit(bit.expr.assign(Expr::Int(value.into())));
                return was_set;
            }
            Base::Address(address) => {
                Value::call("vax_change_bit_at", [address, position, truth], Kind::INT)
            }
            Base::Holder(Location::Cell(cell), _) if is_tested => {
                let register = Value::long(address_of(self.cell(cell).expr));
                Value::call("vax_change_bit", [register, position, truth], Kind::INT)
            }
            Base::Holder(holder, size) => {
                let mask = bit_mask(position);
                let old = self.read(holder.clone());
                let was_set =
                    is_tested.then(|| self.spill(old.combine(BinaryOp::BitAnd, mask.clone())));
                let change = match value {
                    true => Change::Update(BinaryOp::BitOr, mask),
                    false => Change::Update(BinaryOp::BitAnd, mask.complemented()),
                };
                self.store(holder, size, change, Uses::Never);
                return was_set;
            }
        };
        Some(call.with_effects())
    }
}

fn bit_mask(position: Value) -> Value {
    match position.constant {
        Some(0..31) => Value::int(1).exactly(BinaryOp::ShiftLeft, position, Kind::INT),
        Some(31) => Value::int(1)
            .wrapping()
            .exactly(BinaryOp::ShiftLeft, position, Kind::LONG),
        _ => Value::call("vax_bit", [position], Kind::LONG).with_effects(),
    }
}
