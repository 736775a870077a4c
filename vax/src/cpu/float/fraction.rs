//! The unsigned integers that hold a fraction, with the binary point above their top bit.

use std::ops::{Add, BitAnd, BitOr, Not, Shl, Shr, Sub};

pub trait Fraction:
    Copy
    + Ord
    + From<bool>
    + From<u16>
    + Into<u128>
    + Not<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    const BITS: u32;
    const ZERO: Self;
    const HALF: Self;

    fn from_low_bits(bits: u128) -> Self;
    fn leading_zeros(self) -> u32;
    fn overflowing_add(self, other: Self) -> (Self, bool);
    /// In memory a float's most significant 16-bit word comes first.
    fn reverse_words(self) -> Self;
    /// The product, truncated.
    fn product(self, other: Self) -> Self;
    /// Half the quotient, truncated, of two normalised fractions whose lowest bit is clear.
    fn half_quotient(self, divisor: Self) -> Self;

    /// A mask of the top `count` bits, from 1 to all.
    #[inline(always)]
    fn top(count: u32) -> Self {
        !Self::ZERO << (Self::BITS - count)
    }
}

macro_rules! primitive_methods {
    ($type:ty) => {
        const BITS: u32 = <$type>::BITS;
        const ZERO: Self = 0;
        const HALF: Self = 1 << (<$type>::BITS - 1);

        #[inline(always)]
        fn from_low_bits(bits: u128) -> Self {
            bits as Self
        }

        #[inline(always)]
        fn leading_zeros(self) -> u32 {
            self.leading_zeros()
        }

        #[inline(always)]
        fn overflowing_add(self, other: Self) -> (Self, bool) {
            self.overflowing_add(other)
        }
    };
}

impl Fraction for u32 {
    primitive_methods!(u32);

    #[inline(always)]
    fn reverse_words(self) -> Self {
        self.rotate_left(16)
    }

    #[inline(always)]
    fn product(self, other: Self) -> Self {
        ((u64::from(self) * u64::from(other)) >> 32) as u32
    }

    #[inline(always)]
    fn half_quotient(self, divisor: Self) -> Self {
        ((u64::from(self) << 31) / u64::from(divisor | Self::HALF)) as u32
    }
}

impl Fraction for u64 {
    primitive_methods!(u64);

    #[inline(always)]
    fn reverse_words(self) -> Self {
        let reversed = |half: u64| u64::from((half as u32).rotate_left(16));
        reversed(self) << 32 | reversed(self >> 32)
    }

    #[inline(always)]
    fn product(self, other: Self) -> Self {
        ((u128::from(self) * u128::from(other)) >> 64) as u64
    }

    #[inline(always)]
    fn half_quotient(self, divisor: Self) -> Self {
        ((u128::from(self) << 63) / u128::from(divisor | Self::HALF)) as u64
    }
}

const LOW: u128 = u64::MAX as u128;

impl Fraction for u128 {
    primitive_methods!(u128);

    #[inline(always)]
    fn reverse_words(self) -> Self {
        let reversed = |half: u128| u128::from((half as u64).reverse_words());
        reversed(self) << 64 | reversed(self >> 64)
    }

    #[inline]
    fn product(self, other: Self) -> Self {
        let (a1, a0, b1, b0) = (self >> 64, self & LOW, other >> 64, other & LOW);
        let first = a1 * b0 + ((a0 * b0) >> 64);
        let second = a0 * b1 + (first & LOW);
        a1 * b1 + (first >> 64) + (second >> 64)
    }

    fn half_quotient(self, divisor: Self) -> Self {
        let (high, remainder) = quotient_digit(self >> 1, divisor);
        high << 64 | quotient_digit(remainder, divisor).0
    }
}

/// One step of long division in base 2^64: the next digit, and the new remainder. The estimate
/// from the divisor's top digit is at most two too large.
fn quotient_digit(remainder: u128, divisor: u128) -> (u128, u128) {
    let (high, low) = (divisor >> 64, divisor & LOW);
    let mut digit = (remainder / high).min(LOW);
    let mut rest = remainder - digit * high;
    while rest <= LOW && digit * low > rest << 64 {
        digit -= 1;
        rest += high;
    }
    let left = (remainder << 64).wrapping_sub(digit.wrapping_mul(divisor));
    (digit, left)
}
