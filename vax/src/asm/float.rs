//! Converts decimal constants to the four VAX floating formats, exactly.

use num_bigint::BigUint;

use super::FloatConstant;
use super::cursor::Cursor;
use crate::isa::DataType;

const SIGN: u128 = 0x8000;
/// No format holds a number with more digits than this before or after its point.
const MAX_DECIMAL_EXPONENT: u64 = 5000;

/// A constant as written: `digits` times ten to the `exponent`.
pub(super) struct Decimal {
    pub text: String,
    digits: Vec<u8>,
    exponent: i64,
}

impl Decimal {
    /// Reads `[sign] digits [. digits] [E [sign] digits]`.
    pub fn read(cursor: &mut Cursor) -> Option<Self> {
        let mut text = String::new();
        read_sign(cursor, &mut text);
        let mut digits = read_digits(cursor, &mut text);
        if digits.is_empty() {
            return None;
        }
        let mut exponent = 0;
        if cursor.peek_adjacent() == b'.' {
            cursor.advance();
            text.push('.');
            let fraction = read_digits(cursor, &mut text);
            exponent = -(fraction.len() as i64);
            digits.extend(fraction);
        }
        if cursor.peek_adjacent().eq_ignore_ascii_case(&b'E') {
            cursor.advance();
            text.push('E');
            let start = text.len();
            read_sign(cursor, &mut text);
            read_digits(cursor, &mut text);
            exponent += i64::from(text[start..].parse::<i32>().ok()?);
        }
        Some(Self {
            text,
            digits,
            exponent,
        })
    }

    /// The work of converting it, in units of about one ordinary term.
    pub fn cost(&self) -> u64 {
        (self.digits.len() as u64 + self.exponent.unsigned_abs()).min(MAX_DECIMAL_EXPONENT) / 4 + 4
    }

    /// The value as it lies in memory, or `None` if the format cannot hold it.
    pub fn encode(&self, data: DataType, truncate: bool) -> Option<u128> {
        if self.digits.iter().all(|&digit| digit == 0) {
            return Some(0);
        }
        if self.exponent.unsigned_abs().max(self.digits.len() as u64) > MAX_DECIMAL_EXPONENT {
            return None;
        }
        let width = data.size() * 8;
        let precision = width - data.exponent_bits();
        let (mut significand, mut exponent) = self.leading_bits(precision + 1)?;
        significand = (significand + u128::from(!truncate)) >> 1;
        if significand >> precision != 0 {
            significand >>= 1;
            exponent += 1;
        }
        let biased = exponent + (1 << (data.exponent_bits() - 1));
        if !(1..1 << data.exponent_bits()).contains(&biased) {
            return None;
        }
        let hidden = 1 << (precision - 1);
        let ordered = (biased as u128) << (precision - 1) | (significand - hidden);
        // Memory holds the most significant word first.
        let words = (0..width).step_by(16);
        let bits = words.fold(0, |bits, shift| bits << 16 | (ordered >> shift) & 0xFFFF);
        Some(if self.text.starts_with('-') {
            bits | SIGN
        } else {
            bits
        })
    }

    /// The first `count` bits of the magnitude, and the power of two that scales 0.1xxx to it.
    fn leading_bits(&self, count: u32) -> Option<(u128, i64)> {
        let digits = BigUint::from_radix_be(&self.digits, 10)?;
        let power = BigUint::from(10u8).pow(self.exponent.unsigned_abs() as u32);
        let (numerator, denominator) = if self.exponent >= 0 {
            (digits * power, BigUint::from(1u8))
        } else {
            (digits, power)
        };
        let scale = denominator.bits() + u64::from(count);
        let quotient = (numerator << scale) / denominator;
        let length = quotient.bits();
        let leading = u128::try_from(quotient >> (length - u64::from(count))).ok()?;
        Some((leading, length as i64 - scale as i64))
    }
}

fn read_sign(cursor: &mut Cursor, text: &mut String) {
    if let sign @ (b'+' | b'-') = cursor.peek() {
        text.push(sign.into());
        cursor.advance();
        cursor.peek();
    }
}

fn read_digits(cursor: &mut Cursor, text: &mut String) -> Vec<u8> {
    let mut digits = Vec::new();
    cursor.take_while(
        |byte| byte.is_ascii_digit(),
        |byte| {
            text.push(byte.into());
            digits.push(byte - b'0');
        },
    );
    digits
}

impl FloatConstant {
    pub(super) fn negated(&self) -> Self {
        let text = match self.text.strip_prefix('-') {
            Some(magnitude) => magnitude.to_owned(),
            None => format!("-{}", self.text.trim_start_matches('+')),
        };
        // Zero has no negative: that pattern is the reserved operand.
        Self {
            text,
            bits: if self.bits == 0 { 0 } else { self.bits ^ SIGN },
        }
    }
}

/// The six-bit literal that stands for a floating value, if there is one.
pub(super) fn short_literal(bits: u128, data: DataType) -> Option<u8> {
    const ONE_HALF: u128 = 0x4000;
    // With the first two words in order, the literal is the low exponent and high fraction bits.
    let ordered = (u32::try_from(bits).ok()? ^ ONE_HALF as u32).rotate_left(16);
    let shift = 31 - data.exponent_bits() - 3;
    (ordered & !(0x3F << shift) == 0).then_some((ordered >> shift) as u8)
}
