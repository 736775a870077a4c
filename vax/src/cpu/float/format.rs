//! The four floating formats, and the way between their bits and a [`Number`].

use super::fraction::Fraction;
use super::number::Number;
use crate::cpu::arithmetic::Bits;
use crate::cpu::exception::{ExceptionKind, Outcome};

const SIGN: Bits = 0x8000;

pub trait Format {
    type Fraction: Fraction;

    const BITS: u32;
    const EXPONENT_BITS: u32;
    /// The bits of the fraction, the hidden one included.
    const PRECISION: u32 = Self::BITS - Self::EXPONENT_BITS;
    const BIAS: i32 = 1 << (Self::EXPONENT_BITS - 1);

    /// The exponent field, or `None` for zero, whatever its fraction holds.
    #[inline(always)]
    fn exponent(bits: Bits) -> Outcome<Option<i32>> {
        match (bits as i32 & 0x7FFF) >> (15 - Self::EXPONENT_BITS) {
            0 if bits & SIGN != 0 => Err(ExceptionKind::ReservedOperand),
            0 => Ok(None),
            exponent => Ok(Some(exponent)),
        }
    }

    /// Sign, exponent and fraction in that order, from the top bit down.
    #[inline(always)]
    fn ordered(bits: Bits) -> Self::Fraction {
        Self::Fraction::from_low_bits(bits).reverse_words() & Self::Fraction::top(Self::BITS)
    }

    #[inline(always)]
    fn unpack(bits: Bits) -> Outcome<Number<Self::Fraction>> {
        let Some(exponent) = Self::exponent(bits)? else {
            std::hint::cold_path();
            return Ok(Number::ZERO);
        };
        Ok(Number {
            negative: bits & SIGN != 0,
            exponent: exponent - Self::BIAS,
            fraction: Self::ordered(bits) << Self::EXPONENT_BITS | Self::Fraction::HALF,
        })
    }

    /// Rounds a number to this format. One that is too small faults or becomes zero.
    #[inline(always)]
    fn round(
        number: Number<Self::Fraction>,
        underflow_faults: bool,
    ) -> Outcome<Number<Self::Fraction>> {
        let half = Self::Fraction::HALF;
        let (fraction, carry) = number.fraction.overflowing_add(half >> Self::PRECISION);
        let exponent = number.exponent + i32::from(carry);
        if (1 - Self::BIAS..Self::BIAS).contains(&exponent) {
            return Ok(Number {
                negative: number.negative,
                exponent,
                fraction: fraction & Self::Fraction::top(Self::PRECISION) | half,
            });
        }
        std::hint::cold_path();
        match exponent {
            1.. => Err(ExceptionKind::FloatingOverflow),
            _ if underflow_faults && !number.is_zero() => Err(ExceptionKind::FloatingUnderflow),
            _ => Ok(Number::ZERO),
        }
    }

    #[inline(always)]
    fn pack(number: Number<Self::Fraction>, underflow_faults: bool) -> Outcome<Bits> {
        let number = Self::round(number, underflow_faults)?;
        if number.is_zero() {
            return Ok(0);
        }
        let stored = (number.fraction & !Self::Fraction::HALF) >> Self::EXPONENT_BITS;
        let exponent = ((number.exponent + Self::BIAS) as u32) << (15 - Self::EXPONENT_BITS);
        let first_word = u32::from(number.negative) << 15 | exponent;
        Ok(stored.reverse_words().into() | Bits::from(first_word))
    }
}

macro_rules! formats {
    ($($name:ident $bits:literal $exponent_bits:literal $fraction:ty;)*) => {$(
        pub struct $name;

        impl Format for $name {
            type Fraction = $fraction;
            const BITS: u32 = $bits;
            const EXPONENT_BITS: u32 = $exponent_bits;
        }
    )*};
}

formats! {
    F 32 8 u64;
    D 64 8 u64;
    G 64 11 u64;
    H 128 15 u128;
}
