//! Floating-point instructions, as pure functions of operands and condition codes.
//! Operands come in the instruction's order, so `divide(a, b)` is `b / a`.

use std::cmp::Ordering;

use super::format::Format;
use super::fraction::Fraction;
use super::number::Number;
use crate::cpu::arithmetic::integer::signed;
use crate::cpu::arithmetic::{Bits, Pair};
use crate::cpu::exception::{ExceptionKind, Outcome};
use crate::cpu::psw::{FU, Psw};

/// Rounds a result and sets the codes. The first word of a clean float has its sign, and is zero
/// only when it is.
#[inline(always)]
fn finish<T: Format>(number: Number<T::Fraction>, psw: &mut Psw) -> Outcome<Bits> {
    let bits = T::pack(number, psw.enabled(FU))?;
    psw.set_computed(signed(bits, 2), false, false);
    Ok(bits)
}

#[inline(always)]
pub fn copy<T: Format>(a: Bits, _: Bits, psw: &mut Psw) -> Outcome<Bits> {
    let bits = T::exponent(a)?.map_or(0, |_| a);
    psw.set_moved(signed(bits, 2));
    Ok(bits)
}

#[inline(always)]
pub fn negate<T: Format>(a: Bits, _: Bits, psw: &mut Psw) -> Outcome<Bits> {
    let bits = T::exponent(a)?.map_or(0, |_| a ^ 0x8000);
    psw.set_computed(signed(bits, 2), false, false);
    Ok(bits)
}

/// F floating by way of the host's doubles, for operands and results well inside its range.
///
/// With its words swapped, an F is the IEEE single for four times its value, so the double comes
/// out `scale` powers of two too large. A product is exact. A sum is exact unless the smaller
/// term is far too small to affect rounding. A quotient of 24-bit numbers is never within a
/// double's error of a halfway point without being on it. So rounding again gives the VAX's bits.
#[inline(always)]
fn by_doubles<T: Format>(
    [a, b]: Pair,
    scale: i64,
    psw: &mut Psw,
    operation: fn(f64, f64) -> f64,
) -> Option<Bits> {
    const LOWEST: u32 = 1 << 23;
    const DROPPED_BITS: u32 = f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS;
    let [a, b] = [a, b].map(|bits| (bits as u32).rotate_left(16));
    let is_normal = |single: u32| (single << 1).wrapping_sub(2 * LOWEST) < 254 * 2 * LOWEST;
    if T::BITS != 32 || !is_normal(a) || !is_normal(b) {
        return None;
    }
    let double = operation(f32::from_bits(a).into(), f32::from_bits(b).into()).to_bits();
    let rounded = ((double << 1) + (1 << DROPPED_BITS)) >> (DROPPED_BITS + 1);
    let magnitude = rounded as i64 - (1023 - 127 + scale) * i64::from(LOWEST);
    if !(LOWEST.into()..1 << 31).contains(&magnitude) {
        return None;
    }
    let single = magnitude as u32 | (double >> 32) as u32 & 1 << 31;
    psw.set_computed(single as i32, false, false);
    Some(single.rotate_left(16).into())
}

#[inline(always)]
pub fn add<T: Format>(a: Bits, b: Bits, psw: &mut Psw) -> Outcome<Bits> {
    match by_doubles::<T>([a, b], 0, psw, |a, b| b + a) {
        Some(sum) => Ok(sum),
        None => finish::<T>(T::unpack(b)?.plus(T::unpack(a)?), psw),
    }
}

#[inline(always)]
pub fn subtract<T: Format>(a: Bits, b: Bits, psw: &mut Psw) -> Outcome<Bits> {
    match by_doubles::<T>([a, b], 0, psw, |a, b| b - a) {
        Some(difference) => Ok(difference),
        None => finish::<T>(T::unpack(b)?.plus(T::unpack(a)?.negated()), psw),
    }
}

#[inline(always)]
pub fn multiply<T: Format>(a: Bits, b: Bits, psw: &mut Psw) -> Outcome<Bits> {
    match by_doubles::<T>([a, b], 2, psw, |a, b| b * a) {
        Some(product) => Ok(product),
        None => finish::<T>(T::unpack(b)?.times(T::unpack(a)?, T::Fraction::BITS), psw),
    }
}

#[inline(always)]
pub fn divide<T: Format>(a: Bits, b: Bits, psw: &mut Psw) -> Outcome<Bits> {
    if let Some(quotient) = by_doubles::<T>([a, b], -2, psw, |a, b| b / a) {
        return Ok(quotient);
    }
    let (divisor, dividend) = (T::unpack(a)?, T::unpack(b)?);
    if divisor.is_zero() {
        return Err(ExceptionKind::FloatingDivideByZero);
    }
    finish::<T>(dividend.over(divisor), psw)
}

