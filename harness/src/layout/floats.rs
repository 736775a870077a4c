//! Compares a VAX floating-point constant with the C's, by value.

use vaxeq_vax::cpu::float;

use crate::pair::{FloatFormat, integer};
use crate::report::Value;

/// The exponent of a `long double`, and that of an H_floating number in its first word.
const EXPONENT: u16 = 0x7FFF;
const LONG_DOUBLE_BIAS: i32 = 16383;
const H_BIAS: i32 = 16384;
/// A double holds powers of two well within this, and H_floating far beyond it.
const DOUBLE_RANGE: i32 = 1000;

/// Both values, if they differ. Each side has rounded the same decimal text, so they may differ in
/// the last place of the coarser.
pub fn differing(format: FloatFormat, vax: &[u8], c: &[u8]) -> Option<(Value, Value)> {
    let (bits, scale) = within_range(format, integer(vax, false).cast_unsigned());
    let c_value = match c.len() {
        4 => f64::from(f32::from_le_bytes(*c.first_chunk()?)) * 2f64.powi(-scale),
        8 => f64::from_le_bytes(*c.first_chunk()?) * 2f64.powi(-scale),
        _ => long_double(c, scale),
    };
    let epsilon = match vax.len().min(c.len()) {
        4 => f32::EPSILON.into(),
        _ => f64::EPSILON,
    };
    let shown = |value: f64| match scale {
        0 => format!("{value:?}"),
        _ => format!("{value:?} * 2^{scale}"),
    };
    match float::to_f64(format.data_type(), bits) {
        Some(value) if (value - c_value).abs() <= epsilon * value.abs() => None,
        value => Some((
            value.map_or("a reserved operand".into(), shown).into(),
            shown(c_value).into(),
        )),
    }
}

/// A number that a double can hold, and the power of two by which it was divided to be so.
fn within_range(format: FloatFormat, bits: u128) -> (u128, i32) {
    let exponent = bits as u16 & EXPONENT;
    let scale = i32::from(exponent) - H_BIAS;
    match format == FloatFormat::H && exponent != 0 && scale.abs() > DOUBLE_RANGE {
        true => (bits - u128::from(exponent) + H_BIAS as u128, scale),
        false => (bits, 0),
    }
}

/// Its value over two to the power `scale`. The x87's 80 bits leave the rest of their storage zero;
/// any other is IEEE's 128-bit format.
fn long_double(bytes: &[u8], scale: i32) -> f64 {
    let bits = integer(bytes, false).cast_unsigned();
    let (head, significand) = match bits >> 80 {
        0 => ((bits >> 64) as u16, bits as u64),
        _ => ((bits >> 112) as u16, (bits >> 49) as u64 | 1 << 63),
    };
    let power = i32::from(head & EXPONENT) - LONG_DOUBLE_BIAS - scale;
    let magnitude = significand as f64 / 2f64.powi(63) * 2f64.powi(power);
    if head > EXPONENT {
        -magnitude
    } else {
        magnitude
    }
}
