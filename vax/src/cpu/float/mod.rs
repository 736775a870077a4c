//! VAX floating point, computed in integers, and its conversion to and from the host's doubles.

pub(super) mod format;
mod fraction;
pub(super) mod instructions;
mod number;

use format::{D, F, Format, G, H};
use number::{Number, SIGN};

use crate::isa::DataType;

const DOUBLE_FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;

/// The nearest double to a float, given as its bytes in little-endian order. There is none for a
/// reserved operand or an integer type.
pub fn to_f64(data: DataType, bits: u128) -> Option<f64> {
    let number: Number<u128> = match data {
        DataType::F => F::unpack(bits).ok()?.resized(),
        DataType::D => D::unpack(bits).ok()?.resized(),
        DataType::G => G::unpack(bits).ok()?.resized(),
        DataType::H => H::unpack(bits).ok()?,
        _ => return None,
    };
    // Two steps reach both ends of a double's range, which one power of two cannot.
    let exponent = number.exponent.clamp(-2000, 2000);
    let fraction = number.fraction as f64 * power_of_two(-128);
    let magnitude = fraction * power_of_two(exponent / 2) * power_of_two(exponent - exponent / 2);
    Some(if number.sign != 0 {
        -magnitude
    } else {
        magnitude
    })
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << DOUBLE_FRACTION_BITS)
}

/// A double, rounded as the VAX rounds; one that is too small becomes zero. There is none for an
/// infinity, a NaN, a value that is too large or an integer type.
pub fn from_f64(data: DataType, value: f64) -> Option<u128> {
    if !value.is_finite() {
        return None;
    }
    let bits = value.abs().to_bits();
    let exponent = (bits >> DOUBLE_FRACTION_BITS) as i32;
    let hidden = u64::from(exponent > 0) << DOUBLE_FRACTION_BITS;
    let significand = bits & ((1 << DOUBLE_FRACTION_BITS) - 1) | hidden;
    let scale = exponent.max(1) - 1023 - DOUBLE_FRACTION_BITS as i32;
    let number = Number::normalised(u32::from(value < 0.0) * SIGN, scale + 64, significand);
    match data {
        DataType::F => F::pack(number.resized(), false).ok(),
        DataType::D => D::pack(number, false).ok(),
        DataType::G => G::pack(number, false).ok(),
        DataType::H => H::pack(number.resized(), false).ok(),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_values_convert_both_ways() {
        for (data, bits, value) in [
            (DataType::F, 0x4080, 1.0),
            (DataType::F, 0xC120, -2.5),
            (DataType::D, 0xCCD0_CCCC_CCCC_3ECC, 0.1),
            (DataType::G, 0x4010, 1.0),
            (DataType::G, 0x0010, f64::MIN_POSITIVE / 4.0),
            (DataType::H, 0x8000_4002, 3.0),
            (DataType::H, 0, 0.0),
        ] {
            assert_eq!(to_f64(data, bits), Some(value));
            assert_eq!(from_f64(data, value), Some(bits));
        }
    }

    #[test]
    fn values_outside_a_format_are_refused_or_zero() {
        assert_eq!(to_f64(DataType::F, 0x8000), None);
        assert_eq!(to_f64(DataType::F, 0x1234_0001), Some(0.0));
        assert_eq!(from_f64(DataType::F, 1e39), None);
        assert_eq!(from_f64(DataType::G, f64::NAN), None);
        assert_eq!(from_f64(DataType::D, -1e-40), Some(0));
    }
}
