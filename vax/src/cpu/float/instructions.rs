//! Floating-point instructions, as pure functions of operands and condition codes.
//! Operands come in the instruction's order, so `divide(a, b)` is `b / a`.

use std::cmp::Ordering;
use std::hint::select_unpredictable;

use super::format::{Fault, Format};
use super::fraction::Fraction;
use super::number::{Number, SIGN};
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
    let bits = if T::is_zero(a)? { 0 } else { a };
    psw.set_moved(signed(bits, 2));
    Ok(bits)
}

#[inline(always)]
pub fn negate<T: Format>(a: Bits, _: Bits, psw: &mut Psw) -> Outcome<Bits> {
    let bits = if T::is_zero(a)? {
        0
    } else {
        a ^ Bits::from(SIGN)
    };
    psw.set_computed(signed(bits, 2), false, false);
    Ok(bits)
}

#[inline(always)]
pub fn add<T: Format>(a: Bits, b: Bits, psw: &mut Psw) -> Outcome<Bits> {
    finish::<T>(T::unpack(b)?.plus(T::unpack(a)?), psw)
}

#[inline(always)]
pub fn subtract<T: Format>(a: Bits, b: Bits, psw: &mut Psw) -> Outcome<Bits> {
    finish::<T>(T::unpack(b)?.plus(T::unpack(a)?.negated()), psw)
}

#[inline(always)]
pub fn multiply<T: Format>(a: Bits, b: Bits, psw: &mut Psw) -> Outcome<Bits> {
    finish::<T>(T::unpack(b)?.times(T::unpack(a)?, T::BITS), psw)
}

#[inline(always)]
pub fn divide<T: Format>(a: Bits, b: Bits, psw: &mut Psw) -> Outcome<Bits> {
    let (divisor, dividend) = (T::unpack(a)?, T::unpack(b)?);
    if divisor.is_zero() {
        return Err(ExceptionKind::FloatingDivideByZero);
    }
    finish::<T>(dividend.over(divisor), psw)
}

/// The addition of ACB, which leaves C alone.
#[inline(always)]
pub fn advance<T: Format>(a: Bits, b: Bits, psw: &mut Psw) -> Outcome<Bits> {
    let carry = psw.c;
    let sum = add::<T>(a, b, psw)?;
    psw.c = carry;
    Ok(sum)
}

/// An unsigned integer that is in the same order as the float.
#[inline(always)]
fn rank<T: Format>(bits: Bits) -> Result<T::Fraction, Fault> {
    let (half, ordered) = (T::Fraction::HALF, T::ordered(bits));
    if T::is_zero(bits)? {
        return Ok(half);
    }
    Ok(select_unpredictable(
        ordered >= half,
        !ordered,
        ordered | half,
    ))
}

#[inline(always)]
pub fn compare<T: Format>(a: Bits, b: Bits, psw: &mut Psw) -> Outcome<Bits> {
    let order = rank::<T>(a)?.cmp(&rank::<T>(b)?);
    psw.set_computed(order as i32, false, false);
    Ok(0)
}

/// Whether ACB's index has yet to pass its limit.
#[inline(always)]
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
    let exact = if number.sign != 0 {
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
        multiplier.fraction = multiplier.fraction | extension.into();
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
