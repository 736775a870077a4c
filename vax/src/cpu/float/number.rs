//! A floating-point value apart from any format, and arithmetic on it.
//!
//! Results are truncated. The VAX rounds halves away from zero, so the bits that truncation keeps
//! are all that rounding needs.

use std::hint::select_unpredictable;

use super::fraction::Fraction;

/// Where every format has its sign.
pub const SIGN: u32 = 0x8000;

/// `fraction` times two to the `exponent`; the fraction is zero, or from a half up to one.
#[derive(Clone, Copy, Debug)]
pub struct Number<M> {
    /// Zero or [`SIGN`].
    pub sign: u32,
    pub exponent: i32,
    pub fraction: M,
}

impl<M: Fraction> Number<M> {
    /// Its exponent is below all others, so it needs no case of its own in a sum.
    pub const ZERO: Self = Self {
        sign: 0,
        exponent: -(1 << 20),
        fraction: M::ZERO,
    };

    #[inline(always)]
    pub fn normalised(sign: u32, exponent: i32, fraction: M) -> Self {
        if fraction == M::ZERO {
            std::hint::cold_path();
            return Self::ZERO;
        }
        let shift = fraction.leading_zeros();
        Self {
            sign,
            exponent: exponent - shift as i32,
            fraction: fraction << shift,
        }
    }

    /// The same for a fraction that is at least a quarter, or zero with a very low exponent.
    #[inline(always)]
    fn nearly_normalised(sign: u32, exponent: i32, fraction: M) -> Self {
        let is_low = fraction < M::HALF;
        Self {
            sign,
            exponent: exponent - i32::from(is_low),
            fraction: select_unpredictable(is_low, fraction << 1, fraction),
        }
    }

    #[inline(always)]
    pub fn from_integer(value: i32) -> Self {
        let magnitude = M::from_low_bits(value.unsigned_abs().into());
        Self::normalised(u32::from(value < 0) * SIGN, M::BITS as i32, magnitude)
    }

    #[inline(always)]
    pub fn is_zero(self) -> bool {
        self.fraction == M::ZERO
    }

    #[inline(always)]
    pub fn negated(self) -> Self {
        Self {
            sign: self.sign ^ SIGN,
            ..self
        }
    }

    #[inline(always)]
    pub fn resized<To: Fraction>(self) -> Number<To> {
        let wide: u128 = self.fraction.into() << (128 - M::BITS);
        Number {
            sign: self.sign,
            exponent: self.exponent,
            fraction: To::from_low_bits(wide >> (128 - To::BITS)),
        }
    }

    /// The lowest bit of each fraction is clear.
    #[inline(always)]
    pub fn plus(self, other: Self) -> Self {
        match self.exponent < other.exponent {
            true => other.plus_no_higher(self),
            false => self.plus_no_higher(other),
        }
    }

    #[inline(always)]
    fn plus_no_higher(self, other: Self) -> Self {
        let distance = ((self.exponent - other.exponent) as u32).min(M::BITS - 1);
        let aligned = other.fraction >> distance;
        if self.sign == other.sign {
            let (sum, carry) = self.fraction.overflowing_add(aligned);
            return Self {
                sign: self.sign,
                exponent: self.exponent + i32::from(carry),
                fraction: select_unpredictable(carry, sum >> 1 | M::HALF, sum),
            };
        }
        if distance > 1 {
            let borrow = M::from(aligned << distance != other.fraction);
            return Self::nearly_normalised(
                self.sign,
                self.exponent,
                self.fraction - aligned - borrow,
            );
        }
        let (larger, smaller) = (self.fraction.max(aligned), self.fraction.min(aligned));
        let sign = select_unpredictable(self.fraction < aligned, other.sign, self.sign);
        Self::normalised(sign, self.exponent, larger - smaller)
    }

    /// The product, cut to `bits` before it is normalised.
    #[inline(always)]
    pub fn times(self, other: Self, bits: u32) -> Self {
        Self::nearly_normalised(
            self.sign ^ other.sign,
            self.exponent + other.exponent,
            self.fraction.product(other.fraction) & M::top(bits),
        )
    }

    /// The divisor is not zero.
    #[inline(always)]
    pub fn over(self, divisor: Self) -> Self {
        Self::nearly_normalised(
            self.sign ^ divisor.sign,
            self.exponent - divisor.exponent + 1,
            self.fraction.half_quotient(divisor.fraction),
        )
    }

    /// The low longword of the integer part's magnitude, and whether there is more above it.
    #[inline(always)]
    pub fn integer_magnitude(self) -> (u32, bool) {
        let low = match self.exponent {
            ..=0 => M::ZERO,
            bits if bits as u32 <= M::BITS => self.fraction >> (M::BITS - bits as u32),
            bits if bits as u32 - M::BITS < 32 => self.fraction << (bits as u32 - M::BITS),
            _ => M::ZERO,
        };
        (low.into() as u32, self.exponent > 32)
    }

    #[inline(always)]
    pub fn fractional_part(self) -> Self {
        match self.exponent {
            ..=0 => self,
            bits if bits as u32 >= M::BITS => Self::ZERO,
            bits => Self::normalised(self.sign, 0, self.fraction << bits as u32),
        }
    }
}
