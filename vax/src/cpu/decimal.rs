//! Decimal numbers of up to 32 digits, and pure arithmetic on them.
//!
//! Digits stay in their nibbles, so that sums, shifts and comparisons need no conversion.

use std::cmp::Ordering;

#[derive(Clone, Copy, Debug, Default)]
pub struct Decimal {
    pub negative: bool,
    /// A digit in each nibble.
    pub digits: u128,
    /// There were digits other than zero above the 32 that are kept.
    pub truncated: bool,
}

/// The lowest bit of each nibble.
const ONES: u128 = u128::MAX / 15;

/// One more than the largest number that fits the 16 nibbles of a `u64`.
const LIMB: u64 = 10u64.pow(16);

/// A mask of the lowest `count` digits, from 0 to 31.
#[inline(always)]
pub fn low_digits(count: u32) -> u128 {
    static MASKS: [u128; 32] = {
        let mut masks = [0; _];
        let mut count = 0;
        while count < 32 {
            masks[count] = (1 << (4 * count)) - 1;
            count += 1;
        }
        masks
    };
    MASKS[count as usize % 32]
}

#[inline(always)]
pub fn has_invalid_digit(digits: u128) -> bool {
    digits >> 3 & (digits >> 2 | digits >> 1) & ONES != 0
}

/// Adds six to each digit so that it carries at ten, and takes it back where it did not.
#[inline(always)]
fn add_digits(a: u128, b: u128) -> u128 {
    let sum = a.wrapping_add(b).wrapping_add(6 * ONES);
    let carried = ((sum ^ a ^ b) & ONES) >> 4;
    sum.wrapping_sub(6 * (ONES ^ carried))
}

/// Adds the ten's complement, and drops the carry out of the 31st digit.
#[inline(always)]
fn subtract_digits(a: u128, b: u128) -> u128 {
    add_digits(a, (9 * (ONES >> 4) + 1).wrapping_sub(b)) & u128::MAX >> 4
}

/// Joins neighbouring digits, then pairs, and so on, all at once.
#[inline(always)]
fn limb_to_binary(digits: u64) -> u64 {
    let pairs = digits - (digits >> 4 & 0x0F0F_0F0F_0F0F_0F0F) * (16 - 10);
    let fours = pairs - (pairs >> 8 & 0x00FF_00FF_00FF_00FF) * (256 - 100);
    let eights = fours - (fours >> 16 & 0x0000_FFFF_0000_FFFF) * (65_536 - 10_000);
    eights - (eights >> 32) * ((1 << 32) - 100_000_000)
}

#[inline(always)]
fn limb_from_binary(value: u64) -> u64 {
    static FOUR_DIGITS: [u16; 10_000] = {
        let mut table = [0; _];
        let mut n = 0;
        while n < 10_000 {
            table[n] =
                ((n / 1000) << 12 | (n / 100 % 10) << 8 | (n / 10 % 10) << 4 | (n % 10)) as u16;
            n += 1;
        }
        table
    };
    let four = |value: u64| u64::from(FOUR_DIGITS[(value % 10_000) as usize]);
    let eight = |value: u64| four(value / 10_000) << 16 | four(value);
    eight(value / 100_000_000) << 32 | eight(value % 100_000_000)
}

/// A value as a multiple of [`LIMB`] and the rest. Most fit 64 bits, which divide much faster.
#[inline(always)]
fn split(value: u128) -> (u128, u64) {
    match u64::try_from(value) {
        Ok(small) => ((small / LIMB).into(), small % LIMB),
        Err(_) => (value / u128::from(LIMB), (value % u128::from(LIMB)) as u64),
    }
}

impl Decimal {
    #[inline(always)]
    pub fn new(negative: bool, digits: u128) -> Self {
        Self {
            negative,
            digits,
            truncated: false,
        }
    }

    /// `high` times [`LIMB`] plus `low`.
    #[inline(always)]
    fn from_limbs(negative: bool, high: u128, low: u64) -> Self {
        let mut number = Self::new(negative, limb_from_binary(low).into());
        if high != 0 {
            let (above, high) = split(high);
            number.digits |= u128::from(limb_from_binary(high)) << 64;
            number.truncated = above != 0;
        }
        number
    }

    #[inline(always)]
    pub fn from_binary(negative: bool, magnitude: u128) -> Self {
        let (high, low) = split(magnitude);
        Self::from_limbs(negative, high, low)
    }

    #[inline(always)]
    fn limbs(self) -> [u128; 2] {
        [self.digits >> 64, self.digits].map(|digits| limb_to_binary(digits as u64).into())
    }

    #[inline(always)]
    pub fn magnitude(self) -> u128 {
        let [high, low] = self.limbs();
        high * u128::from(LIMB) + low
    }

    /// Minus zero is not below zero.
    #[inline(always)]
    pub fn is_below_zero(self) -> bool {
        self.negative && self.digits != 0
    }

    #[inline(always)]
    pub fn negated(self) -> Self {
        Self::new(!self.negative, self.digits)
    }

    #[inline(always)]
    pub fn compare(self, other: Self) -> Ordering {
        let signed = |number: Self| number.digits as i128 * if number.negative { -1 } else { 1 };
        signed(self).cmp(&signed(other))
    }

    #[inline(always)]
    pub fn plus(self, other: Self) -> Self {
        if self.negative == other.negative {
            Self::new(self.negative, add_digits(self.digits, other.digits))
        } else if self.digits >= other.digits {
            Self::new(self.negative, subtract_digits(self.digits, other.digits))
        } else {
            Self::new(other.negative, subtract_digits(other.digits, self.digits))
        }
    }

    #[inline(always)]
    pub fn times(self, other: Self) -> Self {
        let ([a1, a0], [b1, b0]) = (self.limbs(), other.limbs());
        let (carry, low) = split(a0 * b0);
        let high = a1 * b0 + a0 * b1 + carry;
        let mut product = Self::from_limbs(self.negative != other.negative, high, low);
        product.truncated |= a1 != 0 && b1 != 0;
        product
    }

    #[inline(always)]
    pub fn over(self, divisor: Self) -> Option<Self> {
        let quotient = self.magnitude().checked_div(divisor.magnitude())?;
        Some(Self::from_binary(
            self.negative != divisor.negative,
            quotient,
        ))
    }

    /// Multiplies by a power of ten. When dividing, `round` is added to the last digit to go.
    #[inline(always)]
    pub fn shifted(self, count: i8, round: u8) -> Self {
        let bits = 4 * u32::from(count.unsigned_abs());
        if count < 0 {
            let with_last = self.digits.unbounded_shr(bits - 4);
            return Self::new(self.negative, add_digits(with_last, round.into()) >> 4);
        }
        Self {
            negative: self.negative,
            digits: self.digits.unbounded_shl(bits),
            truncated: self.digits != 0 && self.digits.leading_zeros() < bits,
        }
    }

    /// The lowest `count` digits, and whether others were lost. A zero keeps its sign only then.
    #[inline(always)]
    pub fn fitted(self, count: u32) -> (Self, bool) {
        let digits = self.digits & low_digits(count);
        let overflow = self.truncated || digits != self.digits;
        let negative = self.negative && (overflow || digits != 0);
        (Self::new(negative, digits), overflow)
    }
}