/// The addition of ACB, which leaves C alone.
pub fn advance<T: Format>(a: Bits, b: Bits, psw: &mut Psw) -> Outcome<Bits> {
    let carry = psw.c;
    let sum = add::<T>(a, b, psw)?;
    psw.c = carry;
    Ok(sum)
}

/// An unsigned integer that is in the same order as the float.
#[inline(always)]
fn rank<T: Format>(bits: Bits) -> Outcome<T::Fraction> {
    let half = T::Fraction::HALF;
    Ok(match T::exponent(bits)? {
        None => half,
        Some(_) if signed(bits, 2) < 0 => !T::ordered(bits),
        Some(_) => T::ordered(bits) | half,
    })
}

#[inline(always)]
pub fn compare<T: Format>(a: Bits, b: Bits, psw: &mut Psw) -> Outcome<Bits> {
    let order = rank::<T>(a)?.cmp(&rank::<T>(b)?);
    psw.set_computed(order as i32, false, false);
    Ok(0)
}

/// Whether ACB's index has yet to pass its limit.
pub fn towards<T: Format>(index: Bits, limit: Bits, step: Bits) -> Outcome<bool> {
    let passed = if signed(step, 2) < 0 {
        Ordering::Less
    } else {
        Ordering::Greater
    };
    Ok(rank::<T>(index)?.cmp(&rank::<T>(limit)?) != passed)
}

#[inline(always)]
pub fn convert<From: Format, To: Format>(a: Bits, _: Bits, psw: &mut Psw) -> Outcome<Bits> {
    finish::<To>(From::unpack(a)?.resized(), psw)
}

#[inline(always)]
pub fn from_integer<const N: u32, T: Format>(a: Bits, _: Bits, psw: &mut Psw) -> Outcome<Bits> {
    finish::<T>(Number::from_integer(signed(a, N)), psw)
}

/// The low `size` bytes of a number's integer part, and whether the rest is lost.
#[inline(always)]
fn integer_part<M: Fraction>(number: Number<M>, size: u32) -> (i32, bool) {
    let (magnitude, huge) = number.integer_magnitude();
    let magnitude = i64::from(magnitude);
    let exact = if number.negative {
        -magnitude
    } else {
        magnitude
    };
    let result = signed(exact as Bits, size);
    (result, huge || i64::from(result) != exact)
}

#[inline(always)]
fn truncate<M: Fraction>(number: Number<M>, size: u32, psw: &mut Psw) -> Outcome<Bits> {
    let (result, overflow) = integer_part(number, size);
    psw.set_computed(result, overflow, false);
    Ok((result as u32).into())
}

#[inline(always)]
pub fn to_integer<const N: u32, T: Format>(a: Bits, _: Bits, psw: &mut Psw) -> Outcome<Bits> {
    truncate(T::unpack(a)?, N, psw)
}

#[inline(always)]
pub fn round_to_long<T: Format>(a: Bits, _: Bits, psw: &mut Psw) -> Outcome<Bits> {
    let number = T::unpack(a)?;
    let half = Number {
        exponent: 0,
        fraction: T::Fraction::HALF,
        ..number
    };
    let is_whole = number.exponent >= T::PRECISION as i32;
    truncate(if is_whole { number } else { number.plus(half) }, 4, psw)
}

/// EMOD. The extension adds as many bits to the multiplier as its exponent has.
pub fn modulus<T: Format>([a, extension, b]: [Bits; 3], psw: &mut Psw) -> Outcome<Pair> {
    let (mut multiplier, multiplicand) = (T::unpack(a)?, T::unpack(b)?);
    let extension = match T::EXPONENT_BITS {
        8 => u16::from(extension as u8),
        bits => extension as u16 >> (16 - bits),
    };
    if !multiplier.is_zero() {
        let extension = T::Fraction::from(extension) << (T::Fraction::BITS - T::BITS);
        multiplier.fraction = multiplier.fraction | extension;
    }
    let product = multiplier.times(multiplicand, T::BITS);
    let fraction = finish::<T>(product.fractional_part(), psw)?;
    let (integer, overflow) = integer_part(product, 4);
    psw.v = overflow;
    Ok([(integer as u32).into(), fraction])
}

/// POLY. Each product keeps one bit fewer than the format has in all.
pub fn polynomial<T: Format>(argument: Bits, table: &[u8], psw: &mut Psw) -> Outcome<Bits> {
    let argument = T::unpack(argument)?;
    let mut result = Number::ZERO;
    for coefficient in table.chunks_exact(T::BITS as usize / 8) {
        let mut bytes = [0; 16];
        bytes[..coefficient.len()].copy_from_slice(coefficient);
        let coefficient = T::unpack(Bits::from_le_bytes(bytes))?;
        let sum = match result.is_zero() {
            true => coefficient,
            false => result.times(argument, T::BITS - 1).plus(coefficient),
        };
        result = T::round(sum, psw.enabled(FU))?;
    }
    finish::<T>(result, psw)
}
