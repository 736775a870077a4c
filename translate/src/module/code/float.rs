//! Floating-point instructions. Values are their VAX bits, and the run-time does the arithmetic.

use vaxeq_vax::asm::Instruction;
use vaxeq_vax::isa::{DataType, Opcode, Operation};

use super::condition::Source;
use super::immediate::wide_constant;
use super::lowering::{Choice, Lowering, Uses};
use super::operand::{Location, Operands};
use super::store::Change;
use super::value::{Kind, Value};
use crate::c::{BinaryOp, Expr, Type};

fn letter(data: DataType) -> char {
    match data {
        DataType::F => 'f',
        DataType::D => 'd',
        DataType::G => 'g',
        DataType::H => 'h',
        _ => 'l',
    }
}

/// `vax_{stem}f(arguments)` and its like, any of which may fault.
fn apply<const N: usize>(stem: &str, data: DataType, arguments: [Value; N], kind: Kind) -> Value {
    Value::call(format!("vax_{stem}{}", letter(data)), arguments, kind).with_effects()
}

/// The sign of a result, which is never a reserved operand.
fn sign(data: DataType, value: Value) -> Value {
    Value::call(format!("vax_tst{}", letter(data)), [value], Kind::INT)
}

/// A floating immediate: in decimal if a C `double` holds it exactly, or else as its bits.
pub fn constant(data: DataType, bits: u128, is_short: bool) -> Value {
    let number = match is_short {
        true => Some(f64::from(8 + (bits as u8 & 7)) * f64::from(1 << (bits >> 3)) / 16.0),
        false => exact_double(data, bits),
    };
    let Some(number) = number.filter(|&number| number != 0.0) else {
        return wide_constant(bits, data.size());
    };
    let single = format!("{:?}", number as f32);
    let rounds_back = single
        .parse::<f64>()
        .is_ok_and(|near| f64::from(near as f32) == number);
    let text = match data == DataType::F && rounds_back && (number as f32).is_normal() {
        true => single,
        false => format!("{number:?}"),
    };
    let name = format!("VAX_{}", letter(data).to_ascii_uppercase());
    Value::new(
        Expr::call(name, [Expr::name(text)]),
        Kind::of_size(data.size()),
    )
}

fn exact_double(data: DataType, bits: u128) -> Option<f64> {
    let exponent_bits = match data {
        DataType::G => 11,
        DataType::H => 15,
        _ => 8,
    };
    // The words of a VAX float go from most to least significant.
    let ordered = (0..8).fold(0u128, |high, word| {
        high << 16 | (bits >> (16 * word)) & 0xFFFF
    });
    let exponent = (ordered << 1 >> (128 - exponent_bits)) as i64;
    let fraction = ordered << (1 + exponent_bits);
    let biased = exponent - (1 << (exponent_bits - 1)) + 1022;
    let sign = (ordered >> 127) as u64;
    (exponent != 0 && (1..2047).contains(&biased) && fraction << 52 == 0)
        .then(|| f64::from_bits(sign << 63 | (biased as u64) << 52 | (fraction >> 76) as u64))
}

fn is_literal(value: &Value) -> bool {
    let is_macro = |name: &str| matches!(name, "VAX_F" | "VAX_D" | "VAX_G" | "VAX_H");
    value.constant == Some(0) || matches!(&value.expr, Expr::Call(name, _) if is_macro(name))
}

