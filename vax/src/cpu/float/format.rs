//! The four floating formats, and the way between their bits and a [`Number`].

use super::fraction::Fraction;
use super::number::{Number, SIGN};
use crate::cpu::arithmetic::Bits;
use crate::cpu::exception::ExceptionKind;
use crate::isa::DataType;

/// One byte, so that in a `Result` it does not share the space of a number in registers.
pub enum Fault {
    Reserved,
    Overflow,
    Underflow,
}

type Outcome<T> = Result<T, Fault>;

impl From<Fault> for ExceptionKind {
    #[inline(always)]
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Reserved => Self::ReservedOperand,
            Fault::Overflow => Self::FloatingOverflow,
            Fault::Underflow => Self::FloatingUnderflow,
        }
    }
}

pub trait Format {
    /// As wide as the format.
    type Fraction: Fraction;

    const BITS: u32 = Self::Fraction::BITS;
    const EXPONENT_BITS: u32;
    /// The bits of the fraction, the hidden one included.
    const PRECISION: u32 = Self::BITS - Self::EXPONENT_BITS;
    const BIAS: i32 = 1 << (Self::EXPONENT_BITS - 1);

    #[inline(always)]
    fn exponent_field(bits: Bits) -> i32 {
        (bits as i32 & 0x7FFF) >> (15 - Self::EXPONENT_BITS)
    }

    /// With no exponent it is zero, whatever its fraction holds, unless it has a sign.
    #[inline(always)]
    fn is_zero(bits: Bits) -> Outcome<bool> {
        if Self::exponent_field(bits) != 0 {
            return Ok(false);
        }
        std::hint::cold_path();
        match bits as u32 & SIGN {
            0 => Ok(true),
            _ => Err(Fault::Reserved),
        }
    }

    /// Sign, exponent and fraction in that order, from the top bit down.
    #[inline(always)]
    fn ordered(bits: Bits) -> Self::Fraction {
        Self::Fraction::from_low_bits(bits).reverse_words()
    }

    #[inline(always)]
    fn unpack(bits: Bits) -> Outcome<Number<Self::Fraction>> {
        if Self::is_zero(bits)? {
            return Ok(Number::ZERO);
        }
        Ok(Number {
            sign: bits as u32 & SIGN,
            exponent: Self::exponent_field(bits) - Self::BIAS,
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
                sign: number.sign,
                exponent,
                fraction: fraction & Self::Fraction::top(Self::PRECISION) | half,
            });
        }
        std::hint::cold_path();
        match exponent {
            1.. => Err(Fault::Overflow),
            _ if underflow_faults && !number.is_zero() => Err(Fault::Underflow),
            _ => Ok(Number::ZERO),
        }
    }

    #[inline(always)]
    fn pack(mut number: Number<Self::Fraction>, underflow_faults: bool) -> Outcome<Bits> {
        if !(1 - Self::BIAS..Self::BIAS - 1).contains(&number.exponent) {
            std::hint::cold_path();
            number = Self::round(number, underflow_faults)?;
            if number.is_zero() {
                return Ok(0);
            }
        }
        // The hidden bit, and any carry out of rounding, add to the exponent.
        let rounded = ((number.fraction >> (Self::EXPONENT_BITS - 1)) + true.into()) >> 1;
        let exponent = ((number.exponent + Self::BIAS - 1) as u32) << (15 - Self::EXPONENT_BITS);
        let first_word = Self::Fraction::from((number.sign | exponent) as u16);
        Ok(((first_word << (Self::BITS - 16)) + rounded)
            .reverse_words()
            .into())
    }
}

macro_rules! formats {
    ($($name:ident $fraction:ident;)*) => {$(
        pub struct $name;

        impl Format for $name {
            type Fraction = $fraction;

            const EXPONENT_BITS: u32 = DataType::$name.exponent_bits();
        }
    )*};
}

formats! {
    F u32;
    D u64;
    G u64;
    H u128;
}
