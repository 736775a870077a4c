//! The constants that lie in the instruction stream.

use vaxeq_vax::asm::{Mode, Operand};
use vaxeq_vax::isa::DataType;

use super::float;
use super::lowering::Lowering;
use super::value::{Kind, Value};
use crate::name_map::Place;

/// A literal takes a byte, whatever its type.
fn stored_size(operand: &Operand) -> u32 {
    match operand.mode {
        Mode::Literal => 1,
        _ => operand.kind.data.size(),
    }
}

impl Lowering<'_> {
    pub fn immediate_place(&self, operand: &Operand) -> Place {
        Place {
            offset: operand.offset + u32::from(operand.size) - stored_size(operand),
            ..self.flow.nodes[self.step.node].place
        }
    }

    pub fn immediate(&self, operand: &Operand) -> Value {
        let (data, source) = (operand.kind.data, operand.expression.as_ref());
        let written = source.map(|source| self.expression(&source.tree));
        let is_linked = source.is_some_and(|source| source.value.absolute().is_none());
        let bits = || {
            let place = self.immediate_place(operand);
            self.flow
                .layout
                .number(place, stored_size(operand))
                .unwrap_or(0)
        };
        match written {
            Some(value) if data.size() <= 4 && (is_linked || !data.is_float()) => value,
            Some(value) if is_linked && data.size() == 8 => value.unsigned(4),
            Some(value) if is_linked => Value::call(
                "vax_octa_of",
                [value.unsigned(4), Value::int(0)],
                Kind::Octa,
            ),
            Some(value) if data == DataType::Quad && value.constant == Some(bits() as i64) => value,
            _ if data.is_float() => float::constant(data, bits(), operand.mode == Mode::Literal),
            _ => wide_constant(bits(), data.size()),
        }
    }
}

pub fn wide_constant(bits: u128, size: u32) -> Value {
    let [low, high] = [bits as u64, (bits >> 64) as u64].map(Value::bits);
    match size {
        16 => Value::call("vax_octa_of", [low, high], Kind::Octa),
        _ => low,
    }
}