impl<'a> Lowering<'a> {
    pub fn float(&mut self, instruction: &'a Instruction) {
        let opcode = instruction.opcode;
        let from = instruction.operands[0].kind.data;
        let mut operands = self.operands(instruction);
        let to = instruction.operands[operands.len() - 1].kind.data;
        let first = self.read(operands.remove(0));
        let kind = Kind::of_size(to.size());
        let stem = match opcode.operation() {
            Operation::Test | Operation::Compare => {
                return self.compare_floats(opcode, from, first, operands);
            }
            Operation::ExtendedModulus => return self.modulus(opcode, from, first, operands),
            Operation::Convert => format!("cvt{}", letter(from)),
            Operation::ConvertRounded => format!("cvtr{}", letter(from)),
            Operation::Negate => "mneg".to_owned(),
            _ => opcode.mnemonic()[..3].to_lowercase(),
        };
        let mut destination = operands.remove(operands.len() - 1);
        let result = match opcode.operation() {
            _ if !to.is_float() => {
                let change = self.narrowed(
                    opcode,
                    to.size(),
                    apply(&stem, to, [first], Kind::Signed(8)),
                );
                return self.deliver(opcode, destination, to.size(), change);
            }
            _ if !from.is_float() => apply(&stem, to, [first.signed(from.size())], kind),
            Operation::Move if is_literal(&first) => first,
            Operation::Move | Operation::Negate | Operation::Convert => {
                apply(&stem, to, [first], kind)
            }
            _ => {
                let left = match operands.pop() {
                    Some(left) => self.read(left),
                    None => self.read_back(&mut destination),
                };
                apply(&stem, to, [left, first], kind)
            }
        };
        let result = self.store(
            destination,
            to.size(),
            Change::Set(result),
            self.flag_uses(opcode),
        );
        self.conclude(opcode, Source::Order(sign(to, result)));
    }

    fn compare_floats(&mut self, opcode: Opcode, data: DataType, first: Value, mut rest: Operands) {
        let order = match rest.pop() {
            Some(second) => apply("cmp", data, [first, self.read(second)], Kind::INT),
            None => apply("tst", data, [first], Kind::INT),
        };
        let order = self.for_uses(order, self.flag_uses(opcode)).signed(4);
        self.conclude(opcode, Source::Order(order));
    }

    /// EMODx.
    fn modulus(
        &mut self,
        opcode: Opcode,
        data: DataType,
        multiplier: Value,
        mut operands: Operands,
    ) {
        let extension_size = opcode.operands()[1].data.size();
        let extension = self
            .read(operands.remove(0))
            .fitted(Kind::Unsigned(extension_size));
        let multiplicand = self.read(operands.remove(0));
        let call = apply(
            "emod",
            data,
            [multiplier, extension, multiplicand],
            Kind::Octa,
        );
        let tag = format!("vax_emod{}", letter(data));
        let parts = Expr::Name(self.temporaries.take(Type::structure(tag)));
        self.emit(parts.clone().assign(call.expr));
        let integer = Value::new(parts.clone().member("integer"), Kind::Signed(8));
        let fraction = Value::new(parts.member("fraction"), Kind::of_size(data.size()));
        self.write(operands.remove(0), 4, integer.clone());
        self.write(operands.remove(0), data.size(), fraction.clone());
        let overflow = Expr::call("vax_overflow_cc", [integer.expr]);
        let codes = Source::Order(sign(data, fraction))
            .codes()
            .binary(BinaryOp::BitOr, overflow.clone());
        self.conclude(opcode, Source::Codes(codes));
        if self.checks_overflow() {
            self.emit(Expr::call("vax_check_integer", [overflow]));
        }
    }

    /// ACBx, given a limit and a step that the new index will not disturb.
    pub fn float_loop(
        &mut self,
        opcode: Opcode,
        limit: Value,
        step: Value,
        mut index: Location,
    ) -> Choice {
        let data = opcode.operands()[0].data;
        let old = self.read_back(&mut index);
        let sum = apply("add", data, [old, step.clone()], Kind::of_size(data.size()));
        let new = self.store(index, data.size(), Change::Set(sum), Uses::Many);
        self.conclude(opcode, Source::Order(sign(data, new.clone())));
        let order = apply("cmp", data, [new, limit], Kind::INT);
        Choice::If(Value::call(
            "vax_within",
            [order, sign(data, step), Value::int(0)],
            Kind::INT,
        ))
    }
}
