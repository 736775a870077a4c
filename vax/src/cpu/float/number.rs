//! A floating-point value apart from any format, and arithmetic on it.
//!
//! Results are truncated. The VAX rounds halves away from zero, so the bits that truncation keeps
//! are all that rounding needs.

use super::fraction::Fraction;

/// `fraction` times two to the `exponent`; the fraction is zero, or from a half up to one.
#[derive(Clone, Copy, Debug)]
pub struct Number<M> {
    pub negative: bool,
    pub exponent: i32,
    pub fraction: M,
}

impl<M: Fraction> Number<M> {
    /// Its exponent is below all others, so it needs no case of its own in a sum.
    pub const ZERO: Self = Self {
        negative: false,
        exponent: -(1 << 20),
        fraction: M::ZERO,
    };

    #[inline(always)]
    pub fn normalised(negative: bool, exponent: i32, fraction: M) -> Self {
        if fraction == M::ZERO {
            return Self::ZERO;
        }
        let shift = fraction.leading_zeros();
        Self {
            negative,
            exponent: exponent - shift as i32,
            fraction: fraction << shift,
        }
    }

    /// The same for a fraction that is at least a quarter, or zero with a very low exponent.
    #[inline(always)]
    fn nearly_normalised(negative: bool, exponent: i32, fraction: M) -> Self {
        let shift = u32::from(fraction < M::HALF);
        Self {
            negative,
            exponent: exponent - shift as i32,
            fraction: fraction << shift,
        }
    }

    #[inline(always)]
    pub fn from_integer(value: i32) -> Self {
        let magnitude = M::from_low_bits(value.unsigned_abs().into());
        Self::normalised(value < 0, M::BITS as i32, magnitude)
    }

    #[inline(always)]
    pub fn is_zero(self) -> bool {
        self.fraction == M::ZERO
    }

    #[inline(always)]
    pub fn negated(self) -> Self {
        Self {
            negative: !self.negative,
            ..self
        }
    }

    #[inline(always)]
    pub fn resized<To: Fraction>(self) -> Number<To> {
        let wide: u128 = self.fraction.into() << (128 - M::BITS);
        Number {
            negative: self.negative,
            exponent: self.exponent,
            fraction: To::from_low_bits(wide >> (128 - To::BITS)),
        }
    }

    /// The lowest bit of each fraction is clear.
    #[inline(always)]
    pub fn plus(self, other: Self) -> Self {
        let (large, small) = if (self.exponent, self.fraction) < (other.exponent, other.fraction) {
            (other, self)
        } else {
            (self, other)
        };
        let distance = large.exponent.abs_diff(small.exponent).min(M::BITS - 1);
        let aligned = small.fraction >> distance;
        if large.negative != small.negative {
            let borrow = M::from(aligned << distance != small.fraction);
            let difference = large.fraction - aligned - borrow;
            return Self::normalised(large.negative, large.exponent, difference);
        }
        let (sum, carry) = large.fraction.overflowing_add(aligned);
        Self {
            negative: large.negative,
            exponent: large.exponent + i32::from(carry),
            fraction: if carry { sum >> 1 | M::HALF } else { sum },
        }
    }

    /// The product, cut to `bits` before it is normalised.
    #[inline(always)]
    pub fn times(self, other: Self, bits: u32) -> Self {
        Self::nearly_normalised(
            self.negative != other.negative,
            self.exponent + other.exponent,
            self.fraction.product(other.fraction) & M::top(bits),
        )
    }

    /// The divisor is not zero.
    #[inline(always)]
    pub fn over(self, divisor: Self) -> Self {
        Self::nearly_normalised(
            self.negative != divisor.negative,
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
            bits => self.fraction << (bits as u32 - M::BITS).min(32),
        };
        (low.into() as u32, self.exponent > 32)
    }

    #[inline(always)]
    pub fn fractional_part(self) -> Self {
        match self.exponent {
            ..=0 => self,
            bits if bits as u32 >= M::BITS => Self::ZERO,
            bits => Self::normalised(self.negative, 0, self.fraction << bits as u32),
        }
    }
}
